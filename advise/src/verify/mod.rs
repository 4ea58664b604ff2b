//! Whether a patched program gives the serial program's result, and is faster.

mod banner;
mod case;
mod expected;
mod judge;
mod outputs;
mod reference;
mod reuse;
mod rules;
mod run;
mod speed;
mod tokens;

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::rc::Rc;

use advisor_program::{Built, Program, Runs};
use advisor_results::advise::{Evidence, Failure};
use anyhow::{Context, Result};

use crate::cache::Cache;
use case::{Case, Trial};
use rules::Tolerance;
pub use rules::{IgnoredLines, tolerance_for_reordered};
use run::{Runner, Setup};
pub(crate) use speed::LONG_RUN_S;
use speed::{LEAST_PAIRS, Pair, Race, Timed, Verdict};

/// About how long it takes to verify a clear gain from `before_s` to `after_s`, on this many inputs.
pub(crate) fn time_to_verify(before_s: f64, after_s: f64, inputs: usize) -> f64 {
    let (pairs, other_counts) = if before_s < LONG_RUN_S { (LEAST_PAIRS, 2) } else { (1, 1) };
    // The first run without the change has been made already.
    (pairs - 1) as f64 * before_s + (pairs + other_counts * inputs) as f64 * after_s
}

/// What the user has said about comparing results.
#[derive(Debug, Clone, Default)]
pub struct Checks {
    /// A test that decides in the place of standard output and the files that are not named.
    pub command: Option<String>,
    pub files: Vec<PathBuf>,
    pub ignored_lines: Vec<IgnoredLines>,
    pub tolerance: Option<f64>,
    /// More arguments to compare on: as the user wrote them, and as words.
    pub other_args: Vec<(String, Vec<OsString>)>,
}

impl Checks {
    /// `reordered` is what the patch itself calls for.
    fn tolerance(&self, reordered: Option<f64>) -> Tolerance {
        let given = self.tolerance.map(Tolerance::Given);
        given.or(reordered.map(Tolerance::Reordered)).unwrap_or(Tolerance::Exact)
    }
}

/// The serial program fails the checks that the user asked for.
#[derive(Debug)]
pub(crate) struct Unverifiable(String);

impl fmt::Display for Unverifiable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Unverifiable {}

pub struct Verifier<'a> {
    runner: Runner<'a>,
    /// The user's own arguments come first.
    cases: Vec<Case>,
    /// The build to beat, and its latest run. Unless that was crowded, it opens the next race.
    leader: Option<(Built, Timed)>,
    /// The latest.
    race: Race,
    /// Of the patch that passed last.
    evidence: Evidence,
    /// Whether the latest run may have left things otherwise than a serial run would.
    pub outputs_are_stale: bool,
    /// Whether other programs took a part of the cores in every timed run of some change.
    pub was_crowded: bool,
    /// Whether some change was dropped because noise hid whether it is faster.
    pub was_unclear: bool,
    /// Whether a change that is not faster is still compared on all inputs and thread counts.
    checks_slower: bool,
}

impl<'a> Verifier<'a> {
    pub fn new(program: &'a Program, checks: &'a Checks, cores: u32) -> Self {
        Self {
            runner: Runner::new(program, checks, cores),
            cases: Vec::new(),
            leader: None,
            race: Race::default(),
            evidence: Evidence::default(),
            outputs_are_stale: false,
            was_crowded: false,
            was_unclear: false,
            checks_slower: false,
        }
    }

    pub(crate) fn use_cache(&mut self, cache: Rc<Cache>) {
        self.runner.kept.cache = cache;
    }

    /// Whether an earlier command's runs stand in for this one's.
    pub fn is_reusing(&self) -> bool {
        self.cases.first().is_some_and(|case| case.is_reused)
    }

    /// Runs the serial program on each input. Returns the time for the user's own.
    pub fn learn(&mut self, serial: &Built, runs: &mut Runs, status: i32) -> Result<f64> {
        self.cases = vec![Case::learn(&self.runner, serial, None, Some(status), runs)?];
        for args in &self.runner.checks.other_args {
            self.outputs_are_stale = true;
            self.cases.push(Case::learn(&self.runner, serial, Some(args.clone()), None, runs)?);
        }
        self.leader = (!self.is_reusing()).then(|| (serial.clone(), self.cases[0].time));
        Ok(self.cases[0].time.seconds)
    }

    /// Of the first serial run on the user's own input.
    pub(crate) fn serial_time(&self) -> Timed {
        self.cases.first().map(|case| case.time).unwrap_or_default()
    }

