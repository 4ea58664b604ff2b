//! The clocks that samples are timed and checked by.

use std::time::Duration;

use nix::time::ClockId;

/// The clock that perf is told to stamp its records with.
pub const CLOCK: ClockId = ClockId::CLOCK_MONOTONIC;

pub fn now() -> Duration {
    CLOCK.now().map_or(Duration::ZERO, Duration::from)
}

/// The CPU time of a child that has ended, with that of the children it waited for. The child is
/// left to be waited for.
pub fn cpu_of_ended(child: i32) -> Duration {
    let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: all zeroes is valid for both structures, which are all that the call writes to.
    // The C library's `waitid` lacks the last argument.
    let usage = unsafe {
        let (mut info, mut usage): (libc::siginfo_t, libc::rusage) = std::mem::zeroed();
        libc::syscall(libc::SYS_waitid, libc::P_PID, child, &raw mut info, flags, &raw mut usage);
        usage
    };
    let duration =
        |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    duration(usage.ru_utime) + duration(usage.ru_stime)
}
