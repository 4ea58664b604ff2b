//! Translates the program's machine code into code that also records each address it touches.
//!
//! The program's stack keeps its native return addresses, so unwinding and `longjmp` work as they
//! are, and the thread can go back to native code between any two blocks.

mod assembler;
mod block;
mod operands;
mod stubs;
pub mod system_calls;

use iced_x86::{Decoder, DecoderOptions, FlowControl, InstructionInfoFactory, OpAccess, Register};

pub use assembler::Assembler;
pub use block::{Scope, translate};
pub use stubs::{
    Glue, MARK_OPERANDS, mark_stub, summary_stub, system_call_result, system_call_stub,
};

/// What one instruction does beyond its own function's registers and stack frame.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub enum Reach {
    Nothing,
    Reads,
    WritesOrCalls,
}

/// An instruction, as far as coverage needs to know it.
pub struct Step {
    pub address: u64,
    pub reach: Reach,
    /// Where it may go, if it is a conditional jump.
    pub outcomes: Option<[u64; 2]>,
    /// Nothing but the next instruction can follow it.
    pub goes_on: bool,
}

/// The instructions in `code`, each with what it can do to memory that tasks share.
pub fn reaching_instructions(code: &[u8], address: u64, counts_stack: bool) -> Vec<Step> {
    let mut factory = InstructionInfoFactory::new();
    let decoder = Decoder::with_ip(64, code, address, DecoderOptions::NONE);
    let reach = |instruction: iced_x86::Instruction| {
        let is_call =
            matches!(instruction.flow_control(), FlowControl::Call | FlowControl::IndirectCall);
        let used = factory.info(&instruction).used_memory().iter();
        let shared = used.filter(|used| {
            (counts_stack && !instruction.is_stack_instruction()) || used.base() != Register::RSP
        });
        let of_operand = shared.filter_map(|used| match used.access() {
            OpAccess::Read | OpAccess::CondRead => Some(Reach::Reads),
            OpAccess::None | OpAccess::NoMemAccess => None,
            _ => Some(Reach::WritesOrCalls),
        });
        let flow = instruction.flow_control();
        Step {
            address: instruction.ip(),
            reach: if is_call {
                Reach::WritesOrCalls
            } else {
                of_operand.max().unwrap_or(Reach::Nothing)
            },
            outcomes: (flow == FlowControl::ConditionalBranch)
                .then(|| [instruction.near_branch_target(), instruction.next_ip()]),
            goes_on: flow == FlowControl::Next,
        }
    };
    decoder.into_iter().map(reach).collect()
}
