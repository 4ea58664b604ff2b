//! Two copies of the user's project, for the two sides of a change.
//!
//! They take turns at one path, so that both print the same paths and write files of the same names.
//! Advisor's own working folder is in the copy whose turn it is.

mod mirror;
mod relocate;

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};

use advisor_contain::{Exempt, FirstRun, LaterRun, Limits};
use anyhow::{Context, Result, bail};

use crate::cargo::Cargo;
use crate::words::resolve;
use crate::{Program, Scratch};
use relocate::Relocation;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    Before,
    After,
}

#[derive(Debug)]
pub struct Copies {
    dir: PathBuf,
    /// The user's folders that are copied. All around them is reached through links.
    roots: Vec<PathBuf>,
    working_dir: PathBuf,
    relocation: Relocation,
    turn: Mutex<Side>,
    _lock: File,
}

/// One of the copies.
#[derive(Debug, Clone)]
pub(crate) struct Checkout(pub Arc<Copies>, pub Side);

impl Checkout {
    pub fn enter(&self) -> Result<()> {
        self.0.enter(self.1)
    }
}

fn remove(dir: &Path) -> Result<()> {
    // A copy has the user's permissions, and so perhaps folders that cannot be written to.
    mirror::make_writable(dir);
    match fs::remove_dir_all(dir) {
        Err(error) if dir.exists() => {
            Err(error).with_context(|| format!("cannot remove {}", dir.display()))
        }
        _ => Ok(()),
    }
}

impl Copies {
    /// Copies `root`, which holds the working folder, and what else `command` builds in.
    pub fn new(root: &Path, project_dir: &Path, command: &[OsString]) -> Result<Arc<Self>> {
        let working_dir = std::env::current_dir().context("the working folder is gone")?;
        let workspace = Cargo::recognise(command)
            .and_then(|cargo| Some(cargo.lock_file().ok()?.parent()?.to_owned()));
        let mut roots: Vec<_> = [root.to_owned()]
            .into_iter()
            .chain(workspace.filter(|dir| dir.is_absolute()))
            .collect();
        // A build folder is often beside the sources.
        let program = command
            .first()
            .filter(|name| name.as_bytes().contains(&b'/'))
            .map(|name| resolve(&working_dir, name));
        let beside = program
            .iter()
            .flat_map(|program| program.ancestors())
            .find(|dir| dir.parent() == root.parent());
        roots.extend(beside.filter(|dir| dir.parent() != Some(Path::new("/"))).map(Path::to_owned));
        roots.sort();
        roots.dedup_by(|inner, outer| inner.starts_with(outer));

        let dir = project_dir.canonicalize()?.join("builds/verify");
        let lock = fs::create_dir_all(&dir)
            .and_then(|()| File::open(&dir))
            .with_context(|| format!("cannot write to {}", dir.display()))?;
        lock.lock()?;
        let relocation = Relocation::new(&roots, &dir.join("tree"), &working_dir);
        let copies = Self {
            dir,
            roots,
            working_dir,
            relocation,
            turn: Mutex::new(Side::Before),
            _lock: lock,
        };
        for side in [Side::Before, Side::After] {
            remove(&copies.top(side))?;
            mirror::mirror(
                &copies.roots,
                &copies.top(side),
                &project_dir.canonicalize()?,
                &copies.relocation,
            )?;
        }
        Ok(Arc::new(copies))
    }

    /// What every path in the copy whose turn it is starts with. The user's own path follows.
    pub fn prefix(&self) -> PathBuf {
        self.dir.join("tree")
    }

    fn top(&self, side: Side) -> PathBuf {
        let has_turn = *self.turn.lock().unwrap_or_else(PoisonError::into_inner) == side;
        if has_turn { self.prefix() } else { self.dir.join("parked") }
    }

    /// Where a copy has the user's `path`, until the turn changes.
    pub fn path(&self, side: Side, path: &Path) -> PathBuf {
        self.top(side).join(path.strip_prefix("/").unwrap_or(path))
    }

    /// The user's paths of the files whose two copies are not the same.
    pub fn differences(&self) -> Vec<PathBuf> {
        let [before, after] = [Side::Before, Side::After].map(|side| {
            let (top, roots) = (self.top(side), self.roots.iter());
            let files = roots.flat_map(|root| mirror::files(&self.path(side, root)));
            let with_stamp = |(file, status): (PathBuf, fs::Metadata)| {
                Some((
                    Path::new("/").join(file.strip_prefix(&top).ok()?),
                    (status.len(), status.modified().ok()),
                ))
            };
            files.filter_map(with_stamp).collect::<std::collections::BTreeMap<_, _>>()
        });
        let contents = |side, file: &Path| fs::read(self.path(side, file)).ok();
        let all: std::collections::BTreeSet<_> = before.keys().chain(after.keys()).collect();
        let differs = |file: &&PathBuf| {
            before.get(*file) != after.get(*file)
                && contents(Side::Before, file) != contents(Side::After, file)
        };
        all.into_iter().filter(differs).cloned().collect()
    }

