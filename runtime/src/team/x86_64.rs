//! Switching stacks, and calls with any number of arguments.

use std::arch::naked_asm;

const SAVED_REGISTERS: u64 = 6;
pub(super) const REGISTER_ARGUMENTS: usize = 6;

/// Keeps this stack's pointer in `from`, and goes on with the stack at `to`.
///
/// # Safety
/// `to` is from [`prepare_stack`] or an earlier switch, and has not been used since.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn switch(from: *mut u64, to: u64) {
    naked_asm!(
        "push rbp",
        "push rbx",
        "push r12",
        "push r13",
        "push r14",
        "push r15",
        "mov [rdi], rsp",
        "mov rsp, rsi",
        "pop r15",
        "pop r14",
        "pop r13",
        "pop r12",
        "pop rbx",
        "pop rbp",
        "ret",
    )
}

/// Returns what to [`switch`] to, so that `start` runs on the stack that ends at `top`.
///
/// # Safety
/// `top` is the end of writable memory that nothing else uses, and a multiple of 16.
pub(super) unsafe fn prepare_stack(top: u64, start: extern "C" fn() -> !) -> u64 {
    // The C ABI lets a function read arguments that it was not given, as the stand-ins do.
    let return_address = top - 56;
    // SAFETY: both words are in the stack. A return address of 0 ends unwinding.
    unsafe {
        (return_address as *mut u64).write(0);
        ((return_address - 8) as *mut u64).write(start as *const () as u64);
    }
    return_address - 8 - 8 * SAVED_REGISTERS
}

/// Calls a function that the program gave, or that it would have called itself, with these words.
pub(super) fn call(function: u64, words: &[u64]) -> u64 {
    let mut registers = [0; REGISTER_ARGUMENTS];
    let (first, rest) = words.split_at(words.len().min(REGISTER_ARGUMENTS));
    registers.iter_mut().zip(first).for_each(|(register, word)| *register = *word);
    // SAFETY: both lists are as long as is said, and the words are the program's own for this function.
    unsafe { call_with(function, registers.as_ptr(), rest.as_ptr(), rest.len()) }
}

// SAFETY: an odd count is padded, so the stack is aligned at the call, and `leave` undoes the pushes.
#[unsafe(naked)]
unsafe extern "C" fn call_with(
    function: u64,
    registers: *const u64,
    stacked: *const u64,
    count: usize,
) -> u64 {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "test cl, 1",
        "jz 2f",
        "push rcx",
        "2:",
        "test rcx, rcx",
        "jz 3f",
        "push qword ptr [rdx + 8 * rcx - 8]",
        "dec rcx",
        "jmp 2b",
        "3:",
        "mov r11, rdi",
        "mov r10, rsi",
        "mov rdi, [r10]",
        "mov rsi, [r10 + 8]",
        "mov rdx, [r10 + 16]",
        "mov rcx, [r10 + 24]",
        "mov r8, [r10 + 32]",
        "mov r9, [r10 + 40]",
        "xor eax, eax",
        "call r11",
        "leave",
        "ret",
    )
}

/// Hands its arguments to [`super::kmp::fork_call`]: those in registers, and those on the stack.
// SAFETY: seven pushes align the stack for the call, and are undone after it.
#[unsafe(naked)]
#[cfg_attr(advisor_role = "team", unsafe(no_mangle))]
#[cfg_attr(not(preloaded), allow(dead_code))]
extern "C" fn __kmpc_fork_call() {
    naked_asm!(
        "push rax", "push r9", "push r8", "push rcx", "push rdx", "push rsi", "push rdi",
        "mov rdi, rsp", "lea rsi, [rsp + 64]",
        "call {fork_call}",
        "add rsp, 56", "ret",
        fork_call = sym super::kmp::fork_call,
    )
}
