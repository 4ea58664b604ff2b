//! The user's private cache folder, into which Advisor unpacks the files that it carries.

use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::fd::IntoRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use advisor_runtime::Role;
use anyhow::{Context, Result, ensure};

use crate::words::digest;

/// The folder, made if it is missing. Nobody else can write to it.
pub fn cache_dir() -> Result<PathBuf> {
    // SAFETY: `geteuid` has no preconditions.
    let user = unsafe { libc::geteuid() };
    let private = |dir: PathBuf| {
        DirBuilder::new().recursive(true).mode(0o700).create(&dir)?;
        let status = fs::metadata(&dir)?;
        ensure!(status.uid() == user && status.mode() & 0o022 == 0, "others can write to {dir:?}");
        Ok(dir)
    };
    // Containers often run as a user who has no home.
    dirs::cache_dir()
        .and_then(|dir| private(dir.join("advisor")).ok())
        .map_or_else(|| private(std::env::temp_dir().join(format!("advisor-{user}"))), Ok)
        .context("there is no private cache folder; set XDG_CACHE_HOME to a folder of your own")
}

/// The path of a file called `name` that holds `contents`, alone in a folder of the cache.
pub fn unpack(name: &str, contents: &[u8]) -> Result<PathBuf> {
    let path = cache_dir()?.join(digest(contents)).join(name);
    write_once(&path, contents)?;
    Ok(path)
}

/// Writes the file whole, unless it already holds `contents`.
pub(crate) fn write_once(path: &Path, contents: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        let dir = path.parent().context("it is in no folder")?;
        fs::create_dir_all(dir)?;
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        file.write_all(contents)?;
        file.persist(path)?;
        Ok(())
    };
    if fs::read(path).is_ok_and(|found| found == contents) {
        return Ok(());
    }
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// A path to the role's library that can stand in `LD_PRELOAD` for as long as Advisor runs.
pub fn runtime(role: Role) -> Result<PathBuf> {
    let (name, contents) = role.library();
    let path = unpack(name, contents)?;
    // The dynamic linker splits or expands these, and has no way to quote them.
    if !path.to_string_lossy().contains([' ', ':', '$']) {
        return Ok(path);
    }
    let kept_open = File::open(&path)?.into_raw_fd();
    Ok(format!("/proc/{}/fd/{kept_open}", std::process::id()).into())
}
