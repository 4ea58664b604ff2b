//! Turns what a trace saw into problems, remedies and a verdict.

mod control;
mod coverage;
mod evidence;
mod libraries;
pub mod openmp;
mod sources;
mod variables;

use advisor_plan::Analysis;
use advisor_plan::evidence::Evidence;
use advisor_program::Marked;
use advisor_results::dependencies::{Dependencies, Problem, ProblemKind, Remedy, Site, Verdict};
use advisor_results::{Language, Warning};
use advisor_source::{Index, MarkedSite, SiteCode, language_of};

use crate::observation::{Conflict, MarkPlace, Misuse, Observation, SiteTrace};
use crate::trace::Plan;
use sources::Sources;

/// Of each site, for reports that show it.
const STORED_LINES: usize = 80;

/// One site, with all that is known about it.
struct Case<'a> {
    trace: &'a SiteTrace,
    /// Absent if its annotation was not found in the source.
    code: Option<SiteCode<'a>>,
    sources: &'a Sources<'a>,
}

pub fn diagnose(
    observation: &Observation,
    plan: &Plan,
    marked: &Marked,
    index: Option<&Index>,
) -> (Dependencies, Vec<Evidence>, Vec<Warning>) {
    let names = sources::names(observation, plan);
    let own = if index.is_none() { sources::index(&names, marked) } else { Default::default() };
    let sources = Sources { names, index: index.unwrap_or(&own) };
    let (mut warnings, mut found) = (Vec::new(), Vec::new());
    for trace in &observation.sites {
        let code = plan.site(&trace.place).and_then(|site| {
            sources.index.site_code(trace.place.file.as_ref(), site).into_iter().next()
        });
        let case = Case { trace, code, sources: &sources };
        let conflicts = case.conflicts();
        let is_whole = observation.stopped_at.is_none()
            && observation.failures.is_empty()
            && !observation.has_gaps;
        warnings.extend(case.warnings());
        let (mut site, evidence) = case.site(&conflicts, is_whole);
        let certain: Vec<_> = conflicts.iter().copied().filter(|it| it.is_certain).collect();
        if certain.len() < conflicts.len() && verdict(&site) == Verdict::Serial {
            site = case.site(&certain, is_whole).0;
            if verdict(&site) != Verdict::Serial {
                let message = "tasks may conflict, in a part of them that was not traced whole";
                site.unobserved.push(Warning::new("untraced-tasks", message));
            }
        }
        found.push((site, evidence));
    }
    for (file, marked) in &marked.files {
        let has_run = |site: &&MarkedSite| {
            observation
                .sites
                .iter()
                .filter_map(|trace| plan.site(&trace.place).filter(|_| *file == trace.place.file))
                .any(|ran| ran == *site)
        };
        for site in marked.sites.iter().filter(|site| !has_run(site)) {
            let place = MarkPlace {
                name: site.name.clone(),
                file: file.display().to_string(),
                line: site.line,
            };
            let mut unseen = empty_site(&place);
            let reason = site.refusal.as_ref().map(|reason| {
                Warning::new("not-traced", format!("the site could not be traced: {reason}"))
            });
            unseen.unobserved.extend(reason.map(|warning| warning.at(&place.file, place.line)));
            found.push((unseen, Evidence::default()));
        }
    }
    let gaps = gaps(observation);
    found.iter_mut().for_each(|(site, _)| settle(site, &gaps));
    found.sort_by(|(left, _), (right, _)| (&left.file, left.line).cmp(&(&right.file, right.line)));
    if let Some(task) = &observation.orphan_task {
        warnings.push(
            Warning::new(
                "task-outside-site",
                "a task began while no site was open, and was ignored",
            )
            .at(&task.file, task.line),
        );
    }
    if found.is_empty() {
        let advice = "the program has no sites; choose a loop with --loop FILE:LINE (`advisor survey` shows which), or mark one with `advisor annotate`";
        warnings.push(Warning::new("no-sites", advice));
        warnings.extend(gaps);
    }
    let (sites, evidence) = found.into_iter().unzip();
    (Dependencies { sites }, evidence, warnings)
}

/// What stopped a trace may have hidden instances of any site.
fn gaps(observation: &Observation) -> Vec<Warning> {
    let stop = observation
        .stopped_at
        .as_ref()
        .map(|limit| Warning::new("limit", format!("the trace stopped at {limit}")));
    let failures = observation.failures.iter().map(|failure| {
        Warning::new("trace-failed", format!("a thread could not be traced: {failure}"))
    });
    let sample = (observation.has_gaps && stop.is_none())
        .then(|| Warning::new("limit", "the trace was of a sample of the tasks"));
    stop.into_iter().chain(sample).chain(failures).collect()
}

fn settle(site: &mut Site, gaps: &[Warning]) {
    site.truncated |= !gaps.is_empty();
    site.unobserved.extend(gaps.iter().cloned());
    for warning in &mut site.unobserved {
        (warning.file, warning.line) = (
            warning.file.take().or_else(|| Some(site.file.clone())),
            warning.line.or(Some(site.line)),
        );
    }
    site.unobserved.sort();
    site.unobserved.dedup();
    site.verdict = verdict(site);
}

