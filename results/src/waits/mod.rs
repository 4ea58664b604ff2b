//! What `advisor waits` stores: how many threads ran, and what the others waited for.
//!
//! Times of waits are summed over threads. Time in which collection was paused is in none of them.

pub mod gain;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Waits {
    pub elapsed_s: f64,
    /// User and system time of all threads, spinning included. Absent if collection was paused.
    pub cpu_s: Option<f64>,
    /// Those that the program was allowed to use.
    pub cores: u32,
    /// The elapsed time in which no thread was running, one was, two were, and so on. A thread that
    /// is ready for a core counts, and one that spins in a wait does not.
    pub concurrency_s: Vec<f64>,
    /// Longest first.
    pub objects: Vec<Object>,
    pub stacks: Vec<Stack>,
    pub timeline: Timeline,
    /// The waits that had not ended when a signal ended the program.
    pub unfinished: Vec<Unfinished>,
    /// The program's own ITT tasks and frames, longest first.
    pub spans: Vec<Span>,
    pub overhead: Overhead,
}

/// Something that threads waited for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Object {
    pub name: String,
    pub kind: Kind,
    /// The line that made it, or else the one that waited longest.
    pub file: Option<String>,
    pub line: Option<u32>,
    /// Many objects with one name are counted as one.
    pub is_group: bool,
    pub wait_s: f64,
    pub waits: u64,
    /// The part of `wait_s` that was spent on a core, not asleep.
    pub spin_s: f64,
    /// The part of `wait_s` in which fewer threads were running than there are cores.
    pub idle_core_s: f64,
    /// Its share of the cores' idle time. No idle moment of a core is given to two objects.
    pub lost_core_s: f64,
    /// The time and the count come from samples, not from timing each wait.
    pub is_sampled: bool,
    /// Why the waits are no problem, if they are none.
    pub harmless: Option<Harmless>,
    /// Longest first, as are the next.
    pub waited_at: Vec<StackShare>,
    /// Each has the time of the waits that it ended.
    pub released_at: Vec<StackShare>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Mutex,
    Rwlock,
    Spinlock,
    /// An OpenMP critical, atomic or ordered section.
    Critical,
    /// A value that another thread is initialising.
    Once,
    /// Described by the program through ITT.
    User,
    Barrier,
    Condvar,
    Semaphore,
    Channel,
    /// Of no kind that Advisor knows.
    Futex,
    Yield,
    Sleep,
    Io,
    /// For a thread, a process or tasks.
    Join,
    /// The scheduler of rayon, OpenMP or TBB.
    Pool,
}

impl Kind {
    /// Whether it lets one thread through at a time.
    pub fn is_lock(self) -> bool {
        self <= Self::User
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Harmless {
    /// A pool's workers had no work, or a thread had handed its work to them.
    IdlePool,
    /// A join of threads that were held up by a lock, which is reported instead.
    BehindLock,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct StackShare {
    /// An index into [`Waits::stacks`].
    pub stack: usize,
    pub wait_s: f64,
    pub waits: u64,
}

/// The program's own calls, innermost first; or a library's, where there are none.
pub type Stack = Vec<Call>;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    pub function: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The text of the line, for a stack's first call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

/// The run, cut into a bounded number of equal slices.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Timeline {
    pub slice_s: f64,
    /// How many threads were running in each slice, on average.
    pub running: Vec<f32>,
    /// The first threads that were seen.
    pub threads: Vec<Thread>,
    /// How many more there were.
    pub omitted_threads: u64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Thread {
    pub pid: i32,
    pub tid: i32,
    pub name: String,
    pub running_s: f64,
    pub waiting_s: f64,
    /// For each slice, the percentages of it in which the thread was running and waiting. In the
    /// rest, it did not exist.
    pub slices: Vec<[u8; 2]>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Unfinished {
    pub tid: i32,
    pub thread: String,
    /// Indices into [`Waits::objects`] and [`Waits::stacks`].
    pub object: usize,
    pub stack: usize,
    pub wait_s: f64,
    /// The thread that held the lock, where the lock records it.
    pub holder: Option<i32>,
}

/// All the ITT tasks of one name, or all the frames of one domain.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Span {
    pub domain: String,
    /// Absent for frames.
    pub task: Option<String>,
    pub count: u64,
    pub total_s: f64,
    pub longest_s: f64,
}

/// The CPU time that measuring took.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Overhead {
    /// In the program's threads, to record waits.
    pub recording_s: f64,
    /// In Advisor, to watch the threads.
    pub watching_s: f64,
}

impl Waits {
    /// Whether every index points at something, which reports rely on.
    pub fn is_consistent(&self) -> bool {
        let shares =
            self.objects.iter().flat_map(|one| one.waited_at.iter().chain(&one.released_at));
        let mut stacks =
            shares.map(|share| share.stack).chain(self.unfinished.iter().map(|wait| wait.stack));
        stacks.all(|stack| stack < self.stacks.len())
            && self.unfinished.iter().all(|wait| wait.object < self.objects.len())
    }

    /// How many threads were running on average, counting no more than `most` at a time.
    pub fn average_running(&self, most: u32) -> f64 {
        let levels = (0u32..).zip(&self.concurrency_s);
        let thread_s: f64 = levels.map(|(threads, time)| f64::from(threads.min(most)) * time).sum();
        let watched_s: f64 = self.concurrency_s.iter().sum();
        if watched_s > 0.0 { thread_s / watched_s } else { 0.0 }
    }
}
