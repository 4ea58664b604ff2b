//! What is known of a value: its number, and where its pointers lead.

use std::rc::Rc;

use super::atoms::{Atoms, Variation};
use super::path::{Path, Span, Step};
use super::poly::{AtomId, ITERATION, Poly};
use crate::tree::Node;

/// The part that stands for all elements, and for the items of an iterator.
pub(super) const ELEMENTS: &str = "[]";
const MOST_PATHS: usize = 12;
const DEEPEST_PART: usize = 6;

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Value<'a> {
    pub number: Option<Poly>,
    /// An expression that gives the same just before the loop.
    pub text: Option<Rc<str>>,
    /// What it points to. For a struct, what any part may.
    pub targets: Vec<Path<'a>>,
    /// The shared places whose contents it may have.
    pub copies: Vec<Path<'a>>,
    /// It is just what its only copy holds.
    pub is_exact: bool,
    pub functions: Vec<Node<'a>>,
    pub parts: Vec<Part<'a>>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Part<'a> {
    pub key: &'a str,
    pub value: Rc<Value<'a>>,
    /// Otherwise it may also be what the whole implies.
    pub is_complete: bool,
}

fn key_of<'a>(step: &Step<'a>) -> Option<&'a str> {
    match step {
        Step::Field(name) => Some(name),
        Step::Element(_) | Step::Every | Step::Entry => Some(ELEMENTS),
        Step::Pointee => Some("*"),
        Step::Slice(_) | Step::Within | Step::Beyond => None,
    }
}

pub(super) fn extended<'a>(paths: &[Path<'a>], step: &Step<'a>) -> Vec<Path<'a>> {
    paths.iter().map(|path| path.clone().then(step.clone())).collect()
}

pub(super) fn add_all<T: PartialEq>(list: &mut Vec<T>, more: impl IntoIterator<Item = T>) {
    for item in more {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

/// Adds to a set of paths, which grows vaguer in place of longer once it is full.
pub(super) fn add_paths<'a>(list: &mut Vec<Path<'a>>, more: &[Path<'a>]) {
    let goes_beyond = |path: &Path, at: usize| path.block().len() > at;
    for path in more {
        let is_akin = |known: &Path<'a>| {
            known.root == path.root
                && known.borrow == path.borrow
                && known.origin.map(Node::function) == path.origin.map(Node::function)
        };
        let covers = |known: &Path<'a>| match known.steps.split_last() {
            Some((last @ (Step::Within | Step::Beyond), start)) => {
                path.steps.starts_with(start)
                    && goes_beyond(path, start.len()) == (*last == Step::Beyond)
            }
            _ => false,
        };
        // The elements of the iteration's own memory are not told apart.
        let holds = |known: &Path<'a>| {
            known == path
                || (known.root == path.root
                    && (covers(known) || (path.is_own() && known.has_same_outline(path)))
                    && is_akin(known))
        };
        if list.iter().any(holds) {
            continue;
        }
        let common = |(at, known): (usize, &Path<'a>)| {
            let length = known
                .steps
                .iter()
                .zip(&path.steps)
                .take_while(|(ours, theirs)| ours == theirs)
                .count();
            (is_akin(known) && goes_beyond(known, length) == goes_beyond(path, length))
                .then_some((length, at))
        };
        match list.iter().enumerate().filter(|_| list.len() >= MOST_PATHS).filter_map(common).max()
        {
            Some((length, at)) => {
                list[at] = path.prefix(length).then(if goes_beyond(path, length) {
                    Step::Beyond
                } else {
                    Step::Within
                })
            }
            None => list.push(path.clone()),
        }
    }
}

impl<'a> From<Poly> for Value<'a> {
    fn from(number: Poly) -> Self {
        Self { number: Some(number), ..Self::default() }
    }
}

impl<'a> Value<'a> {
    pub fn pointer(targets: Vec<Path<'a>>) -> Self {
        Self { targets, ..Self::default() }
    }

    pub fn copy_of(path: Path<'a>) -> Self {
        Self { copies: vec![path], is_exact: true, ..Self::default() }
    }

