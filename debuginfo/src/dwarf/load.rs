//! Loads DWARF sections, from a binary and from the split files that it refers to.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use addr2line::{LookupContinuation, LookupResult, SplitDwarfLoad};
use gimli::{DebugInfoOffset, Dwarf, DwarfPackage, LittleEndian, SectionId, Unit};
use typed_arena::Arena;

use crate::Image;
use crate::debug_file::{self, path_from};
use crate::image::Reader;

/// Owns all that the parsed DWARF borrows.
pub(super) struct Storage {
    binary: PathBuf,
    search_dirs: Vec<PathBuf>,
    images: Arena<Image>,
    decompressed: Arena<Vec<u8>>,
}

impl Storage {
    pub(super) fn new(binary: PathBuf, search_dirs: Vec<PathBuf>) -> Self {
        Self { binary, search_dirs, images: Arena::new(), decompressed: Arena::new() }
    }

    /// Keeps `image`, and returns a function that loads its sections under the names from `name`.
    fn sections<'a>(
        &'a self,
        image: Image,
        name: fn(SectionId) -> Option<&'static str>,
    ) -> impl Fn(SectionId) -> gimli::Result<Reader<'a>> {
        let image = &*self.images.alloc(image);
        move |id| {
            let bytes = match name(id).map(|name| image.section(name)) {
                Some(Cow::Borrowed(bytes)) => bytes,
                Some(Cow::Owned(bytes)) => self.decompressed.alloc(bytes),
                None => &[],
            };
            Ok(Reader::new(bytes, LittleEndian))
        }
    }
}

pub(super) struct Loaded<'a> {
    dwarf: Arc<Dwarf<Reader<'a>>>,
    /// The units that others have referred to, by their offset.
    referred_units: RefCell<BTreeMap<DebugInfoOffset, Rc<Unit<Reader<'a>>>>>,
    pub(super) context: addr2line::Context<Reader<'a>>,
    pub(super) missed_split_file: Cell<bool>,
    storage: &'a Storage,
    package: Option<DwarfPackage<Reader<'a>>>,
}

impl<'a> Loaded<'a> {
    pub(super) fn new(storage: &'a Storage, image: Image) -> gimli::Result<Self> {
        let supplementary = debug_file::supplementary(&image, &storage.search_dirs);
        let mut dwarf = Dwarf::load(storage.sections(image, |id| Some(id.name())))?;
        if let Some(image) = supplementary {
            dwarf.load_sup(storage.sections(image, |id| Some(id.name())))?;
        }
        dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        let dwarf = Arc::new(dwarf);
        let package_path = storage.binary.with_added_extension("dwp");
        let package = debug_file::split(&package_path, &storage.binary, &storage.search_dirs)
            .find_map(|image| {
                let section = storage.sections(image, SectionId::dwo_name);
                DwarfPackage::load(section, Reader::new(&[], LittleEndian)).ok()
            });
        let context = addr2line::Context::from_arc_dwarf(dwarf.clone())?;
        Ok(Self {
            dwarf,
            referred_units: RefCell::default(),
            context,
            missed_split_file: Cell::new(false),
            storage,
            package,
        })
    }

    /// Runs a lookup to its end, loading the split units that it asks for.
    pub(super) fn complete<L>(&self, mut lookup: LookupResult<L>) -> L::Output
    where
        L: LookupContinuation<Buf = Reader<'a>>,
    {
        loop {
            match lookup {
                LookupResult::Output(output) => return output,
                LookupResult::Load { load, continuation } => {
                    let unit = self.split_unit(&load);
                    self.missed_split_file.update(|missed| missed || unit.is_none());
                    lookup = continuation.resume(unit.map(Arc::new));
                }
            }
        }
    }

    /// The unit that a reference from another unit, as link-time optimisation makes, points into.
    pub(super) fn unit_holding(&self, offset: DebugInfoOffset) -> Option<Rc<Unit<Reader<'a>>>> {
        let mut known = self.referred_units.borrow_mut();
        if let Some((_, unit)) = known.range(..=offset).next_back()
            && offset.to_unit_offset(&unit.header).is_some()
        {
            return Some(unit.clone());
        }
        let mut headers = self.dwarf.units();
        let header = std::iter::from_fn(|| headers.next().ok()?)
            .find(|header| offset.to_unit_offset(header).is_some())?;
        let unit = Rc::new(self.dwarf.unit(header).ok()?);
        known.insert(header.debug_info_offset()?, unit.clone());
        Some(unit)
    }

    fn split_unit(&self, load: &SplitDwarfLoad<Reader<'a>>) -> Option<Dwarf<Reader<'a>>> {
        if let Some(package) = &self.package
            && let Ok(Some(unit)) = package.find_cu(load.dwo_id, &load.parent)
        {
            return Some(unit);
        }
        let dir = path_from(load.comp_dir.map_or(&[], |dir| dir.slice()));
        let path = dir.join(path_from(load.path?.slice()));
        let Storage { binary, search_dirs, .. } = self.storage;
        debug_file::split(&path, binary, search_dirs).find_map(|image| {
            let mut dwarf = Dwarf::load(self.storage.sections(image, SectionId::dwo_name)).ok()?;
            dwarf.make_dwo(&load.parent);
            let unit = dwarf.unit(dwarf.units().next().ok()??).ok()?;
            (unit.dwo_id == Some(load.dwo_id)).then_some(dwarf)
        })
    }
}
