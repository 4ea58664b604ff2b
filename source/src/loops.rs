//! The loops and functions of a file.

use advisor_results::Language;

use crate::rust::chain::Chain;
use crate::tree::{Kind, LoopForm, Node, NodeId};
use crate::{Position, SourceFile};

/// The standard C++ algorithms that visit each element of a range once.
const ALGORITHMS: &[&str] = &[
    "accumulate",
    "adjacent_difference",
    "all_of",
    "any_of",
    "copy_if",
    "count",
    "count_if",
    "exclusive_scan",
    "fill",
    "fill_n",
    "find",
    "find_if",
    "find_if_not",
    "for_each",
    "for_each_n",
    "generate",
    "generate_n",
    "inclusive_scan",
    "inner_product",
    "iota",
    "max_element",
    "min_element",
    "minmax_element",
    "none_of",
    "partial_sum",
    "reduce",
    "remove_if",
    "replace_if",
    "transform",
    "transform_reduce",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LoopKind {
    For,
    While,
    Loop,
    /// A Rust iterator chain that ends in a consumer, or a call of a standard C++ algorithm.
    Chain,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Loop {
    pub start: Position,
    /// Just past the loop's last character.
    pub end: Position,
    pub kind: LoopKind,
    /// The name of the function that holds it; empty in the definition of a Rust macro.
    pub function: String,
    pub(crate) node: NodeId,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Function {
    pub name: String,
    pub start: Position,
    pub end: Position,
}

impl SourceFile {
    /// In source order, so an outer loop comes before those inside it.
    pub fn loops(&self) -> Vec<Loop> {
        let mut loops: Vec<_> = self.nodes().filter_map(Node::as_loop).collect();
        loops.sort_by_key(|found| (found.start, std::cmp::Reverse((found.end, found.node))));
        // A macro gives all its loops one place.
        loops.dedup_by_key(|found| (found.start, found.end));
        loops
    }

    /// The named functions that have a body, in source order.
    pub fn functions(&self) -> Vec<Function> {
        let mut functions: Vec<_> = self
            .nodes()
            .filter(|node| node.kind() == Kind::Function)
            .map(|node| Function {
                name: node.name().to_owned(),
                start: self.position(node.start()),
                end: self.position(node.end()),
            })
            .collect();
        functions.sort_by_key(|function| function.start);
        functions
    }
}

impl Node<'_> {
    pub fn as_loop(self) -> Option<Loop> {
        let kind = match (self.kind(), self.file.language()) {
            (Kind::Loop(parts), _) => match parts.form {
                LoopForm::Clauses | LoopForm::Items => LoopKind::For,
                LoopForm::While => LoopKind::While,
                LoopForm::Endless => LoopKind::Loop,
            },
            (Kind::MethodCall, Language::Rust) if Chain::ending_at(self).is_some() => {
                LoopKind::Chain
            }
            (Kind::Call, Language::Cpp) if self.is_standard_algorithm() => LoopKind::Chain,
            _ => return None,
        };
        let function = self.ancestors().find(|node| node.kind() == Kind::Function);
        Some(Loop {
            start: self.file.position(self.start()),
            end: self.file.position(self.end()),
            kind,
            function: function.map_or("", Node::name).to_owned(),
            node: self.id,
        })
    }

    fn is_standard_algorithm(self) -> bool {
        self.name().strip_prefix("std::").is_some_and(|name| ALGORITHMS.contains(&name))
    }
}
