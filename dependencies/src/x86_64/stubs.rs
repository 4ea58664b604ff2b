//! Translated code that is not a copy of the program's: the ways out of a block, and what stands in
//! for marks, summarised functions and system calls.

use std::mem::offset_of;

use advisor_runtime::mark::SITE_BEGIN;
use advisor_runtime::tracing::protocol::{CHUNK_FULL, Control, FRAME, LOOKUP_KEYS, LOOKUP_VALUES};
use anyhow::Result;
use iced_x86::Register::{self, *};
use iced_x86::{Code, Instruction, MemoryOperand};

use super::assembler::{Assembler, CURSOR, Forward, REQUEST, TARGET, at, spill};
use crate::blocks::{Exit, Translation};

/// Bytes below the stack pointer that a function may use without moving it.
const RED_ZONE: i64 = 128;
/// A mark's kind, its three arguments, the frame pointer, the return address and the stack pointer.
pub const MARK_OPERANDS: usize = 7;

/// The code that all blocks share.
#[derive(Clone, Copy)]
pub struct Glue {
    ask: usize,
    /// Jumps to the translation of the address in `target`.
    pub(super) lookup: usize,
    /// Asks for the translation of an address that is not in the table.
    pub miss: usize,
}

impl Glue {
    pub fn emit(code: &mut Assembler, service: u64) -> Result<Self> {
        let service_address = code.offset();
        code.bytes(&service.to_le_bytes());
        let ask = code.offset();
        code.lea(RSP, at(RSP, -RED_ZONE))?;
        code.put(Instruction::with1(Code::Push_r64, RDI))?;
        code.lea(RDI, code.slot(0))?;
        code.put(Instruction::with1(Code::Call_rm64, code.slot(service_address)))?;
        code.put(Instruction::with1(Code::Pop_r64, RDI))?;
        code.lea(RSP, at(RSP, RED_ZONE))?;
        code.put(Instruction::with1(Code::Jmp_rm64, code.slot(TARGET)))?;

        // The table holds negated keys, so that `lea` and `jrcxz` compare without touching the flags.
        let borrowed = [RAX, RCX, RDX];
        let give_back = |code: &mut Assembler| {
            borrowed
                .iter()
                .enumerate()
                .try_for_each(|(index, &register)| code.restore(register, spill(index)))
        };
        let lookup = code.offset();
        borrowed
            .iter()
            .enumerate()
            .try_for_each(|(index, &register)| code.save(spill(index), register))?;
        code.restore(RAX, TARGET)?;
        code.put(Instruction::with2(Code::Movzx_r32_rm16, EDX, AX))?;
        code.lea(RCX, code.slot(LOOKUP_KEYS))?;
        code.lea(RDX, MemoryOperand::with_base_index_scale(RCX, RDX, 8))?;
        let probe = code.offset();
        code.load(RCX, at(RDX, 0))?;
        let empty = code.branch_forward(Code::Jrcxz_rel8_64)?;
        code.lea(RCX, MemoryOperand::with_base_index(RCX, RAX))?;
        let found = code.branch_forward(Code::Jrcxz_rel8_64)?;
        code.lea(RDX, at(RDX, 8))?;
        code.jump(probe)?;
        code.land(found);
        code.load(RCX, at(RDX, (LOOKUP_VALUES - LOOKUP_KEYS) as i64))?;
        code.save(TARGET, RCX)?;
        give_back(code)?;
        code.put(Instruction::with1(Code::Jmp_rm64, code.slot(TARGET)))?;
        code.land(empty);
        give_back(code)?;
        let glue = Self { ask, lookup, miss: code.offset() };
        glue.ask(code)?;
        Ok(glue)
    }

    /// Waits for Advisor to say where to go on, and returns the offset that it is asked under.
    pub(super) fn ask(self, code: &mut Assembler) -> Result<usize> {
        let offset = code.offset();
        code.store_number(code.slot(REQUEST), 2 * offset)?;
        code.jump(self.ask)?;
        Ok(offset)
    }

    /// Gives each jump a way to ask for its target, until Advisor links it.
    pub(super) fn exits(
        self,
        code: &mut Assembler,
        jumps: Vec<(Forward, u64)>,
    ) -> Result<Vec<Exit>> {
        let exit = |(jump, target): (Forward, u64)| {
            code.land(jump);
            Ok(Exit { request: self.ask(code)?, displacement: jump.displacement(), target })
        };
        jumps.into_iter().map(exit).collect()
    }

    /// Starts a block: makes room in the ring, and loads its cursor into `cursor`, which is saved.
    /// Returns the block's entry.
    pub(super) fn begin(
        self,
        code: &mut Assembler,
        cursor: Register,
        keeps_flags: bool,
    ) -> Result<usize> {
        let checked = if keeps_flags { RCX } else { cursor };
        let full = code.offset();
        code.restore(checked, spill(0))?;
        // The two instructions from here to the entry take 11 and 5 bytes.
        let entry = code.offset() + 16;
        code.store_number(code.slot(REQUEST), 2 * entry + CHUNK_FULL as usize)?;
        code.jump(self.ask)?;
        debug_assert_eq!(entry, code.offset());
        code.save(spill(0), checked)?;
        if keeps_flags {
            code.put(Instruction::with2(Code::Movzx_r32_rm8, ECX, code.slot(CURSOR + 1)))?;
            code.branch(Code::Jrcxz_rel8_64, full)?;
            if cursor != RCX {
                code.restore(RCX, spill(0))?;
                code.save(spill(0), cursor)?;
            }
            code.restore(cursor, CURSOR)?;
        } else {
            code.restore(cursor, CURSOR)?;
            test_room(code, cursor)?;
            code.branch(Code::Je_rel8_64, full)?;
        }
        Ok(entry)
    }
}

