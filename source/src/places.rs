//! Expressions that stand for memory.

use crate::tree::{Kind, Node, Shape};

/// Methods that give access to their receiver's contents and do nothing else.
const ACCESSORS: &[&str] = &[
    "as_mut",
    "as_mut_ptr",
    "as_mut_slice",
    "as_ref",
    "at",
    "borrow",
    "borrow_mut",
    "data",
    "deref_mut",
    "expect",
    "get_mut",
    "get_unchecked",
    "get_unchecked_mut",
    "lock",
    "offset",
    "unwrap",
    "write",
];
const ENTRY_METHODS: &[&str] = &["entry", "or_default", "or_insert", "or_insert_with"];

/// The longest expression around a mention that only picks a part of what it names.
#[derive(Clone)]
pub struct Place<'a> {
    pub mention: Node<'a>,
    pub whole: Node<'a>,
    pub fields: Vec<&'a str>,
    pub is_indexed: bool,
    /// It is the value for a key in a map, which it may insert.
    pub is_entry: bool,
}

impl<'a> Node<'a> {
    fn is_pointer(self) -> bool {
        matches!(self.shape(), Shape::Pointer | Shape::Array)
    }

    /// The operand that this expression's memory is reached through.
    fn base(self) -> Option<Self> {
        match (self.kind(), self.name()) {
            (
                Kind::Field
                | Kind::Index
                | Kind::Deref
                | Kind::AddressOf { .. }
                | Kind::MethodCall
                | Kind::Try
                | Kind::Assign,
                _,
            ) => self.child(0),
            (Kind::Cast | Kind::Block, _) => self.last_child(),
            (Kind::If, _) => self.child(1),
            (Kind::Binary, "+" | "-") => self
                .children()
                .find(|operand| operand.is_pointer() || operand.shape() == Shape::Record),
            (Kind::Binary, "<<" | ">>") if !self.is_rust() && self.shape() != Shape::Integer => {
                self.child(0)
            }
            (Kind::Call | Kind::Macro, _) => {
                self.children().find(|argument| argument.may_refer() && argument.root().is_some())
            }
            _ => None,
        }
    }

    /// Whether this value could lead to memory of the caller's.
    pub fn may_refer(self) -> bool {
        let is_number = matches!(self.shape(), Shape::Integer | Shape::Float);
        !is_number && !matches!(self.kind(), Kind::Literal | Kind::Closure { .. })
    }

    /// The variable that this expression starts from.
    pub fn root(self) -> Option<Self> {
        std::iter::successors(Some(self), |node| node.base())
            .last()
            .filter(|root| root.kind() == Kind::Name)
    }

