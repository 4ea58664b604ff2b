//! Finds the function of a library that a runtime's own function hides.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::system::{dlsym, each_object, keeping_errno};

unsafe extern "C" {
    fn dlvsym(handle: *mut c_void, name: *const c_char, version: *const c_char) -> usize;
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
}

const NEXT: *mut c_void = usize::MAX as _;

/// Every function that is hidden takes only integers and pointers. It ignores any extra arguments,
/// so one signature serves for all that return in a register.
pub(crate) type Function = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64) -> u64;

pub(crate) struct Next {
    name: &'static str,
    address: AtomicUsize,
}

impl Next {
    /// `name` ends in a zero byte.
    pub const fn new(name: &'static str) -> Self {
        Self { name, address: AtomicUsize::new(0) }
    }

    #[inline]
    pub fn address(&self) -> usize {
        match self.address.load(Relaxed) {
            0 => self.find(),
            known => known,
        }
    }

    /// # Safety
    /// The arguments are those that the function takes.
    #[inline]
    pub unsafe fn call(&self, [a, b, c, d, e, f]: [u64; 6]) -> u64 {
        // SAFETY: the address is the function's, and the caller vouches for the arguments.
        unsafe { std::mem::transmute::<usize, Function>(self.address())(a, b, c, d, e, f) }
    }

    #[cold]
    fn find(&self) -> usize {
        let name = self.name.as_ptr().cast();
        // SAFETY: the name and the version are C strings.
        let found = keeping_errno(|| unsafe {
            // Some versions of `dlsym` give the condition variables from before 2003.
            let is_versioned = cfg!(target_arch = "x86_64")
                && self.name.starts_with("pthread_cond_")
                && !self.name.contains("clock");
            match is_versioned {
                true => dlvsym(NEXT, name, c"GLIBC_2.3.2".as_ptr()),
                false => dlsym(NEXT, name) as usize,
            }
        });
        let found = if found != 0 { found } else { keeping_errno(|| in_private_runtime(name)) };
        assert!(found != 0, "no library defines {}", self.name);
        self.address.store(found, Relaxed);
        found
    }
}

/// A plug-in's OpenMP runtime is outside the global search order.
fn in_private_runtime(name: *const c_char) -> usize {
    const LAZY_IF_LOADED: c_int = 5;
    let mut paths = Vec::new();
    each_object(|object| {
        // SAFETY: the loader hands out a C string.
        let path = unsafe { CStr::from_ptr(object.name) };
        let file = path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        paths.extend(file.windows(3).any(|part| part == b"omp").then(|| path.to_owned()));
        true
    });
    // SAFETY: both are C strings. The handle is kept, so that the function stays loaded.
    let look_in = |path: &std::ffi::CString| unsafe {
        let handle = dlopen(path.as_ptr(), LAZY_IF_LOADED);
        if handle.is_null() { 0 } else { dlsym(handle, name) as usize }
    };
    paths.iter().map(look_in).find(|&address| address != 0).unwrap_or(0)
}
