//! Whether anything may read what a loop leaves in an object.

use advisor_source::effects::{Root, Step};
use advisor_source::tree::{Kind, Node, PatternStep, Shape};

use crate::{Analysis, Object};

/// How far up the calls of a function are followed.
pub(crate) const MOST_CALLERS: usize = 6;
/// Calls that size, empty or free a buffer, and tell nothing of what was in it.
const UPKEEP: [&str; 9] =
    ["free", "std::free", "delete", "resize", "reserve", "clear", "assign", "memset", "fill"];
const SIZES: [&str; 2] = ["size", "len"];

/// Whether this mention of a pointer only asks if it is null.
pub(crate) fn is_null_test(mention: Node) -> bool {
    let user = mention.ancestors().find(|outer| outer.kind() != Kind::Cast);
    mention.shape() == Shape::Pointer
        && user.is_some_and(|outer| match (outer.kind(), outer.name()) {
            (Kind::Unary, "!") | (Kind::Binary, "==" | "!=" | "&&" | "||") => true,
            (kind, _) => {
                kind == Kind::If && outer.child(0).is_some_and(|test| mention.is_within(test))
            }
        })
}

/// Whether this mention of a buffer only allocates, tests or frees it, or asks for a length that the loop keeps.
fn is_upkeep(mention: Node, keeps_length: bool) -> bool {
    let user = mention.ancestors().find(|outer| outer.kind() != Kind::Cast);
    is_null_test(mention)
        || user.is_some_and(|call| {
            UPKEEP.contains(&call.name()) || keeps_length && SIZES.contains(&call.name())
        })
        || mention.assignment().is_some_and(|assignment| assignment.name().is_empty())
        || mention.ancestors().any(|outer| outer.kind() == Kind::Literal)
}

impl<'a> Analysis<'a> {
    /// Whether this code runs only as a part of the site.
    fn is_only_in_site(&self, node: Node<'a>, depth: usize) -> bool {
        let function = node.function();
        let key = if function.is_rust() { function.name() } else { &function.resolved().symbol };
        self.code.holds(node)
            || depth > 0
                && self.effects.callees.contains(&function)
                && self.index.uses(key).all(|call| {
                    call.function() == function || self.is_only_in_site(call, depth - 1)
                })
    }

