//! Loops: those inside an iteration, and the site's own.

use super::atoms::Variation;
use super::machine::{Machine, Operand};
use super::path::{Path, Root, SIZE, Step};
use super::poly::{ITERATION, Poly};
use super::state::State;
use super::value::{Joiner, Meeting, Value, extended};
use super::{Fact, FrameKind, Mode, Written, is_pointer_like};
use crate::tree::{Kind, Node, Shape};
use crate::{Chain, Stride};

const MOST_PASSES: usize = 12;

/// A variable that moves with a loop.
struct Moving<'a> {
    stride: Stride<'a>,
    path: Path<'a>,
    start: Value<'a>,
    /// What all its strides add up to.
    amount: Poly,
}

impl<'a> Machine<'a, '_> {
    /// Forgets where these variables are, and keeps what they point into.
    pub fn loosen(&mut self, names: impl Iterator<Item = Node<'a>>) {
        for name in names {
            let path = self.variable(name);
            if !self.state.store.contains_key(&path.root) {
                continue;
            }
            let mut value = self.state.peek(&path);
            let is_moved = name.assignment().is_some()
                && (name.shape() == Shape::Pointer || is_pointer_like(name));
            if is_moved {
                let anywhere = self.effects.atoms.fresh(Variation::Inner).into();
                value = Value {
                    functions: value.functions.clone(),
                    ..Value::pointer(value.pointees()).shifted(&anywhere)
                };
            } else if value.targets.is_empty() {
                let number = value.number.as_ref().map(|number| self.joiner().drifted(number));
                value = Value { number, ..value.without_numbers() };
            }
            self.state.store.insert(path.root, value.into());
        }
    }

    /// Runs `pass` for any position until the state before it stands for that after it too. A pass
    /// ends the loop by sending to its landing, and gives the last position if that is known.
    fn repeatedly(
        &mut self,
        node: Node<'a>,
        mut pass: impl FnMut(&mut Self, &Poly) -> Pass,
    ) -> Value<'a> {
        self.enclosed(|this| {
            let since = this.effects.atoms.next();
            this.loosen(node.changed_variables());
            let mut entry = this.state.clone();
            for _ in 0..MOST_PASSES {
                let (mark, position) = (this.mark(), this.effects.atoms.natural(Variation::Inner));
                (this.state, this.straight_from) = (entry.clone(), mark);
                let (outcome, landing) = this.with_landing(node, |this| {
                    this.inside(FrameKind::Loop, node, |this| pass(this, &position.into()))
                });
                let end = std::mem::take(&mut this.state);
                let mut joiner =
                    Joiner { atoms: &mut this.effects.atoms, meeting: Meeting::Passes { since } };
                if (end.is_live && entry.join_stores(&end, &mut joiner)) | outcome.is_void {
                    this.effects.accesses.truncate(mark.0);
                    this.effects.events.truncate(mark.1);
                    continue;
                }
                let is_whole = !landing.left.is_live;
                let exit = if outcome.has_test { landing.skipped } else { entry.clone() };
                this.state = this.merge(exit, landing.left);
                let is_known = |last: &Poly| {
                    is_whole
                        && last
                            .atoms()
                            .all(|atom| atom < since || this.effects.atoms.is_fixed(&atom.into()))
                };
                let last = outcome.last.filter(is_known);
                this.state.facts = entry.facts;
                if end.is_live {
                    this.state.sweep(&end, position, since, last.as_ref(), &this.effects.atoms);
                }
                let fills = this.effects.accesses[mark.0..]
                    .iter()
                    .filter(|access| access.mode == Mode::Write);
                for access in fills.filter(|access| {
                    access
                        .path
                        .steps
                        .iter()
                        .flat_map(Step::span)
                        .any(|span| !this.effects.atoms.is_fixed(&span.first))
                }) {
                    this.state.note_write(&access.path, Written::Likely);
                }
                return this.either(landing.values);
            }
            this.state = entry;
            this.give_up();
            Value::default()
        })
    }

    /// Runs code any number of times.
    pub fn often(&mut self, node: Node<'a>, mut run: impl FnMut(&mut Self, &Poly)) -> Value<'a> {
        self.repeatedly(node, |this, position| {
            run(this, position);
            Pass::default()
        })
    }

    fn moving(&mut self, node: Node<'a>) -> Vec<Moving<'a>> {
        let strides = self.strides.entry(node).or_insert_with(|| node.strides()).clone();
        let mut all: Vec<Moving> = Vec::new();
        for stride in strides.into_iter().filter(|stride| stride.variable.shape() != Shape::Float) {
            let amount = stride.amount.map_or(Poly::from(1).into(), |amount| self.scalar(amount));
            let amount = &self.number(&amount) * if stride.falls { -1 } else { 1 };
            let path = self.variable(stride.variable);
            if let Some(known) = all.iter_mut().find(|known| known.path.root == path.root) {
                known.amount = &known.amount + &amount;
                continue;
            }
            let value = self.contents(std::slice::from_ref(&path), stride.variable);
            let start = match stride.variable.shape() == Shape::Pointer
                || is_pointer_like(stride.variable)
            {
                true => Value::pointer(self.advanced(
                    &value,
                    stride.variable.resolved().size,
                    &Poly::default(),
                )),
                false => self.number(&value).into(),
            };
            all.push(Moving { stride, path, start, amount });
        }
        all
    }

    fn move_to(&mut self, moving: &[Moving<'a>], position: &Poly) {
        for Moving { path, start, amount, .. } in moving {
            self.set(std::slice::from_ref(path), &start.shifted(&(amount * position)), true);
        }
    }

    /// Drops the variables that did not arrive where the next pass has them. Says whether there were any.
    fn drop_strays(&mut self, moving: &mut Vec<Moving<'a>>, position: &Poly) -> bool {
        let count = moving.len();
        moving.retain(|Moving { path, start, amount, .. }| {
            let (expected, found) =
                (start.shifted(&(amount * &(position + 1))), self.state.peek(path));
            let is_same = |(a, b): (&Path, &Path)| a.has_same_place(b);
            let are_same = expected.targets.len() == found.targets.len()
                && expected.targets.iter().zip(&found.targets).all(is_same);
            !self.state.is_live || (expected.number == found.number && are_same)
        });
        moving.len() < count
    }

    /// Runs a loop's body, and lets `continue` rejoin it.
    fn body(&mut self, body: Node<'a>) {
        self.operand(body);
        let skipped = self.landings.last_mut().map(|landing| std::mem::take(&mut landing.skipped));
        let end = std::mem::take(&mut self.state);
        self.state = self.merge(end, skipped.unwrap_or_default());
    }

    /// The item at a position of what a loop goes through, and the last position if that is known.
    fn item(&mut self, items: Node<'a>, position: &Poly) -> (Operand<'a>, Option<Poly>) {
        if items.is_rust() {
            let (item, last) = self.rust_item(items, position);
            return (Operand::Value(item), last);
        }
        if is_pointer_like(items) {
            return (Operand::Place(self.pointees(items, position)), None);
        }
        let paths = self.place(items);
        if items.shape() != Shape::Array {
            self.touch(&extended(&paths, &Step::Field(SIZE)), Mode::Read, items);
        }
        let is_packed = items.type_name().contains("vector<bool");
        let item = |path: Path<'a>| {
            if is_packed { path.then(Step::Within) } else { path.element(position.clone()) }
        };
        (Operand::Place(paths.into_iter().map(item).collect()), None)
    }

    pub fn inner_loop(&mut self, node: Node<'a>) -> Value<'a> {
        let Some(body) = node.loop_body() else {
            return self.often(node, |this, _| drop(this.mixture(node)));
        };
        if let Some((init, items)) = node.loop_init().zip(node.loop_items()) {
            return self.repeatedly(node, |this, position| {
                let (item, last) = this.item(items, position);
                this.bind(init, Some(item), init.child(0).unwrap_or(items));
                this.body(body);
                Pass { last, ..Pass::default() }
            });
        }
        let (condition, step) = (node.loop_condition(), node.loop_step());
        // A macro hides which clause is which.
        let unplaced: Vec<_> = node
            .children()
            .filter(|&part| ![node.loop_init(), condition, step, Some(body)].contains(&Some(part)))
            .collect();
        node.loop_init()
            .into_iter()
            .chain(unplaced.iter().copied())
            .for_each(|init| drop(self.operand(init)));
        let (mut moving, tests_last) = (
            self.moving(node),
            node.starts_with("do") || condition.is_some_and(|test| test.start() > body.start()),
        );
        self.repeatedly(node, |this, position| {
            this.move_to(&moving, position);
            let (known, mut exit) = (this.state.facts.len(), State::default());
            let mut test = |this: &mut Self| {
                if let Some(outcome) = condition.map(|condition| this.test(condition)) {
                    (this.state, exit) = (outcome.yes, outcome.no);
                }
            };
            if !tests_last {
                test(this);
            }
            let last = match (&this.state.facts.get(known..), position.as_atom()) {
                (Some([Fact::NotNegative(room)]), Some(atom))
                    if condition.is_some_and(|test| test.name() != "&&") =>
                {
                    Some(&room.reduced() + position).filter(|last| !last.has(atom))
                }
                _ => None,
            };
            this.body(body);
            step.into_iter()
                .chain(unplaced.iter().copied())
                .for_each(|step| drop(this.operand(step)));
            if tests_last {
                test(this);
            }
            this.landings
                .last_mut()
                .into_iter()
                .for_each(|landing| landing.skipped = std::mem::take(&mut exit));
            Pass {
                last,
                has_test: unplaced.is_empty(),
                is_void: this.drop_strays(&mut moving, position),
            }
        })
    }

    /// Runs one iteration of the site.
    pub fn site(&mut self) {
        let node = self.code.node;
        let (_, landing) = self.with_landing(node, |this| {
            match (node.loop_body(), Chain::ending_at(node).filter(|_| node.is_rust())) {
                (Some(body), _) => this.site_loop(node, body),
                (_, Some(chain)) => drop(this.consume(chain, &ITERATION.into())),
                _ if let Some(algorithm) = super::Algorithm::of(node) => {
                    this.site_algorithm(&algorithm)
                }
                _ if node.kind() == Kind::Block => drop(
                    this.sequence(
                        node.children()
                            .filter(|&part| this.code.holds(part))
                            .collect::<Vec<_>>()
                            .into_iter(),
                    ),
                ),
                _ => drop(this.operand(node)),
            }
        });
        let end = std::mem::take(&mut self.state);
        let writes = if landing.left.is_live { Default::default() } else { end.writes };
        self.effects.always_written = writes
            .iter()
            .filter(|(_, how)| *how == Written::Surely)
            .map(|(path, _)| path.clone())
            .collect();
    }

    fn site_loop(&mut self, node: Node<'a>, body: Node<'a>) {
        let position = Poly::from(ITERATION);
        if let Some((init, items)) = node.loop_init().zip(node.loop_items()) {
            self.is_before = true;
            let (item, _) =
                self.inside(FrameKind::Header, node, |this| this.item(items, &position));
            self.is_before = false;
            self.bind(init, Some(item), init.child(0).unwrap_or(items));
            return self.body(body);
        }
        self.is_before = true;
        node.loop_init().into_iter().for_each(|init| drop(self.operand(init)));
        // What the first clause declares is carried from one iteration to the next.
        let declared = node
            .loop_init()
            .into_iter()
            .flat_map(Node::descendants)
            .filter(|part| matches!(part.kind(), Kind::Binding(_)));
        for binding in declared {
            if let Some(value) = self.state.store.remove(&Root::Own(binding, 0)) {
                self.state.store.insert(Root::Variable(binding), value);
            }
        }
        let mut moving = self.moving(node);
        let cursor = node
            .cursor()
            .filter(|cursor| cursor.shape() == Shape::Pointer)
            .map(|cursor| self.variable(cursor));
        let is_kept = |root: &Root<'a>| {
            matches!(root, Root::Own(..))
                || !self.written.iter().any(|path| path.root == *root && path.block().is_empty())
        };
        let mut entry = self.state.clone();
        entry.store.retain(|root, _| is_kept(root));
        self.is_before = false;
        loop {
            let mark = self.mark();
            self.state = entry.clone();
            self.move_to(&moving, &position);
            if let Some(cursor) = &cursor {
                // Each link of a list is an element of its own.
                let link = cursor.clone().then(Step::Pointee).element(position.clone());
                self.set(std::slice::from_ref(cursor), &Value::pointer(vec![link]), true);
            }
            let header = |this: &mut Self, part: Option<Node<'a>>, is_test: bool| {
                this.inside(FrameKind::Header, node, |this| match part {
                    Some(part) if is_test => this.state = this.test(part).yes,
                    part => drop(part.map(|part| this.operand(part))),
                });
            };
            header(self, node.loop_condition().filter(|_| !node.starts_with("do")), true);
            self.straight_from = self.mark();
            self.body(body);
            header(self, node.loop_step(), false);
            header(self, node.loop_condition().filter(|_| node.starts_with("do")), false);
            if !self.drop_strays(&mut moving, &position) {
                break;
            }
            self.effects.accesses.truncate(mark.0);
            self.effects.events.truncate(mark.1);
        }
        let is_proven = |stride: &Stride| {
            moving.iter().any(|known| known.stride.variable.is_same_variable(stride.variable))
        };
        self.effects.strides = node.strides().into_iter().filter(is_proven).collect();
    }
}

/// What one pass through a loop found.
#[derive(Default)]
struct Pass {
    last: Option<Poly>,
    /// The loop ends where its condition fails, and not before any pass.
    has_test: bool,
    /// It rested on something false, and must be run again.
    is_void: bool,
}
