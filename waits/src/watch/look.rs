//! One look at all the threads.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use advisor_runtime::waits::layout::Hook;
use advisor_stacks::live::procfs::Task;
use advisor_stacks::live::{Census, Doing};
use rustc_hash::FxHashMap;

use super::recording::Said;
use super::{LOOKS_PER_REVIEW, Thread, Watcher};
use crate::ledger::{RowId, Samples};

/// Which waits are the first to be blamed for an idle core.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Blame {
    Lock,
    Other,
    Join,
}

#[derive(Clone, Copy)]
enum State {
    Running,
    Idle,
    Timed { recording: usize, tally: u32, blame: Blame, is_awake: bool, is_on_core: bool },
    Sampled(RowId, Blame),
}

impl State {
    fn blame(self) -> Option<Blame> {
        match self {
            Self::Running | Self::Idle => None,
            Self::Timed { blame, .. } | Self::Sampled(_, blame) => Some(blame),
        }
    }
}

/// A thread's recording, and what that said of it.
struct Place {
    recording: usize,
    said: Said,
    name: u32,
}

impl Watcher {
    /// What it sees stands for the `elapsed` time since the look before.
    pub(super) fn look(&mut self, elapsed: Duration, census: &mut Census) {
        // These come first and at once, since Advisor may have taken a core from the program.
        let places = self.places();
        for task in census.take() {
            let new = || Thread { row: None, blockage: None, looks: 0 };
            self.threads.entry(task).or_insert_with(new);
        }
        let is_paused = self.is_paused();
        let mut states = Vec::new();
        let mut ended = Vec::new();
        for task in self.threads.keys().copied().collect::<Vec<_>>() {
            let place = places.get(&task);
            match self.state(task, place, is_paused) {
                Some(state) => states.push((task, state)),
                None => ended.extend(self.threads.remove(&task).and_then(|it| it.open_wait(task))),
            }
            self.review(task, place);
        }
        if !states.is_empty() {
            self.last_blockages.clear();
        }
        self.last_blockages.append(&mut ended);
        self.looks += 1;
        if !is_paused {
            self.elapsed += elapsed;
            self.count(&states, elapsed.as_secs_f64());
        }
    }

    fn places(&self) -> FxHashMap<Task, Place> {
        let places = self.recordings.iter().enumerate().flat_map(|(recording, recorded)| {
            recorded.threads().map(move |(tid, thread)| {
                let (said, name) = (recorded.said(thread), thread.name.load(Relaxed));
                (Task { pid: recorded.pid, tid }, Place { recording, said, name })
            })
        });
        places.collect()
    }

    /// `None` if the thread has ended.
    fn state(&mut self, task: Task, place: Option<&Place>, is_paused: bool) -> Option<State> {
        let thread = self.threads.get_mut(&task)?;
        let said = place.map_or(Said::Nothing, |place| place.said);
        // The runtime cannot tell that its process has died.
        let is_known = matches!(said, Said::Waiting { is_asleep: true, .. } | Said::Idle)
            && !thread.looks.is_multiple_of(LOOKS_PER_REVIEW)
            && task.tid != task.pid;
        let doing = if is_known { Doing::Blocked(None) } else { task.doing() };
        let before = thread.blockage.take();
        Some(match (said, doing) {
            (_, Doing::Ended) => {
                thread.blockage = before;
                return None;
            }
            (Said::Idle, _) => State::Idle,
            (Said::Waiting { tally, hook, is_asleep }, _) => State::Timed {
                recording: place?.recording,
                tally,
                blame: blame_of(hook),
                is_awake: !is_asleep,
                is_on_core: !is_asleep && doing == Doing::Running,
            },
            (Said::Nothing, Doing::Blocked(call)) if !is_paused => {
                thread.blockage = self.inspector.inspect(task, call, before, &mut self.ledger);
                let is_join =
                    call.is_some_and(|it| [libc::SYS_wait4, libc::SYS_waitid].contains(&it.number));
                let blame = if is_join { Blame::Join } else { Blame::Other };
                thread.blockage.map_or(State::Running, |it| State::Sampled(it.row, blame))
            }
            (Said::Nothing, _) => State::Running,
        })
    }

    /// A thread is mostly named soon after it starts.
    fn review(&mut self, task: Task, place: Option<&Place>) {
        let Some(thread) = self.threads.get_mut(&task) else { return };
        if thread.looks == 0 {
            thread.row = self.chronicle.add_thread(task);
        }
        thread.looks += 1;
        let is_due =
            thread.looks.is_power_of_two() || thread.looks.is_multiple_of(16 * LOOKS_PER_REVIEW);
        let given = place.and_then(|place| self.recordings[place.recording].text(place.name));
        let name = given.or_else(|| Some(is_due.then(|| task.status())??.name));
        if let Some((row, name)) = thread.row.zip(name) {
            self.chronicle.rename(row, name);
        }
        if thread.looks == 2 && task.tid != task.pid && place.is_none() && !self.missed_runtime {
            self.missed_runtime = self.inspector.lacks_runtime(task);
        }
    }

    fn count(&mut self, states: &[(Task, State)], time_s: f64) {
        let running = states.iter().filter(|(_, state)| matches!(state, State::Running)).count();
        self.concurrency_s.resize(self.concurrency_s.len().max(running + 1), 0.0);
        self.concurrency_s[running] += time_s;
        self.chronicle.advance(time_s, running);

        // Each waiter could have used one core.
        let mut idle_cores = self.cores.saturating_sub(running);
        let has_idle_core = idle_cores > 0;
        let waiters = [Blame::Lock, Blame::Other, Blame::Join]
            .map(|blame| states.iter().filter(|(_, state)| state.blame() == Some(blame)).count());
        let shares = waiters.map(|waiters| {
            let blamed = waiters.min(idle_cores);
            idle_cores -= blamed;
            blamed as f64 / waiters.max(1) as f64
        });
        let time_if = |holds: bool| if holds { time_s } else { 0.0 };
        let sample = |blame: Blame| Samples {
            seen_s: time_s,
            idle_core_s: time_if(has_idle_core),
            lost_core_s: time_s * shares[blame as usize],
            contended_s: time_if(waiters[Blame::Lock as usize] > 0),
            ..Samples::default()
        };
        for &(task, state) in states {
            let Some(thread) = self.threads.get_mut(&task) else { continue };
            if let Some(row) = thread.row {
                self.chronicle.enter(row, matches!(state, State::Running));
            }
            match state {
                State::Running | State::Idle => {}
                State::Timed { recording, tally, blame, is_awake, is_on_core } => {
                    let (awake_s, on_core_s) = (time_if(is_awake), time_if(is_on_core));
                    *self.recordings[recording].samples.entry(tally).or_default() +=
                        Samples { awake_s, on_core_s, ..sample(blame) };
                }
                State::Sampled(row, blame) => {
                    let figures = &mut self.ledger.rows[row];
                    figures.amount.wait_s += time_s;
                    figures.samples += sample(blame);
                    thread.blockage.iter_mut().for_each(|blockage| blockage.wait_s += time_s);
                }
            }
        }
    }
}

fn blame_of(hook: Hook) -> Blame {
    match hook {
        Hook::Join => Blame::Join,
        _ if crate::explain::kind_of(hook).is_lock() => Blame::Lock,
        _ => Blame::Other,
    }
}
