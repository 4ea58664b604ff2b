//! A loop that is to be rewritten, and what changes from one of its iterations to the next.

use advisor_results::advise::Obstacle;
use advisor_results::dependencies::{Cure, Problem, ProblemKind};

use super::layout::has_word;
use super::{Request, Splices};
use crate::meaning::calls::callees_of;
use crate::tree::{Kind, LoopForm, Node, Storage};
use crate::{Loop, SourceFile};

const MAX_DEFINITIONS: usize = 8;

pub(super) struct Task<'a> {
    pub node: Node<'a>,
    /// What runs for each item. For a chain or an algorithm, the whole call.
    pub body: Node<'a>,
    /// A mention or the binding of the variable that counts the iterations.
    pub counter: Option<Node<'a>>,
    pub problems: &'a [Problem],
}

/// How a value depends on which iteration it is in.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Dependence {
    /// By arithmetic on the counter.
    pub on_counter: bool,
    /// Through something loaded, or a remainder: two iterations may get the same value.
    pub on_data: bool,
    /// It changes within an iteration.
    pub on_inner_loop: bool,
}

impl std::ops::BitOr for Dependence {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            on_counter: self.on_counter || other.on_counter,
            on_data: self.on_data || other.on_data,
            on_inner_loop: self.on_inner_loop || other.on_inner_loop,
        }
    }
}

impl<'a> Node<'a> {
    /// The binding or mention of a loop's counter, where its header shows one.
    pub(super) fn counter(self) -> Option<Self> {
        let (parts, for_each) = (self.loop_parts(), self.name() == "for_each");
        let first = match parts {
            Some(parts) => self.file.node(parts.init?),
            None => self.last_child().filter(|_| for_each)?.parameters().next()?,
        };
        if parts.is_some_and(|parts| parts.form == LoopForm::Clauses) {
            let declare = if first.name() == "declarations" { first.child(0)? } else { first };
            return declare
                .child(0)
                .filter(|named| matches!(named.kind(), Kind::Name | Kind::Binding(_)));
        }
        let items = if parts.is_some() { first.initialiser()? } else { self.child(0)? };
        let counts = items.name() == "enumerate"
            || items
                .descendants()
                .any(|part| part.kind() == Kind::Range && part.start() <= items.start() + 1);
        let is_ignored = first.text().trim_start_matches('(').starts_with("_,");
        first.bindings().next().filter(|_| counts && !is_ignored)
    }

