//! One held system call: its caller's memory and state, and the answer.

use std::ffi::OsString;
use std::io::{IoSlice, IoSliceMut};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use libc::seccomp_notif;
use nix::errno::Errno;
use nix::sys::uio::{RemoteIoVec, process_vm_readv, process_vm_writev};
use nix::unistd::Pid;

use crate::call::Call;
use crate::x86_64;

const PAGE: u64 = 4096;

pub struct Request<'a> {
    listener: BorrowedFd<'a>,
    held: seccomp_notif,
}

pub enum Reply {
    /// The kernel carries the call out as it was made.
    Continue,
    Return(i64),
    Fail(Errno),
    /// The call returns a new descriptor for this file.
    File {
        file: OwnedFd,
        closes_on_exec: bool,
    },
    /// The answer was already given.
    Done,
}

pub fn blank() -> seccomp_notif {
    // SAFETY: it holds only numbers.
    unsafe { std::mem::zeroed() }
}

impl<'a> Request<'a> {
    pub fn new(listener: BorrowedFd<'a>, held: seccomp_notif) -> Self {
        Self { listener, held }
    }

    /// `None` if the caller was interrupted meanwhile.
    pub fn receive(listener: BorrowedFd<'a>, slot: &mut seccomp_notif) -> Option<Self> {
        *slot = blank();
        // SAFETY: the request fills one `seccomp_notif`.
        let result = unsafe {
            libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut *slot)
        };
        (result == 0).then(|| Self::new(listener, *slot))
    }

    pub fn call(&self) -> Call {
        x86_64::decode(&self.held.data)
    }

    pub fn number(&self) -> i64 {
        self.held.data.nr.into()
    }

    pub fn args(&self) -> [u64; 6] {
        self.held.data.args
    }

    pub fn thread(&self) -> Pid {
        Pid::from_raw(self.held.pid.cast_signed())
    }

    /// The caller's folder in `/proc`.
    pub fn process(&self) -> PathBuf {
        format!("/proc/{}", self.held.pid).into()
    }

    /// A file in that folder.
    pub fn proc(&self, name: &str) -> PathBuf {
        self.process().join(name)
    }

    /// A number in such a file, from the line that begins with `label`.
    pub fn proc_field(&self, name: &str, label: &str, radix: u32) -> Option<u64> {
        let bytes = std::fs::read(self.proc(name)).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let value = text.lines().find_map(|line| line.strip_prefix(label))?;
        u64::from_str_radix(value.trim(), radix).ok()
    }

    pub fn is_alive(&self) -> bool {
        std::fs::read_link(self.proc("cwd")).is_ok()
    }

    /// `mode` less the caller's umask.
    pub fn masked(&self, mode: u32) -> u32 {
        mode & 0o7777 & !(self.proc_field("status", "Umask:", 8).unwrap_or(0) as u32)
    }

    pub fn read(&self, address: u64, size: usize) -> nix::Result<Vec<u8>> {
        let mut bytes = vec![0; size];
        let remote = RemoteIoVec { base: address as usize, len: size };
        let count = process_vm_readv(self.thread(), &mut [IoSliceMut::new(&mut bytes)], &[remote])?;
        if count == size { Ok(bytes) } else { Err(Errno::EFAULT) }
    }

    pub fn read_word(&self, address: u64) -> nix::Result<u64> {
        Ok(u64::from_ne_bytes(self.read(address, 8)?.try_into().map_err(|_| Errno::EFAULT)?))
    }

    pub fn read_text(&self, mut address: u64) -> nix::Result<OsString> {
        let mut text = Vec::new();
        while text.len() < libc::PATH_MAX as usize {
            // The next page may not be mapped.
            let part = self.read(address, (PAGE - address % PAGE).min(256) as usize)?;
            let end = part.iter().position(|&byte| byte == 0);
            text.extend(&part[..end.unwrap_or(part.len())]);
            if end.is_some() {
                return Ok(OsString::from_vec(text));
            }
            address += part.len() as u64;
        }
        Err(Errno::ENAMETOOLONG)
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> nix::Result<()> {
        let remote = RemoteIoVec { base: address as usize, len: bytes.len() };
        let count = process_vm_writev(self.thread(), &[IoSlice::new(bytes)], &[remote])?;
        if count == bytes.len() { Ok(()) } else { Err(Errno::EFAULT) }
    }

    /// Fails if the caller no longer waits, when its memory may be in other use.
    pub fn ensure_held(&self) -> nix::Result<()> {
        // SAFETY: the request reads one number.
        let result = unsafe {
            libc::ioctl(
                self.listener.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_ID_VALID,
                &self.held.id,
            )
        };
        Errno::result(result).map(drop)
    }

    /// Puts `file` in the place of one of the caller's descriptors.
    pub fn replace(&self, number: i32, file: &OwnedFd, closes_on_exec: bool) -> nix::Result<()> {
        self.add(file, libc::SECCOMP_ADDFD_FLAG_SETFD, number, closes_on_exec).map(drop)
    }

    fn add(
        &self,
        file: &OwnedFd,
        flags: u64,
        number: i32,
        closes_on_exec: bool,
    ) -> nix::Result<i32> {
        let addition = libc::seccomp_notif_addfd {
            id: self.held.id,
            flags: flags as u32,
            srcfd: file.as_raw_fd() as u32,
            newfd: number as u32,
            newfd_flags: if closes_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        // SAFETY: the request reads one `seccomp_notif_addfd`.
        Errno::result(unsafe {
            libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &addition)
        })
    }

    /// An answer to a caller that is gone is dropped. It allocates nothing.
    pub fn answer(&self, reply: Reply) {
        let (val, error, flags) = match reply {
            Reply::Done => return,
            Reply::Continue => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Reply::Return(value) => (value, 0, 0),
            Reply::Fail(errno) => (0, -(errno as i32), 0),
            Reply::File { file, closes_on_exec } => {
                let added = self.add(&file, 0, 0, closes_on_exec);
                // Closed first, or the caller's own `close` might not release its locks.
                drop(file);
                return self
                    .answer(added.map_or_else(Reply::Fail, |new| Reply::Return(new.into())));
            }
        };
        let response = libc::seccomp_notif_resp { id: self.held.id, val, error, flags };
        // SAFETY: the request reads one `seccomp_notif_resp`.
        unsafe {
            libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &response)
        };
    }
}
