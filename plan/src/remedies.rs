//! The remedy for the conflicts that a trace saw on one object.

use advisor_results::dependencies::{Combination, Cure};
use advisor_source::Operator;
use advisor_source::effects::{Access, FrameKind, Mode, Root, Step, Written};
use advisor_source::tree::{Kind, Node, Shape};

use crate::evidence::{Actor, Conflict, End, Link, Memory};
use crate::{Analysis, Object, Role};

/// Library functions that return their own buffer, and those that take the caller's instead.
const REENTRANT: &[(&str, &str)] = &[
    ("localtime", "localtime_r"),
    ("gmtime", "gmtime_r"),
    ("ctime", "ctime_r"),
    ("asctime", "asctime_r"),
    ("lgamma", "lgamma_r"),
    ("lgammaf", "lgammaf_r"),
];

pub(crate) fn combination(operator: Operator) -> Combination {
    match operator {
        Operator::Sum => Combination::Sum,
        Operator::Product => Combination::Product,
        Operator::Min => Combination::Min,
        Operator::Max => Combination::Max,
        Operator::BitAnd => Combination::BitAnd,
        Operator::BitOr => Combination::BitOr,
        Operator::BitXor => Combination::BitXor,
        Operator::And => Combination::And,
        Operator::Or => Combination::Or,
    }
}

fn reads<'c>(conflicts: &[&'c Conflict]) -> Vec<&'c End> {
    conflicts
        .iter()
        .flat_map(|conflict| conflict.ends())
        .filter(|(_, writes)| !writes)
        .map(|(end, _)| end)
        .collect()
}

impl<'a> Analysis<'a> {
    /// The remedy for a conflict in a library's own state, which needs no look at a variable.
    pub(crate) fn library_remedy(&self, conflict: &Conflict) -> Option<Cure> {
        let reentrant = |name: &str| {
            REENTRANT
                .iter()
                .find(|(known, _)| *known == name)
                .map(|(_, function)| Cure::Reentrant { function: (*function).into() })
        };
        let counts = |end: &End| {
            end.library.iter().take(5).any(|function| {
                function.contains("rc::")
                    && ["inc_strong", "dec_strong", "Drop", "Clone", "drop"]
                        .iter()
                        .any(|part| function.contains(part))
            })
        };
        match &conflict.memory {
            Memory::Output(_) => Some(Cure::CollectOutput),
            Memory::LibraryState(name) => reentrant(name).or(Some(Cure::HiddenState)),
            Memory::Variable(name) if name.ends_with("signgam") => reentrant("lgamma"),
            _ if let Some(cure) =
                conflict.writer().library.last().and_then(|called| reentrant(called)) =>
            {
                Some(cure)
            }
            _ => (counts(conflict.writer()) && conflict.writer().library[0].contains("core::"))
                .then_some(Cure::SharedCount),
        }
    }

    /// Whether something other than an object's role answers for this conflict.
    pub(crate) fn is_settled(&self, conflict: &Conflict) -> bool {
        let is_gathered = matches!(self.advance(), crate::Advance::Sequential(_))
            && conflict.ends().iter().all(|(end, _)| end.actor == Actor::Header);
        is_gathered
            || self.is_tasks_own(conflict)
            || matches!(
                self.library_remedy(conflict),
                Some(Cure::CollectOutput | Cure::SharedCount)
            )
    }

    /// Whether a task read what another left there. A container reads its own capacity, which does not show in what it holds.
    pub(crate) fn is_carried(&self, conflicts: &[&Conflict], object: &Object<'a>) -> bool {
        let is_emptied = object
            .accesses
            .iter()
            .all(|access| access.mode == Mode::Write || access.written != Written::No);
        let is_cleared = object.accesses[0].update.as_ref().is_some_and(|update| {
            update.change == advisor_source::Change::Reset
                && update.statement.kind() == Kind::MethodCall
        }) && object
            .accesses
            .iter()
            .all(|access| access.mode == Mode::Write || access.written == Written::Surely);
        let flows = conflicts.iter().filter(|conflict| conflict.link == Link::ReadAfterWrite);
        !self.is_restored(object)
            && flows
                .into_iter()
                .any(|flow| (flow.sink.library.is_empty() && !is_cleared) || !is_emptied)
    }

