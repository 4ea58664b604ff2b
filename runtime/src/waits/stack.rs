//! The calling thread's stack, as a number.
//!
//! Unwinding takes microseconds, so it is done once for each stack. Afterwards the stack is known
//! by its stack pointer, and by its return addresses still being where they were found.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;

use super::layout::{MOST_FRAMES, REMEMBERED_STACKS, Remembered};
use super::process::{Recorder, save_maps};
use super::table::hash;
use super::wait::add;
use crate::clock;
use crate::system::keeping_errno;

/// A thread that has spent over one part in this many of its time unwinding takes short stacks.
const TIME_PER_UNWINDING: u64 = 50;
const FREE_TICKS: u64 = 2000 * clock::TICKS_PER_MICROSECOND;
const SHORT_STACK: usize = 8;
const WORD: usize = size_of::<usize>();
/// A return address is looked for no farther than this below its frame.
const FARTHEST_WORDS: usize = 4096;

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: extern "C" fn(*mut c_void, &mut Walk) -> c_int,
        walk: &mut Walk,
    ) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

#[repr(C)]
struct Walk {
    anchor: usize,
    /// The stack pointer of the frame before.
    floor: usize,
    most: usize,
    depth: usize,
    addresses: [u64; MOST_FRAMES],
    offsets: [u32; MOST_FRAMES],
}

impl Recorder {
    /// 0 if there is no room for it.
    #[inline(never)]
    pub(super) fn stack(self) -> u32 {
        let local = 0usize;
        let anchor = std::hint::black_box(&raw const local).expose_provenance();
        let candidates = self.thread.anchors.iter().zip(&self.thread.remembered);
        let mut candidates = candidates.filter(|(known, _)| known.load(Relaxed) == anchor as u64);
        let found = candidates.find(|(_, remembered)| self.is_still_there(remembered, anchor));
        let stack = found.map_or_else(|| self.unwind(anchor), |(_, it)| it.stack.load(Relaxed));
        std::hint::black_box(&local);
        stack
    }

    #[inline]
    fn is_still_there(self, remembered: &Remembered, anchor: usize) -> bool {
        let Some(stack) = self.recording.stacks.get(remembered.stack.load(Relaxed)) else {
            return true;
        };
        stack.return_addresses().zip(&remembered.offsets).all(|(address, offset)| {
            // SAFETY: every frame before this one matched, so this one is on the stack too.
            unsafe { word_at(anchor + offset.load(Relaxed) as usize * WORD) as u64 == address }
        })
    }

    #[cold]
    #[inline(never)]
    fn unwind(self, anchor: usize) -> u32 {
        let (thread, stacks, start) = (self.thread, &self.recording.stacks, clock::ticks());
        let allowed =
            FREE_TICKS + start.saturating_sub(super::process::started_at()) / TIME_PER_UNWINDING;
        let most =
            if thread.unwinding_ticks.load(Relaxed) < allowed { MOST_FRAMES } else { SHORT_STACK };
        let (addresses, offsets) = ([0; MOST_FRAMES], [0; MOST_FRAMES]);
        let mut walk = Walk { anchor, floor: anchor, most, depth: 0, addresses, offsets };
        // SAFETY: `visit` has the callback's signature, and `walk` outlives the call.
        keeping_errno(|| unsafe { _Unwind_Backtrace(visit, &mut walk) });

        let addresses = || walk.addresses[..walk.depth].iter().copied();
        let found =
            stacks.find(hash(addresses()), |known| known.return_addresses().eq(addresses()));
        let stack = found.unwrap_or_else(|place| {
            save_maps();
            stacks.add(place, |new| {
                new.frames.iter().zip(addresses()).for_each(|(frame, it)| frame.store(it, Relaxed))
            })
        });
        let place = thread.next_forgotten.fetch_add(1, Relaxed) as usize % REMEMBERED_STACKS;
        let remembered = &thread.remembered[place];
        remembered.offsets.iter().zip(walk.offsets).for_each(|(to, it)| to.store(it, Relaxed));
        remembered.stack.store(stack, Relaxed);
        thread.anchors[place].store(anchor as u64, Relaxed);
        add(&thread.unwinding_ticks, clock::ticks().saturating_sub(start));
        stack
    }
}

extern "C" fn visit(context: *mut c_void, walk: &mut Walk) -> c_int {
    const GO_ON: c_int = 0;
    const STOP: c_int = 4;
    // SAFETY: the unwinder passed the context. Its "CFA" is the frame's own stack pointer.
    let (address, top) = unsafe { (_Unwind_GetIP(context), _Unwind_GetCFA(context)) };
    if top <= walk.anchor && walk.depth == 0 {
        return GO_ON;
    }
    // It is the first word down on x86-64, and in the callee's frame elsewhere. A frame that is
    // farther than that from the one before may be on another stack.
    let is_near = top.wrapping_sub(walk.floor) / WORD <= FARTHEST_WORDS;
    let reach = if is_near { (top - walk.floor) / WORD } else { usize::from(top > walk.floor) };
    let mut slots = (1..=reach).map(|words| top - words * WORD);
    // SAFETY: the slot is between two frames of one stack, or just below a frame.
    let slot = slots.find(|&slot| unsafe { word_at(slot) } == address);
    let offset = slot.and_then(|slot| u32::try_from(slot.checked_sub(walk.anchor)? / WORD).ok());
    let Some(offset) = offset.filter(|_| address != 0) else { return STOP };
    (walk.addresses[walk.depth], walk.offsets[walk.depth]) = (address as u64, offset);
    (walk.floor, walk.depth) = (top, walk.depth + 1);
    if walk.depth < walk.most { GO_ON } else { STOP }
}

/// # Safety
/// `address` is aligned and on this thread's stack.
#[inline]
unsafe fn word_at(address: usize) -> usize {
    // SAFETY: as the caller promises.
    unsafe { std::ptr::with_exposed_provenance::<usize>(address).read_volatile() }
}
