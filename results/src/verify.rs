//! What `advisor verify` stores.

use serde::{Deserialize, Serialize};

use crate::Warning;
use crate::advise::{Evidence, Failure};
use crate::dependencies::Site;
use crate::waits::Waits;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Verification {
    pub change: Change,
    /// Full paths, each with its first changed line.
    pub changed_files: Vec<(String, u32)>,
    /// For reading: bytes that are not UTF-8 are replaced, and a long one is cut.
    pub diff: String,
    /// Of the timed runs.
    pub threads: u32,
    /// The times of the runs that took turns.
    pub before_s: Vec<f64>,
    pub after_s: Vec<f64>,
    /// By more than the noise.
    pub is_faster: bool,
    /// How its result differed, or else what it was compared on. Both are absent if it could not run.
    pub failure: Option<Failure>,
    pub evidence: Option<Evidence>,
    pub sites: Vec<Site>,
    /// What may be wrong with the change, and could not be checked.
    pub unchecked: Vec<Warning>,
    /// Of a run with the change, if its gain disappoints.
    pub waits: Option<Waits>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    /// The file of a diff.
    Patch(String),
    /// A git revision, against which the working tree is judged.
    Since(String),
}

/// The first that applies is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Racy,
    Different,
    Unknown,
    Slower,
    Good,
}

impl Verification {
    pub fn verdict(&self) -> Verdict {
        if self.sites.iter().any(|site| !site.problems.is_empty()) {
            Verdict::Racy
        } else if self.failure.is_some() {
            Verdict::Different
        } else if !self.unchecked.is_empty() || self.evidence.is_none() {
            Verdict::Unknown
        } else if self.is_faster {
            Verdict::Good
        } else {
            Verdict::Slower
        }
    }

    /// The best time without the change, and with it.
    pub fn best_times(&self) -> Option<(f64, f64)> {
        let best = |times: &[f64]| times.iter().copied().reduce(f64::min);
        best(&self.before_s).zip(best(&self.after_s))
    }

    pub fn measured_speedup(&self) -> Option<f64> {
        self.best_times().map(|(before, after)| before / after)
    }
}
