//! The traced process: its memory, and whose code is where.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use advisor_debuginfo::{Binary, FileAddress, Image, LoadBias, Symbol, is_system_source};
use anyhow::{Context, Result};
use procfs_core::FromRead;
use procfs_core::process::{MMPermissions, MMapPath, MemoryMap, MemoryMaps};

use super::plan::Plan;
use crate::observation::{Origin, Place, StackFrame};

/// The language runtimes, whose code is traced like the user's.
const SYSTEM_LIBRARIES: &[&str] = &[
    "libc.so",
    "libc-2.",
    "libm.so",
    "libm-2.",
    "libmvec.so",
    "libpthread",
    "libdl.",
    "librt.",
    "libgcc_s.so",
    "libstdc++.so",
    "libc++.so",
    "libc++abi.so",
    "libunwind.so",
    "libatomic.so",
    "libquadmath.so",
    "libstd-",
];

pub struct Module {
    pub binary: Binary,
    pub bias: LoadBias,
    pub is_system: bool,
    /// The dynamic linker and Advisor's runtime keep their own state safe, and touch no other.
    pub is_silent: bool,
}

pub struct Process {
    pub id: u32,
    memory: File,
    maps: Vec<MemoryMap>,
    modules: Vec<(PathBuf, Rc<Module>)>,
}

fn addresses(map: &MemoryMap) -> Range<u64> {
    map.address.0..map.address.1
}

impl Module {
    pub fn address(&self, runtime_address: u64) -> FileAddress {
        self.bias.file_address(runtime_address)
    }

    pub fn function(&self, runtime_address: u64) -> Option<Symbol> {
        self.binary.function_symbol(self.address(runtime_address))
    }

    pub fn name(&self) -> String {
        self.binary.image().path().file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn origin(&self, runtime_address: u64, plan: &Plan) -> Origin {
        if self.is_system {
            return Origin::System;
        }
        let address = self.address(runtime_address);
        let is_stub = || {
            self.binary
                .image()
                .section_at(address)
                .is_some_and(|name| name.contains("plt") || [".init", ".fini"].contains(&name))
        };
        // Parts of the runtimes that are linked statically.
        let is_runtime = |symbol: Symbol| {
            ["_", "std::", "core::", "alloc::", "operator ", "atexit", "deregister_tm_clones"]
                .iter()
                .any(|start| symbol.name.trim_start_matches(['<', '&']).starts_with(start))
                || symbol.raw_names.iter().any(|name| {
                    name.starts_with("_ZNS") || name.starts_with("_ZNKS") || name.starts_with("_ZS")
                })
        };
        match self.binary.compilation_unit(address) {
            Some(unit)
                if unit.producer.contains("rustc") || plan.compiled(&unit.file).is_some() =>
            {
                Origin::User
            }
            Some(unit) if is_system_source(&unit.file) => Origin::System,
            _ if is_stub() || self.function(runtime_address).is_some_and(is_runtime) => {
                Origin::System
            }
            _ => Origin::Foreign,
        }
    }
}

impl Process {
    pub fn open(id: u32) -> Result<Self> {
        let memory =
            File::open(format!("/proc/{id}/mem")).context("cannot read the program's memory")?;
        let mut process = Self { id, memory, maps: Vec::new(), modules: Vec::new() };
        process.refresh();
        Ok(process)
    }

    /// A process that has ended keeps the last map that it had.
    fn refresh(&mut self) {
        let text = std::fs::read(format!("/proc/{}/maps", self.id)).unwrap_or_default();
        let maps = MemoryMaps::from_read(String::from_utf8_lossy(&text).as_bytes());
        if let Some(maps) = maps.ok().filter(|maps| !maps.0.is_empty()) {
            self.maps = maps.0;
        }
    }

    /// As much of that range as is mapped.
    pub fn read(&self, address: u64, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        let read = self.memory.read_at(&mut bytes, address).unwrap_or(0);
        bytes.truncate(read);
        bytes
    }

    pub fn string(&self, address: u64) -> String {
        let bytes = self.read(address, 4096);
        String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default())
            .into_owned()
    }

    pub fn has_thread(&self, thread: u64) -> bool {
        Path::new(&format!("/proc/{}/task/{thread}", self.id)).exists()
    }

    pub fn is_threaded(&self) -> bool {
        std::fs::read_dir(format!("/proc/{}/task", self.id))
            .is_ok_and(|threads| threads.count() > 1)
    }

    fn map_index(&self, address: u64) -> Option<usize> {
        let index = self.maps.partition_point(|map| map.address.1 <= address);
        self.maps.get(index).is_some_and(|map| map.address.0 <= address).then_some(index)
    }

