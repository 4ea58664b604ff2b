//! What is known at one point of an iteration.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Written;
use super::atoms::{Atoms, Fact};
use super::path::{HEAP, Path, Root, Span, Step};
use super::poly::{AtomId, Poly};
use super::value::{Joiner, Meeting, Value};

const MOST_WRITES: usize = 256;

#[derive(Clone, Default)]
pub(super) struct State<'a> {
    pub is_live: bool,
    pub store: FxHashMap<Root<'a>, Rc<Value<'a>>>,
    pub facts: Rc<Vec<Fact>>,
    /// The shared places that this iteration has written on every way here.
    pub writes: Rc<Vec<(Path<'a>, Written)>>,
}

fn initial(root: Root<'_>) -> Value<'_> {
    if matches!(root, Root::Own(..)) { Value::default() } else { Value::copy_of(Path::new(root)) }
}

impl<'a> State<'a> {
    pub fn peek(&self, path: &Path<'a>) -> Value<'a> {
        let Some(whole) = self.store.get(&path.root) else {
            return if path.is_own() { Value::default() } else { Value::copy_of(path.clone()) };
        };
        let mut value = match path.steps.split_first() {
            Some((first, rest)) => {
                rest.iter().fold(whole.part(first), |value, step| value.part(step))
            }
            None => (**whole).clone(),
        };
        for copy in
            value.copies.iter_mut().filter(|copy| copy.root == path.root && copy.origin.is_none())
        {
            (copy.origin, copy.borrow) = (path.origin, path.borrow);
        }
        value
    }

    pub fn set(
        &mut self,
        path: &Path<'a>,
        value: &Value<'a>,
        is_certain: bool,
        joiner: &mut Joiner<'a, '_>,
    ) {
        let is_certain = is_certain && path.is_definite();
        let known = self.store.get(&path.root);
        if known.is_none() && !is_certain && !value.has_pointers() {
            return;
        }
        let whole = known.cloned().unwrap_or_else(|| Rc::new(initial(path.root)));
        self.store.insert(path.root, Rc::new(whole.stored(&path.steps, value, is_certain, joiner)));
    }

    pub fn learn(&mut self, fact: Fact) {
        if !self.facts.contains(&fact) {
            Rc::make_mut(&mut self.facts).push(fact);
        }
    }

    pub fn note_write(&mut self, path: &Path<'a>, written: Written) {
        let is_known =
            |(known, how): &(Path, Written)| known.has_same_place(path) && *how >= written;
        if self.writes.len() < MOST_WRITES && !self.writes.iter().any(is_known) {
            Rc::make_mut(&mut self.writes).push((path.clone(), written));
        }
    }

    pub fn was_written(&self, path: &Path<'a>, is_read: bool, atoms: &Atoms<'a>) -> Written {
        super::effort::spend(self.writes.len() / 4);
        let holds = |outer: &Span, inner: &Span| {
            let unit = outer.unit.min(inner.unit);
            let (outer, inner) = (outer.in_unit(unit), inner.in_unit(unit));
            outer.last.as_ref().zip(inner.last.as_ref()).is_some_and(|(end, last)| {
                // One element holds another only if their subscripts are alike, which needs no proof.
                let holds = |gap: Poly| match outer.is_single() {
                    true => atoms.evaluated(&gap).constant().is_some_and(|gap| gap >= 0),
                    false => atoms.proves(&gap, &self.facts),
                };
                super::effort::spend(4);
                holds(&inner.first - &outer.first) && holds(end - last)
            })
        };
        let covers = |write: &Path<'a>| {
            let is_all = is_read
                && write.steps.last() == Some(&Step::Every)
                && write.steps.len() == path.steps.len() + 1;
            (write.steps.len() <= path.steps.len() || is_all)
                && write.steps.iter().zip(&path.steps).all(|pair| match pair {
                    (Step::Every, step) => step.is_element(),
                    (Step::Element(outer), Step::Element(inner)) => holds(outer, inner),
                    (Step::Within | Step::Beyond | Step::Entry, _) => false,
                    (ours, theirs) => ours == theirs,
                })
        };
        let judge = |(write, how): &(Path<'a>, Written)| match () {
            () if covers(write) => *how,
            () if write.steps.iter().any(|step| !matches!(step, Step::Field(_))) => Written::Likely,
            () => Written::No,
        };
        self.writes
            .iter()
            .filter(|(write, _)| {
                write.meets(path)
                    && (write.last_field() != Some(super::SIZE) || write.has_same_place(path))
            })
            .map(judge)
            .max()
            .unwrap_or(Written::No)
    }

    /// Adds what a whole loop wrote, given what one pass did. `last` is the position of its last pass.
    pub fn sweep(
        &mut self,
        pass: &Self,
        position: AtomId,
        since: AtomId,
        last: Option<&Poly>,
        atoms: &Atoms<'a>,
    ) {
        let has_run = last.is_some_and(|last| atoms.proves(last, &self.facts));
        for (write, how) in pass.writes.iter() {
            let (mut path, mut sweeps) = (write.clone(), 0);
            for step in &mut path.steps {
                let (Step::Element(span), Some(last)) = (step, last) else { continue };
                let Some(end) = span
                    .last
                    .as_ref()
                    .filter(|end| end.terms_with(position) == span.first.terms_with(position))
                else {
                    continue;
                };
                if span.first.coefficient(position) == Some(&(end - &span.first) + 1) {
                    (span.last, span.first) = (
                        Some(end.with(position, last)),
                        span.first.with(position, &Poly::default()),
                    );
                    sweeps += 1;
                }
            }
            let ends = path.steps.iter().filter_map(Step::span).flat_map(Span::ends);
            let is_settled =
                ends.flat_map(Poly::atoms).all(|atom| atom < since || atoms.is_fixed(&atom.into()));
            let is_sure = is_settled && (sweeps == 1 || (sweeps == 0 && has_run));
            self.note_write(&path, if is_sure { *how } else { Written::Likely });
        }
    }

    pub fn joined(mut self, other: Self, joiner: &mut Joiner<'a, '_>) -> Self {
        if !self.is_live || !other.is_live {
            return if self.is_live { self } else { other };
        }
        self.join_stores(&other, joiner);
        if !Rc::ptr_eq(&self.facts, &other.facts) {
            Rc::make_mut(&mut self.facts).retain(|fact| other.facts.contains(fact));
        }
        if !Rc::ptr_eq(&self.writes, &other.writes) {
            let (ours, theirs) = (std::mem::take(&mut self.writes), &other.writes);
            for (one, others) in [(&ours, theirs), (theirs, &ours)] {
                for (path, how) in one.iter() {
                    let alike = others.iter().filter(|(known, _)| known.has_same_outline(path));
                    let both = alike.map(|(known, other)| {
                        if known.has_same_place(path) { *other } else { Written::Likely }
                    });
                    both.max().into_iter().for_each(|both| self.note_write(path, both.min(*how)));
                }
            }
        }
        self
    }

    /// Says whether anything changed.
    pub fn join_stores(&mut self, other: &Self, joiner: &mut Joiner<'a, '_>) -> bool {
        super::effort::spend(self.store.len() / 2);
        let is_loop = matches!(joiner.meeting, Meeting::Passes { .. });
        let mut has_changed = false;
        for (root, ours) in &mut self.store {
            let theirs = match other.store.get(root) {
                Some(theirs) if Rc::ptr_eq(ours, theirs) => continue,
                None if matches!(root, Root::Own(..)) => continue,
                theirs => theirs.cloned().unwrap_or_else(|| Rc::new(initial(*root))),
            };
            let joined = joiner.values(ours, &theirs);
            has_changed |= joined != **ours;
            *ours = Rc::new(joined);
        }
        for (&root, theirs) in &other.store {
            let value = match root {
                _ if self.store.contains_key(&root) => continue,
                // Only a block can be reached again in the next pass.
                Root::Own(_, depth) if is_loop && (depth != HEAP || !theirs.has_pointers()) => {
                    continue;
                }
                Root::Own(..) => theirs.clone(),
                _ => Rc::new(joiner.values(&initial(root), theirs)),
            };
            has_changed |= value.has_pointers()
                && (matches!(root, Root::Own(..))
                    || theirs.flattened().targets.len() + theirs.functions.len() > 0);
            self.store.insert(root, value);
        }
        has_changed
    }
}
