//! How a survey is to be taken.

use std::path::PathBuf;
use std::time::Duration;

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
