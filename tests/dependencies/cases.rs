//! Runs each file in `cases/`, and compares the report with the comments in it:
//!
//! - `site: VERDICT` on a loop, which is given to `--loop`, or `annotated: VERDICT` on an annotation;
//! - `problem: KIND VARIABLE REMEDY` on a line of its source or its sink;
//! - `unobserved: CODE` and `never-ran: CODE` on their lines;
//! - `openmp: VERDICT` on an OpenMP loop or region, for the files in `openmp/`;
//! - `help: TEXT` on a problem's line, and `prints: LINE` anywhere;
//! - `flags: …` anywhere, for the compiler.
//!
//! A site may have no problem with a variable that its comments do not name.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::{REPOSITORY, Sandbox};

/// Each expectation's line, keyword and words.
fn expectations(text: &str) -> Vec<(u64, &str, Vec<&str>)> {
    let comments = (1..)
        .zip(text.lines())
        .filter_map(|(number, line)| Some((number, line.split_once("//~ ")?.1)));
    let parts =
        comments.flat_map(|(number, comment)| comment.split("; ").map(move |part| (number, part)));
    parts
        .map(|(number, part)| (number, part.split_once(": ").unwrap()))
        .map(|(number, (key, words))| (number, key, words.split(' ').collect()))
        .collect()
}

fn list<'a>(value: &'a Value, field: &str) -> &'a [Value] {
    value[field].as_array().unwrap()
}

fn mismatches(text: &str, report: &Value, printed: &str) -> Vec<String> {
    let (expected, sites) = (expectations(text), list(report, "sites"));
    let all = |field| sites.iter().flat_map(move |site| list(site, field));
    let touches = |problem: &Value, line: u64| {
        problem["source"]["line"] == line || problem["sink"]["line"] == line
    };
    let mut wrong = Vec::new();
    for (line, key, words) in &expected {
        let is_met =
            match *key {
                "site" | "annotated" | "openmp" => {
                    sites.iter().any(|site| site["line"] == *line && site["verdict"] == words[0])
                }
                "problem" => all("problems").any(|found| {
                    touches(found, *line)
                        && [&found["kind"], &found["variable"], &found["remedy"]] == words[..]
                }),
                "unobserved" => all("unobserved")
                    .any(|found| found["line"] == *line && found["code"] == words[0]),
                "never-ran" => all("never_ran")
                    .any(|found| found["line"] == *line && found["code"] == words[0]),
                "help" => all("problems").any(|found| {
                    touches(found, *line) && found["help"].as_str().unwrap().contains(words[0])
                }),
                "prints" => printed.lines().any(|found| found == words.join(" ")),
                "flags" => true,
                other => panic!("unknown expectation {other}"),
            };
        if !is_met {
            wrong.push(format!("line {line}: expected {key}: {}", words.join(" ")));
        }
    }
    for found in all("problems") {
        let is_named = |(_, key, words): &(u64, &str, Vec<&str>)| {
            *key == "problem" && found["variable"] == words[1] && found["remedy"] == words[2]
        };
        if !expected.iter().any(is_named) {
            wrong.push(format!(
                "line {}: unexpected {} {} {}",
                found["sink"]["line"], found["kind"], found["variable"], found["remedy"]
            ));
        }
    }
    wrong
}

fn run_case(path: &Path, compiler: &str) -> Vec<String> {
    let (name, text) =
        (path.file_name().unwrap().to_str().unwrap(), fs::read_to_string(path).unwrap());
    let (sandbox, expected) = (Sandbox::new(), expectations(&text));
    let flags = expected
        .iter()
        .find(|(_, key, _)| *key == "flags")
        .map(|(_, _, words)| words.join(" "))
        .unwrap_or_default();
    let build = format!("{compiler} {name} -o case {flags}");
    let loops = expected
        .iter()
        .filter(|(_, key, _)| *key == "site")
        .map(|(line, ..)| format!("--loop={name}:{line}"));
    let mut args = vec!["dependencies".to_owned()];
    args.extend(loops);
    args.extend(text.contains("//~ openmp: ").then(|| "--openmp".to_owned()));
    if text.contains("advisor_annotate::") {
        let manifest = format!(
            "[package]\nname = \"case\"\nedition = \"2024\"\n[[bin]]\nname = \"case\"\npath = \"{name}\"\n\
             [dependencies]\nadvisor-annotate.path = \"{REPOSITORY}/annotate\"\n"
        );
        sandbox.write("Cargo.toml", manifest);
        args.extend(["--", "cargo", "run", "--release", "--quiet"].map(str::to_owned));
    } else {
        args.extend(["--build", &build, "--", "./case"].map(str::to_owned));
    }
    sandbox.write(name, &text);
    let ran = sandbox.advisor(&args.iter().map(String::as_str).collect::<Vec<_>>());
    let mut wrong = if ran.status == Some(0) {
        mismatches(&text, &sandbox.report(&[]), &ran.stdout)
    } else {
        vec![format!("{:?}", ran.status)]
    };
    if !wrong.is_empty() {
        wrong.insert(0, format!("{}\n{build}:", ran.stderr));
    }
    wrong
}

/// `CASE` in the environment picks the files whose names hold it.
fn run_all(extension: &str, compiler: &str) {
    run_folder("cases", extension, compiler);
}

fn run_folder(folder: &str, extension: &str, compiler: &str) {
    let files = fs::read_dir(Path::new(REPOSITORY).join("tests/dependencies").join(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|path| path.extension().unwrap() == extension).collect();
    assert!(!files.is_empty());
    let chosen = std::env::var("CASE").unwrap_or_default();
    let wrong: Vec<_> = files
        .iter()
        .filter(|path| path.to_str().unwrap().contains(&chosen))
        .flat_map(|path| run_case(path, compiler))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn c_with_gcc() {
    run_all("c", "gcc -O2");
}

#[test]
fn c_with_gcc_unoptimised() {
    run_all("c", "gcc -O0");
}

#[test]
fn c_with_clang() {
    run_all("c", "clang -O3 -march=native");
}

#[test]
fn cpp_with_gcc() {
    run_all("cpp", "g++ -std=c++17 -O2");
}

#[test]
fn cpp_with_clang() {
    run_all("cpp", "clang++ -std=c++17 -O2");
}

#[test]
fn rust() {
    run_all("rs", "rustc --edition 2021 -O");
}

#[test]
fn openmp_with_gcc() {
    run_folder("openmp", "c", "gcc -O2 -fopenmp");
    run_folder("openmp", "cpp", "g++ -O2 -fopenmp");
}

#[test]
fn openmp_with_clang() {
    run_folder("openmp", "c", "clang -O2 -fopenmp");
    run_folder("openmp", "cpp", "clang++ -std=c++17 -O2 -fopenmp");
}

#[test]
fn openmp_unoptimised_in_a_build_without_the_flag() {
    run_folder("openmp", "c", "gcc -O0 -Wl,--no-as-needed -lgomp");
}
