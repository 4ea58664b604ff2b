//! Different pointers that may lead to the same memory. Rust's cannot.

use advisor_results::advise::{AssumptionKind, DoubtCause};
use advisor_source::effects::{Access, Mode, Path, Root, Step};
use advisor_source::tree::{Kind, Shape};

use crate::guards::number_text;
use crate::subscripts::{Apart, Side};
use crate::{Analysis, Blocked, Object, Plan, Role, blocked};

fn is_indirect(path: &Path) -> bool {
    !path.block().is_empty() || matches!(path.root, Root::This | Root::Unknown)
}

fn is_same_block<'a>(a: &Path<'a>, b: &Path<'a>) -> bool {
    a.prefix(a.block().len()).has_same_outline(&b.prefix(b.block().len()))
}

/// The type of the number or pointer that is touched, if it is one. Characters may be of anything.
fn scalar_type<'a>(access: &Access<'a>) -> Option<String> {
    let node = access.at.node;
    let is_direct = node
        .parent()
        .is_none_or(|outer| outer.kind() != Kind::Call || node.shape() != Shape::Pointer);
    let name =
        node.type_name().replace("const ", "").replace("unsigned ", "").replace("volatile ", "");
    (matches!(node.shape(), Shape::Integer | Shape::Float | Shape::Pointer)
        && is_direct
        && name != "char")
        .then_some(name)
}

fn is_array(path: &Path) -> bool {
    path.steps[path.block().len()..]
        .iter()
        .filter_map(Step::span)
        .any(|span| !span.first.is_zero() || !span.is_single())
}

impl<'a> Analysis<'a> {
    /// Whether two accesses by different ways could be to one place, going by their types.
    pub(crate) fn may_alias(&self, a: &Access<'a>, b: &Access<'a>) -> bool {
        let is_never_lent = |path: &Path<'a>| match path.root {
            Root::Variable(binding)
                if path.steps.is_empty() && binding.shape() != Shape::Record =>
            {
                binding
                    .function()
                    .mentions(binding)
                    .all(|mention| mention.assignment().is_some() || !mention.may_change())
            }
            _ => false,
        };
        let types = scalar_type(a).zip(scalar_type(b));
        let fields = a.path.last_field().zip(b.path.last_field()).filter(|_| types.is_some());
        (is_indirect(&a.path) || is_indirect(&b.path))
            && !is_same_block(&a.path, &b.path)
            && types.is_none_or(|(ours, theirs)| ours == theirs)
            && fields.is_none_or(|(ours, theirs)| ours == theirs)
            && ![a, b].iter().any(|access| is_never_lent(&access.path) || Object::is_size(access))
    }

    /// An expression for the address of the block, if there is one just before the loop.
    fn address(&self, path: &Path<'a>) -> Option<String> {
        let (block, origin) =
            (path.block(), path.origin.filter(|&origin| self.code.holds(origin))?);
        let is_plain = block.iter().all(|step| {
            matches!(step, Step::Field(_) | Step::Pointee)
                || step.span().is_some_and(|span| span.first.is_zero() && span.is_single())
        });
        let holder = path.prefix(block.len().saturating_sub(1));
        let is_steady = !self.effects.accesses.iter().any(|access| {
            access.mode.writes() && !block.is_empty() && access.path.leads_to(&holder)
        });
        let is_reference = block.len() == 1
            && origin.local().is_some_and(|binding| binding.shape() == Shape::Reference);
        let is_class = origin.shape() == Shape::Record && block.len() <= 1;
        match (
            is_plain && is_steady && !holder.text().contains('…'),
            block.is_empty() || is_reference,
        ) {
            (false, _) => None,
            _ if path.root == Root::This && block.is_empty() => Some("this".into()),
            (_, true) if origin.shape() == Shape::Array => Some(holder.text()),
            (_, true) => Some(format!("&{}", holder.text())),
            (_, false) => (!is_class).then(|| holder.text()),
        }
    }

    /// The first and the last element that some accesses to one array may touch.
    fn ends(&self, accesses: &[&Access<'a>]) -> Option<Vec<[String; 2]>> {
        let (atoms, base) = (&self.effects.atoms, self.address(&accesses[0].path)?);
        let ends = |access: &&Access<'a>| {
            let steps = &access.path.steps[access.path.block().len()..];
            let (low, high) = match steps.first() {
                Some(Step::Element(span))
                    if !access
                        .path
                        .origin
                        .is_some_and(|origin| origin.shape() == Shape::Record) =>
                {
                    let side = Side::of(span, access);
                    let first = |limits: Vec<advisor_source::effects::Limit>| {
                        limits.into_iter().filter(|limit| limit.provided.is_empty()).find_map(
                            |limit| {
                                Some((
                                    limit.value.clone(),
                                    number_text(&limit.value, atoms, false)?,
                                ))
                            },
                        )
                    };
                    (first(side.lows(atoms))?.0, &first(side.highs(atoms))?.0 + 1)
                }
                None => (0.into(), 1.into()),
                _ => return None,
            };
            let at = |offset: &advisor_source::effects::Poly| {
                Some(if offset.is_zero() {
                    format!("(char *){base}")
                } else {
                    format!("(char *)({base} + {})", number_text(offset, atoms, false)?)
                })
            };
            Some([at(&low)?, at(&high)?])
        };
        let mut all = accesses.iter().map(ends).collect::<Option<Vec<_>>>()?;
        all.sort();
        all.dedup();
        (all.len() <= 3).then_some(all)
    }
}

