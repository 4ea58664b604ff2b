//! Sets up a thread's region when it first reaches a site.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::net::UnixStream;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::protocol::{
    CHUNK_BYTES, Control, FRAME, Hello, REGION_BYTES, SOCKET_VARIABLE, event, syscall,
};
use super::skipping::{self, Step};
use super::{summaries, wrappers, x86_64};
use crate::mark::{DISABLE_POP, DISABLE_PUSH, SITE_BEGIN};
use crate::system::{dlsym, each_object, keeping_errno, mmap};

unsafe extern "C" {
    fn memfd_create(name: *const c_char, flags: u32) -> c_int;
}

/// Translations are stale in a forked child, and after a library is unloaded.
fn address_space() -> (u32, u64) {
    let mut unloads = 0;
    each_object(|object| {
        unloads = object.unloads;
        false
    });
    (std::process::id(), unloads)
}

type Connection = ((u32, u64), Option<&'static Control>);

thread_local! {
    static CONNECTION: Cell<Connection> = const { Cell::new(((0, 0), None)) };
}

/// Where a mark that was reached natively is to go on, or 0 to return at once.
pub(super) extern "C" fn enter(kind: usize, caller: u64) -> u64 {
    let step = CONNECTION.get().1.map(|control| skipping::step(control, kind, caller));
    let resumes = match step {
        Some(Step::Resume) => true,
        Some(Step::Pass) => return 0,
        _ if [SITE_BEGIN, FRAME, DISABLE_PUSH, DISABLE_POP].contains(&kind) => false,
        _ => return 0,
    };
    keeping_errno(|| {
        let space = address_space();
        // A new trace cannot begin in the middle of a site.
        if resumes && CONNECTION.get().0 != space {
            return None;
        }
        if CONNECTION.get().0 != space {
            CONNECTION.set((space, None));
            CONNECTION.set((space, connect()));
        }
        let control = CONNECTION.get().1?;
        // A signal handler, or a function that translated code called natively.
        if control.is_translating.swap(1, SeqCst) != 0 {
            return None;
        }
        let entry = control.entry.load(SeqCst);
        if entry == 0 {
            control.is_translating.store(0, SeqCst);
            return None;
        }
        control.append([event::ENTERED, kind as u64, 0]);
        Some(entry)
    })
    .unwrap_or(0)
}

fn connect() -> Option<&'static Control> {
    let mut advisor = UnixStream::connect(std::env::var_os(SOCKET_VARIABLE)?).ok()?;
    let (file, control) = map_region()?;
    control.start_chunk();
    introduce(control, &control.hello);
    let message = [std::process::id(), file.as_raw_fd() as u32].map(u32::to_ne_bytes);
    advisor.write_all(message.as_flattened()).ok()?;
    advisor.read_exact(&mut [0]).ok()?;
    Some(control)
}

fn map_region() -> Option<(File, &'static Control)> {
    const CLOSE_ON_EXEC: u32 = 1;
    const READ_WRITE_EXECUTE: c_int = 7;
    const SHARED_FIXED: c_int = 0x11;
    const PRIVATE_ANONYMOUS: c_int = 0x22;
    // SAFETY: the descriptor is new, so the `File` owns it. The fixed mapping lands inside the one
    // just reserved, is never unmapped, and starts as zeros, which is a valid `Control`.
    unsafe {
        let descriptor = memfd_create(c"advisor-trace".as_ptr(), CLOSE_ON_EXEC);
        let file = (descriptor >= 0).then(|| File::from_raw_fd(descriptor))?;
        file.set_len(REGION_BYTES as u64).ok()?;
        let reserved = mmap(null_mut(), REGION_BYTES + CHUNK_BYTES, 0, PRIVATE_ANONYMOUS, -1, 0);
        let aligned = (reserved as usize).checked_next_multiple_of(CHUNK_BYTES)? as *mut c_void;
        let region = mmap(aligned, REGION_BYTES, READ_WRITE_EXECUTE, SHARED_FIXED, descriptor, 0);
        (region == aligned).then(|| (file, &*region.cast::<Control>()))
    }
}

fn introduce(control: &Control, hello: &Hello) {
    const THREAD_LOCAL_SEGMENT: u32 = 7;
    hello.base.store(std::ptr::from_ref(control) as u64, Relaxed);
    // SAFETY: gettid takes no arguments and cannot fail.
    hello.thread.store(unsafe { syscall(x86_64::SYS_GETTID) } as u64, Relaxed);
    hello.thread_pointer.store(x86_64::thread_pointer(), Relaxed);
    hello.mark_function.store(x86_64::advisor_mark_1 as *const () as u64, Relaxed);
    hello.service.store(x86_64::service as *const () as u64, Relaxed);
    for ((name, summary), slot) in summaries::functions().zip(&hello.functions) {
        let name = CString::new(name).unwrap_or_default();
        // SAFETY: a null handle means the default search order, and `name` is a C string.
        slot[0].store(unsafe { dlsym(null_mut(), name.as_ptr()) } as u64, Relaxed);
        slot[1].store(wrappers::wrapper(summary) as u64, Relaxed);
    }
    let mut slots = hello.library_locals.iter();
    each_object(|object| {
        // SAFETY: the loader hands out a C string and that many program headers.
        let (name, headers) = unsafe {
            (
                CStr::from_ptr(object.name),
                std::slice::from_raw_parts(object.headers, object.header_count.into()),
            )
        };
        let is_library = ["/libc.so", "/libstdc++.so", "/libc++abi.so"]
            .iter()
            .any(|known| name.to_string_lossy().contains(known));
        let segment = headers.iter().find(|header| header.kind == THREAD_LOCAL_SEGMENT);
        if let Some(segment) = segment.filter(|_| is_library && object.thread_locals != 0)
            && let Some([start, end]) = slots.next()
        {
            start.store(object.thread_locals, Relaxed);
            end.store(object.thread_locals + segment.memory_size, Relaxed);
        }
        true
    });
}
