//! Whether a change that someone made is right, and faster. Internal to Advisor, with no stable interface.
//!
//! Both sides are built in copies of the project, and pass through the same gate as a patch of
//! `advise`. OpenMP is then traced for races. Rayon has none in safe code, so its closures are read
//! for what depends on the order of items. Threads of any other kind are only compared and timed.

mod changes;
mod git;
mod openmp;
mod patch;
mod rayon;
mod threads;
mod tolerance;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use advisor_advise::{Checks, Verifier};
use advisor_program::{
    Built, Copies, Forwarding, NotContained, Program, Repeating, Runs, Side, interrupted,
    use_threads,
};
use advisor_results::Warning;
use advisor_results::verify::{Change, Verification};
use anyhow::{Context, Result, ensure};

use changes::Changes;

/// A gain disappoints if it is less than this part of what the cores could give.
const EXPECTED_PART: f64 = 0.5;

pub struct Options {
    pub change: Change,
    pub command: Vec<OsString>,
    pub build: Option<String>,
    pub checks: Checks,
    pub repeating: Repeating,
    pub trace_args: Option<Vec<OsString>>,
    pub trace_limit: Option<Duration>,
    pub project_dir: PathBuf,
}

#[derive(Debug, Clone, Copy)]
pub enum Stage {
    Building(Side),
    Comparing,
    Tracing { limit: Duration },
}

pub struct Verified {
    pub verification: Verification,
    pub warnings: Vec<Warning>,
    /// Without the change.
    pub program_exit: Option<i32>,
}

struct Review<'a> {
    options: &'a Options,
    progress: &'a dyn Fn(Stage),
    changes: Changes,
    /// The program with the change.
    program: &'a Program,
    before: Built,
    after: Built,
    runs: Runs,
    found: Verified,
}

pub fn verify(mut options: Options, progress: &dyn Fn(Stage)) -> Result<Verified> {
    let _signals = Forwarding::start();
    let working_dir = std::env::current_dir().context("the working folder is gone")?;
    let root = match options.change {
        Change::Since(_) => git::top_folder()?,
        Change::Patch(_) => git::top_folder()
            .ok()
            .filter(|_| git::tracks_working_dir())
            .unwrap_or(working_dir.clone()),
    };
    let copies = Copies::new(&root, &options.project_dir, &options.command)?;
    let mut warnings = Vec::new();
    let untracked = match &options.change {
        Change::Patch(file) => {
            patch::apply(Path::new(file), &copies.path(Side::After, &working_dir))
                .map(|()| Vec::new())?
        }
        Change::Since(revision) => {
            git::go_back(revision, &root, &copies, &options.inputs(&working_dir), &mut warnings)?
        }
    };
    let changes = Changes::between(&copies, &working_dir);
    copies.detach()?;
    options.relocate(&copies);

    let [before_program, after_program] = [Side::Before, Side::After]
        .map(|side| copies.program(side, &options.command, options.build.as_deref()));
    progress(Stage::Building(Side::Before));
    let mut before = before_program.prepare();
    if before.is_err() && !untracked.is_empty() && !interrupted() {
        // Sources that git does not track may be new, or generated and never committed.
        git::restore(&untracked, &copies)?;
        progress(Stage::Building(Side::Before));
        before = before_program.prepare();
    }
    let before = before.context("the program does not build without the change")?;
    progress(Stage::Building(Side::After));
    let after = after_program
        .prepare()
        .context("the program does not build with the change")?
        .with_flags_beyond(&before);
    after_program.ensure_rebuildable()?;

    let verification = Verification {
        change: options.change.clone(),
        changed_files: changes.first_lines(),
        diff: changes.diff.clone(),
        threads: std::thread::available_parallelism().map_or(2, |cores| cores.get().max(2) as u32),
        before_s: Vec::new(),
        after_s: Vec::new(),
        is_faster: false,
        failure: None,
        evidence: None,
        sites: Vec::new(),
        unchecked: Vec::new(),
        waits: None,
    };
    let mut review = Review {
        options: &options,
        progress,
        changes,
        program: &after_program,
        before,
        after,
        runs: Runs::all_contained(&before_program, options.repeating.clone())?,
        found: Verified { verification, warnings, program_exit: None },
    };
    match review.run(&before_program) {
        Err(error) if error.is::<NotContained>() => {
            review.cannot_check("not-contained", error.to_string())
        }
        other => other?,
    }
    ensure!(!interrupted(), "interrupted");
    let Verified { verification, warnings, program_exit } = review.found;
    let (verification, warnings) = with_users_paths((verification, warnings), &copies.prefix())?;
    Ok(Verified { verification, warnings, program_exit })
}

