//! Rust's iterators, each as the item that it gives at some position.

use super::c_names::has;
use super::calls::Argument;
use super::machine::{Machine, Operand};
use super::path::{Borrow, Span, Step};
use super::poly::{ITERATION, Poly};
use super::rust_names::{ADAPTORS, SOURCES};
use super::value::{ELEMENTS, Value, extended};
use super::{Fact, Mode};
use crate::Chain;
use crate::tree::{Kind, Node};

/// Whether this is an iterator whose items can be followed.
pub(super) fn is_iterator(node: Node) -> bool {
    match node.kind() {
        Kind::Range => true,
        Kind::MethodCall => {
            has(SOURCES, node.name())
                || (has(ADAPTORS, node.name()) && node.child(0).is_some_and(is_iterator))
        }
        _ => false,
    }
}

impl<'a> Machine<'a, '_> {
    /// The first number of a range, and its last if it has one.
    fn range(&mut self, node: Node<'a>) -> (Poly, Option<Poly>) {
        let mut ends: Vec<_> = node.children().map(|end| self.scalar(end)).collect();
        if node.text().trim_start_matches('(').starts_with("..") {
            ends.insert(0, Poly::default().into());
        }
        let last = ends.get(1).map(|end| &self.number(end) + -i64::from(node.name() == ".."));
        (self.number(&ends[0]), last)
    }

    pub fn rust_subscript(&mut self, index: Node<'a>) -> Step<'a> {
        if index.kind() == Kind::Range {
            let (first, last) = self.range(index);
            return Step::Slice(Span { first, last, unit: 0 });
        }
        let value = self.scalar(index);
        if value.parts.iter().any(|part| part.key == ELEMENTS) && index.kind() != Kind::Aggregate {
            return Step::Within;
        }
        Step::Element(Span::single(self.number(&value)))
    }

    /// An iterator as a value, for code that takes its items later.
    pub fn iterator(&mut self, node: Node<'a>) -> Value<'a> {
        let mut item = Value::default();
        self.often(node, |this, position| item = this.rust_item(node, position).0);
        Value::of_parts([(ELEMENTS, item.without_numbers())])
    }

    /// The elements at `step` of what an operand is or refers to.
    fn elements(
        &mut self,
        operand: Operand<'a>,
        source: Node<'a>,
        step: &Step<'a>,
        is_mutable: bool,
    ) -> Value<'a> {
        let paths = self.through(operand, source);
        self.touch(&extended(&paths, &Step::Field(super::SIZE)), Mode::Read, source);
        self.borrow(Operand::Place(extended(&paths, step)), source, is_mutable)
    }

    /// The item at a position, and the last position if that is known.
    pub fn rust_item(&mut self, node: Node<'a>, position: &Poly) -> (Value<'a>, Option<Poly>) {
        let here = Step::Element(Span::single(position.clone()));
        let Some(receiver) = node.child(0).filter(|_| is_iterator(node) && self.proceeds()) else {
            let operand = self.operand(node);
            let is_stateful = node.kind() == Kind::AddressOf { mutable: true }
                && node.child(0).is_some_and(|inner| inner.name().contains("iter"));
            let value = self.read(operand.clone(), node);
            let contents = Value { targets: Vec::new(), ..value.clone() }.part(&here);
            let lent = match operand {
                Operand::Place(paths) if paths.iter().any(|path| !path.is_own()) => {
                    self.elements(Operand::Place(paths), node, &here, !is_stateful)
                }
                _ if value.targets.is_empty() => Value::default(),
                _ => {
                    self.elements(Operand::Value(Value::pointer(value.targets)), node, &here, true)
                }
            };
            return (contents.with(&lent), None);
        };
        if node.kind() == Kind::Range {
            let (first, last) = self.range(node);
            let last = last.map(|last| &last - &first);
            last.iter().for_each(|last| self.state.learn(Fact::NotNegative(last - position)));
            return ((&first + position).into(), last);
        }
        let name = node.name();
        if !is_iterator(receiver) {
            let mut arguments = self.arguments(node.children());
            let step = match arguments.get(1) {
                Some((size, source)) => {
                    let size = self.read(size.clone(), *source);
                    let size = self.number(&size);
                    let first = &size * position;
                    Step::Slice(Span { last: Some(&(&first + &size) + -1), first, unit: 0 })
                }
                None => here,
            };
            arguments[0].0 = Operand::Place(self.spill(arguments[0].0.clone(), receiver));
            let mut item = self.elements(
                arguments[0].0.clone(),
                receiver,
                &step,
                name.ends_with("_mut") || name == "into_iter",
            );
            if name == "into_iter" && item.targets.iter().all(|path| path.is_own()) {
                item = self.contents(&item.targets, receiver);
            }
            let theirs = self
                .users_methods(node, &arguments)
                .map(|value| self.lend(&value, Mode::Unsure, node));
            return (item.with(&theirs.unwrap_or_default()), None);
        }
        let is_plain = has(
            "map enumerate zip take cloned copied inspect take_while map_while peekable fuse scan by_ref into_iter",
            name,
        );
        let mut arguments = if has("zip chain", name) {
            Vec::new()
        } else {
            self.arguments(node.children().skip(1))
        };
        let amount = arguments
            .first()
            .filter(|_| has("skip step_by take", name))
            .and_then(|(operand, source)| self.read(operand.clone(), *source).number);
        let inner = match (name, &amount) {
            ("skip", Some(count)) => position + count,
            ("step_by", Some(step)) => position * step,
            ("rev", _) if receiver.kind() == Kind::Range => {
                let (first, last) = self.range(receiver);
                let item = &last.unwrap_or_else(|| self.unknown()) - position;
                self.state.learn(Fact::NotNegative(&item - &first));
                return (item.into(), None);
            }
            _ if is_plain => position.clone(),
            _ => self
                .effects
                .atoms
                .natural(if position.has(ITERATION) {
                    super::Variation::Computed
                } else {
                    super::Variation::Inner
                })
                .into(),
        };
        let (item, last) = self.rust_item(receiver, &inner);
        let item = match (name, node.child(1)) {
            ("enumerate", _) => Value::of_parts([("0", position.clone().into()), ("1", item)]),
            ("zip", Some(other)) => {
                Value::of_parts([("0", item), ("1", self.rust_item(other, position).0)])
            }
            ("chain", Some(other)) => {
                let other = self.rust_item(other, &inner).0;
                self.either([item, other])
            }
            ("cloned" | "copied", _) => {
                let paths = self.through(Operand::Value(item), receiver);
                self.load(&paths, receiver)
            }
            ("take", _) => {
                amount.iter().for_each(|count| {
                    self.state.learn(Fact::NotNegative(&(count - position) + -1))
                });
                item
            }
            ("flatten", _) => self.lend(&item, Mode::Unsure, node),
            (_, Some(_))
                if has(
                    "map filter_map map_while flat_map scan filter inspect take_while skip_while",
                    name,
                ) =>
            {
                let result = self.apply(&mut arguments, item.clone(), node);
                match name {
                    "flat_map" => self.lend(&result, Mode::Unsure, node),
                    _ if name.contains("map") || name == "scan" => result,
                    _ => item,
                }
            }
            _ => item,
        };
        (item, last.filter(|_| has("map enumerate cloned copied inspect into_iter", name)))
    }

    /// Calls the last argument on an item, after a state that starts as the argument before it.
    fn apply(
        &mut self,
        arguments: &mut [Argument<'a>],
        item: Value<'a>,
        node: Node<'a>,
    ) -> Value<'a> {
        let Some(((callee, source), start)) = arguments.split_last() else { return item };
        let was_before = std::mem::take(&mut self.is_before);
        let callee = self.read(callee.clone(), *source);
        let count = callee.functions.first().filter(|function| function.is_callable()).map_or(
            1 + start.len() + usize::from(has("reduce max_by min_by", node.name())),
            |closure| closure.parameters().count(),
        );
        let state = start
            .first()
            .map_or(item.clone(), |(operand, source)| self.read(operand.clone(), *source))
            .without_numbers();
        let given: Vec<_> = (0..count)
            .map(|at| {
                (
                    Operand::Value(if at + 1 == count { item.clone() } else { state.clone() }),
                    *source,
                )
            })
            .collect();
        let result = self.call_value(&callee, *source, &given, node);
        self.is_before = was_before;
        result
    }

    /// Takes the item at a position through a chain. Gives what the chain's result may hold.
    pub fn consume(&mut self, chain: Chain<'a>, position: &Poly) -> Value<'a> {
        let (call, is_site) =
            (chain.consumer, chain.consumer == self.code.node && self.calls.is_empty());
        let was_before = self.is_before;
        self.is_before |= is_site;
        let item = self.rust_item(chain.items, position).0;
        self.is_before = was_before;
        if call.name() == "extend" {
            let (receiver, held) =
                (call.child(0).unwrap_or(call), self.lend(&item, Mode::Unsure, call));
            let operand = self.operand(receiver);
            let paths = self.through(operand, receiver);
            if !is_site {
                self.touch(&paths, Mode::Modify, receiver);
            }
            self.set(&paths, &Value::of_parts([(ELEMENTS, held)]), false);
            return Value::default();
        }
        let mut arguments = self.arguments(call.children().skip(1));
        let result = self.apply(&mut arguments, item.clone(), call);
        let is_consumed = has("for_each try_for_each all any position", call.name());
        if is_consumed {
            Value::default()
        } else {
            self.lend(&result.with(&item), Mode::Unsure, call)
        }
    }

    pub fn borrow(
        &mut self,
        operand: Operand<'a>,
        source: Node<'a>,
        is_mutable: bool,
    ) -> Value<'a> {
        let mut paths = self.spill(operand, source);
        paths.iter_mut().filter(|_| !is_mutable).for_each(|path| path.borrow = Borrow::Shared);
        Value::pointer(paths)
    }
}
