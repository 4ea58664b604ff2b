//! What rewritten directives tell the team runtime, and what that tells the tracer.

use crate::mark::FIRST_TRACING;

/// The size of a team that does not ask for one.
pub const THREADS: u64 = 4;
pub const STACK_BYTES: u64 = 64 << 20;

/// Rewritten directives call this with `(SIGNATURE | request, file, line, argument)`. Every OpenMP
/// runtime has it, so the program links as it is.
pub const ENTRY: &str = "omp_get_partition_num_places";
pub const SIGNATURE: u64 = 0x6164_7669_736f_0000;

pub mod request {
    /// The argument is that of `num_threads`, or 0. Returns what to give that clause instead.
    pub const REGION: u64 = 0;
    /// The argument is the chunk size, or 0. Returns the chunk size for a dynamic schedule.
    pub const LOOP: u64 = 1;
    /// A construct that is not checked.
    pub const UNCHECKED: u64 = 2;
    pub const IS_MASTER: u64 = 3;
    pub const FLUSH: u64 = 4;
    /// A statement is wrapped in `for (BEGIN; IS_FIRST_PASS; END)`.
    pub const IS_FIRST_PASS: u64 = 5;
    pub const SINGLE_BEGIN: u64 = 6;
    pub const SINGLE_END: u64 = 7;
    pub const ATOMIC_BEGIN: u64 = 8;
    /// The argument is one of [`super::atomic`].
    pub const ATOMIC_END: u64 = 9;
    /// A local that the next region shares. Its name, size and address follow the request.
    pub const VARIABLE: u64 = 10;

    /// Added to [`LOOP`].
    pub const IS_STATIC: u64 = 1 << 8;
    pub const IS_NOWAIT: u64 = 1 << 9;
    pub const IS_ORDERED: u64 = 1 << 10;
}

pub mod atomic {
    pub const UPDATE: u64 = 0;
    pub const READ: u64 = 1;
    pub const CAPTURE: u64 = 2;
}

/// The kind of the marks inside a region. `a` is an [`event`], with its detail from bit 8 on.
pub const MARK: usize = FIRST_TRACING + 24;

pub mod event {
    /// `b`: how many threads.
    pub const BEGIN: u64 = 0;
    /// `b`, `c`: the address and size of a block of the program's thread-local storage.
    pub const LOCALS: u64 = 1;
    /// `b`: the thread that gives up its turn.
    pub const LEAVE: u64 = 2;
    /// `b`: the thread whose turn it is, `c`: the lowest address of its stack.
    pub const ENTER: u64 = 3;
    /// All threads have come to a barrier. Shared work is numbered from 0 again.
    pub const BARRIER: u64 = 4;
    /// New work to share. `b`, `c`: a loop's file and line, or 0. The detail is 1 if no barrier may
    /// follow, plus twice a number that static loops have in common if they are divided alike.
    pub const SHARE: u64 = 5;
    /// `b`: the number of the shared work, `c`: that of its task.
    pub const TASK: u64 = 6;
    /// The thread goes on with the code that every thread runs.
    pub const TASK_END: u64 = 7;
    /// `b`: the lock.
    pub const ACQUIRE: u64 = 8;
    pub const RELEASE: u64 = 9;
    pub const ATOMIC_BEGIN: u64 = 10;
    /// `b`: one of [`super::atomic`].
    pub const ATOMIC_END: u64 = 11;
    pub const ORDERED_BEGIN: u64 = 12;
    pub const ORDERED_END: u64 = 13;
    /// The program has asked for a thread's number.
    pub const NUMBERED: u64 = 14;
    /// `b`, `c`: the file and line of a directive that the program has come to.
    pub const REACHED: u64 = 15;
    /// Two sections ran as one task.
    pub const SECTIONS_JOINED: u64 = 16;
    /// A local that the region shares. `b`: its address, `c`: its name. The detail is its size.
    pub const VARIABLE: u64 = 17;
}

/// In [`event::LEAVE`] and [`event::ENTER`]: the code around the region.
pub const HOST: u64 = u64::MAX;
/// The lock of atomic operations, and of combining reductions.
pub const ATOMIC_LOCK: u64 = 1;
pub const UNNAMED_CRITICAL: u64 = 2;
