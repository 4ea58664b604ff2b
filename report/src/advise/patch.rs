//! The sentences about a patch: what it was compared on, why it failed, and how to apply it.

use advisor_results::advise::{Attempt, Evidence, Failure, Loop, Outcome, Patch, Rejection};
use serde_json::{Value, json};

use super::Report;
use super::words::list;
use crate::text::{counted, seconds, short_path};

const NAMED_FILES: usize = 6;

/// The attempt that got furthest, for a loop that is not in the patch.
pub(super) fn candidate(found: &Loop) -> Option<&Attempt> {
    let has_run = |attempt: &&Attempt| matches!(attempt.rejection, Rejection::Verification(_));
    let furthest = found.attempts.iter().find(has_run).or(found.attempts.first());
    furthest.filter(|_| !matches!(found.outcome, Outcome::Patched { .. }))
}

pub(super) fn attempts_json(found: &Loop) -> Value {
    let entry = |attempt: &Attempt| {
        let (reason, compiler_output) = match &attempt.rejection {
            Rejection::Build { output } => ("the compiler rejects it".to_owned(), Some(output)),
            Rejection::Verification(failure) => (failed(failure), None),
        };
        json!({
            "path": attempt.path,
            "reason": reason,
            "compiler_output": compiler_output,
            "without_s": attempt.without_s,
            "with_s": attempt.with_s,
        })
    };
    found.attempts.iter().map(entry).collect()
}

fn time_range(times: &[f64]) -> Option<String> {
    let extreme = |pick: fn(f64, f64) -> f64| times.iter().copied().reduce(pick).map(seconds);
    let (least, most) = extreme(f64::min).zip(extreme(f64::max))?;
    Some(if least == most { least } else { format!("{least} to {most}") })
}

impl Report<'_> {
    /// Where to find the change that was tried on a loop and not accepted.
    pub(super) fn tried(&self, found: &Loop) -> Vec<String> {
        let sentence = |attempt: &Attempt| {
            let path = short_path(&self.record.invocation, &attempt.path);
            let times = time_range(&attempt.with_s).zip(time_range(&attempt.without_s));
            let times = times.map(|(with, without)| {
                format!("; the program took {with} with it, and {without} without")
            });
            format!("the change that was tried is in {path}{}", times.unwrap_or_default())
        };
        candidate(found).map(sentence).into_iter().collect()
    }

    pub fn how_to_apply(&self, patch: &Patch) -> Vec<String> {
        let path =
            shlex::try_quote(short_path(&self.record.invocation, &patch.path)).unwrap_or_default();
        let apply = format!("Apply it with `advisor advise --apply`, or `patch -p1 < {path}`.");
        [apply].into_iter().chain(Self::flags_note(patch)).collect()
    }

    /// What the build needs besides the patch.
    pub fn flags_note(patch: &Patch) -> Option<String> {
        let flags = patch.build_flags.join(" ");
        let is_build_file = |path: &&String| {
            path.to_lowercase().contains("makefile")
                || path.ends_with(".mk")
                || path.ends_with("CMakeLists.txt")
        };
        (!flags.is_empty()).then(|| match patch.files.iter().map(|file| &file.path).find(is_build_file) {
            _ if flags.starts_with("--features") => format!("Give cargo {flags}. Without it the loops stay serial."),
            Some(path) => format!("It turns on {flags} in {path}. Advisor's own builds got that flag directly, so rebuild everything."),
            None => format!("Add {flags} to the build, for compiling and linking. Without it the pragmas do nothing."),
        })
    }
}

/// The end of the headline of a patch whose result nothing checked.
pub(super) fn unchecked_clause(evidence: &Evidence) -> &'static str {
    if evidence.checks_result() { "" } else { ", but its result was not checked" }
}

/// The first few of `files`, and how many more there are.
pub(super) fn some_of(files: &[String], noun: &str) -> Vec<String> {
    match files.len() {
        ..=NAMED_FILES => files.to_vec(),
        count => {
            let rest = counted((count - NAMED_FILES + 1) as u64, &format!("more {noun}"));
            [&files[..NAMED_FILES - 1], &[rest]].concat()
        }
    }
}

fn quoted(texts: &[String]) -> Option<String> {
    let quoted: Vec<_> = texts.iter().map(|text| format!("`{text}`")).collect();
    (!quoted.is_empty()).then(|| list(&quoted))
}

/// What the patched program was compared on, and what was left out.
pub(crate) fn comparisons(evidence: &Evidence, has_own_streams: bool) -> Vec<String> {
    let mut compared = vec!["exit status".to_owned()];
    compared.extend(evidence.compared_stdout.then(|| "standard output".to_owned()));
    compared.extend(some_of(&evidence.files, "file"));
    let threads: Vec<_> = evidence.thread_counts.iter().map(u32::to_string).collect();
    let passed =
        evidence.check.as_ref().map(|check| format!(", and passed `{check}`")).unwrap_or_default();
    let mut lines = vec![format!(
        "In {} on {} threads it gave the {} {}{passed}.",
        counted(evidence.runs.into(), "run"),
        list(&threads),
        if has_own_streams { "same" } else { "serial program's" },
        list(&compared)
    )];
    lines.extend(has_own_streams.then(|| "Its random numbers are new, so it was compared with itself on one thread. Check that its results are as good as the old ones.".to_owned()));
    lines.extend(
        quoted(&evidence.other_args)
            .map(|args| format!("It also matched with the arguments {args}.")),
    );
    lines.extend(quoted(&evidence.baseline_flags).map(|flags| {
        format!("The serial program was built with {flags} too, which changes what it prints.")
    }));
    lines.extend(evidence.tolerance.map(|tolerance| match evidence.is_tolerance_given {
        true => format!("Numbers may differ by {tolerance:e} of their value, as --tolerance allows."),
        false => format!("A floating-point reduction is reordered, so fractions may differ by {tolerance:e} of their value, or by one in the last digit."),
    }));
    lines.extend(
        quoted(&evidence.ignored_lines)
            .map(|patterns| format!("Lines that match {patterns} were left out.")),
    );
    lines.extend(
        evidence.varying_lines.iter().map(|line| {
            format!("Timings and what varies anyway were left out of `{}`.", line.trim())
        }),
    );
    if !evidence.varying_files.is_empty() {
        lines.push(format!(
            "Not compared, since they differ between serial runs: {}. With --check-file, the parts of a file that stay the same are compared.",
            list(&some_of(&evidence.varying_files, "file"))
        ));
    }
    lines
}

pub(crate) fn failed(failure: &Failure) -> String {
    match failure {
        Failure::NotFaster => "its parallel form was not faster by more than the noise".into(),
        Failure::Hung { threads } => format!("on {threads} threads its parallel form did not end"),
        Failure::ExitStatus { threads, status } => {
            format!("on {threads} threads its parallel form ended with status {status}")
        }
        Failure::Output { threads, file, serial, parallel } => format!(
            "on {threads} threads {} had `{parallel}` in place of `{serial}`",
            file.as_deref().unwrap_or("standard output")
        ),
        Failure::NotWritten { file } => format!("its parallel form did not write {file}"),
        Failure::NotRemoved { file } => format!("its parallel form did not remove {file}"),
        Failure::AlsoChanged { file } => {
            format!("its parallel form changed {file}, which the serial program does not")
        }
        Failure::WithOtherArgs { args, failure } => {
            format!("with the arguments `{args}`, {}", failed(failure))
        }
        Failure::Check { threads, status } => {
            format!("on {threads} threads the --check command failed with status {status}")
        }
    }
}
