//! Options that several verbs share.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use advisor_results::{Invocation, Project};

use crate::exit::UsageError;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Csv,
    /// One line for each stack, as flame graph tools read (surveys only)
    Folded,
}

impl Format {
    pub fn unsupported_by(self, kind: &str) -> anyhow::Error {
        let name = format!("{self:?}").to_lowercase();
        UsageError(format!("{kind} has no {name} format; use text, json or csv")).into()
    }
}

/// Where results are kept and where the report goes.
#[derive(clap::Args)]
#[command(next_help_heading = "Results")]
pub struct Common {
    /// The form of the report
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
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
