//! The interpreter's memory: reading, writing, and keeping a record of both.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::{Activation, Repeat};
use super::control::Landing;
use super::numbers::Key;
use super::path::{Borrow, Path, Root, Step};
use super::poly::Poly;
use super::state::State;
use super::value::{ANY_BRANCHES, Joiner, Value, add_all};
use super::{Access, Effects, Event, EventKind, Frame, FrameKind, Hints, Mode, Situation, Written};
use crate::tree::{Kind, Node, Shape};
use crate::{Index, SiteCode, Stride};

/// How many nodes one pass may visit.
const MOST_STEPS: usize = 400_000;
/// Of calls and loops, each of which takes a part of the stack.
const DEEPEST_NESTING: usize = 200;
const MOST_REFERENCES: usize = 4;

/// What an expression gives: memory that has not been read yet, or a value.
#[derive(Clone)]
pub(super) enum Operand<'a> {
    Place(Vec<Path<'a>>),
    Value(Value<'a>),
}

/// How many accesses and events there were at some moment.
pub(super) type Mark = (usize, usize);

pub(super) struct Machine<'a, 'm> {
    pub code: &'m SiteCode<'a>,
    pub index: &'a Index,
    pub hints: &'m Hints<'a, 'm>,
    /// What an earlier pass found to be written.
    pub written: &'m [Path<'a>],
    pub effects: Effects<'a>,
    pub state: State<'a>,
    pub frame: Option<Rc<Frame<'a>>>,
    pub calls: Vec<Activation<'a>>,
    pub landings: Vec<Landing<'a>>,
    /// The outermost landing that has been jumped to.
    pub farthest_jump: usize,
    /// Since when the code has had no way but the one that leads here.
    pub straight_from: Mark,
    pub interned: FxHashMap<Key<'a>, Poly>,
    pub repeats: FxHashMap<Node<'a>, Vec<Repeat<'a>>>,
    pub strides: FxHashMap<Node<'a>, Vec<Stride<'a>>>,
    pub steps: usize,
    /// Rust functions are judged by their signatures where that is enough.
    pub is_coarse: bool,
    pub summaries: FxHashMap<Node<'a>, Option<super::rust_summaries::Summary<'a>>>,
    /// The code at hand runs once, before the first iteration.
    pub is_before: bool,
}

impl Default for Operand<'_> {
    fn default() -> Self {
        Self::Value(Value::default())
    }
}

