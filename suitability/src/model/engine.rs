//! A discrete-event simulation of threads that share out one instance. Times are nanoseconds.
//!
//! Each thread has a stack of steps to do and a queue of jobs that others may steal. The thread
//! whose clock is earliest always moves next, so locks and queues are reached in the right order.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use advisor_results::suitability::Model;
use rustc_hash::FxHashMap;

use super::shape::Shape;
use super::steps::{Region, Setup, Step};

/// A thread that waits longer than this for a lock sleeps, and takes as long to wake.
pub(super) const WAKE_NS: f64 = 5000.0;
/// Each thread's part of the work is simulated in about this many pieces, where tasks are finer.
const PIECES_PER_THREAD: f64 = 128.0;

struct Job {
    step: Step,
    join: usize,
    /// What moving it to another thread costs.
    transfer: f64,
    forked_at: f64,
}

struct Join {
    unfinished: usize,
    waiter: usize,
    /// The waiter runs only this join's jobs, as at a `taskwait` of gcc's OpenMP.
    is_exclusive: bool,
}

#[derive(Default)]
struct Thread {
    /// It waits at an exclusive join, so new jobs do not wake it.
    is_blocked: bool,
    steps: Vec<Step>,
    jobs: VecDeque<Job>,
    /// When it last released a lock.
    released_at: f64,
}

pub(super) struct Engine<'a> {
    pub setup: Setup<'a>,
    pub regions: Vec<Region<'a>>,
    /// Work shorter than this is not divided further.
    pub quantum: f64,
    /// The thread that is moving, and its clock.
    me: usize,
    pub now: f64,
    threads: Vec<Thread>,
    /// The bits of a positive float sort as it does.
    ready: BinaryHeap<Reverse<(u64, usize)>>,
    idle: Vec<usize>,
    queued_jobs: usize,
    joins: Vec<Join>,
    /// When each lock is free, and who had it last.
    locks: FxHashMap<u64, (f64, usize)>,
    random: u64,
}

/// How long `shape`, an instance of `site`, takes. `seed` decides who steals from whom.
pub(super) fn simulate<'a>(setup: Setup<'a>, site: usize, shape: &'a Shape, seed: u64) -> f64 {
    let threads = setup.threads as usize;
    let mut engine = Engine {
        setup,
        regions: Vec::new(),
        quantum: shape.ns / (PIECES_PER_THREAD * threads.max(4) as f64),
        me: 0,
        now: 0.0,
        threads: std::iter::repeat_with(Thread::default).take(threads).collect(),
        ready: BinaryHeap::new(),
        idle: (1..threads).rev().collect(),
        queued_jobs: 0,
        joins: Vec::new(),
        locks: FxHashMap::default(),
        random: seed,
    };
    engine.enter(site, shape, 1.0, 1.0, false);
    engine.ready.push(Reverse((engine.now.to_bits(), 0)));
    engine.run()
}

