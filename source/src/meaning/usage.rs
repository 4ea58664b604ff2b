//! Every use that a site makes of a variable, and what they amount to.

use super::calls::is_pure;
use super::places::Place;
use super::updates::{Change, Operator, Update, redefines};
use super::{Route, SiteCode};
use crate::tree::{Kind, Node, Shape};
use crate::{Position, SourceFile};

const MAX_DEPTH: usize = 12;
/// Methods that tell nothing about an array's elements.
pub(crate) const SIZE_METHODS: &[&str] = &["len", "size", "is_empty", "empty"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Usage {
    /// The loop's own counter, which moves by a fixed step.
    Counter,
    /// Another variable that does, with the step as the source has it.
    Induction(String),
    /// It takes the loop from one item to the next, and no task's work goes into that.
    Walk,
    Reduction(Operator),
    /// Only ever set to one constant.
    Flag,
    /// Set along with a minimum or a maximum, such as the index of the best.
    Witness,
    /// Added to at its end, and never looked at.
    Appended,
    /// A map or a set, changed in ways that commute.
    Keyed,
    /// Each task empties or overwrites it before anything else.
    Reset,
    Other,
}

struct Use<'a> {
    place: Place<'a>,
    is_conditional: bool,
}

/// Collects the uses of one location, following references into aliases and into callees.
struct Search<'a, 'f> {
    functions: &'f [Node<'a>],
    uses: Vec<Use<'a>>,
    visited: Vec<Node<'a>>,
}

impl<'a> Search<'a, '_> {
    fn mentions(
        &mut self,
        mentions: Vec<Node<'a>>,
        scope: Node<'a>,
        fields: &[&str],
        is_conditional: bool,
        depth: usize,
    ) {
        for mention in mentions {
            let place = mention.place();
            if self.visited.contains(&mention)
                || place.fields.iter().zip(fields).any(|(left, right)| left != right)
            {
                continue;
            }
            self.visited.push(mention);
            let rest = &fields[place.fields.len().min(fields.len())..];
            let is_conditional = is_conditional || mention.is_conditional_in(scope);
            let is_sizing =
                place.whole.parent().is_some_and(|call| SIZE_METHODS.contains(&call.name()));
            let aliases =
                if depth < MAX_DEPTH && !is_sizing { self.aliases(&place) } else { Vec::new() };
            if aliases.is_empty() && (rest.is_empty() || !is_sizing) {
                self.uses.push(Use { place, is_conditional });
            }
            for (scope, mentions) in aliases {
                self.mentions(mentions, scope, rest, is_conditional, depth + 1);
            }
        }
    }

    /// The variables that `place` is handed to, each as its function and its mentions.
    fn aliases(&self, place: &Place<'a>) -> Vec<(Node<'a>, Vec<Node<'a>>)> {
        let (Some(outer), Some(function)) = (place.whole.parent(), place.mention.callable()) else {
            return Vec::new();
        };
        if matches!(outer.kind(), Kind::Call | Kind::MethodCall) {
            let index = outer.children().position(|argument| argument == place.whole).unwrap_or(0);
            let as_parameter = |&callee: &Node<'a>| {
                let mentions = callee.descendants().filter(|node| {
                    node.kind() == Kind::Name && node.parameter_index() == Some(index)
                });
                (
                    callee,
                    mentions
                        .filter(|node| {
                            node.local().is_none_or(|bound| bound.callable() == Some(callee))
                        })
                        .collect(),
                )
            };
            let callees: Vec<_> = self
                .functions
                .iter()
                .filter(|callee| callee.name() == outer.name())
                .map(as_parameter)
                .collect();
            if !callees.is_empty() {
                return callees;
            }
        }
        if place.update().is_some() {
            return Vec::new();
        }
        let is_derived = |node: &Node| {
            node.kind() == Kind::Name
                && node.assignment().is_none_or(|_| node.shape() != Shape::Pointer)
                && node.derived_from() == Some(place.mention)
        };
        let derived: Vec<_> = function
            .descendants()
            .filter(|node| node.start() > place.mention.start())
            .filter(is_derived)
            .collect();
        let scope = place
            .mention
            .ancestors()
            .find(|outer| derived.iter().all(|alias| alias.is_within(*outer)));
        scope.filter(|_| !derived.is_empty()).map(|scope| (scope, derived)).into_iter().collect()
    }
}

