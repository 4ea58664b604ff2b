//! Makes a compiler read edited copies under the originals' names, so that relative includes,
//! `__FILE__` and debug info are as in the user's own build.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_uint, c_void};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{EDITS, EDITS_READ, table};

const RTLD_NEXT: *mut c_void = -1_isize as *mut c_void;

unsafe extern "C" {
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
}

static COPIES: OnceLock<Vec<(PathBuf, CString)>> = OnceLock::new();

pub(super) fn start() {
    let Some(pairs) = table::named_by(EDITS) else { return };
    let copies = pairs.into_iter().filter_map(|(original, copy)| {
        Some((original, CString::new(copy.into_os_string().into_vec()).ok()?))
    });
    COPIES.get_or_init(|| copies.collect());
}

/// # Safety
/// `path` is null or a C string.
unsafe fn redirected(path: *const c_char, reads_contents: bool) -> Option<*const c_char> {
    let copies = COPIES.get().filter(|_| !path.is_null())?;
    // SAFETY: the caller passes a C string.
    let path = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes()));
    let path = path.canonicalize().ok()?;
    let (original, copy) = copies.iter().find(|(original, _)| *original == path)?;
    if let Some(log) = std::env::var_os(EDITS_READ).filter(|_| reads_contents) {
        table::append(log.as_ref(), &table::encode([original]));
    }
    Some(copy.as_ptr())
}

/// Defines libc functions that pass a redirected `$path` on to the real ones. `open` is variadic,
/// but on Linux its optional argument travels as a fixed one does.
macro_rules! interpose {
    ($([$($name:ident)*] $signature:tt, $path:ident, reads: $reads:literal;)*) => {
        $($(interpose!($name $signature, $path, $reads);)*)*
    };
    ($name:ident {($($argument:ident: $type:ty),*) -> $result:ty}, $path:ident, $reads:literal) => {
        #[cfg_attr(advisor_role = "build", unsafe(no_mangle))]
        #[cfg_attr(not(advisor_role = "build"), expect(dead_code))]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            type Real = unsafe extern "C" fn($($type),*) -> $result;
            // SAFETY: the caller was linked against a libc that has this function with this
            // signature, and passes the arguments that it needs.
            unsafe {
                let real = dlsym(RTLD_NEXT, concat!(stringify!($name), "\0").as_ptr().cast());
                let $path = redirected($path, $reads).unwrap_or($path);
                std::mem::transmute::<*mut c_void, Real>(real)($($argument),*)
            }
        }
    };
}

interpose! {
    [open open64] {(path: *const c_char, flags: c_int, mode: c_uint) -> c_int}, path, reads: true;
    [fopen fopen64] {(path: *const c_char, mode: *const c_char) -> *mut c_void}, path, reads: true;
    // clang takes a file's size from its name.
    [stat stat64] {(path: *const c_char, status: *mut c_void) -> c_int}, path, reads: false;
}
