//! libgomp, which makes its futex calls itself, is watched at the functions that gcc calls.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::layout::Hook;
use super::next::{Next, interpose, next};
use super::openmp::{Region, Suspended, approach, depart, leave_region_end};
use super::wait::{announced, releasing_if_awaited, timed};

/// Stand for the addresses of the two locks that every unnamed section of a kind shares.
const CRITICAL: u64 = 1;
const ATOMIC: u64 = 2;

/// An outlined region or task, which takes its shared variables.
type Body = unsafe extern "C" fn(u64);

#[inline]
fn enter(section: u64, real: impl FnOnce() -> u64) -> u64 {
    if approach(section) { timed(Hook::OmpCritical, section, || (real(), true)) } else { real() }
}

#[inline]
fn leave(section: u64, real: impl FnOnce() -> u64) -> u64 {
    depart(section);
    real()
}

#[inline]
fn set_lock(lock: u64, trying: &Next, real: impl FnOnce() -> u64) -> u64 {
    // SAFETY: it takes the same lock as the program's call.
    match unsafe { trying.call([lock, 0, 0, 0, 0, 0]) } as i32 {
        0 => announced(Hook::OmpLock, lock, || (real(), true)),
        _ => 0,
    }
}

interpose! {
    GOMP_barrier | GOMP_barrier_cancel | GOMP_loop_end | GOMP_loop_end_cancel | GOMP_sections_end
    | GOMP_sections_end_cancel | GOMP_single_copy_start | GOMP_single_copy_end =>
        |_, real| timed(Hook::OmpBarrier, 0, || (real(), false));
    GOMP_taskwait | GOMP_taskgroup_end => |_, real| timed(Hook::OmpTasks, 0, || (real(), false));
    GOMP_ordered_start => |_, real| timed(Hook::OmpCritical, 0, || (real(), false));
    GOMP_critical_start => |_, real| enter(CRITICAL, real);
    GOMP_critical_end => |_, real| leave(CRITICAL, real);
    GOMP_atomic_start => |_, real| enter(ATOMIC, real);
    GOMP_atomic_end => |_, real| leave(ATOMIC, real);
    GOMP_critical_name_start => |[name, ..], real| enter(name, real);
    GOMP_critical_name_end => |[name, ..], real| leave(name, real);
    omp_set_lock => |[lock, ..], real| set_lock(lock, next!(omp_test_lock), real);
    omp_set_nest_lock => |[lock, ..], real| set_lock(lock, next!(omp_test_nest_lock), real);
    omp_unset_lock | omp_unset_nest_lock => |[lock, ..], real| {
        releasing_if_awaited(lock);
        real()
    };
}

/// Exports functions that take a body, its data and up to eleven more words, and hands them to `$via`.
macro_rules! interpose_with_body {
    ($via:ident: $($name:ident)*) => {$(
        #[allow(non_snake_case, dead_code, reason = "the name is the library's")]
        #[cfg_attr(advisor_role = "waits", unsafe(no_mangle))]
        unsafe extern "C" fn $name(
            body: Body, data: u64, a: u64, b: u64, c: u64, d: u64, e: u64, f: u64, g: u64, h: u64, i: u64,
        ) {
            type Real = unsafe extern "C" fn(Body, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64);
            // SAFETY: the arguments are the program's. Those that it did not pass are words of its
            // own frame, which the function ignores.
            $via(body, data, |body, data| unsafe {
                let real = std::mem::transmute::<usize, Real>(next!($name).address());
                real(body, data, a, b, c, d, e, f, g, h, i)
            })
        }
    )*};
}

interpose_with_body!(run_region: GOMP_parallel GOMP_parallel_sections GOMP_parallel_loop_static
    GOMP_parallel_loop_dynamic GOMP_parallel_loop_guided GOMP_parallel_loop_runtime
    GOMP_parallel_loop_nonmonotonic_dynamic GOMP_parallel_loop_nonmonotonic_guided
    GOMP_parallel_loop_nonmonotonic_runtime GOMP_parallel_loop_maybe_nonmonotonic_runtime);
interpose_with_body!(spawn_task: GOMP_task GOMP_taskloop GOMP_taskloop_ull);

fn run_region(body: Body, data: u64, real: impl FnOnce(Body, u64)) {
    struct Shared(Body, u64, Region);
    unsafe extern "C" fn run_part(shared: u64) {
        // SAFETY: it is the value below, which lives until every part has returned.
        let &Shared(body, data, region) = unsafe { &*(shared as *const Shared) };
        leave_region_end();
        // SAFETY: libgomp would have made the same call.
        unsafe { body(data) };
        region.arrive();
    }
    let shared = Shared(body, data, Region::begin());
    real(run_part, &raw const shared as u64);
    shared.2.end();
}

/// A thread runs tasks while it waits at a barrier. libgomp copies a task's data, so there is no
/// room in it for the body, and each body gets a wrapper of its own.
fn spawn_task(body: Body, data: u64, real: impl FnOnce(Body, u64)) {
    macro_rules! wrappers {
        ($($row:literal)*) => { [$([
            run_task::<$row, 0>, run_task::<$row, 1>, run_task::<$row, 2>, run_task::<$row, 3>,
            run_task::<$row, 4>, run_task::<$row, 5>, run_task::<$row, 6>, run_task::<$row, 7>,
        ]),*] };
    }
    static BODIES: [[AtomicU64; 8]; 32] = [const { [const { AtomicU64::new(0) }; 8] }; 32];
    static WRAPPERS: [[Body; 8]; 32] = wrappers!(
        0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
    );
    unsafe extern "C" fn run_task<const ROW: usize, const COLUMN: usize>(data: u64) {
        let suspended = Suspended::current();
        // SAFETY: the body was stored before its wrapper was handed out, and `data` is its own.
        unsafe { std::mem::transmute::<u64, Body>(BODIES[ROW][COLUMN].load(Relaxed))(data) };
        suspended.resume();
    }
    let address = body as usize as u64;
    let index = BODIES.as_flattened().iter().position(|known| match known.load(Relaxed) {
        0 => {
            known.compare_exchange(0, address, Relaxed, Relaxed).is_ok()
                || known.load(Relaxed) == address
        }
        other => other == address,
    });
    real(index.map_or(body, |index| WRAPPERS.as_flattened()[index]), data);
}
