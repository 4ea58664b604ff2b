//! Begins and ends a thread's wait. A wait within another is part of the outer one.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};

use super::layout::{Hook, Key, MOST_TALLIES, Tally};
use super::notes::{self, Birth};
use super::process::{Recorder, with_recorder};
use super::table::hash;
use crate::clock;

/// Beyond this many tallies, a stack's objects are no longer told apart.
const TALLIES_PER_STACK: u32 = 2048;

/// For a counter that only one thread writes.
#[inline]
pub(super) fn add(counter: &AtomicU64, amount: u64) {
    counter.store(counter.load(Relaxed).wrapping_add(amount), Relaxed);
}

/// Times `call` as a wait for `address`. It returns its result, and whether a release ended it.
#[inline]
pub(super) fn timed<R>(hook: Hook, address: u64, call: impl FnOnce() -> (R, bool)) -> R {
    let entered = with_recorder(|recorder| {
        let is_outermost = recorder.begin(hook, address);
        recorder.thread.is_asleep.store(hook.sleeps().into(), Relaxed);
        (is_outermost, if is_outermost { 0 } else { recorder.recording.clock.now() })
    });
    let Some((is_outermost, start)) = entered else { return call().0 };
    let (result, was_released) = call();
    with_recorder(|recorder| {
        let thread = recorder.thread;
        thread.is_asleep.store(0, Relaxed);
        if was_released && let stack @ 1.. = notes::releaser(address) {
            thread.releaser.store(stack, Relaxed);
        }
        if is_outermost {
            recorder.end();
        } else if hook.sleeps() {
            add(&thread.asleep_ticks, recorder.recording.clock.now().saturating_sub(start));
        }
    });
    result
}

/// As [`timed`], for an object whose releases go through [`releasing_if_awaited`].
#[inline]
pub(super) fn announced<R>(hook: Hook, address: u64, call: impl FnOnce() -> (R, bool)) -> R {
    let waiters = &notes::cell(address).waiters;
    waiters.fetch_add(1, Relaxed);
    let result = timed(hook, address, call);
    waiters.fetch_sub(1, Relaxed);
    result
}

/// Tells the object's waiters who is about to release it.
#[inline(never)]
pub(super) fn releasing(address: u64) {
    with_recorder(|recorder| notes::set_releaser(address, recorder.stack()));
}

#[inline]
pub(super) fn releasing_if_awaited(address: u64) {
    if notes::cell(address).waiters.load(Relaxed) != 0 {
        releasing(address);
    }
}

impl Recorder {
    /// Returns false if the thread is already in a wait.
    #[inline]
    pub(super) fn begin(self, hook: Hook, address: u64) -> bool {
        self.begin_at(hook, address, || self.stack())
    }

    #[inline]
    pub(super) fn begin_at(self, hook: Hook, address: u64, stack: impl FnOnce() -> u32) -> bool {
        if self.thread.tally.load(Relaxed) != 0 {
            return false;
        }
        let start = clock::ticks();
        let Birth { origin, name } = Birth::of(address);
        let id =
            self.tally(Key { hook, thread: self.index, address, stack: stack(), origin, name });
        let Some(tally) = self.recording.tallies.get(id) else { return false };
        add(&tally.waits, u64::from(!self.recording.clock.is_paused()));
        self.thread.address.store(address, Relaxed);
        self.resume(id, 0, start);
        // Ending a wait, and noting its release, take about as long again.
        add(&self.thread.overhead_ticks, 2 * clock::ticks().saturating_sub(start));
        true
    }

    /// Goes on with a wait that [`Self::end`] interrupted.
    #[inline]
    pub(super) fn resume(self, tally: u32, region: u32, ticks: u64) {
        self.thread.since.store(self.recording.clock.at(ticks), Relaxed);
        self.thread.cut_at.store(0, Relaxed);
        self.thread.region.store(region, Relaxed);
        self.thread.releaser.store(0, Relaxed);
        self.thread.asleep_ticks.store(0, Relaxed);
        self.thread.tally.store(tally, Release);
    }

    /// How the wait that the thread is in was seen.
    #[inline]
    pub(super) fn current_hook(self) -> Option<Hook> {
        Some(self.recording.tallies.get(self.thread.tally.load(Relaxed))?.key()?.hook)
    }

    /// Ends the wait if it is this one.
    #[inline]
    pub(super) fn end_for(self, hook: Hook, address: u64, was_released: bool) {
        if self.current_hook() == Some(hook) && self.thread.address.load(Relaxed) == address {
            let releaser = if was_released { notes::releaser(address) } else { 0 };
            self.thread.releaser.store(releaser, Relaxed);
            self.end();
        }
    }

    #[inline]
    pub(super) fn end(self) {
        let thread = self.thread;
        let Some(tally) = self.recording.tallies.get(thread.tally.load(Relaxed)) else { return };
        thread.tally.store(0, Relaxed);
        thread.region.store(0, Relaxed);
        let ticks = thread.waited(self.recording.clock.now());
        tally.add_time(ticks);
        add(&tally.asleep_ticks, thread.asleep_ticks.load(Relaxed).min(ticks));
        let releaser = thread.releaser.load(Relaxed);
        let release =
            tally.releases.iter().find(|it| [0, releaser].contains(&it.stack.load(Relaxed)));
        if let Some(release) = release.filter(|_| releaser != 0 && ticks != 0) {
            release.stack.store(releaser, Relaxed);
            release.waits.store(release.waits.load(Relaxed).saturating_add(1), Relaxed);
            add(&release.ticks, ticks);
        }
    }

    /// As the table fills, ever less of the key is kept. 0 if there is no room at all.
    #[inline]
    pub(super) fn tally(self, key: Key) -> u32 {
        let tallies = &self.recording.tallies;
        let words = key.words();
        let is_it = |tally: &Tally| tally.key.iter().map(|word| word.load(Relaxed)).eq(words);
        tallies.find(hash(words), is_it).unwrap_or_else(|place| self.new_tally(key, place))
    }

    #[cold]
    fn new_tally(self, key: Key, place: usize) -> u32 {
        let (tallies, stack) = (&self.recording.tallies, self.recording.stacks.get(key.stack));
        let is_crowded = tallies.used() > MOST_TALLIES / 2
            || stack.is_some_and(|stack| stack.tallies.load(Relaxed) >= TALLIES_PER_STACK);
        if is_crowded && ![0, Key::MANY].contains(&key.address) {
            return self.tally(Key { address: Key::MANY, ..key });
        }
        let id = tallies.add(place, |tally| {
            tally.key.iter().zip(key.words()).for_each(|(word, it)| word.store(it, Relaxed));
            stack.map(|stack| stack.tallies.fetch_add(1, Relaxed));
        });
        self.recording.dropped.fetch_add(u64::from(id == 0), Relaxed);
        id
    }
}

impl Tally {
    #[inline]
    pub(super) fn add_time(&self, ticks: u64) {
        add(&self.ticks, ticks);
        self.longest_ticks.store(self.longest_ticks.load(Relaxed).max(ticks), Relaxed);
    }
}
