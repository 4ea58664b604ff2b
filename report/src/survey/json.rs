//! The survey's JSON.

use advisor_results::Record;
use advisor_results::survey::{ScopeKind, Threading};
use anyhow::Result;
use serde::Serialize;

use super::options::View;
use super::selection::{Item, Selection, kind_of};
use super::tree::Tree;
use super::{rows, source, summary, threads};
use crate::formats;

/// Deeper nodes are left out, as writing them would overflow the stack. Recursion is folded, so
/// only a damaged result comes near this.
const DEEPEST_NODE: usize = 1000;

#[derive(Serialize)]
struct Report<'a> {
    elapsed_s: f64,
    cpu_s: f64,
    blocked_s: Option<f64>,
    samples: u64,
    tree: Node<'a>,
    loops: Vec<Node<'a>>,
    /// The view that was asked for, if it is not among the fields above.
    #[serde(skip_serializing_if = "Option::is_none")]
    view: Option<serde_json::Value>,
}

#[derive(Serialize)]
struct Node<'a> {
    kind: &'static str,
    name: String,
    file: Option<&'a str>,
    line: Option<u32>,
    column: Option<u32>,
    self_s: f64,
    total_s: f64,
    total_percent: f64,
    hot: bool,
    #[serde(flatten)]
    loop_facts: Option<LoopFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    children: Option<Vec<Node<'a>>>,
}

#[derive(Serialize)]
struct LoopFacts {
    vector_bits: Option<u32>,
    from_source: bool,
    threading: Option<Threading>,
    cores: Option<f64>,
}

pub(super) fn report(record: &Record, selection: &Selection) -> Result<String> {
    let list = |rows: Vec<rows::Row>| -> Vec<_> {
        rows.iter().map(|row| node(selection, row.item, row.self_s, row.total_s)).collect()
    };
    let view = match selection.options.view {
        View::TopDown | View::Loops => None,
        View::BottomUp => {
            Some(serde_json::to_value(subtree(selection, &Tree::bottom_up(selection), 0, 0)))
        }
        view @ (View::Functions | View::Modules) => {
            Some(serde_json::to_value(list(rows::of_view(selection, view))))
        }
        View::Threads => Some(serde_json::to_value(threads::rows(selection))),
        View::Source => Some(serde_json::to_value(source::lines(selection))),
        View::Summary => Some(serde_json::to_value(summary::Trust::of(selection))),
    };
    let report = Report {
        elapsed_s: selection.survey.elapsed_s,
        cpu_s: selection.cpu_s,
        blocked_s: summary::blocked_s(selection.survey),
        samples: selection.survey.total().samples,
        tree: subtree(selection, &Tree::top_down(selection), 0, 0),
        loops: list(rows::loops(selection)),
        view: view.transpose()?,
    };
    formats::json(record, report)
}

fn subtree<'a>(selection: &Selection<'a>, tree: &Tree, index: usize, depth: usize) -> Node<'a> {
    let shown =
        tree.shown_children(selection, index, depth).iter().filter(|_| depth < DEEPEST_NODE);
    let children = Some(shown.map(|&child| subtree(selection, tree, child, depth + 1)).collect());
    let found = &tree.0[index];
    let mut node = Node { children, ..node(selection, found.item, found.self_s, found.total_s) };
    if index == 0 && !selection.is_filtered() {
        node.total_percent = 100.0;
    }
    node
}

fn node<'a>(selection: &Selection<'a>, item: Item, self_s: f64, total_s: f64) -> Node<'a> {
    let label = selection.label(item);
    let known = |number: u32| (number != 0).then_some(number);
    Node {
        kind: kind_of(item, &label),
        file: label.file(),
        line: known(label.line),
        column: label.scope.and_then(|scope| known(scope.column)),
        self_s,
        total_s,
        total_percent: selection.percent(total_s),
        hot: label.scope.is_some_and(|scope| selection.is_hot(scope, total_s)),
        loop_facts: label.scope.filter(|_| label.is_loop()).map(|scope| LoopFacts {
            vector_bits: scope.vector_bits,
            from_source: scope.kind != ScopeKind::MachineLoop,
            threading: scope.parallelism.map(|found| found.threading),
            cores: scope.parallelism.map(|found| found.cores),
        }),
        children: None,
        name: label.name,
    }
}
