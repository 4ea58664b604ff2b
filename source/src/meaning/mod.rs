//! What the source says about a site and about the variables that its tasks share.
//!
//! A trace cannot tell a sum from a recurrence, and the optimiser hides reads of values that are
//! still in registers. So a remedy is only offered where the source shows every use of a variable.

mod advance;
pub(crate) mod calls;
mod chains;
mod keys;
pub(crate) mod places;
pub(crate) mod route;
pub(crate) mod updates;
pub(crate) mod usage;

use std::ops::Range;

use crate::tree::{Kind, Node};
use crate::{Loop, MarkedSite, Position, SourceFile};
pub use advance::Advance;
pub use chains::Accumulator;
pub use route::Route;
pub use updates::Operator;
pub use usage::Usage;

/// The code of a site.
#[derive(Clone)]
pub struct SiteCode<'a> {
    /// Its loop, or else a node that holds all of it.
    node: Node<'a>,
    bytes: Range<usize>,
}

/// Code that runs only on some inputs: a branch, or the body of a loop.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Branch {
    pub positions: Range<Position>,
    /// The line of its first statement.
    pub line: u32,
}

impl SourceFile {
    pub fn site_code(&self, site: &MarkedSite) -> SiteCode<'_> {
        let node = self.node(site.iterations.as_ref().map_or(site.code.0, |found| found.node));
        SiteCode {
            node,
            bytes: if site.iterations.is_some() { node.span() } else { site.code.1.clone() },
        }
    }

    pub(crate) fn loop_code(&self, found: &Loop) -> SiteCode<'_> {
        let node = self.node(found.node);
        SiteCode { node, bytes: node.span() }
    }

    /// Outer ones first.
    pub fn branches(&self) -> Vec<Branch> {
        let describe =
            |node: Node| Some(Branch { line: node.branch_line()?, positions: node.positions() });
        let mut branches: Vec<_> = self.nodes().filter_map(describe).collect();
        branches.sort_by_key(|branch| {
            (branch.positions.start, std::cmp::Reverse(branch.positions.end))
        });
        branches
    }

    /// Whether a place is in a function that defines `+` or the like.
    pub fn is_in_operator(&self, position: Position) -> bool {
        self.nodes().any(|node| {
            updates::defined_operator(node).is_some() && node.positions().contains(&position)
        })
    }

    /// The lines of each piece of inline assembly that holds an instruction.
    pub fn assembly(&self) -> Vec<Range<u32>> {
        let pieces = self.nodes().filter(|node| node.kind() == Kind::Asm && node.name() != "empty");
        pieces.map(|node| node.line()..self.position(node.end()).line + 1).collect()
    }

    /// The name of the function or macro that is called at a place, or of the stream written to.
    pub fn callee_at(&self, position: Position) -> Option<String> {
        let is_call = |node: &Node| {
            matches!(
                (node.kind(), node.name()),
                (Kind::Call | Kind::Macro, _) | (Kind::Binary, "<<" | ">>")
            )
        };
        let call = self.nodes_near(position).into_iter().find(is_call)?;
        let named = if call.kind() == Kind::Binary { call.root()? } else { call };
        Some(named.name().trim_start_matches("std::").to_owned())
    }

    fn is_in_macro(&self, position: Position) -> bool {
        self.nodes_near(position)
            .iter()
            .any(|node| node.kind() == Kind::Macro && node.callable().is_none())
    }

    /// The nodes that touch a line: first those around the column, from the inside out.
    fn nodes_near(&self, position: Position) -> Vec<Node<'_>> {
        let line = self.line_span(position.line);
        let columns = line.clone().filter(|&offset| self.starts_column(self.bytes[offset]));
        let offset = columns.take(position.column as usize).last().unwrap_or(line.start);
        let mut nodes: Vec<_> = self
            .nodes()
            .filter(|node| node.start() < line.end && line.start < node.end())
            .collect();
        nodes.sort_by_key(|node| (!node.span().contains(&offset), node.span().len()));
        nodes
    }
}

impl<'a> SiteCode<'a> {
    fn holds(&self, node: Node) -> bool {
        std::ptr::eq(node.file, self.node.file) && self.bytes.contains(&node.start())
    }

    /// Whether each task has a variable of its own for this binding.
    fn owns(&self, binding: Node) -> bool {
        let counts = |parts: crate::tree::LoopParts| parts.form == crate::tree::LoopForm::Clauses;
        let is_carried = self.node.loop_parts().is_some_and(counts)
            && self.node.loop_body().is_some_and(|body| !binding.is_within(body));
        self.holds(binding) && !is_carried
    }

    fn nodes(&self) -> impl Iterator<Item = Node<'a>> {
        self.node.descendants().filter(|&node| self.holds(node))
    }

    pub fn file(&self) -> &'a SourceFile {
        self.node.file
    }

    pub fn positions(&self) -> Range<Position> {
        self.file().position(self.bytes.start)..self.file().position(self.bytes.end)
    }

    /// The function that it is in.
    pub fn function(&self) -> Range<Position> {
        self.node.ancestors().last().unwrap_or(self.node).positions()
    }

    /// The first error that libclang recovered from in its function.
    pub fn parse_error(&self) -> Option<&'a str> {
        let function = self.node.ancestors().last().unwrap_or(self.node).span();
        self.file()
            .parse_errors
            .iter()
            .find(|(at, _)| function.contains(at))
            .map(|(_, error)| error.as_str())
    }

    /// The line and the keyword of each way out of its loop.
    pub fn exits(&self) -> Vec<(u32, String)> {
        let describe = |exit: Node| match exit.kind() {
            Kind::Try => (self.file().position(exit.end() - 1).line, "?".to_owned()),
            Kind::Macro => (exit.line(), format!("{}!", exit.name())),
            kind => (exit.line(), format!("{kind:?}").to_lowercase()),
        };
        self.node.exits().into_iter().map(describe).chain(self.chain_exit()).collect()
    }

    /// The loops directly inside it.
    pub fn inner_loops(&self) -> Vec<Loop> {
        let is_direct = |node: &Node| {
            node.ancestors()
                .take_while(|&outer| outer != self.node)
                .all(|outer| outer.as_loop().is_none())
        };
        self.nodes()
            .filter(|&node| node != self.node)
            .filter(is_direct)
            .filter_map(Node::as_loop)
            .collect()
    }
}

impl Node<'_> {
    /// If this is a branch, the line of its first statement.
    pub(crate) fn branch_line(self) -> Option<u32> {
        let parent = self.parent()?;
        let acts =
            || self.descendants().any(|part| matches!(part.kind(), Kind::Call | Kind::Assign));
        let is_branch = match parent.kind() {
            Kind::If => {
                parent.child(0) != Some(self)
                    && (self.is_rust() || self.entry().discarded || acts())
            }
            Kind::Binary => {
                ["&&", "||"].contains(&parent.name()) && parent.child(1) == Some(self) && acts()
            }
            Kind::Arm => parent.last_child() == Some(self),
            _ => parent.loop_body() == Some(self),
        };
        is_branch
            .then(|| self.child(0).filter(|_| self.kind() == Kind::Block).unwrap_or(self).line())
    }

    fn positions(self) -> Range<Position> {
        self.file.position(self.start())..self.file.position(self.end())
    }
}
