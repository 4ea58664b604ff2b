//! One module for each verb.

mod annotate;
mod calibrate;
mod compare;
mod dependencies;
mod import;
mod include_dir;
mod report;
mod suitability;
mod survey;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show where the time goes, as a tree of functions and loops
    Survey(survey::Args),
    /// Show or make the edit that marks a loop as a site
    Annotate(annotate::Args),
    /// Predict what threads would gain at each site
    Suitability(suitability::Args),
    /// Find the races that the parallel version would have, and their remedies
    Dependencies(dependencies::Args),
    /// Print a stored result
    Report(report::Args),
    /// Show what changed between two surveys
    Compare(compare::Args),
    /// Make a survey from a recording of `perf record`
    Import(import::Args),
    /// Measure this machine's threading overheads and memory bandwidth
    Calibrate(calibrate::Args),
    /// Print the folder that holds advisor-annotate.h
    IncludeDir(include_dir::Args),
}

impl Command {
    /// Returns the status to exit with.
    pub fn run(self) -> anyhow::Result<i32> {
        match self {
            Self::Survey(args) => survey::run(args),
            Self::Annotate(args) => annotate::run(args),
            Self::Suitability(args) => suitability::run(args),
            Self::Dependencies(args) => dependencies::run(args),
            Self::Report(args) => report::run(args),
            Self::Compare(args) => compare::run(args),
            Self::Import(args) => import::run(args),
            Self::Calibrate(args) => calibrate::run(args),
            Self::IncludeDir(args) => include_dir::run(args),
        }
    }
}
