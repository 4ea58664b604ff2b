//! The sentences of the advice, which every format lays out in its own way.

use advisor_results::Language;
use advisor_results::advise::{
    AssumptionKind, Doubt, DoubtCause, Failure, Loop, Obstacle, Outcome, Patch,
};
use advisor_results::dependencies::{Cure, Remedy, Storage, Verdict};
use advisor_results::suitability::Combined;

use super::Report;
use super::patch::{comparisons, failed, some_of, unchecked_clause};
use crate::dependencies::Options;
use crate::dependencies::words::Words;
use crate::suitability::times;
use crate::text::{counted, seconds, short_path};

/// A loop that takes less than this each time cannot repay waking a thread.
const BRIEF_S: f64 = 50e-6;

pub const DRAFT: &str = "this draft was neither built nor checked";

/// What to do about a loop that is worth threading, and is not in the patch.
pub struct Steps<'a> {
    pub why: String,
    pub help: Vec<String>,
    /// A diff that was neither built nor checked.
    pub draft: Option<&'a str>,
}

pub fn list(items: &[String]) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}

impl<'a> Report<'a> {
    pub fn place(&self, file: &str, line: u32) -> String {
        format!("{}:{line}", short_path(&self.record.invocation, file))
    }

    pub(super) fn gains(found: &Loop) -> bool {
        found.predicted_speedup.is_some_and(|speedup| speedup >= 1.05)
    }

    /// The answer: a word or two, and a sentence.
    pub fn headline(&self) -> (&'static str, String) {
        let has = |test: fn(&Loop) -> bool| self.found.loops.iter().any(test);
        match &self.found.patch {
            Some(patch) => {
                let loops = self
                    .found
                    .loops
                    .iter()
                    .filter(|found| matches!(found.outcome, Outcome::Patched { .. }));
                let (measured, predicted) =
                    (times(patch.measured_speedup), times(patch.predicted_speedup));
                (
                    "patch",
                    format!(
                        "{}threading {} makes the program {measured} as fast on {} threads (predicted: {predicted}){}",
                        self.greater_prize().unwrap_or_default(),
                        counted(loops.count() as u64, "loop"),
                        self.found.threads,
                        unchecked_clause(&patch.evidence)
                    ),
                )
            }
            None if self.found.was_interrupted
                || has(|found| found.outcome == Outcome::Undecided) =>
            {
                ("no patch", "Advisor stopped before it had one".into())
            }
            None if self
                .leading_loop()
                .and_then(|found| found.way_on.as_ref())
                .is_some_and(|way| way.accepts.is_empty()) =>
            {
                ("no patch", "threads would gain here, but Advisor needs your word first".into())
            }
            None if has(|found| matches!(found.outcome, Outcome::ByHand(_))) => {
                ("no patch", "threads would gain here, but the change must be made by hand".into())
            }
            None if has(
                |found| matches!(&found.outcome, Outcome::Dropped(failure) if *failure != Failure::NotFaster),
            ) =>
            {
                ("no patch", "every change that was tried failed its checks".into())
            }
            None if has(|found| {
                found.outcome == Outcome::Unsafe
                    && found.verdict() != Verdict::Serial
                    && Self::gains(found)
            }) =>
            {
                (
                    "no patch",
                    "this run cannot tell whether the loops that would gain are safe".into(),
                )
            }
            None if has(|found| matches!(found.outcome, Outcome::Dropped(_))) => {
                ("no patch", "no change that was tried made the program faster here".into())
            }
            None if has(|found| {
                found.outcome == Outcome::NotTimed && found.total_percent >= 10.0
            }) =>
            {
                ("no patch", "a loop that matters could not be timed".into())
            }
            None if has(|found| found.verdict() == Verdict::Serial && Self::gains(found)) => (
                "no patch",
                "nothing here is worth threading as it is: the loops that would gain are serial"
                    .into(),
            ),
            None => ("no patch", "nothing here is worth threading".into()),
        }
    }