impl<'a> Plan<'a, '_> {
    pub(crate) fn separate_pointers(&mut self) -> Result<(), Blocked<'a>> {
        let analysis = self.analysis;
        let mut blocks: Vec<Vec<&Access<'a>>> = Vec::new();
        for access in analysis
            .effects
            .accesses
            .iter()
            .filter(|access| self.counts(&access.at) && !access.at.node.is_rust())
        {
            let is_alike = |known: &Access<'a>| known.path.has_same_outline(&access.path);
            match blocks.iter_mut().find(|block| is_alike(block[0])) {
                Some(block) => block.push(access),
                None => blocks.push(vec![access]),
            }
        }
        let origins: Vec<_> = blocks
            .iter()
            .map(|block| std::cell::LazyCell::new(|| analysis.origins(&block[0].path)))
            .collect();
        for (at, block) in blocks.iter().enumerate() {
            let writes = crate::roles::distinct(
                block.iter().copied().filter(|access| access.mode != Mode::Read),
            );
            let Some(write) = writes.first() else { continue };
            let role = self
                .objects
                .iter()
                .find(|object| object.path.meets(&write.path))
                .map(|object| object.role.clone());
            for (other, others) in blocks.iter().enumerate().filter(|(_, others)| {
                others.iter().take(3).any(|other| analysis.may_alias(write, other))
            }) {
                let (ours, theirs, others) =
                    (&origins[at], &origins[other], crate::roles::distinct(others.iter().copied()));
                let is_vague = ours.is_blurred || theirs.is_blurred;
                // In place, as in `scale(a, a)`, each iteration still has its own elements.
                let is_in_step = || {
                    role == Some(Role::Own)
                        && writes.iter().all(|write| {
                            others.iter().all(|other| {
                                analysis.apart(&rebased(write), &rebased(other)) == Apart::Proven
                            })
                        })
                };
                let addresses =
                    analysis.address(&write.path).zip(analysis.address(&others[0].path));
                let is_settled = match (ours.shared_with(theirs), addresses) {
                    (None, _) => true,
                    (Some(false), _) if is_in_step() => true,
                    // A thread's copy stays a copy when a guard says no.
                    _ if !matches!(
                        role,
                        Some(Role::Own | Role::InOrder(_) | Role::Synchronised)
                    ) =>
                    {
                        is_vague
                    }
                    (Some(false), Some((a, b))) => {
                        let [a, b] = if a < b { [a, b] } else { [b, a] };
                        let is_same_type = write.path.steps.len() - write.path.block().len()
                            == others[0].path.steps.len() - others[0].path.block().len()
                            && scalar_type(write).is_some()
                            && scalar_type(others[0]).is_some()
                            && !a.starts_with('&');
                        self.add_guard(if is_same_type {
                            format!("{a} != {b}")
                        } else {
                            format!("(const void *){a} != (const void *){b}")
                        });
                        true
                    }
                    _ if is_vague => true,
                    (Some(_), _) => match analysis.ends(&writes).zip(analysis.ends(&others)) {
                        Some((written, touched)) => {
                            for ([low, high], [from, to]) in written
                                .iter()
                                .flat_map(|ours| touched.iter().map(move |theirs| (ours, theirs)))
                            {
                                self.add_guard(format!("({high} <= {from} || {to} <= {low})"));
                            }
                            true
                        }
                        // Parts that are carved from one block in one way only.
                        None if !ours.is_chosen
                            && !theirs.is_chosen
                            && role == Some(Role::Own)
                            && is_array(&others[0].path)
                            && ours.shared_with(theirs) == Some(true) =>
                        {
                            self.assume(
                                AssumptionKind::NoOverlap,
                                [write.path.text(), others[0].path.text()],
                                write.at.node,
                            );
                            true
                        }
                        None => false,
                    },
                };
                let is_listed = self.assumptions.iter().any(|known| {
                    known.kind == AssumptionKind::NoOverlap
                        && known.names[0] == others[0].path.text()
                        && known.names.contains(&write.path.text())
                });
                // A field or a variable is not taken to lie inside an array of numbers.
                let is_plausible = [&write.path, &others[0].path].iter().all(|path| {
                    path.steps.last().is_some_and(|last| last.is_element() || *last == Step::Beyond)
                }) || is_array(&write.path) == is_array(&others[0].path)
                    || write
                        .path
                        .last_field()
                        .is_some_and(|field| Some(field) == others[0].path.last_field())
                    || !is_array(&write.path);
                if !is_settled && !self.trusts(write.path.text(), write.at.node) {
                    let culprit = others
                        .iter()
                        .chain(&writes)
                        .find(|access| !analysis.has_run(&access.at))
                        .unwrap_or(write);
                    return Err(blocked(DoubtCause::Overlap, &culprit.at));
                } else if (ours.has_unknown || theirs.has_unknown) && is_plausible && !is_listed {
                    self.assume(
                        AssumptionKind::NoOverlap,
                        [write.path.text(), others[0].path.text()]
                            .into_iter()
                            .filter(|name| !name.is_empty()),
                        write.at.node,
                    );
                }
            }
        }
        Ok(())
    }
}

/// The access as if its block were the only one.
fn rebased<'a>(access: &Access<'a>) -> Access<'a> {
    let steps = access.path.steps[access.path.block().len()..].to_vec();
    Access { path: Path { steps, ..Path::new(Root::Unknown) }, ..access.clone() }
}
