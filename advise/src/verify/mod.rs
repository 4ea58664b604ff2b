//! Whether a patched program gives the serial program's result, and is faster.

mod banner;
mod case;
mod expected;
mod outputs;
mod reference;
mod rules;
mod run;
mod speed;
mod tokens;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

use advisor_program::{Built, Program, Runs};
use advisor_results::advise::{Evidence, Failure};
use anyhow::{Context, Result};

use case::{Case, Trial};
pub use rules::IgnoredLines;
use rules::Tolerance;
use run::{Runner, Setup};
use speed::{Pair, Race, Verdict};

/// With a smaller part of the cores free, a speedup is plainly less than it could be.
const LEAST_FREE: f64 = 0.8;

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

pub(crate) struct Verifier<'a> {
    runner: Runner<'a>,
    /// The user's own arguments come first.
    cases: Vec<Case>,
    /// Of the patch that passed last.
    evidence: Evidence,
    /// Whether the latest run may have left things otherwise than a serial run would.
    pub outputs_are_stale: bool,
    /// Whether other programs took a part of the cores in every timed run of some change.
    pub was_crowded: bool,
    /// Whether some change was dropped because noise hid whether it is faster.
    pub was_unclear: bool,
}

impl<'a> Verifier<'a> {
    pub fn new(program: &'a Program, checks: &'a Checks, cores: u32) -> Self {
        Self {
            runner: Runner::new(program, checks, cores),
            cases: Vec::new(),
            evidence: Evidence::default(),
            outputs_are_stale: false,
            was_crowded: false,
            was_unclear: false,
        }
    }

    /// Runs the serial program twice on each input, to see what it gives every time. Returns the
    /// shorter time for the user's own.
    pub fn learn(&mut self, serial: &Built, runs: &mut Runs, status: i32) -> Result<f64> {
        self.cases = vec![Case::learn(&self.runner, serial, None, Some(status), runs)?];
        for args in &self.runner.checks.other_args {
            self.outputs_are_stale = true;
            self.cases.push(Case::learn(&self.runner, serial, Some(args.clone()), None, runs)?);
        }
        Ok(self.cases[0].seconds)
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
        let trial = Trial { runner, patched: after, tolerance: runner.checks.tolerance(tolerance) };
        let (own, others) =
            self.cases.split_first_mut().context("the serial program has not run")?;
        self.outputs_are_stale = true;
        let mut race = Race::default();
        let verdict = loop {
            if let Some(verdict) = race.verdict() {
                break verdict;
            }
            let first = runner.run(before, own.setup((!is_serial).then_some(cores)), runs)?;
            if is_serial {
                own.note_serial(&first, runner);
            }
            let second = match own.try_run(&trial, cores, race.0.is_empty(), runs)? {
                Ok(ran) => ran,
                Err(failure) => return Ok(Err(failure)),
            };
            let is_crowded = second.free_cores < LEAST_FREE * f64::from(cores);
            race.0.push(Pair { before: first.seconds, after: second.seconds, is_crowded });
        };
        self.was_crowded |= race.was_always_crowded();
        self.was_unclear |= verdict == Verdict::Unclear;
        let Verdict::Faster(ratio) = verdict else { return Ok(Err(Failure::NotFaster)) };

        // Other counts cut the range elsewhere, and with more threads than cores their order varies.
        let other_counts = [4 * cores, cores + 1];
        for case in others.iter_mut().chain([&mut *own]) {
            for threads in other_counts {
                if let Err(failure) = case.try_run(&trial, threads, true, runs)? {
                    return Ok(Err(match case.other_args.clone() {
                        Some((args, _)) => Failure::WithOtherArgs { args, failure: failure.into() },
                        None => failure,
                    }));
                }
            }
        }
        self.evidence = Evidence {
            thread_counts: BTreeSet::from([cores, other_counts[0], other_counts[1]])
                .into_iter()
                .collect(),
            runs: (race.0.len() + other_counts.len()) as u32,
            baseline_flags: own.baseline_flags(after),
            ..own.reference_for(after).evidence()
        };
        Ok(Ok(ratio))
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