    /// `dot = 0` at the end of each iteration, as it was before the first.
    pub(crate) fn is_restored(&self, object: &Object<'a>) -> bool {
        let (site, Root::Variable(binding)) = (self.code.node, object.path.root) else {
            return false;
        };
        let number = |value: Node| {
            value
                .text()
                .trim_end_matches(['f', 'F'])
                .parse::<f64>()
                .ok()
                .filter(|_| value.kind() == Kind::Literal)
        };
        let reset =
            object.writes().last().and_then(|write| write.at.node.assignment()).filter(|reset| {
                reset.name().is_empty() && self.code.holds(*reset) && site.runs_once(*reset)
            });
        let Some(value) = reset
            .and_then(|reset| number(reset.child(1)?))
            .filter(|_| object.is_variable() && binding.parameter_index().is_none())
        else {
            return false;
        };
        let outside =
            site.mentions_outside(binding).filter(|mention| mention.may_change()).map(|mention| {
                mention
                    .assignment()
                    .filter(|set| set.name().is_empty())
                    .and_then(|set| set.child(1))
            });
        let starts: Vec<_> = binding
            .parent()
            .and_then(Node::initialiser)
            .map(Some)
            .into_iter()
            .chain(outside)
            .collect();
        !starts.is_empty() && starts.into_iter().all(|start| start.and_then(number) == Some(value))
    }

