//! Traces the OpenMP regions of the program with the change.

use std::time::Duration;

use advisor_dependencies::{TimeLimit, TracedRegions};
use advisor_program::{BuildFailed, Launch};
use advisor_results::Warning;
use advisor_results::dependencies::{Site, Verdict};
use anyhow::Result;

use crate::{Review, Stage};

/// Tracing may take this many times as long as the program, within the two bounds.
const TRACE_FACTOR: f64 = 200.0;
const TRACE_BOUNDS_S: (f64, f64) = (60.0, 600.0);
/// They say nothing of the code around a site, so they matter only if the change is in it.
const OWN_GAPS: &[&str] = &["one-thread", "one-task", "simd-lanes"];

impl Review<'_> {
    pub(crate) fn check_openmp(&mut self, serial_s: f64) -> Result<()> {
        self.after.enter()?;
        let mut traced = match TracedRegions::build(self.program) {
            Err(error) if error.is::<BuildFailed>() => {
                self.cannot_check("not-traced", format!("races were not checked: {error:#}"));
                return Ok(());
            }
            other => other?,
        };
        if traced.is_empty() {
            self.found.warnings.extend(traced.warnings);
            return Ok(());
        }
        let own = std::mem::take(&mut traced.marked.built.launches);
        let others = self.options.checks.other_args.iter().map(|(_, words)| Some(words));
        let inputs: Vec<_> = [self.options.trace_args.as_ref()].into_iter().chain(others).collect();
        let with = |args: Option<&Vec<_>>, launch: &Launch| {
            let mut launch = launch.clone();
            args.into_iter().for_each(|args| launch.args.clone_from(args));
            launch
        };
        traced.marked.built.launches = inputs
            .iter()
            .flat_map(|&args| own.iter().map(move |launch| with(args, launch)))
            .collect();
        traced.goes_on_after_failure = true;
        let usual = Duration::from_secs_f64(
            (TRACE_FACTOR * serial_s).clamp(TRACE_BOUNDS_S.0, TRACE_BOUNDS_S.1).round(),
        );
        let limit = self.options.trace_limit.unwrap_or(usual);
        (self.progress)(Stage::Tracing { limit });
        let mut started = 0;
        let checked = traced.check(
            Some(TimeLimit { tracing: limit, grace: Some(Duration::from_secs(1)) }),
            &mut |command| {
                // Each input finds the files as they were.
                if started % own.len() == 0 {
                    self.runs.end().and_then(|()| self.runs.begin())?;
                }
                started += 1;
                self.runs.connect(command)
            },
        )?;
        self.runs.end()?;
        self.found.warnings.extend(checked.warnings);
        if checked.is_partial {
            self.cannot_check("limit", "the check for races stopped at its time limit; give it a smaller input with --trace-args, or more time with --time-limit");
        }
        let doubts: Vec<_> =
            checked.dependencies.sites.iter().filter_map(|site| self.doubt_about(site)).collect();
        self.found.verification.unchecked.extend(doubts);
        self.found.verification.sites.extend(checked.dependencies.sites);
        Ok(())
    }

    fn doubt_about(&self, site: &Site) -> Option<Warning> {
        let lines = || site.lines.keys().copied().chain([site.line]);
        let is_changed = self.changes.touches(site.file.as_ref(), lines().min()?..=lines().max()?);
        let is_newly_parallel = !self.after.added_flags().is_empty();
        let matters = |gap: &&Warning| match gap.code.as_str() {
            "limit" if gap.message.ends_with("time limit") => false,
            code => is_changed || is_newly_parallel || !OWN_GAPS.contains(&code),
        };
        if site.verdict == Verdict::NotRun {
            let message = format!(
                "the change is in `{}`, which never ran; add an input that reaches it with --also",
                site.name
            );
            return is_changed.then(|| Warning::new("not-run", message).at(&site.file, site.line));
        }
        site.unobserved.iter().find(matters).cloned()
    }
}
