//! What `advisor survey` stores: each distinct stack once, with the time that each thread spent in it.
//!
//! Stacks are kept as a flat table of frames that point to their parents, so no depth of calls
//! makes the stored form nest.

pub mod comparison;
mod recursion;

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

pub use recursion::FoldedPath;

/// The placeholder for the time that a pool's workers spend spinning between jobs.
pub const IDLE_POOL: &str = "[idle thread pool]";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Survey {
    /// While samples were being collected.
    pub elapsed_s: f64,
    pub quality: Quality,
    pub threads: Vec<Thread>,
    pub scopes: Vec<Scope>,
    /// A parent comes before its children.
    pub frames: Vec<Frame>,
    pub tallies: Vec<Tally>,
    /// The lines that the source view can show, by file and number.
    pub sources: BTreeMap<String, BTreeMap<u32, String>>,
}

/// How the samples were taken, and the CPU time that each kind of doubt applies to.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Quality {
    pub sampler: Sampler,
    pub interval_s: f64,
    pub has_stacks: bool,
    pub lost_samples: u64,
    pub no_line_s: f64,
    pub incomplete_s: f64,
    pub unoptimised_s: f64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sampler {
    #[default]
    Perf,
    Ptrace,
    /// Perf, with ptrace for the threads that it could not see well.
    PerfAndPtrace,
    /// Imported from `perf record`, which does not tell when threads were blocked.
    Imported,
}

/// A thread for as long as its process ran one program.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Thread {
    pub pid: i32,
    pub tid: i32,
    pub program: String,
    pub name: String,
    pub blocked_s: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ScopeId(pub usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FrameId(pub usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ThreadId(pub usize);

/// A function or a loop.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scope {
    pub kind: ScopeKind,
    /// For a loop, the function that it is in.
    pub function: String,
    /// The executable or library.
    pub module: String,
    pub file: Option<String>,
    /// Lines and columns are 0 where they are not known.
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    /// Of the machine code that most of a loop's own time was in; 0 for scalar code.
    pub vector_bits: Option<u32>,
    /// How often a loop's thread had left it by the next sample.
    pub exits: Exits,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub instructions: Vec<Instruction>,
    /// Absent for a function, and in a result from before this was measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parallelism: Option<Parallelism>,
}

/// How far a loop already uses threads.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Parallelism {
    pub threading: Threading,
    /// Its CPU time over the elapsed time that it took.
    pub cores: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Threading {
    Serial,
    /// Its iterations are shared out, or several threads run it at once.
    Parallel,
    /// One thread runs it, but most of its time is in parallel work that it starts.
    AroundParallel,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ScopeKind {
    Function,
    /// A function of the language's standard library or runtime.
    LibraryFunction,
    /// Stands where callers, or whole stacks, are not known.
    Placeholder,
    SourceLoop,
    /// An iterator chain or a standard algorithm.
    Chain,
    /// Found in machine code, for want of source.
    MachineLoop,
}

impl ScopeKind {
    pub fn is_loop(self) -> bool {
        matches!(self, Self::SourceLoop | Self::Chain | Self::MachineLoop)
    }
}

impl Scope {
    pub fn new(kind: ScopeKind, function: &str, module: &str) -> Self {
        Self {
            kind,
            function: function.to_owned(),
            module: module.to_owned(),
            file: None,
            line: 0,
            column: 0,
            end_line: 0,
            vector_bits: None,
            exits: Exits::default(),
            instructions: Vec::new(),
            parallelism: None,
        }
    }

    /// Whether most of a loop's time is already spread over threads.
    pub fn is_threaded(&self) -> bool {
        self.parallelism.is_some_and(|found| found.threading != Threading::Serial)
    }
}

/// Of `observed` samples in a loop, `left` were followed by one outside it.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Exits {
    pub observed: u32,
    pub left: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Instruction {
    pub address: u64,
    pub text: String,
    pub self_s: f64,
}

/// A scope on a stack. A function's frame is followed by those of its loops.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    pub parent: Option<FrameId>,
    pub scope: ScopeId,
    /// The line that the function was at.
    pub line: u32,
    pub inlined: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tally {
    pub thread: ThreadId,
    /// The innermost frame of the stack.
    pub frame: FrameId,
    pub cost: Cost,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub samples: u64,
    pub cpu_s: f64,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.samples = self.samples.saturating_add(other.samples);
        self.cpu_s += other.cpu_s;
    }
}

impl Survey {
    /// Whether every index points at something, which the other methods rely on.
    pub fn is_consistent(&self) -> bool {
        let frame_is_sound = |(index, frame): (usize, &Frame)| {
            frame.scope.0 < self.scopes.len() && frame.parent.is_none_or(|parent| parent.0 < index)
        };
        let tally_is_sound = |tally: &Tally| {
            tally.thread.0 < self.threads.len() && tally.frame.0 < self.frames.len()
        };
        self.frames.iter().enumerate().all(frame_is_sound)
            && self.tallies.iter().all(tally_is_sound)
    }

    pub fn scope(&self, id: ScopeId) -> &Scope {
        &self.scopes[id.0]
    }

    /// The stack that ends in `innermost`, outermost first.
    pub fn stack(&self, innermost: FrameId) -> Vec<Frame> {
        let outwards = |frame: &Frame| frame.parent.map(|parent| self.frames[parent.0]);
        let mut stack: Vec<_> =
            std::iter::successors(Some(self.frames[innermost.0]), outwards).collect();
        stack.reverse();
        stack
    }

    pub fn total(&self) -> Cost {
        let mut total = Cost::default();
        self.tallies.iter().for_each(|tally| total += tally.cost);
        total
    }

    /// The CPU time of pools' workers between jobs.
    pub fn idle_pool_s(&self) -> f64 {
        let is_idle =
            |tally: &&Tally| self.scope(self.frames[tally.frame.0].scope).function == IDLE_POOL;
        self.tallies.iter().filter(is_idle).fold(0.0, |sum, tally| sum + tally.cost.cpu_s)
    }

    /// Whether some loop already uses threads.
    pub fn has_threaded_loop(&self) -> bool {
        self.scopes.iter().any(Scope::is_threaded)
    }

    /// How many times greater a serial loop's share of the elapsed time is than that of the CPU time.
    pub fn serial_weight(&self) -> f64 {
        let cores = self.total().cpu_s / self.elapsed_s;
        if self.has_threaded_loop() && cores.is_finite() { cores.max(1.0) } else { 1.0 }
    }

    /// The cost of each scope with all that it calls, by [`ScopeId`]. Recursion counts once.
    pub fn scope_totals(&self) -> Vec<Cost> {
        let mut totals = vec![Cost::default(); self.scopes.len()];
        let mut last_counted = vec![None; self.scopes.len()];
        for (index, tally) in self.tallies.iter().enumerate() {
            for Frame { scope, .. } in self.stack(tally.frame) {
                if last_counted[scope.0].replace(index) != Some(index) {
                    totals[scope.0] += tally.cost;
                }
            }
        }
        totals
    }

    /// The stored text of one of the lines of the file that `scope` is in.
    pub fn source_line(&self, scope: &Scope, line: u32) -> Option<&str> {
        Some(self.sources.get(scope.file.as_ref()?)?.get(&line)?)
    }
}
