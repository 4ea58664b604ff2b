//! A counted stack, once it is placed under its caller and expanded into functions and loops.

use advisor_results::survey::{Cost, ThreadId};
use advisor_stacks::Expanded;

use crate::pools::{Placed, Standing};

/// One distinct stack, over all threads.
pub struct Sampled {
    pub placed: Placed,
    pub expanded: Expanded,
    /// Empty for a stack that was only seen blocked.
    pub costs: Vec<(ThreadId, Cost)>,
    pub cpu_s: f64,
    pub blocked_s: f64,
}

impl Sampled {
    pub fn is_work(&self) -> bool {
        self.cpu_s > 0.0 && !self.placed.is_waiting && self.placed.standing != Standing::Idle
    }
}
