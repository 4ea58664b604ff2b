//! Prints a loop's plan as rayon or as OpenMP. Internal to Advisor, with no stable interface.
//!
//! The plan has settled what is safe. Here a role either has a form or it has none. Rust's types are
//! not known, so a loop may get several rewrites, for the compiler to choose among.

mod forks;
mod layout;
mod openmp;
mod rayon;
mod task;
mod variables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use advisor_plan::{Advance, Analysis, Guidance, Plan, Target};
use advisor_results::advise::{Assumption, AssumptionKind, Obstacle};
use advisor_results::suitability::Schedule;
use advisor_source::Index;

pub use forks::fork_rewrites;
use layout::Splices;
pub use openmp::{collapsible, first_directive};
pub use rayon::{Unshared, behind_feature, with_extern_crate};
use task::Task;

/// The approach that keeps scattered sums shared. Only timing shows whether it beats copies.
pub const ATOMIC_APPROACH: u8 = 2;
/// The first number of the approaches that split a loop.
const SPLIT_APPROACHES: u8 = 8;

#[derive(Clone, Copy)]
pub struct Request<'r> {
    pub schedule: Schedule,
    /// OpenMP's chunk, or rayon's `with_min_len`.
    pub chunk: Option<u64>,
    /// With fewer iterations than this, threads would cost more than they save.
    pub least_trips: Option<u64>,
    /// How long an iteration takes.
    pub task_s: f64,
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
    /// The public items whose declarations it changes.
    pub interface_changes: Vec<String>,
    splices: BTreeMap<PathBuf, Splices>,
    /// Those of `splices` that change types, and suit the serial code too.
    type_edits: BTreeMap<PathBuf, Splices>,
}

impl Rewrite {
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.splices.keys().map(PathBuf::as_path)
    }

    /// Whether the program draws other random numbers with it.
    pub fn changes_numbers(&self) -> bool {
        self.assumptions.iter().any(|assumption| assumption.kind == AssumptionKind::OtherNumbers)
    }

    /// The same without its threads.
    pub fn types_only(&self) -> Self {
        Self { splices: self.type_edits.clone(), ..self.clone() }
    }

    /// Whether both make the same changes.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.splices == other.splices
    }
}

/// The rewrites to try for a loop, best first. In a template, each must suit all its uses.
pub fn rewrites(target: Target, request: Request) -> Result<Vec<Rewrite>, Obstacle> {
    let mut all = target
        .with_analyses(|analysis| whole_or_split(analysis, target.guidance, request))?
        .into_iter();
    let mut common = all.next().ok_or(Obstacle::Form)?;
    for others in all {
        common.retain(|rewrite| others.iter().any(|other| other.is_same_as(rewrite)));
    }
    if common.is_empty() { Err(Obstacle::Form) } else { Ok(common) }
}

/// The first of these kinds of guidance under which a loop has a rewrite, and the best one.
pub fn first_possible(
    target: Target,
    request: Request,
    choices: &[Guidance],
) -> Option<(usize, Rewrite)> {
    let first = |analysis: &Analysis| {
        let rewrite = |(at, guidance)| {
            Some((at, whole_or_split(analysis, guidance, request).ok()?.remove(0)))
        };
        choices.iter().enumerate().find_map(rewrite).ok_or(Obstacle::Form)
    };
    target.with_analyses(first).ok()?.into_iter().max_by_key(|(at, _)| *at)
}

/// A loop is split only where its body would not run well in one piece.
fn whole_or_split(
    analysis: &Analysis,
    guidance: &Guidance,
    request: Request,
) -> Result<Vec<Rewrite>, Obstacle> {
    let whole = analysis.plan(guidance).and_then(|plan| rewrites_of(&plan, request));
    let best = whole.as_ref().ok().map(|all| &all[0]);
    let is_rust = analysis.code.node.is_rust();
    let is_read_in = is_rust && matches!(analysis.advance(), Advance::Sequential(_));
    let is_ordered = !is_rust && best.is_some_and(|best| best.approach == 1);
    let is_exact = best.is_some_and(|best| !best.changes_numbers());
    if is_exact && !is_read_in && !is_ordered {
        return whole;
    }
    let is_better = |plan: &Plan| {
        plan.stages.as_ref().is_some_and(|stages| {
            // GCC lets the next iteration into an ordered region only when this one has ended.
            let is_fed = !stages.feed.is_empty() || stages.drawn.is_some();
            !is_exact || if is_rust { stages.streams } else { is_fed }
        })
    };
    let split = analysis.staged_plan(guidance).filter(is_better);
    let Some(mut split) = split.and_then(|plan| rewrites_of(&plan, request).ok()) else {
        return whole;
    };
    split.iter_mut().for_each(|rewrite| rewrite.approach += SPLIT_APPROACHES);
    split.extend(whole.into_iter().flatten());
    Ok(split)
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
