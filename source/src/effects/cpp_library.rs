//! What the C++ standard library does.

use super::c_names::{
    CHANGING_ARGUMENTS, COPYING_ALGORITHMS, FORWARDING, OUTWARD, READING_ALGORITHMS, THROWING, has,
};
use super::calls::Argument;
use super::machine::{Machine, Operand};
use super::path::{Borrow, Path, SIZE, Step};
use super::poly::Poly;
use super::value::{ELEMENTS, Value, extended};
use super::{EventKind, Mode};
use crate::Change;
use crate::tree::{Kind, Node, Passing, Shape};

/// A library class's name, without its namespace and its arguments.
fn class_of(node: Node<'_>) -> &str {
    let name = node.type_name().trim_start_matches("const ");
    let is_library = name.starts_with("std::") || name.starts_with("__gnu_cxx::");
    let head =
        if name.ends_with("iterator") { name } else { name.split('<').next().unwrap_or_default() };
    head.rsplit(':').next().filter(|_| is_library).unwrap_or_default().trim_end_matches([' ', '&'])
}

/// Whether it is of a library class that stands for a pointer.
pub fn is_pointer_like(node: Node) -> bool {
    let class = class_of(node);
    node.shape() != Shape::Pointer
        && (class.contains("iterator")
            || has(
                "__wrap_iter unique_ptr shared_ptr __shared_ptr_access weak_ptr span basic_string_view reference_wrapper",
                class,
            ))
}

/// Whether the elements that it holds or points to can be reached by their number.
pub fn has_random_access(node: Node) -> bool {
    let classes = "vector array deque basic_string basic_string_view span valarray initializer_list __normal_iterator __wrap_iter _Deque_iterator iota_view";
    matches!(node.shape(), Shape::Array | Shape::Pointer)
        || node.kind() == Kind::Aggregate
        || has(classes, class_of(node))
}

