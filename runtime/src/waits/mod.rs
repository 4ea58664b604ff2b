//! The waits role: times each wait for a lock, a thread or an event, and tallies it by object and stack.
//!
//! A lock is tried first, so an uncontended one costs a jump and a load. Everything is kept in one
//! mapped file for each process, which Advisor reads while the program runs and after it has died.
//!
//! This code runs inside allocators and signal handlers, so it takes no lock and does not allocate.
//! A cancelled thread unwinds through it, so nothing that is live across a wait has a destructor.

mod collector;
mod gomp;
pub mod layout;
mod next;
mod notes;
mod ompt;
mod openmp;
mod posix;
mod process;
mod rust_locks;
mod spans;
mod stack;
mod table;
mod wait;

pub use table::Table;

/// Names the folder for the recordings. Without it nothing is recorded.
pub const DIR: &str = "ADVISOR_WAITS_DIR";
/// Follows a recording's name, `PID-TICKS`, in that of the file with its process's memory maps.
pub const MAPS_SUFFIX: &str = ".maps";
