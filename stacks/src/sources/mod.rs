//! Finds, checks and parses the source files that debug info names.

mod flags;
mod outline;
mod text;

use std::cell::OnceCell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use advisor_debuginfo::{Binary, FileAddress, is_system_source};
use advisor_results::{Language, Warning};
use advisor_source::{Position, SourceFile, Unit, language_of};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ModuleId;
use flags::Flags;
pub(crate) use outline::Outline;
pub(crate) use text::Text;

/// A C++ unit can take seconds to parse, and a large program has hundreds.
const PARSING_BUDGET: Duration = Duration::from_secs(2);

/// A source file as one module was built from it.
pub(crate) struct Source {
    /// Absent if the file is missing or has changed.
    pub text: Option<Rc<Text>>,
    /// Absent if loops must come from machine code.
    pub outline: Option<Rc<Outline>>,
    /// Where the file is now, if it was found.
    pub path: PathBuf,
    pub warning: OnceCell<Warning>,
}

impl Source {
    /// Code ran that the parser left out, since it did not have the compiler's macro definitions.
    pub fn note_unparsed_code(&self) {
        let message = "some code in this file was hidden from the parser, so its loops come from \
                       machine code; give the build's flags with --build or a compile_commands.json";
        self.warning.get_or_init(|| warning_at(&self.path, "machine-loops", message));
    }
}

fn warning_at(file: &Path, code: &str, message: &str) -> Warning {
    Warning { file: Some(file.display().to_string()), ..Warning::new(code, message) }
}

/// The code through which a source file was first met.
pub(crate) struct Witness<'a> {
    pub module: ModuleId,
    pub binary: &'a Binary,
    pub function: Range<FileAddress>,
}

pub struct Sources {
    search_dirs: Vec<PathBuf>,
    flags: Flags,
    texts: FxHashMap<Arc<Path>, Option<Rc<Text>>>,
    /// By where the file is now. An error says why it could not be parsed.
    outlines: FxHashMap<PathBuf, Result<Rc<Outline>, String>>,
    parsed_units: FxHashSet<PathBuf>,
    parsing_time: Duration,
    /// Files that are parsed only while there is time.
    pub(crate) cold_files: FxHashSet<Arc<Path>>,
    checked: FxHashMap<(ModuleId, Arc<Path>), Rc<Source>>,
}

impl Sources {
    /// `built` are the C and C++ units that the user's build was seen to compile.
    pub fn new(search_dirs: &[PathBuf], built: Vec<Unit>) -> Self {
        Self {
            search_dirs: search_dirs.to_vec(),
            flags: Flags::new(built),
            texts: FxHashMap::default(),
            outlines: FxHashMap::default(),
            parsed_units: FxHashSet::default(),
            parsing_time: Duration::ZERO,
            cold_files: FxHashSet::default(),
            checked: FxHashMap::default(),
        }
    }

    pub(crate) fn search_dirs(&self) -> &[PathBuf] {
        &self.search_dirs
    }

    pub(crate) fn get(&mut self, file: &Arc<Path>, witness: &Witness) -> Rc<Source> {
        let key = (witness.module, file.clone());
        if !self.checked.contains_key(&key) {
            let source = self.load(file, witness);
            self.checked.insert(key.clone(), Rc::new(source));
        }
        self.checked[&key].clone()
    }

    fn load(&mut self, file: &Arc<Path>, witness: &Witness) -> Source {
        let text = self.text(file);
        let path = text.as_ref().map_or(file.to_path_buf(), |text| text.path.clone());
        let warn = |code, message: &str| OnceCell::from(warning_at(&path, code, message));
        let without_loops =
            |text, warning| Source { text, outline: None, path: path.clone(), warning };
        let Some(text) = text else {
            let message = "this source file was not found, so its loops come from machine code; \
                           say where it is with --search-dir";
            return without_loops(None, warn("source-missing", message));
        };
        let positions = positions_in(file, witness);
        let is_newer = text.is_newer_than(witness.binary.image().path());
        if has_changed(&text, &positions, is_newer) {
            let message = "this source file has changed since the build, so its loops come from \
                           machine code and have the old line numbers; rebuild the program";
            return without_loops(None, warn("source-changed", message));
        }
        let is_unparsed = !self.outlines.contains_key(&text.path);
        if is_unparsed && self.cold_files.contains(file) && self.parsing_time > PARSING_BUDGET {
            let message = "this file took too little of the time to be worth parsing, so its loops come \
                           from machine code";
            return without_loops(Some(text), warn("machine-loops", message));
        }
        let outline = match self.outline(&text, witness) {
            Err(_) if language_of(&path).is_none() => {
                let message = "only Rust, C and C++ are parsed, so loops in other files come from \
                               machine code";
                return without_loops(Some(text), Warning::new("machine-loops", message).into());
            }
            Ok(outline) => outline,
            Err(reason) => {
                let message = format!("loops in this file come from machine code: {reason}");
                return without_loops(Some(text), warn("machine-loops", &message));
            }
        };
        let warning = if is_newer && *text.path == **file {
            let message = "this source file was modified after the build; its lines still seem to \
                           match the program, but rebuild to be sure";
            warn("source-changed", message)
        } else {
            outline.parse_error.as_ref().map_or_else(OnceCell::new, |error| {
                let message = format!(
                    "this file was parsed with errors ({error}), so loops may be missing; give the \
                     build's flags with --build or a compile_commands.json"
                );
                warn("source-errors", &message)
            })
        };
        Source { text: Some(text), outline: Some(outline), path, warning }
    }

