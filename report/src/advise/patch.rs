//! The sentences about a patch: what it was compared on, why it failed, and how to apply it.

use advisor_results::advise::{Evidence, Failure, Patch};

use super::Report;
use super::words::list;
use crate::text::{counted, short_path};

impl Report<'_> {
    pub fn how_to_apply(&self, patch: &Patch) -> Vec<String> {
        let path =
            shlex::try_quote(short_path(&self.record.invocation, &patch.path)).unwrap_or_default();
        let apply = format!("Apply it with `advisor advise --apply`, or `patch -p1 < {path}`.");
        [apply].into_iter().chain(Self::flags_note(patch)).collect()
    }

    /// What the build needs besides the patch.
    pub fn flags_note(patch: &Patch) -> Option<String> {
        let flags = patch.build_flags.join(" ");
        (!flags.is_empty()).then(|| format!("Add {flags} to the build, for compiling and linking. Without it the pragmas do nothing."))
    }
}

/// The end of the headline of a patch whose result nothing checked.
pub(super) fn unchecked_clause(evidence: &Evidence) -> &'static str {
    if evidence.checks_result() { "" } else { ", but its result was not checked" }
}

/// What the patched program was compared on, and what was left out.
pub(super) fn comparisons(evidence: &Evidence) -> Vec<String> {
    let mut compared = vec!["exit status".to_owned()];
    compared.extend(
        evidence
            .compared_stdout
            .then(|| "standard output".to_owned())
            .into_iter()
            .chain(evidence.files.iter().cloned()),
    );
    let threads: Vec<_> = evidence.thread_counts.iter().map(u32::to_string).collect();
    let passed =
        evidence.check.as_ref().map(|check| format!(", and passed `{check}`")).unwrap_or_default();
    let mut lines = vec![format!(
        "In {} on {} threads it gave the serial program's {}{passed}.",
        counted(evidence.runs.into(), "run"),
        list(&threads),
        list(&compared)
    )];
    lines.extend(evidence.tolerance.map(|tolerance| format!("A floating-point reduction is reordered, so fractions may differ by {tolerance:e} of their value, or by one in the last digit.")));
    lines.extend(
        evidence.varying_lines.iter().map(|line| {
            format!("Timings and what varies anyway were left out of `{}`.", line.trim())
        }),
    );
    lines
}

pub(super) fn failed(failure: &Failure) -> String {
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
        Failure::Check { threads, status } => {
            format!("on {threads} threads the --check command failed with status {status}")
        }
    }
}
