//! The user's program: building it, rebuilding it in variants, launching it.
//! Internal to Advisor, with no stable interface.
//!
//! The user's build, be it cargo or any other command, runs once with the build runtime preloaded,
//! which logs each compiler, archiver and linker. A variant replays the commands that its edits
//! affect, with their outputs under the project folder.

mod build_files;
mod cache;
mod cargo;
mod copies;
mod error;
mod indexed;
mod manifests;
mod marked;
mod packages;
mod program;
mod record;
mod run;
mod scratch;
mod steps;
mod threaded;
mod variant;
mod words;

pub use advisor_contain::{Change, Input, LaterRun};
pub use advisor_runtime::Role;
pub use cache::{cache_dir, runtime, unpack};
pub use copies::{Copies, Side};
pub use error::{BuildFailed, CannotRun, NoRoom, NotContained};
pub use indexed::index_of;
pub use marked::{LoopChoice, Marked, NoSuchLoop, Sites};
pub use packages::fetched_package;
pub use program::{Built, Program};
pub use run::{
    Alone, Forwarding, Launch, Repeating, Running, Runs, Stamp, Streams, children_cpu_s,
    collect_itt, exit_code, interrupted, own_cpu_s, skew_clocks, stamp, take_turns,
};
pub use scratch::{Scratch, temp_dir, temp_dir_even_if_full};
pub use steps::CompiledUnit;
pub use threaded::{OPENMP_FLAG, RayonFeature, Threading, on_one_thread, use_threads};
pub use variant::{Preprocessed, Variant};
