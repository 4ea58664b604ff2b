//! Task timings, and the speedup that they predict. Internal to Advisor, with no stable interface.
//!
//! [`collect`] times the sites, tasks and lock holds of a serial run. [`forecast`] replays them on
//! simulated threads under the scheduling rules of rayon, OpenMP or TBB, with overheads that
//! [`calibrate`] can measure.
//!
//! The model takes a task to last as long in parallel as it did alone. So it misses what shared
//! caches, lower clock speeds and hyper-threads cost, and knows of memory bandwidth only when a
//! site's traffic was measured. It says nothing of whether the parallel version would be correct.

mod calibrate;
mod collect;
mod machine;
mod model;

pub use calibrate::calibrate;
pub use collect::{Collected, Repeat, collect, collect_unless, scale_site};
pub use machine::{machine_file, this_machine, with_machine_file};
pub use model::{default_scenario, forecast};