/// Every path in a result is a string, wherever it stands.
fn with_users_paths<T: serde::Serialize + serde::de::DeserializeOwned>(
    found: T,
    prefix: &Path,
) -> Result<T> {
    let prefix = serde_json::to_string(&prefix.to_string_lossy())?;
    let text = serde_json::to_string(&found)?.replace(&prefix[1..prefix.len() - 1], "");
    Ok(serde_json::from_str(&text)?)
}

impl Options {
    /// The files that the program's arguments may name.
    fn inputs(&self, working_dir: &Path) -> Vec<PathBuf> {
        let others = self.checks.other_args.iter().flat_map(|(_, words)| words);
        let words =
            self.command.iter().skip(1).chain(others).chain(self.trace_args.iter().flatten());
        words
            .filter_map(|word| working_dir.join(word).canonicalize().ok())
            .filter(|path| path.is_file())
            .collect()
    }

    fn relocate(&mut self, copies: &Copies) {
        let others = self.checks.other_args.iter_mut().flat_map(|(_, words)| words);
        others
            .chain(self.trace_args.iter_mut().flatten())
            .for_each(|word| *word = copies.relocated_word(word));
        self.checks
            .files
            .iter_mut()
            .for_each(|file| *file = copies.relocated_word(file.as_os_str()).into());
        for command in [&mut self.checks.command, &mut self.repeating.reset].into_iter().flatten() {
            *command = copies.relocated_command(command);
        }
    }
}

impl Review<'_> {
    fn warn(&mut self, code: &str, message: impl Into<String>) {
        self.found.warnings.push(Warning::new(code, message));
    }

    fn cannot_check(&mut self, code: &str, message: impl Into<String>) {
        self.found.verification.unchecked.push(Warning::new(code, message));
    }

    fn run(&mut self, before_program: &Program) -> Result<()> {
        if self.changes.is_empty() {
            self.warn(
                "no-change",
                "no file differs between the two sides; check the diff or the revision",
            );
        }
        let serial_s = self.compare(before_program)?;
        self.check_openmp(serial_s)?;
        let found = &mut self.found.verification;
        let (sites, unchecked) = rayon::sites(&self.after, &self.changes, found.failure.is_some());
        found.sites.extend(sites);
        found.unchecked.extend(unchecked);
        if found.failure.is_none() {
            self.watch_threads()?;
        }
        Ok(())
    }

    /// Returns the time without the change.
    fn compare(&mut self, before_program: &Program) -> Result<f64> {
        (self.progress)(Stage::Comparing);
        let mut verifier =
            Verifier::new(before_program, &self.options.checks, self.found.verification.threads);
        let (status, serial_s) = verifier.learn_from_start(&self.before, &mut self.runs)?;
        self.found.program_exit = Some(status);
        ensure!(
            status < 128,
            "without the change the program is ended by a signal (status {status}), so there is no result to compare with; fix that first"
        );
        if status != 0 {
            self.warn("program-failed", format!("the program ends with status {status} without the change too; check its arguments"));
        }
        let tolerance = tolerance::for_reordered_sums(&self.changes);
        let judged = verifier.judge(&self.before, &self.after, tolerance, &mut self.runs)?;
        let found = &mut self.found.verification;
        (found.before_s, found.after_s) = verifier.latest_times();
        match judged {
            Ok(is_faster) => {
                (found.is_faster, found.evidence) = (is_faster, Some(verifier.evidence(tolerance)))
            }
            Err(failure) => found.failure = Some(failure),
        }
        if found.evidence.as_ref().is_some_and(|evidence| !evidence.checks_result()) {
            self.cannot_check("not-checked", "the program shows nothing to compare but its exit status; name an output with --check-file, or a test with --check");
        }
        if verifier.was_crowded {
            self.warn("busy-machine", "other programs kept cores busy while the change was timed, so it may gain more than was measured; run again on an idle machine");
        }
        if verifier.was_unclear {
            self.warn("noisy-timing", "the times varied by more than the change gained or lost; run again on an idle machine, or with a longer input");
        }
        Ok(serial_s)
    }

    /// One more run shows which threads there are, and what they wait for.
    fn watch_threads(&mut self) -> Result<()> {
        let cores = self.found.verification.threads;
        self.after.enter()?;
        self.runs.begin()?;
        let collected = advisor_waits::collect(&self.after, &[], &mut |command| {
            use_threads(command, cores, cores);
            self.runs.connect(command)
        })?;
        self.runs.end()?;
        let found = &mut self.found.verification;
        found.unchecked.extend(threads::hand_made(
            &self.after,
            &self.changes,
            &collected.waits,
            found,
        ));
        let expected = 1.0 + EXPECTED_PART * f64::from(cores - 1);
        if !found.is_faster || found.measured_speedup().is_some_and(|speedup| speedup < expected) {
            found.waits = Some(collected.waits);
        }
        Ok(())
    }
}
