//! Finds the races of an OpenMP region whose threads take turns.
//!
//! Between two barriers each thread has one strand for the code that all run, and one for each task
//! that it is given. Two strands that touch one location without a common lock race if they were on
//! different threads. If they were on one, another schedule would part them, unless the memory is
//! that thread's own: its stack, its thread-locals, what it allocated, or what its number chose.
//!
//! It can miss a rare conflict whose tasks fell to one thread, in code that also updates storage
//! chosen by the thread's number.

mod atomics;
mod meetings;
mod order;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use advisor_runtime::team::protocol::{ATOMIC_LOCK, STACK_BYTES};

use super::Tracker;
use super::links::{EXPOSED, LOCKED, LinkKind, Point, Role, Shared, Tag};
use super::locks::PlaceId;
use super::shadow::{CONTENDED, MAX_STAMP, Shadow, Side, WHOLE};
use meetings::Meetings;
pub use meetings::{Certainty, Meeting};
use order::{Order, Relation, Stage};
pub use order::{Part, Work};

#[derive(Clone, Copy)]
pub struct Access {
    pub address: u64,
    pub size: u64,
    pub point: Point,
    pub is_write: bool,
}

/// What the team runtime reports.
pub enum Event {
    Begin { threads: usize },
    Locals(Range<u64>),
    Variable(Shared),
    Leave,
    Enter { thread: usize, stack: u64 },
    Barrier,
    Share(Work),
    Task { share: usize, index: u64 },
    TaskEnd,
    Acquire(u64),
    Release(u64),
    AtomicBegin,
    AtomicEnd(u64),
    Ordered { is_over: bool },
    Numbered,
    Reached(PlaceId),
    SectionsJoined,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Counts {
    pub instances: u64,
    pub tasks: u64,
    /// In any one instance.
    pub most_tasks: u64,
}

/// What a region's instances have shown, apart from their conflicts.
#[derive(Default)]
pub struct Summary {
    /// Its tasks are its threads.
    pub region: Counts,
    pub loops: BTreeMap<PlaceId, Counts>,
    pub reached: BTreeSet<PlaceId>,
    pub has_joined_sections: bool,
}

#[derive(Default)]
pub struct Team {
    order: Order,
    meetings: Meetings,
    summary: Summary,
    /// The accesses under locks. The tracker's own shadow has the others.
    locked: Shadow,
    /// The latest read of a location that several strands have read.
    later_reads: Shadow,
    /// Between two turns only the runtime is at work.
    has_turn: bool,
    locals: Vec<Range<u64>>,
    /// From the start of each block that a thread allocated to its end and that thread.
    blocks: BTreeMap<u64, (u64, usize)>,
    /// Something has let a thread tell itself from the others, so an address may be its own.
    may_have_own_storage: bool,
    atomics: atomics::Pending,
}

/// Records `this` for the bytes in `mask`. Returns false if other bytes need the side for themselves.
fn record(side: &mut Side, this: Side, mask: u32, start: u32) -> bool {
    let stamp = side.stamp & MAX_STAMP;
    let kept = if stamp < start { 0 } else { side.mask() & !mask };
    let fits = kept == 0 || stamp == this.stamp;
    if fits {
        *side = Side { stamp: this.stamp | side.stamp & CONTENDED, tag: this.tag | mask | kept };
    }
    fits
}

impl Team {
    pub fn bytes_used(&self) -> usize {
        self.locked.bytes_used() + self.later_reads.bytes_used() + self.order.bytes_used()
    }

    pub(super) fn access(&mut self, shadow: &mut Shadow, access: Access) {
        if !self.has_turn {
            return;
        }
        if self.locals.iter().any(|block| block.contains(&access.address)) {
            // It may hold the thread's number, or a pointer to its buffer.
            self.may_have_own_storage = true;
            return;
        }
        match self.atomics.is_open() {
            true => self.hold_back(shadow, access),
            false => self.check(shadow, access),
        }
    }

