//! What is counted, however the sites are marked.

use crate::support::{Sandbox, site, warning_codes};
use crate::{BUILD_SHAPES, counts, shapes, speedups};

#[test]
fn a_binary_built_with_the_header_needs_no_rebuild() {
    let sandbox = shapes();
    let report = sandbox.collect(&["suitability", "--", "./shapes", "three"]);
    let three = site(&report, "three");
    assert_eq!(counts(three), (1, 3));
    assert_eq!(three["file"], sandbox.dir.join("shapes.c").to_str().unwrap());
    assert_eq!(three["line"], sandbox.line_of("shapes.c", "BEGIN(three)"));
    assert!(three["serial_s"].as_f64().unwrap() >= 0.005);
    assert_eq!(speedups(three).len(), 6 * 3);
    assert!(speedups(three).iter().all(|&speedup| speedup <= 3.0));
}

#[test]
fn recursion_counts_its_time_once() {
    let report = shapes().collect(&["suitability", "--", "./shapes", "tree"]);
    let tree = site(&report, "tree");
    assert_eq!(counts(tree), (2047, 2046));
    assert!(tree["serial_s"].as_f64() <= report["elapsed_s"].as_f64());
}

#[test]
fn threads_and_child_processes_add_up() {
    let report = shapes().collect(&["suitability", "--", "./shapes", "family"]);
    assert_eq!(counts(site(&report, "three")), (7, 21));
}

#[test]
fn disabled_and_misplaced_annotations() {
    let report = shapes().collect(&["suitability", "--", "./shapes", "disabled"]);
    assert_eq!(report["sites"].as_array().unwrap().len(), 1);
    for code in ["unbalanced-annotations", "task-outside-site", "no-tasks"] {
        assert!(warning_codes(&report).contains(&code), "{code} in {report:#}");
    }
}

#[test]
fn tiny_tasks_are_timed_again_with_the_same_input_or_else_warned_of() {
    let sandbox = shapes();
    let ran = sandbox.sh(&format!(
        "echo 50000017 | $ADVISOR suitability --build '{BUILD_SHAPES}' -- ./shapes tiny"
    ));
    assert_eq!(ran.stdout, "50000017\n");
    assert!(ran.stderr.contains("running again"));
    let report = sandbox.report(&[]);
    assert_eq!(counts(site(&report, "tiny")), (1, 50_000_017));
    assert!(!warning_codes(&report).contains(&"repeat-failed"));

    sandbox.sh("echo 50000017 | $ADVISOR suitability -- ./shapes tiny");
    let report = sandbox.report(&[]);
    assert_eq!(counts(site(&report, "tiny")), (1, 50_000_017));
    assert!(warning_codes(&report).contains(&"markers-distort"));
}

#[test]
fn long_tasks_after_many_empty_ones_are_told_apart() {
    let sandbox = shapes();
    assert!(
        sandbox.sh("$ADVISOR suitability -- ./shapes sparse").stderr.contains("time them apart")
    );
    let report = sandbox.report(&["--threads", "64", "--schedule", "dynamic"]);
    assert!(speedups(site(&report, "sparse"))[0] > 2.0, "{report:#}");
}

#[test]
fn chosen_loops_in_cpp_with_both_compilers() {
    let sandbox = Sandbox::with("tests/suitability/fixtures");
    let loops = [
        ("for_each", (1, 1000)),
        ("int round", (1, 30)),
        ("int number :", (30, 3000)),
        ("while", (1, 0)),
    ];
    let lines = loops.map(|(text, _)| sandbox.line_of("plain.cpp", text));
    let choices: String = lines.iter().map(|line| format!(" --loop plain.cpp:{line}")).collect();
    for compiler in ["g++ -static", "clang++"] {
        let build = format!("{compiler} -O2 -Wall -Werror plain.cpp -o plain");
        assert_eq!(
            sandbox
                .sh(&format!("$ADVISOR suitability{choices} --build '{build}' -- ./plain"))
                .stdout,
            "6000\n"
        );
        let report = sandbox.report(&[]);
        for (line, (_, expected)) in lines.into_iter().zip(loops) {
            let found =
                report["sites"].as_array().unwrap().iter().find(|site| site["line"] == line);
            assert_eq!(found.map(counts), Some(expected), "{report:#}");
        }
    }
}

#[test]
fn the_cache_may_have_a_space_in_its_path() {
    let sandbox = shapes();
    sandbox.sh(&format!(
        "XDG_CACHE_HOME=\"$PWD/my cache\" $ADVISOR suitability --build '{BUILD_SHAPES}' -- ./shapes three"
    ));
    assert_eq!(counts(site(&sandbox.report(&[]), "three")), (1, 3));
}
