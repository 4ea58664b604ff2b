//! `advisor dependencies`, on real programs built by each compiler.

mod cases;
#[path = "../support/mod.rs"]
mod support;
