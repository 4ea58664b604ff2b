//! `advisor dependencies` and `advisor annotate`, on real programs built by each compiler.

mod annotate;
mod builds;
mod cases;
mod coverage;
mod examples;
mod libraries;
mod runs;
mod subscripts;
#[path = "../support/mod.rs"]
mod support;

use serde_json::Value;

/// Each site's verdict, and the variables and remedies of its problems: `fixable sum:reduction`.
fn outcomes(report: &Value) -> Vec<String> {
    let describe = |site: &Value| {
        let word = |value: &Value| value.as_str().unwrap().to_owned();
        let problems = site["problems"].as_array().unwrap().iter();
        let mut words = vec![word(&site["verdict"])];
        words.extend(
            problems
                .map(|found| format!("{}:{}", word(&found["variable"]), word(&found["remedy"]))),
        );
        words.dedup();
        words.join(" ")
    };
    report["sites"].as_array().unwrap().iter().map(describe).collect()
}
