//! The part that each object plays, on any input.

use advisor_results::advise::{AssumptionKind, Doubt, DoubtCause, Obstacle};
use advisor_source::Operator;
use advisor_source::effects::{Access, Borrow, EventKind, FrameKind, Mode, Root, Step, Written};
use advisor_source::tree::{Kind, Node, Shape};

use crate::evidence::{Conflict, End, Memory};
use crate::objects::objects;
use crate::subscripts::{Apart, Conditions};
use crate::{Advance, Analysis, Blocked, Object, Plan, blocked, doubt};

#[derive(Debug, Clone, PartialEq)]
pub enum Role {
    /// Nothing shows that it changes, and Rust's compiler will say if it does.
    Read,
    /// `out[i] = f(i)`: no iteration touches what another writes.
    Own,
    /// `a[i] = a[i + 1]`: likewise, if the reads of other elements are of a copy from before the loop.
    Shifted,
    /// It takes the loop from one item to the next.
    Counter,
    /// `k += 2`, with that step.
    Induction(String),
    /// `sum += f(i)`
    Reduced(Operator),
    /// `if (bad(i)) failed = 1`
    Flag,
    /// `at` in `if (x < best) { best = x; at = i; }`
    Witness,
    /// `list.push(f(i))`
    Appended,
    /// `counts[key(i)] += 1`, or without an operator a set.
    Keyed(Option<Operator>),
    /// `t = f(i); out[i] = t * t`: each iteration writes it before it reads it.
    Scratch { needs_first: bool, keeps_last: bool },
    /// It is updated under a lock or atomically, in a way that commutes, or each thread has its own.
    Synchronised,
    /// A random generator, of which each item gets its own.
    Generator,
    /// Anything else: the iterations must take turns at it, in their order.
    InOrder(Doubt),
}

/// What it takes for each iteration to have a part of its own.
#[derive(Default)]
struct Division {
    guards: Vec<Vec<Conditions>>,
    assumptions: Vec<AssumptionKind>,
    reads_ahead: bool,
}

/// The accesses that differ in anything that a proof looks at.
pub(crate) fn distinct<'s, 'a>(
    accesses: impl IntoIterator<Item = &'s Access<'a>>,
) -> Vec<&'s Access<'a>> {
    let mut seen = rustc_hash::FxHashSet::default();
    accesses
        .into_iter()
        .filter(|access| {
            seen.insert((&access.path.steps, access.mode == Mode::Read, &access.at.facts))
        })
        .collect()
}

impl<'a> Analysis<'a> {
    /// Whether Rust's iterator hands this to one iteration alone.
    pub(crate) fn is_item(&self, access: &Access<'a>) -> bool {
        let is_in_header = |origin: Node<'a>| {
            let is_in_task = origin.callable().is_some_and(|closure| self.code.holds(closure))
                || self.code.node.loop_body().is_some_and(|body| origin.is_within(body));
            self.code.holds(origin) && !is_in_task
        };
        self.code.node.is_rust()
            && access.path.origin.is_some_and(is_in_header)
            && matches!(access.path.borrow, Borrow::Exclusive | Borrow::Shared)
    }
}

