//! The most valuable loop that is still serial: what it would gain, what is in the way, and what to do.

use advisor_results::advise::{
    AssumptionKind, DoubtCause, Failure, Loop, Obstacle, Outcome, WayOn,
};
use advisor_results::dependencies::{Problem, ProblemKind, Remedy, Verdict};

use super::Report;
use super::patch::{candidate, failed};
use super::words::list;
use crate::suitability::times;
use crate::text::{next_command, short_path};

/// A loop with a way forward leads if it would save this much of what the best one would.
const NEARLY_AS_MUCH: f64 = 0.5;
const MOST_CONFLICTS: usize = 8;

pub struct Lead<'a> {
    pub found: &'a Loop,
    pub prize: String,
    pub obstacles: Vec<String>,
    /// The remedies that are known, for whoever changes it by hand.
    pub help: Vec<String>,
    pub next: String,
    pub command: Option<String>,
    /// A diff that was neither built nor checked.
    pub draft: Option<&'a str>,
}

fn saving(found: &Loop) -> f64 {
    found.predicted_speedup.map_or(0.0, |speedup| 1.0 - 1.0 / speedup)
}

/// Its tasks conflict, and no longer trace would tell on what.
pub(super) fn is_too_large(found: &Loop) -> bool {
    found.trace.iter().flat_map(|site| &site.unobserved).any(|gap| gap.code == "too-large")
}

impl<'a> Report<'a> {
    /// The loops around this one, innermost first.
    pub(super) fn around(&self, found: &'a Loop) -> impl Iterator<Item = &'a Loop> + use<'a> {
        let loops = &self.found.loops;
        let outer = |inner: &&'a Loop| inner.within.map(|index| &loops[index]);
        std::iter::successors(Some(found), outer).skip(1).take(loops.len())
    }

    fn is_stuck(&self, found: &'a Loop) -> bool {
        let is_inside =
            |inner: &'a Loop, outer: &'a Loop| self.around(inner).any(|it| std::ptr::eq(it, outer));
        let patched = || self.found.loops.iter().filter(|other| other.is_patched());
        let threaded: f64 =
            patched().filter(|&it| is_inside(it, found)).map(|it| it.total_percent).sum();
        let holds_patch =
            threaded > found.total_percent / 2.0 || patched().any(|it| is_inside(found, it));
        matches!(found.outcome, Outcome::Unsafe | Outcome::ByHand(_) | Outcome::Dropped(_))
            && Self::gains(found)
            && !holds_patch
    }