    pub fn of_parts(parts: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        let part = |(key, value)| Part { key, value: Rc::new(value), is_complete: true };
        Self { parts: parts.into_iter().map(part).collect(), ..Self::default() }
    }

    fn leads_nowhere(&self) -> bool {
        self.targets.is_empty() && self.copies.is_empty() && self.functions.is_empty()
    }

    pub fn has_pointers(&self) -> bool {
        !self.leads_nowhere() || self.parts.iter().any(|part| part.value.has_pointers())
    }

    fn is_blank(&self) -> bool {
        self.leads_nowhere()
            && self.parts.is_empty()
            && self.number.is_none()
            && self.text.is_none()
    }

    /// Where it leads if it is a C or C++ pointer.
    pub fn pointees(&self) -> Vec<Path<'a>> {
        let mut all = self.targets.clone();
        add_paths(&mut all, &self.copies.iter().cloned().map(Path::pointee).collect::<Vec<_>>());
        all
    }

    /// Something that may be any part of this.
    pub fn flattened(&self) -> Self {
        if !self.is_affordable() {
            return Self::default();
        }
        let mut all = Self {
            targets: self.targets.clone(),
            copies: extended(&self.copies, &Step::Within),
            functions: self.functions.clone(),
            ..Self::default()
        };
        self.parts.iter().for_each(|part| all.absorb(&part.value.flattened()));
        all
    }

    /// Counts the work on it, and says whether to do that. One step on a deep value can take minutes.
    fn is_affordable(&self) -> bool {
        super::effort::spend(4 * (2 + self.targets.len() + self.copies.len()));
        !super::effort::is_used_up()
    }

    pub fn without_numbers(&self) -> Self {
        if !self.is_affordable() {
            return Self::default();
        }
        let strip =
            |part: &Part<'a>| Part { value: Rc::new(part.value.without_numbers()), ..*part };
        let parts = self.parts.iter().map(strip).collect();
        Self { number: None, text: None, is_exact: false, parts, ..self.clone() }.tidied()
    }

    /// Adds the places that `other` leads to.
    pub fn absorb(&mut self, other: &Self) {
        add_paths(&mut self.targets, &other.targets);
        add_paths(&mut self.copies, &other.copies);
        add_all(&mut self.functions, other.functions.iter().copied());
        self.is_exact = false;
        self.parts.extend(
            other
                .parts
                .iter()
                .filter(|part| self.find(part.key).is_none())
                .cloned()
                .collect::<Vec<_>>(),
        );
    }

    /// This value, which may also lead where `other` does.
    pub fn with(mut self, other: &Self) -> Self {
        if other.has_pointers() {
            self.absorb(other);
        }
        self
    }

    fn find(&self, key: &str) -> Option<&Part<'a>> {
        self.parts.iter().find(|part| part.key == key)
    }

    /// Drops the parts that say nothing, so that equal knowledge compares equal.
    fn tidied(mut self) -> Self {
        let is_plain = self.leads_nowhere();
        self.parts.retain(|part| {
            let is_idle = part.value.is_blank() && (!part.is_complete || is_plain);
            self.is_exact &= !is_idle;
            !is_idle
        });
        self
    }

    pub fn part(&self, step: &Step<'a>) -> Self {
        let copies = extended(&self.copies, step);
        let key = match (key_of(step), step) {
            (Some(key), _) => key,
            (None, Step::Slice(_)) => {
                return Self { copies, number: None, text: None, ..self.clone() };
            }
            (None, _) => {
                let mut all = self.flattened();
                let inner = std::mem::replace(&mut all.copies, copies);
                add_paths(&mut all.copies, &inner);
                return all;
            }
        };
        let targets = if *step == Step::Pointee { Vec::new() } else { self.targets.clone() };
        let implied = Self {
            targets,
            copies,
            functions: self.functions.clone(),
            is_exact: self.is_exact,
            ..Self::default()
        };
        match self.find(key) {
            None => implied,
            Some(part) if part.is_complete => (*part.value).clone(),
            Some(part) => {
                let mut value = part.value.loosened();
                value.absorb(&implied);
                value
            }
        }
    }

    /// This value, as one of several that a place may hold.
    fn loosened(&self) -> Self {
        let mut value = self.without_numbers();
        value.parts.iter_mut().for_each(|part| part.is_complete = false);
        value.tidied()
    }

    /// This value with `new` stored at the end of `steps`, in place of the old if that is certain.
    pub fn stored(
        &self,
        steps: &[Step<'a>],
        new: &Self,
        is_certain: bool,
        joiner: &mut Joiner<'a, '_>,
    ) -> Self {
        let Some((step, rest)) = steps.split_first() else {
            return if is_certain {
                new.clone()
            } else {
                joiner.values(&self.without_numbers(), &new.without_numbers())
            };
        };
        let Some(key) = key_of(step) else {
            if let Step::Slice(_) = step {
                return self.stored(rest, new, false, joiner);
            }
            let mut value = self.loosened();
            value.absorb(&new.flattened());
            return value;
        };
        let is_complete = is_certain || self.find(key).is_some_and(|part| part.is_complete);
        let old = match self.find(key) {
            _ if is_complete => self.part(step),
            part => part.map(|part| (*part.value).clone()).unwrap_or_default(),
        };
        let mut value = Self { number: None, text: None, ..self.clone() };
        let inner = old.stored(rest, new, is_certain, joiner);
        let inner = if inner.depth() > DEEPEST_PART { inner.flattened() } else { inner };
        let part = Part { key, value: Rc::new(inner), is_complete };
        match value.parts.iter_mut().find(|part| part.key == key) {
            Some(known) => *known = part,
            None => value.parts.push(part),
        }
        value.tidied()
    }

    fn depth(&self) -> usize {
        self.parts.iter().map(|part| 1 + part.value.depth()).max().unwrap_or(0)
    }

    /// The number or the pointer `by` further on.
    pub fn shifted(&self, by: &Poly) -> Self {
        let shift = |path: &Path<'a>| {
            let mut path = path.clone();
            match path.steps.last_mut() {
                Some(Step::Element(span)) => {
                    (span.first, span.last) =
                        (&span.first + by, span.last.as_ref().map(|last| last + by));
                    path
                }
                _ if by.is_zero() => path,
                // Arithmetic on the address of a field reaches its neighbours.
                Some(Step::Field(_)) => path.prefix(path.steps.len() - 1).then(Step::Within),
                _ => path.then(Step::Within),
            }
        };
        let number = self.number.as_ref().map(|number| number + by);
        Self { number, targets: self.targets.iter().map(shift).collect(), ..Self::default() }
    }
}

