//! The cheapest clock that all processes share. Advisor measures its rate during the run.

/// Near enough for choosing how often to read it.
pub(super) const TICKS_PER_MICROSECOND: u64 =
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
    const CLOCK_MONOTONIC: i32 = 1;
    unsafe extern "C" {
        fn clock_gettime(clock: i32, time: &mut [u64; 2]) -> i32;
    }
    let mut time = [0; 2];
    // SAFETY: a `timespec` is two 64-bit integers.
    unsafe { clock_gettime(CLOCK_MONOTONIC, &mut time) };
    time[0] * 1_000_000_000 + time[1]
}
