//! Dependences for a terminal: the verdict, then each problem in the user's own source.

use advisor_results::dependencies::{
    Access, Dependencies, Problem, ProblemKind, Remedy, Site, Verdict,
};
use advisor_results::{Invocation, Record, Warning};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::{Options, name_of, remedies};
use crate::text::{
    BAD, BOLD, CAUTION, GOOD, WIDTH, count, counted, next_command, paragraph, printable,
    short_path, warnings,
};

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
        found.sites.iter().map(|site| Writer { invocation, site, options }.site()).collect();
    if found
        .sites
        .iter()
        .any(|site| matches!(site.verdict, Verdict::Independent | Verdict::Fixable))
    {
        parts.push("A verdict holds for the input that ran.\n".into());
    }
    parts.extend(Some(warnings(invocation, &record.warnings)).filter(|text| !text.is_empty()));
    parts.join("\n")
}

struct Writer<'a> {
    invocation: &'a Invocation,
    site: &'a Site,
    options: &'a Options<'a>,
}

/// What happens at a problem's source and at its sink.
fn labels(problem: &Problem) -> (&'static str, &'static str) {
    match problem.kind {
        ProblemKind::Raw if problem.with_parent => {
            ("a task writes", "the site reads it before the task is joined")
        }
        ProblemKind::War | ProblemKind::Waw if problem.with_parent => {
            ("a task uses it", "the site overwrites it before the task is joined")
        }
        ProblemKind::Raw => ("one task writes", "read after another task wrote it"),
        ProblemKind::War => ("one task reads", "written after another task read it"),
        ProblemKind::Waw => ("one task writes", "written after another task wrote it"),
        ProblemKind::EarlyExit => ("", "the loop is left early"),
        ProblemKind::SequentialIterator => ("changed here", "the next item depends on the last"),
        ProblemKind::InconsistentLockUse => ("used here", "used with no lock in common"),
        ProblemKind::LockHierarchyViolation => ("taken second here", "taken in the opposite order"),
        ProblemKind::DanglingLock => ("", "still held when its task ends"),
        ProblemKind::MissingSiteEnd | ProblemKind::MissingTaskEnd => ("", "never ended"),
        ProblemKind::MissingTaskBegin => ("", "a task ends here that never began"),
    }
}

impl Writer<'_> {
    fn place(&self, file: &str, line: u32) -> String {
        printable(&format!("{}:{line}", short_path(self.invocation, file)))
    }

    fn headline(&self) -> String {
        let site = self.site;
        let name = format!("`{}` ({})", site.name, self.place(&site.file, site.line));
        let mut variables: Vec<_> = site
            .problems
            .iter()
            .map(|problem| (problem.cure.remedy() == Remedy::None, &problem.site_variable))
            .collect();
        variables.dedup();
        let list = |is_hopeless: bool| {
            let chosen = variables.iter().filter(|variable| variable.0 == is_hopeless);
            chosen.map(|(_, variable)| format!("`{variable}`")).collect::<Vec<_>>().join(", ")
        };
        match site.verdict {
            Verdict::NotRun => {
                format!("{name} never ran; give the program an input that reaches it")
            }
            Verdict::Serial => {
                format!("{name} cannot run in parallel as it is, because of {}", list(true))
            }
            Verdict::Unknown => format!("this run cannot tell whether {name} is safe"),
            Verdict::Fixable => {
                format!("{name} can run in parallel after a change to {}", list(false))
            }
            Verdict::Independent => format!("no task of {name} touched what another wrote"),
        }
    }

    fn site(&self) -> String {
        let site = self.site;
        let mut text = paragraph(&format!("{}: ", verdict_name(site.verdict)), &self.headline());
        if site.instances > 0 {
            let cut = if site.truncated { ", before the trace ended" } else { "" };
            text += &format!(
                "  {} in {}{cut}\n",
                counted(site.tasks, "task"),
                counted(site.instances, "instance")
            );
        }
        let is_about_data = |problem: &Problem| problem.kind <= ProblemKind::Waw;
        for problems in site.problems.chunk_by(|a, b| {
            (&a.site_variable, &a.variable) == (&b.site_variable, &b.variable)
                && a.cure == b.cure
                && is_about_data(a)
                && is_about_data(b)
        }) {
            text += &format!("\n{}", self.problems(problems));
        }
        text += &self.list("Not observed:", &site.unobserved, usize::MAX);
        text += &self.list(
            "Never ran with this input, so not checked:",
            &site.never_ran,
            NEVER_RAN_SHOWN,
        );
        if site.verdict == Verdict::Serial && !site.inner_loops.is_empty() {
            let places = site
                .inner_loops
                .iter()
                .map(|line| format!("{}:{line}", short_path(self.invocation, &site.file)));
            let words: Vec<_> = places.flat_map(|place| ["--loop".to_owned(), place]).collect();
            let words: Vec<_> =
                ["dependencies"].into_iter().chain(words.iter().map(String::as_str)).collect();
            text += &format!(
                "\nAn inner loop may still be parallel:\n  {}\n",
                next_command(self.invocation, &words)
            );
        }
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

    /// The problems of one variable, with the source of the first.
    fn problems(&self, problems: &[Problem]) -> String {
        let problem = &problems[0];
        let kinds: Vec<_> = problems
            .iter()
            .map(|problem| {
                format!("{} ({})", name_of(problem.kind), counted(problem.count, "time"))
            })
            .collect();
        let alias = if problem.variable == problem.site_variable {
            String::new()
        } else {
            format!(", written as `{}`", problem.variable)
        };
        let accepted = if self.options.accepts(self.site, problem) { ", accepted" } else { "" };
        let mut text = paragraph(
            "",
            &format!("`{}`{alias}{accepted}: {}", problem.site_variable, kinds.join(", ")),
        );
        text += &self.excerpts(problem);
        if let (Some(distance), Some([first, second])) = (problem.distance, problem.example) {
            let apart = format!(
                "tasks as little as {} apart, first {} and {}",
                count(distance.into()),
                count(first.into()),
                count(second.into())
            );
            text += &paragraph("  = note: ", &apart);
        }
        if let Some(place) = &problem.allocated_at {
            text += &paragraph(
                "  = note: ",
                &format!("allocated at {}", self.place(&place.file, place.line)),
            );
        }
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
        text + &paragraph("  = help: ", &remedies::help(problem, self.site.language))
    }

    fn excerpts(&self, problem: &Problem) -> String {
        let (first, second) = labels(problem);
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
            let name = problem.variable.as_str();
            let is_word = |c: char| c.is_alphanumeric() || c == '_';
            let stands_alone = |&at: &usize| {
                !line[..at].ends_with(is_word) && !line[at + name.len()..].starts_with(is_word)
            };
            let found = line
                .match_indices(name)
                .map(|(at, _)| at)
                .find(stands_alone)
                .map(|at| at..at + name.len());
            let span = found.unwrap_or(line.len() - line.trim_start().len()..line.len());
            Snippet::source(line.as_str())
                .path(path.as_str())
                .line_start(access.place.line as usize)
                .annotation(AnnotationKind::Primary.span(span).label(*label))
        });
        Renderer::styled()
            .term_width(WIDTH)
            .render(&[Group::with_level(Level::NOTE).elements(snippets)])
            + "\n"
    }
}
