//! A Rust slice as one row for each iteration, which is the only way that it can be shared out.

use advisor_results::advise::{Assumption, AssumptionKind};
use advisor_source::effects::{Access, Atoms, ITERATION, Limit, Mode, Poly, Step, Variation};
use advisor_source::tree::Node;

use crate::guards::number_text;
use crate::subscripts::{Side, both, closer_than};
use crate::{Plan, Role};

pub struct Rows<'a> {
    /// Where the first iteration's row starts, and how long a row is.
    pub start: String,
    pub width: String,
    /// For each mention, what it touches in its iteration's row. Without that, it may read a copy from before the loop.
    pub columns: Vec<(Node<'a>, Option<Column>)>,
    /// The one other row that those read, and their columns in it.
    pub other_row: Option<(String, Vec<Column>)>,
    pub guards: Vec<String>,
    pub assumption: Option<Assumption>,
}

#[derive(Clone)]
pub enum Column {
    Element(String),
    Range(String, String),
}

/// A number in terms of the variables that are in scope at `node`.
fn text_at(number: &Poly, atoms: &Atoms, node: Node, site: Node) -> Option<String> {
    let mut number = number.clone();
    while let Some(atom) = number.atoms().filter(|&atom| atoms[atom].alias.is_some()).max() {
        number = number.with(atom, atoms[atom].alias.as_ref()?);
    }
    let visible = node.visible_bindings();
    let means_the_same = |atom| {
        let words = atoms[atom]
            .text
            .as_deref()
            .unwrap_or_default()
            .split(|c: char| !c.is_alphanumeric() && c != '_' && c != '.');
        let mut found = words.map(|word| {
            visible
                .iter()
                .copied()
                .find(|binding| Some(binding.name()) == word.split('.').next())
                .filter(|binding| binding.is_within(site))
        });
        found.all(|binding| binding == atoms[atom].binding)
    };
    number.atoms().all(means_the_same).then(|| number_text(&number, atoms, true))?
}

fn first_subscript<'s>(access: &'s Access) -> Option<(Side<'s>, bool)> {
    let step = access.path.steps.iter().find(|step| !matches!(step, Step::Field(_)))?;
    Some((Side::of(step.span()?, access), matches!(step, Step::Slice(_))))
}

