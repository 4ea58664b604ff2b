//! Decodes x86-64.

use iced_x86::{Decoder, DecoderOptions, FlowControl, Formatter, Mnemonic, OpKind, Register};

use super::{Flow, Instruction, Work};
use crate::FileAddress;

pub(super) fn decode(bytes: &[u8], start: FileAddress) -> Vec<Instruction> {
    let describe = |decoded: iced_x86::Instruction| Instruction {
        address: FileAddress(decoded.ip()),
        in_loop: None,

        flow: flow(&decoded),
        work: work(&decoded),
        uses_stack_slot: matches!(decoded.memory_base(), Register::RSP | Register::RBP)
            && decoded.memory_index() == Register::None,
        uses_preserved_register: decoded.mnemonic() == Mnemonic::Push
            && (Register::R12..=Register::R15).contains(&decoded.op0_register()),
    };
    Decoder::with_ip(64, bytes, start.0, DecoderOptions::NONE).into_iter().map(describe).collect()
}

/// The first instruction in `bytes`, in Intel's syntax.
pub(super) fn assembly(bytes: &[u8], start: FileAddress) -> String {
    let mut formatter = iced_x86::IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_space_after_operand_separator(true);
    let mut text = String::new();
    formatter
        .format(&Decoder::with_ip(64, bytes, start.0, DecoderOptions::NONE).decode(), &mut text);
    text
}

fn flow(decoded: &iced_x86::Instruction) -> Flow {
    let target = FileAddress(decoded.near_branch_target());
    match decoded.flow_control() {
        _ if matches!(decoded.mnemonic(), Mnemonic::Nop | Mnemonic::Int3) => Flow::Padding,
        FlowControl::UnconditionalBranch => Flow::Jump(target),
        FlowControl::ConditionalBranch => Flow::Branch(target),
        FlowControl::IndirectBranch => Flow::IndirectJump,
        FlowControl::Return | FlowControl::Exception => Flow::Stop,
        _ => Flow::Next,
    }
}

fn work(decoded: &iced_x86::Instruction) -> Work {
    /// Scalar code uses these on whole registers too: to clear, negate, select or rearrange.
    const NEUTRAL: &[&str] = &[
        "and",
        "or",
        "xor",
        "pand",
        "por",
        "pxor",
        "unpck",
        "punpck",
        "shuf",
        "pshuf",
        "blend",
        "broadcast",
        "pbroadcast",
        "insert",
        "pinsr",
        "extract",
        "pextr",
        "perm",
    ];
    let registers = (0..decoded.op_count()).map(|operand| decoded.op_register(operand));
    let Some(bytes) =
        registers.filter(|found| found.is_vector_register()).map(Register::size).max()
    else {
        return Work::Other;
    };
    let bits = bytes as u32 * 8;
    let name = format!("{:?}", decoded.mnemonic()).to_lowercase();
    let name = name.strip_prefix('v').unwrap_or(&name);
    // iced gives the type of the operand that may be in memory, even when it is a register.
    let operand = decoded.memory_size();
    let in_memory = decoded.op_kinds().any(|kind| kind == OpKind::Memory);
    let is_move = name.starts_with("mov") || name.starts_with("lddqu");
    if is_move || NEUTRAL.iter().any(|prefix| name.starts_with(prefix)) {
        if in_memory
            && operand.size() >= 16
            && decoded.memory_base() != Register::RIP
            && decoded.memory_base() != Register::RSP
        {
            Work::VectorMove { bits }
        } else {
            Work::Other
        }
    } else if operand.is_packed() || operand.is_broadcast() || name.starts_with('p') {
        Work::VectorArithmetic { bits }
    } else {
        Work::ScalarFloat
    }
}
