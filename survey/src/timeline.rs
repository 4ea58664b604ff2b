//! When each stack was seen, in bounded memory: as a run goes on, ever fewer of its windows are kept.

use std::time::Duration;

use advisor_results::survey::ThreadId;

const MOST_MOMENTS: usize = 1 << 17;
/// Every thread that runs throughout a window has about this many samples in it.
const INTERVALS_PER_WINDOW: f64 = 10.0;

/// An index into the distinct stacks that were counted.
pub type StackId = usize;

#[derive(Clone, Copy)]
pub struct Moment {
    pub time_s: f64,
    pub thread: ThreadId,
    pub stack: StackId,
    /// 0 if the thread was blocked.
    pub cpu_s: f64,
}

#[derive(Default)]
pub struct Timeline {
    pub window_s: f64,
    /// One window in two to this power is kept.
    halvings: u32,
    pub moments: Vec<Moment>,
    /// By stack, so that none lacks a time.
    pub first_seen: Vec<Duration>,
}

impl Timeline {
    pub fn new(interval_s: f64) -> Self {
        Self { window_s: interval_s * INTERVALS_PER_WINDOW, ..Self::default() }
    }

    pub fn window_of(&self, moment: &Moment) -> u64 {
        (moment.time_s / self.window_s) as u64
    }

    pub fn add(&mut self, moment: Moment) {
        // Window 0 is never dropped, and a recording without times has no other.
        if self.moments.len() >= MOST_MOMENTS && self.halvings < u64::BITS {
            self.halvings += 1;
            let moments = std::mem::take(&mut self.moments);
            self.moments = moments.into_iter().filter(|moment| self.keeps(moment)).collect();
        }
        if self.keeps(&moment) && self.moments.len() < MOST_MOMENTS {
            self.moments.push(moment);
        }
    }

    fn keeps(&self, moment: &Moment) -> bool {
        self.window_of(moment).trailing_zeros() >= self.halvings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_keeps_whole_windows_from_start_to_end() {
        let mut timeline = Timeline::new(1.0);
        for second in 0..1_000_000 {
            timeline.add(Moment {
                time_s: second.into(),
                thread: ThreadId(0),
                stack: 0,
                cpu_s: 1.0,
            });
        }
        let moments = &timeline.moments;
        assert!((MOST_MOMENTS / 2..=MOST_MOMENTS).contains(&moments.len()));
        assert!(moments[moments.len() - 1].time_s > 999_000.0);
        let mut windows = moments.chunk_by(|a, b| timeline.window_of(a) == timeline.window_of(b));
        assert!(windows.all(|window| window.len() == 10));
    }
}
