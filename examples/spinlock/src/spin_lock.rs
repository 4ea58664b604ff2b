//! A lock that never sleeps, and so is invisible unless it tells ITT what it does.

use std::cell::UnsafeCell;
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering};

/// Calls an ITT function, whose pointer is null when no collector is loaded.
macro_rules! itt {
    ($function:ident($lock:expr $(, $argument:expr)*)) => {
        #[cfg(feature = "itt")]
        // SAFETY: ITT only compares the lock's address, and the names are C strings.
        unsafe {
            if let Some(function) = ittapi_sys::$function {
                function($lock.is_taken.as_ptr().cast() $(, $argument)*);
            }
        }
    };
}

pub struct SpinLock<T> {
    is_taken: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: only the thread that set `is_taken` reaches the value.
unsafe impl<T: Send> Sync for SpinLock<T> {}

impl<T> SpinLock<T> {
    /// It is boxed because ITT knows it by its address.
    #[cfg_attr(not(feature = "itt"), allow(unused_variables))]
    pub fn new(name: &CStr, value: T) -> Box<Self> {
        let lock = Box::new(Self { is_taken: AtomicBool::new(false), value: value.into() });
        itt!(__itt_sync_create_ptr__3_0(lock, c"spin lock".as_ptr(), name.as_ptr(), 0));
        lock
    }

    pub fn with<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        if self.is_taken.swap(true, Ordering::Acquire) {
            itt!(__itt_sync_prepare_ptr__3_0(self));
            while self.is_taken.swap(true, Ordering::Acquire) {
                std::hint::spin_loop();
            }
            itt!(__itt_sync_acquired_ptr__3_0(self));
        }
        // SAFETY: this thread set `is_taken`.
        let result = change(unsafe { &mut *self.value.get() });
        itt!(__itt_sync_releasing_ptr__3_0(self));
        self.is_taken.store(false, Ordering::Release);
        result
    }
}
