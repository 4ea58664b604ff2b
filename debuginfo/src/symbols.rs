//! The symbol tables.

use std::ops::Range;

use object::{Object, ObjectSymbol, SymbolKind};

use crate::{FileAddress, Image, demangle};

/// A function or a global variable.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Symbol {
    /// Demangled, from the first of `raw_names`.
    pub name: String,
    /// Every linker name at this address, the most public first.
    pub raw_names: Vec<String>,
    pub addresses: Range<FileAddress>,
}

struct Entry<'a> {
    start: u64,
    size: u64,
    name: &'a [u8],
}

/// Sorted by address, and among aliases by how well a user would know the name.
struct Entries<'a>(Vec<Entry<'a>>);

self_cell::self_cell! {
    pub(crate) struct SymbolTable {
        owner: Vec<Image>,
        #[covariant]
        dependent: Entries,
    }
}

impl SymbolTable {
    /// The symbols of one kind in `.symtab` and `.dynsym` of a binary and its debug file.
    pub(crate) fn read(images: Vec<Image>, kind: SymbolKind) -> Self {
        Self::new(images, |images| {
            let mut entries: Vec<_> = images
                .iter()
                .flat_map(|image| image.elf().symbols().chain(image.elf().dynamic_symbols()))
                .filter(|symbol| symbol.kind() == kind && !symbol.is_undefined())
                .filter(|symbol| symbol.size() > 0)
                .filter_map(|symbol| {
                    let name = symbol.name_bytes().ok()?.split(|&byte| byte == b'@').next()?;
                    Some(Entry { start: symbol.address(), size: symbol.size(), name })
                })
                .collect();
            entries.sort_unstable_by_key(|entry| {
                (entry.start, entry.name.starts_with(b"_"), entry.name.len(), entry.name)
            });
            entries.dedup_by_key(|entry| (entry.start, entry.name));
            Entries(entries)
        })
    }

    pub(crate) fn containing(&self, address: FileAddress) -> Option<Symbol> {
        let entries = &self.borrow_dependent().0;
        let before = &entries[..entries.partition_point(|entry| entry.start <= address.0)];
        let start = before.last()?.start;
        let aliases = &before[before.partition_point(|entry| entry.start < start)..];
        let end = start.saturating_add(aliases.iter().map(|entry| entry.size).max()?);
        (address.0 < end).then(|| {
            let raw_names: Vec<_> = aliases
                .iter()
                .map(|entry| String::from_utf8_lossy(entry.name).into_owned())
                .collect();
            let addresses = FileAddress(start)..FileAddress(end);
            Symbol { name: demangle(&raw_names[0]), raw_names, addresses }
        })
    }
}
