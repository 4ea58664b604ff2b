//! The variables that move in step with a loop, and the loops that count.

use crate::tree::{Kind, LoopForm, Node, Shape};

/// `k += 2`, in a statement that runs exactly once in each iteration.
#[derive(Debug, Clone, Copy)]
pub struct Stride<'a> {
    pub variable: Node<'a>,
    pub statement: Node<'a>,
    pub falls: bool,
    /// Absent for `++` and `--`.
    pub amount: Option<Node<'a>>,
}

/// `while (counter < bound)`, with the counter written on the left.
#[derive(Debug, Clone, Copy)]
pub struct Count<'a> {
    pub stride: Stride<'a>,
    pub comparison: &'a str,
    pub bound: Node<'a>,
}

impl Stride<'_> {
    /// As the source has it: `2`, `-n`.
    pub fn text(&self) -> String {
        let amount = self.amount.map_or("1".into(), Node::text);
        let is_sum = self.amount.is_some_and(|amount| amount.kind() == Kind::Binary);
        match (self.falls, is_sum) {
            (true, true) => format!("-({amount})"),
            (true, false) => format!("-{amount}"),
            (false, _) => amount,
        }
    }
}

impl<'a> Node<'a> {
    pub fn loop_init(self) -> Option<Self> {
        self.loop_parts()?.init.map(|id| self.file.node(id))
    }

    pub fn loop_condition(self) -> Option<Self> {
        self.loop_parts()?.condition.map(|id| self.file.node(id))
    }

    pub fn loop_step(self) -> Option<Self> {
        self.loop_parts()?.step.map(|id| self.file.node(id))
    }

    pub fn loop_form(self) -> Option<LoopForm> {
        self.loop_parts().map(|parts| parts.form)
    }

    /// What a loop over items goes through.
    pub fn loop_items(self) -> Option<Self> {
        self.loop_init().filter(|_| self.loop_form() == Some(LoopForm::Items))?.initialiser()
    }

    /// The nodes of a loop that run in each iteration, which are all but its first clause.
    pub fn repeated(self) -> impl Iterator<Item = Self> {
        self.children()
            .filter(move |&part| Some(part) != self.loop_init())
            .flat_map(Self::descendants)
    }

    /// The mentions of variables that a loop assigns, or lends to something that could.
    pub fn changed_variables(self) -> impl Iterator<Item = Self> {
        self.repeated().filter(|node| node.kind() == Kind::Name && node.may_change())
    }

    /// Whether this mention assigns its variable, or lets other code do so.
    pub fn may_change(self) -> bool {
        self.assignment().is_some()
            || self.resolved().passing == crate::tree::Passing::MutableReference
                && self
                    .parent()
                    .is_some_and(|call| call.kind() != Kind::Index && call.kind() != Kind::Deref)
            || self.parent().is_some_and(|outer| match outer.kind() {
                Kind::AddressOf { mutable } => mutable,
                Kind::Declare => {
                    !self.is_rust()
                        && !self.entry().is_converted
                        && outer.bindings().any(|bound| bound.shape() == Shape::Reference)
                }
                _ => false,
            })
    }

    /// The statements that end an iteration of this loop early.
    pub fn skips(self) -> Vec<Self> {
        let is_skip = |node: &Self| match node.kind() {
            Kind::Continue if node.name().is_empty() => node.enclosing_loops().next() == Some(self),
            Kind::Continue => node.name() == self.name(),
            _ => false,
        };
        self.descendants().filter(is_skip).collect()
    }

    /// Whether `statement` runs exactly once in each iteration of this loop.
    pub fn runs_once(self, statement: Self) -> bool {
        let is_in_body = self.loop_body().is_some_and(|body| statement.is_within(body));
        let jumps = |node: Self| node.kind() == Kind::Goto && node.start() < statement.start();
        let can_be_skipped = is_in_body
            && (self.skips().iter().any(|skip| skip.start() < statement.start())
                || self.descendants().any(jumps));
        !can_be_skipped && !statement.is_conditional_in(self)
    }

