//! The two doors between native and translated code.

use std::arch::{asm, naked_asm};
use std::ffi::c_long;

use super::{connect, producer, protocol, skipping};

pub(super) const SYS_GETTID: c_long = 186;

pub(super) fn thread_pointer() -> u64 {
    let pointer;
    // SAFETY: the ABI keeps the thread pointer in the first word of the thread's control block.
    unsafe { asm!("mov {}, fs:0", out(reg) pointer, options(nostack, readonly, preserves_flags)) };
    pointer
}

/// Jumps to its own translation with the caller's arguments and return address, or returns 0.
// SAFETY: the five pushes align the stack for the call, and are undone before either way out.
#[unsafe(naked)]
#[cfg_attr(advisor_role = "tracing", unsafe(no_mangle))]
pub extern "C" fn advisor_mark_1(kind: usize, a: usize, b: usize, c: usize) -> usize {
    naked_asm!(
        "cmp edi, {advance}", "je 3f",
        "cmp edi, {iteration}", "jne 4f",
        "3:",
        "mov eax, [rip + {counting}]",
        "test eax, eax",
        "jz 2f",
        "4:",
        "push rdi", "push rsi", "push rdx", "push rcx", "push rcx",
        "mov rsi, [rsp + 40]",
        "call {enter}",
        "pop rcx", "pop rcx", "pop rdx", "pop rsi", "pop rdi",
        "test rax, rax",
        "jz 2f",
        "jmp rax",
        "2:",
        "ret",
        enter = sym connect::enter,
        counting = sym skipping::COUNTING_THREADS,
        advance = const protocol::ADVANCE,
        iteration = const crate::mark::ITERATION_TASK,
    )
}

/// Calls [`producer::serve`] with `rdi`, and keeps every other register and the flags.
// SAFETY: it saves all that the C ABI lets `serve` change. `serve` uses no AVX instruction, so the
// upper halves of the vector registers need no saving.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn service() {
    naked_asm!(
        "pushfq", "push rax", "push rcx", "push rdx", "push rsi",
        "push r8", "push r9", "push r10", "push r11", "push rbp",
        "mov rbp, rsp", "sub rsp, 512", "and rsp, -16",
        "fxsave64 [rsp]", "cld",
        "call {serve}",
        "fxrstor64 [rsp]",
        "mov rsp, rbp", "pop rbp", "pop r11", "pop r10", "pop r9", "pop r8",
        "pop rsi", "pop rdx", "pop rcx", "pop rax", "popfq",
        "ret",
        serve = sym producer::serve,
    )
}