impl<'a> Machine<'a, '_> {
    /// `container[index]`.
    pub fn element_of(
        &mut self,
        containers: &[Path<'a>],
        container: Node<'a>,
        index: Poly,
        node: Node<'a>,
    ) -> Vec<Path<'a>> {
        match class_of(container) {
            class if class.ends_with("map") => {
                let entries = extended(containers, &Step::Entry);
                self.touch(&entries, Mode::Modify, node);
                entries
            }
            _ if container.type_name().contains("vector<bool")
                || class_of(container) == "bitset" =>
            {
                extended(containers, &Step::Within)
            }
            _ => containers.iter().map(|path| path.clone().element(index.clone())).collect(),
        }
    }

    pub fn library_constructor(&mut self, node: Node<'a>, arguments: &[Argument<'a>]) -> Value<'a> {
        let class = class_of(node);
        if has("lock_guard unique_lock scoped_lock shared_lock", class) {
            return Value::default();
        }
        if let [(operand, source), ..] = arguments {
            let is_copy = arguments.len() == 1
                && source.type_name().trim_start_matches("const ")
                    == node.type_name().trim_start_matches("const ");
            if is_pointer_like(node) && !is_pointer_like(*source) && source.shape() == Shape::Record
            {
                let paths = self.spill(operand.clone(), *source);
                return Value::pointer(if class == "reference_wrapper" {
                    paths
                } else {
                    paths.into_iter().map(|path| path.element(Poly::default())).collect()
                });
            } else if is_copy || is_pointer_like(node) {
                return self.read(operand.clone(), *source);
            }
        }
        self.note_throwing(node, class);
        let all = self.hand_over_all(arguments, |_| false, node);
        let is_outward = OUTWARD.iter().any(|part| node.resolved().symbol.contains(part));
        if class.ends_with("fstream") {
            let is_fixed = node.child(0).is_some_and(|path| path.kind() == Kind::Literal);
            self.event(EventKind::Opens { writes: !class.ends_with("ifstream"), is_fixed }, node);
        } else if is_outward || (class.is_empty() && !arguments.is_empty()) {
            return self.foreign(node, &all);
        }
        if class.contains("string") || class.contains("stream") {
            Value::default()
        } else {
            self.holding(&all, arguments)
        }
    }

    /// Most of the library throws on a bad size or position. That counts where the loop stands in a `try`.
    fn note_throwing(&mut self, node: Node<'a>, name: &str) {
        let is_expected = self.code.node.ancestors().any(|outer| outer.kind() == Kind::Attempt);
        let takes_number = node.children().any(|argument| argument.shape() == Shape::Integer)
            && !has("min max abs push_back emplace_back << to_string", name);
        if has(THROWING, name) || (is_expected && takes_number) {
            self.may_throw(node, "std::logic_error");
        }
    }

    /// A container that was made from these arguments.
    fn holding(&mut self, all: &Value<'a>, arguments: &[Argument<'a>]) -> Value<'a> {
        let is_range = arguments
            .iter()
            .filter(|(_, source)| is_pointer_like(*source) || source.shape() == Shape::Pointer)
            .count()
            == 2;
        let mut held = all.flattened();
        if is_range {
            let elements: Vec<_> = std::mem::take(&mut held.targets)
                .iter()
                .map(|path| self.state.peek(path).flattened())
                .collect();
            held = elements.iter().fold(held, Value::with);
        }
        held
    }

    fn hand_over_all(
        &mut self,
        arguments: &[Argument<'a>],
        may_write: impl Fn(usize) -> bool,
        node: Node<'a>,
    ) -> Value<'a> {
        let values: Vec<_> = arguments
            .iter()
            .enumerate()
            .map(|(at, argument)| self.hand_over(argument, may_write(at), None, node))
            .collect();
        values.iter().fold(Value::default(), |all, value| all.with(&value.flattened()))
    }

    pub fn cpp_library(&mut self, node: Node<'a>, arguments: &[Argument<'a>]) -> Value<'a> {
        let (name, resolved) = (node.name().trim_start_matches("std::"), node.resolved());
        let is_standard =
            resolved.symbol.contains("@N@std@") || resolved.symbol.contains("@N@__gnu_cxx@");
        if !is_standard || OUTWARD.iter().any(|part| resolved.symbol.contains(part)) {
            let all = self.hand_over_all(arguments, |_| true, node);
            let held = arguments.iter().filter_map(|(operand, _)| {
                if let Operand::Place(paths) = operand { Some(paths.clone()) } else { None }
            });
            let value = self.foreign(node, &all);
            return value.with(&Value::pointer(extended(
                &held.flatten().collect::<Vec<_>>(),
                &Step::Within,
            )));
        }
        self.note_throwing(node, name);
        match (arguments, name) {
            ([(operand, source), rest @ ..], _)
                if resolved.has_receiver
                    || ["<<", ">>"].contains(&name)
                    || has("begin end cbegin cend size data", name) =>
            {
                let receivers = self.receiver(operand.clone(), *source);
                self.method(node, name, receivers, *source, rest)
            }
            (
                [(operand, source)],
                "move" | "forward" | "ref" | "cref" | "addressof" | "as_const" | "get",
            ) => {
                let paths = self.spill(operand.clone(), *source);
                if name == "move" && source.shape() == Shape::Record {
                    self.disturb(&paths, Mode::Modify, *source);
                }
                Value::pointer(if name == "get" { extended(&paths, &Step::Within) } else { paths })
            }
            ([(left, a), (right, b)], "swap") => {
                let (left, right) = (self.spill(left.clone(), *a), self.spill(right.clone(), *b));
                let (ours, theirs) = (self.load(&left, *a), self.load(&right, *b));
                self.store(&left, &theirs, *a);
                self.store(&right, &ours, *b);
                Value::default()
            }
            ([(left, a), (right, b)], "min" | "max") if a.shape() == Shape::Integer => {
                let (left, right) = (self.read(left.clone(), *a), self.read(right.clone(), *b));
                let (left, right) = (self.number(&left), self.number(&right));
                let extreme = self.effects.atoms.extreme(name == "min", &left, &right);
                Value::pointer(vec![self.fresh(node, extreme.into())])
            }
            ([(operand, source)], "back_inserter" | "front_inserter")
            | ([(operand, source), _], "inserter") => {
                let paths = self.spill(operand.clone(), *source);
                self.disturb(&paths, Mode::Modify, *source);
                Value::pointer(extended(&paths, &Step::Within))
            }
            (_, "terminate") => {
                self.fail(node, false);
                Value::default()
            }
            _ => self.algorithm(node, name, arguments),
        }
    }

    fn algorithm(&mut self, node: Node<'a>, name: &str, arguments: &[Argument<'a>]) -> Value<'a> {
        let is_iterator = |at: &usize| {
            arguments.get(*at).is_some_and(|(_, source)| {
                matches!(source.shape(), Shape::Pointer | Shape::Array) || is_pointer_like(*source)
            })
        };
        let output =
            (0..arguments.len()).rfind(is_iterator).filter(|_| has(COPYING_ALGORITHMS, name));
        let is_reading =
            has(READING_ALGORITHMS, name) || has(FORWARDING, name) || node.kind() != Kind::Call;
        let is_range = is_iterator(&0)
            && is_iterator(&1)
            && node.kind() == Kind::Call
            && !has(FORWARDING, name);
        let mut value_at = |at: usize| {
            arguments
                .get(at)
                .map(|(operand, source)| self.read(operand.clone(), *source))
                .unwrap_or_default()
        };
        let (start, end) = (value_at(0), value_at(1));
        let count = if is_range {
            self.distance(&end, &start)
        } else {
            end.number.filter(|_| name.ends_with("_n"))
        };
        let (mut all, mut elements) = (Value::default(), Vec::new());
        for (at, argument) in arguments.iter().enumerate().filter(|&(at, _)| !(is_range && at == 1))
        {
            let may_write = !is_reading && output.is_none_or(|output| at == output);
            if !is_iterator(&at) || has(FORWARDING, name) {
                all = all.with(
                    &self
                        .hand_over(argument, may_write && output.is_none(), None, node)
                        .flattened(),
                );
                continue;
            }
            let pointer = self.read(argument.0.clone(), argument.1);
            let mut paths = self.advanced(&pointer, argument.1.resolved().size, &Poly::default());
            let is_even = at == 0 || has("copy copy_n transform inner_product equal move", name);
            for span in paths.iter_mut().filter_map(|path| {
                if let Some(Step::Element(span)) = path.steps.last_mut() {
                    Some(span)
                } else {
                    None
                }
            }) {
                span.last =
                    count.as_ref().filter(|_| is_even).map(|count| &(&span.first + count) + -1);
            }
            let overwrites = output.is_some() || has("fill fill_n iota generate generate_n", name);
            let contents = self.contents(&paths, node.function()).without_numbers();
            self.touch(
                &paths,
                if !may_write {
                    Mode::Read
                } else if overwrites {
                    Mode::Write
                } else {
                    Mode::Modify
                },
                argument.1,
            );
            all = all.with(&contents.flattened());
            if may_write {
                self.set(&paths, &Value { functions: Vec::new(), ..all.clone() }, false);
            }
            elements.extend(paths);
        }
        let results = self.call_back(&all, &Operand::Place(elements.clone()), node);
        match node.shape() {
            _ if has("make_unique make_shared", name) => self.allocate(node, &all),
            _ if node.resolved().is_reference => Value::pointer(vec![self.fresh(node, all)]),
            Shape::Integer | Shape::Float => Value::default(),
            _ if !elements.is_empty()
                && (node.shape() == Shape::Pointer || is_pointer_like(node)) =>
            {
                let anywhere = self.somewhere();
                Value::pointer(elements).shifted(&anywhere)
            }
            _ => all.with(&results),
        }
    }

    fn method(
        &mut self,
        node: Node<'a>,
        name: &str,
        receivers: Vec<Path<'a>>,
        source: Node<'a>,
        rest: &[Argument<'a>],
    ) -> Value<'a> {
        let class = class_of(source);
        if is_pointer_like(source) {
            let (pointer, all) =
                (self.load(&receivers, source), self.hand_over_all(rest, |_| false, node));
            if has("reset release swap", name) {
                self.store(&receivers, &all, source);
            }
            let offset = if has("get data begin cbegin release", name) {
                Poly::default()
            } else {
                self.somewhere()
            };
            return if node.shape() == Shape::Integer {
                Value::default()
            } else {
                Value::pointer(pointer.pointees()).shifted(&offset)
            };
        }
        if class.contains("mutex") || class.contains("lock") {
            return Value::default();
        }
        let size = |this: &mut Self| {
            this.load(
                &extended(&receivers, &Step::Field(SIZE)),
                if node.shape() == Shape::Integer { node } else { node.function() },
            )
        };
        let at = |index: Poly| {
            Value::pointer(
                receivers.iter().map(|path| path.clone().element(index.clone())).collect(),
            )
        };
        let is_sequence = has_random_access(source) && !source.type_name().contains("vector<bool");
        match (name, rest) {
            ("size" | "length", []) => return size(self),
            ("empty" | "capacity", []) => {
                return Value {
                    text: size(self)
                        .text
                        .filter(|_| name == "empty")
                        .map(|text| format!("{text} == 0").into()),
                    ..Value::default()
                };
            }
            ("begin" | "cbegin" | "data" | "c_str" | "front", []) if is_sequence => {
                return at(Poly::default());
            }
            ("end" | "cend" | "back", []) if is_sequence => {
                let size = size(self);
                return at(&self.number(&size) + -i64::from(name == "back"));
            }
            ("at", [(index, source)]) if is_sequence => {
                let index = self.read(index.clone(), *source);
                size(self);
                return at(self.number(&index));
            }
            _ => {}
        }
        let changes_arguments = has(CHANGING_ARGUMENTS, name);
        let all = self.hand_over_all(
            rest,
            |at| changes_arguments && rest[at].1.resolved().passing != Passing::Value,
            node,
        );
        let is_lookup = has(
            "begin end cbegin cend rbegin rend find lower_bound upper_bound equal_range at front back top value",
            name,
        );
        let is_reset = source.update(false).is_some_and(|update| update.change == Change::Reset);
        let stream = receivers
            .iter()
            .filter_map(|path| path.origin)
            .find(|origin| origin.resolved().is_library);
        let paths: Vec<_> = receivers
            .iter()
            .map(|path| {
                if class.contains("atomic") {
                    path.clone().lent(Borrow::Locked)
                } else {
                    path.clone()
                }
            })
            .collect();
        match stream.map(Node::name) {
            Some("cin" | "wcin") => self.event(EventKind::HiddenState, node),
            Some(_) => self.event(EventKind::Output, node),
            None if source.clears_flags() => {}
            None if is_lookup && !is_sequence => {
                self.touch(&extended(&paths, &Step::Field(SIZE)), Mode::Read, source)
            }
            None if is_lookup || source.resolved().passing == Passing::Constant => {
                self.touch(&paths, Mode::Read, source)
            }
            None if name == "resize" => self.resize(&paths, source),
            None if name == "fill" => {
                self.disturb(&extended(&paths, &Step::Every), Mode::Write, source)
            }
            // These keep no state but their limits.
            None if class.starts_with("uniform_") || class == "bernoulli_distribution" => {
                self.touch(&paths, Mode::Read, source)
            }
            None => {
                self.disturb(&paths, if is_reset { Mode::Write } else { Mode::Modify }, source);
                if !class.contains("string") && !class.contains("stream") {
                    let held = self.holding(&all, rest);
                    self.set(&paths, &Value::of_parts([(ELEMENTS, held)]), false);
                }
            }
        }
        match node.shape() {
            _ if node.type_name().contains("stream") || ["<<", ">>"].contains(&name) => {
                Value::pointer(receivers)
            }
            _ if node.resolved().is_reference
                || node.shape() == Shape::Pointer
                || is_pointer_like(node)
                || node.type_name().contains("iterator") =>
            {
                at(self.somewhere())
            }
            Shape::Integer | Shape::Float => Value::default(),
            _ => self.contents(&receivers, node).without_numbers(),
        }
    }
}
