//! Advisor's view of the memory that it shares with a traced thread.
//!
//! A program with a wild pointer can write there at any time, so Advisor touches it only through
//! atomics, and works on copies.

use std::fs::File;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU64};

use advisor_runtime::tracing::protocol::{
    CHUNK_BYTES, CHUNKS, Control, LOOKUP_KEYS, LOOKUP_SLOTS, LOOKUP_VALUES, REGION_BYTES,
    chunk_start,
};
use anyhow::{Result, ensure};
use memmap2::MmapRaw;

pub struct Region {
    map: MmapRaw,
    /// Its address in the traced process.
    pub base: u64,
}

impl Region {
    pub fn open(process: u32, descriptor: u32) -> Result<Self> {
        let file = File::options()
            .read(true)
            .write(true)
            .open(format!("/proc/{process}/fd/{descriptor}"))?;
        let mut region = Self { map: MmapRaw::map_raw(&file)?, base: 0 };
        ensure!(region.map.len() == REGION_BYTES, "the program's runtime is not this Advisor's");
        region.base = region.control().hello.base.load(Relaxed);
        region.control().advisor.store(std::process::id(), SeqCst);
        Ok(region)
    }

    pub fn control(&self) -> &Control {
        // SAFETY: the mapping is page-aligned and long enough, and `Control` holds only atomics,
        // for which any bytes are valid.
        unsafe { &*self.map.as_ptr().cast() }
    }

    fn bytes(&self) -> &[AtomicU8] {
        // SAFETY: this is the whole mapping, which lives as long as `self`. Any byte is a valid
        // atomic, and may change behind a shared reference.
        unsafe { std::slice::from_raw_parts(self.map.as_ptr().cast(), self.map.len()) }
    }

    fn words(&self) -> &[AtomicU64] {
        // SAFETY: as for `bytes`, and the mapping is page-aligned.
        unsafe { std::slice::from_raw_parts(self.map.as_ptr().cast(), self.map.len() / 8) }
    }

    /// The events of a chunk that the thread has published, or of the one that it left unfinished.
    pub fn copy_chunk<'a>(&self, number: u32, events: &'a mut Vec<u64>) -> &'a [u64] {
        let control = self.control();
        let length = match number == control.published.get() {
            true => {
                control.cursor.load(Relaxed).wrapping_sub(self.base + chunk_start(number) as u64)
            }
            false => control.lengths[number as usize % CHUNKS].load(Relaxed).into(),
        };
        let words = if length <= CHUNK_BYTES as u64 { length as usize / 8 } else { 0 };
        let shared = &self.words()[chunk_start(number) / 8..][..words];
        events.clear();
        events.extend(shared.iter().map(|word| word.load(Relaxed)));
        events
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        ensure!(
            offset + bytes.len() <= REGION_BYTES,
            "it runs more code than the tracer has room for"
        );
        // The thread is waiting for an answer, so it never runs half-written code.
        for (shared, &byte) in self.bytes()[offset..].iter().zip(bytes) {
            shared.store(byte, Relaxed);
        }
        Ok(())
    }

    /// Lets translated code find the translation of `native` by itself.
    pub fn add_lookup(&self, native: u64, translated: usize) -> Result<()> {
        let keys = &self.words()[LOOKUP_KEYS / 8..];
        // The last slot stays empty, to end every search.
        let free = (usize::from(native as u16)..LOOKUP_SLOTS - 1)
            .find(|&slot| keys[slot].load(Relaxed) == 0);
        let Some(slot) = free else {
            anyhow::bail!("it runs more code than the tracer has room for")
        };
        self.write(LOOKUP_VALUES + 8 * slot, &(self.base + translated as u64).to_le_bytes())?;
        self.write(LOOKUP_KEYS + 8 * slot, &native.wrapping_neg().to_le_bytes())
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        self.control().entry.store(0, SeqCst);
        self.control().advisor.store(0, SeqCst);
    }
}
