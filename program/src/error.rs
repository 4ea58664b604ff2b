//! The failures that callers tell apart.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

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

impl BuildFailed {
    /// Each type that rustc would not let threads use, with the trait that it lacks, its file and its line.
    pub fn unshared_types(&self) -> Vec<(String, &'static str, &Path, u32)> {
        fn complaint(error: &str) -> Option<(String, &'static str, &Path, u32)> {
            let place = error.lines().find_map(|line| line.trim_start().strip_prefix("--> "))?;
            let mut parts = place.rsplitn(3, ':').skip(1);
            let (line, file) = (parts.next()?.parse().ok()?, Path::new(parts.next()?));
            let lacks =
                [("` cannot be shared between", "Sync"), ("` cannot be sent between", "Send")]
                    .into_iter()
                    .find_map(|(words, needs)| {
                        Some((error.split_once(words)?.0.rsplit_once('`')?.1, needs))
                    });
            // A method that rayon has only for items that can cross threads names them in a list.
            let listed = || {
                [(": Sync`", "Sync"), (": Send`", "Send")].into_iter().find_map(|(words, needs)| {
                    Some((error.split_once(words)?.0.rsplit_once('`')?.1, needs))
                })
            };
            // For `par_iter` and its like it may name only the collection.
            let collection = || {
                let (method, rest) = error.split_once("` exists for ")?;
                let needs = match method.rsplit_once('`')?.1 {
                    "into_par_iter" => "Send",
                    name if name.starts_with("par_") => {
                        if name.ends_with("_mut") {
                            "Send"
                        } else {
                            "Sync"
                        }
                    }
                    _ => return None,
                };
                Some((rest.split('`').nth(1)?, needs))
            };
            lacks
                .or_else(listed)
                .or_else(collection)
                .map(|(name, needs)| (name.to_owned(), needs, file, line))
        }
        self.output.split("error[").skip(1).filter_map(complaint).collect()
    }
}
