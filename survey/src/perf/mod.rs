//! Samples from the kernel's perf events, live or from a file of `perf record`.

mod events;
mod handover;
mod import;
mod ring;
mod sample;
mod stream;

pub use events::Events;
pub use import::import;
pub use stream::{Stream, Weighting};