impl Engine<'_> {
    fn run(mut self) -> f64 {
        while let Some(Reverse((time, thread))) = self.ready.pop() {
            (self.me, self.now) = (thread, f64::from_bits(time));
            loop {
                let is_active = match self.threads[thread].steps.pop() {
                    Some(step) => self.take(step),
                    None if thread == 0 => return self.now,
                    None => self.find_job(),
                };
                if !is_active {
                    self.idle.extend((!self.threads[thread].is_blocked).then_some(thread));
                    break;
                }
                if self.ready.peek().is_some_and(|next| next.0.0 < self.now.to_bits()) {
                    self.ready.push(Reverse((self.now.to_bits(), thread)));
                    break;
                }
            }
        }
        unreachable!("every job that the first thread waits for is queued or running")
    }

    /// Returns false if the thread has to wait.
    fn take(&mut self, step: Step) -> bool {
        match step {
            Step::Work(ns) => self.now += ns.max(0.0),
            Step::Hold { lock, count, held, own } => self.hold(lock, count, held, own),
            Step::Enter { site, ns, weight, is_in_team } => {
                match self.setup.sites[site].like(ns / weight) {
                    Some(shape) => self.enter(site, shape, ns / shape.ns, weight, is_in_team),
                    None => self.now += ns,
                }
            }
            Step::Tasks { region, tasks } => self.run_tasks(region, tasks),
            Step::Parent { region, batch, done, join } => {
                self.run_parent(region, batch, done, join)
            }
            Step::RayonSplit { region, tasks, splits, is_stolen } => {
                self.split_as_rayon(region, tasks, splits, is_stolen)
            }
            Step::TbbSplit { region, tasks, pieces, grain, join } => {
                self.split_as_tbb(region, tasks, pieces, grain, join)
            }
            Step::Loop { region, is_outermost } => self.share_out(region, is_outermost),
            Step::Spawn { region, tasks, join, transfer } => {
                self.fork(Step::Tasks { region, tasks }, join, transfer)
            }
            Step::Claim { region } => self.claim(region),
            Step::RoundRobin { region, first, chunk } => self.round_robin(region, first, chunk),
            Step::Join(join) if self.joins[join].unfinished == 0 => {}
            Step::Join(join) => {
                self.push(Step::Join(join));
                let me = &mut self.threads[self.me];
                me.is_blocked = self.joins[join].is_exclusive
                    && me.jobs.back().is_none_or(|job| job.join != join);
                return !me.is_blocked && self.find_job();
            }
            Step::Finish(join) => self.finish(join),
        }
        true
    }

    fn finish(&mut self, join: usize) {
        self.joins[join].unfinished -= 1;
        let Join { unfinished: 0, waiter, .. } = self.joins[join] else { return };
        let idle =
            self.idle.iter().position(|&idle| idle == waiter).map(|index| self.idle.remove(index));
        if std::mem::take(&mut self.threads[waiter].is_blocked) || idle.is_some() {
            self.ready.push(Reverse((self.now.to_bits(), waiter)));
        }
    }

    /// OpenMP has one queue for the team, and the others pick a victim at random.
    fn victim(&mut self) -> Option<usize> {
        let count = self.threads.len();
        let first = self.random_below(count);
        let oldest =
            |thread: usize| Some((self.threads[thread].jobs.front()?.forked_at.to_bits(), thread));
        let mut queues = (0..count).filter_map(|offset| oldest((first + offset) % count));
        let queue =
            if self.setup.policy.model == Model::Openmp { queues.min() } else { queues.next() };
        queue.map(|(_, thread)| thread)
    }

    /// Makes `step` the next that this thread does.
    pub fn push(&mut self, step: Step) {
        self.threads[self.me].steps.push(step);
    }

    /// A point at which this thread, after the steps pushed later, waits for the jobs forked to it.
    pub fn push_join(&mut self, is_exclusive: bool) -> usize {
        self.joins.push(Join { unfinished: 0, waiter: self.me, is_exclusive });
        self.push(Step::Join(self.joins.len() - 1));
        self.joins.len() - 1
    }

    pub fn fork(&mut self, step: Step, join: usize, transfer: f64) {
        self.joins[join].unfinished += 1;
        self.queued_jobs += 1;
        self.threads[self.me].jobs.push_back(Job { step, join, transfer, forked_at: self.now });
        if let Some(idle) = self.idle.pop() {
            self.ready.push(Reverse((self.now.to_bits(), idle)));
        }
    }

    pub fn has_idle_threads(&self) -> bool {
        !self.idle.is_empty()
    }

    /// Takes this thread's newest job, or else another's oldest.
    fn find_job(&mut self) -> bool {
        if self.queued_jobs == 0 {
            return false;
        }
        let job = self.threads[self.me].jobs.pop_back().or_else(|| {
            let victim = self.victim()?;
            let mut job = self.threads[victim].jobs.pop_front()?;
            if let Step::RayonSplit { is_stolen, .. } = &mut job.step {
                *is_stolen = true;
            }
            self.now += job.transfer;
            Some(job)
        });
        let Some(job) = job else { return false };
        self.queued_jobs -= 1;
        self.push(Step::Finish(job.join));
        self.push(job.step);
        true
    }

    fn hold(&mut self, lock: Option<u64>, count: f64, held: f64, own: f64) {
        let costs = self.setup.costs;
        let mut cost = count * costs.lock;
        match lock.filter(|_| self.setup.has_contention) {
            Some(lock) => {
                let outside = (self.now - self.threads[self.me].released_at) / count;
                let (free_at, holder) = self.locks.entry(lock).or_insert((0.0, self.me));
                if *holder != self.me || (count > 1.0 && self.idle.len() + 1 < self.threads.len()) {
                    cost += count * costs.handover;
                }
                // Until a sleeper wakes, the lock is unused, unless its last holder comes back first.
                if (*free_at - self.now) / count > WAKE_NS && costs.handover > 0.0 {
                    cost += count * WAKE_NS.min(outside);
                }
                self.now = self.now.max(*free_at);
                (*free_at, *holder) = (self.now + cost + held, self.me);
            }
            // A lock that is never contended was still last in another core's cache.
            None if self.setup.has_contention && self.threads.len() > 1 => {
                cost += count * costs.handover / 2.0
            }
            None => {}
        }
        self.now += cost + own;
        self.threads[self.me].released_at = self.now;
    }

    pub fn random_below(&mut self, bound: usize) -> usize {
        self.random = self
            .random
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.random >> 33) as usize % bound.max(1)
    }
}
