//! Generates loops, has Advisor patch them, and compares each patch with its serial loop on inputs
//! that Advisor never saw. README.md gives the method, and what it can miss.

mod advisor;
mod arrays;
mod batch;
mod compiler;
mod excuse;
mod functions;
mod grammar;
mod inputs;
mod notation;
mod project;
mod report;
mod run;
#[cfg(test)]
mod tests;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use compiler::Compiler;
use grammar::Grammar;
use project::Project;
pub use report::{Difference, Report, Tested};

/// The tracer tells apart the code that each site ran only for the first 63 sites.
const LOOPS_IN_A_PROGRAM: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Rust,
    C,
    Cpp,
}

impl Language {
    pub const ALL: [Self; 3] = [Self::Rust, Self::C, Self::Cpp];

    fn file(self, stem: &str) -> PathBuf {
        PathBuf::from(stem).with_extension(match self {
            Self::Rust => "rs",
            Self::C => "c",
            Self::Cpp => "cpp",
        })
    }
}

pub struct Options {
    /// Shared evenly among the languages.
    pub loops: usize,
    pub seed: u64,
    pub languages: Vec<Language>,
    /// Where to leave the programs and their patched builds.
    pub keep: Option<PathBuf>,
    /// Where rayon is built, once.
    pub cache: PathBuf,
}

/// `progress` is given the findings so far after each program.
pub fn test(options: &Options, progress: impl Fn(&Report)) -> Result<Report> {
    let (grammar, mut report) = (Grammar::load()?, Report::default());
    for (position, &language) in options.languages.iter().enumerate() {
        let share = (position..options.loops).step_by(options.languages.len()).len();
        // A language's loops do not depend on which others are tested.
        let mut random = fastrand::Rng::with_seed(options.seed ^ ((language as u64) << 60));
        let loops: Vec<_> = (0..share).map(|_| grammar.draw(language, &mut random)).collect();
        let mut compilers = Compiler::all_for(language, &options.cache)?;
        for (number, loops) in loops.chunks(LOOPS_IN_A_PROGRAM).enumerate() {
            let name = format!("{language:?}-{number}").to_lowercase();
            let temporary = tempfile::tempdir()?;
            let folder = options.keep.as_deref().unwrap_or(temporary.path()).join(&name);
            fs::create_dir_all(&folder)?;
            let project = Project::new(language, loops);
            let tested = batch::test(&project, loops, &compilers, &folder.canonicalize()?)
                .with_context(|| format!("cannot test the program {name}; --keep saves it"))?;
            report.loops.extend(tested);
            progress(&report);
            // The compilers take turns to build the traced program.
            compilers.rotate_left(1);
        }
    }
    Ok(report)
}
