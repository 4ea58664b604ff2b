//! The one function through which annotated code talks to a runtime:
//!
//! ```c
//! size_t advisor_mark_1(size_t kind, size_t a, size_t b, size_t c);
//! ```
//!
//! Programs look it up with `dlsym` and run unmarked when it is absent. The kinds below
//! [`FIRST_INTERNAL`] are compiled into users' binaries by `advisor-annotate.h`, so their numbers
//! and arguments never change. A runtime ignores the kinds that it has no use for.

/// `a`: name, `b`: file (both static C strings), `c`: line. A site is identified by its place.
pub const SITE_BEGIN: usize = 1;
pub const SITE_END: usize = 2;
/// Arguments as for [`SITE_BEGIN`].
pub const TASK_BEGIN: usize = 3;
pub const TASK_END: usize = 4;
/// Ends the site's previous iteration task, if any, and starts the next. Arguments as for [`SITE_BEGIN`].
pub const ITERATION_TASK: usize = 5;
/// `a`: the lock's identity, `b`: file, `c`: line.
pub const LOCK_ACQUIRE: usize = 6;
/// `a`: the lock's identity.
pub const LOCK_RELEASE: usize = 7;
/// `a`: address, `b`: size.
pub const ALLOCATION: usize = 8;
/// `a`: address.
pub const DEALLOCATION: usize = 9;
/// `a`: address, `b`: size, as for the next two.
pub const INDUCTION_USES: usize = 10;
pub const REDUCTION_USES: usize = 11;
pub const OBSERVE_USES: usize = 12;
/// `a`: address.
pub const CLEAR_USES: usize = 13;
/// `a`: 0 to disable observation, 1 to disable collection.
pub const DISABLE_PUSH: usize = 14;
pub const DISABLE_POP: usize = 15;

/// Kinds from here on appear only in builds that Advisor makes, and may change.
pub const FIRST_INTERNAL: usize = 64;
/// The first of the kinds that belong to timed builds.
pub const FIRST_TIMING: usize = FIRST_INTERNAL;
/// The first of the kinds that belong to traced builds.
pub const FIRST_TRACING: usize = 96;
