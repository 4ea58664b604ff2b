//! A standard C++ algorithm as a loop that calls a function for each element.

use super::machine::{Machine, Operand};
use super::poly::ITERATION;
use super::value::Value;
use super::{FrameKind, has_random_access};
use crate::Operator;
use crate::tree::{Kind, Node, Shape};

/// A call such as `std::transform(first, last, out, function)`.
#[derive(Debug, Clone)]
pub struct Algorithm<'a> {
    /// The start of each range that it reads.
    pub firsts: Vec<Node<'a>>,
    pub last: Node<'a>,
    pub function: Node<'a>,
    pub gives: Gives<'a>,
}

/// What becomes of the function's results.
#[derive(Debug, Clone, Copy)]
pub enum Gives<'a> {
    Nothing,
    /// They are stored from this iterator on.
    Elements(Node<'a>),
    /// They are appended to this container.
    Appended(Node<'a>),
    /// The number of those that are true.
    Count,
    /// The function adds to the sum that it is given first, which starts as this.
    Sum(Node<'a>),
}

/// The lambda or the function that an argument stands for.
fn callable(argument: Node<'_>) -> Option<Node<'_>> {
    let copied = argument.child(0).filter(|_| argument.resolved().is_constructor);
    let named = argument.local().and_then(Node::only_value);
    match copied.or(named) {
        Some(inner) => callable(inner),
        None => Some(argument).filter(|found| found.is_callable() || found.resolved().is_function),
    }
}

/// Whether a lambda is `return sum + …`, where nothing else looks at `sum`.
fn only_adds(function: Node) -> Option<()> {
    let sum = function.parameters().next()?.child(0)?;
    let mut mentions = function.mentions(sum);
    let (mention, None) = (mentions.next()?, mentions.next()) else { return None };
    let mut returns = function.descendants().filter(|node| node.kind() == Kind::Return);
    let (result, None) = (returns.next()?.child(0)?, returns.next()) else { return None };
    let (operator, _) = result.combines(mention)?;
    (operator == Operator::Sum && result.type_name() == mention.type_name()).then_some(())
}

impl<'a> Algorithm<'a> {
    pub fn of(call: Node<'a>) -> Option<Self> {
        let arguments: Vec<_> = call.children().collect();
        let (&[first, last, ref rest @ .., function], Kind::Call) = (&arguments[..], call.kind())
        else {
            return None;
        };
        let target = callable(function).filter(|found| !found.text().contains("mutable"))?;
        let stored = |out: Node<'a>| match out.name() {
            "std::back_inserter" => out.child(0).map(Gives::Appended),
            _ => has_random_access(out).then_some(Gives::Elements(out)),
        };
        let (firsts, gives) = match (call.name().strip_prefix("std::")?, rest) {
            ("for_each", []) if call.is_statement() => (vec![first], Gives::Nothing),
            ("transform", [second @ .., out]) if call.is_statement() => {
                ([&[first], second].concat(), stored(*out)?)
            }
            ("count_if", []) => (vec![first], Gives::Count),
            ("accumulate", [start])
                if matches!(call.shape(), Shape::Integer | Shape::Float)
                    && target.parameters().next()?.child(0)?.type_name() == call.type_name() =>
            {
                only_adds(target).map(|()| (vec![first], Gives::Sum(*start)))?
            }
            _ => return None,
        };
        let is_packed = arguments.iter().any(|argument| argument.type_name().contains("_Bit_"));
        (firsts.iter().all(|&first| has_random_access(first)) && !is_packed).then_some(Self {
            firsts,
            last,
            function,
            gives,
        })
    }
}

impl<'a> Machine<'a, '_> {
    pub fn site_algorithm(&mut self, algorithm: &Algorithm<'a>) {
        let (node, position) = (self.code.node, ITERATION.into());
        let element = |this: &mut Self, first: Node<'a>| {
            this.is_before = true;
            let paths =
                this.inside(FrameKind::Header, node, |this| this.pointees(first, &position));
            this.is_before = false;
            paths
        };
        let mut arguments: Vec<_> = (algorithm.firsts.iter())
            .map(|&first| (Operand::Place(element(self, first)), node))
            .collect();
        let stored = match algorithm.gives {
            Gives::Elements(out) => element(self, out),
            Gives::Sum(start) => {
                arguments.insert(0, (Operand::default(), start));
                Vec::new()
            }
            _ => Vec::new(),
        };
        let callee = Value {
            functions: callable(algorithm.function).into_iter().collect(),
            ..Value::default()
        };
        let result = self.call_value(&callee, algorithm.function, &arguments, node);
        match algorithm.gives {
            Gives::Elements(out) => self.store(&stored, &result, out),
            Gives::Appended(list) => {
                let paths = self.place(list);
                self.disturb(&paths, super::Mode::Modify, list);
            }
            _ => {}
        }
    }
}
