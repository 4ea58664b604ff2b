//! Where a C or C++ pointer may have come from, going by every assignment in the program.

use advisor_source::Index;
use advisor_source::effects::{Path, Root, Step};
use advisor_source::tree::{Kind, Node, Shape};

use crate::Analysis;

const MOST_NODES: usize = 400;

#[derive(Debug, Clone, PartialEq)]
struct Origin<'a> {
    /// A variable's binding or a call that allocates; or else a global's symbol.
    block: Result<Node<'a>, &'a str>,
    fields: Vec<&'a str>,
    has_offset: bool,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Origins<'a> {
    known: Vec<Origin<'a>>,
    pub has_unknown: bool,
    /// Which it is depends on the way that the program takes.
    pub is_chosen: bool,
    /// It came by way of a field, whose every object counts as one.
    pub is_blurred: bool,
    /// Its offset is looked up, so two such pointers may be the same.
    is_picked: bool,
    seen: Vec<Node<'a>>,
}

impl<'a> Origins<'a> {
    /// Whether the two may lead into one block, and if so whether to different places in it.
    pub fn shared_with(&self, other: &Self) -> Option<bool> {
        let pairs =
            self.known.iter().flat_map(|ours| other.known.iter().map(move |theirs| (ours, theirs)));
        let shared = pairs.filter(|(a, b)| {
            a.block == b.block && a.fields.iter().zip(&b.fields).all(|(a, b)| a == b)
        });
        shared.map(|(a, b)| a.has_offset || b.has_offset || a.fields.len() != b.fields.len()).max()
    }

    /// The call that allocates it, if there is one only.
    pub fn allocation(&self) -> Option<Node<'a>> {
        let [Origin { block: Ok(node), .. }] = self.known[..] else { return None };
        (node.kind() == Kind::Call).then_some(node)
    }

    /// Whether it can only be the start of a block from the C library's allocator.
    pub fn is_from_malloc(&self) -> bool {
        let is_start = |origin: &Origin| {
            let is_librarys = |call: Node| {
                ["malloc", "calloc", "realloc", "aligned_alloc"]
                    .contains(&call.name().trim_start_matches("std::"))
            };
            !origin.has_offset && origin.block.is_ok_and(is_librarys)
        };
        (self.is_blurred || !self.has_unknown)
            && !self.known.is_empty()
            && self.known.iter().all(is_start)
    }

    fn add(&mut self, block: Result<Node<'a>, &'a str>) {
        self.known.push(Origin { block, fields: Vec::new(), has_offset: false });
    }

    /// Changes the origins that `find` adds.
    fn adjusting(&mut self, find: impl FnOnce(&mut Self), adjust: impl Fn(&mut Origin<'a>)) {
        let from = self.known.len();
        find(self);
        self.known[from..].iter_mut().for_each(adjust);
    }

    fn offset(&mut self, by: Option<Node<'a>>, find: impl FnOnce(&mut Self)) {
        let looks_up = |part: Node| {
            matches!(part.kind(), Kind::Index | Kind::Call | Kind::Deref)
                || ["%", "/", "&", ">>"].contains(&part.name())
        };
        let values = by
            .into_iter()
            .flat_map(Node::descendants)
            .map(|part| part.local().and_then(Node::only_value).unwrap_or(part));
        self.is_picked |= values.flat_map(Node::descendants).any(looks_up);
        self.adjusting(find, |origin| {
            origin.has_offset |= by.is_none_or(|by| by.constant() != Some(0))
        });
    }

    fn any_of(&mut self, values: Vec<Node<'a>>, as_place: bool, index: &'a Index) {
        let values: Vec<_> = values
            .into_iter()
            .filter(|value| {
                value
                    .descendants()
                    .any(|part| !matches!(part.kind(), Kind::Literal | Kind::Cast | Kind::Other))
            })
            .collect();
        self.is_chosen |= values.len() > 1;
        self.has_unknown |= values.is_empty();
        values.into_iter().for_each(|value| {
            if as_place { self.of_place(value, index) } else { self.of_value(value, index) }
        });
    }

    /// The values that these mentions give their variable.
    fn assigned(&mut self, mentions: impl Iterator<Item = Node<'a>>) -> Vec<Node<'a>> {
        let value = |mention: Node<'a>| match (mention.assignment(), mention.parent()?) {
            (Some(assignment), _) if assignment.name().is_empty() => assignment.child(1),
            (Some(_), _) => {
                self.has_unknown = true;
                None
            }
            (None, call) if call.name().ends_with("swap") => {
                call.children().find(|&other| other != mention)
            }
            _ => {
                self.has_unknown |= mention.may_change();
                None
            }
        };
        mentions.filter_map(value).collect()
    }

    fn of_variable(&mut self, binding: Node<'a>, index: &'a Index) {
        let (function, is_reference) = (binding.function(), binding.shape() == Shape::Reference);
        let mut values =
            if is_reference { Vec::new() } else { self.assigned(function.mentions(binding)) };
        match binding.parameter_index() {
            Some(at) => {
                let calls = index
                    .uses(&function.resolved().symbol)
                    .filter(|_| binding.callable() == Some(function));
                values.extend(
                    calls.filter_map(|call| {
                        call.child(at + usize::from(call.resolved().has_receiver))
                    }),
                );
            }
            None => values.extend(binding.parent().and_then(Node::initialiser)),
        }
        self.any_of(values, is_reference, index);
    }

    fn of_global(&mut self, symbol: &'a str, index: &'a Index) {
        let mut values = self.assigned(index.uses(symbol));
        values.extend(
            index.definitions(symbol).filter_map(|binding| binding.parent()?.initialiser()),
        );
        self.any_of(values, false, index);
    }

    fn of_field(&mut self, name: &'a str, index: &'a Index) {
        let values = self.assigned(index.uses(name).filter(|field| field.kind() == Kind::Field));
        (self.is_blurred, self.has_unknown) = (true, true);
        self.any_of(values, false, index);
    }

    fn enters(&mut self, node: Node<'a>) -> bool {
        self.has_unknown |= self.seen.len() >= MOST_NODES;
        let is_new = self.seen.len() < MOST_NODES && !self.seen.contains(&node);
        self.seen.extend(is_new.then_some(node));
        is_new
    }

    fn of_value(&mut self, node: Node<'a>, index: &'a Index) {
        if node.shape() == Shape::Array {
            return self.of_place(node, index);
        }
        match (node.kind(), node.child(0)) {
            _ if !self.enters(node) => {}
            (Kind::Cast | Kind::Assign, Some(_)) => {
                self.any_of(node.last_child().into_iter().collect(), false, index)
            }
            (Kind::If, _) => self.any_of(node.children().skip(1).collect(), false, index),
            (Kind::AddressOf { .. }, Some(inner)) => self.of_place(inner, index),
            (Kind::Binary, _)
                if let Some(pointer) = node.children().find(|side| side.may_refer()) =>
            {
                self.offset(node.children().find(|&side| side != pointer), |this| {
                    this.of_value(pointer, index)
                });
            }
            (Kind::Name, _) if let Some(binding) = node.local() => self.of_variable(binding, index),
            (Kind::Name, _) if node.name() != "this" => {
                self.of_global(&node.resolved().symbol, index)
            }
            (Kind::Field, _) => self.of_field(node.name(), index),
            (Kind::MethodCall, Some(container))
                if node.resolved().is_library && ["data", "begin"].contains(&node.name()) =>
            {
                self.of_place(container, index)
            }
            (Kind::Call, _) if node.name().contains("alloc") || node.name() == "new" => {
                self.add(Ok(node))
            }
            _ => self.has_unknown = true,
        }
    }

    fn of_place(&mut self, node: Node<'a>, index: &'a Index) {
        let owner = |this: &mut Self, owner: Node<'a>| {
            if owner.shape() == Shape::Pointer {
                this.of_value(owner, index)
            } else {
                this.of_place(owner, index)
            }
        };
        match (node.kind(), node.child(0), node.local()) {
            (Kind::Name, _, Some(binding)) if binding.shape() != Shape::Reference => {
                self.add(Ok(binding))
            }
            _ if !self.enters(node) => {}
            (Kind::Name, _, Some(binding)) => self.of_variable(binding, index),
            (Kind::Name, ..) => self.add(Err(&node.resolved().symbol)),
            (Kind::If, ..) => self.any_of(node.children().skip(1).collect(), true, index),
            (Kind::Index, Some(array), _) => self.offset(node.child(1), |this| owner(this, array)),
            (Kind::Deref, Some(pointer), _) => self.of_value(pointer, index),
            (Kind::Field, Some(whole), _) => {
                self.adjusting(|this| owner(this, whole), |origin| origin.fields.push(node.name()))
            }
            _ => self.has_unknown = true,
        }
    }
}

