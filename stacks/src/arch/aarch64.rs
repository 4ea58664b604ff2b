//! AArch64's registers, as DWARF, perf and ptrace number them.

use gimli::{AArch64, Register};
use libc::user_regs_struct;

use crate::Registers;

pub const NAME: &str = "aarch64";
pub(crate) const REGISTER_COUNT: usize = 32;
pub(crate) const STACK_POINTER: Register = AArch64::SP;
pub(crate) const FRAME_POINTER: Register = AArch64::X29;
pub(crate) const LINK_REGISTER: Option<Register> = Some(AArch64::X30);

/// A system call that newer architectures lack.
pub const EPOLL_WAIT: Option<i64> = None;

/// perf's number for the program counter.
pub const PERF_PC: u64 = 32;
/// perf's numbers for the general registers, in DWARF's order.
pub const PERF_REGISTERS: &[u64] = &[
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25,
    26, 27, 28, 29, 30, 31,
];

/// Strips the pointer authentication code.
pub(crate) fn code_pointer(return_address: u64) -> u64 {
    return_address & ((1 << 48) - 1)
}

pub fn from_ptrace(raw: &user_regs_struct) -> Registers {
    Registers::new(raw.pc, raw.regs.into_iter().chain([raw.sp]).map(Some))
}

/// Always `None`: the result has overwritten the first argument, so no call can be repeated.
pub fn finished_call(_raw: &user_regs_struct) -> Option<(i64, [u64; 3], i64)> {
    None
}

pub fn set_call_result(raw: &mut user_regs_struct, result: i64) {
    raw.regs[0] = result as u64;
}

/// Makes the thread repeat the call that it is returning from, with other arguments.
pub fn repeat_call(raw: &mut user_regs_struct, arguments: [u64; 3]) {
    const INSTRUCTION_BYTES: u64 = 4;
    raw.regs[..3].copy_from_slice(&arguments);
    raw.pc -= INSTRUCTION_BYTES;
}

/// Always `None`: there is no decoder.
pub(crate) fn constant_first_argument<'a>(
    _earlier: impl Iterator<Item = (u64, &'a [u8])>,
) -> Option<u64> {
    None
}