    /// How many times as fast `after` is as `before`, if it passes.
    pub fn compare(
        &mut self,
        before: &Built,
        is_serial: bool,
        after: &Built,
        tolerance: Option<f64>,
        runs: &mut Runs,
    ) -> Result<Result<f64, Failure>> {
        let (runner, cores) = (&self.runner, self.runner.cores);
        let tolerance = runner.checks.tolerance(tolerance);
        let trial = Trial { runner, patched: after, tolerance, is_timed: false };
        let (own, others) =
            self.cases.split_first_mut().context("the serial program has not run")?;
        self.outputs_are_stale = true;
        // Old and new times are never paired, and a machine that has become idle gets a new race.
        let race_key = ("race", before.variant_digest(), after.variant_digest());
        let kept = runner.kept.cache.get(&race_key).map(Race);
        let kept = kept.filter(|race| !race.was_always_crowded() || runner.is_crowded_now());
        let is_reused = kept.is_some();
        self.race = kept.unwrap_or_default();
        let race = &mut self.race;
        for pair in 0..race.0.len() {
            if let Err(failure) = own.try_run(&trial, cores, pair == 0, runs)? {
                return Ok(Err(failure));
            }
        }
        let leader = self
            .leader
            .take()
            .filter(|(built, time)| built.is_same_variant(before) && !time.is_crowded);
        let mut known = leader.map(|(_, time)| time);
        let verdict = loop {
            if let Some(verdict) = race.verdict() {
                break verdict;
            }
            let first = match known.take() {
                Some(time) => time,
                None => {
                    let setup =
                        Setup { is_timed: true, ..own.setup((!is_serial).then_some(cores)) };
                    let ran = runner.run(before, setup, runs)?;
                    if is_serial {
                        own.note_serial(&ran, runner);
                    }
                    ran.time
                }
            };
            self.leader = Some((before.clone(), first));
            match own.try_run(&Trial { is_timed: true, ..trial }, cores, race.0.is_empty(), runs)? {
                Ok(second) => race.0.push(Pair { before: first, after: second.time }),
                Err(failure) => return Ok(Err(failure)),
            }
        };
        self.was_crowded |= race.was_always_crowded();
        self.was_unclear |= verdict == Verdict::Unclear;
        let gain = if let Verdict::Faster(ratio) = verdict { Some(ratio) } else { None };
        if gain.is_none() && !self.checks_slower {
            return Ok(Err(Failure::NotFaster));
        }
        runner.kept.cache.put(&race_key, &race.0);

        for case in others.iter_mut().chain([&mut *own]) {
            for threads in case.other_counts(cores) {
                if let Err(failure) = case.try_run(&trial, threads, true, runs)? {
                    return Ok(Err(match case.other_args.clone() {
                        Some((args, _)) => Failure::WithOtherArgs { args, failure: failure.into() },
                        None => failure,
                    }));
                }
            }
        }
        self.leader = race.0.last().filter(|_| !is_reused).map(|pair| (after.clone(), pair.after));
        let mut thread_counts = [vec![cores], own.other_counts(cores)].concat();
        thread_counts.sort_unstable();
        self.evidence = Evidence {
            runs: (race.0.len() + thread_counts.len() - 1) as u32,
            thread_counts,
            baseline_flags: own.baseline_flags(after),
            ..own.reference_for(after).evidence()
        };
        Ok(gain.ok_or(Failure::NotFaster))
    }

    /// The times in the latest comparison: without the change, and with it.
    pub fn latest_times(&self) -> (Vec<f64>, Vec<f64>) {
        self.race.0.iter().map(|pair| (pair.before.seconds, pair.after.seconds)).unzip()
    }

    /// Leaves things as a run of the user's would, where runs are not contained.
    pub fn restore_outputs(&mut self, serial: &Built, runs: &mut Runs) -> Result<()> {
        if runs.prepare_last_run(std::mem::take(&mut self.outputs_are_stale)) {
            self.runner.run(serial, Setup::default(), runs)?;
        }
        Ok(())
    }

    pub fn evidence(&self, tolerance: Option<f64>) -> Evidence {
        let checks = self.runner.checks;
        Evidence {
            check: checks.command.clone(),
            tolerance: checks.tolerance.or(tolerance),
            is_tolerance_given: checks.tolerance.is_some(),
            ignored_lines: checks.ignored_lines.iter().map(IgnoredLines::pattern).collect(),
            other_args: checks.other_args.iter().map(|(text, _)| text.clone()).collect(),
            ..self.evidence.clone()
        }
    }
}
