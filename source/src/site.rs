//! The code of a site, and of the branches in it.

use std::ops::Range;

use crate::tree::{Kind, Node};
use crate::{Chain, Index, Loop, MarkedSite, Position, SourceFile};

/// The code of a site.
#[derive(Clone)]
pub struct SiteCode<'a> {
    /// Its loop, or else a node that holds all of it.
    pub node: Node<'a>,
    pub bytes: Range<usize>,
}

/// Code that runs only on some inputs: a branch, or the body of a loop.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Branch {
    pub positions: Range<Position>,
    /// The line of its first statement.
    pub line: u32,
}

impl Index {
    /// The code of a site in `path`: in a template, once for each of its uses.
    pub fn site_code(&self, path: &std::path::Path, site: &MarkedSite) -> Vec<SiteCode<'_>> {
        if let Some(found) = &site.iterations {
            return self
                .loops_at(path, found.start, found.end)
                .into_iter()
                .map(SiteCode::of_loop)
                .collect();
        }
        let holds = |node: &Node| node.start() <= site.code.start && site.code.end <= node.end();
        let nodes = self.file(path).into_iter().flat_map(SourceFile::nodes);
        let node = nodes
            .filter(holds)
            .min_by_key(|node| (node.span().len(), node.function().resolved().is_generic));
        node.map(|node| SiteCode { node, bytes: site.code.clone() }).into_iter().collect()
    }
}

impl SourceFile {
    /// Outer ones first.
    pub fn branches(&self) -> Vec<Branch> {
        let describe =
            |node: Node| Some(Branch { line: node.branch_line()?, positions: node.positions() });
        let mut branches: Vec<_> = self.nodes().filter_map(describe).collect();
        branches.sort_by_key(|branch| {
            (branch.positions.start, std::cmp::Reverse(branch.positions.end))
        });
        branches.dedup();
        branches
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

    /// The nodes that touch a line: first those around the column, from the inside out.
    pub fn nodes_near(&self, position: Position) -> Vec<Node<'_>> {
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
    pub fn of_loop(node: Node<'a>) -> Self {
        Self { node, bytes: node.span() }
    }

    pub fn holds(&self, node: Node<'a>) -> bool {
        node.is_within(self.node) && self.bytes.contains(&node.start())
    }

    /// Whether each task has a variable of its own for this binding.
    pub fn owns(&self, binding: Node<'a>) -> bool {
        let is_carried = self.node.loop_form() == Some(crate::tree::LoopForm::Clauses)
            && self.node.loop_body().is_some_and(|body| !binding.is_within(body));
        self.holds(binding) && !is_carried
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'a>> {
        self.node.descendants().filter(|node| self.bytes.contains(&node.start()))
    }

    /// What runs for each item: a loop's body, or that of the closure which `for_each` calls.
    pub fn body(&self) -> Option<Node<'a>> {
        let closure = self.node.last_child().filter(|last| {
            ["for_each", "std::for_each"].contains(&self.node.name()) && last.is_callable()
        });
        self.node.loop_body().or(closure.and_then(Node::last_child))
    }

    /// The line and the name of the method by which a Rust chain can stop before its last item.
    pub fn chain_exit(&self) -> Option<(u32, String)> {
        let chain = Chain::ending_at(self.node)?;
        let stopping =
            chain.adaptors().find(|link| ["take_while", "map_while"].contains(&link.name()));
        let call = stopping.or(chain.stops_early().then_some(chain.consumer))?;
        Some((call.last_child()?.line(), call.name().to_owned()))
    }

    /// Whether a temporary with no name makes its function's whole frame count as shared.
    pub fn shares_frame(&self) -> bool {
        self.node.function().descendants().any(|node| {
            (node.is_rust() && node.kind() == Kind::UnnamedStorage
                || crate::marking::c_frames::is_addressable_temporary(node))
                && node.start() < self.bytes.start
        })
    }

    pub fn is_chain(&self) -> bool {
        self.node.is_rust() && Chain::ending_at(self.node).is_some()
    }

    /// Whether it takes only so many items, so that leaving the rest is no early exit.
    pub fn is_bounded_chain(&self) -> bool {
        Chain::ending_at(self.node).is_some_and(|chain| {
            self.chain_exit().is_none()
                && chain.adaptors().any(|link| ["take", "zip"].contains(&link.name()))
        })
    }

    pub fn file(&self) -> &'a SourceFile {
        self.node.file
    }

    pub fn positions(&self) -> Range<Position> {
        self.file().position(self.bytes.start)..self.file().position(self.bytes.end)
    }

    /// The function that it is in.
    pub fn function(&self) -> Range<Position> {
        self.node.function().positions()
    }

    /// The first error that libclang recovered from in its function.
    pub fn parse_error(&self) -> Option<&'a str> {
        self.node.function().parse_error()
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

impl<'a> Node<'a> {
    /// If this is a branch, the line of its first statement.
    pub fn branch_line(self) -> Option<u32> {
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

    /// The first error that libclang recovered from in this code.
    pub fn parse_error(self) -> Option<&'a str> {
        let found = self.file.parse_errors.iter().find(|(at, _)| self.span().contains(at));
        found.map(|(_, error)| error.as_str())
    }
}
