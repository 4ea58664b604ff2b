//! The functions behind Intel's `advisor-annotate.h`. It passes no file or line, so a mark's place
//! is its return address.

use std::arch::naked_asm;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CString, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;

use super::CODE_PLACE;
use crate::mark::*;
use crate::system::{dlsym, keeping_errno, module_at};

type Mark = extern "C" fn(usize, usize, usize, usize) -> usize;

static RUNTIME: OnceLock<Option<Mark>> = OnceLock::new();

thread_local! {
    /// The "file" and "line" of each return address.
    static PLACES: RefCell<BTreeMap<usize, [usize; 2]>> = const { RefCell::new(BTreeMap::new()) };
}

#[cfg_attr(advisor_role = "itt", unsafe(link_section = ".init_array"))]
#[used]
static CONSTRUCTOR: extern "C" fn() = start;

extern "C" fn start() {
    // SAFETY: the name is a C string, and a function of that name has that signature.
    RUNTIME.get_or_init(|| unsafe {
        std::mem::transmute::<*mut c_void, Option<Mark>>(dlsym(
            std::ptr::null_mut(),
            c"advisor_mark_1".as_ptr(),
        ))
    });
}

/// The mark function of the role that is preloaded, if one is.
#[inline]
pub(super) fn runtime() -> Option<Mark> {
    RUNTIME.get().copied().flatten()
}

#[inline]
fn mark(kind: usize, a: usize, b: usize, c: usize) {
    runtime().map(|mark| mark(kind, a, b, c));
}

extern "C" fn mark_at(a: usize, kind: usize, return_address: usize) {
    let place = PLACES.try_with(|places| {
        let mut places = places.try_borrow_mut().ok()?;
        let find = || keeping_errno(|| place_of(return_address)).unwrap_or_default();
        Some(*places.entry(return_address).or_insert_with(find))
    });
    let [file, line] = place.ok().flatten().unwrap_or_default();
    mark(kind, a, file, line);
}

#[cold]
fn place_of(return_address: usize) -> Option<[usize; 2]> {
    let (path, bias) = module_at(return_address - 1)?;
    let path = match path.to_bytes() {
        b"" => std::env::current_exe().ok()?,
        path => std::path::absolute(std::ffi::OsStr::from_bytes(path)).ok()?,
    };
    let file = CString::new([&[CODE_PLACE as u8], path.as_os_str().as_bytes()].concat()).ok()?;
    Some([file.into_raw() as usize, return_address - 1 - bias])
}

macro_rules! annotations {
    (placed: $($placed:ident => $placed_kind:expr),*; plain: $($name:ident($($argument:ident: $type:ty),*) => $call:expr),*;) => {
        $(
            // SAFETY: it only adds two arguments, and jumps on with the stack as it was.
            #[unsafe(naked)]
            #[cfg_attr(advisor_role = "itt", unsafe(no_mangle))]
            extern "C" fn $placed(a: usize) {
                #[cfg(target_arch = "x86_64")]
                naked_asm!("mov esi, {}", "mov rdx, [rsp]", "jmp {}", const $placed_kind, sym mark_at);
                #[cfg(target_arch = "aarch64")]
                naked_asm!("mov x1, {}", "mov x2, x30", "b {}", const $placed_kind, sym mark_at);
            }
        )*
        $(
            #[cfg_attr(advisor_role = "itt", unsafe(no_mangle))]
            extern "C" fn $name($($argument: $type),*) {
                $call
            }
        )*

        /// For a program that reaches them through `ittnotify.h`.
        pub(in crate::itt) fn function(name: &str) -> Option<*const ()> {
            let all = [$((stringify!($placed), $placed as *const ()),)* $((stringify!($name), $name as _),)*];
            all.into_iter().find(|(known, _)| known.strip_prefix("__itt_") == Some(name)).map(|(_, it)| it)
        }
    };
}

#[allow(non_snake_case, reason = "the names are Intel's")]
mod exported {
    use super::*;

    annotations! {
        placed:
            __itt_model_site_beginA => SITE_BEGIN,
            __itt_model_task_beginA => TASK_BEGIN,
            __itt_model_lock_acquire_2 => LOCK_ACQUIRE;
        plain:
            __itt_model_site_end_2() => mark(SITE_END, 0, 0, 0),
            __itt_model_task_end_2() => mark(TASK_END, 0, 0, 0),
            __itt_model_iteration_taskA(name: usize) => mark(ITERATION_TASK, name, 0, 0),
            __itt_model_lock_release_2(lock: usize) => mark(LOCK_RELEASE, lock, 0, 0),
            __itt_model_disable_push(what: c_int) => mark(DISABLE_PUSH, what as usize, 0, 0),
            __itt_model_disable_pop() => mark(DISABLE_POP, 0, 0, 0);
    }
}

pub(super) use exported::function;