    pub(super) fn leading_loop(&self) -> Option<&'a Loop> {
        let stuck: Vec<_> = self.found.loops.iter().filter(|found| self.is_stuck(found)).collect();
        let best = stuck.iter().map(|found| saving(found)).reduce(f64::max)?;
        let promise = |found: &Loop| match (&found.way_on, found.verdict()) {
            _ if found.outcome == Outcome::Dropped(Failure::NotFaster) => 1,
            (Some(way), _) if way.accepts.is_empty() => 3,
            (_, Verdict::Serial) => 0,
            _ if is_too_large(found) => 0,
            _ => 2,
        };
        let worthy = stuck.into_iter().filter(|found| saving(found) >= NEARLY_AS_MUCH * best);
        worthy.rev().max_by_key(|found| (promise(found), (saving(found) * 20.0) as u32))
    }

    /// The start of the headline, if the leading loop would gain more than the patch does.
    pub(super) fn greater_prize(&self) -> Option<String> {
        let (found, patch) = (self.leading_loop()?, self.found.patch.as_ref()?);
        (found.predicted_speedup? > patch.measured_speedup).then(|| {
            let place = self.place(&found.file, found.line);
            format!(
                "{:.0}% of the time is still serial, at {place}; elsewhere ",
                found.total_percent
            )
        })
    }

    pub fn lead(&self) -> Option<Lead<'a>> {
        let found = self.leading_loop()?;
        let prize = format!(
            "{} takes {:.0}% of the time. On {} threads it would make the program {} as fast.",
            self.place(&found.file, found.line),
            found.total_percent,
            self.found.threads,
            times(found.predicted_speedup?)
        );
        let (next, command) = self.next_step(found);
        let draft = match &found.outcome {
            Outcome::ByHand(Obstacle::Elsewhere { draft } | Obstacle::Manifest { draft }) => {
                Some(draft.as_str())
            }
            _ => None,
        };
        let is_by_hand = found.way_on.is_none() && found.attempts.is_empty() && draft.is_none();
        let help = if is_by_hand && found.verdict() != Verdict::Serial {
            self.remedies(found)
        } else {
            Vec::new()
        };
        Some(Lead { found, prize, obstacles: self.obstacles(found), help, next, command, draft })
    }

    /// A conflict with no remedy, with its lines.
    pub(super) fn conflict(&self, problem: &Problem) -> String {
        let [source, sink] =
            [&problem.source, &problem.sink].map(|end| self.place(&end.place.file, end.place.line));
        let name = match problem.full_name() {
            "(unnamed)" | "" => format!("what `{}` writes", problem.source.text.trim()),
            name => format!("`{name}`"),
        };
        match problem.kind {
            ProblemKind::EarlyExit => format!("{name} leaves it early ({sink})"),
            ProblemKind::SequentialIterator => format!("{name} decides what comes next ({source})"),
            ProblemKind::Raw if source == sink => {
                format!("each iteration needs {name} from the one before ({sink})")
            }
            ProblemKind::Raw => {
                format!("one iteration writes {name} ({source}), and a later one reads it ({sink})")
            }
            _ => format!("the order of the writes to {name} matters ({sink})"),
        }
    }

    fn obstacles(&self, found: &Loop) -> Vec<String> {
        let site = found.trace.as_ref();
        let mut hopeless: Vec<&Problem> = Vec::new();
        // A change that was tried had a way round those.
        for problem in
            site.iter().flat_map(|site| &site.problems).filter(|_| found.attempts.is_empty())
        {
            let is_known = hopeless.iter().any(|known| known.full_name() == problem.full_name());
            hopeless
                .extend((problem.cure.remedy() == Remedy::None && !is_known).then_some(problem));
        }
        let rest: Vec<_> = hopeless
            .iter()
            .skip(MOST_CONFLICTS)
            .map(|problem| format!("`{}`", problem.full_name()))
            .collect();
        let mut all: Vec<_> =
            hopeless.iter().take(MOST_CONFLICTS).map(|problem| self.conflict(problem)).collect();
        all.extend((!rest.is_empty()).then(|| format!("likewise {}", list(&rest))));
        let gaps = site.iter().flat_map(|site| &site.unobserved).filter(|gap| {
            found.verdict() != Verdict::Serial && (gap.code == "too-large" || !is_too_large(found))
        });
        all.extend(gaps.map(|gap| match gap.file.as_deref().zip(gap.line) {
            Some((file, line)) => format!("{} ({})", gap.message, self.place(file, line)),
            None => gap.message.clone(),
        }));
        let mut shown_line = None;
        match &found.outcome {
            Outcome::ByHand(obstacle) => {
                if let Obstacle::Doubt(doubt) = obstacle {
                    shown_line = Some(doubt.line);
                }
                all.push(self.obstacle(found, obstacle));
            }
            Outcome::Dropped(failure) => all.push(failed(failure)),
            _ => {}
        }
        let unproven = found.way_on.iter().flat_map(|way| &way.assumptions).filter(|assumption| {
            assumption.kind == AssumptionKind::Trusted
                && Some(assumption.line) != shown_line
                && !assumption.names.is_empty()
        });
        all.extend(unproven.map(|assumption| {
            format!(
                "Advisor cannot prove `{}` safe ({})",
                assumption.names[0],
                self.place(&assumption.file, assumption.line)
            )
        }));
        all.extend(self.tried(found));
        all
    }

    fn options_for(&self, found: &Loop, way: &WayOn) -> (String, Option<String>) {
        let place = format!("{}:{}", short_path(&self.record.invocation, &found.file), found.line);
        let (mut words, mut conditions) = (vec!["advise"], Vec::new());
        words.extend(self.found.options.iter().map(String::as_str));
        if way.splits_generator {
            words.push("--split-generator");
            conditions.push("other random numbers will do".to_owned());
        }
        if way.trusts {
            words.extend(["--trust", &place]);
            conditions.push("you know that the iterations are independent".into());
        }
        words.extend(way.accepts.iter().flat_map(|name| ["--accept", name]));
        let names: Vec<_> = way.accepts.iter().map(|name| format!("`{name}`")).collect();
        conditions
            .extend((!names.is_empty()).then(|| format!("no result depends on {}", list(&names))));
        let otherwise =
            if names.is_empty() { "" } else { "Threads need another algorithm here. But " };
        let word = if names.is_empty() { "If" } else { "if" };
        let sentence = format!(
            "{otherwise}{word} {}, say so. The patch is still built, compared and timed",
            list(&conditions)
        );
        (sentence, Some(next_command(&self.record.invocation, &words)))
    }

    fn next_step(&self, found: &Loop) -> (String, Option<String>) {
        let invocation = &self.record.invocation;
        let again = |options: &[&str]| {
            let given = self.found.options.iter().map(String::as_str);
            let words: Vec<_> =
                ["advise"].into_iter().chain(given).chain(options.iter().copied()).collect();
            Some(next_command(invocation, &words))
        };
        let tried = candidate(found).map(|attempt| {
            next_command(invocation, &["verify", "--patch", short_path(invocation, &attempt.path)])
        });
        let by_hand = Some(next_command(invocation, &["verify", "--since", "HEAD"]));
        let is_cut = found.trace.as_ref().is_some_and(|site| site.truncated)
            && found.verdict() == Verdict::Unknown
            && !is_too_large(found)
            && match &found.outcome {
                Outcome::ByHand(Obstacle::Doubt(doubt)) => {
                    matches!(doubt.cause, DoubtCause::NeverRan | DoubtCause::DataSubscript)
                }
                outcome => !matches!(outcome, Outcome::ByHand(_)),
            };
        let (sentence, command) = match (&found.way_on, &found.outcome) {
            (Some(way), _) => return self.options_for(found, way),
            (
                _,
                Outcome::ByHand(
                    Obstacle::Elsewhere { .. }
                    | Obstacle::Manifest { .. }
                    | Obstacle::DormantDirective,
                ),
            ) => ("Make that change, and run again", again(&[])),
            (_, Outcome::Dropped(Failure::NotFaster)) => {
                ("To see where its threads wait, and to time it again", tried)
            }
            (_, Outcome::Dropped(Failure::Output { .. })) => (
                "If that difference is only rounding, allow it; --ignore-lines leaves out whole lines",
                again(&["--tolerance", "1e-3"]),
            ),
            _ if tried.is_some() => ("Mend that diff, and check it", tried),
            _ if is_cut => (
                "Give the trace more time",
                again(&["--time-limit", &format!("{:.0}s", self.found.trace_limit_s * 10.0)]),
            ),
            _ if found.verdict() == Verdict::Serial => (
                "Threads need another algorithm here, in which no iteration waits for another. Check such a change with",
                by_hand,
            ),
            _ => ("Thread it by hand, and check the change with", by_hand),
        };
        (sentence.into(), command)
    }
}
