//! What gcc's code calls. Every loop that Advisor has rewritten has a monotonic dynamic schedule.

use super::directives::run_region;
use super::protocol::{ATOMIC_LOCK, UNNAMED_CRITICAL, event};
use super::sharing::Iterations;
use super::turns::Team;
use super::x86_64::call;
use super::{in_team, stand_in};

fn iterations(first: u64, end: u64, step: u64, is_upward: bool, is_empty: bool) -> Iterations {
    let (distance, stride) = if is_upward {
        (end.wrapping_sub(first), step)
    } else {
        (first.wrapping_sub(end), step.wrapping_neg())
    };
    Iterations { first, step, count: if is_empty { 0 } else { distance.div_ceil(stride.max(1)) } }
}

fn signed(first: u64, end: u64, step: u64) -> Iterations {
    let (from, to, is_upward) = (first.cast_signed(), end.cast_signed(), step.cast_signed() > 0);
    iterations(first, end, step, is_upward, if is_upward { from >= to } else { from <= to })
}

fn unsigned(is_upward: u64, first: u64, end: u64, step: u64) -> Iterations {
    let is_upward = is_upward as u8 != 0;
    iterations(first, end, step, is_upward, if is_upward { first >= end } else { first <= end })
}

fn next_chunk(team: &Team, from: u64, to: u64) -> bool {
    let Some((iterations, indices)) = team.next_task() else { return false };
    // SAFETY: the compiled code passes the addresses of two words.
    unsafe {
        (from as *mut u64).write(iterations.at(indices.start));
        (to as *mut u64).write(iterations.at(indices.end));
    }
    true
}

/// Counted from 1, or 0 after the last.
fn next_section(team: &Team) -> u64 {
    team.next_task().map_or(0, |(sections, indices)| sections.at(indices.start))
}

/// A region whose first three arguments are its function, that one's data, and the team's size.
fn parallel(mut words: [u64; 9], real: impl Fn([u64; 9]) -> u64, begin: impl Fn(&Team)) -> u64 {
    let [function, data, threads, ..] = words;
    let body = || {
        Team::current().into_iter().for_each(&begin);
        call(function, &[data]);
    };
    run_region(threads, &body).map_or(0, |threads| {
        words[2] = threads;
        real(words)
    })
}

stand_in!(GOMP_parallel(words, real) => parallel(words, real, |_| ()));
stand_in!(GOMP_parallel_sections(words, real) => parallel(words, real, |team| team.begin_sections((words[3] as u32).into())));
stand_in!(GOMP_parallel_loop_dynamic(words @ [_, _, _, first, end, step, chunk, ..], real) => {
    parallel(words, real, |team| team.begin_loop(signed(first, end, step), chunk))
});

in_team! {
    GOMP_loop_dynamic_start | GOMP_loop_ordered_dynamic_start(team, [first, end, step, chunk, from, to, ..]) => {
        team.begin_loop(signed(first, end, step), chunk);
        next_chunk(team, from, to)
    };
    GOMP_loop_ull_dynamic_start | GOMP_loop_ull_ordered_dynamic_start(team, [is_upward, first, end, step, chunk, from, to, ..]) => {
        team.begin_loop(unsigned(is_upward, first, end, step), chunk);
        next_chunk(team, from, to)
    };
    GOMP_loop_dynamic_next | GOMP_loop_ordered_dynamic_next | GOMP_loop_ull_dynamic_next
        | GOMP_loop_ull_ordered_dynamic_next(team, [from, to, ..]) => next_chunk(team, from, to);
    GOMP_sections_start(team, [count, ..]) => {
        team.begin_sections((count as u32).into());
        next_section(team)
    };
    GOMP_sections_next(team, _) => next_section(team);
    GOMP_barrier | GOMP_loop_end | GOMP_sections_end(team, _) => team.barrier();
    GOMP_loop_end_nowait | GOMP_sections_end_nowait(_, _) => ();
    GOMP_single_start(team, _) => team.begin_single();
    GOMP_single_copy_start(team, _) => if team.begin_single() {
        0
    } else {
        team.barrier();
        team.broadcast.get()
    };
    GOMP_single_copy_end(team, [data, ..]) => if !team.is_alone() {
        team.broadcast.set(data);
        team.barrier();
    };
    GOMP_critical_start(team, _) => team.acquire(UNNAMED_CRITICAL);
    GOMP_critical_end(team, _) => team.release(UNNAMED_CRITICAL);
    GOMP_critical_name_start(team, [name, ..]) => team.acquire(name);
    GOMP_critical_name_end(team, [name, ..]) => team.release(name);
    GOMP_atomic_start(team, _) => team.acquire(ATOMIC_LOCK);
    GOMP_atomic_end(team, _) => team.release(ATOMIC_LOCK);
    GOMP_ordered_start(team, _) => team.ordered(event::ORDERED_BEGIN);
    GOMP_ordered_end(team, _) => team.ordered(event::ORDERED_END);
}
