//! What is known about the standard libraries' own state.

use crate::conflicts::links::Role;
use crate::observation::{Conflict, End, Memory, Origin, StackFrame};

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
];
/// Functions that are safe from any thread, though they write to the C library's static data.
const KEEP_CACHES: &[&str] = &[
    "qsort",
    "qsort_r",
    "localtime_r",
    "gmtime_r",
    "mktime",
    "strftime",
    "sysconf",
    "fopen",
    "fopen64",
    "fclose",
];
const OUTPUT: &[&str] = &[
    "printf", "fprintf", "vprintf", "vfprintf", "dprintf", "puts", "fputs", "putchar", "putc",
    "fputc", "fwrite", "fflush", "perror", "write", "overflow",
];
const INPUT: &[&str] = &[
    "scanf", "fscanf", "gets", "fgets", "getchar", "getc", "fgetc", "fread", "getline", "getdelim",
    "uflow", "ungetc", "fseek", "read",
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

/// The frames from the instruction up to the user's code.
fn library_frames(end: &End) -> &[StackFrame] {
    &end.stack[..end.stack.iter().take_while(|frame| frame.origin != Origin::User).count()]
}

/// Whether one of the library functions on the way to this access has one of `parts` in its name.
pub fn passes_through(end: &End, parts: &[&str]) -> bool {
    library_frames(end).iter().any(|frame| parts.iter().any(|part| frame.function.contains(part)))
}

/// The library function that the user's code called, without the decorations of its variants.
pub fn entry_function(end: &End) -> Option<&str> {
    let name = library_frames(end)
        .last()?
        .function
        .trim_start_matches("__isoc99")
        .trim_start_matches("__isoc23")
        .trim_start_matches("_IO");
    Some(name.trim_start_matches('_').trim_end_matches("_chk").trim_end_matches("_unlocked"))
}

/// Whether the conflict is none that the parallel version would suffer from, or is only an echo of
/// a call that is reported as unobserved.
pub fn is_no_problem(conflict: &Conflict) -> bool {
    let frames = library_frames(conflict.writer());
    let counts_references = frames.first().is_some_and(|frame| frame.function.contains("atomic"))
        && frames.iter().any(|frame| frame.function.contains("alloc::sync::"));
    let is_foreign = |(end, _): (&End, bool)| {
        library_frames(end).iter().any(|frame| frame.origin == Origin::Foreign)
    };
    // A destructor that a reference count runs writes real data, so only the innermost frames count.
    frames.iter().take(4).any(|frame| HARMLESS.iter().any(|part| frame.function.contains(part)))
        || frames.iter().any(|frame| frame.function.contains("RandomState::new"))
        || counts_references
// What the loop iterated over is destroyed after its tasks are joined.
|| (conflict.sink.role == Role::Advance && conflict.sink.stack.iter().any(|frame| frame.function.contains("::~") || frame.function.contains("drop_in_place")))
// The standard iterators are judged by their types, and only their closures by the trace.
|| (conflict.memory == Memory::Variable(String::new()) && frames.iter().any(|frame| frame.function.contains("__advisor::Tasks")))
        || (conflict.memory == Memory::Library
            && entry_function(conflict.writer()).is_some_and(|name| KEEP_CACHES.contains(&name)))
        || conflict.ends().into_iter().any(is_foreign)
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
