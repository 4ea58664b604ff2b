//! The annotations, with and without Advisor.

#[path = "../support/mod.rs"]
mod support;

use serde_json::Value;
use support::{Sandbox, site, warning_codes};

fn check_counts(report: &Value, expected: &[(&str, u64, u64)]) {
    for &(name, instances, tasks) in expected {
        let site = site(report, name);
        assert_eq!([&site["instances"], &site["tasks"]], [instances, tasks], "{name}");
    }
    assert!(!warning_codes(report).contains(&"unbalanced-annotations"));
}

#[test]
fn the_header_suits_every_dialect_and_needs_no_link_flag() {
    let sandbox = Sandbox::with("tests/annotations/fixtures/every_macro.c");
    let build = |compiler: &str| {
        let strict = "-O2 -Wall -Wextra -pedantic -Werror";
        format!(r#"CPATH= {compiler} {strict} -I"$($ADVISOR include-dir)" every_macro.c"#)
    };
    for compiler in ["gcc -std=c89", "clang -std=c17", "g++ -std=c++98", "clang++ -xc++ -std=c++20"]
    {
        sandbox.sh(&format!("{} && ./a.out", build(compiler)));
        for rebuild in [String::new(), format!("--build '{}'", build(compiler))] {
            sandbox.sh(&format!("$ADVISOR suitability {rebuild} -- ./a.out"));
            let report = sandbox.report(&[]);
            check_counts(&report, &[("bare", 1, 5), ("quoted", 1, 1)]);
            if compiler.contains("++") {
                check_counts(&report, &[("method", 1, 2)]);
                assert_eq!(
                    site(&report, "method")["line"],
                    sandbox.line_of("every_macro.c", "::SiteBegin")
                );
            }
        }
    }
    sandbox.sh(&format!(
        "{} && ./a.out && ! grep -q advisor_mark a.out",
        build("g++ -DANNOTATE_EXPAND_NULL")
    ));
}

#[test]
fn cmake_finds_the_header_as_the_manual_says() {
    let sandbox = Sandbox::with("tests/annotations/fixtures/every_macro.c");
    let manual = include_str!("../../docs/annotations.md");
    let recipe = manual.split("```").find_map(|block| block.strip_prefix("cmake")).unwrap();
    let head = "cmake_minimum_required(VERSION 3.19)\nproject(annotated C)";
    sandbox.write("CMakeLists.txt", format!("{head}{recipe}add_executable(prog every_macro.c)"));
    sandbox.sh(r#"export CPATH= PATH="${ADVISOR%/*}:$PATH"; cmake -B build
        advisor suitability --build 'cmake --build build' -- build/prog"#);
    check_counts(&sandbox.report(&[]), &[("bare", 1, 5)]);
}

/// One test, so that the macros are compiled as few times as can be.
#[test]
fn the_rust_macros_keep_the_meaning_of_their_code_and_point_at_misuse() {
    let sandbox = Sandbox::with("tests/annotations/fixtures/rust");
    let expected = "3 23 3 (Ok(4), true)\n";
    assert_eq!(sandbox.sh("$ADVISOR suitability -- cargo run").stdout, expected);
    assert_eq!(sandbox.sh(".advisor/builds/cargo/debug/annotated").stdout, expected);
    let report = sandbox.report(&[]);
    check_counts(&report, &[("value", 1, 3), ("halves", 1, 1), ("exits", 2, 8)]);
    check_counts(&report, &[("hidden loop", 1, 4), ("hidden chain", 1, 4), ("hidden block", 1, 1)]);
    assert!(!warning_codes(&report).contains(&"site-not-run"), "{report:#}");

    let errors = sandbox
        .sh("! cargo check --bin misuse --target-dir .advisor/builds/cargo --message-format short")
        .stderr;
    for (index, line) in sandbox.read("src/bin/misuse.rs").lines().enumerate() {
        if let Some((code, culprit)) = line.split_once(" // `") {
            let column = code.find(culprit.trim_end_matches('`')).unwrap() + 1;
            assert!(
                errors.contains(&format!("misuse.rs:{}:{column}: error", index + 1)),
                "{line}\n{errors}"
            );
        }
    }
}
