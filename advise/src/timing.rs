//! What each candidate would gain.

use std::cell::Cell;
use std::collections::BTreeMap;

use advisor_program::Alone;
use advisor_results::advise::{Loop, Outcome};
use advisor_results::suitability::{Model, Prediction, Scenario, Schedule, Site, Suitability};
use advisor_suitability::{Repeat, forecast, scale_site};
use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::verify::LONG_RUN_S;
use crate::{Stage, Study};

/// No loop this short gains from threads, and its markers would distort the loops around it.
const SHORT_INSTANCE_S: f64 = 1.5e-6;

/// A static schedule keeps each thread with the same data, which the simulation does not count, and
/// a timed run's noise looks like imbalance to it.
const STATIC_ADVANTAGE: f64 = 1.2;

/// What the markers of one instance cost, and the share of a run from which that is worth a new one.
const MARKERS_S: f64 = 60e-9;
const SLOWED_SHARE: f64 = 0.15;
const MOST_ROUNDS: usize = 3;
/// A survey has too few samples of a shorter run, or of a loop with a smaller share.
const LEAST_SURVEYED_S: f64 = 0.25;
const LEAST_SHARE: f64 = 0.01;
/// A program that computes for less of its time waits for something, which a survey does not see.
const BUSY_SHARE: f64 = 0.9;

/// More than this is likelier to be noise.
const MOST_SLOWDOWN: f64 = 1.5;

const TIMINGS: &str = "timings";

#[derive(Serialize, Deserialize)]
struct KeptTimings {
    runs: Vec<Suitability>,
    /// By its place: the run that timed a loop, and its site in that.
    loops: BTreeMap<String, Option<(usize, usize)>>,
}

fn place(found: &Loop) -> String {
    format!("{}:{}:{}", found.file, found.line, found.column)
}

fn is_short(site: &Site) -> bool {
    site.serial_s < SHORT_INSTANCE_S * site.instances as f64
}

