//! Silent runs that correct what the first could not time.
//!
//! A marker in a very short task changes the code around it: it stops vectorisation, for one. So if
//! tasks turn out to be that short, a second build that marks only the sites gives their true time,
//! and the first run gives only the shape. Short tasks are also timed in groups, so if long ones turn
//! up among them, a run that reads the clock more often gives the shape.

use std::path::PathBuf;

use advisor_program::{Built, Marked, Runs, interrupted};
use advisor_results::Warning;
use advisor_runtime::timing::DEFAULT_LONGEST_STRIDE;
use anyhow::{Result, ensure};

use super::run::{Purpose, Run, run};
use super::timings::TimedSite;
use super::warnings;

/// Tasks shorter than this are distorted by their markers.
const SHORT_TASK_S: f64 = 50e-9;
/// A site with less of the elapsed time is not worth another run.
const NEGLIGIBLE_SHARE: f64 = 0.01;
/// The markers' cost is known only roughly, so a greater share of it leaves the times in doubt.
const TOLERABLE_MARKER_SHARE: f64 = 0.1;

/// Why the program is run again.
#[derive(Debug, Clone, Copy)]
pub enum Repeat {
    ShortTasks,
    HiddenTasks,
    ShortInstances,
}

pub(super) struct Repeater<'a> {
    pub first: &'a Run,
    pub runs: &'a mut Runs,
    pub search_dirs: &'a [PathBuf],
    pub may_repeat: &'a dyn Fn(Repeat) -> bool,
    pub warnings: &'a mut Vec<Warning>,
}

impl Repeater<'_> {
    /// A run whose tasks are better resolved than the first's, if one is needed and can be had.
    pub fn for_shape(&mut self, built: &Built) -> Option<Run> {
        let longest_stride = stride_to_resolve(self.first)?;
        self.repeat(Repeat::HiddenTasks, || Ok(built.clone()), Purpose::Shape { longest_stride })
    }

    /// A run whose site times are truer than the first's, if one is needed and can be had.
    pub fn for_site_times(
        &mut self,
        plain: &Built,
        build: impl FnOnce() -> Result<Marked>,
    ) -> Option<Run> {
        if !is_distorted(self.first) {
            return None;
        }
        let mut run = self.repeat(Repeat::ShortTasks, || Ok(build()?.built), Purpose::SiteTimes)?;
        // If even the sites' markers distort, and there is one outermost site, all that the program
        // saves without them is saved in that site.
        let outermost =
            run.timings.sites.iter().map(|timed| timed.site.top_level_s / timed.site.concurrency);
        let outermost: Vec<_> =
            outermost.filter(|&seconds| seconds > NEGLIGIBLE_SHARE * run.elapsed_s).collect();
        if let ([site_s], true) = (&outermost[..], has_costly_markers(&run))
            && *site_s > run.elapsed_s / 4.0
            && let Some(bare) =
                self.repeat(Repeat::ShortInstances, || Ok(plain.clone()), Purpose::Elapsed)
        {
            let scale = (1.0 - (run.elapsed_s - bare.elapsed_s) / site_s).max(NEGLIGIBLE_SHARE);
            run.timings.sites.iter_mut().for_each(|timed| timed.site.serial_s *= scale);
            (run.elapsed_s, run.cpu_s) = (bare.elapsed_s, bare.cpu_s);
        }
        Some(run)
    }

    fn repeat(
        &mut self,
        reason: Repeat,
        build: impl FnOnce() -> Result<Built>,
        purpose: Purpose,
    ) -> Option<Run> {
        let first = self.first;
        if first.exit >= 128 || first.timings.was_cut_short || interrupted() {
            return None;
        }
        if let Err(error) = self.runs.ensure_repeatable() {
            self.warnings.retain(|warning| *warning != warnings::not_contained(&error));
            self.warnings.push(warnings::not_contained(&error));
            return None;
        }
        if !(self.may_repeat)(reason) {
            return None;
        }
        let again = build().and_then(|built| {
            let again = run(&built, self.runs, purpose, self.search_dirs)?;
            let did_the_same = purpose == Purpose::Elapsed || ran_as_often(first, &again);
            ensure!(
                did_the_same && again.exit == first.exit && !interrupted(),
                "it did other work or ended differently"
            );
            Ok(again)
        });
        again.map_err(|error| self.warnings.push(warnings::repeat_failed(&error))).ok()
    }
}

/// If long tasks hid in long strides, the shortest stride that would not double the run's time.
fn stride_to_resolve(run: &Run) -> Option<u64> {
    let sites = &run.timings.sites;
    let matters = |timed: &&TimedSite| {
        timed.guessed_s > NEGLIGIBLE_SHARE * run.elapsed_s.max(warnings::SHORT_RUN_S)
    };
    sites.iter().filter(matters).find(|timed| timed.has_hidden_tasks())?;
    let tasks: u64 = sites.iter().map(|timed| timed.site.tasks).sum();
    let stride = (tasks as f64 * SHORT_TASK_S / run.elapsed_s).ceil() as u64;
    Some(stride).filter(|&stride| stride < DEFAULT_LONGEST_STRIDE / 4)
}

pub(super) fn has_short_tasks(timed: &TimedSite, run: &Run) -> bool {
    let site = &timed.site;
    site.tasks > 0
        && site.mean_task_s < SHORT_TASK_S
        && site.serial_s > NEGLIGIBLE_SHARE * run.elapsed_s
}

pub(super) fn has_costly_markers(run: &Run) -> bool {
    let in_sites: f64 = run.timings.sites.iter().map(|timed| timed.site.top_level_s).sum();
    run.timings.marker_s > TOLERABLE_MARKER_SHARE * in_sites
        && run.timings.marker_s > NEGLIGIBLE_SHARE * run.elapsed_s + 1e-3
}

fn is_distorted(run: &Run) -> bool {
    has_costly_markers(run) || run.timings.sites.iter().any(|timed| has_short_tasks(timed, run))
}

pub(super) fn counterpart<'a>(run: &'a Run, timed: &TimedSite) -> Option<&'a TimedSite> {
    let site = &timed.site;
    run.timings.find(&site.name, &site.file, site.line).map(|index| &run.timings.sites[index])
}

fn ran_as_often(first: &Run, second: &Run) -> bool {
    first.timings.sites.iter().all(|timed| {
        counterpart(second, timed).map_or(0, |again| again.outermost_instances)
            == timed.outermost_instances
    })
}
