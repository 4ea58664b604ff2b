//! Results as one HTML file that needs nothing else. Internal to Advisor, with no stable interface.
//!
//! Every sentence and figure comes from `advisor-report`. This crate lays them out and draws them,
//! and its scripts only choose among what is already in the page.

mod advise;
mod dependencies;
mod diff;
mod page;
mod prose;
mod scaling;
mod suitability;
mod survey;
mod verdicts;
mod verify;
mod waits;

pub use advise::advise;
pub use dependencies::dependencies;
pub use page::{Section, project};
pub use suitability::{Choice, suitability};
pub use survey::survey;
pub use verify::verify;
pub use waits::waits;
