//! The machine that predictions are for. This is also the format of a machine file.

use serde::{Deserialize, Serialize};

use super::Model;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub cores: u32,
    /// The last level of cache.
    pub cache_bytes: f64,
    /// The memory bandwidth that one core reaches, and that all reach together.
    pub core_bytes_per_s: f64,
    pub memory_bytes_per_s: f64,
    /// Taking and releasing a free lock.
    pub lock_s: f64,
    /// What a hold costs besides when another thread had the lock last.
    pub handover_s: f64,
    pub rayon: Overheads,
    pub openmp: Overheads,
    pub tbb: Overheads,
}

/// What a threading runtime costs, with two threads.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Overheads {
    /// The cores of the machine on which these were measured; 0 for Advisor's defaults.
    pub measured_on_cores: u32,
    /// Starting the pool.
    pub start_s: f64,
    /// Entering and leaving a parallel region.
    pub region_s: f64,
    /// Taking the next chunk of a loop.
    pub chunk_s: f64,
    /// A task that its own thread will most likely run.
    pub fork_s: f64,
    /// A task that another thread takes.
    pub spawn_s: f64,
}

impl Machine {
    pub fn overheads(&self, model: Model) -> &Overheads {
        match model {
            Model::Rayon => &self.rayon,
            Model::Openmp => &self.openmp,
            Model::Tbb => &self.tbb,
        }
    }
}
