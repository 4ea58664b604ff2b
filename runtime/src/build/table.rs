//! Lists of paths in files, each ended by a zero byte. A table is a list of pairs.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub fn encode<S: AsRef<OsStr>>(items: impl IntoIterator<Item = S>) -> Vec<u8> {
    items.into_iter().flat_map(|item| [item.as_ref().as_bytes(), b"\0"].concat()).collect()
}

/// The items that are whole.
pub fn decode(bytes: &[u8]) -> impl Iterator<Item = &OsStr> {
    let items = bytes.split_inclusive(|&byte| byte == 0);
    items.filter_map(|item| item.strip_suffix(b"\0")).map(OsStr::from_bytes)
}

/// The pairs in the file that the environment variable `name` points to.
pub(super) fn named_by(name: &str) -> Option<Vec<(PathBuf, PathBuf)>> {
    let bytes = std::fs::read(std::env::var_os(name)?).ok()?;
    let paths: Vec<_> = decode(&bytes).collect();
    Some(paths.chunks_exact(2).map(|pair| (pair[0].into(), pair[1].into())).collect())
}

/// Appends in one write, so that parallel processes do not interleave. A failure shows later, when
/// Advisor misses the entry.
pub(super) fn append(file: &Path, bytes: &[u8]) {
    let file = std::fs::OpenOptions::new().append(true).open(file);
    let _ = file.and_then(|mut file| std::io::Write::write_all(&mut file, bytes));
}
