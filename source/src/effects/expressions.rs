//! Expressions and declarations.

use super::atoms::Variation;
use super::cpp_library::is_pointer_like;
use super::machine::{Machine, Operand};
use super::numbers::{spelled, tight};
use super::path::{Borrow, Path, Root, Span, Step};
use super::poly::Poly;
use super::rust_names::{is_unsafe, may_change_through};
use super::value::{ELEMENTS, Value, extended};
use super::{EventKind, Mode};
use crate::tree::{Kind, Node, PatternStep, Shape, Storage};

const NUMERALS: [&str; 8] = ["0", "1", "2", "3", "4", "5", "6", "7"];

fn is_pointer(node: Node) -> bool {
    matches!(node.shape(), Shape::Pointer | Shape::Array) || is_pointer_like(node)
}

/// A pointer's targets, counted in elements of this many bytes.
fn in_unit(mut path: Path<'_>, unit: u32) -> (Path<'_>, i64) {
    let mut width = 1;
    match path.steps.last_mut() {
        Some(Step::Element(span)) if unit == 0 || span.unit == unit => {}
        Some(Step::Element(span)) if span.unit == 0 || span.first.is_zero() => span.unit = unit,
        Some(Step::Element(span)) => {
            let common = if span.unit % unit == 0 {
                unit
            } else if unit.is_multiple_of(span.unit) {
                span.unit
            } else {
                1
            };
            *span = Span { unit: common, ..Span::single(span.in_unit(common).first) };
            width = i64::from(unit / common);
        }
        _ => {}
    }
    (path, width)
}