    /// Whether the program looks at the buffer that this parameter is given, once the call is over.
    fn is_read_by_caller(&self, parameter: Node<'a>, keeps_length: bool) -> bool {
        let (function, Some(at)) = (parameter.function(), parameter.parameter_index()) else {
            return true;
        };
        let key = if function.is_rust() { function.name() } else { &function.resolved().symbol };
        let calls: Vec<_> = self.index.uses(key).collect();
        let is_read = |call: &Node<'a>| {
            let receiver = usize::from(call.resolved().has_receiver && !call.is_rust());
            let Some(argument) = call.child(at + receiver) else { return true };
            let variable = argument
                .child(0)
                .filter(|_| matches!(argument.kind(), Kind::AddressOf { .. }))
                .unwrap_or(argument);
            let is_made_there = variable.local().is_some_and(|binding| {
                let start = binding.parent().and_then(Node::initialiser);
                binding.parameter_index().is_none()
                    && (matches!(binding.shape(), Shape::Array | Shape::Record)
                        || start.is_some_and(|start| {
                            start.descendants().any(|part| {
                                ["new", "vec", "with_capacity"].contains(&part.name())
                                    || part.name().ends_with("alloc")
                            })
                        }))
            });
            !is_made_there
                || call.function().descendants().any(|other| {
                    other.names(variable)
                        && !is_upkeep(other, keeps_length)
                        && !calls.iter().any(|call| {
                            call.child(at + receiver).is_some_and(|same| other.is_within(same))
                        })
                })
        };
        calls.is_empty() || calls.iter().any(is_read)
    }

    /// Whether the program may read a buffer by the name of this field, outside the site.
    fn is_field_read(&self, field: &str, keeps_length: bool) -> bool {
        let nodes = self.index.files().iter().flat_map(|file| file.nodes());
        let mut mentions = nodes.filter(|node| {
            node.kind() == Kind::Field && node.name() == field && node.parent().is_some()
        });
        mentions.any(|mention| {
            !mention.function().resolved().is_generic
                && !is_upkeep(mention, keeps_length)
                && !self.is_only_in_site(mention, MOST_CALLERS)
        })
    }

    pub(crate) fn is_outlived(&self, object: &Object<'a>) -> bool {
        let (site, path) = (self.code.node, &object.path);
        let is_elsewhere = |other: Node<'a>| !self.is_only_in_site(other, MOST_CALLERS);
        let keeps_length = object.writes().all(|write| {
            !Object::is_size(write) && write.path.steps.last().is_some_and(|step| step.is_element())
                || write.path.steps.len() > path.steps.len() && !Object::is_size(write)
        });
        // A whole struct may be copied or printed anywhere, which would show a number in it, but hardly a buffer.
        let is_buffer = object.is_element()
            || object.accesses.iter().any(|access| {
                Object::is_size(access)
                    || access.path.steps.len() > path.steps.len()
                        && access.path.steps[path.steps.len()].is_element()
            });
        if let Some(field) = path.fields().last().filter(|_| is_buffer)
            && !field.starts_with(char::is_numeric)
            && !self.is_field_read(field, keeps_length)
            && !self.is_shown_whole(object)
            && self.is_owned_by_field(object, field)
        {
            return false;
        }
        let Some(mention) = object.mention() else { return true };
        match path.root {
            _ if object.is_variable()
                && matches!(mention.shape(), Shape::Integer | Shape::Float | Shape::Pointer)
                && !object.is_named_elsewhere(&self.code) =>
            {
                site.is_outlived_by(mention, self.index)
            }
            Root::Global(symbol) => {
                let is_buffer = !path.block().is_empty();
                mention.resolved().is_library
                    || (self.index.uses(symbol))
                        .any(|other| is_elsewhere(other) && !(is_buffer && is_allocation(other)))
            }
            Root::Variable(binding)
                if binding.parameter_index().is_some()
                    && (!path.block().is_empty() || binding.shape() == Shape::Reference) =>
            {
                path.fields().next().is_some()
                    || self.is_read_by_caller(binding, keeps_length)
                    || !site.mentions_outside(mention).all(|other| is_upkeep(other, keeps_length))
            }
            Root::Variable(_) if path.block().is_empty() => site
                .later_mentions(mention)
                .any(|other| is_elsewhere(other) && !self.is_in_called_closure(other)),
            Root::Variable(_) => !site
                .mentions_outside(mention)
                .all(|other| other.shape() == Shape::Pointer && is_upkeep(other, true)),
            _ => true,
        }
    }

    /// Whether the site's function goes on to copy, write or print the struct that holds this.
    fn is_shown_whole(&self, object: &Object<'a>) -> bool {
        let later =
            object.mention().into_iter().flat_map(|root| self.code.node.later_mentions(root));
        let is_inline = self.code.node.is_rust() || object.path.block().len() <= 1;
        later.map(Node::place).filter(|place| is_inline && place.fields.is_empty()).any(|place| {
            place.whole.parent().is_some_and(|user| match user.kind() {
                Kind::Macro => true,
                Kind::Assign | Kind::Declare => place.whole.shape() == Shape::Record,
                _ => ["clone", "fwrite", "write", "memcpy", "memcmp"].contains(&user.name()),
            })
        })
    }

    /// Whether the loop, or what it calls, asks if the pointer of this name is null.
    pub fn tests_for_null(&self, name: &str) -> bool {
        let code = self.effects.callees.iter().copied().chain([self.code.node]);
        code.flat_map(Node::descendants).any(|part| part.name() == name && is_null_test(part))
    }

    fn is_in_called_closure(&self, node: Node<'a>) -> bool {
        node.callable() != self.code.node.callable()
            && node.ancestors().any(|outer| self.effects.callees.contains(&outer))
    }

    /// Whether nothing but its last field leads to a buffer.
    pub(crate) fn is_owned_by_field(&self, object: &Object<'a>, field: &str) -> bool {
        let mut nodes = self.index.files().iter().flat_map(|file| file.nodes());
        if self.code.node.is_rust() {
            let mut declared =
                self.index.definitions(field).filter(|node| node.kind() == Kind::Field).peekable();
            let is_taken_apart =
                |node: Node| node.resolved().pattern.contains(&PatternStep::Field(field.into()));
            return declared.peek().is_some()
                && declared.all(|node| {
                    node.type_name().starts_with("Vec<") || node.type_name() == "String"
                })
                && !nodes.any(is_taken_apart);
        }
        let mut after =
            object.path.steps.iter().rev().take_while(|step| !matches!(step, Step::Field(_)));
        if !after.any(Step::follows_pointer) {
            return true;
        }
        let assigned: Vec<_> =
            self.index.uses(field).filter(|node| node.kind() == Kind::Field).collect();
        let owners: Vec<_> =
            assigned.iter().filter_map(|node| node.child(0)).map(Node::type_name).collect();
        // A list of values sets the fields without naming them.
        let is_listed = |node: Node| {
            node.kind() == Kind::Aggregate
                && owners.iter().any(|owner| owner.contains(node.type_name()))
                && node.children().any(|part| part.kind() != Kind::Literal && part.may_refer())
        };
        !assigned.is_empty() && assigned.into_iter().all(is_allocation) && !nodes.any(is_listed)
    }
}

impl<'a> crate::Plan<'a, '_> {
    /// Whether anything may see the order in which a hash table holds its entries.
    pub fn may_be_listed(&self, table: Node<'a>) -> bool {
        let is_blind = |mention: Node<'a>| {
            mention.parent().is_some_and(|user| match (user.kind(), user.name()) {
                (Kind::Index, _) | (Kind::MethodCall, "at" | "count" | "contains" | "size" | "empty" | "reserve") => true,
                // The two ends of a range that a sorted container is made from.
                (Kind::MethodCall, "begin" | "end") => user.parent().is_some_and(|made| {
                    made.resolved().is_constructor
                        && ["std::map<", "std::set<"].iter().any(|class| made.type_name().starts_with(class))
                }),
                _ => false,
            })
        };
        let is_own = table.local().is_some_and(|binding| binding.shape() == Shape::Record);
        !is_own || !self.analysis.code.node.mentions_outside(table).all(is_blind)
    }
}

/// Upkeep that gives a pointer nothing but new memory, or none.
fn is_allocation(mention: Node) -> bool {
    let value = mention.assignment().and_then(|assignment| assignment.child(1));
    let is_passed_on = mention
        .assignment()
        .and_then(Node::parent)
        .is_some_and(|outer| matches!(outer.kind(), Kind::Assign | Kind::Declare | Kind::Return));
    is_upkeep(mention, true)
        && !is_passed_on
        && value.is_none_or(|value| {
            let call = if value.kind() == Kind::Cast {
                value.last_child().unwrap_or(value)
            } else {
                value
            };
            call.name().ends_with("alloc")
                || call.name() == "new"
                || value
                    .descendants()
                    .all(|part| part.kind() != Kind::Name && part.kind() != Kind::Call)
        })
}
