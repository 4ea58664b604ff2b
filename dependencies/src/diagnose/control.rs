//! Problems in how a site runs rather than in what it touches: exits, iterators, annotations.

use advisor_plan::{Advance, Analysis};
use advisor_results::dependencies::{Access, Cure, Problem, ProblemKind, Remedy};

use super::Case;
use crate::observation::{MarkPlace, Misuse};

pub(super) fn problem(
    kind: ProblemKind,
    variable: &str,
    cure: Cure,
    [source, sink]: [Access; 2],
    count: u64,
) -> Problem {
    Problem {
        kind,
        variable: variable.to_owned(),
        site_variable: variable.to_owned(),
        is_element: false,
        path: variable.to_owned(),
        storage: Default::default(),
        is_float: false,
        cure,
        source,
        sink,
        count,
        distance: None,
        example: None,
        with_parent: false,
        allocated_at: None,
    }
}

impl Case<'_> {
    fn on_line(&self, line: u32) -> [Access; 2] {
        [(); 2].map(|()| self.at(&self.trace.place.file, line))
    }

    /// The line and the keyword of each exit that was taken, with how often.
    pub(super) fn exits_taken(&self) -> Vec<(u32, String, u64)> {
        if self.code.as_ref().is_some_and(|code| code.is_bounded_chain()) {
            return Vec::new();
        }
        let exits = self.code.as_ref().map(|code| code.exits()).unwrap_or_default();
        let describe = |(&line, &count): (&u32, &u64)| {
            // These leave no mark of their own.
            let unmarked = || {
                exits
                    .iter()
                    .find(|(_, word)| !["break", "return", "goto", "?"].contains(&word.as_str()))
            };
            let known = exits.iter().find(|(at, _)| *at == line).or_else(unmarked).cloned();
            let (line, word) = known.unwrap_or((self.trace.place.line, "exit".to_owned()));
            (line, word, count)
        };
        self.trace.early_exits.iter().map(describe).collect()
    }

    pub(super) fn add_control_problems(
        &self,
        analysis: Option<&Analysis>,
        problems: &mut Vec<Problem>,
    ) {
        let is_sequential = |problem: &Problem| problem.kind == ProblemKind::SequentialIterator;
        let mut traced: Vec<_> =
            problems.extract_if(.., |problem| is_sequential(problem)).collect();
        let sequential = analysis.and_then(|analysis| match analysis.advance() {
            Advance::Sequential(culprit) => Some((analysis.cursor_name(culprit), culprit.line())),
            _ => None,
        });
        let written = sequential.map(|(variable, line)| {
            problem(
                ProblemKind::SequentialIterator,
                &variable,
                Cure::CollectItems,
                self.on_line(line),
                self.trace.tasks,
            )
        });
        // A loop has one way of advancing, however many variables take part in it.
        let header =
            self.code.as_ref().map_or(self.trace.place.line, |code| code.positions().start.line);
        traced
            .iter_mut()
            .for_each(|problem| problem.sink = self.at(&self.trace.place.file, header));
        traced.extend(written);
        problems
            .extend(traced.into_iter().min_by_key(|problem| problem.cure.remedy() != Remedy::None));

        for (line, word, count) in self.exits_taken() {
            problems.push(problem(
                ProblemKind::EarlyExit,
                &word,
                Cure::None,
                self.on_line(line),
                count,
            ));
        }
        for state in analysis
            .iter()
            .filter(|_| self.trace.most_tasks > 1)
            .flat_map(|analysis| analysis.accumulators())
        {
            let cure = state.cure();
            let count = self.trace.tasks.saturating_sub(self.trace.instances);
            let found =
                problem(ProblemKind::Raw, &state.variable, cure, self.on_line(state.line), count);
            problems.push(Problem { distance: Some(1), example: Some([0, 1]), ..found });
        }
        for misuse in &self.trace.misuses {
            let (kind, places) = match misuse {
                Misuse::MissingSiteEnd(place) => (ProblemKind::MissingSiteEnd, [place, place]),
                Misuse::MissingTaskEnd(place) => (ProblemKind::MissingTaskEnd, [place, place]),
                Misuse::MissingTaskBegin(place) => (ProblemKind::MissingTaskBegin, [place, place]),
                Misuse::DanglingLock(place) => (ProblemKind::DanglingLock, [place, place]),
                Misuse::LockOrder([first, second]) => {
                    (ProblemKind::LockHierarchyViolation, [first, second])
                }
                Misuse::UnknownFrame(_) => continue,
            };
            let name =
                if places[0].name.is_empty() { "lock" } else { places[0].name.trim_matches('"') };
            problems.push(problem(
                kind,
                name,
                Cure::None,
                places.map(|MarkPlace { file, line, .. }| self.at(file, *line)),
                1,
            ));
        }
    }
}
