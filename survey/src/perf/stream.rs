//! Follows processes through perf's records, and turns samples into stacks.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use advisor_debuginfo::Image;
use advisor_results::survey::ThreadId;
use advisor_stacks::live::procfs::{self, State, Task};
use advisor_stacks::{AddressSpace, Ending, Mapping};
use linux_perf_data::linux_perf_event_reader::{
    ContextSwitchRecord, EventRecord, ForkOrExitRecord, Mmap2FileId, RawData, RawEventRecord,
    SampleRecord, TaskWasPreempted,
};
use rustc_hash::FxHashMap;

use super::handover::Handover;
use super::sample::stack_of;
use crate::profile::Profile;
use crate::sleepers;

/// How much CPU time a sample stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Weighting {
    Fixed(Duration),
    /// The sample's own period, in nanoseconds.
    Period,
    /// All the thread's time on a CPU since its last sample, which includes what the kernel hid.
    SincePrevious,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Activity {
    Running,
    WaitingForCpu,
    Blocked,
}

struct Thread {
    id: ThreadId,
    activity: Activity,
    since: Duration,
    on_cpu: Duration,
    on_cpu_at_sample: Duration,
    handover: Handover,
    /// While it is, perf's view of the thread is not counted.
    is_traced: bool,
}

#[derive(Default, Clone)]
struct Process {
    program: String,
    space: AddressSpace,
    threads: usize,
}

/// Opens a file that was mapped when a recording was made.
pub type OpenRecorded = Box<dyn Fn(&Path) -> Option<Image>>;

pub struct Stream {
    weighting: Weighting,
    /// Absent for processes that are running now.
    open_recorded: Option<OpenRecorded>,
    processes: FxHashMap<i32, Process>,
    threads: FxHashMap<Task, Thread>,
    misplaced_in_ended_threads: Duration,
}

impl Thread {
    fn advance(&mut self, time: Duration, profile: &mut Profile) {
        let elapsed = time.saturating_sub(self.since);
        self.since += elapsed;
        match self.activity {
            Activity::Running => self.on_cpu += elapsed,
            Activity::Blocked if !self.is_traced => profile.add_blocked(self.id, elapsed),
            _ => {}
        }
    }
}

impl Stream {
    pub fn new(weighting: Weighting, open_recorded: Option<OpenRecorded>) -> Self {
        Self {
            weighting,
            open_recorded,
            processes: FxHashMap::default(),
            threads: FxHashMap::default(),
            misplaced_in_ended_threads: Duration::ZERO,
        }
    }

    /// Learns from `/proc` what happened to a thread before its records began.
    pub fn adopt(&mut self, task: Task, time: Duration, profile: &mut Profile) {
        let Some(status) = task.status().filter(|status| status.state != State::Ended) else {
            return;
        };
        if !self.processes.contains_key(&task.pid) {
            self.processes.entry(task.pid).or_default().program = procfs::program_name(task.pid);
            Mapping::parse_all(&task.maps())
                .for_each(|mapping| self.map(task.pid, &mapping, profile));
        }
        let thread = self.thread(task, time, profile);
        thread.activity =
            if status.state == State::Blocked { Activity::Blocked } else { Activity::Running };
        profile.thread(thread.id).name = status.name;
    }

    pub fn consume(&mut self, raw: &RawEventRecord, profile: &mut Profile) {
        let (Ok(record), Ok(common)) = (raw.parse(), raw.common_data()) else { return };
        let time = Duration::from_nanos(common.timestamp.unwrap_or(0));
        let current = Task { pid: common.pid.unwrap_or(0), tid: common.tid.unwrap_or(0) };
        let mapping = |address: u64, length, file_offset, path: RawData, inode| Mapping {
            addresses: address..address.saturating_add(length),
            file_offset,
            path: OsStr::from_bytes(&path.as_slice()).into(),
            inode,
        };
        match record {
            // Sampling starts a moment before the `exec` that names the process is reported.
            EventRecord::Sample(sample) if self.processes.contains_key(&current.pid) => {
                self.sample(current, time, &sample, profile)
            }
            EventRecord::Mmap(map) if map.is_executable && map.pid > 0 => {
                self.map(
                    map.pid,
                    &mapping(map.address, map.length, map.page_offset, map.path, 0),
                    profile,
                );
            }
            EventRecord::Mmap2(map)
                if map.protection & libc::PROT_EXEC as u32 != 0 && map.pid > 0 =>
            {
                let inode = match map.file_id {
                    Mmap2FileId::InodeAndVersion(file) => file.inode,
                    Mmap2FileId::BuildId(_) => 0,
                };
                self.map(
                    map.pid,
                    &mapping(map.address, map.length, map.page_offset, map.path, inode),
                    profile,
                );
            }
            EventRecord::Comm(comm) => {
                let name = String::from_utf8_lossy(&comm.name.as_slice()).into_owned();
                self.rename(
                    Task { pid: comm.pid, tid: comm.tid },
                    name,
                    comm.is_execve,
                    time,
                    profile,
                );
            }
            EventRecord::Fork(fork) => self.fork(&fork, time, profile),
            EventRecord::Exit(exit) => {
                self.end(Task { pid: exit.pid, tid: exit.tid }, time, profile)
            }
            EventRecord::ContextSwitch(switch) => {
                if let Some(thread) = self.threads.get_mut(&current) {
                    thread.advance(time, profile);
                    thread.activity = match switch {
                        ContextSwitchRecord::In { .. } => Activity::Running,
                        ContextSwitchRecord::Out { preempted: TaskWasPreempted::Yes, .. } => {
                            Activity::WaitingForCpu
                        }
                        ContextSwitchRecord::Out { .. } => Activity::Blocked,
                    };
                }
            }
            EventRecord::Lost(lost) if profile.collecting => {
                let count = &mut profile.counts.quality.lost_samples;
                *count = count.saturating_add(lost.count);
            }
            _ => {}
        }
    }

