//! The ring buffer through which the kernel delivers one CPU's records.

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use linux_perf_data::linux_perf_event_reader::{
    RawData, RawEventRecord, RecordParseInfo, RecordType,
};
use memmap2::{MmapOptions, MmapRaw};
use perf_event_open_sys::bindings::{perf_event_header, perf_event_mmap_page};

pub struct Ring {
    map: MmapRaw,
    /// The records start after one page.
    page_bytes: usize,
    pub event: File,
}

impl Ring {
    /// `bytes` is a power of two.
    pub fn map(event: File, bytes: usize) -> io::Result<Self> {
        // SAFETY: `sysconf` has no preconditions.
        let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let map = MmapOptions::new().len(page_bytes + bytes).map_raw(&event)?;
        Ok(Self { map, page_bytes, event })
    }

    /// The oldest record that has not been released.
    pub fn peek(&self, info: RecordParseInfo) -> Option<RawEventRecord<'_>> {
        const HEADER_BYTES: usize = size_of::<perf_event_header>();
        let (head, tail) = self.positions();
        let tail = tail.load(Ordering::Relaxed);
        if head.load(Ordering::Acquire) == tail {
            return None;
        }
        // Records are aligned to eight bytes, so a header is never split by the ring's end.
        let header = self.bytes(tail, HEADER_BYTES).0;
        // SAFETY: these are the bytes of a header, which is plain data.
        let header: perf_event_header =
            unsafe { header.as_ptr().cast::<perf_event_header>().read_unaligned() };
        let body =
            match self.bytes(tail + HEADER_BYTES as u64, usize::from(header.size) - HEADER_BYTES) {
                (whole, []) => RawData::Single(whole),
                (first, second) => RawData::Split(first, second),
            };
        Some(RawEventRecord::new(RecordType(header.type_), header.misc, body, info))
    }

    /// Gives the room of the record from [`Self::peek`], with `body_bytes`, back to the kernel.
    pub fn release(&mut self, body_bytes: usize) {
        let bytes = size_of::<perf_event_header>() + body_bytes;
        self.positions().1.fetch_add(bytes as u64, Ordering::Release);
    }

    /// How far the kernel has written, and how far this has read.
    fn positions(&self) -> (&AtomicU64, &AtomicU64) {
        let page = self.map.as_mut_ptr().cast::<perf_event_mmap_page>();
        // SAFETY: the mapping starts with this page, whose two counters are shared with the kernel.
        unsafe {
            (
                AtomicU64::from_ptr(&raw mut (*page).data_head),
                AtomicU64::from_ptr(&raw mut (*page).data_tail),
            )
        }
    }

    fn bytes(&self, position: u64, length: usize) -> (&[u8], &[u8]) {
        let capacity = self.map.len() - self.page_bytes;
        let start = position as usize % capacity;
        let before_end = length.min(capacity - start);
        // SAFETY: both parts are inside the mapping and between tail and head, where the kernel does
        // not write until `release`, which takes `&mut self`.
        unsafe {
            let data = self.map.as_ptr().add(self.page_bytes);
            (
                std::slice::from_raw_parts(data.add(start), before_end),
                std::slice::from_raw_parts(data, length - before_end),
            )
        }
    }
}
