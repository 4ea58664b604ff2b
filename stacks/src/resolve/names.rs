//! What a function is called in a report, and whether it is the program's own.

use std::path::Path;

use advisor_results::survey::{Scope, ScopeKind};

/// Generic arguments longer than this are left out.
const LONGEST_ARGUMENTS: usize = 20;

const RUNTIME_LIBRARIES: &[&str] = &[
    "[vdso]",
    "ld-linux",
    "ld-musl",
    "libadvisor_",
    "libc++",
    "libc-2",
    "libc.",
    "libdl.",
    "libgcc_s",
    "libgfortran.",
    "libm-2",
    "libm.",
    "libmvec.",
    "libpthread",
    "librt.",
    "libstd-",
    "libstdc++",
];
const POOL_LIBRARIES: &[&str] = &["libgomp", "libiomp", "libomp.", "libomp-", "libtbb."];
const LIBRARY_NAMESPACES: &[&str] = &[
    "std::",
    "core::",
    "alloc::",
    "hashbrown::",
    "__",
    "_dl_",
    "_int_",
    "_IO_",
    "crossbeam_deque::",
    "crossbeam_epoch::",
];
/// The crates and headers of thread pools count as the standard library does.
const POOL_NAMESPACES: &[&str] = &["rayon::", "rayon_core::", "tbb::"];
const POOL_FOLDERS: &[&str] = &[
    "/rayon-1.",
    "/rayon-core-1.",
    "/vendor/rayon/",
    "/vendor/rayon-core/",
    "/oneapi/tbb/",
    "/include/tbb/",
];
/// What rayon is built on. Programs also use it without a pool.
const QUEUE_FOLDERS: &[&str] = &["/crossbeam-deque-0.", "/crossbeam-epoch-0."];

/// Whether it is the library of OpenMP or TBB.
pub fn is_pool_library(module: &Path) -> bool {
    let name = module.file_name().unwrap_or_default().to_string_lossy();
    POOL_LIBRARIES.iter().any(|prefix| name.starts_with(prefix))
}

pub(super) fn is_pool_source(file: &Path) -> bool {
    let file = file.to_string_lossy();
    POOL_FOLDERS.iter().chain(QUEUE_FOLDERS).any(|folder| file.contains(folder))
}

/// Whether it is a function of rayon, OpenMP or TBB.
pub(super) fn is_pool(scope: &Scope) -> bool {
    let is_in_folder = |file: &String| POOL_FOLDERS.iter().any(|folder| file.contains(folder));
    scope.kind == ScopeKind::LibraryFunction
        && (POOL_NAMESPACES.iter().any(|prefix| scope.function.starts_with(prefix))
            || scope.file.as_ref().is_some_and(is_in_folder)
            || is_pool_library(Path::new(&scope.module)))
}

pub(super) fn is_runtime_library(module: &Path) -> bool {
    let name = module.file_name().unwrap_or_default().to_string_lossy();
    RUNTIME_LIBRARIES.iter().any(|prefix| name.starts_with(prefix)) || is_pool_library(module)
}

/// For code with no debug info.
pub(super) fn is_library_symbol(name: &str) -> bool {
    LIBRARY_NAMESPACES.iter().chain(POOL_NAMESPACES).any(|prefix| name.starts_with(prefix))
}

/// Whether a function that a loop's header calls can be what does the iterating.
pub(super) fn may_iterate(name: &str) -> bool {
    let name = name.to_lowercase();
    ["iter", "next", "fold", "for_each", "closure", "lambda", "operator"]
        .iter()
        .any(|part| name.contains(part))
}

/// `<Type as Trait>::method` becomes `Type::method`, and long generic arguments become `<…>`.
pub(super) fn readable(name: &str) -> String {
    let mut shown = String::new();
    let mut rest = name.strip_suffix(" const").unwrap_or(name);
    while let Some(open) = rest.find('<') {
        let (before, from_open) = rest.split_at(open);
        shown += before;
        let is_operator = shown.trim_end_matches('<').ends_with("operator");
        let Some(close) = closing_bracket(from_open).filter(|_| !is_operator) else {
            shown.push('<');
            rest = &from_open[1..];
            continue;
        };
        let inside = &from_open[1..close];
        rest = &from_open[close + 1..];
        if shown.is_empty() && rest.starts_with("::") {
            shown = readable(implementing_type(inside));
        } else if inside.len() > LONGEST_ARGUMENTS {
            shown += "<…>";
        } else {
            shown += &from_open[..=close];
        }
    }
    (shown + rest)
        .replace("{{closure}}", "{closure}")
        .replace("(anonymous namespace)::", "")
        .replace("::<…>", "")
}

fn closing_bracket(text: &str) -> Option<usize> {
    let mut depth = 0;
    text.char_indices().find_map(|(index, character)| {
        match character {
            '<' => depth += 1,
            '>' if !text[..index].ends_with('-') => depth -= 1,
            _ => {}
        }
        (depth == 0).then_some(index)
    })
}

fn implementing_type(qualified: &str) -> &str {
    let is_outermost =
        |at: &usize| qualified[..*at].matches('<').count() <= qualified[..*at].matches('>').count();
    let split = qualified.match_indices(" as ").map(|(at, _)| at).find(is_outermost);
    &qualified[..split.unwrap_or(qualified.len())]
}

#[cfg(test)]
mod tests {
    use super::readable;

    #[test]
    fn shortens_names_without_losing_what_they_are() {
        for (name, shown) in [
            ("<app::Grid<T> as core::ops::Index<usize>>::index", "app::Grid<T>::index"),
            ("app::run::{{closure}}", "app::run::{closure}"),
            ("sum<double>", "sum<double>"),
            ("std::vector<int, std::allocator<int> >::push_back", "std::vector<…>::push_back"),
            ("Big::operator<<", "Big::operator<<"),
            ("Big::size const", "Big::size"),
            ("Set<int>::operator<", "Set<int>::operator<"),
        ] {
            assert_eq!(readable(name), shown);
        }
    }
}
