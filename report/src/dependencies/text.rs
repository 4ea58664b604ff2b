//! Dependences for a terminal: the verdict, then each problem in the user's own source.

use advisor_results::dependencies::{Access, Dependencies, Verdict};
use advisor_results::{Record, Warning};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::words::{Finding, INNER_LOOPS, NEVER_RAN, UNOBSERVED, Words, caveat, culprit};
use super::{Options, name_of};
use crate::text::{BAD, BOLD, CAUTION, GOOD, WIDTH, paragraph, printable, short_path, warnings};

const NEVER_RAN_SHOWN: usize = 5;

/// In its colour.
pub fn verdict_name(verdict: Verdict) -> String {
    let style = match verdict {
        Verdict::Independent | Verdict::Fixable => GOOD,
        Verdict::Unknown | Verdict::NotRun => CAUTION,
        Verdict::Serial => BAD,
    };
    format!("{style}{}{style:#}", name_of(verdict))
}

pub fn text(record: &Record, found: &Dependencies, options: &Options) -> String {
    let invocation = &record.invocation;
    let mut parts: Vec<_> =
        found.sites.iter().map(|site| Words { invocation, site, options }.text()).collect();
    parts.extend(caveat(found).map(|caveat| format!("{caveat}\n")));
    parts.extend(Some(warnings(invocation, &record.warnings)).filter(|text| !text.is_empty()));
    parts.join("\n")
}

impl Words<'_> {
    fn text(&self) -> String {
        let site = self.site;
        let mut text = paragraph(&format!("{}: ", verdict_name(site.verdict)), &self.headline());
        text.extend(self.statistics().map(|statistics| format!("  {statistics}\n")));
        for finding in self.findings() {
            text += &format!("\n{}", self.finding_text(&finding));
        }
        text += &self.list(UNOBSERVED, &site.unobserved, usize::MAX);
        text += &self.list(NEVER_RAN, &site.never_ran, NEVER_RAN_SHOWN);
        text.extend(self.inner_loops_command().map(|line| format!("\n{INNER_LOOPS}\n  {line}\n")));
        text
    }

    fn list(&self, title: &str, entries: &[Warning], shown: usize) -> String {
        let mut text =
            if entries.is_empty() { String::new() } else { format!("\n{BOLD}{title}{BOLD:#}\n") };
        for entry in entries.iter().take(shown) {
            let place =
                self.place(entry.file.as_deref().unwrap_or_default(), entry.line.unwrap_or(0));
            text += &match entry.message.strip_prefix("this never ran: ") {
                Some(code) => {
                    let line = format!("  {place}: {}", printable(&code.replace('\t', " ")));
                    line.chars().take(WIDTH.max(place.len() + 30)).collect::<String>() + "\n"
                }
                None => paragraph("  ", &format!("{place}: {}", entry.message)),
            };
        }
        if entries.len() > shown {
            text += &format!("  and {} more, which --format json lists\n", entries.len() - shown);
        }
        text
    }

    pub(crate) fn finding_text(&self, finding: &Finding) -> String {
        let problem = finding.problem;
        let mut text = paragraph("", &finding.title) + &self.excerpts(finding);
        text.extend(finding.notes.iter().map(|note| paragraph("  = note: ", note)));
        for (title, access) in [("source", &problem.source), ("sink", &problem.sink)]
            .into_iter()
            .filter(|(_, access)| self.options.shows_stacks && !access.stack.is_empty())
        {
            text += &format!("  = stack of the {title}:\n");
            for call in &access.stack {
                let place = call
                    .place
                    .as_ref()
                    .map(|at| format!(" at {}", self.place(&at.file, at.line)))
                    .unwrap_or_default();
                text += &paragraph("      ", &format!("{}{place}", call.function));
            }
        }
        text + &paragraph("  = help: ", &finding.help)
    }

    fn excerpts(&self, finding: &Finding) -> String {
        let (problem, (first, second)) = (finding.problem, finding.labels);
        let ends = [(&problem.source, first), (&problem.sink, second)];
        let ends = &ends[usize::from(problem.source.place == problem.sink.place)..];
        let shown = |access: &Access| {
            (
                printable(short_path(self.invocation, &access.place.file)),
                printable(&access.text.replace('\t', "    ")),
            )
        };
        let texts: Vec<_> = ends.iter().map(|(access, _)| shown(access)).collect();
        let snippets = ends.iter().zip(&texts).map(|((access, label), (path, line))| {
            Snippet::source(line.as_str())
                .path(path.as_str())
                .line_start(access.place.line as usize)
                .annotation(AnnotationKind::Primary.span(culprit(problem, line)).label(*label))
        });
        Renderer::styled()
            .term_width(WIDTH)
            .render(&[Group::with_level(Level::NOTE).elements(snippets)])
            + "\n"
    }
}
