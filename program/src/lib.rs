//! The user's program: building it, rebuilding it in variants, launching it.
//! Internal to Advisor, with no stable interface.
//!
//! The user's build, be it cargo or any other command, runs once with the build runtime preloaded,
//! which logs each compiler, archiver and linker. A variant replays the commands that its edits
//! affect, with their outputs under the project folder.

mod cache;
mod cargo;
mod error;
mod marked;
mod packages;
mod program;
mod record;
mod run;
mod steps;
mod threaded;
mod variant;
mod words;

pub use advisor_runtime::Role;
pub use cache::{cache_dir, runtime, temp_dir, unpack};
pub use error::{BuildFailed, CannotRun};
pub use marked::{LoopChoice, Marked, NoSuchLoop, Sites};
pub use packages::fetched_package;
pub use program::{Built, Program};
pub use run::{
    Forwarding, Launch, Running, Runs, Streams, children_cpu_s, collect_itt, exit_code, interrupted,
};
pub use steps::CompiledUnit;
pub use threaded::{Threading, use_threads};
pub use variant::Variant;
