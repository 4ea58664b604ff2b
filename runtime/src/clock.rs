//! The cheapest clock that all processes share. Advisor measures its rate during the run.

use std::ffi::c_int;

/// Near enough for choosing how often to read it.
pub(crate) const TICKS_PER_MICROSECOND: u64 =
    if cfg!(target_arch = "x86_64") { 3000 } else { 1000 };

#[cfg(target_arch = "x86_64")]
#[inline]
pub fn ticks() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { std::arch::x86_64::_rdtsc() }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline]
pub fn ticks() -> u64 {
    nanoseconds(MONOTONIC)
}

pub(crate) const MONOTONIC: c_int = 1;

pub(crate) fn nanoseconds(clock: c_int) -> u64 {
    unsafe extern "C" {
        safe fn clock_gettime(clock: c_int, seconds_and_nanoseconds: &mut [u64; 2]) -> c_int;
    }
    let mut time = [0; 2];
    clock_gettime(clock, &mut time);
    time[0] * 1_000_000_000 + time[1]
}
