//! Gives the process a recording at its first wait, and each thread a place in it.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, compiler_fence};

use super::MAPS_SUFFIX;
use super::layout::{MOST_THREADS, Recording, Thread};
use crate::clock;
use crate::system::{each_object, gettid, keeping_errno, map_shared, pthread_atfork};

unsafe extern "C" {
    fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    fn pthread_key_create(key: *mut u32, destructor: extern "C" fn(*mut c_void)) -> c_int;
    fn pthread_setspecific(key: u32, value: *const c_void) -> c_int;
    fn pthread_setcancelstate(state: c_int, previous: *mut c_int) -> c_int;
}

const READ_ONLY: c_int = 0;
/// `O_RDWR | O_CREAT | O_APPEND`.
const CREATE: c_int = 0o2102;

static RECORDING: AtomicPtr<Recording> = AtomicPtr::new(null_mut());
/// That of the process from which this one was forked, whose stacks and texts the notes refer to.
static INHERITED: AtomicPtr<Recording> = AtomicPtr::new(null_mut());
/// The ticks in the recording's name. Whoever sets them makes the recording.
static STARTED_AT: AtomicU64 = AtomicU64::new(0);
static DIR: AtomicPtr<c_char> = AtomicPtr::new(null_mut());
static EXIT_KEY: AtomicU32 = AtomicU32::new(0);
/// How many objects had been loaded when the maps were last saved.
static SAVED_LOADS: AtomicU64 = AtomicU64::new(0);
/// Nothing is recorded before the constructor has run, or after the program has detached.
pub(super) static IS_ON: AtomicBool = AtomicBool::new(false);

thread_local! {
    static THIS_THREAD: Cell<Option<Recorder>> = const { Cell::new(None) };
    static IS_BUSY: Cell<bool> = const { Cell::new(false) };
}

/// A thread's handle on the recording.
#[derive(Clone, Copy)]
pub(super) struct Recorder {
    pub recording: &'static Recording,
    pub thread: &'static Thread,
    pub index: u16,
}

#[cfg_attr(advisor_role = "waits", unsafe(link_section = ".init_array"))]
#[used]
static CONSTRUCTOR: extern "C" fn() = start;

extern "C" fn start() {
    // The program may clear its environment before it first waits.
    let dir = std::env::var_os(super::DIR).map(std::os::unix::ffi::OsStringExt::into_vec);
    let Some(dir) = dir.and_then(|dir| std::ffi::CString::new(dir).ok()) else { return };
    DIR.store(dir.into_raw(), Relaxed);
    // SAFETY: the key has room for its number, and this library is never unloaded.
    let is_ready = unsafe {
        pthread_key_create(EXIT_KEY.as_ptr(), leave) == 0
            && pthread_atfork(None, None, Some(forget_parent)) == 0
    };
    IS_ON.store(is_ready, Release);
}

/// Calls `record`, unless nothing is recorded or this thread is already inside the runtime.
#[inline]
pub(super) fn with_recorder<R>(record: impl FnOnce(Recorder) -> R) -> Option<R> {
    if !IS_ON.load(Relaxed) || IS_BUSY.replace(true) {
        return None;
    }
    // A signal handler must see the flag before any of the changes that it guards.
    compiler_fence(AcqRel);
    let result = THIS_THREAD.get().or_else(enter).map(record);
    compiler_fence(AcqRel);
    IS_BUSY.set(false);
    result
}

#[cold]
fn enter() -> Option<Recorder> {
    let recording = recording()?;
    let tid = gettid();
    let is_claimed = |thread: &Thread| {
        thread.tid.load(Relaxed) == 0
            && thread.tid.compare_exchange(0, tid, AcqRel, Relaxed).is_ok()
    };
    let has_room = recording.threads[MOST_THREADS - 1].tid.load(Relaxed) == 0;
    let index = recording.threads.iter().take_while(|_| has_room).position(is_claimed)?;
    recording.threads_used.fetch_max(index as u32 + 1, Relaxed);
    let recorder = Recorder { recording, thread: &recording.threads[index], index: index as u16 };
    THIS_THREAD.set(Some(recorder));
    // SAFETY: the key exists, and its value is only ever compared with null.
    unsafe { pthread_setspecific(EXIT_KEY.load(Relaxed), std::ptr::dangling()) };
    Some(recorder)
}

/// A thread that was cancelled, or a pool's worker, ends with its wait still open.
extern "C" fn leave(_: *mut c_void) {
    if let Some(recorder) = THIS_THREAD.take() {
        recorder.end();
        recorder.thread.name.store(0, Relaxed);
        recorder.thread.tid.store(0, Release);
    }
}

