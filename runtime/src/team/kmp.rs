//! What clang's code calls. The first two arguments are always a place in the source and a thread.

use std::cell::Cell;

use super::directives::{numbered, run_region};
use super::protocol::{ATOMIC_LOCK, event};
use super::sharing::Iterations;
use super::turns::Team;
use super::x86_64::{REGISTER_ARGUMENTS, call};
use super::{in_team, stand_in};
use crate::next::Next;

/// The arguments of `__kmpc_fork_call` before those that it passes on.
const OWN_ARGUMENTS: usize = 3;

thread_local! {
    /// For the next region.
    static THREADS: Cell<u64> = const { Cell::new(0) };
}

/// The real runtime's number for the one real thread, under which it runs any tasks at once.
fn real_thread(place: u64) -> u64 {
    static THREAD: Next = Next::new("__kmpc_global_thread_num\0");
    call(THREAD.address() as u64, &[place])
}

/// # Safety
/// These are the arguments of a call of `__kmpc_fork_call`.
pub(super) unsafe extern "C" fn fork_call(
    registers: &[u64; REGISTER_ARGUMENTS],
    stacked: *const u64,
) {
    static PUSH_THREADS: Next = Next::new("__kmpc_push_num_threads\0");
    static FORK: Next = Next::new("__kmpc_fork_call\0");
    let [place, count, function, ..] = *registers;
    let length = OWN_ARGUMENTS + count as u32 as usize;
    // SAFETY: the call has that many arguments, of which those beyond the registers are on the stack.
    let stacked =
        unsafe { std::slice::from_raw_parts(stacked, length.saturating_sub(REGISTER_ARGUMENTS)) };
    let words = [&registers[..length.min(REGISTER_ARGUMENTS)], stacked].concat();
    let thread = real_thread(place);
    let body = || {
        let numbers = [thread as u32, 0];
        let own = [&raw const numbers[0], &raw const numbers[1]].map(|number| number as u64);
        call(function, &[&own, &words[OWN_ARGUMENTS..]].concat());
    };
    if let Some(threads) = run_region(THREADS.take(), &body) {
        if threads != 0 {
            call(PUSH_THREADS.address() as u64, &[place, thread, threads]);
        }
        call(FORK.address() as u64, &words);
    }
}

stand_in!(__kmpc_push_num_threads(words @ [_, _, threads, ..], real) => {
    if numbered(threads).is_none() && Team::current().is_none() {
        return real(words);
    }
    THREADS.set(threads);
    0
});

/// The integer types in which clang counts iterations, always upwards from 0 in steps of 1.
trait Counter: Copy {
    fn of(word: u64) -> Self;
    fn widened(self) -> i128;
}

macro_rules! counters {
    ($($type:ty),*) => {$(
        impl Counter for $type {
            fn of(word: u64) -> Self {
                word as Self
            }

            fn widened(self) -> i128 {
                self.into()
            }
        }
    )*};
}

counters!(i32, u32, i64, u64);

fn iterations<T: Counter>(first: T, last: T) -> Iterations {
    Iterations {
        first: first.widened() as u64,
        step: 1,
        count: (last.widened() - first.widened() + 1).max(0) as u64,
    }
}

fn begin_loop<T: Counter>(team: &Team, [_, _, _, first, last, _, chunk, ..]: [u64; 9]) {
    team.begin_loop(iterations(T::of(first), T::of(last)), chunk);
}

/// `places` are for whether the chunk is the last, its first and last iteration, and the stride.
fn hand_out<T: Counter>(iterations: Iterations, indices: std::ops::Range<u64>, places: [u64; 4]) {
    let is_last = indices.end == iterations.count && !indices.is_empty();
    let values = [
        iterations.at(indices.start),
        iterations.at(indices.end).wrapping_sub(1),
        iterations.count,
    ];
    // SAFETY: the compiled code passes the addresses of a flag and of three counters.
    unsafe {
        (places[0] as *mut i32).write(is_last.into());
        for (place, value) in places[1..].iter().zip(values) {
            (*place as *mut T).write(T::of(value));
        }
    }
}

