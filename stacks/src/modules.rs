//! The executables and libraries of the processes under study, and where each is mapped.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use advisor_debuginfo::{FileAddress, Image, LoadBias};
use rustc_hash::FxHashMap;

const VDSO: &str = "[vdso]";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleId(pub(crate) usize);

/// A place in code that means the same in every process. In a caller's frame it is inside the call
/// instruction, since the return address may belong to the next line or function.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CodeAddress {
    pub module: ModuleId,
    pub address: FileAddress,
}

#[derive(Clone)]
pub struct Module {
    pub path: PathBuf,
    /// Absent for generated code, and for a file that cannot be read or has been replaced.
    pub image: Option<Image>,
}

/// An executable mapping, as the kernel reports it.
#[derive(Debug, Clone)]
pub struct Mapping {
    pub addresses: Range<u64>,
    pub file_offset: u64,
    pub path: PathBuf,
    /// Tells a file from another that later took its path.
    pub inode: u64,
}

impl Mapping {
    /// The executable mappings in the text of `/proc/PID/maps`.
    pub fn parse_all(maps: &[u8]) -> impl Iterator<Item = Self> {
        maps.split(|&byte| byte == b'\n').filter_map(|line| {
            let mut fields = line.splitn(6, |&byte| byte == b' ');
            let mut field = || str::from_utf8(fields.next()?).ok();
            let (range, permissions, offset, _device, inode) =
                (field()?, field()?, field()?, field()?, field()?);
            let hex = |digits| u64::from_str_radix(digits, 16).ok();
            let (start, end) = range.split_once('-').filter(|_| permissions.contains('x'))?;
            Some(Self {
                addresses: hex(start)?..hex(end)?,
                file_offset: hex(offset)?,
                path: OsStr::from_bytes(fields.next().unwrap_or_default().trim_ascii_start())
                    .into(),
                inode: inode.parse().ok()?,
            })
        })
    }
}

/// Every module seen so far. Each is opened when it is first mapped, before it can be deleted.
pub struct Modules {
    modules: Vec<Module>,
    ids: FxHashMap<(PathBuf, u64), ModuleId>,
}

impl Default for Modules {
    fn default() -> Self {
        let unknown = Module { path: "[unknown]".into(), image: None };
        Self { modules: vec![unknown], ids: FxHashMap::default() }
    }
}

impl Modules {
    /// Stands for code that is in no file.
    pub const UNKNOWN: CodeAddress = CodeAddress { module: ModuleId(0), address: FileAddress(0) };

    pub fn all(&self) -> &[Module] {
        &self.modules
    }

    pub fn of(&self, at: CodeAddress) -> &Module {
        &self.modules[at.module.0]
    }

    /// The module of a mapping in a process that may still be running.
    pub fn live(&mut self, pid: i32, mapping: &Mapping) -> ModuleId {
        self.intern(mapping, |path| {
            let process = PathBuf::from(format!("/proc/{pid}"));
            if path == mapping.path {
                // The process may be in a container.
                let in_its_root = process.join("root").join(path.strip_prefix("/").ok()?);
                return Image::open_as(path, &in_its_root).or_else(|_| Image::open(path)).ok();
            }
            let Range { start, end } = mapping.addresses;
            let is_program = process.join("exe").read_link().is_ok_and(|exe| exe == mapping.path);
            let route =
                if is_program { "exe".into() } else { format!("map_files/{start:x}-{end:x}") };
            Image::open_as(path, &process.join(route)).ok()
        })
    }

    /// The module of `mapping`, whose file `open` is asked for if it is new.
    pub fn intern(
        &mut self,
        mapping: &Mapping,
        open: impl FnOnce(&Path) -> Option<Image>,
    ) -> ModuleId {
        let name = mapping.path.as_os_str().as_bytes();
        let is_vdso = name == VDSO.as_bytes();
        if !is_vdso && (!name.starts_with(b"/") || name.starts_with(b"//anon")) {
            return Self::UNKNOWN.module;
        }
        let path = Path::new(OsStr::from_bytes(name.strip_suffix(b" (deleted)").unwrap_or(name)));
        *self.ids.entry((path.to_owned(), mapping.inode)).or_insert_with(|| {
            let image = if is_vdso { own_vdso() } else { open(path) };
            self.modules.push(Module { path: path.to_owned(), image });
            ModuleId(self.modules.len() - 1)
        })
    }
}