    /// Brings every thread's clocks up to `time`, and asks `trace` to take over or give back those
    /// that need it. `trace` answers whether ptrace has the thread.
    pub fn review(
        &mut self,
        time: Duration,
        period: Duration,
        profile: &mut Profile,
        mut trace: impl FnMut(Task, ThreadId, bool) -> bool,
    ) {
        let sees_kernel = self.weighting != Weighting::SincePrevious;
        for (&task, thread) in &mut self.threads {
            thread.advance(time, profile);
            let is_wanted = thread.handover.review(thread.on_cpu, period, sees_kernel);
            thread.is_traced = trace(task, thread.id, is_wanted);
            if thread.is_traced {
                thread.on_cpu_at_sample = thread.on_cpu;
            } else {
                thread.handover.stay_with_perf();
            }
        }
    }

    pub fn activities(&self) -> Vec<sleepers::Activity> {
        let activity = |(&task, thread): (&Task, &Thread)| sleepers::Activity {
            task,
            thread: thread.id,
            is_blocked: thread.activity == Activity::Blocked,
            cpu_time: Some(thread.on_cpu),
        };
        self.threads.iter().map(activity).collect()
    }

    /// Kernel time whose place in the program was not seen.
    pub fn misplaced(&self) -> Duration {
        self.misplaced_in_ended_threads
            + self.threads.values().map(|thread| thread.handover.misplaced()).sum()
    }

    fn thread(&mut self, task: Task, time: Duration, profile: &mut Profile) -> &mut Thread {
        self.threads.entry(task).or_insert_with(|| {
            let process = self.processes.entry(task.pid).or_default();
            process.threads += 1;
            Thread {
                id: profile.add_thread(task, &process.program, &process.program),
                activity: Activity::Running,
                since: time,
                on_cpu: Duration::ZERO,
                on_cpu_at_sample: Duration::ZERO,
                handover: Handover::default(),
                is_traced: false,
            }
        })
    }

    fn map(&mut self, pid: i32, mapping: &Mapping, profile: &mut Profile) {
        let module = match &self.open_recorded {
            Some(open) => profile.modules.intern(mapping, open),
            None => profile.modules.live(pid, mapping),
        };
        self.processes.entry(pid).or_default().space.map(mapping, module, &profile.modules);
    }

    fn rename(
        &mut self,
        task: Task,
        name: String,
        is_exec: bool,
        time: Duration,
        profile: &mut Profile,
    ) {
        if is_exec {
            // A thread other than the first takes the first one's id when it calls `exec`.
            let former: Vec<_> =
                self.threads.keys().copied().filter(|other| other.pid == task.pid).collect();
            former.into_iter().for_each(|other| self.end(other, time, profile));
            self.processes.remove(&task.pid);
        }
        self.processes
            .entry(task.pid)
            .or_insert_with(|| Process { program: name.clone(), ..Process::default() });
        let id = self.thread(task, time, profile).id;
        profile.thread(id).name = name;
    }

    fn fork(&mut self, fork: &ForkOrExitRecord, time: Duration, profile: &mut Profile) {
        if fork.pid != fork.ppid
            && let Some(parent) = self.processes.get(&fork.ppid)
        {
            self.processes.insert(fork.pid, Process { threads: 0, ..parent.clone() });
        }
        self.thread(Task { pid: fork.pid, tid: fork.tid }, time, profile).activity =
            Activity::WaitingForCpu;
    }

    fn end(&mut self, task: Task, time: Duration, profile: &mut Profile) {
        let Some(mut thread) = self.threads.remove(&task) else { return };
        thread.advance(time, profile);
        self.misplaced_in_ended_threads += thread.handover.misplaced();
        let process = self.processes.entry(task.pid).or_default();
        process.threads = process.threads.saturating_sub(1);
        if process.threads == 0 {
            self.processes.remove(&task.pid);
        }
    }

    fn sample(&mut self, task: Task, time: Duration, sample: &SampleRecord, profile: &mut Profile) {
        let weighting = self.weighting;
        let thread = self.thread(task, time, profile);
        thread.advance(time, profile);
        thread.activity = Activity::Running;
        let since_previous =
            thread.on_cpu - std::mem::replace(&mut thread.on_cpu_at_sample, thread.on_cpu);
        let mut is_cut_short = false;
        if !thread.is_traced && profile.collecting {
            let id = thread.id;
            let stack =
                stack_of(sample, &self.processes.entry(task.pid).or_default().space, profile);
            is_cut_short = stack.ending == Ending::OutOfMemory;
            let cpu = match weighting {
                Weighting::Fixed(period) => period,
                Weighting::Period => Duration::from_nanos(sample.period.unwrap_or(0)),
                Weighting::SincePrevious => since_previous,
            };
            profile.add_sample(id, &stack, time, cpu);
        }
        self.thread(task, time, profile).handover.count_sample(is_cut_short);
    }
}
