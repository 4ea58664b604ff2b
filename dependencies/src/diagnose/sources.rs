//! The source files of the code that ran in a site.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use advisor_program::Marked;
use advisor_results::dependencies::{Access, Call, Place};
use advisor_source::{Index, Position, SourceFile};

use super::Case;
use crate::observation::{self, Observation, Origin, StackFrame};
use crate::trace::Plan;

pub struct Sources<'a> {
    pub index: &'a Index,
    pub names: Names,
}

/// From the names in debug info of the files that ran to those of the build.
pub type Names = BTreeMap<Arc<Path>, PathBuf>;

pub fn names(observation: &Observation, plan: &Plan) -> Names {
    let mut names = Names::new();
    let instructions = observation.sites.iter().flat_map(|site| &site.instructions);
    for file in instructions.filter(|found| found.has_run).map(|found| &found.place.file) {
        if !names.contains_key(file) {
            names.insert(
                file.clone(),
                plan.compiled(file).map_or_else(|| file.to_path_buf(), Clone::clone),
            );
        }
    }
    names
}

/// A file that cannot be parsed is left out, which leaves its variables without a remedy.
pub fn index(names: &Names, marked: &Marked) -> Index {
    let wanted: Vec<_> = names.values().chain(marked.files.keys()).map(PathBuf::as_path).collect();
    advisor_program::index_of(&marked.built.units, &wanted, false)
}

impl Sources<'_> {
    pub fn name<'s>(&'s self, file: &'s Path) -> &'s Path {
        self.names.get(file).map_or(file, PathBuf::as_path)
    }

    pub fn get(&self, file: &Path) -> Option<&SourceFile> {
        self.index.file(self.name(file))
    }

    pub fn place(&self, place: &observation::Place) -> Place {
        Place { file: self.name(&place.file).display().to_string(), line: place.position.line }
    }
}

impl<'a> Case<'a> {
    /// Leaves out the callers of the site's function, which an earlier site may have traced.
    fn up_to_site<'s>(&self, stack: &'s [StackFrame]) -> &'s [StackFrame] {
        let is_in_site_function = |frame: &StackFrame| {
            frame.place.as_ref().zip(self.code.as_ref()).is_some_and(|(place, code)| {
                self.sources.name(&place.file) == code.file().path()
                    && code.function().contains(&place.position)
            })
        };
        let is_lost = |frame: &StackFrame| {
            frame.origin == Origin::User
                && frame.place.as_ref().is_none_or(|place| place.position.line == 0)
        };
        let last =
            stack.iter().rposition(is_in_site_function).or_else(|| stack.iter().rposition(is_lost));
        last.map_or(stack, |last| &stack[..=last])
    }

    /// The frames of the user's code that have a line, innermost first.
    pub(super) fn user_places<'s>(
        &self,
        stack: &'s [StackFrame],
    ) -> impl Iterator<Item = &'s observation::Place> + use<'s> {
        let frames = self.up_to_site(stack).iter().filter(|frame| frame.origin == Origin::User);
        frames.filter_map(|frame| frame.place.as_ref()).filter(|place| place.position.line != 0)
    }

    pub(super) fn frames(&self, stack: &[StackFrame]) -> Vec<(&'a SourceFile, Position)> {
        self.user_places(stack)
            .filter_map(|place| Some((self.sources.get(&place.file)?, place.position)))
            .collect()
    }

    pub(super) fn at(&self, file: &str, line: u32) -> Access {
        let text =
            self.sources.get(file.as_ref()).map(|source| source.line(line)).unwrap_or_default();
        Access { place: Place { file: file.to_owned(), line }, text, stack: Vec::new() }
    }

    /// Blames an access on the innermost line of the user's code.
    pub(super) fn access(&self, stack: &[StackFrame]) -> Access {
        let site = &self.trace.place;
        let place = self
            .user_places(stack)
            .next()
            .map_or(Place { file: site.file.clone(), line: site.line }, |place| {
                self.sources.place(place)
            });
        let call = |frame: &StackFrame| Call {
            function: frame.function.clone(),
            place: frame.place.as_ref().map(|place| self.sources.place(place)),
        };
        let stack = self
            .up_to_site(stack)
            .iter()
            .filter(|frame| !frame.function.contains("__advisor"))
            .map(call)
            .collect();
        Access { stack, ..self.at(&place.file, place.line) }
    }
}
