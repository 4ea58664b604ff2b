//! Follows a write from its instruction out to the variable that the site knows.

use super::SiteCode;
use crate::tree::{Kind, Node, Shape};
use crate::{Position, SourceFile};

const MAX_STEPS: usize = 64;
/// What a declaration holds if it allocates.
const ALLOCATORS: &[&str] =
    &["alloc", "new", "vec", "with_capacity", "make_unique", "mmap", "collect", "to_vec"];

/// The mentions that lead to a location, from the write outwards.
#[derive(Clone)]
pub struct Route<'a> {
    pub(super) steps: Vec<Node<'a>>,
    /// From the outermost variable to the location.
    pub(super) fields: Vec<&'a str>,
    /// The outermost variable is one that all tasks see.
    pub(super) is_complete: bool,
}

pub(crate) fn variable_name(mention: Node) -> String {
    match (mention.name(), mention.place().fields.first()) {
        ("self", Some(field)) => format!("self.{field}"),
        ("this", Some(field)) => (*field).to_owned(),
        (name, _) => name.to_owned(),
    }
}

impl<'a> Route<'a> {
    pub(super) fn outermost(&self) -> Node<'a> {
        self.steps[self.steps.len() - 1]
    }

    /// The variable at the root of the expression that writes, or the field of `self` that it is in.
    pub fn written_as(&self) -> String {
        let mut in_function =
            self.steps.iter().take_while(|step| step.callable() == self.steps[0].callable());
        variable_name(*in_function.find(|step| step.name() == "self").unwrap_or(&self.steps[0]))
    }

    /// Where that expression is.
    pub fn place(&self) -> (&'a SourceFile, u32) {
        (self.steps[0].file, self.steps[0].line())
    }

    /// The variable through which the site reaches the location.
    pub fn variable(&self) -> String {
        match (self.outermost().name(), self.fields.first()) {
            ("self", Some(field)) => format!("self.{field}"),
            ("this", Some(field)) => (*field).to_owned(),
            (name, _) => name.to_owned(),
        }
    }

    /// The variable with its fields, which tells the parts of a struct apart.
    pub fn path(&self) -> String {
        [&[self.outermost().name()], &self.fields[..]].concat().join(".")
    }

    /// Whether the location is one of many, so that the variable is an array of some kind.
    pub fn is_element(&self) -> bool {
        self.steps.iter().any(|step| step.place().is_indexed)
    }

    /// Whether it can lead to the variable that the address is known to be in.
    pub fn fits(&self, variable: Option<&str>) -> bool {
        let is_direct = matches!(self.outermost().shape(), Shape::Integer | Shape::Float)
            && self.outermost().binding().is_some_and(|bound| bound.shape() != Shape::Reference);
        variable.is_none_or(|name| !is_direct || self.is_named(name))
    }

    /// `name` is a symbol's, or a place that a site announced.
    fn is_named(&self, name: &str) -> bool {
        name.split('.').next().and_then(|path| path.rsplit("::").next())
            == Some(self.outermost().name())
    }

    /// Whether anything on a line could be an access to the location.
    pub fn is_mentioned_on(&self, file: &SourceFile, line: u32) -> bool {
        let span = file.line_span(line);
        let could_be = |node: Node| match node.kind() {
            Kind::Name => {
                self.steps.iter().any(|step| step.name() == node.name())
                    || node.binding().is_some_and(|bound| bound.shape() == Shape::Reference)
                    || node.is_rust()
            }
            kind => matches!(
                kind,
                Kind::Index | Kind::Deref | Kind::Field | Kind::Call | Kind::MethodCall
            ),
        };
        file.nodes().filter(|node| span.contains(&node.start())).any(could_be)
    }

    /// The line that allocates the variable's memory, if its own function does.
    pub fn allocation(&self) -> Option<(&'a SourceFile, u32)> {
        let binding = self.outermost().binding()?;
        let scope = binding.callable();
        let assigned = binding.file.nodes().filter(|node| {
            node.binding() == Some(binding)
                && (scope.is_none() || node.start() < self.outermost().start())
        });
        let mut values = binding
            .parent()?
            .initialiser()
            .into_iter()
            .chain(assigned.filter_map(|node| node.assignment()?.child(1)));
        let allocates = |node: Node| {
            matches!(node.kind(), Kind::Call | Kind::MethodCall | Kind::Macro)
                && ALLOCATORS.iter().any(|word| node.name().contains(word))
        };
        let found = values.find(|value| value.descendants().any(allocates));
        found
            .or((binding.entry().type_name.starts_with("std::")).then_some(binding))
            .map(|node| (node.file, node.line()))
    }
}

