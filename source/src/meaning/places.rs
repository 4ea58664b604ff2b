//! Expressions that stand for memory, and where a pointer or a reference came from.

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
const MAX_ALIASES: usize = 8;
const ENTRY_METHODS: &[&str] = &["entry", "or_default", "or_insert", "or_insert_with"];

/// The longest expression around a mention that only picks a part of what it names.
#[derive(Clone)]
pub(crate) struct Place<'a> {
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
    pub(crate) fn may_refer(self) -> bool {
        let is_number = matches!(self.shape(), Shape::Integer | Shape::Float);
        !is_number && !matches!(self.kind(), Kind::Literal | Kind::Closure { .. })
    }

    /// The variable that this expression starts from.
    pub(crate) fn root(self) -> Option<Self> {
        std::iter::successors(Some(self), |node| node.base())
            .last()
            .filter(|root| root.kind() == Kind::Name)
    }

    pub(crate) fn place(self) -> Place<'a> {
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
    pub(crate) fn is_same_as(self, other: Self) -> bool {
        let is_spelled_alike = self.kind() != Kind::Literal
            || (self.name(), self.text()) == (other.name(), other.text());
        (self.kind(), self.name(), self.entry().binding)
            == (other.kind(), other.name(), other.entry().binding)
            && is_spelled_alike
            && self.children().len() == other.children().len()
            && self.children().zip(other.children()).all(|(left, right)| left.is_same_as(right))
    }

    /// Whether both mention one variable.
    pub(crate) fn is_same_variable(self, other: Self) -> bool {
        self.kind() == Kind::Name && self.name() == other.name() && self.local() == other.local()
    }

    /// The mention that this binding gets its first value from.
    pub(crate) fn declared_from(self) -> Option<Self> {
        let declare = self.parent()?;
        let owner = declare.parent();
        let value = match owner.map(Node::kind) {
            _ if declare.initialiser().is_some() => declare.initialiser(),
            Some(Kind::Arm) => owner?.parent()?.child(0),
            Some(Kind::Closure { .. }) => owner?
                .parent()
                .filter(|call| matches!(call.kind(), Kind::Call | Kind::MethodCall))?
                .child(0),
            _ => None,
        }?;
        // Each name in a pattern goes with one of the iterators that are zipped.
        let mut links: Vec<_> = std::iter::successors(Some(value), |link| {
            link.child(0).filter(|_| link.kind() == Kind::MethodCall)
        })
        .collect();
        links.reverse();
        let mut sources = if value.name() == "tuple" {
            value.children().map(Node::root).collect()
        } else {
            vec![value.root()]
        };
        for link in links {
            match link.name() {
                "zip" => sources.push(link.child(1).and_then(Node::root)),
                "enumerate" => sources.insert(0, None),
                _ => {}
            }
        }
        let index = declare.bindings().position(|binding| binding == self)?;
        if sources.len() == declare.bindings().count() {
            sources[index]
        } else {
            sources.into_iter().flatten().next()
        }
    }

    /// The mention that the local variable mentioned here got its value from.
    pub(crate) fn derived_from(self) -> Option<Self> {
        let binding = self.local().filter(|binding| binding.may_refer())?;
        let assignments = binding.callable()?.mentions(binding).filter_map(Node::assignment);
        let mut values: Vec<_> = assignments
            .filter(|found| found.name().is_empty())
            .filter_map(|found| found.child(1)?.root())
            .collect();
        values.retain(|value| value.local() != Some(binding));
        let latest = values.iter().rfind(|value| value.start() < self.start()).copied();
        latest.or_else(|| binding.declared_from()).or(values.first().copied())
    }

    /// The variable that this one plainly points into, perhaps itself, and the fields on the way.
    pub(crate) fn pointee(self) -> (Self, Vec<&'a str>) {
        let (mut mention, mut fields) = (self, Vec::new());
        for _ in 0..MAX_ALIASES {
            let Some(origin) =
                mention.derived_from().or_else(|| mention.binding()?.declared_from())
            else {
                break;
            };
            let Place { whole, fields: picked, .. } = origin.place();
            let is_whole_value = whole
                .parent()
                .is_some_and(|outer| matches!(outer.kind(), Kind::Declare | Kind::Assign));
            let is_loaded = matches!(whole.kind(), Kind::Field | Kind::Index | Kind::Deref)
                && whole.shape() != Shape::Array;
            let points = matches!(whole.kind(), Kind::AddressOf { .. } | Kind::Cast)
                || mention.binding().is_some_and(|bound| {
                    bound.shape() == Shape::Reference
                        || (bound.shape() == Shape::Pointer && !is_loaded)
                });
            if !(is_whole_value && points) {
                break;
            }
            fields.splice(..0, picked);
            mention = origin;
        }
        (mention, fields)
    }

    /// Which argument of a call of its function this mention stands for. A receiver is the first.
    pub(crate) fn parameter_index(self) -> Option<usize> {
        if self.name() == "this" {
            return Some(0);
        }
        let declare = self.local()?.parent()?;
        let owner = declare
            .parent()
            .filter(|owner| owner.is_callable() && declare.initialiser().is_none())?;
        let index = owner.parameters().position(|parameter| parameter == declare)?;
        Some(index + usize::from(owner.has_unnamed_receiver()))
    }

    pub(crate) fn parameters(self) -> impl Iterator<Item = Self> {
        self.children().filter(|child| child.kind() == Kind::Declare)
    }

    /// A C++ method, or a closure, which its calls name before the arguments.
    pub(crate) fn has_unnamed_receiver(self) -> bool {
        self.kind() != Kind::Function || self.shape() == Shape::Record
    }

    /// Whether nothing uses this expression's value, but to check it for failure.
    pub(crate) fn is_statement(self) -> bool {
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
    pub(crate) fn is_conditional_in(self, scope: Self) -> bool {
        let between = self.ancestors().take_while(|&outer| outer != scope);
        between.into_iter().any(|outer| match outer.kind() {
            Kind::If | Kind::Match | Kind::Loop(_) | Kind::Closure { .. } => true,
            Kind::Binary => ["&&", "||"].contains(&outer.name()),
            _ => false,
        })
    }
}
