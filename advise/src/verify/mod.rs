//! Whether a patched program gives the serial program's result, and is faster.

mod expected;
mod run;
mod speed;

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use advisor_program::{Built, Program, Runs};
use advisor_results::advise::{Evidence, Failure};
use anyhow::{Result, bail};

use crate::Options;
use expected::Expected;
use run::{Ran, Runner};
use speed::Race;

/// A run is taken to hang after this many times the serial time, and a little more.
const HANG_FACTOR: f64 = 20.0;
const HANG_MARGIN: Duration = Duration::from_secs(10);

/// With a smaller part of the cores free, a speedup is plainly less than it could be.
const LEAST_FREE: f64 = 0.8;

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
    options: &'a Options,
    status: i32,
    /// Standard output, then each of the named files.
    expected: Vec<Expected>,
    /// Of the patch that passed last.
    thread_counts: BTreeSet<u32>,
    passed_runs: u32,
    /// Whether the files that the program writes may differ from a serial run's.
    pub outputs_are_stale: bool,
    /// Whether other programs took a part of the cores in every timed run of some change.
    pub was_crowded: bool,
}

impl<'a> Verifier<'a> {
    pub fn new(program: &'a Program, options: &'a Options, cores: u32) -> Self {
        let runner = Runner::new(program, options, cores);
        Self {
            runner,
            options,
            status: 0,
            expected: Vec::new(),
            thread_counts: BTreeSet::new(),
            passed_runs: 0,
            outputs_are_stale: false,
            was_crowded: false,
        }
    }

    /// Runs the serial program twice, to see what it gives every time. Returns the shorter time.
    pub fn learn(&mut self, serial: &Built, runs: &mut Runs, status: i32) -> Result<f64> {
        self.status = status;
        let mut quickest = f64::INFINITY;
        for is_first in [true, false] {
            let ran = self.runner.run(serial, None, runs)?;
            if ran.status != Some(status) {
                bail!(
                    "the program ended with status {status} at first, and differently when it was run again; if a run changes what the next one finds, undo that with --reset"
                );
            }
            if let Some(file) = self.runner.unwritten(&ran) {
                bail!(Unverifiable(format!(
                    "the program did not write {file}; give --check-file an output of every run, and --reset a command to remove it if need be"
                )));
            }
            if is_first && let Some(failed) = self.runner.check(serial, None, &ran)? {
                bail!(Unverifiable(format!(
                    "the --check command fails on the serial program, with status {failed}; make it pass there first"
                )));
            }
            self.note_serial(&ran);
            quickest = quickest.min(ran.seconds);
        }
        self.runner.time_limit =
            Some(Duration::from_secs_f64(HANG_FACTOR * quickest) + HANG_MARGIN);
        Ok(quickest)
    }

    fn note_serial(&mut self, ran: &Ran) {
        let outputs = ran.outputs.iter().map(|output| output.as_deref().unwrap_or_default());
        if self.expected.is_empty() {
            self.expected = outputs.map(|output| Expected::new(output, ran.seconds)).collect();
        } else {
            self.expected
                .iter_mut()
                .zip(outputs)
                .for_each(|(expected, output)| expected.learn(output));
        }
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
        let cores = self.runner.cores;
        let (mut race, mut thread_counts, mut passed_runs) = (Race::default(), BTreeSet::new(), 0);
        // Other counts cut the range elsewhere, and with more threads than cores their order varies.
        let mut other_counts = vec![cores + 1, 4 * cores];
        self.outputs_are_stale = true;
        let mut is_crowded = true;
        let ratio = loop {
            self.was_crowded |= is_crowded && race.result().is_some();
            let threads = match race.result() {
                Some(None) => return Ok(Err(Failure::NotFaster)),
                Some(Some(ratio)) => match other_counts.pop() {
                    Some(threads) => threads,
                    None => break ratio,
                },
                None => {
                    let ran = self.runner.run(before, (!is_serial).then_some(cores), runs)?;
                    if is_serial && ran.status == Some(self.status) {
                        self.note_serial(&ran);
                    }
                    race.before.push(ran.seconds);
                    cores
                }
            };
            let ran = self.runner.run(after, Some(threads), runs)?;
            if let Some(failure) = self.fault(&ran, threads, tolerance) {
                return Ok(Err(failure));
            }
            if thread_counts.insert(threads)
                && let Some(status) = self.runner.check(after, Some(threads), &ran)?
            {
                return Ok(Err(Failure::Check { threads, status }));
            }
            race.after.extend((threads == cores).then_some(ran.seconds));
            is_crowded &= threads != cores || ran.free_cores < LEAST_FREE * f64::from(cores);
            passed_runs += 1;
        };
        (self.thread_counts, self.passed_runs, self.outputs_are_stale) =
            (thread_counts, passed_runs, false);
        Ok(Ok(ratio))
    }

    fn fault(&self, ran: &Ran, threads: u32, tolerance: Option<f64>) -> Option<Failure> {
        match ran.status {
            None => return Some(Failure::Hung { threads }),
            Some(status) if status != self.status => {
                return Some(Failure::ExitStatus { threads, status });
            }
            _ => {}
        }
        if let Some(file) = self.runner.unwritten(ran) {
            return Some(Failure::NotWritten { file });
        }
        let names = [None]
            .into_iter()
            .chain(self.options.check_files.iter().map(|file| Some(file.display().to_string())));
        let compared = names
            .zip(self.expected.iter().zip(&ran.outputs))
            .skip(usize::from(self.options.check.is_some()));
        compared.into_iter().find_map(|(file, (expected, output))| {
            let (serial, parallel) = expected.difference(output.as_deref()?, tolerance)?;
            Some(Failure::Output { threads, file, serial, parallel })
        })
    }

    /// Leaves the program's files as a run of the user's would.
    pub fn restore_outputs(&mut self, serial: &Built, runs: &mut Runs) -> Result<()> {
        if std::mem::take(&mut self.outputs_are_stale) {
            self.runner.run(serial, None, runs)?;
        }
        Ok(())
    }

    pub fn evidence(&self, tolerance: Option<f64>) -> Evidence {
        let skipped = usize::from(self.options.check.is_some());
        let files = self.options.check_files.iter().zip(self.expected.iter().skip(1));
        Evidence {
            thread_counts: self.thread_counts.iter().copied().collect(),
            runs: self.passed_runs,
            compared_stdout: skipped == 0
                && self.expected.first().is_some_and(Expected::shows_result),
            files: files
                .filter(|(_, expected)| expected.shows_result())
                .map(|(file, _)| file.display().to_string())
                .collect(),
            check: self.options.check.clone(),
            tolerance,
            varying_lines: self
                .expected
                .iter()
                .skip(skipped)
                .flat_map(Expected::varying_lines)
                .collect(),
        }
    }
}
