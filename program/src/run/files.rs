//! Decides, for each run, whether it acts on the user's files or on copies.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use advisor_contain::{Effect, Exempt, FirstRun, LaterRun, Limits, Originals};
use anyhow::{Context, Result};

use crate::scratch::{Scratch, temp_dirs_start};

const KEPT_AT_MOST: Limits = Limits { bytes: 1 << 30, paths: 100_000 };

pub(super) enum Files {
    /// Until the second run.
    Watched {
        run: FirstRun,
        store: Scratch,
    },
    Contained(Box<Contained>),
    InPlace,
}

pub(super) struct Contained {
    pub originals: Originals,
    /// The latest run, and the folder of its copies.
    run: Option<(LaterRun, Scratch)>,
    store: Scratch,
    /// Of the files that the first run changed, as it left them.
    stamps: Vec<Option<Stamp>>,
}

/// Changes whenever a file does.
pub type Stamp = (u64, i64, i64);

pub fn stamp(file: &Path) -> Option<Stamp> {
    file.metadata().ok().map(|status| (status.ino(), status.ctime(), status.ctime_nsec()))
}

impl Files {
    /// `store` is in Advisor's builds folder, to all of which runs may write.
    pub fn watch(store: Scratch) -> Result<Self> {
        let builds: PathBuf = store.path().canonicalize()?.with_file_name("").join("");
        let exempt = Exempt(vec![builds, temp_dirs_start()]);
        Ok(Self::Watched { run: FirstRun::new(store.path(), exempt, KEPT_AT_MOST)?, store })
    }

    /// Ends the watch. Returns what the runs so far did, or tried, that cannot be contained.
    pub fn effect(&mut self) -> Option<Effect> {
        *self = match std::mem::replace(self, Self::InPlace) {
            Self::Watched { run, store } => {
                let originals = run.finish();
                let stamps = originals.paths().map(|path| stamp(path)).collect();
                Self::Contained(Box::new(Contained { originals, run: None, store, stamps }))
            }
            other => other,
        };
        let Self::Contained(contained) = &*self else { return None };
        self.refused().or_else(|| contained.originals.effect.clone())
    }

    pub fn refused(&self) -> Option<Effect> {
        self.later_run()?.refused()
    }

    pub fn later_run(&self) -> Option<&LaterRun> {
        let Self::Contained(contained) = self else { return None };
        contained.run.as_ref().map(|(run, _)| run)
    }

    pub fn connect(&self, command: &mut Command) -> Result<()> {
        let connected = match self {
            Self::Watched { run, .. } => run.watch(command),
            _ => self.later_run().map_or(Ok(()), |run| run.contain(command)),
        };
        connected.context("cannot watch the program's files")
    }
}

impl Contained {
    /// A run, and the folder of its copies.
    pub fn new_run(&self) -> Result<(LaterRun, Scratch)> {
        let builds = self.store.path().with_file_name("");
        let copies = Scratch::new_in(&builds)
            .with_context(|| format!("cannot write to {}", builds.display()))?;
        Ok((LaterRun::new(&self.originals, copies.path())?, copies))
    }

    pub fn begin(&mut self, allows_effects: bool) -> Result<()> {
        // The last run's copies go first, to make room.
        self.run = None;
        let (run, copies) = self.new_run()?;
        if allows_effects {
            run.allow_effects();
        }
        self.run = Some((run, copies));
        Ok(())
    }

    /// Whether the files are still as the first run left them.
    pub fn is_undisturbed(&self) -> bool {
        self.originals.paths().map(|path| stamp(path)).eq(self.stamps.iter().copied())
    }
}
