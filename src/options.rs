//! Options that several verbs share.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use advisor_advise::{Checks, IgnoredLines};
use advisor_results::{Invocation, Project};
use anyhow::Result;
use clap::ValueEnum;

use crate::exit::UsageError;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Csv,
    /// One file for a browser, which needs no network
    Html,
    /// One line for each stack, as flame graph tools read (survey)
    Folded,
    /// A profile for `go tool pprof` and other viewers (survey)
    Pprof,
    /// For code review tools (dependencies, verify)
    Sarif,
    /// FILE:LINE:COLUMN: warning: lines, for editors (dependencies, verify)
    Warnings,
}

impl Format {
    /// Whether results of this kind can take the format.
    pub fn suits(self, kind: &str) -> bool {
        match self {
            Self::Text | Self::Json | Self::Csv | Self::Html => true,
            Self::Folded | Self::Pprof => kind == "survey",
            Self::Sarif | Self::Warnings => kind == "dependencies" || kind == "verify",
        }
    }

    pub fn unsupported_by(self, kind: &str) -> anyhow::Error {
        let name = |format: &Self| format!("{format:?}").to_lowercase();
        let others = Self::value_variants().iter().filter(|other| other.suits(kind));
        let others: Vec<_> = others.map(name).collect();
        UsageError(format!("{kind} has no {} format; use {}", name(&self), others.join(", ")))
            .into()
    }
}

/// Where results are kept and where the report goes.
#[derive(clap::Args)]
#[command(next_help_heading = "Results")]
pub struct Common {
    /// The form of the report
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    /// What stands between the cells of CSV: comma, semicolon, tab or one character
    #[arg(long, value_name = "TEXT", default_value = "comma", value_parser = parse_delimiter)]
    pub csv_delimiter: u8,
    /// Write the report to this file
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The folder that holds results and Advisor's builds
    #[arg(long, value_name = "DIR", default_value = ".advisor")]
    project_dir: PathBuf,
    /// One result [default: the next number, or for reading the latest]
    #[arg(long, short, value_name = "DIR")]
    pub result_dir: Option<PathBuf>,
    /// Look here for sources and debug files that have moved (repeatable)
    #[arg(long = "search-dir", value_name = "DIR")]
    pub search_dirs: Vec<PathBuf>,
}

impl Common {
    pub fn project(&self) -> Project {
        Project::new(&self.project_dir)
    }
}

/// For verbs that neither store nor read a result, so that a script can give every verb the same options.
#[derive(clap::Args)]
pub struct UnusedCommon {
    #[arg(long, hide = true)]
    project_dir: Option<PathBuf>,
    #[arg(long, short, hide = true)]
    result_dir: Option<PathBuf>,
    #[arg(long = "search-dir", hide = true)]
    pub search_dirs: Vec<PathBuf>,
}

/// The program under study.
#[derive(clap::Args)]
#[command(next_help_heading = "Program")]
pub struct Target {
    /// Your own build command for C, C++ or plain rustc, run by sh
    #[arg(long, value_name = "CMD")]
    pub build: Option<String>,
    /// The program and its arguments, or a cargo run, cargo test or cargo bench
    #[arg(last = true, required = true, value_name = "PROGRAM")]
    pub command: Vec<OsString>,
}

impl Target {
    pub fn invocation(&self) -> Invocation {
        Invocation {
            command: self.command.iter().map(|word| word.to_string_lossy().into_owned()).collect(),
            build: self.build.clone(),
            working_dir: std::env::current_dir().unwrap_or_default().display().to_string(),
        }
    }
}

/// Seconds, or a time with its unit.
pub fn parse_time(text: &str) -> Result<Duration, String> {
    let time = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    time.ok_or_else(|| "give seconds, or a time with its unit such as 500ms".to_owned())
}

fn parse_delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"comma" => Ok(b','),
        b"semicolon" => Ok(b';'),
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("use comma, semicolon, tab or one ASCII character"),
    }
}

/// For the verbs that may run the program more than once.
#[derive(clap::Args)]
#[group(skip)]
pub struct Repeats {
    /// Run this before each run of the program, to undo what Advisor cannot contain
    #[arg(long, value_name = "CMD")]
    reset: Option<String>,
    /// Let every run change the real files, not only the first
    #[arg(long)]
    in_place: bool,
}

impl From<Repeats> for advisor_program::Repeating {
    fn from(Repeats { reset, in_place }: Repeats) -> Self {
        Self { reset, in_place }
    }
}

/// For the verbs that compare a changed program with the unchanged one.
#[derive(clap::Args)]
#[group(skip)]
pub struct Comparing {
    /// Let this test decide, in place of comparing the outputs; it reads standard output
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// Compare this file, which every run must write, even if parts of it vary (repeatable)
    #[arg(long = "check-file", value_name = "FILE")]
    check_files: Vec<PathBuf>,
    /// Do not compare the lines of output that match this (repeatable)
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    ignore_lines: Vec<IgnoredLines>,
    /// The relative difference to allow between numbers in the output
    #[arg(long, value_name = "X", value_parser = parse_tolerance, allow_negative_numbers = true)]
    tolerance: Option<f64>,
    /// Other arguments for the program, on which the result must match too (repeatable)
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    also: Vec<String>,
}

impl TryFrom<Comparing> for Checks {
    type Error = anyhow::Error;

    fn try_from(given: Comparing) -> Result<Self> {
        let other_args =
            given.also.into_iter().map(|text| split("--also", &text).map(|words| (text, words)));
        Ok(Self {
            command: given.check,
            files: given.check_files,
            ignored_lines: given.ignore_lines,
            tolerance: given.tolerance,
            other_args: other_args.collect::<Result<_>>()?,
        })
    }
}

fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    let part = text.parse().ok().filter(|part: &f64| part.is_finite() && *part >= 0.0);
    part.ok_or("give a number that is not negative, such as 1e-6")
}

/// The words of an option's value, as a shell would split them.
pub fn split(option: &str, text: &str) -> Result<Vec<OsString>> {
    let words = shlex::split(text)
        .ok_or_else(|| UsageError(format!("{option} has a quote that is not closed")))?;
    Ok(words.into_iter().map(Into::into).collect())
}