impl<'a> Plan<'a, '_> {
    /// How the slice that these mentions name can be divided.
    pub fn rows(&self, mentions: &[Node<'a>]) -> Option<Rows<'a>> {
        let (analysis, site) = (self.analysis, self.analysis.code.node);
        let atoms = &analysis.effects.atoms;
        let at = |mention: Node<'a>| {
            analysis.effects.accesses.iter().filter(move |access| {
                access.path.origin == Some(mention) && !crate::Object::is_size(access)
            })
        };
        let writes: Vec<_> = mentions
            .iter()
            .flat_map(|&mention| at(mention))
            .filter(|access| access.mode != Mode::Read)
            .collect();
        let objects: Vec<_> =
            mentions.iter().flat_map(|&mention| self.objects_at(mention)).collect();
        let (first, _) = first_subscript(writes.first()?)?;
        let width =
            first.strides(atoms).into_iter().next().filter(|width| width.sign() == Some(1))?;
        if !objects
            .iter()
            .all(|object| matches!(object.role, Role::Own | Role::Shifted | Role::Read))
        {
            return None;
        }
        let exact = |value: Poly| [Limit { value, provided: Vec::new() }];
        let fits = |access: &Access<'a>, start: &Poly, stride: &Poly| {
            let column = first_subscript(access)?
                .0
                .map(|end| &(end - start) - &(stride * &ITERATION.into()));
            let ways = both(
                &closer_than(&width, &column.highs(atoms), &exact(0.into())),
                &closer_than(&1.into(), &exact(0.into()), &column.lows(atoms)),
            );
            let is_bounded = !ways.is_empty();
            Some(if is_bounded { analysis.simplified(ways, [column.facts; 2]) } else { vec![None] })
        };
        let is_proven = |access: &Access<'a>, start: &Poly, stride: &Poly| {
            fits(access, start, stride).is_some_and(|ways| ways == [Some(Vec::new())])
        };
        let fixed = first.first.filtered(|factors, _| {
            factors.iter().all(|&atom| atoms[atom].variation == Variation::Fixed)
        });
        let lows = first
            .map(|end| end - &(&width * &ITERATION.into()))
            .lows(atoms)
            .into_iter()
            .map(|low| low.value);
        let starts: Vec<_> = [
            &fixed - &fixed.modulo(&width),
            fixed.filtered(|factors, _| !factors.is_empty()),
            fixed.clone(),
        ]
        .into_iter()
        .chain(lows)
        .collect();
        let starts: Vec<_> = starts
            .into_iter()
            .filter(|start| start.sign() != Some(-1) && (start.is_zero() || start.sign().is_some()))
            .collect();
        let start = starts
            .iter()
            .find(|start| writes.iter().all(|write| is_proven(write, start, &width)))
            .or(starts.first())?;
        let text = |number: &Poly| number_text(number, atoms, true);
        let mut rows = Rows {
            start: text(start)?,
            width: text(&width)?,
            columns: Vec::new(),
            other_row: None,
            guards: Vec::new(),
            assumption: None,
        };
        let column = |access: &Access<'a>, start: &Poly, stride: &Poly, mention: Node<'a>| {
            let (side, is_slice) = first_subscript(access)?;
            let side = side.map(|end| &(end - start) - &(stride * &ITERATION.into()));
            let from = text_at(&side.first, atoms, mention, site)?;
            Some(if is_slice {
                Column::Range(from, text_at(&(&side.last? + 1), atoms, mention, site)?)
            } else {
                Column::Element(from)
            })
        };
        let mut others = Vec::new();
        for &mention in mentions {
            let accesses: Vec<_> = at(mention).collect();
            // A read of what no iteration has written yet.
            let is_old = |read: &&Access<'a>| {
                read.mode == Mode::Read
                    && writes.iter().all(|write| {
                        !write.path.meets(&read.path)
                            || analysis.never_meet(write, read)
                            || analysis.reads_ahead(write, read)
                    })
            };
            let is_own = !accesses.is_empty()
                && accesses.iter().all(|access| is_proven(access, start, &width));
            if !is_own && accesses.iter().all(is_old) {
                rows.columns.push((mention, None));
                others.push((mention, accesses.first().copied()));
                continue;
            }
            for access in accesses.iter().filter(|_| !is_own) {
                let ways = fits(access, start, &width)?;
                let testable: Vec<_> = ways.iter().flatten().cloned().collect();
                match () {
                    () if testable.first().is_some_and(Vec::is_empty) => {}
                    () if !testable.is_empty() => {
                        rows.guards.push(analysis.alternatives_text(&testable))
                    }
                    () if ways.is_empty() || rows.width == "1" || !analysis.has_run(&access.at) => {
                        return None;
                    }
                    () => {
                        rows.assumption = Some(Assumption {
                            kind: AssumptionKind::StaysInRow,
                            names: vec![access.path.text()],
                            file: site.file.path().display().to_string(),
                            line: mention.line(),
                        })
                    }
                }
            }
            rows.columns.push((mention, Some(column(accesses.first()?, start, &width, mention)?)));
        }
        rows.guards.dedup();
        // Often they are all in one row, such as the pivot's.
        rows.other_row = others.first().and_then(|&(_, first)| {
            let (side, _) = first_subscript(first?)?;
            let fixed = side.first.filtered(|factors, _| {
                factors.iter().all(|&atom| atoms[atom].variation == Variation::Fixed)
            });
            let (row, still) = (&fixed - &fixed.modulo(&width), Poly::default());
            let columns = others.iter().map(|&(mention, access)| {
                column(
                    access.filter(|access| is_proven(access, &row, &still))?,
                    &row,
                    &still,
                    mention,
                )
            });
            Some((
                text(&row).filter(|_| row.is_zero() || row.sign() == Some(1))?,
                columns.collect::<Option<_>>()?,
            ))
        });
        Some(rows)
    }
}
