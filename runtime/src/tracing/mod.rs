//! The tracer's half inside the program.
//!
//! A thread that reaches a site maps a region that it shares with Advisor, and jumps into the
//! translated code that Advisor writes there. That code appends events to a ring in the region, and
//! calls back here when a chunk of the ring is full or when it needs Advisor's answer.

#[cfg(target_arch = "x86_64")]
mod connect;
#[cfg(target_arch = "x86_64")]
mod producer;
pub mod protocol;
#[cfg(target_arch = "x86_64")]
mod skipping;
pub mod summaries;
#[cfg(target_arch = "x86_64")]
mod wrappers;
#[cfg(target_arch = "x86_64")]
pub mod x86_64;
