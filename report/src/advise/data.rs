//! JSON and CSV.

use advisor_results::advise::{Loop, Outcome};
use anyhow::Result;
use serde_json::{Value, json};

use super::Report;
use super::patch::{attempts_json, candidate};
use crate::formats;

const COLUMNS: [&str; 9] = [
    "file",
    "line",
    "function",
    "total_percent",
    "verdict",
    "predicted_speedup",
    "measured_speedup",
    "outcome",
    "reason",
];

fn outcome_name(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::Patched { .. } => "patched",
        Outcome::ByHand(_) => "by-hand",
        Outcome::Dropped(_) => "dropped",
        Outcome::Undecided => "undecided",
        _ => "turned-down",
    }
}

impl Report<'_> {
    fn loops(&self) -> impl Iterator<Item = Value> {
        self.found.loops.iter().zip(&self.what_ifs).map(|(found, what_ifs): (&Loop, _)| {
            let steps = self.steps(found);
            json!({
                "file": found.file,
                "line": found.line,
                "column": found.column,
                "function": found.function,
                "total_percent": found.total_percent,
                "verdict": found.verdict(),
                "truncated": found.trace.as_ref().is_some_and(|site| site.truncated),
                "predicted_speedup": found.predicted_speedup,
                "measured_speedup": found.measured_speedup,
                "predictions": what_ifs,
                "outcome": outcome_name(&found.outcome),
                "reason": steps.as_ref().map_or_else(|| self.reason(found), |steps| steps.why.clone()),
                "guards": found.guards,
                "interface_changes": found.interface_changes,
                "assumptions": found.assumptions.iter().map(|assumption| json!({
                    "kind": assumption.kind,
                    "message": super::assumption_message(assumption),
                    "file": assumption.file,
                    "line": assumption.line,
                })).collect::<Vec<_>>(),
                "help": steps.map(|steps| steps.help).unwrap_or_default(),
                "candidate": candidate(found).map(|attempt| &attempt.path),
                "attempts": attempts_json(found),
            })
        })
    }

    pub fn json(&self) -> Result<String> {
        let patch = self.found.patch.as_ref();
        let body = json!({
            "threads": self.found.threads,
            "loops": self.loops().collect::<Vec<_>>(),
            "next_step": self.lead().map(|lead| json!({
                "file": lead.found.file,
                "line": lead.found.line,
                "obstacles": lead.obstacles,
                "message": lead.next,
                "command": lead.command,
            })),
            "patch": patch.map(|patch| &patch.path),
            "build_flags": patch.map_or(&[][..], |patch| &patch.build_flags),
            "predicted_speedup": patch.map(|patch| patch.predicted_speedup),
            "measured_speedup": patch.map(|patch| patch.measured_speedup),
            "tolerance": patch.and_then(|patch| patch.evidence.tolerance),
            "compared_files": patch.map_or(&[][..], |patch| &patch.evidence.files),
        });
        formats::json(self.record, body)
    }

    pub fn csv(&self) -> Result<String> {
        let cell = |value: &Value| match value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        formats::csv(
            &COLUMNS,
            self.loops().map(|found| COLUMNS.iter().map(|column| cell(&found[column])).collect()),
        )
    }
}