    /// Why the loop is in the patch or not, in a few words.
    pub fn reason(&self, found: &Loop) -> String {
        let line_of = |other: usize| {
            let other = &self.found.loops[other];
            if other.file == found.file {
                format!("line {}", other.line)
            } else {
                self.place(&other.file, other.line)
            }
        };
        let problems = found.trace.iter().flat_map(|site| &site.problems);
        match &found.outcome {
            Outcome::Patched { form } => form.trim_start_matches("#pragma omp ").to_owned(),
            Outcome::Undecided => "not reached".into(),
            Outcome::AlreadyParallel => "already runs on several threads".into(),
            Outcome::NotTimed => "could not be timed".into(),
            Outcome::Inside(other) => format!("inside the loop at {}", line_of(*other)),
            Outcome::Around(other) => format!("the loop at {} gains more", line_of(*other)),
            Outcome::TooLittleGain => match self.timed(found).map(|site| {
                (site.serial_s / site.instances.max(1) as f64, site.tasks / site.instances.max(1))
            }) {
                Some((each, _)) if each < BRIEF_S => {
                    format!("too short: each run of it takes {}", seconds(each))
                }
                Some((_, ..2)) => "one iteration at a time".into(),
                _ => "too little to gain".into(),
            },
            Outcome::Unsafe => match (
                problems.clone().find(|problem| problem.cure.remedy() == Remedy::None),
                found.verdict(),
            ) {
                (Some(problem), Verdict::Serial) => self.conflict(problem),
                (_, Verdict::NotRun) => "the traced run did not reach it".into(),
                _ => match found.trace.as_ref().and_then(first_gap) {
                    Some(gap) if gap.code == "too-large" => {
                        "its tasks conflict, in more code than Advisor can follow".into()
                    }
                    Some(gap) if gap.code == "limit" => {
                        "too few iterations fit in the trace's time".into()
                    }
                    Some(gap) => {
                        gap.message.split([':', ';']).next().unwrap_or_default().to_owned()
                    }
                    None => "the trace could not see all of it".into(),
                },
            },
            Outcome::ByHand(_) => "to be changed by hand".into(),
            Outcome::Dropped(Failure::NotFaster) => "dropped: no faster".into(),
            Outcome::Dropped(_) => "dropped: it failed a check".into(),
        }
    }

    fn doubt(&self, doubt: &Doubt) -> String {
        let what = match doubt.cause {
            DoubtCause::NeverRan => {
                "never ran with this input, and would touch what the tasks share; run again with an input that reaches it"
            }
            DoubtCause::DataSubscript => {
                "picks its element by the data, so with another input two tasks could pick the same; make sure that they cannot"
            }
            DoubtCause::ThreadLocal => {
                "uses a thread-local variable, of which other threads have their own; pass its value instead"
            }
            DoubtCause::Throws => {
                "may throw, and an exception that leaves a parallel loop ends the program; catch it inside the loop"
            }
            DoubtCause::MayInsert => {
                "inserts a key that it does not find, which would race; look it up with `find`"
            }
            DoubtCause::Offset => {
                "reads the array that the loop writes, at a distance that may be too short with another input; make sure that the two parts cannot overlap"
            }
            DoubtCause::Overlap => {
                "may touch the same memory as another pointer of the loop, since the program can make them share a block; give them separate blocks"
            }
            DoubtCause::Order => {
                "changes shared state in a way that depends on the order of the iterations"
            }
            DoubtCause::Library => {
                "prints, or calls a library that keeps state, so the order of the calls matters; move it out of the loop"
            }
            DoubtCause::Unresolved => {
                "runs code that Advisor cannot read, such as assembly or a function that libclang did not parse"
            }
            DoubtCause::TooLarge => "calls more code than Advisor can follow",
            DoubtCause::Steers => "changes what the loop goes through, or when it ends",
            DoubtCause::Ends => {
                "may end the program while later iterations have already run; note the event in a variable, and act on it after the loop"
            }
            DoubtCause::OtherElement => {
                "reads an element that a task which was not traced may write"
            }
        };
        format!("`{}` ({}) {what}", doubt.code, self.place(&doubt.file, doubt.line))
    }

