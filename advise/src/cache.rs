//! Keeps what the runs showed, for a retry on the same program and input.
//!
//! A folder's name stands for all that is known beforehand: the sources, the compilers' options, the
//! binaries, the arguments and the environment. Its index lists standard input and each file that a
//! run read. If any of these differs, nothing in the folder is used. Only observations are kept, and
//! every verdict is drawn anew from them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use advisor_program::{Built, Input, Runs};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::diff::sha256;

const INDEX: &str = "index.json";
const MOST_BYTES: usize = 256 << 20;
const MOST_FOLDERS: usize = 4;
/// A shell changes these by itself.
const SHELL_VARIABLES: [&str; 2] = ["_", "OLDPWD"];

#[derive(Default)]
pub(crate) struct Cache {
    /// Absent if nothing can be kept.
    dir: Option<PathBuf>,
    index: RefCell<Index>,
    /// By their digests: what is new, and not yet on disk.
    unsaved: RefCell<BTreeMap<String, Vec<u8>>>,
}

#[derive(Default, Serialize, Deserialize)]
struct Index {
    standard_input: String,
    exit: Option<i32>,
    files: Vec<KnownFile>,
    /// The digest of each entry, by its key.
    entries: BTreeMap<String, String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct KnownFile {
    path: PathBuf,
    is_opened: bool,
    state: String,
    /// For a product of the build, which the next build will write again.
    digest: Option<String>,
}

fn file_digest(path: &Path) -> io::Result<String> {
    let mut hasher = Sha256::new();
    io::copy(&mut File::open(path)?, &mut hasher)?;
    Ok(format!("{:x}", hasher.finalize()))
}

impl KnownFile {
    fn new(input: Input, state: String, build_start: SystemTime) -> Self {
        let is_built = fs::metadata(&input.path)
            .is_ok_and(|it| it.is_file() && it.modified().is_ok_and(|time| time >= build_start));
        let digest = is_built.then(|| file_digest(&input.path).ok()).flatten();
        let digest = digest.filter(|_| input.state() == state);
        Self { path: input.path, is_opened: input.is_opened, state, digest }
    }

    fn is_unchanged(&self) -> bool {
        Input { path: self.path.clone(), is_opened: self.is_opened }.state() == self.state
            || self.digest.is_some()
                && self.path.is_file()
                && file_digest(&self.path).ok() == self.digest
    }
}

fn folder_name(serial: &Built, cores: u32) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let mut add = |part: &dyn Debug| hasher.update(format!("{part:?}\n"));
    add(&Input { path: std::env::current_exe()?, is_opened: true }.state());
    let mut environment: BTreeMap<_, _> = std::env::vars_os().collect();
    environment.retain(|name, _| !SHELL_VARIABLES.iter().any(|known| name == known));
    add(&(environment, cores, &serial.launches));
    let mut files: Vec<_> = serial.launches.iter().map(|launch| &launch.executable).collect();
    // A parallel build runs its commands in any order.
    let mut units: Vec<_> = serial.units.iter().collect();
    units.sort_by_key(|unit| (&unit.main_file, &unit.args));
    for unit in units {
        add(&(&unit.main_file, &unit.compiler, &unit.dir, &unit.args));
        files.extend(&unit.files);
    }
    files.sort();
    files.dedup();
    for file in files {
        add(&(file, file_digest(file)?));
    }
    Ok(format!("{:x}", hasher.finalize()))
}

impl Cache {
    /// Call this before the first run, which may change files. With `is_fresh` it starts empty.
    pub fn open(parent: &Path, serial: &Built, cores: u32, is_fresh: bool) -> Self {
        let Ok(dir) = folder_name(serial, cores).map(|name| parent.join(name)) else {
            return Self::default();
        };
        let stored = fs::read(dir.join(INDEX)).ok().filter(|_| !is_fresh);
        let index = stored.and_then(|bytes| serde_json::from_slice::<Index>(&bytes).ok());
        let index = index.filter(|index| index.files.iter().all(KnownFile::is_unchanged));
        Self { dir: Some(dir), index: index.unwrap_or_default().into(), ..Self::default() }
    }

    /// Call this after the first run. Returns whether there is anything to use.
    pub fn confirm(&mut self, runs: &Runs, exit: i32) -> bool {
        let (index, Some(standard_input)) = (self.index.get_mut(), runs.input_state()) else {
            *self = Self::default();
            return false;
        };
        if (&index.standard_input, index.exit) != (&standard_input, Some(exit))
            || !index.files.iter().all(KnownFile::is_unchanged)
        {
            *index = Index { standard_input, exit: Some(exit), ..Index::default() };
        }
        !index.entries.is_empty()
    }

    pub fn get<T: DeserializeOwned>(&self, key: &impl Debug) -> Option<T> {
        let digest = self.index.borrow().entries.get(&format!("{key:?}"))?.clone();
        serde_json::from_slice(&self.bytes(&digest)?).ok()
    }

    pub fn put(&self, key: &impl Debug, value: &impl Serialize) {
        let bytes = self.dir.as_ref().and_then(|_| serde_json::to_vec(value).ok());
        if let Some(digest) = bytes.and_then(|bytes| self.add_bytes(&bytes)) {
            self.index.borrow_mut().entries.insert(format!("{key:?}"), digest);
        }
    }

    /// What an earlier command stored. This one's own runs are never served to it again.
    pub fn bytes(&self, digest: &str) -> Option<Vec<u8>> {
        fs::read(self.dir.as_ref()?.join(digest)).ok().filter(|bytes| sha256(bytes) == digest)
    }

    /// Returns their digest, unless there is no room.
    pub fn add_bytes(&self, bytes: &[u8]) -> Option<String> {
        let mut unsaved = self.unsaved.borrow_mut();
        if self.dir.is_none()
            || unsaved.values().map(Vec::len).sum::<usize>() + bytes.len() > MOST_BYTES
        {
            return None;
        }
        let digest = sha256(bytes);
        unsaved.entry(digest.clone()).or_insert_with(|| bytes.to_vec());
        Some(digest)
    }

    /// What cannot be saved only costs time later, so the caller may ignore an error.
    pub fn save(&self, runs: &Runs, build_start: SystemTime) -> io::Result<()> {
        let (Some(dir), Some(files)) = (&self.dir, runs.input_files()) else { return Ok(()) };
        let mut index = self.index.borrow_mut();
        if index.exit.is_none() || runs.input_state().as_ref() != Some(&index.standard_input) {
            return Ok(());
        }
        // With no files the index is new, and what the folder holds is stale.
        if index.files.is_empty() && dir.exists() {
            fs::remove_dir_all(dir)?;
        }
        let mut new = files;
        for known in &index.files {
            new.remove(&Input { path: known.path.clone(), is_opened: known.is_opened });
        }
        index
            .files
            .extend(new.into_iter().map(|(it, state)| KnownFile::new(it, state, build_start)));
        // It holds the program's output.
        DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
        for (digest, bytes) in self.unsaved.take() {
            fs::write(dir.join(digest), bytes)?;
        }
        let file = tempfile::NamedTempFile::new_in(dir)?;
        fs::write(&file, serde_json::to_vec(&*index)?)?;
        file.persist(dir.join(INDEX))?;
        remove_oldest(dir.parent().unwrap_or(dir))
    }
}

fn remove_oldest(parent: &Path) -> io::Result<()> {
    let dated = |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()));
    let mut folders: Vec<_> = fs::read_dir(parent)?.flatten().filter_map(dated).collect();
    folders.sort();
    folders.iter().rev().skip(MOST_FOLDERS).try_for_each(|(_, dir)| fs::remove_dir_all(dir))
}