/// The variables that `node` may write, itself or in a library function that it calls.
pub(super) fn written_by(node: Node<'_>, by_library: bool) -> Vec<Node<'_>> {
    let mut operands: Vec<_> = node.children().collect();
    match node.kind() {
        Kind::Assign => operands.truncate(1),
        Kind::Call | Kind::MethodCall | Kind::Macro | Kind::Index | Kind::Binary
            if by_library
                || node.name().contains("atomic")
                || node.name().starts_with("__sync") =>
        {
            operands.retain(|operand| {
                operand.may_refer() && !operand.entry().type_name.starts_with("const ")
            });
            if node.is_rust() {
                // A lower-case name that is no local is a function's.
                operands.retain(|operand| {
                    operand.root().is_some_and(|root| {
                        root.local().is_some() || root.name().starts_with(char::is_uppercase)
                    })
                });
                let lends = |operand: &Node| {
                    node.child(0) == Some(*operand)
                        || operand.kind() == Kind::AddressOf { mutable: true }
                };
                operands.retain(|operand| {
                    node.kind() != Kind::MethodCall
                        || node.name().starts_with("read")
                        || lends(operand)
                });
            }
            operands.sort_by_key(|operand| operand.kind() != Kind::AddressOf { mutable: true });
        }
        _ => operands.clear(),
    }
    let parts = operands.into_iter().flat_map(|operand| {
        if operand.name() == "tuple" { operand.children().collect() } else { vec![operand] }
    });
    parts.filter_map(Node::root).collect()
}

/// The variable that a call at `position` passes as argument `index` of `callee`.
fn argument<'a>(
    file: &'a SourceFile,
    position: Position,
    callee: Node,
    index: usize,
) -> Option<Node<'a>> {
    let near = file.nodes_near(position);
    let is_operator = callee.name().starts_with("operator")
        || callee.name().ends_with("_assign")
        || callee.name().starts_with("index");
    let is_call = |node: &&Node| match node.kind() {
        Kind::Call | Kind::MethodCall => {
            node.name() == callee.name() || (node.name() == "()" && is_operator)
        }
        Kind::Assign | Kind::Binary | Kind::Index => is_operator,
        _ => false,
    };
    let through_variable = |node: &&Node| {
        callee.kind() != Kind::Function
            && matches!(node.kind(), Kind::Call | Kind::MethodCall)
            && node.child(0).is_some_and(|first| first.local().is_some())
    };
    near.iter().find(is_call).or_else(|| near.iter().find(through_variable))?.child(index)?.root()
}

impl<'a> SiteCode<'a> {
    /// Explains a write. `frames` are those in the user's code, innermost first, `by_library` says
    /// that the instruction is in a library below them, and `variable` is what its address is in.
    pub fn route(
        &self,
        frames: &[(&'a SourceFile, Position)],
        by_library: bool,
        variable: Option<&str>,
    ) -> Option<Route<'a>> {
        let (&(file, position), callers) = frames.split_first()?;
        let line = file.line_span(position.line);
        // A call that spans lines is blamed for its own first line, not for those of its closures.
        let holds_closure = |node: &Node| {
            node.descendants().any(|inner| {
                inner.is_callable() && inner.start() < line.start && line.start < inner.end()
            })
        };
        let near = file.nodes_near(position);
        if by_library
            && variable.is_none()
            && let Some(collection) = self.keeper(&near)
        {
            return Some(self.follow(collection, callers));
        }
        let near = near
            .into_iter()
            .filter(|node| !written_by(*node, by_library).is_empty() && !holds_closure(node));
        let routes: Vec<_> = near
            .flat_map(|node| written_by(node, by_library))
            .map(|mention| self.follow(mention, callers))
            .collect();
        let is_named = |route: &&Route| variable.is_some_and(|name| route.is_named(name));
        let may_be_constant = |route: &&Route| {
            route.outermost().is_rust()
                && route.outermost().local().is_none()
                && route.outermost().name() != "self"
        };
        let best = routes
            .iter()
            .find(is_named)
            .or_else(|| routes.iter().filter(|route| route.is_complete).min_by_key(may_be_constant))
            .or(routes.first());
        // Code that a macro wrote is known only by the call that leads to it.
        best.cloned()
            .or_else(|| self.route(callers, true, variable).filter(|_| file.is_in_macro(position)))
    }

    /// Explains a write to `variable` by its first assignment, for one whose line the optimiser lost.
    pub fn route_by_name(&self, variable: &str) -> Option<Route<'a>> {
        let named = self.nodes().filter(|node| {
            node.kind() == Kind::Name && node.name() == variable && !self.is_in_first_clause(*node)
        });
        let mut routes = named
            .filter(|node| node.place().whole.assignment().is_some())
            .map(|node| self.follow(node, &[]));
        routes.find(|route| route.is_complete && route.steps.len() == 1 && route.fields.is_empty())
    }

