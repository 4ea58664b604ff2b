//! One input of the program, and what any build must give for it.
//!
//! One serial run is the reference. Only when a patched run differs from it does it pay to look
//! further: first for what varies between serial runs, then for output that follows the clock, then
//! for banners that the patch's build flags switch on.

use std::ffi::OsString;
use std::time::Duration;

use advisor_program::{Built, Runs};
use advisor_results::advise::Failure;
use anyhow::{Result, bail, ensure};

use super::Unverifiable;
use super::outputs::{Output, too_large};
use super::reference::Reference;
use super::rules::Tolerance;
use super::run::{Ran, Runner, Setup};
use super::speed::{LONG_RUN_S, Timed};

/// A run is taken to hang after this many times the serial time, and a little more.
const HANG_FACTOR: f64 = 20.0;
const HANG_MARGIN: Duration = Duration::from_secs(10);
/// A figure with few digits may come out the same by chance in one skewed run.
const SKEWED_RUNS: usize = 3;
/// The head start of skewed clocks, as a part of the serial time.
const HEAD_START: f64 = 0.25;

pub(super) struct Case {
    /// From `--also`: as the user wrote them, and as words.
    pub other_args: Option<(String, Vec<OsString>)>,
    /// Of the first serial run.
    pub time: Timed,
    /// An earlier command made that run.
    pub is_reused: bool,
    has_run_twice: bool,
    pub status: i32,
    /// Whether the `--check` command applies to this input.
    is_checked: bool,
    serial: Unpatched,
    /// The flags that were last looked into, and their build if it prints banners.
    flagged: Option<(Vec<String>, Option<Unpatched>)>,
}

/// A build without the patch, and what it gives.
struct Unpatched {
    built: Built,
    reference: Reference,
    skewed_runs: usize,
}

impl Case {
    /// Runs the serial program. `status` is that of the first run, for the user's own arguments.
    pub fn learn(
        runner: &Runner,
        serial: &Built,
        other_args: Option<(String, Vec<OsString>)>,
        status: Option<i32>,
        runs: &mut Runs,
    ) -> Result<Self> {
        let setup =
            Setup { args: other_args.as_ref().map(|(_, words)| &words[..]), ..Setup::default() };
        let first = runner.run(serial, setup, runs)?;
        let stdout = first.stdout.as_deref().ok_or_else(|| too_large("the program's output"))?;
        let status = status.or(first.status).unwrap_or_default();
        let is_written = |file: &String| first.outputs.contains_key(&Output::Named(file.clone()));
        let unwritten = runner
            .checks
            .files
            .iter()
            .map(|file| file.display().to_string())
            .find(|file| !is_written(file));
        ensure_same_status(&first, status)?;
        let failed_check = runner.check(serial, None, stdout, runs)?;
        match (&other_args, unwritten, failed_check) {
            (Some((args, _)), ..) if status >= 128 => bail!(Unverifiable(format!(
                "with --also '{args}' the serial program is ended by a signal; give arguments that it can handle"
            ))),
            (None, Some(file), _) => bail!(Unverifiable(format!(
                "the program did not write {file}; give --check-file an output of every run, and --reset a command to remove it if need be"
            ))),
            (None, _, Some(failed)) => bail!(Unverifiable(format!(
                "the --check command fails on the serial program, with status {failed}; make it pass there first"
            ))),
            _ => {}
        }
        // A test that is written for the user's own input cannot judge another, so the outputs do.
        let setup = Setup { has_no_test: failed_check.is_some(), ..setup };
        let first = if setup.has_no_test { runner.run(serial, setup, runs)? } else { first };
        Ok(Self {
            other_args,
            time: first.time,
            is_reused: first.is_reused,
            has_run_twice: false,
            status,
            is_checked: failed_check.is_none(),
            serial: Unpatched {
                built: serial.clone(),
                reference: Reference::new(first.outputs, first.time.seconds),
                skewed_runs: 0,
            },
            flagged: None,
        })
    }

    /// The thread counts to compare on besides one for each core. They cut the range elsewhere, and
    /// with more threads than cores their order varies.
    pub fn other_counts(&self, cores: u32) -> Vec<u32> {
        if self.time.seconds < LONG_RUN_S {
            vec![4 * cores, cores + 1]
        } else {
            vec![4 * cores + 1]
        }
    }

