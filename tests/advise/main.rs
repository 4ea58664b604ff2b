//! `advisor advise`. The programs' tasks sleep, so what they gain does not depend on the machine's load.

mod checks;
mod forms;
mod handover;
#[path = "../support/mod.rs"]
mod support;
mod tutorial;
