//! The advice for a terminal: the answer, the loops, the patch, and what to do next.

use advisor_results::advise::{HAS_THREAD_FEATURE, Loop, Outcome, Patch};
use advisor_results::dependencies::Verdict;

use anstyle::AnsiColor;
use unicode_width::UnicodeWidthStr;

use super::words::DRAFT;
use super::{Lead, Report};
use crate::dependencies::{name_of, verdict_name};
use crate::suitability::times;
use crate::text::{
    BOLD, CAUTION, DiffLine, GOOD, WIDTH, counted, diff_lines, paragraph, printable, warnings,
};

/// Reasons are folded to the rest of the line, but no narrower than this.
const LEAST_REASON_WIDTH: usize = 30;
/// The table has this many rows besides those of the patch.
const MOST_OTHER_ROWS: usize = 8;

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

fn lead_text(lead: &Lead) -> String {
    let mut text = paragraph("", &lead.prize);
    text.extend(lead.obstacles.iter().map(|obstacle| paragraph("  - ", obstacle)));
    text.extend(lead.help.iter().map(|help| paragraph("  = help: ", help)));
    text.extend(lead.draft.map(|draft| format!("  = note: {DRAFT}:\n{}", coloured(draft))));
    text += &paragraph("  = next: ", &format!("{}:", lead.next));
    text.extend(lead.command.iter().map(|command| format!("          {command}\n")));
    text
}

impl Report<'_> {
    pub fn text(&self) -> String {
        let (word, sentence) = self.headline();
        let style = if self.found.patch.is_some() { GOOD } else { CAUTION };
        let (lead, headline) =
            (self.lead(), paragraph(&format!("{style}{word}{style:#}: "), &sentence));
        let lead_text = lead.as_ref().map(lead_text).unwrap_or_default();
        let mut sections =
            vec![headline, self.table(lead.as_ref()), paragraphs(self.predictions())];
        let leads = self.found.patch.is_none() || self.greater_prize().is_some();
        sections.insert(if leads { 1 } else { sections.len() }, lead_text);
        sections.extend(self.found.patch.iter().flat_map(|patch| self.patch_text(patch)));
        let (first, last): (Vec<_>, Vec<_>) =
            self.record.warnings.iter().cloned().partition(|it| it.code == HAS_THREAD_FEATURE);
        sections.insert(0, first.iter().map(|note| paragraph("note: ", &note.message)).collect());
        sections.push(warnings(&self.record.invocation, &last));
        sections.retain(|section| !section.is_empty());
        sections.join("\n")
    }

    /// The loops that decide something. The others lie inside one of those, or would gain little.
    fn rows(&self, lead: Option<&Lead>) -> Vec<&Loop> {
        let is_lead = |found: &Loop| lead.is_some_and(|lead| std::ptr::eq(lead.found, found));
        let is_decided = |found: &Loop| {
            found.is_patched()
                || found.outcome == Outcome::AlreadyParallel
                || is_lead(found)
                    && found.verdict() != Verdict::Serial
                    && !super::lead::is_too_large(found)
        };
        let is_minor =
            |found: &Loop| matches!(found.outcome, Outcome::TooLittleGain | Outcome::NotTimed);
        let is_shown = |found: &&Loop| {
            let mut around = self.around(found);
            is_lead(found)
                || found.is_patched()
                || !matches!(found.outcome, Outcome::Inside(_))
                    && !around.any(|outer| is_decided(outer) || is_minor(outer) && is_minor(found))
        };
        let mut rows: Vec<_> = self.found.loops.iter().filter(is_shown).collect();
        let mut others = 0;
        rows.retain(|found| {
            others += usize::from(!found.is_patched());
            others <= MOST_OTHER_ROWS || found.is_patched() || is_lead(found)
        });
        rows
    }

    fn table(&self, leading: Option<&Lead>) -> String {
        let rows = self.rows(leading);
        let places: Vec<_> =
            rows.iter().map(|found| printable(&self.place(&found.file, found.line))).collect();
        let Some(width) = places.iter().map(|place| place.width()).max() else {
            return String::new();
        };
        let mut text = format!(
            "{BOLD} Time  {:width$}  Verdict      Predicted  Measured  Reason{BOLD:#}\n",
            "Loop"
        );
        for (found, place) in rows.iter().zip(&places) {
            let figure = |speedup: Option<f64>| speedup.map(times).unwrap_or_default();
            let (verdict, name) = match &found.trace {
                // A loop that was never needed has only been glanced at.
                Some(site)
                    if !matches!(site.verdict, Verdict::Unknown | Verdict::NotRun)
                        || !matches!(
                            found.outcome,
                            Outcome::TooLittleGain | Outcome::Around(_) | Outcome::NotTimed
                        ) =>
                {
                    (verdict_name(site.verdict), name_of(site.verdict))
                }
                _ => Default::default(),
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
            let is_lead = leading.is_some_and(|lead| std::ptr::eq(lead.found, *found));
            let reason = match self.steps(found).filter(|_| !is_lead) {
                Some(steps) => steps.why.split("; ").next().unwrap_or_default().to_owned(),
                None => self.reason(found),
            };
            let reason = printable(&reason);
            let options =
                textwrap::Options::new(WIDTH.saturating_sub(indent).max(LEAST_REASON_WIDTH))
                    .break_words(false);
            text += &format!(
                "{lead}{}\n",
                textwrap::wrap(&reason, options).join(&format!("\n{}", pad(indent)))
            );
        }
        let folded = self.found.loops.len() - rows.len();
        if folded > 0 {
            let loops = counted(folded as u64, "more loop");
            text +=
                &format!("       and {loops}, inside these or smaller; `--format json` has all\n");
        }
        text
    }

    fn patch_text(&self, patch: &Patch) -> [String; 3] {
        [
            coloured(&patch.diff),
            paragraphs(self.assurances(patch)),
            paragraphs(self.how_to_apply(patch)),
        ]
    }
}
