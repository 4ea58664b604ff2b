//! One executable or shared library, with its debug info wherever that is kept.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use object::SymbolKind;

use crate::dwarf::DebugInfo;
use crate::symbols::SymbolTable;
use crate::unwind::UnwindTable;
use crate::{CompilationUnit, FileAddress, Frame, Image, LineRow, Symbol, UnwindRule, debug_file};

pub struct Binary {
    image: Image,
    search_dirs: Vec<PathBuf>,
    eh_frame: UnwindTable,
    debug_frame: OnceCell<Option<UnwindTable>>,
    debug_image: OnceCell<Option<Image>>,
    debug_info: OnceCell<Option<DebugInfo>>,
    functions: OnceCell<SymbolTable>,
    variables: OnceCell<SymbolTable>,
}

impl Binary {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::new(Image::open(path)?, &[]))
    }

    /// Debug files are looked for in `search_dirs` as well as in the usual places.
    pub fn new(image: Image, search_dirs: &[PathBuf]) -> Self {
        Self {
            eh_frame: UnwindTable::eh_frame(image.clone()),
            image,
            search_dirs: search_dirs.to_vec(),
            debug_frame: OnceCell::new(),
            debug_image: OnceCell::new(),
            debug_info: OnceCell::new(),
            functions: OnceCell::new(),
            variables: OnceCell::new(),
        }
    }

    pub fn image(&self) -> &Image {
        &self.image
    }

    /// The functions at an instruction, innermost first; empty where there is no debug info.
    /// For a call, pass an address inside the call instruction, not the return address.
    pub fn frames(&self, address: FileAddress) -> Vec<Frame> {
        let mut frames = self.debug_info().map(|info| info.frames(address)).unwrap_or_default();
        // Line-tables-only builds and local C++ functions have at best a bare name in DWARF.
        if let Some(outermost) = frames.last_mut()
            && let Some(symbol) = self.function_symbol(address)
        {
            let known = outermost.function.as_deref().unwrap_or_default();
            let bare = known.split('<').next().unwrap_or_default();
            if known.is_empty() || symbol.name.contains(&format!("::{bare}")) {
                outermost.function = Some(symbol.name);
            }
        }
        frames
    }

    /// The rows of the line table that overlap `addresses`.
    pub fn line_rows(&self, addresses: Range<FileAddress>) -> Vec<LineRow> {
        self.debug_info().map(|info| info.line_rows(addresses)).unwrap_or_default()
    }

    /// The unit that `address` was compiled in, or `None` if the address has no debug info.
    pub fn compilation_unit(&self, address: FileAddress) -> Option<CompilationUnit> {
        self.debug_info()?.unit(address)
    }

    /// The source files and headers that went into the unit at `address`.
    pub fn unit_files(&self, address: FileAddress) -> Vec<Arc<Path>> {
        self.debug_info().and_then(|info| info.unit_files(address)).unwrap_or_default()
    }

    /// Whether a lookup so far has needed a `.dwo` or `.dwp` file that could not be found.
    pub fn missed_split_file(&self) -> bool {
        self.debug_info.get().is_some_and(|info| info.iter().any(DebugInfo::missed_split_file))
    }

    pub fn function_symbol(&self, address: FileAddress) -> Option<Symbol> {
        self.functions.get_or_init(|| self.symbols(SymbolKind::Text)).containing(address)
    }

    pub fn data_symbol(&self, address: FileAddress) -> Option<Symbol> {
        self.variables.get_or_init(|| self.symbols(SymbolKind::Data)).containing(address)
    }

    /// From `.eh_frame`, or else from `.debug_frame`.
    pub fn unwind_rule(&self, address: FileAddress) -> Option<UnwindRule> {
        self.eh_frame.rule(address).or_else(|| {
            let load = || self.debug_image().cloned().map(UnwindTable::debug_frame);
            self.debug_frame.get_or_init(load).as_ref()?.rule(address)
        })
    }

    fn symbols(&self, kind: SymbolKind) -> SymbolTable {
        let separate = self.debug_image().filter(|_| !self.image.has_dwarf());
        SymbolTable::read([&self.image].into_iter().chain(separate).cloned().collect(), kind)
    }

    fn debug_image(&self) -> Option<&Image> {
        if self.image.has_dwarf() {
            return Some(&self.image);
        }
        self.debug_image
            .get_or_init(|| debug_file::separate(&self.image, &self.search_dirs))
            .as_ref()
    }

    fn debug_info(&self) -> Option<&DebugInfo> {
        let load =
            || DebugInfo::load(self.debug_image()?.clone(), self.image.path(), &self.search_dirs);
        self.debug_info.get_or_init(load).as_ref()
    }
}
