//! Whether two iterations can pick the same element.
//!
//! A subscript is a polynomial in the iteration's number and other atoms. Two are apart if each
//! iteration keeps within a window that is no wider than its stride, or if their whole ranges do not
//! meet. A flat subscript is also tried as a row and a column. What is left over and is the same in
//! every iteration can be tested before the loop.

use advisor_results::advise::{AssumptionKind, DoubtCause};
use advisor_source::effects::{
    Access, AtomId, Atoms, Fact, ITERATION, Limit, Poly, Span, Step, Variation,
};

use crate::Analysis;

/// None of these may be negative.
pub(crate) type Conditions = Vec<Poly>;
const MOST_ALTERNATIVES: usize = 3;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Apart {
    Proven,
    /// If any of these holds.
    Guarded(Vec<Conditions>),
    Assumed(AssumptionKind),
    No(DoubtCause),
}

/// One subscript of an access, with what is known where it is used.
#[derive(Clone)]
pub(crate) struct Side<'s> {
    pub first: Poly,
    pub last: Option<Poly>,
    pub facts: &'s [Fact],
}

struct Dimension<'s> {
    sides: [Side<'s>; 2],
    /// Under which it is one.
    provided: Conditions,
}

impl Side<'_> {
    pub fn of<'s>(span: &Span, access: &'s Access) -> Side<'s> {
        Side { first: span.first.clone(), last: span.last.clone(), facts: &access.at.facts }
    }

    pub fn map(&self, change: impl Fn(&Poly) -> Poly) -> Self {
        Self { first: change(&self.first), last: self.last.as_ref().map(change), facts: self.facts }
    }

    fn single(&self) -> Option<&Poly> {
        self.last.as_ref().filter(|last| **last == self.first)
    }

    pub fn lows(&self, atoms: &Atoms) -> Vec<Limit> {
        atoms.overall_lows(&self.first, self.facts)
    }

    pub fn highs(&self, atoms: &Atoms) -> Vec<Limit> {
        self.last.as_ref().map(|last| atoms.overall_highs(last, self.facts)).unwrap_or_default()
    }

    /// How far it may move from one iteration to the next.
    pub fn strides(&self, atoms: &Atoms) -> Vec<Poly> {
        let lows = atoms.lows(&self.first, self.facts).into_iter().map(|low| low.value);
        let strides = [self.first.clone()]
            .into_iter()
            .chain(lows)
            .filter_map(|start| start.coefficient(ITERATION));
        let mut strides: Vec<_> =
            strides.filter(|stride| !stride.is_zero() && atoms.is_fixed(stride)).collect();
        strides.dedup();
        strides
    }
}

/// The ways in which `high` may be less than `room` beyond `low`.
pub(crate) fn closer_than(room: &Poly, highs: &[Limit], lows: &[Limit]) -> Vec<Conditions> {
    let pairs = highs.iter().flat_map(|high| lows.iter().map(move |low| (high, low)));
    pairs
        .map(|(high, low)| {
            [&[&(room - &(&high.value - &low.value)) + -1][..], &high.provided, &low.provided]
                .concat()
        })
        .collect()
}

pub(crate) fn both(left: &[Conditions], right: &[Conditions]) -> Vec<Conditions> {
    left.iter()
        .flat_map(|ours| right.iter().map(move |theirs| [&ours[..], theirs].concat()))
        .collect()
}

/// `w * h <= w`, which holds only for a single row.
fn is_degenerate(condition: &Poly) -> bool {
    let [less, more] =
        [-1, 1].map(|sign| condition.filtered(|factors, by| by * sign > 0 && !factors.is_empty()));
    more.terms().count() == 1
        && less.divided_by(&more).is_some_and(|rest| rest.constant().is_none())
}

fn fit_in(room: &Poly, [a, b]: &[Side; 2], atoms: &Atoms) -> Vec<Conditions> {
    both(
        &closer_than(room, &a.highs(atoms), &b.lows(atoms)),
        &closer_than(room, &b.highs(atoms), &a.lows(atoms)),
    )
}

