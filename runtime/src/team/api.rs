//! The functions that the program calls itself.

use std::sync::atomic::Ordering::Relaxed;

use super::directives::DEFAULT_THREADS;
use super::protocol::{THREADS, event};
use super::turns::{Team, tell};
use super::{in_team, stand_in};

fn thread_number(team: &Team) -> u64 {
    if !team.is_numbered.replace(true) {
        tell(event::NUMBERED, 0, 0);
    }
    team.number()
}

fn level(team: &Team) -> u64 {
    1 + team.member().outer.borrow().len() as u64
}

/// `at_team` for the team's own level, `elsewhere` for another that exists, and else -1.
fn by_level(team: &Team, asked: u64, at_team: u64, elsewhere: u64) -> u64 {
    match u64::from(asked as u32) {
        1 => at_team,
        asked if asked <= level(team) => elsewhere,
        _ => u64::MAX,
    }
}

in_team! {
    omp_get_thread_num(team, _) => thread_number(team);
    omp_get_num_threads(team, _) => team.size();
    omp_in_parallel | omp_get_active_level(_, _) => true;
    omp_get_level(team, _) => level(team);
    omp_get_team_size(team, [asked, ..]) => by_level(team, asked, team.members.len() as u64, 1);
    omp_get_ancestor_thread_num(team, [asked, ..]) => {
        thread_number(team);
        by_level(team, asked, team.turn.get() as u64, 0)
    };
    omp_set_lock | omp_set_nest_lock(team, [lock, ..]) => team.acquire(lock);
    omp_test_lock | omp_test_nest_lock(team, [lock, ..]) => team.try_acquire(lock);
    omp_unset_lock | omp_unset_nest_lock(team, [lock, ..]) => team.release(lock);
}

stand_in!(omp_get_max_threads(_, _real) => DEFAULT_THREADS.load(Relaxed));
stand_in!(omp_get_num_procs(_, _real) => THREADS);

stand_in!(omp_set_num_threads(words @ [count, ..], real) => {
    if Team::current().is_none() {
        DEFAULT_THREADS.store((count as i32).max(1) as u64, Relaxed);
    }
    real(words)
});

/// An allocator may take a mutex while it runs untraced, so no turn is passed here.
fn note_lock(error: u64, event: u64, mutex: u64) -> u64 {
    if error as u32 == 0 && Team::current().is_some() {
        tell(event, mutex, 0);
    }
    error
}

stand_in!(pthread_mutex_lock(words, real) => note_lock(real(words), event::ACQUIRE, words[0]));
stand_in!(pthread_mutex_trylock(words, real) => note_lock(real(words), event::ACQUIRE, words[0]));
stand_in!(pthread_mutex_unlock(words, real) => note_lock(real(words), event::RELEASE, words[0]));
stand_in!(pthread_spin_lock(words, real) => note_lock(real(words), event::ACQUIRE, words[0]));
stand_in!(pthread_spin_unlock(words, real) => note_lock(real(words), event::RELEASE, words[0]));
stand_in!(pthread_rwlock_rdlock(words, real) => note_lock(real(words), event::ACQUIRE, words[0]));
stand_in!(pthread_rwlock_wrlock(words, real) => note_lock(real(words), event::ACQUIRE, words[0]));
stand_in!(pthread_rwlock_unlock(words, real) => note_lock(real(words), event::RELEASE, words[0]));

// All threads have their `thread_local` at one address, where only the first thread's is left to destroy.
stand_in!(__cxa_thread_atexit(words, real) => match Team::current() {
    Some(team) if team.turn.get() != 0 => 0,
    _ => real(words),
});