impl<'a> Machine<'a, '_> {
    pub fn operand(&mut self, node: Node<'a>) -> Operand<'a> {
        if !self.proceeds() {
            return Operand::default();
        }
        let operand = self.evaluate(node);
        let hidden = &node.resolved().related;
        hidden.iter().fold(operand, |operand, symbol| self.construct_from(symbol, operand, node))
    }

    fn evaluate(&mut self, node: Node<'a>) -> Operand<'a> {
        let is_overloaded = !node.is_rust() && !node.resolved().symbol.is_empty();
        let (first, second) = (node.child(0), node.child(1));
        Operand::Value(match (node.kind(), first, second) {
            (Kind::Name, ..) => return self.mention(node),
            (Kind::Literal, ..) => self.literal(node),
            (Kind::Closure { .. }, ..) => Value { functions: vec![node], ..Value::default() },
            (Kind::Call | Kind::MethodCall | Kind::Macro, ..) if node.is_rust() => {
                return self.rust_call(node);
            }
            (Kind::Call | Kind::MethodCall, ..) => return self.c_call(node),
            (
                Kind::Assign
                | Kind::Binary
                | Kind::Unary
                | Kind::Index
                | Kind::Deref
                | Kind::AddressOf { .. },
                ..,
            ) if is_overloaded && self.is_users_operator(node) => return self.c_call(node),
            (Kind::Field, Some(owner), _) => return Operand::Place(self.field(node, owner)),
            (Kind::Index, Some(array), Some(index)) => {
                return Operand::Place(self.index(node, array, index));
            }
            (Kind::Deref, Some(pointer), _) if node.is_rust() => {
                let operand = self.operand(pointer);
                let paths = self.through(operand, pointer);
                return Operand::Place(if is_unsafe(node) {
                    self.unchecked(paths, Borrow::Raw)
                } else {
                    paths
                });
            }
            (Kind::Deref, Some(pointer), _) => {
                let paths = match is_pointer(pointer) || pointer.shape() != Shape::Record {
                    true => self.pointees(pointer, &Poly::default()),
                    false => extended(&self.place(pointer), &Step::Within),
                };
                let is_arrow = is_overloaded
                    && !node.resolved().is_reference
                    && node.shape() == Shape::Pointer;
                return if is_arrow {
                    Operand::Value(Value::pointer(paths))
                } else {
                    Operand::Place(paths)
                };
            }
            (Kind::AddressOf { mutable }, Some(inner), _) => match self.operand(inner) {
                Operand::Value(function) if !function.functions.is_empty() => function,
                operand if node.is_rust() => self.borrow(operand, inner, mutable),
                operand => {
                    Value::pointer(self.spill(operand, inner).into_iter().map(point_at).collect())
                }
            },
            (Kind::Cast, Some(_), _) => return self.conversion(node),
            (Kind::Assign, Some(target), _) => return self.assign(node, target),
            (Kind::Binary, Some(left), Some(right)) => return self.binary(node, left, right),
            (Kind::Unary, Some(inner), _) => {
                let value = self.scalar(inner);
                let text =
                    value.text.and_then(|text| spelled(format!("{}{}", node.name(), tight(&text))));
                let number = value.number.filter(|_| node.name() == "-").map(|number| -&number);
                Value { number, text: text.filter(|_| node.name() != "?"), ..Value::default() }
            }
            (Kind::Range, ..) => self.iterator(node),
            (Kind::Declare, ..) => {
                self.declare(node);
                Value::default()
            }
            (Kind::Aggregate, ..) => self.aggregate(node),
            (Kind::UnnamedStorage, ..) => {
                let contents = self.mixture(node);
                if node.shape() == Shape::Record {
                    contents
                } else {
                    self.allocate(node, &contents)
                }
            }
            (Kind::Asm, ..) if node.name() == "empty" => Value::default(),
            (Kind::Asm | Kind::Included, ..) => {
                self.event(
                    if node.kind() == Kind::Asm {
                        EventKind::Assembly
                    } else {
                        EventKind::Unresolved
                    },
                    node,
                );
                self.mixture(node)
            }
            _ => return self.statement(node),
        })
    }

    /// A value that may be, or hold, any of the node's children.
    pub fn mixture(&mut self, node: Node<'a>) -> Value<'a> {
        let values: Vec<_> = node.children().map(|child| self.value(child)).collect();
        self.either(values)
    }

    /// The value of an operator's operand. Rust's operators see through references.
    pub fn scalar(&mut self, node: Node<'a>) -> Value<'a> {
        let value = self.value(node);
        if !node.is_rust() || value.targets.is_empty() {
            return value;
        }
        let paths = self.through(Operand::Value(value), node);
        self.load(&paths, node)
    }

    fn literal(&mut self, node: Node<'a>) -> Value<'a> {
        let number = node.name().parse::<i64>().ok().map(Poly::from);
        if node.name().starts_with('"') || node.shape() == Shape::Array {
            return Value::pointer(vec![Path::new(Root::Own(node, 0)).element(Poly::default())]);
        }
        let is_spelled =
            node.is_rust() || (number.is_none() && node.text().starts_with(char::is_numeric));
        let text = if is_spelled {
            spelled(node.text())
        } else {
            number.as_ref().map(|_| node.name().into())
        };
        let is_null = !node.is_rust() && node.text() == "nullptr";
        Value { number: number.or(is_null.then(Poly::default)), text, ..Value::default() }
    }

    /// The variable that a name or a binding stands for.
    pub fn variable(&self, name: Node<'a>) -> Path<'a> {
        let binding = if name.kind() == Kind::Name { name.local() } else { Some(name) };
        let root = match binding {
            Some(binding) => {
                // A closure may outlive the call that made it.
                let depths = [0, 1].map(|more| Root::Own(binding, self.depth_of(binding) + more));
                depths
                    .into_iter()
                    .find(|root| self.state.store.contains_key(root))
                    .unwrap_or(Root::Variable(binding))
            }
            None if name.is_rust() || name.resolved().symbol.is_empty() => {
                Root::Global(name.name())
            }
            None => Root::Global(&name.resolved().symbol),
        };
        let is_mutable_static = || {
            self.index
                .definitions(name.name())
                .any(|item| item.kind() == Kind::Item { is_constant: false })
        };
        let borrow = match binding {
            _ if !name.is_rust() => Borrow::Exclusive,
            Some(binding) if may_change_through(binding) => Borrow::Exclusive,
            None if is_unsafe(name) && is_mutable_static() => Borrow::Raw,
            _ => Borrow::Shared,
        };
        Path { root, steps: Vec::new(), origin: Some(name), borrow }
    }

    fn mention(&mut self, name: Node<'a>) -> Operand<'a> {
        if name.name() == "this" && !name.is_rust() {
            let call = self.calls.iter().rfind(|call| call.function == name.function());
            let site =
                || Value::pointer(vec![Path { origin: Some(name), ..Path::new(Root::This) }]);
            return Operand::Value(call.map_or_else(site, |call| call.this.clone()));
        }
        if name.resolved().is_function
            || (name.is_rust()
                && name.local().is_none()
                && name.name().starts_with(char::is_lowercase))
        {
            return Operand::Value(Value { functions: vec![name], ..Value::default() });
        }
        let path = self.variable(name);
        let is_reference = name.resolved().is_reference
            || name.local().is_some_and(|bound| bound.shape() == Shape::Reference);
        Operand::Place(if is_reference && !name.is_rust() {
            self.referents(&[path])
        } else {
            vec![path]
        })
    }

    fn referents(&mut self, references: &[Path<'a>]) -> Vec<Path<'a>> {
        let paths: Vec<_> =
            references.iter().flat_map(|path| self.state.peek(path).pointees()).collect();
        if paths.is_empty() { vec![Path::new(Root::Unknown)] } else { paths }
    }

    /// A pointer moved on by `offset` of its elements, each of which has `unit` bytes.
    pub fn advanced(&mut self, pointer: &Value<'a>, unit: u32, offset: &Poly) -> Vec<Path<'a>> {
        let mut targets = pointer.pointees();
        if targets.is_empty()
            && pointer.functions.is_empty()
            && !pointer.number.as_ref().is_some_and(Poly::is_zero)
        {
            targets.push(Path::new(Root::Unknown));
        }
        let shift = |path| {
            let (path, width) = in_unit(path, unit);
            let mut path = Value::pointer(vec![path]).shifted(&(offset * width)).targets.remove(0);
            if let Some(Step::Element(span)) = path.steps.last_mut() {
                span.last = Some(&span.first + (width - 1));
            }
            path
        };
        targets.into_iter().map(shift).collect()
    }

    pub fn pointees(&mut self, pointer: Node<'a>, offset: &Poly) -> Vec<Path<'a>> {
        let value = self.value(pointer);
        self.advanced(&value, pointer.resolved().size, offset)
    }

    fn field(&mut self, node: Node<'a>, owner: Node<'a>) -> Vec<Path<'a>> {
        let owners = if node.is_rust() {
            let operand = self.operand(owner);
            self.through(operand, owner)
        } else if matches!(owner.shape(), Shape::Pointer | Shape::Array) {
            self.pointees(owner, &Poly::default())
        } else {
            self.place(owner)
        };
        let is_blurred = node.resolved().shares_storage;
        let paths = match node.name() {
            "" => owners,
            name => extended(&owners, &if is_blurred { Step::Within } else { Step::Field(name) }),
        };
        let is_bound_here = node
            .parent()
            .is_some_and(|outer| outer.resolved().initialises && outer.child(0) == Some(node));
        if node.resolved().is_reference && !is_bound_here { self.referents(&paths) } else { paths }
    }

    fn index(&mut self, node: Node<'a>, array: Node<'a>, index: Node<'a>) -> Vec<Path<'a>> {
        if node.is_rust() {
            let operand = self.operand(array);
            let (paths, step) = (self.through(operand, array), self.rust_subscript(index));
            return extended(&paths, &step);
        }
        let (array, index) = if is_pointer(index) && array.shape() == Shape::Integer {
            (index, array)
        } else {
            (array, index)
        };
        let operand = self.operand(array);
        let subscript = self.value(index);
        let offset = self.number(&subscript);
        if is_pointer(array) {
            let pointer = self.read(operand, array);
            return self.advanced(&pointer, array.resolved().size, &offset);
        }
        let containers = self.spill(operand, array);
        self.element_of(&containers, array, offset, node)
    }

    fn conversion(&mut self, node: Node<'a>) -> Operand<'a> {
        let Some(inner) = node.last_child() else { return Operand::default() };
        if node.is_rust() && !node.name().starts_with(['*', '&']) {
            let value = self.scalar(inner);
            return Operand::Value(self.cast(value, node.name()));
        }
        if node.is_rust()
            || (node.shape() == Shape::Record && inner.shape() == Shape::Record)
            || node.text().contains("&>(")
        {
            return self.operand(inner);
        }
        let value = self.value(inner);
        Operand::Value(self.converted(value, inner, node))
    }

    fn binary(&mut self, node: Node<'a>, left: Node<'a>, right: Node<'a>) -> Operand<'a> {
        let operator = node.name();
        let is_class = |side: Node| side.shape() == Shape::Record && !is_pointer_like(side);
        Operand::Value(match operator {
            "," => {
                self.operand(left);
                return self.operand(right);
            }
            "&&" | "||" => self.truth(node),
            "<" | "<=" | ">" | ">=" | "==" | "!=" if node.resolved().symbol.is_empty() => {
                self.truth(node)
            }
            _ if !node.resolved().symbol.is_empty() && (is_class(left) || is_class(right)) => {
                return self.c_call(node);
            }
            _ => {
                let a = self.scalar(left);
                // A macro may hide an operator that skips its right side.
                let b = if operator == "?" {
                    self.perhaps(right, |this| this.scalar(right))
                } else {
                    self.scalar(right)
                };
                match (is_pointer(left), is_pointer(right), operator) {
                    (true, false, "+" | "-" | "?") if is_pointer(node) => {
                        self.moved(&a, left, operator, &b)
                    }
                    (false, true, "+" | "?") if is_pointer(node) => {
                        self.moved(&b, right, operator, &a)
                    }
                    (true, true, "-") => {
                        Value { number: self.distance(&a, &b), ..Value::default() }
                    }
                    _ => self.arithmetic(operator, &a, &b, node),
                }
            }
        })
    }

    fn moved(
        &mut self,
        pointer: &Value<'a>,
        node: Node<'a>,
        operator: &str,
        by: &Value<'a>,
    ) -> Value<'a> {
        let offset = if operator == "?" {
            self.unknown()
        } else {
            &self.number(by) * if operator == "-" { -1 } else { 1 }
        };
        Value::pointer(self.advanced(pointer, node.resolved().size, &offset))
    }

    /// How far one number or pointer is beyond another.
    pub fn distance(&mut self, left: &Value<'a>, right: &Value<'a>) -> Option<Poly> {
        if let (Some(left), Some(right)) = (&left.number, &right.number) {
            return Some(left - right);
        }
        let ([left], [right]) = (&left.pointees()[..], &right.pointees()[..]) else { return None };
        let ((Step::Element(a), ours), (Step::Element(b), theirs)) =
            (left.steps.split_last()?, right.steps.split_last()?)
        else {
            return None;
        };
        (left.root == right.root && ours == theirs && (a.unit == b.unit || a.unit.min(b.unit) == 0))
            .then(|| &a.first - &b.first)
    }

    fn assign(&mut self, node: Node<'a>, target: Node<'a>) -> Operand<'a> {
        let (operator, text) = (node.name(), node.text());
        let source = node.child(1).filter(|_| !text.ends_with("++") && !text.ends_with("--"));
        let value = match source {
            Some(source) if node.resolved().initialises && target.resolved().is_reference => {
                Value::pointer(self.place(source))
            }
            Some(source) if operator.is_empty() => self.value(source),
            Some(source) => self.scalar(source),
            None => Poly::from(1).into(),
        };
        let targets = if target.kind() == Kind::Aggregate {
            target
                .descendants()
                .filter(|part| part.kind() != Kind::Aggregate && part.assignment().is_some())
                .collect()
        } else {
            vec![target]
        };
        let mut result = Operand::default();
        for part in targets {
            let mut paths = self.place(part);
            // A variable may be given its first value after its `let`.
            paths
                .iter_mut()
                .filter(|_| part.is_rust() && part.local().is_some())
                .for_each(|path| path.borrow = Borrow::Exclusive);
            if part.type_name().contains("_Bit_reference") {
                self.touch(&paths, Mode::Modify, part);
            } else if operator.is_empty() {
                let mut new = if part == target {
                    self.converted(value.clone(), source.unwrap_or(part), part)
                } else {
                    value.flattened()
                };
                if node.resolved().initialises && target.kind() == Kind::Deref {
                    new.absorb(&self.contents(&paths, part));
                }
                self.store(&paths, &new, part);
            } else {
                self.touch(&paths, Mode::Modify, part);
                let mut old = self.contents(&paths, part);
                old.number =
                    old.number.or_else(|| (part.shape() == Shape::Integer).then(|| self.unknown()));
                let new = match part.shape() {
                    _ if is_pointer(part) => self.moved(&old, part, operator, &value),
                    Shape::Record => old.without_numbers(),
                    Shape::Integer
                        if part.resolved().size < 4
                            || source.is_some_and(|source| source.shape() == Shape::Float) =>
                    {
                        Value::default()
                    }
                    _ => self.arithmetic(operator, &old, &value, part),
                };
                self.set(&paths, &new, true);
                if source.is_none() && !text.starts_with(['+', '-']) {
                    // In a macro it cannot be told which side the operator is on.
                    let anywhere = self.unknown();
                    return Operand::Value(if text.ends_with(['+', '-']) {
                        old
                    } else {
                        old.shifted(&anywhere)
                    });
                }
            }
            let is_used = !node.is_statement() && !node.is_rust();
            result = if is_used && part.shape() != Shape::Record {
                Operand::Value(self.contents(&paths, part))
            } else if is_used {
                Operand::Place(paths)
            } else {
                result
            };
        }
        result
    }

    fn aggregate(&mut self, node: Node<'a>) -> Value<'a> {
        let is_named = node.children().all(|part| !part.resolved().member.is_empty());
        if node.name() == "tuple" && node.children().len() <= NUMERALS.len() || is_named {
            let key = |(at, part): (usize, Node<'a>)| {
                if is_named { &*part.resolved().member } else { NUMERALS[at] }
            };
            let parts: Vec<_> =
                node.children().enumerate().map(|part| (key(part), self.value(part.1))).collect();
            return Value::of_parts(parts);
        }
        let contents = self.mixture(node);
        match node.shape() {
            Shape::Integer | Shape::Float | Shape::Pointer => contents,
            _ if node.shape() == Shape::Array || node.name() == "array" => {
                Value::of_parts([(ELEMENTS, contents.without_numbers())])
            }
            _ if node.is_rust() => self.lend(&contents, Mode::Unsure, node),
            _ => Value::pointer(contents.pointees()).with(&contents.flattened()),
        }
    }

    pub fn declare(&mut self, node: Node<'a>) {
        let (mut bindings, source) = (node.bindings(), node.initialiser());
        let first = bindings.next();
        if first.is_some_and(|binding| binding.kind() == Kind::Binding(Storage::Static)) {
            // The first iteration to come here sets it for all.
            let is_outer = |name: Node| name.local().is_some_and(|bound| !bound.is_within(node));
            if source.is_some_and(|source| source.descendants().any(is_outer)) {
                self.event(EventKind::HiddenState, node);
            }
            return;
        }
        let operand = source.map(|source| self.operand(source));
        self.bind(node, operand, source.unwrap_or(node));
        if let Some(otherwise) =
            node.last_child().filter(|last| source.is_some() && Some(*last) != source)
        {
            self.perhaps(otherwise, |this| this.value(otherwise));
        }
    }

    /// Gives the variables of a declaration or a pattern their values.
    pub fn bind(&mut self, declare: Node<'a>, operand: Option<Operand<'a>>, source: Node<'a>) {
        let is_given = operand.is_some();
        let operand = operand.unwrap_or_default();
        let first = declare.bindings().next();
        let by_reference = first.is_some_and(|binding| binding.shape() == Shape::Reference);
        let whole = match first {
            _ if !is_given => Value::default(),
            Some(first)
                if declare.is_rust()
                    && declare.file.text(declare.start()..first.start()).contains("ref ") =>
            {
                self.borrow(operand, source, true)
            }
            Some(first) if declare.is_rust() && by_reference => {
                let paths = self.through(operand, source);
                self.borrow(
                    Operand::Place(paths),
                    source,
                    super::rust_names::is_mutable_reference(first.type_name()),
                )
            }
            Some(first) if by_reference && !declare.is_rust() => {
                let is_copy = declare.bindings().count() > 1
                    && !declare.file.text(declare.start()..first.start()).contains('&');
                let operand =
                    if is_copy { Operand::Value(self.read(operand, source)) } else { operand };
                Value::pointer(self.spill(operand, source))
            }
            Some(first) if !declare.is_rust() => {
                let value = if first.shape() == Shape::Array && source.kind() == Kind::Literal {
                    Value::default()
                } else {
                    self.read(operand, source)
                };
                self.converted(value, source, first)
            }
            _ => self.read(operand, source),
        };
        self.bind_value(declare, whole);
    }

    pub fn bind_value(&mut self, declare: Node<'a>, whole: Value<'a>) {
        let source = declare.initialiser().or(declare.child(0)).unwrap_or(declare);
        for binding in declare.bindings() {
            let mut value = binding
                .resolved()
                .pattern
                .iter()
                .fold(whole.clone(), |value, step| self.matched(value, step, source));
            if !declare.is_rust() && declare.bindings().count() > 1 {
                value = Value::pointer(extended(&value.targets, &Step::Within));
            }
            if declare.is_rust() && value.targets.is_empty() {
                value = self.settled(value, source);
                value.number = Some(self.number(&value));
                self.name_after(binding, &value);
            }
            // The tasks of an annotated site may share any of its variables.
            if self.calls.is_empty() && self.code.node.as_loop().is_none() {
                self.store(&[self.variable(binding)], &value, binding);
            } else {
                self.fresh(binding, value);
            }
        }
    }

    fn matched(&mut self, value: Value<'a>, step: &'a PatternStep, source: Node<'a>) -> Value<'a> {
        let step = match step {
            PatternStep::Wrapped => return value,
            PatternStep::Copied => {
                return self
                    .load(&value.targets, source)
                    .with(&Value { targets: Vec::new(), ..value });
            }
            PatternStep::Tuple(at) => {
                NUMERALS.get(*at).map_or(Step::Within, |name| Step::Field(name))
            }
            PatternStep::Field(name) => Step::Field(name),
            PatternStep::Other => Step::Within,
        };
        let targets = extended(&value.targets, &step);
        Value { targets: Vec::new(), ..value }.part(&step).with(&Value::pointer(targets))
    }

    /// Lets a subscript be written in terms of a variable of the loop's own text.
    fn name_after(&mut self, binding: Node<'a>, value: &Value<'a>) {
        let atoms = &mut self.effects.atoms;
        let Some(number) = value.number.as_ref().filter(|_| binding.is_within(self.code.node))
        else {
            return;
        };
        let newest = number.atoms().filter(|&atom| atoms[atom].variation != Variation::Fixed).max();
        let Some(atom) = newest.filter(|&atom| atoms[atom].alias.is_none()) else { return };
        let sign = number
            .coefficient(atom)
            .and_then(|sign| sign.constant())
            .filter(|sign| sign.abs() == 1);
        if let (Some(sign), Kind::Binding(Storage::Local { mutable: false })) =
            (sign, binding.kind())
        {
            let named = atoms.fresh(Variation::Computed);
            (atoms.change(named).text, atoms.change(named).binding) =
                (Some(binding.name().into()), Some(binding));
            atoms.change(atom).alias =
                Some(&(&Poly::from(named) - &number.with(atom, &Poly::default())) * sign);
        }
    }
}

/// A pointer knows where its target starts, and its type tells how long that is.
fn point_at(mut path: Path<'_>) -> Path<'_> {
    if let Some(Step::Element(span)) = path.steps.last_mut() {
        span.last = Some(span.first.clone());
    }
    path
}
