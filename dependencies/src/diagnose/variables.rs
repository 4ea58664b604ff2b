//! Groups conflicts by the variable that they are about, and finds the remedy for each.

use std::collections::BTreeMap;

use advisor_results::dependencies::{
    Access, Combination, Cure, Place, Problem, ProblemKind, Remedy,
};
use advisor_source::{Operator, Route, Usage};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::Case;
use super::libraries::{entry_function, is_input, is_no_problem, is_output};
use crate::conflicts::links::{LinkKind, Role};
use crate::observation::{Conflict, End, Memory, Origin, Stack};

/// A conflict, with what it is about.
struct Named<'a> {
    conflict: &'a Conflict,
    /// Of its ends that write, the later first.
    routes: Vec<Route<'a>>,
    /// The variable as the site knows it, and the same with its fields.
    variable: String,
    path: String,
    /// What is settled without looking at the variable's uses.
    cure: Option<Cure>,
}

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

fn is_in_library(stack: &Stack) -> bool {
    stack.first().is_none_or(|frame| frame.origin != Origin::User)
}

impl<'a> Case<'a> {
    fn route(&self, stack: &Stack, variable: Option<&str>) -> Option<Route<'a>> {
        let code = self.code.as_ref()?;
        let is_in_site_function =
            stack.iter().filter(|frame| frame.origin == Origin::User).count() == 1;
        let by_name = || {
            code.route_by_name(variable?).filter(|_| is_in_site_function || !is_in_library(stack))
        };
        code.route(&self.frames(stack), is_in_library(stack), variable)
            .filter(|route| route.fits(variable))
            .or_else(by_name)
    }

    fn callee(&self, end: &End) -> Option<String> {
        self.frames(&end.stack).first().and_then(|(file, position)| file.callee_at(*position))
    }

    fn name_all(&self) -> Vec<Named<'a>> {
        let mut routes = FxHashMap::default();
        let mut name = |conflict: &'a Conflict| {
            let held_by = match &conflict.memory {
                Memory::Variable(name) | Memory::Static(name) if !name.is_empty() => {
                    Some(name.as_str())
                }
                _ => None,
            };
            let writers = conflict.ends().into_iter().rev().filter(|(_, writes)| *writes);
            let mut route = |end: &End| {
                routes
                    .entry((end.stack.as_ptr(), held_by))
                    .or_insert_with(|| self.route(&end.stack, held_by))
                    .clone()
            };
            let routes: Vec<_> = writers.filter_map(|(end, _)| route(end)).collect();
            let prints = conflict.ends().iter().all(|(end, _)| {
                is_in_library(&end.stack) && is_output(end, self.callee(end).as_deref())
            });
            let reads_input = conflict.kind == LinkKind::ReadAfterWrite
                && conflict.ends().iter().all(|(end, _)| is_input(end));
            let is_hidden = prints
                || reads_input
                || conflict.memory == Memory::Library
                || (conflict.memory == Memory::Kernel && routes.is_empty());
            if is_hidden && let Some(function) = entry_function(conflict.writer()) {
                let variable =
                    self.callee(conflict.writer()).unwrap_or_else(|| function.to_owned());
                let cure = Some(if prints { Cure::CollectOutput } else { Cure::HiddenState });
                return Named {
                    conflict,
                    routes: Vec::new(),
                    path: format!("{variable}()"),
                    variable,
                    cure,
                };
            }
            let unrouted =
                held_by.and_then(|name| name.rsplit("::").next()).unwrap_or("(unnamed)").to_owned();
            let (variable, path) = routes
                .first()
                .map_or((unrouted.clone(), unrouted), |route| (route.variable(), route.path()));
            Named { conflict, routes, variable, path, cure: None }
        };
        let conflicts = self
            .trace
            .conflicts
            .iter()
            .filter(|conflict| !is_no_problem(conflict) && !self.is_in_assembly(conflict));
        conflicts.map(&mut name).collect()
    }

    pub(super) fn variable_problems(&self) -> Vec<Problem> {
        let named = self.name_all();
        // Two names for one location must be judged together.
        let mut paths = FxHashMap::default();
        let mut groups = UnionFind::new(named.len());
        for (index, one) in named.iter().enumerate() {
            for path in one.routes.iter().map(Route::path).chain([one.path.clone()]) {
                groups.union(index, *paths.entry(path).or_insert(index));
            }
        }
        let mut members: BTreeMap<usize, Vec<&Named>> = BTreeMap::new();
        named
            .iter()
            .enumerate()
            .for_each(|(index, one)| members.entry(groups.find(index)).or_default().push(one));

        let mut found: BTreeMap<(&str, Option<String>, ProblemKind), Vec<(&Named, Cure)>> =
            BTreeMap::new();
        for group in members.values() {
            for (kind, one, cure) in self.judge_group(group) {
                let field = one
                    .routes
                    .first()
                    .map(Route::written_as)
                    .filter(|name| name.starts_with("self."));
                found.entry((&one.variable, field, kind)).or_default().push((one, cure));
            }
        }
        // The name in the writing expression serves, unless there are several or it is taken.
        let spellings = |variable: &str| {
            let routes = named
                .iter()
                .flat_map(|one| &one.routes)
                .filter(move |route| route.variable() == variable);
            routes.map(Route::written_as).collect::<std::collections::BTreeSet<_>>()
        };
        let describe =
            |((variable, _, kind), members): (&(&str, _, ProblemKind), &Vec<(&Named, Cure)>)| {
                let own = spellings(variable);
                let written_as =
                    members.iter().find_map(|(one, _)| one.routes.first()).map(Route::written_as);
                let is_clear = |name: &String| {
                    let is_taken = found.keys().any(|(other, ..)| {
                        other != variable && (other == name || spellings(other).contains(name))
                    });
                    !is_taken && (own.len() == 1 || name.starts_with("self."))
                };
                self.problem(
                    *kind,
                    written_as.filter(is_clear).unwrap_or_else(|| (*variable).to_owned()),
                    members,
                )
            };
        found.iter().filter_map(describe).collect()
    }

    /// The problems that the conflicts on one location amount to.
    fn judge_group<'n>(&self, group: &[&'n Named<'a>]) -> Vec<(ProblemKind, &'n Named<'a>, Cure)> {
        let routes: Vec<_> = group.iter().flat_map(|one| one.routes.iter().cloned()).collect();
        let usage =
            self.code.as_ref().map_or(Usage::Other, |code| code.usage(&routes, &self.executed()));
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
            let first = self.frames(&end.stack).into_iter().next();
            self.code
                .as_ref()
                .zip(first)
                .is_none_or(|(code, (file, position))| code.reads_beside(file, position, routes))
        };
        let is_only_updated = !group.is_empty()
            && group
                .iter()
                .all(|one| !one.routes.is_empty() || is_in_library(&one.conflict.writer().stack))
            && !reads().any(reads_beside);
        let is_placed_by_parent =
            conflicts().all(|conflict| conflict.writer().role == Role::Parent);
        match usage {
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

    fn problem(
        &self,
        kind: ProblemKind,
        variable: String,
        members: &[(&Named<'a>, Cure)],
    ) -> Option<Problem> {
        let has_line = |end: &End| {
            end.stack.iter().find(|frame| frame.origin == Origin::User).is_some_and(|frame| {
                frame.place.as_ref().is_some_and(|place| place.position.line != 0)
            })
        };
        let rank = |(one, cure): &&(&Named, Cure)| {
            (
                cure.remedy() == Remedy::None,
                has_line(&one.conflict.source) && has_line(&one.conflict.sink),
                one.conflict.count,
            )
        };
        let (first, cure) = members.iter().max_by_key(rank)?;
        let (conflict, route) = (first.conflict, first.routes.first());
        // An instruction that the optimiser made up stands for the statement that names the variable.
        let blamed = |end: &End| {
            let access = self.access(&end.stack);
            let is_own = self.frames(&end.stack).first().is_some_and(|(file, position)| {
                route.is_none_or(|route| route.is_mentioned_on(file, position.line))
            });
            match route.map(Route::place).filter(|_| !is_own && !is_in_library(&end.stack)) {
                Some((file, line)) => Access {
                    stack: access.stack,
                    ..self.at(&file.path().display().to_string(), line)
                },
                None => access,
            }
        };
        Some(Problem {
            kind,
            variable,
            site_variable: first.variable.clone(),
            is_element: route.is_some_and(Route::is_element),
            cure: cure.clone(),
            source: blamed(&conflict.source),
            sink: blamed(&conflict.sink),
            count: members.iter().map(|(one, _)| one.conflict.count).sum(),
            distance: members
                .iter()
                .map(|(one, _)| one.conflict.distance)
                .min()
                .filter(|_| conflict.sink.role != Role::Parent),
            example: Some(conflict.example).filter(|_| conflict.sink.role != Role::Parent),
            with_parent: conflict.sink.role == Role::Parent,
            allocated_at: route
                .filter(|_| conflict.memory == Memory::Other)
                .and_then(Route::allocation)
                .map(|(file, line)| Place { file: file.path().display().to_string(), line }),
        })
    }
}