impl<'s> Dimension<'s> {
    /// Itself, and the rows and columns that it may be made of.
    fn unflattened(self, atoms: &Atoms) -> Vec<Self> {
        let varying = |side: &Side| {
            side.first
                .atoms()
                .filter(|&atom| atoms[atom].variation != Variation::Fixed)
                .filter_map(|atom| side.first.coefficient(atom))
                .collect::<Vec<_>>()
        };
        let widths =
            self.sides.iter().flat_map(varying).filter_map(|width| Some(&width * width.sign()?));
        let mut widths: Vec<_> = widths
            .filter(|width| {
                atoms.is_fixed(width) && width.terms().count() == 1 && width.constant() != Some(1)
            })
            .collect();
        widths.sort();
        widths.dedup();
        let mut all = Vec::new();
        for width in widths {
            let columns = self.sides.clone().map(|side| side.map(|end| end.modulo(&width)));
            let rows = self.sides.clone().map(|side| {
                side.map(|end| (end - &end.modulo(&width)).divided_by(&width).unwrap_or_default())
            });
            if rows.iter().all(|row| row.single().is_some()) {
                for provided in fit_in(&width, &columns, atoms).into_iter().take(2) {
                    all.extend(
                        [&rows, &columns]
                            .map(|sides| Self { sides: sides.clone(), provided: provided.clone() }),
                    );
                }
            }
        }
        all.insert(0, self);
        all
    }

    /// `a[i]` for all `i` but `p`, and `a[p]`; or `a[2 * i]` and `a[2 * i + 3]`.
    fn never_meets(&self, atoms: &Atoms) -> bool {
        let [Some(a), Some(b)] = [0, 1].map(|at| self.sides[at].single()) else { return false };
        let gap = a - b;
        let is_excluded = |side: &Side| {
            side.facts
                .iter()
                .any(|fact| [&gap, &-&gap].iter().any(|gap| *fact == Fact::NotZero((*gap).clone())))
        };
        let steps = a
            .terms()
            .chain(b.terms())
            .filter(|(factors, _)| !factors.is_empty())
            .map(|(_, by)| by.abs());
        let step = steps.clone().min().filter(|step| steps.clone().all(|other| other % step == 0));
        let offset = gap.filtered(|factors, _| factors.is_empty()).constant().unwrap_or(0);
        (atoms.is_fixed(b) && is_excluded(&self.sides[0]))
            || (atoms.is_fixed(a) && is_excluded(&self.sides[1]))
            || step.is_some_and(|step| offset % step != 0)
    }

    fn ranges_apart(&self, atoms: &Atoms) -> Vec<Conditions> {
        let [a, b] = &self.sides;
        let start = |side: &Side| {
            side.first.filtered(|factors, _| {
                !factors.is_empty()
                    && factors.iter().all(|&atom| atoms[atom].variation <= Variation::Iteration)
            })
        };
        match () {
            () if self.never_meets(atoms) => vec![Vec::new()],
            // They could only be apart in a loop of a few iterations.
            () if a.first.has(ITERATION)
                && start(a) == start(b)
                && a.highs(atoms).iter().all(|high| high.value.constant().is_none()) =>
            {
                Vec::new()
            }
            () => [(a, b), (b, a)]
                .iter()
                .flat_map(|(lower, upper)| {
                    closer_than(&Poly::default(), &lower.highs(atoms), &upper.lows(atoms))
                })
                .collect(),
        }
    }

    fn windows(&self, atoms: &Atoms) -> Vec<Conditions> {
        let fit = |stride: Poly| {
            let offsets =
                self.sides.clone().map(|side| side.map(|end| end - &(&stride * &ITERATION.into())));
            fit_in(&(&stride * stride.sign().unwrap_or(1)), &offsets, atoms)
        };
        self.sides[0].strides(atoms).into_iter().flat_map(fit).collect()
    }

    /// `m[i][j]` and `m[j][i]`, where `j` keeps to one side of `i`.
    fn mirrors(&self, other: &Self, atoms: &Atoms) -> Option<Conditions> {
        let [row, column] = [self.sides[0].single()?, other.sides[0].single()?];
        let [their_column, their_row] = [self.sides[1].single()?, other.sides[1].single()?];
        let is_counted = row == their_row
            && atoms.is_fixed(&(row - &row.terms_with(ITERATION)))
            && row.coefficient(ITERATION)?.constant()? != 0;
        let keeps_to = |sign: i64| {
            atoms.proves(&(&(column - row) * sign), self.sides[0].facts)
                && atoms.proves(&(&(their_column - row) * sign), self.sides[1].facts)
        };
        (is_counted && (keeps_to(1) || keeps_to(-1)))
            .then(|| [&self.provided[..], &other.provided].concat())
    }
}

/// The subscripts that stand at the same place in two paths, in the same unit.
fn dimensions<'s>(a: &'s Access, b: &'s Access) -> Vec<Dimension<'s>> {
    let mut found = Vec::new();
    for (ours, theirs) in a.path.steps.iter().zip(&b.path.steps) {
        if let (Some(left), Some(right)) = (ours.span(), theirs.span()) {
            let unit = if left.unit == right.unit || left.unit.min(right.unit) == 0 {
                0
            } else if left.unit.max(right.unit) % left.unit.min(right.unit) == 0 {
                left.unit.min(right.unit)
            } else {
                1
            };
            found.push(Dimension {
                sides: [Side::of(&left.in_unit(unit), a), Side::of(&right.in_unit(unit), b)],
                provided: Vec::new(),
            });
            // What follows is counted from different starts.
            if unit != 0
                || ((matches!(ours, Step::Slice(_)) || matches!(theirs, Step::Slice(_)))
                    && (ours != theirs || left.first.atoms().next().is_some()))
            {
                break;
            }
        } else if !ours.is_like(theirs) || *ours == Step::Entry || *theirs == Step::Entry {
            break;
        }
    }
    found
}

