//! Calls of the program's own functions, whose bodies are put in place.

use super::machine::{Machine, Operand};
use super::path::{Path, Root, Step};
use super::value::{Joiner, Meeting, Value, extended};
use super::{EventKind, FrameKind, Mode};
use crate::tree::{Kind, Node, Shape};

/// A call that costs more than this is not followed again if it would only repeat itself.
const COSTLY_STEPS: usize = 300;
const MOST_UNROLLINGS: usize = 16;

pub(super) type Argument<'a> = (Operand<'a>, Node<'a>);

/// A call in progress.
pub(super) struct Activation<'a> {
    pub function: Node<'a>,
    pub this: Value<'a>,
    pub returns_reference: bool,
    /// What ends with it.
    pub roots: Vec<Root<'a>>,
    /// What it and its recursive calls were given, widened.
    given: Vec<Value<'a>>,
    unrollings: usize,
    /// The first atom that it made.
    since: super::AtomId,
}

/// A call that changed nothing shared, and read nothing that the site writes.
pub(super) struct Repeat<'a> {
    /// What its arguments led to, and those that were constants.
    reached: Vec<Path<'a>>,
    constants: Vec<Option<i64>>,
    result: Value<'a>,
}

impl<'a> Machine<'a, '_> {
    pub fn arguments(&mut self, nodes: impl Iterator<Item = Node<'a>>) -> Vec<Argument<'a>> {
        nodes.map(|node| (self.operand(node), node)).collect()
    }

    /// Runs one of several alternatives.
    pub fn one_of<T: Copy>(
        &mut self,
        choices: &[T],
        mut run: impl FnMut(&mut Self, T) -> Value<'a>,
    ) -> Value<'a> {
        if let [only] = choices {
            return run(self, *only);
        }
        self.enclosed(|this| {
            let (before, mut values) = (this.state.clone(), Vec::new());
            let mut after = if choices.is_empty() { before.clone() } else { Default::default() };
            for &choice in choices {
                (this.state, this.straight_from) = (before.clone(), this.mark());
                let value = run(this, choice);
                values.extend(this.state.is_live.then_some(value));
                let end = std::mem::take(&mut this.state);
                after = this.merge(after, end);
            }
            this.state = after;
            this.either(values)
        })
    }

    /// Calls a function or a closure at `node`.
    pub fn call(
        &mut self,
        function: Node<'a>,
        this: Value<'a>,
        arguments: &[Argument<'a>],
        node: Node<'a>,
    ) -> Value<'a> {
        if !self.state.is_live || !self.proceeds() {
            return Value::default();
        }
        if self.is_coarse
            && function.kind() == Kind::Function
            && let Some(value) = self.by_signature(function, arguments, node)
        {
            return value;
        }
        // A closure of the site's own text is a part of the iteration, wherever it is called from.
        let was_before = self.is_before;
        self.is_before &= function.kind() == Kind::Function;
        let mut given = vec![this];
        for (parameter, (operand, source)) in function.parameters().zip(arguments) {
            given.push(self.passed(parameter, operand.clone(), *source));
        }
        let value = match self.calls.iter().position(|call| call.function == function) {
            Some(first) => self.recurse(first, given, node),
            None => self.call_once(function, given, node),
        };
        self.is_before = was_before;
        value
    }

    pub fn passed(
        &mut self,
        parameter: Node<'a>,
        operand: Operand<'a>,
        source: Node<'a>,
    ) -> Value<'a> {
        match parameter.bindings().next() {
            Some(binding) if binding.shape() == Shape::Reference && binding.is_rust() => {
                let paths = self.through(operand, source);
                self.borrow(
                    Operand::Place(paths),
                    source,
                    super::rust_names::is_mutable_reference(binding.type_name()),
                )
            }
            Some(binding) if binding.shape() == Shape::Reference => {
                Value::pointer(self.spill(operand, source))
            }
            Some(binding) if !binding.is_rust() => {
                let value = self.read(operand, source);
                self.converted(value, source, binding)
            }
            _ => self.read(operand, source),
        }
    }

    fn call_once(
        &mut self,
        function: Node<'a>,
        given: Vec<Value<'a>>,
        node: Node<'a>,
    ) -> Value<'a> {
        let (mark, steps) = (self.mark(), self.steps);
        if !self.repeats.contains_key(&function) {
            let result = self.activate(function, given, node);
            if self.steps - steps > COSTLY_STEPS {
                self.repeats.entry(function).or_default();
            }
            return result;
        }
        let all = given.iter().fold(Value::default(), |all, value| all.with(&value.flattened()));
        let shared = |this: &Self| {
            let reached = this.reachable(&all);
            let paths =
                reached.targets.into_iter().chain(reached.copies).filter(|path| !path.is_own());
            (paths.collect::<Vec<_>>(), reached.functions.is_empty())
        };
        let (reached, has_no_callback) = shared(self);
        let constants: Vec<_> = given
            .iter()
            .map(|value| self.effects.atoms.evaluated(value.number.as_ref()?).constant())
            .collect();
        let is_same = |known: &&Repeat<'a>| {
            let is_covered = |path: &Path<'a>| {
                known
                    .reached
                    .iter()
                    .any(|other| other.has_same_outline(path) && other.borrow == path.borrow)
            };
            has_no_callback
                && known
                    .constants
                    .iter()
                    .zip(&constants)
                    .all(|(ours, theirs)| ours.is_none() || ours == theirs)
                && reached.iter().all(is_covered)
        };
        if let Some(result) = self
            .repeats
            .get(&function)
            .and_then(|known| known.iter().find(is_same))
            .map(|known| known.result.clone())
        {
            self.forget_numbers(&all, node);
            return result;
        }
        let result = self.activate(function, given, node);
        let is_idle = |access: &super::Access<'a>| {
            !access.mode.writes() && !self.written.iter().any(|path| path.meets(&access.path))
        };
        let is_minor = |event: &super::Event| {
            matches!(event.kind, EventKind::Recurses | EventKind::Fails { is_success: false })
                || event.at.is_fatal
        };
        if function.kind() == Kind::Function
            && has_no_callback
            && self.state.is_live
            && !self.is_before
            && !result
                .flattened()
                .targets
                .iter()
                .any(|path| !path.is_own() || all.targets.contains(path))
            && self.effects.accesses[mark.0..].iter().all(is_idle)
            && self.effects.events[mark.1..].iter().all(is_minor)
            && shared(self).0.iter().all(|path| {
                reached.iter().any(|known| known.root == path.root)
                    && (node.is_rust() || reached.contains(path))
            })
        {
            self.repeats.entry(function).or_default().push(Repeat {
                reached,
                constants,
                result: result.without_numbers(),
            });
        }
        result
    }

    fn forget_numbers(&mut self, given: &Value<'a>, node: Node<'a>) {
        let mut own = self.reachable(given).targets;
        own.retain(Path::is_own);
        self.disturb(&own, Mode::Modify, node);
    }

    /// Follows a recursive call for as long as that can reach anything new.
    fn recurse(&mut self, first: usize, given: Vec<Value<'a>>, node: Node<'a>) -> Value<'a> {
        let function = self.calls[first].function;
        // In Rust it may be another type's function of the same name. One that never stops cannot be meant.
        let can_stop = function.descendants().any(|part| {
            matches!(part.kind(), Kind::If | Kind::Match | Kind::Loop(_) | Kind::Closure { .. })
        });
        if !node.is_rust() || (can_stop && !super::rust_names::is_standard(function.name())) {
            self.event(EventKind::Recurses, node);
        }
        // The frames of the recursion all count as one block.
        let block = Root::Own(function, 0);
        let all = given.iter().fold(Value::default(), |all, value| all.with(&value.flattened()));
        let mut is_new = false;
        for (at, value) in given.iter().enumerate().take(self.calls[first].given.len()) {
            let mut value = value.clone();
            let is_passing = |path: &Path<'a>| matches!(path.root, Root::Own(made, depth) if depth > 0 && depth != super::path::HEAP && self.calls[first..].iter().any(|call| made.is_within(call.function)));
            let passing: Vec<_> = value.targets.extract_if(.., |path| is_passing(path)).collect();
            for path in passing {
                let (contents, known) =
                    (self.state.peek(&path).flattened(), self.state.peek(&Path::new(block)));
                let mut joiner = Joiner {
                    atoms: &mut self.effects.atoms,
                    meeting: Meeting::Passes { since: self.calls[first].since },
                };
                let joined = joiner.values(&known, &contents);
                is_new |= joined != known;
                self.state.store.insert(block, joined.into());
                super::value::add_all(&mut value.targets, [Path::new(block).then(Step::Within)]);
            }
            let mut joiner = Joiner {
                atoms: &mut self.effects.atoms,
                meeting: Meeting::Passes { since: self.calls[first].since },
            };
            let known = &mut self.calls[first].given[at];
            let widened = joiner.values(known, &value);
            is_new |= widened != *known;
            *known = widened;
        }
        self.calls[first].unrollings += usize::from(is_new);
        if self.calls[first].unrollings > MOST_UNROLLINGS {
            self.give_up();
        }
        let found = if is_new {
            self.activate(function, self.calls[first].given.clone(), node)
        } else {
            Value::default()
        };
        self.state.is_live = true;
        self.forget_numbers(&all, node);
        let reached = self.reachable(&all);
        let deeper = if node.is_rust() { Step::Within } else { Step::Beyond };
        let returns_pointer =
            matches!(node.shape(), Shape::Pointer | Shape::Record) || node.resolved().is_reference;
        let mut result = found.without_numbers();
        if returns_pointer {
            result = result.with(&self.allocate(function, &Value::default())).with(
                &Value::pointer([extended(&reached.targets, &deeper), reached.targets].concat()),
            );
        } else if node.is_rust() {
            let shared: Vec<_> =
                reached.targets.into_iter().filter(|path| !path.is_own()).collect();
            super::value::add_paths(&mut result.copies, &extended(&shared, &deeper));
        }
        result
    }

    pub fn activate(
        &mut self,
        function: Node<'a>,
        given: Vec<Value<'a>>,
        node: Node<'a>,
    ) -> Value<'a> {
        let Some(body) = function.last_child() else { return Value::default() };
        self.effects.callees.insert(function);
        if function.parse_error().is_some() {
            self.event(EventKind::Unresolved, node);
        }
        let returns_reference = !node.is_rust()
            && (function.resolved().is_reference
                || (function.kind() != Kind::Function && node.resolved().is_reference));
        let (this, since) = (given[0].clone(), self.effects.atoms.next());
        self.calls.push(Activation {
            function,
            this,
            returns_reference,
            roots: Vec::new(),
            given: given.clone(),
            unrollings: 0,
            since,
        });
        let is_in_place = self.code.holds(function)
            && self.code.holds(node)
            && node.kind() == Kind::MethodCall
            && node.is_rust();
        let run = |this: &mut Self| {
            this.enclosed(|this| {
                this.with_landing(function, |this| {
                    for (at, parameter) in function.parameters().enumerate() {
                        let is_given = node
                            .child(
                                at + usize::from(
                                    function.resolved().has_receiver
                                        && !node.resolved().is_constructor,
                                ),
                            )
                            .is_some_and(|argument| argument.kind() != Kind::Other);
                        let default = parameter
                            .initialiser()
                            .filter(|_| !is_given && !node.is_rust())
                            .map(|default| this.value(default));
                        this.bind_value(
                            parameter,
                            default.or(given.get(at + 1).cloned()).unwrap_or_default(),
                        );
                    }
                    function
                        .children()
                        .filter(|part| part.resolved().initialises)
                        .for_each(|member| drop(this.operand(member)));
                    this.value(body)
                })
            })
        };
        let (value, mut landing) =
            if is_in_place { run(self) } else { self.inside(FrameKind::Call, node, run) };
        landing.values.extend((self.state.is_live && function.is_rust()).then_some(value));
        let end = std::mem::take(&mut self.state);
        self.state = self.merge(end, landing.left);
        let result = self.either(landing.values);
        let roots = self.calls.pop().map(|call| call.roots).unwrap_or_default();
        let kept = self.reachable(&result);
        if kept.functions.is_empty() {
            let has_ended = |root: &&Root<'a>| !kept.targets.iter().any(|path| path.root == **root);
            roots.iter().filter(has_ended).for_each(|root| drop(self.state.store.remove(root)));
        }
        result
    }

    /// The functions that a call may be of, going by its symbol.
    pub fn definitions(&self, call: Node<'a>) -> Vec<Node<'a>> {
        let symbol = &call.resolved().symbol;
        let is_meant = |function: &Node| {
            !function.resolved().is_generic
                && (call.resolved().is_virtual || function.resolved().symbol == *symbol)
        };
        self.index
            .functions(symbol)
            .filter(is_meant)
            .filter(|function| !function.file.path().ends_with("advisor-annotate.h"))
            .collect()
    }

    pub fn is_users_operator(&self, node: Node<'a>) -> bool {
        let is_copy = (node.kind(), node.name()) == (Kind::Assign, "");
        // The assignment that the compiler writes for a class has its name for a place.
        self.definitions(node).iter().any(|function| {
            !is_copy || function.text().contains("operator") && !function.text().contains("default")
        })
    }

    /// Runs a constructor on new memory, and then on the side its destructor.
    pub fn construct(
        &mut self,
        constructor: Node<'a>,
        start: Value<'a>,
        arguments: &[Argument<'a>],
        node: Node<'a>,
    ) -> Value<'a> {
        let object = self.fresh(node, start);
        let this = Value::pointer(vec![object.clone()]);
        self.call(constructor, this.clone(), arguments, node);
        let class = constructor.resolved().symbol.rsplit_once("@F@").map_or("", |(class, _)| class);
        let name = format!("~{}", constructor.name());
        let destructors: Vec<_> = self
            .index
            .functions(&name)
            .filter(|found| {
                found.resolved().symbol.starts_with(class) && !found.resolved().is_generic
            })
            .collect();
        let alive = self.state.clone();
        destructors
            .into_iter()
            .for_each(|destructor| drop(self.call(destructor, this.clone(), &[], node)));
        self.state = alive;
        self.state.peek(&object)
    }

    /// The compiler and the containers make and copy objects with no call to show it. So wherever
    /// they might, this follows each constructor and destructor that acts beyond its own object.
    pub fn implicit_members(&mut self, node: Node<'a>) {
        let handles = |part: Node| {
            self.index.restless_members().next().is_some()
                && self.index.names_users_class(part.type_name())
        };
        let is_container_call = node.resolved().is_library
            && !super::c_names::has("size empty begin end data at front back get", node.name());
        let is_implicit = (node.resolved().is_constructor && handles(node))
            || (is_container_call && node.children().any(handles));
        if is_implicit
            && !self
                .calls
                .iter()
                .any(|call| self.index.restless_members().any(|member| member == call.function))
        {
            for member in self.index.restless_members() {
                let object = self.allocate(member, &Value::default());
                let arguments = vec![
                    (Operand::Place(object.targets.clone()), node);
                    member.parameters().count()
                ];
                self.perhaps(node, |this| match member.kind() {
                    Kind::Function => this.call(member, object.clone(), &arguments, node),
                    _ => this.inside(FrameKind::Call, node, |this| this.mixture(member)),
                });
            }
        }
    }

    /// A copy or a conversion that the source does not spell.
    pub fn construct_from(
        &mut self,
        symbol: &str,
        operand: Operand<'a>,
        node: Node<'a>,
    ) -> Operand<'a> {
        let found = self
            .index
            .functions(symbol)
            .find(|function| function.text().contains('{') && function.text().contains('('));
        let is_written = |function: &Node| {
            function.parameters().next().is_some_and(|first| first.start() > function.start())
        };
        let Some(constructor) = found.filter(is_written) else { return operand };
        let source = self.spill(operand, constructor);
        Operand::Value(self.construct(
            constructor,
            Value::default(),
            &[(Operand::Place(source), node)],
            node,
        ))
    }

    /// Calls a closure or a pointer to a function.
    pub fn call_value(
        &mut self,
        callee: &Value<'a>,
        source: Node<'a>,
        arguments: &[Argument<'a>],
        node: Node<'a>,
    ) -> Value<'a> {
        if !self.proceeds() {
            return Value::default();
        }
        let known = self.reachable(callee);
        let mut functions = known.functions.clone();
        for path in known.copies.iter().chain(&known.targets).filter(|path| !path.is_own()) {
            let only = match path.root {
                Root::Variable(binding) if path.fields().next().is_none() => binding
                    .only_value()
                    .filter(|value| value.is_callable() || value.resolved().is_function),
                _ => None,
            };
            let count = arguments.len();
            super::value::add_all(
                &mut functions,
                only.map_or_else(|| self.possible_functions(source, count), |only| vec![only]),
            );
        }
        if functions.is_empty() && known.copies.is_empty() {
            functions = self.possible_functions(source, arguments.len());
        }
        if functions.is_empty() {
            self.event(EventKind::Foreign, node);
        }
        self.one_of(&functions, |this, function| match function.kind() {
            Kind::Name if function.is_rust() => this.rust_function(function, arguments, node),
            Kind::Name => this.c_function(function, arguments, node),
            _ => this.call(function, Value::default(), arguments, node),
        })
    }

    /// All that a function value of unknown origin may be.
    fn possible_functions(&self, source: Node<'a>, count: usize) -> Vec<Node<'a>> {
        let signature =
            source.type_name().replace("(*const)", "").replace("(*)", "").replace(' ', "");
        let is_erased = signature.contains("function<");
        let fits = |value: &Node<'a>| match value.kind() {
            _ if value.is_rust() != source.is_rust() => false,
            Kind::Name if value.is_rust() => {
                !value.resolved().is_function
                    && self.index.functions(value.name()).any(|function| {
                        function.parameters().count() == count && !function.resolved().has_receiver
                    })
                    && value.parent().is_some_and(|outer| outer.kind() != Kind::Macro)
            }
            Kind::Name => {
                value.resolved().is_function && {
                    let own = value.type_name().replace(' ', "");
                    own == signature || (is_erased && signature.contains(&own))
                }
            }
            _ if value.parameters().count() != count || value.function().resolved().is_generic => {
                false
            }
            _ if value.is_rust() => super::rust_names::escapes(*value, self.index),
            _ if signature.contains("(lambdaat") => signature.contains(&format!(
                ":{}:{})",
                value.line(),
                value.positions().start.column
            )),
            _ => is_erased || value.starts_with("[]"),
        };
        let mut found: Vec<Node> = Vec::new();
        for value in self.index.function_values().filter(fits) {
            if value.is_callable()
                || !found.iter().any(|known| {
                    known.name() == value.name()
                        && known.resolved().symbol == value.resolved().symbol
                })
            {
                found.push(value);
            }
        }
        found
    }
}