impl<'a, 'm> Machine<'a, 'm> {
    pub fn new(
        code: &'m SiteCode<'a>,
        index: &'a Index,
        hints: &'m Hints<'a, 'm>,
        written: &'m [Path<'a>],
    ) -> Self {
        let (effects, frame, calls, landings, interned, repeats, strides) = Default::default();
        let state = State { is_live: true, ..State::default() };
        Self {
            code,
            index,
            hints,
            written,
            effects,
            state,
            frame,
            calls,
            landings,
            interned,
            repeats,
            strides,
            farthest_jump: usize::MAX,
            straight_from: (0, 0),
            steps: 0,
            is_coarse: false,
            summaries: FxHashMap::default(),
            is_before: false,
        }
    }

    pub fn run(mut self) -> Effects<'a> {
        self.site();
        self.implied_functions();
        if self.steps > MOST_STEPS || super::effort::is_used_up() {
            (self.state.is_live, self.frame) = (true, None);
            self.event(EventKind::TooLarge, self.code.node);
        }
        let mut effects = self.effects;
        let updates = effects.accesses.iter().filter_map(|access| access.update.as_ref());
        let parts =
            updates.flat_map(|update| update.own.iter().map(move |&part| (part, update.clone())));
        let parts: FxHashMap<_, _> = parts.collect();
        for access in effects.accesses.iter_mut().filter(|access| access.update.is_none()) {
            access.update = parts.get(&access.at.node).cloned();
        }
        effects
    }

    /// Counts a step, and says whether to take it.
    pub fn proceeds(&mut self) -> bool {
        self.steps += 1;
        super::effort::spend(6);
        if super::effort::is_used_up() {
            self.give_up();
        }
        self.steps <= MOST_STEPS
    }

    pub fn give_up(&mut self) {
        self.steps = self.steps.max(MOST_STEPS + 1);
    }

    pub fn mark(&self) -> Mark {
        (self.effects.accesses.len(), self.effects.events.len())
    }

    pub fn inside<T>(
        &mut self,
        kind: FrameKind,
        node: Node<'a>,
        run: impl FnOnce(&mut Self) -> T,
    ) -> T {
        if self.landings.len() > DEEPEST_NESTING {
            self.give_up();
        }
        let outer = self.frame.take();
        self.frame = Some(Rc::new(Frame { kind, node, outer: outer.clone() }));
        let result = run(self);
        self.frame = outer;
        result
    }

    fn situation(&self, node: Node<'a>) -> Situation<'a> {
        Situation {
            node,
            frame: self.frame.clone(),
            facts: self.state.facts.clone(),
            is_fatal: false,
        }
    }

    pub fn event(&mut self, kind: EventKind, node: Node<'a>) {
        if self.state.is_live && !self.is_before {
            self.effects.events.push(Event { kind, at: self.situation(node) });
        }
    }

    /// The program ends here.
    pub fn fail(&mut self, node: Node<'a>, is_success: bool) {
        if self.state.is_live && !is_success {
            let (accesses, events) = self.straight_from;
            self.effects
                .accesses
                .iter_mut()
                .skip(accesses)
                .for_each(|access| access.at.is_fatal = true);
            self.effects.events.iter_mut().skip(events).for_each(|event| event.at.is_fatal = true);
        }
        self.event(EventKind::Fails { is_success }, node);
        self.state.is_live = false;
    }

    pub fn joiner(&mut self) -> Joiner<'a, '_> {
        Joiner { atoms: &mut self.effects.atoms, meeting: ANY_BRANCHES }
    }

    pub fn either(&mut self, values: impl IntoIterator<Item = Value<'a>>) -> Value<'a> {
        values
            .into_iter()
            .reduce(|left, right| self.joiner().values(&left, &right))
            .unwrap_or_default()
    }

    /// Notes a use of each of these places, of which only one is meant.
    pub fn touch(&mut self, paths: &[Path<'a>], mode: Mode, node: Node<'a>) {
        self.steps += paths.len();
        for path in paths
            .iter()
            .filter(|path| !path.is_own() && self.state.is_live && !self.is_before)
            .collect::<Vec<_>>()
        {
            let mode = if path.borrow == Borrow::Shared { Mode::Read } else { mode };
            let is_entry = path.steps.contains(&Step::Entry);
            let update = node.update(is_entry).filter(|_| mode != Mode::Read);
            let written = self.state.was_written(path, mode == Mode::Read, &self.effects.atoms);
            self.effects.accesses.push(Access {
                path: path.clone(),
                mode,
                update,
                written,
                at: self.situation(node),
            });
            if mode == Mode::Write {
                self.state.note_write(
                    path,
                    if paths.len() == 1 { Written::Surely } else { Written::Likely },
                );
            }
        }
    }

    /// Notes writes that may leave old contents in place.
    pub fn write_partly(&mut self, paths: &[Path<'a>], node: Node<'a>, written: Option<Written>) {
        let before = self.state.writes.clone();
        self.disturb(paths, Mode::Write, node);
        self.state.writes = before;
        written
            .into_iter()
            .for_each(|how| paths.iter().for_each(|path| self.state.note_write(path, how)));
    }

    /// It sets a container's length, and keeps the elements that were there.
    pub fn resize(&mut self, paths: &[Path<'a>], node: Node<'a>) {
        self.write_partly(paths, node, None);
        paths.iter().for_each(|path| {
            self.state.note_write(&path.clone().then(Step::Field(super::SIZE)), Written::Surely)
        });
    }

    pub fn set(&mut self, paths: &[Path<'a>], value: &Value<'a>, is_certain: bool) {
        self.steps += paths.len() * (value.copies.len() + value.targets.len());
        let mut joiner = Joiner { atoms: &mut self.effects.atoms, meeting: ANY_BRANCHES };
        for path in paths {
            self.state.set(path, value, is_certain && paths.len() == 1, &mut joiner);
        }
    }

    pub fn store(&mut self, paths: &[Path<'a>], value: &Value<'a>, node: Node<'a>) {
        self.touch(paths, Mode::Write, node);
        self.set(paths, value, true);
    }

    /// Something changes these places in a way that is not followed.
    pub fn disturb(&mut self, paths: &[Path<'a>], mode: Mode, node: Node<'a>) {
        self.touch(paths, mode, node);
        let changed: Vec<_> =
            paths.iter().filter(|path| path.borrow != Borrow::Shared).cloned().collect();
        self.set(&changed, &Value::default(), false);
    }

    /// What these places hold, as the type of `node`.
    pub fn contents(&mut self, paths: &[Path<'a>], node: Node<'a>) -> Value<'a> {
        if !self.proceeds() {
            return Value::default();
        }
        let values: Vec<_> = paths.iter().map(|path| self.state.peek(path)).collect();
        let value = self.either(values);
        self.steps += paths.len() * (value.copies.len() + value.targets.len());
        self.settled(value, node)
    }

    pub fn load(&mut self, paths: &[Path<'a>], node: Node<'a>) -> Value<'a> {
        if node.shape() == Shape::Array {
            return Value::pointer(
                paths.iter().map(|path| path.clone().element(Poly::default())).collect(),
            );
        }
        self.touch(paths, Mode::Read, node);
        self.contents(paths, node)
    }

    pub fn read(&mut self, operand: Operand<'a>, node: Node<'a>) -> Value<'a> {
        match operand {
            Operand::Place(paths) => self.load(&paths, node),
            Operand::Value(value) => value,
        }
    }

    /// The operand's place, or a temporary that holds its value.
    pub fn spill(&mut self, operand: Operand<'a>, node: Node<'a>) -> Vec<Path<'a>> {
        match operand {
            Operand::Place(paths) => paths,
            Operand::Value(value) => vec![self.fresh(node, value)],
        }
    }

    pub fn value(&mut self, node: Node<'a>) -> Value<'a> {
        let operand = self.operand(node);
        self.read(operand, node)
    }

    pub fn place(&mut self, node: Node<'a>) -> Vec<Path<'a>> {
        let operand = self.operand(node);
        self.spill(operand, node)
    }

    /// How many calls of the function around this node are in progress.
    pub fn depth_of(&self, node: Node<'a>) -> u8 {
        let function = node.function();
        self.calls
            .iter()
            .filter(|call| call.function == function && function.kind() == Kind::Function)
            .count() as u8
    }

    /// New memory of the iteration's own.
    pub fn fresh(&mut self, node: Node<'a>, value: Value<'a>) -> Path<'a> {
        let root = Root::Own(node, self.depth_of(node));
        self.state.store.insert(root, Rc::new(value));
        self.calls.last_mut().into_iter().for_each(|call| call.roots.push(root));
        Path::new(root)
    }

    /// A pointer to a block on the heap. All that `node` allocates count as one.
    pub fn allocate(&mut self, node: Node<'a>, contents: &Value<'a>) -> Value<'a> {
        let block = vec![Path::new(Root::Own(node, super::path::HEAP)).element(Poly::default())];
        self.set(&block, contents, false);
        Value::pointer(block)
    }

    /// What Rust's automatic dereferencing makes of an operand.
    pub fn through(&mut self, operand: Operand<'a>, node: Node<'a>) -> Vec<Path<'a>> {
        let (mut pending, mut found) = (self.spill(operand, node), Vec::new());
        for _ in 0..MOST_REFERENCES {
            for path in std::mem::take(&mut pending) {
                let value = self.state.peek(&path);
                if value.targets.is_empty()
                    || !value.copies.is_empty()
                    || !value.parts.is_empty()
                    || !value.functions.is_empty()
                {
                    add_all(&mut found, [path]);
                }
                add_all(&mut pending, value.targets);
            }
        }
        add_all(&mut found, pending);
        found
    }

    /// Everything that a value leads to through the iteration's own memory.
    pub fn reachable(&self, value: &Value<'a>) -> Value<'a> {
        let (mut all, mut seen) = (value.flattened(), FxHashSet::default());
        while let Some(own) =
            all.targets.iter().find(|path| path.is_own() && !seen.contains(*path)).cloned()
        {
            all.absorb(&self.state.peek(&own).flattened());
            seen.insert(own);
        }
        all
    }
}
