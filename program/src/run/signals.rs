//! Lets Advisor outlive a signal that is meant for the program, so that it can still report.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};

const ENDING: [c_int; 4] = [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGHUP];

static PROGRAM: AtomicI32 = AtomicI32::new(0);
/// A signal that came while the program was being started.
static PENDING: AtomicI32 = AtomicI32::new(0);
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Whether the user has asked a run to stop, after which no other should start.
pub fn interrupted() -> bool {
    INTERRUPTED.load(SeqCst)
}

extern "C" fn forward(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    INTERRUPTED.store(true, SeqCst);
    // SAFETY: the kernel passes a valid `info` to a handler installed with SA_SIGINFO.
    let from_terminal = unsafe { (*info).si_code } == libc::SI_KERNEL;
    match PROGRAM.load(SeqCst) {
        0 => PENDING.store(signal, SeqCst),
        // The terminal sends its keys to the whole process group.
        _ if from_terminal && signal != libc::SIGHUP => {}
        program => send(program, signal),
    }
}

pub(super) fn send(program: i32, signal: c_int) {
    // SAFETY: `kill` touches no memory and may be called from a handler.
    unsafe { libc::kill(program, signal) };
}

/// While one lives, a signal that would end Advisor only sets [`interrupted`] and ends the program.
pub struct Forwarding {
    replaced: Vec<(c_int, libc::sigaction)>,
}

impl Forwarding {
    pub fn start() -> Self {
        let replace = |signal| {
            // SAFETY: all zeroes is a valid `sigaction`, and `forward` is async-signal-safe.
            unsafe {
                let [mut old, mut new]: [libc::sigaction; 2] = std::mem::zeroed();
                libc::sigaction(signal, std::ptr::null(), &mut old);
                new.sa_sigaction = forward as *const () as usize;
                new.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
                // Under `nohup` the program must inherit the ignored signal.
                (old.sa_sigaction != libc::SIG_IGN).then(|| {
                    libc::sigaction(signal, &new, std::ptr::null_mut());
                    (signal, old)
                })
            }
        };
        Self { replaced: ENDING.into_iter().filter_map(replace).collect() }
    }

    pub(super) fn to(&self, program: u32) {
        PROGRAM.store(program.cast_signed(), SeqCst);
        match PENDING.swap(0, SeqCst) {
            0 => {}
            signal => send(program.cast_signed(), signal),
        }
    }
}

impl Drop for Forwarding {
    fn drop(&mut self) {
        PROGRAM.store(0, SeqCst);
        for (signal, action) in &self.replaced {
            // SAFETY: `action` is what `sigaction` gave for this signal.
            unsafe { libc::sigaction(*signal, action, std::ptr::null_mut()) };
        }
    }
}
