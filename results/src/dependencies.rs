//! What `advisor dependencies` stores.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Language, Warning};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Dependencies {
    pub sites: Vec<Site>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Site {
    pub name: String,
    pub file: String,
    pub line: u32,
    pub language: Language,
    pub verdict: Verdict,
    pub instances: u64,
    pub tasks: u64,
    pub problems: Vec<Problem>,
    pub unobserved: Vec<Warning>,
    pub never_ran: Vec<Warning>,
    pub truncated: bool,
    /// It is truncated by choice: windows of its tasks were traced, and the others skipped.
    #[serde(default)]
    pub is_sample: bool,
    /// The lines of the loops directly inside it that ran.
    pub inner_loops: Vec<u32>,
    /// The text of its first lines, by number.
    #[serde(default)]
    pub lines: BTreeMap<u32, String>,
    /// What makes it parallel already, such as `omp parallel for`. Its problems are then races.
    #[serde(default)]
    pub directive: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    NotRun,
    Serial,
    Unknown,
    Fixable,
    Independent,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Problem {
    pub kind: ProblemKind,
    pub variable: String,
    /// The name under which the site's own code reaches it.
    pub site_variable: String,
    /// The variable is an array, and the problem is with its elements.
    pub is_element: bool,
    /// The whole way to it, such as `s->atoms->f`. Older results lack it.
    #[serde(default)]
    pub path: String,
    #[serde(default)]
    pub storage: Storage,
    #[serde(default)]
    pub is_float: bool,
    pub cure: Cure,
    pub source: Access,
    pub sink: Access,
    pub count: u64,
    /// The least number of tasks between the two, with the first pair of tasks that met.
    pub distance: Option<u32>,
    pub example: Option<[u32; 2]>,
    /// The sink is in the site's own code, outside its tasks.
    pub with_parent: bool,
    pub allocated_at: Option<Place>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProblemKind {
    Raw,
    War,
    Waw,
    EarlyExit,
    SequentialIterator,
    InconsistentLockUse,
    LockHierarchyViolation,
    DanglingLock,
    MissingSiteEnd,
    MissingTaskEnd,
    MissingTaskBegin,
    /// Items of a rayon call meet safely, but in an order that decides the result.
    OrderDependence,
}

/// Where a variable lives, which decides the clauses that reach it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Storage {
    /// A number or a pointer that only the site's own text names.
    Variable,
    /// Likewise a whole array that a thread's stack can hold.
    Array,
    /// Likewise a struct or a container.
    Object,
    /// A field, or memory behind a pointer.
    #[default]
    Indirect,
    /// A global that a callee uses.
    Global,
    /// One that a library declares.
    Library,
}

/// A remedy with what is needed to spell it out, or the reason why there is none.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cure {
    Reduction(Combination),
    Private {
        keeps_last: bool,
    },
    /// Each task leaves it as the next one finds it.
    Restored,
    Induction {
        step: String,
    },
    /// The count of an `Rc`.
    SharedCount,
    /// Neighbouring elements share a word.
    PackedBits,
    /// A library function returns its own buffer, and this one takes the caller's.
    Reentrant {
        function: String,
    },
    CollectAppends,
    CollectOutput,
    CollectItems,
    Copy,
    Lock,
    /// Two parts of an OpenMP region meet with no barrier between them.
    Barrier,
    /// A task needs what an earlier one computed.
    Recurrence,
    /// Which task wrote last decides what is read after the site.
    LastWriteIsRead,
    /// A library keeps the state, so the order of the calls matters.
    HiddenState,
    /// The tasks change what the loop iterates over.
    TasksSteer,
    /// It follows from the kind of the problem.
    None,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Combination {
    Sum,
    Product,
    Min,
    Max,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
    /// Whether any task set it.
    Flag,
    /// It goes with a minimum or a maximum.
    Witness,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Remedy {
    Reduction,
    Private,
    Induction,
    Collect,
    Copy,
    Lock,
    Barrier,
    None,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Access {
    pub place: Place,
    /// The text of that line.
    pub text: String,
    /// Innermost first.
    pub stack: Vec<Call>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Call {
    pub function: String,
    pub place: Option<Place>,
}

impl Problem {
    /// With all its fields.
    pub fn full_name(&self) -> &str {
        if self.path.is_empty() { &self.site_variable } else { &self.path }
    }
}

impl Cure {
    pub fn remedy(&self) -> Remedy {
        match self {
            Self::Reduction(_) => Remedy::Reduction,
            Self::Private { .. } | Self::Restored | Self::PackedBits | Self::Reentrant { .. } => {
                Remedy::Private
            }
            Self::Induction { .. } => Remedy::Induction,
            Self::CollectAppends | Self::CollectOutput | Self::CollectItems => Remedy::Collect,
            Self::Copy => Remedy::Copy,
            Self::Lock | Self::SharedCount => Remedy::Lock,
            Self::Barrier => Remedy::Barrier,
            Self::Recurrence
            | Self::LastWriteIsRead
            | Self::HiddenState
            | Self::TasksSteer
            | Self::None => Remedy::None,
        }
    }
}