    fn text(&mut self, file: &Arc<Path>) -> Option<Rc<Text>> {
        let find = || Text::find(file, &self.search_dirs).map(Rc::new);
        self.texts.entry(file.clone()).or_insert_with(find).clone()
    }

    fn outline(&mut self, text: &Rc<Text>, witness: &Witness) -> Result<Rc<Outline>, String> {
        if !self.outlines.contains_key(&text.path) {
            let start = Instant::now();
            if let Err(error) = self.parse(text, witness) {
                self.outlines.insert(text.path.clone(), Err(error));
            }
            self.parsing_time += start.elapsed();
        }
        self.outlines[&text.path].clone()
    }

    fn parse(&mut self, text: &Text, witness: &Witness) -> Result<(), String> {
        let is_rust = language_of(&text.path) == Some(Language::Rust);
        if !is_rust {
            self.parse_unit(witness);
        }
        // Link-time optimisation brings in files that the unit never included.
        if !self.outlines.contains_key(&text.path) {
            let unit = language_of(&text.path).filter(|_| !is_rust).and_then(|_| {
                let compiled = witness.binary.compilation_unit(witness.function.start)?;
                Some(self.flags.unit(&compiled, &text.path, std::slice::from_ref(&text.path)))
            });
            let file = SourceFile::parse(&text.path, unit.as_ref());
            let file = file.map_err(|error| format!("{error:#}"))?;
            self.outlines.insert(text.path.clone(), Ok(Rc::new(Outline::new(&file, text))));
        }
        Ok(())
    }

    /// Outlines all the user's files in the witness's C or C++ unit, from one parse.
    /// If that fails, each file is tried alone, which gives the reason.
    fn parse_unit(&mut self, witness: &Witness) {
        let address = witness.function.start;
        let Some(compiled) = witness.binary.compilation_unit(address) else { return };
        let is_c = language_of(&compiled.file).is_some_and(|found| found != Language::Rust);
        let main_file = text::locate(&compiled.file, &self.search_dirs);
        let Some(main_file) =
            main_file.filter(|file| is_c && self.parsed_units.insert(file.clone()))
        else {
            return;
        };
        let mut files = witness.binary.unit_files(address);
        files.push(compiled.file.as_path().into());
        files.retain(|file| !is_system_source(file));
        files.sort();
        files.dedup();
        let texts: Vec<_> = files.iter().filter_map(|file| self.text(file)).collect();
        let paths: Vec<_> = texts.iter().map(|text| text.path.clone()).collect();
        let unit = self.flags.unit(&compiled, &main_file, &paths);
        let parsed = advisor_source::parse_unit(&unit, &paths).unwrap_or_default();
        for (file, text) in parsed.iter().zip(&texts) {
            if !file.functions().is_empty() || !file.loops().is_empty() {
                let outline = || Ok(Rc::new(Outline::new(file, text)));
                self.outlines.entry(text.path.clone()).or_insert_with(outline);
            }
        }
    }
}

/// The places in `file` that the code in and around the witness came from.
fn positions_in(file: &Arc<Path>, witness: &Witness) -> FxHashSet<Position> {
    const NEARBY_BYTES: u64 = 16 << 10;
    // Other compilers, such as gfortran, point into the middle of words.
    let has_token_columns = language_of(file).is_some();
    let Range { start, end } = witness.function;
    let nearby = FileAddress(start.0.saturating_sub(NEARBY_BYTES))
        ..FileAddress(end.0.saturating_add(NEARBY_BYTES));
    let places = witness.binary.line_rows(nearby).into_iter().map(|row| row.location);
    places
        .filter(|place| place.file == *file && place.line != 0)
        .map(|place| Position {
            line: place.line,
            column: if has_token_columns { place.column } else { 0 },
        })
        .collect()
}

/// Times alone prove nothing, as copies and checkouts change them. They only set how many misplaced
/// positions are put down to the compiler.
fn has_changed(text: &Text, positions: &FxHashSet<Position>, is_newer: bool) -> bool {
    let misplaced = positions.iter().filter(|&&position| !text.can_hold_code(position)).count();
    misplaced * if is_newer { 100 } else { 8 } > positions.len()
}
