//! The timing role: how long sites, tasks and lock holds take, in bounded memory.
//!
//! Each thread keeps a [`Recording`] in a file that it maps, so a crash loses nothing.
//!
//! - The clock is read once per *stride* of iterations, which adapts to last about 4 µs.
//! - Strides merge into *batches*, each about 1/512 of the instance's time so far. That keeps the
//!   shape of the cost along the range, and any task long enough to matter stands alone.
//! - Instances of a site are totalled in *classes* by the binary logarithm of their time. Each class
//!   keeps the batches of its first instances, and then of ever fewer.
//! - A nested instance appears in its parent only by site and time. The model takes its shape from
//!   a kept instance of similar length, so that recursion of any depth needs no tree.

mod batches;
mod instances;
pub mod layout;
mod locks;
mod preemption;
mod process;
mod thread;

pub use layout::Recording;

pub use crate::clock;
use crate::mark;

/// Names the folder for the recordings. Without it the markers do nothing.
pub const DIR: &str = "ADVISOR_TIMING_DIR";
/// If set, an instance within another of the same site is not timed.
pub const SKIP_RECURSION: &str = "ADVISOR_TIMING_SKIP_RECURSION";

/// Overrides the most iterations that may pass between two readings of the clock.
pub const LONGEST_STRIDE: &str = "ADVISOR_TIMING_LONGEST_STRIDE";
pub const DEFAULT_LONGEST_STRIDE: u64 = 2048;

/// Above these bits of its result, `SITE_BEGIN` tells a guard how many iterations it may begin before
/// the first [`GUARD_STRIDE`].
pub const DEPTH_BITS: usize = 16;
/// A site's guard has counted its stride down. `a`: what `SITE_BEGIN` returned. Returns the next.
pub const GUARD_STRIDE: usize = mark::FIRST_TIMING;
/// Ends a site that has a guard. `a`: what `SITE_BEGIN` returned, `b`: what is left of the stride.
pub const GUARD_END: usize = mark::FIRST_TIMING + 1;
/// As `ITERATION_TASK`, from code that only calls when the thread-local counter at `a` is below 2,
/// and otherwise decrements it.
pub const COUNTED_ITERATION: usize = mark::FIRST_TIMING + 2;

/// # Safety
/// The arguments are as [`mark`] and this module describe them for `kind`.
#[cfg_attr(advisor_role = "timing", unsafe(no_mangle))]
pub unsafe extern "C" fn advisor_mark_1(kind: usize, a: usize, b: usize, c: usize) -> usize {
    // SAFETY: the pointer is this thread's own, and the caller vouches for the arguments.
    unsafe {
        process::this_thread().as_mut().map_or(usize::MAX, |thread| thread.mark(kind, a, b, c))
    }
}

#[cfg(test)]
mod tests;
