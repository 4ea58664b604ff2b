//! Copies some folders to the same paths under another top, and links to everything around them.

use std::fs::{self, File, Metadata};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

use super::Relocation;

/// A larger file is taken to be input, and gets a link.
const MOST_COPIED_BYTES: u64 = 256 << 20;
const OWNER_ALL: u32 = 0o700;

/// Git finds the user's repository above the copy, and cargo builds elsewhere.
fn is_left_out(entry: &DirEntry, project_dir: &Path) -> bool {
    let is_cargos = || entry.file_name() == "target" && entry.path().join("CACHEDIR.TAG").exists();
    entry.depth() > 0
        && (entry.file_name() == ".git"
            || entry.file_name() == ".advisor"
            || entry.path() == project_dir
            || is_cargos())
        || entry.path() == project_dir.join("builds")
}

fn copy(entry: &DirEntry, to: &Path, relocation: &Relocation) -> std::io::Result<()> {
    let (from, status) = (entry.path(), entry.path().symlink_metadata()?);
    if status.is_dir() {
        fs::create_dir_all(to)
    } else if status.is_symlink() {
        let target = relocation.apply(fs::read_link(from)?.as_os_str().as_bytes());
        symlink(std::ffi::OsString::from_vec(target), to)
    } else if !status.is_file() || status.len() > MOST_COPIED_BYTES || File::open(from).is_err() {
        symlink(from, to)
    } else {
        fs::copy(from, to)?;
        File::open(to)?.set_modified(status.modified()?)
    }
}

pub(super) fn mirror(
    roots: &[PathBuf],
    top: &Path,
    project_dir: &Path,
    relocation: &Relocation,
) -> Result<()> {
    let mirrored = |path: &Path| top.join(path.strip_prefix("/").unwrap_or(path));
    let above: std::collections::BTreeSet<_> =
        roots.iter().flat_map(|root| root.ancestors().skip(1)).collect();
    for dir in &above {
        fs::create_dir_all(mirrored(dir))
            .with_context(|| format!("cannot write to {}", top.display()))?;
        for path in fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if !above.contains(path.as_path()) && !roots.contains(&path) && !path.ends_with(".git")
            {
                symlink(&path, mirrored(&path))?;
            }
        }
    }
    let entries = roots.iter().flat_map(|root| {
        WalkDir::new(root).into_iter().filter_entry(|entry| !is_left_out(entry, project_dir))
    });
    // A folder that cannot be read is of no use to the build either.
    for entry in entries.flatten() {
        copy(&entry, &mirrored(entry.path()), relocation).with_context(|| {
            format!(
                "cannot copy {}; `verify` needs room for two copies of the project",
                entry.path().display()
            )
        })?;
    }
    Ok(())
}

/// The plain files under `dir`.
pub(super) fn files(dir: &Path) -> Vec<(PathBuf, Metadata)> {
    let entries =
        WalkDir::new(dir).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    entries
        .filter_map(|entry| Some((entry.path().to_owned(), entry.path().symlink_metadata().ok()?)))
        .collect()
}

pub(super) fn make_writable(dir: &Path) {
    for entry in WalkDir::new(dir).into_iter().flatten().filter(|entry| entry.file_type().is_dir())
    {
        fs::set_permissions(entry.path(), fs::Permissions::from_mode(OWNER_ALL)).ok();
    }
}
