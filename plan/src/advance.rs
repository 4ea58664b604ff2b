//! How a loop gets from one iteration to the next.

use advisor_results::advise::DoubtCause;
use advisor_source::effects::{Access, FrameKind, has_random_access};
use advisor_source::tree::{Kind, LoopForm, Node, Shape};
use advisor_source::{Chain, Count};

use crate::chains::is_splittable;
use crate::{Analysis, Blocked, Plan, Role, blocked};

#[derive(Debug, Clone, Copy)]
pub enum Advance<'a> {
    /// `for (i = start; i < bound; i += step)` on whole numbers, and nothing else in the header.
    Counted { count: Count<'a>, start: Node<'a> },
    /// Over items that can be divided without going through them.
    Items,
    /// It counts, in a form that must be run to be followed.
    Stepped,
    /// Each item is found from the one before, by way of this code.
    Sequential(Node<'a>),
}

/// The operands of C's comma operator.
fn clauses(node: Node<'_>) -> Vec<Node<'_>> {
    match (node.kind(), node.name()) {
        (Kind::Binary, ",") => node.children().flat_map(clauses).collect(),
        _ => vec![node],
    }
}

impl<'a> Analysis<'a> {
    pub fn advance(&self) -> Advance<'a> {
        let (node, strides) = (self.code.node, &self.effects.strides);
        let items = match (node.loop_form(), Chain::ending_at(node).filter(|_| node.is_rust())) {
            (Some(LoopForm::Items), _) => node.loop_items(),
            (_, Some(chain)) => Some(chain.items),
            (None, None) => node.child(0).and_then(Node::root).filter(|_| node.as_loop().is_some()),
            _ => None,
        };
        if let Some(items) = items {
            let is_divisible = if items.is_rust() {
                self.evidence.iterator_types.iter().all(|name| is_splittable(name))
            } else {
                has_random_access(items)
            };
            return if is_divisible { Advance::Items } else { Advance::Sequential(items) };
        }
        let is_regular = |step: &Node<'a>| {
            strides.iter().any(|stride| {
                stride.statement == *step
                    && (stride.variable.shape() != Shape::Record
                        || has_random_access(stride.variable))
            })
        };
        let steps = node.loop_step().map(clauses).unwrap_or_default();
        let is_hidden = node.loop_form() == Some(LoopForm::Clauses)
            && node.loop_condition().is_none()
            && !node.starts_with("for");
        let culprit = steps
            .iter()
            .copied()
            .find(|step| !is_regular(step))
            .or(node.loop_condition().filter(|&test| !self.is_counted(test)))
            .or(is_hidden.then_some(node));
        match (culprit, self.canonical(&steps)) {
            (Some(culprit), _) => Advance::Sequential(culprit),
            (None, Some((count, start))) => Advance::Counted { count, start },
            (None, None) => Advance::Stepped,
        }
    }

    fn is_counter(&self, node: Node<'a>) -> bool {
        self.effects.strides.iter().any(|stride| node.is_same_variable(stride.variable))
    }

    /// Whether nothing that the loop's text assigns goes into `value`.
    fn is_steady(&self, value: Node<'a>) -> bool {
        value.descendants().all(|part| {
            part.kind() != Kind::Assign
                && !self
                    .code
                    .node
                    .changed_variables()
                    .any(|other| other.assignment().is_some() && part.is_same_variable(other))
        })
    }

    /// Whether the loop runs while a counter has not reached a fixed bound.
    fn is_counted(&self, condition: Node<'a>) -> bool {
        let counts = |side: Node<'a>| {
            let is_offset = side.kind() == Kind::Binary
                && ["+", "-"].contains(&side.name())
                && side.child(1).is_some_and(|by| self.is_steady(by));
            self.is_counter(side)
                || ((is_offset || matches!(side.kind(), Kind::Assign | Kind::Cast))
                    && side.child(0).is_some_and(|inner| self.is_counter(inner)))
        };
        match (condition.name(), condition.child(0), condition.child(1)) {
            ("<" | "<=" | ">" | ">=" | "!=" | "?", Some(left), Some(right))
                if condition.kind() == Kind::Binary =>
            {
                (counts(left) && self.is_steady(right)) || (counts(right) && self.is_steady(left))
            }
            ("&&", Some(left), Some(right)) => self.is_counted(left) && self.is_counted(right),
            // A constant condition leaves it to an exit to end the loop.
            _ => condition.kind() == Kind::Literal || counts(condition),
        }
    }

    /// Compilers take more than this, and do not all count it as the serial loop does.
    fn canonical(&self, steps: &[Node<'a>]) -> Option<(Count<'a>, Node<'a>)> {
        let node = self.code.node;
        let count = node.count(&self.effects.strides).filter(|_| {
            node.starts_with("for") && node.loop_condition().is_some_and(|test| test.name() != "&&")
        })?;
        let init = node.loop_init()?;
        let init = if init.name() == "declarations" && init.children().len() == 1 {
            init.child(0)?
        } else {
            init
        };
        let (counter, start) = (count.stride.variable, init.child(1)?);
        let is_unsigned = |part: Node| part.type_name().contains("unsigned");
        let is_canonical = steps == [count.stride.statement]
            && (init.kind() == Kind::Declare || (init.kind(), init.name()) == (Kind::Assign, ""))
            && counter.names(init.child(0)?)
            && count.bound.shape() != Shape::Float
            && (count.comparison != "!=" || count.stride.amount.is_none())
            && (counter.shape() != Shape::Integer || counter.resolved().size >= 4)
            && (is_unsigned(counter)
                || !is_unsigned(count.bound)
                || start.kind() == Kind::Literal
                || !start.text().contains('-'))
            && !self.effects.accesses.iter().any(|access| {
                access.mode.writes()
                    && access.at.is_in(FrameKind::Header)
                    && !access.at.node.is_same_variable(counter)
            })
            && !self
                .effects
                .events
                .iter()
                .any(|event| event.at.is_in(FrameKind::Header) && !event.at.is_fatal);
        is_canonical.then_some((count, start))
    }

    /// The variable by which a sequential loop finds its next item.
    pub fn cursor_name(&self, culprit: Node<'a>) -> String {
        let mut names = culprit.descendants().filter(|part| part.kind() == Kind::Name);
        let changing =
            culprit.descendants().find(|&part| part.kind() == Kind::Name && !self.is_steady(part));
        changing
            .or_else(|| culprit.root())
            .or_else(|| names.next())
            .map_or_else(|| culprit.name().to_owned(), Node::variable_name)
    }
}

