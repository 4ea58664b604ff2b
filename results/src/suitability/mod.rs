//! What `advisor suitability` stores: timings, from which predictions are made at report time.

mod forecast;
mod machine;

use serde::{Deserialize, Serialize};

use crate::Language;
pub use forecast::*;
pub use machine::{Machine, Overheads};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Suitability {
    /// Without the markers' cost, the waits for a core, and the time when collection was disabled.
    pub elapsed_s: f64,
    /// User and system time of all threads.
    pub cpu_s: f64,
    /// The most memory that was resident, if the program ended normally.
    pub peak_bytes: Option<u64>,
    /// How many times as long the program's work takes while all cores do the same, if that was measured.
    #[serde(default)]
    pub slowdown_in_company: Option<f64>,
    /// The machine of the run.
    pub machine: Machine,
    pub sites: Vec<Site>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Site {
    pub name: String,
    pub file: String,
    pub line: u32,
    pub language: Language,
    /// What follows `--loop` to choose it, unless it is annotated.
    pub chosen_as: Option<String>,
    /// Summed over threads, with recursion counted once.
    pub serial_s: f64,
    /// The part of `serial_s` that is in no other site.
    pub top_level_s: f64,
    /// How many threads were in the site at once, on average.
    pub concurrency: f64,
    /// Recursive instances count, and so do their tasks.
    pub instances: u64,
    pub tasks: u64,
    pub is_recursive: bool,
    pub mean_task_s: f64,
    pub longest_task_s: f64,
    /// The file and line of the lock that was held longest.
    pub lock: Option<(String, u32)>,
    /// A sample of the locks behind the holds that name none.
    pub scattered_locks: Vec<u64>,
    pub traffic: Option<Traffic>,
    pub samples: Vec<Instance>,
}

/// What a traced run saw a site's average task do to memory.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    /// Moved between the caches and memory, both ways.
    pub memory_bytes: f64,
    pub distinct_bytes: f64,
    /// Cache lines that a neighbouring task also writes.
    pub shared_lines: f64,
    pub allocations: f64,
}

/// One run of a site, from its beginning to its end.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Instance {
    /// The part of the site's time that is like this instance. It is 0 for a recursive one.
    pub share: f64,
    /// The parent begins the tasks one by one, instead of their being a loop's iterations.
    pub spawns: bool,
    pub batches: Vec<Batch>,
}

/// Consecutive tasks that are taken to be alike. Times are sums, in nanoseconds.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Batch {
    pub tasks: u64,
    pub task_ns: u64,
    /// The parent's own work, before each of the tasks.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parent_ns: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Part>,
}

/// `count` lock holds or nested instances, whose time is part of their batch's.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Part {
    pub kind: PartKind,
    pub count: u64,
    pub ns: u64,
    /// From the start of a task to the first of them.
    pub offset_ns: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub in_parent: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PartKind {
    Holds {
        /// Absent for holds of too many locks to list.
        lock: Option<u64>,
        /// The time in which other locks were held too.
        #[serde(default, skip_serializing_if = "is_default")]
        inner_ns: u64,
        /// They are within the batch's nested instances.
        #[serde(default, skip_serializing_if = "is_default")]
        in_nested: bool,
    },
    Nested {
        /// An index into the sites.
        site: usize,
        /// The jobs that they would fork, at any depth of recursion.
        forks: u64,
    },
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Site {
    /// A site that has not run.
    pub fn new(name: &str, file: &str, line: u32, language: Language) -> Self {
        Self {
            name: name.to_owned(),
            file: file.to_owned(),
            line,
            language,
            chosen_as: None,
            serial_s: 0.0,
            top_level_s: 0.0,
            concurrency: 1.0,
            instances: 0,
            tasks: 0,
            is_recursive: false,
            mean_task_s: 0.0,
            longest_task_s: 0.0,
            lock: None,
            scattered_locks: Vec::new(),
            traffic: None,
            samples: Vec::new(),
        }
    }
}

impl Instance {
    pub fn ns(&self) -> f64 {
        self.batches.iter().map(|batch| batch.task_ns as f64 + batch.parent_ns as f64).sum()
    }
}
