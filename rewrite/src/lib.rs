//! Prints a loop's plan as rayon or as OpenMP. Internal to Advisor, with no stable interface.
//!
//! The plan has settled what is safe. Here a role either has a form or it has none. Rust's types are
//! not known, so a loop may get several rewrites, for the compiler to choose among.

mod layout;
mod openmp;
mod rayon;
mod task;
mod variables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use advisor_plan::{Plan, Target};
use advisor_results::advise::{Assumption, Obstacle};
use advisor_results::suitability::Schedule;
use advisor_source::Index;

use layout::Splices;
pub use openmp::{collapsible, first_directive};
use task::Task;

#[derive(Clone, Copy)]
pub struct Request<'r> {
    pub schedule: Schedule,
    /// OpenMP's chunk, or rayon's `with_min_len`.
    pub chunk: Option<u64>,
    /// The loop directly inside is safe too, and the two should be collapsed into one.
    pub collapses: bool,
    /// The rewrites that the program already has, whose names must not be used again.
    pub beside: &'r [&'r Rewrite],
}

#[derive(Debug, Clone, PartialEq)]
pub struct Rewrite {
    /// The directive, or rayon's methods.
    pub form: String,
    /// Rewrites with one approach differ only in their guesses at types.
    pub approach: u8,
    /// The width of the narrowest floating-point reduction that it may reorder.
    pub reordered_bits: Option<u32>,
    pub guards: Vec<String>,
    pub assumptions: Vec<Assumption>,
    splices: BTreeMap<PathBuf, Splices>,
}

impl Rewrite {
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.splices.keys().map(PathBuf::as_path)
    }

    /// Whether both make the same changes.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.splices == other.splices
    }
}

/// The rewrites to try for a loop, best first. In a template, each must suit all its uses.
pub fn rewrites(target: Target, request: Request) -> Result<Vec<Rewrite>, Obstacle> {
    let mut all = target.with_plans(|plan| rewrites_of(plan, request))?.into_iter();
    let mut common = all.next().ok_or(Obstacle::Form)?;
    for others in all {
        common.retain(|rewrite| others.iter().any(|other| other.is_same_as(rewrite)));
    }
    if common.is_empty() { Err(Obstacle::Form) } else { Ok(common) }
}

fn rewrites_of(plan: &Plan, request: Request) -> Result<Vec<Rewrite>, Obstacle> {
    let task = Task::new(plan);
    let attempts = if task.node.is_rust() {
        rayon::rewrites(&task, request)?
    } else {
        openmp::rewrites(&task, request)?
    };
    let mut found: Vec<Rewrite> = Vec::new();
    let mut obstacle = None;
    for attempt in attempts {
        match attempt {
            Ok(rewrite) if found.iter().any(|known| known.is_same_as(&rewrite)) => {}
            Ok(rewrite) => found.push(rewrite),
            Err(error) => drop(obstacle.get_or_insert(error)),
        }
    }
    if found.is_empty() { Err(obstacle.unwrap_or(Obstacle::Form)) } else { Ok(found) }
}

/// The files that these rewrites change, unless two change the same code.
pub fn rewritten(index: &Index, rewrites: &[&Rewrite]) -> Option<BTreeMap<PathBuf, Vec<u8>>> {
    let mut all = BTreeMap::<&PathBuf, Splices>::new();
    for (path, splices) in rewrites.iter().flat_map(|rewrite| &rewrite.splices) {
        all.entry(path).or_default().merge(splices);
    }
    all.into_iter()
        .map(|(path, splices)| Some((path.clone(), splices.apply(index.file(path)?)?)))
        .collect()
}
