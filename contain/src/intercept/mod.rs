//! Holds the system calls of a process and its descendants, and has a thread of ours answer them.

mod filter;
mod handover;
mod keeper;
mod request;

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::utsname::uname;

pub use filter::Phase;
pub use handover::HANDOVER_FLAGS;
use keeper::Keeper;
pub use request::{Reply, Request};

use crate::Effect;

/// `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`: the caller and our thread take turns on one core.
const SYNC_WAKE_UP: libc::c_ulong = 1;
/// Older ones accept the filter but cannot hand over a descriptor, and before 5.5 cannot even let a
/// held call go on.
const OLDEST_KERNEL: (u32, u32) = (5, 9);

pub trait Handler: Send + 'static {
    const PHASE: Phase;
    fn handle(&mut self, request: &Request) -> Reply;
    fn note(&mut self, effect: Effect);
}

/// Serves the processes of one run, until it is dropped.
pub struct Supervisor<H> {
    handler: Arc<Mutex<H>>,
    /// Closing it ends the threads.
    _running: PipeWriter,
    stopped: Arc<PipeReader>,
}

fn lock<H>(handler: &Mutex<H>) -> MutexGuard<'_, H> {
    handler.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<H: Handler> Supervisor<H> {
    pub fn new(handler: H) -> io::Result<Self> {
        let (stopped, _running) = io::pipe()?;
        Ok(Self { handler: Arc::new(Mutex::new(handler)), _running, stopped: Arc::new(stopped) })
    }

    pub fn handler(&self) -> MutexGuard<'_, H> {
        lock(&self.handler)
    }

    /// Puts the process that `command` will start under the filter.
    pub fn attach(&self, command: &mut Command) -> io::Result<()> {
        let kernel = uname()?.release().to_string_lossy().into_owned();
        if H::PHASE == Phase::First && is_too_old(&kernel) {
            let (major, minor) = OLDEST_KERNEL;
            self.handler().note(Effect::Unwatched(format!("that needs Linux {major}.{minor}")));
            return Ok(());
        }
        let (ours, theirs) = UnixStream::pair()?;
        let program = filter::program(H::PHASE);
        let install = move || {
            let listener = filter::install(&program);
            handover::send(&theirs, listener)?;
            // A first run may go unwatched, but no later one.
            if H::PHASE == Phase::Later { listener.map(drop).map_err(Into::into) } else { Ok(()) }
        };
        // SAFETY: the closure only makes system calls, which is allowed between fork and exec.
        unsafe { command.pre_exec(install) };
        let (handler, stopped) = (Arc::clone(&self.handler), Arc::clone(&self.stopped));
        // The thread must be there before the process is started, since `execve` may be held.
        std::thread::Builder::new().name("supervisor".into()).spawn(
            move || match handover::receive(&ours) {
                Ok(Some(listener)) => serve(&listener, &stopped, &handler),
                Ok(None) => {}
                Err(cause) => lock(&handler).note(Effect::Unwatched(format!("seccomp: {cause}"))),
            },
        )?;
        Ok(())
    }
}

fn is_too_old(release: &str) -> bool {
    let mut numbers = release.split(['.', '-']).map(|number| number.parse().ok());
    numbers.next().flatten().zip(numbers.next().flatten()).is_some_and(|it| it < OLDEST_KERNEL)
}

fn serve<H: Handler>(listener: &OwnedFd, stopped: &PipeReader, handler: &Mutex<H>) {
    // SAFETY: the request takes a number. Before Linux 6.6 it fails, which only costs time.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
    let mut keeper = (H::PHASE == Phase::First).then(|| Keeper::start(listener).ok()).flatten();
    let mut own_slot = request::blank();
    loop {
        let mut ready =
            [listener.as_fd(), stopped.as_fd()].map(|file| PollFd::new(file, PollFlags::POLLIN));
        if poll(&mut ready, PollTimeout::NONE) == Err(Errno::EINTR) {
            continue;
        }
        let is_held = ready[0].revents().is_some_and(|events| events.contains(PollFlags::POLLIN));
        if !is_held || ready[1].any() == Some(true) {
            return;
        }
        let slot = keeper.as_mut().map_or(&mut own_slot, Keeper::slot);
        if let Some(request) = Request::receive(listener.as_fd(), slot) {
            let reply = lock(handler).handle(&request);
            request.answer(reply);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn kernels_are_compared_by_number() {
        let releases = ["4.18.0-553.el8", "5.4.0-generic", "5.9-rc1", "5.15.0", "6.1.0"];
        assert_eq!(releases.map(super::is_too_old), [true, true, false, false, false]);
    }
}
