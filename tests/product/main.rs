//! What surrounds the analyses: other tools' command lines and formats, and the safety of results.

mod commands;
mod exports;
mod intel;
mod safety;
#[path = "../support/mod.rs"]
mod support;

use std::sync::LazyLock;

use support::Sandbox;

const BUILD: &str = "gcc -O2 -g shop.c -o shop";

/// The fixtures, with `shop` built.
fn shop() -> Sandbox {
    let sandbox = Sandbox::with("tests/product/fixtures");
    sandbox.sh(BUILD);
    sandbox
}

/// A folder whose project holds a survey, a suitability and a dependencies result of `shop`. They
/// are collected once, and the program is gone, as after a move to another machine.
fn collected() -> Sandbox {
    const NAMES: [&str; 3] = ["r000-survey", "r001-suitability", "r002-dependencies"];
    static RESULTS: LazyLock<[(String, String); 3]> = LazyLock::new(|| {
        let sandbox = shop();
        sandbox.sh(&format!(
            "$ADVISOR survey --interval 0.25 -- ./shop
             $ADVISOR suitability -- ./shop
             $ADVISOR dependencies --build '{BUILD}' -- ./shop small"
        ));
        let paths = NAMES.map(|name| format!(".advisor/{name}/result.json"));
        paths.map(|path| (sandbox.read(&path), path))
    });
    let sandbox = Sandbox::with("tests/product/fixtures");
    RESULTS.iter().for_each(|(contents, path)| sandbox.write(path, contents));
    sandbox
}

/// Runs Advisor with `arguments`, which are separated by spaces.
fn advisor(sandbox: &Sandbox, arguments: &str) -> support::Ran {
    sandbox.advisor(&arguments.split(' ').collect::<Vec<_>>())
}

/// What Advisor prints for `arguments`.
#[track_caller]
fn printed(sandbox: &Sandbox, arguments: &str) -> String {
    advisor(sandbox, arguments).succeeded().stdout
}
