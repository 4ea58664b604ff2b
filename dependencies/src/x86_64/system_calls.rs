//! What Linux's system calls do to memory and to the state that the kernel keeps for a process.

/// A system call's number and its first four arguments.
pub type Call = [u64; 5];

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

/// The effects of a call, or `None` for one that is not known. `result` is absent before the call,
/// while the names and lists that it is given are still in memory.
pub fn effects([number, a, b, c, d]: Call, result: Option<u64>) -> Option<Vec<Effect>> {
    use Effect::*;
    const WRITE_CREATE_OR_TRUNCATE: u64 = 0x243;
    let done = result.filter(|&result| (result as i64) >= 0).unwrap_or(0);
    let path = |name, changes| vec![Path { name, changes }];
    let (before, after) = match number {
        0 => (vec![Stream(a)], vec![Write(b, done)]),
        1 => (vec![Stream(a), Read(b, c)], vec![]),
        2 => (path(a, b & WRITE_CREATE_OR_TRUNCATE != 0), vec![Opened(done)]),
        257 => (path(b, c & WRITE_CREATE_OR_TRUNCATE != 0), vec![Opened(done)]),
        3 | 8 => (vec![Stream(a)], vec![]),
        4 | 6 => (path(a, false), vec![Write(b, 144)]),
        5 => (vec![], vec![Write(b, 144)]),
        262 => (path(b, false), vec![Write(c, 144)]),
        21 | 89 => (path(a, false), vec![]),
        332 => (path(b, false), vec![]),
        83 | 84 | 87 => (path(a, true), vec![]),
        9 => (vec![], vec![Mapped(done, b)]),
        25 => (vec![Read(a, b)], vec![Mapped(done, c), Write(done, b.min(c))]),
        17 => (vec![], vec![Write(b, done)]),
        19 | 20 => (vec![Stream(a), Vectors { list: b, count: c, fills: number == 19 }], vec![]),
        217 => (vec![Stream(a)], vec![Write(b, done)]),
        318 => (vec![], vec![Write(a, done)]),
        228 => (vec![], vec![Write(b, 16)]),
        98 => (vec![], vec![Write(b, 144)]),
        202 => (vec![Synchronises], vec![]),
        // TCGETS, which is how stdio asks whether it writes to a terminal.
        16 if b as u32 == 0x5401 => (vec![], vec![]),
        // Memory protection, signal masks, sleeping, and questions about the process or the machine.
        10..=12
        | 14
        | 24
        | 28
        | 35
        | 39
        | 63
        | 79
        | 99
        | 102
        | 104
        | 107
        | 108
        | 110
        | 186
        | 204
        | 230 => (vec![], vec![]),
        // prlimit, when it only asks.
        302 if c == 0 => (vec![], vec![Write(d, 16)]),
        _ => return None,
    };
    Some(if result.is_some() { after } else { before })
}
