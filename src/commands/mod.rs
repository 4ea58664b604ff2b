//! One module for each verb.

mod advise;
mod annotate;
mod annotations;
mod calibrate;
mod compare;
mod completions;
mod dependencies;
mod doctor;
mod import;
mod include_dir;
mod man;
mod report;
mod suitability;
mod survey;
mod verify;
mod waits;
mod what_ifs;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find the loops worth threading, and write a patch that was built, checked and timed
    Advise(advise::Args),
    /// Show where the time goes, as a tree of functions and loops
    Survey(survey::Args),
    /// Show or make the edit that marks a loop as a site
    Annotate(annotate::Args),
    /// Predict what threads would gain at each site
    Suitability(suitability::Args),
    /// Find the races that the parallel version would have, and their remedies
    Dependencies(dependencies::Args),
    /// Show why a threaded program is not faster: what its threads wait for
    Waits(waits::Args),
    /// Say whether a change that adds threads is right and faster
    Verify(verify::Args),
    /// Print a stored result
    Report(report::Args),
    /// Show what changed between two surveys, or a prediction beside the threaded program
    Compare(compare::Args),
    /// Make a survey from a recording of `perf record`
    Import(import::Args),
    /// Measure this machine's threading overheads and memory bandwidth
    Calibrate(calibrate::Args),
    /// Print the folder that holds advisor-annotate.h
    IncludeDir(include_dir::Args),
    /// Try the samplers, compilers, libclang and OpenMP, and say how to fix what fails
    Doctor(doctor::Args),
    /// Print the completion script for a shell
    Completions(completions::Args),
    /// Print or install the man pages
    Man(man::Args),
}

impl Command {
    /// Returns the status to exit with.
    pub fn run(self) -> anyhow::Result<i32> {
        match self {
            Self::Advise(args) => advise::run(args),
            Self::Survey(args) => survey::run(args),
            Self::Annotate(args) => annotate::run(args),
            Self::Suitability(args) => suitability::run(args),
            Self::Dependencies(args) => dependencies::run(args),
            Self::Waits(args) => waits::run(args),
            Self::Verify(args) => verify::run(args),
            Self::Report(args) => report::run(args),
            Self::Compare(args) => compare::run(args),
            Self::Import(args) => import::run(args),
            Self::Calibrate(args) => calibrate::run(args),
            Self::IncludeDir(args) => include_dir::run(args),
            Self::Doctor(args) => doctor::run(args),
            Self::Completions(args) => completions::run(args),
            Self::Man(args) => man::run(args),
        }
    }
}