impl<'a> Analysis<'a> {
    /// Of the block that a path leads into.
    pub(crate) fn origins(&self, path: &Path<'a>) -> Origins<'a> {
        let (mut origins, block) = (Origins::default(), path.block());
        let find = |origins: &mut Origins<'a>| match (path.root, block) {
            (Root::Variable(binding), []) => origins.add(Ok(binding)),
            (Root::Global(symbol), []) => origins.add(Err(symbol)),
            (Root::Variable(binding), [Step::Pointee]) => origins.of_variable(binding, self.index),
            (Root::Global(symbol), [Step::Pointee]) => origins.of_global(symbol, self.index),
            (_, [.., Step::Field(name), Step::Pointee]) => origins.of_field(name, self.index),
            _ => origins.has_unknown = true,
        };
        let fields: Vec<_> = path
            .prefix(path.steps.len())
            .fields()
            .skip(path.prefix(block.len()).fields().count())
            .collect();
        origins.adjusting(find, |origin| origin.fields.extend(&fields));
        origins
    }

    /// Whether the pointers on this path are set from a lookup, as the edges of a graph are.
    pub(crate) fn is_picked(&self, path: &Path<'a>) -> bool {
        let (mut origins, block) = (Origins::default(), path.block());
        if let ([.., Step::Element(_), Step::Pointee], Some(origin)) = (block, path.origin) {
            let name = path.prefix(block.len()).fields().last().unwrap_or(origin.name());
            let is_element = |node: &Node| {
                node.kind() == Kind::Index
                    && node.child(0).is_some_and(|array| array.name() == name)
                    && node.shape() == Shape::Pointer
            };
            let values = origins.assigned(
                self.index.files().iter().flat_map(|file| file.nodes()).filter(is_element),
            );
            origins.any_of(values, false, self.index);
            return origins.is_picked;
        }
        !self.code.node.is_rust() && self.origins(path).is_picked
    }
}
