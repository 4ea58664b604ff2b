//! The rows of the views that list functions, loops or modules.

use std::collections::{BTreeMap, BTreeSet};

use advisor_results::survey::{Frame, ScopeKind};

use super::options::View;
use super::selection::{Item, Path, Selection};
use super::tree::Tree;

const SUMMARY_ROWS: usize = 5;
/// A tree with more levels than this is shortened for reading.
const DEEP_TREE: usize = 8;
/// A function passes its time on if one child has this share of it.
const PASSED_ON: f64 = 0.9;

pub(super) struct Row<'a> {
    pub item: Item<'a>,
    pub self_s: f64,
    pub total_s: f64,
    /// For each level from the top of a tree down to the row, whether more rows follow at it.
    pub continues: Vec<bool>,
    /// Functions between the row and the one that it hangs from are left out.
    pub follows_gap: bool,
}

pub(super) fn of_view<'a>(selection: &Selection<'a>, view: View) -> Vec<Row<'a>> {
    match view {
        View::TopDown => of_tree(selection, &Tree::top_down(selection), false),
        View::BottomUp => of_tree(selection, &Tree::bottom_up(selection), false),
        View::Loops => loops(selection),
        View::Functions => functions(selection),
        View::Modules => modules(selection),
        View::Summary => {
            let tops = [loops(selection), functions(selection)];
            tops.into_iter().flat_map(|rows| rows.into_iter().take(SUMMARY_ROWS)).collect()
        }
        View::Threads | View::Source => Vec::new(),
    }
}

/// As [`of_view`], but a deep top-down tree leaves out the functions that only pass their time on.
pub(super) fn for_reading<'a>(selection: &Selection<'a>, view: View) -> Vec<Row<'a>> {
    let rows = of_view(selection, view);
    let is_deep = rows.iter().any(|row| row.continues.len() > DEEP_TREE);
    if view != View::TopDown || !is_deep || selection.options.threshold == 0.0 {
        return rows;
    }
    of_tree(selection, &Tree::top_down(selection), true)
}

fn of_tree<'a>(selection: &Selection, tree: &Tree<'a>, skips_passing: bool) -> Vec<Row<'a>> {
    let mut rows = Vec::new();
    let mut pending = vec![(0, 0, Vec::new(), false)];
    while let Some((index, depth, continues, follows_gap)) = pending.pop() {
        let node = &tree.0[index];
        let children = tree.shown_children(selection, index, depth);
        let label = selection.label(node.item);
        if let &[child] = children
            && skips_passing
            && label.scope.is_some()
            && !label.is_loop()
            && depth > 1
            && tree.0[child].total_s >= PASSED_ON * node.total_s
        {
            // A loop's row names its function, so nothing is missing before it.
            let is_named_by_child = selection.label(tree.0[child].item).is_loop();
            pending.push((child, depth + 1, continues, follows_gap || !is_named_by_child));
            continue;
        }
        for (from_end, &child) in children.iter().rev().enumerate() {
            pending.push((child, depth + 1, [&continues[..], &[from_end > 0]].concat(), false));
        }
        rows.push(Row {
            item: node.item,
            self_s: node.self_s,
            total_s: node.total_s,
            continues,
            follows_gap,
        });
    }
    rows
}

/// By total time. A loop's own time is what its code took, without its inner loops and callees.
pub(super) fn loops<'a>(selection: &Selection<'a>) -> Vec<Row<'a>> {
    let item = |frame: &Frame| {
        selection.survey.scope(frame.scope).kind.is_loop().then_some(Item::Scope(frame.scope))
    };
    let mut rows = flat(selection, item, |path| path.frames.last().and_then(item));
    // An outer loop goes before an inner one that has all its time.
    rows.sort_by(|a, b| b.total_s.total_cmp(&a.total_s));
    rows
}

/// By own time, which includes the function's loops.
pub(super) fn functions<'a>(selection: &Selection<'a>) -> Vec<Row<'a>> {
    let item = |frame: &Frame| {
        (!selection.survey.scope(frame.scope).kind.is_loop()).then_some(Item::Scope(frame.scope))
    };
    by_self_time(selection, flat(selection, item, |path| path.frames.iter().rev().find_map(item)))
}

fn modules<'a>(selection: &Selection<'a>) -> Vec<Row<'a>> {
    let item = |scope| {
        let scope = selection.survey.scope(scope);
        // One loop may have been compiled into several modules.
        let is_code = !scope.kind.is_loop()
            && (scope.kind != ScopeKind::Placeholder || !scope.module.is_empty());
        is_code.then_some(Item::Module(&scope.module))
    };
    let running = |path: &Path| {
        let outwards =
            [path.innermost].into_iter().chain(path.frames.iter().rev().map(|frame| frame.scope));
        outwards.filter_map(item).next().or(Some(Item::Module("")))
    };
    by_self_time(selection, flat(selection, |frame| item(frame.scope), running))
}

fn by_self_time<'a>(selection: &Selection, mut rows: Vec<Row<'a>>) -> Vec<Row<'a>> {
    rows.sort_by(|a, b| b.self_s.total_cmp(&a.self_s).then(b.total_s.total_cmp(&a.total_s)));
    let mut above_s = 0.0;
    rows.retain(|row| {
        let above = selection.percent(above_s);
        above_s += row.self_s;
        selection.options.cumulative_threshold.is_none_or(|enough| above < enough)
    });
    rows
}

/// A row for each item, in the order that the paths meet them. Recursion counts once.
fn flat<'a>(
    selection: &Selection<'a>,
    item: impl Fn(&Frame) -> Option<Item<'a>>,
    running: impl Fn(&Path) -> Option<Item<'a>>,
) -> Vec<Row<'a>> {
    let mut rows = Vec::new();
    let mut indices = BTreeMap::new();
    for path in &selection.paths {
        let running = running(path);
        let mut counted = BTreeSet::new();
        for item in
            path.frames.iter().filter_map(&item).chain(running).filter(|&item| counted.insert(item))
        {
            let index = *indices.entry(item).or_insert(rows.len());
            if index == rows.len() {
                rows.push(Row {
                    item,
                    self_s: 0.0,
                    total_s: 0.0,
                    continues: Vec::new(),
                    follows_gap: false,
                });
            }
            rows[index].total_s += path.cpu_s;
            rows[index].self_s += if running == Some(item) { path.cpu_s } else { 0.0 };
        }
    }
    rows.retain(|row| {
        let scope = selection.label(row.item).scope;
        selection.importance(scope, row.total_s) >= selection.options.threshold
            && scope.is_none_or(|scope| selection.has_name(scope) && selection.has_module(scope))
    });
    rows
}
