//! The descriptors beyond the standard three that the user's shell opened, as with `3>>log`.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use advisor_contain::Input;

pub(super) struct Inherited {
    /// Each with its position before the first run, which is negative for a pipe.
    readable: Vec<(RawFd, i64)>,
    writable: Vec<RawFd>,
}

impl Inherited {
    pub fn new() -> Self {
        let mut inherited = Self { readable: Vec::new(), writable: Vec::new() };
        for number in advisor_contain::inherited_descriptors() {
            // SAFETY: these calls only read the state of a descriptor.
            let (flags, position) = unsafe {
                (libc::fcntl(number, libc::F_GETFL), libc::lseek(number, 0, libc::SEEK_CUR))
            };
            match flags & libc::O_ACCMODE {
                libc::O_RDONLY => inherited.readable.push((number, position)),
                _ => inherited.writable.push(number),
            }
        }
        inherited
    }

    pub fn is_empty(&self) -> bool {
        self.readable.is_empty() && self.writable.is_empty()
    }

    /// Changes whenever what a run would read from them does. `None` if one is a pipe.
    pub fn state(&self) -> Option<Vec<String>> {
        let state = |&(number, position): &(RawFd, i64)| {
            let input = Input { path: format!("/proc/self/fd/{number}").into(), is_opened: true };
            (position >= 0).then(|| format!("{number} {position} {}", input.state()))
        };
        self.readable.iter().map(state).collect()
    }

    /// A later run reads them from where the first did, and what it writes to them is dropped.
    pub fn connect_again(&self, command: &mut Command) -> io::Result<()> {
        for &(number, position) in self.readable.iter().filter(|(_, position)| *position >= 0) {
            // SAFETY: nothing in Advisor uses the descriptor.
            unsafe { libc::lseek(number, position, libc::SEEK_SET) };
        }
        let (null, writable) =
            (File::options().read(true).write(true).open("/dev/null")?, self.writable.clone());
        let silence = move || {
            // SAFETY: nothing in the new process owns these descriptors.
            let is_done = |&number: &RawFd| unsafe { libc::dup2(null.as_raw_fd(), number) } >= 0;
            if writable.iter().all(is_done) { Ok(()) } else { Err(io::Error::last_os_error()) }
        };
        // SAFETY: the closure only makes system calls, which is allowed between fork and exec.
        unsafe { command.pre_exec(silence) };
        Ok(())
    }
}