impl<'a> SiteCode<'a> {
    /// What the site does with the location that `routes` lead to. `ran` holds a place in each
    /// function that ran in it.
    pub fn usage(&self, routes: &[Route<'a>], ran: &[(&'a SourceFile, Vec<Position>)]) -> Usage {
        let Some(first) = routes.first() else { return Usage::Other };
        let variable = first.outermost();
        if routes.iter().any(|route| !route.is_complete || route.path() != first.path()) {
            return Usage::Other;
        }
        let functions = functions_that_ran(ran);
        let mut uses = self.uses(first, &functions);
        uses.retain(|used| !used.place.clears_flags());
        if self.is_named_by_local_macro(variable) {
            return Usage::Other;
        }
        let updates: Vec<_> = uses.iter().filter_map(|used| used.place.update()).collect();
        let is_written_by = |route: &Route<'a>| {
            let change = route.steps[0].place().update().map(|update| update.change);
            let is_step = |update: &Update<'a>| {
                route.steps.iter().any(|step| step.place().whole == update.own[0])
            };
            updates.iter().any(|update| {
                is_step(update) && (Some(update.change) == change || route.steps.len() == 1)
            })
        };
        let is_overloaded = |update: &Update| match update.change {
            Change::Combine(operator)
                if update.own.len() > 1
                    && matches!(update.own[0].shape(), Shape::Unknown | Shape::Record) =>
            {
                functions.iter().any(|&function| redefines(function, operator))
            }
            _ => false,
        };
        let is_only_updated = routes.iter().all(is_written_by)
            && !updates.iter().any(is_overloaded)
            && uses.iter().all(|Use { place, .. }| {
                let is_sizing =
                    place.whole.parent().is_some_and(|call| SIZE_METHODS.contains(&call.name()));
                let is_array = updates
                    .iter()
                    .all(|update| matches!(update.change, Change::Combine(_) | Change::Flag(_)))
                    && !uses.iter().any(|used| used.place.is_entry);
                (is_sizing && is_array)
                    || updates.iter().any(|update| update.own.contains(&place.whole))
            });
        let is_local_scalar =
            routes.iter().all(|route| route.steps.len() == 1 && !route.is_element())
                && !variable.place().is_entry;
        let stepping = is_local_scalar.then(|| self.stepping(variable.place().whole)).flatten();
        match stepping {
            Some(Usage::Counter | Usage::Walk) => return stepping.unwrap_or(Usage::Other),
            _ if is_only_updated && let Some(usage) = combined(&updates, &uses) => return usage,
            Some(usage) => return usage,
            None => {}
        }
        let first_change = uses
            .first()
            .filter(|used| !used.is_conditional && !used.place.is_indexed)
            .and_then(|used| used.place.update());
        let starts_afresh = |update: &Update| {
            let is_called_first = |call: Node<'a>| {
                call.start() < update.statement.start()
                    && matches!(call.kind(), Kind::Call | Kind::MethodCall)
                    && !is_pure(call)
            };
            let is_named_elsewhere = |used: &Use<'a>| {
                used.place.mention.is_same_variable(variable) && !self.holds(used.place.mention)
            };
            update.change == Change::Reset
                && !(uses.iter().any(is_named_elsewhere) && self.nodes().any(is_called_first))
                && !uses[1..].iter().any(|used| used.place.mention.is_within(update.statement))
        };
        match first_change {
            _ if is_local_scalar && self.is_cursor(&uses) => Usage::Appended,
            Some(update) if starts_afresh(&update) => Usage::Reset,
            _ => Usage::Other,
        }
    }

    /// A macro that is defined in the site's function can use its variables without the site naming them.
    fn is_named_by_local_macro(&self, variable: Node<'a>) -> bool {
        let function = self.node.ancestors().last().unwrap_or(self.node).text();
        let mut definitions = function.split("macro_rules!").skip(1);
        definitions.any(|text| {
            let mut depth = 0;
            let end = text.find(|c| {
                depth += i32::from(c == '{') - i32::from(c == '}');
                c == '}' && depth == 0
            });
            let mut words =
                text[..end.unwrap_or(0)].split(|c: char| !c.is_alphanumeric() && c != '_');
            words.any(|word| word == variable.name())
        })
    }

    fn uses(&self, route: &Route<'a>, functions: &[Node<'a>]) -> Vec<Use<'a>> {
        let variable = route.outermost();
        let mut search = Search { functions, uses: Vec::new(), visited: Vec::new() };
        let is_mention =
            |node: &Node| node.is_same_variable(variable) && !self.is_in_first_clause(*node);
        search.mentions(
            self.nodes().filter(is_mention).collect(),
            self.node,
            &route.fields,
            false,
            0,
        );
        // The optimiser sees through a pointer that was set before the site, and drops its reads.
        let (target, mut path) = variable.pointee();
        path.extend(&route.fields);
        for alias in self.nodes().filter(|node| {
            node.kind() == Kind::Name && node.binding().is_none_or(|bound| !self.holds(bound))
        }) {
            let (pointee, fields) = alias.pointee();
            if !alias.is_same_variable(variable)
                && pointee.is_same_variable(target)
                && fields.iter().zip(&path).all(|(left, right)| left == right)
            {
                search.mentions(
                    vec![alias],
                    self.node,
                    &path[fields.len().min(path.len())..],
                    true,
                    0,
                );
            }
        }
        // A global, or a local that a closure has captured, is also reached without the site naming it.
        for &function in functions
            .iter()
            .filter(|function| variable.name() != "this" && !self.node.is_within(**function))
        {
            search.mentions(
                function.descendants().filter(is_mention).collect(),
                function,
                &route.fields,
                true,
                0,
            );
        }
        search.uses
    }

    /// A count that only says where the next element goes: `out[n++] = x`, with `out` never read.
    fn is_cursor(&self, uses: &[Use<'a>]) -> bool {
        let is_output = |element: Node| {
            let Some(array) = element.root() else { return false };
            let is_stored = |mention: Node| {
                mention.place().whole.assignment().is_some_and(|store| store.name().is_empty())
            };
            is_stored(array)
                && (element.kind() == Kind::Deref
                    || self.nodes().filter(|node| node.is_same_variable(array)).all(is_stored))
        };
        let position_of = |index: Node<'a>| {
            index.parent().filter(|element| {
                element.last_child() == Some(index)
                    && matches!(element.kind(), Kind::Index | Kind::Deref)
            })
        };
        let mut places_element = false;
        let is_fine = uses.iter().all(|Use { place, .. }| {
            let step = place.whole.assignment().filter(|step| {
                step.name() == "+" && step.child(1).is_none_or(|by| by.kind() == Kind::Literal)
            });
            if step.is_some_and(Node::is_statement) {
                return true;
            }
            let is_stored_through =
                step.is_none() && place.whole.kind() == Kind::Deref && is_output(place.whole);
            let stores = |element: Node| {
                if element.kind() == Kind::Deref {
                    element.assignment().is_some_and(|store| store.name().is_empty())
                } else {
                    is_output(element)
                }
            };
            let is_position =
                is_stored_through || position_of(step.unwrap_or(place.whole)).is_some_and(stores);
            places_element |= is_position;
            is_position
        });
        is_fine && places_element
    }
}

