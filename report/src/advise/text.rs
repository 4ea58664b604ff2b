//! The advice for a terminal: the answer, the loops, the patch, and what to do next.

use advisor_results::advise::{Loop, Outcome, Patch};
use anstyle::AnsiColor;
use unicode_width::UnicodeWidthStr;

use super::Report;
use crate::dependencies::{name_of, verdict_name};
use crate::suitability::times;
use crate::text::{BOLD, CAUTION, GOOD, WIDTH, paragraph, printable, short_path, warnings};

/// Reasons are folded to the rest of the line, but no narrower than this.
const LEAST_REASON_WIDTH: usize = 30;

fn coloured(diff: &str) -> String {
    let line = |line: &str| {
        let style = match line.as_bytes() {
            [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] => BOLD,
            [b'+', ..] => AnsiColor::Green.on_default(),
            [b'-', ..] => AnsiColor::Red.on_default(),
            _ => anstyle::Style::new(),
        };
        let parts: Vec<_> = line.split('\t').map(printable).collect();
        format!("{style}{}{style:#}\n", parts.join("\t"))
    };
    diff.lines().map(line).collect()
}

impl Report<'_> {
    pub fn text(&self) -> String {
        let (word, sentence) = self.headline();
        let style = if self.found.patch.is_some() { GOOD } else { CAUTION };
        let mut sections = vec![
            paragraph(&format!("{style}{word}{style:#}: "), &sentence),
            self.table(),
            self.what_ifs(),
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
                figure(found.predicted_speedup),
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

    fn what_ifs(&self) -> String {
        let line = |(found, gains): (&Loop, &Vec<advisor_results::suitability::Combined>)| {
            let gains: Vec<_> = gains
                .iter()
                .map(|gain| format!("{} on {}", times(gain.program_speedup), gain.threads))
                .collect();
            paragraph(
                "",
                &format!(
                    "{} is predicted to give {} threads.",
                    self.place(&found.file, found.line),
                    super::words::list(&gains)
                ),
            )
        };
        let is_shown = |(found, gains): &(&Loop, &Vec<_>)| {
            !gains.is_empty()
                && matches!(
                    found.outcome,
                    Outcome::Patched { .. } | Outcome::ByHand(_) | Outcome::TooLittleGain
                )
        };
        self.found.loops.iter().zip(&self.what_ifs).filter(is_shown).map(line).collect()
    }

    fn steps_text(&self, found: &Loop) -> Option<String> {
        let steps = self.steps(found)?;
        let mut text =
            paragraph("", &format!("{}: {}", self.place(&found.file, found.line), steps.why));
        text.extend(steps.help.iter().map(|help| paragraph("  = help: ", help)));
        text.extend(steps.draft.map(|draft| {
            format!("  = note: this draft was neither built nor checked:\n{}", coloured(draft))
        }));
        Some(text)
    }

    fn patch_text(&self, patch: &Patch) -> [String; 3] {
        let path =
            shlex::try_quote(short_path(&self.record.invocation, &patch.path)).unwrap_or_default();
        let apply = format!("Apply it with `advisor advise --apply`, or `patch -p1 < {path}`.");
        let next =
            [apply].into_iter().chain(Self::flags_note(patch)).map(|line| paragraph("", &line));
        [
            coloured(&patch.diff),
            self.assurances(patch).iter().map(|line| paragraph("", line)).collect(),
            next.collect(),
        ]
    }
}
