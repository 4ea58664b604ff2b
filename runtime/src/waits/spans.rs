//! ITT's tasks and frames, with the domains and string handles that name them.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::null;
use std::sync::Mutex;

use super::layout::{Hook, Key};
use super::notes;
use super::process::{Recorder, with_recorder};
use super::table::hash;
use super::wait::add;
use crate::itt_binding::text;

const DEEPEST_TASK: usize = 128;

#[repr(C)]
#[derive(Clone, Copy)]
struct Id([u64; 3]);

/// The static part makes these too, and the program's macros read `flags`.
#[repr(C)]
struct Domain {
    flags: c_int,
    name: *const c_char,
    _reserved: [usize; 4],
}

#[repr(C)]
struct StringHandle {
    name: *const c_char,
    _reserved: [usize; 4],
}

thread_local! {
    /// The tally and the start of each task that is open.
    static TASKS: [Cell<(u32, u64)>; DEEPEST_TASK] = const { [const { Cell::new((0, 0)) }; _] };
    static TASK_DEPTH: Cell<usize> = const { Cell::new(0) };
}

type Handles = Mutex<BTreeMap<CString, usize>>;

pub(super) fn function(name: &str) -> Option<*const ()> {
    Some(match name {
        "domain_create" => domain_create as _,
        "string_handle_create" => string_handle_create as _,
        "task_begin" => task_begin as _,
        "task_begin_fn" => task_begin_fn as _,
        "task_end" => task_end as _,
        "task_begin_overlapped" => task_begin_overlapped as _,
        "task_end_overlapped" => task_end_overlapped as _,
        "frame_begin_v3" => frame_begin as _,
        "frame_end_v3" => frame_end as _,
        _ => return None,
    })
}

/// The same name gives the same handle. These are the only hooks that allocate, as ITT's own do.
fn interned<T>(
    known: &Handles,
    name: *const c_char,
    new: impl FnOnce(*const c_char) -> T,
) -> *const T {
    if name.is_null() {
        return null();
    }
    // SAFETY: the program passes a C string.
    let name = unsafe { CStr::from_ptr(name) };
    let mut known = known.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    let handle = known.get(name).copied().unwrap_or_else(|| {
        let handle = Box::into_raw(Box::new(new(name.to_owned().into_raw()))) as usize;
        known.insert(name.to_owned(), handle);
        handle
    });
    handle as *const T
}

extern "C" fn domain_create(name: *const c_char) -> *const Domain {
    static KNOWN: Handles = Mutex::new(BTreeMap::new());
    interned(&KNOWN, name, |name| Domain { flags: 1, name, _reserved: [0; 4] })
}

extern "C" fn string_handle_create(name: *const c_char) -> *const StringHandle {
    static KNOWN: Handles = Mutex::new(BTreeMap::new());
    interned(&KNOWN, name, |name| StringHandle { name, _reserved: [0; 4] })
}

impl Recorder {
    fn span(self, hook: Hook, origin: u32, name: u32) -> u32 {
        self.tally(Key { hook, thread: self.index, address: 0, stack: 0, origin, name })
    }

    /// A span that lay wholly in a pause is not counted.
    fn end_span(self, tally: u32, start: u64) {
        let ticks = self.recording.clock.now().saturating_sub(start);
        if let Some(tally) = self.recording.tallies.get(tally).filter(|_| ticks != 0) {
            add(&tally.waits, 1);
            tally.add_time(ticks);
        }
    }

    fn domain(self, domain: Option<&Domain>) -> u32 {
        // SAFETY: a domain's name is a C string or null.
        domain.map_or(0, |domain| self.text(unsafe { text(domain.name) }))
    }

    fn task_name(self, handle: Option<&StringHandle>) -> u32 {
        // SAFETY: a handle's name is a C string or null.
        handle.map_or(0, |handle| self.text(unsafe { text(handle.name) }))
    }
}

/// The C macros check this themselves, and other bindings do not.
fn is_enabled(domain: Option<&Domain>) -> bool {
    domain.is_some_and(|domain| domain.flags != 0)
}

extern "C" fn task_begin(domain: Option<&Domain>, _: Id, _parent: Id, name: Option<&StringHandle>) {
    if !is_enabled(domain) {
        return;
    }
    let task = with_recorder(|recorder| {
        let tally = recorder.span(Hook::Task, recorder.domain(domain), recorder.task_name(name));
        (tally, recorder.recording.clock.now())
    });
    let depth = TASK_DEPTH.replace(TASK_DEPTH.get() + 1);
    TASKS.with(|tasks| tasks.get(depth).map(|open| open.set(task.unwrap_or_default())));
}

extern "C" fn task_begin_fn(domain: Option<&Domain>, id: Id, parent: Id) {
    task_begin(domain, id, parent, None);
}

extern "C" fn task_end(domain: Option<&Domain>) {
    let Some(depth) = TASK_DEPTH.get().checked_sub(1).filter(|_| is_enabled(domain)) else {
        return;
    };
    TASK_DEPTH.set(depth);
    with_recorder(|recorder| match TASKS.with(|tasks| tasks.get(depth).map(Cell::get)) {
        Some((tally, start)) => recorder.end_span(tally, start),
        None => _ = recorder.recording.dropped.fetch_add(1, std::sync::atomic::Ordering::Relaxed),
    });
}

/// Where the start and the name are noted of a span that another thread may end. The top bit keeps
/// them apart from addresses.
fn note_keys(hook: Hook, domain: u32, Id(id): Id) -> [u64; 2] {
    let key = hash(id.into_iter().chain([hook as u64, domain.into()])) | 1 << 63;
    [key, key ^ 1]
}

fn begin_by_id(hook: Hook, domain: Option<&Domain>, id: Id, name: Option<&StringHandle>) {
    if is_enabled(domain) {
        with_recorder(|recorder| {
            let [start_key, name_key] = note_keys(hook, recorder.domain(domain), id);
            // ITT ignores the beginning of a frame that has not ended.
            if notes::get(start_key).is_none() {
                notes::put(name_key, recorder.task_name(name).into());
                notes::put(start_key, recorder.recording.clock.now());
            }
        });
    }
}

fn end_by_id(hook: Hook, domain: Option<&Domain>, id: Id) {
    with_recorder(|recorder| {
        let domain = recorder.domain(domain);
        if let [Some(start), Some(name)] = note_keys(hook, domain, id).map(notes::take) {
            recorder.end_span(recorder.span(hook, domain, name as u32), start);
        }
    });
}

extern "C" fn task_begin_overlapped(
    domain: Option<&Domain>,
    id: Id,
    _parent: Id,
    name: Option<&StringHandle>,
) {
    begin_by_id(Hook::Task, domain, id, name);
}

extern "C" fn task_end_overlapped(domain: Option<&Domain>, id: Id) {
    end_by_id(Hook::Task, domain, id);
}

extern "C" fn frame_begin(domain: Option<&Domain>, id: Option<&Id>) {
    begin_by_id(Hook::Frame, domain, id.copied().unwrap_or(Id([0; 3])), None);
}

extern "C" fn frame_end(domain: Option<&Domain>, id: Option<&Id>) {
    end_by_id(Hook::Frame, domain, id.copied().unwrap_or(Id([0; 3])));
}
