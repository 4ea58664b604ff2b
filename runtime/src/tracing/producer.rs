//! Hands full chunks to Advisor, and waits for its answers.
//!
//! This runs between two instructions of the program, so it calls nothing that could change
//! `errno` unnoticed or touch more than the SSE registers.

use std::ffi::c_int;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::protocol::{CHUNK_FULL, CHUNKS, Control, chunk_start, event};
use super::skipping::COUNTING_THREADS;
use crate::system::keeping_errno;

unsafe extern "C" {
    safe fn kill(process: c_int, signal: c_int) -> c_int;
    safe fn _exit(status: c_int) -> !;
}

impl Control {
    fn base(&self) -> u64 {
        std::ptr::from_ref(self) as u64
    }

    pub(super) fn append(&self, words: [u64; 3]) {
        let cursor = self.cursor.load(Relaxed);
        // SAFETY: the cursor is in the ring, and the gap after a chunk has room for the last
        // block's events and a request.
        unsafe { (cursor as *mut [u64; 3]).write(words) };
        self.cursor.store(cursor + 24, Relaxed);
    }

    pub(super) fn effect(&self, kind: u64, address: usize, length: usize) {
        if address != 0 {
            self.append([kind, address as u64, length as u64]);
        }
    }

    pub(super) fn start_chunk(&self) {
        self.cursor.store(self.base() + chunk_start(self.published.get()) as u64, Relaxed);
    }

    /// Publishes the current chunk, and waits until at most `backlog` are unread.
    fn publish(&self, backlog: u32) {
        let number = self.published.get();
        let length = self.cursor.load(Relaxed) - self.base() - chunk_start(number) as u64;
        self.lengths[number as usize % CHUNKS].store(length as u32, Relaxed);
        self.published.raise();
        self.start_chunk();
        loop {
            let consumed = self.consumed.get();
            if number.wrapping_add(1).wrapping_sub(consumed) <= backlog {
                return;
            }
            let advisor = self.advisor.load(Relaxed) as c_int;
            if !self.consumed.wait_beyond(consumed) && (advisor == 0 || kill(advisor, 0) != 0) {
                // Only Advisor knows the way back to native code.
                _exit(125);
            }
        }
    }
}

/// Serves the request of translated code, and leaves in `target` where it is to go on.
pub(super) extern "C" fn serve(control: &Control) {
    keeping_errno(|| {
        let request = control.request.load(Relaxed);
        let is_released = control.released.load(SeqCst) > control.entries.load(Relaxed);
        if request & CHUNK_FULL != 0 && !is_released {
            // The last event may reach into the next chunk, so that one must be free too.
            control.publish(CHUNKS as u32 - 2);
            control.target.store(control.base() + request / 2, Relaxed);
        } else {
            control.append([event::REQUEST, request, control.target.load(Relaxed)]);
            control.publish(0);
            // So that the next mark, of whatever kind, takes up the count.
            COUNTING_THREADS.fetch_add(control.skip.is_asked.load(SeqCst), Relaxed);
        }
    });
}