    /// Whether the trace or the source shows a read of the object by another way than its own.
    fn is_read_aside(&self, object: &Object<'a>, conflicts: &[&Conflict]) -> bool {
        let write = object.first_write();
        let ours = self.origins(&write.path);
        let aliases: Vec<_> = self
            .effects
            .accesses
            .iter()
            .filter(|read| {
                read.mode == Mode::Read
                    && !read.at.node.is_rust()
                    && self.has_run(&read.at)
                    && self.may_alias(write, read)
            })
            .collect();
        let is_same = |read: &&Access<'a>| {
            let theirs = self.origins(&read.path);
            // The optimiser sees through such a pointer, and drops its reads.
            ours.shared_with(&theirs) == Some(false)
                && [&ours, &theirs].iter().all(|origins| !origins.has_unknown && !origins.is_chosen)
        };
        let is_aside = |end: &&End| {
            let own =
                object.accesses.iter().filter_map(|access| self.fit(access, &end.frames)).max();
            let mut others = aliases.iter().filter(|read| self.fit(read, &end.frames).is_some());
            let starts_elsewhere = !object.is_element()
                && end.library.is_empty()
                && end.first_address.is_some()
                && conflicts
                    .iter()
                    .all(|conflict| conflict.writer().first_address != end.first_address);
            others.any(|read| {
                own.is_none()
                    || (starts_elsewhere && ours.shared_with(&self.origins(&read.path)).is_some())
            })
        };
        !aliases.is_empty()
            && (aliases.iter().any(is_same) || reads(conflicts).iter().any(is_aside))
    }

    /// The step of a variable that moves by the same amount in each iteration.
    fn step(&self, object: &Object<'a>) -> Option<String> {
        let strides: Vec<_> = self
            .code
            .node
            .strides()
            .into_iter()
            .filter(|stride| {
                object.is_variable()
                    && object.writes().any(|write| write.at.node == stride.variable)
            })
            .collect();
        let is_steady = |amount: Node<'a>| {
            !self.effects.accesses.iter().any(|read| {
                read.at.node.is_within(amount)
                    && self
                        .effects
                        .accesses
                        .iter()
                        .any(|write| write.mode.writes() && write.path.meets(&read.path))
            })
        };
        let is_only_stepped = object.writes().all(|write| {
            strides.iter().any(|stride| {
                stride.variable == write.at.node && stride.amount.is_none_or(is_steady)
            })
        });
        let is_number = object.mention().is_some_and(|mention| {
            mention.shape() != Shape::Record || advisor_source::effects::has_random_access(mention)
        });
        (is_only_stepped && is_number && !strides.is_empty())
            .then(|| strides.iter().map(|stride| stride.text()).collect::<Vec<_>>().join(" + "))
    }

    /// A count that only says where the next element goes: `out[n++] = x`, with `out` never read.
    fn is_cursor(&self, object: &Object<'a>) -> bool {
        let is_output = |element: Node<'a>| {
            let stores = self.effects.accesses.iter().filter(|access| access.at.node == element);
            let is_unread = |store: &Access<'a>| {
                !self
                    .effects
                    .accesses
                    .iter()
                    .any(|other| other.mode != Mode::Write && other.path.meets(&store.path))
            };
            element.assignment().is_some()
                && stores.clone().count() > 0
                && stores.into_iter().all(is_unread)
        };
        let places = |access: &Access<'a>| {
            let position = access.at.node.assignment().unwrap_or(access.at.node);
            position.parent().is_some_and(|element| {
                element.last_child() == Some(position)
                    && matches!(element.kind(), Kind::Index | Kind::Deref)
                    && is_output(element)
            })
        };
        let is_step = |access: &Access<'a>| {
            access.at.node.assignment().is_some_and(|step| {
                step.name() == "+"
                    && step.child(1).is_none_or(|by| by.kind() == Kind::Literal)
                    && (step.is_statement() || places(access))
            })
        };
        object
            .accesses
            .iter()
            .all(|access| if access.mode == Mode::Read { places(access) } else { is_step(access) })
            && object.accesses.iter().any(places)
    }

    /// `object` has the role that its updates give it.
    pub(crate) fn remedy(&self, object: &Object<'a>, conflicts: &[&Conflict]) -> Cure {
        let of_link = |link| conflicts.iter().filter(move |conflict| conflict.link == link);
        let is_written_in = |parts: &[&str]| {
            conflicts.iter().any(|conflict| conflict.writer().passes_through(parts))
        };
        let is_packed =
            object.writes().all(|write| write.at.node.type_name().contains("_Bit_reference"));
        match &object.role {
            _ if is_packed => {
                let own = |access: &Access<'a>| {
                    access
                        .at
                        .node
                        .ancestors()
                        .chain([access.at.node])
                        .find(|node| node.kind() == Kind::Index)
                        .and_then(|element| element.child(1))
                };
                let is_counter = |index: Node<'a>| {
                    self.effects
                        .strides
                        .iter()
                        .any(|stride| index.is_same_variable(stride.variable))
                };
                return if object.accesses.iter().all(|access| own(access).is_some_and(is_counter)) {
                    Cure::PackedBits
                } else {
                    Cure::Recurrence
                };
            }
            Role::Read => {}
            _ if self.is_read_aside(object, conflicts) => {}
            // Rust's types are known only by the library code that ran.
            Role::Reduced(_) if is_written_in(&["string::String"]) => return Cure::CollectAppends,
            Role::Keyed(_)
                if conflicts.iter().any(|conflict| {
                    conflict
                        .writer()
                        .library
                        .last()
                        .is_some_and(|called| called.contains("Option<T>::insert"))
                }) => {}
            Role::Reduced(operator) => return Cure::Reduction(combination(*operator)),
            Role::Witness => return Cure::Reduction(Combination::Witness),
            Role::Flag
                if reads(conflicts).is_empty()
                    && conflicts
                        .iter()
                        .any(|conflict| conflict.writer().actor != Actor::Parent) =>
            {
                return Cure::Reduction(Combination::Flag);
            }
            Role::Appended => return Cure::CollectAppends,
            Role::Keyed(_) => return Cure::Lock,
            _ => {}
        }
        if let Some(step) = self.step(object) {
            return Cure::Induction { step };
        } else if self.is_cursor(object) {
            return Cure::CollectAppends;
        } else if self.is_restored(object) {
            return Cure::Restored;
        }
        let reads_old_value = of_link(Link::WriteAfterRead)
            .any(|conflict| conflict.source.is_exposed)
            && of_link(Link::ReadAfterWrite).next().is_none();
        let is_overwritten = of_link(Link::WriteAfterWrite).next().is_some();
        let is_emptied = object.writes().any(|write| {
            write.mode == Mode::Write
                && write.path.steps == object.path.steps
                && write.at.node.parent().is_some_and(|call| call.kind() == Kind::MethodCall)
        }) && !self.is_carried(conflicts, object);
        let involves_header = conflicts
            .iter()
            .flat_map(|conflict| conflict.ends())
            .any(|(end, _)| end.actor == Actor::Header);
        match () {
            () if self.is_carried(conflicts, object) || involves_header => Cure::Recurrence,
            () if is_emptied => Cure::Private {
                keeps_last: self.is_outlived(object) && object.path.block().is_empty(),
            },
            () if !reads_old_value => self.privatised(object),
            // A snapshot of the pointers would not keep what they point to.
            () if is_overwritten
                || is_written_in(&["free", "dealloc", "realloc", "operator delete"]) =>
            {
                Cure::Recurrence
            }
            // A copy would hide a task's own write from it.
            () if object.accesses.iter().any(|read| {
                read.mode == Mode::Read
                    && read.written != Written::No
                    && read.written != Written::Surely
                    && !object.writes().all(|write| {
                        self.reads_ahead(write, read)
                            || self.never_meet(write, read)
                            || self.apart(write, read) == crate::subscripts::Apart::Proven
                    })
            }) =>
            {
                Cure::Recurrence
            }
            () => Cure::Copy,
        }
    }

    /// Each task writes the location before it reads it, so what matters is who reads it afterwards.
    fn privatised(&self, object: &Object<'a>) -> Cure {
        let is_ours = |frames| {
            let writes =
                self.effects.accesses.iter().filter(|access| {
                    access.mode != Mode::Read && !access.at.is_in(FrameKind::Header)
                });
            let best = writes
                .filter_map(|access| Some((self.fit(access, frames)?, access)))
                .max_by_key(|(fit, _)| *fit);
            best.is_some_and(|(_, access)| object.path.meets(&access.path))
        };
        let is_scalar = !object.is_element() && !object.path.steps.contains(&Step::Within);
        let is_variable = is_scalar && object.is_variable();
        let outliving: Vec<_> = self
            .evidence
            .live_outs
            .iter()
            .filter(|live| !is_variable && is_ours(&live.write))
            .collect();
        let keeps_last =
            outliving.iter().any(|live| live.was_read) || (is_variable && self.is_outlived(object));
        let is_always_written =
            self.effects.always_written.iter().any(|path| path.meets(&object.path))
                || object.writes().any(|write| {
                    write.at.frames().all(|frame| frame.kind != FrameKind::Branch)
                        && write.at.outermost().enclosing_loops().next() != Some(self.code.node)
                });
        // Stores that nothing in the loop reads are its output, whatever comes after it.
        let is_output = !is_scalar
            && object.accesses.iter().all(|access| access.mode == Mode::Write)
            && object.writes().any(|write| {
                write
                    .path
                    .steps
                    .iter()
                    .filter_map(Step::span)
                    .flat_map(|span| span.first.atoms())
                    .any(|atom| {
                        self.effects.atoms[atom].variation
                            >= advisor_source::effects::Variation::Loaded
                    })
            });
        if (keeps_last && is_scalar && !is_always_written)
            || is_output
            || outliving.iter().any(|live| !live.by_last_task)
        {
            Cure::LastWriteIsRead
        } else {
            Cure::Private { keeps_last }
        }
    }
}
