//! Branches and jumps.

use std::rc::Rc;

use super::machine::{Machine, Operand};
use super::numbers::{spelled, tight};
use super::poly::Poly;
use super::state::State;
use super::value::{Joiner, Meeting, Value};
use super::{EventKind, Fact, FrameKind, Mode};
use crate::tree::{Kind, Node, Shape};

/// Where jumps lead: out of or round this loop, `switch`, block, `try` or function.
pub(super) struct Landing<'a> {
    pub node: Node<'a>,
    pub left: State<'a>,
    pub skipped: State<'a>,
    pub values: Vec<Value<'a>>,
    /// The states that `goto` and `case` bring to each label.
    labels: Vec<(&'a str, State<'a>)>,
    /// Of a `switch`: an expression for what it tests.
    subject: Option<Rc<str>>,
}

/// The two ways on from a condition.
pub(super) struct Outcome<'a> {
    pub yes: State<'a>,
    pub no: State<'a>,
    text: Option<Rc<str>>,
    /// The first is below the second if the condition holds.
    order: Option<(Poly, Poly)>,
}

impl<'a> Machine<'a, '_> {
    pub fn merge(&mut self, left: State<'a>, right: State<'a>) -> State<'a> {
        left.joined(right, &mut self.joiner())
    }

    /// Runs code that jumps may leave, and gives what they brought.
    pub fn with_landing<T>(
        &mut self,
        node: Node<'a>,
        run: impl FnOnce(&mut Self) -> T,
    ) -> (T, Landing<'a>) {
        let (left, skipped, values, labels, subject) = Default::default();
        self.landings.push(Landing { node, left, skipped, values, labels, subject });
        let result = run(self);
        (result, self.landings.remove(self.landings.len() - 1))
    }

    /// Runs code whose ways all meet again at its end, unless they jump out of it.
    pub fn enclosed<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let (straight_from, farthest) =
            (self.straight_from, std::mem::replace(&mut self.farthest_jump, usize::MAX));
        let result = run(self);
        self.straight_from =
            if self.farthest_jump < self.landings.len() { self.mark() } else { straight_from };
        self.farthest_jump = self.farthest_jump.min(farthest);
        result
    }

    fn branch<T>(
        &mut self,
        state: State<'a>,
        node: Node<'a>,
        run: impl FnOnce(&mut Self) -> T,
    ) -> (Option<T>, State<'a>) {
        (self.state, self.straight_from) = (state, self.mark());
        let is_entered = self.state.is_live || has_entry(node);
        let result = is_entered.then(|| self.inside(FrameKind::Branch, node, run));
        (result.filter(|_| self.state.is_live), std::mem::take(&mut self.state))
    }

    /// Runs code that may as well be passed over.
    pub fn perhaps<T: Default>(&mut self, node: Node<'a>, run: impl FnOnce(&mut Self) -> T) -> T {
        self.enclosed(|this| {
            let before = this.state.clone();
            let (result, after) = this.branch(before.clone(), node, run);
            this.state = this.merge(before, after);
            result.unwrap_or_default()
        })
    }

    pub fn test(&mut self, node: Node<'a>) -> Outcome<'a> {
        let is_plain = node.resolved().symbol.is_empty() || node.resolved().is_library;
        let mut outcome = match (node.kind(), node.name(), node.child(0), node.child(1)) {
            (Kind::Unary, "!", Some(inner), _) if is_plain => {
                let Outcome { yes, no, text, .. } = self.test(inner);
                return Outcome {
                    yes: no,
                    no: yes,
                    text: text.and_then(|text| spelled(format!("!{}", tight(&text)))),
                    order: None,
                };
            }
            (Kind::Call, "__builtin_expect", Some(inner), _) => return self.test(inner),
            (Kind::Binary, operator @ ("&&" | "||"), Some(left), Some(right)) => {
                let first = self.test(left);
                let (goes_on, settled) =
                    if operator == "&&" { (first.yes, first.no) } else { (first.no, first.yes) };
                self.state = goes_on;
                let second = self.inside(FrameKind::Branch, right, |this| this.test(right));
                let texts = first.text.zip(second.text);
                let text = texts.and_then(|(left, right)| {
                    spelled(format!("{} {operator} {}", tight(&left), tight(&right)))
                });
                let (yes, no) = match operator {
                    "&&" => (second.yes, self.merge(settled, second.no)),
                    _ => (self.merge(settled, second.yes), second.no),
                };
                Outcome { yes, no, text, order: None }
            }
            (Kind::Binary, "<" | "<=" | ">" | ">=" | "==" | "!=", Some(left), Some(right))
                if node.resolved().symbol.is_empty() || super::is_pointer_like(left) =>
            {
                self.comparison(node, left, right)
            }
            (Kind::Declare, ..) if node.is_rust() => {
                let source = node.initialiser().unwrap_or(node);
                let operand = self.scrutinee(source);
                let subject = if let Operand::Value(value) = &operand {
                    value.copies.first().filter(|_| value.is_exact).or(value.targets.first())
                } else {
                    None
                };
                let is_fixed = |path: &&super::Path<'a>| {
                    !self.written.iter().any(|written| written.meets(path))
                };
                let text = subject
                    .filter(is_fixed)
                    .filter(|_| node.starts_with("let Some("))
                    .and_then(|path| self.spell(path));
                self.bind(node, Some(operand), source);
                // The pattern inside may still fail, so only this way is known.
                let mut yes = self.state.clone();
                text.into_iter().for_each(|text| {
                    yes.learn(Fact::Condition(format!("{text}.is_some()").into(), true))
                });
                Outcome { yes, no: std::mem::take(&mut self.state), text: None, order: None }
            }
            _ => {
                let value = if self.state.is_live { self.scalar(node) } else { Value::default() };
                let known = value.number.as_ref().and_then(|number| self.known(number, node));
                self.split(known.map(|number| number != 0), value.text)
            }
        };
        if let Some(text) =
            outcome.text.clone().filter(|_| outcome.yes.is_live && outcome.no.is_live)
        {
            outcome.yes.learn(Fact::Condition(text.clone(), true));
            outcome.no.learn(Fact::Condition(text, false));
        }
        outcome
    }

    /// The value of a number that no input changes.
    fn known(&self, number: &Poly, node: Node<'a>) -> Option<i64> {
        // Rust checks even code that cannot run, so a branch in the loop's text must be accounted for.
        let is_kept = node.is_rust() && self.code.holds(node);
        if is_kept { number.constant() } else { self.effects.atoms.evaluated(number).constant() }
    }

    fn split(&mut self, truth: Option<bool>, text: Option<Rc<str>>) -> Outcome<'a> {
        let (mut yes, mut no) = (self.state.clone(), std::mem::take(&mut self.state));
        yes.is_live &= truth != Some(false);
        no.is_live &= truth != Some(true);
        Outcome { yes, no, text, order: None }
    }

    fn comparison(&mut self, node: Node<'a>, left: Node<'a>, right: Node<'a>) -> Outcome<'a> {
        let (a, b, operator) = (self.scalar(left), self.scalar(right), node.name());
        let texts = a.text.as_ref().zip(b.text.as_ref());
        let text =
            texts.and_then(|(a, b)| spelled(format!("{} {operator} {}", tight(a), tight(b))));
        let is_whole = left.shape() != Shape::Float && right.shape() != Shape::Float;
        let Some(distance) = self.distance(&a, &b).filter(|_| is_whole) else {
            return self.split(None, text);
        };
        let values =
            [&a, &b].map(|side| side.number.as_ref().and_then(|number| self.known(number, node)));
        // A negative number may be compared as unsigned.
        let known = values[0].zip(values[1]).filter(|&(a, b)| a >= 0 && b >= 0).map(|(a, b)| a - b);
        let (at_least, below) = (
            |by: i64| Fact::NotNegative(&distance + -by),
            |by: i64| Fact::NotNegative(&-&distance + (by - 1)),
        );
        let (truth, holds, fails) = match operator {
            "<" => (known.map(|gap| gap < 0), vec![below(0)], vec![at_least(0)]),
            "<=" => (known.map(|gap| gap <= 0), vec![below(1)], vec![at_least(1)]),
            ">" => (known.map(|gap| gap > 0), vec![at_least(1)], vec![below(1)]),
            ">=" => (known.map(|gap| gap >= 0), vec![at_least(0)], vec![below(0)]),
            "==" => (
                known.map(|gap| gap == 0),
                vec![at_least(0), below(1)],
                vec![Fact::NotZero(distance.clone())],
            ),
            _ => (
                known.map(|gap| gap != 0),
                vec![Fact::NotZero(distance.clone())],
                vec![at_least(0), below(1)],
            ),
        };
        let mut outcome = self.split(truth, text);
        if distance.constant().is_none() {
            holds.into_iter().for_each(|fact| outcome.yes.learn(fact));
            fails.into_iter().for_each(|fact| outcome.no.learn(fact));
        }
        let sides = a.number.zip(b.number).filter(|_| operator.starts_with(['<', '>']));
        outcome.order = sides.map(|(a, b)| if operator.starts_with('<') { (a, b) } else { (b, a) });
        outcome
    }

    /// A condition as a value.
    pub fn truth(&mut self, node: Node<'a>) -> Value<'a> {
        self.enclosed(|this| {
            let Outcome { yes, no, text, .. } = this.test(node);
            let number = (yes.is_live != no.is_live).then(|| i64::from(yes.is_live).into());
            this.state = this.merge(yes, no);
            Value { number, text, ..Value::default() }
        })
    }

    /// What a Rust pattern is matched against, which that reads.
    fn scrutinee(&mut self, node: Node<'a>) -> Operand<'a> {
        let operand = self.operand(node);
        let is_borrowed = node.parent().is_some_and(|outer| outer.text().contains("ref mut "));
        let value =
            if is_borrowed { self.borrow(operand, node, true) } else { self.read(operand, node) };
        // Whether an option holds anything is no more its contents than a length is.
        let is_option = node
            .parent()
            .is_some_and(|test| test.starts_with("let Some(") && test.bindings().count() == 1);
        let tested = if is_option {
            super::value::extended(&value.targets, &super::Step::Field(super::SIZE))
        } else {
            value.targets.clone()
        };
        self.touch(&tested, Mode::Read, node);
        Operand::Value(value)
    }

    fn choice(&mut self, node: Node<'a>) -> Option<Operand<'a>> {
        let first_branch = node
            .children()
            .position(|part| part.entry().discarded)
            .filter(|_| !node.is_rust())
            .unwrap_or(1);
        node.children()
            .take(first_branch.checked_sub(1)?)
            .for_each(|setup| drop(self.operand(setup)));
        let condition = node.child(first_branch - 1)?;
        let Outcome { yes, no, text, order } = self.test(condition);
        // `c ? a : b` may be a place.
        let is_place = !node.is_rust()
            && !node.entry().is_converted
            && node
                .children()
                .skip(1)
                .all(|side| !side.entry().is_converted && side.root().is_some());
        let mut sides =
            [(yes, first_branch), (no, first_branch + 1)].map(|(state, at)| match node.child(at) {
                Some(side) => self.branch(state, side, |this| match this.operand(side) {
                    _ if side.entry().discarded => Value::default(),
                    operand if is_place && side.shape() == Shape::Record => {
                        Value::pointer(this.spill(operand, side))
                    }
                    operand => this.read(operand, side),
                }),
                None => (None, state),
            });
        let meeting = Meeting::Branches { order: order.as_ref(), is_fixed: text.is_some() };
        let mut joiner = Joiner { atoms: &mut self.effects.atoms, meeting };
        let value = sides
            .iter_mut()
            .filter_map(|(value, _)| value.take())
            .reduce(|a, b| joiner.values(&a, &b));
        let [(_, yes), (_, no)] = sides;
        self.state = yes.joined(no, &mut joiner);
        Some(if is_place && node.shape() == Shape::Record {
            Operand::Place(value?.targets)
        } else {
            Operand::Value(value?)
        })
    }

    fn rust_match(&mut self, node: Node<'a>) -> Option<Value<'a>> {
        let source = node.child(0)?;
        let (operand, mut after, mut values) =
            (self.scrutinee(source), State::default(), Vec::new());
        let before = self.state.clone();
        for arm in node.children().skip(1) {
            let (value, state) = self.branch(before.clone(), arm, |this| {
                this.bind(arm.child(0).unwrap_or(arm), Some(operand.clone()), source);
                arm.children().skip(1).fold(Value::default(), |_, part| this.value(part))
            });
            values.extend(value);
            after = self.merge(after, state);
        }
        self.state = after;
        Some(self.either(values))
    }

    fn switch(&mut self, node: Node<'a>) {
        let Some(body) = node.last_child() else { return };
        let subject =
            node.children().filter(|&part| part != body).map(|part| self.value(part)).last();
        let entry = self.state.clone();
        let has_default = body.descendants().any(|arm| {
            arm.kind() == Kind::Arm && arm.children().len() == 1 && switch_of(arm) == Some(node)
        });
        let ((), landing) = self.with_landing(node, |this| {
            if let (Some(subject), Some(landing)) = (&subject, this.landings.last_mut()) {
                (landing.subject, landing.labels) =
                    (subject.text.clone(), vec![("", entry.clone())]);
                this.state.is_live = false;
                this.inside(FrameKind::Branch, body, |this| this.operand(body));
            } else {
                this.operand(body);
            }
        });
        let end = std::mem::take(&mut self.state);
        self.state = self.merge(end, landing.left);
        if subject.is_some() && !has_default {
            let end = std::mem::take(&mut self.state);
            self.state = self.merge(end, entry);
        }
    }

    fn label(&mut self, node: Node<'a>) {
        let owner = if node.kind() == Kind::Arm { switch_of(node) } else { None };
        let landing = self.landings.iter().rfind(|landing| {
            owner.map_or(self.is_frame(landing.node), |owner| landing.node == owner)
        });
        let mut arrivals: Vec<_> = landing
            .iter()
            .flat_map(|landing| &landing.labels)
            .filter(|(name, _)| *name == node.name())
            .map(|(_, state)| state.clone())
            .collect();
        let case = node
            .child(0)
            .filter(|_| owner.is_some() && node.children().len() == 2)
            .and_then(Node::constant);
        if let Some((subject, case)) =
            landing.and_then(|landing| landing.subject.as_ref()).zip(case)
        {
            arrivals.iter_mut().for_each(|state| {
                state.learn(Fact::Condition(format!("{} == {case}", tight(subject)).into(), true))
            });
        }
        arrivals.push(std::mem::take(&mut self.state));
        self.state =
            arrivals.into_iter().fold(State::default(), |all, state| self.merge(all, state));
        self.straight_from = self.mark();
        let comes_back = |jump: Node| {
            jump.kind() == Kind::Goto && jump.name() == node.name() && jump.start() >= node.start()
        };
        if owner.is_none() && node.function().descendants().any(comes_back) {
            self.loosen(node.function().descendants().filter(|part| {
                part.kind() == Kind::Name && part.start() >= node.start() && part.may_change()
            }));
        }
        node.last_child().into_iter().for_each(|statement| drop(self.operand(statement)));
    }

    fn is_frame(&self, node: Node<'a>) -> bool {
        node.is_callable() || self.landings.first().is_some_and(|site| site.node == node)
    }

    /// Brings the state to a landing. Control goes on here as well.
    pub fn send(&mut self, to: usize, is_skip: bool) {
        self.farthest_jump = self.farthest_jump.min(to);
        let landing = &mut self.landings[to];
        let waiting =
            std::mem::take(if is_skip { &mut landing.skipped } else { &mut landing.left });
        let state = self.merge(waiting, self.state.clone());
        *if is_skip { &mut self.landings[to].skipped } else { &mut self.landings[to].left } = state;
    }

    fn jump(&mut self, node: Node<'a>) {
        let value = node.child(0).filter(|_| node.kind() != Kind::Goto).map(|value| {
            match self.calls.last() {
                Some(call) if call.returns_reference && node.kind() == Kind::Return => {
                    Value::pointer(self.place(value))
                }
                _ => self.value(value),
            }
        });
        let is_target = |landing: &Landing<'a>| match (node.kind(), landing.node.kind()) {
            _ if self.is_frame(landing.node) => true,
            (Kind::Break | Kind::Continue, _) if !node.name().is_empty() => {
                landing.node.name() == node.name()
            }
            (Kind::Break, Kind::Match) | (Kind::Break | Kind::Continue, Kind::Loop(_)) => true,
            // `do … while (0)`
            (Kind::Continue, Kind::Match) => landing.node.children().len() == 1,
            _ => false,
        };
        let Some(to) = self.landings.iter().rposition(is_target).filter(|_| self.state.is_live)
        else {
            return;
        };
        if to == 0 && self.calls.is_empty() && self.code.node.exits().contains(&node) {
            self.event(EventKind::Leaves, node);
        }
        if node.kind() == Kind::Goto {
            self.farthest_jump = self.farthest_jump.min(to);
            self.landings[to].labels.push((node.name(), self.state.clone()));
            if node.name().is_empty() || node.child(0).is_some() {
                self.event(EventKind::Unresolved, node);
            }
        } else {
            self.send(
                to,
                node.kind() == Kind::Continue && self.landings[to].node.kind() != Kind::Match,
            );
            self.landings[to].values.extend(value);
        }
        self.state.is_live = false;
    }

    /// An exception of this type may be raised here.
    pub fn may_throw(&mut self, node: Node<'a>, type_name: &str) {
        let catches = |handler: Node| {
            let caught = handler
                .child(0)
                .filter(|_| handler.children().len() > 1)
                .and_then(|declare| declare.child(0));
            let caught = caught.map(|binding| {
                binding.type_name().trim_start_matches("const ").trim_end_matches([' ', '&'])
            });
            caught.is_none_or(|caught| {
                caught == type_name
                    || (caught == "std::exception" && type_name.starts_with("std::"))
            })
        };
        for to in (0..self.landings.len()).rev() {
            let attempt = self.landings[to].node;
            if attempt.kind() == Kind::Attempt && to > 0 {
                self.send(to, false);
                if attempt.children().skip(1).any(catches) {
                    return;
                }
            }
        }
        self.event(EventKind::Throws, node);
    }

    fn attempt(&mut self, node: Node<'a>) -> Option<()> {
        let (before, block) = (self.state.clone(), node.child(0)?);
        let (_, landing) = self.with_landing(node, |this| this.operand(block));
        let mut after = std::mem::take(&mut self.state);
        let thrown = [landing.left, after.clone()]
            .into_iter()
            .fold(before, |all, state| self.merge(all, state));
        for handler in node.children().skip(1) {
            let (_, state) = self.branch(thrown.clone(), handler, |this| {
                let exception = this.allocate(handler, &Value::default());
                handler
                    .child(0)
                    .into_iter()
                    .flat_map(Node::bindings)
                    .for_each(|binding| drop(this.fresh(binding, exception.clone())));
                handler.last_child().map(|block| this.operand(block))
            });
            after = self.merge(after, state);
        }
        self.state = after;
        Some(())
    }

    pub fn sequence(&mut self, statements: impl Iterator<Item = Node<'a>>) -> Value<'a> {
        let mut result = Value::default();
        for statement in statements {
            if self.state.is_live || has_entry(statement) {
                let operand = self.operand(statement);
                let is_used = !statement.entry().discarded
                    || statement
                        .parent()
                        .and_then(Node::parent)
                        .is_some_and(|outer| outer.name() == "statement-expression");
                result = if is_used { self.read(operand, statement) } else { Value::default() };
            }
        }
        result
    }

    pub fn statement(&mut self, node: Node<'a>) -> Operand<'a> {
        match node.kind() {
            Kind::If => return self.enclosed(|this| this.choice(node)).unwrap_or_default(),
            Kind::Match if node.is_rust() => {
                return Operand::Value(
                    self.enclosed(|this| this.rust_match(node)).unwrap_or_default(),
                );
            }
            Kind::Match => self.enclosed(|this| this.switch(node)),
            Kind::Loop(_) => return Operand::Value(self.inner_loop(node)),
            Kind::Attempt => drop(self.enclosed(|this| this.attempt(node))),
            Kind::Arm | Kind::Label => self.label(node),
            Kind::Break | Kind::Continue | Kind::Return | Kind::Goto => self.jump(node),
            Kind::Throw => {
                self.mixture(node);
                self.may_throw(node, node.child(0).map_or("", Node::type_name));
                self.state.is_live = false;
            }
            Kind::Try => {
                let value = self.mixture(node);
                self.landings
                    .iter()
                    .rposition(|landing| self.is_frame(landing.node))
                    .into_iter()
                    .for_each(|to| self.send(to, false));
                return Operand::Value(value);
            }
            Kind::Block if node.name().starts_with('\'') => {
                let (value, mut landing) =
                    self.with_landing(node, |this| this.sequence(node.children()));
                let end = std::mem::take(&mut self.state);
                self.state = self.merge(end, landing.left);
                landing.values.push(value);
                return Operand::Value(self.either(landing.values));
            }
            Kind::Block => return Operand::Value(self.sequence(node.children())),
            _ if node.name() == "declarations" => drop(self.sequence(node.children())),
            _ => return Operand::Value(self.mixture(node).without_numbers()),
        }
        Operand::default()
    }
}

/// Whether a jump can lead into this code.
fn has_entry(code: Node) -> bool {
    !code.is_rust()
        && code.descendants().any(|part| {
            part.kind() == Kind::Label
                || (part.kind() == Kind::Arm
                    && switch_of(part).is_some_and(|owner| !owner.is_within(code)))
        })
}

fn switch_of(arm: Node<'_>) -> Option<Node<'_>> {
    arm.ancestors().find(|outer| outer.kind() == Kind::Match && outer.children().len() > 1)
}
