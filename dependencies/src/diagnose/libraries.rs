//! What is known about libraries' own state.

use std::collections::BTreeSet;

use advisor_program::fetched_package;
use advisor_results::Warning;

use crate::conflicts::links::Role;
use crate::observation::{Conflict, End, Memory, Origin, StackFrame};
use crate::trace::c_library::{INPUT, KEEP_CACHES, OUTPUT, plain_name};

/// Parts of the names of functions whose writes are safe from any thread and change no result:
/// real locks, reference counts, state that is kept for each thread, and caches filled on first use.
const HARMLESS: &[&str] = &[
    "pthread_mutex_",
    "pthread_rwlock_",
    "pthread_spin_",
    "std::sys::sync::",
    "std::sync::poison::Flag",
    "std::sync::reentrant_lock",
    "_Sp_counted_base",
    "std::locale::",
    "std::ctype<",
    "__use_cache",
    "__numpunct_cache",
    "RandomState",
    "hashmap_random_keys",
    "std::panicking::",
    "std::thread::current",
    "std::thread::id",
    "std_detect::",
    "std::sys::thread_local::",
    "__cxa_",
    "_IO_link_in",
    "_IO_un_link",
];
/// Rust modules whose statics only remember what the kernel or the processor can do.
const CACHING_MODULES: &[&str] = &[
    "std::sys::",
    "std_detect::",
    "compiler_builtins::",
    "libm::",
    "memchr::arch::",
    "getrandom::",
];
const GATHERS: &[&str] = &["::from_iter", "::extend", "::spec_extend"];
/// Iterators that call functions of any kind.
const MAKES_ITEMS: &[&str] = &[
    "adapters::map",
    "adapters::filter",
    "adapters::flatten",
    "adapters::cloned",
    "adapters::inspect",
    "adapters::scan",
    "__advisor::Tasks",
];
const STANDARD_STREAMS: &[&str] = &["cout", "cerr", "clog"];

/// Whether one of the library functions on the way to this access has one of `parts` in its name.
fn passes_through(end: &End, parts: &[&str]) -> bool {
    end.library_frames().iter().any(|frame| parts.iter().any(|part| frame.function.contains(part)))
}

/// The library function that the user's code called, without the decorations of its variants.
pub fn entry_function(end: &End) -> Option<&str> {
    Some(plain_name(&end.library_frames().last()?.function))
}

/// Whether the conflict is none that the parallel version would suffer from, or is one that
/// [`unknown_library_calls`] reports.
pub fn is_no_problem(conflict: &Conflict) -> bool {
    is_harmless(conflict) || is_inside_unknown_library(conflict)
}

/// Whether the conflict is about a library's private state, which may or may not be safe to share.
pub fn is_inside_unknown_library(conflict: &Conflict) -> bool {
    conflict.unknown_library.is_some() && !is_harmless(conflict)
}

/// A warning at each of the user's calls under which tasks conflict inside an unknown library.
pub fn unknown_library_calls(conflicts: &[Conflict]) -> Vec<Warning> {
    let describe = |conflict: &Conflict| {
        let (writer, library) = (conflict.writer(), conflict.unknown_library.as_ref()?);
        let frames = writer.library_frames();
        let is_named = |frame: &&StackFrame| frame.origin == Origin::Foreign || is_fetched(frame);
        let named = frames.iter().rfind(is_named).map(|frame| frame.function.as_str());
        let function = named.or_else(|| entry_function(writer))?;
        let message = format!(
            "tasks share state inside {library} when they call `{function}`, which may or may not be safe"
        );
        let warning = Warning::new("unseen-call", message);
        let mut calls =
            writer.stack[frames.len()..].iter().filter(|frame| frame.origin == Origin::User);
        Some(
            match calls.find_map(|frame| frame.place.as_ref().filter(|at| at.position.line != 0)) {
                Some(call) => warning.at(call.file.display().to_string(), call.position.line),
                None => warning,
            },
        )
    };
    let inside =
        conflicts.iter().filter(|found| found.is_race() && is_inside_unknown_library(found));
    inside.filter_map(describe).collect::<BTreeSet<_>>().into_iter().collect()
}

fn is_fetched(frame: &StackFrame) -> bool {
    frame.place.as_ref().is_some_and(|place| fetched_package(&place.file).is_some())
}

