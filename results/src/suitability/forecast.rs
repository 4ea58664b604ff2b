//! What the model makes of the timings. None of this is stored.

use serde::Serialize;

use super::Machine;

/// A smaller gain for the program does not repay a rewrite.
const WORTHWHILE_SPEEDUP: f64 = 1.1;
/// A policy is preferred to a simpler one only if it is this much faster.
const CLEARLY_FASTER: f64 = 1.02;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Model {
    Rayon,
    Openmp,
    Tbb,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Schedule {
    Static,
    Dynamic,
    Guided,
    Stealing,
}

/// How a loop's iterations are shared out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Policy {
    pub model: Model,
    pub schedule: Schedule,
    /// OpenMP's chunk, rayon's `with_min_len`, or TBB's grain size.
    pub chunk: Option<u64>,
}

/// The what-ifs.
#[derive(Debug, Clone, PartialEq)]
pub struct Scenario {
    pub machine: Machine,
    pub threads: Vec<u32>,
    /// By default, rayon for Rust and OpenMP for C and C++.
    pub model: Option<Model>,
    /// By default, each that the model has.
    pub schedule: Option<Schedule>,
    pub chunk: Option<u64>,
    /// Whether a site may be predicted with those inside it parallel too.
    pub may_nest: bool,
    pub without_contention: bool,
    pub without_site_overhead: bool,
    pub without_task_overhead: bool,
    pub without_lock_overhead: bool,
    /// Each task stands for this many.
    pub iterations_factor: u32,
    pub duration_factor: f64,
}

#[derive(Debug, Clone)]
pub struct Forecast {
    /// In the order of the stored sites.
    pub sites: Vec<SiteForecast>,
    /// For each thread count, with every site that gains made parallel.
    pub combined: Vec<Combined>,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Combined {
    pub threads: u32,
    pub program_speedup: f64,
}

#[derive(Debug, Clone, Default)]
pub struct SiteForecast {
    /// Empty for a site that never ran.
    pub predictions: Vec<Prediction>,
    /// The best policy, at the thread count beyond which little is gained. It may have a chunk size
    /// that `predictions` lack.
    pub best: Option<Prediction>,
    pub is_worthwhile: bool,
    pub hazards: Vec<Hazard>,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Prediction {
    pub threads: u32,
    #[serde(flatten)]
    pub policy: Policy,
    pub site_speedup: f64,
    pub program_speedup: f64,
    pub limit: Limit,
    pub basis: Basis,
    /// The figures hold only if the other sites within this one are parallel too.
    pub with_nested_sites: bool,
    /// How far each cause keeps `program_speedup` below `threads`.
    #[serde(skip)]
    pub losses: [(Limit, f64); 5],
}

impl Prediction {
    pub fn is_worthwhile(&self) -> bool {
        self.program_speedup >= WORTHWHILE_SPEEDUP
    }
}

/// `candidates` have the simplest policy first.
pub fn fastest(candidates: impl Iterator<Item = Prediction>) -> Option<Prediction> {
    candidates.reduce(|best, next| {
        if next.site_speedup > CLEARLY_FASTER * best.site_speedup { next } else { best }
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Limit {
    TooFewTasks,
    Imbalance,
    Locks,
    Overhead,
    Memory,
    SerialRemainder,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    /// The overheads were measured on at least this many cores.
    Measured,
    Extrapolated,
    /// Memory traffic is unknown and may matter, or other threads may set the pace.
    UpperBound,
}

/// What may cost time in the parallel version, and is not in the figures.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Hazard {
    UnknownTraffic,
    FalseSharing {
        lines_per_task: f64,
    },
    Allocation {
        per_task: f64,
    },
    /// The program already keeps other threads busy.
    OtherThreads,
}
