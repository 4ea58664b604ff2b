//! What an ELF file says about its addresses: inline frames, lines, symbols, unwind rules and
//! machine-code loops. Internal to Advisor, with no stable interface.
//!
//! Everything is read on first use. Damaged or missing information gives an empty answer.

mod address;
mod binary;
mod debug_file;
mod dwarf;
mod image;
mod machine;
mod names;
mod paths;
mod symbols;
mod unwind;

pub use address::{FileAddress, LoadBias};
pub use binary::Binary;
pub use dwarf::{CompilationUnit, Frame, LineRow, Location};
pub use image::Image;
pub use machine::{Instruction, LoopIndex, MachineCode};
pub use names::demangle;
pub use paths::is_system_source;
pub use symbols::Symbol;
pub use unwind::{Cfa, Recovery, UnwindRule};
