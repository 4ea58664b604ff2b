//! Records the memory that one instruction touches.

use anyhow::{Result, ensure};
use iced_x86::{
    Code, Instruction, InstructionInfo, MemoryOperand, Mnemonic, OpAccess, OpKind, Register,
    UsedMemory,
};

use super::Scope;
use super::assembler::{Assembler, at};
use crate::blocks::{Access, Form, Operation};

/// The two registers that a block borrows, and how many words it has recorded.
pub(super) struct Recorder {
    pub cursor: Register,
    pub scratch: Register,
    pub words: usize,
}

fn mask_register(instruction: &Instruction) -> Option<Register> {
    use Mnemonic::*;
    match instruction.mnemonic() {
        Vmaskmovps | Vmaskmovpd | Vpmaskmovd | Vpmaskmovq => Some(instruction.op1_register()),
        _ if instruction.is_vsib() && !instruction.has_op_mask() => {
            Some(instruction.op2_register())
        }
        // Other masked instructions need not keep lanes in place, so they count as whole.
        Vmovdqu8 | Vmovdqu16 | Vmovdqu32 | Vmovdqu64 | Vmovdqa32 | Vmovdqa64 | Vmovups
        | Vmovupd | Vmovaps | Vmovapd | Vmovss | Vmovsd => {
            instruction.has_op_mask().then(|| instruction.op_mask())
        }
        _ => instruction.is_vsib().then(|| instruction.op_mask()),
    }
}

/// Whether `instruction` touches memory whose place or extent its recorded operands do not give.
pub(super) fn has_unknown_operand(instruction: &Instruction, info: &InstructionInfo) -> bool {
    use Mnemonic::*;
    let is_unknown = |used: &UsedMemory| {
        let has_no_size = used.memory_size().size() == 0 && !instruction.is_string_instruction();
        // An offset in a register may select a bit far beyond the operand.
        let is_bit_string = matches!(instruction.mnemonic(), Bt | Btc | Btr | Bts)
            && instruction.op1_kind() == OpKind::Register;
        !matches!(used.access(), OpAccess::None | OpAccess::NoMemAccess)
            && (has_no_size || is_bit_string || used.segment() == Register::GS)
    };
    // It clears the cache line at `rax`, which is not listed as an operand.
    instruction.mnemonic() == Clzero || info.used_memory().iter().any(is_unknown)
}

/// The operands of `instruction` that can take part in a dependence.
pub(super) fn traced_operands(
    instruction: &Instruction,
    info: &InstructionInfo,
    scope: &Scope,
) -> Vec<(UsedMemory, Access)> {
    let describe = |used: &UsedMemory| {
        let operation = match used.access() {
            OpAccess::Read | OpAccess::CondRead => Operation::Read,
            OpAccess::Write | OpAccess::CondWrite => Operation::Write,
            OpAccess::ReadWrite | OpAccess::ReadCondWrite => Operation::Modify,
            _ => return None,
        };
        let is_absolute = used.base() == Register::None && used.index() == Register::None;
        let is_thread_local = used.segment() == Register::FS;
        let is_untraced = match used.base() {
            Register::RSP => {
                !scope.traces_stack
                    || instruction.is_stack_instruction() && operation == Operation::Write
                    || instruction.memory_base() != Register::RSP
            }
            Register::RBP => instruction.mnemonic() == Mnemonic::Leave,
            _ => false,
        } || match (is_thread_local, is_absolute) {
            // From offset 0 on lie the thread's own pointer and its stack canary.
            (true, _) => scope.is_library || (is_absolute && used.displacement() as i64 >= 0),
            (false, true) => (scope.is_constant)(used.displacement()),
            (false, false) => false,
        };
        let (mut size, mut offset) = (used.memory_size().size(), 0);
        let lane = instruction.memory_size().element_size();
        let form = if instruction.is_string_instruction() {
            Form::Swept
        } else if instruction.is_vsib() {
            let index_bytes = if instruction.is_vsib32() { 4 } else { 8 };
            let data = (0..instruction.op_count())
                .map(|op| instruction.op_register(op))
                .find(|r| r.is_vector_register())?;
            let lanes = (used.index().size() / index_bytes).min(data.size() / lane);
            size = lane;
            Form::Gathered {
                index_bytes: index_bytes as u8,
                lanes: lanes as u8,
                scale: used.scale() as u8,
            }
        } else if mask_register(instruction).is_some() {
            Form::Masked { lane: lane as u8 }
        } else {
            Form::Whole
        };
        if is_thread_local {
            offset = scope.thread_pointer;
        }
        let access =
            Access { address: instruction.ip(), offset, size: size as u32, operation, form };
        (!is_untraced && (size > 0 || form == Form::Swept)).then_some((*used, access))
    };
    if scope.traces_memory {
        info.used_memory().iter().filter_map(describe).collect()
    } else {
        Vec::new()
    }
}

impl Recorder {
    pub fn record(&mut self, code: &mut Assembler, register: Register) -> Result<()> {
        self.words += 1;
        code.store(at(self.cursor, 8 * (self.words as i64 - 1)), register)
    }

