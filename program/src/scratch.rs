//! Temporary folders, which a later Advisor removes if this one is killed.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Once;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::NoRoom;
use crate::cache::{OWNER_ONLY, user};

const NAME_START: &str = "advisor-";
const RANDOM_LETTERS: usize = 6;
/// With less room than this left, a write has probably failed.
const LEAST_ROOM: usize = 64 << 10;

/// A folder for this user alone, which is removed when it is dropped.
pub struct Scratch {
    dir: TempDir,
    /// Shows that the folder is in use, even to an Advisor in a container with other process ids.
    _lock: File,
}

/// One in `TMPDIR`, with some room: a program that maps a file on a full disk gets `SIGBUS`.
pub fn temp_dir() -> Result<Scratch> {
    let dir = temp_dir_even_if_full()?;
    dir.ensure_room().map(|()| dir)
}

/// Every run of the program may write to it.
pub fn temp_dir_even_if_full() -> Result<Scratch> {
    static SWEPT: Once = Once::new();
    SWEPT.call_once(|| remove_abandoned(&std::env::temp_dir()));
    Scratch::new_in(&std::env::temp_dir())
        .with_context(|| NoRoom("cannot make a temporary folder; check TMPDIR".into()))
}

fn own_prefix() -> String {
    format!("{NAME_START}{}-", std::process::id())
}

/// How the path of each of this process's [`temp_dir`]s begins.
pub(crate) fn temp_dirs_start() -> PathBuf {
    let parent = std::env::temp_dir();
    parent.canonicalize().unwrap_or(parent).join(own_prefix())
}

impl Scratch {
    pub(crate) fn new_in(parent: &Path) -> io::Result<Self> {
        let dir = tempfile::Builder::new()
            .prefix(&own_prefix())
            .rand_bytes(RANDOM_LETTERS)
            .permissions(Permissions::from_mode(OWNER_ONLY))
            .tempdir_in(parent)?;
        let lock = File::open(&dir)?;
        // Where the file system has no locks, no other Advisor gets one either.
        lock.try_lock().ok();
        Ok(Self { dir, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    /// Fails if the disk is full, when what a run wrote here may be incomplete.
    pub fn ensure_room(&self) -> Result<()> {
        let parent = self.path().parent().unwrap_or(self.path());
        let advice =
            if parent == std::env::temp_dir() { ", or set TMPDIR to another folder" } else { "" };
        tempfile::tempfile_in(self.path())
            .and_then(|mut probe| probe.write_all(&vec![1; LEAST_ROOM]))
            .with_context(|| {
                NoRoom(format!("{} is full; make room there{advice}", parent.display()))
            })
    }
}

fn maker(name: &OsStr) -> Option<u32> {
    let (process, random) = name.to_str()?.strip_prefix(NAME_START)?.split_once('-')?;
    let is_random =
        random.len() == RANDOM_LETTERS && random.bytes().all(|byte| byte.is_ascii_alphanumeric());
    process.parse().ok().filter(|_| is_random)
}

/// Removes the folders in `parent` whose Advisor has ended.
pub(crate) fn remove_abandoned(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let Some(process) = maker(&entry.file_name()) else { continue };
        let is_ours = |status: fs::Metadata| {
            status.is_dir() && status.uid() == user() && status.mode() & 0o777 == OWNER_ONLY
        };
        // A process that has ended has no working folder, even before it is waited for.
        if entry.metadata().is_ok_and(is_ours)
            && fs::read_link(format!("/proc/{process}/cwd")).is_err()
            && File::open(entry.path()).is_ok_and(|dir| dir.try_lock().is_ok())
        {
            // What cannot be removed only takes room.
            fs::remove_dir_all(entry.path()).ok();
        }
    }
}
