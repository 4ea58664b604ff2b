//! The user's private cache folder, into which Advisor unpacks the files that it carries.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::Write;
use std::os::fd::IntoRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use advisor_runtime::Role;
use anyhow::{Context, Result, ensure};

use crate::words::digest;

pub(crate) const OWNER_ONLY: u32 = 0o700;
const OTHERS_WRITE: u32 = 0o022;

pub(crate) fn user() -> u32 {
    // SAFETY: `geteuid` has no preconditions.
    unsafe { libc::geteuid() }
}

/// The folder, made if it is missing. Nobody else can read it, write to it or replace it.
pub fn cache_dir() -> Result<PathBuf> {
    // Containers often run as a user who has no home.
    dirs::cache_dir()
        .and_then(|dir| private(&dir.join("advisor")).ok())
        .map_or_else(|| private(&std::env::temp_dir().join(format!("advisor-{}", user()))), Ok)
        .context("there is no private cache folder; set XDG_CACHE_HOME to a folder of your own")
}

/// Makes `dir` for this user alone. Returns its path without symbolic links, which others might own.
fn private(dir: &Path) -> Result<PathBuf> {
    DirBuilder::new().recursive(true).mode(OWNER_ONLY).create(dir)?;
    let dir = dir.canonicalize()?;
    let status = dir.metadata()?;
    let is_own = status.uid() == user() && status.mode() & OTHERS_WRITE == 0;
    ensure!(is_own, "others can write to {}", dir.display());
    // In a user namespace the system's folders belong to an unmapped owner.
    let system = Path::new("/").metadata()?.uid();
    for above in dir.ancestors().skip(1) {
        let status = above.metadata()?;
        // In a sticky folder such as /tmp, only its owner can rename an entry.
        let is_guarded = status.mode() & OTHERS_WRITE == 0 || status.mode() & libc::S_ISVTX != 0;
        let is_trusted = [user(), 0, system].contains(&status.uid());
        ensure!(is_guarded && is_trusted, "others can write to {}", above.display());
    }
    if status.mode() & 0o777 != OWNER_ONLY {
        fs::set_permissions(&dir, Permissions::from_mode(OWNER_ONLY))?;
    }
    Ok(dir)
}

/// The path of a file called `name` that holds `contents`, alone in a folder of the cache.
pub fn unpack(name: &str, contents: &[u8]) -> Result<PathBuf> {
    let path = private(&cache_dir()?.join(digest(contents)))
        .context("cannot use the cache; remove that folder")?
        .join(name);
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