    /// The value of an integer expression that no input can change.
    pub(super) fn constant(self) -> Option<u64> {
        match self.kind() {
            Kind::Literal => self.name().parse().ok(),
            Kind::Cast => self.last_child()?.constant(),
            Kind::Name => {
                let value = self
                    .binding()?
                    .parent()?
                    .initialiser()
                    .filter(|value| value.end() <= self.start())?;
                let may_change = |other: Self| other.names(self) && !other.entry().is_converted;
                let is_fixed =
                    self.parameter_index().is_none() && !self.file.nodes().any(may_change);
                is_fixed.then(|| value.constant())?
            }
            Kind::Binary => {
                let (left, right) = (self.child(0)?.constant()?, self.child(1)?.constant()?);
                match self.name() {
                    "+" => left.checked_add(right),
                    "-" => left.checked_sub(right),
                    "*" => left.checked_mul(right),
                    "<<" => left.checked_mul(1_u64.checked_shl(right.try_into().ok()?)?),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Whether this mentions the variable that `other` mentions or binds.
    pub(super) fn names(self, other: Self) -> bool {
        self.kind() == Kind::Name
            && if other.kind() == Kind::Name {
                self.is_same_variable(other)
            } else {
                self.binding() == Some(other)
            }
    }
}

impl<'a> Task<'a> {
    pub fn new(file: &'a SourceFile, target: &Loop, problems: &'a [Problem]) -> Self {
        let node = file.node(target.node);
        let closure =
            node.last_child().filter(|last| node.name() == "for_each" && last.is_callable());
        let body = node.loop_body().or(closure.and_then(Node::last_child)).unwrap_or(node);
        Self { node, body, counter: node.counter(), problems }
    }

    pub fn file(&self) -> &'a SourceFile {
        self.node.file
    }

    pub fn function(&self) -> Node<'a> {
        self.node.ancestors().last().unwrap_or(self.node)
    }

    pub fn is_counter(&self, node: Node<'a>) -> bool {
        self.counter.is_some_and(|counter| node.names(counter))
    }

    /// Whether `mention` is of a variable that each iteration has for itself.
    pub fn owns(&self, mention: Node<'a>) -> bool {
        mention.local().is_some_and(|binding| binding.is_within(self.node))
            || self.is_counter(mention)
    }

    pub fn has_sequential_items(&self) -> bool {
        self.problems.iter().any(|problem| problem.kind == ProblemKind::SequentialIterator)
    }

    pub fn cures_of(&self, variable: &str) -> impl Iterator<Item = &'a Cure> {
        let about = self.problems.iter().filter(move |problem| {
            problem.site_variable == variable && problem.kind <= ProblemKind::Waw
        });
        about.map(|problem| &problem.cure)
    }

    /// Fails if the loop can be left by anything but `allowed`.
    pub fn check_exits(&self, allowed: Option<Kind>) -> Result<(), Obstacle> {
        match self.node.exits().into_iter().find(|exit| Some(exit.kind()) != allowed) {
            Some(exit) => Err(Obstacle::Exit {
                word: exit.text().split([' ', ';', '(']).next().unwrap_or_default().into(),
                line: exit.line(),
            }),
            None => Ok(()),
        }
    }

    /// The statements that end an iteration early.
    pub fn skips(&self) -> Vec<Node<'a>> {
        let is_skip = |node: &Node<'a>| match node.kind() {
            Kind::Continue if node.name().is_empty() => {
                node.enclosing_loops().next() == Some(self.node)
            }
            Kind::Continue => node.name() == self.node.name(),
            Kind::Return => {
                self.node.loop_parts().is_none() && node.callable() == self.body.parent()
            }
            _ => false,
        };
        self.body.descendants().filter(is_skip).collect()
    }

    pub fn is_invariant(&self, value: Node<'a>) -> bool {
        self.dependence(value) == Dependence::default()
    }

    pub fn dependence(&self, value: Node<'a>) -> Dependence {
        self.dependence_via(value, &mut Vec::new())
    }

    fn dependence_via(&self, value: Node<'a>, open: &mut Vec<Node<'a>>) -> Dependence {
        let data = Dependence { on_data: true, ..Dependence::default() };
        if value.kind() == Kind::Name {
            return self.variable_dependence(value, open);
        }
        let parts = value
            .children()
            .fold(Dependence::default(), |all, part| all | self.dependence_via(part, open));
        let scatters = matches!(
            (value.kind(), value.name()),
            (Kind::Index | Kind::Deref, _) | (Kind::Binary, "%" | "&" | "^")
        ) || (["/", ">>"].contains(&value.name())
            && !parts.on_inner_loop
            && value.child(1).is_some_and(|by| by.constant().is_none()));
        if scatters && (parts.on_counter || parts.on_data) {
            Dependence { on_inner_loop: parts.on_inner_loop, ..data }
        } else {
            parts
        }
    }

    fn variable_dependence(&self, mention: Node<'a>, open: &mut Vec<Node<'a>>) -> Dependence {
        let none = Dependence::default();
        if self.is_counter(mention) {
            return Dependence { on_counter: true, ..none };
        }
        if open.iter().any(|outer| outer.is_same_variable(mention)) || open.len() > MAX_DEFINITIONS
        {
            return Dependence { on_inner_loop: true, ..none };
        }
        let declare =
            mention.local().filter(|binding| binding.is_within(self.node)).and_then(Node::parent);
        let assignments: Vec<_> = self
            .node
            .descendants()
            .filter(|other| other.is_same_variable(mention))
            .filter_map(Node::assignment)
            .collect();
        let is_item = declare.is_some_and(|declare| {
            !declare.is_within(self.body) || declare.initialiser().is_none()
        });
        let is_counted =
            |outer: Node<'a>| outer.counter().is_some_and(|counter| mention.names(counter));
        let counts_inner =
            mention.ancestors().take_while(|&outer| outer != self.node).any(is_counted);
        let is_inner_item =
            declare.and_then(Node::parent).is_some_and(|owner| owner.loop_parts().is_some());
        open.push(mention);
        let values = declare
            .filter(|_| !is_item)
            .and_then(Node::initialiser)
            .into_iter()
            .chain(assignments.iter().filter_map(|assignment| assignment.child(1)));
        let from = values.fold(none, |all, value| all | self.dependence_via(value, open));
        open.pop();
        match from {
            // Bounds that are looked up, such as a sparse matrix's rows, divide a range.
            _ if counts_inner => Dependence {
                on_counter: from.on_counter || from.on_data,
                on_data: false,
                on_inner_loop: true,
            },
            _ => {
                from | Dependence {
                    on_counter: false,
                    on_data: is_item,
                    on_inner_loop: is_inner_item || !assignments.is_empty(),
                }
            }
        }
    }

    /// A name like `wish` that nothing near the loop has.
    pub fn fresh(&self, wish: &str, request: Request, own: &Splices) -> String {
        let is_declared = |name: &str| {
            self.function().descendants().any(|node| {
                matches!(
                    node.kind(),
                    Kind::Name | Kind::Call | Kind::Binding(Storage::Local { .. })
                ) && node.name() == name
                    && node.text() == name
            }) || (has_word(&self.node.text(), name)
                && self
                    .node
                    .descendants()
                    .any(|node| node.kind() == Kind::Call && node.name() == name))
        };
        let is_taken = |name: &String| {
            is_declared(name)
                || own.mentions(name)
                || (!self.node.is_rust()
                    && request.beside.iter().any(|other| other.splices.mentions(name)))
        };
        let numbered = (2..).map(|number| format!("{wish}{number}"));
        [wish.to_owned()]
            .into_iter()
            .chain(numbered)
            .find(|name| !is_taken(name))
            .unwrap_or_default()
    }

    /// The functions of this file that the loop may call, at any depth, going by their names.
    pub fn callees(&self) -> Vec<Node<'a>> {
        callees_of(self.body)
    }
}
