//! What the markers of a traced Rust build call. The numbers are the runtime's mark kinds.
#![no_std]

use core::any::type_name;
use core::ffi::{c_char, c_void};
use core::hash::{Hash, Hasher};
use core::hint::black_box;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub use core::convert::identity;
pub use core::mem::size_of_val;
pub use core::ptr::addr_of;
pub use core::{concat, stringify};

type Runtime = extern "C" fn(usize, usize, usize, usize) -> usize;

extern "C" {
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
}

static RUNTIME: AtomicUsize = AtomicUsize::new(0);

#[cold]
fn find_runtime() -> usize {
    extern "C" fn absent(_: usize, _: usize, _: usize, _: usize) -> usize {
        0
    }
    // SAFETY: a null handle means the default search order, and the name is a C string.
    let found =
        unsafe { dlsym(core::ptr::null_mut(), "advisor_mark_1\0".as_ptr().cast()) } as usize;
    RUNTIME.store(if found == 0 { absent as Runtime as usize } else { found }, Relaxed);
    RUNTIME.load(Relaxed)
}

#[inline(always)]
pub fn mark(kind: usize, a: usize, b: usize, c: usize) {
    let known = RUNTIME.load(Relaxed);
    // SAFETY: the address is that of a function of this type.
    let runtime: Runtime =
        unsafe { core::mem::transmute(if known == 0 { find_runtime() } else { known }) };
    runtime(kind, a, b, c);
}

fn text(string: &'static str) -> usize {
    string.as_ptr() as usize
}

/// Must be inlined, because the runtime takes its caller for the site's function.
#[inline(always)]
pub fn frame(shares_all: bool) {
    mark(96, shares_all as usize, 0, 0);
}

#[inline(always)]
pub fn may_leave<T>(line: usize, value: T) -> T {
    mark(101, line, 0, 0);
    value
}

/// A variable, as plain numbers so that it borrows nothing.
#[derive(Clone, Copy)]
pub struct Place {
    address: usize,
    size: usize,
    name: &'static str,
    /// Where it points, if it is a mutable reference or pointer.
    target: usize,
    target_size: usize,
}

#[macro_export]
macro_rules! place {
    ($place:expr) => {
        $crate::Place::new(
            $crate::addr_of!($place),
            $crate::size_of_val(&$place),
            $crate::concat!($crate::stringify!($place), "\0"),
        )
    };
}

#[macro_export]
macro_rules! immutable_place {
    ($place:expr) => {
        $crate::Place::immutable(
            $crate::addr_of!($place),
            $crate::concat!($crate::stringify!($place), "\0"),
        )
    };
}

impl Place {
    pub const NONE: Self = Self { address: 0, size: 0, name: "", target: 0, target_size: 0 };

    #[inline(always)]
    fn target_of<T: ?Sized>(variable: *const T) -> usize {
        match type_name::<T>().as_bytes() {
            // SAFETY: the variable is a live pointer, and only compared with the stack's bounds.
            [b'&' | b'*', b'm', b'u', b't', b' ', ..] => unsafe { variable.cast::<usize>().read() },
            _ => 0,
        }
    }

    #[inline(always)]
    pub fn new<T: ?Sized>(variable: *const T, size: usize, name: &'static str) -> Self {
        Self {
            address: variable.cast::<u8>() as usize,
            size,
            name,
            target: Self::target_of(variable),
            target_size: 0,
        }
    }

    /// A number or a pointer that cannot change may stay in its register.
    #[inline(always)]
    pub fn immutable<T>(variable: *const T, name: &'static str) -> Self {
        match type_name::<T>().as_bytes() {
            [b'&' | b'*', ..] => {
                // SAFETY: the variable is a live pointer. The optimiser must not assume that
                // nothing else can reach what it points to.
                black_box(unsafe { variable.cast::<*const u8>().read() });
                Self { target: Self::target_of(variable), ..Self::NONE }
            }
            [b'i' | b'u' | b'f', b'0'..=b'9', ..] | b"usize" | b"isize" | b"bool" | b"char"
                if type_name::<T>().len() <= 5 =>
            {
                Self::NONE
            }
            _ => Self::new(variable, core::mem::size_of::<T>(), name),
        }
    }

    /// For a reference to a temporary, which has no name of its own.
    #[inline(always)]
    pub fn with_target(self, target: Self) -> Self {
        Self { target: target.address, target_size: target.size, ..self }
    }