    fn as_stride(self) -> Option<Stride<'a>> {
        let statement = self.assignment().filter(|found| found.child(0) == Some(self))?;
        let (sign, amount) = match (statement.name(), statement.child(1)) {
            ("", Some(sum)) if sum.kind() == Kind::Binary && sum.child(0)?.is_same_as(self) => {
                (sum.name(), sum.child(1))
            }
            // The postfix `++` of a C++ class has an argument that means nothing.
            (sign, Some(_)) if statement.text().ends_with(['+', '-']) => (sign, None),
            other => other,
        };
        let truncates = self.shape() == Shape::Integer
            && amount.is_some_and(|amount| amount.shape() == Shape::Float);
        (["+", "-"].contains(&sign) && !truncates).then_some(Stride {
            variable: self,
            statement,
            falls: sign == "-",
            amount,
        })
    }

    /// The changes of the variables from outside this loop's body that change in no other way,
    /// by amounts in which nothing is assigned in the loop.
    pub fn strides(self) -> Vec<Stride<'a>> {
        let changed: Vec<_> = self.changed_variables().collect();
        let is_inside = |name: Self| {
            name.local().zip(self.loop_body()).is_some_and(|(bound, body)| bound.is_within(body))
                || name
                    .local()
                    .is_some_and(|bound| bound.is_within(self) && self.loop_items().is_some())
        };
        let is_fixed = |amount: Self| {
            amount.descendants().all(|part| match part.kind() {
                Kind::Name => {
                    !is_inside(part) && !changed.iter().any(|other| other.is_same_variable(part))
                }
                Kind::MethodCall => {
                    part.children().len() == 1 && ["len", "size"].contains(&part.name())
                }
                Kind::Literal | Kind::Field | Kind::Binary | Kind::Cast | Kind::Unary => true,
                _ => false,
            })
        };
        let stride = |mention: &Self| {
            mention.as_stride().filter(|stride| {
                !is_inside(*mention)
                    && self.runs_once(stride.statement)
                    && stride.amount.is_none_or(is_fixed)
            })
        };
        let strides: Vec<_> = changed.iter().map(stride).collect();
        let is_only_stepped = |found: &&Stride| {
            changed
                .iter()
                .zip(&strides)
                .all(|(other, stride)| stride.is_some() || !other.is_same_variable(found.variable))
        };
        strides.iter().flatten().filter(is_only_stepped).copied().collect()
    }

    /// The comparison of a counter with a bound that this loop runs by. The bound may still change.
    pub fn count(self, strides: &[Stride<'a>]) -> Option<Count<'a>> {
        self.loop_condition().filter(|_| !self.starts_with("do"))?.comparison_of(strides)
    }

    /// This comparison, or the first under `&&`, as one of a counter.
    pub fn comparison_of(self, strides: &[Stride<'a>]) -> Option<Count<'a>> {
        let (left, right) =
            (self.child(0).filter(|_| self.kind() == Kind::Binary)?, self.child(1)?);
        let mirrored = match self.name() {
            "&&" => return left.comparison_of(strides).or_else(|| right.comparison_of(strides)),
            "<" => ">",
            "<=" => ">=",
            ">" => "<",
            ">=" => "<=",
            "!=" => "!=",
            _ => return None,
        };
        let counted = |side: Self, comparison, bound| {
            let mut own = strides.iter().filter(|stride| side.is_same_variable(stride.variable));
            let stride = *own.next()?;
            own.next().is_none().then_some(Count { stride, comparison, bound })
        };
        counted(left, self.name(), right).or_else(|| counted(right, mirrored, left))
    }

    /// The variable with which this loop follows links, as in `p = p->next`.
    pub fn cursor(self) -> Option<Self> {
        let tested = |name: &Self| {
            self.loop_condition()
                .is_some_and(|test| test.descendants().any(|part| part.is_same_variable(*name)))
        };
        let cursor = self.changed_variables().find(tested)?;
        let is_link = |value: Self| {
            // The link may be kept in a variable while the item is used.
            let kept = value.local().filter(|bound| bound.is_within(self)).and_then(Self::parent);
            let assigned = || {
                let mut others =
                    self.changed_variables().filter(|other| other.is_same_variable(value));
                others.next().filter(|_| others.next().is_none())?.assignment()?.child(1)
            };
            let value = kept.and_then(Self::initialiser).or_else(assigned).unwrap_or(value);
            value.descendants().any(|part| part.is_same_variable(cursor))
                && value.kind() != Kind::Name
                && value.descendants().all(|part| match part.kind() {
                    Kind::MethodCall => part.children().len() == 1,
                    kind => matches!(
                        kind,
                        Kind::Name
                            | Kind::Field
                            | Kind::Index
                            | Kind::Deref
                            | Kind::AddressOf { .. }
                            | Kind::Cast
                    ),
                })
        };
        let mut changes = self.changed_variables().filter(|other| other.is_same_variable(cursor));
        let follows = |change: Self| {
            change.assignment().is_some_and(|step| {
                step.name().is_empty() && self.runs_once(step) && step.child(1).is_some_and(is_link)
            })
        };
        changes.all(follows).then_some(cursor)
    }
}