fn is_harmless(conflict: &Conflict) -> bool {
    let frames = conflict.writer().library_frames();
    let counts_references = frames.first().is_some_and(|frame| frame.function.contains("atomic"))
        && frames.iter().any(|frame| frame.function.contains("alloc::sync::"));
    // What the loop iterated over is destroyed after its tasks are joined.
    let destroys_items = conflict.sink.role == Role::Advance
        && conflict.sink.stack.iter().any(|frame| {
            frame.function.contains("::~") || frame.function.contains("drop_in_place")
        });
    // The standard iterators are judged by their types, and only their closures by the trace.
    let advances_iterator = conflict.memory == Memory::Variable(String::new())
        && passes_through(conflict.writer(), &["__advisor::Tasks"]);
    // A destructor that a reference count runs writes real data, so only the innermost frames count.
    frames.iter().take(4).any(|frame| HARMLESS.iter().any(|part| frame.function.contains(part)))
        || passes_through(conflict.writer(), &["RandomState::new"])
        || counts_references
        || destroys_items
        || advances_iterator
        || is_cache(conflict)
        || is_in_thread_generator(conflict)
}

/// Whether the memory is where a library remembers what it has found out once.
fn is_cache(conflict: &Conflict) -> bool {
    let writer = conflict.writer();
    match &conflict.memory {
        Memory::Library => writer
            .library_frames()
            .iter()
            .any(|frame| KEEP_CACHES.contains(&plain_name(&frame.function))),
        Memory::Static(name) => {
            let name = name.trim_start_matches('<');
            CACHING_MODULES.iter().any(|module| name.starts_with(module))
                && !name.starts_with("std::sys::stdio")
        }
        _ => false,
    }
}

/// Whether both ends work on the generator that `rand` keeps for each thread. It is seeded by the
/// system and takes no other seed, so no result depends on which thread draws.
fn is_in_thread_generator(conflict: &Conflict) -> bool {
    let is_generator = |frame: &StackFrame| {
        frame.function.contains("rand::rngs::thread::")
            || frame.place.as_ref().is_some_and(|place| {
                fetched_package(&place.file).is_some_and(|package| {
                    package
                        .file_name()
                        .is_some_and(|name| name.to_string_lossy().starts_with("rand-"))
                        && place.file.ends_with("src/rngs/thread.rs")
                })
            })
    };
    // `fill_bytes` also writes the caller's buffer.
    let writer = conflict.writer();
    let fills_buffer = passes_through(writer, &["fill_bytes"])
        && passes_through(writer, &["copy_from_slice", "copy_nonoverlapping", "memcpy", "memmove"])
        && !passes_through(writer, &["generate", "reseed"]);
    conflict.ends().iter().all(|(end, _)| end.library_frames().iter().any(is_generator))
        && !fills_buffer
}

/// Whether this access is by the `collect` or the like that ends an iterator chain, as it stores the
/// items that it was handed. Rayon has the same consumers.
pub fn is_gathering(end: &End, writes: bool) -> bool {
    let is_any = |frame: &StackFrame, parts: &[&str]| {
        frame.origin != Origin::User && parts.iter().any(|part| frame.function.contains(part))
    };
    let below_site = &end.stack[..end.stack.len().saturating_sub(1)];
    let innermost =
        below_site.iter().position(|frame| is_any(frame, GATHERS) || is_any(frame, MAKES_ITEMS));
    // Of the user's code it calls only such things as `hash`, which read.
    let users_from = |at: usize| below_site[at..].iter().any(|frame| frame.origin == Origin::User);
    innermost.is_some_and(|at| {
        !is_any(&below_site[at], MAKES_ITEMS) && !users_from(if writes { 0 } else { at })
    })
}

/// Whether this access is part of printing. `callee` is what the source calls at that place.
pub fn is_output(end: &End, callee: Option<&str>) -> bool {
    let is_rust_output = |frame: &StackFrame| {
        frame.function.contains("std::io::stdio::") && !frame.function.contains("Stdin")
    };
    entry_function(end).is_some_and(|name| {
        OUTPUT.contains(&name)
            || end.stack.iter().any(is_rust_output)
            || callee.is_some_and(|name| STANDARD_STREAMS.contains(&name))
    })
}

pub fn is_input(end: &End) -> bool {
    entry_function(end).is_some_and(|name| INPUT.contains(&name))
}

pub fn is_in_library(stack: &[StackFrame]) -> bool {
    stack.first().is_none_or(|frame| frame.origin != Origin::User)
}