    pub(super) fn obstacle(&self, found: &Loop, obstacle: &Obstacle) -> String {
        match obstacle {
            Obstacle::Form => "Advisor knows no parallel form for the way in which this loop advances; write it as a plain `for` over a range or a slice, and run again".into(),
            Obstacle::DormantDirective => "it has an OpenMP directive already, which does nothing until the build has -fopenmp".into(),
            Obstacle::Exit { word, line } => format!("`{word}` on line {line} can leave it early, and on threads later iterations would already have run"),
            Obstacle::Remedy { variable } => format!("Advisor cannot write the remedy for `{variable}`"),
            Obstacle::ScratchSize { variable } => format!("each thread needs its own `{variable}`, and Advisor cannot tell how to make one"),
            Obstacle::Subscript { variable } => format!("each task writes its own elements of `{variable}`, but not one element or row that its counter picks; split `{variable}` with `par_chunks_mut`, or return the values and store them afterwards"),
            Obstacle::Generator { variable } => format!("all iterations draw from the random generator `{variable}`; --split-generator gives each its own stream, which changes the numbers"),
            Obstacle::Doubt(doubt) => self.doubt(doubt),
            Obstacle::Rejected { message } if message.contains("between threads") => format!("the compiler rejects the rewrite: {message}; use `Arc` for `Rc`, a `Mutex` or an atomic for a cell, and `+ Sync` on a `dyn` or generic type"),
            Obstacle::Rejected { message } if message.contains("omp") && message.contains("find") => format!("the compiler has no OpenMP library ({message}); install libomp-dev"),
            Obstacle::Rejected { message } => format!("the compiler rejects the rewrite: {message}"),
            Obstacle::Elsewhere { .. } if found.file.contains("/registry/src/") || found.file.contains("/git/checkouts/") => "it is in a dependency; copy that package into this folder, name the copy under [patch] in Cargo.toml, and run again".into(),
            Obstacle::Elsewhere { .. } => "its file is outside the working folder; run again from a folder above it".into(),
            Obstacle::Manifest { .. } => "the build has no rayon; build with cargo, and add rayon to its dependencies".into(),
        }
    }

    /// The remedy for each variable, with those that share one together.
    pub(super) fn remedies(&self, found: &Loop) -> Vec<String> {
        let options = Options::default();
        let words = |site| Words { invocation: &self.record.invocation, site, options: &options };
        let findings = found.trace.iter().flat_map(|site| words(site).findings());
        let mut groups: Vec<(String, Vec<String>)> = Vec::new();
        for finding in findings {
            let (problem, place) = (finding.problem, &finding.problem.sink.place);
            let name =
                format!("`{}` ({})", problem.full_name(), self.place(&place.file, place.line));
            let is_temporary = problem.cure == (Cure::Private { keeps_last: false })
                && problem.storage == Storage::Variable;
            let help = if is_temporary {
                "only a temporary: declare it inside the loop".into()
            } else {
                finding.help
            };
            match groups.iter_mut().find(|(known, _)| *known == help) {
                Some((_, names)) => names.extend((!names.contains(&name)).then_some(name)),
                None => groups.push((help, vec![name])),
            }
        }
        groups.iter().map(|(help, names)| format!("{}: {help}", list(names))).collect()
    }

