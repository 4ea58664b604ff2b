//! Resolves a path as the kernel would for the caller (`path_resolution(7)`), but in a view.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;

use super::{FileId, View, errno};
use crate::call::PathArg;
use crate::intercept::Request;

const MOST_LINKS: usize = 40;

/// Where a path leads. All its folders exist.
#[derive(Debug, Clone)]
pub struct Found {
    pub path: PathBuf,
    /// The file to read for it. Meaningless without a status.
    pub contents: PathBuf,
    pub status: Option<Metadata>,
    /// Whether the kernel might find something else.
    pub is_diverted: bool,
    /// A pipe or a removed file, which was reached through a descriptor in `/proc`.
    pub is_nameless: bool,
}

impl Found {
    pub fn is_dir(&self) -> bool {
        self.status.as_ref().is_some_and(Metadata::is_dir)
    }
}

struct Walk<'a> {
    view: &'a View,
    /// The caller's folder in `/proc`.
    process: &'a Path,
    at: Found,
    /// The parts still to go, the next one last.
    parts: Vec<OsString>,
    links: usize,
}

impl View {
    /// An empty path stands for the descriptor, as with `AT_EMPTY_PATH`.
    pub fn find(&self, request: &Request, arg: PathArg) -> nix::Result<Found> {
        let path = request.read_text(request.args()[arg.index])?;
        if path.is_empty() && arg.dir == libc::AT_FDCWD {
            return Err(Errno::ENOENT);
        }
        self.walk(&request.process(), arg.dir, path.as_ref(), arg.follows)
    }

    pub fn find_open(&self, request: &Request, descriptor: i32) -> nix::Result<Found> {
        self.walk(&request.process(), descriptor, Path::new(""), true)
    }

    /// As Advisor itself would name it.
    pub fn find_own(&self, path: &Path) -> nix::Result<Found> {
        let process = PathBuf::from(format!("/proc/{}", std::process::id()));
        self.walk(&process, libc::AT_FDCWD, path, true)
    }

    pub fn walk(&self, process: &Path, dir: i32, path: &Path, follows: bool) -> nix::Result<Found> {
        let root = PathBuf::from("/");
        let at = Found {
            path: root.clone(),
            contents: root,
            status: None,
            is_diverted: false,
            is_nameless: false,
        };
        let mut walk = Walk { view: self, process, at, parts: Vec::new(), links: 0 };
        match dir {
            _ if path.is_absolute() => {}
            libc::AT_FDCWD => walk.enter_open(&process.join("cwd"))?,
            _ => walk.enter_open(&process.join(format!("fd/{dir}"))).map_err(|_| Errno::EBADF)?,
        }
        walk.push(path)?;
        let names_a_dir = path.as_os_str().as_bytes().ends_with(b"/");
        walk.finish(follows || names_a_dir)?;
        if names_a_dir && walk.at.status.is_some() && !walk.at.is_dir() {
            return Err(Errno::ENOTDIR);
        }
        Ok(walk.at)
    }
}

impl Walk<'_> {
    fn push(&mut self, path: &Path) -> nix::Result<()> {
        let parts = path.as_os_str().as_bytes().rsplit(|&byte| byte == b'/');
        self.parts.extend(
            parts.filter(|part| !part.is_empty()).map(|part| OsStr::from_bytes(part).into()),
        );
        if path.is_absolute() { self.enter("/".into()) } else { Ok(()) }
    }

    fn enter(&mut self, path: PathBuf) -> nix::Result<()> {
        let contents = match self.view.source(&path).map(|source| self.view.contents(&source)) {
            Some(Err(error)) if error.kind() != ErrorKind::NotFound => return Err(errno(error)),
            Some(Err(_)) => {
                self.at.is_diverted |= self.view.covers(&path);
                None
            }
            Some(Ok(contents)) => Some(contents),
            None => {
                self.at.is_diverted = true;
                None
            }
        };
        (self.at.contents, self.at.status) =
            contents.map_or_else(|| (path.clone(), None), |(file, status)| (file, Some(status)));
        self.at.is_diverted |= self.at.contents != path;
        (self.at.path, self.at.is_nameless) = (path, false);
        Ok(())
    }

    /// Goes to what a process has open, through its link in `/proc`.
    fn enter_open(&mut self, link: &Path) -> nix::Result<()> {
        let (source, status) =
            (fs::read_link(link).map_err(errno)?, link.metadata().map_err(errno)?);
        let is_same = |named: Metadata| FileId::of(&named) == FileId::of(&status);
        if source.is_absolute() && source.symlink_metadata().is_ok_and(is_same) {
            let path = self.view.path(&source);
            self.at.is_diverted |= path != source;
            return self.enter(path);
        }
        let (path, is_diverted) = (link.to_owned(), self.at.is_diverted);
        let status = Some(status);
        self.at = Found { contents: path.clone(), path, status, is_diverted, is_nameless: true };
        Ok(())
    }

    fn finish(&mut self, follows: bool) -> nix::Result<()> {
        while let Some(part) = self.parts.pop() {
            match &self.at.status {
                Some(status) if !status.is_dir() => return Err(Errno::ENOTDIR),
                Some(_) if !self.at.is_nameless => {}
                _ => return Err(Errno::ENOENT),
            }
            let dir = self.at.path.clone();
            match part.as_bytes() {
                b"." => continue,
                b".." => self.enter(dir.parent().unwrap_or(&dir).into())?,
                _ => self.enter(dir.join(&part))?,
            }
            if self.at.status.as_ref().is_some_and(Metadata::is_symlink) {
                if follows || !self.parts.is_empty() {
                    self.follow(dir)?;
                }
            } else if self.at.is_dir() && !self.view.covers(&self.at.path) {
                // A stand-in folder under its own name, which the program had from `getcwd`.
                let path = self.view.path(&self.at.path);
                if path != self.at.path {
                    self.at.is_diverted = true;
                    self.enter(path)?;
                }
            }
        }
        Ok(())
    }

    fn follow(&mut self, dir: PathBuf) -> nix::Result<()> {
        self.links += 1;
        let link = self.at.contents.clone();
        match () {
            () if self.links > MOST_LINKS => Err(Errno::ELOOP),
            () if link == Path::new("/proc/self") || link == Path::new("/proc/thread-self") => {
                self.enter(self.process.into())
            }
            () if dir.starts_with("/proc") && dir != Path::new("/proc") => self.enter_open(&link),
            () => {
                self.enter(dir)?;
                self.push(&fs::read_link(link).map_err(errno)?)
            }
        }
    }
}
