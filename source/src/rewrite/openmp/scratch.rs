//! Gives each thread its own temporaries and buffers.

use advisor_results::advise::Obstacle;
use advisor_results::dependencies::Cure;

use super::super::variables::Variable;
use super::{Approach, Region, cannot_cure};
use crate::meaning::calls::{definitions, is_pure};
use crate::tree::{Kind, Node, Shape};

/// A thread's copy of an array is on its stack, which may be as small as 2 MB.
pub(super) const MAX_STACK_ELEMENTS: u64 = 1 << 17;

/// The sizes in an array's type, outermost first.
pub(super) fn dimensions(type_name: &str) -> Vec<&str> {
    type_name.split('[').skip(1).filter_map(|rest| rest.split(']').next()).collect()
}

pub(super) fn fits_on_stack(type_name: &str) -> bool {
    let sizes = dimensions(type_name).into_iter().filter_map(|size| size.parse::<u64>().ok());
    sizes.fold(1, u64::saturating_mul) <= MAX_STACK_ELEMENTS
}

fn is_release(mention: Node) -> bool {
    mention.parent().is_some_and(|call| ["free", "std::free", "delete"].contains(&call.name()))
}

fn is_null_test(mention: Node) -> bool {
    mention.parent().is_some_and(|test| {
        matches!(
            (test.kind(), test.name()),
            (Kind::Unary, "!") | (Kind::Binary, "==" | "!=" | "&&" | "||") | (Kind::If, _)
        )
    })
}

