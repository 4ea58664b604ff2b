//! Walks a tree of the user's files.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

/// `root` and all below it, in order of name, without what is hidden or marked as a cache, as
/// cargo's target folder is.
pub fn entries(root: &Path) -> impl Iterator<Item = Result<DirEntry, walkdir::Error>> + use<> {
    let is_skipped = |entry: &DirEntry| {
        entry.file_name().as_bytes().starts_with(b".")
            || (entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists())
    };
    let all = WalkDir::new(root).sort_by_file_name().into_iter();
    all.filter_entry(move |entry| entry.depth() == 0 || !is_skipped(entry))
}
