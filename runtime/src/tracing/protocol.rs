//! The memory that a traced thread shares with Advisor, and the events in it.

use std::ffi::c_long;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::mark::FIRST_TRACING;

/// Names the socket on which Advisor waits for threads.
pub const SOCKET_VARIABLE: &str = "ADVISOR_TRACE_SOCKET";

/// The calling function's stack frame belongs to the next site or task, and is private to each task
/// except for what is shared. `a`: nonzero to share all of it.
pub const FRAME: usize = FIRST_TRACING;
/// `a`: address, `b`: size, `c`: name. The kind's second byte is the number of open sites that it
/// applies to; 0 means the site or task that the last [`FRAME`] was for, or else the innermost site.
pub const SHARE: usize = FIRST_TRACING + 1;
/// As [`SHARE`], for a variable that has just come to life.
pub const RENEW: usize = FIRST_TRACING + 2;
/// `a`: the value of a pointer through which tasks may write.
pub const POINTER: usize = FIRST_TRACING + 3;
/// The iteration is over, and the loop goes for its next item.
pub const ADVANCE: usize = FIRST_TRACING + 4;
/// `a`: the line of an exit that the loop is about to take, or may.
pub const MAY_LEAVE: usize = FIRST_TRACING + 5;
/// `a`, `b`: address and length of the name of an iterator type that the site takes items from.
pub const ITERATOR_TYPE: usize = FIRST_TRACING + 6;

/// As [`SHARE`], for a variable that the current task has just given a value, perhaps its first.
pub const ASSIGNED: usize = FIRST_TRACING + 7;

pub const CHUNKS: usize = 32;
pub const CHUNK_BYTES: usize = 1 << 16;
/// A chunk starts this far into its 64 KiB, and is full when the cursor enters the next one's gap.
/// No event is as long as the gap, so the cursor's second byte is zero exactly then.
pub const CHUNK_GAP: usize = 256;
/// Slots of the table from native to translated addresses. Probing runs on past the first half.
pub const LOOKUP_SLOTS: usize = 1 << 17;

pub const LOOKUP_KEYS: usize = 1 << 16;
pub const LOOKUP_VALUES: usize = LOOKUP_KEYS + 8 * LOOKUP_SLOTS;
pub const RING: usize = LOOKUP_VALUES + 8 * LOOKUP_SLOTS;
pub const CODE: usize = RING + (CHUNKS + 2) * CHUNK_BYTES;
pub const REGION_BYTES: usize = CODE + (128 << 20);

/// An event is a word that says what it is, then its operands. Words from [`FIRST_BLOCK`] on are
/// translated blocks; the others are these, each with an address and a length.
pub mod event {
    pub const READ: u64 = 0;
    pub const WRITE: u64 = 1;
    pub const ALLOCATED: u64 = 2;
    /// The length is 0 where the allocator does not tell.
    pub const FREED: u64 = 3;
    /// A static is being initialised, under a guard that threads would respect.
    pub const ONCE_BEGIN: u64 = 4;
    pub const ONCE_END: u64 = 5;
    /// The thread comes from native code. In place of an address: the kind of its mark.
    pub const ENTERED: u64 = 6;
    /// The thread waits for an address in `target`. Operands: `request`, and `target` as it was.
    pub const REQUEST: u64 = 7;
    pub const FIRST_BLOCK: u64 = 8;
}

/// Set in a request that only reports a full chunk. The rest is an offset in the region.
pub const CHUNK_FULL: u64 = 1;

/// The start of the region.
#[repr(C)]
pub struct Control {
    pub cursor: AtomicU64,
    /// Where translated code keeps the registers that it borrows.
    pub spills: [AtomicU64; 3],
    pub target: AtomicU64,
    /// Twice the offset of the code that asks, plus [`CHUNK_FULL`].
    pub request: AtomicU64,
    /// Marks so far that start a site or announce a frame.
    pub entries: AtomicU64,
    pub published: Counter,
    pub consumed: Counter,
    pub lengths: [AtomicU32; CHUNKS],
    /// One more than the `entries` up to which Advisor has no more use for events.
    pub released: AtomicU64,
    /// The translation of the mark function, or 0 when the thread is to stay native.
    pub entry: AtomicU64,
    pub is_translating: AtomicU32,
    /// Advisor's process id, or 0 once it has stopped listening.
    pub advisor: AtomicU32,
    pub skip: Skip,
    pub hello: Hello,
}

