//! Merges paths into a tree.

use std::collections::HashMap;

use super::selection::{Item, Path, Selection};

pub(super) struct Node<'a> {
    pub item: Item<'a>,
    pub parent: Option<usize>,
    /// Indices into the tree, the hottest first.
    pub children: Vec<usize>,
    pub self_s: f64,
    pub total_s: f64,
}

/// The root comes first, and a parent before its children.
pub(super) struct Tree<'a>(pub Vec<Node<'a>>);

impl<'a> Tree<'a> {
    pub fn top_down(selection: &Selection<'a>) -> Self {
        Self::new(selection, |path| selection.top_down_items(path))
    }

    pub fn bottom_up(selection: &Selection<'a>) -> Self {
        let mut tree = Self::new(selection, |path| selection.bottom_up_items(path));
        // Here a path starts at the code that was running.
        for node in &mut tree.0 {
            node.self_s = if node.parent == Some(0) { node.total_s } else { 0.0 };
        }
        tree
    }

    fn new(selection: &Selection<'a>, items: impl Fn(&Path) -> Vec<Item<'a>>) -> Self {
        let node =
            |item, parent| Node { item, parent, children: Vec::new(), self_s: 0.0, total_s: 0.0 };
        let mut nodes = vec![node(Item::Root, None)];
        let mut indices = HashMap::new();
        for path in &selection.paths {
            let mut at = 0;
            nodes[at].total_s += path.cpu_s;
            for item in items(path) {
                at = *indices.entry((at, item)).or_insert_with(|| {
                    let index = nodes.len();
                    nodes[at].children.push(index);
                    nodes.push(node(item, Some(at)));
                    index
                });
                nodes[at].total_s += path.cpu_s;
            }
            nodes[at].self_s += path.cpu_s;
        }
        let totals: Vec<_> = nodes.iter().map(|node| node.total_s).collect();
        for node in &mut nodes {
            node.children.sort_by(|&a, &b| totals[b].total_cmp(&totals[a]));
        }
        Self(nodes)
    }

    /// The children of a node at `depth` that the options leave in.
    pub fn shown_children(&self, selection: &Selection, index: usize, depth: usize) -> &[usize] {
        let children = &self.0[index].children;
        let is_large = |&child: &usize| {
            selection.percent(self.0[child].total_s) >= selection.options.threshold
        };
        let is_too_deep = selection.options.depth.is_some_and(|deepest| depth >= deepest);
        &children[..if is_too_deep { 0 } else { children.partition_point(is_large) }]
    }

    /// The nodes above one, innermost first.
    pub fn ancestors(&self, index: usize) -> impl Iterator<Item = &Node<'a>> {
        let parent = |node: &Node| node.parent.map(|parent| &self.0[parent]);
        std::iter::successors(parent(&self.0[index]), move |node| parent(node))
    }
}
