//! What is known of an object by its address. Both tables have a fixed size, and forget when full.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::table::hash;

const NOTE_SETS: usize = 16384;
const BOARD_CELLS: usize = 1024;

/// Four addresses, each with its note.
#[repr(align(64))]
struct Set([[AtomicU64; 2]; 4]);

static NOTES: [Set; NOTE_SETS] =
    [const { Set([const { [const { AtomicU64::new(0) }; 2] }; 4]) }; NOTE_SETS];

fn set_of(address: u64) -> &'static [[AtomicU64; 2]; 4] {
    &NOTES[(hash([address]) >> 32) as usize % NOTE_SETS].0
}

fn find(address: u64) -> Option<&'static [AtomicU64; 2]> {
    set_of(address).iter().find(|[known, _]| address != 0 && known.load(Relaxed) == address)
}

#[inline]
pub(super) fn get(address: u64) -> Option<u64> {
    find(address).map(|[_, note]| note.load(Relaxed))
}

pub(super) fn put(address: u64, note: u64) {
    let set = set_of(address);
    let is_claimed = |[known, _]: &&[AtomicU64; 2]| {
        known.load(Relaxed) == 0 && known.compare_exchange(0, address, Relaxed, Relaxed).is_ok()
    };
    // The first to come stay, since the objects that matter are mostly made at the start.
    let [known, value] = find(address).or_else(|| set.iter().find(is_claimed)).unwrap_or(&set[3]);
    known.store(address, Relaxed);
    value.store(note, Relaxed);
}

pub(super) fn take(address: u64) -> Option<u64> {
    let [known, note] = find(address)?;
    let note = note.load(Relaxed);
    known.store(0, Relaxed);
    Some(note)
}

/// The stack that made an object, and the text of its name.
#[derive(Clone, Copy, Default)]
pub(super) struct Birth {
    pub origin: u32,
    pub name: u32,
}

impl Birth {
    #[inline]
    pub fn of(address: u64) -> Self {
        let note = get(address).unwrap_or(0);
        Self { origin: (note >> 32) as u32, name: note as u32 }
    }

    pub fn note(self, address: u64) {
        put(address, u64::from(self.origin) << 32 | u64::from(self.name));
    }
}

/// Where an object's releasers and waiters meet. Several objects may share one.
#[repr(align(64))]
pub(super) struct Cell {
    /// Threads that wait, so that a release can be free of cost when there are none.
    pub waiters: AtomicU32,
    /// Threads in or at a lock that cannot be tried.
    pub users: AtomicU32,
    /// The low half of the address of the object last released, and the stack that did it.
    release: AtomicU64,
}

static BOARD: [Cell; BOARD_CELLS] = [const {
    Cell { waiters: AtomicU32::new(0), users: AtomicU32::new(0), release: AtomicU64::new(0) }
}; BOARD_CELLS];

#[inline]
pub(super) fn cell(address: u64) -> &'static Cell {
    &BOARD[(hash([address]) >> 32) as usize % BOARD_CELLS]
}

#[inline]
pub(super) fn set_releaser(address: u64, stack: u32) {
    let (release, value) = (&cell(address).release, address << 32 | u64::from(stack));
    // A store would take the cache line from the waiters, and lengthen the hold.
    if release.load(Relaxed) != value {
        release.store(value, Relaxed);
    }
}

#[inline]
pub(super) fn releaser(address: u64) -> u32 {
    let value = cell(address).release.load(Relaxed);
    if value >> 32 == u64::from(address as u32) { value as u32 } else { 0 }
}
