//! How a loop gets from one iteration to the next.

use super::chains::is_splittable;
use super::{SiteCode, Usage};
use crate::rust::chain::Chain;
use crate::tree::{Kind, LoopForm, Node, Shape};

/// The C++ types whose elements can be reached by their number.
const RANDOM_ACCESS: &[&str] = &[
    "vector",
    "array",
    "deque",
    "basic_string",
    "basic_string_view",
    "span",
    "valarray",
    "initializer_list",
    "__normal_iterator",
    "_Deque_iterator",
    "iota_view",
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Advance {
    /// The iterations can be divided without running them.
    Splittable,
    /// Each item is found from the one before, by way of this variable.
    Sequential { variable: String, line: u32 },
}

fn has_random_access(node: Node) -> bool {
    let name =
        node.entry().type_name.split('<').next().and_then(|path| path.rsplit([' ', ':']).next());
    matches!(node.shape(), Shape::Array | Shape::Pointer)
        || node.kind() == Kind::Aggregate
        || name.is_some_and(|name| RANDOM_ACCESS.contains(&name))
}

/// The operands of C's comma operator.
fn clauses(node: Node<'_>) -> Vec<Node<'_>> {
    match (node.kind(), node.name()) {
        (Kind::Binary, ",") => node.children().flat_map(clauses).collect(),
        _ => vec![node],
    }
}

impl<'a> SiteCode<'a> {
    fn part(&self, pick: impl Fn(crate::tree::LoopParts) -> Option<usize>) -> Option<Node<'a>> {
        self.node.loop_parts().and_then(pick).map(|id| self.file().node(id))
    }

    pub(super) fn is_in_first_clause(&self, node: Node<'a>) -> bool {
        self.part(|parts| parts.init.filter(|_| parts.form == LoopForm::Clauses))
            .is_some_and(|init| node.is_within(init))
    }

    /// The statements in the loop that assign to `place`.
    fn assignments(&self, place: Node<'a>) -> Vec<Node<'a>> {
        let targets =
            self.nodes().filter(|&node| node.is_same_as(place) && !self.is_in_first_clause(node));
        targets.filter_map(Node::assignment).collect()
    }

    /// Whether `value` is the same in every iteration, as far as the loop's own text shows.
    fn is_invariant(&self, value: Node<'a>) -> bool {
        value.descendants().all(|part| match part.kind() {
            Kind::Name | Kind::Field => {
                self.assignments(part).is_empty()
                    && part.local().is_none_or(|binding| !self.owns(binding))
            }
            Kind::Assign => false,
            _ => true,
        })
    }

    /// The amount that `assignment` adds to its target, if that is a fixed whole number.
    fn fixed_step(&self, assignment: Node<'a>) -> Option<String> {
        let target = assignment.child(0)?;
        let (sign, amount) = match (assignment.name(), assignment.child(1)) {
            ("", Some(sum)) if sum.kind() == Kind::Binary && sum.child(0)?.is_same_as(target) => {
                (sum.name(), sum.child(1))
            }
            other => other,
        };
        let is_whole = target.shape() != Shape::Float
            && (target.shape() != Shape::Record || has_random_access(target));
        let is_fixed = |amount: Node<'a>| {
            let is_plain = |part: Node| {
                matches!(
                    part.kind(),
                    Kind::Literal
                        | Kind::Name
                        | Kind::Field
                        | Kind::Binary
                        | Kind::Cast
                        | Kind::Unary
                ) || ["len", "size"].contains(&part.name())
            };
            let is_fraction = |part: Node| {
                part.shape() == Shape::Float
                    || (part.kind() == Kind::Literal && part.is_rust() && part.text().contains('.'))
            };
            self.is_invariant(amount)
                && amount.descendants().all(|part| is_plain(part) && !is_fraction(part))
        };
        (["+", "-"].contains(&sign) && is_whole && amount.is_none_or(is_fixed)).then(|| {
            format!("{}{}", sign.trim_start_matches('+'), amount.map_or("1".into(), Node::text))
        })
    }

    /// Whether `statement` runs exactly once in each iteration.
    fn runs_once(&self, statement: Node<'a>) -> bool {
        let is_in_body = self.node.loop_body().is_some_and(|body| statement.is_within(body));
        let skips = |node: Node| node.kind() == Kind::Continue && node.start() < statement.start();
        let can_be_skipped = is_in_body && self.nodes().any(skips);
        !can_be_skipped && !statement.is_conditional_in(self.node)
    }

    /// How `place` moves with the loop, if it does so in step with it.
    pub(super) fn stepping(&self, place: Node<'a>) -> Option<Usage> {
        let (body, assignments) = (self.node.loop_body()?, self.assignments(place));
        let is_lent = self.nodes().any(|node| {
            node.kind() == Kind::AddressOf { mutable: true }
                && node.child(0).is_some_and(|of| of.is_same_as(place))
        });
        if assignments.is_empty()
            || is_lent
            || !assignments.iter().all(|&assignment| self.runs_once(assignment))
        {
            return None;
        }
        let is_tested = self
            .part(|parts| parts.condition)
            .is_some_and(|condition| condition.descendants().any(|part| part.is_same_as(place)));
        if let Some(steps) = assignments
            .iter()
            .map(|&assignment| self.fixed_step(assignment))
            .collect::<Option<Vec<_>>>()
        {
            let is_in_header = assignments.iter().all(|assignment| !assignment.is_within(body));
            return Some(if is_tested || is_in_header {
                Usage::Counter
            } else {
                Usage::Induction(steps.join(" + "))
            });
        }
        let follows_link = |assignment: &Node<'a>| {
            assignment.name().is_empty()
                && assignment.child(1).is_some_and(|next| self.is_link_from(next, place, 0))
        };
        (is_tested && assignments.iter().all(follows_link)).then_some(Usage::Walk)
    }

    /// Whether `value` is only looked up from `place`: `p->next`, `next[i]`, or a copy of that.
    fn is_link_from(&self, value: Node<'a>, place: Node<'a>, depth: usize) -> bool {
        value.descendants().all(|part| match part.kind() {
            Kind::Name if part.is_same_as(place) || self.is_invariant(part) => true,
            Kind::Name => {
                let declared = part
                    .local()
                    .and_then(Node::parent)
                    .and_then(Node::initialiser)
                    .filter(|&from| self.holds(from));
                let values: Vec<_> = declared
                    .into_iter()
                    .chain(self.assignments(part).into_iter().filter_map(|found| found.child(1)))
                    .collect();
                depth < 3
                    && matches!(values[..], [only] if self.is_link_from(only, place, depth + 1))
            }
            Kind::MethodCall => part.children().len() == 1,
            Kind::Field | Kind::Index | Kind::Deref | Kind::AddressOf { .. } | Kind::Cast => true,
            _ => false,
        })
    }

    /// Whether the loop runs while a counter has not reached a fixed bound.
    fn is_counted(&self, condition: Node<'a>) -> bool {
        let counts = |side: Node<'a>| {
            let is_counter = |part: Node<'a>| self.stepping(part) == Some(Usage::Counter);
            let offset = (side.kind() == Kind::Binary
                && ["+", "-"].contains(&side.name())
                && side.child(1).is_some_and(|by| self.is_invariant(by)))
                || matches!(side.kind(), Kind::Assign | Kind::Cast);
            is_counter(side) || (offset && side.child(0).is_some_and(is_counter))
        };
        match (condition.name(), condition.child(0), condition.child(1)) {
            ("<" | "<=" | ">" | ">=" | "!=" | "?", Some(left), Some(right))
                if condition.kind() == Kind::Binary =>
            {
                (counts(left) && self.is_invariant(right))
                    || (counts(right) && self.is_invariant(left))
            }
            ("&&", Some(left), Some(right)) => self.is_counted(left) && self.is_counted(right),
            // A constant condition leaves it to an exit to end the loop.
            _ => condition.kind() == Kind::Literal || counts(condition),
        }
    }

    /// `iterator_types` are the full names of the Rust iterators that the site was seen to use.
    pub fn advance<'t>(&self, mut iterator_types: impl Iterator<Item = &'t str>) -> Advance {
        let sequential = |node: Node<'a>| {
            let mut names = node.descendants().filter(|part| part.kind() == Kind::Name);
            let changing = node
                .descendants()
                .find(|&part| part.kind() == Kind::Name && !self.is_invariant(part));
            let variable = changing
                .or_else(|| node.root())
                .or_else(|| names.next())
                .map_or_else(|| node.name().to_owned(), super::route::variable_name);
            Advance::Sequential { variable, line: node.line() }
        };
        let items = match (self.node.loop_parts(), Chain::ending_at(self.node)) {
            (Some(parts), _) if parts.form == LoopForm::Items => {
                self.part(|parts| parts.init).and_then(Node::initialiser)
            }
            (_, Some(chain)) => Some(chain.items),
            (None, None) if self.node.as_loop().is_some() => {
                self.node.child(0).and_then(Node::root)
            }
            _ => None,
        };
        if let Some(items) = items {
            let is_divisible = if items.is_rust() {
                iterator_types.all(is_splittable)
            } else {
                has_random_access(items)
            };
            return if is_divisible { Advance::Splittable } else { sequential(items) };
        }
        let steps = self.part(|parts| parts.step).map(clauses).unwrap_or_default();
        let irregular = steps
            .into_iter()
            .find(|&step| step.kind() != Kind::Assign || self.fixed_step(step).is_none());
        let condition = self.part(|parts| parts.condition);
        let is_hidden = self.node.loop_parts().is_some_and(|parts| parts.form == LoopForm::Clauses)
            && condition.is_none()
            && !self.node.starts_with("for");
        let culprit = irregular
            .or(condition.filter(|&condition| !self.is_counted(condition)))
            .or(is_hidden.then_some(self.node));
        culprit.map_or(Advance::Splittable, sequential)
    }

    /// Whether the site's function goes on to use the value that the site leaves in a variable.
    pub fn is_read_afterwards(&self, route: &super::Route<'a>) -> bool {
        let variable = route.outermost();
        let function = self.node.callable().unwrap_or(self.node);
        let mut later = function
            .descendants()
            .filter(|node| node.start() >= self.bytes.end && node.is_same_variable(variable));
        later.next().is_some_and(|first| {
            first.place().whole.assignment().is_none_or(|assignment| !assignment.name().is_empty())
        })
    }

    /// Whether the write at the end of `route` happens in every iteration.
    pub fn always_takes(&self, route: &super::Route<'a>) -> bool {
        let is_init_of_inner_loop = |step: Node<'a>| {
            step.enclosing_loops().next().is_some_and(|inner| {
                inner != self.node
                    && inner.loop_body().is_some_and(|body| !step.is_within(body))
                    && !inner.is_conditional_in(self.node)
            })
        };
        let is_chosen = |step: &Node<'a>| {
            step.ancestors().take_while(|&outer| outer != self.node).any(|outer| {
                matches!(outer.kind(), Kind::If | Kind::Match) && outer.children().len() != 3
            })
        };
        route.steps.iter().all(|step| !is_chosen(step) || is_init_of_inner_loop(*step))
            && self.nodes().all(|node| {
                node.kind() != Kind::Continue
                    || node.start() > route.outermost().start()
                    || node.enclosing_loops().next() != Some(self.node)
            })
    }
}