    pub fn setup(&self, threads: Option<u32>) -> Setup<'_> {
        Setup {
            args: self.other_args.as_ref().map(|(_, words)| &words[..]),
            threads,
            time_limit: Some(
                Duration::from_secs_f64(HANG_FACTOR * self.time.seconds) + HANG_MARGIN,
            ),
            skew: None,
            has_no_test: !self.is_checked,
            is_timed: false,
        }
    }

    pub fn note_serial(&mut self, ran: &Ran, runner: &Runner) {
        if ran.status == Some(self.status) {
            // Old runs cannot show what varies with the day.
            self.has_run_twice |= !ran.is_reused;
            self.serial.reference.learn(&ran.outputs, runner.checks.tolerance(None));
        }
    }

    fn unpatched_for(&mut self, patched: &Built) -> &mut Unpatched {
        match &mut self.flagged {
            Some((flags, Some(flagged))) if *flags == patched.added_flags() => flagged,
            _ => &mut self.serial,
        }
    }

    /// The flags of the build that `patched` is compared with.
    pub fn baseline_flags(&mut self, patched: &Built) -> Vec<String> {
        self.unpatched_for(patched).built.added_flags()
    }

    pub fn reference_for(&mut self, patched: &Built) -> &Reference {
        &self.unpatched_for(patched).reference
    }

    /// Runs the patched build, and the user's test too if `is_checked`.
    pub fn try_run(
        &mut self,
        trial: &Trial,
        threads: u32,
        is_checked: bool,
        runs: &mut Runs,
    ) -> Result<Result<Ran, Failure>> {
        let setup = Setup { is_timed: trial.is_timed, ..self.setup(Some(threads)) };
        let ran = trial.runner.run(trial.patched, setup, runs)?;
        if let Some(failure) = self.wrong_ending(&ran, threads) {
            return Ok(Err(failure));
        }
        // The test must see this run's files, so it goes before any other run.
        let stdout = ran.stdout.as_deref().unwrap_or_default();
        if is_checked
            && self.is_checked
            && let Some(status) = trial.runner.check(trial.patched, Some(threads), stdout, runs)?
        {
            return Ok(Err(Failure::Check { threads, status }));
        }
        while let Some(failure) =
            self.reference_for(trial.patched).fault(&ran.outputs, threads, trial.tolerance)
        {
            let has_learnt = self.learn_variation(trial.runner, runs)?
                || self.learn_clocks(trial, runs)?
                || self.learn_banners(trial, runs)?;
            if !has_learnt {
                return Ok(Err(failure));
            }
        }
        Ok(Ok(ran))
    }

    fn wrong_ending(&self, ran: &Ran, threads: u32) -> Option<Failure> {
        match ran.status {
            None => Some(Failure::Hung { threads }),
            Some(status) => {
                (status != self.status).then_some(Failure::ExitStatus { threads, status })
            }
        }
    }

    /// Makes the second serial run. Returns false if there has been one.
    fn learn_variation(&mut self, runner: &Runner, runs: &mut Runs) -> Result<bool> {
        if self.has_run_twice {
            return Ok(false);
        }
        let ran = runner.run(&self.serial.built, self.setup(None), runs)?;
        ensure_same_status(&ran, self.status)?;
        self.note_serial(&ran, runner);
        Ok(true)
    }

    /// Makes one more run with skewed clocks. Returns false if there have been enough.
    fn learn_clocks(&mut self, trial: &Trial, runs: &mut Runs) -> Result<bool> {
        let unpatched = self.unpatched_for(trial.patched);
        if unpatched.skewed_runs == SKEWED_RUNS {
            return Ok(false);
        }
        unpatched.skewed_runs += 1;
        let built = unpatched.built.clone();
        let threads = (!built.added_flags().is_empty()).then_some(trial.runner.cores);
        let skew = Some(Duration::from_secs_f64(HEAD_START * self.time.seconds));
        let ran = trial.runner.run(&built, Setup { skew, ..self.setup(threads) }, runs)?;
        // A flagged build may have threads of its own, whose races must not pass for the clock.
        let is_sound = ran.status == Some(self.status)
            && threads.is_none_or(|threads| self.is_only_banners(&ran, threads, trial));
        let tolerance =
            if threads.is_some() { trial.tolerance } else { trial.runner.checks.tolerance(None) };
        let unpatched = self.unpatched_for(trial.patched);
        if is_sound {
            unpatched.reference.learn(&ran.outputs, tolerance);
        }
        // Where no digit follows the clock, another try would show none either.
        if !is_sound || !unpatched.reference.has_varied() {
            unpatched.skewed_runs = SKEWED_RUNS;
        }
        Ok(true)
    }

    fn is_only_banners(&self, ran: &Ran, threads: u32, trial: &Trial) -> bool {
        self.wrong_ending(ran, threads).is_none()
            && self
                .serial
                .reference
                .fault_beyond_banners(&ran.outputs, threads, trial.tolerance)
                .is_none()
    }

    /// Takes the unpatched program, built with the patch's flags, as the reference if it differs from
    /// the serial one in banners alone. Returns whether it did.
    fn learn_banners(&mut self, trial: &Trial, runs: &mut Runs) -> Result<bool> {
        let flags = trial.patched.added_flags();
        let is_alike = flags.is_empty();
        if is_alike && !trial.runner.may_have_threads
            || self.flagged.as_ref().is_some_and(|(known, _)| *known == flags)
        {
            return Ok(false);
        }
        self.flagged = Some((flags.clone(), None));
        let built = match is_alike {
            true => self.serial.built.clone(),
            false => trial.runner.program.build_with_flags_of(trial.patched)?,
        };
        let mut reference: Option<Reference> = None;
        // What differs between two counts follows the number of threads.
        let (few, many) = (trial.runner.cores, 4 * trial.runner.cores + 1);
        for threads in if is_alike { [many, few] } else { [few, many] } {
            let ran = trial.runner.run(&built, self.setup(Some(threads)), runs)?;
            let differs =
                || self.serial.reference.fault(&ran.outputs, threads, trial.tolerance).is_some();
            if !self.is_only_banners(&ran, threads, trial) || reference.is_none() && !differs() {
                return Ok(false);
            }
            match &mut reference {
                Some(reference) => reference.learn(&ran.outputs, trial.tolerance),
                None => reference = Some(Reference::new(ran.outputs, self.time.seconds)),
            }
        }
        self.flagged = Some((
            flags,
            reference.map(|reference| Unpatched { built, reference, skewed_runs: 0 }),
        ));
        Ok(true)
    }
}

/// A patched build on trial.
#[derive(Clone, Copy)]
pub(super) struct Trial<'a> {
    pub runner: &'a Runner<'a>,
    pub patched: &'a Built,
    pub tolerance: Tolerance,
    pub is_timed: bool,
}

fn ensure_same_status(ran: &Ran, status: i32) -> Result<()> {
    ensure!(
        ran.status == Some(status),
        "the program ended with status {status} at first, and differently when it was run again; if a run changes what the next one finds, undo that with --reset"
    );
    Ok(())
}
