//! Gathers conflicts into one problem for each variable and kind.

use std::collections::BTreeMap;

use advisor_results::dependencies::{Access, Cure, Place, Problem, ProblemKind, Remedy};
use advisor_source::Route;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::Case;
use super::libraries::is_in_library;
use super::naming::Named;
use crate::conflicts::links::Role;
use crate::observation::{End, Memory, Origin};

impl<'a> Case<'a> {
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

        let mut found: BTreeMap<_, Vec<(&Named, Cure)>> = BTreeMap::new();
        for group in members.values() {
            for (kind, one, cure) in self.judge_group(group) {
                let field = one
                    .routes
                    .first()
                    .map(Route::written_as)
                    .filter(|name| name.starts_with("self."));
                found.entry((one.variable.as_str(), field, kind)).or_default().push((one, cure));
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
