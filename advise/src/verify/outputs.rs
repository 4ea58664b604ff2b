//! Reads what a run printed and wrote.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use advisor_program::{Change, Runs, Stamp, stamp};
use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use super::{Checks, Unverifiable};

pub(super) const LARGEST_OUTPUT_BYTES: u64 = 1 << 30;
/// Once the files that the user did not name add up to this, only digests of the rest are kept.
const NOTICED_BYTES: u64 = 256 << 20;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub(super) enum Output {
    Stdout,
    /// By `--check-file`.
    Named(String),
    Noticed(String),
}

/// `None` stands for a file that the run removed.
pub(super) type Outputs = BTreeMap<Output, Option<Vec<u8>>>;

impl Output {
    pub fn file(&self) -> Option<&str> {
        match self {
            Self::Stdout => None,
            Self::Named(file) | Self::Noticed(file) => Some(file),
        }
    }
}

pub(super) fn too_large(what: &str) -> Unverifiable {
    Unverifiable(format!("{what} is over the limit of 1 GiB; give the program a smaller input"))
}

/// It begins with a zero byte, so that it is compared as binary data.
fn digest(file: &Path) -> io::Result<Vec<u8>> {
    let mut hasher = Sha256::new();
    io::copy(&mut File::open(file)?, &mut hasher)?;
    Ok([&[0], &hasher.finalize()[..]].concat())
}

/// Adds the named files that the latest run wrote, and returns where they were read. `stamps` are
/// theirs from before the run.
pub(super) fn add_named(
    outputs: &mut Outputs,
    checks: &Checks,
    runs: &Runs,
    stamps: &[Option<Stamp>],
) -> Result<Vec<PathBuf>> {
    let mut named = Vec::new();
    for (file, before) in checks.files.iter().zip(stamps) {
        let written = match runs.contained() {
            Some(run) => run.written(file),
            None => Some(file.clone()).filter(|_| file.is_file() && stamp(file) != *before),
        };
        let (name, Some(contents)) = (file.display().to_string(), written) else { continue };
        let unreadable = || format!("cannot read {name}");
        ensure!(
            contents.metadata().with_context(unreadable)?.len() <= LARGEST_OUTPUT_BYTES,
            too_large(&name)
        );
        let bytes = fs::read(&contents).with_context(unreadable)?;
        outputs.insert(Output::Named(name), Some(bytes));
        named.push(contents);
    }
    Ok(named)
}

/// Adds standard output, and the files that the latest run changed beside the `named`.
pub(super) fn add_others(outputs: &mut Outputs, runs: &Runs, stdout: &[u8], named: &[PathBuf]) {
    outputs.insert(Output::Stdout, Some(stdout.to_vec()));
    let mut room = NOTICED_BYTES;
    for (path, change) in runs.contained().map(|run| run.changes()).unwrap_or_default() {
        let name = crate::diff::relative(&path).unwrap_or(path).display().to_string();
        let contents = match change {
            Change::Removed => None,
            Change::Written(contents) if named.contains(&contents) => continue,
            Change::Written(contents) => {
                let mut read = || match room.checked_sub(contents.metadata()?.len()) {
                    Some(left) => {
                        room = left;
                        fs::read(&contents).map(Some)
                    }
                    None => digest(&contents).map(Some),
                };
                // A file that the program made unreadable shows nothing.
                let Ok(bytes) = read() else { continue };
                bytes
            }
        };
        outputs.insert(Output::Noticed(name), contents);
    }
}
