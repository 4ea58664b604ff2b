//! Tells the private state of a library that Advisor does not know from the user's data.
//!
//! A conflict on such state proves nothing: the library may lock it, keep it for each thread, or
//! only cache in it. Memory counts as the user's if it is a local variable, if the user's code takes
//! part in a conflict over the same write, or if it hangs on a local that the same call changes, as
//! the elements of a container do. The last two are guesses, which can miss a library's own block.

use advisor_program::fetched_package;
use rustc_hash::FxHashSet;

use super::c_library::{KEEP_HEAP_STATE, is_unfamiliar, plain_name};
use crate::conflicts::links::LinkKind;
use crate::observation::{Conflict, End, Memory, Origin, StackFrame};

/// What a conflict's address and instructions tell, beyond its stacks.
pub struct Whereabouts {
    /// In the stack, or in a variable that the site announced.
    pub is_local: bool,
    /// In the static data of a shared library that the build did not compile.
    pub is_foreign_data: bool,
    /// The file of the outermost code under the writing call that the build did not compile.
    pub foreign_file: Option<String>,
}

/// The fetched package that the user's code called, such as `regex-1.11.1`.
fn package(end: &End) -> Option<String> {
    let places = end.library_frames().iter().rev().filter_map(|frame| frame.place.as_ref());
    let mut folders = places.filter_map(|place| fetched_package(&place.file)?.file_name());
    let name = folders.find(|name| !name.to_string_lossy().starts_with("advisor-annotate"))?;
    Some(name.to_string_lossy().into_owned())
}

fn entry_function(end: &End) -> Option<&str> {
    Some(plain_name(&end.library_frames().last()?.function))
}

/// The C library's functions that conflict on its static data, for a reason that is not known.
fn unfamiliar_functions(conflicts: &[Conflict]) -> FxHashSet<String> {
    let on_static_data = conflicts.iter().filter(|conflict| conflict.memory == Memory::Library);
    let functions = on_static_data.filter_map(|conflict| entry_function(conflict.writer()));
    functions
        .filter(|name| is_unfamiliar(name))
        .chain(KEEP_HEAP_STATE.iter().copied())
        .map(str::to_owned)
        .collect()
}

fn users_call(end: &End) -> &[StackFrame] {
    &end.stack[end.library_frames().len()..]
}

/// Sets `unknown_library` for the conflicts of one site.
pub fn mark_private_state(conflicts: &mut [Conflict], whereabouts: Vec<Whereabouts>) {
    let unfamiliar = unfamiliar_functions(conflicts);
    let is_in_unknown_library = |end: &End| {
        end.library_frames().iter().any(|frame| frame.origin == Origin::Foreign)
            || package(end).is_some()
            || entry_function(end).is_some_and(|name| unfamiliar.contains(name))
    };
    let (mut shared_writes, mut container_calls) = (FxHashSet::default(), FxHashSet::default());
    for (conflict, at) in conflicts.iter().zip(&whereabouts) {
        let writer = conflict.writer();
        if !is_in_unknown_library(writer) {
            continue;
        }
        if !conflict.ends().iter().all(|(end, _)| is_in_unknown_library(end)) {
            shared_writes.insert(writer.stack.as_ptr());
        }
        if at.is_local && conflict.kind == LinkKind::ReadAfterWrite && package(writer).is_some() {
            container_calls.insert(users_call(writer).to_vec());
        }
    }
    for (conflict, at) in conflicts.iter_mut().zip(whereabouts) {
        let writer = conflict.writer();
        let is_users = at.is_local
            || shared_writes.contains(&writer.stack.as_ptr())
            || (conflict.memory == Memory::Other && container_calls.contains(users_call(writer)));
        let is_inside = conflict.ends().iter().all(|(end, _)| is_in_unknown_library(end));
        if at.is_foreign_data || (is_inside && !is_users) {
            let library = at.foreign_file.or_else(|| package(writer));
            conflict.unknown_library = Some(library.unwrap_or_else(|| "the C library".to_owned()));
        }
    }
}
