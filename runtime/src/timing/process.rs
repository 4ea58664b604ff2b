//! Gives each thread a recording, mapped from a file in Advisor's folder.

use std::cell::Cell;
use std::ffi::c_int;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::{Mutex, OnceLock};

use super::preemption::Reading;
use super::thread::Thread;
use super::{DIR, LONGEST_STRIDE, Recording, SKIP_RECURSION, clock};
use crate::mark::{SITE_BEGIN, SITE_END, TASK_BEGIN, TASK_END};
use crate::system::{keeping_errno, mmap, pthread_atfork};

const NOT_RECORDING: *mut Thread = std::ptr::dangling_mut();

thread_local! {
    static THIS_THREAD: Cell<*mut Thread> = const { Cell::new(null_mut()) };
    static RETIREMENT: Retirement = const { Retirement };
}

/// The process and the address of each `Thread` that has ended, for a later thread to go on with.
static RETIRED: Mutex<Vec<(u32, usize)>> = Mutex::new(Vec::new());

struct Retirement;

impl Drop for Retirement {
    fn drop(&mut self) {
        note_peak_memory();
        let pointer = THIS_THREAD.get();
        // SAFETY: any other value is this thread's own `Thread`.
        let Some(thread) = (unsafe { recording_thread(pointer) }) else { return };
        thread.counter = null_mut();
        thread.reading = Reading::NONE;
        if let (true, Ok(mut retired)) = (thread.recording.frames.is_empty(), RETIRED.try_lock()) {
            THIS_THREAD.set(null_mut());
            retired.push((std::process::id(), pointer as usize));
        }
    }
}

/// # Safety
/// `pointer` comes from [`THIS_THREAD`].
unsafe fn recording_thread<'a>(pointer: *mut Thread) -> Option<&'a mut Thread> {
    // SAFETY: a `Thread` is never freed.
    if pointer == NOT_RECORDING { None } else { unsafe { pointer.as_mut() } }
}

/// Null when nothing is recorded.
#[inline]
pub(super) fn this_thread() -> *mut Thread {
    match THIS_THREAD.get() {
        pointer if pointer.is_null() => keeping_errno(start_thread),
        pointer if pointer == NOT_RECORDING => null_mut(),
        pointer => pointer,
    }
}

#[cold]
fn start_thread() -> *mut Thread {
    // An allocator may be annotated too.
    THIS_THREAD.set(NOT_RECORDING);
    let retired = RETIRED.try_lock().ok().and_then(|mut retired| retired.pop());
    let own = retired.filter(|&(process, _)| process == std::process::id());
    let thread = own.map(|(_, address)| address as *mut Thread).or_else(new_thread);
    let _ = RETIREMENT.try_with(|_| ());
    THIS_THREAD.set(thread.unwrap_or(NOT_RECORDING));
    thread.unwrap_or(null_mut())
}

fn new_thread() -> Option<*mut Thread> {
    static MARKER_COST: OnceLock<u64> = OnceLock::new();
    let start = clock::ticks();
    let dir = std::env::var_os(DIR)?;
    let file =
        File::create_new(Path::new(&dir).join(format!("{}-{start}", std::process::id()))).ok()?;
    file.set_len(size_of::<Recording>() as u64).ok()?;
    let mut thread = Thread::new(map(Some(&file))?);
    thread.skips_recursion = std::env::var_os(SKIP_RECURSION).is_some();
    if let Some(longest) = std::env::var(LONGEST_STRIDE).ok().and_then(|text| text.parse().ok()) {
        thread.recording.longest_stride = longest;
    }
    thread.marker_cost = *MARKER_COST.get_or_init(|| {
        // SAFETY: this library is never unloaded.
        unsafe { pthread_atfork(None, None, Some(forget_parent)) };
        marker_cost()
    });
    thread.recording.totals.marker_ticks = clock::ticks().saturating_sub(start);
    Some(Box::into_raw(Box::new(thread)))
}

fn map(file: Option<&File>) -> Option<&'static mut Recording> {
    const READ_AND_WRITE: c_int = 3;
    const SHARED: c_int = 1;
    const PRIVATE_AND_ANONYMOUS: c_int = 0x22;
    let (flags, descriptor) =
        file.map_or((PRIVATE_AND_ANONYMOUS, -1), |file| (SHARED, file.as_raw_fd()));
    // SAFETY: the mapping is new, large enough and never unmapped, and zeroes are a `Recording`.
    unsafe {
        let address =
            mmap(null_mut(), size_of::<Recording>(), READ_AND_WRITE, flags, descriptor, 0);
        (address as isize != -1).then(|| &mut *address.cast())
    }
}

/// Times the markers of an empty task, in a recording that nobody reads.
fn marker_cost() -> u64 {
    const ROUNDS: u64 = 32;
    let Some(mut thread) = map(None).map(Thread::new) else { return 0 };
    let round = |_| {
        let start = clock::ticks();
        for _ in 0..ROUNDS {
            for kind in [SITE_BEGIN, TASK_BEGIN, TASK_END, SITE_END] {
                // SAFETY: null is allowed for the strings.
                unsafe { thread.mark(std::hint::black_box(kind), 0, 0, 0) };
            }
        }
        clock::ticks().saturating_sub(start) / (4 * ROUNDS)
    };
    (0..8).map(round).min().unwrap_or(0)
}

/// A forked child must not write to its parent's recording.
extern "C" fn forget_parent() {
    THIS_THREAD.set(null_mut());
}

/// Thread-local destructors also run in the thread that calls `exit`.
fn note_peak_memory() {
    let peak = || -> Option<u64> {
        let status = fs::read_to_string("/proc/self/status").ok()?;
        status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
    };
    // SAFETY: the pointer is this thread's.
    if let Some(thread) = unsafe { recording_thread(THIS_THREAD.get()) } {
        thread.recording.totals.peak_kilobytes = peak().unwrap_or(0);
    }
}
