//! The slow paths of Rust's own locks and of parking_lot's.
//!
//! They spin before they make a futex call, and parking_lot's futex is the thread's, not the lock's.
//! rustc calls a function of another crate through the global offset table, so the entry there is
//! pointed at a wrapper. After link-time optimisation or stripping, only the futex calls are seen.

use std::ffi::{c_int, c_ulong};
use std::os::fd::AsRawFd;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::layout::Hook;
use super::next::Function;
use super::process::{IS_ON, open_path, undisturbing};
use super::wait::timed;
use crate::system::with_mapped;

unsafe extern "C" {
    safe fn getauxval(kind: c_ulong) -> usize;
    fn mprotect(start: usize, length: usize, access: c_int) -> c_int;
}

/// The crate, the end of the path as both manglings spell it, and the wrapper. Each function takes
/// the lock and at most five more words, which Rust passes as C does.
const SLOW_PATHS: [(&str, &str, Hook, Function); 8] = [
    ("3std", "5Mutex14lock_contended", Hook::RustMutex, wrapper::<0>),
    ("3std", "6RwLock14read_contended", Hook::RustRwlock, wrapper::<1>),
    ("3std", "6RwLock15write_contended", Hook::RustRwlock, wrapper::<2>),
    ("11parking_lot", "8RawMutex9lock_slow", Hook::RustMutex, wrapper::<3>),
    ("11parking_lot", "9RawRwLock19lock_exclusive_slow", Hook::RustRwlock, wrapper::<4>),
    ("11parking_lot", "9RawRwLock16lock_shared_slow", Hook::RustRwlock, wrapper::<5>),
    ("11parking_lot", "9RawRwLock20lock_upgradable_slow", Hook::RustRwlock, wrapper::<6>),
    ("11parking_lot", "7Condvar19wait_until_internal", Hook::RustCondvar, wrapper::<7>),
];

static ORIGINALS: [AtomicUsize; SLOW_PATHS.len()] = [const { AtomicUsize::new(0) }; _];

unsafe extern "C" fn wrapper<const I: usize>(
    a: u64,
    b: u64,
    c: u64,
    d: u64,
    e: u64,
    f: u64,
) -> u64 {
    // SAFETY: the original was stored before anything could call this, with the caller's arguments.
    let real = || unsafe {
        std::mem::transmute::<usize, Function>(ORIGINALS[I].load(Relaxed))(a, b, c, d, e, f)
    };
    timed(SLOW_PATHS[I].2, a, || (real(), false))
}

/// Done when the first thread is started, since no lock is contended before.
pub(super) fn hook_once() {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    if IS_ON.load(Relaxed) && !IS_DONE.swap(true, Relaxed) {
        undisturbing(|| {
            let file = open_path(c"/proc/self/exe", 0)?;
            with_mapped(file.as_raw_fd(), file.metadata().ok()?.len() as usize, hook)
        });
    }
}

fn hook(elf: &[u8]) -> Option<()> {
    const ENTRY_POINT: c_ulong = 9;
    const SYMBOL_BYTES: usize = 24;
    const GLOBAL_FUNCTION: u8 = 0x12;
    let bias = getauxval(ENTRY_POINT).checked_sub(number::<8>(elf, 24)?)?;
    let comment = Section::named(elf, b".comment")?.bytes(elf)?;
    find(comment, "rustc")?;
    let got = Section::named(elf, b".got")?;
    let (symbols, names) = (Section::named(elf, b".symtab")?, Section::named(elf, b".strtab")?);
    for symbol in symbols.bytes(elf)?.chunks_exact(SYMBOL_BYTES) {
        if symbol[4] != GLOBAL_FUNCTION {
            continue;
        }
        let name = text_at(names.bytes(elf)?, number::<4>(symbol, 0)?)?;
        let Some(index) = slow_path_named(name) else { continue };
        let original = bias + number::<8>(symbol, 8)?;
        // A second version of the crate is left alone.
        if ORIGINALS[index].compare_exchange(0, original, Relaxed, Relaxed).is_ok() {
            // SAFETY: the section is this executable's, and loaded with that bias.
            unsafe { redirect(bias + got.address, got.size, original, SLOW_PATHS[index].3) };
        }
    }
    Some(())
}

