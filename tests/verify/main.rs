//! `advisor verify`, on changes to small programs whose time is sleep.

mod changes;
mod reports;
mod rust;
#[path = "../support/mod.rs"]
mod support;
mod verdicts;

use serde_json::Value;
use support::Sandbox;

const MAKEFILE: &str =
    "CFLAGS = -O2 -fopenmp\ntotal: $(wildcard *.c)\n\t$(CC) $(CFLAGS) $^ -o $@\n";
const LOOP: &str = "    for (long i";
const RIGHT: &str = "#pragma omp parallel for private(part) reduction(+:total)";

fn project() -> Sandbox {
    let sandbox = Sandbox::with("tests/verify/fixtures/total.c");
    sandbox.write("Makefile", MAKEFILE);
    sandbox
}

fn with_directive(sandbox: &Sandbox, directive: &str) -> String {
    sandbox.read("total.c").replace(LOOP, &format!("{directive}\n{LOOP}"))
}

/// Writes `change.diff`, which gives each file these contents.
fn write_diff(sandbox: &Sandbox, files: &[(&str, &str)]) {
    let diff = |(name, new): &(&str, &str)| {
        let old = std::fs::read_to_string(sandbox.dir.join(name)).unwrap_or_default();
        let side = |text: &str, top: &str| {
            if text.is_empty() { "/dev/null".into() } else { format!("{top}/{name}") }
        };
        similar::TextDiff::from_lines(&old, *new)
            .unified_diff()
            .header(&side(&old, "a"), &side(new, "b"))
            .to_string()
    };
    sandbox.write("change.diff", files.iter().map(diff).collect::<String>());
}

/// Every file and folder outside Advisor's own, with its contents and when it last changed.
fn snapshot(sandbox: &Sandbox) -> String {
    sandbox
        .sh("find . -name .advisor -prune -o -type f -printf '%p %C@\\n' -o -print | sort")
        .stdout
}

/// Expects this verdict with its exit status, and the user's files as they were.
#[track_caller]
fn verify(sandbox: &Sandbox, verdict: &str, args: &[&str]) -> Value {
    let files = snapshot(sandbox);
    let ran = sandbox.advisor(&[&["verify"], args].concat());
    assert_eq!(ran.status, Some(if verdict == "good" { 0 } else { 123 }), "{}", ran.stderr);
    assert_eq!(snapshot(sandbox), files);
    let report = sandbox.report(&[]);
    assert_eq!([&report["kind"], &report["verdict"]], ["verify", verdict], "{}", ran.stderr);
    report
}

#[track_caller]
fn verify_diff(sandbox: &Sandbox, verdict: &str, options: &[&str]) -> Value {
    verify(
        sandbox,
        verdict,
        &[&["--patch=change.diff", "--build=make"], options, &["--", "./total"]].concat(),
    )
}