extern "C" fn forget_parent() {
    THIS_THREAD.set(None);
    let parents = RECORDING.swap(null_mut(), Relaxed);
    if !parents.is_null() {
        INHERITED.store(parents, Relaxed);
    }
    STARTED_AT.store(0, Relaxed);
    SAVED_LOADS.store(0, Relaxed);
}

fn recording() -> Option<&'static Recording> {
    const PATIENCE: u64 = 100_000 * clock::TICKS_PER_MICROSECOND;
    let now = clock::ticks();
    if STARTED_AT.compare_exchange(0, now, AcqRel, Acquire).is_ok() {
        match undisturbing(create) {
            Some(new) => RECORDING.store(std::ptr::from_ref(new).cast_mut(), Release),
            None => IS_ON.store(false, Relaxed),
        }
    }
    loop {
        // SAFETY: a recording is never unmapped.
        let found = unsafe { RECORDING.load(Acquire).as_ref() };
        if found.is_some() || !IS_ON.load(Relaxed) || clock::ticks() > now + PATIENCE {
            return found;
        }
        std::thread::yield_now();
    }
}

fn create() -> Option<&'static Recording> {
    let file = open_own("")?;
    file.set_len(size_of::<Recording>() as u64).ok()?;
    // SAFETY: the mapping is large enough and never unmapped, and zeroes are a `Recording`.
    let new = unsafe {
        map_shared(file.as_raw_fd(), size_of::<Recording>())?.cast::<Recording>().as_ref()
    };
    // SAFETY: as for this process's own.
    if let Some(parents) = unsafe { INHERITED.load(Relaxed).as_ref() } {
        new.stacks.inherit(&parents.stacks, |to, from| {
            to.frames.iter().zip(from.return_addresses()).for_each(|(to, it)| to.store(it, Relaxed))
        });
        new.texts.inherit(&parents.texts, |to, from| {
            to.0.iter().zip(from.bytes()).for_each(|(to, it)| to.store(it, Relaxed))
        });
    }
    save_maps();
    Some(new)
}

/// Lets Advisor tell which files a stack's addresses were in, however soon the process ends.
pub(super) fn save_maps() {
    let mut loads = 0;
    each_object(|object| {
        loads = object.loads;
        false
    });
    let save = || {
        let (mut maps, mut copy) =
            (open_path(c"/proc/self/maps", READ_ONLY)?, open_own(MAPS_SUFFIX)?);
        let mut buffer = [0; 1024];
        while let length @ 1.. = maps.read(&mut buffer).ok()? {
            copy.write_all(&buffer[..length]).ok()?;
        }
        Some(())
    };
    static IS_SAVING: AtomicBool = AtomicBool::new(false);
    if SAVED_LOADS.load(Relaxed) != loads && !IS_SAVING.swap(true, Acquire) {
        SAVED_LOADS.store(loads, Relaxed);
        undisturbing(save);
        IS_SAVING.store(false, Release);
    }
}

/// Calls libc without touching `errno` or acting on a cancellation.
pub(super) fn undisturbing<R>(call: impl FnOnce() -> R) -> R {
    const DISABLED: c_int = 1;
    let mut state = 0;
    // SAFETY: the first call fills `state`, and the second may be given null.
    unsafe {
        pthread_setcancelstate(DISABLED, &mut state);
        let result = keeping_errno(call);
        pthread_setcancelstate(state, null_mut());
        result
    }
}

fn open_own(suffix: &str) -> Option<File> {
    let mut path = [0; 1024];
    let mut rest = &mut path[..];
    // SAFETY: the constructor stored a C string that is never freed.
    rest.write_all(unsafe { CStr::from_ptr(DIR.load(Relaxed)) }.to_bytes()).ok()?;
    write!(rest, "/{}-{}{suffix}", std::process::id(), STARTED_AT.load(Relaxed)).ok()?;
    open_path(CStr::from_bytes_until_nul(&path).ok()?, CREATE)
}

/// `File::open` would allocate for a long path.
pub(super) fn open_path(path: &CStr, flags: c_int) -> Option<File> {
    const CLOSE_ON_EXEC: c_int = 0o2000000;
    // SAFETY: `path` is a C string, and nothing else owns a new descriptor.
    unsafe {
        let descriptor = open(path.as_ptr(), flags | CLOSE_ON_EXEC, 0o600);
        (descriptor >= 0).then(|| File::from_raw_fd(descriptor))
    }
}

pub(super) fn started_at() -> u64 {
    STARTED_AT.load(Relaxed)
}
