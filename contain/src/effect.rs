//! What a program may do that no copy of a file can stand in for.

use std::ffi::OsStr;
use std::fs::Metadata;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use nix::sys::socket::{AddressFamily, SockaddrLike, SockaddrStorage};

use crate::call::Call;
use crate::files::{Exempt, Found, View};
use crate::intercept::Request;

/// Each reads as the rest of a sentence that begins "the program".
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Effect {
    #[error("uses a socket ({0})")]
    Socket(String),
    #[error("makes the socket {}", .0.display())]
    SocketFile(PathBuf),
    #[error("writes to the device {}", .0.display())]
    Device(PathBuf),
    #[error("uses the pipe {}", .0.display())]
    Pipe(PathBuf),
    #[error("uses {0}")]
    SharedObject(&'static str),
    #[error("uses {0}, which hides what it does to files")]
    Opaque(&'static str),
    #[error("changes more than can be kept ({limit}), at {}", path.display())]
    TooMuch { limit: String, path: PathBuf },
    #[error("changes {}, which could not be copied ({cause})", path.display())]
    NotCopied { path: PathBuf, cause: String },
    #[error("could not be watched here ({0})")]
    Unwatched(String),
}

impl Effect {
    /// Whether the program's files can be contained in spite of it.
    pub fn spares_files(&self) -> bool {
        matches!(self, Self::Socket(_) | Self::Device(_) | Self::Pipe(_) | Self::SharedObject(_))
    }

    pub(crate) fn not_copied(path: &Path, cause: &io::Error) -> Self {
        Self::NotCopied { path: path.into(), cause: cause.to_string() }
    }

    /// Of writing to something that is not a plain file or folder.
    pub(crate) fn of_writing(found: &Found) -> Option<Self> {
        let status = found.status.as_ref()?;
        let kind = status.file_type();
        if kind.is_fifo() {
            return Some(Self::Pipe(found.path.clone()));
        }
        let is_device = kind.is_block_device() || kind.is_char_device() && !is_harmless(status);
        (is_device || is_kernel_setting(&found.path)).then(|| Self::Device(found.path.clone()))
    }

    /// Of a call that names no file.
    pub(crate) fn of_call(
        call: Call,
        request: &Request,
        view: &View,
        exempt: &Exempt,
    ) -> nix::Result<Option<Self>> {
        Ok(match call {
            Call::SharedObject(what) => Some(Self::SharedObject(what)),
            Call::Opaque(what) => Some(Self::Opaque(what)),
            Call::Address { address: address @ 1.., size, binds } => {
                let address =
                    request.read(address, size.min(size_of::<libc::sockaddr_storage>()))?;
                Self::of_address(&address, binds, |path| {
                    let found = view.walk(&request.process(), libc::AT_FDCWD, path, true).ok()?;
                    found.status.and(Some(found.path)).filter(|path| !exempt.covers(path))
                })
            }
            _ => None,
        })
    }

    /// `locate` gives the full path of a socket file, if that exists and counts.
    fn of_address(
        address: &[u8],
        binds: bool,
        locate: impl FnOnce(&Path) -> Option<PathBuf>,
    ) -> Option<Self> {
        // SAFETY: the pointer is to that many bytes, which are copied.
        let address = unsafe {
            SockaddrStorage::from_raw(address.as_ptr().cast(), Some(address.len() as u32))
        }?;
        if matches!(address.family()?, AddressFamily::Netlink | AddressFamily::Unspec) {
            return None;
        }
        // Most programs pass the whole structure, with whatever follows the name.
        let path = address.as_unix_addr().and_then(|address| address.path());
        let name =
            path.and_then(|path| path.as_os_str().as_bytes().split(|&byte| byte == 0).next());
        match name.map(|name| Path::new(OsStr::from_bytes(name))) {
            None => Some(Self::Socket(address.to_string())),
            Some(path) if binds => Some(Self::SocketFile(path.into())),
            Some(path) => locate(path)
                .filter(|path| !is_name_service(path))
                .map(|path| Self::Socket(path.display().to_string())),
        }
    }
}

/// `/dev/null`, its kin and terminals, by their numbers in the kernel's `devices.txt`.
fn is_harmless(device: &Metadata) -> bool {
    matches!(
        (libc::major(device.rdev()), libc::minor(device.rdev())),
        (1, 3 | 5 | 7 | 8 | 9) | (4, ..64) | (5, 0..=2) | (136..=143, _)
    )
}

/// A file under `/sys` or `/proc`, but for those with which a process changes only itself.
fn is_kernel_setting(path: &Path) -> bool {
    let of_a_process =
        |rest: &Path| rest.as_os_str().as_bytes().first().is_some_and(u8::is_ascii_digit);
    path.starts_with("/sys") || path.strip_prefix("/proc").is_ok_and(|rest| !of_a_process(rest))
}

/// The C library asks these for the names of users and hosts.
fn is_name_service(socket: &Path) -> bool {
    ["/run/nscd", "/run/systemd/userdb", "/var/lib/sss/pipes/nss"]
        .iter()
        .any(|known| socket.starts_with(known))
}
