//! Rust's calls and macros.

use super::c_names::{has, vector_bytes};
use super::calls::Argument;
use super::machine::{Machine, Operand};
use super::path::{Borrow, Path, Root, SIZE, Step};
use super::rust_items::is_iterator;
use super::rust_names::*;
use super::value::{ELEMENTS, Value, add_all, extended};
use super::{EventKind, Mode};
use crate::tree::{Kind, Node};
use crate::{Chain, Change};

/// A function with more nodes than this has instructions of its own, so a trace shows whether it ran.
const VISIBLE_NODES: usize = 40;
const DEEPEST_MACRO: usize = 4;

/// `Mutex::lock(&m)`, which is `m.lock()`.
fn is_method_by_path(call: Node) -> bool {
    let name = call.name();
    let is_method =
        [LOCKS, CHANNELS, RESIZING, REORDERING, OVERWRITING, "store set compare_exchange"]
            .iter()
            .any(|list| has(list, name))
            || name.starts_with("fetch_");
    is_method
        && call.child(0).is_some()
        && call
            .resolved()
            .symbol
            .rsplit("::")
            .next()
            .is_some_and(|owner| owner.starts_with(char::is_uppercase))
}

impl<'a> Machine<'a, '_> {
    pub fn rust_call(&mut self, node: Node<'a>) -> Operand<'a> {
        let is_users =
            || self.index.functions(node.name()).any(|function| self.hints.ran.contains(&function));
        Operand::Value(match (node.kind(), Chain::ending_at(node)) {
            (Kind::Macro, _) => self.macro_call(node),
            (_, Some(chain)) if is_iterator(chain.items) => {
                let mut result = Value::default();
                self.often(node, |this, position| result = this.consume(chain, position));
                result
            }
            (Kind::MethodCall, _) if is_iterator(node) && !is_users() => self.iterator(node),
            (Kind::MethodCall, _) => {
                let mut arguments = self.arguments(node.children());
                arguments[0].0 = Operand::Place(self.spill(arguments[0].0.clone(), arguments[0].1));
                self.with_library(node, &arguments, node)
            }
            _ if node.resolved().is_function => {
                let arguments = self.arguments(node.children());
                self.rust_function(node, &arguments, node)
            }
            _ => {
                let arguments = self.arguments(node.children());
                let Some(((callee, source), rest)) = arguments.split_first() else {
                    return Operand::default();
                };
                let callee = self.read(callee.clone(), *source);
                self.call_value(&callee, *source, rest, node)
            }
        })
    }

    pub fn rust_function(
        &mut self,
        name: Node<'a>,
        arguments: &[Argument<'a>],
        node: Node<'a>,
    ) -> Value<'a> {
        self.with_library(name, arguments, node)
    }

    /// Calls each of the program's functions that `name` may mean, and the library's if it may mean that.
    fn with_library(
        &mut self,
        name: Node<'a>,
        arguments: &[Argument<'a>],
        node: Node<'a>,
    ) -> Value<'a> {
        let (functions, is_sure) = self.candidates(name, arguments.len());
        let is_library = functions.is_empty() || (!is_sure && is_standard(name.name()));
        let choices: Vec<_> =
            functions.into_iter().map(Some).chain(is_library.then_some(None)).collect();
        self.one_of(&choices, |this, choice| match choice {
            Some(function) => this.call(function, Value::default(), arguments, node),
            None if name.kind() == Kind::MethodCall
                || (name == node && is_method_by_path(name)) =>
            {
                this.library_method(node, arguments)
            }
            None => this.library_function(name, arguments, node),
        })
    }

    pub fn users_methods(
        &mut self,
        node: Node<'a>,
        arguments: &[Argument<'a>],
    ) -> Option<Value<'a>> {
        let (functions, _) = self.candidates(node, arguments.len());
        (!functions.is_empty()).then(|| {
            self.one_of(&functions, |this, function| {
                this.call(function, Value::default(), arguments, node)
            })
        })
    }

    /// The program's functions that a name may mean, and whether it means one of them for certain.
    pub fn candidates(&self, name: Node<'a>, count: usize) -> (Vec<Node<'a>>, bool) {
        let is_method = name.kind() == Kind::MethodCall;
        let owner = |function: &Node<'a>| &*function.resolved().symbol;
        let mut found: Vec<_> = self
            .index
            .functions(name.name())
            .filter(|function| {
                function.is_rust()
                    && (function.parameters().count() == count || name.kind() == Kind::Name)
                    && (function.resolved().has_receiver || !is_method)
            })
            .collect();
        let own_type = owner(&name.function());
        let written = match name.resolved().symbol.rsplit("::").next().unwrap_or_default() {
            _ if is_method => {
                name.child(0).map(|receiver| self.index.type_hint(receiver)).unwrap_or_default()
            }
            "Self" => own_type.to_owned(),
            path => path.to_owned(),
        };
        if !is_method && !written.starts_with(char::is_uppercase) {
            found.retain(|function| {
                owner(function).is_empty()
                    && !has(
                        "std mem ptr cmp iter fs io env f32 f64 u8 u32 u64 usize i32 i64",
                        &written,
                    )
            });
            let is_near =
                |function: &Node| std::ptr::eq(function.file, name.file) && written.is_empty();
            if found.iter().any(is_near) {
                found.retain(is_near);
            }
            return (found, true);
        }
        let head = written
            .trim_start_matches(['&', ' '])
            .trim_start_matches("mut ")
            .split(['<', ':', ' ', '(', '!', ';'])
            .next()
            .unwrap_or_default();
        let is_exact =
            |function: &Node<'a>| owner(function) == head && function.type_name() != head;
        if found.iter().any(is_exact) {
            found.retain(is_exact);
            return (found, true);
        }
        let is_library_type = head.starts_with('[')
            || has(
                "Vec vec String HashMap HashSet BTreeMap BTreeSet VecDeque f32 f64 u8 u16 u32 u64 usize i32 i64",
                head,
            )
            || (!is_method && has("Box Rc Arc Option Mutex Cell RefCell Instant Duration", head));
        let is_chosen_late = |function: &Node<'a>| {
            !function.type_name().is_empty() && self.index.is_trait_object(function.type_name())
        };
        let has_run = |function: &Node<'a>| self.hints.ran.contains(function);
        let (any_ran, caller_ran) =
            (found.iter().any(has_run), name.callable().is_some_and(|caller| has_run(&caller)));
        let is_known = is_standard(name.name());
        found.retain(|function| {
            let is_idle = !has_run(function)
                && !is_chosen_late(function)
                && function.descendants().nth(VISIBLE_NODES).is_some();
            let is_unconditional = caller_ran
                && name.callable().is_some_and(|caller| {
                    !name
                        .ancestors()
                        .take_while(|&outer| outer != caller)
                        .any(|outer| matches!(outer.kind(), Kind::If | Kind::Match))
                });
            (is_method || !owner(function).is_empty())
                && !(is_library_type && (function.type_name().is_empty() || is_known))
                && !(is_idle && is_unconditional && (any_ran || is_known))
        });
        (found, false)
    }

    /// Hands a value to library code, which reads all that it leads to, and may change what is lent for that.
    pub fn lend(&mut self, value: &Value<'a>, mode: Mode, node: Node<'a>) -> Value<'a> {
        let mut all = self.reachable(value);
        let (kept, copied): (Vec<_>, Vec<_>) = std::mem::take(&mut all.targets)
            .into_iter()
            .partition(|path| path.borrow != Borrow::Shared && mode != Mode::Read);
        self.touch(&copied, Mode::Read, node);
        self.disturb(&kept, mode, node);
        let copied: Vec<_> = copied.into_iter().filter(|path| !path.is_own()).collect();
        super::value::add_paths(&mut all.copies, &extended(&copied, &Step::Within));
        all.targets = extended(&kept, &Step::Within);
        all
    }

    /// The shared places behind these, to be changed past the borrow checker.
    pub fn unchecked(&mut self, paths: Vec<Path<'a>>, borrow: Borrow) -> Vec<Path<'a>> {
        let mut found = Vec::new();
        for path in paths {
            let copies = if path.is_own() { self.state.peek(&path).copies } else { Vec::new() };
            let paths = if copies.is_empty() { vec![path] } else { copies };
            add_all(
                &mut found,
                paths.into_iter().map(|path| {
                    if path.borrow == Borrow::Exclusive && borrow == Borrow::Raw {
                        path
                    } else {
                        path.lent(borrow)
                    }
                }),
            );
        }
        found
    }

    /// Lends the arguments to library code, which may call those that are functions.
    pub fn lend_all(
        &mut self,
        arguments: &[Argument<'a>],
        mut all: Value<'a>,
        mode: Mode,
        node: Node<'a>,
    ) -> Value<'a> {
        for (operand, source) in arguments {
            let value = self.read(operand.clone(), *source);
            let is_given = source.kind() == Kind::AddressOf { mutable: true };
            all.absorb(&self.lend(&value, if is_given { Mode::Modify } else { mode }, *source));
        }
        let item = Value { functions: Vec::new(), ..all.clone() };
        let results = self.call_back(&all, &Operand::Value(item.clone()), node);
        item.with(&self.lend(&results, Mode::Unsure, node))
    }

    pub fn may_keep_state(&self, name: &str) -> bool {
        self.index.packages_with(name).any(|package| package.may_keep_state(name))
    }

    fn note_packages(&mut self, name: &str, node: Node<'a>) {
        if self.may_keep_state(name) {
            self.event(EventKind::Foreign, node);
        }
    }

    fn library_method(&mut self, node: Node<'a>, arguments: &[Argument<'a>]) -> Value<'a> {
        let Some(((operand, source), rest)) = arguments.split_first() else {
            return Value::default();
        };
        let (name, source) = (node.name(), *source);
        if has(UNWRAPS, name) {
            self.lend_all(rest, Value::default(), Mode::Read, node);
            return self.read(operand.clone(), source);
        }
        let paths = self.through(operand.clone(), source);
        let is_atomic = node
            .last_child()
            .is_some_and(|last| has("Relaxed SeqCst Acquire Release AcqRel", last.name()))
            || name.starts_with("fetch_");
        let is_thread_local = paths.iter().any(|path| matches!(path.root, Root::Global(name) if path.steps.is_empty() && self.index.is_thread_local(name)));
        let is_cell = has("set replace take", name)
            && paths.iter().all(|path| {
                path.borrow != Borrow::Exclusive || self.index.type_hint(source).contains("Cell")
            });
        let mut number_at = |at: usize| {
            rest.get(at).and_then(|(operand, source)| self.read(operand.clone(), *source).number)
        };
        match (name, rest.len(), rest.first().map(|(_, source)| source.kind() == Kind::Range)) {
            _ if is_thread_local && name.starts_with("with") => {
                let (callee, paths) =
                    (self.lend_function(rest), self.unchecked(paths, Borrow::Locked));
                return self.call_value(
                    &callee,
                    source,
                    &[(Operand::Value(Value::pointer(paths)), source)],
                    node,
                );
            }
            _ if (is_atomic && name != "load") || is_cell || has(CHANNELS, name) => {
                let paths = self.unchecked(paths, Borrow::Locked);
                self.touch(
                    &paths,
                    if has("store set", name) { Mode::Write } else { Mode::Modify },
                    source,
                );
                return self.lend_all(rest, Value::default(), Mode::Read, node);
            }
            (_, 0, _)
                if has(LOCKS, name) || name == "write" || (name == "get" && is_unsafe(node)) =>
            {
                return Value::pointer(self.unchecked(paths, Borrow::Locked));
            }
            (_, 0, _) if has(VIEWS, name) || name == "read" => {
                return self.borrow(
                    Operand::Place(paths),
                    source,
                    name.contains("mut") || name == "by_ref",
                );
            }
            ("len" | "is_empty", 0, _) => {
                let sizes: Vec<_> =
                    paths.iter().map(|path| path.clone().then(Step::Field(SIZE))).collect();
                let size = self.load(&sizes, node);
                let size = Value { number: size.number, text: size.text, ..Value::default() };
                return if name == "len" {
                    size
                } else {
                    Value {
                        text: size.text.map(|text| format!("{text} == 0").into()),
                        ..Value::default()
                    }
                };
            }
            (_, 1, Some(false))
                if has(ELEMENT_AT, name)
                    && rest[0].1.kind() != (Kind::AddressOf { mutable: false }) =>
            {
                let index = number_at(0).unwrap_or_else(|| self.unknown());
                self.touch(&extended(&paths, &Step::Field(SIZE)), Mode::Read, source);
                return self.borrow(
                    Operand::Place(
                        paths.into_iter().map(|path| path.element(index.clone())).collect(),
                    ),
                    source,
                    name.ends_with("_mut"),
                );
            }
            ("add" | "offset", 1, _) if is_unsafe(node) => {
                let offset = number_at(0).unwrap_or_else(|| self.unknown());
                let shift = |path: Path<'a>| {
                    if path.steps.last().is_some_and(|last| matches!(last, Step::Element(_))) {
                        Value::pointer(vec![path]).shifted(&offset).targets.remove(0)
                    } else {
                        path.element(offset.clone())
                    }
                };
                return Value::pointer(
                    self.unchecked(paths, Borrow::Raw).into_iter().map(shift).collect(),
                );
            }
            ("min" | "max" | "wrapping_add" | "wrapping_sub", 1, _) => {
                let right = number_at(0);
                self.lend_all(rest, Value::default(), Mode::Read, node);
                let number =
                    self.load(&paths, source).number.zip(right).map(|(left, right)| match name {
                        "wrapping_add" => &left + &right,
                        "wrapping_sub" => &left - &right,
                        _ => self.effects.atoms.extreme(name == "min", &left, &right),
                    });
                return Value { number, ..Value::default() };
            }
            (_, 0, _) if has(COPIES, name) => return self.load(&paths, source),
            ("entry", 1, _) => {
                self.lend_all(rest, Value::default(), Mode::Read, node);
                return Value::pointer(extended(&paths, &Step::Entry));
            }
            _ if has("or_insert or_default or_insert_with", name) => {
                self.lend_all(rest, Value::default(), Mode::Read, node);
                self.touch(
                    &paths,
                    Mode::Modify,
                    node.parent().filter(|outer| outer.kind() == Kind::Deref).unwrap_or(node),
                );
                return Value::pointer(paths);
            }
            _ if has("get_or_init call_once", name)
                && node.children().skip(1).flat_map(Node::descendants).any(|part| {
                    part.local()
                        .is_some_and(|bound| !bound.is_within(node) && self.variable(part).is_own())
                }) =>
            {
                // The first iteration to come here sets it for all.
                self.event(EventKind::HiddenState, node);
            }
            _ => {}
        }
        let is_reset = source.update(false).is_some_and(|update| update.change == Change::Reset);
        let (mode, part) = match () {
            () if is_reset => (Mode::Write, None),
            () if has(OVERWRITING, name) => (Mode::Write, Some(Step::Every)),
            () if has(REORDERING, name) && !has("rotate_left rotate_right", name) => {
                (Mode::Modify, Some(Step::Every))
            }
            () if has(RESIZING, name) && source.kind() != Kind::MethodCall
                || source.update(false).is_some() =>
            {
                (Mode::Modify, None)
            }
            () if is_reading(name)
                || has(ELEMENT_AT, name) && !name.ends_with("_mut")
                || has(SOURCES, name) && !name.ends_with("_mut") =>
            {
                (Mode::Read, None)
            }
            () if name.ends_with("_mut") => (Mode::Modify, None),
            () => (Mode::Unsure, None),
        };
        // Only a type from outside can change behind a shared reference, as a file does.
        let is_hidden = mode == Mode::Modify
            && paths.iter().any(|path| !path.is_own() && path.borrow == Borrow::Shared);
        if !is_standard(name) || is_hidden {
            self.note_packages(name, node);
        }
        let touched = part.map_or(paths.clone(), |step| extended(&paths, &step));
        let contents = self.contents(&paths, node).flattened();
        if name == "resize" {
            self.resize(&touched, source)
        } else {
            self.touch(&touched, mode, source)
        }
        let held = self.lend(
            &contents,
            if mode == Mode::Read { Mode::Read } else { Mode::Unsure },
            source,
        );
        let lent = Value::pointer(if name.contains("_mut") {
            extended(&paths, &Step::Within)
        } else {
            Vec::new()
        });
        let all = self.lend_all(
            rest,
            held.with(&lent),
            if has(OVERWRITING, name) { Mode::Read } else { Mode::Unsure },
            node,
        );
        if mode != Mode::Read {
            let own: Vec<_> = paths
                .into_iter()
                .filter(|path| path.is_own() && path.borrow != Borrow::Shared)
                .collect();
            self.set(
                &own,
                &Value::of_parts([(ELEMENTS, Value { targets: Vec::new(), ..all.clone() })]),
                false,
            );
        }
        all
    }

    fn lend_function(&mut self, arguments: &[Argument<'a>]) -> Value<'a> {
        arguments
            .first()
            .map(|(operand, source)| self.read(operand.clone(), *source))
            .unwrap_or_default()
    }

    fn library_function(
        &mut self,
        name: Node<'a>,
        arguments: &[Argument<'a>],
        node: Node<'a>,
    ) -> Value<'a> {
        let (module, name) =
            (name.resolved().symbol.rsplit("::").next().unwrap_or_default(), name.name());
        if arguments.len() == 1
            && (has(WRAPS, name)
                || (name == "new" && has("Box Rc Arc", module))
                || (name == "from" && !module.starts_with(char::is_uppercase)))
        {
            return self.lend_function(arguments);
        }
        let is_raw = is_unsafe(node)
            && (has(
                "write write_unaligned write_volatile write_bytes copy copy_nonoverlapping from_raw_parts_mut transmute",
                name,
            ) || name.contains("store"));
        if is_raw {
            let at = usize::from(name.starts_with("copy"));
            let paths = arguments
                .get(at)
                .map(|(operand, source)| self.through(operand.clone(), *source))
                .unwrap_or_default();
            let mut paths = self.unchecked(paths, Borrow::Raw);
            if name != "write" && name != "transmute" {
                paths.iter_mut().for_each(|path| {
                    if let Some(Step::Element(span)) = path.steps.last_mut() {
                        span.last = None
                    }
                });
            }
            if name.contains("raw_parts") || name == "transmute" {
                return Value::pointer(paths);
            }
            self.touch(&paths, Mode::Write, node);
        }
        let all = self.lend_all(arguments, Value::default(), Mode::Unsure, node);
        let is_fixed = node.child(0).is_some_and(|path| path.kind() == Kind::Literal);
        match (module, name) {
            (_, "stdout" | "stderr") => self.event(EventKind::Output, node),
            (_, "stdin")
            | (
                "env" | "Command" | "TcpStream" | "UdpSocket",
                "set_var" | "remove_var" | "set_current_dir" | "new" | "connect" | "bind",
            ) => self.event(EventKind::HiddenState, node),
            ("process" | "", "exit" | "abort") => {
                self.fail(node, node.child(0).is_some_and(|status| status.name() == "0"))
            }
            ("fs" | "File" | "OpenOptions", _) => self.event(
                EventKind::Opens {
                    writes: !name.starts_with("read") && !has("open metadata", name),
                    is_fixed,
                },
                node,
            ),
            // What is put in a lock of the iteration's own is no way to anything shared.
            (_, "new")
                if has("Mutex RwLock Cell RefCell", module) || module.starts_with("Atomic") =>
            {
                return Value::default();
            }
            _ if is_standard(name)
                && (module.is_empty() || !self.index.is_from_package(module))
                || name.starts_with(char::is_uppercase)
                || is_raw
                || vector_bytes(name).is_some() => {}
            ("libc", _) => self.event(EventKind::Foreign, node),
            ("", _) if is_unsafe(node) && !name.starts_with('_') => {
                self.event(EventKind::Foreign, node)
            }
            _ => self.note_packages(name, node),
        }
        all
    }

    fn macro_call(&mut self, node: Node<'a>) -> Value<'a> {
        let name = node.name();
        let definition = self.index.definitions(name).find(|found| found.kind() == Kind::Macro);
        if definition.is_none() && has("site task lock", name) {
            return self.sequence(node.children());
        }
        let mut all = Value::default();
        let mut read_all = |this: &mut Self, parts: &mut dyn Iterator<Item = Node<'a>>, mode| {
            for part in parts {
                let value = match this.operand(part) {
                    Operand::Place(paths) if mode != Mode::Read => Value::pointer(paths),
                    operand => this.read(operand, part),
                };
                all.absorb(&this.lend(&value, mode, part));
            }
        };
        match (definition, node.child(0)) {
            (None, Some(stream)) if has("write writeln", name) => {
                let operand = self.operand(stream);
                let paths = self.through(operand, stream);
                let paths: Vec<_> = paths
                    .into_iter()
                    .map(|path| {
                        if path.borrow == Borrow::Shared { path.lent(Borrow::Locked) } else { path }
                    })
                    .collect();
                self.touch(&paths, Mode::Modify, stream);
                read_all(self, &mut node.children().skip(1), Mode::Read);
            }
            (None, _) if name.contains("assert") => {
                let count = if name.ends_with("assert") { 1 } else { 2 };
                read_all(self, &mut node.children().take(count), Mode::Read);
                self.perhaps(node, |this| {
                    read_all(this, &mut node.children().skip(count), Mode::Read);
                    this.fail(node, false);
                });
            }
            (None, _)
                if has(PLAIN_MACROS, name)
                    || has(PRINTING_MACROS, name)
                    || has(FAILING_MACROS, name) =>
            {
                read_all(self, &mut node.children(), Mode::Read);
                if has(PRINTING_MACROS, name) {
                    self.event(EventKind::Output, node);
                } else if has(FAILING_MACROS, name) {
                    self.fail(node, false);
                }
            }
            _ => {
                self.often(node, |this, _| read_all(this, &mut node.children(), Mode::Unsure));
                match definition {
                    Some(definition) => self.inside(super::FrameKind::Call, node, |this| {
                        this.expand(definition, &all, 0)
                    }),
                    None if has("info warn error debug trace log", name) => {
                        self.event(EventKind::Output, node)
                    }
                    None => self.note_packages(name, node),
                }
            }
        }
        if name == "vec" {
            Value::of_parts([(ELEMENTS, all)])
        } else if name == "format" {
            Value::default()
        } else {
            all
        }
    }

    /// What a `macro_rules!` may do, going by the words in it.
    fn expand(&mut self, definition: Node<'a>, given: &Value<'a>, depth: usize) {
        let text = definition.text();
        let words = || text.split(|c: char| !c.is_alphanumeric() && c != '_');
        let is_static = |word: &str| {
            self.index.definitions(word).any(|item| {
                item.kind() == Kind::Item { is_constant: false }
                    && ["Atomic", "Mutex", "Lock", "Cell"]
                        .iter()
                        .any(|part| item.type_name().contains(part))
            })
        };
        let leaves = words().any(|word| has("return break continue try bail", word))
            || text.replace(")?", "").contains('?')
            || text.contains(")?;");
        let is_in_loop = self.frame.as_ref().is_some_and(|call| self.code.holds(call.node));
        let changes_statics = words().any(|word| word == "unsafe")
            && words().any(|word| {
                self.index
                    .definitions(word)
                    .any(|item| item.kind() == Kind::Item { is_constant: false })
            });
        if (leaves && is_in_loop)
            || changes_statics
            || words().any(|word| {
                is_static(word)
                    || has("Relaxed SeqCst AcqRel Release asm", word)
                    || has(LOCKS, word)
                    || has(CHANNELS, word)
            })
        {
            self.event(EventKind::Unresolved, definition);
        }
        for word in definition.descendants().filter(|word| word.kind() == Kind::Name) {
            let name = word.name();
            if word.local().is_some() {
                self.disturb(&[self.variable(word)], Mode::Unsure, word);
            } else if has(PRINTING_MACROS, name) || has("stdout stderr", name) {
                self.event(EventKind::Output, word);
            } else if !is_standard(name) && name.len() > 1 {
                for found in self.index.definitions(name).filter(|&found| found != definition) {
                    let arguments =
                        vec![(Operand::Value(given.clone()), word); found.parameters().count()];
                    match found.kind() {
                        Kind::Function => drop(self.perhaps(word, |this| {
                            this.call(found, Value::default(), &arguments, word)
                        })),
                        Kind::Macro if depth < DEEPEST_MACRO => {
                            self.expand(found, given, depth + 1)
                        }
                        _ => {}
                    }
                }
            }
        }
    }
}
