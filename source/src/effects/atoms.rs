//! The unknowns that subscripts are made of, and what can be proven about them.

use std::ops::Index;
use std::rc::Rc;

use super::poly::{AtomId, ITERATION, Poly};
use crate::tree::Node;

/// How many substitutions one question may try.
const FUEL: u32 = 400;
const MOST_LIMITS: usize = 4;
const DEEPEST_PROOF: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variation {
    /// The same in every iteration of the site.
    Fixed,
    Iteration,
    /// It moves with a loop inside the iteration.
    Inner,
    /// Read from memory that the site does not change, as from an index array.
    Loaded,
    Computed,
}

#[derive(Debug, Clone)]
pub struct Atom<'a> {
    pub variation: Variation,
    /// An expression for it: if it is fixed, one that can stand just before the loop.
    pub text: Option<Rc<str>>,
    /// Of a named constant.
    pub value: Option<i64>,
    /// None of these is negative.
    pub bounds: Vec<Poly>,
    /// Its type is not the one in which subscripts are computed.
    pub needs_cast: bool,
    /// The variable of the loop's body that `text` names.
    pub binding: Option<Node<'a>>,
    /// The same number in terms of such a variable.
    pub alias: Option<Poly>,
}

/// What holds at some point of an iteration.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Fact {
    NotNegative(Poly),
    NotZero(Poly),
    /// A condition that is the same in every iteration has this value.
    Condition(Rc<str>, bool),
}

/// A bound on a number, which holds if nothing in `provided` is negative.
#[derive(Debug, Clone, PartialEq)]
pub struct Limit {
    pub value: Poly,
    pub provided: Vec<Poly>,
}

#[derive(Debug, Clone)]
pub struct Atoms<'a>(Vec<Atom<'a>>);

impl<'a> Index<AtomId> for Atoms<'a> {
    type Output = Atom<'a>;

    fn index(&self, atom: AtomId) -> &Atom<'a> {
        &self.0[atom.0 as usize]
    }
}

impl Default for Atoms<'_> {
    fn default() -> Self {
        let mut atoms = Self(Vec::new());
        atoms.natural(Variation::Iteration);
        atoms
    }
}

impl<'a> Atoms<'a> {
    pub(super) fn next(&self) -> AtomId {
        AtomId(self.0.len() as u32)
    }

    pub(super) fn fresh(&mut self, variation: Variation) -> AtomId {
        let (text, value, bounds, needs_cast, binding, alias) = Default::default();
        self.0.push(Atom { variation, text, value, bounds, needs_cast, binding, alias });
        AtomId(self.0.len() as u32 - 1)
    }

    /// A fresh atom that is not negative.
    pub(super) fn natural(&mut self, variation: Variation) -> AtomId {
        let atom = self.fresh(variation);
        self.change(atom).bounds.push(atom.into());
        atom
    }

