//! The windows of a sampled trace: what is asked for, and how far each site and instance has got.

use std::collections::BTreeMap;
use std::time::Duration;

/// The marks of a task take about as long to check as this many words.
const TASK_WORDS: u64 = 32;
/// Two tasks have ended when a third begins.
pub const LEAST_TASKS: u64 = 3;

/// Asks for a sample of a run in place of all of it.
#[derive(Debug, Clone)]
pub struct Sampling {
    /// The words of events in one window.
    pub window: u64,
    /// From the first site on. After it the trace ends as soon as the `awaited` have had a window.
    pub enough: Duration,
    pub awaited: Vec<(String, u32)>,
    /// By file and line: what a run of each site is known to come to.
    pub sizes: BTreeMap<(String, u32), SiteSize>,
}

#[derive(Debug, Clone, Copy, Default, Hash)]
pub struct SiteSize {
    pub instances: u64,
    pub tasks: u64,
}

impl SiteSize {
    pub(super) fn tasks_in_instance(self) -> u64 {
        self.tasks / self.instances.max(1)
    }
}

/// The window that an instance or a site is in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Window {
    #[default]
    First,
    Middle,
    Last,
}

impl Window {
    /// Where the next window starts among `total` items, of which `begun` have. `size` is how many
    /// the last window is to have.
    pub fn next(&mut self, begun: u64, total: u64, size: u64) -> Option<u64> {
        let (middle, last) = (total / 2, total.saturating_sub(size));
        let start;
        (*self, start) = match *self {
            Self::First if (begun + 1..last).contains(&middle) => (Self::Middle, middle),
            Self::First | Self::Middle if begun < total => (Self::Last, last.max(begun)),
            _ => {
                *self = Self::Last;
                return None;
            }
        };
        Some(start)
    }
}

/// An instance that is open.
pub struct Instance {
    pub site: usize,
    /// The address that its frame mark returns to.
    pub caller: u64,
    pub window: Window,
    /// Skipped ones included.
    pub begun_tasks: u64,
    pub tasks_in_window: u64,
    /// The count of words when its current task began.
    pub task_start: u64,
    pub has_partial_tasks: bool,
}

/// How far the sample of one site has got.
#[derive(Default)]
pub struct Progress {
    pub size: SiteSize,
    pub window: Window,
    /// Skipped ones included.
    pub begun_instances: u64,
    /// The words of the instances that have ended since the last were skipped.
    pub spent: u64,
    pub instance_start: u64,
    pub has_had_window: bool,
    /// Some of its tasks or instances were skipped.
    pub has_gaps: bool,
}

#[derive(Default)]
pub struct Sampler {
    /// Of all the events so far.
    pub words: u64,
    pub window_start: u64,
    pub windows: u64,
    /// The thread is native, and comes back in the innermost open instance.
    pub is_skipping: bool,
}

impl Instance {
    pub fn begin_task(&mut self, sampler: &mut Sampler) {
        sampler.words += TASK_WORDS;
        self.begun_tasks += 1;
        self.tasks_in_window += 1;
        self.task_start = sampler.words;
    }

    pub fn has_enough_tasks(&self) -> bool {
        // One task that takes windows of its own is enough for a later look.
        let is_costly = self.has_partial_tasks && self.window != Window::First;
        self.tasks_in_window >= LEAST_TASKS - u64::from(is_costly)
    }
}

#[cfg(test)]
mod tests {
    use super::Window;

    fn starts(first: u64, total: u64, size: u64) -> Vec<u64> {
        let (mut window, mut begun) = (Window::First, first);
        let next = || window.next(begun, total, size).inspect(|start| begun = start + size);
        std::iter::from_fn(next).collect()
    }

    #[test]
    fn windows_go_to_the_middle_and_the_end_and_never_back() {
        assert_eq!(starts(10, 1000, 5), [500, 995]);
        assert_eq!(starts(600, 1000, 5), [995]);
        assert_eq!(starts(998, 1000, 5), [998]);
        assert_eq!(starts(3, 4, 1), [3]);
        assert_eq!(starts(10, 0, 5), [0; 0]);
    }
}
