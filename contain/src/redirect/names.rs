//! The calls that make, move and remove names. Each fails as its manual page says.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, AtFlags};
use nix::sys::stat::{Mode, SFlag, mknod};
use nix::unistd::linkat;

use super::Redirector;
use crate::Effect;
use crate::files::{FileId, Found, errno};
use crate::intercept::Reply;

const SUCCESS: nix::Result<Reply> = Ok(Reply::Return(0));

fn set_mode(path: &Path, mode: u32) -> nix::Result<Reply> {
    fs::set_permissions(path, PermissionsExt::from_mode(mode)).map_err(errno).and(SUCCESS)
}

impl Redirector {
    /// Has `make` put something at an unused path of the store, which then stands for `found`.
    pub(super) fn create(
        &mut self,
        found: &Found,
        make: impl FnOnce(&Path) -> nix::Result<Reply>,
    ) -> nix::Result<Reply> {
        if found.status.is_some() {
            return Err(Errno::EEXIST);
        }
        if self.is_free(found) {
            return Ok(Reply::Continue);
        }
        self.ensure_dir_is_writable(found)?;
        let new = self.store.unused_path();
        let reply = make(&new).map_err(|cause| match cause {
            Errno::ENOSPC | Errno::EDQUOT => {
                self.refuse(Effect::not_copied(&found.path, &cause.into()))
            }
            _ => cause,
        })?;
        self.view.put(&found.path, Some(new));
        self.touch(found);
        Ok(reply)
    }

    pub(super) fn make_dir(&mut self, found: &Found, mode: u32) -> nix::Result<Reply> {
        self.create(found, |new| {
            fs::create_dir(new).map_err(errno).and_then(|()| set_mode(new, mode))
        })
    }

    pub(super) fn make_node(&mut self, found: &Found, kind: u32, mode: u32) -> nix::Result<Reply> {
        let kind = match kind & libc::S_IFMT {
            libc::S_IFCHR | libc::S_IFBLK => {
                return Err(self.refuse(Effect::Device(found.path.clone())));
            }
            kind => SFlag::from_bits_truncate(kind),
        };
        self.create(found, |new| {
            mknod(new, kind, Mode::empty(), 0).and_then(|()| set_mode(new, mode))
        })
    }

    pub(super) fn symlink(&mut self, target: &OsStr, found: &Found) -> nix::Result<Reply> {
        self.create(found, |new| {
            std::os::unix::fs::symlink(target, new).map_err(errno).and(SUCCESS)
        })
    }

    pub(super) fn link(&mut self, from: &Found, to: &Found) -> nix::Result<Reply> {
        match () {
            () if from.is_dir() => return Err(Errno::EPERM),
            // The kernel would give one of the user's files a name under which it may be written.
            () if self.is_free(to) && !self.is_free(from) => return Err(Errno::EXDEV),
            () => {}
        }
        let own = self.own(from, false)?;
        let flags = if from.is_nameless { AtFlags::AT_SYMLINK_FOLLOW } else { AtFlags::empty() };
        self.create(to, |new| linkat(AT_FDCWD, &own, AT_FDCWD, new, flags).and(SUCCESS))
    }

    pub(super) fn remove(&mut self, found: &Found, is_dir: bool) -> nix::Result<Reply> {
        found.status.as_ref().ok_or(Errno::ENOENT)?;
        if self.is_free(found) {
            return Ok(Reply::Continue);
        }
        self.ensure_removable(found, is_dir)?;
        self.discard(found);
        SUCCESS
    }

    fn ensure_removable(&self, found: &Found, is_dir: bool) -> nix::Result<()> {
        self.ensure_dir_is_writable(found)?;
        match (is_dir, found.is_dir()) {
            (false, true) => Err(Errno::EISDIR),
            (true, false) => Err(Errno::ENOTDIR),
            (true, true) if !self.view.names(&found.path).is_empty() => Err(Errno::ENOTEMPTY),
            _ => Ok(()),
        }
    }

    fn discard(&mut self, found: &Found) {
        // Temporary files must not pile up. What cannot be removed only takes room.
        if let Some(own) = self.view.source(&found.path).filter(|source| self.store.holds(source)) {
            fs::remove_file(&own).or_else(|_| fs::remove_dir(&own)).ok();
        }
        self.view.detach(&found.path);
        self.touch(found);
    }

    pub(super) fn rename(&mut self, from: &Found, to: &Found, flags: u32) -> nix::Result<Reply> {
        let moved = from.status.as_ref().ok_or(Errno::ENOENT)?;
        let exchanges = flags == libc::RENAME_EXCHANGE;
        match &to.status {
            _ if self.is_free(from) && self.is_free(to) => return Ok(Reply::Continue),
            _ if self.is_free(from) || self.is_free(to) => return Err(Errno::EXDEV),
            _ if !exchanges && flags & !libc::RENAME_NOREPLACE != 0 => return Err(Errno::EINVAL),
            None if exchanges => return Err(Errno::ENOENT),
            Some(_) if flags == libc::RENAME_NOREPLACE => return Err(Errno::EEXIST),
            Some(replaced) if FileId::of(replaced) == FileId::of(moved) => return SUCCESS,
            _ if to.path.starts_with(&from.path)
                || exchanges && from.path.starts_with(&to.path) =>
            {
                return Err(Errno::EINVAL);
            }
            _ => {}
        }
        self.ensure_dir_is_writable(from)?;
        self.ensure_dir_is_writable(to)?;
        if to.status.is_some() && !exchanges {
            self.ensure_removable(to, from.is_dir())?;
            self.discard(to);
        }
        self.touch_tree(from.path.clone());
        let (moved, replaced) = (self.view.detach(&from.path), self.view.detach(&to.path));
        self.view.attach(moved, &to.path);
        if exchanges {
            self.view.attach(replaced, &from.path);
            self.touch_tree(from.path.clone());
        }
        self.touch_tree(to.path.clone());
        SUCCESS
    }

    fn touch_tree(&mut self, path: PathBuf) {
        if self.view.at(&path).is_some_and(|(_, status)| status.is_dir()) {
            self.view.names(&path).iter().for_each(|name| self.touch_tree(path.join(name)));
        }
        self.touched.insert(path);
    }
}
