//! Advisor's own exit statuses.

use std::fmt;

use advisor_program::{CannotRun, NoSuchLoop};
use advisor_report::text::{BAD, printable};

/// As a shell reports Ctrl-C.
pub const INTERRUPTED: i32 = 130;
pub const PROBLEMS_FOUND: i32 = 123;
const USAGE: i32 = 2;
pub const ADVISOR_FAILED: i32 = 125;

/// The arguments make no sense, which is found out after they were parsed.
#[derive(Debug)]
pub struct UsageError(pub String);

impl fmt::Display for UsageError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

/// Prints `error` and returns the status to exit with.
pub fn explain(error: &anyhow::Error) -> i32 {
    let lines: Vec<_> = format!("{error:#}").lines().map(printable).collect();
    anstream::eprintln!("{BAD}error{BAD:#}: {}", lines.join("\n"));
    match error.downcast_ref::<CannotRun>() {
        Some(cannot_run) => cannot_run.exit_code(),
        None if error.is::<UsageError>() || error.is::<NoSuchLoop>() => USAGE,
        None => ADVISOR_FAILED,
    }
}
