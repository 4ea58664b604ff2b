//! Describes to Advisor how serial code would be made parallel.
//!
//! In an ordinary build each macro expands to its code alone, and has that code's value. `break`,
//! `continue`, labels, `return` and `?` work inside them.
//!
//! ```
//! use advisor_annotate::{lock, site, task};
//!
//! let mut rows = vec![vec![1, 2], vec![3, 4]];
//! let mut total = 0;
//! site!("rows", for row in &rows {
//!     let part: i32 = row.iter().sum();
//!     lock!("tally", total += part);
//! });
//!
//! let (left, right) = rows.split_at_mut(1);
//! site!("halves", {
//!     task!("left", left[0].reverse());
//!     task!("right", right[0].reverse());
//! });
//! assert_eq!((total, rows[0][0]), (10, 2));
//! ```
#![no_std]

/// `site!("name", code)`: a region whose tasks would run in parallel and be joined at its end.
///
/// In a loop or an iterator chain each iteration is a task. A block holds [`task!`] calls.
pub use advisor_macros::site;

/// `task!("name", code)`: work that would run in parallel with the rest of the enclosing site.
pub use advisor_macros::task;

/// `lock!("name", code)`: code that the parallel version would run under the lock of that name.
///
/// With `lock!("name", key = value, code)` there is one lock for each value, which must be `Hash`.
pub use advisor_macros::lock;

/// `reduction_uses!(place)`: until the site ends, `place` is a reduction and no conflict.
pub use advisor_macros::reduction_uses;

/// `induction_uses!(place)`: until the site ends, `place` is an induction and no conflict.
pub use advisor_macros::induction_uses;

/// `observe_uses!(place)`: until the site ends, every access to `place` is reported.
pub use advisor_macros::observe_uses;

/// `clear_uses!(place)`: undoes the three other `_uses` macros.
pub use advisor_macros::clear_uses;

/// `record_allocation!(pointer, size)`: a custom allocator has handed out `size` bytes.
pub use advisor_macros::record_allocation;

/// `record_deallocation!(pointer)`: a custom allocator has taken its block back.
pub use advisor_macros::record_deallocation;

/// `disable_observation!(code)`: accesses and annotations in `code` are ignored.
pub use advisor_macros::disable_observation;

/// `disable_collection!(code)`: as [`disable_observation!`], and the time of `code` is not counted.
pub use advisor_macros::disable_collection;

/// The text of the C and C++ header, for `advisor include-dir`.
#[doc(hidden)]
pub const C_HEADER: &str = include_str!("../include/advisor-annotate.h");
