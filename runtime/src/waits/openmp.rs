//! What libgomp's and libomp's waits have in common.
//!
//! A worker's wait at the end of a region runs on, inside the runtime, until the next region
//! begins. So the thread that began the region marks where its workers' waits really ended.

use std::sync::atomic::Ordering::Relaxed;

use super::layout::Hook;
use super::notes;
use super::process::with_recorder;
use super::wait::releasing;
use crate::clock;

/// The thread that began a parallel region, and above its low half the stack that did.
#[derive(Clone, Copy)]
pub(super) struct Region(pub u32);

impl Region {
    pub fn begin() -> Self {
        let id = with_recorder(|recorder| recorder.stack() << 16 | (u32::from(recorder.index) + 1));
        Self(id.unwrap_or(0))
    }

    pub fn stack(self) -> u32 {
        self.0 >> 16
    }

    /// The calling thread has done its part, and waits for the others.
    pub fn arrive(self) {
        with_recorder(|recorder| {
            if self.0 != 0 && recorder.begin_at(Hook::OmpRegionEnd, 0, || self.stack()) {
                recorder.thread.region.store(self.0, Relaxed);
            }
        });
    }

    pub fn end(self) {
        with_recorder(|recorder| {
            let now = recorder.recording.clock.now();
            for thread in recorder.recording.threads() {
                if thread.region.load(Relaxed) == self.0 && thread.cut_at.load(Relaxed) == 0 {
                    thread.cut_at.store(now, Relaxed);
                }
            }
        });
        leave_region_end();
    }
}

pub(super) fn leave_region_end() {
    with_recorder(|recorder| recorder.end_for(Hook::OmpRegionEnd, 0, false));
}

/// A wait that is set aside while its thread runs a task. 0 for none.
pub(super) struct Suspended(pub u64);

impl Suspended {
    pub fn current() -> Self {
        let suspended = with_recorder(|recorder| {
            let thread = recorder.thread;
            let (tally, region) = (thread.tally.load(Relaxed), thread.region.load(Relaxed));
            recorder.end();
            u64::from(region) << 32 | u64::from(tally)
        });
        Self(suspended.unwrap_or(0))
    }

    pub fn resume(self) {
        if self.0 != 0 {
            with_recorder(|recorder| {
                // The waits that run tasks have no address.
                recorder.thread.address.store(0, Relaxed);
                recorder.resume(self.0 as u32, (self.0 >> 32) as u32, clock::ticks());
            });
        }
    }
}

/// A critical section cannot be tried, so its users are counted. Returns whether there are others.
#[inline]
pub(super) fn approach(section: u64) -> bool {
    notes::cell(section).users.fetch_add(1, Relaxed) != 0
}

#[inline]
pub(super) fn depart(section: u64) {
    if notes::cell(section).users.fetch_sub(1, Relaxed) > 1 {
        releasing(section);
    }
}
