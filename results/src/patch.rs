//! A patch, what it was verified on, and the ways in which it can fail that.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Failure {
    NotFaster,
    Hung {
        threads: u32,
    },
    ExitStatus {
        threads: u32,
        status: i32,
    },
    /// `file` is absent for standard output.
    Output {
        threads: u32,
        file: Option<String>,
        serial: String,
        parallel: String,
    },
    NotWritten {
        file: String,
    },
    NotRemoved {
        file: String,
    },
    /// The serial program leaves this file alone.
    AlsoChanged {
        file: String,
    },
    Check {
        threads: u32,
        status: i32,
    },
    /// It passed with the user's own arguments, and not with these from `--also`.
    WithOtherArgs {
        args: String,
        failure: Box<Failure>,
    },
}

/// A change that was tried and not accepted.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Attempt {
    /// The file that holds its diff, which includes the changes that were accepted before it.
    pub path: String,
    pub rejection: Rejection,
    /// The times of the runs that took turns.
    pub without_s: Vec<f64>,
    pub with_s: Vec<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rejection {
    Build { output: String },
    Verification(Failure),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Patch {
    /// The file that holds the diff.
    pub path: String,
    /// For reading: bytes that are not UTF-8 are replaced.
    pub diff: String,
    pub files: Vec<ChangedFile>,
    pub build_flags: Vec<String>,
    pub predicted_speedup: f64,
    pub measured_speedup: f64,
    pub evidence: Evidence,
}

/// What the patched program was compared on.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub thread_counts: Vec<u32>,
    pub runs: u32,
    pub compared_stdout: bool,
    pub files: Vec<String>,
    pub check: Option<String>,
    /// The relative difference allowed in numbers: the user's, or for a reordered floating-point
    /// reduction.
    pub tolerance: Option<f64>,
    /// Lines of output with parts that were not compared, being timings or varying anyway.
    pub varying_lines: Vec<String>,
    /// The files that were not compared, since they differ between serial runs.
    #[serde(default)]
    pub varying_files: Vec<String>,
    #[serde(default)]
    pub is_tolerance_given: bool,
    /// The user's patterns.
    #[serde(default)]
    pub ignored_lines: Vec<String>,
    /// The further arguments that it was compared on.
    #[serde(default)]
    pub other_args: Vec<String>,
    /// The flags that the serial program was built with, if they change what it prints.
    #[serde(default)]
    pub baseline_flags: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ChangedFile {
    /// From the working folder.
    pub path: String,
    /// Of the contents that the patch was made for.
    pub sha256: String,
    /// In order.
    pub splices: Vec<Splice>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Splice {
    pub start: usize,
    pub end: usize,
    pub bytes: Vec<u8>,
}

impl Evidence {
    /// Whether anything but the exit status was compared.
    pub fn checks_result(&self) -> bool {
        self.compared_stdout || !self.files.is_empty() || self.check.is_some()
    }
}
