//! Survey, from the command line.
//!
//! Fixtures spend time by their own CPU clock, and a loop's line says `expect PERCENT`. The margin
//! here only tells the right loop from a wrong one; accuracy is measured in `benches/survey`.

mod binaries;
mod collection;
mod compare;
mod errors;
mod import;
mod languages;
#[path = "../support/mod.rs"]
mod support;
mod views;

use serde_json::Value;
use support::Sandbox;

const MARGIN: f64 = 9.0;
const SAMPLERS: [&str; 2] = ["auto", "ptrace"];

/// The fixtures, after running `build` among them.
fn built(build: &str) -> Sandbox {
    let sandbox = Sandbox::with("tests/survey/fixtures");
    sandbox.sh(build);
    sandbox
}

/// `arguments` are separated by spaces.
fn survey(sandbox: &Sandbox, arguments: &str) -> Value {
    let run = || {
        sandbox.sh(&format!("$ADVISOR survey --interval 0.25 {arguments}"));
        sandbox.report(&[])
    };
    // At this interval the rings hold 16 ms, and other tests can keep their reader waiting longer.
    let report = run();
    if support::warning_codes(&report).contains(&"lost-samples") { run() } else { report }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

fn percent(node: &Value) -> f64 {
    node["total_percent"].as_f64().unwrap()
}

/// Every node of a tree, parents first.
fn nodes(tree: &Value) -> Vec<&Value> {
    [tree].into_iter().chain(items(&tree["children"]).iter().flat_map(nodes)).collect()
}

fn share_of(report: &Value, name: &str) -> f64 {
    nodes(&report["tree"]).into_iter().filter(|node| node["name"] == name).map(percent).sum()
}

#[track_caller]
fn loop_at<'a>(report: &'a Value, file: &str, line: usize) -> &'a Value {
    let is_there = |found: &&Value| {
        found["line"] == line && found["file"].as_str().is_some_and(|path| path.ends_with(file))
    };
    items(&report["loops"])
        .iter()
        .find(is_there)
        .unwrap_or_else(|| panic!("no loop at {file}:{line} in {:#}", report["loops"]))
}

/// Checks each `expect` in `file`, and that the stacks reached their roots.
#[track_caller]
fn assert_expected_loops(sandbox: &Sandbox, report: &Value, file: &str) {
    let source =
        String::from_utf8_lossy(&std::fs::read(sandbox.dir.join(file)).unwrap()).into_owned();
    let expectations = source.lines().zip(1..).filter_map(|(text, line)| {
        Some((line, text.split_once("// expect ")?.1.parse::<f64>().unwrap()))
    });
    let expectations: Vec<_> = expectations.collect();
    assert!(!expectations.is_empty());
    let shown = || sandbox.advisor(&["report"]).stdout;
    for (line, expected) in expectations {
        let found = loop_at(report, file, line);
        assert!(
            (percent(found) - expected).abs() < MARGIN,
            "{file}:{line} is not {expected}%:\n{}",
            shown()
        );
        assert_eq!(found["from_source"], true, "{}", shown());
    }
    assert!(share_of(report, "[callers unknown]") < MARGIN, "{}", shown());
}
