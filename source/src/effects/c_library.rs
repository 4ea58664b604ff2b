//! Calls in C and C++, and what the C library does.

use super::c_names::{Behaviour, behaviour, vector_bytes};
use super::calls::Argument;
use super::machine::{Machine, Operand};
use super::path::{Borrow, Path, Root, Span, Step};
use super::poly::Poly;
use super::value::{Value, extended};
use super::{EventKind, Mode, is_pointer_like};
use crate::tree::{Kind, Node, Passing, Shape};

impl<'a> Machine<'a, '_> {
    pub fn c_call(&mut self, node: Node<'a>) -> Operand<'a> {
        let (resolved, arguments) = (node.resolved(), self.arguments(node.children()));
        let definitions = self.definitions(node);
        self.implicit_members(node);
        let is_value = node.name() == "()"
            && (!resolved.is_library
                || node.child(0).is_some_and(|callee| callee.type_name().contains("function<")));
        let value = match arguments.split_first() {
            _ if resolved.is_constructor => match definitions
                .iter()
                .find(|function| function.text().contains('{') && function.text().contains('('))
            {
                Some(&constructor) => {
                    self.construct(constructor, Value::default(), &arguments, node)
                }
                None => self.library_constructor(node, &arguments),
            },
            Some(((receiver, source), rest))
                if resolved.has_receiver && !definitions.is_empty() =>
            {
                let this = Value::pointer(self.receiver(receiver.clone(), *source));
                self.one_of(&definitions, |machine, function| {
                    machine.call(function, this.clone(), rest, node)
                })
            }
            _ if !definitions.is_empty() => {
                // A static method may be called on an object.
                let given =
                    &arguments[usize::from(node.kind() == Kind::MethodCall).min(arguments.len())..];
                self.one_of(&definitions, |machine, function| {
                    machine.call(function, Value::default(), given, node)
                })
            }
            Some(((_, source), rest))
                if source.type_name().contains("bound member") && source.kind() == Kind::Binary =>
            {
                self.member_pointer_call(*source, rest, node)
            }
            Some(((callee, source), rest))
                if is_value || (node.kind() == Kind::Call && node.name().is_empty()) =>
            {
                let pointer = if source.kind() == Kind::Deref {
                    source.child(0).unwrap_or(*source)
                } else {
                    *source
                };
                let callee = if pointer == *source {
                    self.read(callee.clone(), *source)
                } else {
                    self.value(pointer)
                };
                self.call_value(&callee, pointer, rest, node)
            }
            _ if resolved.symbol.contains("@N@") && resolved.is_library
                || node.kind() != Kind::Call =>
            {
                self.cpp_library(node, &arguments)
            }
            _ => self.c_library(node, &arguments, node),
        };
        if !resolved.is_reference {
            return Operand::Value(value);
        }
        let targets = value.pointees();
        Operand::Place(if targets.is_empty() { vec![Path::new(Root::Unknown)] } else { targets })
    }

    /// `(object->*method)(…)`, which may be of any method whose address is taken.
    fn member_pointer_call(
        &mut self,
        callee: Node<'a>,
        arguments: &[Argument<'a>],
        node: Node<'a>,
    ) -> Value<'a> {
        let object = callee.child(0).unwrap_or(callee);
        let operand = self.operand(object);
        let this = Value::pointer(self.receiver(operand, object));
        let taken = self
            .index
            .function_values()
            .filter(|name| name.resolved().is_function)
            .flat_map(|name| self.index.functions(&name.resolved().symbol));
        let mut methods = Vec::new();
        super::value::add_all(
            &mut methods,
            taken.filter(|method| {
                method.resolved().has_receiver && method.parameters().count() == arguments.len()
            }),
        );
        if methods.is_empty() {
            self.event(EventKind::Unresolved, node);
        }
        self.one_of(&methods, |machine, method| machine.call(method, this.clone(), arguments, node))
    }

    /// Calls the function that a name stands for.
    pub fn c_function(
        &mut self,
        name: Node<'a>,
        arguments: &[Argument<'a>],
        node: Node<'a>,
    ) -> Value<'a> {
        match &self.definitions(name)[..] {
            [] => self.c_library(name, arguments, node),
            found => self.one_of(found, |this, function| {
                this.call(function, Value::default(), arguments, node)
            }),
        }
    }

    pub fn receiver(&mut self, operand: Operand<'a>, source: Node<'a>) -> Vec<Path<'a>> {
        if source.shape() != Shape::Pointer {
            return self.spill(operand, source);
        }
        let pointer = self.read(operand, source);
        self.advanced(&pointer, source.resolved().size, &Poly::default())
    }

    /// The memory from a pointer on: so many bytes of it, or else all.
    pub fn extent(
        &mut self,
        pointer: &Value<'a>,
        unit: u32,
        bytes: Option<&Poly>,
    ) -> Vec<Path<'a>> {
        let stretch = |mut path: Path<'a>| {
            if let Some(Step::Element(span)) = path.steps.last_mut() {
                let count =
                    bytes.and_then(|bytes| bytes.divided_by(&i64::from(span.unit.max(1)).into()));
                *span = match (bytes, count) {
                    (Some(_), Some(count)) if span.unit > 0 => {
                        Span { last: Some(&(&span.first + &count) + -1), ..span.clone() }
                    }
                    (Some(bytes), None) => Span {
                        last: Some(&(&span.in_unit(1).first + bytes) + -1),
                        ..span.in_unit(1)
                    },
                    _ => Span { last: None, ..span.clone() },
                };
            }
            path
        };
        if pointer.pointees().is_empty() && unit == 0 {
            return Vec::new();
        }
        // `void *` says nothing of the elements.
        let unit = if unit == 1
            && pointer.targets.iter().any(|path| {
                path.steps.last().and_then(Step::span).is_some_and(|span| span.unit > 1)
            }) {
            0
        } else {
            unit
        };
        self.advanced(pointer, unit, &Poly::default()).into_iter().map(stretch).collect()
    }

    /// What a library function may do with an argument, going by its declaration. Gives what it may then hold or return.
    pub fn hand_over(
        &mut self,
        (operand, source): &Argument<'a>,
        may_write: bool,
        bytes: Option<&Poly>,
        node: Node<'a>,
    ) -> Value<'a> {
        let passing = source.resolved().passing;
        if let (Operand::Place(paths), Passing::MutableReference, true) =
            (operand, passing, may_write)
        {
            self.disturb(paths, Mode::Modify, *source);
        }
        let value = self.read(operand.clone(), *source);
        if !matches!(source.shape(), Shape::Pointer | Shape::Array) && !is_pointer_like(*source)
            || !value.functions.is_empty()
        {
            return value;
        }
        let is_single = source.kind() == Kind::AddressOf { mutable: true }
            && bytes.is_none()
            && source.resolved().size > 1
            && !source.type_name().starts_with("const");
        let mut paths = if is_single {
            value.targets.clone()
        } else {
            self.extent(&value, source.resolved().size.max(1), bytes)
        };
        let is_constant = passing == Passing::Constant && !is_pointer_like(*source)
            || source.type_name().starts_with("const ")
            || source.type_name().contains("<const ");
        if node.name().contains("atomic") || node.name().starts_with("__sync") {
            paths = paths.into_iter().map(|path| path.lent(Borrow::Locked)).collect();
        }
        // What such a function writes, it does not read first.
        let is_among = |parts: &[&str]| parts.iter().any(|part| node.name().contains(part));
        match () {
            () if is_constant || !may_write => self.touch(&paths, Mode::Read, *source),
            () if is_among(&[
                "printf", "store", "stream", "cpy", "sincos", "frexp", "modf", "time",
            ]) =>
            {
                self.disturb(&paths, Mode::Write, *source)
            }
            // When it fails, it writes nothing.
            () if is_among(&["scanf", "fread", "fgets", "stat", "readlink"]) => {
                self.write_partly(&paths, *source, Some(super::Written::Likely))
            }
            () => self.disturb(&paths, Mode::Modify, *source),
        }
        let anywhere = self.somewhere();
        Value::pointer(value.pointees()).shifted(&anywhere)
    }

    /// Calls the functions among `all` any number of times, on anything else in it.
    pub fn call_back(&mut self, all: &Value<'a>, item: &Operand<'a>, node: Node<'a>) -> Value<'a> {
        let mut result = Value::default();
        for &function in &all.functions {
            // A library function may be handed itself.
            if std::iter::successors(self.frame.as_deref(), |frame| frame.outer.as_deref())
                .any(|frame| frame.node == function)
            {
                continue;
            }
            let callee = Value { functions: vec![function], ..Value::default() };
            let count = if function.is_callable() { function.parameters().count() } else { 3 };
            let given: Vec<_> = (0..count)
                .map(|at| {
                    (
                        item.clone(),
                        function
                            .parameters()
                            .nth(at)
                            .and_then(|parameter| parameter.child(0))
                            .unwrap_or(function),
                    )
                })
                .collect();
            self.often(function, |this, _| {
                result.absorb(&this.call_value(&callee, function, &given, node).without_numbers())
            });
        }
        result
    }

    fn c_library(
        &mut self,
        name: Node<'a>,
        arguments: &[Argument<'a>],
        node: Node<'a>,
    ) -> Value<'a> {
        let name = name.name().trim_start_matches("std::");
        let value_at = |this: &mut Self, at: usize| {
            arguments
                .get(at)
                .map(|(operand, source)| this.read(operand.clone(), *source))
                .unwrap_or_default()
        };
        let unit_at = |at: usize| {
            arguments.get(at).map_or(1, |(_, source)| uncast(*source).resolved().size.max(1))
        };
        let known = behaviour(name);
        match (known, name) {
            (_, "new") => return self.new_expression(node, arguments),
            (_, "posix_memalign") => {
                let (pointer, block) = (value_at(self, 0), self.allocate(node, &Value::default()));
                self.store(
                    &pointer.pointees(),
                    &block,
                    arguments.first().map_or(node, |(_, source)| *source),
                );
                return Value::default();
            }
            (_, "__builtin_expect" | "__builtin_assume_aligned") => return value_at(self, 0),
            (Some(Behaviour::Idle), _) => return Value::default(),
            (Some(Behaviour::Copies | Behaviour::Fills), _) if arguments.len() > 1 => {
                let (to, from, bytes) = (
                    value_at(self, 0),
                    value_at(self, 1),
                    value_at(self, arguments.len() - 1).number,
                );
                let mut contents = Value::default();
                if known == Some(Behaviour::Copies) {
                    let paths = self.extent(&from, unit_at(1), bytes.as_ref());
                    self.touch(&paths, Mode::Read, arguments[1].1);
                    let is_numbers = !uncast(arguments[1].1)
                        .type_name()
                        .trim_end_matches(['*', ' '])
                        .contains('*')
                        && ["char", "int", "long", "short", "float", "double"].iter().any(|word| {
                            uncast(arguments[1].1)
                                .type_name()
                                .split([' ', '['])
                                .any(|part| part == *word)
                        });
                    contents = if is_numbers {
                        contents
                    } else {
                        self.contents(&paths, node.function()).without_numbers()
                    };
                }
                let paths = self.extent(&to, unit_at(0), bytes.as_ref());
                self.touch(&paths, Mode::Write, arguments[0].1);
                self.set(&paths, &contents, false);
                return to;
            }
            (Some(Behaviour::Releases), _) | (_, "realloc") => {
                let pointer = value_at(self, 0);
                // A pointer of unknown origin in the iteration's own memory is to a block of its own.
                let paths = if pointer.pointees().is_empty() {
                    Vec::new()
                } else {
                    self.extent(&pointer, unit_at(0), None)
                };
                self.touch(
                    &paths,
                    Mode::Modify,
                    arguments.first().map_or(node, |(_, source)| *source),
                );
                let contents = self.contents(&paths, node.function());
                return self.allocate(node, &contents.without_numbers());
            }
            _ => {}
        }
        let is_file = |source: Node| {
            source.type_name().contains("_IO_FILE")
                || (source.shape() == Shape::Integer
                    && node.child(0) == Some(source)
                    && !name.starts_with('f')
                    && name != "putc")
        };
        let (mut all, mut is_shared_file) = (Value::default(), false);
        let bytes = vector_bytes(name).map(Poly::from).or_else(|| match name {
            "qsort" => value_at(self, 1)
                .number
                .zip(value_at(self, 2).number)
                .map(|(count, size)| &count * &size),
            _ => None,
        });
        for (at, argument) in arguments.iter().enumerate() {
            if matches!(known, Some(Behaviour::WritesFile | Behaviour::UsesFile))
                && is_file(argument.1)
            {
                let file = value_at(self, at);
                is_shared_file |= file.targets.is_empty()
                    || !file.copies.is_empty()
                    || !file.targets.iter().all(Path::is_own);
                continue;
            }
            let is_variadic_input = argument.1.resolved().passing == Passing::Value
                && known.is_some()
                && !name.contains("scanf")
                && !name.contains("atomic")
                && !name.starts_with("__sync");
            let value = self.hand_over(argument, !is_variadic_input, bytes.as_ref(), node);
            all = all.with(&value.flattened());
        }
        let callback_result =
            self.call_back(&all, &Operand::Value(Value::pointer(all.targets.clone())), node);
        match known {
            Some(Behaviour::Ends) => {
                let is_success = name.to_lowercase().contains("exit")
                    && value_at(self, 0).number.is_some_and(|status| status.is_zero());
                self.fail(node, is_success);
            }
            Some(Behaviour::Jumps) => {
                self.event(EventKind::LongJump, node);
                self.state.is_live = false;
            }
            Some(Behaviour::Prints) => self.event(EventKind::Output, node),
            Some(Behaviour::WritesFile) if is_shared_file => self.event(EventKind::Output, node),
            Some(Behaviour::UsesFile) if is_shared_file => self.event(EventKind::HiddenState, node),
            Some(Behaviour::Stateful) => self.event(EventKind::HiddenState, node),
            Some(Behaviour::Opens | Behaviour::ChangesFile) => {
                let reads = node.child(1).is_some_and(|mode| {
                    ["\"r\"", "\"rb\"", "\"rt\"", "O_RDONLY"].contains(&mode.text().as_str())
                });
                let is_fixed = node.child(0).is_some_and(|path| path.kind() == Kind::Literal)
                    || value_at(self, 0).text.is_some();
                self.event(EventKind::Opens { writes: !reads, is_fixed }, node);
                return self.allocate(node, &Value::default());
            }
            Some(Behaviour::Allocates) => return self.allocate(node, &Value::default()),
            Some(_) => {}
            None => return self.foreign(node, &all),
        }
        if node.shape() == Shape::Pointer {
            self.allocate(node, &Value::default())
                .with(&Value::pointer(all.targets))
                .with(&callback_result)
        } else {
            Value::default()
        }
    }

    /// A function about which nothing is known may read whatever its arguments lead to, and return any of it.
    pub fn foreign(&mut self, node: Node<'a>, all: &Value<'a>) -> Value<'a> {
        self.event(EventKind::Foreign, node);
        let reached = self.reachable(all);
        let deeper = extended(&[&reached.targets[..], &reached.copies].concat(), &Step::Beyond);
        self.touch(&deeper, Mode::Read, node);
        let own: Vec<_> = all.targets.iter().filter(|path| path.is_own()).cloned().collect();
        let block = self.allocate(node, &Value::default());
        self.set(&own, &block, false);
        if matches!(node.shape(), Shape::Integer | Shape::Float) {
            Value::default()
        } else {
            block.with(&Value::pointer(all.targets.clone()))
        }
    }

    fn new_expression(&mut self, node: Node<'a>, arguments: &[Argument<'a>]) -> Value<'a> {
        let values: Vec<_> =
            arguments.iter().map(|(operand, source)| self.read(operand.clone(), *source)).collect();
        let is_placed = node
            .text()
            .trim_start_matches("::")
            .trim_start_matches("new")
            .trim_start()
            .starts_with('(')
            && node.child(0).is_some_and(|first| first.shape() == Shape::Pointer);
        let contents = values
            .last()
            .filter(|_| values.len() > usize::from(is_placed))
            .cloned()
            .unwrap_or_default();
        match values.first().filter(|_| is_placed) {
            Some(pointer) => {
                self.store(&pointer.pointees(), &contents, node);
                pointer.clone()
            }
            None => self.allocate(node, &contents),
        }
    }
}

fn uncast(node: Node<'_>) -> Node<'_> {
    if node.kind() == Kind::Cast { node.last_child().map_or(node, uncast) } else { node }
}
