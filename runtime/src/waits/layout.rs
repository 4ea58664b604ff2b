//! What a process shares with Advisor. Any bytes are a valid [`Recording`], and zeroes an empty one.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU8, AtomicU32, AtomicU64};

use super::Table;
use crate::clock;

pub const MOST_THREADS: usize = 4096;
pub const MOST_TALLIES: usize = 32768;
pub const MOST_FRAMES: usize = 48;
pub(super) const REMEMBERED_STACKS: usize = 32;

#[repr(C)]
pub struct Recording {
    pub clock: Clock,
    /// Waits and names for which there was no room.
    pub dropped: AtomicU64,
    pub threads_used: AtomicU32,
    pub threads: [Thread; MOST_THREADS],
    pub tallies: Table<Tally, MOST_TALLIES>,
    pub stacks: Table<Stack, 16384>,
    pub texts: Table<Text, 8192>,
}

/// Ticks that stand still while collection is paused.
#[repr(C, align(64))]
pub struct Clock {
    /// With [`Self::PAUSED`], the time that it shows; otherwise how far it is behind.
    state: AtomicU64,
}

impl Clock {
    const PAUSED: u64 = 1 << 63;

    #[inline]
    pub fn now(&self) -> u64 {
        self.at(clock::ticks())
    }

    /// What it shows at a moment since the last pause or resumption.
    #[inline]
    pub fn at(&self, ticks: u64) -> u64 {
        match self.state.load(Relaxed) {
            behind @ ..Self::PAUSED => ticks.saturating_sub(behind),
            shown => shown - Self::PAUSED,
        }
    }

    #[inline]
    pub fn is_paused(&self) -> bool {
        self.state.load(Relaxed) >= Self::PAUSED
    }

    pub(super) fn set_paused(&self, is_paused: bool) {
        let change = |state| match (state >= Self::PAUSED, is_paused) {
            (false, true) => Some(clock::ticks().saturating_sub(state) | Self::PAUSED),
            (true, false) => Some(clock::ticks().saturating_sub(state - Self::PAUSED)),
            _ => None,
        };
        self.state.fetch_update(Relaxed, Relaxed, change).ok();
    }
}

/// How a wait was seen. Advisor refines it by the stack.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Hook {
    Mutex,
    Rwlock,
    Condvar,
    Barrier,
    Semaphore,
    Join,
    Sleep,
    Futex,
    // The waits from here on spin, except while they are in one of those above.
    Spinlock,
    Yield,
    RustMutex,
    RustRwlock,
    RustCondvar,
    User,
    OmpLock,
    OmpCritical,
    OmpBarrier,
    OmpRegionEnd,
    OmpTasks,
    // Not waits, but tallied like them.
    Task,
    Frame,
}

impl Hook {
    #[rustfmt::skip]
    const ALL: [Self; 21] = [
        Self::Mutex, Self::Rwlock, Self::Condvar, Self::Barrier, Self::Semaphore, Self::Join,
        Self::Sleep, Self::Futex, Self::Spinlock, Self::Yield, Self::RustMutex, Self::RustRwlock,
        Self::RustCondvar, Self::User, Self::OmpLock, Self::OmpCritical, Self::OmpBarrier,
        Self::OmpRegionEnd, Self::OmpTasks, Self::Task, Self::Frame,
    ];

    pub fn sleeps(self) -> bool {
        (self as u8) < Self::Spinlock as u8
    }
}

/// Stacks and texts are numbers in the recording's tables, or 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Key {
    pub hook: Hook,
    /// An index into the threads. Each has its own tallies, so that none shares a cache line.
    pub thread: u16,
    /// 0 where the object has none, or [`Self::MANY`].
    pub address: u64,
    pub stack: u32,
    /// The stack that made the object; for a task or frame, the text of its domain.
    pub origin: u32,
    pub name: u32,
}

impl Key {
    /// Stands for the objects of one stack, once it has waited for too many.
    pub const MANY: u64 = u64::MAX;

