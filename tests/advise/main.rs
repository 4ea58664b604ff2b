//! `advisor advise`. The programs' tasks sleep, so what they gain does not depend on the machine's load.

mod attempts;
mod checks;
mod comparisons;
mod forms;
mod handover;
mod harm;
mod libraries;
mod retries;
mod sampling;
mod shapes;
#[path = "../support/mod.rs"]
mod support;
mod tutorial;
