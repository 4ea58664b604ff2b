//! A subscript as a sum of products, to tell which row of a slice it is in.

use super::super::task::Task;
use super::items::receiver;
use crate::tree::{Kind, Node, Storage};

const MAX_TERMS: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Term {
    pub is_negative: bool,
    /// Sorted, and without the counter or ones.
    pub factors: Vec<String>,
    pub has_counter: bool,
    /// It changes within an iteration.
    pub varies: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Sum(pub Vec<Term>);

impl Term {
    pub fn is_literal(&self) -> bool {
        self.factors.iter().all(|factor| factor.starts_with(char::is_numeric))
    }
}

impl Sum {
    fn atom(text: Option<String>, has_counter: bool, varies: bool) -> Self {
        let factors: Vec<_> = text.into_iter().filter(|text| text != "1").collect();
        Self(if factors == ["0"] {
            Vec::new()
        } else {
            vec![Term { is_negative: false, factors, has_counter, varies }]
        })
    }

    /// `None` unless `value` is linear in the loop's counter.
    pub fn of<'a>(value: Node<'a>, task: &Task<'a>, is_cast: bool) -> Option<Self> {
        let dependence = task.dependence(value);
        let part = |index| Self::of(value.child(index)?, task, is_cast);
        let sum = match (value.kind(), value.name()) {
            _ if task.is_counter(value) => Self::atom(None, true, false),
            (Kind::Binary, "+") => part(0)?.plus(&part(1)?),
            (Kind::Binary, "-") => part(0)?.plus(&part(1)?.negated()),
            (Kind::Binary, "*") => part(0)?.times(&part(1)?)?,
            (Kind::Cast, "usize") if dependence.on_counter => {
                Self::of(value.child(0)?, task, true)?
            }
            (Kind::Name, _)
                if let Some(definition) = definition(value, task)
                    .filter(|_| dependence.on_counter || task.is_invariant(value)) =>
            {
                Self::of(definition, task, is_cast)?
            }
            // An inner counter whose bounds depend on the outer one is still a column.
            _ if dependence.on_counter && !dependence.on_inner_loop => return None,
            (kind, _) => {
                let text = if is_cast && kind != Kind::Literal {
                    format!("({} as usize)", receiver(value))
                } else {
                    receiver(value)
                };
                let is_local =
                    value.descendants().any(|part| part.kind() == Kind::Name && task.owns(part));
                Self::atom(Some(text), false, is_local || !task.is_invariant(value))
            }
        };
        (sum.0.len() <= MAX_TERMS).then_some(sum)
    }

    pub fn plus(mut self, other: &Self) -> Self {
        for term in &other.0 {
            let opposite = Term { is_negative: !term.is_negative, ..term.clone() };
            match self.0.iter().position(|own| *own == opposite) {
                Some(at) => drop(self.0.remove(at)),
                None => self.0.push(term.clone()),
            }
        }
        self
    }

    pub fn negated(&self) -> Self {
        Self(
            self.0
                .iter()
                .map(|term| Term { is_negative: !term.is_negative, ..term.clone() })
                .collect(),
        )
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        let product = |(a, b): (&Term, &Term)| {
            let mut factors = [&a.factors[..], &b.factors].concat();
            factors.sort();
            let term = Term {
                is_negative: a.is_negative != b.is_negative,
                factors,
                has_counter: a.has_counter || b.has_counter,
                varies: a.varies || b.varies,
            };
            (!(a.has_counter && b.has_counter)).then_some(term)
        };
        self.0
            .iter()
            .flat_map(|a| other.0.iter().map(move |b| (a, b)))
            .map(product)
            .collect::<Option<_>>()
            .map(Self)
    }

    pub fn filtered(&self, keep: impl Fn(&Term) -> bool) -> Self {
        Self(self.0.iter().filter(|term| keep(term)).cloned().collect())
    }

    /// What the counter is multiplied by.
    pub fn stride(&self) -> Self {
        let mut terms: Vec<_> = self
            .0
            .iter()
            .filter(|term| term.has_counter)
            .map(|term| Term { has_counter: false, ..term.clone() })
            .collect();
        terms.sort();
        Self(terms)
    }

    pub fn contains(&self, other: &Self) -> bool {
        other.0.iter().all(|term| self.0.contains(term))
    }

    /// Additions come first, so that no unsigned value drops below zero on the way.
    pub fn text(&self) -> String {
        let mut terms: Vec<_> = self.0.iter().collect();
        terms.sort_by_key(|term| term.is_negative);
        let mut text = String::new();
        for term in terms {
            let product =
                if term.factors.is_empty() { "1".into() } else { term.factors.join(" * ") };
            text += &match (text.is_empty(), term.is_negative) {
                (true, false) => product,
                (_, false) => format!(" + {product}"),
                (is_first, true) => format!("{} - {product}", if is_first { "0" } else { "" }),
            };
        }
        match &self.0[..] {
            [] => "0".into(),
            [only]
                if only.factors.len() == 1
                    && text.starts_with('(')
                    && text.ends_with(')')
                    && text.matches('(').count() == 1 =>
            {
                text[1..text.len() - 1].into()
            }
            _ => text,
        }
    }
}

/// The value of an unchanging `let` in the loop's body.
pub(super) fn definition<'a>(mention: Node<'a>, task: &Task<'a>) -> Option<Node<'a>> {
    let binding = mention.local().filter(|binding| {
        binding.kind() == Kind::Binding(Storage::Local { mutable: false })
            && binding.is_within(task.body)
    })?;
    let declare = binding
        .parent()
        .filter(|declare| declare.name() == "let" && declare.children().len() == 2)?;
    declare
        .initialiser()
        .filter(|_| declare.file.text(declare.start()..binding.start()).trim() == "let")
}
