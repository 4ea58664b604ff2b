//! Running processes, seen from outside: their threads, their code and their memory.

mod blocked;
mod census;
mod code;
mod memory;
pub mod procfs;
mod wakeups;

pub use blocked::{BlockedCall, Doing};
pub use census::Census;
pub use code::LiveCode;
pub use memory::RemoteMemory;
pub use wakeups::ask_for_prompt_wakeups;
