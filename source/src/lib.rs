//! Loops and variables in Rust, C and C++ sources. Internal to Advisor, with no stable interface.
//!
//! Each language is lowered to one small syntax tree, so that every question about a loop is
//! answered once for all three.

mod annotations;
mod c;
mod counting;
mod edits;
pub mod effects;
mod file;
mod flow;
mod index;
mod loops;
mod marking;
mod places;
mod rust;
mod site;
mod syntax;
pub mod tree;
mod updates;

pub use annotations::annotations_in;
pub use c::{Unit, parse_unit};
pub use counting::{Count, Stride};
pub use edits::ColumnMap;
pub use file::{Position, SourceFile, byte_order_mark_len, language_of, on_parser_stack};
pub use index::{Index, Inputs};
pub use loops::{Function, Loop, LoopKind};
pub use marking::{MarkedFile, MarkedSite, Marks};
pub use places::Place;
pub use rust::chain::Chain;
pub use site::{Branch, SiteCode};
pub use updates::{Change, Operator, Update, operator_named, redefines};
