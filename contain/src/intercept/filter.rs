//! The seccomp filter, in classic BPF.

use std::mem::offset_of;
use std::os::fd::RawFd;

use libc::{
    BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, SECCOMP_RET_ALLOW,
    SECCOMP_RET_ERRNO, SECCOMP_RET_USER_NOTIF, c_ulong, seccomp_data, sock_filter,
};
use nix::errno::Errno;

use crate::x86_64::{AUDIT_ARCH, CALLS, FIRST_UNKNOWN, Hold};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    First,
    Later,
}

const ALLOW: sock_filter = statement(BPF_RET, SECCOMP_RET_ALLOW);
const HOLD: sock_filter = statement(BPF_RET, SECCOMP_RET_USER_NOTIF);
const NO_SUCH_CALL: sock_filter = statement(BPF_RET, SECCOMP_RET_ERRNO | libc::ENOSYS as u32);

const fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

fn load(offset: usize) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset as u32)
}

/// Its lower half, which is all of an `int`.
fn load_argument(index: usize) -> sock_filter {
    load(offset_of!(seccomp_data, args) + index * size_of::<u64>())
}

fn skip_unless(test: u32, value: u32, skipped: usize) -> sock_filter {
    sock_filter { jf: skipped as u8, ..statement(BPF_JMP | test, value) }
}

fn decision(hold: Hold, phase: Phase) -> Vec<sock_filter> {
    let choose = |index, test, value, then, otherwise| {
        vec![load_argument(index), skip_unless(test, value, 1), then, otherwise]
    };
    match (hold, phase) {
        (Hold::Later | Hold::LaterUnless(..), Phase::First) => vec![ALLOW],
        (Hold::LaterOrWith(index, bits), Phase::First) => {
            choose(index, BPF_JSET, bits, HOLD, ALLOW)
        }
        (Hold::Always | Hold::Later | Hold::LaterOrWith(..), _) => vec![HOLD],
        (Hold::LaterUnless(index, bits), _) => choose(index, BPF_JSET, bits, ALLOW, HOLD),
        (Hold::UnlessEqual(index, value), _) => choose(index, BPF_JEQ, value, ALLOW, HOLD),
        (Hold::IfEither(index, [one, other]), _) => {
            let first = choose(index, BPF_JEQ, one, HOLD, skip_unless(BPF_JEQ, other, 1));
            [first, vec![HOLD, ALLOW]].concat()
        }
    }
}

pub fn program(phase: Phase) -> Vec<sock_filter> {
    let mut program = vec![
        load(offset_of!(seccomp_data, arch)),
        sock_filter { jt: 1, ..statement(BPF_JMP | BPF_JEQ, AUDIT_ARCH) },
        HOLD,
        load(offset_of!(seccomp_data, nr)),
    ];
    for &(number, hold, _) in CALLS {
        let decision = decision(hold, phase);
        program.push(skip_unless(BPF_JEQ, number as u32, decision.len()));
        program.extend(decision);
    }
    if phase == Phase::Later {
        program.extend([skip_unless(BPF_JGE, FIRST_UNKNOWN, 1), NO_SUCH_CALL]);
    }
    program.push(ALLOW);
    program
}

/// Filters the calling thread, and returns the listener, which `execve` closes. It allocates nothing.
pub fn install(program: &[sock_filter]) -> nix::Result<RawFd> {
    let program =
        libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut() };
    // Older kernels would slow a filtered program with a mitigation of speculation.
    let usual = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    let with_flags = |flags: c_ulong| {
        // SAFETY: the kernel only reads the program, which has the length given.
        Errno::result(unsafe {
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
        })
    };
    // From Linux 5.19, a signal need not abort a call that is already being carried out.
    let filter = || match with_flags(usual | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV) {
        Err(Errno::EINVAL) => with_flags(usual),
        other => other,
    };
    let listener = match filter() {
        Err(Errno::EACCES) => nix::sys::prctl::set_no_new_privs().and_then(|()| filter()),
        other => other,
    };
    listener.map(|listener| listener as RawFd)
}
