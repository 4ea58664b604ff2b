//! The skew role, which makes the program's clocks run slowly and in jerks.
//!
//! Every interval that the program measures then changes, and so does every ratio of two. What
//! differs in its output from a usual run follows the clock. Beyond a small head start the clocks
//! never gain on the real ones, so no timeout ends a computation that would have finished.
#![cfg_attr(not(preloaded), allow(dead_code))]

use std::ffi::{c_int, c_long, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

/// The variable that holds the head start in nanoseconds, from which the first intervals draw.
pub const HEAD_START: &str = "ADVISOR_SKEW_HEAD_START";

const SECOND: i64 = 1_000_000_000;
/// A day, an hour, a minute and a second more than a year and a month, so that each part of a date changes.
const SET_BACK: i64 = (397 * 86_400 + 3_661) * SECOND;
const SYS_CLOCK_GETTIME: c_long = 228;
const SYS_GETRUSAGE: c_long = 98;
const SYS_TIMES: c_long = 100;
const REALTIME: c_int = 0;
const MONOTONIC: c_int = 1;
const PROCESS_CPU: c_int = 2;
const THREAD_CPU: c_int = 3;
const REALTIME_COARSE: c_int = 5;
/// `times` counts hundredths of a second.
const TICK: i64 = SECOND / 100;

unsafe extern "C" {
    fn syscall(number: c_long, ...) -> c_long;
}

/// Seconds, then nanoseconds or microseconds.
type Time = [i64; 2];

struct Clock {
    first_reading: AtomicI64,
    shown: AtomicI64,
}

static CLOCKS: [Clock; 12] = [const { Clock::new() }; 12];

impl Clock {
    const fn new() -> Self {
        Self { first_reading: AtomicI64::new(0), shown: AtomicI64::new(0) }
    }

    /// Each reading makes up a random part of what the clock lags behind half the real time.
    fn elapsed(&self, real: i64, head_start: i64) -> i64 {
        let shown = self.shown.load(Relaxed);
        let random = (real as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 58;
        let next = shown + (head_start + real / 2 - shown).max(0) / 256 * (32 + random as i64);
        self.shown.fetch_max(next, Relaxed).max(next)
    }

    fn read(&self, real: i64, head_start: i64) -> i64 {
        let first =
            self.first_reading.compare_exchange(0, real, Relaxed, Relaxed).err().unwrap_or(real);
        first + self.elapsed(real - first, head_start)
    }
}

/// In nanoseconds. `None` if there is no such clock.
fn now(id: c_int) -> Option<i64> {
    static HEAD: OnceLock<i64> = OnceLock::new();
    let head_start = *HEAD.get_or_init(|| {
        std::env::var(HEAD_START).ok().and_then(|text| text.parse().ok()).unwrap_or(0)
    });
    let mut time: Time = [0; 2];
    // SAFETY: the call fills a `timespec`.
    (unsafe { syscall(SYS_CLOCK_GETTIME, id, &raw mut time) } == 0).then_some(())?;
    let real = time[0] * SECOND + time[1];
    Some(match (id, CLOCKS.get(id as usize)) {
        (_, None) => real,
        (PROCESS_CPU | THREAD_CPU, Some(clock)) => clock.elapsed(real, head_start),
        (REALTIME | REALTIME_COARSE, Some(clock)) => clock.read(real, head_start) - SET_BACK,
        (_, Some(clock)) => clock.read(real, head_start),
    })
}

fn in_microseconds(id: c_int) -> Time {
    let time = now(id).unwrap_or(0);
    [time / SECOND, time % SECOND / 1000]
}

#[cfg_attr(advisor_role = "skew", unsafe(no_mangle))]
extern "C" fn clock_gettime(id: c_int, place: &mut Time) -> c_int {
    now(id).map(|time| *place = [time / SECOND, time % SECOND]).map_or(-1, |()| 0)
}

#[cfg_attr(advisor_role = "skew", unsafe(no_mangle))]
extern "C" fn timespec_get(place: &mut Time, base: c_int) -> c_int {
    if clock_gettime(base - 1, place) == 0 { base } else { 0 }
}

#[cfg_attr(advisor_role = "skew", unsafe(no_mangle))]
extern "C" fn gettimeofday(place: Option<&mut Time>, zone: Option<&mut [c_int; 2]>) -> c_int {
    place.into_iter().for_each(|place| *place = in_microseconds(REALTIME));
    zone.into_iter().for_each(|zone| *zone = [0; 2]);
    0
}

#[cfg_attr(advisor_role = "skew", unsafe(no_mangle))]
extern "C" fn time(place: Option<&mut i64>) -> i64 {
    let [seconds, _] = in_microseconds(REALTIME);
    place.into_iter().for_each(|place| *place = seconds);
    seconds
}

#[cfg_attr(advisor_role = "skew", unsafe(no_mangle))]
extern "C" fn clock() -> c_long {
    now(PROCESS_CPU).unwrap_or(0) / 1000
}

/// Both structures begin with the user time.
#[cfg_attr(advisor_role = "skew", unsafe(no_mangle))]
unsafe extern "C" fn getrusage(who: c_int, usage: *mut c_void) -> c_int {
    const CHILDREN: c_int = -1;
    // SAFETY: the caller passes a `rusage`, which the call has filled if it succeeds.
    unsafe {
        let result = syscall(SYS_GETRUSAGE, who, usage);
        if result == 0 && who != CHILDREN {
            *usage.cast() = in_microseconds(PROCESS_CPU);
        }
        result as c_int
    }
}

#[cfg_attr(advisor_role = "skew", unsafe(no_mangle))]
extern "C" fn times(usage: Option<&mut [i64; 4]>) -> c_long {
    if let Some(usage) = usage {
        // SAFETY: the call fills a `tms`, which is four numbers.
        unsafe { syscall(SYS_TIMES, usage.as_mut_ptr()) };
        usage[0] = now(PROCESS_CPU).unwrap_or(0) / TICK;
    }
    now(MONOTONIC).unwrap_or(0) / TICK
}

#[cfg(test)]
mod tests {
    use super::{Clock, SECOND};

    #[test]
    fn a_short_interval_grows_and_the_whole_shrinks() {
        let (clock, start) = (Clock::new(), 77 * SECOND);
        let [first, second, third] =
            [0, SECOND, SECOND + 1000].map(|real| clock.read(start + real, SECOND / 4));
        assert!(start < first && first < second && third - second > SECOND / 50);
        assert!(third < start + SECOND * 3 / 4);
    }
}
