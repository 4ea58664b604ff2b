//! Has a thread make its held call again, with another path.
//!
//! A supervisor can answer a call but not change its arguments, and it cannot `chdir` or `execve` for
//! another process. So for those few calls the thread is stopped with ptrace and wound back.

use std::ffi::CStr;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::ptrace;

use crate::intercept::{Reply, Request};

/// Below the stack pointer, a function may keep this much.
const RED_ZONE: u64 = 128;
const SYSCALL_LENGTH: u64 = 2;
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// The register of argument `index` keeps the new address. Callers reach these calls through a
/// function of the C library, across which no argument register is preserved.
pub fn reissue(request: &Request, index: usize, path: &CStr) -> nix::Result<()> {
    let thread = request.thread();
    ptrace::seize(thread, ptrace::Options::empty())?;
    ptrace::interrupt(thread)?;
    request.answer(Reply::Fail(Errno::ENOSYS));
    // Waiting for the stop would take an exit status from whoever started the program.
    let start = Instant::now();
    let mut registers = loop {
        match ptrace::getregs(thread) {
            Err(Errno::ESRCH) if request.is_alive() && start.elapsed() < LONGEST_WAIT => {
                std::thread::sleep(Duration::from_micros(20))
            }
            other => break other?,
        }
    };
    let bytes = path.to_bytes_with_nul();
    let address = registers.rsp - RED_ZONE - bytes.len() as u64;
    *(if index == 0 { &mut registers.rdi } else { &mut registers.rsi }) = address;
    (registers.rax, registers.orig_rax) = (registers.orig_rax, u64::MAX);
    registers.rip -= SYSCALL_LENGTH;
    let wound_back =
        request.write(address, bytes).and_then(|()| ptrace::setregs(thread, registers));
    ptrace::detach(thread, None).and(wound_back)
}
