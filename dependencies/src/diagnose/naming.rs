//! Finds the variable that each conflict is about.

use advisor_results::dependencies::Cure;
use advisor_source::Route;
use rustc_hash::FxHashMap;

use super::Case;
use super::libraries::{
    entry_function, is_gathering, is_in_library, is_input, is_no_problem, is_output,
};
use crate::conflicts::links::LinkKind;
use crate::observation::{Conflict, End, Memory, Origin, Stack};

/// A conflict, with what it is about.
pub struct Named<'a> {
    pub conflict: &'a Conflict,
    /// Of its ends that write, the later first.
    pub routes: Vec<Route<'a>>,
    /// The variable as the site knows it, and the same with its fields.
    pub variable: String,
    pub path: String,
    /// What is settled without looking at the variable's uses.
    pub cure: Option<Cure>,
}

impl<'a> Case<'a> {
    pub(super) fn route(&self, stack: &Stack, variable: Option<&str>) -> Option<Route<'a>> {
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

    pub(super) fn name_all(&self) -> Vec<Named<'a>> {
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
                || matches!(conflict.memory, Memory::Library | Memory::Path)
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
        let is_chain = self.code.as_ref().is_some_and(|code| code.is_chain());
        let conflicts = self.trace.conflicts.iter().filter(|conflict| {
            let [_, (sink, writes)] = conflict.ends();
            !(is_no_problem(conflict)
                || self.is_in_assembly(conflict)
                || is_chain && is_gathering(sink, writes))
        });
        conflicts.map(&mut name).collect()
    }
}