    pub fn is_constant(&self, address: u64) -> bool {
        let map = self.map_index(address).map(|index| &self.maps[index]);
        map.is_some_and(|map| {
            !map.perms.contains(MMPermissions::WRITE) && matches!(map.pathname, MMapPath::Path(_))
        })
    }

    pub fn has_code_in(&self, range: Range<u64>) -> bool {
        let overlaps = |map: &&MemoryMap| map.address.0 < range.end && range.start < map.address.1;
        self.maps.iter().filter(overlaps).any(|map| map.perms.contains(MMPermissions::EXECUTE))
    }

    /// The thread's own stack, if `stack_pointer` is in it and not in a coroutine's.
    pub fn stack(&mut self, stack_pointer: u64, thread_pointer: u64) -> Option<Range<u64>> {
        self.refresh();
        let index = self.map_index(stack_pointer)?;
        let map = &self.maps[index];
        if map.pathname != MMapPath::Stack {
            return Some(addresses(map)).filter(|range| range.contains(&thread_pointer));
        }
        // It grows downwards, at most as far as the limit that the program has inherited.
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: `limit` is a valid place for the answer.
        unsafe { libc::getrlimit(libc::RLIMIT_STACK, &raw mut limit) };
        let below = self.maps.get(index.wrapping_sub(1)).map_or(0, |map| map.address.1);
        let floor = map.address.1.saturating_sub(limit.rlim_cur.min(1 << 36)).max(below);
        Some(floor.min(map.address.0)..map.address.1)
    }

    /// The file whose code is at `address`.
    pub fn module(&mut self, address: u64) -> Option<Rc<Module>> {
        let is_code =
            |maps: &[MemoryMap], index: usize| maps[index].perms.contains(MMPermissions::EXECUTE);
        if !self.map_index(address).is_some_and(|index| is_code(&self.maps, index)) {
            self.refresh();
        }
        let map =
            &self.maps[self.map_index(address).filter(|&index| is_code(&self.maps, index))?];
        let path = match &map.pathname {
            MMapPath::Path(path) => path.clone(),
            MMapPath::Vdso => PathBuf::from("[vdso]"),
            _ => return None,
        };
        if let Some((_, module)) = self.modules.iter().find(|(known, _)| *known == path) {
            return Some(module.clone());
        }
        let is_vdso = map.pathname == MMapPath::Vdso;
        let image = match is_vdso {
            true => Image::from_bytes(&path, self.read(map.address.0, addresses(map).count())),
            false => Image::open(&path),
        };
        let image = image.ok()?;
        let name = path.file_name()?.to_string_lossy();
        let is_silent = name.starts_with("ld-")
            || name.contains("advisor_tracing")
            || name.contains("advisor_team");
        let is_system =
            is_silent || is_vdso || SYSTEM_LIBRARIES.iter().any(|start| name.starts_with(start));
        let bias = image.code_load_bias(map.offset, map.address.0)?;
        let module =
            Rc::new(Module { binary: Binary::new(image, &[]), bias, is_system, is_silent });
        self.modules.push((path, module.clone()));
        Some(module)
    }

    /// The module whose static data holds `address`.
    pub fn owner(&self, address: u64) -> Option<&Module> {
        let modules = self.modules.iter().map(|(_, module)| &**module);
        modules
            .into_iter()
            .find(|module| module.binary.image().section_at(module.address(address)).is_some())
    }

    /// The functions at an instruction, innermost first.
    pub fn frames(&mut self, address: u64, plan: &Plan) -> Vec<StackFrame> {
        let Some(module) = self.module(address) else { return Vec::new() };
        let origin = module.origin(address, plan);
        let frames = if origin == Origin::User {
            module.binary.frames(module.address(address))
        } else {
            Vec::new()
        };
        if frames.is_empty() {
            let function =
                module.function(address).map_or_else(|| module.name(), |symbol| symbol.name);
            return vec![StackFrame { function, place: None, origin }];
        }
        let convert = |frame: advisor_debuginfo::Frame| {
            let function = frame.function.unwrap_or_default();
            let is_support = function.trim_start_matches('<').starts_with("__advisor")
                || function.starts_with("advisor_annotate");
            let is_system = is_support
                || frame.location.as_ref().is_some_and(|at| {
                    is_system_source(&at.file) || at.file.ends_with("advisor-annotate.h")
                });
            let place =
                frame.location.map(|at| Place { position: plan.original(&at), file: at.file });
            StackFrame {
                function,
                place,
                origin: if is_system { Origin::System } else { Origin::User },
            }
        };
        frames.into_iter().map(convert).collect()
    }
}
