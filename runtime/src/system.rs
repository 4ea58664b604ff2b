//! The calls of the C library that several roles make.
#![cfg_attr(preloaded, allow(dead_code))]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;
use std::ptr::{NonNull, null_mut};

#[repr(C)]
pub(crate) struct ProgramHeader {
    pub kind: u32,
    _flags: u32,
    _offset: u64,
    pub address: u64,
    _physical_address: u64,
    pub file_size: u64,
    pub memory_size: u64,
    _alignment: u64,
}

/// `struct dl_phdr_info`.
#[repr(C)]
pub(crate) struct LoadedObject {
    pub bias: u64,
    pub name: *const c_char,
    pub headers: *const ProgramHeader,
    pub header_count: u16,
    pub loads: u64,
    pub unloads: u64,
    _thread_local_module: usize,
    pub thread_locals: u64,
}

/// The start of `struct link_map`.
#[repr(C)]
struct LinkMap {
    bias: usize,
    name: *const c_char,
}

type Visitor<'a> = &'a mut dyn FnMut(&LoadedObject) -> bool;

unsafe extern "C" {
    pub(crate) fn mmap(
        at: *mut c_void,
        size: usize,
        protection: c_int,
        flags: c_int,
        file: c_int,
        offset: i64,
    ) -> *mut c_void;
    pub(crate) fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    pub(crate) fn pthread_atfork(
        prepare: Option<extern "C" fn()>,
        parent: Option<extern "C" fn()>,
        child: Option<extern "C" fn()>,
    ) -> c_int;
    pub(crate) safe fn gettid() -> i32;
    fn munmap(at: *mut c_void, size: usize) -> c_int;
    fn dl_iterate_phdr(
        visit: extern "C" fn(&LoadedObject, usize, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
    fn dladdr1(
        address: usize,
        info: &mut [usize; 4],
        map: &mut *const LinkMap,
        flags: c_int,
    ) -> c_int;
    safe fn __errno_location() -> *mut c_int;
}

/// Visits the loaded objects until `visit` returns false.
pub(crate) fn each_object(mut visit: impl FnMut(&LoadedObject) -> bool) {
    extern "C" fn forward(object: &LoadedObject, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: it is the visitor below.
        c_int::from(!unsafe { &mut *visit.cast::<Visitor>() }(object))
    }
    let mut visit: Visitor = &mut visit;
    // SAFETY: `forward` has the callback's signature, and the visitor outlives the call.
    unsafe { dl_iterate_phdr(forward, (&raw mut visit).cast()) };
}

/// The addresses of the loaded segment that holds `address`.
pub(crate) fn segment_at(address: u64) -> Option<Range<u64>> {
    const LOAD: u32 = 1;
    let mut found = None;
    each_object(|object| {
        // SAFETY: the loader hands out that many headers.
        let headers =
            unsafe { std::slice::from_raw_parts(object.headers, object.header_count.into()) };
        let mut segments = headers.iter().filter(|header| header.kind == LOAD).map(|header| {
            let start = object.bias.wrapping_add(header.address);
            start..start.wrapping_add(header.memory_size)
        });
        found = segments.find(|segment| segment.contains(&address));
        found.is_none()
    });
    found
}

/// The path and the load bias of the object at `address`. The executable's path is empty.
pub(crate) fn module_at(address: usize) -> Option<(&'static CStr, usize)> {
    const LINK_MAP: c_int = 2;
    let mut map = std::ptr::null();
    // SAFETY: the call fills both places, and the map lasts as long as the object is loaded.
    unsafe {
        let is_found = dladdr1(address, &mut [0; 4], &mut map, LINK_MAP) != 0;
        map.as_ref().filter(|_| is_found).map(|map| (CStr::from_ptr(map.name), map.bias))
    }
}

#[inline]
pub(crate) fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    let errno = __errno_location();
    // SAFETY: libc returns the address of this thread's `errno`.
    let saved = unsafe { *errno };
    let result = work();
    // SAFETY: as above.
    unsafe { *errno = saved };
    result
}

fn map(file: c_int, size: usize, protection: c_int, flags: c_int) -> Option<NonNull<c_void>> {
    // SAFETY: a mapping at no fixed address replaces nothing.
    let address = unsafe { mmap(null_mut(), size, protection, flags, file, 0) };
    NonNull::new(address).filter(|_| address as isize != -1)
}

/// The file's first `size` bytes, to read and write for good.
pub(crate) fn map_shared(file: c_int, size: usize) -> Option<NonNull<c_void>> {
    const READ_AND_WRITE: c_int = 3;
    const SHARED: c_int = 1;
    map(file, size, READ_AND_WRITE, SHARED)
}

/// Lends `read` a file that has `size` bytes and does not change.
pub(crate) fn with_mapped<T>(
    file: c_int,
    size: usize,
    read: impl FnOnce(&[u8]) -> Option<T>,
) -> Option<T> {
    const READ: c_int = 1;
    const PRIVATE: c_int = 2;
    let start = map(file, size, READ, PRIVATE)?.as_ptr();
    // SAFETY: the bytes are mapped until `read` has returned.
    unsafe {
        let result = read(std::slice::from_raw_parts(start.cast(), size));
        munmap(start, size);
        result
    }
}