    pub(super) fn words(self) -> [u64; 3] {
        let pair = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        let waiter = u32::from(self.thread) << 8 | self.hook as u32;
        [self.address, pair(self.stack, waiter), pair(self.origin, self.name)]
    }
}

#[repr(C, align(64))]
pub struct Tally {
    pub(super) key: [AtomicU64; 3],
    pub waits: AtomicU64,
    pub ticks: AtomicU64,
    /// The part of `ticks` that is known to have been spent asleep.
    pub asleep_ticks: AtomicU64,
    pub longest_ticks: AtomicU64,
    /// The first stacks that ended a wait.
    pub releases: [Release; 4],
}

#[repr(C)]
pub struct Release {
    pub stack: AtomicU32,
    pub waits: AtomicU32,
    pub ticks: AtomicU64,
}

impl Tally {
    #[inline]
    pub fn key(&self) -> Option<Key> {
        let [address, waiter, object] = self.key.each_ref().map(|word| word.load(Relaxed));
        Some(Key {
            hook: *Hook::ALL.get(usize::from(waiter as u8))?,
            thread: (waiter >> 8) as u16,
            address,
            stack: (waiter >> 32) as u32,
            origin: (object >> 32) as u32,
            name: object as u32,
        })
    }
}

#[repr(C)]
pub struct Stack {
    /// How many tallies have it.
    pub(super) tallies: AtomicU32,
    pub(super) frames: [AtomicU64; MOST_FRAMES],
}

impl Stack {
    /// Innermost first.
    pub fn return_addresses(&self) -> impl Iterator<Item = u64> {
        self.frames.iter().map(|frame| frame.load(Relaxed)).take_while(|&address| address != 0)
    }
}

#[repr(C)]
pub struct Text(pub(super) [AtomicU8; Text::MOST_BYTES]);

impl Text {
    pub(super) const MOST_BYTES: usize = 1024;

    pub fn bytes(&self) -> impl Iterator<Item = u8> {
        self.0.iter().map(|byte| byte.load(Relaxed)).take_while(|&byte| byte != 0)
    }
}

/// A thread's place, which a later thread may take over. Only `cut_at` is written by others.
#[repr(C, align(64))]
pub struct Thread {
    /// 0 while the place is free.
    pub tid: AtomicI32,
    /// The text that the program named it with.
    pub name: AtomicU32,
    /// That of the wait that it is in, or 0.
    pub tally: AtomicU32,
    /// Whether that wait is now known to be asleep.
    pub is_asleep: AtomicU32,
    pub since: AtomicU64,
    /// When the parallel region ended at whose end it waits, or 0. It has been idle since.
    pub cut_at: AtomicU64,
    /// What recording has cost it.
    pub overhead_ticks: AtomicU64,
    pub(super) region: AtomicU32,
    pub(super) releaser: AtomicU32,
    pub(super) address: AtomicU64,
    pub(super) asleep_ticks: AtomicU64,
    pub(super) unwinding_ticks: AtomicU64,
    pub(super) next_forgotten: AtomicU32,
    /// The stack pointer of each of `remembered`.
    pub(super) anchors: [AtomicU64; REMEMBERED_STACKS],
    pub(super) remembered: [Remembered; REMEMBERED_STACKS],
}

/// Where a stack's return addresses were, in words above its anchor.
#[repr(C)]
pub(super) struct Remembered {
    pub stack: AtomicU32,
    pub offsets: [AtomicU32; MOST_FRAMES],
}

impl Thread {
    /// How long its wait has lasted at `now`.
    #[inline]
    pub fn waited(&self, now: u64) -> u64 {
        let end = Some(self.cut_at.load(Relaxed)).filter(|&cut| cut != 0).unwrap_or(now);
        end.saturating_sub(self.since.load(Relaxed))
    }
}

impl Recording {
    /// The places that have had a thread.
    pub fn threads(&self) -> &[Thread] {
        &self.threads[..(self.threads_used.load(Relaxed) as usize).min(MOST_THREADS)]
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn hooks_are_listed_in_the_order_of_their_numbers() {
        assert!(super::Hook::ALL.iter().enumerate().all(|(index, &hook)| hook as usize == index));
    }
}