fn verdict(site: &Site) -> Verdict {
    match (site.instances, site.unobserved.is_empty()) {
        (0, true) => Verdict::NotRun,
        _ if site.problems.iter().any(|problem| problem.cure.remedy() == Remedy::None) => {
            Verdict::Serial
        }
        (_, false) => Verdict::Unknown,
        _ if site.problems.is_empty() => Verdict::Independent,
        _ => Verdict::Fixable,
    }
}

fn empty_site(place: &MarkPlace) -> Site {
    Site {
        name: place.name.trim_matches('"').to_owned(),
        file: place.file.clone(),
        line: place.line,
        language: language_of(place.file.as_ref()).unwrap_or(Language::C),
        verdict: Verdict::NotRun,
        instances: 0,
        tasks: 0,
        problems: Vec::new(),
        unobserved: Vec::new(),
        never_ran: Vec::new(),
        truncated: false,
        is_sample: false,
        inner_loops: Vec::new(),
        lines: Default::default(),
        directive: None,
    }
}

impl Case<'_> {
    fn site(&self, conflicts: &[&Conflict], is_whole: bool) -> (Site, Evidence) {
        let evidence = self.evidence(conflicts, is_whole);
        let analysis =
            self.code.clone().map(|code| Analysis::new(code, self.sources.index, &evidence));
        let site = self.judge(analysis.as_ref(), conflicts);
        drop(analysis);
        (site, evidence)
    }

    fn judge(&self, analysis: Option<&Analysis>, conflicts: &[&Conflict]) -> Site {
        let trace = self.trace;
        let mut problems: Vec<Problem> = analysis
            .map(|analysis| self.variable_problems(analysis, conflicts))
            .unwrap_or_default();
        self.add_control_problems(analysis, &mut problems);
        problems.sort_by_key(|problem| {
            (
                problem.cure.remedy() != Remedy::None,
                problem.site_variable.clone(),
                problem.variable.clone(),
                problem.kind,
            )
        });
        let mut site = Site {
            instances: trace.instances,
            tasks: trace.tasks,
            problems,
            unobserved: [trace.unobserved.clone(), self.assembly(), self.blind_spots()].concat(),
            never_ran: self.never_ran(),
            truncated: trace.is_truncated,
            is_sample: trace.has_gaps,
            inner_loops: self.inner_loops(),
            ..empty_site(&trace.place)
        };
        site.unobserved.extend(libraries::unknown_library_calls(&trace.conflicts));
        if analysis.is_some_and(Analysis::is_incomplete) && !site.problems.is_empty() {
            site.problems.retain(|problem| {
                problem.kind > ProblemKind::SequentialIterator
                    || problem.kind == ProblemKind::EarlyExit
            });
            site.unobserved.push(Warning::new("too-large", "tasks conflict, and the site calls more code than Advisor can follow to tell on what; try a loop inside it"));
        }
        site.language = self.code.as_ref().map_or(site.language, |code| code.file().language());
        if let Some(code) = &self.code {
            let lines =
                (code.positions().start.line..=code.positions().end.line).take(STORED_LINES);
            site.lines = lines.map(|line| (line, code.file().line(line))).collect();
        }
        site
    }

    /// Why this run cannot support a promise, apart from what the tracer itself reports.
    fn blind_spots(&self) -> Vec<Warning> {
        let mut found = Vec::new();
        match self.trace.most_tasks {
            0 => found.push(Warning::new(
                "no-task",
                "the site ran no task; mark its tasks, or give it an input that has some",
            )),
            1 => found.push(Warning::new(
                "one-task",
                "no instance of the site had more than one task; give it a larger input",
            )),
            _ => {}
        }
        for misuse in &self.trace.misuses {
            if let Misuse::UnknownFrame(place) = misuse {
                let message = "variables in registers could not be watched here; begin and end the annotation in one function and outside a Rust macro's definition, or use --loop";
                found.push(Warning::new("unknown-frame", message).at(&place.file, place.line));
            }
        }
        if self.code.is_none() && self.trace.conflicts.iter().any(Conflict::is_race) {
            found.push(Warning::new("no-source", "tasks conflict, and the site's source was not found, so it cannot be told on what; write the annotation in a function's own text"));
        }
        if let Some(error) = self.code.as_ref().and_then(SiteCode::parse_error) {
            found.push(Warning::new("parse-error", format!("libclang could not read all of the function, so variables may have gone unwatched: {error}")));
        }
        found
    }

    fn warnings(&self) -> Vec<Warning> {
        let place = &self.trace.place;
        let vouched = self.trace.is_vouched_for.then(|| {
            Warning::new("uses-annotation", "conflicts on memory that an annotation calls a reduction or an induction are left out").at(&place.file, place.line)
        });
        let mut counts = std::collections::BTreeMap::new();
        for (stack, count) in &self.trace.watched {
            let at = self.access(stack).place;
            *counts.entry((at.file, at.line)).or_insert(0) += count;
        }
        let watched = counts.into_iter().map(|((file, line), count)| {
            Warning::new("memory-watch", format!("observed memory was accessed {count} times here"))
                .at(file, line)
        });
        vouched.into_iter().chain(watched).collect()
    }
}
