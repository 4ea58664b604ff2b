//! Lets the first run's processes go on when we no longer answer them.
//!
//! A filter cannot be removed, and without a listener every held call fails. A child that outlives
//! Advisor, be it a daemon or the rest of a script after a `SIGKILL`, could then open no file for
//! writing. So a forked process waits with the listener, and takes over by letting every call go on.
//! It ends with the last filtered process.

use std::io::{self, PipeWriter};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::ptr::{NonNull, null_mut};

use libc::seccomp_notif;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::{ForkResult, Pid, fork};

use super::{Reply, Request};

pub struct Keeper {
    process: Pid,
    /// Closing it, as our end does too, tells the keeper to take over.
    on_duty: Option<PipeWriter>,
    /// Shared with the keeper, which must answer the call that we were killed in the middle of.
    slot: NonNull<seccomp_notif>,
}

impl Keeper {
    pub fn start(listener: &OwnedFd) -> io::Result<Self> {
        let (relieved, on_duty) = io::pipe()?;
        let (access, sharing) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        // SAFETY: a mapping at no fixed address replaces nothing.
        let page =
            unsafe { libc::mmap(null_mut(), size_of::<seccomp_notif>(), access, sharing, -1, 0) };
        let slot = NonNull::new(page.cast()).filter(|_| page != libc::MAP_FAILED);
        let slot = slot.ok_or_else(io::Error::last_os_error)?;
        // SAFETY: the child only makes system calls, and never returns.
        match unsafe { fork() }? {
            ForkResult::Parent { child } => {
                Ok(Self { process: child, on_duty: Some(on_duty), slot })
            }
            ForkResult::Child => keep(listener.as_fd(), relieved.as_fd(), slot),
        }
    }

    /// Where to receive requests.
    pub fn slot(&mut self) -> &mut seccomp_notif {
        // SAFETY: it is mapped until the drop, zeroes are valid, and the keeper waits until then.
        unsafe { self.slot.as_mut() }
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the mapping any more.
        unsafe { libc::munmap(self.slot.as_ptr().cast(), size_of::<seccomp_notif>()) };
        self.on_duty = None;
        // Nobody waits for this thread, so it may stay as long as a daemon does.
        nix::sys::wait::waitpid(self.process, None).ok();
    }
}

fn keep(listener: BorrowedFd, relieved: BorrowedFd, mut slot: NonNull<seccomp_notif>) -> ! {
    let mut kept = [listener, relieved].map(|file| file.as_raw_fd() as u32);
    kept.sort_unstable();
    // SAFETY: these calls change only this process, which uses no other descriptor from here on.
    unsafe {
        // Neither Ctrl-C nor a reader that waits for the end of our output may reach the keeper.
        libc::setsid();
        for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGHUP] {
            libc::signal(signal, libc::SIG_IGN);
        }
        for (first, end) in [(0, kept[0]), (kept[0] + 1, kept[1]), (kept[1] + 1, u32::MAX)] {
            if first < end {
                libc::syscall(libc::SYS_close_range, first, end - 1, 0);
            }
        }
    }
    // A hang-up is reported without being asked for.
    let mut ends = [listener, relieved].map(|file| PollFd::new(file, PollFlags::empty()));
    while poll(&mut ends, PollTimeout::NONE).is_err() {}
    if ends[0].any() != Some(true) {
        // SAFETY: the mapping was inherited, and its other user is done with it.
        let slot = unsafe { slot.as_mut() };
        Request::new(listener, *slot).answer(Reply::Continue);
        let mut ready = [PollFd::new(listener, PollFlags::POLLIN)];
        while poll(&mut ready, PollTimeout::NONE).is_err() || ready[0].all() == Some(true) {
            if let Some(request) = Request::receive(listener, slot) {
                request.answer(Reply::Continue);
            }
        }
    }
    // SAFETY: it ends the process without running what belongs to the parent.
    unsafe { libc::_exit(0) }
}
