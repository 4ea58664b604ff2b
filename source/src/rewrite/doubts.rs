//! Code that could give a loop a dependence which its trace did not show: with another input, or in
//! the part of the run that was not traced.
//!
//! This goes by the text of the loop and of the functions in the files that it is given. It does
//! not see two names for one array.

use advisor_results::advise::{Doubt, DoubtCause};
use advisor_results::dependencies::Problem;

use super::task::Task;
use super::variables::{Role, Use, Variable};
use crate::meaning::calls::{ORDERED, callees_of, definitions, is_pure};
use crate::meaning::usage::SIZE_METHODS;
use crate::tree::{Kind, Node, Shape};
use crate::{Loop, SourceFile};

const MAX_DEPTH: usize = 4;
/// After these, what else a branch does is of no account.
const FATAL: &[&str] = &[
    "abort",
    "exit",
    "_exit",
    "_Exit",
    "err",
    "errx",
    "__assert_fail",
    "std::abort",
    "std::exit",
    "std::terminate",
    "panic",
    "unreachable",
];

/// How much of a loop's work was traced.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coverage {
    PartOfAnInstance,
    SomeInstances,
    All,
}

struct Inquiry<'a> {
    task: Task<'a>,
    variables: Vec<Variable<'a>>,
    never_ran: Vec<Node<'a>>,
}

pub(super) fn doubt(cause: DoubtCause, node: Node) -> Doubt {
    let (file, line) = (node.file.path().display().to_string(), node.line());
    Doubt { cause, file, line, code: node.file.line(line).trim().to_owned() }
}

pub(super) fn is_fatal(code: Node) -> bool {
    let statements: Vec<_> =
        if code.kind() == Kind::Block { code.children().collect() } else { vec![code] };
    statements.into_iter().any(|statement| {
        FATAL.contains(&statement.name())
            || statement.kind() == Kind::Throw
            || definitions(statement).iter().any(|function| {
                function
                    .last_child()
                    .and_then(Node::last_child)
                    .is_some_and(|last| FATAL.contains(&last.name()))
            })
    })
}

