//! One thread's markers: reads the clock and the program's strings, and calls the recording.

use std::ffi::CStr;

use super::layout::{Frame, Recording};
use super::locks::Locks;
use super::preemption::{Reading, WORTH_CHECKING};
use super::{COUNTED_ITERATION, DEPTH_BITS, GUARD_END, GUARD_STRIDE, clock};
use crate::mark::*;

/// What `SITE_BEGIN` returns for an instance that is skipped, and for one that is ignored.
const SKIPPED: usize = 0;
const IGNORED: usize = usize::MAX;
const NO_MORE_STRIDES: usize = usize::MAX;
const CACHED_SITES: usize = 64;

pub(super) struct Thread {
    pub recording: &'static mut Recording,
    pub skips_recursion: bool,
    /// What a marker that reads the clock takes.
    pub marker_cost: u64,
    latest: u64,
    pub reading: Reading,
    /// The program's own copy of the recording's countdown, or null.
    pub counter: *mut usize,
    /// Whether each `DISABLE_PUSH` in force stops the clock.
    disabled: Vec<bool>,
    locks: Locks,
    /// Markers' arguments, and the sites that they name.
    sites: [([usize; 3], usize); CACHED_SITES],
}

/// # Safety
/// `address` is 0 or that of a C string which outlives the result.
unsafe fn text<'a>(address: usize) -> &'a [u8] {
    // SAFETY: as the caller promises.
    if address == 0 { b"" } else { unsafe { CStr::from_ptr(address as *const _) }.to_bytes() }
}

impl Thread {
    pub fn new(recording: &'static mut Recording) -> Self {
        recording.longest_stride = super::DEFAULT_LONGEST_STRIDE;
        Self {
            recording,
            skips_recursion: false,
            marker_cost: 0,
            latest: 0,
            reading: Reading::now(),
            counter: std::ptr::null_mut(),
            disabled: Vec::new(),
            locks: Locks::new(),
            sites: [([usize::MAX; 3], 0); CACHED_SITES],
        }
    }

    /// The time as if there were no markers.
    fn now(&mut self) -> u64 {
        let previous = std::mem::replace(&mut self.recording.totals.last, clock::ticks());
        let passed = self.recording.totals.last.saturating_sub(previous);
        if passed > WORTH_CHECKING {
            self.discount_preemption(passed);
        }
        let totals = &mut self.recording.totals;
        let now = totals.last.saturating_sub(totals.excluded_ticks());
        // Never take off more than has passed.
        totals.marker_ticks =
            totals.marker_ticks.saturating_sub(self.latest.saturating_sub(now)) + self.marker_cost;
        self.latest = self.latest.max(now);
        self.latest
    }

    #[cold]
    fn discount_preemption(&mut self, at_most: u64) {
        let earlier = std::mem::replace(&mut self.reading, Reading::now());
        self.recording.totals.preempted_ticks +=
            self.reading.ticks_lost_since(&earlier).min(at_most);
        self.discount();
    }

    /// Takes the time since the last clock reading off the program's.
    fn discount(&mut self) {
        let totals = &mut self.recording.totals;
        let previous = std::mem::replace(&mut totals.last, clock::ticks());
        totals.marker_ticks += totals.last.saturating_sub(previous);
    }

    /// # Safety
    /// As for [`super::advisor_mark_1`].
    #[inline]
    pub unsafe fn mark(&mut self, kind: usize, a: usize, b: usize, c: usize) -> usize {
        if kind == ITERATION_TASK
            && self.recording.countdown > 1
            && self.counter.is_null()
            && self.disabled.is_empty()
        {
            self.recording.countdown -= 1;
            return 0;
        }
        // SAFETY: the caller vouches for the arguments, and so for the counter of this thread.
        unsafe {
            if let Some(counter) = self.counter.as_mut().filter(|_| self.disabled.is_empty()) {
                self.recording.countdown = std::mem::take(counter) as u64;
            }
            if kind == COUNTED_ITERATION {
                self.counter = a as *mut usize;
            }
            let result = self.dispatch(kind, a, b, c);
            if let Some(counter) = self.counter.as_mut().filter(|_| self.disabled.is_empty()) {
                *counter = self.recording.countdown as usize;
            }
            result
        }
    }

