//! Whole numbers as sums of products of atoms.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Neg, Sub};

/// Beyond these a number is a hash, or may wrap around, and no subscript.
const LARGEST_COEFFICIENT: i64 = 1 << 30;
const MOST_TERMS: usize = 24;
const MOST_FACTORS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AtomId(pub(super) u32);

/// How many iterations of the site's loop came before this one.
pub const ITERATION: AtomId = AtomId(0);

/// From each term's sorted factors to its coefficient, which is never zero.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Poly(BTreeMap<Vec<AtomId>, i64>);

impl From<i64> for Poly {
    fn from(value: i64) -> Self {
        Self::of([(Vec::new(), value)])
    }
}

impl From<AtomId> for Poly {
    fn from(atom: AtomId) -> Self {
        Self::of([(vec![atom], 1)])
    }
}

impl Poly {
    fn of(terms: impl IntoIterator<Item = (Vec<AtomId>, i64)>) -> Self {
        let mut sum = BTreeMap::<_, i64>::new();
        for (factors, coefficient) in terms {
            super::effort::spend(1);
            let total = sum.entry(factors).or_default();
            *total = total.saturating_add(coefficient);
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        Self(sum)
    }

    pub fn terms(&self) -> impl Iterator<Item = (&[AtomId], i64)> + Clone {
        self.0.iter().map(|(factors, &coefficient)| (&factors[..], coefficient))
    }

    pub fn atoms(&self) -> impl Iterator<Item = AtomId> {
        self.0.keys().flatten().copied()
    }

    pub fn has(&self, atom: AtomId) -> bool {
        self.atoms().any(|other| other == atom)
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn constant(&self) -> Option<i64> {
        self.atoms().next().is_none().then(|| self.0.values().sum())
    }

    pub fn as_atom(&self) -> Option<AtomId> {
        self.atoms().next().filter(|&atom| *self == atom.into())
    }

    pub(super) fn is_small(&self) -> bool {
        let is_small = |(factors, coefficient): (&[AtomId], i64)| {
            factors.len() <= MOST_FACTORS && coefficient.saturating_abs() <= LARGEST_COEFFICIENT
        };
        self.0.len() <= MOST_TERMS && self.terms().all(is_small)
    }

    /// 1 or -1, if all coefficients have that sign.
    pub fn sign(&self) -> Option<i64> {
        let first = self.0.values().next()?.signum();
        self.0.values().all(|other| other.signum() == first).then_some(first)
    }

    pub fn filtered(&self, keep: impl Fn(&[AtomId], i64) -> bool) -> Self {
        let kept = self.terms().filter(|&(factors, coefficient)| keep(factors, coefficient));
        Self::of(kept.map(|(factors, coefficient)| (factors.to_vec(), coefficient)))
    }

    pub fn terms_with(&self, atom: AtomId) -> Self {
        self.filtered(|factors, _| factors.contains(&atom))
    }

    /// What `atom` is multiplied by, unless that is by itself.
    pub fn coefficient(&self, atom: AtomId) -> Option<Self> {
        self.terms_with(atom).divided_by(&atom.into()).filter(|rest| !rest.has(atom))
    }

    /// The quotient, if the division leaves nothing and the divisor is one term or all of this.
    pub fn divided_by(&self, divisor: &Self) -> Option<Self> {
        let (by_factors, by) = divisor.terms().next()?;
        if divisor.0.len() > 1 {
            let multiple = self.0.get(by_factors)? / by;
            return (divisor * multiple == *self).then(|| multiple.into());
        }
        let divide = |(factors, coefficient): (&[AtomId], i64)| {
            let mut rest = factors.to_vec();
            for factor in by_factors {
                rest.remove(rest.iter().position(|other| other == factor)?);
            }
            (coefficient.checked_rem(by)? == 0).then(|| (rest, coefficient / by))
        };
        self.terms().map(divide).collect::<Option<Vec<_>>>().map(Self::of)
    }

    /// The terms that `divisor` does not divide.
    pub fn modulo(&self, divisor: &Self) -> Self {
        self.filtered(|factors, coefficient| {
            Self::of([(factors.to_vec(), coefficient)]).divided_by(divisor).is_none()
        })
    }

    /// The same claim as `self >= 0`, with the least coefficients.
    pub fn reduced(&self) -> Self {
        fn common(a: i64, b: i64) -> i64 {
            if b == 0 { a.saturating_abs() } else { common(b, a.wrapping_rem(b)) }
        }
        let varying = self.terms().filter(|(factors, _)| !factors.is_empty());
        let divisor = varying.map(|(_, coefficient)| coefficient).fold(0, common).max(1);
        Self::of(self.terms().map(|(factors, by)| (factors.to_vec(), by.div_euclid(divisor))))
    }

    pub fn replaced(&self, value_of: impl Fn(AtomId) -> Option<Self>) -> Self {
        let term = |(factors, coefficient): (&[AtomId], i64)| {
            let values = factors.iter().map(|&atom| value_of(atom).unwrap_or_else(|| atom.into()));
            values.fold(Self::from(coefficient), |product, value| &product * &value)
        };
        self.terms().map(term).fold(Self::default(), |sum, term| &sum + &term)
    }

    pub fn with(&self, atom: AtomId, value: &Self) -> Self {
        self.replaced(|other| (other == atom).then(|| value.clone()))
    }
}

impl Add for &Poly {
    type Output = Poly;

    fn add(self, other: Self) -> Poly {
        Poly::of(self.0.clone().into_iter().chain(other.0.clone()))
    }
}

impl Add<i64> for &Poly {
    type Output = Poly;

    fn add(self, other: i64) -> Poly {
        self + &Poly::from(other)
    }
}

impl Sub for &Poly {
    type Output = Poly;

    fn sub(self, other: Self) -> Poly {
        self.add(&other.neg())
    }
}

impl Neg for &Poly {
    type Output = Poly;

    fn neg(self) -> Poly {
        self * -1
    }
}

impl Mul<i64> for &Poly {
    type Output = Poly;

    fn mul(self, other: i64) -> Poly {
        self * &Poly::from(other)
    }
}

impl Mul for &Poly {
    type Output = Poly;

    fn mul(self, other: Self) -> Poly {
        let pairs = self.terms().flat_map(|left| other.terms().map(move |right| (left, right)));
        Poly::of(pairs.map(|((left, a), (right, b))| {
            let mut factors = [left, right].concat();
            factors.sort_unstable();
            (factors, a.saturating_mul(b))
        }))
    }
}
