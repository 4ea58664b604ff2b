//! Loops and variables in Rust, C and C++ sources. Internal to Advisor, with no stable interface.
//!
//! Each language is lowered to one small syntax tree, so that every question about a loop is
//! answered once for all three.

mod annotations;
mod c;
mod edits;
mod file;
mod loops;
mod marking;
mod meaning;
mod rewrite;
mod rust;
mod syntax;
mod tree;

pub use annotations::annotations_in;
pub use c::{Unit, parse_unit};
pub use edits::ColumnMap;
pub use file::{Position, SourceFile, language_of};
pub use loops::{Function, Loop, LoopKind};
pub use marking::{MarkedFile, MarkedSite, Marks};
pub use meaning::{Accumulator, Advance, Branch, Operator, Route, SiteCode, Usage};
pub use rewrite::{Coverage, Request, Rewrite, first_directive};
