//! Where a scalar has certainly been assigned, and where an older value of it may be read.

use super::task::Task;
use crate::tree::{Kind, Node};

/// Whether running `code` to its end assigns `variable`.
fn assigns<'a>(code: Node<'a>, variable: Node<'a>) -> bool {
    let has = |part: Option<Node<'a>>| part.is_some_and(|part| assigns(part, variable));
    match (code.kind(), code.name()) {
        (Kind::Assign, "") | (Kind::AddressOf { .. }, _)
            if code.child(0).is_some_and(|target| target.names(variable)) =>
        {
            true
        }
        // Nothing after these runs.
        (Kind::Continue | Kind::Return | Kind::Throw, _) => true,
        (Kind::If, _) => has(code.child(0)) || (has(code.child(1)) && has(code.child(2))),
        (Kind::Loop(parts), _) if !code.starts_with("do") => [parts.init, parts.condition]
            .into_iter()
            .flatten()
            .any(|id| assigns(code.file.node(id), variable)),
        (Kind::Binary, "&&" | "||") => has(code.child(0)),
        (Kind::Match, _) => code.descendants().any(|arm| {
            arm.starts_with("default") && arm.kind() == Kind::Arm && assigns(arm, variable)
        }),
        (Kind::Closure { .. }, _) => false,
        _ => code.children().any(|part| assigns(part, variable)),
    }
}

/// Whether `mention` reads a value that may be from before `scope` began, or from `barrier`.
fn is_exposed<'a>(mention: Node<'a>, scope: Node<'a>, barrier: Option<Node<'a>>) -> bool {
    if mention.parent().is_some_and(|outer| {
        outer.child(0) == Some(mention)
            && assigns(outer, mention)
            && matches!(outer.kind(), Kind::Assign | Kind::AddressOf { .. })
    }) {
        return false;
    }
    let mut inner = mention;
    for outer in mention.ancestors().take_while(|outer| outer.is_within(scope)) {
        let step = outer.loop_parts().and_then(|parts| parts.step);
        let is_earlier = |part: &Node| match outer.kind() {
            Kind::If => outer.child(0) == Some(*part),
            _ => Some(part.id) != step && (part.start() < inner.start() || Some(inner.id) == step),
        };
        for earlier in outer.children().rev().filter(|&part| part != inner).filter(is_earlier) {
            if barrier.is_some_and(|barrier| barrier.is_within(earlier)) {
                return true;
            }
            if assigns(earlier, mention) {
                return false;
            }
        }
        inner = outer;
    }
    true
}

impl<'a> Task<'a> {
    /// Whether no path through an iteration reads the scalar before it writes it.
    pub fn writes_first(&self, variable: Node<'a>) -> bool {
        self.body
            .descendants()
            .filter(|node| node.names(variable))
            .all(|mention| !is_exposed(mention, self.body, None))
    }

    pub fn always_writes(&self, variable: Node<'a>) -> bool {
        assigns(self.body, variable) && self.skips().is_empty()
    }

    /// The mentions of a variable in the loop's function, outside the loop.
    pub fn mentions_outside(&self, variable: Node<'a>) -> impl Iterator<Item = Node<'a>> {
        self.function()
            .descendants()
            .filter(move |node| node.names(variable) && !node.is_within(self.node))
    }

    /// Those of them that can run after the loop, while the variable lives.
    pub fn later_mentions(&self, variable: Node<'a>) -> impl Iterator<Item = Node<'a>> {
        let binding = variable.binding().unwrap_or(variable);
        let around = self.node.enclosing_loops().filter(|&outer| !binding.is_within(outer)).last();
        self.mentions_outside(variable)
            .filter(move |mention| mention.start() >= around.unwrap_or(self.node).start())
    }

    /// Whether the value that the loop leaves in a scalar may be read.
    pub fn outlives(&self, variable: Node<'a>) -> bool {
        let is_shared = variable.kind() == Kind::Name && variable.local().is_none();
        let functions = self
            .file()
            .nodes()
            .filter(|node| node.kind() == Kind::Function && *node != self.function());
        let mut elsewhere = functions.flat_map(|function| {
            function
                .descendants()
                .filter(move |node| node.names(variable) && is_exposed(*node, function, None))
        });
        let around = self.node.enclosing_loops().next();
        let is_read = |mention: Node<'a>| match around {
            Some(around) if mention.start() < self.node.start() && mention.is_within(around) => {
                is_exposed(mention, around, None)
            }
            _ => is_exposed(mention, self.function(), Some(self.node)),
        };
        self.later_mentions(variable).any(is_read) || (is_shared && elsewhere.next().is_some())
    }
}
