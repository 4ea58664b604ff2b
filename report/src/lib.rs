//! Results as text, JSON and CSV. Internal to Advisor, with no stable interface.
//!
//! Text carries ANSI styles; the caller strips them where there is no terminal.

pub mod advise;
pub mod annotations;
pub mod dependencies;
pub mod doctor;
mod formats;
pub mod suitability;
pub mod survey;
pub mod text;
pub mod verify;
pub mod waits;

pub use formats::with_delimiter;
