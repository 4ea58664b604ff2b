//! Objects that a loop only combines with other values, and never looks at.

use advisor_source::effects::{Access, FrameKind, Mode, Situation};
use advisor_source::tree::{Kind, Node, Shape};
use advisor_source::{Change, Operator, Update, redefines};

use crate::{Analysis, Object, Role};

/// Whether this happens only if a condition inside `statement` holds.
fn depends_on(at: &Situation, statement: Node) -> bool {
    let is_within = |node: Node| {
        std::ptr::eq(node.file, statement.file)
            && statement.span().contains(&node.start())
            && node != statement
    };
    at.frames().any(|frame| frame.kind == FrameKind::Branch && is_within(frame.node))
}

impl<'a> Analysis<'a> {
    /// The role of an object that is only updated. `counts` leaves out what cannot run.
    pub(crate) fn combination(
        &self,
        object: &Object<'a>,
        counts: &dyn Fn(&Situation<'a>) -> bool,
    ) -> Option<Role> {
        let updates = object.updates();
        let first = *updates.first()?;
        let literal = |update: &Update| {
            update
                .statement
                .child(1)
                .map(|value| (value.name().to_owned(), value.text()))
                .filter(|_| update.change == Change::Flag)
        };
        let is_alike = |update: &&Update<'a>| {
            update.change == first.change
                && literal(update) == literal(first)
                && update.modulus().map(Node::text) == first.modulus().map(Node::text)
        };
        let is_part = |access: &Access<'a>| {
            let is_operand = |update: &&Update<'a>| {
                access.path.origin.is_some_and(|origin| {
                    update
                        .own
                        .iter()
                        .any(|own| own.root() == Some(origin) && own.shape() == Shape::Record)
                })
            };
            access.update.as_ref().is_some_and(|update| {
                update.change == first.change
                    && (access.mode != Mode::Read
                        || updates.iter().any(|known| known.statement == update.statement))
            }) || (access.mode == Mode::Read
                && (updates.iter().any(is_operand)
                    || object.writes().all(|write| self.never_meet(write, access))))
        };
        let is_sound = object.accesses.iter().all(is_part)
            && updates.iter().all(is_alike)
            && updates.iter().all(|update| {
                self.decides_nothing_else(update, counts) && !self.is_redefined(update)
            });
        let starts_alike = |update: &&Update| {
            update.target().descendants().filter(|part| part.name().starts_with("or_insert")).all(
                |call| {
                    call.child(1)
                        .is_some_and(|start| start.descendants().all(|part| part.local().is_none()))
                },
            )
        };
        Some(match first.change {
            _ if !is_sound => return None,
            Change::Combine(operator) if object.is_entry() => {
                updates.iter().all(starts_alike).then_some(Role::Keyed(Some(operator)))?
            }
            Change::Combine(operator) => Role::Reduced(operator),
            Change::Flag => Role::Flag,
            Change::Witness if updates.len() == 1 => Role::Witness,
            Change::Append => Role::Appended,
            Change::Insert => Role::Keyed(None),
            Change::Witness | Change::Reset => return None,
        })
    }

    /// `ok = ok && fill(i)` calls `fill` or not by what earlier iterations found.
    fn decides_nothing_else(
        &self,
        update: &Update<'a>,
        counts: &dyn Fn(&Situation<'a>) -> bool,
    ) -> bool {
        let statement = update.statement;
        let is_conditional = matches!(
            update.change,
            Change::Combine(Operator::And | Operator::Or | Operator::Min | Operator::Max)
        );
        let is_record = |access: &Access<'a>| {
            access.update.as_ref().is_some_and(|other| {
                other.statement == statement || other.change == Change::Witness
            })
        };
        let writes = self
            .effects
            .accesses
            .iter()
            .filter(|access| access.mode.writes() && !is_record(access))
            .map(|access| &access.at);
        let mut effects =
            writes.chain(self.effects.events.iter().map(|event| &event.at)).filter(|at| counts(at));
        // A variable of the iteration's own would carry the decision further.
        let is_shared = |assignment: Node<'a>| {
            self.effects.accesses.iter().any(|access| Some(access.at.node) == assignment.child(0))
        };
        let body =
            statement.child(1).filter(|body| update.is_choice() && body.kind() == Kind::Block);
        !is_conditional
            || (!effects.any(|at| depends_on(at, statement))
                && body.into_iter().flat_map(Node::children).all(is_shared))
    }

    /// Whether a type of the user's gives the update's operator another meaning.
    fn is_redefined(&self, update: &Update<'a>) -> bool {
        let Change::Combine(operator) = update.change else { return false };
        let target = update.target();
        if !target.is_rust() {
            let called = update
                .statement
                .descendants()
                .filter(|_| target.shape() == Shape::Record)
                .flat_map(|part| self.index.functions(&part.resolved().symbol));
            return called.into_iter().any(|function| redefines(function, operator));
        }
        let hint = self
            .index
            .type_hint(target.root().filter(|_| target.kind() == Kind::Index).unwrap_or(target));
        let names = ["add", "sub", "mul", "bitand", "bitor", "bitxor"]
            .into_iter()
            .flat_map(|name| [name.to_owned(), format!("{name}_assign")]);
        let is_plain = update.statement.name().is_empty();
        names.filter(|name| name.ends_with("_assign") != is_plain).any(|name| {
            self.index.functions(&name).any(|function| {
                redefines(function, operator)
                    && (hint.is_empty() || hint.contains(&*function.resolved().symbol))
            })
        })
    }

    /// A witness stands or falls with the best value that it goes with.
    pub(crate) fn settle_witnesses(
        &self,
        objects: &mut [Object<'a>],
        demote: impl Fn(&Object<'a>) -> Role,
    ) {
        let choice = |object: &Object<'a>| {
            object.updates().first().and_then(|update| {
                if update.is_choice() {
                    Some(update.statement)
                } else {
                    update.statement.record_keeping().filter(|_| update.change == Change::Witness)
                }
            })
        };
        let is_member = |object: &Object<'a>, of: Node<'a>| {
            object.writes().any(|write| write.at.node.is_within(of))
        };
        let is_sound = |object: &Object<'a>| {
            matches!(object.role, Role::Witness | Role::Reduced(Operator::Min | Operator::Max))
                && object.updates().len() == 1
        };
        let choices: Vec<_> = objects.iter().filter_map(choice).collect();
        for of in choices {
            let members = || objects.iter().filter(|object| is_member(object, of));
            let bests = members().filter(|object| object.role != Role::Witness).count();
            if members().count() > 1 && (bests != 1 || !members().all(is_sound)) || bests == 0 {
                for object in objects.iter_mut().filter(|object| {
                    is_member(object, of)
                        && matches!(
                            object.role,
                            Role::Witness | Role::Reduced(Operator::Min | Operator::Max)
                        )
                }) {
                    object.role = demote(object);
                }
            }
        }
    }
}
