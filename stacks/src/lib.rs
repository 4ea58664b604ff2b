//! From registers and stack bytes to frames of functions and loops.
//! Internal to Advisor, with no stable interface.
//!
//! The [`Unwinder`] runs while the program does, and gives only addresses. The [`Resolver`] turns
//! each distinct stack of addresses into inline frames and the loops around them.

#[cfg_attr(target_arch = "x86_64", path = "arch/x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "arch/aarch64.rs")]
pub mod arch;
pub mod live;
mod modules;
mod registers;
mod resolve;
mod sources;
mod unwind;

pub use modules::{AddressSpace, CodeAddress, Mapping, Module, ModuleId, Modules};
pub use registers::Registers;
pub use resolve::{Expanded, Fork, Resolver, Role, Step, Written, is_pool_library};
pub use sources::Sources;
pub use unwind::{Ending, Memory, Stack, StackCopy, Unwinder};
