//! One module's code, with what has been read of it so far.

use std::cell::RefCell;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

use advisor_debuginfo::{Binary, FileAddress, Frame, LoopIndex, MachineCode, is_system_source};
use rustc_hash::FxHashMap;

use super::names;
use crate::sources::Witness;
use crate::{Module, ModuleId};

/// A function as the linker placed it.
pub(super) struct Function {
    pub addresses: Range<FileAddress>,
    pub symbol: Option<String>,
    pub machine: Option<MachineCode>,
    pub is_unoptimised: bool,
    loop_frames: RefCell<FxHashMap<LoopIndex, Rc<[Frame]>>>,
}

pub(super) struct Code {
    pub id: ModuleId,
    pub path: String,
    pub binary: Binary,
    /// Only the symbols of the C library and its like are read.
    pub is_runtime: bool,
    functions: RefCell<FxHashMap<FileAddress, Rc<Function>>>,
    frames: RefCell<FxHashMap<FileAddress, Rc<[Frame]>>>,
}

impl Code {
    pub fn open(id: ModuleId, module: &Module, search_dirs: &[PathBuf]) -> Option<Self> {
        Some(Self {
            id,
            path: module.path.display().to_string(),
            binary: Binary::new(module.image.clone()?, search_dirs),
            is_runtime: names::is_runtime_library(&module.path),
            functions: RefCell::default(),
            frames: RefCell::default(),
        })
    }

    /// The inline frames at `address`, outermost first.
    pub fn frames(&self, address: FileAddress) -> Rc<[Frame]> {
        let read = || match self.is_runtime {
            true => Rc::default(),
            false => self.binary.frames(address).into_iter().rev().collect(),
        };
        self.frames.borrow_mut().entry(address).or_insert_with(read).clone()
    }

    /// In a stripped file, unwind rules still tell where functions begin and end.
    pub fn function(&self, address: FileAddress) -> Rc<Function> {
        let symbol = self.binary.function_symbol(address);
        let addresses = symbol.as_ref().map(|symbol| symbol.addresses.clone());
        let addresses = addresses.or_else(|| Some(self.binary.unwind_rule(address)?.function));
        let addresses = addresses.unwrap_or(address..address);
        let mut functions = self.functions.borrow_mut();
        let function = functions.entry(addresses.start).or_insert_with(|| {
            let decode = || MachineCode::decode(self.binary.image(), addresses.clone());
            let machine = if self.is_runtime { None } else { decode() };
            let is_unoptimised = machine.as_ref().is_some_and(|machine| {
                let unit = self.binary.compilation_unit(address);
                let recorded = unit.and_then(|unit| was_optimised(&unit.producer));
                recorded.map_or_else(|| machine.looks_unoptimised(), |optimised| !optimised)
            });
            Rc::new(Function {
                addresses,
                symbol: symbol.map(|found| found.name),
                machine,
                is_unoptimised,
                loop_frames: RefCell::default(),
            })
        });
        function.clone()
    }

    pub fn witness(&self, function: &Function) -> Witness<'_> {
        Witness { module: self.id, binary: &self.binary, function: function.addresses.clone() }
    }

    /// The frames of the instruction nearest to `address` that `suits`, looking first in the same
    /// machine loop and then in those around it.
    pub fn nearest(
        &self,
        function: &Function,
        address: FileAddress,
        mut suits: impl FnMut(&[Frame]) -> bool,
    ) -> Option<Rc<[Frame]>> {
        const FARTHEST: usize = 400;
        let machine = function.machine.as_ref()?;
        let (instructions, index) = (machine.instructions(), machine.index_of(address));
        let around =
            (1..FARTHEST).flat_map(|distance| [index.wrapping_sub(distance), index + distance]);
        machine.loops_at(address).map(Some).chain([None]).find_map(|in_loop| {
            let neighbours = around.clone().filter_map(|index| instructions.get(index));
            let in_same_loop = neighbours.filter(|neighbour| neighbour.in_loop == in_loop);
            in_same_loop
                .map(|neighbour| self.frames(neighbour.address))
                .find(|frames| suits(frames))
        })
    }

    /// The program's own frames at the branch that best stands for a machine loop: the least
    /// inlined, and of those the first in the source. Empty if no branch has a line.
    pub fn loop_frames(&self, function: &Function, index: LoopIndex) -> Rc<[Frame]> {
        let find = || {
            let controls = function.machine.iter().flat_map(|machine| machine.controls(index));
            let own_frames = controls.filter_map(|&control| {
                let frames = self.frames(control);
                let innermost = frames.iter().rposition(|frame| !is_library(frame))?;
                (line_of(&frames[innermost]) != 0)
                    .then(|| Rc::<[Frame]>::from(&frames[..=innermost]))
            });
            own_frames
                .min_by_key(|frames| (frames.len(), frames.last().map(line_of)))
                .unwrap_or_default()
        };
        function.loop_frames.borrow_mut().entry(index).or_insert_with(find).clone()
    }
}

pub(super) fn is_library(frame: &Frame) -> bool {
    frame
        .location
        .as_ref()
        .is_some_and(|at| is_system_source(&at.file) || names::is_pool_source(&at.file))
}

pub(super) fn line_of(frame: &Frame) -> u32 {
    frame.location.as_ref().map_or(0, |location| location.line)
}

/// What the flags say, where the compiler recorded them as gcc does. Link-time optimisation
/// records those of the link, which need not repeat `-O`.
fn was_optimised(producer: &str) -> Option<bool> {
    let has_flags =
        producer.starts_with("GNU ") && producer.contains(" -") && !producer.contains("GIMPLE");
    let level = producer.split(' ').rfind(|word| word.starts_with("-O"));
    has_flags.then(|| level.is_some_and(|level| level != "-O0"))
}
