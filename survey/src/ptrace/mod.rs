//! Samples threads by stopping them.
//!
//! At each tick of a clock that is independent of the program, every runnable thread is stopped and
//! unwound. A thread in the kernel stops as it returns, so system calls and page faults count toward
//! the code that caused them. A sample stands for the ticks that it covers.

mod account;
mod stop;

use std::time::Duration;

use advisor_results::survey::ThreadId;
use advisor_stacks::live::procfs::{self, State, Task};
use advisor_stacks::live::{self, Census, LiveCode, RemoteMemory};
use advisor_stacks::{Stack, arch};
use nix::errno::Errno;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::clock;
use crate::profile::Profile;
use crate::sleepers::Activity;
use account::Account;
use stop::{Event, Progress, Seized, Stop};

/// Ticks are spread out until stops take no more than one part in this many of a thread's time.
const TIME_PER_PAUSE: u32 = 25;
/// A running thread stops within this, so the sampler waits for it without sleeping.
const SPIN: Duration = Duration::from_micros(100);
const NAP: Duration = Duration::from_micros(20);

struct Thread {
    /// Absent until the thread is first seen, and after it calls `exec`.
    id: Option<ThreadId>,
    seized: Option<Seized>,
    account: Account,
    /// At the last tick.
    is_blocked: bool,
}

pub struct Tracer {
    interval: Duration,
    /// The process that Advisor started.
    child: Option<i32>,
    /// Absent when perf says which threads to sample.
    census: Option<Census>,
    threads: FxHashMap<Task, Thread>,
    processes: FxHashMap<i32, LiveCode>,
    refused: FxHashSet<Task>,
    last_tick: Duration,
    due: Duration,
    /// Where the runnable threads were at the last tick.
    busy_cpus: Vec<usize>,
    mean_pause: Duration,
    buffer: Vec<u8>,
    pub samples: u64,
    /// How long the sampled threads waited for a CPU.
    pub waiting_time: Duration,
}

/// Whether a child has ended. Its status is left to be collected.
pub fn has_ended(child: i32) -> bool {
    matches!(stop::peek(child), Ok(Event::Exit) | Err(_))
}

impl Tracer {
    pub fn new(interval: Duration) -> Self {
        live::ask_for_prompt_wakeups();
        Self {
            interval,
            child: None,
            census: None,
            threads: FxHashMap::default(),
            processes: FxHashMap::default(),
            refused: FxHashSet::default(),
            last_tick: clock::now(),
            due: Duration::ZERO,
            busy_cpus: Vec::new(),
            mean_pause: Duration::ZERO,
            buffer: Vec::new(),
            samples: 0,
            waiting_time: Duration::ZERO,
        }
    }

    pub fn set_child(&mut self, pid: i32) {
        self.child = Some(pid);
    }

    /// Samples every thread of `pid` and its descendants.
    pub fn follow_family(&mut self, pid: i32) {
        self.census = Some(Census::of(pid));
        self.last_tick = clock::now();
    }

    /// Starts or stops sampling one thread for perf. Returns whether it is being sampled.
    pub fn take_over(&mut self, task: Task, id: ThreadId, is_wanted: bool) -> bool {
        if is_wanted && !self.refused.contains(&task) {
            if self.threads.is_empty() {
                self.last_tick = clock::now();
            }
            self.threads.entry(task).or_insert_with(|| Thread::new(task)).id = Some(id);
        } else if self.threads.get(&task).is_some_and(|thread| thread.seized.is_none()) {
            self.threads.remove(&task);
        }
        self.threads.contains_key(&task)
    }

    pub fn is_idle(&self) -> bool {
        self.census.is_none() && self.threads.is_empty()
    }

    pub fn activities(&self) -> Vec<Activity> {
        let activity = |(&task, thread): (&Task, &Thread)| {
            Some(Activity {
                task,
                thread: thread.id?,
                is_blocked: thread.is_blocked,
                cpu_time: None,
            })
        };
        self.threads.iter().filter_map(activity).collect()
    }

    /// Whether ptrace was denied for some thread.
    pub fn was_refused(&self) -> bool {
        !self.refused.is_empty()
    }

    /// Waits for the next tick, and takes its samples.
    pub fn tick(&mut self, profile: &mut Profile) {
        std::thread::sleep(self.due.saturating_sub(clock::now()));
        let start = clock::now();
        let elapsed = start - std::mem::replace(&mut self.last_tick, start);

        self.take_census();
        if profile.collecting {
            let runnable = self.count_tick(elapsed, profile);
            self.interrupt(runnable, profile);
        } else {
            // Time that passes in a pause is not owed to later samples.
            self.threads
                .iter_mut()
                .for_each(|(&task, thread)| thread.account = Account::open(task.scheduling()));
        }
        // Jitter keeps the ticks from locking on to a rhythm of the program.
        self.due = start + self.mean_gap().mul_f64(0.75 + fastrand::f64() / 2.0);
        self.wait_for_stops(self.due, profile);
    }

    fn mean_gap(&self) -> Duration {
        self.interval.max(self.mean_pause * TIME_PER_PAUSE)
    }

    /// Lets go of every thread. One that cannot be is released when Advisor exits.
    pub fn finish(&mut self, profile: &mut Profile) {
        self.wait_for_stops(clock::now() + Duration::from_secs(1), profile);
        self.threads.retain(|_, thread| thread.seized.is_some());
        self.census = None;
    }

    fn take_census(&mut self) {
        for task in self.census.iter_mut().flat_map(Census::take) {
            self.threads.entry(task).or_insert_with(|| Thread::new(task));
        }
    }

