//! The files as a run sees them.

mod store;
mod view;
mod walk;

use std::fs::Metadata;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use nix::errno::Errno;

pub use store::Store;
pub use view::View;
pub use walk::Found;

/// The places that every run may really write to, being Advisor's own. Each is the start of a path
/// without symbolic links, and need not end at a slash.
#[derive(Debug, Clone, Default)]
pub struct Exempt(pub Vec<PathBuf>);

impl Exempt {
    pub(crate) fn covers(&self, path: &Path) -> bool {
        let bytes = path.as_os_str().as_bytes();
        self.0.iter().any(|start| bytes.starts_with(start.as_os_str().as_bytes()))
    }
}

/// One file, under whichever of its hard links. A new file may get the inode of a removed one, but
/// not its time of birth.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId(u64, u64, Option<SystemTime>);

impl FileId {
    pub fn of(status: &Metadata) -> Self {
        Self(status.dev(), status.ino(), status.created().ok())
    }

    /// The files that Advisor itself has open under these descriptors.
    pub fn of_own(descriptors: impl Iterator<Item = i32>) -> Vec<Self> {
        let status = |number| std::fs::metadata(format!("/proc/self/fd/{number}")).ok();
        descriptors.filter_map(status).map(|status| Self::of(&status)).collect()
    }
}

pub fn errno(error: io::Error) -> Errno {
    error.raw_os_error().map_or(Errno::EINVAL, Errno::from_raw)
}
