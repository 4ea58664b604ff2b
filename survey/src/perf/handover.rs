//! Decides when perf sees too little of a thread, so that ptrace must sample it instead.

use std::time::Duration;

/// The share of a thread's time that may be kernel time put down to the wrong place.
const MISPLACED_SHARE: f64 = 0.01;
/// In intervals: how much CPU time is judged at once, and how much may always be misplaced.
const WINDOW: u32 = 12;
/// In intervals: how long ptrace goes on after the thread was last busy in the kernel.
const HOLD: u32 = 300;
/// The share of a window in the kernel that counts as busy. ptrace's own stops cause less.
const BUSY_SHARE: f64 = 0.2;

/// One thread's record. All times are on its CPU clock.
#[derive(Debug, Default)]
pub struct Handover {
    samples: u64,
    cut_short: u64,
    has_deep_stacks: bool,
    window_start: Duration,
    window_samples: u32,
    /// In seconds. Negative after a window that had a sample more than its due.
    misplaced_s: f64,
    traced_until: Duration,
}

impl Handover {
    pub fn count_sample(&mut self, is_cut_short: bool) {
        self.samples += 1;
        self.window_samples += 1;
        self.cut_short += u64::from(is_cut_short);
        // A single copy can fail because the stack's newest page was not yet there.
        self.has_deep_stacks |= self.cut_short >= 2 && self.cut_short * 300 > self.samples;
    }

    /// Whether ptrace should sample the thread from now on. Unless `sees_kernel`, the timer's ticks
    /// that found the thread in the kernel are missing, which tells how long it was there.
    pub fn review(&mut self, on_cpu: Duration, period: Duration, sees_kernel: bool) -> bool {
        let window = on_cpu.saturating_sub(self.window_start);
        if !sees_kernel && window >= period * WINDOW {
            let in_kernel_s = window.as_secs_f64() - (period * self.window_samples).as_secs_f64();
            let needs_ptrace = if self.window_start < self.traced_until {
                in_kernel_s > BUSY_SHARE * window.as_secs_f64()
            } else {
                self.misplaced_s += in_kernel_s;
                self.misplaced_s
                    > (period * WINDOW).as_secs_f64() + MISPLACED_SHARE * on_cpu.as_secs_f64()
            };
            if needs_ptrace {
                self.traced_until = on_cpu + period * HOLD;
            }
            (self.window_start, self.window_samples) = (on_cpu, 0);
        }
        self.has_deep_stacks || on_cpu < self.traced_until
    }

    /// Kernel time that was given to whichever sample came next.
    pub fn misplaced(&self) -> Duration {
        Duration::from_secs_f64(self.misplaced_s.max(0.0))
    }

    /// Where ptrace cannot take over, all kernel time is misplaced.
    pub fn stay_with_perf(&mut self) {
        self.traced_until = Duration::ZERO;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD: Duration = Duration::from_millis(1);

    /// For each millisecond, whether ptrace had the thread.
    fn traced(in_kernel: impl Fn(u32) -> bool) -> Vec<bool> {
        let mut handover = Handover::default();
        let tick = |ms| {
            if !in_kernel(ms) {
                handover.count_sample(false);
            }
            handover.review(PERIOD * (ms + 1), PERIOD, false)
        };
        (0..3000).map(tick).collect()
    }

    #[test]
    fn leaves_a_thread_with_little_kernel_time_to_perf() {
        assert!(!traced(|ms| ms < 5 || ms % 200 == 0).contains(&true));
    }

    #[test]
    fn traces_a_thread_while_it_is_busy_in_the_kernel() {
        let traced = traced(|ms| (1000..2000).contains(&ms) && ms % 10 != 0);
        assert!(traced[1040..2000].iter().all(|&traced| traced));
        assert!(!traced[..1000].contains(&true) && !traced[2400..].contains(&true));
    }
}