impl<'a> Analysis<'a> {
    /// Drops what is proven, and the alternatives that cannot hold. `None` stands for one that cannot be tested.
    pub(crate) fn simplified(
        &self,
        alternatives: Vec<Conditions>,
        facts: [&[Fact]; 2],
    ) -> Vec<Option<Conditions>> {
        let atoms = &self.effects.atoms;
        let proves = |condition: &Poly| facts.iter().any(|facts| atoms.proves(condition, facts));
        let mut found = Vec::new();
        for mut conditions in alternatives {
            conditions = conditions
                .iter()
                .filter(|condition| !proves(condition))
                .map(Poly::reduced)
                .collect();
            conditions.sort();
            conditions.dedup();
            let is_testable =
                conditions.iter().flat_map(Poly::atoms).all(|atom| atoms[atom].text.is_some());
            let is_possible = !conditions
                .iter()
                .any(|condition| is_degenerate(condition) || proves(&(&-condition + -1)));
            let alternative = is_testable.then_some(conditions);
            if alternative.as_ref().is_some_and(Vec::is_empty) {
                return vec![alternative];
            } else if is_possible && !found.contains(&alternative) {
                found.push(alternative);
            }
        }
        found
    }

    /// Whether two accesses never touch the same element, even in one iteration.
    pub(crate) fn never_meet(&self, a: &Access<'a>, b: &Access<'a>) -> bool {
        let atoms = &self.effects.atoms;
        let all = dimensions(a, b).into_iter().flat_map(|whole| whole.unflattened(atoms));
        let ways = all
            .flat_map(|part| both(&part.ranges_apart(atoms), std::slice::from_ref(&part.provided)));
        self.simplified(ways.collect(), [&a.at.facts, &b.at.facts]) == [Some(Vec::new())]
    }

    /// Whether `read` is only of elements that later iterations write, or none.
    pub(crate) fn reads_ahead(&self, write: &Access<'a>, read: &Access<'a>) -> bool {
        let atoms = &self.effects.atoms;
        dimensions(write, read).first().is_some_and(
            |Dimension { sides: [ours, theirs], .. }| {
                let is_ahead = |stride: &Poly| {
                    let [ours, theirs] = [ours, theirs]
                        .map(|side| side.map(|end| end - &(stride * &ITERATION.into())));
                    let ways =
                        closer_than(&Poly::default(), &ours.highs(atoms), &theirs.lows(atoms));
                    stride.sign() == Some(1)
                        && self.simplified(ways, [ours.facts, theirs.facts]) == [Some(Vec::new())]
                };
                ours.strides(atoms).iter().any(is_ahead)
            },
        )
    }

