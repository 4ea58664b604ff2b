//! The variables that a loop's iterations share, and the part that each plays.

use advisor_results::dependencies::{Combination, Cure, Problem, ProblemKind};

use super::task::Task;
use crate::Operator;
use crate::meaning::places::Place;
use crate::meaning::route::variable_name;
use crate::meaning::updates::{Change, Update};
use crate::meaning::usage::SIZE_METHODS;
use crate::tree::{Kind, Node, Shape};

pub(super) struct Variable<'a> {
    /// As a problem names it.
    pub name: String,
    pub uses: Vec<Use<'a>>,
    pub updates: Vec<Update<'a>>,
    pub role: Role,
}

#[derive(Clone)]
pub(super) struct Use<'a> {
    /// The mention with the fields that follow it directly: `self.grid` in `self.grid[i].x`.
    pub base: Node<'a>,
    pub place: Place<'a>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Role {
    Read,
    /// Each iteration changes elements of its own.
    Output,
    Reduced(Operator),
    /// Only ever set to the literal at this node.
    Flag(usize),
    /// Set along with a minimum or a maximum.
    Witness,
    Appended,
    /// A map whose values are combined, or without an operator a set.
    Keyed(Option<Operator>),
    Scratch,
    Induction(String),
    /// It changes in a way that none of the above describes.
    Unknown,
}

impl<'a> Use<'a> {
    fn of(mention: Node<'a>) -> Self {
        let fields = mention.ancestors().take_while(|outer| outer.kind() == Kind::Field);
        Self { base: fields.last().unwrap_or(mention), place: mention.place() }
    }

    /// The expressions from the base out to the whole place.
    pub fn steps(&self) -> impl Iterator<Item = Node<'a>> {
        self.base.ancestors().take_while(|outer| outer.is_within(self.place.whole))
    }

    /// The place without the `&` before it.
    pub fn target(&self) -> Node<'a> {
        self.steps()
            .filter(|step| !matches!(step.kind(), Kind::AddressOf { .. }))
            .last()
            .unwrap_or(self.base)
    }

    pub fn subscripts(&self) -> Vec<Node<'a>> {
        let picks = self
            .steps()
            .filter(|step| matches!(step.kind(), Kind::Index | Kind::Binary | Kind::MethodCall));
        picks.flat_map(|step| step.children().filter(|&part| !self.base.is_within(part))).collect()
    }

    /// The call of a method on it.
    pub fn method(&self) -> Option<Node<'a>> {
        let whole = self.place.whole;
        whole
            .parent()
            .filter(|call| call.kind() == Kind::MethodCall && call.child(0) == Some(whole))
    }

    pub fn is_sizing(&self) -> bool {
        self.method().is_some_and(|call| SIZE_METHODS.contains(&call.name()))
            && self.place.whole == self.base
    }

    pub fn is_changed(&self) -> bool {
        let whole = self.place.whole;
        let changes = |call: Node| {
            call.is_statement() && !["for_each", "unwrap", "expect"].contains(&call.name())
                || call.name().ends_with("_mut")
        };
        let borrows = |step: Node| {
            step.is_rust()
                && (step.kind() == Kind::AddressOf { mutable: true }
                    || step.name().ends_with("_mut"))
        };
        whole.assignment().is_some()
            || self.place.update().is_some()
            || self.method().is_some_and(changes)
            || self.steps().any(borrows)
    }
}

impl<'a> Variable<'a> {
    pub fn base(&self) -> Node<'a> {
        self.uses[0].base
    }

    pub fn mention(&self) -> Node<'a> {
        self.uses[0].place.mention
    }

    /// The last name in its base, to make other names from.
    pub fn stem(&self) -> &'a str {
        let name = self.base().name();
        if name.starts_with(char::is_numeric) { self.mention().name() } else { name }
    }

    /// The one expression for it, if all uses are of the same location in every iteration.
    pub fn scalar(&self, task: &Task<'a>) -> Option<Node<'a>> {
        let target = self.uses[0].target();
        let is_fixed = |used: &Use<'a>| {
            used.target().is_same_as(target)
                && used.subscripts().into_iter().all(|index| task.is_invariant(index))
        };
        self.uses.iter().all(is_fixed).then_some(target)
    }

    pub fn declaration(&self) -> Option<Node<'a>> {
        self.mention().binding().filter(|_| self.base() == self.mention())?.parent()
    }

    /// Whether every use is an update in the loop's own text.
    pub fn is_only_updated(&self) -> bool {
        let is_explained = |used: &Use<'a>| {
            used.is_sizing()
                || self.updates.iter().any(|update| update.own.contains(&used.place.whole))
        };
        !self.updates.is_empty() && self.uses.iter().all(is_explained)
    }

    /// The modulus of updates such as `sum = (sum + x) % M`.
    pub fn modulus(&self) -> Option<Node<'a>> {
        self.updates.iter().find_map(Update::modulus)
    }

    fn common_change(&self) -> Option<Change> {
        let first = self.updates.first().filter(|_| self.is_only_updated())?.change;
        let text = |id| self.base().file.node(id).text();
        let is_alike = |update: &Update| match (update.change, first) {
            (Change::Flag(left), Change::Flag(right)) => text(left) == text(right),
            (left, right) => left == right,
        };
        self.updates.iter().all(is_alike).then_some(first)
    }
}

