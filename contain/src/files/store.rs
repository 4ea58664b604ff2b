//! A folder of numbered files, each of which stands in for one of the user's.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};

use nix::fcntl::AT_FDCWD;
use nix::sys::stat::{Mode, UtimensatFlags, utimensat};
use nix::sys::time::TimeSpec;

pub struct Store {
    dir: PathBuf,
    used: u64,
}

impl Store {
    /// `dir` is an empty folder, which the caller removes.
    pub fn new(dir: &Path) -> io::Result<Self> {
        Ok(Self { dir: dir.canonicalize()?, used: 0 })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn holds(&self, path: &Path) -> bool {
        path.starts_with(&self.dir)
    }

    pub fn unused_path(&mut self) -> PathBuf {
        self.used += 1;
        self.dir.join(self.used.to_string())
    }

    /// A copy of `source`, with its owner, mode and times. A folder is always copied empty.
    pub fn copy(
        &mut self,
        source: &Path,
        status: &Metadata,
        is_emptied: bool,
    ) -> io::Result<PathBuf> {
        let (copy, kind) = (self.unused_path(), status.file_type());
        match () {
            () if kind.is_dir() => fs::create_dir(&copy)?,
            () if kind.is_symlink() => symlink(fs::read_link(source)?, &copy)?,
            () if kind.is_fifo() => nix::unistd::mkfifo(&copy, Mode::S_IRWXU)?,
            // This shares the blocks, where the file system can.
            () if kind.is_file() && !is_emptied => drop(fs::copy(source, &copy)?),
            () => fs::write(&copy, [])?,
        }
        // Only root may give a file away.
        lchown(&copy, Some(status.uid()), Some(status.gid())).ok();
        if !kind.is_symlink() {
            fs::set_permissions(&copy, PermissionsExt::from_mode(usable_mode(status, &copy)?))?;
        }
        let read = TimeSpec::new(status.atime(), status.atime_nsec());
        let written = TimeSpec::new(status.mtime(), status.mtime_nsec());
        utimensat(AT_FDCWD, &copy, &read, &written, UtimensatFlags::NoFollowSymlink)?;
        Ok(copy)
    }
}

/// If the copy has another owner than the original, that owner must keep what the group or others
/// were allowed.
fn usable_mode(original: &Metadata, copy: &Path) -> io::Result<u32> {
    let mode = original.mode() & 0o7777;
    if copy.metadata()?.uid() == original.uid() {
        return Ok(mode);
    }
    Ok(mode & 0o1777 | (mode << 3 | mode << 6) & 0o700)
}