fn functions_that_ran<'a>(ran: &[(&'a SourceFile, Vec<Position>)]) -> Vec<Node<'a>> {
    let mut functions = Vec::new();
    for (file, positions) in ran {
        let has_run = |node: &Node| {
            positions
                .get(positions.partition_point(|at| *at < node.positions().start))
                .is_some_and(|at| node.positions().contains(at))
        };
        functions.extend(file.nodes().filter(|node| node.is_callable()).filter(has_run));
    }
    functions
}

/// What the updates amount to, given that the variable has no other use.
fn combined(updates: &[Update], uses: &[Use]) -> Option<Usage> {
    let first = updates.first()?;
    let is_alike = |update: &Update| match (update.change, first.change) {
        (Change::Flag(left), Change::Flag(right)) => {
            update.statement.file.node(left).text() == first.statement.file.node(right).text()
        }
        (left, right) => {
            left == right && update.modulus().map(Node::text) == first.modulus().map(Node::text)
        }
    };
    let is_keyed = uses.iter().any(|used| used.place.is_entry);
    Some(match first.change {
        _ if !updates.iter().all(is_alike) => return None,
        Change::Combine(_) if is_keyed => Usage::Keyed,
        Change::Combine(operator) => Usage::Reduction(operator),
        Change::Flag(_) => Usage::Flag,
        Change::Witness => Usage::Witness,
        Change::Append => Usage::Appended,
        Change::Insert => Usage::Keyed,
        Change::Reset => return None,
    })
}