impl<'a> Plan<'a, '_> {
    pub(crate) fn assign_roles(&mut self) -> Result<(), Blocked<'a>> {
        let analysis = self.analysis;
        let mut objects = objects(
            &analysis
                .effects
                .accesses
                .iter()
                .filter(|access| self.counts(&access.at) && (self.is_work(&access.at)))
                .collect::<Vec<_>>(),
        );
        for object in &mut objects {
            object.role = match self.role(object) {
                _ if self.is_handed(object) => Role::Counter,
                Ok(Role::InOrder(_)) | Err(_) if self.vouches_for(object) => Role::Synchronised,
                Ok(Role::InOrder(_))
                    if analysis.is_generator(object, &analysis.conflicts_on(object)) =>
                {
                    self.split_generator(object.name(), &object.first_write().at)?;
                    Role::Generator
                }
                role => role?,
            };
        }
        analysis.settle_witnesses(&mut objects, |object| {
            Role::InOrder(doubt(DoubtCause::Order, object.first_write().at.node))
        });
        for object in &objects {
            let at = &object.first_write().at;
            // No private copy or ordered region reaches these.
            let is_beyond_reach = object.path.root == Root::Unknown
                || (at.node.is_rust() && object.is_unchecked())
                || object.accesses.iter().any(|access| access.at.is_in(FrameKind::Implied));
            match &object.role {
                Role::Own | Role::Read | Role::Synchronised | Role::Generator => {}
                Role::Reduced(_) if !at.node.is_rust() && object.path.root != Root::Unknown => {}
                Role::InOrder(doubt) if is_beyond_reach => {
                    return Err(Blocked {
                        obstacle: Obstacle::Doubt(doubt.clone()),
                        at: object.writes().map(|write| write.at.clone()).collect(),
                    });
                }
                _ if is_beyond_reach => {
                    return Err(Blocked {
                        obstacle: Obstacle::Remedy { variable: object.text() },
                        at: vec![at.clone()],
                    });
                }
                _ => {}
            }
        }
        self.objects = objects;
        for (conflict, _) in
            analysis.evidence.conflicts.iter().zip(&analysis.matches).filter(|(conflict, found)| {
                found.is_none() && conflict.is_race() && !analysis.is_settled(conflict)
            })
        {
            let variable = analysis.unmatched_name(conflict);
            if self.guidance.accepts(&variable) {
                self.assume(AssumptionKind::Accepted, [variable], analysis.code.node);
            } else if !self.is_explained(conflict) {
                return Err(Blocked { obstacle: Obstacle::Remedy { variable }, at: Vec::new() });
            }
        }
        Ok(())
    }

    /// Whether a conflict that is about no object is in a call that is planned for.
    fn is_explained(&self, conflict: &Conflict) -> bool {
        let (analysis, site) = (self.analysis, self.analysis.code.node);
        let is_at = |end: &End, node: Node<'a>| {
            let lines = node.line()..=node.positions().end.line;
            (end.frames.iter())
                .any(|(file, at)| file == node.file.path() && lines.contains(&at.line))
        };
        let is_in = |parts: &[Node<'a>]| {
            conflict.ends().iter().all(|(end, _)| parts.iter().any(|&part| is_at(end, part)))
        };
        let calls =
            analysis.effects.events.iter().filter(|event| event.kind == EventKind::HiddenState);
        let is_librarys = matches!(conflict.memory, Memory::LibraryState(_) | Memory::OpenFile(_));
        let header = site.children().filter(|&part| Some(part) != site.loop_body());
        is_librarys && is_in(&calls.map(|event| event.at.node).collect::<Vec<_>>())
            || self.stages.as_ref().is_some_and(|stages| {
                let feed: Vec<_> =
                    header.chain(stages.feed.clone()).chain(stages.steps.clone()).collect();
                let refills = |line: crate::LineBuffer<'a>| {
                    conflict.ends().iter().any(|(end, _)| is_at(end, line.call))
                };
                is_in(&feed)
                    || stages.line.is_some_and(refills)
                    || stages.hoisted.is_none() && is_in(&stages.tail)
            })
    }

    pub(crate) fn role(&mut self, object: &Object<'a>) -> Result<Role, Blocked<'a>> {
        let (analysis, first) = (self.analysis, object.first_write());
        let conflicts = analysis.conflicts_on(object);
        let has_race = conflicts.iter().any(|conflict| conflict.is_race());
        let stride = analysis.effects.strides.iter().filter(|stride| {
            object.is_variable() && object.writes().any(|write| write.at.node == stride.variable)
        });
        let steps: Vec<_> = stride.map(|stride| stride.text()).collect();
        let is_header_only =
            object.accesses.iter().all(|access| access.at.is_in(FrameKind::Header));
        let is_tested = object.accesses.iter().any(|access| access.at.is_in(FrameKind::Header));
        let is_cursor = object.is_variable()
            && analysis
                .code
                .node
                .cursor()
                .zip(object.mention())
                .is_some_and(|(cursor, mention)| cursor.is_same_variable(mention));
        if (is_tested && !steps.is_empty())
            || is_cursor
            || (is_header_only && matches!(self.advance, Advance::Sequential(_)))
        {
            let is_reached = object.accesses.iter().find(|access| {
                !access.at.is_in(FrameKind::Header)
                    && access.path.origin.is_none_or(|origin| !analysis.code.holds(origin))
            });
            return is_reached
                .map_or(Ok(Role::Counter), |access| Err(blocked(DoubtCause::Order, &access.at)));
        }
        if !has_race && object.writes().all(|write| write.mode == Mode::Unsure) {
            return Ok(Role::Read);
        }
        let is_thread_local = object.mention().is_some_and(|mention| {
            mention.resolved().is_thread_local
                || (mention.is_rust() && analysis.index.is_thread_local(mention.name()))
        });
        if is_thread_local {
            let is_scratch = self.scratch(object).is_some()
                && (first.at.node.is_rust() || !analysis.is_outlived(object));
            return if is_scratch {
                Ok(Role::Synchronised)
            } else {
                Err(blocked(DoubtCause::ThreadLocal, &first.at))
            };
        }
        let combined = analysis.combination(object, &|at| self.counts(at));
        let failure = match self.division(object, has_race) {
            // A sum needs no promise about its subscripts.
            Ok(division)
                if matches!(combined, Some(Role::Reduced(_)))
                    && division.assumptions.contains(&AssumptionKind::NoDuplicates)
                    && !first.at.node.is_rust() =>
            {
                (DoubtCause::Order, first)
            }
            Ok(division) => {
                division
                    .assumptions
                    .into_iter()
                    .for_each(|kind| self.assume(kind, [object.text()], first.at.node));
                // Rust's rows bring their own.
                if !first.at.node.is_rust() || object.is_unchecked() {
                    division.guards.iter().for_each(|alternatives| self.guard(alternatives));
                }
                return Ok(if division.reads_ahead { Role::Shifted } else { Role::Own });
            }
            Err(failure) => failure,
        };
        let is_locked = object
            .accesses
            .iter()
            .all(|access| access.path.borrow == Borrow::Locked || access.mode == Mode::Read);
        Ok(match combined {
            Some(Role::Reduced(_) | Role::Flag | Role::Keyed(_)) if is_locked => Role::Synchronised,
            Some(role) => {
                self.assume_of_updates(object, &role);
                role
            }
            None if !steps.is_empty() => Role::Induction(steps.join(" + ")),
            None if let Some(role) =
                self.scratch(object).filter(|_| !analysis.is_carried(&conflicts, object)) =>
            {
                role
            }
            None => {
                let (cause, access) = failure;
                let culprit =
                    object.writes().find(|write| !analysis.has_run(&write.at) && !has_race);
                let cause = if object.is_entry() && object.updates().is_empty() {
                    DoubtCause::MayInsert
                } else {
                    cause
                };
                Role::InOrder(culprit.map_or_else(
                    || doubt(cause, access.at.node),
                    |write| doubt(DoubtCause::NeverRan, write.at.node),
                ))
            }
        })
    }

    fn division<'o>(
        &self,
        object: &'o Object<'a>,
        has_race: bool,
    ) -> Result<Division, (DoubtCause, &'o Access<'a>)> {
        let (analysis, mut division) = (self.analysis, Division::default());
        if object.accesses.iter().all(|access| analysis.is_item(access)) {
            return Ok(division);
        }
        let accesses = distinct(&object.accesses);
        for (at, write) in
            accesses.iter().enumerate().filter(|(_, access)| access.mode != Mode::Read)
        {
            for other in accesses
                .iter()
                .enumerate()
                .filter(|&(place, other)| place >= at || other.mode == Mode::Read)
                .map(|(_, other)| *other)
                .filter(|other| other.path.meets(&write.path))
            {
                match analysis.apart(write, other) {
                    Apart::Proven => {}
                    _ if other.mode == Mode::Read && analysis.reads_ahead(write, other) => {
                        division.reads_ahead = true
                    }
                    Apart::No(cause) => return Err((cause, other)),
                    _ if has_race => return Err((DoubtCause::Order, other)),
                    Apart::Guarded(alternatives) => division.guards.push(alternatives),
                    Apart::Assumed(kind) => division.assumptions.push(kind),
                }
            }
            let picks = |step: &Step| {
                *step == Step::Beyond
                    || step.span().is_some_and(|span| !analysis.effects.atoms.is_fixed(&span.first))
            };
            let is_walked = object
                .mention()
                .zip(analysis.code.node.cursor())
                .is_some_and(|(mention, cursor)| mention.is_same_variable(cursor));
            if write.path.block().iter().any(picks)
                || (write.path.borrow == Borrow::Locked && write.at.node.is_rust())
                || is_walked && write.path.block().len() > 1
            {
                if !analysis.has_run(&write.at) || analysis.is_picked(&write.path) {
                    return Err((DoubtCause::DataSubscript, write));
                }
                division.assumptions.push(AssumptionKind::DistinctPointers);
            }
        }
        if (has_race && !division.reads_ahead) || object.path.root == Root::Unknown {
            Err((DoubtCause::Order, object.first_write()))
        } else {
            Ok(division)
        }
    }

    fn scratch(&mut self, object: &Object<'a>) -> Option<Role> {
        let analysis = self.analysis;
        let reads = || object.accesses.iter().filter(|access| access.mode != Mode::Write);
        let is_resized = object
            .writes()
            .any(|write| write.path.steps.len() == object.path.steps.len() && !object.is_element());
        let written = reads()
            .filter(|read| is_resized || !Object::is_size(read))
            .map(|read| read.written)
            .min()
            .unwrap_or(Written::Surely);
        let is_restored = written == Written::No && analysis.is_restored(object);
        let keeps_last = analysis.is_outlived(object);
        let is_number = object.is_variable()
            && object.mention().is_some_and(|mention| {
                matches!(mention.shape(), Shape::Integer | Shape::Float | Shape::Pointer)
            });
        let is_always_written = is_number
            && analysis.effects.always_written.iter().any(|path| path.has_same_place(&object.path));
        let is_lent = !object.path.block().is_empty()
            || matches!(object.path.root, Root::This)
            || object
                .mention()
                .is_some_and(|mention| mention.is_rust() && mention.name() == "self");
        let mut spans = object.writes().flat_map(|write| &write.path.steps).filter_map(Step::span);
        let is_output = keeps_last
            && (spans.any(|span| span.first.has(advisor_source::effects::ITERATION))
                || object.is_element() && reads().next().is_none());
        if is_output
            || (written == Written::No && !is_restored)
            || (keeps_last && !is_always_written && !is_lent && !object.is_unchecked())
            || !reads()
                .filter(|read| read.written == Written::Likely)
                .all(|read| analysis.has_run(&read.at))
        {
            return None;
        }
        if written == Written::Likely {
            self.assume(
                AssumptionKind::WrittenFirst,
                [object.text()],
                reads().find(|read| read.written == Written::Likely)?.at.node,
            );
        }
        Some(Role::Scratch {
            needs_first: written != Written::Surely || reads().any(Object::is_size),
            keeps_last,
        })
    }

    fn assume_of_updates(&mut self, object: &Object<'a>, role: &Role) {
        for update in object.updates() {
            let (target, value) = (update.target(), update.statement.last_child());
            // These forms take a NaN in, and then lose the best value so far.
            let takes_nan = matches!(role, Role::Reduced(Operator::Min | Operator::Max))
                && !update.is_choice()
                && target.shape() != Shape::Integer
                && value.is_some_and(|value| {
                    value.unbraced().kind() == Kind::If
                        || (value.name().starts_with("std::m")
                            && !value.child(0).is_some_and(|first| first.is_same_as(target)))
                });
            if takes_nan {
                self.assume(AssumptionKind::NoNan, [object.text()], update.statement);
            }
            if update.modulus().is_some() {
                self.assume(AssumptionKind::NotNegative, [object.text()], update.statement);
            }
        }
    }

    /// The objects that are reached through this mention of a variable.
    pub fn objects_at(&self, mention: Node<'a>) -> impl Iterator<Item = &Object<'a>> {
        self.objects.iter().filter(move |object| {
            object.accesses.iter().any(|access| access.path.origin == Some(mention))
        })
    }

    /// Whether the changes that these statements make can be put off until after the loop, with
    /// only `values` worked out at once.
    pub fn can_defer(&self, statements: &[Node<'a>], values: &[Node<'a>]) -> bool {
        let is_deferred = |at: &advisor_source::effects::Situation<'a>| {
            let node = at.outermost();
            statements.iter().any(|&statement| node.is_within(statement))
                && !values.iter().any(|&value| node.is_within(value))
        };
        let is_shape = |access: &Access<'a>| {
            access.at.outermost().parent().is_some_and(|call| {
                ["width", "height", "dimensions"].contains(&call.name())
                    && call.children().len() == 1
            })
        };
        let is_whole = |object: &Object<'a>| {
            !object.accesses.iter().any(|access| is_deferred(&access.at))
                || object.accesses.iter().all(|access| is_deferred(&access.at) || is_shape(access))
        };
        self.leaves_work(statements, values)
            && self.objects.iter().all(is_whole)
            && !self.in_order.iter().any(|(at, _)| is_deferred(at))
    }
}
