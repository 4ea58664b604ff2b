//! Full paths and lines for the places that markers carry.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use advisor_debuginfo::{Binary, FileAddress, Image};
use advisor_program::{Built, Launch};
use advisor_runtime::itt::CODE_PLACE;

pub(super) struct Places<'a> {
    built: &'a Built,
    launch: &'a Launch,
    search_dirs: &'a [PathBuf],
    binaries: BTreeMap<PathBuf, Option<Binary>>,
}

impl<'a> Places<'a> {
    pub fn new(built: &'a Built, launch: &'a Launch, search_dirs: &'a [PathBuf]) -> Self {
        Self { built, launch, search_dirs, binaries: BTreeMap::new() }
    }

    /// A marker of Intel's header in a binary without debug info has that binary and line 0.
    pub fn locate(&mut self, file: &[u8], line: u64) -> (String, u32) {
        let path = |bytes| Path::new(OsStr::from_bytes(bytes));
        let (file, line) = match file.strip_prefix(&[CODE_PLACE as u8]).map(path) {
            Some(module) => self.line_at(module, FileAddress(line)).unwrap_or((module.into(), 0)),
            None => (path(file).to_owned(), line as u32),
        };
        (self.full_path(&file).display().to_string(), line)
    }

    fn line_at(&mut self, module: &Path, address: FileAddress) -> Option<(PathBuf, u32)> {
        let open = || Some(Binary::new(Image::open(module).ok()?, self.search_dirs));
        let binary = self.binaries.entry(module.to_owned()).or_insert_with(open).as_ref()?;
        // The methods of the class `Annotate` are inlined from the header.
        let mut outwards = binary.frames(address).into_iter().filter_map(|frame| frame.location);
        let found = outwards.find(|at| !at.file.ends_with("advisor-annotate.h"))?;
        Some((found.file.to_path_buf(), found.line))
    }

    /// `__FILE__` and `file!()` are relative to where the compiler ran. For a binary that Advisor
    /// did not see built, that is most likely one of these folders.
    fn full_path(&self, file: &Path) -> PathBuf {
        let Self { built, launch, search_dirs, .. } = self;
        let in_dir = |dir: &Path| dir.join(file).canonicalize().ok();
        let compiled = built
            .units
            .iter()
            .find_map(|unit| in_dir(&unit.dir).filter(|path| unit.files.contains(path)));
        let likely = search_dirs.iter().chain([&launch.dir]).map(PathBuf::as_path);
        compiled
            .or_else(|| likely.chain(launch.executable.ancestors().skip(1)).find_map(in_dir))
            .unwrap_or_else(|| file.to_owned())
    }
}
