//! Reads rayon's parallel calls for what depends on the order of their items.
//!
//! Safe Rust has no data races, so items can meet only through a lock, an atomic, a channel or
//! output. Each such use, in a call's closures and in the program's functions that they may call, must
//! be an update that commutes. Types are not known, so all of this goes by names. What a dependency
//! does inside is left to the comparison of results.

mod calls;
#[cfg(test)]
mod tests;
mod uses;

use std::path::Path;

use advisor_program::{Built, fetched_package};
use advisor_results::dependencies::{Access, Place, Problem, ProblemKind, Remedy, Site, Verdict};
use advisor_results::{Language, Warning};
use advisor_source::Index;
use advisor_source::tree::Node;

use crate::changes::Changes;
use calls::ParallelCall;
use uses::{Finding, Sureness};

const STORED_LINES: usize = 80;

fn access(node: Node) -> Access {
    let place = Place { file: node.file.path().display().to_string(), line: node.line() };
    Access { text: node.file.line(place.line), place, stack: Vec::new() }
}

fn warning(code: &str, message: String, node: Node) -> Warning {
    Warning::new(code, message).at(node.file.path().display().to_string(), node.line())
}

fn problem(finding: &Finding) -> Problem {
    Problem {
        kind: ProblemKind::OrderDependence,
        variable: finding.variable.clone(),
        site_variable: finding.variable.clone(),
        is_element: false,
        path: finding.variable.clone(),
        storage: Default::default(),
        is_float: false,
        cure: finding.cure.clone(),
        source: access(finding.node),
        sink: access(finding.node),
        count: 1,
        distance: None,
        example: None,
        with_parent: false,
        allocated_at: None,
    }
}

fn site(call: &ParallelCall, results_differ: bool) -> Site {
    let (mut problems, mut unobserved) = (Vec::<Problem>::new(), Vec::new());
    for finding in uses::findings(call) {
        let variable = &finding.variable;
        match finding.sureness {
            _ if problems.iter().any(|known| known.variable == *variable) => {}
            Sureness::Always => problems.push(problem(&finding)),
            Sureness::Sometimes if results_differ => problems.push(problem(&finding)),
            Sureness::Sometimes | Sureness::NotUnderstood => {
                let message =
                    format!("items share `{variable}` in a way that may depend on their order");
                unobserved.push(warning("order", message, finding.node));
            }
        }
    }
    let message = || "items write in `unsafe` code, whose races are not checked".to_owned();
    unobserved.extend(uses::unsafe_writes(call).map(|block| warning("unsafe", message(), block)));
    let message =
        || "the parallel iterator is handed on, so what its items do was not read".to_owned();
    unobserved.extend(call.is_handed_on.then(|| warning("not-followed", message(), call.start)));
    unobserved.dedup();
    let (file, lines) = (call.start.file, call.whole.positions());
    let verdict = match problems.iter().any(|problem| problem.cure.remedy() == Remedy::None) {
        true => Verdict::Serial,
        false if !unobserved.is_empty() => Verdict::Unknown,
        false if problems.is_empty() => Verdict::Independent,
        false => Verdict::Fixable,
    };
    Site {
        name: format!("{} in {}", call.start.name(), call.start.function().name()),
        file: file.path().display().to_string(),
        line: lines.start.line,
        language: Language::Rust,
        verdict,
        instances: 0,
        tasks: 0,
        problems,
        unobserved,
        never_ran: Vec::new(),
        truncated: false,
        is_sample: false,
        inner_loops: Vec::new(),
        lines: (lines.start.line..=lines.end.line)
            .take(STORED_LINES)
            .map(|line| (line, file.line(line)))
            .collect(),
        directive: Some("rayon".into()),
    }
}

/// The parallel calls that the change bears on, and what could not be checked in them.
pub fn sites(built: &Built, changes: &Changes, results_differ: bool) -> (Vec<Site>, Vec<Warning>) {
    let is_rayon = |file: &Path| {
        fetched_package(file)
            .and_then(Path::file_name)
            .is_some_and(|name| name.to_string_lossy().starts_with("rayon"))
    };
    let names_rayon = |arg: &std::ffi::OsString| arg.to_string_lossy().contains("rayon");
    if !built.units.iter().any(|unit| {
        unit.language == Language::Rust
            && (is_rayon(&unit.main_file) || unit.args.iter().any(names_rayon))
    }) {
        return Default::default();
    }
    let own = built.units.iter().filter(|unit| {
        unit.language == Language::Rust && fetched_package(&unit.main_file).is_none()
    });
    let read = || {
        let index: Index = advisor_program::index_of(&own.cloned().collect::<Vec<_>>(), &[], false);
        let calls = calls::all(&index);
        let is_changed = |node: &Node| {
            changes.touches(node.file.path(), node.line()..=node.positions().end.line)
        };
        let is_touched =
            |call: &&ParallelCall| is_changed(&call.whole) || call.code.iter().any(is_changed);
        // A change that touches none, such as a new feature in a manifest, may have switched any of them on.
        let takes_all = !calls.iter().any(|call| is_touched(&call));
        Ok(calls
            .iter()
            .filter(|call| takes_all || is_touched(call))
            .map(|call| site(call, results_differ))
            .collect::<Vec<_>>())
    };
    match advisor_source::on_parser_stack(read) {
        Ok(sites) => {
            let unchecked = sites.iter().flat_map(|site| site.unobserved.clone()).collect();
            (sites, unchecked)
        }
        Err(error) => (
            Vec::new(),
            vec![Warning::new(
                "parse-error",
                format!("the Rust sources could not be read: {error:#}"),
            )],
        ),
    }
}
