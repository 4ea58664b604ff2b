//! What the samplers have counted, before any address is resolved.

use std::time::Duration;

use advisor_results::survey::{Cost, Quality, Thread, ThreadId};
use advisor_stacks::{CodeAddress, Ending};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::timeline::{StackId, Timeline};

#[derive(Default)]
pub struct Counts {
    /// Innermost address first, with recursion folded.
    pub stacks: IndexSet<(Box<[CodeAddress]>, Ending), FxBuildHasher>,
    pub costs: FxHashMap<(ThreadId, StackId), Cost>,
    /// The time that threads were seen blocked in each stack, while another was running.
    pub blocked_s: FxHashMap<StackId, f64>,
    pub timeline: Timeline,
    pub threads: Vec<Thread>,
    /// An evenly spread selection of each thread's consecutive samples.
    pub successions: Vec<(StackId, StackId)>,
    pub quality: Quality,
    pub elapsed: Duration,
    /// As the kernel accounted it, if that covers the same time as the samples.
    pub measured_cpu: Option<Duration>,
}
