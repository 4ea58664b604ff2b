//! What `advisor advise` stores.

use serde::{Deserialize, Serialize};

use crate::Language;
use crate::dependencies::{self, Verdict};
pub use crate::patch::*;
use crate::suitability::Suitability;

/// The code of the warning that a report gives before all else.
pub const HAS_THREAD_FEATURE: &str = "has-thread-feature";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Advice {
    /// The quickest serial run.
    pub serial_s: f64,
    /// The thread count that the loops' speedups are for.
    pub threads: u32,
    /// Hottest first.
    pub loops: Vec<Loop>,
    /// The timed runs, from which predictions for other thread counts are made at report time.
    pub timings: Vec<Suitability>,
    /// How long tracing was allowed to take.
    pub trace_limit_s: f64,
    pub patch: Option<Patch>,
    #[serde(default)]
    pub was_interrupted: bool,
    /// Those of the user's options that a next run needs too.
    #[serde(default)]
    pub options: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Loop {
    pub function: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub language: Language,
    pub total_percent: f64,
    /// An index into the timings, and one into the sites of that.
    pub timing: Option<(usize, usize)>,
    /// Both speedups are for the whole program, with only this loop changed.
    pub predicted_speedup: Option<f64>,
    pub measured_speedup: Option<f64>,
    pub trace: Option<dependencies::Site>,
    pub outcome: Outcome,
    /// What its part of the patch takes for granted.
    #[serde(default)]
    pub assumptions: Vec<Assumption>,
    /// The patch runs it in parallel only if all of these hold.
    #[serde(default)]
    pub guards: Vec<String>,
    #[serde(default)]
    pub attempts: Vec<Attempt>,
    /// The public items whose declarations the patch changes.
    #[serde(default)]
    pub interface_changes: Vec<String>,
    /// The index of the nearest loop that it runs inside.
    #[serde(default)]
    pub within: Option<usize>,
    #[serde(default)]
    pub way_on: Option<WayOn>,
}

/// The options with which a loop would be rewritten.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WayOn {
    pub splits_generator: bool,
    pub trusts: bool,
    pub accepts: Vec<String>,
    /// What that rewrite would take for granted.
    pub assumptions: Vec<Assumption>,
}

/// Something that held in the trace, and that the source shows no way to break.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Assumption {
    pub kind: AssumptionKind,
    /// The variable or the function that it is about, and then any others.
    pub names: Vec<String>,
    pub file: String,
    pub line: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AssumptionKind {
    NoOverlap,
    /// The pointers in an array or a list lead to different memory.
    DistinctPointers,
    StaysInRow,
    NoDuplicates,
    WrittenFirst,
    FileNamesDiffer,
    NoLibraryState,
    NoFailure,
    NoNan,
    NotNegative,
    StackDepth,
    UnusedAfterError,
    RunsPastExit,
    ReadsAhead,
    /// The user has allowed a random stream for each item.
    OtherNumbers,
    /// These two rest on the user's word alone.
    Trusted,
    Accepted,
}

/// What became of a loop.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// The run was stopped before it got to this loop.
    Undecided,
    /// It is in the patch, with this OpenMP directive or these rayon methods.
    Patched {
        form: String,
    },
    AlreadyParallel,
    /// The build did not compile it, or its markers.
    NotTimed,
    /// The predicted gain is too small to measure.
    TooLittleGain,
    /// It runs inside, or around, the patched loop at this index.
    Inside(usize),
    Around(usize),
    /// Its verdict rules it out.
    Unsafe,
    /// It is worth threading, but no safe rewrite is known.
    ByHand(Obstacle),
    /// Its rewrite failed verification.
    Dropped(Failure),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Obstacle {
    /// No rewrite is known for how the loop advances, or it comes from a macro.
    Form,
    /// It has an OpenMP directive that the build ignores.
    DormantDirective,
    /// It can be left early by this keyword.
    Exit {
        word: String,
        line: u32,
    },
    /// The remedy for this variable cannot be written out.
    Remedy {
        variable: String,
    },
    ScratchSize {
        variable: String,
    },
    /// Its elements are written, and cannot be divided among the tasks.
    Subscript {
        variable: String,
    },
    /// All iterations draw from this random generator.
    Generator {
        variable: String,
    },
    Doubt(Doubt),
    /// The compiler's first complaint about the rewrite.
    Rejected {
        message: String,
    },
    /// The file is not under the working folder. `draft` is the diff that would be needed.
    Elsewhere {
        draft: String,
    },
    /// Rayon cannot be added: there is no `Cargo.toml`, or it has rayon as an option.
    Manifest {
        draft: String,
    },
}

/// Code that could give the loop a dependence that the trace did not show.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    pub cause: DoubtCause,
    pub file: String,
    pub line: u32,
    pub code: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DoubtCause {
    /// It never ran, and would touch what tasks share.
    NeverRan,
    /// Which element it touches depends on the data.
    DataSubscript,
    /// It reads another element of an array than the one that the task writes.
    OtherElement,
    /// It uses a thread-local variable that code outside the loop uses too.
    ThreadLocal,
    /// It may throw an exception that is caught outside the loop.
    Throws,
    /// A lookup that inserts what it does not find.
    MayInsert,
    /// It reads the array that the loop writes, at a distance that the input may change.
    Offset,
    /// It may touch the same memory as another pointer.
    Overlap,
    /// It changes shared state in a way that depends on the order of the iterations.
    Order,
    /// It prints, or calls a library that keeps state.
    Library,
    /// Its code cannot be found or read.
    Unresolved,
    /// It leads to more code than can be followed.
    TooLarge,
    /// It changes what the loop goes through, or when it ends.
    Steers,
    /// It may end the program while other iterations run.
    Ends,
}

impl Loop {
    pub fn is_patched(&self) -> bool {
        matches!(self.outcome, Outcome::Patched { .. })
    }

    pub fn verdict(&self) -> Verdict {
        self.trace.as_ref().map_or(Verdict::Unknown, |site| site.verdict)
    }

    /// The prediction, unless the loop is serial: what that would gain is of no use to anyone.
    pub fn possible_speedup(&self) -> Option<f64> {
        self.predicted_speedup.filter(|_| self.verdict() != Verdict::Serial)
    }
}

impl Advice {
    /// Whether every index points at something.
    pub fn is_consistent(&self) -> bool {
        self.loops.iter().all(|found| {
            let is_timed = |(run, site): (usize, usize)| {
                self.timings.get(run).is_some_and(|run| site < run.sites.len())
            };
            found.timing.is_none_or(is_timed)
                && found.within.is_none_or(|outer| outer < self.loops.len())
                && match found.outcome {
                    Outcome::Inside(other) | Outcome::Around(other) => other < self.loops.len(),
                    _ => true,
                }
        })
    }
}
