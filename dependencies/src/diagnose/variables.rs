//! Gives each finding the lines and the counts of its conflicts.

use advisor_plan::{Analysis, Finding};
use advisor_results::dependencies::{Access, Place, Problem};

use super::Case;
use super::libraries::is_in_library;
use crate::conflicts::links::Role;
use crate::observation::{Conflict, End, Memory, Origin};

fn has_line(end: &End) -> bool {
    let user = end.stack.iter().find(|frame| frame.origin == Origin::User);
    user.and_then(|frame| frame.place.as_ref()).is_some_and(|place| place.position.line != 0)
}

impl Case<'_> {
    pub(super) fn variable_problems(
        &self,
        analysis: &Analysis,
        conflicts: &[&Conflict],
    ) -> Vec<Problem> {
        analysis
            .findings()
            .into_iter()
            .filter_map(|finding| self.problem(finding, conflicts))
            .collect()
    }

    fn problem(&self, finding: Finding, all: &[&Conflict]) -> Option<Problem> {
        let conflicts = || finding.conflicts.iter().map(|&at| all[at]);
        let first = conflicts().max_by_key(|conflict| {
            (has_line(&conflict.source) && has_line(&conflict.sink), conflict.count)
        })?;
        // An instruction that the optimiser made up stands for the statement that writes the variable.
        let blamed = |end: &End| {
            let access = self.access(&end.stack);
            let is_own = self.frames(&end.stack).iter().any(|(file, position)| {
                finding.nodes.iter().any(|node| {
                    std::ptr::eq(node.file, *file)
                        && (node.line()..=node.positions().end.line).contains(&position.line)
                })
            });
            match finding.nodes.first().filter(|_| !is_own && !is_in_library(&end.stack)) {
                Some(node) => Access {
                    stack: access.stack,
                    ..self.at(&node.file.path().display().to_string(), node.line())
                },
                None => access,
            }
        };
        let with_parent = first.sink.role == Role::Parent;
        let allocation = finding.allocation.filter(|_| first.memory == Memory::Other);
        Some(Problem {
            source: blamed(&first.source),
            sink: blamed(&first.sink),
            count: conflicts().map(|conflict| conflict.count).sum(),
            distance: conflicts().map(|conflict| conflict.distance).min().filter(|_| !with_parent),
            example: Some(first.example).filter(|_| !with_parent),
            with_parent,
            allocated_at: allocation.map(|node| Place {
                file: node.file.path().display().to_string(),
                line: node.line(),
            }),
            kind: finding.kind,
            variable: finding.variable,
            site_variable: finding.site_variable,
            is_element: finding.is_element,
            path: finding.path,
            storage: finding.storage,
            is_float: finding.is_float,
            cure: finding.cure,
        })
    }
}