    #[inline(always)]
    fn announce(self, kind: usize) {
        if self.size != 0 {
            mark(kind, self.address, self.size, text(self.name));
        }
        if self.target_size != 0 {
            mark(kind, self.target, self.target_size, text(self.name));
        }
    }

    #[inline(always)]
    pub fn share(self) {
        self.announce(97);
        if self.target != 0 {
            mark(99, self.target, 0, 0);
        }
    }

    /// Shares it among the tasks of that many of the innermost open sites.
    #[inline(always)]
    pub fn share_with(self, sites: usize) {
        if sites > 0 {
            self.announce(97 | sites << 8);
        }
    }

    /// For a variable that has just got what may be its first value, by a write that went unseen.
    #[inline(always)]
    pub fn assigned(self, sites: usize) -> Self {
        if sites > 0 {
            self.announce(103 | sites << 8);
        }
        self
    }

    #[inline(always)]
    pub fn renew(self) {
        self.announce(98);
    }
}

#[inline(always)]
pub fn share_all(places: &[Place]) {
    places.iter().for_each(|place| place.share());
}

/// Shares the state of a closure or an iterator, which has no name.
#[inline(always)]
pub fn shared<T>(state: &mut T) -> &mut T {
    Place::new(state as *mut T, core::mem::size_of::<T>(), "\0").share_with(1);
    state
}

macro_rules! guards {
    ($($guard:ident $begin:literal $end:literal)*) => {$(
        pub struct $guard(());

        impl $guard {
            #[inline(always)]
            pub fn begin(name: &'static str, file: &'static str, line: u32) -> Self {
                mark($begin, text(name), text(file), line as usize);
                Self(())
            }
        }

        impl Drop for $guard {
            #[inline(always)]
            fn drop(&mut self) {
                mark($end, 0, 0, 0);
            }
        }
    )*};
}

guards!(Site 1 2 Task 3 4);

impl Site {
    #[inline(always)]
    pub fn iteration(&self) {
        mark(5, 0, 0, 0);
    }

    #[inline(always)]
    pub fn advance(&self) {
        mark(100, 0, 0, 0);
    }

    #[inline(always)]
    pub fn describe<I>(&self, iterator: I) -> I {
        mark(102, text(type_name::<I>()), type_name::<I>().len(), 0);
        iterator
    }

    #[inline(always)]
    pub fn items<I: IntoIterator>(&self, items: I) -> Tasks<I::IntoIter> {
        Tasks { items: self.describe(items.into_iter()), is_shared: false }
    }

    #[inline(always)]
    pub fn tasks<I: IntoIterator>(&self, items: I) -> Tasks<I::IntoIter> {
        self.items(items)
    }
}

/// Makes a task of each item.
#[derive(Clone)]
pub struct Tasks<I> {
    items: I,
    is_shared: bool,
}

impl<I> Tasks<I> {
    #[inline(always)]
    fn step<T>(&mut self, next: impl FnOnce(&mut I) -> Option<T>) -> Option<T> {
        mark(100, 0, 0, 0);
        if !self.is_shared {
            self.is_shared = true;
            // A closure in it may carry state from one item to the next.
            if type_name::<I>().as_bytes().contains(&b'{') {
                shared(&mut self.items);
            }
        }
        let item = next(&mut self.items)?;
        mark(5, 0, 0, 0);
        Some(item)
    }
}

impl<I: Iterator> Iterator for Tasks<I> {
    type Item = I::Item;

    #[inline(always)]
    fn next(&mut self) -> Option<I::Item> {
        self.step(I::next)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.items.size_hint()
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for Tasks<I> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<I::Item> {
        self.step(I::next_back)
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Tasks<I> {}

pub struct Lock(usize);

impl Lock {
    #[inline(always)]
    pub fn acquire(name: &'static str, part: usize, file: &'static str, line: u32) -> Self {
        let id = key(&(name, part));
        mark(6, id, text(file), line as usize);
        Self(id)
    }
}

impl Drop for Lock {
    #[inline(always)]
    fn drop(&mut self) {
        mark(7, self.0, 0, 0);
    }
}

pub fn key<K: Hash + ?Sized>(key: &K) -> usize {
    #[allow(deprecated)]
    let mut hasher = core::hash::SipHasher::new();
    key.hash(&mut hasher);
    hasher.finish() as usize
}
