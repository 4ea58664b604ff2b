//! Addresses to source places.

mod load;

use std::cell::RefCell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gimli::UnitRef;
use rustc_hash::FxHashMap;

use crate::debug_file::path_from;
use crate::image::Reader;
use crate::{FileAddress, Image, demangle, paths};
use load::{Loaded, Storage};

/// A place in a source file. Lines and columns count from 1, and are 0 where the compiler gave none.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Location {
    pub file: Arc<Path>,
    pub line: u32,
    pub column: u32,
}

/// One of the functions, inlined into each other, that an instruction belongs to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Frame {
    /// Demangled.
    pub function: Option<String>,
    /// The line on which the function is defined, or 0.
    pub function_line: u32,
    /// The instruction's place for the innermost frame, and the inlined call's for the others.
    pub location: Option<Location>,
}

/// Neighbouring instructions that came from one place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LineRow {
    pub addresses: Range<FileAddress>,
    pub location: Location,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CompilationUnit {
    /// The full path of the main source file.
    pub file: PathBuf,
    /// Where the compiler ran.
    pub dir: PathBuf,
    /// The compiler's name and version; gcc adds its flags.
    pub producer: String,
}

self_cell::self_cell! {
    struct Sections {
        owner: Storage,
        #[not_covariant]
        dependent: Loaded,
    }
}

pub(crate) struct DebugInfo {
    sections: Sections,
    normalised_paths: RefCell<FxHashMap<String, Arc<Path>>>,
}

impl DebugInfo {
    /// The DWARF in `image`, which describes the file at `binary`.
    pub(crate) fn load(image: Image, binary: &Path, search_dirs: &[PathBuf]) -> Option<Self> {
        let storage = Storage::new(binary.to_owned(), search_dirs.to_vec());
        let sections = Sections::try_new(storage, |storage| Loaded::new(storage, image)).ok()?;
        Some(Self { sections, normalised_paths: RefCell::default() })
    }

    pub(crate) fn frames(&self, address: FileAddress) -> Vec<Frame> {
        self.sections.with_dependent(|_, loaded| {
            let unit = loaded.complete(loaded.context.find_dwarf_and_unit(address.0));
            let mut frames = Vec::new();
            let Ok(mut found) = loaded.complete(loaded.context.find_frames(address.0)) else {
                return frames;
            };
            while let Ok(Some(frame)) = found.next() {
                let entry = unit.zip(frame.dw_die_offset);
                frames.push(Frame {
                    function: frame.function.map(|name| demangle(&name.name.to_string_lossy())),
                    function_line: entry
                        .and_then(|(unit, at)| loaded.declared_line(unit, at))
                        .unwrap_or(0),
                    location: frame.location.and_then(|location| self.location(&location)),
                });
            }
            frames
        })
    }

    pub(crate) fn line_rows(&self, range: Range<FileAddress>) -> Vec<LineRow> {
        self.sections.with_dependent(|_, loaded| {
            let rows = loaded.context.find_location_range(range.start.0, range.end.0);
            let row = |(start, size, location)| {
                let addresses = FileAddress(start)..FileAddress(start + size);
                Some(LineRow { addresses, location: self.location(&location)? })
            };
            rows.into_iter().flatten().filter_map(row).collect()
        })
    }

    pub(crate) fn unit(&self, address: FileAddress) -> Option<CompilationUnit> {
        self.sections.with_dependent(|_, loaded| {
            let unit = loaded.complete(loaded.context.find_dwarf_and_unit(address.0))?;
            let root = unit.entry(unit.header.root_offset()).ok()?;
            let producer = root.attr_value(gimli::DW_AT_producer);
            let producer = producer.and_then(|value| unit.attr_string(value).ok());
            let dir = path_from(unit.comp_dir.map_or(&[], |dir| dir.slice()));
            let name = unit.name.map(|name| name.to_string_lossy()).unwrap_or_default();
            // rustc appends `/@/` and the name of the codegen unit.
            let name = name.split_once("/@/").map_or(&*name, |(file, _)| file);
            Some(CompilationUnit {
                file: paths::normalise(&dir.join(name)),
                dir: dir.to_owned(),
                producer: producer
                    .map(|text| text.to_string_lossy().into_owned())
                    .unwrap_or_default(),
            })
        })
    }

    pub(crate) fn unit_files(&self, address: FileAddress) -> Option<Vec<Arc<Path>>> {
        self.sections.with_dependent(|_, loaded| {
            let unit = loaded.complete(loaded.context.find_dwarf_and_unit(address.0))?;
            let header = unit.line_program.as_ref()?.header();
            let text = |value| unit.attr_string(value).ok().map(|text| path_from(text.slice()));
            let unit_dir = path_from(unit.comp_dir.map_or(&[], |dir| dir.slice()));
            let files = header.file_names().iter().filter_map(|file| {
                let dir = file.directory(header).and_then(text).unwrap_or(unit_dir);
                Some(self.path(&unit_dir.join(dir).join(text(file.path_name())?).to_string_lossy()))
            });
            Some(files.collect())
        })
    }

    pub(crate) fn missed_split_file(&self) -> bool {
        self.sections.with_dependent(|_, loaded| loaded.missed_split_file.get())
    }

    fn location(&self, location: &addr2line::Location<'_>) -> Option<Location> {
        let (line, column) = (location.line.unwrap_or(0), location.column.unwrap_or(0));
        Some(Location { file: self.path(location.file?), line, column })
    }

    fn path(&self, recorded: &str) -> Arc<Path> {
        let mut known = self.normalised_paths.borrow_mut();
        if let Some(path) = known.get(recorded) {
            return path.clone();
        }
        let path: Arc<Path> = paths::normalise(Path::new(recorded)).into();
        known.insert(recorded.to_owned(), path.clone());
        path
    }
}

impl<'a> Loaded<'a> {
    /// Follows an inlined or out-of-line copy of a function to the entry that has its line.
    fn declared_line(
        &self,
        unit: UnitRef<'_, Reader<'a>>,
        entry: gimli::UnitOffset,
    ) -> Option<u32> {
        const LONGEST_CHAIN: usize = 8;
        let (mut other_unit, mut offset) = (None::<std::rc::Rc<gimli::Unit<_>>>, entry);
        for _ in 0..LONGEST_CHAIN {
            let entry = other_unit.as_deref().unwrap_or(unit.unit).entry(offset).ok()?;
            if let Some(line) = entry.attr_value(gimli::DW_AT_decl_line) {
                return line.udata_value()?.try_into().ok();
            }
            let origin = entry.attr_value(gimli::DW_AT_abstract_origin);
            offset = match origin.or_else(|| entry.attr_value(gimli::DW_AT_specification))? {
                gimli::AttributeValue::UnitRef(offset) => offset,
                gimli::AttributeValue::DebugInfoRef(offset) => {
                    let holder = other_unit.insert(self.unit_holding(offset)?);
                    offset.to_unit_offset(&holder.header)?
                }
                _ => return None,
            };
        }
        None
    }
}
