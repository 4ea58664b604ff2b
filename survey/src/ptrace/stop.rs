//! Stops a thread for one sample, and lets it go as if nothing had happened.
//!
//! A thread is attached only for the moment of the sample. Its signals, children and `exec`s are
//! therefore none of the sampler's business, and if Advisor is killed nothing stays stopped.
//!
//! A stop wakes a system call as a signal would. The kernel restarts most calls. The others are
//! repeated here if they failed with `EINTR`, or finished if they moved only part of their data.

use std::os::unix::fs::MetadataExt;

use advisor_stacks::arch;
use advisor_stacks::live::procfs::Task;
use libc::{c_int, user_regs_struct};
use nix::errno::Errno;
use nix::sys::ptrace::{self, regset::NT_PRSTATUS};
use nix::unistd::Pid;

/// The kernel's code for "restart this call unless a signal handler runs".
const ERESTARTNOHAND: i64 = 514;
/// The calls that fail with `EINTR` after a stop, from signal(7), and that can simply be repeated.
const NOT_RESTARTED: &[i64] = &[
    libc::SYS_epoll_pwait,
    libc::SYS_epoll_pwait2,
    libc::SYS_rt_sigtimedwait,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_io_getevents,
];

/// A thread that has been asked to stop.
pub struct Seized {
    task: Task,
    /// Set while the thread is finishing a call that the stop cut short.
    remainder: Option<Remainder>,
}

struct Remainder {
    /// As they were when the call returned too early.
    registers: user_regs_struct,
    bytes_done: i64,
    has_entered: bool,
}

pub enum Progress {
    Pending,
    /// The thread must now be given to [`Seized::release`].
    Stopped(Box<Stop>),
    /// The thread is no longer attached.
    Free,
}

pub struct Stop {
    pub registers: user_regs_struct,
    /// The signal that the thread was about to receive, or 0.
    signal: c_int,
    /// Whether nothing but the sampler disturbed the thread.
    is_ours: bool,
}

impl Seized {
    pub fn interrupt(task: Task) -> nix::Result<Self> {
        let thread = Pid::from_raw(task.tid);
        ptrace::seize(thread, ptrace::Options::PTRACE_O_TRACESYSGOOD)?;
        // If this fails the thread has just ended, which `poll` finds out.
        ptrace::interrupt(thread).ok();
        Ok(Self { task, remainder: None })
    }

    pub fn thread(&self) -> Pid {
        Pid::from_raw(self.task.tid)
    }

    /// `child` is the process that Advisor started, whose exit status must be left for its owner.
    pub fn poll(&mut self, child: Option<i32>) -> Progress {
        let status = match peek(self.task.tid) {
            Ok(Event::None) => return Progress::Pending,
            Ok(Event::Stop(status)) => status,
            Ok(Event::Exit) => {
                if child != Some(self.task.tid) {
                    // Its real parent hears of the exit only after its tracer has.
                    nix::sys::wait::waitpid(
                        self.thread(),
                        Some(nix::sys::wait::WaitPidFlag::__WALL),
                    )
                    .ok();
                }
                return Progress::Free;
            }
            // A thread that calls `exec` takes its process's id.
            Err(_) if self.task.tid != self.task.pid && is_traced_by_us(self.task.pid) => {
                self.task.tid = self.task.pid;
                return Progress::Pending;
            }
            Err(_) => return Progress::Free,
        };
        // This fails only if the thread was killed, and then its exit is yet to come.
        let Ok(registers) = ptrace::getregset::<NT_PRSTATUS>(self.thread()) else {
            return Progress::Pending;
        };
        let is_call_stop = status == libc::SIGTRAP | 0x80;
        let signal = if status >> 8 == 0 && !is_call_stop { status } else { 0 };
        let is_ours = status == libc::PTRACE_EVENT_STOP << 8 | libc::SIGTRAP;
        match self.remainder.take() {
            None => Progress::Stopped(Box::new(Stop { registers, signal, is_ours })),
            Some(remainder) if is_call_stop && !remainder.has_entered => {
                self.remainder = Some(Remainder { has_entered: true, ..remainder });
                ptrace::syscall(self.thread(), None).ok();
                Progress::Pending
            }
            Some(Remainder { registers: mut first, bytes_done, has_entered }) => {
                let more = arch::finished_call(&registers)
                    .filter(|_| has_entered)
                    .map_or(0, |(.., result)| result.max(0));
                arch::set_call_result(&mut first, bytes_done + more);
                ptrace::setregset::<NT_PRSTATUS>(self.thread(), first).ok();
                if self.detach(signal) { Progress::Free } else { Progress::Pending }
            }
        }
    }

