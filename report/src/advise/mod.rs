//! Reports of `advisor advise`.

mod assumptions;
mod data;
mod lead;
pub(crate) mod patch;
mod text;
pub mod words;

use advisor_results::Record;
use advisor_results::advise::{Advice, Loop};
use advisor_results::suitability::{Combined, Site};
use anyhow::{Result, ensure};
pub use assumptions::assumption_message;
pub use lead::Lead;

pub struct Report<'a> {
    pub record: &'a Record,
    pub found: &'a Advice,
    /// For each loop, its gain at the thread counts that the user asked for.
    pub what_ifs: Vec<Vec<Combined>>,
}

impl<'a> Report<'a> {
    pub fn new(record: &'a Record, found: &'a Advice) -> Result<Self> {
        ensure!(found.is_consistent(), "the result is damaged; collect it again");
        Ok(Self { record, found, what_ifs: vec![Vec::new(); found.loops.len()] })
    }

    fn timed(&self, found: &Loop) -> Option<&'a Site> {
        found.timing.map(|(run, site)| &self.found.timings[run].sites[site])
    }
}
