//! Memory, named by the way to it from a variable.

use super::poly::Poly;
use crate::tree::Node;

/// Longer ways are cut short, so that a walk through a tree has an end.
const MOST_POINTERS: usize = 4;
const MOST_STEPS: usize = 14;
/// The depth of a block that outlives the call which allocates it.
pub(super) const HEAP: u8 = u8::MAX;
/// The field that stands for the length of a container.
pub const SIZE: &str = "#size";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Root<'a> {
    /// A local that outlives the iteration, by its binding.
    Variable(Node<'a>),
    /// By its symbol, or in Rust its name.
    Global(&'a str),
    This,
    /// What this declaration or expression makes within an iteration, at some depth of recursion.
    Own(Node<'a>, u8),
    /// What a pointer of unknown origin leads to.
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Span {
    pub first: Poly,
    /// Absent if it is not known where it ends.
    pub last: Option<Poly>,
    /// The bytes in an element, or 0 if that is not known.
    pub unit: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Step<'a> {
    Field(&'a str),
    Element(Span),
    /// A Rust slice, whose elements are counted from its start.
    Slice(Span),
    /// All elements.
    Every,
    /// The value for a key in a map.
    Entry,
    Pointee,
    /// Some part.
    Within,
    /// Anything that pointers lead to from here. At most its last field follows.
    Beyond,
}

/// What Rust allows through a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Borrow {
    Exclusive,
    Shared,
    /// Through a lock, a cell or an atomic.
    Locked,
    /// Through a raw pointer or a `static mut`, which the compiler does not check.
    Raw,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Path<'a> {
    pub root: Root<'a>,
    pub steps: Vec<Step<'a>>,
    /// The mention of the root that it was reached by.
    pub origin: Option<Node<'a>>,
    pub borrow: Borrow,
}

impl Span {
    pub fn single(index: Poly) -> Self {
        Self { last: Some(index.clone()), first: index, unit: 0 }
    }

    pub fn is_single(&self) -> bool {
        self.last.as_ref() == Some(&self.first)
    }

    pub fn ends(&self) -> impl Iterator<Item = &Poly> {
        [&self.first].into_iter().chain(&self.last)
    }

    /// The same bytes in smaller elements.
    pub fn in_unit(&self, unit: u32) -> Self {
        let factor = i64::from(self.unit.checked_div(unit).unwrap_or(1).max(1));
        let last = self.last.as_ref().map(|last| &(last * factor) + (factor - 1));
        Self { first: &self.first * factor, last, unit }
    }
}

impl Step<'_> {
    pub fn span(&self) -> Option<&Span> {
        match self {
            Self::Element(span) | Self::Slice(span) => Some(span),
            _ => None,
        }
    }

    pub fn follows_pointer(&self) -> bool {
        matches!(self, Self::Pointee | Self::Beyond)
    }

    pub fn is_element(&self) -> bool {
        matches!(self, Self::Element(_) | Self::Slice(_) | Self::Every | Self::Entry)
    }

    /// Whether both are the same but for their subscripts.
    pub fn is_like(&self, other: &Self) -> bool {
        self == other || (self.is_element() && other.is_element())
    }
}

impl<'a> Path<'a> {
    pub fn new(root: Root<'a>) -> Self {
        Self { root, steps: Vec::new(), origin: None, borrow: Borrow::Exclusive }
    }

    pub fn is_own(&self) -> bool {
        matches!(self.root, Root::Own(..))
    }

    pub fn prefix(&self, length: usize) -> Self {
        Self { steps: self.steps[..length].to_vec(), ..*self }
    }

    pub fn lent(self, borrow: Borrow) -> Self {
        Self { borrow, ..self }
    }

    pub fn then(mut self, step: Step<'a>) -> Self {
        let vague = self.steps.iter().position(|step| *step == Step::Beyond);
        let pointers = self.steps.iter().filter(|step| step.follows_pointer()).count();
        let link = self.steps.last().filter(|last| matches!(last, Step::Field(_)));
        let link_at = self
            .steps
            .windows(2)
            .position(|pair| Some(&pair[0]) == link && pair[1] == Step::Pointee);
        let is_rust_link = |name: &str| name.starts_with(char::is_alphabetic) && pointers == 0;
        match (&step, vague) {
            (Step::Field(_), Some(at)) => self.steps.truncate(at + 1),
            (_, Some(at)) => {
                self.steps.truncate(if step.follows_pointer() { at + 1 } else { usize::MAX });
                return self;
            }
            (Step::Pointee, _) if link_at.is_some() || pointers == MOST_POINTERS => {
                self.steps.truncate(link_at.map_or(usize::MAX, |at| at + 1));
                return self.then(Step::Beyond);
            }
            (Step::Pointee | Step::Beyond, _) => {}
            _ if self.steps.last() == Some(&Step::Within) => return self,
            (&Step::Field(name), _) if is_rust_link(name) && self.steps.contains(&step) => {
                let first = self.steps.iter().position(|other| *other == step).unwrap_or(0);
                return self.prefix(first + 1).then(Step::Within);
            }
            // A recursion may halve a slice without end.
            (Step::Slice(_), _)
                if matches!(self.steps[..], [.., Step::Slice(_), Step::Slice(_)]) =>
            {
                return self.then(Step::Within);
            }
            _ if self.steps.len() >= MOST_STEPS && step != Step::Within => {
                return self.then(Step::Within);
            }
            _ => {}
        }
        self.steps.push(step);
        self
    }

    pub fn element(self, index: Poly) -> Self {
        self.then(Step::Element(Span::single(index)))
    }

    /// What the pointer that is stored here points to.
    pub fn pointee(self) -> Self {
        self.then(Step::Pointee).element(Poly::default())
    }

    /// The way to the block that holds this memory: up to and with the last pointer.
    pub fn block(&self) -> &[Step<'a>] {
        &self.steps[..self.steps.iter().rposition(Step::follows_pointer).map_or(0, |at| at + 1)]
    }

    pub fn has_same_place(&self, other: &Self) -> bool {
        self.root == other.root && self.steps == other.steps
    }

    pub fn has_same_outline(&self, other: &Self) -> bool {
        self.steps.len() == other.steps.len() && self.leads_to(other)
    }

    /// Whether `other` starts with this path, but for subscripts.
    pub fn leads_to(&self, other: &Self) -> bool {
        self.root == other.root
            && self.steps.len() <= other.steps.len()
            && self.steps.iter().zip(&other.steps).all(|(ours, theirs)| ours.is_like(theirs))
    }

    /// Whether the two may share a byte for some subscripts, if different pointers lead apart.
    pub fn meets(&self, other: &Self) -> bool {
        if self.root != other.root {
            return false;
        }
        let pointers_from = |at: usize| {
            [self, other].map(|path| path.steps[at..].iter().any(Step::follows_pointer))
        };
        for (at, pair) in self.steps.iter().zip(&other.steps).enumerate() {
            match pair {
                (Step::Beyond, _) | (_, Step::Beyond) => {
                    let fields = self.last_field().zip(other.last_field());
                    return pointers_from(at) == [true; 2]
                        && fields.is_none_or(|(ours, theirs)| ours == theirs);
                }
                (Step::Field(ours), Step::Field(theirs)) if ours != theirs => return false,
                (Step::Field(SIZE), step) | (step, Step::Field(SIZE)) if step.is_element() => {
                    return false;
                }
                (Step::Slice(_), Step::Slice(_)) => {}
                (Step::Slice(_), _) | (_, Step::Slice(_)) => return true,
                (ours, theirs) if ours.is_like(theirs) => {}
                _ => return pointers_from(at)[0] == pointers_from(at)[1],
            }
        }
        pointers_from(self.steps.len().min(other.steps.len())) == [false; 2]
    }

    pub fn last_field(&self) -> Option<&'a str> {
        match self.steps.last() {
            Some(Step::Field(name)) => Some(name),
            _ => None,
        }
    }

    pub fn fields(&self) -> impl Iterator<Item = &'a str> {
        self.steps.iter().filter_map(|step| match step {
            Step::Field(name) if *name != SIZE => Some(*name),
            _ => None,
        })
    }

    /// Whether it is one place, which a store replaces for certain.
    pub(super) fn is_definite(&self) -> bool {
        self.root != Root::Unknown && self.steps.iter().all(|step| matches!(step, Step::Field(_)))
    }

    /// The name of its root.
    pub fn variable(&self) -> &'a str {
        match self.root {
            Root::Variable(binding) | Root::Own(binding, _) => binding.name(),
            Root::This => "this",
            Root::Global(_) | Root::Unknown => self.origin.map_or("", Node::name),
        }
    }

    /// As reports give it: `s->atoms->f`, without the subscripts at its end.
    pub fn text(&self) -> String {
        let mut text =
            if self.root == Root::This { String::new() } else { self.variable().to_owned() };
        let is_reference = matches!(self.root, Root::Variable(binding) if binding.shape() == crate::tree::Shape::Reference);
        let mut pending = "";
        for (at, step) in self.steps.iter().enumerate() {
            pending = match step {
                Step::Field(SIZE) => break,
                Step::Field(name) => {
                    text += if text.is_empty() {
                        ""
                    } else if pending.is_empty() {
                        "."
                    } else {
                        pending
                    };
                    text += name;
                    ""
                }
                Step::Pointee if (at == 0 && is_reference) || !pending.is_empty() => pending,
                Step::Pointee | Step::Beyond => "->",
                Step::Element(span)
                    if span.first.is_zero() && at > 0 && self.steps[at - 1] == Step::Pointee =>
                {
                    pending
                }
                Step::Within => pending,
                _ => "[…].",
            };
        }
        text
    }
}
