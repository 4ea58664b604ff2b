//! Which accesses between two barriers of a team are ordered, or exclude each other.

use crate::conflicts::locks::PlaceId;

/// A strand with this many stamps uses them again, though that blurs what it did before an unlock.
const FRESH_STAMPS: usize = 8;

/// Work that the threads share: a loop, sections, or a `single`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Work {
    /// Of a loop.
    pub place: Option<PlaceId>,
    /// Equal for the static loops that OpenMP promises to divide alike.
    pub division: Option<u64>,
    pub is_nowait: bool,
}

/// The part of a region that an access was made in.
#[derive(Debug, Clone, Copy, Default)]
pub struct Part {
    /// The number of the shared work, or none for the code that every thread runs.
    pub share: Option<u32>,
    pub place: Option<PlaceId>,
    /// Of the task, or else of the thread.
    pub index: u64,
}

/// Where an iteration is, as to its `ordered` block.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Stage {
    #[default]
    Before,
    Ordered,
    After,
}

pub enum Relation {
    Ordered,
    /// By a common lock.
    Excluded,
    /// A lock was released after the one, and the other follows a look at what it guards.
    HandedOver,
    OneThread,
    TwoThreads,
}

/// What a stamp stands for: a stretch of a strand under one set of locks.
#[derive(Clone, Copy)]
struct Stretch {
    index: u64,
    share: Option<u32>,
    locks: u32,
    thread: u16,
    stage: Stage,
    /// Its strand has released a lock since.
    is_published: bool,
}

#[derive(Clone, Default)]
struct Strand {
    share: Option<u32>,
    index: u64,
    stage: Stage,
    stamps: Vec<u32>,
    /// It has read under a lock, and left as it was, what another strand wrote under that lock.
    has_observed: bool,
}

#[derive(Clone, Default)]
struct Member {
    common: Strand,
    task: Strand,
    locks: Vec<u64>,
    /// What it has read under the locks that it holds now, and not overwritten.
    observed: Vec<u64>,
}

#[derive(Default)]
pub struct Order {
    /// The first stamp since the last barrier.
    pub start: u32,
    pub current: u32,
    pub thread: usize,
    stretches: Vec<Stretch>,
    lock_sets: indexmap::IndexSet<Vec<u64>, rustc_hash::FxBuildHasher>,
    members: Vec<Member>,
    shares: Vec<Work>,
    is_quick: bool,
}

impl Member {
    fn strand(&mut self) -> &mut Strand {
        if self.task.share.is_some() { &mut self.task } else { &mut self.common }
    }
}

impl Order {
    pub fn next_stamp(&self) -> u32 {
        self.start + self.stretches.len() as u32
    }

    pub fn bytes_used(&self) -> usize {
        size_of_val(&self.stretches[..]) + self.lock_sets.len() * 64
    }

    /// Whether the first reader of a location can stand for the current strand too. It can for a
    /// loop's task, which never goes on after another, if a barrier follows the loop.
    pub fn is_quick(&self) -> bool {
        self.is_quick
    }

    pub fn is_locked(&self) -> bool {
        self.stretch(self.current).locks != 0
    }

    pub fn begin(&mut self, threads: usize, first_stamp: u32) {
        (self.members, self.thread) = (vec![Member::default(); threads.max(1)], 0);
        self.stretches.clear();
        self.start = first_stamp;
        self.barrier();
    }

    pub fn barrier(&mut self) {
        self.start = self.next_stamp();
        self.stretches.clear();
        self.shares.clear();
        self.lock_sets.clear();
        self.lock_sets.insert(Vec::new());
        for (member, index) in self.members.iter_mut().zip(0..) {
            (member.common, member.task.share) = (Strand { index, ..Strand::default() }, None);
        }
        self.restamp();
    }

    /// Returns whether that thread is one of the team.
    pub fn give_turn(&mut self, thread: usize) -> bool {
        let is_member = thread < self.members.len();
        if is_member {
            self.thread = thread;
            self.restamp();
        }
        is_member
    }

    pub fn share(&mut self, work: Work) {
        self.shares.push(work);
    }

