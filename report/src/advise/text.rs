//! The advice for a terminal: the answer, the loops, the patch, and what to do next.

use advisor_results::advise::{Loop, Patch};

use anstyle::AnsiColor;
use unicode_width::UnicodeWidthStr;

use super::Report;
use super::words::DRAFT;
use crate::dependencies::{name_of, verdict_name};
use crate::suitability::times;
use crate::text::{
    BOLD, CAUTION, DiffLine, GOOD, WIDTH, diff_lines, paragraph, printable, warnings,
};

/// Reasons are folded to the rest of the line, but no narrower than this.
const LEAST_REASON_WIDTH: usize = 30;

fn coloured(diff: &str) -> String {
    let line = |(kind, line)| {
        let style = match kind {
            DiffLine::File => BOLD,
            DiffLine::Added => AnsiColor::Green.on_default(),
            DiffLine::Removed => AnsiColor::Red.on_default(),
            DiffLine::Hunk | DiffLine::Context => anstyle::Style::new(),
        };
        format!("{style}{line}{style:#}\n")
    };
    diff_lines(diff).map(line).collect()
}

fn paragraphs(lines: Vec<String>) -> String {
    lines.iter().map(|line| paragraph("", line)).collect()
}

impl Report<'_> {
    pub fn text(&self) -> String {
        let (word, sentence) = self.headline();
        let style = if self.found.patch.is_some() { GOOD } else { CAUTION };
        let mut sections = vec![
            paragraph(&format!("{style}{word}{style:#}: "), &sentence),
            self.table(),
            paragraphs(self.predictions()),
        ];
        sections.extend(self.found.loops.iter().filter_map(|found| self.steps_text(found)));
        sections.extend(self.found.patch.iter().flat_map(|patch| self.patch_text(patch)));
        sections.push(warnings(&self.record.invocation, &self.record.warnings));
        sections.retain(|section| !section.is_empty());
        sections.join("\n")
    }

    fn table(&self) -> String {
        let places: Vec<_> = self
            .found
            .loops
            .iter()
            .map(|found| printable(&self.place(&found.file, found.line)))
            .collect();
        let Some(width) = places.iter().map(|place| place.width()).max() else {
            return String::new();
        };
        let mut text = format!(
            "{BOLD} Time  {:width$}  Verdict      Predicted  Measured  Reason{BOLD:#}\n",
            "Loop"
        );
        for (found, place) in self.found.loops.iter().zip(&places) {
            let figure = |speedup: Option<f64>| speedup.map(times).unwrap_or_default();
            let (verdict, name) = match &found.trace {
                Some(site) => (verdict_name(site.verdict), name_of(site.verdict)),
                None => ("not traced".to_owned(), "not traced".to_owned()),
            };
            let pad = |width: usize| " ".repeat(width);
            let lead = format!(
                "{:4.0}%  {place}{}  {verdict}{}  {:>9}  {:>8}  ",
                found.total_percent,
                pad(width - place.width()),
                pad(11 - name.len()),
                figure(found.possible_speedup()),
                figure(found.measured_speedup)
            );
            let indent = textwrap::core::display_width(&lead);
            let reason = printable(&self.reason(found));
            let options =
                textwrap::Options::new(WIDTH.saturating_sub(indent).max(LEAST_REASON_WIDTH))
                    .break_words(false);
            text += &format!(
                "{lead}{}\n",
                textwrap::wrap(&reason, options).join(&format!("\n{}", pad(indent)))
            );
        }
        text
    }

    fn steps_text(&self, found: &Loop) -> Option<String> {
        let steps = self.steps(found)?;
        let mut text =
            paragraph("", &format!("{}: {}", self.place(&found.file, found.line), steps.why));
        text.extend(steps.help.iter().map(|help| paragraph("  = help: ", help)));
        text.extend(steps.draft.map(|draft| format!("  = note: {DRAFT}:\n{}", coloured(draft))));
        Some(text)
    }

    fn patch_text(&self, patch: &Patch) -> [String; 3] {
        [
            coloured(&patch.diff),
            paragraphs(self.assurances(patch)),
            paragraphs(self.how_to_apply(patch)),
        ]
    }
}
