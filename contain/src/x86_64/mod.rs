//! The system calls and registers of x86-64.

mod calls;
mod reissue;

pub use calls::{AUDIT_ARCH, CALLS, FIRST_UNKNOWN, Hold, decode};
pub use reissue::reissue;
