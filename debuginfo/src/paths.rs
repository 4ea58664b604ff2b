//! Source paths as debug info records them.

use std::path::{Component, Path, PathBuf};

const SYSTEM_PREFIXES: &[&str] =
    &["/rustc", "/rust/deps", "/usr/include", "/usr/local/include", "/usr/lib", "/usr/lib64"];
/// Parts of a toolchain, wherever it is installed.
const TOOLCHAIN_PARTS: &[&str] = &[
    "/lib/rustlib/src/",
    "/usr/src/rustc-",
    "/include/c++/",
    "/lib/gcc/",
    "/lib/clang/",
    "/sysroot/usr/include/",
    "/libstdc++-v3/",
    "/sysdeps/",
];

/// Whether `path` is part of a standard library or a system header, which users cannot edit.
pub fn is_system_source(path: &Path) -> bool {
    let path = without_dots(path);
    let text = path.to_string_lossy();
    SYSTEM_PREFIXES.iter().any(|prefix| path.starts_with(prefix))
        || TOOLCHAIN_PARTS.iter().any(|part| text.contains(part))
}

/// One spelling for each file. `..` after a symbolic link can only be resolved on disk.
pub(crate) fn normalise(path: &Path) -> PathBuf {
    let climbs = path.components().any(|part| part == Component::ParentDir);
    let on_disk = (climbs && path.is_absolute()).then(|| path.canonicalize().ok()).flatten();
    on_disk.unwrap_or_else(|| without_dots(path))
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            _ => plain.push(part),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_system_sources_from_the_users() {
        for system in [
            "/rustc/59807616e/library/core/src/iter/range.rs",
            "/usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/vector",
            "/opt/gcc/include/c++/14/bits/stl_algo.h",
        ] {
            assert!(is_system_source(Path::new(system)), "{system}");
        }
        for own in ["/usr/library/main.c", "/usr/src/app/main.rs", "/usr/lib/../src/a.c"] {
            assert!(!is_system_source(Path::new(own)), "{own}");
        }
    }
}
