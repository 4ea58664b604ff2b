//! What each candidate would gain.

use std::cell::Cell;

use advisor_results::advise::Outcome;
use advisor_results::suitability::{Model, Prediction, Scenario, Schedule, Site, Suitability};
use advisor_suitability::{Repeat, forecast};
use anyhow::Result;

use crate::{Stage, Study};

/// No loop this short gains from threads, and its markers would distort the loops around it.
const SHORT_INSTANCE_S: f64 = 1.5e-6;

/// A static schedule keeps each thread with the same data, which the simulation does not count, and
/// a timed run's noise looks like imbalance to it.
const STATIC_ADVANTAGE: f64 = 1.2;

impl Study<'_> {
    pub(crate) fn timed(&self, index: usize) -> Option<&Site> {
        let (run, site) = self.candidates[index].stored.timing?;
        Some(&self.found.advice.timings[run].sites[site])
    }

    pub(crate) fn is_short(&self, index: usize) -> bool {
        self.timed(index)
            .is_some_and(|site| site.serial_s < SHORT_INSTANCE_S * site.instances as f64)
    }

    pub(crate) fn time(&mut self) -> Result<()> {
        let mut open: Vec<_> =
            (0..self.candidates.len()).filter(|&index| self.candidates[index].is_open()).collect();
        let is_distorted = Cell::new(false);
        // The first of several loops' runs only has to show which are too short.
        let is_rough = open.len() > 1;
        self.time_loops(&open, |_| {
            is_distorted.set(is_rough);
            !is_rough
        })?;
        let count = open.len();
        open.retain(|&index| self.timed(index).is_some() && !self.is_short(index));
        if !open.is_empty() && (is_distorted.get() || open.len() < count) {
            self.time_loops(&open, |_| true)?;
        }
        for run in 0..self.found.advice.timings.len() {
            self.predict(run);
        }
        for candidate in self
            .candidates
            .iter_mut()
            .filter(|candidate| candidate.is_open() && candidate.policy.is_none())
        {
            candidate.stored.outcome = Outcome::NotTimed;
        }
        Ok(())
    }

    fn time_loops(&mut self, indices: &[usize], may_repeat: impl Fn(Repeat) -> bool) -> Result<()> {
        let is_repeat = !self.found.advice.timings.is_empty();
        self.begin(Stage::Timing { loops: indices.len(), is_repeat })?;
        let choices: Vec<_> =
            indices.iter().map(|&index| self.candidates[index].choice()).collect();
        let collected = advisor_suitability::collect(
            self.program,
            &choices,
            &self.options.search_dirs,
            &mut self.runs,
            may_repeat,
        )?;
        anyhow::ensure!(
            Some(collected.program_exit) == self.found.program_exit,
            "the timed run ended with status {}; if a run changes what the next one finds, undo that with --reset",
            collected.program_exit
        );
        let timings = &mut self.found.advice.timings;
        let sites = &collected.suitability.sites;
        for &index in indices {
            let candidate = &mut self.candidates[index];
            let site = candidate.find_among(
                sites.iter().map(|site| (site.name.as_str(), site.file.as_str(), site.line)),
            );
            candidate.stored.timing =
                site.filter(|&site| sites[site].instances > 0).map(|site| (timings.len(), site));
        }
        timings.push(collected.suitability);
        Ok(())
    }

    /// The schedule is the best for the machine aimed at, and the prediction is for this one.
    fn predict(&mut self, run: usize) {
        let (found, here): (&Suitability, _) =
            (&self.found.advice.timings[run], self.found.advice.threads);
        let aim = self.options.scenario.threads.last().copied().unwrap_or(here);
        let wide =
            Scenario { threads: vec![aim], may_nest: false, ..self.options.scenario.clone() };
        let widely = forecast(found, &wide);
        for candidate in &mut self.candidates {
            let Some((_, site)) = candidate.stored.timing.filter(|timing| timing.0 == run) else {
                continue;
            };
            let Some(best) = widely.sites[site].best else { continue };
            let is_as_good = |plain: &&Prediction| {
                plain.policy.schedule == Schedule::Static
                    && plain.site_speedup * STATIC_ADVANTAGE >= best.site_speedup
            };
            let best = *widely.sites[site].predictions.iter().find(is_as_good).unwrap_or(&best);
            let is_openmp = best.policy.model == Model::Openmp;
            let narrow = Scenario {
                schedule: is_openmp.then_some(best.policy.schedule),
                chunk: best.policy.chunk,
                threads: vec![here],
                may_nest: false,
                ..advisor_suitability::default_scenario(found.machine.clone())
            };
            let speedup = forecast(found, &narrow).sites[site]
                .predictions
                .first()
                .map_or(1.0, |prediction| prediction.program_speedup);
            (candidate.stored.predicted_speedup, candidate.policy) =
                (Some(speedup), Some(best.policy));
            (candidate.saving, candidate.wide_saving) =
                (1.0 - 1.0 / speedup, 1.0 - 1.0 / best.program_speedup);
        }
    }
}
