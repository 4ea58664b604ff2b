//! The C library's locks, sleeps and futex calls.

use std::ffi::c_int;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use super::layout::Hook;
use super::next::{Next, interpose, next};
use super::notes::{self, Birth};
use super::process::with_recorder;
use super::rust_locks;
use super::wait::{announced, releasing, releasing_if_awaited, timed};
use crate::system::keeping_errno;

const EBUSY: c_int = 16;

unsafe extern "C" {
    safe fn pthread_testcancel();
}

/// The result of a call that returns 0 when it got what it waited for.
#[inline]
fn outcome(result: u64) -> (u64, bool) {
    (result, result as c_int == 0)
}

/// Waits only if trying the lock finds it taken.
#[inline]
fn lock(hook: Hook, address: u64, trying: &Next, real: impl FnOnce() -> u64) -> u64 {
    #[cold]
    fn contended(hook: Hook, address: u64, real: impl FnOnce() -> u64) -> u64 {
        match hook {
            // A mutex itself tells its releaser that it is awaited.
            Hook::Mutex => timed(hook, address, || outcome(real())),
            _ => announced(hook, address, || outcome(real())),
        }
    }
    // SAFETY: it takes the same lock as the program's call.
    match unsafe { trying.call([address, 0, 0, 0, 0, 0]) } {
        result if result as c_int == EBUSY => contended(hook, address, real),
        result => result,
    }
}

interpose! {
    pthread_mutex_lock | pthread_mutex_timedlock | pthread_mutex_clocklock =>
        |[mutex, ..], real| lock(Hook::Mutex, mutex, next!(pthread_mutex_trylock), real);
    pthread_mutex_unlock => |[mutex, ..], real| {
        // SAFETY: glibc's mutex begins with its futex, which is above 1 when a thread sleeps on it.
        if unsafe { &*(mutex as *const AtomicI32) }.load(Relaxed) as u32 > 1 {
            releasing(mutex);
        }
        real()
    };
    pthread_rwlock_rdlock | pthread_rwlock_timedrdlock | pthread_rwlock_clockrdlock =>
        |[rwlock, ..], real| lock(Hook::Rwlock, rwlock, next!(pthread_rwlock_tryrdlock), real);
    pthread_rwlock_wrlock | pthread_rwlock_timedwrlock | pthread_rwlock_clockwrlock =>
        |[rwlock, ..], real| lock(Hook::Rwlock, rwlock, next!(pthread_rwlock_trywrlock), real);
    pthread_spin_lock =>
        |[spin, ..], real| lock(Hook::Spinlock, spin, next!(pthread_spin_trylock), real);
    pthread_cond_wait | pthread_cond_timedwait | pthread_cond_clockwait =>
        |[condvar, mutex, ..], real| {
            // The mutex is released inside the call, where it cannot be seen.
            // SAFETY: as for `pthread_mutex_unlock`.
            if unsafe { &*(mutex as *const AtomicI32) }.load(Relaxed) as u32 > 1 {
                releasing(mutex);
            }
            announced(Hook::Condvar, condvar, || outcome(real()))
        };
    sem_wait | sem_timedwait | sem_clockwait => |[semaphore, ..], real| {
        pthread_testcancel();
        // SAFETY: it takes the same semaphore as the program's call.
        let tried = keeping_errno(|| unsafe { next!(sem_trywait).call([semaphore, 0, 0, 0, 0, 0]) });
        if tried as c_int == 0 { 0 } else { announced(Hook::Semaphore, semaphore, || outcome(real())) }
    };
    pthread_rwlock_unlock | pthread_spin_unlock | pthread_cond_signal | pthread_cond_broadcast
    | sem_post => |[object, ..], real| {
        releasing_if_awaited(object);
        real()
    };
    pthread_barrier_wait => |[barrier, ..], real| {
        // The last to come releases the others.
        releasing(barrier);
        timed(Hook::Barrier, barrier, || (real(), true))
    };
    pthread_join | pthread_timedjoin_np | pthread_clockjoin_np =>
        |_, real| timed(Hook::Join, 0, || (real(), false));
    sleep | usleep | nanosleep | clock_nanosleep =>
        |_, real| timed(Hook::Sleep, 0, || (real(), false));
    sched_yield => |_, real| timed(Hook::Yield, 0, || (real(), false));
    pthread_create => |_, real| {
        rust_locks::hook_once();
        real()
    };
    pthread_mutex_init | pthread_rwlock_init | pthread_spin_init | pthread_cond_init
    | pthread_barrier_init | sem_init | omp_init_lock | omp_init_nest_lock => |[object, ..], real| {
        with_recorder(|recorder| Birth { origin: recorder.stack(), name: 0 }.note(object));
        real()
    };
    pthread_mutex_destroy | pthread_rwlock_destroy | pthread_spin_destroy | pthread_cond_destroy
    | pthread_barrier_destroy | sem_destroy | omp_destroy_lock | omp_destroy_nest_lock =>
        |[object, ..], real| {
            notes::take(object);
            real()
        };
}

/// Rust's locks and channels, parking_lot, TBB and C++20's waits all make their futex calls here.
#[allow(dead_code, reason = "only the role exports it")]
#[cfg_attr(advisor_role = "waits", unsafe(no_mangle))]
unsafe extern "C" fn syscall(number: u64, a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) -> u64 {
    const FUTEX: u64 = if cfg!(target_arch = "x86_64") { 202 } else { 98 };
    const OPERATION: u64 = 0x7f;
    const WAIT: u64 = 0;
    const WAKE: u64 = 1;
    const WAIT_BITSET: u64 = 9;
    const WAKE_BITSET: u64 = 10;
    type Syscall = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64, u64) -> u64;
    // SAFETY: Linux passes variadic integers as it does fixed ones, and they are the program's.
    let real = || unsafe {
        std::mem::transmute::<usize, Syscall>(next!(syscall).address())(number, a, b, c, d, e, f)
    };
    match (number, b & OPERATION) {
        (FUTEX, WAIT | WAIT_BITSET) => return timed(Hook::Futex, a, || outcome(real())),
        (FUTEX, WAKE | WAKE_BITSET) => releasing(a),
        _ => {}
    }
    real()
}
