//! What the traced conflicts amount to: one finding for each variable and kind.

use std::collections::BTreeSet;

use advisor_results::dependencies::{Cure, ProblemKind, Remedy, Storage};
use advisor_source::effects::{FrameKind, Mode, Root, Step};
use advisor_source::tree::{Kind, Node, Shape};

use crate::evidence::{Actor, Conflict, Link};
use crate::objects::objects;
use crate::{Advance, Analysis, Object, Role};

/// A thread's copy of an array is on its stack, which may be as small as 2 MB.
pub const MOST_STACK_ELEMENTS: u64 = 1 << 17;
/// What a declaration holds if it allocates.
const ALLOCATORS: &[&str] =
    &["alloc", "new", "vec", "with_capacity", "make_unique", "mmap", "collect", "to_vec"];

#[derive(Debug, Clone)]
pub struct Finding<'a> {
    pub kind: ProblemKind,
    pub cure: Cure,
    /// Indices into the evidence.
    pub conflicts: Vec<usize>,
    /// As the site names it, as the expression that writes it does, and with all its fields.
    pub site_variable: String,
    pub variable: String,
    pub path: String,
    pub storage: Storage,
    pub is_element: bool,
    pub is_float: bool,
    /// The expressions that touch it, the first write first.
    pub nodes: Vec<Node<'a>>,
    pub allocation: Option<Node<'a>>,
}

fn kind_of(conflict: &Conflict) -> ProblemKind {
    match conflict.link {
        Link::ReadAfterWrite => ProblemKind::Raw,
        Link::WriteAfterRead => ProblemKind::War,
        _ => ProblemKind::Waw,
    }
}

/// The sizes in an array's type, outermost first.
pub fn dimensions(type_name: &str) -> Vec<&str> {
    type_name.split('[').skip(1).filter_map(|rest| rest.split(']').next()).collect()
}

pub fn fits_on_stack(type_name: &str) -> bool {
    let sizes = dimensions(type_name).into_iter().filter_map(|size| size.parse::<u64>().ok());
    sizes.fold(1, u64::saturating_mul) <= MOST_STACK_ELEMENTS
}

