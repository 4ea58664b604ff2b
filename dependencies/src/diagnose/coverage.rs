//! Which of a site's code ran, and which did not.

use std::ops::Range;

use advisor_results::Warning;
use advisor_source::{Position, SourceFile};

use super::Case;

use crate::observation::{Conflict, Instruction};
use crate::x86_64::Reach;

fn within<'i>(instructions: &'i [Instruction], positions: &Range<Position>) -> &'i [Instruction] {
    let from = |position| {
        instructions.partition_point(|instruction| instruction.place.position < position)
    };
    &instructions[from(positions.start)..from(positions.end).max(from(positions.start))]
}

impl<'a> Case<'a> {
    /// The instructions of each file that could be parsed, in the order of their places.
    fn files(&self) -> impl Iterator<Item = (&'a SourceFile, &'a [Instruction])> {
        let files =
            self.trace.instructions.chunk_by(|left, right| left.place.file == right.place.file);
        files.filter_map(|instructions| {
            Some((self.sources.get(&instructions[0].place.file)?, instructions))
        })
    }

    /// The places of the instructions that ran in each file, in order.
    pub(super) fn executed(&self) -> Vec<(&'a SourceFile, Vec<Position>)> {
        let ran = |instructions: &[Instruction]| {
            instructions
                .iter()
                .filter(|found| found.has_run)
                .map(|found| found.place.position)
                .collect()
        };
        self.files().map(|(file, instructions)| (file, ran(instructions))).collect()
    }

    /// Whether this place is in the site's own function, yet outside the site.
    fn is_beside_site(&self, file: &SourceFile, position: Position) -> bool {
        self.code.as_ref().is_some_and(|code| {
            std::ptr::eq(code.file(), file)
                && code.function().contains(&position)
                && !code.positions().contains(&position)
        })
    }

    /// The optimiser may move the arithmetic of a later call into the site.
    fn is_called_beside_site(&self, instruction: &Instruction) -> bool {
        instruction.inlined_at.as_ref().is_some_and(|call| {
            self.sources
                .get(&call.file)
                .is_some_and(|file| self.is_beside_site(file, call.position))
        })
    }

    pub(super) fn never_ran(&self) -> Vec<Warning> {
        let mut found = Vec::new();
        let (taken, site) = (self.exits_taken(), &self.trace.place);
        for (line, word) in self
            .code
            .iter()
            .flat_map(|code| code.exits())
            .filter(|(line, _)| taken.iter().all(|exit| exit.0 != *line))
        {
            let message =
                format!("`{word}` can leave the loop early, but never did with this input");
            found.push(Warning::new("exit-not-taken", message).at(&site.file, line));
        }
        for (file, instructions) in self.files() {
            let functions = file.functions();
            let mut reported_to = Position::default();
            for branch in file.branches() {
                let start = branch.positions.start;
                // The optimiser may run a branch's arithmetic and reads ahead of its test.
                let own = within(instructions, &branch.positions);
                let reach = own
                    .iter()
                    .map(|found| found.reach)
                    .max()
                    .filter(|&reach| reach != Reach::Nothing);
                let is_skipped = reach.is_some()
                    && own.iter().all(|found| Some(found.reach) != reach || !found.has_run);
                let function = functions
                    .iter()
                    .rfind(|function| (function.start..function.end).contains(&start));
                let was_near = function.is_some_and(|function| {
                    within(instructions, &(function.start..function.end))
                        .iter()
                        .any(|found| found.has_run && !self.is_called_beside_site(found))
                });
                if is_skipped
                    && was_near
                    && start >= reported_to
                    && !self.is_beside_site(file, start)
                {
                    reported_to = branch.positions.end;
                    let message = format!("this never ran: {}", file.line(branch.line).trim());
                    found.push(
                        Warning::new("branch-not-taken", message)
                            .at(file.path().display().to_string(), branch.line),
                    );
                }
            }
        }
        let is_in_site = |warning: &Warning| {
            let lines = self
                .code
                .as_ref()
                .map(|code| code.positions().start.line..=code.positions().end.line);
            warning.file.as_ref() == Some(&site.file)
                && lines.zip(warning.line).is_some_and(|(lines, line)| lines.contains(&line))
        };
        found.sort_by_key(|warning| {
            (!is_in_site(warning), warning.file.as_ref() != Some(&site.file))
        });
        found
    }

    pub(super) fn assembly(&self) -> Vec<Warning> {
        let mut found = Vec::new();
        for (file, instructions) in self.files() {
            let has_run = |lines: &Range<u32>| {
                instructions
                    .iter()
                    .any(|found| found.has_run && lines.contains(&found.place.position.line))
            };
            let message =
                "the site runs inline assembly, which may keep state that no source shows";
            let pieces = file.assembly().into_iter().filter(has_run);
            found.extend(pieces.map(|lines| {
                Warning::new("inline-assembly", message)
                    .at(file.path().display().to_string(), lines.start)
            }));
        }
        found
    }

    pub(super) fn is_in_assembly(&self, conflict: &Conflict) -> bool {
        self.user_places(&conflict.writer().stack).next().is_some_and(|place| {
            let pieces =
                self.sources.get(&place.file).map(SourceFile::assembly).unwrap_or_default();
            pieces.iter().any(|lines| lines.contains(&place.position.line))
        })
    }

    pub(super) fn inner_loops(&self) -> Vec<u32> {
        let Some(code) = &self.code else { return Vec::new() };
        let own = self
            .files()
            .find(|(file, _)| std::ptr::eq(*file, code.file()))
            .map_or(&[][..], |(_, instructions)| instructions);
        let loops = code.inner_loops().into_iter().filter(|inner| {
            within(own, &(inner.start..inner.end)).iter().any(|found| found.has_run)
        });
        loops.map(|inner| inner.start.line).collect()
    }
}