    /// Call this once both copies have their contents. Their builds will then stay inside them, and
    /// compile every source again.
    pub fn detach(&self) -> Result<()> {
        let roots = [Side::Before, Side::After]
            .into_iter()
            .flat_map(|side| self.roots.iter().map(move |root| self.path(side, root)));
        roots.flat_map(|root| mirror::files(&root)).try_for_each(|(file, status)| {
            self.relocation
                .detach(&file, &status)
                .with_context(|| format!("cannot change {}", file.display()))
        })
    }

    /// A word or a command of the user's, with the paths in it leading to the copy.
    pub fn relocated(&self, text: &[u8]) -> Vec<u8> {
        self.relocation.apply(text)
    }

    pub fn relocated_word(&self, word: &std::ffi::OsStr) -> OsString {
        OsString::from_vec(self.relocated(word.as_bytes()))
    }

    pub fn relocated_command(&self, command: &str) -> String {
        String::from_utf8_lossy(&self.relocated(command.as_bytes())).into_owned()
    }

    pub fn program(
        self: &Arc<Self>,
        side: Side,
        command: &[OsString],
        build: Option<&str>,
    ) -> Program {
        let command = command.iter().map(|word| self.relocated_word(word)).collect();
        let name = if side == Side::Before { "before" } else { "after" };
        let mut program = Program::new(
            command,
            build.map(|build| self.relocated_command(build)),
            self.dir.join(name),
        );
        program.checkout = Some(Checkout(Arc::clone(self), side));
        program
    }

    /// Gives a copy its turn.
    fn enter(&self, side: Side) -> Result<()> {
        let mut turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        if *turn != side {
            let [tree, parked, spare] = ["tree", "parked", "spare"].map(|name| self.dir.join(name));
            remove(&spare)?;
            for (from, to) in [(&tree, &spare), (&parked, &tree), (&spare, &parked)] {
                fs::rename(from, to).with_context(|| format!("cannot move {}", from.display()))?;
            }
            *turn = side;
        }
        drop(turn);
        let dir = self.path(side, &self.working_dir);
        fs::create_dir_all(&dir)
            .and_then(|()| std::env::set_current_dir(&dir))
            .context("cannot enter the copy of the working folder")
    }

    /// Runs a build that may write only to the copies. What it writes elsewhere goes to `store`.
    pub(crate) fn guarded<T>(
        &self,
        mut build: Command,
        store: &Scratch,
        run: impl FnOnce(Command) -> Result<T>,
    ) -> Result<T> {
        let [originals, changes] = ["originals", "changes"].map(|name| store.path().join(name));
        fs::create_dir(&originals).and_then(|()| fs::create_dir(&changes))?;
        let exempt = Exempt(vec![self.dir.join("")]);
        let originals = FirstRun::new(&originals, exempt, Limits { bytes: 0, paths: 0 })?.finish();
        let guard = LaterRun::new(&originals, &changes)?;
        guard.allow_effects();
        guard
            .contain(build.env("TMPDIR", store.path()).env("CCACHE_DISABLE", "1"))
            .context("cannot watch the build's files")?;
        let result = run(build)?;
        // The program can do without a tool's caches and settings.
        let is_tools = |path: &Path| {
            let in_home = dirs::home_dir().and_then(|home| path.strip_prefix(home).ok());
            in_home.is_some_and(|rest| rest.as_os_str().as_bytes().starts_with(b"."))
                || dirs::cache_dir().is_some_and(|cache| path.starts_with(cache))
        };
        if let Some(path) = guard.changes().keys().find(|path| !is_tools(path)) {
            bail!(
                "the build writes {}, which is outside the folder that Advisor copies, so that was held back; run `verify` in a folder that holds both the sources and all that is built",
                path.display()
            );
        }
        Ok(result)
    }
}

impl Drop for Copies {
    fn drop(&mut self) {
        // What cannot be removed only takes room.
        std::env::set_current_dir(&self.working_dir).ok();
        ["tree", "parked"].into_iter().for_each(|name| drop(remove(&self.dir.join(name))));
    }
}
