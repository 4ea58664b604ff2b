//! A function that calls itself twice, where the two calls could run at the same time.
//!
//! ```c
//! long size(const struct node *n) { return n ? 1 + size(n->left) + size(n->right) : 0; }
//! ```
//!
//! No trace is taken of these, so nothing is assumed of what they write: Rust's borrow checker must
//! see it all, and in C and C++ they may write nothing that outlives them.

use advisor_results::advise::{Assumption, AssumptionKind, DoubtCause, Obstacle};
use advisor_source::effects::{Access, Borrow, Mode};
use advisor_source::tree::{Kind, Node};
use advisor_source::{Index, SiteCode};

use crate::evidence::Evidence;
use crate::objects::objects;
use crate::{Analysis, Guidance, Plan, Role, doubt};

#[derive(Debug, Clone, Copy)]
pub struct Fork<'a> {
    pub function: Node<'a>,
    /// The same twice, if one statement holds both calls.
    pub statements: [Node<'a>; 2],
    pub calls: [Node<'a>; 2],
    /// Nothing uses the calls' values, so the statements run as they are. Otherwise the calls run first.
    pub is_whole: bool,
}

fn statement_of(node: Node<'_>) -> Option<Node<'_>> {
    [node]
        .into_iter()
        .chain(node.ancestors())
        .find(|inner| inner.parent().is_some_and(|outer| outer.kind() == Kind::Block))
}

impl<'a> Fork<'a> {
    pub fn of(function: Node<'a>) -> Option<Self> {
        let is_own = |call: &Node<'a>| {
            matches!(call.kind(), Kind::Call | Kind::MethodCall)
                && call.name() == function.name()
                && call.callable() == Some(function)
                && (call.is_rust() || call.resolved().symbol == function.resolved().symbol)
        };
        let calls: Vec<_> = function.descendants().filter(is_own).collect();
        calls.windows(2).find_map(|pair| Self::between(function, [pair[0], pair[1]]))
    }

    fn between(function: Node<'a>, calls: [Node<'a>; 2]) -> Option<Self> {
        let block = calls[0]
            .ancestors()
            .find(|&outer| outer.kind() == Kind::Block && calls[1].is_within(outer))?;
        let places = calls.map(|call| block.children().position(|part| call.is_within(part)));
        let statements = [block.child(places[0]?)?, block.child(places[1]?)?];
        let is_unused = |call: &Node<'a>| {
            call.is_statement()
                || statement_of(*call) == Some(*call)
                    && call.is_rust()
                    && !function.text().split('{').next().unwrap_or_default().contains("->")
        };
        let is_whole = statements[0] != statements[1] && calls.iter().all(is_unused);
        let jumps = |node: Node<'a>| {
            node.start() < calls[1].end()
                && node != statements[1]
                && matches!(
                    node.kind(),
                    Kind::Return
                        | Kind::Try
                        | Kind::Break
                        | Kind::Continue
                        | Kind::Goto
                        | Kind::Label
                )
        };
        let is_certain = |call: Node<'a>| !call.is_conditional_in(block);
        let uses_first = calls[1]
            .descendants()
            .filter_map(Node::local)
            .any(|binding| binding.is_within(statements[0]) || binding.is_within(statements[1]));
        (places[1]? <= places[0]? + 1
            && !calls[1].is_within(calls[0])
            && (is_whole || calls.into_iter().all(is_certain) && !uses_first)
            && !statements.iter().flat_map(|statement| statement.descendants()).any(jumps))
        .then_some(Self { function, statements, calls, is_whole })
    }

    /// The two pieces of code that run at the same time.
    pub fn parts(&self) -> [Node<'a>; 2] {
        if self.is_whole { self.statements } else { self.calls }
    }

    /// What running them so takes for granted.
    pub fn plan(&self, index: &'a Index, guidance: &Guidance) -> Result<Vec<Assumption>, Obstacle> {
        let node = self.statements[0].parent().ok_or(Obstacle::Form)?;
        let code = SiteCode { node, bytes: self.statements[0].start()..self.statements[1].end() };
        let evidence = Evidence::default();
        let analysis = Analysis::new(code, index, &evidence);
        let mut plan = Plan::new(&analysis, guidance, Vec::new());
        plan.account_for_events().map_err(|blocked| blocked.obstacle)?;
        let is_in_part = |access: &&Access| {
            self.parts().iter().any(|&part| access.at.outermost().is_within(part))
        };
        let accesses = analysis.effects.accesses.iter().filter(|access| !access.at.is_fatal);
        let (inside, beside): (Vec<_>, Vec<_>) = accesses.partition(is_in_part);
        let refusal = |cause, access: &Access| Err(Obstacle::Doubt(doubt(cause, access.at.node)));
        for early in
            beside.iter().filter(|access| access.at.outermost().start() < self.calls[1].start())
        {
            let clashes = |other: &&Access| {
                other.path.meets(&early.path)
                    && (other.mode != Mode::Read || early.mode != Mode::Read)
            };
            if inside.iter().any(clashes) {
                return refusal(DoubtCause::Order, early);
            }
        }
        for object in objects(&inside) {
            let is_locked = object.writes().all(|write| write.path.borrow == Borrow::Locked);
            let commutes = matches!(
                analysis.combination(&object, &|_| true),
                Some(Role::Reduced(_) | Role::Flag)
            );
            let is_checked = node.is_rust() && !object.is_unchecked();
            let write = object.first_write();
            if is_checked || is_locked && commutes {
                continue;
            } else if !object.is_element() && object.path.block().len() <= 1 {
                return refusal(DoubtCause::Order, write);
            } else if !plan.trusts(object.text(), write.at.node) {
                return refusal(DoubtCause::DataSubscript, write);
            }
        }
        let needs_trace = |assumption: &&Assumption| {
            !guidance.is_trusted
                && matches!(
                    assumption.kind,
                    AssumptionKind::NoLibraryState | AssumptionKind::FileNamesDiffer
                )
        };
        match (plan.in_order.first(), plan.assumptions.iter().find(needs_trace)) {
            (Some((_, doubt)), _) => Err(Obstacle::Doubt(doubt.clone())),
            (_, Some(assumption)) => Err(Obstacle::Remedy { variable: assumption.names.concat() }),
            _ if plan.carries_exception || !plan.draws.is_empty() => {
                Err(Obstacle::Doubt(doubt(DoubtCause::Throws, self.calls[0])))
            }
            _ => Ok(plan.assumptions),
        }
    }
}
