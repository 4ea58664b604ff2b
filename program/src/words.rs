//! Small helpers for command-line words and paths, which need not be UTF-8.

use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub(crate) trait Word {
    /// What follows `prefix`.
    fn after(&self, prefix: &str) -> Option<&OsStr>;
    /// What stands before and after the first `separator`.
    fn split_at_first(&self, separator: u8) -> Option<(&OsStr, &OsStr)>;
    /// Whether one of `patterns` matches. A final `*` stands for any ending.
    fn is_any(&self, patterns: &[&str]) -> bool;
}

impl Word for OsStr {
    fn after(&self, prefix: &str) -> Option<&OsStr> {
        self.as_bytes().strip_prefix(prefix.as_bytes()).map(OsStr::from_bytes)
    }

    fn split_at_first(&self, separator: u8) -> Option<(&OsStr, &OsStr)> {
        let bytes = self.as_bytes();
        let at = bytes.iter().position(|&byte| byte == separator)?;
        Some((OsStr::from_bytes(&bytes[..at]), OsStr::from_bytes(&bytes[at + 1..])))
    }

    fn is_any(&self, patterns: &[&str]) -> bool {
        patterns.iter().any(|&pattern| match pattern.strip_suffix('*') {
            Some(prefix) => self.after(prefix).is_some(),
            None => self == pattern,
        })
    }
}

pub(crate) fn joined(prefix: impl AsRef<OsStr>, rest: impl AsRef<OsStr>) -> OsString {
    [prefix.as_ref(), rest.as_ref()].into_iter().collect()
}

/// The one name of the file that `path` means in `dir`, even if the build has since deleted it.
pub(crate) fn resolve(dir: &Path, path: impl AsRef<Path>) -> PathBuf {
    let path = dir.join(path);
    let through_parent = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(through_parent).unwrap_or(path)
}

/// A file name that stands for `value`.
pub(crate) fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
