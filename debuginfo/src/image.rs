//! The bytes of an ELF file.

use std::borrow::Cow;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSegment};

use crate::{FileAddress, LoadBias};

pub(crate) type Elf<'a> = ElfFile64<'a, LittleEndian>;
pub(crate) type Reader<'a> = gimli::EndianSlice<'a, gimli::LittleEndian>;
type Bytes = Box<dyn AsRef<[u8]> + Send + Sync>;

self_cell::self_cell! {
    struct Parsed {
        owner: Bytes,
        #[covariant]
        dependent: Elf,
    }
}

/// An ELF file held open, so that it can be read after it is deleted or replaced.
/// Clones share the file, also between threads.
#[derive(Clone)]
pub struct Image {
    path: PathBuf,
    parsed: Arc<Parsed>,
}

impl Image {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_as(path, path)
    }

    /// Opens the file that is known as `path` by another route, such as `/proc/PID/exe`.
    pub fn open_as(path: &Path, route: &Path) -> Result<Self> {
        let cannot_read = || format!("cannot read {}", path.display());
        anyhow::ensure!(route.is_file(), cannot_read());
        let file = File::open(route).with_context(cannot_read)?;
        // SAFETY: the mapping is only read, and linkers replace a file rather than write into it.
        let map = unsafe { memmap2::Mmap::map(&file) }.with_context(cannot_read)?;
        Self::from_bytes(path, map)
    }

    pub fn from_bytes(
        path: &Path,
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<Self> {
        let parsed = Parsed::try_new(Box::new(bytes), |bytes| Elf::parse((**bytes).as_ref()))
            .with_context(|| format!("{} is not a 64-bit ELF file", path.display()))?;
        Ok(Self { path: path.to_owned(), parsed: Arc::new(parsed) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn build_id(&self) -> Option<&[u8]> {
        self.elf().build_id().ok()?
    }

    /// The bias of this file, given that `file_offset` is mapped at the address `start`.
    /// The mapping must be the file's first or an executable one: linkers let segments share a
    /// page of the file, so the offset of any other can be ambiguous.
    pub fn load_bias(&self, file_offset: u64, start: u64) -> Option<LoadBias> {
        self.bias_among(file_offset, start, |executable| executable && file_offset != 0)
            .or_else(|| self.bias_among(file_offset, start, |_| true))
    }

    /// As [`Self::load_bias`], for a mapping that is known to be executable.
    pub fn code_load_bias(&self, file_offset: u64, start: u64) -> Option<LoadBias> {
        self.bias_among(file_offset, start, |executable| executable)
    }

    fn bias_among(
        &self,
        offset: u64,
        start: u64,
        wanted: impl Fn(bool) -> bool,
    ) -> Option<LoadBias> {
        self.elf().segments().find_map(|segment| {
            let flags = segment.elf_program_header().p_flags(LittleEndian);
            let (first, size) = segment.file_range();
            let first_page = first - first % segment.align().max(1);
            let holds_offset = (first_page..first.saturating_add(size)).contains(&offset);
            let linked_start = segment.address().wrapping_sub(first).wrapping_add(offset);
            (holds_offset && wanted(flags.contains(object::elf::PF_X)))
                .then_some(LoadBias(start.wrapping_sub(linked_start)))
        })
    }

    /// The file's contents at `addresses`.
    pub fn bytes_at(&self, addresses: Range<FileAddress>) -> Option<&[u8]> {
        let size = addresses.end.0.checked_sub(addresses.start.0)?;
        self.elf()
            .segments()
            .find_map(|segment| segment.data_range(addresses.start.0, size).ok()?)
    }

    /// The name of the section that holds `address`.
    pub fn section_at(&self, address: FileAddress) -> Option<&str> {
        let holds = |start: u64, size| start != 0 && address.0.wrapping_sub(start) < size;
        self.elf().sections().find(|section| holds(section.address(), section.size()))?.name().ok()
    }

    /// Where a process that runs this file begins.
    pub fn entry_point(&self) -> FileAddress {
        FileAddress(self.elf().entry())
    }

    pub(crate) fn elf(&self) -> &Elf<'_> {
        self.parsed.borrow_dependent()
    }

    /// The section's contents, decompressed; empty if it is missing or damaged.
    pub(crate) fn section(&self, name: &str) -> Cow<'_, [u8]> {
        let section = self.elf().section_by_name(name);
        section.and_then(|section| section.uncompressed_data().ok()).unwrap_or_default()
    }

    pub(crate) fn has_dwarf(&self) -> bool {
        self.elf().section_by_name(".debug_info").is_some_and(|section| section.size() > 0)
    }
}
