//! Samples a program and finds the functions and loops that its time goes to.
//! Internal to Advisor, with no stable interface.
//!
//! Each thread is sampled on its CPU clock through `perf_event_open`, or where that is denied by
//! stopping it briefly with ptrace. Stacks are unwound at once and counted, so memory follows the
//! number of distinct stacks. Meanwhile a second thread reads debug info and parses sources.
//!
//! Perf cannot see a stack deeper than the kernel copies, nor without privilege the time in system
//! calls and page faults. A thread that shows either is handed over to ptrace.
//!
//! What this misses: processes that end within one interval, whose time is given as one sum, and
//! whatever runs after the program's first process has ended.

mod assemble;
mod clock;
mod doubts;
mod itt;
mod parallelism;
mod perf;
mod pools;
mod profile;
mod ptrace;
mod recorder;
mod schedule;
mod sleepers;
mod timeline;

use std::path::PathBuf;
use std::time::Duration;

use advisor_results::Warning;
use advisor_results::survey::Survey;

pub use perf::import;
pub use recorder::{attach, run};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SamplerChoice {
    /// Perf, or ptrace where that is denied.
    Auto,
    Perf,
    Ptrace,
}

#[derive(Debug, Clone)]
pub struct Options {
    pub sampler: SamplerChoice,
    pub interval: Duration,
    pub stacks: bool,
    /// SIGUSR1 then resumes and pauses.
    pub start_paused: bool,
    /// Implies a paused start.
    pub resume_after: Option<Duration>,
    /// How long to collect for, not counting pauses.
    pub duration: Option<Duration>,
    pub search_dirs: Vec<PathBuf>,
}

pub struct Outcome {
    pub survey: Survey,
    pub warnings: Vec<Warning>,
    /// Absent if Advisor did not start the program.
    pub program_exit: Option<i32>,
    /// What was sampled, if Advisor did not start it and can tell.
    pub command: Vec<String>,
}
