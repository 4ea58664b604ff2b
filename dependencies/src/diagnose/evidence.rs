//! Puts a site's trace into the terms that a plan is made from.

use advisor_plan::evidence::{self, Actor, Coverage, Evidence, Frames, Link};

use super::Case;
use super::libraries::{
    entry_function, is_gathering, is_in_library, is_input, is_no_problem, is_output,
};
use crate::conflicts::links::{LinkKind, Role};
use crate::observation::{Conflict, End, Memory, StackFrame};
use crate::x86_64::Reach;

impl<'a> Case<'a> {
    /// Those that the parallel version would suffer from.
    pub(super) fn conflicts(&self) -> Vec<&'a Conflict> {
        let is_chain = self.code.as_ref().is_some_and(|code| code.is_chain());
        let mut is_in_assembly = self.assembly_test();
        let matters = |conflict: &&Conflict| {
            let [_, (sink, writes)] = conflict.ends();
            !(is_no_problem(conflict)
                || is_in_assembly(conflict)
                || is_chain && is_gathering(sink, writes))
        };
        self.trace.conflicts.iter().filter(matters).collect()
    }

    pub(super) fn evidence(&self, conflicts: &[&Conflict], has_ended: bool) -> Evidence {
        let mut coverage = Coverage::default();
        for found in &self.trace.instructions {
            let file =
                coverage.0.entry(self.sources.name(&found.place.file).to_owned()).or_default();
            let (position, has_run) = (found.place.position, found.has_run);
            let is_beside_site = self.is_called_beside_site(found);
            file.push(evidence::Instruction {
                position,
                acts: found.reach == Reach::WritesOrCalls,
                has_run,
                is_beside_site,
            });
            // A test that ran shows that the code around it did, as a store would.
            file.extend(found.guard.iter().map(|guard| evidence::Instruction {
                position: guard.position,
                acts: true,
                has_run: true,
                is_beside_site,
            }));
        }
        coverage.0.values_mut().for_each(|file| file.sort());
        let live_outs = self.trace.live_outs.iter().map(|live| evidence::LiveOut {
            write: self.places(&live.write),
            by_last_task: live.by_last_task,
            was_read: live.read.is_some(),
        });
        Evidence {
            conflicts: conflicts.iter().map(|conflict| self.conflict(conflict)).collect(),
            live_outs: live_outs.collect(),
            coverage,
            iterator_types: self.trace.iterator_types.clone(),
            is_whole: has_ended && !self.trace.is_truncated,
        }
    }

    fn places(&self, stack: &[StackFrame]) -> Frames {
        self.user_places(stack)
            .map(|place| (self.sources.name(&place.file).to_owned(), place.position))
            .collect()
    }

    fn end(&self, end: &End) -> evidence::End {
        evidence::End {
            frames: self.places(&end.stack),
            library: end.library_frames().iter().map(|frame| frame.function.clone()).collect(),
            actor: match end.role {
                Role::Task => Actor::Task,
                Role::Advance => Actor::Header,
                Role::Parent => Actor::Parent,
            },
            is_exposed: end.is_exposed,
            is_locked: end.is_locked,
            first_address: end.first_address,
        }
    }

    fn conflict(&self, conflict: &Conflict) -> evidence::Conflict {
        let link = match conflict.kind {
            LinkKind::ReadAfterWrite => Link::ReadAfterWrite,
            LinkKind::WriteAfterRead => Link::WriteAfterRead,
            LinkKind::WriteAfterWrite => Link::WriteAfterWrite,
            LinkKind::AlsoRead => Link::AlsoRead,
            LinkKind::AlsoWritten => Link::AlsoWritten,
        };
        evidence::Conflict {
            link,
            source: self.end(&conflict.source),
            sink: self.end(&conflict.sink),
            memory: self.memory(conflict),
        }
    }

    pub(super) fn memory(&self, conflict: &Conflict) -> evidence::Memory {
        let callee = |end: &End| {
            self.frames(&end.stack).first().and_then(|(file, position)| file.callee_at(*position))
        };
        let ends = conflict.ends().map(|(end, _)| end);
        let prints = ends
            .iter()
            .all(|end| is_in_library(&end.stack) && is_output(end, callee(end).as_deref()));
        let reads_input =
            conflict.kind == LinkKind::ReadAfterWrite && ends.iter().all(|end| is_input(end));
        let function = entry_function(conflict.writer())
            .map(|function| callee(conflict.writer()).unwrap_or_else(|| function.to_owned()));
        match (&conflict.memory, function) {
            (_, Some(function)) if prints => evidence::Memory::Output(function),
            (Memory::Library | Memory::Path, Some(function)) => {
                evidence::Memory::LibraryState(function)
            }
            (_, Some(function)) if reads_input => evidence::Memory::LibraryState(function),
            (Memory::Variable(name) | Memory::Static(name), _) if !name.is_empty() => {
                evidence::Memory::Variable(name.clone())
            }
            (Memory::Other, _) if self.code.as_ref().is_some_and(|code| code.shares_frame()) => {
                evidence::Memory::Frame
            }
            (Memory::Kernel, Some(function)) => evidence::Memory::OpenFile(function),
            _ => evidence::Memory::Other,
        }
    }
}