/// Why two values meet.
pub(super) enum Meeting<'m> {
    /// After a choice. The first was taken if `order` ascends.
    Branches { order: Option<&'m (Poly, Poly)>, is_fixed: bool },
    /// At the head of a loop, which made the atoms from this one on.
    Passes { since: AtomId },
}

pub(super) const ANY_BRANCHES: Meeting = Meeting::Branches { order: None, is_fixed: false };

/// Finds a value that stands for either of two.
pub(super) struct Joiner<'a, 'm> {
    pub atoms: &'m mut Atoms<'a>,
    pub meeting: Meeting<'m>,
}

impl<'a> Joiner<'a, '_> {
    /// An unknown number that keeps the part which the site's iteration contributes.
    pub fn drifted(&mut self, number: &Poly) -> Poly {
        let atom = self.atoms.fresh(Variation::Inner);
        &number.terms_with(ITERATION) + &atom.into()
    }

    fn numbers(&mut self, left: &Poly, right: &Poly) -> Poly {
        let row = left.terms_with(ITERATION);
        let common = if row == right.terms_with(ITERATION) { row.clone() } else { Poly::default() };
        match self.meeting {
            _ if left == right => left.clone(),
            Meeting::Passes { since } => {
                let is_free = |atom| {
                    atom >= since
                        && self.atoms[atom].bounds.is_empty()
                        && self.atoms[atom].variation == Variation::Inner
                };
                if common == row && (left - &row).as_atom().is_some_and(is_free) {
                    left.clone()
                } else {
                    self.drifted(&common)
                }
            }
            Meeting::Branches { order: Some((low, high)), .. }
                if (left, right) == (low, high) || (left, right) == (high, low) =>
            {
                self.atoms.extreme(left == low, left, right)
            }
            Meeting::Branches { is_fixed, .. } => {
                if is_fixed && self.atoms.is_fixed(left) && self.atoms.is_fixed(right) {
                    return self.atoms.fresh(Variation::Fixed).into();
                }
                let Some(gap) = (left - right).constant() else {
                    return &common + &self.atoms.fresh(Variation::Computed).into();
                };
                let atom = self.atoms.natural(Variation::Computed);
                self.atoms
                    .change(atom)
                    .bounds
                    .push(&Poly::from(gap.saturating_abs()) - &atom.into());
                &Poly::from(atom) + if gap < 0 { left } else { right }
            }
        }
    }

    fn spans(&mut self, left: &Span, right: &Span) -> Span {
        let first = self.numbers(&left.first, &right.first);
        let length = |span: &Span| span.last.as_ref().map(|last| last - &span.first);
        let last =
            length(left).filter(|_| length(left) == length(right)).map(|length| &first + &length);
        Span { first, last, unit: left.unit.max(right.unit) }
    }

    fn paths(&mut self, left: &[Path<'a>], right: &[Path<'a>]) -> Vec<Path<'a>> {
        let mut all = left.to_vec();
        for path in right {
            let merges = matches!(self.meeting, Meeting::Passes { .. }) || all.len() >= MOST_PATHS;
            let is_like =
                |known: &Path| known.has_same_outline(path) && known.borrow == path.borrow;
            match all.iter().position(is_like) {
                _ if all.contains(path) => {}
                Some(at) if merges => {
                    for (ours, theirs) in all[at].steps.iter_mut().zip(&path.steps) {
                        match (ours, theirs) {
                            (Step::Element(ours), Step::Element(theirs))
                            | (Step::Slice(ours), Step::Slice(theirs)) => {
                                *ours = self.spans(ours, theirs);
                            }
                            (ours, theirs) if ours != theirs => *ours = Step::Every,
                            _ => {}
                        }
                    }
                    // Only the mention that was not kept could show that the place is reached from outside the loop's text.
                    if all[at].origin.map(Node::function) != path.origin.map(Node::function) {
                        all[at].origin =
                            all[at].origin.filter(|_| all[at].is_own()).or(path.origin);
                    }
                }
                _ if all.len() >= MOST_PATHS => add_paths(&mut all, std::slice::from_ref(path)),
                _ => all.push(path.clone()),
            }
        }
        all
    }

    pub fn values(&mut self, left: &Value<'a>, right: &Value<'a>) -> Value<'a> {
        if !left.is_affordable() || left == right {
            return left.clone();
        }
        let mut value = Value {
            number: left
                .number
                .as_ref()
                .zip(right.number.as_ref())
                .map(|(a, b)| self.numbers(a, b)),
            text: left.text.clone().filter(|_| left.text == right.text),
            targets: self.paths(&left.targets, &right.targets),
            copies: self.paths(&left.copies, &right.copies),
            is_exact: left.is_exact && right.is_exact && left.copies == right.copies,
            functions: left.functions.clone(),
            parts: Vec::new(),
        };
        add_all(&mut value.functions, right.functions.iter().copied());
        for part in
            left.parts.iter().chain(right.parts.iter().filter(|part| left.find(part.key).is_none()))
        {
            let (inner, is_complete) = match (left.find(part.key), right.find(part.key)) {
                (Some(a), Some(b)) if a.is_complete == b.is_complete => {
                    (self.values(&a.value, &b.value), a.is_complete)
                }
                (Some(a), Some(b)) => {
                    (self.values(&a.value.loosened(), &b.value.loosened()), false)
                }
                _ => (part.value.loosened(), false),
            };
            value.parts.push(Part { key: part.key, value: Rc::new(inner), is_complete });
        }
        value.tidied()
    }
}