impl<'a> Region<'_, 'a> {
    /// Whether a function that the loop calls may use this variable, to which no clause extends.
    pub(super) fn is_reached_by_callees(&self, mention: Node<'a>) -> bool {
        let callees = self.task.callees();
        let mut code =
            [self.task.body].into_iter().chain(callees.iter().copied()).flat_map(Node::descendants);
        let is_exported = mention.local().is_none()
            && mention
                .binding()
                .and_then(Node::parent)
                .is_none_or(|declare| !declare.starts_with("static"));
        let is_outside = |callee: &&Node| !callee.is_within(self.task.node);
        callees
            .iter()
            .filter(is_outside)
            .flat_map(|callee| callee.descendants())
            .any(|node| node.names(mention))
            || (is_exported
                && code.any(|call| {
                    call.kind() == Kind::Call && !is_pure(call) && definitions(call).is_empty()
                }))
    }

    /// The call that gives a local pointer its only value, and the variables in which stay as they are.
    pub(super) fn allocation(&self, pointer: Node<'a>) -> Option<Node<'a>> {
        let declared = pointer.local()?.parent()?.initialiser();
        let assigned = self
            .task
            .function()
            .descendants()
            .filter(|node| node.names(pointer))
            .filter_map(Node::assignment)
            .filter(|assignment| !assignment.is_within(self.task.node))
            .map(|assignment| assignment.child(1));
        let is_null = |value: &Node| {
            value
                .descendants()
                .all(|part| matches!(part.kind(), Kind::Literal | Kind::Cast | Kind::Other))
        };
        let values: Vec<_> = declared
            .into_iter()
            .map(Some)
            .chain(assigned)
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .filter(|value| !is_null(value))
            .collect();
        let [value] = values[..] else { return None };
        let call = if value.kind() == Kind::Cast { value.last_child()? } else { value };
        let is_changed = |name: Node<'a>| {
            self.task.function().descendants().any(|other| {
                other.names(name) && other.start() > value.start() && other.assignment().is_some()
            })
        };
        let allocates = call.kind() == Kind::Call
            && (call.name().ends_with("alloc") && !call.name().ends_with("realloc")
                || call.name() == "new");
        (allocates
            && !value.descendants().any(|part| part.kind() == Kind::Name && is_changed(part)))
        .then_some(value)
    }

    pub(super) fn privatise(&mut self, variable: &Variable<'a>) -> Result<(), Obstacle> {
        let (task, mention) = (self.task, variable.mention());
        let shape = mention.binding().map_or(mention.shape(), Node::shape);
        let problems =
            || task.problems.iter().filter(|problem| problem.site_variable == variable.name);
        let is_buffer = shape == Shape::Pointer && problems().any(|problem| problem.is_element);
        let is_field = variable.base() != mention;
        if mention.name() == "this"
            || self.is_reached_by_callees(mention)
            || shape == Shape::Reference
        {
            return Err(cannot_cure(variable));
        }
        if self.clauses.iter().any(|(_, items)| items.contains(&variable.name)) {
            return Ok(());
        }
        let keeps_last =
            problems().any(|problem| problem.cure == Cure::Private { keeps_last: true });
        let is_set_outside = mention
            .binding()
            .and_then(Node::parent)
            .is_some_and(|declare| declare.initialiser().is_some())
            || mention.parameter_index().is_some()
            || task.mentions_outside(mention).any(|other| other.start() < task.node.start());
        let head = match shape {
            _ if is_buffer && !is_field => return self.allocate_for_each_thread(variable),
            Shape::Array | Shape::Record => {
                // A struct's copy would still point to the same buffer.
                let goes_through_pointer =
                    variable.uses.iter().any(|used| used.base.shape() == Shape::Pointer)
                        || (shape == Shape::Record
                            && problems().any(|problem| problem.is_element)
                            && !is_field
                            && !mention.entry().type_name.contains("std::")
                            && !mention.entry().type_name.contains('['));
                let is_used_later = task.later_mentions(mention).next().is_some()
                    || (keeps_last && mention.local().is_none());
                if goes_through_pointer
                    || is_used_later
                    || !fits_on_stack(&mention.entry().type_name)
                {
                    return Err(cannot_cure(variable));
                }
                if is_set_outside || shape == Shape::Record || mention.local().is_none() {
                    "firstprivate("
                } else {
                    "private("
                }
            }
            _ if is_field
                || variable.uses.iter().any(|used| {
                    used.place.whole.kind() == Kind::Deref
                        && used.is_changed()
                        && !task.writes_first(mention)
                }) =>
            {
                return Err(Obstacle::ScratchSize { variable: variable.name.clone() });
            }
            // A value that no assignment outside gives could only have been carried by mistake.
            _ if !task.writes_first(mention) && (is_set_outside || shape == Shape::Pointer) => {
                return Err(cannot_cure(variable));
            }
            _ if !task.outlives(mention) && (!keeps_last || mention.local().is_some()) => {
                "private("
            }
            _ if task.always_writes(mention) && self.approach != Approach::Tasks => {
                // A loop with no iterations must leave it as it was.
                if is_set_outside {
                    self.clause("firstprivate(", mention.name());
                }
                "lastprivate("
            }
            _ => return Err(cannot_cure(variable)),
        };
        self.clause(head, mention.name());
        Ok(())
    }

    fn allocate_for_each_thread(&mut self, variable: &Variable<'a>) -> Result<(), Obstacle> {
        let (task, pointer) = (self.task, variable.mention());
        let unknown = || Obstacle::ScratchSize { variable: variable.name.clone() };
        let value = self
            .allocation(pointer)
            .filter(|_| self.approach != Approach::Tasks)
            .ok_or_else(unknown)?;
        // What is put there before the loop, or taken from there after it, would be lost.
        let is_idle = |other: Node<'a>| {
            is_release(other)
                || is_null_test(other)
                || other.assignment().is_some()
                || other.is_within(value)
        };
        if !task.mentions_outside(pointer).all(is_idle) {
            return Err(cannot_cure(variable));
        }
        let (name, binding) = (pointer.name(), pointer.binding().ok_or_else(unknown)?);
        let type_name = &binding.entry().type_name;
        let declared = match type_name.split_once(")[") {
            Some((start, rest)) => format!("{start}{name})[{rest}"),
            None => format!("{type_name}{}{name}", if type_name.ends_with('*') { "" } else { " " }),
        };
        let release = task
            .mentions_outside(pointer)
            .filter(|&other| is_release(other))
            .find_map(Node::parent);
        let usual = || {
            if value.starts_with("new") {
                format!("delete[] {name}")
            } else {
                format!("free({name})")
            }
        };
        self.thread_start.push(format!("{declared} = {};", value.text()));
        self.thread_end.push(release.map_or_else(usual, Node::text) + ";");
        Ok(())
    }
}
