//! Tries each tool on a tiny program, through Advisor's own verbs.

use std::fs;
use std::process::{Command, Stdio};

use advisor_report::doctor::{Outcome, State, Trial};
use advisor_results::Findings;
use advisor_results::dependencies::Verdict;
use advisor_source::SourceFile;
use anyhow::{Context, Result, bail, ensure};

const C: &str = "#include <stdio.h>
int main(int argc, char **argv) {
    long sum = 0;
    for (int i = 0; i < 100 * argc; i++) sum += argv[0][i % 2];
    return printf(\"%ld\\n\", sum) < 0;
}
";
const RUST: &str = "fn main() {
    let items = std::hint::black_box(vec![1u64; 100]);
    let mut sum = 0;
    for item in &items { sum += item; }
    println!(\"{sum}\");
}
";
/// Where each of the programs above has its loop, a sum.
const LOOP_LINE: u32 = 4;
const OPENMP: &str = "#include <omp.h>
int main(void) {
    int threads = 0;
#pragma omp parallel num_threads(2) reduction(+ : threads)
    threads += omp_in_parallel() != 0;
    return threads != 2;
}
";
/// Keeps a shell busy for tens of milliseconds, so that sampling needs no compiler.
const BUSY_SCRIPT: &str = "i=0; while [ $i -lt 40000 ]; do i=$((i + 1)); done";

pub fn all() -> impl Iterator<Item = Trial> {
    let samplers = ["perf", "ptrace"].map(Trial::Sampler);
    let compilers = ["rustc", "gcc", "g++", "clang", "clang++"].map(Trial::Compiler);
    let openmp = ["gcc", "clang"].map(Trial::Openmp);
    samplers.into_iter().chain([Trial::Libclang]).chain(compilers).chain(openmp)
}

/// A folder with the programs.
pub struct Bench(advisor_program::Scratch);

impl Bench {
    pub fn new() -> Result<Self> {
        let dir = advisor_program::temp_dir()?;
        for (name, text) in [("sum.c", C), ("sum.cpp", C), ("sum.rs", RUST), ("team.c", OPENMP)] {
            fs::write(dir.path().join(name), text).context("cannot write a file; check TMPDIR")?;
        }
        Ok(Self(dir))
    }

    pub fn run(&self, trial: Trial, earlier: &[Outcome]) -> Outcome {
        let lacks_libclang = earlier
            .iter()
            .any(|outcome| outcome.trial == Trial::Libclang && outcome.state != State::Works);
        let tried = |result: Result<()>| {
            result.map_or_else(|error| State::Fails(format!("{error:#}")), |()| State::Works)
        };
        let state = match trial {
            Trial::Compiler(name) | Trial::Openmp(name) if which::which(name).is_err() => {
                State::Missing
            }
            Trial::Compiler(name) if name != "rustc" && lacks_libclang => State::NeedsLibclang,
            Trial::Sampler(name) => tried(self.sample(name)),
            Trial::Libclang => tried(self.parse()),
            Trial::Compiler(name) => tried(self.trace(name)),
            Trial::Openmp(name) => tried(self.openmp(name)),
        };
        Outcome { trial, state }
    }

    fn sample(&self, sampler: &str) -> Result<()> {
        let found =
            self.collect(&["survey", "--sampler", sampler, "--", "/bin/sh", "-c", BUSY_SCRIPT])?;
        let has_samples = matches!(found, Findings::Survey(survey) if survey.total().samples > 0);
        ensure!(has_samples, "it took no samples");
        Ok(())
    }

    fn parse(&self) -> Result<()> {
        let source = SourceFile::parse(&self.0.path().join("sum.c"), None)?;
        ensure!(source.loops().len() == 1, "it did not find the loop of a small program");
        Ok(())
    }

    fn trace(&self, compiler: &str) -> Result<()> {
        let (file, flag) = match compiler {
            "rustc" => ("sum.rs", "-O"),
            _ if compiler.ends_with("++") => ("sum.cpp", "-O2"),
            _ => ("sum.c", "-O2"),
        };
        let (build, place) =
            (format!("{compiler} {flag} {file} -o sum"), format!("{file}:{LOOP_LINE}"));
        let found =
            self.collect(&["dependencies", "--build", &build, "--loop", &place, "--", "./sum"])?;
        let Findings::Dependencies(found) = found else {
            bail!("it stored another kind of result")
        };
        let site = found.sites.first().context("the loop of a small program was not found")?;
        let why = site.unobserved.first().map_or("its sum went unseen", |why| &why.message);
        ensure!(site.verdict == Verdict::Fixable, "a small program was misjudged: {why}");
        Ok(())
    }

    fn openmp(&self, compiler: &str) -> Result<()> {
        self.succeed(Command::new(compiler).args(["-fopenmp", "team.c", "-o", "team"]))?;
        self.succeed(&mut Command::new(self.0.path().join("team")))
            .context("two threads did not run")
    }

    fn collect(&self, arguments: &[&str]) -> Result<Findings> {
        self.succeed(Command::new(std::env::current_exe()?).args(arguments))?;
        let project = advisor_results::Project::new(&self.0.path().join(".advisor"));
        Ok(advisor_results::load(&project.find(None)?)?.findings)
    }

    /// The error is the command's own first.
    fn succeed(&self, command: &mut Command) -> Result<()> {
        let ran = command
            .current_dir(self.0.path())
            .stdin(Stdio::null())
            .env("NO_COLOR", "1")
            .output()?;
        let printed = String::from_utf8_lossy(&ran.stderr);
        let error = printed.lines().find(|line| line.contains("error")).or(printed.lines().next());
        let error =
            error.map_or(ran.status.to_string(), |line| line.trim_start_matches("error: ").into());
        ensure!(ran.status.success(), error);
        Ok(())
    }
}
