//! A verification as JSON, CSV, SARIF and compiler warnings.

use advisor_results::verify::Change;
use anyhow::Result;
use serde_json::{Value, json};

use super::Report;
use crate::advise::patch::failed;
use crate::{dependencies, formats};

impl Report<'_> {
    pub fn json(&self) -> Result<String> {
        let found = self.found;
        let (patch, since) = match &found.change {
            Change::Patch(diff) => (Some(diff), None),
            Change::Since(revision) => (None, Some(revision)),
        };
        let waits = found.waits.as_ref().map(|waits| -> Result<Value> {
            let mut whole: Value =
                serde_json::from_str(&crate::waits::Report::new(self.record, waits)?.json()?)?;
            if let Some(fields) = whole.as_object_mut() {
                fields.retain(|name, _| {
                    !["schema", "kind", "program_exit", "warnings"].contains(&name.as_str())
                });
            }
            Ok(whole)
        });
        let evidence = found.evidence.as_ref();
        let body = json!({
            "verdict": found.verdict(),
            "reason": self.headline(),
            "patch": patch,
            "since": since,
            "changed_files": found.changed_files.iter().map(|(file, _)| file).collect::<Vec<_>>(),
            "threads": found.threads,
            "measured_speedup": found.measured_speedup(),
            "before_s": found.before_s,
            "after_s": found.after_s,
            "difference": found.failure.as_ref().map(failed),
            "thread_counts": evidence.map(|evidence| &evidence.thread_counts),
            "compared_files": evidence.map(|evidence| &evidence.files),
            "tolerance": evidence.and_then(|evidence| evidence.tolerance),
            "sites": dependencies::sites_json(&found.sites, &self.options),
            "unchecked": found.unchecked,
            "waits": waits.transpose()?,
        });
        formats::json(self.record, body)
    }

    pub fn csv(&self) -> Result<String> {
        let speedup = self.found.measured_speedup().map(|speedup| format!("{speedup:.3}"));
        let row = vec![
            self.verdict_name(),
            speedup.unwrap_or_default(),
            self.found.threads.to_string(),
            self.headline(),
        ];
        formats::csv(&["verdict", "measured_speedup", "threads", "reason"], [row])
    }

    pub fn sarif(&self) -> Result<String> {
        dependencies::sarif(&self.with_verdict(), &self.dependencies(), &self.options)
    }

    pub fn warning_lines(&self) -> String {
        dependencies::warning_lines(&self.with_verdict(), &self.dependencies(), &self.options)
    }
}