    /// # Safety
    /// As for [`super::advisor_mark_1`].
    #[inline(never)]
    unsafe fn dispatch(&mut self, kind: usize, a: usize, b: usize, c: usize) -> usize {
        match kind {
            DISABLE_PUSH => self.set_disabled(|disabled| disabled.push(a == 1)),
            DISABLE_POP => self.set_disabled(|disabled| _ = disabled.pop()),
            SITE_BEGIN if !self.disabled.is_empty() => return IGNORED,
            // SAFETY: `a` and `b` are C strings.
            SITE_BEGIN => return unsafe { self.begin_site([a, b, c]) },
            GUARD_STRIDE => return self.next_stride(a % (1 << DEPTH_BITS)),
            GUARD_END if a == SKIPPED => _ = self.recording.ends_skipped(),
            GUARD_END if a != IGNORED => self.end_site(a % (1 << DEPTH_BITS), Some(b as u64)),
            _ if !self.disabled.is_empty() => {}
            SITE_END | TASK_END if self.recording.ends_skipped() => {}
            SITE_END => {
                let is_implicit = |frame: &Frame| frame.flags & super::layout::Entry::IMPLICIT != 0;
                let innermost = self.recording.frames.iter().rposition(|frame| !is_implicit(frame));
                self.end_site(innermost.map_or(IGNORED, |index| index + 1), None);
            }
            ITERATION_TASK | COUNTED_ITERATION if self.recording.countdown > 1 => {
                self.recording.countdown -= 1
            }
            ITERATION_TASK | COUNTED_ITERATION => {
                let now = self.now();
                self.recording.mark_iteration(now);
            }
            TASK_BEGIN => {
                let now = self.now();
                self.recording.begin_task((a ^ c.rotate_left(48)) as u64, now);
            }
            TASK_END => {
                let now = self.now();
                self.recording.end_task(now);
            }
            LOCK_ACQUIRE if self.locks.acquire(a as u64, b, c) => {
                let now = self.now();
                self.locks.start(self.recording, now);
            }
            // SAFETY: the file that came with the lock is a static C string.
            LOCK_RELEASE => unsafe { self.release(a as u64) },
            _ => {}
        }
        0
    }

    fn set_disabled(&mut self, change: impl FnOnce(&mut Vec<bool>)) {
        change(&mut self.disabled);
        let totals = &mut self.recording.totals;
        match (self.disabled.contains(&true), totals.paused_since) {
            (true, 0) => totals.paused_since = clock::ticks(),
            (false, since @ 1..) => {
                totals.paused_ticks += clock::ticks().saturating_sub(since);
                totals.paused_since = 0;
                self.reading = Reading::now();
            }
            _ => {}
        }
    }

    /// # Safety
    /// The first two arguments are C strings.
    unsafe fn begin_site(&mut self, arguments: [usize; 3]) -> usize {
        let slot = (arguments[0] ^ arguments[2]) % CACHED_SITES;
        if self.sites[slot].0 != arguments {
            self.now();
            // SAFETY: as the caller promises.
            let (name, file) = unsafe { (text(arguments[0]), text(arguments[1])) };
            self.sites[slot] = (arguments, self.find_site(name, file, arguments[2] as u64));
            self.discount();
        }
        let site = self.sites[slot].1;
        let is_skipped = self
            .recording
            .sites
            .get(site)
            .map(|site| self.skips_recursion && site.open_instances > 0);
        if is_skipped == Some(false) {
            let now = self.now();
            let totals = &mut self.recording.totals;
            totals.first = if totals.first == 0 { totals.last } else { totals.first };
            if let Some(depth) = self.recording.begin_instance(site, 0, now) {
                return depth | (self.recording.begin_first_stride_early() as usize) << DEPTH_BITS;
            }
        }
        self.recording.totals.dropped += u64::from(is_skipped != Some(true));
        self.recording.totals.marker_ticks += self.marker_cost / 4;
        self.recording.skip();
        SKIPPED
    }

    /// An index beyond the sites if there is no room.
    #[cold]
    fn find_site(&mut self, name: &[u8], file: &[u8], line: u64) -> usize {
        let sites = &mut self.recording.sites;
        let known = sites.iter().position(|site| {
            site.place.line == line && site.place.file.holds(file) && site.name.holds(name)
        });
        known.unwrap_or_else(|| {
            let index = sites.len();
            if let Some(site) = sites.grow() {
                site.name.set(name);
                site.place.file.set(file);
                site.place.line = line;
            }
            index
        })
    }

    fn next_stride(&mut self, depth: usize) -> usize {
        if depth == SKIPPED || depth > self.recording.frames.len() {
            return NO_MORE_STRIDES;
        }
        let now = self.now();
        self.recording.unwind_to(depth, now);
        self.recording.begin_stride(Frame::GUARDED_STRIDE, now) as usize
    }

    fn end_site(&mut self, depth: usize, left: Option<u64>) {
        if depth > self.recording.frames.len() {
            self.recording.totals.unbalanced += 1;
            return;
        }
        let now = self.now();
        self.recording.unwind_to(depth, now);
        if self.recording.end_instance(left, now) {
            self.discount();
        }
    }

    /// # Safety
    /// The file that `LOCK_ACQUIRE` gave is still a C string.
    unsafe fn release(&mut self, lock: u64) {
        let Some(hold) = self.locks.release(lock) else {
            self.recording.totals.unbalanced += 1;
            return;
        };
        if !hold.is_timed() {
            return;
        }
        let now = self.now();
        let ticks = self.locks.record(&hold, self.recording, now);
        let Some(frame) = self.recording.frames.last() else { return };
        let site = &mut self.recording.sites[frame.site];
        if ticks >= site.longest_hold {
            site.longest_hold = ticks + 1;
            // SAFETY: as the caller promises.
            site.lock_place.file.set(unsafe { text(hold.file) });
            site.lock_place.line = hold.line as u64;
        }
    }
}
