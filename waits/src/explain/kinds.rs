//! What kind of object a wait was for. A futex says nothing of itself, so its stack must.

use std::path::Path;

use advisor_results::waits::Kind;
use advisor_runtime::waits::layout::Hook;
use advisor_stacks::is_pool_library;

use super::site::Site;
use crate::ledger::Seen;

/// Parts of function names. The outermost function that has one decides.
const BY_NAME: &[(Kind, &[&str])] = &[
    (
        Kind::Channel,
        &["mpsc::", "mpmc::", "crossbeam_channel::", "flume::", "concurrent_bounded_queue"],
    ),
    (Kind::Barrier, &["Barrier::", "WaitGroup::", "std::barrier", "std::latch", "barrier_wait"]),
    (Kind::Condvar, &["Condvar::", "condition_variable", "cond_wait", "cond_timedwait", "cnd_"]),
    (
        Kind::Once,
        &["Once::", "OnceLock", "LazyLock", "OnceCell", "call_once", "pthread_once", "__cxa_guard"],
    ),
    (Kind::Rwlock, &["RwLock", "rwlock", "rw_mutex"]),
    (Kind::Mutex, &["Mutex", "mutex", "mtx_", "lll_lock", "ReentrantLock"]),
    (Kind::Semaphore, &["semaphore", "sem_wait", "sem_timedwait"]),
    (Kind::Join, &["JoinHandle", "JoinInner", "scoped::scope", "_join", "future"]),
];
const POOL_SLEEPS: &[&str] = &[
    "rayon_core::sleep::",
    "rayon_core::latch::",
    "crossbeam_deque::",
    "multi_thread::park::",
    "blocking::pool::",
];
/// These sleep on a futex of the thread's own, or on one from a table that all objects share.
const PARKERS: &[&str] = &["parking_lot", "Parker", "::park", "__waiter"];

pub fn kind_of(hook: Hook) -> Kind {
    match hook {
        Hook::Mutex | Hook::RustMutex | Hook::OmpLock => Kind::Mutex,
        Hook::Rwlock | Hook::RustRwlock => Kind::Rwlock,
        Hook::Condvar | Hook::RustCondvar => Kind::Condvar,
        Hook::Barrier | Hook::OmpBarrier | Hook::OmpRegionEnd => Kind::Barrier,
        Hook::Semaphore => Kind::Semaphore,
        Hook::Join | Hook::OmpTasks => Kind::Join,
        Hook::Sleep => Kind::Sleep,
        Hook::Futex => Kind::Futex,
        Hook::Spinlock => Kind::Spinlock,
        Hook::Yield => Kind::Yield,
        Hook::User | Hook::Task | Hook::Frame => Kind::User,
        Hook::OmpCritical => Kind::Critical,
    }
}

fn kind_of_call(number: i64) -> Kind {
    match number {
        libc::SYS_futex => Kind::Futex,
        libc::SYS_nanosleep
        | libc::SYS_clock_nanosleep
        | libc::SYS_rt_sigtimedwait
        | libc::SYS_rt_sigsuspend => Kind::Sleep,
        libc::SYS_wait4 | libc::SYS_waitid => Kind::Join,
        libc::SYS_semop | libc::SYS_semtimedop => Kind::Semaphore,
        _ => Kind::Io,
    }
}

pub struct Verdict {
    pub kind: Kind,
    /// Whether the address that was waited on is the object's own.
    pub has_own_address: bool,
    /// It is only a step within a wait, such as the spinning before a sleep.
    pub is_incidental: bool,
}

pub fn judge(seen: Seen, site: &Site) -> Verdict {
    let plain = match seen {
        Seen::Timed(hook) => kind_of(hook),
        Seen::Sampled(number) => kind_of_call(number),
        Seen::Unknown => Kind::Io,
    };
    let is_vague =
        matches!(plain, Kind::Futex | Kind::Yield) || seen == Seen::Timed(Hook::RustMutex);
    let named = site.below.iter().filter(|_| is_vague).find_map(|(function, _)| {
        // Generic arguments name the data, not the lock.
        let (function, method) = (function.split('<').next()?, function.rsplit('>').next()?);
        let has = |part: &&str| function.contains(part) || method.contains(part);
        BY_NAME.iter().find(|(_, parts)| parts.iter().any(has)).map(|&(kind, _)| kind)
    });
    // libstdc++'s barrier leaves by a tail call, so only the source shows it.
    let is_barrier = is_vague && site.statement.contains("arrive_and_wait(");
    let named = named.or(is_barrier.then_some(Kind::Barrier));
    let kind = if is_pool(seen, site, named) { Kind::Pool } else { named.unwrap_or(plain) };
    let is_inner_lock = plain == Kind::Mutex && kind != Kind::Mutex;
    let is_incidental = is_inner_lock || plain == Kind::Yield && kind != Kind::Yield;
    let is_parked = plain == Kind::Futex && site.passes(PARKERS);
    let has_address = !matches!(kind, Kind::Channel | Kind::Join | Kind::Pool);
    Verdict { kind, has_own_address: has_address && !is_incidental && !is_parked, is_incidental }
}

fn is_pool(seen: Seen, site: &Site, named: Option<Kind>) -> bool {
    let is_openmps = matches!(
        seen,
        Seen::Timed(
            Hook::OmpLock
                | Hook::OmpCritical
                | Hook::OmpBarrier
                | Hook::OmpRegionEnd
                | Hook::OmpTasks
        )
    );
    let is_tbb_object = site.passes(&["tbb::"])
        && named.is_some_and(|kind| kind.is_lock() || kind == Kind::Channel);
    let is_in_pool_library =
        site.below.iter().any(|(_, module)| is_pool_library(Path::new(module)));
    let is_rayon_spinning =
        seen == Seen::Timed(Hook::Yield) && named.is_none() && site.passes(&["rayon_core::"]);
    site.passes(POOL_SLEEPS)
        || is_rayon_spinning
        || is_in_pool_library && !is_openmps && !is_tbb_object
}
