//! A change to a file as a unified diff, and in the form that is stored and applied.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use advisor_results::advise::{ChangedFile, Patch, Splice};
use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use similar::{DiffTag, TextDiff};

/// `path` from the working folder, if it is under that.
pub(crate) fn relative(path: &Path) -> Option<PathBuf> {
    path.strip_prefix(std::env::current_dir().ok()?).ok().map(Path::to_owned)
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

/// Changes the files under `dir`, all or none.
pub fn apply(patch: &Patch, dir: &Path) -> Result<()> {
    let mut replacements = Vec::new();
    for file in &patch.files {
        let is_below = Path::new(&file.path)
            .components()
            .all(|part| matches!(part, std::path::Component::Normal(_)));
        ensure!(is_below, "the result is damaged; run `advisor advise` again");
        let path = dir.join(&file.path).canonicalize();
        let (path, before) = path
            .and_then(|path| fs::read(&path).map(|bytes| (path, bytes)))
            .with_context(|| {
                format!(
                    "cannot read {}; run this in the folder where the patch was made",
                    file.path
                )
            })?;
        ensure!(
            sha256(&before) == file.sha256,
            "{} has changed since the patch was made, so nothing was applied; run `advisor advise` again",
            file.path
        );
        let (mut after, mut copied) = (Vec::new(), 0);
        for splice in &file.splices {
            after.extend(
                before
                    .get(copied..splice.start)
                    .context("the result is damaged; run `advisor advise` again")?,
            );
            after.extend(&splice.bytes);
            copied = splice.end.min(before.len());
        }
        after.extend(&before[copied..]);
        let stage = || {
            let staged = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(dir))?;
            fs::write(&staged, &after)?;
            fs::set_permissions(&staged, path.metadata()?.permissions()).map(|()| staged)
        };
        replacements.push((
            stage().with_context(|| {
                format!("cannot write beside {}, so nothing was applied", file.path)
            })?,
            path,
        ));
    }
    for (staged, path) in replacements {
        staged.persist(&path).with_context(|| format!("cannot replace {}", path.display()))?;
    }
    Ok(())
}
