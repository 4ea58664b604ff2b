//! The parallel form of a loop: rayon for Rust, OpenMP for C and C++.
//!
//! The trace says which variables tasks share and how each can be cured. The source must then show
//! the same for every path through the loop, since the next input may take any. Rust's types are not
//! known here, so a loop may get several rewrites, for the compiler to choose among.

mod doubts;
mod flow;
mod hazards;
mod layout;
mod openmp;
mod probes;
mod rayon;
mod task;
mod variables;

use advisor_results::Language;
use advisor_results::advise::Obstacle;
use advisor_results::dependencies::Problem;
use advisor_results::suitability::Schedule;

use crate::{Loop, SourceFile};
pub use doubts::Coverage;
use layout::Splices;
pub use openmp::first_directive;
use task::Task;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub target: &'a Loop,
    pub problems: &'a [Problem],
    pub schedule: Schedule,
    /// OpenMP's chunk, or rayon's `with_min_len`.
    pub chunk: Option<u64>,
    /// The problems of the loop directly inside, if the two should be collapsed into one.
    pub collapse: Option<&'a [Problem]>,
    /// The rewrites that the file already has, whose names must not be used again.
    pub beside: &'a [&'a Rewrite],
}

#[derive(Debug, Clone, PartialEq)]
pub struct Rewrite {
    /// The directive, or rayon's methods.
    pub form: String,
    /// Rewrites with one approach differ only in their guesses at types.
    pub approach: u8,
    /// The width of the narrowest floating-point reduction that it may reorder.
    pub reordered_bits: Option<u32>,
    splices: Splices,
}

impl SourceFile {
    /// The rewrites to try, best first.
    pub fn rewrites(&self, request: Request) -> Result<Vec<Rewrite>, Obstacle> {
        let task = Task::new(self, request.target, request.problems);
        let mut rewrites = match self.language() {
            Language::Rust => rayon::rewrites(&task, request)?,
            Language::C | Language::Cpp => openmp::rewrites(&task, request)?,
        };
        let mut seen = Vec::new();
        rewrites.retain(|rewrite| {
            let is_new = !seen.contains(&rewrite.splices);
            seen.push(rewrite.splices.clone());
            is_new
        });
        Ok(rewrites)
    }

    /// The file with all of `rewrites`, unless two change the same code.
    pub fn rewritten(&self, rewrites: &[&Rewrite]) -> Option<Vec<u8>> {
        let mut all = Splices::default();
        rewrites.iter().for_each(|rewrite| all.merge(&rewrite.splices));
        all.apply(self)
    }

    /// The loop that is all of this loop's body, if OpenMP could collapse the two.
    pub fn collapsible(&self, outer: &Loop) -> Option<Loop> {
        openmp::collapsible(self.node(outer.node))?.as_loop()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}
