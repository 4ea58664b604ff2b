//! A copy of the program's thread-local storage for each thread of a team, as `threadprivate` needs.

use std::ffi::CStr;
use std::slice;

use crate::system::each_object;

const THREAD_LOCAL_SEGMENT: u32 = 7;
/// Their storage stays that of the one real thread.
const RUNTIMES: &[&str] = &[
    "/libc.so",
    "/libstdc++.so",
    "/libc++abi.so",
    "/libgomp",
    "/libomp",
    "/libiomp",
    "malloc",
    "/libadvisor_",
];

#[derive(Default)]
pub(super) struct Locals {
    /// Each with its address and size.
    pub blocks: Vec<(u64, usize)>,
    /// All blocks, as a new thread finds them.
    initial: Vec<u8>,
    /// For each thread that has no turn. The first thread's are also those of the code around a region.
    saved: Vec<Vec<u8>>,
}

impl Locals {
    pub fn find() -> Self {
        let mut locals = Self::default();
        each_object(|object| {
            // SAFETY: the loader hands out a C string and that many program headers.
            let (name, headers) = unsafe {
                (
                    CStr::from_ptr(object.name),
                    slice::from_raw_parts(object.headers, object.header_count.into()),
                )
            };
            let is_programs = !RUNTIMES.iter().any(|part| name.to_string_lossy().contains(part));
            let segment = headers.iter().find(|header| header.kind == THREAD_LOCAL_SEGMENT);
            if let Some(segment) = segment.filter(|_| is_programs && object.thread_locals != 0) {
                let (image, size) =
                    (object.bias.wrapping_add(segment.address), segment.memory_size as usize);
                let end = locals.initial.len() + size;
                // SAFETY: the segment's initial bytes are mapped with its object.
                locals.initial.extend(unsafe {
                    slice::from_raw_parts(image as *const u8, segment.file_size as usize)
                });
                locals.initial.resize(end, 0);
                locals.blocks.push((object.thread_locals, size));
            }
            true
        });
        locals
    }

    pub fn bytes(&self) -> usize {
        self.initial.len()
    }

    pub fn exchange(&mut self, from: usize, to: usize) {
        if self.blocks.is_empty() || from == to {
            return;
        }
        while self.saved.len() <= from.max(to) {
            self.saved.push(self.initial.clone());
        }
        let mut offset = 0;
        for &(address, size) in &self.blocks {
            // SAFETY: it is this thread's own block, and none of the program's code is running.
            let live = unsafe { slice::from_raw_parts_mut(address as *mut u8, size) };
            self.saved[from][offset..][..size].copy_from_slice(live);
            live.copy_from_slice(&self.saved[to][offset..][..size]);
            offset += size;
        }
    }
}