    fn check(&mut self, shadow: &mut Shadow, access: Access) {
        let Access { address, size, point, is_write } = access;
        let (start, is_locked) = (self.order.start, self.order.is_locked());
        let this = Side { stamp: self.order.current, tag: Tag::new(point, Role::Task).0 };
        let mut earlier = std::mem::take(&mut self.meetings.candidates);
        let mut gather = |side: Side, mask: u32, wrote: bool, flags: u32, at: u64| {
            let stamp = side.stamp & MAX_STAMP;
            if stamp >= start && stamp != this.stamp && side.tag & mask != 0 && (wrote || is_write)
            {
                let side = Side { stamp, tag: side.tag & !WHOLE | flags };
                if earlier.last().is_none_or(|(last, _, _): &(Side, _, _)| {
                    (last.stamp, last.tag) != (stamp, side.tag)
                }) {
                    earlier.push((side, wrote, at));
                }
            }
        };
        let (mut is_marked, mut is_later_read, mut flags) = (is_locked, false, 0);
        shadow.visit(address, size, true, |cell, at, mask| {
            gather(cell.write, mask, true, 0, at);
            gather(cell.read, mask, false, 0, at);
            let written_by = cell.write.stamp & MAX_STAMP;
            let has_reader = cell.read.stamp >= start && cell.read.tag & mask == mask;
            flags = if written_by >= start && cell.write.tag & mask == mask { 0 } else { EXPOSED };
            let is_later = !is_write && has_reader && cell.read.stamp != this.stamp;
            is_later_read |= is_later;
            is_marked |= cell.write.stamp & CONTENDED != 0;
            if is_locked || is_later && !self.order.is_quick() {
                // The quick checks know nothing of the other two shadows.
                cell.write.stamp |= CONTENDED;
            }
            match is_write {
                _ if is_locked => true,
                true => record(&mut cell.write, this, mask, start),
                false if has_reader || written_by == this.stamp => true,
                false => {
                    record(&mut cell.read, Side { tag: this.tag | flags, ..this }, mask, start)
                }
            }
        });
        let keeps_later_read = is_later_read && !is_locked && !self.order.is_quick();
        if is_marked {
            self.locked.visit(address, size, is_locked, |cell, at, mask| {
                gather(cell.write, mask, true, LOCKED, at);
                gather(cell.read, mask, false, LOCKED, at);
                !is_locked
                    || record(
                        if is_write { &mut cell.write } else { &mut cell.read },
                        this,
                        mask,
                        start,
                    )
            });
        }
        if keeps_later_read || is_marked && is_write {
            self.later_reads.visit(address, size, keeps_later_read, |cell, at, mask| {
                gather(cell.read, mask, false, 0, at);
                is_write
                    || record(&mut cell.read, Side { tag: this.tag | flags, ..this }, mask, start)
            });
        }
        if is_locked && is_write {
            self.order.overwrites(address);
        }
        self.meetings.begin_access();
        let this = Side { tag: this.tag | if is_locked { LOCKED } else { 0 }, ..this };
        for (side, wrote, at) in earlier.drain(..) {
            let kind = match (wrote, is_write) {
                (true, false) => LinkKind::ReadAfterWrite,
                (false, _) => LinkKind::WriteAfterRead,
                (true, true) => LinkKind::WriteAfterWrite,
            };
            self.meet(kind, side, this, at);
        }
        self.meetings.candidates = earlier;
    }

    fn meet(&mut self, kind: LinkKind, earlier: Side, this: Side, address: u64) {
        let thread = self.order.thread;
        let is_own_block = || {
            let block = self.blocks.range(..=address).next_back();
            block.is_some_and(|(_, &(end, owner))| address < end && owner == thread)
        };
        let certainty = match self.order.relation(earlier.stamp) {
            Relation::Ordered => return,
            Relation::Excluded if kind == LinkKind::ReadAfterWrite => {
                return self.order.observes(address);
            }
            Relation::Excluded => return,
            Relation::OneThread if is_own_block() => return,
            Relation::OneThread if self.may_have_own_storage => Certainty::MayBeOwn,
            Relation::HandedOver => Certainty::MayBeHandedOver,
            Relation::OneThread | Relation::TwoThreads => Certainty::Race,
        };
        let ends = [earlier, this].map(|side| (side, self.order.part_of(side.stamp)));
        self.meetings.add(kind, ends, address, certainty, thread);
    }