    pub fn place(self) -> Place<'a> {
        let mut place = Place {
            mention: self,
            whole: self,
            fields: Vec::new(),
            is_indexed: false,
            is_entry: false,
        };
        while let Some(outer) =
            place.whole.parent().filter(|outer| outer.base() == Some(place.whole))
        {
            let name = outer.name();
            match outer.kind() {
                Kind::Field => place.fields.push(name),
                Kind::Index => {
                    place.is_indexed = true;
                    place.is_entry |= place.whole.entry().type_name.contains("map<");
                }
                Kind::Binary if outer.is_pointer() => place.is_indexed = true,
                Kind::Cast if outer.is_pointer() || name.starts_with('*') => {}
                Kind::Deref | Kind::AddressOf { .. } => {}
                Kind::MethodCall if ENTRY_METHODS.contains(&name) => place.is_entry = true,
                Kind::MethodCall
                    if ACCESSORS.contains(&name)
                        && (name != "write" || outer.children().len() == 1) =>
                {
                    place.is_indexed |= outer.children().len() > 1 && name != "expect";
                }
                _ => break,
            }
            place.whole = outer;
        }
        place
    }

    /// Whether both are the same expression.
    pub fn is_same_as(self, other: Self) -> bool {
        let is_spelled_alike = self.kind() != Kind::Literal
            || (self.name(), self.text()) == (other.name(), other.text());
        (self.kind(), self.name(), self.entry().binding)
            == (other.kind(), other.name(), other.entry().binding)
            && is_spelled_alike
            && self.children().len() == other.children().len()
            && self.children().zip(other.children()).all(|(left, right)| left.is_same_as(right))
    }

    /// Whether both mention one variable.
    pub fn is_same_variable(self, other: Self) -> bool {
        self.kind() == Kind::Name && self.name() == other.name() && self.local() == other.local()
    }

    /// Whether this mentions the variable that `other` mentions or binds.
    pub fn names(self, other: Self) -> bool {
        self.kind() == Kind::Name
            && if other.kind() == Kind::Name {
                self.is_same_variable(other)
            } else {
                self.binding() == Some(other)
            }
    }

    /// The variable's name as reports give it: for `self` and `this`, with the field.
    pub fn variable_name(self) -> String {
        match (self.name(), self.place().fields.first()) {
            ("self", Some(field)) => format!("self.{field}"),
            ("this", Some(field)) => (*field).to_owned(),
            (name, _) => name.to_owned(),
        }
    }

    /// Which parameter of its function this binding is.
    pub fn parameter_index(self) -> Option<usize> {
        let declare = self.parent()?;
        declare
            .parent()
            .filter(|owner| owner.is_callable())?
            .parameters()
            .position(|other| other == declare)
    }

    /// The value of an integer expression that no input can change.
    pub fn constant(self) -> Option<u64> {
        match self.kind() {
            Kind::Literal => self.name().parse().ok(),
            Kind::Cast if self.shape() != Shape::Float => self.last_child()?.constant(),
            Kind::Name if self.resolved().value.is_some() => self.resolved().value?.try_into().ok(),
            Kind::Name => self.local()?.only_value()?.constant(),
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

    /// The first value of this local binding, if it never gets another.
    pub fn only_value(self) -> Option<Self> {
        let declare = self.parent().filter(|_| self.parameter_index().is_none())?;
        let is_item = declare.parent().is_some_and(|owner| {
            owner.loop_items().is_some() && owner.loop_init() == Some(declare)
        });
        let value = declare.initialiser().filter(|value| value.mentions(self).next().is_none())?;
        let is_fixed = !is_item
            && self.resolved().pattern.is_empty()
            && declare.bindings().count() == 1
            && !self.function().mentions(self).any(Self::may_change);
        is_fixed.then_some(value)
    }

    pub fn parameters(self) -> impl Iterator<Item = Self> {
        self.children().filter(|child| child.kind() == Kind::Declare)
    }

    /// Whether nothing uses this expression's value, but to check it for failure.
    pub fn is_statement(self) -> bool {
        let Some(outer) = self.parent() else { return true };
        self.entry().discarded
            || match (outer.kind(), outer.name()) {
                (Kind::Try | Kind::Cast, _)
                | (Kind::MethodCall, "unwrap" | "expect" | "ok")
                | (Kind::Binary, "," | "<<") => outer.is_statement(),
                (Kind::Declare, _) => outer.bindings().next().is_none(),
                // What ends a block has the block's value; an assignment's is nothing.
                _ => {
                    self.is_rust()
                        && (self.kind() == Kind::Assign
                            || (outer.kind() == Kind::Block
                                && outer
                                    .parent()
                                    .is_some_and(|owner| owner.loop_parts().is_some())))
                }
            }
    }

    /// Whether this code can be skipped, or repeated, when `scope` runs once.
    pub fn is_conditional_in(self, scope: Self) -> bool {
        let between = self.ancestors().take_while(|&outer| outer != scope);
        between.into_iter().any(|outer| match outer.kind() {
            Kind::If | Kind::Match | Kind::Loop(_) | Kind::Closure { .. } | Kind::Attempt => true,
            Kind::Binary => ["&&", "||"].contains(&outer.name()),
            _ => false,
        })
    }
}
