//! libomp reports its waits through OpenMP's tool interface. The numbers are from `omp-tools.h`.

use std::ffi::{c_char, c_int};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use super::layout::Hook;
use super::openmp::{Region, Suspended, approach, depart, leave_region_end};
use super::process::{IS_ON, with_recorder};
use crate::system::segment_at;

type Lookup = unsafe extern "C" fn(*const c_char) -> Option<SetCallback>;
type SetCallback = unsafe extern "C" fn(c_int, *const ()) -> c_int;
/// The word that the runtime keeps for the tool with each region and task.
type Data<'a> = Option<&'a mut u64>;

const BEGIN: c_int = 1;

static RUNTIME_CODE: OnceLock<Range<u64>> = OnceLock::new();

#[repr(C)]
struct Tool {
    initialize: unsafe extern "C" fn(Lookup) -> c_int,
    finalize: extern "C" fn(),
    data: std::sync::atomic::AtomicU64,
}

#[allow(dead_code, reason = "only the role exports it")]
#[cfg_attr(advisor_role = "waits", unsafe(no_mangle))]
extern "C" fn ompt_start_tool() -> Option<&'static Tool> {
    extern "C" fn finalize() {}
    static TOOL: Tool = Tool { initialize, finalize, data: std::sync::atomic::AtomicU64::new(0) };
    IS_ON.load(Relaxed).then_some(&TOOL)
}

unsafe extern "C" fn initialize(lookup: Lookup) -> c_int {
    RUNTIME_CODE.get_or_init(|| segment_at(lookup as usize as u64).unwrap_or_default());
    let callbacks = [
        (3, parallel_begin as *const ()),
        (4, parallel_end as _),
        (6, task_schedule as _),
        (7, implicit_task as _),
        (16, sync_region_wait as _),
        (17, mutex_released as _),
        (26, mutex_acquire as _),
        (27, mutex_acquired as _),
    ];
    // SAFETY: the runtime passed `lookup`, and each callback takes its event's first arguments.
    unsafe {
        let Some(set_callback) = lookup(c"ompt_set_callback".as_ptr()) else { return 0 };
        callbacks.into_iter().for_each(|(event, callback)| _ = set_callback(event, callback));
    }
    1
}

extern "C" fn parallel_begin(
    _task: usize,
    _frame: usize,
    region: Data,
    _threads: u32,
    _flags: c_int,
    code: u64,
) {
    region.into_iter().for_each(|region| *region = code << 32 | u64::from(Region::begin().0));
}

extern "C" fn parallel_end(region: Option<&u64>) {
    region.into_iter().for_each(|&region| Region(region as u32).end());
}

extern "C" fn implicit_task(endpoint: c_int) {
    if endpoint == BEGIN {
        leave_region_end();
    }
}

extern "C" fn task_schedule(prior: Data, status: c_int, next: Data) {
    const COMPLETE: c_int = 1;
    let Some(next) = next else { return };
    let suspended = Suspended::current();
    prior.into_iter().filter(|_| status != COMPLETE).for_each(|prior| *prior = suspended.0);
    Suspended(std::mem::take(next)).resume();
}

/// The barriers that end a loop and a region have one kind in libomp 14. A region's is the one for
/// which a worker gives no address, or the address at which the region began.
extern "C" fn sync_region_wait(
    kind: c_int,
    endpoint: c_int,
    region: Option<&u64>,
    _task: usize,
    code: u64,
) {
    const IMPLICIT: c_int = 2;
    const TASKWAIT: c_int = 5;
    const TASKGROUP: c_int = 6;
    const IMPLICIT_PARALLEL: c_int = 9;
    let hook =
        if [TASKWAIT, TASKGROUP].contains(&kind) { Hook::OmpTasks } else { Hook::OmpBarrier };
    let word = region.copied().unwrap_or(0);
    let ends_region = kind == IMPLICIT_PARALLEL
        || kind == IMPLICIT && (code == 0 || code as u32 == (word >> 32) as u32);
    match endpoint {
        BEGIN if ends_region => Region(word as u32).arrive(),
        // A body that ends in a barrier jumps to it, and so is not on the stack.
        BEGIN if RUNTIME_CODE.get().is_some_and(|runtime| runtime.contains(&code)) => {
            with_recorder(|recorder| recorder.begin_at(hook, 0, || Region(word as u32).stack()));
        }
        BEGIN => _ = with_recorder(|recorder| recorder.begin(hook, 0)),
        _ if ends_region => leave_region_end(),
        _ => _ = with_recorder(|recorder| recorder.end_for(hook, 0, false)),
    }
}

/// Locks are left to the wrappers of `omp_set_lock`, which can try them.
const CRITICAL: c_int = 5;
const ATOMIC: c_int = 6;
const ORDERED: c_int = 7;

extern "C" fn mutex_acquire(kind: c_int, _hint: u32, _implementation: u32, section: u64) {
    if kind == ORDERED || [CRITICAL, ATOMIC].contains(&kind) && approach(section) {
        with_recorder(|recorder| recorder.begin(Hook::OmpCritical, section));
    }
}

extern "C" fn mutex_acquired(_kind: c_int, section: u64) {
    with_recorder(|recorder| recorder.end_for(Hook::OmpCritical, section, true));
}

extern "C" fn mutex_released(kind: c_int, section: u64) {
    if [CRITICAL, ATOMIC].contains(&kind) {
        depart(section);
    }
}
