//! What Linux's system calls do to memory and to the state that the kernel keeps for a process.

/// A system call's number and its first five arguments.
pub type Call = [u64; 6];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Read(u64, u64),
    Write(u64, u64),
    Mapped(u64, u64),
    /// Reads or fills the buffers of that many `iovec`s.
    Vectors {
        list: u64,
        count: u64,
        fills: bool,
    },
    /// Moves the position of an open file, so that the order of such calls matters.
    Stream(u64),
    Opened(u64),
    /// Reads or changes the file whose name is at this address.
    Path {
        name: u64,
        changes: bool,
    },
    /// Waits for another thread or wakes one.
    Synchronises,
}

/// Why the thread must run this call natively, if it must.
pub fn ends_trace([number, ..]: Call) -> Option<&'static str> {
    match number {
        56 | 435 => Some("starts a thread or a process"),
        57 | 58 => Some("starts a process"),
        59 | 322 => Some("runs another program"),
        15 => Some("returns from a signal handler"),
        60 => Some("ends its thread"),
        _ => None,
    }
}

pub fn is_exit([number, ..]: Call) -> bool {
    number == 231
}

/// The memory that this call unmaps.
pub fn unmapped([number, address, length, ..]: Call) -> Option<(u64, u64)> {
    (number == 11).then_some((address, length))
}

// The sizes of the kernel's structures.
const STAT: u64 = 144;
const STATX: u64 = 256;
const STATFS: u64 = 120;
const RUSAGE: u64 = 144;
const RLIMIT: u64 = 16;
const SYSINFO: u64 = 112;
const TERMIOS: u64 = 36;
const TIME: u64 = 16;
const TMS: u64 = 32;
const UTSNAME: u64 = 390;

/// The effects of a call, or `None` for one that is not known. `result` is absent before the call,
/// while the names and lists that it is given are still in memory.
pub fn effects(call: Call, result: Option<u64>) -> Option<Vec<Effect>> {
    const INTERRUPTED: i64 = -4;
    let (before, after) = effects_of_success(call, result.unwrap_or(0))?;
    let mut effects = match (result.map(|result| result as i64), call) {
        (None, _) => before,
        // nanosleep and a relative clock_nanosleep tell the time that is left.
        (Some(INTERRUPTED), [35, _, left, ..] | [230, _, 0, _, left, _]) => {
            vec![Effect::Write(left, TIME)]
        }
        (Some(..0), _) => Vec::new(),
        (Some(_), _) => after,
    };
    // A null pointer stands for an argument that is left out.
    effects.retain(|effect| !matches!(effect, Effect::Read(0, _) | Effect::Write(0, _)));
    Some(effects)
}

/// What a call does as it starts, and what it has done if it succeeds with `result`.
fn effects_of_success(
    [number, a, b, c, d, e]: Call,
    result: u64,
) -> Option<(Vec<Effect>, Vec<Effect>)> {
    use Effect::*;
    const WRITE_CREATE_OR_TRUNCATE: u64 = 0x243;
    const MAP_FIXED: u64 = 0x10;
    const FUTEX_COMMAND: u64 = 0x7f;
    let path = |name, changes| vec![Path { name, changes }];
    let fills = |buffer, size| (vec![], vec![Write(buffer, size)]);
    Some(match number {
        // read, getdents64; write; pread64; readv, writev; close, lseek
        0 | 217 => (vec![Stream(a)], vec![Write(b, result)]),
        1 => (vec![Stream(a), Read(b, c)], vec![]),
        17 => fills(b, result),
        19 | 20 => (vec![Stream(a), Vectors { list: b, count: c, fills: number == 19 }], vec![]),
        3 | 8 => (vec![Stream(a)], vec![]),
        // open; openat
        2 => (path(a, b & WRITE_CREATE_OR_TRUNCATE != 0), vec![Opened(result)]),
        257 => (path(b, c & WRITE_CREATE_OR_TRUNCATE != 0), vec![Opened(result)]),
        // stat, lstat; fstat; newfstatat; statx; statfs; fstatfs
        4 | 6 => (path(a, false), vec![Write(b, STAT)]),
        5 => fills(b, STAT),
        262 => (path(b, false), vec![Write(c, STAT)]),
        332 => (path(b, false), vec![Write(e, STATX)]),
        137 => (path(a, false), vec![Write(b, STATFS)]),
        138 => fills(b, STATFS),
        // access; faccessat, faccessat2; readlink; readlinkat
        21 => (path(a, false), vec![]),
        269 | 439 => (path(b, false), vec![]),
        89 => (path(a, false), vec![Write(b, result)]),
        267 => (path(b, false), vec![Write(c, result)]),
        // mkdir, rmdir, unlink
        83 | 84 | 87 => (path(a, true), vec![]),
        // fcntl with F_GETFD or F_GETFL; ioctl with TCGETS, by which stdio recognises a terminal
        72 if matches!(b as u32, 1 | 3) => (vec![], vec![]),
        16 if b as u32 == 0x5401 => fills(c, TERMIOS),
        // mmap, which replaces what is at a fixed address; mremap
        9 if d & MAP_FIXED != 0 => fills(result, b),
        9 => (vec![], vec![Mapped(result, b)]),
        25 => (vec![Read(a, b)], vec![Mapped(result, c), Write(result, b.min(c))]),
        // madvise with MADV_DONTNEED, MADV_FREE, MADV_REMOVE or MADV_DONTNEED_LOCKED drops the data.
        28 if matches!(c as u32, 4 | 8 | 9 | 24) => fills(a, b),
        // mprotect, munmap, brk, sched_yield, madvise
        10..=12 | 24 | 28 => (vec![], vec![]),
        // getpid, getuid, getgid, geteuid, getegid, getppid, gettid
        39 | 102 | 104 | 107 | 108 | 110 | 186 => (vec![], vec![]),
        // getcwd, getrandom; sched_getaffinity; getcpu; uname; sysinfo
        79 | 318 => fills(a, result),
        204 => fills(c, result),
        309 => (vec![], vec![Write(a, 4), Write(b, 4)]),
        63 => fills(a, UTSNAME),
        99 => fills(a, SYSINFO),
        // getrusage; times; getrlimit; prlimit64, when it only asks
        98 => fills(b, RUSAGE),
        100 => fills(a, TMS),
        97 => fills(b, RLIMIT),
        302 if c == 0 => fills(d, RLIMIT),
        // clock_gettime, clock_getres; gettimeofday; time; nanosleep; clock_nanosleep
        228 | 229 => fills(b, TIME),
        96 => (vec![], vec![Write(a, TIME), Write(b, 8)]),
        201 => fills(a, 8),
        35 => (vec![Read(a, TIME)], vec![]),
        230 => (vec![Read(c, TIME)], vec![]),
        // rt_sigprocmask
        14 => (vec![Read(b, d)], vec![Write(c, d)]),
        // futex, to wait, wake or requeue. Its other commands write.
        202 if matches!(b & FUTEX_COMMAND, 0 | 1 | 3 | 4 | 9 | 10) => (vec![Synchronises], vec![]),
        _ => return None,
    })
}
