//! Each thread's running and waiting over time, in slices that double in length as the run goes on.

use advisor_results::waits::{Thread, Timeline};
use advisor_stacks::live::procfs::Task;

const MOST_SLICES: usize = 400;
const MOST_THREADS: usize = 512;
const FIRST_SLICE_S: f64 = 0.002;

/// The time spent running and waiting in each slice.
type Slices = Vec<[f64; 2]>;

pub struct Chronicle {
    slice_s: f64,
    /// Where the stretch that is being entered begins and ends.
    from_s: f64,
    to_s: f64,
    everyone: Slices,
    threads: Vec<(Thread, Slices)>,
    omitted_threads: u64,
}

impl Chronicle {
    pub fn new() -> Self {
        let (everyone, threads) = Default::default();
        Self {
            slice_s: FIRST_SLICE_S,
            from_s: 0.0,
            to_s: 0.0,
            everyone,
            threads,
            omitted_threads: 0,
        }
    }

    /// The thread's row, if there is room for it.
    pub fn add_thread(&mut self, Task { pid, tid }: Task) -> Option<usize> {
        if self.threads.len() == MOST_THREADS {
            self.omitted_threads += 1;
            return None;
        }
        self.threads.push((Thread { pid, tid, ..Thread::default() }, Vec::new()));
        Some(self.threads.len() - 1)
    }

    pub fn rename(&mut self, row: usize, name: String) {
        self.threads[row].0.name = name;
    }

    /// Begins the next stretch of time, in which `running` threads ran.
    pub fn advance(&mut self, length_s: f64, running: usize) {
        (self.from_s, self.to_s) = (self.to_s, self.to_s + length_s);
        while self.to_s > self.slice_s * MOST_SLICES as f64 {
            self.slice_s *= 2.0;
            let all = self.threads.iter_mut().map(|(_, slices)| slices).chain([&mut self.everyone]);
            for slices in all {
                let sum =
                    |pair: &[[f64; 2]]| [0, 1].map(|state| pair.iter().map(|it| it[state]).sum());
                *slices = slices.chunks(2).map(sum).collect();
            }
        }
        for (slice, time_s) in self.overlaps() {
            at(&mut self.everyone, slice)[0] += time_s * running as f64;
        }
    }

    pub fn enter(&mut self, row: usize, is_running: bool) {
        for (slice, time_s) in self.overlaps() {
            at(&mut self.threads[row].1, slice)[usize::from(!is_running)] += time_s;
        }
    }

    /// The slices of the present stretch, and how much of it is in each.
    fn overlaps(&self) -> impl Iterator<Item = (usize, f64)> + use<> {
        let Self { slice_s, from_s, to_s, .. } = *self;
        ((from_s / slice_s) as usize..(to_s / slice_s).ceil() as usize).map(move |slice| {
            let start_s = slice as f64 * slice_s;
            (slice, to_s.min(start_s + slice_s) - from_s.max(start_s))
        })
    }

    pub fn finish(self) -> Timeline {
        let (slice_s, count) = (self.slice_s, self.everyone.len());
        let finish = |(thread, mut slices): (Thread, Slices)| {
            slices.resize(count, [0.0; 2]);
            let [running_s, waiting_s] =
                [0, 1].map(|state| slices.iter().map(|it| it[state]).sum());
            let percent = |time_s: f64| (100.0 * time_s / slice_s).round() as u8;
            let slices = slices.into_iter().map(|slice| slice.map(percent)).collect();
            Thread { running_s, waiting_s, slices, ..thread }
        };
        Timeline {
            slice_s,
            running: self.everyone.iter().map(|slice| (slice[0] / slice_s) as f32).collect(),
            threads: self.threads.into_iter().map(finish).collect(),
            omitted_threads: self.omitted_threads,
        }
    }
}

fn at(slices: &mut Slices, slice: usize) -> &mut [f64; 2] {
    slices.resize(slices.len().max(slice + 1), [0.0; 2]);
    &mut slices[slice]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_keeps_its_totals_and_its_order_in_few_slices() {
        let mut chronicle = Chronicle::new();
        let row = chronicle.add_thread(Task::leader(1)).unwrap();
        for step in 0..10_000 {
            chronicle.advance(0.007, usize::from(step < 2500));
            chronicle.enter(row, step < 2500);
        }
        let timeline = chronicle.finish();
        let thread = &timeline.threads[0];
        assert!(timeline.running.len() <= MOST_SLICES);
        assert!((thread.running_s - 17.5).abs() < 1e-6 && (thread.waiting_s - 52.5).abs() < 1e-6);
        assert_eq!((thread.slices[0], thread.slices[200]), ([100, 0], [0, 100]));
    }
}