    fn begin(&mut self, threads: usize, first_stamp: u32) {
        let region = &mut self.summary.region;
        *region = Counts {
            instances: region.instances + 1,
            tasks: region.tasks + threads as u64,
            most_tasks: region.most_tasks.max(threads as u64),
        };
        (self.blocks, self.may_have_own_storage) = Default::default();
        self.meetings.variables.clear();
        // Stamps start again when they run short.
        if first_stamp < self.order.next_stamp() {
            (self.locked, self.later_reads, self.locals) = Default::default();
        }
        self.order.begin(threads, first_stamp);
    }

    fn take(&mut self, shadow: &mut Shadow, event: Event) {
        if !matches!(event, Event::AtomicEnd(_)) {
            self.check_held_back(shadow, None);
        }
        match event {
            Event::Begin { .. } => {}
            Event::Locals(block) if self.locals.contains(&block) => {}
            Event::Locals(block) => {
                shadow.visit(block.start, block.end - block.start, true, |cell, _, _| {
                    cell.write.stamp |= CONTENDED;
                    true
                });
                self.locals.push(block);
            }
            Event::Variable(variable) => self.meetings.variables.push(variable),
            Event::Leave => self.has_turn = false,
            Event::Enter { thread, .. } => self.has_turn = self.order.give_turn(thread),
            Event::Barrier => self.order.barrier(),
            Event::Share(work) => {
                work.place
                    .into_iter()
                    .for_each(|place| self.summary.loops.entry(place).or_default().instances += 1);
                self.order.share(work);
            }
            Event::Task { share, index } => {
                let place = self.order.begin_task(share, index);
                if let Some(counts) = place.and_then(|place| self.summary.loops.get_mut(&place)) {
                    counts.tasks += 1;
                    counts.most_tasks = counts.most_tasks.max(index + 1);
                }
            }
            Event::TaskEnd => self.order.end_task(),
            Event::Acquire(lock) => {
                // Under a lock a thread can draw a ticket, or take a buffer from a pool.
                self.may_have_own_storage |= lock != ATOMIC_LOCK;
                self.order.acquire(lock);
            }
            Event::Release(lock) => self.order.release(lock),
            Event::AtomicBegin => self.atomics.open(),
            Event::AtomicEnd(form) => self.end_atomic(shadow, form),
            Event::Ordered { is_over } => {
                self.order.enter_stage(if is_over { Stage::After } else { Stage::Ordered })
            }
            Event::Numbered => self.may_have_own_storage = true,
            Event::Reached(place) => drop(self.summary.reached.insert(place)),
            Event::SectionsJoined => self.summary.has_joined_sections = true,
        }
    }
}

impl Tracker {
    pub fn team_event(&mut self, event: Event) {
        let team = self.team.get_or_insert_default();
        match event {
            Event::Begin { threads } => {
                team.meetings.ignore(&self.links.ignored);
                team.begin(threads, self.strands.next);
            }
            Event::Enter { stack, .. } => {
                (self.stack_floor, self.private_bytes) = (stack, STACK_BYTES)
            }
            _ => {}
        }
        team.take(&mut self.shadow, event);
        let (order, strands) = (&team.order, &mut self.strands);
        if team.has_turn {
            (strands.start, strands.keep_from, strands.current) =
                (order.start, order.start, order.current);
        }
        strands.next = strands.next.max(order.next_stamp());
        self.is_plain = team.has_turn && order.is_quick() && !team.atomics.is_open();
    }

    pub(super) fn team_allocates(&mut self, address: u64, size: u64) {
        let Some(team) = &mut self.team else { return };
        team.check_held_back(&mut self.shadow, None);
        team.locked.forget(address, size);
        team.later_reads.forget(address, size);
        while let Some((&stale, _)) = team.blocks.range(address..address + size).next() {
            team.blocks.remove(&stale);
        }
        team.blocks.insert(address, (address + size, team.order.thread));
    }

    /// Ends the team's work. Its conflicts become the tracker's links, in the order of the meetings.
    pub fn finish_team(&mut self) -> Option<(Summary, Vec<Meeting>)> {
        let team = self.team.take()?;
        let meetings;
        (self.links.list, meetings) = team.meetings.finish().into_iter().unzip();
        Some((team.summary, meetings))
    }
}