impl<'a> Plan<'a, '_> {
    /// The count of a `while` loop whose last statement is its only step.
    pub fn counted_while(&self) -> Option<Count<'a>> {
        let (analysis, node) = (self.analysis, self.analysis.code.node);
        let count = node.count(&analysis.effects.strides)?;
        let (counter, last) = (count.stride.variable, node.loop_body()?.last_child()?);
        let is_whole = node.is_rust()
            || counter.shape() == Shape::Integer
                && counter.resolved().size >= 4
                && count.bound.shape() == Shape::Integer;
        let is_quiet = analysis
            .effects
            .accesses
            .iter()
            .map(|access| (&access.at, access.mode.writes()))
            .chain(analysis.effects.events.iter().map(|event| (&event.at, true)))
            .all(|(at, acts)| !acts || !at.is_in(FrameKind::Header));
        (matches!(self.advance, Advance::Stepped)
            && self.stages.is_none()
            && node.loop_form() == Some(LoopForm::While)
            && node.loop_condition()?.name() != "&&"
            && count.comparison.starts_with(if count.stride.falls { '>' } else { '<' })
            && count.stride.statement == last
            && node.skips().is_empty()
            && is_whole
            && is_quiet)
            .then_some(count)
    }

    /// The header runs ahead of the iterations, or is worked out before them.
    pub(crate) fn check_header(&self) -> Result<(), Blocked<'a>> {
        let in_header = |access: &&Access| access.at.is_in(FrameKind::Header);
        for object in
            self.objects.iter().filter(|object| !matches!(object.role, Role::Counter | Role::Read))
        {
            let (header, body): (Vec<_>, Vec<_>) = object.accesses.iter().partition(in_header);
            let is_item = self.analysis.code.node.is_rust() && object.role == Role::Own;
            if !header.is_empty()
                && !is_item
                && let Some(access) =
                    body.iter().find(|access| access.mode.writes()).or(body.first())
            {
                return Err(blocked(DoubtCause::Steers, &access.at));
            }
        }
        let (header, body): (Vec<_>, Vec<_>) =
            self.in_order.iter().partition(|(at, _)| at.is_in(FrameKind::Header));
        header
            .first()
            .filter(|_| !body.is_empty())
            .map_or(Ok(()), |(at, _)| Err(blocked(DoubtCause::Library, at)))
    }
}