    pub(super) fn change(&mut self, atom: AtomId) -> &mut Atom<'a> {
        &mut self.0[atom.0 as usize]
    }

    /// The lesser or the greater of two numbers.
    pub(super) fn extreme(&mut self, is_least: bool, left: &Poly, right: &Poly) -> Poly {
        let is_fixed = self.is_fixed(left) && self.is_fixed(right);
        let atom = self.fresh(if is_fixed { Variation::Fixed } else { Variation::Computed });
        let sign = if is_least { 1 } else { -1 };
        self.change(atom).bounds = [left, right].map(|side| &(side - &atom.into()) * sign).into();
        atom.into()
    }

    pub fn is_fixed(&self, number: &Poly) -> bool {
        number.atoms().all(|atom| self[atom].variation == Variation::Fixed)
    }

    /// With named constants put in.
    pub fn evaluated(&self, number: &Poly) -> Poly {
        number.replaced(|atom| self[atom].value.map(Poly::from))
    }

    /// What `number` is at most, with one occurrence of `atom` fewer, for each bound on that.
    fn without(&self, number: &Poly, atom: AtomId, facts: &[Fact]) -> Vec<(Poly, Poly)> {
        let Some(coefficient) = number.coefficient(atom) else { return Vec::new() };
        super::effort::spend(facts.len() / 4);
        let known = facts.iter().rev().filter_map(|fact| match fact {
            Fact::NotNegative(bound) => Some(bound),
            _ => None,
        });
        let substitute = |bound: &Poly| {
            let bound = bound.reduced();
            let multiple = (-&coefficient).divided_by(&bound.coefficient(atom)?)?;
            (multiple.sign() != Some(-1)).then(|| (number + &(&bound * &multiple), multiple))
        };
        self[atom]
            .bounds
            .iter()
            .chain(known)
            .filter(|bound| bound.has(atom))
            .filter_map(substitute)
            .collect()
    }

    /// Upper bounds on `number` in which only the iteration varies.
    pub fn highs(&self, number: &Poly, facts: &[Fact]) -> Vec<Limit> {
        let is_kept = |atom: &AtomId| self[*atom].variation <= Variation::Iteration;
        self.limits(number, facts, is_kept)
    }

    pub fn lows(&self, number: &Poly, facts: &[Fact]) -> Vec<Limit> {
        negated(self.highs(&-number, facts))
    }

    /// Upper bounds on `number` over all iterations.
    pub fn overall_highs(&self, number: &Poly, facts: &[Fact]) -> Vec<Limit> {
        self.limits(number, facts, |atom| self[*atom].variation == Variation::Fixed)
    }

    pub fn overall_lows(&self, number: &Poly, facts: &[Fact]) -> Vec<Limit> {
        negated(self.overall_highs(&-number, facts))
    }

    fn limits(
        &self,
        number: &Poly,
        facts: &[Fact],
        is_kept: impl Fn(&AtomId) -> bool,
    ) -> Vec<Limit> {
        let mut pending = vec![(Limit { value: number.clone(), provided: Vec::new() }, 0)];
        let (mut found, mut fuel) = (Vec::new(), FUEL);
        while let Some((limit, depth)) =
            pending.pop().filter(|_| found.len() < MOST_LIMITS && fuel > 0)
        {
            fuel -= 1;
            let varying = limit.value.atoms().filter(|atom| !is_kept(atom));
            // The iteration goes last, since the bounds of the others may hold it.
            let Some(atom) = varying.max_by_key(|&atom| (atom != ITERATION, atom)) else {
                if !found.contains(&limit) {
                    found.push(limit);
                }
                continue;
            };
            for (value, multiple) in self.without(&limit.value, atom, facts).into_iter().rev() {
                let mut provided = limit.provided.clone();
                let is_known = self.proves(&multiple, facts);
                if depth < 2 * DEEPEST_PROOF && (is_known || self.is_fixed(&multiple)) {
                    provided.extend((!is_known).then_some(multiple));
                    pending.push((Limit { value, provided }, depth + 1));
                }
            }
        }
        found
    }

    /// Whether `number` cannot be negative.
    pub fn proves(&self, number: &Poly, facts: &[Fact]) -> bool {
        (0..=DEEPEST_PROOF)
            .step_by(2)
            .any(|depth| self.refutes(&-number, facts, depth, &mut { FUEL }))
    }

    /// Whether `number` cannot be above zero.
    fn refutes(&self, number: &Poly, facts: &[Fact], depth: usize, fuel: &mut u32) -> bool {
        if let Some(value) = self.evaluated(number).constant() {
            return value <= 0;
        }
        if depth == 0 || *fuel == 0 {
            return false;
        }
        *fuel -= 1;
        let mut atoms: Vec<_> = number.atoms().collect();
        atoms.sort_unstable();
        atoms.dedup();
        let mut steps = atoms.into_iter().rev().flat_map(|atom| self.without(number, atom, facts));
        steps.any(|(rest, multiple)| {
            self.refutes(&-&multiple, facts, depth - 1, fuel)
                && self.refutes(&rest, facts, depth - 1, fuel)
        })
    }
}

fn negated(limits: Vec<Limit>) -> Vec<Limit> {
    limits.into_iter().map(|limit| Limit { value: -&limit.value, ..limit }).collect()
}