    /// Counts a tick for each thread, and returns those to stop.
    fn count_tick(&mut self, elapsed: Duration, profile: &mut Profile) -> Vec<Task> {
        let tick = self.mean_gap();
        let (mut runnable, mut busy_cpus) = (Vec::new(), Vec::new());
        self.threads.retain(|&task, thread| {
            let status = task.status().filter(|status| status.state != State::Ended);
            let Some(status) = status else { return thread.seized.is_some() };
            let id = thread.identify(task, status.name, self.census.is_some(), profile);
            let is_stopping =
                thread.seized.as_ref().is_some_and(|seized| !seized.is_finishing_call());

            busy_cpus.extend(status.cpu.filter(|_| status.state == State::Runnable));
            thread.is_blocked = status.state == State::Blocked && !is_stopping;
            if thread.is_blocked {
                profile.add_blocked(id, elapsed);
                thread.account.note_sleep();
            } else {
                // If the sampler was kept waiting, the thread need not have run throughout.
                thread.account.add_tick(elapsed.min(tick * 2));
                runnable.extend(thread.seized.is_none().then_some(task));
            }
            true
        });
        self.busy_cpus = busy_cpus;
        runnable
    }

    fn interrupt(&mut self, runnable: Vec<Task>, profile: &mut Profile) {
        let mut mapped = FxHashSet::default();
        for &task in runnable.iter().filter(|task| mapped.insert(task.pid)) {
            self.processes.entry(task.pid).or_default().refresh(task, &mut profile.modules);
        }
        if self.processes.len() > self.threads.len() {
            self.processes.retain(|pid, _| self.threads.keys().any(|task| task.pid == *pid));
        }
        for task in runnable {
            match Seized::interrupt(task) {
                Ok(seized) => {
                    self.threads.entry(task).and_modify(|thread| thread.seized = Some(seized))
                }
                Err(error) => {
                    // A thread that is ending is refused too.
                    let is_alive = task.status().is_some_and(|status| status.state != State::Ended)
                        && !task.maps().is_empty();
                    if error != Errno::ESRCH && is_alive {
                        self.refused.insert(task);
                    }
                    self.threads
                        .entry(task)
                        .and_modify(|thread| thread.account = Account::open(task.scheduling()))
                }
            };
        }
    }

    fn wait_for_stops(&mut self, deadline: Duration, profile: &mut Profile) {
        let start = clock::now();
        let may_spin = nix::sched::sched_getcpu().is_ok_and(|cpu| !self.busy_cpus.contains(&cpu));
        let seized = self.threads.iter().filter(|(_, thread)| thread.seized.is_some());
        let mut pending: Vec<Task> = seized.map(|(&task, _)| task).collect();
        loop {
            pending.retain(|&task| self.poll(task, profile));
            match clock::now() {
                now if pending.is_empty() || now >= deadline => return,
                now if may_spin && now < start + SPIN => std::hint::spin_loop(),
                _ => std::thread::sleep(NAP),
            }
        }
    }

    /// Samples the thread if it has stopped. Returns whether it is still attached.
    fn poll(&mut self, task: Task, profile: &mut Profile) -> bool {
        let Some(mut seized) = self.threads.get_mut(&task).and_then(|thread| thread.seized.take())
        else {
            return false;
        };
        let mut sampled = None;
        let is_attached = match seized.poll(self.child) {
            Progress::Pending => true,
            Progress::Free => false,
            Progress::Stopped(stop) => {
                let stopped_at = clock::now();
                sampled = Some(self.unwind(task, &seized, &stop, profile));
                // The first sight of a library is slow, and says nothing about later stops.
                let pause = (clock::now() - stopped_at).min(self.mean_pause * 4 + NAP);
                self.mean_pause = (self.mean_pause * 7 + pause) / 8;
                !seized.release(&stop)
            }
        };
        if let Some(thread) = self.threads.get_mut(&task) {
            thread.seized = is_attached.then_some(seized);
            if let Some((stack, id)) = sampled.zip(thread.id) {
                let settled = thread.account.settle(task.scheduling(), self.interval);
                profile.add_sample(id, &stack, clock::now(), settled.weight);
                self.waiting_time += settled.waited;
                self.samples += 1;
            }
        }
        is_attached
    }

    fn unwind(&mut self, task: Task, seized: &Seized, stop: &Stop, profile: &mut Profile) -> Stack {
        let process = self.processes.entry(task.pid).or_default();
        let registers = arch::from_ptrace(&stop.registers);
        if process.space.locate(registers.pc).is_none() {
            process.refresh(task, &mut profile.modules);
        }
        profile.unwind(
            &process.space,
            registers,
            &mut RemoteMemory::new(seized.thread().as_raw(), &mut self.buffer),
        )
    }
}

impl Thread {
    fn new(task: Task) -> Self {
        Self {
            id: None,
            seized: None,
            account: Account::open(task.scheduling()),
            is_blocked: false,
        }
    }

    /// The thread's id in the profile. It gets a new one if its process now runs another program.
    fn identify(
        &mut self,
        task: Task,
        name: String,
        may_replace: bool,
        profile: &mut Profile,
    ) -> ThreadId {
        let known = self.id.filter(|&id| {
            !may_replace
                || profile.thread(id).name == name
                || profile.thread(id).program == procfs::program_name(task.pid)
        });
        let id = known
            .unwrap_or_else(|| profile.add_thread(task, &procfs::program_name(task.pid), &name));
        profile.thread(id).name = name;
        *self.id.insert(id)
    }
}
