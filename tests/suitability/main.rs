//! `advisor suitability`, from the command line. The model's own tests are in its crate: nothing
//! here depends on how long a task takes.

mod endings;
mod examples;
mod memory;
mod reports;
#[path = "../support/mod.rs"]
mod support;
mod timing;

use serde_json::Value;
use support::Sandbox;

const BUILD_SHAPES: &str = "cc -O2 -pthread shapes.c -o shapes";

/// A sandbox in which `./shapes` is built.
fn shapes() -> Sandbox {
    let sandbox = Sandbox::with("tests/suitability/fixtures");
    sandbox.sh(BUILD_SHAPES);
    sandbox
}

/// The site's instances and tasks.
fn counts(site: &Value) -> (u64, u64) {
    (site["instances"].as_u64().unwrap(), site["tasks"].as_u64().unwrap())
}

fn speedups(site: &Value) -> Vec<f64> {
    site["predictions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| found["site_speedup"].as_f64().unwrap())
        .collect()
}
