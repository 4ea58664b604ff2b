//! Whether the value that a loop leaves in a variable may be read.

use crate::Index;
use crate::tree::{Kind, Node};

/// Whether this is the `x` of `f(&x)`, where `f` always sets it and never reads it.
fn is_filled(mention: Node, index: &Index) -> bool {
    let Some(address) =
        mention.parent().filter(|outer| matches!(outer.kind(), Kind::AddressOf { .. }))
    else {
        return false;
    };
    let Some(call) = address.parent().filter(|call| call.kind() == Kind::Call) else {
        return false;
    };
    let fills = |function: Node| {
        let parameter = function
            .parameters()
            .nth(call.children().position(|argument| argument == address)?)?
            .child(0)?;
        let store = |pointer: Node<'_>| {
            Some((
                pointer
                    .parent()
                    .filter(|outer| outer.kind() == Kind::Deref)?
                    .assignment()
                    .filter(|store| store.name().is_empty())?
                    .is_conditional_in(function),
                pointer.start(),
            ))
        };
        let stores: Vec<_> = function.mentions(parameter).map(store).collect::<Option<_>>()?;
        let first_return = function
            .descendants()
            .find(|node| node.kind() == Kind::Return)
            .map_or(usize::MAX, Node::start);
        Some(stores.iter().any(|&(is_conditional, at)| !is_conditional && at < first_return))
    };
    index.functions(&call.resolved().symbol).next().and_then(fills) == Some(true)
}

/// Whether running `code` to its end gives `variable` a new value.
fn assigns<'a>(code: Node<'a>, variable: Node<'a>, index: &Index) -> bool {
    let has = |part: Option<Node<'a>>| part.is_some_and(|part| assigns(part, variable, index));
    match (code.kind(), code.name()) {
        (Kind::Assign, "") if code.child(0).is_some_and(|target| target.names(variable)) => true,
        (Kind::Name, _) => code.names(variable) && is_filled(code, index),
        (Kind::Return | Kind::Throw, _) => true,
        (Kind::If, _) => has(code.child(0)) || (has(code.child(1)) && has(code.child(2))),
        (Kind::Loop(_), _) => {
            has(code.loop_init()) || (!code.starts_with("do") && has(code.loop_condition()))
        }
        (Kind::Binary, "&&" | "||") | (Kind::Match, _) => {
            has(code.child(0)) && code.children().len() > 1
        }
        (Kind::Closure { .. } | Kind::Attempt, _) => false,
        _ => code.children().any(|part| assigns(part, variable, index)),
    }
}

/// Whether `mention` reads a value that may be from before `scope` began, or from `barrier`.
fn is_exposed<'a>(
    mention: Node<'a>,
    scope: Node<'a>,
    barrier: Option<Node<'a>>,
    index: &Index,
) -> bool {
    if mention.assignment().is_some_and(|assignment| assignment.name().is_empty())
        || is_filled(mention, index)
    {
        return false;
    }
    let mut inner = mention;
    for outer in mention.ancestors().take_while(|outer| outer.is_within(scope)) {
        let step = outer.loop_step();
        let is_earlier = |part: &Node| match outer.kind() {
            Kind::If | Kind::Match => outer.child(0) == Some(*part),
            _ => Some(*part) != step && (part.start() < inner.start() || Some(inner) == step),
        };
        // The loop may have run in an earlier pass of one around both.
        let comes_round = outer.loop_parts().is_some()
            && Some(inner) != outer.loop_init()
            && barrier.is_some_and(|barrier| barrier.is_within(outer));
        if comes_round || outer.is_callable() || outer.kind() == Kind::Label {
            return true;
        }
        for earlier in outer.children().rev().filter(|&part| part != inner).filter(is_earlier) {
            if barrier.is_some_and(|barrier| barrier.is_within(earlier))
                || earlier.kind() == Kind::Label
            {
                return true;
            }
            if assigns(earlier, mention, index) {
                return false;
            }
        }
        inner = outer;
    }
    true
}

impl<'a> Node<'a> {
    /// The mentions of a variable in this loop's function, outside the loop.
    pub fn mentions_outside(self, variable: Self) -> impl Iterator<Item = Self> {
        self.function()
            .descendants()
            .filter(move |node| node.names(variable) && !node.is_within(self))
    }

    /// Those of them that can run after the loop, while the variable lives.
    pub fn later_mentions(self, variable: Self) -> impl Iterator<Item = Self> {
        let binding = variable.binding().unwrap_or(variable);
        let repeats = |outer: &Self| outer.loop_parts().is_some() || outer.is_callable();
        let around =
            self.ancestors().filter(repeats).filter(|&outer| !binding.is_within(outer)).last();
        let jumps_back = self
            .function()
            .descendants()
            .any(|node| node.kind() == Kind::Label && node.start() < self.start());
        let from = if jumps_back { 0 } else { around.unwrap_or(self).start() };
        self.mentions_outside(variable).filter(move |mention| {
            // What is lent or captured may be read at any time.
            let is_lent = mention.callable() != self.callable()
                || (!self.is_rust()
                    && mention.assignment().is_none()
                    && mention.may_change()
                    && mention
                        .parent()
                        .and_then(Self::parent)
                        .is_none_or(|outer| outer.kind() != Kind::Call));
            mention.start() >= from || is_lent
        })
    }

    /// Whether the value that this loop leaves in a variable may be read.
    pub fn is_outlived_by(self, variable: Self, index: &Index) -> bool {
        let mut elsewhere = index
            .uses(&variable.resolved().symbol)
            .filter(|other| other.kind() == Kind::Name && other.function() != self.function());
        self.later_mentions(variable)
            .any(|mention| is_exposed(mention, self.function(), Some(self), index))
            || elsewhere.any(|other| is_exposed(other, other.function(), None, index))
    }
}
