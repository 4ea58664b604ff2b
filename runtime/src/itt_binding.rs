//! How a collector meets the static part of Intel's `ittnotify`, as `ittnotify_config.h` lays it out.

use std::ffi::{CStr, c_char, c_int};

use crate::system::module_at;

const MUTEX_WORDS: usize = if cfg!(target_arch = "x86_64") { 5 } else { 6 };
/// They describe their own workings through ITT, which are no waits of the program's.
const RUNTIMES: [&str; 3] = ["/libomp", "/libiomp", "/libtbb"];

/// `__itt_global`.
#[repr(C)]
pub(crate) struct Global {
    _magic_version_and_state: [u64; 7],
    _mutex: [std::cell::UnsafeCell<u64>; MUTEX_WORDS],
    _library_handler_and_path: [usize; 3],
    entries: *const Entry,
}

/// `__itt_api_info`. The list ends with a null name.
#[repr(C)]
struct Entry {
    name: *const c_char,
    pointer: *mut *const (),
    _first_call: *const (),
    without_collector: *const (),
    _group: c_int,
}

/// Points each of the program's ITT functions at the one that `function` gives for its name, which
/// lacks the `__itt_`.
///
/// # Safety
/// `global` is what `__itt_api_init` was given, and the functions have ITT's signatures.
pub(crate) unsafe fn bind(global: &Global, function: impl Fn(&str) -> Option<*const ()>) {
    let module =
        module_at(std::ptr::from_ref(global) as usize).map(|(path, _)| path.to_string_lossy());
    let is_runtime = module.is_some_and(|path| RUNTIMES.iter().any(|name| path.contains(name)));
    // SAFETY: the list is read up to its end, and each entry points to a function pointer.
    unsafe {
        let entries = (0..).map(|index| &*global.entries.add(index));
        for entry in entries.take_while(|entry| !entry.name.is_null()) {
            let name =
                str::from_utf8(text(entry.name)).ok().and_then(|name| name.strip_prefix("__itt_"));
            let own = name.filter(|_| !is_runtime).and_then(&function);
            *entry.pointer = own.unwrap_or(entry.without_collector);
        }
    }
}

/// # Safety
/// `string` is null, or a C string that outlives the result.
pub(crate) unsafe fn text<'a>(string: *const c_char) -> &'a [u8] {
    // SAFETY: as the caller promises.
    if string.is_null() { b"" } else { unsafe { CStr::from_ptr(string) }.to_bytes() }
}
