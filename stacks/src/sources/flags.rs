//! The flags with which to parse a C or C++ translation unit.

use std::path::{Path, PathBuf};

use advisor_debuginfo::{CompilationUnit, is_system_source};
use advisor_source::Unit;
use rustc_hash::FxHashMap;

/// An entry of `compile_commands.json`.
#[derive(serde::Deserialize)]
struct CompileCommand {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

pub(super) struct Flags {
    /// By the main file's canonical path.
    units: FxHashMap<PathBuf, Unit>,
    searched_dirs: Vec<PathBuf>,
}

impl Flags {
    /// `built` are the units that the user's build was seen to compile.
    pub(super) fn new(built: Vec<Unit>) -> Self {
        let units =
            built.into_iter().map(|unit| (canonical(&unit.dir.join(&unit.main_file)), unit));
        Self { units: units.collect(), searched_dirs: Vec::new() }
    }

    /// From the recorded build, else from a compilation database, else from the debug info.
    /// `main_file` and `files` are where the unit's sources are now.
    pub(super) fn unit(
        &mut self,
        compiled: &CompilationUnit,
        main_file: &Path,
        files: &[PathBuf],
    ) -> Unit {
        let key = canonical(main_file);
        if !self.units.contains_key(&key) {
            for dir in compiled.dir.ancestors().chain(main_file.ancestors().skip(1)) {
                self.read_database(dir);
                self.read_database(&dir.join("build"));
            }
        }
        self.units.get(&key).cloned().unwrap_or_else(|| from_debug_info(compiled, main_file, files))
    }

    fn read_database(&mut self, dir: &Path) {
        if self.searched_dirs.iter().any(|searched| searched == dir) {
            return;
        }
        self.searched_dirs.push(dir.to_owned());
        let bytes = std::fs::read(dir.join("compile_commands.json")).unwrap_or_default();
        for entry in serde_json::from_slice::<Vec<CompileCommand>>(&bytes).unwrap_or_default() {
            let words =
                entry.arguments.or_else(|| shlex::split(&entry.command?)).unwrap_or_default();
            let main_file = canonical(&entry.directory.join(entry.file));
            let args = words.into_iter().skip(1).collect();
            self.units.entry(main_file.clone()).or_insert(Unit {
                main_file,
                dir: entry.directory,
                args,
            });
        }
    }
}

/// gcc records the language standard and the target, but no compiler records `-I` by default. The
/// folders of the headers that were used, and their parents, stand in for it.
fn from_debug_info(compiled: &CompilationUnit, main_file: &Path, files: &[PathBuf]) -> Unit {
    let affects_parsing = |word: &&str| {
        ["-std=", "-march=", "-mavx", "-msse", "-mfma", "-fopenmp", "-O", "-D"]
            .iter()
            .any(|flag| word.starts_with(flag))
    };
    let mut args: Vec<String> =
        compiled.producer.split(' ').filter(affects_parsing).map(str::to_owned).collect();
    let headers = || files.iter().filter(|file| !is_system_source(file));
    let dirs = (1..=3).flat_map(|up| headers().filter_map(move |file| file.ancestors().nth(up)));
    for dir in dirs.chain([compiled.dir.as_path(), &compiled.dir.join("include")]) {
        // After the system's folders, so that a wrong guess cannot hide a standard header.
        let flag = format!("-idirafter{}", dir.display());
        if !args.contains(&flag) {
            args.push(flag);
        }
    }

    Unit { main_file: main_file.to_owned(), dir: compiled.dir.clone(), args }
}

fn canonical(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
