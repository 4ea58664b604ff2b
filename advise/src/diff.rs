//! A change to a file as a unified diff, and in the form that is stored.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use advisor_results::advise::{ChangedFile, Splice};
use sha2::{Digest, Sha256};
use similar::{DiffTag, TextDiff};

/// `path` from the working folder, if it is under that.
pub(crate) fn relative(path: &Path) -> Option<PathBuf> {
    path.strip_prefix(std::env::current_dir().ok()?).ok().map(Path::to_owned)
}

/// Whether a patch may change this file.
pub(crate) fn is_patchable(path: &Path) -> bool {
    relative(path).is_some() && advisor_program::fetched_package(path).is_none()
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Only a line feed ends a line, as for `patch`.
fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n').collect()
}

pub(crate) fn unified(name: &Path, before: &[u8], after: &[u8]) -> Vec<u8> {
    let name = name.as_os_str().as_bytes();
    // A tab tells `patch` where a name with spaces ends.
    let end: &[u8] = if name.contains(&b' ') { b"\t\n" } else { b"\n" };
    let mut text = [b"--- a/", name, end, b"+++ b/", name, end].concat();
    for hunk in TextDiff::from_lines(before, after).unified_diff().iter_hunks() {
        hunk.to_writer(&mut text).expect("a vector takes all that is written");
    }
    text
}

pub(crate) fn changed_file(name: &Path, before: &[u8], after: &[u8]) -> ChangedFile {
    let (old, new) = (lines(before), lines(after));
    let offset = |line: usize| old[..line].iter().map(|line| line.len()).sum();
    let operations = similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new);
    let changes = operations.iter().filter(|operation| operation.tag() != DiffTag::Equal);
    let splices = changes.map(|change| Splice {
        start: offset(change.old_range().start),
        end: offset(change.old_range().end),
        bytes: new[change.new_range()].concat(),
    });
    ChangedFile {
        path: name.display().to_string(),
        sha256: sha256(before),
        splices: splices.collect(),
    }
}