    /// Returns the place of the task's loop.
    pub fn begin_task(&mut self, share: usize, index: u64) -> Option<PlaceId> {
        let place = self.shares.get(share)?.place;
        self.change(|Member { task, common, .. }| {
            task.stamps.clear();
            (task.share, task.index, task.stage) = (Some(share as u32), index, Stage::Before);
            task.has_observed = common.has_observed;
        });
        place
    }

    pub fn end_task(&mut self) {
        self.change(|member| member.task.share = None);
    }

    pub fn enter_stage(&mut self, stage: Stage) {
        self.change(|member| member.strand().stage = stage);
    }

    pub fn acquire(&mut self, lock: u64) {
        self.change(|member| member.locks.push(lock));
    }

    pub fn release(&mut self, lock: u64) {
        let Some(member) = self.members.get_mut(self.thread) else { return };
        if let Some(index) = member.locks.iter().rposition(|&held| held == lock) {
            member.locks.remove(index);
        }
        let has_observed = member.observed.drain(..).count() > 0;
        let strand = member.strand();
        strand.has_observed |= has_observed;
        for stamp in strand.stamps.iter().rev().take(FRESH_STAMPS) {
            self.stretches[(stamp - self.start) as usize].is_published = true;
        }
        self.restamp();
    }

    pub fn observes(&mut self, address: u64) {
        let observed = &mut self.members[self.thread].observed;
        if observed.len() < 64 && !observed.contains(&address) {
            observed.push(address);
        }
    }

    /// An update, unlike a flag, tells a thread nothing of what the others have done.
    pub fn overwrites(&mut self, address: u64) {
        self.members[self.thread].observed.retain(|&seen| seen != address);
    }

    fn change(&mut self, change: impl FnOnce(&mut Member)) {
        if let Some(member) = self.members.get_mut(self.thread) {
            change(member);
            self.restamp();
        }
    }

    fn restamp(&mut self) {
        let fresh = self.next_stamp();
        let member = &mut self.members[self.thread];
        let locks = match &member.locks {
            none if none.is_empty() => 0,
            held => self
                .lock_sets
                .get_index_of(held)
                .unwrap_or_else(|| self.lock_sets.insert_full(held.clone()).0)
                as u32,
        };
        let strand = member.strand();
        let Strand { share, index, stage, .. } = *strand;
        let is_alike = |stamp: &&u32| {
            let known = self.stretches[(**stamp - self.start) as usize];
            (known.locks, known.stage) == (locks, stage)
                && (!known.is_published || strand.stamps.len() >= FRESH_STAMPS)
        };
        self.current =
            strand.stamps.iter().rev().take(FRESH_STAMPS).find(is_alike).copied().unwrap_or(fresh);
        if self.current == fresh {
            strand.stamps.push(fresh);
            self.stretches.push(Stretch {
                index,
                share,
                locks,
                thread: self.thread as u16,
                stage,
                is_published: false,
            });
        }
        self.is_quick =
            locks == 0 && share.is_some_and(|share| !self.shares[share as usize].is_nowait);
    }

    fn stretch(&self, stamp: u32) -> Stretch {
        self.stretches[(stamp - self.start) as usize]
    }

    pub fn part_of(&self, stamp: u32) -> Part {
        let Stretch { share, index, .. } = self.stretch(stamp);
        Part { share, index, place: share.and_then(|share| self.shares[share as usize].place) }
    }

    /// How an earlier access since the last barrier stands to the current one.
    pub fn relation(&mut self, earlier: u32) -> Relation {
        let (then, now) = (self.stretch(earlier), self.stretch(self.current));
        let division = |stretch: Stretch| self.shares[stretch.share? as usize].division;
        let is_alike =
            then.share == now.share || division(then).is_some_and(|one| Some(one) == division(now));
        let follows_block =
            then.share == now.share && then.stage != Stage::After && now.stage != Stage::Before;
        let locks = |stretch: Stretch| &self.lock_sets[stretch.locks as usize];
        if is_alike && then.index == now.index || follows_block {
            Relation::Ordered
        } else if locks(then).iter().any(|lock| locks(now).contains(lock)) {
            Relation::Excluded
        } else if then.is_published && self.members[self.thread].strand().has_observed {
            Relation::HandedOver
        } else if then.thread == now.thread {
            Relation::OneThread
        } else {
            Relation::TwoThreads
        }
    }
}
