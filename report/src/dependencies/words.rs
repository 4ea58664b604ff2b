//! The sentences about a site and its problems, which every format lays out in its own way.

use std::ops::Range;

use advisor_results::Invocation;
use advisor_results::dependencies::{Dependencies, Problem, ProblemKind, Remedy, Site, Verdict};

use super::{Options, name_of, remedies};
use crate::text::{count, counted, next_command, printable, short_path};

pub const UNOBSERVED: &str = "Not observed:";
pub const NEVER_RAN: &str = "Never ran with this input, so not checked:";
pub const INNER_LOOPS: &str = "An inner loop may still be parallel:";

pub struct Words<'a> {
    pub invocation: &'a Invocation,
    pub site: &'a Site,
    pub options: &'a Options<'a>,
}

/// The problems of one variable.
pub struct Finding<'a> {
    pub problems: &'a [Problem],
    /// The first of them, which stands for all.
    pub problem: &'a Problem,
    pub title: String,
    /// What happens at the source and at the sink.
    pub labels: (&'static str, &'static str),
    pub notes: Vec<String>,
    pub help: String,
}

/// What must be said of any verdict that sounds like a promise.
pub fn caveat(found: &Dependencies) -> Option<&'static str> {
    let is_promise = |site: &Site| matches!(site.verdict, Verdict::Independent | Verdict::Fixable);
    found.sites.iter().any(is_promise).then_some("A verdict holds for the input that ran.")
}

/// The bytes of `line` to point at: the problem's variable, or else all the code.
pub fn culprit(problem: &Problem, line: &str) -> Range<usize> {
    let name = problem.variable.as_str();
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let stands_alone = |&at: &usize| {
        !line[..at].ends_with(is_word) && !line[at + name.len()..].starts_with(is_word)
    };
    let found = line.match_indices(name).map(|(at, _)| at).find(stands_alone);
    found.map_or(line.len() - line.trim_start().len()..line.len(), |at| at..at + name.len())
}

pub fn labels(problem: &Problem) -> (&'static str, &'static str) {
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
        ProblemKind::OrderDependence => ("", "items get here in an order that varies"),
        ProblemKind::DanglingLock => ("", "still held when its task ends"),
        ProblemKind::MissingSiteEnd | ProblemKind::MissingTaskEnd => ("", "never ended"),
        ProblemKind::MissingTaskBegin => ("", "a task ends here that never began"),
    }
}

impl<'a> Words<'a> {
    pub fn place(&self, file: &str, line: u32) -> String {
        printable(&format!("{}:{line}", short_path(self.invocation, file)))
    }

    /// What follows the verdict's name.
    pub fn headline(&self) -> String {
        let site = self.site;
        let name = format!("`{}` ({})", site.name, self.place(&site.file, site.line));
        let mut variables: Vec<_> = site
            .problems
            .iter()
            .map(|problem| (problem.cure.remedy() == Remedy::None, problem.full_name()))
            .collect();
        variables.dedup();
        let list = |is_hopeless: bool| {
            let chosen = variables.iter().filter(|variable| variable.0 == is_hopeless);
            chosen.map(|(_, variable)| format!("`{variable}`")).collect::<Vec<_>>().join(", ")
        };
        match site.verdict {
            Verdict::Serial | Verdict::Fixable | Verdict::Unknown
                if site.directive.is_some() && !variables.is_empty() =>
            {
                let names = variables.iter().map(|(_, variable)| format!("`{variable}`"));
                format!("{name} has a race on {}", names.collect::<Vec<_>>().join(", "))
            }
            Verdict::Independent if site.directive.is_some() => format!("{name} has no race"),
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

    pub fn statistics(&self) -> Option<String> {
        let Site { tasks, instances, truncated, .. } = *self.site;
        let cut = if truncated { ", before the trace ended" } else { "" };
        (instances > 0).then(|| {
            format!("{} in {}{cut}", counted(tasks, "task"), counted(instances, "instance"))
        })
    }

    pub fn findings(&self) -> Vec<Finding<'a>> {
        let is_about_data = |problem: &Problem| problem.kind <= ProblemKind::Waw;
        let groups = self.site.problems.chunk_by(|a, b| {
            (a.full_name(), &a.variable) == (b.full_name(), &b.variable)
                && a.cure == b.cure
                && is_about_data(a)
                && is_about_data(b)
        });
        groups.map(|problems| self.finding(problems)).collect()
    }

    fn finding(&self, problems: &'a [Problem]) -> Finding<'a> {
        let problem = &problems[0];
        let kind = |problem: &Problem| match problem.kind {
            ProblemKind::OrderDependence => name_of(problem.kind),
            kind => format!("{} ({})", name_of(kind), counted(problem.count, "time")),
        };
        let kinds = problems.iter().map(kind).collect::<Vec<_>>().join(", ");
        let alias = if problem.variable == problem.site_variable {
            String::new()
        } else {
            format!(", written as `{}`", problem.variable)
        };
        let accepted = if self.options.accepts(self.site, problem) { ", accepted" } else { "" };
        let apart = problem.distance.zip(problem.example).map(|(distance, [first, second])| {
            let [distance, first, second] = [distance, first, second].map(|n| count(n.into()));
            format!("first between tasks {first} and {second}; the nearest are {distance} apart")
        });
        let allocated = problem.allocated_at.as_ref();
        let allocated =
            allocated.map(|at| format!("allocated at {}", self.place(&at.file, at.line)));
        Finding {
            problems,
            problem,
            title: format!("`{}`{alias}{accepted}: {kinds}", problem.full_name()),
            labels: labels(problem),
            notes: apart.into_iter().chain(allocated).collect(),
            help: remedies::help(problem, self.site.language),
        }
    }

    /// The command that checks the loops inside a serial site.
    pub fn inner_loops_command(&self) -> Option<String> {
        let site = self.site;
        let file = short_path(self.invocation, &site.file);
        let places: Vec<_> = site.inner_loops.iter().map(|line| format!("{file}:{line}")).collect();
        let options = places.iter().flat_map(|place| ["--loop", place]);
        let words: Vec<_> = ["dependencies"].into_iter().chain(options).collect();
        (site.verdict == Verdict::Serial && !places.is_empty())
            .then(|| next_command(self.invocation, &words))
    }
}