/// The mentions that a store's address comes from, back through local pointers.
fn origins(target: Node<'_>) -> Vec<Node<'_>> {
    let is_pointer = |mention: &Node| {
        mention.is_rust()
            || mention
                .binding()
                .is_some_and(|bound| matches!(bound.shape(), Shape::Pointer | Shape::Reference))
    };
    std::iter::successors(target.root(), |mention| {
        Some(*mention).filter(is_pointer)?.derived_from()
    })
    .take(2 * MAX_DEPTH)
    .collect()
}

/// The places that `code` stores into, itself or through `memcpy` and its like.
fn stores(code: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let fills = |node: &Node| {
        ["memcpy", "memmove", "memset", "strcpy", "snprintf", "std::swap", "std::fill", "std::sort"]
            .contains(&node.name())
    };
    let changes = |node: &Node| {
        node.kind() == Kind::MethodCall && node.is_statement() && definitions(*node).is_empty()
    };
    code.descendants()
        .filter(move |node| node.kind() == Kind::Assign || fills(node) || changes(node))
        .filter_map(|node| node.child(0))
}

impl SourceFile {
    /// The first doubt about a loop. `never_ran` holds the first lines of branches, with their files.
    pub fn doubt<'a>(
        &'a self,
        target: &Loop,
        problems: &'a [Problem],
        never_ran: &[(&'a SourceFile, u32)],
        coverage: Coverage,
    ) -> Option<Doubt> {
        let task = Task::new(self, target, problems);
        let branch = |&(file, line): &(&'a SourceFile, u32)| {
            // Of several on one line, any may be the one.
            file.nodes().filter(move |node| node.branch_line() == Some(line) && node.start() > 0)
        };
        let never_ran = never_ran
            .iter()
            .flat_map(branch)
            .filter(|&branch| branch != task.body && !is_fatal(branch))
            .collect();
        let inquiry = Inquiry { variables: task.variables(), task, never_ran };
        // In Rust the compiler refuses a rewrite that would race, whatever the input.
        let is_proven = inquiry.task.node.is_rust() && coverage == Coverage::All;
        (inquiry.task.hazard(&inquiry.variables))
            .or_else(|| inquiry.foreign_read(coverage))
            .or_else(|| inquiry.scattered_store().filter(|_| !is_proven))
            .or_else(|| {
                inquiry
                    .never_ran
                    .iter()
                    .find_map(|&branch| inquiry.shared_effect(branch))
                    .map(|node| doubt(DoubtCause::NeverRan, node))
            })
    }
}

impl<'a> Inquiry<'a> {
    fn role_of(&self, mention: Node<'a>) -> Option<&Role> {
        let variable = self
            .variables
            .iter()
            .find(|variable| variable.uses.iter().any(|used| used.place.mention == mention));
        variable.map(|variable| &variable.role)
    }

    fn has_run(&self, node: Node<'a>) -> bool {
        !self.never_ran.iter().any(|&branch| node.is_within(branch))
    }

    /// A read of an output, at an element that another task may write.
    fn foreign_read(&self, coverage: Coverage) -> Option<Doubt> {
        self.variables.iter().filter(|variable| variable.role == Role::Output).find_map(
            |variable| {
                let first = |used: &Use<'a>| used.subscripts().first().copied();
                let writes = || variable.uses.iter().filter(|used| used.is_changed());
                let is_apart = |used: &Use| {
                    !used.place.fields.is_empty()
                        && writes().all(|write| {
                            write.place.fields.iter().zip(&used.place.fields).any(|(a, b)| a != b)
                        })
                };
                let is_like = |used: &Use<'a>, other: &Use<'a>| {
                    first(used).zip(first(other)).is_some_and(|(a, b)| a.is_same_as(b))
                };
                variable.uses.iter().filter(|used| !is_apart(used)).find_map(|used| {
                    let dependence = self.task.dependence(first(used)?);
                    let is_own = writes()
                        .any(|write| write.base != used.base && is_like(used, write))
                        || used.is_changed();
                    let has_precedent = variable.uses.iter().any(|other| {
                        is_like(used, other)
                            && (self.has_run(other.base)
                                || writes().all(|write| is_like(used, write)))
                    });
                    let cause = match () {
                        () if !has_precedent => DoubtCause::NeverRan,
                        () if is_own => return None,
                        () if dependence.on_data
                            && !(dependence.on_counter && dependence.on_inner_loop) =>
                        {
                            DoubtCause::DataSubscript
                        }
                        () if coverage == Coverage::PartOfAnInstance
                            && !dependence.on_inner_loop =>
                        {
                            DoubtCause::OtherElement
                        }
                        () => return None,
                    };
                    Some(doubt(cause, used.base))
                })
            },
        )
    }

    /// A store whose element is chosen by the data alone.
    fn scattered_store(&self) -> Option<Doubt> {
        let subscripts = |origins: &[Node<'a>]| {
            origins
                .iter()
                .flat_map(|&mention| Use { base: mention, place: mention.place() }.subscripts())
                .collect::<Vec<_>>()
        };
        let in_loop = stores(self.task.body).find(|&target| {
            let origins = origins(target);
            let outer = origins.iter().position(|&mention| !self.task.owns(mention));
            outer.is_some_and(|outer| {
                let found = subscripts(&origins[..=outer])
                    .into_iter()
                    .map(|index| self.task.dependence(index))
                    .reduce(|a, b| a | b)
                    .unwrap_or_default();
                matches!(self.role_of(origins[outer]), Some(Role::Output | Role::Read))
                    && found.on_data
                    && !found.on_counter
            })
        });
        let is_looked_up = |index: Node<'a>| {
            let definition =
                index.local().and_then(Node::parent).and_then(Node::initialiser).filter(|_| {
                    index
                        .enclosing_loops()
                        .all(|outer| !outer.counter().is_some_and(|counter| index.names(counter)))
                });
            matches!(
                (definition.unwrap_or(index).kind(), definition.unwrap_or(index).name()),
                (Kind::Index, _) | (Kind::Binary, "%")
            )
        };
        let is_cured = |mention: &Node| {
            self.task.problems.iter().any(|problem| problem.variable == mention.name())
        };
        let in_callee = || {
            self.task
                .callees()
                .into_iter()
                .filter(|callee| !callee.is_rust())
                .flat_map(stores)
                .find(|&target| {
                    let origins = origins(target);
                    subscripts(&origins).last().is_some_and(|&index| is_looked_up(index))
                        && !origins.iter().any(is_cured)
                        && self.is_shared(target, 0)
                })
        };
        in_loop.or_else(in_callee).map(|node| doubt(DoubtCause::DataSubscript, node))
    }

    /// Whether other tasks may reach this place too.
    fn is_shared(&self, place: Node<'a>, depth: usize) -> bool {
        let origins = origins(place);
        let is_reassigned = place.assignment().is_some()
            && place.kind() == Kind::Name
            && place.local().is_some_and(|bound| {
                bound.shape() != Shape::Reference
                    && if place.is_within(self.task.node) {
                        self.task.owns(place)
                    } else {
                        bound.callable() == place.callable()
                    }
            });
        if is_reassigned {
            return false;
        }
        if place.is_within(self.task.node) {
            let Some(outer) = origins.iter().position(|&mention| !self.task.owns(mention)) else {
                return false;
            };
            let is_own = |&mention: &Node<'a>| {
                Use { base: mention, place: mention.place() }
                    .subscripts()
                    .into_iter()
                    .any(|index| self.task.dependence(index).on_counter)
            };
            return matches!(
                self.role_of(origins[outer]),
                None | Some(Role::Read | Role::Output | Role::Unknown)
            ) && !origins[..=outer].iter().any(is_own);
        }
        let Some(&root) = origins.last() else { return false };
        let is_value = root
            .binding()
            .is_some_and(|bound| !matches!(bound.shape(), Shape::Pointer | Shape::Reference));
        match (root.parameter_index(), root.callable()) {
            (Some(_), _) if is_value => false,
            (Some(index), Some(function)) => {
                let callers = [self.task.body].into_iter().chain(self.task.callees());
                let calls: Vec<_> = callers
                    .flat_map(Node::descendants)
                    .filter(|&call| definitions(call).contains(&function))
                    .collect();
                let is_recursive = |call: Node<'a>| {
                    call.is_within(function)
                        && call
                            .child(index)
                            .and_then(Node::root)
                            .is_some_and(|passed| passed.is_same_variable(root))
                };
                depth == MAX_DEPTH
                    || calls.is_empty()
                    || calls.into_iter().any(|call| {
                        !is_recursive(call)
                            && call
                                .child(index)
                                .is_none_or(|argument| self.is_shared(argument, depth + 1))
                    })
            }
            _ => root.local().is_none_or(|bound| bound.callable() != root.callable()),
        }
    }

    /// Something in a branch that never ran, or in what it calls, that tasks would contend for.
    fn shared_effect(&self, branch: Node<'a>) -> Option<Node<'a>> {
        [branch].into_iter().chain(callees_of(branch)).find_map(|code| {
            let is_live = |node: &Node<'a>| {
                !node
                    .ancestors()
                    .take_while(|&outer| outer != code)
                    .any(|outer| outer.branch_line().is_some() && is_fatal(outer))
            };
            if code.is_rust() {
                return code.descendants().filter(is_live).find(|node| {
                    let takes_turn = node.name().starts_with("fetch_") && !node.is_statement();
                    (takes_turn || ORDERED.contains(&node.name()))
                        && node.name() != "swap"
                        && matches!(node.kind(), Kind::Macro | Kind::MethodCall)
                });
            }
            let function = code.ancestors().last().unwrap_or(code);
            let has_precedent = |target: Node<'a>| {
                code == branch
                    && stores(function).any(|other| {
                        other.is_same_as(target)
                            && self.has_run(other)
                            && other.is_within(self.task.node) == target.is_within(self.task.node)
                    })
            };
            let is_unknown = |node: &Node<'a>| match (node.kind(), node.name()) {
                (Kind::Call, name) => {
                    !is_pure(*node) && definitions(*node).is_empty() && !FATAL.contains(&name)
                }
                (Kind::MethodCall, name) => {
                    definitions(*node).is_empty()
                        && !SIZE_METHODS.contains(&name)
                        && !["at", "begin", "end", "data"].contains(&name)
                        && node.child(0).is_some_and(|receiver| self.is_shared(receiver, 0))
                }
                (Kind::Name, name) => ["cout", "cerr", "clog"].contains(&name),
                _ => false,
            };
            let store = stores(code)
                .filter(is_live)
                .find(|&target| self.is_shared(target, 0) && !has_precedent(target));
            store.or_else(|| code.descendants().filter(is_live).find(is_unknown))
        })
    }
}
