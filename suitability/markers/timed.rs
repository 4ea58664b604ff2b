//! The crate `__advisor` of a timed Rust build, which the user's own compiler compiles.
//! Advisor appends the kinds of marker as constants, and `TIMES_TASKS`.
#![no_std]

use core::cell::Cell;
use core::hash::{Hash, Hasher};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

type Runtime = extern "C" fn(usize, usize, usize, usize) -> usize;

/// `extern "C"` tells the caller that it cannot unwind.
#[inline(never)]
pub extern "C" fn mark(kind: usize, a: usize, b: usize, c: usize) -> usize {
    extern "C" {
        fn dlsym(handle: usize, name: *const u8) -> usize;
    }
    extern "C" fn absent(_: usize, _: usize, _: usize, _: usize) -> usize {
        usize::MAX
    }
    static RUNTIME: AtomicUsize = AtomicUsize::new(0);
    if RUNTIME.load(Relaxed) == 0 {
        // SAFETY: the name is a C string, and handle 0 means every loaded library.
        let found = unsafe { dlsym(0, b"advisor_mark_1\0".as_ptr()) };
        RUNTIME.store(if found == 0 { absent as Runtime as usize } else { found }, Relaxed);
    }
    // SAFETY: both functions have this type.
    unsafe { core::mem::transmute::<usize, Runtime>(RUNTIME.load(Relaxed))(kind, a, b, c) }
}

#[inline(always)]
fn mark_place(kind: usize, first: usize, file: &'static str, line: u32) -> usize {
    mark(kind, first, file.as_ptr() as usize, line as usize)
}

#[cold]
#[inline(never)]
extern "C" fn next_stride(instance: usize) -> usize {
    mark(GUARD_STRIDE, instance, 0, 0)
}

/// Its address never leaves the caller, so `left` can stay in a register.
pub struct Site {
    instance: usize,
    left: Cell<usize>,
}

impl Site {
    #[inline(always)]
    pub fn begin(name: &'static str, file: &'static str, line: u32) -> Self {
        let instance = mark_place(SITE_BEGIN, name.as_ptr() as usize, file, line);
        Self { instance, left: Cell::new(1 + (instance >> DEPTH_BITS)) }
    }

    #[inline(always)]
    pub fn iteration(&self) {
        if TIMES_TASKS {
            let left = self.left.get().wrapping_sub(1);
            self.left.set(if left == 0 { next_stride(self.instance) } else { left });
        }
    }

    #[inline(always)]
    pub fn tasks<I: IntoIterator>(&self, items: I) -> Tasks<'_, I::IntoIter> {
        Tasks { site: self, items: items.into_iter() }
    }
}

impl Drop for Site {
    #[inline(always)]
    fn drop(&mut self) {
        mark(GUARD_END, self.instance, self.left.get(), 0);
    }
}

#[derive(Clone)]
pub struct Tasks<'a, I> {
    site: &'a Site,
    items: I,
}

impl<I: Iterator> Iterator for Tasks<'_, I> {
    type Item = I::Item;

    #[inline(always)]
    fn next(&mut self) -> Option<I::Item> {
        let item = self.items.next()?;
        self.site.iteration();
        Some(item)
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.items.size_hint()
    }

    /// Chained and flattened iterators are much faster through their own `fold`.
    #[inline(always)]
    fn fold<B, F: FnMut(B, I::Item) -> B>(self, start: B, mut step: F) -> B {
        let site = self.site;
        self.items.fold(start, |sum, item| {
            site.iteration();
            step(sum, item)
        })
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for Tasks<'_, I> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<I::Item> {
        let item = self.items.next_back()?;
        self.site.iteration();
        Some(item)
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Tasks<'_, I> {}

pub struct Task;

impl Task {
    #[inline(always)]
    pub fn begin(name: &'static str, file: &'static str, line: u32) -> Self {
        if TIMES_TASKS {
            mark_place(TASK_BEGIN, name.as_ptr() as usize, file, line);
        }
        Self
    }
}

impl Drop for Task {
    #[inline(always)]
    fn drop(&mut self) {
        if TIMES_TASKS {
            mark(TASK_END, 0, 0, 0);
        }
    }
}

pub struct Lock(usize);

impl Lock {
    #[inline(always)]
    pub fn acquire(name: &'static str, lock_key: usize, file: &'static str, line: u32) -> Self {
        let lock = key(&(name, lock_key));
        if TIMES_TASKS {
            mark_place(LOCK_ACQUIRE, lock, file, line);
        }
        Self(lock)
    }
}

impl Drop for Lock {
    #[inline(always)]
    fn drop(&mut self) {
        if TIMES_TASKS {
            mark(LOCK_RELEASE, self.0, 0, 0);
        }
    }
}

/// FNV-1a, a word at a time for integers.
#[inline(always)]
pub fn key<K: Hash + ?Sized>(key: &K) -> usize {
    struct Fnv(u64);
    impl Hasher for Fnv {
        #[inline(always)]
        fn finish(&self) -> u64 {
            self.0
        }
        #[inline(always)]
        fn write(&mut self, bytes: &[u8]) {
            bytes.iter().for_each(|&byte| self.write_usize(byte.into()));
        }
        #[inline(always)]
        fn write_usize(&mut self, word: usize) {
            self.0 = (self.0 ^ word as u64).wrapping_mul(0x100_0000_01b3);
        }
    }
    let mut hasher = Fnv(0xcbf2_9ce4_8422_2325);
    key.hash(&mut hasher);
    hasher.finish() as usize
}