    /// Records what is known of an operand before its instruction runs.
    pub fn before(
        &mut self,
        code: &mut Assembler,
        instruction: &Instruction,
        used: &UsedMemory,
        form: Form,
    ) -> Result<()> {
        let index = if instruction.is_vsib() { Register::None } else { used.index() };
        let scale = if index == Register::None { 1 } else { used.scale() };
        let displacement = used.displacement() as i64;
        match (used.base(), index) {
            (base, Register::None) if base.is_gpr64() && displacement == 0 => {
                self.record(code, base)?
            }
            (base, _) => {
                if base == Register::None && index == Register::None {
                    code.load_number(self.scratch, used.displacement())?;
                } else {
                    code.lea(
                        self.scratch,
                        MemoryOperand::new(
                            base,
                            index,
                            scale,
                            displacement,
                            1,
                            false,
                            Register::None,
                        ),
                    )?;
                }
                self.record(code, self.scratch)?;
            }
        }
        match form {
            Form::Whole => return Ok(()),
            // The second word is filled in afterwards.
            Form::Swept => {
                self.words += 1;
                return Ok(());
            }
            Form::Masked { .. } | Form::Gathered { .. } => self.record_mask(code, instruction)?,
        }
        if instruction.is_vsib() {
            let indices = used.index();
            let store = match (instruction.has_op_mask(), indices.size()) {
                (false, 16) => Code::VEX_Vmovdqu_xmmm128_xmm,
                (false, _) => Code::VEX_Vmovdqu_ymmm256_ymm,
                (true, 16) => Code::EVEX_Vmovdqu32_xmmm128_k1z_xmm,
                (true, 32) => Code::EVEX_Vmovdqu32_ymmm256_k1z_ymm,
                (true, _) => Code::EVEX_Vmovdqu32_zmmm512_k1z_zmm,
            };
            code.put(Instruction::with2(store, at(self.cursor, 8 * self.words as i64), indices))?;
            self.words += form.operands() - 2;
        }
        Ok(())
    }

    fn record_mask(&mut self, code: &mut Assembler, instruction: &Instruction) -> Result<()> {
        let mask = mask_register(instruction).unwrap_or_default();
        ensure!(mask != Register::None, "a masked instruction has no mask");
        let lane = instruction.memory_size().element_size();
        let low = self.scratch.full_register32();
        code.put(match (mask.is_k(), lane, mask.is_ymm()) {
            (true, ..=2, _) => Instruction::with2(Code::VEX_Kmovq_r64_kr, self.scratch, mask),
            (true, ..) => Instruction::with2(Code::VEX_Kmovw_r32_kr, low, mask),
            (false, 4, false) => Instruction::with2(Code::VEX_Vmovmskps_r32_xmm, low, mask),
            (false, 4, true) => Instruction::with2(Code::VEX_Vmovmskps_r32_ymm, low, mask),
            (false, _, false) => Instruction::with2(Code::VEX_Vmovmskpd_r32_xmm, low, mask),
            (false, _, true) => Instruction::with2(Code::VEX_Vmovmskpd_r32_ymm, low, mask),
        })?;
        self.record(code, self.scratch)
    }

    /// Copies `instruction`, which is too far from its data here to reach it relative to itself.
    pub fn copy(
        &self,
        code: &mut Assembler,
        instruction: &Instruction,
        original: &[u8],
    ) -> Result<()> {
        if instruction.is_ip_rel_memory_operand() {
            let moved = self.with_absolute_operand(code, instruction)?;
            return code.put(Ok(moved));
        }
        code.bytes(original);
        Ok(())
    }

    pub fn with_absolute_operand(
        &self,
        code: &mut Assembler,
        instruction: &Instruction,
    ) -> Result<Instruction> {
        let mut moved = *instruction;
        if instruction.is_ip_rel_memory_operand() {
            code.load_number(self.scratch, instruction.ip_rel_memory_address())?;
            moved.set_memory_base(self.scratch);
            moved.set_memory_displacement64(0);
            moved.set_memory_displ_size(0);
        }
        Ok(moved)
    }
}

#[cfg(test)]
mod tests {
    use iced_x86::{Decoder, DecoderOptions, InstructionInfoFactory};

    #[test]
    fn operands_without_a_known_extent_are_noticed() {
        let instructions: [(&str, &[u8], bool); 9] = [
            ("tileloadd tmm0, [rax+rcx]", &[0xc4, 0xe2, 0x7b, 0x4b, 0x04, 0x08], true),
            ("tilestored [rax+rcx], tmm0", &[0xc4, 0xe2, 0x7a, 0x4b, 0x04, 0x08], true),
            ("xsave [rax]", &[0x0f, 0xae, 0x20], true),
            ("bts [rax], ecx", &[0x0f, 0xab, 0x08], true),
            ("mov eax, gs:[rax]", &[0x65, 0x8b, 0x00], true),
            ("bts dword [rax], 3", &[0x0f, 0xba, 0x28, 0x03], false),
            ("rep movsb", &[0xf3, 0xa4], false),
            ("lea rax, [rcx]", &[0x48, 0x8d, 0x01], false),
            ("prefetcht0 [rax]", &[0x0f, 0x18, 0x08], false),
        ];
        let mut factory = InstructionInfoFactory::new();
        for (text, bytes, is_unknown) in instructions {
            let instruction = Decoder::new(64, bytes, DecoderOptions::NONE).decode();
            assert_eq!(instruction.len(), bytes.len(), "{text}");
            let info = factory.info(&instruction);
            assert_eq!(super::has_unknown_operand(&instruction, info), is_unknown, "{text}");
        }
    }
}
