//! Encodes instructions for a known place in the traced thread's region.

use std::mem::offset_of;

use advisor_runtime::tracing::protocol::Control;
use anyhow::Result;
use iced_x86::{Code, Encoder, IcedError, Instruction, MemoryOperand, Register};

pub(super) const CURSOR: usize = offset_of!(Control, cursor);
pub(super) const TARGET: usize = offset_of!(Control, target);
pub(super) const REQUEST: usize = offset_of!(Control, request);

pub(super) const fn spill(index: usize) -> usize {
    offset_of!(Control, spills) + 8 * index
}

pub(super) fn at(base: Register, displacement: i64) -> MemoryOperand {
    MemoryOperand::with_base_displ(base, displacement)
}

/// A jump whose target is not known yet: where its displacement ends, and how long that is.
#[derive(Clone, Copy)]
pub(super) struct Forward(usize, usize);

pub struct Assembler {
    /// The region's address in the traced process.
    pub(super) base: u64,
    start: usize,
    code: Vec<u8>,
    encoder: Encoder,
}

impl Assembler {
    pub fn new(base: u64, start: usize) -> Self {
        Self { base, start, code: Vec::new(), encoder: Encoder::new(64) }
    }

    /// The offset in the region of the next instruction.
    pub fn offset(&self) -> usize {
        self.start + self.code.len()
    }

    pub fn finish(self) -> Vec<u8> {
        self.code
    }

    pub(super) fn slot(&self, offset: usize) -> MemoryOperand {
        at(Register::RIP, (self.base + offset as u64) as i64)
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        self.code.extend_from_slice(bytes);
    }

    pub(super) fn put(&mut self, instruction: Result<Instruction, IcedError>) -> Result<()> {
        self.encoder.encode(&instruction?, self.base + self.offset() as u64)?;
        self.code.append(&mut self.encoder.take_buffer());
        Ok(())
    }

    pub(super) fn store(&mut self, to: MemoryOperand, from: Register) -> Result<()> {
        self.put(Instruction::with2(Code::Mov_rm64_r64, to, from))
    }

    pub(super) fn store_number(&mut self, to: MemoryOperand, number: usize) -> Result<()> {
        self.put(Instruction::with2(Code::Mov_rm64_imm32, to, i32::try_from(number)?))
    }

    pub(super) fn load(&mut self, to: Register, from: MemoryOperand) -> Result<()> {
        self.put(Instruction::with2(Code::Mov_r64_rm64, to, from))
    }

    pub(super) fn load_number(&mut self, to: Register, number: u64) -> Result<()> {
        self.put(Instruction::with2(Code::Mov_r64_imm64, to, number))
    }

    pub(super) fn lea(&mut self, to: Register, address: MemoryOperand) -> Result<()> {
        self.put(Instruction::with2(Code::Lea_r64_m, to, address))
    }

    pub(super) fn save(&mut self, slot: usize, register: Register) -> Result<()> {
        self.store(self.slot(slot), register)
    }

    pub(super) fn restore(&mut self, register: Register, slot: usize) -> Result<()> {
        self.load(register, self.slot(slot))
    }

    pub(super) fn branch(&mut self, code: Code, offset: usize) -> Result<()> {
        self.put(Instruction::with_branch(code, self.base + offset as u64))
    }

    pub(super) fn jump(&mut self, offset: usize) -> Result<()> {
        self.branch(Code::Jmp_rel32_64, offset)
    }

    pub(super) fn branch_forward(&mut self, code: Code) -> Result<Forward> {
        let before = self.offset();
        self.branch(code, before)?;
        Ok(Forward(self.offset(), if self.offset() - before < 5 { 1 } else { 4 }))
    }

    /// Makes `jump` land on the next instruction.
    pub(super) fn land(&mut self, Forward(end, width): Forward) {
        let distance = (self.offset() - end).to_le_bytes();
        self.code[end - self.start - width..end - self.start].copy_from_slice(&distance[..width]);
    }
}

impl Forward {
    /// The offset of a near jump's 32-bit displacement.
    pub(super) fn displacement(self) -> usize {
        self.0 - self.1
    }
}
