//! Finds the remedy for the conflicts on one location.

use advisor_results::dependencies::{Combination, Cure, ProblemKind, Remedy};
use advisor_source::{Operator, Route, Usage};

use super::Case;
use super::libraries::{entry_function, is_in_library, passes_through};
use super::naming::Named;
use crate::conflicts::links::{LinkKind, Role};
use crate::observation::{Conflict, End, Memory, Stack};

pub(super) fn combination(operator: Operator) -> Combination {
    match operator {
        Operator::Sum => Combination::Sum,
        Operator::Product => Combination::Product,
        Operator::Min => Combination::Min,
        Operator::Max => Combination::Max,
        Operator::BitAnd => Combination::BitAnd,
        Operator::BitOr => Combination::BitOr,
        Operator::BitXor => Combination::BitXor,
        Operator::And => Combination::And,
        Operator::Or => Combination::Or,
    }
}

fn involves_header(conflict: &Conflict) -> bool {
    conflict.ends().iter().any(|(end, _)| end.role == Role::Advance)
}

impl<'a> Case<'a> {
    /// The problems that the conflicts on one location amount to.
    pub(super) fn judge_group<'n>(
        &self,
        group: &[&'n Named<'a>],
    ) -> Vec<(ProblemKind, &'n Named<'a>, Cure)> {
        let routes: Vec<_> = group.iter().flat_map(|one| one.routes.iter().cloned()).collect();
        let usage =
            self.code.as_ref().map_or(Usage::Other, |code| code.usage(&routes, &self.executed()));
        // A library call that is given the counter writes to something else.
        let is_misnamed = group.iter().any(|one| {
            is_in_library(&one.conflict.writer().stack)
                && !matches!(one.conflict.memory, Memory::Variable(_) | Memory::Static(_))
        });
        let usage = if is_misnamed && usage == Usage::Counter { Usage::Other } else { usage };
        let races = group.iter().copied().filter(|one| one.conflict.is_race());
        let flows_to_header = |one: &&Named| {
            one.conflict.kind == LinkKind::ReadAfterWrite && one.conflict.sink.role == Role::Advance
        };
        let steering = races
            .clone()
            .filter(flows_to_header)
            .max_by_key(|one| one.conflict.source.role == Role::Task);
        let mut problems = Vec::new();
        match (&usage, steering) {
            (Usage::Counter, _) => return Vec::new(),
            (Usage::Walk, _) => {
                return races
                    .take(1)
                    .map(|one| (ProblemKind::SequentialIterator, one, Cure::CollectItems))
                    .collect();
            }
            (_, Some(one)) if one.conflict.source.role == Role::Task => {
                problems.push((ProblemKind::SequentialIterator, one, Cure::TasksSteer))
            }
            (_, Some(one)) => {
                problems.push((ProblemKind::SequentialIterator, one, Cure::CollectItems))
            }
            (_, None) => {}
        }
        // Items that are gathered first are each task's own.
        let is_gathered = steering.is_some() || self.sequential_advance().is_some();
        let is_left = |one: &&Named| !(is_gathered && involves_header(one.conflict));
        let rest: Vec<_> = group.iter().copied().filter(is_left).collect();
        let cure = self.cure(&rest, &routes, usage);
        for one in races.filter(is_left) {
            let kind = match one.conflict.kind {
                LinkKind::ReadAfterWrite => ProblemKind::Raw,
                LinkKind::WriteAfterRead => ProblemKind::War,
                _ => ProblemKind::Waw,
            };
            problems.push((kind, one, cure.clone()));
            if one.conflict.ends().iter().any(|(end, _)| end.is_locked) {
                let commutes = matches!(cure.remedy(), Remedy::Reduction | Remedy::Lock);
                problems.push((
                    ProblemKind::InconsistentLockUse,
                    one,
                    if commutes { Cure::Lock } else { cure.clone() },
                ));
            }
        }
        problems
    }

    fn cure(&self, group: &[&Named<'a>], routes: &[Route<'a>], usage: Usage) -> Cure {
        if let Some(cure) = group
            .iter()
            .filter_map(|one| one.cure.clone())
            .max_by_key(|cure| cure.remedy() == Remedy::None)
        {
            return cure;
        }
        let conflicts = || group.iter().map(|one| one.conflict);
        let of_kind = |kind| conflicts().filter(move |conflict| conflict.kind == kind);
        let reads = || {
            conflicts().flat_map(Conflict::ends).filter(|(_, writes)| !writes).map(|(end, _)| end)
        };
        let reads_beside = |end: &End| {
            // An overloaded `+` reads its operands for the statement that uses it.
            let first = self
                .frames(&end.stack)
                .into_iter()
                .find(|(file, position)| !file.is_in_operator(*position));
            self.code
                .as_ref()
                .zip(first)
                .is_none_or(|(code, (file, position))| code.reads_beside(file, position, routes))
        };
        let is_written_in =
            |parts: &[&str]| conflicts().any(|conflict| passes_through(conflict.writer(), parts));
        // No reference into a Rust map outlives an update of it. So a read whose line the optimiser
        // lost follows a lookup, which is judged by its own line.
        let is_rust_map =
            usage == Usage::Keyed && is_written_in(&["std::collections::", "alloc::collections::"]);
        let follows_lookup = |end: &End| is_rust_map && self.frames(&end.stack).is_empty();
        let is_only_updated = !group.is_empty()
            && group
                .iter()
                .all(|one| !one.routes.is_empty() || is_in_library(&one.conflict.writer().stack))
            && !reads().any(|end| reads_beside(end) && !follows_lookup(end));
        let is_placed_by_parent =
            conflicts().all(|conflict| conflict.writer().role == Role::Parent);
        match usage {
            // Rust's types are known only by the library code that ran.
            Usage::Reduction(_) if is_only_updated && is_written_in(&["string::String"]) => {
                return Cure::CollectAppends;
            }
            Usage::Keyed
                if conflicts().any(|conflict| {
                    entry_function(conflict.writer())
                        .is_some_and(|name| name.contains("Option<T>::insert"))
                }) => {}
            Usage::Reduction(operator) if is_only_updated => {
                return Cure::Reduction(combination(operator));
            }
            Usage::Witness if is_only_updated => return Cure::Reduction(Combination::Witness),
            Usage::Flag if is_only_updated && reads().next().is_none() && !is_placed_by_parent => {
                return Cure::Reduction(Combination::Flag);
            }
            Usage::Appended if is_only_updated => return Cure::CollectAppends,
            Usage::Keyed if is_only_updated => return Cure::Lock,
            Usage::Induction(step) => return Cure::Induction { step },
            // A container reads its own capacity, which does not show in what it holds.
            Usage::Reset
                if of_kind(LinkKind::ReadAfterWrite)
                    .all(|flow| is_in_library(&flow.sink.stack))
                    && reads().any(|end| is_in_library(&end.stack))
                    && of_kind(LinkKind::ReadAfterWrite).next().is_some() =>
            {
                return Cure::Private {
                    keeps_last: self
                        .code
                        .as_ref()
                        .is_some_and(|code| code.is_read_afterwards(&routes[0])),
                };
            }
            _ => {}
        }
        let reads_old_value =
            of_kind(LinkKind::WriteAfterRead).any(|conflict| conflict.source.is_exposed);
        let is_overwritten = of_kind(LinkKind::WriteAfterWrite).next().is_some();
        match (of_kind(LinkKind::ReadAfterWrite).next(), reads_old_value, is_overwritten) {
            (Some(_), ..) | (_, true, true) => Cure::Recurrence,
            _ if conflicts().any(involves_header) => Cure::Recurrence,
            // A snapshot of the pointers would not keep what they point to.
            (_, true, false)
                if is_written_in(&["free", "dealloc", "realloc", "operator delete"]) =>
            {
                Cure::Recurrence
            }
            (_, true, false) => Cure::Copy,
            _ => self.privatised(group, routes),
        }
    }

    /// Each task writes the location before it reads it, so what matters is who reads it afterwards.
    fn privatised(&self, group: &[&Named<'a>], routes: &[Route<'a>]) -> Cure {
        let is_ours = |write: &Stack| {
            group.iter().any(|one| {
                one.conflict.ends().iter().any(|(end, writes)| *writes && end.stack == *write)
            }) || self
                .route(write, None)
                .is_some_and(|route| routes.iter().any(|ours| ours.path() == route.path()))
        };
        let outliving: Vec<_> =
            self.trace.live_outs.iter().filter(|live| is_ours(&live.write)).collect();
        let Some(code) = &self.code else { return Cure::Recurrence };
        let is_scalar = routes.iter().all(|route| !route.is_element());
        let keeps_last = outliving.iter().any(|live| live.read.is_some())
            || (is_scalar && routes.iter().any(|route| code.is_read_afterwards(route)));
        let is_by_chance =
            keeps_last && is_scalar && !routes.iter().any(|route| code.always_takes(route));
        if is_by_chance || outliving.iter().any(|live| !live.by_last_task) {
            Cure::LastWriteIsRead
        } else {
            Cure::Private { keeps_last }
        }
    }
}