impl Study<'_> {
    pub(crate) fn timed(&self, index: usize) -> Option<&Site> {
        let (run, site) = self.candidates[index].stored.timing?;
        Some(&self.found.advice.timings[run].sites[site])
    }

    pub(crate) fn is_short(&self, index: usize) -> bool {
        self.timed(index).is_some_and(is_short)
    }

    pub(crate) fn time(&mut self) -> Result<()> {
        let mut open: Vec<_> =
            (0..self.candidates.len()).filter(|&index| self.candidates[index].is_open()).collect();
        self.reuse_timings(&mut open);
        let has_shares = self.has_shares();
        let mut rounds = 0;
        while !open.is_empty() {
            rounds += 1;
            let count = open.len();
            let is_final = self.time_loops(&open, has_shares, rounds < MOST_ROUNDS && count > 1)?;
            open.retain(|&index| {
                !self.is_short(index) && (!is_final || self.timed(index).is_some())
            });
            // Without the survey's shares, nothing makes up for the markers of short loops.
            let is_distorted = !has_shares && open.len() < count && rounds < MOST_ROUNDS;
            if is_final && !is_distorted {
                break;
            }
        }
        self.measure_company()?;
        self.keep_timings();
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

    /// Cores share caches, memory and often their execution units, which only the program's own work shows.
    fn measure_company(&mut self) -> Result<()> {
        let (timings, serial) = (&self.found.advice.timings, self.verifier.serial_time());
        let known = timings.iter().find_map(|run| run.slowdown_in_company);
        let peak_bytes = timings.iter().filter_map(|run| run.peak_bytes).max();
        let slowdown = match (peak_bytes, &self.serial.launches[..]) {
            (Some(peak_bytes), [launch])
                if known.is_none()
                    && self.has_shares()
                    && serial.seconds < LONG_RUN_S
                    && !serial.is_crowded =>
            {
                let status = self.found.program_exit.unwrap_or(0);
                let alone = Alone { status, cpu_s: serial.cpu_s, peak_bytes };
                let slowdown =
                    self.runs.slowdown_in_company(launch, self.found.advice.threads, &alone)?;
                slowdown.map(|ratio| ratio.clamp(1.0, MOST_SLOWDOWN))
            }
            _ => known,
        };
        self.found.advice.timings.iter_mut().for_each(|run| run.slowdown_in_company = slowdown);
        Ok(())
    }

    /// Takes the loops that an earlier command has timed out of `open`.
    fn reuse_timings(&mut self, open: &mut Vec<usize>) {
        let Some(KeptTimings { mut runs, loops }) = self.cache.get(&TIMINGS) else { return };
        // It may have been calibrated since.
        if let Ok(machine) = advisor_suitability::this_machine() {
            runs.iter_mut().for_each(|run| run.machine = machine.clone());
        }
        self.found.advice.timings = runs;
        open.retain(|&index| {
            let stored = &mut self.candidates[index].stored;
            loops.get(&place(stored)).map(|&timing| stored.timing = timing).is_none()
        });
    }

    fn keep_timings(&self) {
        let mut loops =
            self.cache.get(&TIMINGS).map(|it: KeptTimings| it.loops).unwrap_or_default();
        let open = self.candidates.iter().filter(|candidate| candidate.is_open());
        loops.extend(open.map(|candidate| (place(&candidate.stored), candidate.stored.timing)));
        self.cache.put(&TIMINGS, &KeptTimings { runs: self.found.advice.timings.clone(), loops });
    }

    /// Whether the survey's shares of CPU time give each loop's time, which no marker has distorted.
    fn has_shares(&self) -> bool {
        let serial = self.verifier.serial_time();
        let busy_share = serial.cpu_s / (serial.seconds - serial.queued_s);
        serial.cpu_s > LEAST_SURVEYED_S && (busy_share - 1.0).abs() < 1.0 - BUSY_SHARE
    }

    /// Returns false if the run was stopped, because the markers of short loops were slowing it.
    fn time_loops(&mut self, indices: &[usize], has_shares: bool, may_stop: bool) -> Result<bool> {
        let is_repeat = !self.found.advice.timings.is_empty();
        self.begin(Stage::Timing { loops: indices.len(), is_repeat })?;
        let choices: Vec<_> =
            indices.iter().map(|&index| self.candidates[index].choice()).collect();
        let serial_s = self.found.advice.serial_s;
        let is_pointless = |sites: &[Site], elapsed_s: f64| {
            let short = sites.iter().filter(|site| is_short(site)).map(|site| site.instances);
            elapsed_s < serial_s && short.sum::<u64>() as f64 * MARKERS_S > SLOWED_SHARE * elapsed_s
        };
        let is_distorted = Cell::new(false);
        let may_repeat = |reason| match reason {
            Repeat::HiddenTasks => serial_s < LONG_RUN_S,
            Repeat::ShortTasks | Repeat::ShortInstances => {
                is_distorted.set(true);
                !has_shares
            }
        };
        // A run on the user's own files must not be killed.
        let may_stop = may_stop && !self.runs.is_in_place();
        let mut collected = advisor_suitability::collect_unless(
            self.program,
            &choices,
            &self.options.search_dirs,
            &mut self.runs,
            may_repeat,
            may_stop.then_some(&is_pointless),
        )?;
        anyhow::ensure!(
            collected.was_stopped || Some(collected.program_exit) == self.found.program_exit,
            "the timed run ended with status {}; if a run changes what the next one finds, undo that with --reset",
            collected.program_exit
        );
        let run = self.found.advice.timings.len();
        let sites = &collected.suitability.sites;
        for &index in indices {
            let candidate = &mut self.candidates[index];
            let site = candidate.find_among(
                sites.iter().map(|site| (site.name.as_str(), site.file.as_str(), site.line)),
            );
            candidate.stored.timing =
                site.filter(|&site| sites[site].instances > 0).map(|site| (run, site));
        }
        if has_shares && is_distorted.get() {
            self.scale_to_shares(indices, &mut collected.suitability);
        }
        self.found.advice.timings.push(collected.suitability);
        Ok(!collected.was_stopped)
    }

    /// Keeps the shapes of a timed run, and takes the loops' times from the survey.
    fn scale_to_shares(&self, indices: &[usize], timed: &mut Suitability) {
        let cpu_s = self.verifier.serial_time().cpu_s;
        let scale = cpu_s / timed.elapsed_s;
        for candidate in indices.iter().map(|&index| &self.candidates[index]) {
            let Some((_, site)) = candidate.stored.timing else { continue };
            let (site, share) = (&mut timed.sites[site], candidate.stored.total_percent / 100.0);
            scale_site(
                site,
                if share < LEAST_SHARE { scale * site.serial_s } else { share * cpu_s },
            );
        }
        (timed.elapsed_s, timed.cpu_s) = (cpu_s, cpu_s);
    }

    /// The schedule is the best for the machine aimed at, and the prediction is for this one.
    fn predict(&mut self, run: usize) {
        let (in_company, here) = (&self.found.advice.timings[run], self.found.advice.threads);
        // That figure comes from one noisy run, so it corrects predictions and decides nothing.
        let found = &Suitability { slowdown_in_company: None, ..in_company.clone() };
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
            let [speedup, predicted] = [found, in_company].map(|timed| {
                let all = &forecast(timed, &narrow).sites[site].predictions;
                all.first().map_or(1.0, |prediction| prediction.program_speedup)
            });
            (candidate.stored.predicted_speedup, candidate.policy) =
                (Some(predicted), Some(best.policy));
            (candidate.saving, candidate.wide_saving) =
                (1.0 - 1.0 / speedup, 1.0 - 1.0 / best.program_speedup);
        }
    }
}