    /// Lets the thread run. Unless this returns true, it is still attached and must be polled.
    pub fn release(&mut self, stop: &Stop) -> bool {
        let mut registers = stop.registers;
        match arch::finished_call(&registers).filter(|_| stop.is_ours) {
            Some((number, _, result))
                if result == -i64::from(libc::EINTR) && can_repeat(number) =>
            {
                arch::set_call_result(&mut registers, -ERESTARTNOHAND);
                ptrace::setregset::<NT_PRSTATUS>(self.thread(), registers).ok();
            }
            Some((number, arguments, bytes_done @ 1..)) => {
                if let Some(rest) = self.rest_of_transfer(number, arguments, bytes_done as u64) {
                    arch::repeat_call(&mut registers, rest);
                    self.remainder = Some(Remainder {
                        registers: stop.registers,
                        bytes_done,
                        has_entered: false,
                    });
                    ptrace::setregset::<NT_PRSTATUS>(self.thread(), registers).ok();
                    ptrace::syscall(self.thread(), None).ok();
                    return false;
                }
            }
            _ => {}
        }
        self.detach(stop.signal)
    }

    pub fn is_finishing_call(&self) -> bool {
        self.remainder.is_some()
    }

    /// The arguments for the rest of a transfer that would not have ended early by itself.
    fn rest_of_transfer(
        &self,
        number: i64,
        [first, second, third]: [u64; 3],
        done: u64,
    ) -> Option<[u64; 3]> {
        const MEMORY_DEVICES: u32 = 1;
        let file = || std::fs::metadata(self.task.path(&format!("fd/{first}"))).ok();
        let kind = |file: &std::fs::Metadata| file.mode() & libc::S_IFMT;
        let is_cut_short = match number {
            libc::SYS_getrandom => {
                return (done < second).then(|| [first + done, second - done, third]);
            }
            _ if done >= third => false,
            // `/dev/zero` and `/dev/urandom`, which never run dry.
            libc::SYS_read => file().is_some_and(|file| {
                kind(&file) == libc::S_IFCHR && libc::major(file.rdev()) == MEMORY_DEVICES
            }),
            libc::SYS_write | libc::SYS_sendto => {
                file().is_some_and(|file| kind(&file) != libc::S_IFREG)
            }
            _ => false,
        };
        is_cut_short.then(|| [first, second + done, third - done])
    }

    fn detach(&self, signal: c_int) -> bool {
        // nix has no name for the real-time signals.
        // SAFETY: the request takes a signal number, and touches no memory of this process.
        unsafe { libc::ptrace(libc::PTRACE_DETACH, self.task.tid, 0usize, signal as usize) == 0 }
    }
}

/// Sockets with a timeout fail in the same way, whichever call reads or writes them.
fn can_repeat(number: i64) -> bool {
    const ON_SOCKETS: &[i64] = &[
        libc::SYS_read,
        libc::SYS_readv,
        libc::SYS_recvfrom,
        libc::SYS_recvmsg,
        libc::SYS_write,
        libc::SYS_writev,
        libc::SYS_sendto,
        libc::SYS_sendmsg,
        libc::SYS_accept,
        libc::SYS_accept4,
    ];
    NOT_RESTARTED.contains(&number)
        || ON_SOCKETS.contains(&number)
        || arch::EPOLL_WAIT == Some(number)
}

fn is_traced_by_us(tid: i32) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{tid}/status")).unwrap_or_default();
    status.contains(&format!("\nTracerPid:\t{}\n", nix::unistd::gettid()))
}

pub enum Event {
    None,
    /// The signal, with the ptrace event above its lowest eight bits.
    Stop(c_int),
    Exit,
}

/// What a child or a seized thread has to report, which is left for a later wait.
pub fn peek(tid: i32) -> nix::Result<Event> {
    let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT | libc::__WALL;
    // SAFETY: all zeroes is a valid `siginfo_t`, and `waitid` fills in the fields that are read.
    // nix's wrapper fails on the real-time signals.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        Errno::result(libc::waitid(libc::P_PID, tid.cast_unsigned(), &mut info, flags))?;
        Ok(match info.si_code {
            _ if info.si_pid() == 0 => Event::None,
            libc::CLD_TRAPPED | libc::CLD_STOPPED => Event::Stop(info.si_status()),
            _ => Event::Exit,
        })
    }
}
