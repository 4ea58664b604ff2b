//! Finds the time in which a thread was ready but had no core. Left in, one time slice of another
//! process would look like a huge task.

use std::ffi::{c_int, c_long};

use super::clock::{self, TICKS_PER_MICROSECOND};

/// Asking the kernel takes about a microsecond, so only longer pieces than this are checked.
pub(super) const WORTH_CHECKING: u64 = 100 * TICKS_PER_MICROSECOND;

const CLOCK_THREAD_CPUTIME_ID: c_int = 3;
const RUSAGE_THREAD: c_int = 1;
/// `ru_nvcsw` among the words of a `struct rusage`.
const VOLUNTARY_SWITCHES: usize = 16;

unsafe extern "C" {
    safe fn getrusage(who: c_int, usage: &mut [c_long; 18]) -> c_int;
}

#[derive(Clone, Copy)]
pub(super) struct Reading {
    ticks: u64,
    wall_ns: u64,
    cpu_ns: u64,
    sleeps: c_long,
}

impl Reading {
    /// Nothing counts as lost since this.
    pub const NONE: Self = Self { ticks: 0, wall_ns: 0, cpu_ns: 0, sleeps: -1 };

    pub fn now() -> Self {
        let mut usage = [0; 18];
        getrusage(RUSAGE_THREAD, &mut usage);
        Self {
            cpu_ns: clock::nanoseconds(CLOCK_THREAD_CPUTIME_ID),
            wall_ns: clock::nanoseconds(clock::MONOTONIC),
            ticks: clock::ticks(),
            sleeps: usage[VOLUNTARY_SWITCHES],
        }
    }

    /// It is 0 if the thread has slept, since that wait is the program's own.
    pub fn ticks_lost_since(&self, earlier: &Self) -> u64 {
        let wall_ns = self.wall_ns.saturating_sub(earlier.wall_ns);
        if self.sleeps != earlier.sleeps || wall_ns == 0 {
            return 0;
        }
        let lost_ns = wall_ns.saturating_sub(self.cpu_ns.saturating_sub(earlier.cpu_ns));
        (self.ticks.saturating_sub(earlier.ticks) as f64 * lost_ns as f64 / wall_ns as f64) as u64
    }
}