    fn follow(
        &self,
        mut mention: Node<'a>,
        mut callers: &[(&'a SourceFile, Position)],
    ) -> Route<'a> {
        let mut route = Route { steps: Vec::new(), fields: Vec::new(), is_complete: false };
        while route.steps.len() < MAX_STEPS && !route.steps.contains(&mention) {
            route.steps.push(mention);
            route.fields.splice(..0, mention.place().fields);
            let is_in_site_function =
                mention.is_within(self.node.ancestors().last().unwrap_or(self.node));
            route.is_complete = match mention.local() {
                Some(binding) => is_in_site_function && self.holds(mention) && !self.owns(binding),
                None => mention.name() != "this" || self.holds(mention),
            };
            if route.is_complete {
                break;
            }
            let callee = mention
                .local()
                .and_then(Node::callable)
                .or_else(|| mention.ancestors().find(|outer| outer.kind() == Kind::Function));
            let passed = || {
                let (callee, index) = (callee?, mention.parameter_index()?);
                let mut found = callers.iter().enumerate().filter_map(|(at, &(file, position))| {
                    Some((at, argument(file, position, callee, index)?))
                });
                found.next()
            };
            let derived = mention
                .derived_from()
                .filter(|from| !route.steps.iter().any(|step| step.is_same_variable(*from)));
            mention = match (passed(), derived) {
                (Some((at, outer)), _) => {
                    callers = &callers[at + 1..];
                    outer
                }
                (None, Some(outer)) => outer,
                // A closure that the site calls may have captured a variable of the site's function.
                (None, None) => {
                    route.is_complete = is_in_site_function
                        && mention.local().is_some_and(|binding| !self.owns(binding));
                    break;
                }
            };
        }
        route
    }

    /// Whether a read at this place could be of anything but a variable that `routes` update.
    pub fn reads_beside(
        &self,
        file: &SourceFile,
        position: Position,
        routes: &[Route<'a>],
    ) -> bool {
        let steps = || routes.iter().flat_map(|route| &route.steps);
        let near = file.nodes_near(position);
        let line = file.line_span(position.line);
        let statement = |step: &Node<'a>| {
            step.place().update().map_or(step.span(), |update| update.statement.span())
        };
        let mut updates = steps().filter(|step| std::ptr::eq(step.file, file)).map(statement);
        if updates.any(|update| update.start < line.end && line.start < update.end) {
            return false;
        }
        let is_indirect = |node: &&Node| {
            matches!(
                node.kind(),
                Kind::Index
                    | Kind::Deref
                    | Kind::Field
                    | Kind::Call
                    | Kind::MethodCall
                    | Kind::Macro
            )
        };
        let is_known = |node: &Node| {
            node.root().is_some_and(|root| steps().any(|step| step.is_same_variable(root)))
        };
        let is_read_here = |node: &&Node| line.contains(&node.start());
        let mut reads = near.iter().filter(is_indirect).filter(is_read_here).peekable();
        // A reference reads what it refers to with no operator to show for it.
        let is_alias = |node: &Node| {
            node.kind() == Kind::Name
                && line.contains(&node.start())
                && node.binding().is_some_and(|bound| bound.shape() == Shape::Reference)
        };
        (reads.peek().is_some() && !reads.any(is_known))
            || (near.iter().any(is_alias) && !near.iter().any(is_known))
    }
}
