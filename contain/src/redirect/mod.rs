//! A run that sees the original files, and changes only copies.
//!
//! One rule keeps the user's files safe: a call that changes something goes on to the kernel only if
//! [`Redirector::is_free`] says so. All else is done by us, inside the store.

mod forward;
mod listing;
mod names;
mod open;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::errno::Errno;
use nix::unistd::{AccessFlags, Pid, eaccess};

use crate::call::{Call, PathArg, WRITING};
use crate::files::{FileId, Found, Store, View};
use crate::intercept::{Handler, Phase, Reply, Request, Supervisor};
use crate::{Effect, Exempt, Inputs, Originals, x86_64};
use listing::Listings;

pub struct LaterRun(Supervisor<Redirector>);

/// What a run did to one path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    /// Holds where its contents can be read.
    Written(PathBuf),
    Removed,
}

struct Redirector {
    originals: View,
    originals_dir: PathBuf,
    view: View,
    store: Store,
    exempt: Exempt,
    inputs: Inputs,
    /// The paths that this run has written to, made or removed.
    touched: BTreeSet<PathBuf>,
    listings: Listings,
    /// The path with which each of these threads is about to make its call again.
    reissued: HashMap<Pid, PathBuf>,
    /// What Advisor has open beyond its standard streams, and the first run may have used up.
    inherited: Vec<FileId>,
    allows_effects: bool,
    refused: Option<Effect>,
}

impl LaterRun {
    /// `dir` is an empty folder for the copies, which the caller removes. It must be exempt.
    pub fn new(originals: &Originals, dir: &Path) -> io::Result<Self> {
        Ok(Self(Supervisor::new(Redirector {
            originals: originals.view.clone(),
            originals_dir: originals.dir.clone(),
            view: originals.view.clone(),
            store: Store::new(dir)?,
            exempt: originals.exempt.clone(),
            inputs: originals.inputs.clone(),
            touched: BTreeSet::new(),
            listings: Listings::default(),
            reissued: HashMap::new(),
            inherited: FileId::of_own(inherited_descriptors().into_iter()),
            allows_effects: false,
            refused: None,
        })?))
    }

    /// From now on sockets, devices and pipes may be used. Files are still contained.
    pub fn allow_effects(&self) {
        self.0.handler().allows_effects = true;
    }

    /// Makes the process that `command` will start a part of this run. When this is dropped, the
    /// run's processes can no longer open anything.
    pub fn contain(&self, command: &mut Command) -> io::Result<()> {
        self.0.attach(command)
    }

    /// The first thing that the run tried and was refused, after which its result means nothing.
    pub fn refused(&self) -> Option<Effect> {
        self.0.handler().refused.clone()
    }

    /// The plain files that it wrote or removed, without those that it both made and removed.
    pub fn changes(&self) -> BTreeMap<PathBuf, Change> {
        let run = self.0.handler();
        let file_in = |view: &View, path| view.at(path).filter(|(_, status)| status.is_file());
        let change = |path| match file_in(&run.view, path) {
            Some((contents, _)) => Some(Change::Written(contents)),
            None => file_in(&run.originals, path).map(|_| Change::Removed),
        };
        run.touched.iter().filter_map(|path| Some((path.clone(), change(path)?))).collect()
    }

    /// Where to read the file that the run wrote, if `path` names one, by whatever links.
    pub fn written(&self, path: &Path) -> Option<PathBuf> {
        let run = self.0.handler();
        let found = run.view.find_own(path).ok()?;
        let is_ours = run.touched.contains(&found.path) || run.store.holds(&found.contents);
        (is_ours && found.status?.is_file()).then_some(found.contents)
    }
}

/// Those beyond the standard three that a program will inherit from us.
pub fn inherited_descriptors() -> Vec<i32> {
    let open = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    // SAFETY: the call only reads a flag, and fails if the descriptor is closed.
    let is_inherited =
        |&number: &i32| number > 2 && unsafe { libc::fcntl(number, libc::F_GETFD) } == 0;
    open.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(is_inherited).collect()
}

impl Handler for Redirector {
    const PHASE: Phase = Phase::Later;

    fn handle(&mut self, request: &Request) -> Reply {
        self.carry_out(request).unwrap_or_else(|errno| {
            if errno == Errno::EPERM && request.read(0, 1) == Err(Errno::EPERM) {
                self.note(Effect::Unwatched("its memory may not be read".into()));
            }
            Reply::Fail(errno)
        })
    }

    fn note(&mut self, effect: Effect) {
        self.refused.get_or_insert(effect);
    }
}

