//! What `/proc` says about threads and processes. They can end at any moment, so a failed read is
//! an empty answer.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use rustc_hash::FxHashSet;

/// A thread and its process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Task {
    pub pid: i32,
    pub tid: i32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// On a CPU, or waiting for one.
    Runnable,
    Blocked,
    Ended,
}

pub struct Status {
    pub name: String,
    pub state: State,
    pub parent: i32,
    /// The CPU that it is on, or last was.
    pub cpu: Option<usize>,
}

#[derive(Debug, Clone, Copy)]
pub struct Scheduling {
    /// Exact once the thread has left its CPU, and up to a scheduler tick behind before that.
    pub cpu_time: Duration,
    /// Spent runnable, waiting for a CPU.
    pub waiting_time: Duration,
    /// How often it was given a CPU.
    pub runs: u64,
}

impl Task {
    pub fn leader(pid: i32) -> Self {
        Self { pid, tid: pid }
    }

    pub fn path(self, name: &str) -> String {
        format!("/proc/{}/task/{}/{name}", self.pid, self.tid)
    }

    pub fn status(self) -> Option<Status> {
        let text = self.read("stat")?;
        let (before, after) = text.rsplit_once(") ")?;
        let mut fields = after.split(' ');
        let state = match fields.next()? {
            "R" => State::Runnable,
            "Z" | "X" => State::Ended,
            _ => State::Blocked,
        };
        Some(Status {
            name: before.split_once('(')?.1.to_owned(),
            state,
            parent: fields.next()?.parse().ok()?,
            cpu: fields.nth(34).and_then(|field| field.parse().ok()),
        })
    }

    pub fn scheduling(self) -> Option<Scheduling> {
        let text = self.read("schedstat")?;
        let mut fields = text.split_whitespace();
        let cpu_time = Duration::from_nanos(fields.next()?.parse().ok()?);
        let waiting_time = Duration::from_nanos(fields.next()?.parse().ok()?);
        let runs = fields.next()?.parse().ok()?;
        // A kernel that keeps no such statistics gives zeros.
        (runs != 0).then_some(Scheduling { cpu_time, waiting_time, runs })
    }

    pub fn maps(self) -> Vec<u8> {
        let mut text = Vec::with_capacity(16 << 10);
        let read = File::open(self.path("maps")).and_then(|mut file| file.read_to_end(&mut text));
        read.map_or_else(|_| Vec::new(), |_| text)
    }

    pub fn may_be_inspected(self) -> bool {
        File::open(self.path("maps")).is_ok()
    }

    /// The start of a file, with as few system calls as can be: this is done at every sample.
    pub(super) fn read(self, name: &str) -> Option<String> {
        let mut buffer = [0; 1024];
        let length = File::open(self.path(name)).ok()?.read_at(&mut buffer, 0).ok()?;
        Some(String::from_utf8_lossy(&buffer[..length]).into_owned())
    }
}

/// A process lives on after its first thread has ended.
pub fn has_live_thread(pid: i32) -> bool {
    threads(pid).any(|task| task.status().is_some_and(|status| status.state != State::Ended))
}

fn threads(pid: i32) -> impl Iterator<Item = Task> {
    numbered_entries(&format!("/proc/{pid}/task")).map(move |tid| Task { pid, tid })
}

pub fn program_name(pid: i32) -> String {
    Task::leader(pid).status().map(|status| status.name).unwrap_or_default()
}

pub fn command_line(pid: i32) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
}

/// Changes whenever a thread or process is started.
pub fn newest_id() -> Option<i32> {
    fs::read_to_string("/proc/loadavg").ok()?.split_whitespace().last()?.parse().ok()
}

fn numbered_entries(dir: &str) -> impl Iterator<Item = i32> + use<> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// A process and its descendants. Not every kernel lists a process's children, so they are found
/// by asking each new process for its parent.
pub struct Family {
    members: FxHashSet<i32>,
    strangers: FxHashSet<i32>,
}

impl Family {
    pub fn of(pid: i32) -> Self {
        // Advisor itself descends from a shell that it is attached to.
        let strangers = [std::process::id().cast_signed()].into_iter().collect();
        Self { members: [pid].into_iter().collect(), strangers }
    }

    pub fn tasks(&mut self) -> Vec<Task> {
        let alive: FxHashSet<i32> = numbered_entries("/proc").collect();
        self.members.retain(|pid| alive.contains(pid));
        self.strangers.retain(|pid| alive.contains(pid));
        let is_new = |pid: &&i32| !self.members.contains(pid) && !self.strangers.contains(pid);
        let with_parent = |&pid| Some((pid, Task::leader(pid).status()?.parent));
        let mut new: Vec<_> = alive.iter().filter(is_new).filter_map(with_parent).collect();
        while let Some(child) = new.iter().position(|(_, parent)| self.members.contains(parent)) {
            self.members.insert(new.swap_remove(child).0);
        }
        self.strangers.extend(new.iter().map(|&(pid, _)| pid));
        self.members.iter().copied().flat_map(threads).collect()
    }
}
