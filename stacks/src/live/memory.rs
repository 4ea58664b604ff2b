//! The memory of a stopped or blocked thread, read as the unwinder asks for it.

use std::io::IoSliceMut;

use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;

use crate::{Memory, StackCopy};

const FIRST_READ_BYTES: usize = 4 << 10;
const LARGEST_READ_BYTES: usize = 256 << 10;
/// A frame's saved registers are asked for in any order.
const LOOK_BEHIND_BYTES: u64 = 256;

pub struct RemoteMemory<'a> {
    thread: Pid,
    buffer: &'a mut Vec<u8>,
    start: u64,
    filled: usize,
}

impl<'a> RemoteMemory<'a> {
    pub fn new(tid: i32, buffer: &'a mut Vec<u8>) -> Self {
        buffer.resize(LARGEST_READ_BYTES, 0);
        Self { thread: Pid::from_raw(tid), buffer, start: 0, filled: 0 }
    }

    fn held(&self, address: u64) -> Option<u64> {
        StackCopy { start: self.start, bytes: &self.buffer[..self.filled] }.word(address)
    }

    fn read(&mut self, start: u64, length: usize) {
        let remote = [RemoteIoVec { base: start as usize, len: length }];
        let local = &mut [IoSliceMut::new(&mut self.buffer[..length])];
        // The kernel stops at the first page that is not mapped.
        self.filled = process_vm_readv(self.thread, local, &remote).unwrap_or(0);
        self.start = start;
    }
}

impl Memory for RemoteMemory<'_> {
    fn word(&mut self, address: u64) -> Option<u64> {
        self.held(address).or_else(|| {
            // Reads grow while the walk goes steadily up the stack, and start small after a leap.
            let goes_on =
                address.wrapping_sub(self.start) < (self.filled + FIRST_READ_BYTES) as u64;
            let length = if goes_on { self.filled * 4 } else { 0 }
                .clamp(FIRST_READ_BYTES, LARGEST_READ_BYTES);
            [address.saturating_sub(LOOK_BEHIND_BYTES), address].into_iter().find_map(|start| {
                self.read(start, length);
                self.held(address)
            })
        })
    }
}
