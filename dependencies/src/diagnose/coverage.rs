//! Which of a site's code ran, and which did not.

use std::ops::Range;

use advisor_results::Warning;
use advisor_source::{Position, SourceFile};

use super::Case;

use crate::observation::{Conflict, Instruction, Place};
use crate::x86_64::Reach;

const ASSERTIONS: &[&str] = &["assert", "__assert_fail"];

fn within<'i>(instructions: &'i [Instruction], positions: &Range<Position>) -> &'i [Instruction] {
    let from = |position| {
        instructions.partition_point(|instruction| instruction.place.position < position)
    };
    &instructions[from(positions.start)..from(positions.end).max(from(positions.start))]
}

/// Whether the branch at `positions`, with these instructions, could have run and did not.
fn is_skipped(file: &SourceFile, positions: &Range<Position>, own: &[Instruction]) -> bool {
    // The optimiser may run a branch's arithmetic and reads ahead of its test.
    let reach = own.iter().map(|found| found.reach).max().filter(|&reach| reach != Reach::Nothing);
    let has_acted = own.iter().any(|found| Some(found.reach) == reach && found.has_run);
    // What did not run may be only a rare path inside the branch, such as a failed bounds check.
    // All of a macro has one position, so a test there may be the branch's own condition.
    let has_tested = own.iter().filter_map(|found| found.guard.as_ref()).any(|guard| {
        positions.contains(&guard.position)
            && (guard.is_in_callee || guard.position != positions.start)
    });
    let is_assertion = || {
        own.iter().all(|found| found.place.position == positions.start)
            && file
                .callee_at(positions.start)
                .is_some_and(|name| ASSERTIONS.contains(&name.as_str()))
    };
    reach.is_some() && !has_acted && !has_tested && !is_assertion()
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

    /// Whether this place is in the site's own function, yet outside the site.
    fn is_beside_site(&self, file: &SourceFile, position: Position) -> bool {
        self.code.as_ref().is_some_and(|code| {
            std::ptr::eq(code.file(), file)
                && code.function().contains(&position)
                && !code.positions().contains(&position)
        })
    }

    /// The optimiser may move the arithmetic of a later call into the site.
    pub(super) fn is_called_beside_site(&self, instruction: &Instruction) -> bool {
        instruction.inlined_at.as_ref().is_some_and(|call| {
            self.sources
                .get(&call.file)
                .is_some_and(|file| self.is_beside_site(file, call.position))
        })
    }

    /// Whether an exit that never left the loop was compiled, and is not a `throw` that was caught.
    fn is_untried_exit(&self, line: u32, word: &str) -> bool {
        let is_here = |place: &Place| {
            let file = self.sources.get(&place.file).zip(self.code.as_ref());
            place.position.line == line
                && file.is_some_and(|(file, code)| std::ptr::eq(file, code.file()))
        };
        let is_compiled = || self.trace.instructions.iter().any(|found| is_here(&found.place));
        match word {
            "throw" => is_compiled() && !self.trace.throws.iter().any(is_here),
            "break" | "continue" | "return" | "goto" => is_compiled(),
            _ => true,
        }
    }

    pub(super) fn never_ran(&self) -> Vec<Warning> {
        let mut found = Vec::new();
        let (taken, site) = (self.exits_taken(), &self.trace.place);
        for (line, word) in self
            .code
            .iter()
            .flat_map(|code| code.exits())
            .filter(|(line, _)| taken.iter().all(|exit| exit.0 != *line))
            .filter(|(line, word)| self.is_untried_exit(*line, word))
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
                let function = functions
                    .iter()
                    .rfind(|function| (function.start..function.end).contains(&start));
                let was_near = function.is_some_and(|function| {
                    within(instructions, &(function.start..function.end))
                        .iter()
                        .any(|found| found.has_run && !self.is_called_beside_site(found))
                });
                if is_skipped(file, &branch.positions, within(instructions, &branch.positions))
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
        self.assembly_test()(conflict)
    }

    /// The same for many conflicts, with only one search of each file.
    pub(super) fn assembly_test(&self) -> impl FnMut(&Conflict) -> bool {
        let mut by_file = rustc_hash::FxHashMap::default();
        move |conflict| {
            self.user_places(&conflict.writer().stack).next().is_some_and(|place| {
                let pieces = by_file.entry(place.file.clone()).or_insert_with(|| {
                    self.sources.get(&place.file).map(SourceFile::assembly).unwrap_or_default()
                });
                pieces.iter().any(|lines| lines.contains(&place.position.line))
            })
        }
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