/// What a sampled trace leaves out.
#[repr(C)]
pub struct Skip {
    /// The thread goes native in the middle of an instance, and is to come back after `tasks` more
    /// have begun and ended, or as the instance ends.
    pub is_asked: AtomicU32,
    pub tasks: AtomicU64,
    /// How many instances are open inside that one.
    pub depth: AtomicU32,
    /// The address that a frame mark returns to, or 0, and how many of its instances to pass by.
    instances: [[AtomicU64; 2]; 64],
}

impl Skip {
    pub const TO_THE_END: u64 = u64::MAX;

    /// The entry for `caller`, or else the first that is free.
    fn entry(&self, caller: u64) -> Option<&[AtomicU64; 2]> {
        self.instances.iter().find(|[known, _]| [0, caller].contains(&known.load(Relaxed)))
    }

    /// Returns false if the table is full.
    pub fn pass_instances(&self, caller: u64, count: u64) -> bool {
        let Some([known, left]) = self.entry(caller).filter(|_| caller != 0) else { return false };
        known.store(caller, SeqCst);
        left.store(count, SeqCst);
        true
    }

    pub fn has_instances_left(&self, caller: u64) -> bool {
        self.entry(caller)
            .is_some_and(|[known, left]| known.load(Relaxed) == caller && left.load(Relaxed) > 0)
    }

    /// Counts one of those off, if there are any.
    pub fn passes_instance(&self, caller: u64) -> bool {
        self.entry(caller).is_some_and(|[known, left]| {
            known.load(Relaxed) == caller
                && left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
        })
    }
}

/// What the thread tells about itself, before it connects.
#[repr(C)]
pub struct Hello {
    pub base: AtomicU64,
    pub thread: AtomicU64,
    pub thread_pointer: AtomicU64,
    pub mark_function: AtomicU64,
    pub service: AtomicU64,
    /// Start and end of the thread-local storage of the C and C++ libraries, such as `errno`.
    pub library_locals: [[AtomicU64; 2]; 4],
    /// For each of [`super::summaries::functions`], its address if that is exported, and its wrapper's.
    pub functions: [[AtomicU64; 2]; 256],
}

/// A count of chunks that one process raises and the other waits for.
#[repr(C, align(128))]
pub struct Counter {
    value: AtomicU32,
    has_sleeper: AtomicU32,
}

#[cfg(target_arch = "x86_64")]
const SYS_FUTEX: c_long = 202;
#[cfg(not(target_arch = "x86_64"))]
const SYS_FUTEX: c_long = 98;

unsafe extern "C" {
    pub(super) fn syscall(number: c_long, ...) -> c_long;
}

impl Counter {
    pub fn get(&self) -> u32 {
        self.value.load(SeqCst)
    }

    pub fn raise(&self) {
        const FUTEX_WAKE: c_long = 1;
        self.value.fetch_add(1, SeqCst);
        if self.has_sleeper.swap(0, SeqCst) != 0 {
            // SAFETY: the futex word is a live, aligned u32.
            unsafe { syscall(SYS_FUTEX, self.value.as_ptr(), FUTEX_WAKE, 1) };
        }
    }

    /// Waits a short while for the count to leave `seen`, and returns whether it has.
    pub fn wait_beyond(&self, seen: u32) -> bool {
        const FUTEX_WAIT: c_long = 0;
        const TIMEOUT: [c_long; 2] = [0, 20_000_000];
        // About the time that the other side takes for a chunk.
        for _ in 0..2000 {
            if self.get() != seen {
                return true;
            }
            std::hint::spin_loop();
        }
        self.has_sleeper.store(1, SeqCst);
        // SAFETY: the futex word is a live, aligned u32, and `TIMEOUT` has a timespec's layout.
        unsafe { syscall(SYS_FUTEX, self.value.as_ptr(), FUTEX_WAIT, seen, TIMEOUT.as_ptr()) };
        self.get() != seen
    }
}

/// The offset in the region at which the chunk with this number starts.
pub fn chunk_start(number: u32) -> usize {
    RING + number as usize % CHUNKS * CHUNK_BYTES + CHUNK_GAP
}
