//! Adds up the recordings of all threads and processes.

use std::collections::BTreeMap;

use advisor_results::Language;
use advisor_results::suitability::{Instance, Site};
use advisor_runtime::timing::Recording;
use advisor_runtime::timing::layout::{self, Entry, Totals};

use super::places::Places;
use super::samples;

/// The share of a site's time whose spread over tasks may be a guess.
const TOLERABLE_GUESS: f64 = 0.05;

#[derive(Clone, Default)]
pub(super) struct Timings {
    pub sites: Vec<TimedSite>,
    pub marker_s: f64,
    pub preempted_s: f64,
    pub peak_bytes: Option<u64>,
    /// The program ended inside a site.
    pub was_cut_short: bool,
    pub damaged_recordings: u64,
    pub unbalanced: u64,
    pub stray_tasks: u64,
    pub dropped: u64,
}

#[derive(Clone)]
pub(super) struct TimedSite {
    /// Without its samples, which [`Self::finish`] chooses.
    pub site: Site,
    /// The instances within no other of this site.
    pub outermost_instances: u64,
    pub guessed_s: f64,
    task_s: f64,
    /// When each thread was first and last in a site.
    spans: Vec<(u64, u64)>,
    /// By whether they are recursive, and by the logarithm of their length.
    classes: BTreeMap<(bool, u32), Class>,
}

#[derive(Clone, Default)]
struct Class {
    total_s: f64,
    samples: Vec<Instance>,
}

impl Timings {
    pub fn find(&self, name: &str, file: &str, line: u32) -> Option<usize> {
        let is_it = |site: &Site| (site.line, &*site.file, &*site.name) == (line, file, name);
        self.sites.iter().position(|timed| is_it(&timed.site))
    }

    /// The index of the site, which is added if it is new.
    pub fn site_index(&mut self, name: &str, file: &str, line: u32) -> usize {
        self.find(name, file, line).unwrap_or_else(|| {
            self.sites.push(TimedSite::new(name, file, line));
            self.sites.len() - 1
        })
    }

    /// Returns the index of each of the recording's sites.
    pub fn add_totals(
        &mut self,
        recording: &Recording,
        tick_s: f64,
        places: &mut Places,
    ) -> Vec<usize> {
        let mut place = |place: &layout::Place| places.locate(&place.file, place.line);
        let totals = recording.totals;
        self.unbalanced += totals.unbalanced;
        self.stray_tasks += totals.stray_tasks;
        self.dropped += totals.dropped;
        self.peak_bytes = self
            .peak_bytes
            .max(Some(totals.peak_kilobytes.saturating_mul(1024)).filter(|&peak| peak > 0));

        let mut indices = Vec::new();
        for recorded in recording.sites.iter() {
            let (file, line) = place(&recorded.place);
            let index = self.site_index(
                String::from_utf8_lossy(&recorded.name).trim_matches('"'),
                &file,
                line,
            );
            indices.push(index);
            let timed = &mut self.sites[index];
            timed.add(recorded, tick_s);
            timed.spans.push((totals.first, totals.last));
            if recorded.lock_place.line != 0 {
                timed.site.lock.get_or_insert_with(|| place(&recorded.lock_place));
            }
        }
        indices
    }

    pub fn add(&mut self, recording: &Recording, tick_s: f64, places: &mut Places) {
        let indices = self.add_totals(recording, tick_s, places);
        for entries in recording.kept.chunk_by(|_, next| next.kind != Entry::INSTANCE) {
            let Some(&index) = indices.get(entries[0].id as usize) else { continue };
            let timed = &mut self.sites[index];
            let key = (entries[0].flags & Entry::RECURSIVE != 0, entries[0].ticks.max(1).ilog2());
            let instance = samples::instance(entries, tick_s, &indices, timed.site.language);
            timed.classes.entry(key).or_default().samples.push(instance);
        }
    }
}