fn slow_path_named(name: &[u8]) -> Option<usize> {
    const HASH_BYTES: usize = "17h0123456789abcdefE".len();
    let has_hash = name.starts_with(b"_ZN");
    let path = name.get(..name.len().checked_sub(if has_hash { HASH_BYTES } else { 0 })?)?;
    SLOW_PATHS
        .iter()
        .position(|(home, end, ..)| path.ends_with(end.as_bytes()) && find(path, home).is_some())
}

/// # Safety
/// `size` bytes at `table` are a loaded global offset table.
unsafe fn redirect(table: usize, size: usize, original: usize, wrapper: Function) {
    const PAGE_SIZE: c_ulong = 6;
    const READ_AND_WRITE: c_int = 3;
    let page = getauxval(PAGE_SIZE);
    // SAFETY: as the caller promises. An entry is written only once its page is writable.
    unsafe {
        let entries =
            std::slice::from_raw_parts(table as *const AtomicUsize, size / size_of::<usize>());
        for entry in entries.iter().filter(|entry| entry.as_ptr().read() == original) {
            if mprotect(entry.as_ptr() as usize / page * page, page, READ_AND_WRITE) == 0 {
                entry.store(wrapper as usize, Relaxed);
            }
        }
    }
}

struct Section {
    address: usize,
    offset: usize,
    size: usize,
}

impl Section {
    fn named(elf: &[u8], name: &[u8]) -> Option<Self> {
        const HEADER_BYTES: usize = 64;
        let headers = elf.get(number::<8>(elf, 40)?..)?.chunks_exact(HEADER_BYTES);
        let mut headers = headers.take(number::<2>(elf, 60)?);
        let read = |header| {
            let [address, offset, size] = [16, 24, 32].map(|at| number::<8>(header, at));
            Some(Self { address: address?, offset: offset?, size: size? })
        };
        let names = read(headers.clone().nth(number::<2>(elf, 62)?)?)?.bytes(elf)?;
        let name_of = |header| text_at(names, number::<4>(header, 0)?);
        read(headers.find(|header| name_of(header) == Some(name))?)
    }

    fn bytes<'a>(&self, elf: &'a [u8]) -> Option<&'a [u8]> {
        elf.get(self.offset..)?.get(..self.size)
    }
}

fn number<const BYTES: usize>(bytes: &[u8], at: usize) -> Option<usize> {
    let digits = bytes.get(at..)?.first_chunk::<BYTES>()?;
    Some(digits.iter().rev().fold(0, |number, &digit| number << 8 | usize::from(digit)))
}

fn text_at(strings: &[u8], at: usize) -> Option<&[u8]> {
    Some(std::ffi::CStr::from_bytes_until_nul(strings.get(at..)?).ok()?.to_bytes())
}

fn find(bytes: &[u8], text: &str) -> Option<usize> {
    bytes.windows(text.len()).position(|part| part == text.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::slow_path_named;

    #[test]
    fn knows_a_slow_path_in_both_manglings_but_not_its_closures() {
        for (name, index) in [
            ("_RNvMNtNtNtNtCs1_3std3sys4sync5mutex5futexNtB2_5Mutex14lock_contended", Some(0)),
            ("_ZN11parking_lot9raw_mutex8RawMutex9lock_slow17h0123456789abcdefE", Some(3)),
            ("_RNCNvMNtCs1_11parking_lot9raw_mutexNtB4_8RawMutex9lock_slow0B6_", None),
            ("_ZN4mine5Mutex14lock_contended17h0123456789abcdefE", None),
        ] {
            assert_eq!(slow_path_named(name.as_bytes()), index, "{name}");
        }
    }
}
