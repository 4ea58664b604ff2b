//! A verification for a terminal: the verdict, the races, then what was compared.

use super::{Report, UNCHECKED, WHY_NOT_FASTER};
use crate::text::{BOLD, paragraph, warnings};

impl Report<'_> {
    pub fn text(&self) -> String {
        let (style, invocation) = (self.style(), &self.record.invocation);
        let mut parts = vec![paragraph(
            &format!("{style}{}{style:#}: ", self.verdict_name()),
            &self.headline(),
        )];
        for site in self.racy_sites() {
            let words = self.words(site);
            parts.extend(words.findings().iter().map(|finding| words.finding_text(finding)));
        }
        if !self.found.unchecked.is_empty() {
            let entries = self.found.unchecked.iter().map(|gap| {
                let place =
                    gap.file.as_ref().map(|file| self.place(file, gap.line.unwrap_or(1)) + ": ");
                paragraph("  ", &format!("{}{}", place.unwrap_or_default(), gap.message))
            });
            parts.push(format!("{BOLD}{UNCHECKED}{BOLD:#}\n{}", entries.collect::<String>()));
        }
        parts.push(
            self.facts().iter().chain(&self.advice()).map(|fact| paragraph("", fact)).collect(),
        );
        parts.extend(self.waits().map(|(summary, command)| {
            format!("{BOLD}{WHY_NOT_FASTER}{BOLD:#}\n{summary}For all its waits, run this with the change in place:\n  {command}\n")
        }));
        parts.extend(
            Some(warnings(invocation, &self.record.warnings)).filter(|text| !text.is_empty()),
        );
        parts.join("\n")
    }
}