    /// Whether an iteration that makes `write` keeps clear of what another touches with `other`.
    pub(crate) fn apart(&self, write: &Access<'a>, other: &Access<'a>) -> Apart {
        let (atoms, facts) = (&self.effects.atoms, [&write.at.facts[..], &other.at.facts]);
        let wholes = dimensions(write, other);
        let direct: Vec<_> = wholes.iter().flat_map(|whole| whole.windows(atoms)).collect();
        if self.simplified(direct.clone(), facts) == [Some(Vec::new())] {
            return Apart::Proven;
        }
        let parts: Vec<_> = dimensions(write, other)
            .into_iter()
            .flat_map(|whole| whole.unflattened(atoms))
            .collect();
        let mut ways = direct.clone();
        for part in &parts {
            ways.extend(both(
                &[part.windows(atoms), part.ranges_apart(atoms)].concat(),
                std::slice::from_ref(&part.provided),
            ));
            ways.extend(parts.iter().filter_map(|second| part.mirrors(second, atoms)));
        }
        let ways = self.simplified(ways, facts);
        let direct = self.simplified(direct, facts);
        // Within one row, the other ways would only hold for a loop of one iteration.
        let is_one_row = wholes.first().is_some_and(|Dimension { sides: [a, b], .. }| {
            (&a.first - &b.first)
                .filtered(|factors, _| {
                    !factors.is_empty()
                        && factors.iter().all(|&atom| atoms[atom].variation <= Variation::Iteration)
                })
                .is_zero()
        });
        let is_direct =
            is_one_row && direct.iter().any(Option::is_some) && ways != [Some(Vec::new())];
        let testable: Vec<_> =
            if is_direct { &direct } else { &ways }.iter().flatten().cloned().collect();
        let guess = || {
            wholes.iter().find_map(|whole| {
                self.assumption(whole, self.has_run(&write.at) && self.has_run(&other.at))
            })
        };
        // An alternative that asks for more than another adds nothing.
        let is_needed = |way: &&Conditions| {
            !testable
                .iter()
                .any(|other| other != *way && other.iter().all(|condition| way.contains(condition)))
        };
        match testable.first() {
            Some(conditions) if conditions.is_empty() => Apart::Proven,
            _ if direct.iter().all(Option::is_none)
                && let Some(kind) = guess() =>
            {
                Apart::Assumed(kind)
            }
            Some(_) => Apart::Guarded(
                testable.iter().filter(is_needed).take(MOST_ALTERNATIVES).cloned().collect(),
            ),
            None => Apart::No(
                match wholes
                    .iter()
                    .flat_map(|whole| &whole.sides)
                    .flat_map(|side| side.first.atoms())
                    .map(|atom| atoms[atom].variation)
                    .max()
                {
                    _ if !write
                        .path
                        .steps
                        .iter()
                        .filter_map(Step::span)
                        .any(|span| !atoms.is_fixed(&span.first)) =>
                    {
                        DoubtCause::Order
                    }
                    Some(Variation::Loaded | Variation::Computed) => DoubtCause::DataSubscript,
                    _ => DoubtCause::Offset,
                },
            ),
        }
    }

    /// What may be taken from the trace, which saw no two iterations meet here.
    fn assumption(&self, whole: &Dimension, has_run: bool) -> Option<AssumptionKind> {
        let (atoms, [a, b]) = (&self.effects.atoms, &whole.sides);
        let kinds =
            |side: &Side| side.first.atoms().map(|atom| atoms[atom].variation).collect::<Vec<_>>();
        let is_plain = |atom: &AtomId| atoms[*atom].variation <= Variation::Iteration;
        let start = |side: &Side| {
            side.first.filtered(|factors, _| !factors.is_empty() && factors.iter().all(is_plain))
        };
        let stride = a.first.coefficient(ITERATION).filter(|stride| atoms.is_fixed(stride))?;
        // What is known of their ends must agree with that.
        let [ours, theirs] =
            [a, b].map(|side| side.map(|end| end - &(&stride * &ITERATION.into())));
        let halves = [(&ours, &theirs), (&theirs, &ours)]
            .map(|(upper, lower)| closer_than(&stride, &upper.highs(atoms), &lower.lows(atoms)));
        let mut known = halves.into_iter().filter(|ways| !ways.is_empty()).peekable();
        let is_same_row = start(a) == start(b)
            || (known.peek().is_some()
                && known
                    .all(|ways| self.simplified(ways, [a.facts, b.facts]) == [Some(Vec::new())]));
        if atoms.evaluated(&stride).constant().is_some_and(|stride| stride.abs() <= 1) {
            let is_looked_up = |side: &Side| {
                let kinds = kinds(side);
                kinds.contains(&Variation::Loaded)
                    && (kinds.contains(&Variation::Inner) || side.single().is_none())
                    && !kinds.contains(&Variation::Computed)
            };
            let rows = |side: &Side| {
                side.first.filtered(|factors, _| {
                    factors.iter().any(|&atom| atoms[atom].variation == Variation::Loaded)
                })
            };
            return (is_same_row
                && has_run
                && self.evidence.is_whole
                && is_looked_up(a)
                && rows(a) == rows(b))
            .then_some(AssumptionKind::NoDuplicates);
        }
        let windows = whole.windows(atoms);
        let is_unbounded = windows.is_empty()
            || self.simplified(windows.clone(), [a.facts, b.facts]).contains(&None);
        // `for (j = 0; j < n; j += 4)` with `a[j + 3]` is right for the sizes that its author meant.
        let is_unrolled = stride.constant().is_none()
            && a.first.terms().any(|(factors, by)| {
                by > 1 && factors.len() == 1 && atoms[factors[0]].variation == Variation::Inner
            });
        let is_computed =
            [a, b].iter().any(|side| kinds(side).iter().any(|kind| *kind >= Variation::Loaded));
        // Code that did not run is trusted only to walk along a row whose length the input gives.
        let is_supported = match (is_computed, stride.constant().is_none()) {
            (false, true) => true,
            (true, false) => has_run && self.evidence.is_whole,
            _ => has_run,
        };
        (is_same_row && (is_unbounded || is_unrolled) && is_supported)
            .then_some(AssumptionKind::StaysInRow)
    }
}
