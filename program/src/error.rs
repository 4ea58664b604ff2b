//! The failures that callers tell apart.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

/// The program could not be started.
#[derive(Debug, thiserror::Error)]
#[error("cannot run {}: {cause}; {}", program.display(), self.next_step())]
pub struct CannotRun {
    pub program: PathBuf,
    pub cause: io::Error,
}

impl CannotRun {
    /// The status that a shell would give.
    pub fn exit_code(&self) -> i32 {
        if self.cause.kind() == ErrorKind::NotFound { 127 } else { 126 }
    }

    fn next_step(&self) -> &'static str {
        match self.cause.kind() {
            ErrorKind::NotFound => {
                "check the path (./NAME for this folder), or build it with --build"
            }
            _ => "check that it is an executable file for this machine",
        }
    }
}

/// Another run of the program could do harm, or would not find what the first found.
#[derive(Debug, thiserror::Error)]
#[error("the program {0}, so Advisor cannot safely run it again; {next}", next = self.next_step())]
pub struct NotContained(pub advisor_contain::Effect);

impl NotContained {
    fn next_step(&self) -> &'static str {
        if self.0.spares_files() {
            "give --reset a command that prepares for each run, or `--reset true` if none is needed"
        } else {
            "give --reset a command that restores its files, or --in-place if every run may change them"
        }
    }
}

/// A folder that Advisor needs is full, or cannot be written. It holds what to do.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NoRoom(pub String);

/// A compiler or linker rejected a variant.
#[derive(Debug, thiserror::Error)]
#[error("Advisor's {variant} build of the program failed in `{command}`:\n{output}")]
pub struct BuildFailed {
    pub variant: String,
    pub command: String,
    /// What the tool printed.
    pub output: String,
}
