//! `open`, and the calls that change a file where it is.

use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::OFlag;
use nix::sys::stat::{Mode, fchmod};
use nix::unistd::{AccessFlags, eaccess};

use super::Redirector;
use super::forward::forward;
use crate::Effect;
use crate::call::{Buffer, PathArg};
use crate::files::{FileId, Found};
use crate::intercept::{Reply, Request};

/// `new_mode` is that of a file which this creates.
fn open_for_caller(file: &Path, flags: OFlag, new_mode: Option<u32>) -> nix::Result<Reply> {
    let closes_on_exec = flags.contains(OFlag::O_CLOEXEC);
    // A descriptor with `O_PATH` cannot be handed over, and one for reading does all that it does.
    let flags = if flags.contains(OFlag::O_PATH) { flags & OFlag::O_DIRECTORY } else { flags };
    let file = nix::fcntl::open(file, flags | OFlag::O_CLOEXEC, Mode::S_IRUSR | Mode::S_IWUSR)?;
    if let Some(mode) = new_mode {
        fchmod(&file, Mode::from_bits_truncate(mode))?;
    }
    Ok(Reply::File { file, closes_on_exec })
}

impl Redirector {
    pub(super) fn open(
        &mut self,
        request: &Request,
        arg: PathArg,
        found: Found,
        flags: i32,
        mode: u32,
    ) -> nix::Result<Reply> {
        let flags = OFlag::from_bits_retain(flags);
        let changes = flags.intersects(OFlag::O_WRONLY | OFlag::O_RDWR | OFlag::O_TRUNC)
            && !flags.contains(OFlag::O_PATH);
        let Some(status) = &found.status else {
            return match () {
                () if self.is_free(&found) => Ok(Reply::Continue),
                () if !flags.contains(OFlag::O_CREAT) => Err(Errno::ENOENT),
                () => self
                    .create(&found, |new| open_for_caller(new, flags, Some(request.masked(mode)))),
            };
        };
        let is_inherited = self.inherited.contains(&FileId::of(status));
        let is_outside = !found.is_nameless && !self.is_exempt(&found.contents);
        if status.file_type().is_fifo()
            && (is_inherited || is_outside && !self.view.covers(&found.path))
        {
            let name = request.read_text(request.args()[arg.index])?;
            self.permit(Effect::Pipe(name.into()))?;
        } else if let Some(device @ Effect::Device(_)) =
            Effect::of_writing(&found).filter(|_| changes)
        {
            self.permit(device)?;
        }
        let is_plain =
            status.is_file() && !["/proc", "/sys"].iter().any(|it| found.path.starts_with(it));
        match () {
            () if flags.contains(OFlag::O_CREAT | OFlag::O_EXCL) => Err(Errno::EEXIST),
            () if self.is_free(&found) => Ok(Reply::Continue),
            () if flags.contains(OFlag::O_TMPFILE) && status.is_dir() => {
                eaccess(&found.contents, AccessFlags::W_OK)?;
                open_for_caller(self.store.dir(), flags, Some(request.masked(mode)))
            }
            () if changes && is_plain => {
                eaccess(&found.contents, AccessFlags::W_OK)?;
                let own = self.own(&found, flags.contains(OFlag::O_TRUNC))?;
                self.touch(&found);
                open_for_caller(&own, flags, None)
            }
            () if found.is_diverted && (is_plain || status.is_dir()) => {
                open_for_caller(&found.contents, flags, None)
            }
            // Opening a pipe waits for its other end, which our thread must not do.
            () => self.reissue(request, arg, &found),
        }
    }

    pub(super) fn alter(
        &mut self,
        request: &Request,
        arg: PathArg,
        found: Found,
        buffers: &[Buffer],
    ) -> nix::Result<Reply> {
        let status = found.status.as_ref().ok_or(Errno::ENOENT)?;
        if self.is_free(&found) {
            return Ok(Reply::Continue);
        }
        if request.number() == libc::SYS_truncate && !status.is_file() {
            return Err(if status.is_dir() { Errno::EISDIR } else { Errno::EINVAL });
        }
        // A real folder or device has no copy, so a change to its mode or times is left out.
        if !status.is_file() && !self.is_exempt(&found.contents) {
            return Ok(Reply::Return(0));
        }
        let own = self.own(&found, false)?;
        self.touch(&found);
        forward(request, arg, &own, buffers)
    }
}