    pub fn steps(&self, found: &'a Loop) -> Option<Steps<'a>> {
        let (site, mut help) = (found.trace.as_ref(), self.remedies(found));
        let (why, draft) = match &found.outcome {
            Outcome::ByHand(
                obstacle @ (Obstacle::Elsewhere { draft } | Obstacle::Manifest { draft }),
            ) => (self.obstacle(found, obstacle), Some(draft.as_str())),
            // Until the doubt is settled, a directive alone would be wrong.
            Outcome::ByHand(obstacle @ Obstacle::Doubt(_)) => {
                (self.obstacle(found, obstacle), None)
            }
            Outcome::ByHand(obstacle) => {
                help.push(match found.language {
                    Language::Rust => {
                        "then take its items with `par_iter` or `into_par_iter`".into()
                    }
                    _ => "then put `#pragma omp parallel for` above it, and build with -fopenmp"
                        .into(),
                });
                help.extend(self.tried(found));
                (self.obstacle(found, obstacle), None)
            }
            Outcome::Dropped(failure) => {
                return Some(Steps { why: failed(failure), help: self.tried(found), draft: None });
            }
            Outcome::Unsafe if Self::gains(found) && found.verdict() == Verdict::Unknown => {
                let gap = first_gap(site?)?;
                let is_cut = site?.truncated.then(|| "trace it whole, with a smaller input in --trace-args or a longer --time-limit".to_owned());
                return Some(Steps {
                    why: format!(
                        "{} ({})",
                        gap.message,
                        self.place(gap.file.as_deref()?, gap.line?)
                    ),
                    help: is_cut.into_iter().collect(),
                    draft: None,
                });
            }
            _ => return None,
        };
        Some(Steps { why, help, draft })
    }

    /// What the patch was checked on, and what it was not.
    pub fn assurances(&self, patch: &Patch) -> Vec<String> {
        let patched: Vec<_> = self.found.loops.iter().filter(|found| found.is_patched()).collect();
        let assumptions = || patched.iter().flat_map(|found| &found.assumptions);
        let is_split =
            assumptions().any(|assumption| assumption.kind == AssumptionKind::OtherNumbers);
        let mut lines = comparisons(&patch.evidence, is_split);
        let mut assumed: Vec<(String, Vec<String>)> = Vec::new();
        for assumption in assumptions() {
            let message = super::assumption_message(assumption);
            let place = self.place(&assumption.file, assumption.line);
            match assumed.iter_mut().find(|(known, _)| *known == message) {
                Some((_, places)) => places.extend((!places.contains(&place)).then_some(place)),
                None => assumed.push((message, vec![place])),
            }
        }
        for found in patched.iter().filter(|found| !found.guards.is_empty()) {
            let place = self.place(&found.file, found.line);
            lines.push(format!("{place} runs serially unless `{}`.", found.guards.join(" && ")));
        }
        lines.extend(assumed.iter().map(|(message, places)| {
            format!("The patch assumes that {message} ({}).", some_of(places, "place").join(", "))
        }));
        let changed: Vec<_> = patched
            .iter()
            .flat_map(|found| &found.interface_changes)
            .map(|name| format!("`{name}`"))
            .collect();
        if !changed.is_empty() {
            lines.push(format!(
                "It changes the public interface of {}, which may break the code of others.",
                list(&changed)
            ));
        }
        let sampled =
            patched.iter().filter(|found| found.trace.as_ref().is_some_and(|site| site.truncated));
        let sampled: Vec<_> = sampled.map(|found| self.place(&found.file, found.line)).collect();
        if !sampled.is_empty() {
            lines.push(format!(
                "For the iterations of {} that were not traced, the patch rests on the source.",
                list(&some_of(&sampled, "loop"))
            ));
        }
        lines.push("The checks hold for the input that ran: test the patch on others too.".into());
        lines
    }

    /// A sentence for each loop that could be threaded, on the thread counts that the user named.
    pub fn predictions(&self) -> Vec<String> {
        let sentence = |(found, gains): (&Loop, &Vec<Combined>)| {
            let could_be_threaded = matches!(
                found.outcome,
                Outcome::Patched { .. } | Outcome::ByHand(_) | Outcome::TooLittleGain
            );
            let gains: Vec<_> = gains
                .iter()
                .map(|gain| format!("{} on {}", times(gain.program_speedup), gain.threads))
                .collect();
            let place = self.place(&found.file, found.line);
            (could_be_threaded && !gains.is_empty())
                .then(|| format!("{place} is predicted to give {} threads.", list(&gains)))
        };
        self.found.loops.iter().zip(&self.what_ifs).filter_map(sentence).collect()
    }
}

/// A longer trace would help only if nothing else is in the way.
pub(super) fn first_gap(
    site: &advisor_results::dependencies::Site,
) -> Option<&advisor_results::Warning> {
    let is_for_want_of_time = |code: &str| ["limit", "one-task", "no-task"].contains(&code);
    site.unobserved.iter().min_by_key(|gap| is_for_want_of_time(&gap.code))
}