impl<'a> Analysis<'a> {
    pub fn findings(&self) -> Vec<Finding<'a>> {
        let counts = |at: &_| self.has_run(at);
        let is_seen = |at: usize| self.matches.contains(&Some(at));
        let accesses: Vec<_> = self
            .effects
            .accesses
            .iter()
            .enumerate()
            .filter(|(at, access)| is_seen(*at) || (counts(&access.at) && !access.at.is_fatal))
            .map(|(_, access)| access)
            .collect();
        let mut objects = objects(&accesses);
        objects.iter_mut().for_each(|object| {
            object.role = self.combination(object, &counts).unwrap_or(Role::Read)
        });
        self.settle_witnesses(&mut objects, |_| Role::Read);
        let (mut found, mut groups) = (Vec::new(), vec![Vec::new(); objects.len()]);
        let mut strays: Vec<(String, Option<Cure>, Vec<usize>)> = Vec::new();
        for (at, conflict) in self
            .evidence
            .conflicts
            .iter()
            .enumerate()
            .filter(|(_, conflict)| !self.is_tasks_own(conflict))
        {
            let cure = self.library_remedy(conflict);
            match self.matches[at]
                .filter(|_| cure.is_none())
                .and_then(|found| objects.iter().position(|object| self.is_about(found, object)))
            {
                Some(object) => groups[object].push(at),
                None => {
                    let name = if cure == Some(Cure::SharedCount) {
                        "Rc".into()
                    } else {
                        self.unmatched_name(conflict)
                    };
                    match strays.iter_mut().find(|(known, ..)| *known == name) {
                        Some((.., group)) => group.push(at),
                        None => strays.push((name, cure, vec![at])),
                    }
                }
            }
        }
        for (object, group) in objects.iter().zip(groups).filter(|(_, group)| !group.is_empty()) {
            let is_stride = self
                .effects
                .strides
                .iter()
                .any(|stride| object.writes().any(|write| write.at.node == stride.variable));
            let is_cursor = self.code.node.cursor().is_some_and(|cursor| {
                object.is_variable()
                    && object.writes().any(|write| write.at.node.is_same_variable(cursor))
            });
            let is_counter = is_stride
                && object.accesses.iter().any(|access| access.at.is_in(FrameKind::Header));
            if is_cursor {
                self.add(
                    &mut found,
                    &self.describe(object, &objects),
                    ProblemKind::SequentialIterator,
                    Cure::CollectItems,
                    group[0],
                );
            } else if !is_counter {
                self.judge(&mut found, &self.describe(object, &objects), &group, |conflicts| {
                    self.remedy(object, conflicts)
                });
            }
        }
        for (name, cure, group) in strays {
            let storage = if cure.is_some() { Storage::Library } else { Storage::Indirect };
            let blank = Finding {
                kind: ProblemKind::Raw,
                cure: Cure::None,
                conflicts: Vec::new(),
                site_variable: name.clone(),
                variable: name.clone(),
                path: name,
                storage,
                is_element: false,
                is_float: false,
                nodes: Vec::new(),
                allocation: None,
            };
            self.judge(&mut found, &blank, &group, |conflicts| {
                cure.clone().unwrap_or_else(|| unexplained(conflicts))
            });
        }
        found
    }

    fn judge(
        &self,
        found: &mut Vec<Finding<'a>>,
        about: &Finding<'a>,
        group: &[usize],
        remedy: impl Fn(&[&Conflict]) -> Cure,
    ) {
        let conflict = |at: &usize| &self.evidence.conflicts[*at];
        let steers = group.iter().filter(|at| {
            conflict(at).link == Link::ReadAfterWrite && conflict(at).sink.actor == Actor::Header
        });
        let steering = steers.max_by_key(|at| conflict(at).source.actor == Actor::Task);
        if let Some(at) = steering {
            let cure = if conflict(at).source.actor == Actor::Task {
                Cure::TasksSteer
            } else {
                Cure::CollectItems
            };
            self.add(found, about, ProblemKind::SequentialIterator, cure, *at);
        }
        // Items that are gathered first are each task's own.
        let is_gathered = steering.is_some() || matches!(self.advance(), Advance::Sequential(_));
        let rest: Vec<_> = group
            .iter()
            .filter(|at| {
                !(is_gathered
                    && conflict(at).ends().iter().any(|(end, _)| end.actor == Actor::Header))
            })
            .collect();
        let cure = remedy(&rest.iter().map(|at| conflict(at)).collect::<Vec<_>>());
        for at in rest.into_iter().filter(|at| conflict(at).is_race()) {
            self.add(found, about, kind_of(conflict(at)), cure.clone(), *at);
            if conflict(at).ends().iter().any(|(end, _)| end.is_locked) {
                let commutes = matches!(cure.remedy(), Remedy::Reduction | Remedy::Lock);
                self.add(
                    found,
                    about,
                    ProblemKind::InconsistentLockUse,
                    if commutes { Cure::Lock } else { cure.clone() },
                    *at,
                );
            }
        }
    }

    fn add(
        &self,
        found: &mut Vec<Finding<'a>>,
        about: &Finding<'a>,
        kind: ProblemKind,
        cure: Cure,
        conflict: usize,
    ) {
        match found
            .iter_mut()
            .find(|known| (known.kind, &known.path, &known.cure) == (kind, &about.path, &cure))
        {
            Some(known) => known.conflicts.push(conflict),
            None => found.push(Finding { kind, cure, conflicts: vec![conflict], ..about.clone() }),
        }
    }

    fn describe(&self, object: &Object<'a>, all: &[Object<'a>]) -> Finding<'a> {
        let spellings = |name: &str| {
            let writes = all.iter().filter(|other| other.name() == name).flat_map(Object::writes);
            writes
                .filter_map(|write| write.at.node.root())
                .map(Node::variable_name)
                .collect::<BTreeSet<_>>()
        };
        // The name in the writing expression serves, unless there are several or it is taken.
        let (site_variable, write) = (object.name(), object.first_write());
        let is_clear = |name: &String| {
            let is_taken = all.iter().any(|other| {
                other.name() != site_variable
                    && (other.name() == *name || spellings(&other.name()).contains(name))
            });
            !is_taken && (spellings(&site_variable).len() == 1 || name.starts_with("self."))
        };
        let variable = write
            .at
            .node
            .root()
            .map(Node::variable_name)
            .filter(is_clear)
            .unwrap_or_else(|| site_variable.clone());
        let shape = object.mention().map_or(Shape::Unknown, Node::shape);
        let is_whole_array = shape == Shape::Array
            && object.path.steps.iter().all(Step::is_element)
            && object.mention().is_some_and(|mention| fits_on_stack(mention.type_name()));
        let is_reference = object
            .mention()
            .and_then(Node::local)
            .is_some_and(|binding| binding.shape() == Shape::Reference);
        let storage = match object.path.root {
            _ if !object.path.block().is_empty() || is_reference => Storage::Indirect,
            Root::Global(_) if object.is_named_elsewhere(&self.code) => Storage::Global,
            Root::This | Root::Unknown => Storage::Indirect,
            _ if object.is_named_elsewhere(&self.code) => Storage::Indirect,
            // A clause would hide the elements that are only read.
            _ if matches!(object.role, Role::Reduced(_))
                && shape == Shape::Array
                && object.accesses.iter().any(|access| access.update.is_none()) =>
            {
                Storage::Indirect
            }
            _ if object.updates().iter().any(|update| update.mixes_signs()) => Storage::Indirect,
            _ if is_whole_array => Storage::Array,
            _ if shape == Shape::Record && object.path.fields().next().is_none() => Storage::Object,
            _ if object.is_variable() => Storage::Variable,
            _ => Storage::Indirect,
        };
        let mut accesses: Vec<_> = object.accesses.iter().collect();
        accesses.sort_by_key(|access| access.mode == Mode::Read);
        Finding {
            kind: ProblemKind::Raw,
            cure: Cure::None,
            conflicts: Vec::new(),
            site_variable,
            variable,
            path: object.text(),
            storage,
            is_element: object.is_element(),
            is_float: object.is_float()
                || (write.at.node.is_rust()
                    && ["f32", "f64", "."]
                        .iter()
                        .any(|sign| self.index.type_hint(write.at.node).contains(sign))),
            nodes: accesses.iter().map(|access| access.at.node).collect(),
            allocation: self.allocation(object),
        }
    }

    fn allocation(&self, object: &Object<'a>) -> Option<Node<'a>> {
        let Root::Variable(binding) = object.path.root else {
            return self.origins(&object.path).allocation();
        };
        let allocates = |node: Node| {
            matches!(node.kind(), Kind::Call | Kind::MethodCall | Kind::Macro)
                && ALLOCATORS.iter().any(|word| node.name().contains(word))
        };
        match binding.parent().and_then(Node::initialiser) {
            _ if !object.path.block().is_empty() => self.origins(&object.path).allocation(),
            Some(value) if value.descendants().any(allocates) => Some(value),
            _ => binding.type_name().starts_with("std::").then_some(binding),
        }
    }
}

/// What the trace alone says of memory that the source does not account for.
fn unexplained(conflicts: &[&Conflict]) -> Cure {
    let carries =
        |conflict: &&Conflict| conflict.link == Link::ReadAfterWrite || conflict.source.is_exposed;
    if conflicts
        .iter()
        .any(|conflict| matches!(conflict.memory, crate::evidence::Memory::OpenFile(_)))
    {
        Cure::HiddenState
    } else if conflicts.iter().any(carries) {
        Cure::Recurrence
    } else {
        Cure::LastWriteIsRead
    }
}
