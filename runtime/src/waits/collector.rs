//! The ITT collector of `advisor waits`: sync objects, thread names and pauses.

use std::ffi::{c_char, c_int};
use std::sync::atomic::Ordering::Relaxed;

use super::layout::{Hook, Key, Text};
use super::notes::{self, Birth};
use super::process::{IS_ON, Recorder, with_recorder};
use super::spans;
use super::table::hash;
use super::wait::releasing;
use crate::itt_binding::{Global, bind, text};

#[allow(dead_code, reason = "only the role exports it")]
#[cfg_attr(advisor_role = "waits", unsafe(no_mangle))]
unsafe extern "C" fn __itt_api_init(global: &Global) {
    let function = |name: &str| -> Option<*const ()> {
        // `notify_sync_…` and `fsync_…` mean the same as `sync_…`.
        Some(match name.find("sync_").map_or(name, |start| &name[start..]) {
            "pause" => pause as _,
            "resume" => resume as _,
            "detach" => detach as _,
            "thread_set_name" => thread_set_name as _,
            "sync_create" | "sync_set_name" => sync_create as _,
            "sync_name" => legacy_sync_name as _,
            "sync_rename" => sync_rename as _,
            "sync_destroy" => sync_destroy as _,
            "sync_prepare" => sync_prepare as _,
            "sync_cancel" => sync_cancel as _,
            "sync_acquired" => sync_acquired as _,
            "sync_releasing" => sync_releasing as _,
            other => return spans::function(other),
        })
    };
    // SAFETY: the static part passed `global`, and each function has its name's signature.
    unsafe { bind(global, function) };
}

extern "C" fn pause() {
    with_recorder(|recorder| recorder.recording.clock.set_paused(true));
}

extern "C" fn resume() {
    with_recorder(|recorder| recorder.recording.clock.set_paused(false));
}

extern "C" fn detach() {
    pause();
    IS_ON.store(false, Relaxed);
}

impl Recorder {
    /// 0 for no text, or if there is no room.
    pub(super) fn text(self, bytes: &[u8]) -> u32 {
        let (texts, bytes) = (&self.recording.texts, &bytes[..bytes.len().min(Text::MOST_BYTES)]);
        let hash = hash(bytes.iter().map(|&byte| byte.into()));
        let add = |place| {
            let fill =
                |new: &Text| new.0.iter().zip(bytes).for_each(|(to, &it)| to.store(it, Relaxed));
            let id = texts.add(place, fill);
            self.recording.dropped.fetch_add(u64::from(id == 0), Relaxed);
            id
        };
        let is_it = |known: &Text| known.bytes().eq(bytes.iter().copied());
        if bytes.is_empty() { 0 } else { texts.find(hash, is_it).unwrap_or_else(add) }
    }
}

unsafe extern "C" fn thread_set_name(name: *const c_char) {
    // SAFETY: the program passes a C string, as to all the functions below.
    let name = unsafe { text(name) };
    with_recorder(|recorder| recorder.thread.name.store(recorder.text(name), Relaxed));
}

fn name_object(address: u64, kind: &[u8], name: &[u8]) {
    with_recorder(|recorder| {
        let name = recorder.text(if name.is_empty() { kind } else { name });
        Birth { origin: recorder.stack(), name }.note(address);
    });
}

unsafe extern "C" fn sync_create(address: u64, kind: *const c_char, name: *const c_char) {
    // SAFETY: both are C strings or null.
    unsafe { name_object(address, text(kind), text(name)) };
}

unsafe extern "C" fn legacy_sync_name(
    address: u64,
    _: usize,
    _: c_int,
    name: *const u8,
    length: c_int,
) -> c_int {
    if let (false, Ok(length)) = (name.is_null(), usize::try_from(length)) {
        // SAFETY: the program passes that many bytes.
        let name = unsafe { std::slice::from_raw_parts(name, length) };
        name_object(address, b"", name.split(|&byte| byte == 0).next().unwrap_or(name));
    }
    0
}

unsafe extern "C" fn sync_rename(address: u64, name: *const c_char) {
    // SAFETY: it is a C string or null.
    let name = unsafe { text(name) };
    with_recorder(|recorder| {
        let before = Birth::of(address);
        let name = recorder.text(name);
        Birth { name, ..before }.note(address);
        // The waits so far go by the new name too.
        for (_, tally) in recorder.recording.tallies.iter() {
            let is_same = |key: &Key| {
                (key.address, key.origin, key.name) == (address, before.origin, before.name)
            };
            if let Some(key) = tally.key().filter(is_same) {
                tally.key[2].store(Key { name, ..key }.words()[2], Relaxed);
            }
        }
    });
}

extern "C" fn sync_destroy(address: u64) {
    notes::take(address);
}

extern "C" fn sync_prepare(address: u64) {
    with_recorder(|recorder| recorder.begin(Hook::User, address));
}

extern "C" fn sync_cancel(address: u64) {
    with_recorder(|recorder| recorder.end_for(Hook::User, address, false));
}

extern "C" fn sync_acquired(address: u64) {
    with_recorder(|recorder| recorder.end_for(Hook::User, address, true));
}

extern "C" fn sync_releasing(address: u64) {
    releasing(address);
}
