//! The shared memory that a loop writes, each piece with every access to it.

use advisor_source::effects::{Access, Borrow, Mode, Path, Root, SIZE, Step};
use advisor_source::tree::{Kind, Node, Shape};
use advisor_source::{SiteCode, Update};

use crate::Role;

#[derive(Debug, Clone)]
pub struct Object<'a> {
    /// The shortest path that is written.
    pub path: Path<'a>,
    pub accesses: Vec<Access<'a>>,
    pub role: Role,
}

/// Writes that may meet belong to one object. A read belongs to each that it may meet.
pub(crate) fn objects<'a>(accesses: &[&Access<'a>]) -> Vec<Object<'a>> {
    let mut groups: Vec<Vec<&Path<'a>>> = Vec::new();
    let written = |mode: fn(Mode) -> bool| {
        accesses.iter().filter(move |access| mode(access.mode)).map(|access| &access.path)
    };
    for path in written(Mode::writes) {
        if !groups.iter().flatten().any(|known| known.has_same_outline(path)) {
            let first = groups
                .iter()
                .position(|group| group.iter().any(|known| known.meets(path)))
                .unwrap_or(groups.len());
            let met = groups.extract_if(.., |group| group.iter().any(|known| known.meets(path)));
            let group = met.flatten().chain([path]).collect();
            groups.insert(first, group);
        }
    }
    // What only the compiler knows to be changed must not tie the others together.
    for path in written(|mode| mode == Mode::Unsure) {
        if !groups.iter().flatten().any(|known| known.leads_to(path)) {
            groups.push(vec![path]);
        }
    }
    let object = |group: &Vec<&Path<'a>>| {
        let members =
            accesses.iter().filter(|access| group.iter().any(|path| path.meets(&access.path)));
        let path = (*group.iter().min_by_key(|path| path.steps.len())?).clone();
        Some(Object {
            path,
            accesses: members.map(|&access| access.clone()).collect(),
            role: Role::Read,
        })
    };
    groups.iter().filter_map(object).collect()
}

impl<'a> Object<'a> {
    pub fn writes(&self) -> impl Iterator<Item = &Access<'a>> + Clone {
        self.accesses.iter().filter(|access| access.mode != Mode::Read)
    }

    pub fn first_write(&self) -> &Access<'a> {
        self.writes().next().unwrap_or(&self.accesses[0])
    }

    /// Each update once, in the order of the code.
    pub fn updates(&self) -> Vec<&Update<'a>> {
        let mut seen = rustc_hash::FxHashSet::default();
        let updates = self.writes().filter_map(|access| access.update.as_ref());
        updates.filter(|update| seen.insert(update.statement)).collect()
    }

    /// The variable as the site knows it: for `self` and `this`, with the field.
    pub fn name(&self) -> String {
        match (self.path.variable(), self.path.fields().next()) {
            ("self", Some(field)) => format!("self.{field}"),
            ("this", Some(field)) => field.to_owned(),
            ("", _) => {
                self.first_write().at.node.root().map_or("(unnamed)".into(), Node::variable_name)
            }
            (name, _) => name.to_owned(),
        }
    }

    /// With all its fields.
    pub fn text(&self) -> String {
        Some(self.path.text())
            .filter(|text| !text.is_empty() && self.path.root != Root::Unknown)
            .unwrap_or_else(|| self.name())
    }

    /// Whether it is a variable, and no part of one.
    pub fn is_variable(&self) -> bool {
        self.path.steps.is_empty()
    }

    /// Whether it is one of many, so that the variable is an array of some kind.
    pub fn is_element(&self) -> bool {
        let picks = |(at, step): (usize, &Step)| {
            step.is_element() && (at == 0 || self.path.steps[at - 1] != Step::Pointee)
        };
        self.writes().any(|access| {
            access
                .path
                .steps
                .iter()
                .filter_map(Step::span)
                .any(|span| !span.first.is_zero() || !span.is_single())
        }) || self.path.steps.iter().enumerate().any(picks)
    }

    pub fn is_entry(&self) -> bool {
        self.writes().any(|access| access.path.steps.contains(&Step::Entry))
    }

    /// Whether Rust's borrow checker does not see it change.
    pub fn is_unchecked(&self) -> bool {
        self.writes().any(|access| matches!(access.path.borrow, Borrow::Locked | Borrow::Raw))
    }

    /// Whether code outside the loop's text names it, so that a private copy would not reach there.
    pub fn is_named_elsewhere(&self, code: &SiteCode<'a>) -> bool {
        self.accesses
            .iter()
            .any(|access| access.path.origin.is_none_or(|origin| !code.holds(origin)))
    }

    /// A mention of the variable that it is reached through.
    pub fn mention(&self) -> Option<Node<'a>> {
        self.accesses
            .iter()
            .filter_map(|access| access.path.origin)
            .find(|origin| origin.kind() == Kind::Name)
    }

    pub fn is_float(&self) -> bool {
        self.writes().any(|access| access.at.node.shape() == Shape::Float)
    }

    pub(crate) fn is_size(access: &Access) -> bool {
        access.path.last_field() == Some(SIZE)
    }
}