/// Sets the zero flag if the chunk is full.
pub(super) fn test_room(code: &mut Assembler, cursor: Register) -> Result<()> {
    code.put(Instruction::with2(Code::Test_rm64_imm32, cursor, 0xff00))
}

pub(super) fn commit(code: &mut Assembler, cursor: Register, words: usize) -> Result<()> {
    code.lea(cursor, at(cursor, 8 * words as i64))?;
    code.save(CURSOR, cursor)
}

/// A whole block that records `registers`. `Register::None` stands for the return address.
fn record(
    code: &mut Assembler,
    glue: Glue,
    id: usize,
    registers: &[Register],
) -> Result<Translation> {
    let entry = glue.begin(code, R11, true)?;
    code.store_number(at(R11, 0), id)?;
    for (word, &register) in (1..).zip(registers) {
        if register == Register::None {
            code.load(RAX, at(RSP, 0))?;
        }
        code.store(at(R11, 8 * word), if register == Register::None { RAX } else { register })?;
    }
    commit(code, R11, 1 + registers.len())?;
    code.restore(R11, spill(0))?;
    Ok(Translation { entry, operands: registers.len(), ..Translation::default() })
}

fn return_to_caller(code: &mut Assembler, glue: Glue) -> Result<()> {
    code.put(Instruction::with1(Code::Pop_rm64, code.slot(TARGET)))?;
    code.jump(glue.lookup)
}

pub fn mark_stub(code: &mut Assembler, glue: Glue, id: usize) -> Result<Translation> {
    let translation = record(code, glue, id, &[RDI, RSI, RDX, RCX, RBP, Register::None, RSP])?;
    for kind in [SITE_BEGIN, FRAME] {
        code.put(Instruction::with2(Code::Cmp_rm64_imm32, RDI, kind as i32))?;
        let other = code.branch_forward(Code::Jne_rel8_64)?;
        code.put(Instruction::with1(Code::Inc_rm64, code.slot(offset_of!(Control, entries))))?;
        code.land(other);
    }
    code.load_number(RAX, 0)?;
    return_to_caller(code, glue)?;
    Ok(translation)
}

/// Calls `function` natively, through its `wrapper` if it has one. Records the stack pointer.
/// If the result is null, goes on in the function `on_null` in place of returning.
pub fn summary_stub(
    code: &mut Assembler,
    glue: Glue,
    id: usize,
    function: u64,
    wrapper: Option<u64>,
    on_null: Option<u64>,
) -> Result<Translation> {
    let translation = record(code, glue, id, &[RSP])?;
    if wrapper.is_some() {
        code.load_number(R8, function)?;
        code.lea(R9, code.slot(0))?;
    }
    code.load_number(R11, wrapper.unwrap_or(function))?;
    code.lea(RSP, at(RSP, -8))?;
    code.put(Instruction::with1(Code::Call_rm64, R11))?;
    code.lea(RSP, at(RSP, 8))?;
    if let Some(on_null) = on_null {
        code.put(Instruction::with2(Code::Test_rm64_r64, RAX, RAX))?;
        let has_result = code.branch_forward(Code::Jne_rel8_64)?;
        code.load_number(R11, on_null)?;
        code.save(TARGET, R11)?;
        code.jump(glue.lookup)?;
        code.land(has_result);
    }
    return_to_caller(code, glue)?;
    Ok(translation)
}

/// Records a system call's number and arguments, and asks whether to make it. Returns the offset
/// that it asks under, too.
pub fn system_call_stub(
    code: &mut Assembler,
    glue: Glue,
    id: usize,
) -> Result<(Translation, usize)> {
    let translation = record(code, glue, id, &[RAX, RDI, RSI, RDX, R10, R8])?;
    Ok((translation, glue.ask(code)?))
}

/// Makes the system call at `address`, from the offset that the assembler is at, and records its result.
pub fn system_call_result(
    code: &mut Assembler,
    glue: Glue,
    id: usize,
    address: u64,
) -> Result<Translation> {
    code.put(Ok(Instruction::with(Code::Syscall)))?;
    // The request before it left a fresh chunk, so the check for room is not needed.
    code.restore(R11, CURSOR)?;
    code.store_number(at(R11, 0), id)?;
    code.store(at(R11, 8), RAX)?;
    commit(code, R11, 2)?;
    let next = code.branch_forward(Code::Jmp_rel32_64)?;
    Ok(Translation {
        operands: 1,
        exits: glue.exits(code, vec![(next, address + 2)])?,
        ..Translation::default()
    })
}