/// The kernel gives every 64-bit process the same one.
fn own_vdso() -> Option<Image> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    let Range { start, end } =
        Mapping::parse_all(&maps).find(|found| found.path == Path::new(VDSO))?.addresses;
    let mut bytes = vec![0; (end - start) as usize];
    File::open("/proc/self/mem").ok()?.read_exact_at(&mut bytes, start).ok()?;
    Image::from_bytes(Path::new(VDSO), bytes).ok()
}

#[derive(Debug, Clone, Copy)]
struct Region {
    end: u64,
    module: ModuleId,
    bias: Option<LoadBias>,
}

/// The code of one process, by start address.
#[derive(Debug, Clone, Default)]
pub struct AddressSpace(BTreeMap<u64, Region>);

impl AddressSpace {
    /// From the text of `/proc/PID/maps`, or of several such files one after the other.
    pub fn from_maps(pid: i32, maps: &[u8], modules: &mut Modules) -> Self {
        let mut space = Self::default();
        for mapping in Mapping::parse_all(maps) {
            space.map(&mapping, modules.live(pid, &mapping), modules);
        }
        space
    }

    /// What `address` would be if it were a global variable of the module whose code precedes it.
    pub fn locate_data(&self, address: u64) -> Option<CodeAddress> {
        let (_, region) = self.0.range(..=address).next_back()?;
        Some(CodeAddress { module: region.module, address: region.bias?.file_address(address) })
    }

    /// Replaces whatever was at the mapping's addresses, as after `dlclose` and `dlopen`.
    pub fn map(&mut self, mapping: &Mapping, module: ModuleId, modules: &Modules) {
        let Range { start, end } = mapping.addresses;
        let overlapping = self.0.range(..end).rev().take_while(|(_, region)| region.end > start);
        for (old_start, old) in overlapping.map(|(&at, &region)| (at, region)).collect::<Vec<_>>() {
            self.0.remove(&old_start);
            if old_start < start {
                self.0.insert(old_start, Region { end: start, ..old });
            }
            if old.end > end {
                self.0.insert(end, old);
            }
        }
        let image = modules.modules[module.0].image.as_ref();
        let bias = image.and_then(|image| image.code_load_bias(mapping.file_offset, start));
        self.0.insert(start, Region { end, module, bias });
    }

    /// `None` where no code is mapped.
    pub fn locate(&self, address: u64) -> Option<CodeAddress> {
        let (_, region) =
            self.0.range(..=address).next_back().filter(|(_, found)| address < found.end)?;
        let address = region.bias.map_or(FileAddress(0), |bias| bias.file_address(address));
        Some(CodeAddress { module: region.module, address })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_mapping_replaces_only_what_it_covers() {
        let maps = b"1000-9000 r-xp 00000000 08:01 7        /gone/first lib.so\n\
                     2000-3000 rw-p 00000000 00:00 0 \n\
                     4000-5000 r-xp 00001000 08:01 8        /gone/second.so (deleted)\n";
        let (mut modules, mut space) = (Modules::default(), AddressSpace::default());
        for mapping in Mapping::parse_all(maps) {
            space.map(&mapping, modules.intern(&mapping, |_| None), &modules);
        }
        let path_at = |address| modules.all()[space.locate(address)?.module.0].path.to_str();
        assert_eq!(path_at(0x2000), Some("/gone/first lib.so"));
        assert_eq!(path_at(0x4fff), Some("/gone/second.so"));
        assert_eq!(path_at(0x5000), Some("/gone/first lib.so"));
        assert_eq!(path_at(0x9000), None);
    }
}
