//! A function's machine code: its instructions, its loops and how wide they are.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod arch;
mod loops;

use std::ops::Range;

use crate::{FileAddress, Image};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "nothing is decoded"))]
enum Flow {
    Next,
    Padding,
    Jump(FileAddress),
    Branch(FileAddress),
    IndirectJump,
    Stop,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "nothing is decoded"))]
enum Work {
    VectorArithmetic { bits: u32 },
    VectorMove { bits: u32 },
    ScalarFloat,
    Other,
}

#[derive(Debug, Clone)]
pub struct Instruction {
    pub address: FileAddress,
    /// The innermost loop that holds it.
    pub in_loop: Option<LoopIndex>,

    flow: Flow,
    work: Work,
    uses_stack_slot: bool,
    uses_preserved_register: bool,
}

/// One of a function's loops.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct LoopIndex(usize);

struct Loop {
    parent: Option<LoopIndex>,
    controls: Vec<FileAddress>,
}

pub struct MachineCode {
    image: Image,
    addresses: Range<FileAddress>,
    instructions: Vec<Instruction>,
    loops: Vec<Loop>,
}

impl MachineCode {
    /// `None` if the file has no such addresses, or this architecture has no decoder.
    pub fn decode(image: &Image, addresses: Range<FileAddress>) -> Option<Self> {
        let mut instructions = arch::decode(image.bytes_at(addresses.clone())?, addresses.start);
        instructions.first()?;
        let loops = loops::find(&mut instructions);
        Some(Self { image: image.clone(), addresses, instructions, loops })
    }

    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// The index of the instruction that `address` is part of.
    pub fn index_of(&self, address: FileAddress) -> usize {
        self.instructions.partition_point(|found| found.address <= address).saturating_sub(1)
    }

    /// The loops that hold `address`, innermost first.
    pub fn loops_at(&self, address: FileAddress) -> impl Iterator<Item = LoopIndex> {
        let innermost = self.instructions[self.index_of(address)].in_loop;
        std::iter::successors(innermost, |index| self.loops[index.0].parent)
    }

    /// The instructions that leave the loop or go back to its start.
    pub fn controls(&self, index: LoopIndex) -> &[FileAddress] {
        &self.loops[index.0].controls
    }

    /// The loop's instructions, without those of the loops inside it.
    pub fn body(&self, index: LoopIndex) -> impl Iterator<Item = &Instruction> {
        self.instructions.iter().filter(move |found| found.in_loop == Some(index))
    }

    pub fn assembly(&self, address: FileAddress) -> String {
        let bytes = self.image.bytes_at(address..self.addresses.end);
        arch::assembly(bytes.unwrap_or_default(), address)
    }

    /// The width of the vectors that the loop works on, or 0 for a scalar loop. A few vector
    /// instructions among many, such as the copy of a structure, do not make it vectorised.
    pub fn vector_bits(&self, index: LoopIndex) -> u32 {
        let (mut all, mut arithmetic, mut moves, mut scalar, mut widest) = (0, 0, 0, 0, 0);
        for instruction in self.body(index) {
            all += 1;
            let (count, bits) = match instruction.work {
                Work::VectorArithmetic { bits } => (&mut arithmetic, bits),
                Work::VectorMove { bits } => (&mut moves, bits),
                Work::ScalarFloat => (&mut scalar, 0),
                Work::Other => continue,
            };
            *count += 1;
            widest = widest.max(bits);
        }
        let computes = arithmetic > 0 && arithmetic * 2 > scalar && (arithmetic + moves) * 7 >= all;
        let copies = scalar == 0 && moves * 4 >= all;
        if computes || copies { widest } else { 0 }
    }

    /// Unoptimised code keeps every variable on the stack while registers lie unused. Optimised
    /// code spills that much only once it has used the registers that calls preserve.
    pub fn looks_unoptimised(&self) -> bool {
        let on_stack = self.instructions.iter().filter(|found| found.uses_stack_slot).count();
        on_stack >= 4
            && on_stack * 3 >= self.instructions.len()
            && !self.instructions.iter().any(|found| found.uses_preserved_register)
    }
}
