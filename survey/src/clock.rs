//! The clocks that samples are timed and checked by.

use std::time::Duration;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use nix::time::ClockId;

/// The clock that perf is told to stamp its records with.
pub const CLOCK: ClockId = ClockId::CLOCK_MONOTONIC;

pub fn now() -> Duration {
    CLOCK.now().map_or(Duration::ZERO, Duration::from)
}

/// The CPU time of all the children, and their children, that have been waited for.
pub fn children_cpu() -> Duration {
    getrusage(UsageWho::RUSAGE_CHILDREN).map_or(Duration::ZERO, |usage| {
        Duration::from_micros(
            (usage.user_time() + usage.system_time()).num_microseconds().unsigned_abs(),
        )
    })
}
