//! What a simulation is given, and what its threads do. Times are nanoseconds.

use std::ops::Range;

use advisor_results::suitability::Policy;

use super::shape::{Shape, Shapes};

#[derive(Clone, Copy)]
pub(super) struct Setup<'a> {
    pub sites: &'a [Shapes],
    /// Which sites run in parallel.
    pub parallel: &'a [bool],
    pub threads: u32,
    pub policy: Policy,
    pub costs: Costs,
    pub has_contention: bool,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Costs {
    pub region: f64,
    pub chunk: f64,
    pub fork: f64,
    pub spawn: f64,
    pub lock: f64,
    pub handover: f64,
}

/// An instance that is running.
#[derive(Clone, Copy)]
pub(super) struct Region<'a> {
    pub site: usize,
    pub shape: &'a Shape,
    /// Multiplies the shape's times.
    pub scale: f64,
    /// How many like instances this stands for, which multiplies its overheads.
    pub weight: f64,
    /// It or an enclosing region is parallel.
    pub is_in_team: bool,
    /// The first task that no thread has claimed, and when the counter that says so is free.
    pub next_task: u64,
    pub counter_free_at: f64,
}

/// `region` is an index into the engine's regions, and `join` into its joins.
#[derive(Clone)]
pub(super) enum Step {
    Work(f64),
    /// `count` holds as one. The lock is busy for `held`, of which the thread spends `own` here.
    Hold {
        lock: Option<u64>,
        count: f64,
        held: f64,
        own: f64,
    },
    Enter {
        site: usize,
        ns: f64,
        weight: f64,
        is_in_team: bool,
    },
    /// Run these tasks one after another.
    Tasks {
        region: usize,
        tasks: Range<u64>,
    },
    /// Go on with the parent's work from this task of this batch, spawning the tasks if `join`.
    Parent {
        region: usize,
        batch: usize,
        done: u64,
        join: Option<usize>,
    },
    RayonSplit {
        region: usize,
        tasks: Range<u64>,
        splits: u32,
        is_stolen: bool,
    },
    TbbSplit {
        region: usize,
        tasks: Range<u64>,
        pieces: u32,
        grain: u64,
        join: usize,
    },
    /// Take chunks from the region's counter until none is left.
    Claim {
        region: usize,
    },
    /// Run the chunk at `first`, and every chunk one round of threads later.
    RoundRobin {
        region: usize,
        first: u64,
        chunk: u64,
    },
    /// Share out the region's tasks.
    Loop {
        region: usize,
        is_outermost: bool,
    },
    Spawn {
        region: usize,
        tasks: Range<u64>,
        join: usize,
        transfer: f64,
    },
    Join(usize),
    Finish(usize),
}