impl TimedSite {
    fn new(name: &str, file: &str, line: u32) -> Self {
        let language = advisor_source::language_of(file.as_ref()).unwrap_or(Language::C);
        let site = Site::new(name, file, line, language);
        Self {
            site,
            outermost_instances: 0,
            guessed_s: 0.0,
            task_s: 0.0,
            spans: Vec::new(),
            classes: BTreeMap::new(),
        }
    }

    fn add(&mut self, recorded: &layout::Site, tick_s: f64) {
        let seconds = |ticks: u64| ticks as f64 * tick_s;
        let site = &mut self.site;
        let [outermost, recursive] = &recorded.classes;
        for (logarithm, class) in (0..).zip(outermost).filter(|(_, class)| class.instances > 0) {
            self.classes.entry((false, logarithm)).or_default().total_s += seconds(class.ticks);
            self.outermost_instances += class.instances;
            site.instances += class.instances;
            site.serial_s += seconds(class.ticks);
            site.top_level_s += seconds(class.top_level_ticks);
        }
        site.instances += recorded.recursive_instances;
        site.is_recursive |= recursive.iter().any(|class| class.instances > 0);
        site.tasks += recorded.tasks;
        site.longest_task_s = site.longest_task_s.max(seconds(recorded.longest_task));
        if site.scattered_locks.len() < recorded.keys.len() {
            site.scattered_locks = recorded.keys.to_vec();
        }
        self.task_s += seconds(recorded.task_ticks);
        self.guessed_s += seconds(recorded.guessed_ticks);
        // A recursive task's time holds that of the tasks within it.
        site.mean_task_s = self.task_s.min(site.serial_s) / site.tasks.max(1) as f64;
    }

    pub fn has_hidden_tasks(&self) -> bool {
        self.guessed_s > TOLERABLE_GUESS * self.site.serial_s && !self.site.is_recursive
    }

    /// The site as it is stored, with its times scaled to add up to `true_s` if that is known.
    pub fn finish(self, true_s: Option<f64>) -> Site {
        let mut site = self.site;
        for ((is_recursive, _), class) in self.classes {
            let share = if is_recursive { 0.0 } else { class.total_s / site.serial_s };
            site.samples.extend(samples::thinned(class.samples, share, is_recursive));
        }
        site.concurrency = concurrency(&self.spans);
        true_s.into_iter().for_each(|true_s| scale_site(&mut site, true_s));
        site
    }
}

/// Scales all of a site's times so that they add up to `true_s`.
pub fn scale_site(site: &mut Site, true_s: f64) {
    let scale = true_s / site.serial_s;
    if !scale.is_normal() {
        return;
    }
    for time in
        [&mut site.serial_s, &mut site.top_level_s, &mut site.mean_task_s, &mut site.longest_task_s]
    {
        *time *= scale;
    }
    for sample in &mut site.samples {
        *sample = crate::model::scaled(sample, 1, scale, scale);
    }
}

/// How many of the spans overlap, on average.
fn concurrency(spans: &[(u64, u64)]) -> f64 {
    let mut spans = spans.to_vec();
    spans.sort_unstable();
    let (mut summed, mut covered, mut reached) = (0.0, 0.0, 0);
    for (start, end) in spans {
        summed += end.saturating_sub(start) as f64;
        covered += end.saturating_sub(start.max(reached)) as f64;
        reached = reached.max(end);
    }
    if covered > 0.0 { summed / covered } else { 1.0 }
}

/// How much of the elapsed time the threads' `ticks` took, given that the threads overlap.
pub(super) fn on_the_clock(threads: &[Totals], ticks: fn(&Totals) -> u64) -> f64 {
    let spans: Vec<_> = threads
        .iter()
        .filter(|totals| totals.first != 0)
        .map(|totals| (totals.first, totals.last))
        .collect();
    threads.iter().map(|totals| ticks(totals) as f64).sum::<f64>() / concurrency(&spans)
}
