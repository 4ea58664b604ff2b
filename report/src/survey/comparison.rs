//! The report of `advisor compare`.

use advisor_results::survey::Survey;
use advisor_results::survey::comparison::{Change, Side, compare};
use advisor_results::{Record, Warning};
use anyhow::{Result, ensure};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::selection::Label;
use super::table::shortened;
use crate::formats;
use crate::text::{BAD, BOLD, GOOD, paragraph, seconds, warnings};

/// The text leaves out what has a smaller share of both runs.
const LEAST_SHARE: f64 = 0.01;
const WIDEST_NAME: usize = 34;
const WIDEST_PLACE: usize = 26;

pub struct Comparison<'a> {
    records: [&'a Record; 2],
    cpu_s: [f64; 2],
    changes: Vec<Change<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    kind: &'static str,
    name: String,
    file: Option<&'a str>,
    line_before: Option<u32>,
    line_after: Option<u32>,
    before_s: f64,
    after_s: f64,
    difference_s: f64,
    within_noise: bool,
}

impl<'a> Comparison<'a> {
    pub fn new(before: (&'a Record, &'a Survey), after: (&'a Record, &'a Survey)) -> Result<Self> {
        ensure!(
            before.1.is_consistent() && after.1.is_consistent(),
            "a result is damaged; collect it again"
        );
        ensure!(
            before.1.quality.has_stacks == after.1.quality.has_stacks,
            "only one of the surveys has stacks, so their totals differ in meaning; collect both the same way"
        );
        let cpu_s = [before.1.total().cpu_s, after.1.total().cpu_s];
        Ok(Self { records: [before.0, after.0], cpu_s, changes: compare(before.1, after.1) })
    }

    pub fn text(&self) -> String {
        let [before_s, after_s] = self.cpu_s;
        let ratio =
            (before_s > 0.0).then(|| format!(" ({:+.1}%)", 100.0 * (after_s / before_s - 1.0)));
        let mut text = format!(
            "{BOLD}CPU time{BOLD:#}: {} before, {} after{}\n\n",
            seconds(before_s),
            seconds(after_s),
            ratio.unwrap_or_default()
        );
        text += &format!(
            "{BOLD}  Before     After     Change          {:WIDEST_NAME$} Source{BOLD:#}\n",
            "Function or loop"
        );
        let is_notable = |change: &&Change| {
            change.before_s() >= LEAST_SHARE * before_s && change.before.is_some()
                || change.after_s() >= LEAST_SHARE * after_s && change.after.is_some()
        };
        for change in self.changes.iter().filter(is_notable) {
            let time =
                |side: Option<Side>| side.map_or("-".to_owned(), |side| seconds(side.total.cpu_s));
            let (style, verdict) = match (change.before, change.after) {
                _ if change.is_within_noise() => (anstyle::Style::new(), "noise"),
                (None, _) => (BAD, "new"),
                (_, None) => (GOOD, "gone"),
                _ if change.difference_s() < 0.0 => (GOOD, "faster"),
                _ => (BAD, "slower"),
            };
            let sign = if change.difference_s() > 0.0 { "+" } else { "" };
            let label = label(change);
            let moved =
                change.before.map(|side| side.scope.line).filter(|&line| line != label.line);
            let place =
                label.origin() + &moved.map(|line| format!(" (was {line})")).unwrap_or_default();
            let name = shortened(&label.name, WIDEST_NAME);
            text += &format!(
                "{:>8}  {:>8}  {:>9}  {style}{verdict:6}{style:#}  {name}{} {}\n",
                time(change.before),
                time(change.after),
                sign.to_owned() + &seconds(change.difference_s()),
                " ".repeat(WIDEST_NAME.saturating_sub(name.width())),
                shortened(&place, WIDEST_PLACE),
            );
        }
        text.push('\n');
        text += &paragraph(
            "",
            "Times include callees. `noise` marks a change that sampling alone could cause. A busy machine causes more, so repeat a run before trusting a small change.",
        );
        text + &warnings(&self.records[1].invocation, &self.warnings())
    }

    pub fn json(&self) -> Result<String> {
        let report = serde_json::json!({
            "schema": formats::SCHEMA,
            "kind": "compare",
            "program_exit": null,
            "warnings": self.warnings(),
            "before_cpu_s": self.cpu_s[0],
            "after_cpu_s": self.cpu_s[1],
            "changes": self.rows().collect::<Vec<_>>(),
        });
        Ok(serde_json::to_string_pretty(&report)? + "\n")
    }

    pub fn csv(&self) -> Result<String> {
        let header = [
            "kind",
            "name",
            "file",
            "line_before",
            "line_after",
            "before_s",
            "after_s",
            "difference_s",
            "within_noise",
        ];
        let cells = |row: Row| {
            let lines = [row.line_before, row.line_after]
                .map(|line| line.map(|line| line.to_string()).unwrap_or_default());
            let times =
                [row.before_s, row.after_s, row.difference_s].map(|time| format!("{time:.6}"));
            let names = [row.kind.to_owned(), row.name, row.file.unwrap_or_default().to_owned()];
            names
                .into_iter()
                .chain(lines)
                .chain(times)
                .chain([row.within_noise.to_string()])
                .collect()
        };
        formats::csv(&header, self.rows().map(cells))
    }

    fn rows(&self) -> impl Iterator<Item = Row<'a>> {
        let line = |side: Option<Side>| side.map(|side| side.scope.line).filter(|&line| line != 0);
        self.changes.iter().map(move |change| {
            let label = label(change);
            Row {
                kind: if label.is_loop() { "loop" } else { "function" },
                file: label.file(),
                name: label.name,
                line_before: line(change.before),
                line_after: line(change.after),
                before_s: change.before_s(),
                after_s: change.after_s(),
                difference_s: change.difference_s(),
                within_noise: change.is_within_noise(),
            }
        })
    }

    /// What limits either survey limits their comparison.
    fn warnings(&self) -> Vec<Warning> {
        let of_each = self.records.iter().zip(["before", "after"]).flat_map(|(record, which)| {
            record.warnings.iter().map(move |warning| Warning {
                message: format!("{which}: {}", warning.message),
                ..warning.clone()
            })
        });
        of_each.collect()
    }
}

fn label<'a>(change: &Change<'a>) -> Label<'a> {
    Label::of(change.after.or(change.before).expect("a change has at least one side").scope)
}
