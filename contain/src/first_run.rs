//! The one run that really changes files, and the originals that are kept from it.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::errno::Errno;

use crate::call::{Call, PathArg, WRITING};
use crate::files::{FileId, Found, Store, View};
use crate::intercept::{Handler, Phase, Reply, Request, Supervisor};
use crate::{Effect, Exempt, Inputs};

/// How much is kept at most.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub bytes: u64,
    pub paths: usize,
}

pub struct FirstRun(Supervisor<Journal>);

/// The files as they were before the first run.
pub struct Originals {
    pub(crate) view: View,
    pub(crate) exempt: Exempt,
    pub(crate) dir: PathBuf,
    /// What the first run did that cannot be contained. Of several, one that concerns files.
    pub effect: Option<Effect>,
    /// What the later runs have read.
    pub inputs: Inputs,
}

struct Journal {
    originals: View,
    store: Store,
    exempt: Exempt,
    limits: Limits,
    kept_bytes: u64,
    standard_streams: Vec<FileId>,
    effect: Option<Effect>,
}

impl FirstRun {
    /// `dir` is an empty folder for the originals, which the caller removes.
    pub fn new(dir: &Path, exempt: Exempt, limits: Limits) -> io::Result<Self> {
        Ok(Self(Supervisor::new(Journal {
            originals: View::default(),
            store: Store::new(dir)?,
            exempt,
            limits,
            kept_bytes: 0,
            standard_streams: FileId::of_own(1..=2),
            effect: None,
        })?))
    }

    /// Makes the process that `command` will start a part of this run.
    pub fn watch(&self, command: &mut Command) -> io::Result<()> {
        self.0.attach(command)
    }

    /// Processes that the run left behind go on unwatched.
    pub fn finish(self) -> Originals {
        let journal = self.0.handler();
        Originals {
            view: journal.originals.clone(),
            exempt: journal.exempt.clone(),
            dir: journal.store.dir().into(),
            effect: journal.effect.clone(),
            inputs: Inputs::default(),
        }
    }
}

impl Originals {
    /// All that the first run created, changed, renamed or removed, or tried to.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.view.changed_paths()
    }
}

impl Handler for Journal {
    const PHASE: Phase = Phase::First;

    fn handle(&mut self, request: &Request) -> Reply {
        let is_hopeless = self.effect.as_ref().is_some_and(|effect| !effect.spares_files());
        // A call that fails for us in any other way fails for the program too.
        if !is_hopeless && self.prepare_for(request) == Err(Errno::EPERM) {
            self.note(Effect::Unwatched("its memory may not be read".into()));
        }
        Reply::Continue
    }

    fn note(&mut self, effect: Effect) {
        if self.effect.as_ref().is_none_or(|known| known.spares_files() && !effect.spares_files()) {
            self.effect = Some(effect);
        }
    }
}

impl Journal {
    fn prepare_for(&mut self, request: &Request) -> nix::Result<()> {
        let real = View::default();
        let find = |path: PathArg| real.find(request, path);
        let kept = match request.call().completed(request)? {
            Call::Open { flags, .. } if flags & WRITING == 0 => Ok(()),
            Call::Open { path, .. } => self.before_writing(&find(path)?),
            Call::Alter(path, _) => self.before_altering(&find(path)?),
            Call::AlterOpen { descriptor } => {
                self.before_altering(&real.find_open(request, descriptor)?)
            }
            Call::MakeDir { path, .. }
            | Call::MakeNode { path, .. }
            | Call::Symlink { path, .. } => {
                let found = find(path)?;
                if found.status.is_none() { self.keep(&found) } else { Ok(()) }
            }
            Call::Link { from, to } | Call::Rename { from, to, .. } => {
                let (from, to) = (find(from)?, find(to)?);
                from.status.as_ref().ok_or(Errno::ENOENT)?;
                self.keep(&from).and_then(|()| self.before_removing(&to))
            }
            Call::Remove { path, .. } => {
                let found = find(path)?;
                if found.status.is_some() { self.before_removing(&found) } else { Ok(()) }
            }
            other => Effect::of_call(other, request, &real, &self.exempt)?.map_or(Ok(()), Err),
        };
        // An exchange moves a folder that is not empty, which no other call can do to its target.
        let kept = match request.call() {
            Call::Rename { to, flags: libc::RENAME_EXCHANGE, .. } => {
                kept.and(self.keep(&find(to)?))
            }
            _ => kept,
        };
        kept.unwrap_or_else(|effect| self.note(effect));
        Ok(())
    }

    fn is_settled(&self, found: &Found) -> bool {
        let is_stream = |status| self.standard_streams.contains(&FileId::of(status));
        found.is_nameless
            || found.status.as_ref().is_some_and(is_stream)
            || self.exempt.covers(&found.path)
            || self.originals.covers(&found.path)
    }

    fn before_writing(&mut self, found: &Found) -> Result<(), Effect> {
        match Effect::of_writing(found) {
            Some(effect) if !self.is_settled(found) => Err(effect),
            _ if found.status.is_none() => self.keep(found),
            _ => self.before_altering(found),
        }
    }

    fn before_altering(&mut self, found: &Found) -> Result<(), Effect> {
        let is_plain = found.status.as_ref().is_some_and(Metadata::is_file);
        if is_plain && !found.path.starts_with("/proc") { self.keep(found) } else { Ok(()) }
    }

    fn before_removing(&mut self, found: &Found) -> Result<(), Effect> {
        // The call will fail on a folder that is not empty.
        let is_occupied =
            || fs::read_dir(&found.path).is_ok_and(|mut entries| entries.next().is_some());
        if found.is_dir() && is_occupied() { Ok(()) } else { self.keep(found) }
    }

    fn keep(&mut self, found: &Found) -> Result<(), Effect> {
        if self.is_settled(found) {
            Ok(())
        } else {
            self.keep_tree(&found.path, found.status.as_ref())
        }
    }

    fn keep_tree(&mut self, path: &Path, status: Option<&Metadata>) -> Result<(), Effect> {
        let too_much = |limit| Err(Effect::TooMuch { limit, path: path.into() });
        let failed = |cause| Effect::not_copied(path, &cause);
        if self.originals.changed_paths().len() >= self.limits.paths {
            return too_much(format!("{} files", self.limits.paths));
        }
        let Some(status) = status else {
            self.originals.put(path, None);
            return Ok(());
        };
        if status.is_dir() {
            for entry in fs::read_dir(path).map_err(failed)? {
                let entry = entry.map_err(failed)?;
                if !self.originals.covers(&entry.path()) {
                    self.keep_tree(&entry.path(), Some(&entry.metadata().map_err(failed)?))?;
                }
            }
        }
        let copy = match self.originals.copy_of(status) {
            Some(copy) => copy.clone(),
            None => {
                self.kept_bytes += if status.is_file() { status.len() } else { 0 };
                if self.kept_bytes > self.limits.bytes {
                    return too_much(format!("{} MiB", self.limits.bytes >> 20));
                }
                self.store.copy(path, status, false).map_err(failed)?
            }
        };
        if status.nlink() > 1 && !status.is_dir() {
            self.originals.substitute(status, copy.clone());
        }
        self.originals.put(path, Some(copy));
        Ok(())
    }
}
