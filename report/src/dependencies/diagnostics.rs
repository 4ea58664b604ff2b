//! Dependences as compiler warnings and as SARIF 2.1.0, for editors and code review.

use std::collections::BTreeSet;
use std::path::Path;

use advisor_results::dependencies::{Access, Dependencies, Problem, Verdict};
use advisor_results::{Record, Warning};
use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::words::{self, Words};
use super::{Options, name_of};
use crate::text::{printable, short_path};

const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const SOURCE_ROOT: &str = "SRCROOT";

struct Diagnostic<'a> {
    rule: String,
    level: &'static str,
    message: String,
    at: Option<Spot<'a>>,
    related: Option<(Spot<'a>, &'static str)>,
    is_accepted: bool,
}

struct Spot<'a> {
    file: &'a str,
    line: u32,
    column: usize,
}

impl<'a> Spot<'a> {
    fn of(problem: &Problem, Access { place, text, .. }: &'a Access) -> Self {
        let column = text[..words::culprit(problem, text).start].chars().count() + 1;
        Self { file: &place.file, line: place.line.max(1), column }
    }
}

impl<'a> Diagnostic<'a> {
    fn new(level: &'static str, rule: &str, message: String, file: &'a str, line: u32) -> Self {
        let at = (!file.is_empty()).then_some(Spot { file, line: line.max(1), column: 1 });
        Self { rule: rule.to_owned(), level, message, at, related: None, is_accepted: false }
    }

    fn of(level: &'static str, Warning { code, message, file, line }: &'a Warning) -> Self {
        let file = file.as_deref().unwrap_or_default();
        Self::new(level, code, message.clone(), file, line.unwrap_or(1))
    }
}

/// What was not seen is a warning too, so that silence always means a clean run.
fn diagnostics<'a>(
    record: &'a Record,
    found: &'a Dependencies,
    options: &'a Options,
) -> Vec<Diagnostic<'a>> {
    let mut all = Vec::new();
    for site in &found.sites {
        let words = Words { invocation: &record.invocation, site, options };
        let is_judged = !matches!(site.verdict, Verdict::Unknown | Verdict::NotRun);
        let (level, verdict) = (if is_judged { "note" } else { "warning" }, name_of(site.verdict));
        all.push(Diagnostic::new(level, &verdict, words.headline(), &site.file, site.line));
        for finding in words.findings() {
            let (problem, (at_source, at_sink)) = (finding.problem, finding.labels);
            let has_two_ends = problem.source.place != problem.sink.place && !at_source.is_empty();
            all.push(Diagnostic {
                rule: name_of(problem.kind),
                level: "warning",
                message: format!("{}: {at_sink}; {}", finding.title, finding.help),
                at: (!problem.sink.place.file.is_empty()).then(|| Spot::of(problem, &problem.sink)),
                related: has_two_ends.then(|| (Spot::of(problem, &problem.source), at_source)),
                is_accepted: options.accepts(site, problem),
            });
        }
        all.extend(site.unobserved.iter().map(|entry| Diagnostic::of("warning", entry)));
        all.extend(site.never_ran.iter().map(|entry| Diagnostic::of("note", entry)));
    }
    all.extend(record.warnings.iter().map(|warning| Diagnostic::of("warning", warning)));
    all
}

/// `file:line:column: warning: …`, as gcc prints.
pub fn warning_lines(record: &Record, found: &Dependencies, options: &Options) -> String {
    let line = |at: Option<&Spot>, level: &str, message: &str| {
        let place = at.map_or("advisor".to_owned(), |Spot { file, line, column }| {
            let file = relative(record, file).unwrap_or(file);
            format!("{file}:{line}:{column}")
        });
        printable(&format!("{place}: {level}: {message}")) + "\n"
    };
    let mut text = String::new();
    for found in diagnostics(record, found, options) {
        let level = if found.is_accepted { "note" } else { found.level };
        text += &line(found.at.as_ref(), level, &format!("{} [{}]", found.message, found.rule));
        text.extend(found.related.map(|(at, label)| line(Some(&at), "note", label)));
    }
    text
}

/// The path from the working folder, for a file that is in it.
fn relative<'a>(record: &Record, file: &'a str) -> Option<&'a str> {
    let short = short_path(&record.invocation, file);
    let is_inside = Path::new(&record.invocation.working_dir).join(short) == Path::new(file);
    (is_inside && short != file).then_some(short)
}

pub fn sarif(record: &Record, found: &Dependencies, options: &Options) -> Result<String> {
    let escaped = |path: &str| utf8_percent_encode(path, ESCAPED_IN_PATHS).to_string();
    let location = |Spot { file, line, column }: &Spot| {
        let artifact = match relative(record, file) {
            Some(path) => json!({ "uri": escaped(path), "uriBaseId": SOURCE_ROOT }),
            None if file.starts_with('/') => json!({ "uri": format!("file://{}", escaped(file)) }),
            None => json!({ "uri": escaped(file) }),
        };
        let region = json!({ "startLine": line, "startColumn": column });
        json!({ "physicalLocation": { "artifactLocation": artifact, "region": region } })
    };
    let message = |text: &str| json!({ "text": sarif_text(text) });
    let result = |found: &Diagnostic| {
        let related = found.related.iter().map(|(at, label)| {
            let mut related = location(at);
            related["message"] = message(label);
            related
        });
        let accepted = found.is_accepted.then(|| json!({ "kind": "external" }));
        json!({
            "ruleId": found.rule,
            "level": found.level,
            "message": message(&found.message),
            "locations": found.at.iter().map(location).collect::<Value>(),
            "relatedLocations": related.collect::<Value>(),
            "suppressions": accepted.into_iter().collect::<Value>(),
        })
    };
    let all = diagnostics(record, found, options);
    let rules: BTreeSet<_> = all.iter().map(|found| &found.rule).collect();
    let root = escaped(record.invocation.working_dir.trim_end_matches('/'));
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "Advisor",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.iter().map(|id| json!({ "id": id })).collect::<Value>(),
            } },
            "originalUriBaseIds": { SOURCE_ROOT: { "uri": format!("file://{root}/") } },
            "columnKind": "unicodeCodePoints",
            "results": all.iter().map(result).collect::<Value>(),
        }],
    });
    Ok(serde_json::to_string_pretty(&log)? + "\n")
}

/// In SARIF's plain text, braces make placeholders and `[text](target)` makes a link. Other brackets
/// are literal, and a viewer would show a backslash before them.
fn sarif_text(text: &str) -> String {
    let text = text.replace('{', "{{").replace('}', "}}");
    if text.contains("](") { text.replace('[', "\\[").replace(']', "\\]") } else { text }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_brackets_that_could_make_a_link_are_escaped() {
        assert_eq!(super::sarif_text("`a[i]` in {0}"), "`a[i]` in {{0}}");
        assert_eq!(super::sarif_text("`calls[i](0)`"), r"`calls\[i\](0)`");
    }
}
