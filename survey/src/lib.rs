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
mod counts;
mod doubts;
mod itt;
mod options;
mod outcome;
mod parallelism;
mod perf;
mod pools;
mod profile;
mod ptrace;
mod recorder;
mod sampled;
mod schedule;
mod sleepers;
mod timeline;

pub use options::{Options, SamplerChoice};
pub use outcome::Outcome;
pub use perf::import;
pub use recorder::{attach, run};
