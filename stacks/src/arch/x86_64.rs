//! x86-64's registers, as DWARF, perf and ptrace number them.

use gimli::{Register, X86_64};
use libc::user_regs_struct;

use crate::Registers;

pub const NAME: &str = "x86_64";
pub(crate) const REGISTER_COUNT: usize = 17;
pub(crate) const STACK_POINTER: Register = X86_64::RSP;
pub(crate) const FRAME_POINTER: Register = X86_64::RBP;
/// A call pushes its return address.
pub(crate) const LINK_REGISTER: Option<Register> = None;

/// A system call that newer architectures lack.
pub const EPOLL_WAIT: Option<i64> = Some(libc::SYS_epoll_wait);

/// perf's number for the program counter.
pub const PERF_PC: u64 = 8;
/// perf's numbers for the general registers, in DWARF's order.
pub const PERF_REGISTERS: &[u64] = &[0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23];

pub(crate) fn code_pointer(return_address: u64) -> u64 {
    return_address
}

pub fn from_ptrace(raw: &user_regs_struct) -> Registers {
    let low = [raw.rax, raw.rdx, raw.rcx, raw.rbx, raw.rsi, raw.rdi, raw.rbp, raw.rsp];
    let high = [raw.r8, raw.r9, raw.r10, raw.r11, raw.r12, raw.r13, raw.r14, raw.r15];
    Registers::new(raw.rip, low.into_iter().chain(high).map(Some))
}

/// The system call that a stopped thread is returning from: number, arguments and result.
pub fn finished_call(raw: &user_regs_struct) -> Option<(i64, [u64; 3], i64)> {
    let number = raw.orig_rax as i64;
    (number >= 0).then_some((number, [raw.rdi, raw.rsi, raw.rdx], raw.rax as i64))
}

pub fn set_call_result(raw: &mut user_regs_struct, result: i64) {
    raw.rax = result as u64;
}

/// Makes the thread repeat the call that it is returning from, with other arguments.
pub fn repeat_call(raw: &mut user_regs_struct, arguments: [u64; 3]) {
    const SYSCALL_INSTRUCTION_BYTES: u64 = 2;
    [raw.rdi, raw.rsi, raw.rdx] = arguments;
    raw.rax = raw.orig_rax;
    raw.rip -= SYSCALL_INSTRUCTION_BYTES;
}

/// The address that a call is given first, if it is a constant. `earlier` has the address and the
/// bytes of each instruction before the call, nearest first. Branches are not followed.
pub(crate) fn constant_first_argument<'a>(
    earlier: impl Iterator<Item = (u64, &'a [u8])>,
) -> Option<u64> {
    use iced_x86::{Decoder, DecoderOptions, Mnemonic, OpKind};
    const FARTHEST: usize = 500;
    let mut holder = iced_x86::Register::RDI;
    for (address, bytes) in earlier.take(FARTHEST) {
        let found = Decoder::with_ip(64, bytes, address, DecoderOptions::NONE).decode();
        match (found.mnemonic(), found.op1_kind()) {
            (Mnemonic::Call, _) if holder == iced_x86::Register::RDI => return None,
            _ if found.op0_register().full_register() != holder => {}
            (Mnemonic::Lea, _) if found.is_ip_rel_memory_operand() => {
                return Some(found.ip_rel_memory_address());
            }
            (Mnemonic::Mov, OpKind::Register) => holder = found.op1_register().full_register(),
            (Mnemonic::Mov, _) => return found.try_immediate(1).ok(),
            _ => return None,
        }
    }
    None
}
