//! The ITT role, which a program built with Intel's headers loads by itself.
//!
//! Beside the timing or tracing role it turns Intel's annotations and pauses into marks. Otherwise
//! it writes pauses and thread names to a log for Survey.

pub mod log;
mod model;

use std::cell::Cell;
use std::ffi::c_char;

use crate::itt_binding::{Global, bind, text};
use crate::mark::{DISABLE_POP, DISABLE_PUSH};
use log::Event;

/// The variable from which Intel's headers take the collector's path.
pub const LIBRARY: &str = "INTEL_LIBITTNOTIFY64";
/// Begins the "file" of a mark whose place is an address. The path of an executable or library
/// follows, and the "line" is the address in that file of the call.
pub const CODE_PLACE: char = '\u{1}';

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Collecting,
    Paused,
    Detached,
}

thread_local! {
    /// Marks belong to a thread, so beside them a pause does too.
    static STATE: Cell<State> = const { Cell::new(State::Collecting) };
}

#[allow(dead_code, reason = "only the role exports it")]
#[cfg_attr(advisor_role = "itt", unsafe(no_mangle))]
unsafe extern "C" fn __itt_api_init(global: &Global) {
    let function = |name: &str| -> Option<*const ()> {
        Some(match name {
            "pause" => pause as _,
            "resume" => resume as _,
            "detach" => detach as _,
            "thread_set_name" => thread_set_name as _,
            other => return model::function(other),
        })
    };
    // SAFETY: the static part passed `global`, and each function has its name's signature.
    unsafe { bind(global, function) };
}

extern "C" fn pause() {
    stop(State::Paused, Event::Pause);
}

extern "C" fn detach() {
    stop(State::Detached, Event::Detach);
}

/// The state changes only while observation is disabled, or the tracer would find a race on it.
fn stop(state: State, event: Event) {
    let Some(mark) = model::runtime() else { return log::append(&event) };
    match STATE.get() {
        State::Collecting => _ = mark(DISABLE_PUSH, 1, 0, 0),
        State::Paused => {}
        State::Detached => return,
    }
    STATE.set(state);
}

extern "C" fn resume() {
    let Some(mark) = model::runtime() else { return log::append(&Event::Resume) };
    if STATE.get() == State::Paused {
        STATE.set(State::Collecting);
        mark(DISABLE_POP, 0, 0, 0);
    }
}

unsafe extern "C" fn thread_set_name(name: *const c_char) {
    if model::runtime().is_none() {
        // SAFETY: the program passes a C string.
        log::append(&Event::ThreadName(String::from_utf8_lossy(unsafe { text(name) }).into()));
    }
}
