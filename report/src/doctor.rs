//! The report of `advisor doctor`.

use crate::text::{BAD, CAUTION, GOOD, paragraph};

/// Each with the name of its sampler or compiler.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trial {
    Sampler(&'static str),
    Libclang,
    Compiler(&'static str),
    Openmp(&'static str),
}

#[derive(Debug, PartialEq, Eq)]
pub enum State {
    Works,
    /// The compiler is not on the path.
    Missing,
    NeedsLibclang,
    Fails(String),
}

pub struct Outcome {
    pub trial: Trial,
    pub state: State,
}

impl Outcome {
    pub fn is_working_sampler(&self) -> bool {
        matches!(self.trial, Trial::Sampler(_)) && self.state == State::Works
    }

    fn fix(&self) -> String {
        let install = |package: &str| format!("sudo apt-get install {package}");
        match (self.trial, &self.state) {
            (Trial::Libclang, _) | (_, State::NeedsLibclang) => {
                install("libclang-dev") + "  # or set LIBCLANG_PATH to its folder"
            }
            (Trial::Sampler("perf"), _) => {
                "sudo sysctl kernel.perf_event_paranoid=2  # in Docker: --cap-add PERFMON".into()
            }
            (Trial::Sampler(_), _) => {
                "sudo sysctl kernel.yama.ptrace_scope=1  # in Docker: --cap-add SYS_PTRACE".into()
            }
            (Trial::Compiler("rustc"), _) => "rustup default stable".into(),
            (Trial::Openmp("clang"), _) => install("clang libomp-dev"),
            (Trial::Compiler("clang" | "clang++"), _) => install("clang build-essential"),
            (Trial::Compiler(_) | Trial::Openmp(_), _) => install("build-essential"),
        }
    }
}

pub fn entry(outcome: &Outcome) -> String {
    let (name, purpose) = match outcome.trial {
        Trial::Sampler(name) => (format!("{name} sampler"), "samples a program"),
        Trial::Libclang => ("libclang".into(), "finds the loops in C and C++ source"),
        Trial::Compiler(name) => (name.into(), "builds a program whose dependences Advisor finds"),
        Trial::Openmp(name) => (format!("OpenMP ({name})"), "builds and runs a parallel program"),
    };
    let (style, word, detail) = match &outcome.state {
        State::Works => (GOOD, "ok", purpose),
        State::Missing => (CAUTION, "missing", "the compiler is not on PATH"),
        State::NeedsLibclang => (CAUTION, "untried", "it needs libclang"),
        State::Fails(cause) => (BAD, "fails", cause.as_str()),
    };
    let mut text = paragraph(&format!("{style}{word:8}{style:#}{name:16}"), detail);
    if outcome.state != State::Works {
        text += &format!("        fix: {}\n", outcome.fix());
    }
    text
}

pub fn conclusion(outcomes: &[Outcome]) -> &'static str {
    if outcomes.iter().all(|outcome| outcome.state == State::Works) {
        "\nEverything works.\n"
    } else if outcomes.iter().any(Outcome::is_working_sampler) {
        "\nAdvisor needs one sampler, your own compiler, and for C and C++ libclang and OpenMP.\n"
    } else {
        "\nNeither sampler works, so Advisor cannot survey a program here.\n"
    }
}
