//! The project folder and the results in it.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::Record;

const FORMAT: u32 = 1;
const RECORD_FILE: &str = "result.json";
const DRAFT_DIR: &str = ".draft";
const LARGEST_RESULT_BYTES: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
struct Stored<R> {
    format: u32,
    record: R,
}

/// The folder that holds numbered results (`r000-survey`, …) and Advisor's builds.
pub struct Project {
    dir: PathBuf,
}

impl Project {
    pub fn new(dir: &Path) -> Self {
        Self { dir: dir.to_owned() }
    }

    /// Makes the folder if it is missing, and returns its full path.
    pub fn create(&self) -> Result<PathBuf> {
        let create = || {
            fs::create_dir_all(&self.dir)?;
            // A folder that already holds the user's files must not vanish from their git.
            if fs::read_dir(&self.dir)?.next().is_none() {
                fs::write(self.dir.join(".gitignore"), "*\n")?;
            }
            self.dir.canonicalize()
        };
        create().with_context(|| {
            format!(
                "cannot create {}; choose another folder with --project-dir",
                self.dir.display()
            )
        })
    }

    /// Stores `record` under the next free number.
    pub fn add(&self, record: &Record) -> Result<PathBuf> {
        // Two runs at once must not take the same number.
        let folder = File::open(self.create()?)?;
        folder.lock()?;
        let number = self.numbered().last().map_or(0, |(number, _)| number + 1);
        let dir = self.dir.join(format!("r{number:03}-{}", record.findings.kind()));
        // A numbered folder is whole from the moment that it has its name.
        let draft = self.dir.join(DRAFT_DIR);
        let _ = fs::remove_dir_all(&draft);
        let stored = write(&draft, record).and_then(|()| fs::rename(&draft, &dir));
        if stored.is_err() {
            let _ = fs::remove_dir_all(&draft);
        }
        stored.with_context(|| cannot_store(&self.dir))?;
        Ok(dir)
    }

    /// The numbered results, oldest first.
    pub fn results(&self) -> Vec<PathBuf> {
        self.numbered().into_iter().map(|(_, dir)| dir).filter(|dir| holds_result(dir)).collect()
    }

    /// The last numbered result, or the last of this kind.
    pub fn latest(&self, kind: Option<&str>) -> Result<PathBuf> {
        let is_wanted = |dir: &PathBuf| {
            kind.is_none_or(|kind| {
                dir.to_string_lossy().ends_with(&format!("-{kind}"))
                    || load(dir).is_ok_and(|record| record.findings.kind() == kind)
            })
        };
        self.results().into_iter().rfind(is_wanted).with_context(|| {
            format!(
                "there are no {}results in {}; collect one with `advisor {} -- PROGRAM`",
                kind.map(|kind| format!("{kind} ")).unwrap_or_default(),
                self.dir.display(),
                kind.unwrap_or("survey")
            )
        })
    }

    /// Finds a result by its path, its name or its number (`r000`); without one, the latest.
    pub fn find(&self, name: Option<&Path>) -> Result<PathBuf> {
        let Some(name) = name else { return self.latest(None) };
        let wanted = name.to_str().and_then(number_of);
        let numbered = self.numbered().into_iter().filter(|(number, _)| Some(*number) == wanted);
        [name.to_owned(), self.dir.join(name)]
            .into_iter()
            .chain(numbered.map(|(_, dir)| dir))
            .find(|dir| holds_result(dir))
            .with_context(|| {
                format!(
                    "there is no result {}; name one of the folders in {}",
                    name.display(),
                    self.dir.display()
                )
            })
    }

    fn numbered(&self) -> Vec<(u64, PathBuf)> {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        let mut numbered: Vec<_> = entries
            .filter_map(|entry| {
                let number = number_of(entry.file_name().to_str()?.split('-').next()?)?;
                Some((number, entry.path()))
            })
            .collect();
        numbered.sort();
        numbered
    }
}

fn number_of(name: &str) -> Option<u64> {
    name.strip_prefix('r')?.parse::<u32>().ok().map(u64::from)
}

fn holds_result(dir: &Path) -> bool {
    dir.join(RECORD_FILE).is_file()
}

/// Writes `record` into `dir`, whole or not at all. An earlier result there is never replaced.
pub fn save(dir: &Path, record: &Record) -> Result<()> {
    match write(dir, record) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists && holds_result(dir) => {
            bail!("{} already holds a result; choose another --result-dir", dir.display())
        }
        other => other.with_context(|| cannot_store(dir)),
    }
}

fn write(dir: &Path, record: &Record) -> io::Result<()> {
    fs::create_dir_all(dir)?;
    let mut writer = BufWriter::new(tempfile::NamedTempFile::new_in(dir)?);
    serde_json::to_writer(&mut writer, &Stored { format: FORMAT, record })?;
    let file = writer.into_inner()?;
    file.as_file().sync_all()?;
    file.persist_noclobber(dir.join(RECORD_FILE))?;
    Ok(())
}

fn cannot_store(dir: &Path) -> String {
    format!(
        "cannot store the result in {} (make room there, or choose another folder)",
        dir.display()
    )
}

pub fn load(dir: &Path) -> Result<Record> {
    let path = dir.join(RECORD_FILE);
    let unreadable = || format!("cannot read {}", path.display());
    ensure!(
        path.metadata().with_context(unreadable)?.len() <= LARGEST_RESULT_BYTES,
        "{} is over the limit of 1 GiB; collect a shorter run, or sample less often with --interval",
        path.display()
    );
    let bytes = fs::read(&path).with_context(unreadable)?;
    let damaged = || format!("{} is damaged; collect the result again", path.display());
    let header: Stored<serde::de::IgnoredAny> =
        serde_json::from_slice(&bytes).with_context(damaged)?;
    if header.format > FORMAT {
        bail!(
            "{} has format {}, and this Advisor reads up to {FORMAT}; upgrade Advisor to open it",
            dir.display(),
            header.format
        );
    }
    let stored: Stored<Record> = serde_json::from_slice(&bytes).with_context(damaged)?;
    Ok(stored.record)
}