impl Redirector {
    fn carry_out(&mut self, request: &Request) -> nix::Result<Reply> {
        let call = request.call().completed(request)?;
        if let Call::Open { path, .. } | Call::ChangeDir(path) | Call::Use(path) = call
            && let Some(expected) = self.reissued.remove(&request.thread())
            && request.read_text(request.args()[path.index])? == expected.as_os_str()
        {
            return Ok(Reply::Continue);
        }
        self.inputs.note(call, request, &self.originals, &self.exempt);
        let find = |path| self.view.find(request, path);
        match call {
            Call::Inspect(..) | Call::ChangeDir(_) | Call::Use(_) | Call::List { .. }
                if self.view.is_unchanged() =>
            {
                Ok(Reply::Continue)
            }
            Call::Open { path, flags, mode } => match find(path) {
                // Where no memory may be read, a program that changes nothing can still be repeated.
                Err(Errno::EPERM) if flags & WRITING == 0 && self.view.is_unchanged() => {
                    Ok(Reply::Continue)
                }
                found => self.open(request, path, found?, flags, mode),
            },
            Call::Inspect(path, buffers) => match find(path)? {
                found if !found.is_diverted => Ok(Reply::Continue),
                Found { status: None, .. } => Err(Errno::ENOENT),
                found => forward::forward(request, path, &found.contents, buffers),
            },
            Call::Alter(path, buffers) => self.alter(request, path, find(path)?, buffers),
            Call::AlterOpen { descriptor } => {
                // The descriptor cannot be pointed at a copy, so a change to a real file is left out.
                let real = View::default().find_open(request, descriptor)?;
                let is_own = real.is_nameless || self.is_exempt(&real.path);
                Ok(if is_own { Reply::Continue } else { Reply::Return(0) })
            }
            Call::ChangeDir(path) => self.change_dir(request, path, find(path)?),
            Call::Use(path) => self.reissue(request, path, &find(path)?),
            Call::MakeDir { path, mode } => self.make_dir(&find(path)?, request.masked(mode)),
            Call::MakeNode { path, mode } => {
                self.make_node(&find(path)?, mode, request.masked(mode))
            }
            Call::Symlink { target, path } => {
                self.symlink(&request.read_text(target)?, &find(path)?)
            }
            Call::Link { from, to } => self.link(&find(from)?, &find(to)?),
            Call::Rename { from, to, flags } => self.rename(&find(from)?, &find(to)?, flags),
            Call::Remove { path, is_dir } => self.remove(&find(path)?, is_dir),
            Call::List { descriptor, buffer, size } => {
                self.listings.list(&self.view, request, descriptor, buffer, size)
            }
            other => {
                let effect = Effect::of_call(other, request, &self.view, &self.exempt)?;
                effect.map_or(Ok(()), |effect| self.permit(effect)).map(|()| Reply::Continue)
            }
        }
    }

    fn permit(&mut self, effect: Effect) -> nix::Result<()> {
        if self.allows_effects && effect.spares_files() { Ok(()) } else { Err(self.refuse(effect)) }
    }

    fn refuse(&mut self, effect: Effect) -> Errno {
        self.note(effect);
        Errno::EACCES
    }

    fn is_exempt(&self, path: &Path) -> bool {
        self.exempt.covers(path) && !path.starts_with(&self.originals_dir)
    }

    /// Whether the kernel may change it for the program.
    fn is_free(&self, found: &Found) -> bool {
        !found.is_diverted && (found.is_nameless || self.is_exempt(&found.path))
    }

    /// A file that this run may change in the place of `found`, which is copied if need be.
    fn own(&mut self, found: &Found, is_emptied: bool) -> nix::Result<PathBuf> {
        let status = found.status.as_ref().ok_or(Errno::ENOENT)?;
        if found.is_nameless || self.is_exempt(&found.contents) {
            return Ok(found.contents.clone());
        }
        let copy = self.store.copy(&found.contents, status, is_emptied);
        let copy = copy.map_err(|cause| self.refuse(Effect::not_copied(&found.path, &cause)))?;
        self.view.substitute(status, copy.clone());
        Ok(copy)
    }

    fn touch(&mut self, found: &Found) {
        if !found.is_nameless && !self.exempt.covers(&found.path) {
            self.touched.insert(found.path.clone());
        }
    }

    /// Fails as the kernel would, unless the folder that holds `found` may be changed.
    fn ensure_dir_is_writable(&self, found: &Found) -> nix::Result<()> {
        let dir = found.path.parent().and_then(|dir| self.view.source(dir)).ok_or(Errno::EBUSY)?;
        eaccess(&dir, AccessFlags::W_OK | AccessFlags::X_OK)
    }

    fn change_dir(&mut self, request: &Request, arg: PathArg, found: Found) -> nix::Result<Reply> {
        // If the first run left a folder of that name, it does as well, and `getcwd` stays true.
        let has_twin = |twin: Found| {
            twin.is_dir() && twin.path == found.path && self.view.path(&twin.path) == twin.path
        };
        if found.is_dir() && View::default().find(request, arg).is_ok_and(has_twin) {
            return Ok(Reply::Continue);
        }
        self.reissue(request, arg, &found)
    }

    /// Has the caller itself make the call, on the file that stands for `found`.
    fn reissue(&mut self, request: &Request, arg: PathArg, found: &Found) -> nix::Result<Reply> {
        if !found.is_diverted {
            return Ok(Reply::Continue);
        }
        found.status.as_ref().ok_or(Errno::ENOENT)?;
        match x86_64::reissue(request, arg.index, &c_path(&found.contents)?) {
            Ok(()) => drop(self.reissued.insert(request.thread(), found.contents.clone())),
            Err(Errno::ESRCH) => {}
            Err(cause) => return Err(self.refuse(Effect::Unwatched(format!("ptrace: {cause}")))),
        }
        Ok(Reply::Done)
    }
}

fn c_path(path: &Path) -> nix::Result<CString> {
    CString::new(path.as_os_str().as_bytes()).map_err(|_| Errno::EINVAL)
}