fn next_chunk<T: Counter>(team: &Team, [_, _, is_last, first, last, stride, ..]: [u64; 9]) -> bool {
    let task = team.next_task();
    task.map(|(iterations, indices)| {
        hand_out::<T>(iterations, indices, [is_last, first, last, stride])
    })
    .is_some()
}

/// For sections, and the loops of libraries that Advisor did not rewrite.
fn only_chunk<T: Counter>(team: &Team, [_, _, _, is_last, first, last, stride, ..]: [u64; 9]) {
    // SAFETY: the compiled code passes the addresses of the whole loop's bounds.
    let all = unsafe { iterations((first as *const T).read(), (last as *const T).read()) };
    hand_out::<T>(all, team.only_task(all.count), [is_last, first, last, stride]);
}

fn copy_private(team: &Team, [_, _, _, own, copy, has_run_single, ..]: [u64; 9]) {
    if team.is_alone() {
        return;
    }
    let is_source = has_run_single as u32 != 0;
    if is_source {
        team.broadcast.set(own);
    }
    team.barrier();
    if !is_source {
        call(copy, &[own, team.broadcast.get()]);
    }
    team.barrier();
}

in_team! {
    __kmpc_serialized_parallel(team, _) => team.enter_nested();
    __kmpc_end_serialized_parallel(team, _) => team.leave_nested();
    __kmpc_dispatch_init_4(team, words) => begin_loop::<i32>(team, words);
    __kmpc_dispatch_init_4u(team, words) => begin_loop::<u32>(team, words);
    __kmpc_dispatch_init_8(team, words) => begin_loop::<i64>(team, words);
    __kmpc_dispatch_init_8u(team, words) => begin_loop::<u64>(team, words);
    __kmpc_dispatch_next_4 | __kmpc_dispatch_next_4u(team, words) => next_chunk::<u32>(team, words);
    __kmpc_dispatch_next_8 | __kmpc_dispatch_next_8u(team, words) => next_chunk::<u64>(team, words);
    __kmpc_for_static_init_4(team, words) => only_chunk::<i32>(team, words);
    __kmpc_for_static_init_4u(team, words) => only_chunk::<u32>(team, words);
    __kmpc_for_static_init_8(team, words) => only_chunk::<i64>(team, words);
    __kmpc_for_static_init_8u(team, words) => only_chunk::<u64>(team, words);
    __kmpc_for_static_fini(team, _) => team.end_task();
    __kmpc_dispatch_fini_4 | __kmpc_dispatch_fini_4u | __kmpc_dispatch_fini_8 | __kmpc_dispatch_fini_8u
        | __kmpc_dispatch_deinit | __kmpc_flush | __kmpc_end_single | __kmpc_end_master | __kmpc_end_masked(_, _) => ();
    __kmpc_barrier(team, _) => team.barrier();
    __kmpc_single(team, _) => team.begin_single();
    __kmpc_copyprivate(team, words) => copy_private(team, words);
    __kmpc_master(team, _) => team.number() == 0;
    __kmpc_masked(team, [_, _, filter, ..]) => team.number() == u64::from(filter as u32);
    __kmpc_critical | __kmpc_critical_with_hint(team, [_, _, name, ..]) => team.acquire(name);
    __kmpc_end_critical(team, [_, _, name, ..]) => team.release(name);
    __kmpc_ordered(team, _) => team.ordered(event::ORDERED_BEGIN);
    __kmpc_end_ordered(team, _) => team.ordered(event::ORDERED_END);
    // 1 tells the thread to combine its values under the lock.
    __kmpc_reduce | __kmpc_reduce_nowait(team, _) => {
        team.acquire(ATOMIC_LOCK);
        true
    };
    __kmpc_end_reduce_nowait(team, _) => team.release(ATOMIC_LOCK);
    __kmpc_end_reduce(team, _) => {
        team.release(ATOMIC_LOCK);
        team.barrier();
    };
}
