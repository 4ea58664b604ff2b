//! Gives each race its variable and its remedy.

use advisor_plan::Analysis;
use advisor_plan::evidence::{self, Evidence, LiveOut, Memory};
use advisor_results::dependencies::{Combination, Cure, Problem, ProblemKind, Storage};
use advisor_source::tree::{Kind, Node, Shape};

use super::afterwards;
use super::sorting::Race;
use crate::conflicts::links::LinkKind;
use crate::diagnose::Case;
use crate::diagnose::control::problem;
use crate::observation::{self, Conflict};

fn combination(assignment: Node) -> Option<Combination> {
    let target = assignment.child(0)?;
    let spelled_out = assignment.child(1).filter(|value| {
        value.kind() == Kind::Binary && value.children().any(|part| part.is_same_as(target))
    });
    Some(match spelled_out.filter(|_| assignment.name().is_empty()).unwrap_or(assignment).name() {
        "+" | "-" | "++" | "--" => Combination::Sum,
        "*" => Combination::Product,
        "&" => Combination::BitAnd,
        "|" => Combination::BitOr,
        "^" => Combination::BitXor,
        _ => return None,
    })
}

impl<'a> Case<'a> {
    /// The statement that makes a conflict's write.
    fn writing_statement(&self, conflict: &Conflict) -> Option<Node<'a>> {
        let (file, position) = *self.frames(&conflict.writer().stack).first()?;
        let is_call = !conflict.writer().library_frames().is_empty();
        let acts = |node: &Node| {
            node.kind() == Kind::Assign
                || is_call && matches!(node.kind(), Kind::Call | Kind::MethodCall)
        };
        let near = file.nodes_near(position);
        // The address is surer than the line, which may be that of the next statement.
        let by_address = || {
            let Memory::Variable(name) = self.memory(conflict) else { return None };
            let is_target = |node: &Node| node.kind() == Kind::Name && node.name() == name;
            let assignments = near
                .first()?
                .function()
                .descendants()
                .filter(is_target)
                .filter_map(Node::assignment);
            assignments.min_by_key(|assignment| assignment.line().abs_diff(position.line))
        };
        by_address().or_else(|| near.iter().copied().find(acts))
    }

    fn written(&self, conflict: &Conflict) -> Option<Node<'a>> {
        self.writing_statement(conflict)?.children().find_map(Node::root)
    }

    pub(super) fn written_name(&self, conflict: &Conflict) -> String {
        match (self.memory(conflict), self.written(conflict)) {
            (Memory::LibraryState(function), _) => function,
            (_, Some(mention)) => mention.variable_name(),
            (Memory::Variable(name), _) => name,
            _ => "(unnamed)".into(),
        }
    }

    /// The races of one loop, or of the rest of a region. `of_region` are all the region's.
    pub(super) fn races(
        &self,
        races: &[Race<'a>],
        of_region: &[Race<'a>],
        is_loop: bool,
    ) -> Vec<Problem> {
        let (between_iterations, mut others): (Vec<Race>, Vec<Race>) = races
            .iter()
            .partition(|(_, pairing)| is_loop && pairing.is_within_part && self.code.is_some());
        let mut problems = Vec::new();
        if let Some(code) = self.code.clone().filter(|_| !between_iterations.is_empty()) {
            let conflicts: Vec<_> =
                between_iterations.iter().map(|(conflict, _)| *conflict).collect();
            let mut evidence = self.evidence(&conflicts, true);
            for (conflict, (_, pairing)) in evidence.conflicts.iter_mut().zip(&between_iterations) {
                if pairing.is_on_stack && conflict.memory == Memory::Other {
                    conflict.memory = Memory::Frame;
                }
            }
            evidence.live_outs = self.presumed_live_outs(&evidence, &conflicts);
            let analysis = Analysis::new(code, self.sources.index, &evidence);
            let findings = analysis.findings();
            let is_explained =
                |index: &usize| findings.iter().any(|finding| finding.conflicts.contains(index));
            others.extend(
                (0..conflicts.len())
                    .filter(|index| !is_explained(index))
                    .map(|index| between_iterations[index]),
            );
            problems = self.variable_problems(&analysis, &conflicts);
            // The race itself says as much.
            problems.retain(|problem| problem.kind != ProblemKind::InconsistentLockUse);
        }
        // A variable that every thread sets before the loop needs a clause, and no barrier helps.
        let outside_loops = of_region.iter().filter(|(_, pairing)| pairing.in_loop.is_none());
        let related: Vec<_> = others.iter().chain(outside_loops).copied().collect();
        for race in &others {
            let found = self.race_by_its_lines(race, &related, is_loop);
            match problems
                .iter_mut()
                .find(|known| (known.kind, &known.variable) == (found.kind, &found.variable))
            {
                Some(known) => known.count += found.count,
                None => problems.push(found),
            }
        }
        problems.sort_by_key(|problem| {
            (problem.site_variable.clone(), problem.variable.clone(), problem.kind)
        });
        problems
    }

    /// The trace ends with its region, so the source must tell what is read after the loop.
    fn presumed_live_outs(&self, evidence: &Evidence, conflicts: &[&Conflict]) -> Vec<LiveOut> {
        let live_out = |(conflict, known): (&&Conflict, &evidence::Conflict)| {
            let (site, mention) = (self.code.as_ref()?.node, self.written(conflict)?);
            let is_always_written =
                !mention.is_within(site) || !afterwards::may_be_skipped(mention, site);
            afterwards::is_read_after(mention, site).then(|| LiveOut {
                write: known.writer().frames.clone(),
                by_last_task: is_always_written,
                was_read: true,
            })
        };
        conflicts.iter().zip(&evidence.conflicts).filter_map(live_out).collect()
    }

    /// For a race that no loop's analysis accounts for.
    fn race_by_its_lines(
        &self,
        &(conflict, pairing): &Race<'a>,
        all: &[Race<'a>],
        is_loop: bool,
    ) -> Problem {
        let name = self.written_name(conflict);
        let mut ends = [&conflict.source, &conflict.sink].map(|end| self.access(&end.stack));
        if let Some(statement) = self.writing_statement(conflict) {
            let stack = &conflict.writer().stack;
            for (access, _) in ends
                .iter_mut()
                .zip(conflict.ends())
                .filter(|(_, (end, writes))| *writes && end.stack == *stack)
            {
                let at = self.at(&statement.file.path().display().to_string(), statement.line());
                (access.place, access.text) = (at.place, at.text);
            }
        }
        let kind = match conflict.kind {
            LinkKind::ReadAfterWrite => ProblemKind::Raw,
            LinkKind::WriteAfterRead => ProblemKind::War,
            _ => ProblemKind::Waw,
        };
        let is_with_itself = |(other, pairing): &&Race| {
            other.kind == LinkKind::WriteAfterWrite
                && pairing.is_within_part
                && self.written_name(other) == name
        };
        let overwrite =
            all.iter().find(is_with_itself).and_then(|(other, _)| self.writing_statement(other));
        let mention = self.written(conflict);
        let is_scalar = mention.is_some_and(|mention| {
            mention.assignment().is_some() && mention.shape() != Shape::Record
        });
        let is_own_text = mention
            .zip(self.code.as_ref())
            .is_some_and(|(mention, code)| mention.function() == code.node.function());
        let cure = match overwrite.map(|statement| (statement, combination(statement))) {
            _ if matches!(self.memory(conflict), Memory::LibraryState(_)) => Cure::HiddenState,
            _ if pairing.is_within_part
                && (conflict.source.is_locked || conflict.sink.is_locked) =>
            {
                Cure::Lock
            }
            Some((_, Some(combination))) => Cure::Reduction(combination),
            Some((statement, None))
                if is_scalar
                    && statement
                        .descendants()
                        .filter(|part| mention.is_some_and(|mention| part.names(mention)))
                        .count()
                        == 1 =>
            {
                Cure::Private { keeps_last: false }
            }
            Some(_) if !is_loop => Cure::Lock,
            _ if is_loop && pairing.is_within_part => Cure::Recurrence,
            _ => Cure::Barrier,
        };
        let storage = match mention {
            _ if is_scalar && is_own_text => Storage::Variable,
            Some(mention) if is_scalar && mention.local().is_none() => Storage::Global,
            _ => Storage::Indirect,
        };
        let site_variable = match &conflict.memory {
            observation::Memory::Variable(announced) => announced.clone(),
            _ => name.clone(),
        };
        Problem {
            path: site_variable.clone(),
            site_variable,
            is_element: mention.is_some_and(|mention| mention.place().is_indexed),
            storage,
            ..problem(kind, &name, cure, ends, conflict.count)
        }
    }
}