pub(super) fn operator_of(combination: Combination) -> Option<Operator> {
    Some(match combination {
        Combination::Sum => Operator::Sum,
        Combination::Product => Operator::Product,
        Combination::Min => Operator::Min,
        Combination::Max => Operator::Max,
        Combination::BitAnd => Operator::BitAnd,
        Combination::BitOr => Operator::BitOr,
        Combination::BitXor => Operator::BitXor,
        Combination::And => Operator::And,
        Combination::Or => Operator::Or,
        Combination::Flag | Combination::Witness => return None,
    })
}

impl<'a> Task<'a> {
    /// In the order of their first uses.
    pub fn variables(&self) -> Vec<Variable<'a>> {
        let mut variables: Vec<Variable> = Vec::new();
        for mention in
            self.body.descendants().filter(|&node| node.kind() == Kind::Name && !self.owns(node))
        {
            let used = Use::of(mention);
            let index = variables
                .iter()
                .position(|known| known.base().is_same_as(used.base))
                .unwrap_or_else(|| {
                    variables.push(Variable {
                        name: variable_name(mention),
                        uses: Vec::new(),
                        updates: Vec::new(),
                        role: Role::Read,
                    });
                    variables.len() - 1
                });
            variables[index].updates.extend(used.place.update());
            variables[index].uses.push(used);
        }
        variables.iter_mut().for_each(|variable| variable.role = self.role(variable));
        variables
    }

    fn role(&self, variable: &Variable<'a>) -> Role {
        let cure = self.cures_of(&variable.name).find(|cure| **cure != Cure::Copy);
        let is_changed = variable.uses.iter().any(Use::is_changed);
        let is_own = |used: &Use<'a>| {
            used.subscripts().into_iter().any(|index| self.dependence(index).on_counter)
        };
        let is_divided = variable.uses.iter().filter(|used| used.is_changed()).all(is_own);
        let is_scalar = variable.scalar(self).is_some();
        let is_entry = variable.uses.iter().any(|used| used.place.is_entry);
        let is_number = matches!(variable.base().shape(), Shape::Integer | Shape::Float);
        let is_lent = variable
            .uses
            .iter()
            .any(|used| matches!(used.place.whole.kind(), Kind::AddressOf { .. }));
        let is_plain_field = variable.base() != variable.mention() && is_number && !is_lent;
        match (variable.common_change(), cure) {
            (_, None) if !is_changed => Role::Read,
            (_, Some(_)) if !is_changed && is_plain_field => Role::Read,
            (_, None) if is_divided && !is_entry => Role::Output,
            (_, Some(Cure::Private { .. })) => Role::Scratch,
            (Some(Change::Combine(operator)), _) if is_entry => Role::Keyed(Some(operator)),
            (Some(Change::Combine(operator)), _) => Role::Reduced(operator),
            (Some(Change::Flag(literal)), _) if is_scalar => Role::Flag(literal),
            (Some(Change::Witness), _) if is_scalar => Role::Witness,
            (Some(Change::Insert), _) => Role::Keyed(None),
            (Some(Change::Append), _) | (_, Some(Cure::CollectAppends | Cure::CollectOutput)) => {
                Role::Appended
            }
            (_, Some(Cure::Induction { step })) => Role::Induction(step.clone()),
            (_, Some(Cure::Reduction(combination))) => {
                operator_of(*combination).map_or(Role::Unknown, Role::Reduced)
            }
            (_, None) if !is_scalar => Role::Output,
            (_, None)
                if variable.uses[0].target() == variable.mention()
                    && self.writes_first(variable.mention()) =>
            {
                Role::Scratch
            }
            _ => Role::Unknown,
        }
    }

    /// The problems of data that the loop's own text does not name, such as a callee's global.
    pub fn hidden_problems(&self, variables: &[Variable]) -> Vec<&'a Problem> {
        let is_named = |problem: &Problem| {
            variables.iter().any(|variable| {
                variable.name == problem.site_variable && variable.role != Role::Read
            })
        };
        self.problems
            .iter()
            .filter(|problem| problem.kind != ProblemKind::SequentialIterator && !is_named(problem))
            .collect()
    }
}
