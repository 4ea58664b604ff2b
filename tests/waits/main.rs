//! Threaded programs, from the command line: their waits, their surveys and their ITT calls.
//!
//! Fixtures time their own waits and print the totals. The margin here only tells the right wait
//! from a wrong one; accuracy is measured in `benches/waits`.

mod compare;
mod hard_cases;
mod intel;
mod kinds;
mod pools;
#[path = "../support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::Value;
use support::{REPOSITORY, Ran, Sandbox};

const MARGIN: f64 = 0.3;

/// A folder that outlives the tests, so that the registry's crates are compiled once.
fn lasting(name: &str) -> String {
    format!("{}/waits/{name}", env!("CARGO_TARGET_TMPDIR"))
}

/// Builds a copy of one of the repository's packages, and returns the folder of its binaries.
fn cargo_build(package: &str, options: &str) -> String {
    let (copy, target) = (lasting(package), lasting("target"));
    Sandbox::new().sh(&format!(
        "mkdir -p '{copy}' && cd '{copy}' && cp -ru '{REPOSITORY}/{package}'/Cargo.toml '{REPOSITORY}/{package}'/src .
         CARGO_PROFILE_RELEASE_DEBUG=1 cargo build --release --target-dir '{target}' {options}"
    ));
    target + "/release"
}

fn rust_fixture(name: &str) -> String {
    static BUILT: LazyLock<String> = LazyLock::new(|| cargo_build("tests/waits/fixtures/rust", ""));
    format!("{}/{name}", *BUILT)
}

/// Intel's headers and the source of its static library, as `ittapi-sys` ships them.
static ITT: LazyLock<PathBuf> = LazyLock::new(|| {
    let json = Sandbox::with("tests/waits/fixtures/rust").sh("cargo metadata --format-version 1");
    let metadata: Value = serde_json::from_str(&json.stdout).unwrap();
    let manifest = &named(&metadata["packages"], "ittapi-sys")["manifest_path"];
    Path::new(manifest.as_str().unwrap()).with_file_name("c-library")
});

/// The fixtures, after running `build` among them.
fn built(build: &str) -> Sandbox {
    let sandbox = Sandbox::with("tests/waits/fixtures");
    sandbox.sh(build);
    sandbox
}

/// The run and its JSON report.
fn collect(sandbox: &Sandbox, arguments: &str) -> (Ran, Value) {
    (sandbox.sh(&format!("$ADVISOR {arguments}")), sandbox.report(&[]))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// The first entry whose name is `name`, or that and more words.
#[track_caller]
fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    let is_it = |entry: &&Value| {
        let rest = entry["name"].as_str().unwrap().strip_prefix(name);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    };
    items(list).iter().find(is_it).unwrap_or_else(|| panic!("no {name} in {list:#}"))
}

/// Checks that the objects are those that the program timed, each with its kind and its time.
#[track_caller]
fn assert_timed(ran: &Ran, report: &Value, kinds: &[(&str, &str)]) {
    assert_eq!(ran.stdout.lines().count(), kinds.len(), "{}", ran.stdout);
    for (name, own_s) in ran.stdout.lines().map(|line| line.split_once(' ').unwrap()) {
        let (object, own_s) = (named(&report["objects"], name), own_s.parse::<f64>().unwrap());
        let kind = object["kind"].as_str().unwrap();
        assert!(kinds.contains(&(name, kind)), "{name} is a {kind}:\n{}", ran.stderr);
        let error_s = (number(&object["wait_s"]) - own_s).abs();
        assert!(error_s < MARGIN * own_s + 0.02, "{name} took {own_s}:\n{}", ran.stderr);
        assert!(number(&object["waits"]) >= 1.0);
    }
}

/// Every node of a survey's tree, each with the nodes above it.
fn paths(tree: &Value) -> Vec<Vec<&Value>> {
    let below = items(&tree["children"]).iter().flat_map(paths);
    [Vec::new()].into_iter().chain(below).map(|path| [vec![tree], path].concat()).collect()
}
