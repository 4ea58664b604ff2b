//! The rewrite of each kind of loop. A comment on a case's loop gives its outcome and a part of its reason.

use std::path::Path;

use crate::support::{REPOSITORY, Sandbox};

/// Each of this many loops still gains enough to be measured.
const LOOPS_IN_A_RUN: usize = 4;
const OUTCOMES: [&str; 3] = ["patched", "by-hand", "turned-down"];

struct Case {
    number: usize,
    line: usize,
    outcome: &'static str,
    reason: String,
}

fn cases(source: &str) -> Vec<Case> {
    let labelled = source.lines().enumerate().filter_map(|(index, text)| {
        let (code, comment) = text.split_once("// ")?;
        let (word, reason) = comment.split_once(": ")?;
        // Rustfmt puts the comment on the line below.
        let line = index + usize::from(!code.trim().is_empty());
        Some((line, OUTCOMES.into_iter().find(|&outcome| outcome == word)?, reason.to_owned()))
    });
    let case = |(number, (line, outcome, reason))| Case { number, line, outcome, reason };
    labelled.enumerate().map(case).collect()
}

/// Advises on some cases. Gives those that came out wrong, and the report.
fn advise<'c>(
    sandbox: &Sandbox,
    file: &str,
    command: &[&str],
    group: &'c [Case],
) -> (Vec<&'c Case>, String) {
    let mut advise = sandbox.advisor_command(&["advise"]);
    advise.args(group.iter().map(|case| format!("--loop={file}:{}", case.line))).args(command);
    advise.env("OMP_WAIT_POLICY", "passive");
    advise.args(group.iter().map(|case| case.number.to_string()));
    let text = crate::support::Ran::from(advise.output().unwrap()).succeeded().stderr;
    let report = sandbox.report(&[]);
    let is_met = |case: &Case| {
        report["loops"].as_array().unwrap().iter().any(|found| {
            found["line"] == case.line
                && found["outcome"] == case.outcome
                && found["reason"].as_str().unwrap().contains(&case.reason)
        })
    };
    (group.iter().filter(|case| !is_met(case)).collect(), text)
}

/// `command` comes before the numbers of the cases to run.
fn check(sandbox: &Sandbox, file: &str, command: &[&str]) {
    let (cases, mut faults) = (cases(&sandbox.read(file)), String::new());
    assert!(!cases.is_empty());
    for group in cases.chunks(LOOPS_IN_A_RUN) {
        // A busy machine can hide one loop's part of the gain, but not the gain of a loop alone.
        for case in advise(sandbox, file, command, group).0 {
            let (wrong, text) = advise(sandbox, file, command, std::slice::from_ref(case));
            faults.extend(wrong.first().map(|_| text));
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn c_loops_get_the_clauses_that_they_need() {
    let sandbox = Sandbox::with("tests/advise/cases/openmp.c");
    check(
        &sandbox,
        "openmp.c",
        &["--build", "gcc -O2 -Wall -Werror openmp.c -o cases", "--", "./cases"],
    );
}

#[test]
fn cpp_containers_are_rewritten_under_clang() {
    let sandbox = Sandbox::with("tests/advise/cases/containers.cpp");
    let build = "clang++ -std=c++17 -O2 containers.cpp -o cases";
    check(&sandbox, "containers.cpp", &["--build", build, "--", "./cases"]);
}

#[test]
fn rust_loops_become_parallel_iterators() {
    let sandbox = Sandbox::new();
    let source = std::fs::read(Path::new(REPOSITORY).join("tests/advise/cases/rayon.rs")).unwrap();
    sandbox.write("src/main.rs", source);
    sandbox.write("Cargo.toml", "[package]\nname = \"cases\"\nedition = \"2024\"\n");
    check(&sandbox, "src/main.rs", &["--", "cargo", "run", "--quiet", "--"]);
}
