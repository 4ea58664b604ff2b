//! Chooses the parts of a long run that are traced, and lets the thread run natively between them.
//!
//! The first instance of a site gets a window of tasks at its start, middle and end, and later ones
//! at their start and end. Where a task is too long for a window, the loops inside it are skipped
//! through, so that the code around them is still seen. Of a site that runs again and again, the
//! first, middle and last instances are traced. All is measured in events, so the machine's load
//! does not change what is chosen.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use advisor_runtime::mark::SITE_END;
use advisor_runtime::tracing::protocol::Skip;

use super::thread::Thread;
use super::windows::{Instance, LEAST_TASKS, Window};

/// A run with no more words of events than this is traced whole.
const WHOLE_WORDS: u64 = 16 << 20;
/// A task that has taken this many windows is left for the next.
const TASK_WINDOWS: u64 = 6;
/// After a site, its scratch space is followed for this many.
const FOLLOWED_WINDOWS: u64 = 4;
/// The windows after these are shorter, since a deep nest has many.
const FULL_WINDOWS: u64 = 6;
const SHORTER: u64 = 4;
/// Counting slows short tasks, and must not hold up the loops around them.
const MOST_COUNTED_TASKS: u64 = 1 << 20;

impl Thread<'_> {
    pub(super) fn open_instance(&mut self, site: usize, caller: u64) {
        let (place, progress) = (self.sites[site].place, &mut self.sites[site].progress);
        if let (Some(sampling), 0) = (&self.plan.sampling, progress.begun_instances) {
            let place = &self.places[place];
            let size = sampling.sizes.get(&(place.file.clone(), place.line));
            progress.size = size.copied().unwrap_or_default();
        }
        progress.begun_instances += 1;
        progress.instance_start = self.sampler.words;
        self.open.push(Instance {
            site,
            caller,
            window: if progress.has_gaps { Window::Middle } else { Window::First },
            begun_tasks: 0,
            tasks_in_window: 0,
            task_start: self.sampler.words,
            has_partial_tasks: false,
        });
    }

    /// Decides how many instances to skip after this one, which has ended.
    pub(super) fn close_instance(&mut self, instance: &Instance) {
        let Some(window) = self.window_words() else { return };
        if self.marks.has_gaps {
            self.note_window(instance.site);
        }
        let progress = &mut self.sites[instance.site].progress;
        progress.spent += self.sampler.words - progress.instance_start;
        // Those inside another site are skipped with that one's tasks.
        if !self.open.is_empty()
            || progress.spent < window
            || self.skip.has_instances_left(instance.caller)
        {
            return;
        }
        let (begun, total) = (progress.begun_instances, progress.size.instances);
        let count = progress.window.next(begun, total, 1).map_or(u64::MAX, |start| start - begun);
        if count > 0 && begun != total && self.skip.pass_instances(instance.caller, count) {
            progress.begun_instances = begun.saturating_add(count).min(total.max(begun));
            (progress.spent, progress.has_gaps, self.marks.has_gaps) = (0, true, true);
            self.note_window(instance.site);
        }
    }

    /// The size of a window now, once there is reason to skip anything.
    fn window_words(&self) -> Option<u64> {
        let window = self.plan.sampling.as_ref()?.window;
        (self.sampler.words >= WHOLE_WORDS).then_some(if self.sampler.windows < FULL_WINDOWS {
            window
        } else {
            window / SHORTER
        })
    }

    /// Whether the sample has seen enough of what follows a site.
    pub(super) fn has_followed_enough(&self, words_after_sites: u64) -> bool {
        let sampling = self.plan.sampling.as_ref();
        sampling.is_some_and(|sampling| words_after_sites > FOLLOWED_WINDOWS * sampling.window)
            && self.marks.has_gaps
    }

    /// The open instance whose tasks are to be skipped now, by its depth.
    pub(super) fn level_to_skip(&self) -> Option<usize> {
        let window = self.window_words()?;
        let is_recursive = |(level, instance): (usize, &Instance)| {
            self.open[..level].iter().any(|outer| outer.site == instance.site)
        };
        // The thread could not be told where it is when it comes back.
        if self.mutes > 0
            || self.long_jump_depth.is_some()
            || self.marks.has_pending_frame()
            || self.open.len() > self.sites.len()
            || self.open.iter().enumerate().any(is_recursive)
        {
            return None;
        }
        if self.skip.has_instances_left(self.open.first()?.caller) {
            return Some(0);
        }
        if self.sampler.words - self.sampler.window_start < window {
            return None;
        }
        self.open.iter().position(|instance| {
            let is_long = self.sampler.words - instance.task_start > TASK_WINDOWS * window;
            instance.has_enough_tasks() || is_long && self.sites[instance.site].tracker.is_in_task()
        })
    }

    /// Sets the thread up to run natively, up to a later task of the instance at this depth.
    pub(super) fn skip_tasks(&mut self, level: usize) {
        self.marks.has_gaps = true;
        self.open.iter().for_each(|instance| self.sites[instance.site].progress.has_gaps = true);
        self.skip.depth.store((self.open.len() - level - 1) as u32, Relaxed);
        for inner in self.open.drain(level + 1..) {
            self.sites[inner.site].tracker.abandon();
        }
        let Some((instance, around)) = self.open.split_last_mut() else { return };
        for outer in around {
            outer.has_partial_tasks = true;
            self.sites[outer.site].tracker.miss_part_of_task();
        }
        let site = &mut self.sites[instance.site];
        let (size, begun) = (site.progress.size, instance.begun_tasks);
        let tasks = if self.skip.has_instances_left(instance.caller) {
            Skip::TO_THE_END
        } else if instance.has_enough_tasks() {
            let last_size = (std::mem::take(&mut instance.tasks_in_window) / 8).max(1);
            let start = instance.window.next(begun, size.tasks_in_instance(), last_size);
            let is_cheap = |&tasks: &u64| level == 0 || tasks <= MOST_COUNTED_TASKS;
            start.map(|start| start - begun).filter(is_cheap).unwrap_or(Skip::TO_THE_END)
        } else {
            instance.has_partial_tasks = true;
            0
        };
        // The next task must not begin without the header that hands it its item.
        let tasks = tasks.max(u64::from(!site.tracker.is_in_task()));
        instance.begun_tasks = begun.saturating_add(tasks);
        site.tracker.miss_part_of_task();
        self.skip.tasks.store(tasks, Relaxed);
        self.skip.is_asked.store(1, SeqCst);
        self.sampler.is_skipping = true;
        self.sampler.windows += 1;
        for site in &mut self.sites {
            site.tracker.stop_following();
        }
        for site in 0..self.sites.len() {
            self.note_window(site);
        }
        self.refresh();
    }

    /// Tells the plan once this site has had enough for a verdict.
    fn note_window(&mut self, site: usize) {
        let site = &mut self.sites[site];
        let has_only_few = !site.tracker.is_open()
            && site.tracker.most_tasks >= site.progress.size.tasks_in_instance();
        if (site.tracker.most_tasks >= LEAST_TASKS || has_only_few)
            && !site.tracker.is_following()
            && !std::mem::replace(&mut site.progress.has_had_window, true)
        {
            self.plan.note_window(&self.places[site.place]);
        }
    }

    /// The thread is back, at a mark of this kind.
    pub(super) fn resume(&mut self, kind: u64) {
        self.sampler.is_skipping = false;
        self.sampler.window_start = self.sampler.words;
        let Some(instance) = self.open.last_mut() else { return };
        instance.task_start = self.sampler.words;
        // The task that was left has ended long ago, and is no early exit.
        if kind == SITE_END as u64 {
            self.sites[instance.site].tracker.advance();
        }
    }
}
