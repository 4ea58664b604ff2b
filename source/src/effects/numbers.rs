//! Arithmetic on values, and the names of those that are the same in every iteration.

use std::rc::Rc;

use super::atoms::Variation;
use super::machine::Machine;
use super::path::{Path, Root, SIZE, Span, Step};
use super::poly::{ITERATION, Poly};
use super::value::Value;
use crate::tree::{Kind, Node, Shape};

const LONGEST_TEXT: usize = 80;

/// What makes two unknown numbers the same one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key<'a> {
    Loaded(Root<'a>, Vec<Step<'a>>),
    Operation(&'a str, Poly, Poly),
}

pub(super) fn is_unsigned(node: Node) -> bool {
    node.type_name().contains("unsigned") || node.type_name().to_lowercase().contains("bool")
}

/// `text` as an operand.
pub(super) fn tight(text: &str) -> String {
    if text.contains([' ', '!', '*']) || text.starts_with('-') {
        format!("({text})")
    } else {
        text.to_owned()
    }
}

pub(super) fn spelled(text: String) -> Option<Rc<str>> {
    (text.len() <= LONGEST_TEXT).then(|| text.into())
}

impl<'a> Machine<'a, '_> {
    pub fn unknown(&mut self) -> Poly {
        self.effects.atoms.fresh(self.variation()).into()
    }

    /// Whatever is worked out before the first iteration is the same for all.
    fn variation(&self) -> Variation {
        let is_in_loop =
            self.frame.as_ref().is_some_and(|frame| frame.kind == super::FrameKind::Header);
        if self.is_before && !is_in_loop && !self.code.node.is_rust() {
            Variation::Fixed
        } else {
            Variation::Computed
        }
    }

    /// Some position in a loop or an array.
    pub fn somewhere(&mut self) -> Poly {
        self.effects.atoms.natural(self.variation()).into()
    }

    pub fn number(&mut self, value: &Value<'a>) -> Poly {
        value.number.clone().unwrap_or_else(|| self.unknown())
    }

    /// Gives a value that is a copy of unchanging memory its number and its text.
    pub fn settled(&mut self, mut value: Value<'a>, node: Node<'a>) -> Value<'a> {
        let is_changed = |copy: &Path<'a>| {
            self.written.iter().any(|written| written.meets(copy) || written.leads_to(copy))
        };
        if let (None, true, [copy]) = (&value.number, value.is_exact, &value.copies[..])
            && (self.is_before || !is_changed(copy))
        {
            value.text = self.spell(copy);
            if matches!(node.shape(), Shape::Integer | Shape::Unknown) {
                value.number = self.loaded(copy, value.text.clone(), node);
            }
        }
        if matches!(node.shape(), Shape::Integer | Shape::Float) {
            // Only a whole word can hold an address.
            let holds_address = node.shape() == Shape::Integer
                && node.resolved().size == 8
                && value.number.is_some();
            let targets = if holds_address { value.targets } else { Vec::new() };
            value = Value { number: value.number, text: value.text, targets, ..Value::default() };
        }
        value
    }

    fn loaded(&mut self, path: &Path<'a>, text: Option<Rc<str>>, node: Node<'a>) -> Option<Poly> {
        let is_vague =
            |step: &Step| matches!(step, Step::Every | Step::Entry | Step::Within | Step::Beyond);
        if path.root == Root::Unknown || path.steps.iter().any(is_vague) {
            return Some(self.effects.atoms.fresh(Variation::Loaded).into());
        }
        let key = Key::Loaded(path.root, path.steps.clone());
        if let Some(known) = self.interned.get(&key) {
            let atom = self.effects.atoms.change(known.as_atom()?);
            atom.text = atom.text.take().or(text);
            return Some(known.clone());
        }
        let mut ends = path.steps.iter().filter_map(Step::span).flat_map(Span::ends);
        let is_fixed = ends.all(|end| self.effects.atoms.is_fixed(end));
        let value =
            path.origin.filter(|_| path.steps.is_empty()).and_then(|name| self.constant(name));
        let variation = if is_fixed { Variation::Fixed } else { Variation::Loaded };
        let is_natural = is_unsigned(node) || path.last_field() == Some(SIZE);
        let atoms = &mut self.effects.atoms;
        let id = if is_natural { atoms.natural(variation) } else { atoms.fresh(variation) };
        let atom = atoms.change(id);
        (atom.text, atom.value, atom.needs_cast) = (text, value, is_natural && !node.is_rust());
        self.interned.insert(key, id.into());
        Some(id.into())
    }

    fn constant(&self, name: Node<'a>) -> Option<i64> {
        let mut items = self
            .index
            .definitions(name.name())
            .filter(|item| item.kind() == Kind::Item { is_constant: true });
        match (name.local(), items.next(), items.next()) {
            (None, Some(only), None) if name.is_rust() && name.resolved().symbol.is_empty() => {
                only.child(0)?.constant()
            }
            _ => name.constant(),
        }?
        .try_into()
        .ok()
    }

    /// An expression for what a place holds, which means the same just before the loop.
    pub fn spell(&self, path: &Path<'a>) -> Option<Rc<str>> {
        let (origin, site) = (path.origin?, self.code.node);
        let is_visible = match path.root {
            _ if self.code.holds(origin) => {
                let sets = |part: Node<'a>| part.names(origin) && part.assignment().is_some();
                origin.local().is_none_or(|binding| !binding.is_within(site))
                    && !site.loop_init().is_some_and(|init| init.descendants().any(sets))
            }
            Root::Global(symbol) if !origin.is_rust() && origin.text() == origin.name() => {
                let is_declared = |node: Node| {
                    std::ptr::eq(node.file, site.file)
                        && node.start() < site.start()
                        && node.function().kind() == Kind::Declare
                };
                self.index.definitions(symbol).any(is_declared)
                    && site.visible_bindings().iter().all(|binding| binding.name() != origin.name())
            }
            _ => false,
        };
        let is_implicit = path.root == Root::This || !origin.text().ends_with(origin.name());
        let mut text = if is_implicit { origin.name().to_owned() } else { origin.text() };
        let (mut steps, mut joint) =
            (&path.steps[..], if path.root == Root::This { "->" } else { "." });
        let mut is_reference = !origin.is_rust()
            && origin.local().is_some_and(|binding| binding.shape() == Shape::Reference);
        if !is_visible {
            return None;
        }
        loop {
            steps = match steps {
                [] => return spelled(text).filter(|_| joint == "."),
                [Step::Field(name), rest @ ..] => {
                    let size = if origin.is_rust() { "len()" } else { "size()" };
                    text += &format!("{joint}{}", if *name == SIZE { size } else { name });
                    joint = ".";
                    rest
                }
                [Step::Pointee, Step::Element(span), rest @ ..]
                    if span.first.is_zero() && joint == "." =>
                {
                    joint = if std::mem::take(&mut is_reference) { "." } else { "->" };
                    rest
                }
                _ => return None,
            };
        }
    }

    /// The result of an operation that polynomials cannot express.
    fn opaque(
        &mut self,
        operator: &'a str,
        left: &Poly,
        right: &Poly,
        text: &Option<Rc<str>>,
    ) -> Poly {
        let key = Key::Operation(operator, left.clone(), right.clone());
        if let Some(known) = self.interned.get(&key) {
            return known.clone();
        }
        let atoms = &mut self.effects.atoms;
        let is_fixed = atoms.is_fixed(left) && atoms.is_fixed(right);
        let value = atoms.evaluated(left).constant().zip(atoms.evaluated(right).constant());
        let atom = atoms.fresh(if is_fixed { Variation::Fixed } else { Variation::Computed });
        atoms.change(atom).text = text.as_ref().filter(|_| is_fixed).map(|text| tight(text).into());
        atoms.change(atom).value = value.and_then(|(left, right)| fold(operator, left, right));
        self.interned.insert(key, atom.into());
        atom.into()
    }

    fn bounded(&mut self, number: Poly, low: &Poly, high: &Poly) -> Poly {
        if let Some(atom) = number.as_atom() {
            super::value::add_all(
                &mut self.effects.atoms.change(atom).bounds,
                [&number - low, high - &number],
            );
        }
        number
    }

    fn quotient(
        &mut self,
        left: &Poly,
        right: &Poly,
        text: &Option<Rc<str>>,
        is_natural: bool,
    ) -> Poly {
        if let Some(exact) =
            left.divided_by(right).filter(|_| right.constant().is_some() || left.has(ITERATION))
        {
            return exact;
        }
        let quotient = self.opaque("/", left, right, text);
        if let Some(atom) = quotient.as_atom().filter(|_| is_natural) {
            let rest = left - &(&quotient * right);
            super::value::add_all(
                &mut self.effects.atoms.change(atom).bounds,
                [quotient.clone(), &(right - &rest) + -1, rest],
            );
        }
        quotient
    }

    /// `node` has the type of the result.
    pub fn arithmetic(
        &mut self,
        operator: &'a str,
        left: &Value<'a>,
        right: &Value<'a>,
        node: Node<'a>,
    ) -> Value<'a> {
        let may_trap = ["/", "%"].contains(&operator)
            && node.shape() != Shape::Float
            && right.number.as_ref().and_then(Poly::constant).is_none_or(|by| by == 0);
        let texts =
            left.text.as_ref().zip(right.text.as_ref()).filter(|_| operator != "?" && !may_trap);
        let text = texts.and_then(|(left, right)| {
            spelled(format!("{} {operator} {}", tight(left), tight(right)))
        });
        let number = match (&left.number, &right.number) {
            _ if node.shape() == Shape::Float || operator == "?" => None,
            (None, None) => None,
            _ => {
                let (a, b) = (self.number(left), self.number(right));
                let is_natural = || {
                    node.is_rust()
                        || is_unsigned(node)
                        || self.effects.atoms.proves(&a, &self.state.facts)
                };
                let power = b
                    .constant()
                    .filter(|bits| (0..30).contains(bits))
                    .map(|bits| Poly::from(1 << bits));
                let folded = a.constant().zip(b.constant()).and_then(|(a, b)| fold(operator, a, b));
                Some(match (operator, power) {
                    _ if let Some(value) = folded => value.into(),
                    ("+", _) => &a + &b,
                    ("-", _) => &a - &b,
                    ("*", _) => &a * &b,
                    ("<<", Some(power)) => &a * &power,
                    (">>", Some(power)) => self.quotient(&a, &power, &text, is_natural()),
                    ("/", _) => self.quotient(&a, &b, &text, is_natural()),
                    ("%", _) if a.has(ITERATION) => {
                        &a - &(&self.quotient(&a, &b, &None, is_natural()) * &b)
                    }
                    ("%", _) if is_natural() => {
                        let rest = self.opaque(operator, &a, &b, &text);
                        self.bounded(rest, &Poly::default(), &(&b + -1))
                    }
                    ("&", _) if b.constant().is_some_and(|mask| mask >= 0) => {
                        let bits = self.opaque(operator, &a, &b, &text);
                        self.bounded(bits, &Poly::default(), &b)
                    }
                    _ => self.opaque(operator, &a, &b, &text),
                })
            }
        };
        let mut value = Value { number: number.filter(Poly::is_small), text, ..Value::default() };
        // An address may be rounded as a number.
        if !node.is_rust() && [left, right].iter().any(|side| !side.targets.is_empty()) {
            let anywhere = self.unknown();
            value.targets =
                [left, right].iter().flat_map(|side| side.shifted(&anywhere).targets).collect();
        }
        value
    }

    /// A value as the C type of `to`.
    pub fn converted(&mut self, mut value: Value<'a>, from: Node<'a>, to: Node<'a>) -> Value<'a> {
        let is_number = matches!(to.shape(), Shape::Integer | Shape::Float);
        let is_same = from.type_name().trim_start_matches("const ")
            == to.type_name().trim_start_matches("const ");
        let is_narrow = to.shape() == Shape::Integer && (1..4).contains(&to.resolved().size);
        if is_number && !is_same {
            let is_small = value
                .number
                .as_ref()
                .and_then(Poly::constant)
                .is_some_and(|number| (0..2).contains(&number));
            let widens = from.shape() == Shape::Integer
                && from.resolved().size <= to.resolved().size
                && !to.type_name().contains("ool");
            value.text = value
                .text
                .and_then(|text| spelled(format!("({}) {}", to.type_name(), tight(&text))));
            if to.shape() == Shape::Float || (is_narrow && !is_small && !widens) {
                value.number = None;
            }
            if from.shape() == Shape::Pointer {
                value = Value::pointer(value.pointees());
            }
        }
        if to.shape() == Shape::Integer && value.number.is_none() {
            let atom = self.effects.atoms.fresh(if value.text.is_some() {
                Variation::Fixed
            } else {
                Variation::Computed
            });
            self.effects.atoms.change(atom).text =
                value.text.as_ref().map(|text| tight(text).into());
            value.number = Some(atom.into());
        }
        value
    }

    /// Rust's `as`.
    pub fn cast(&mut self, value: Value<'a>, to: &'a str) -> Value<'a> {
        let text = value.text.as_ref().and_then(|text| spelled(format!("{} as {to}", tight(text))));
        let is_wide = ["usize", "isize", "u64", "i64", "u32", "i32"].contains(&to);
        let number = value.number.as_ref().map(|number| {
            // Several factors may be fractions.
            let is_whole = !self.effects.atoms.is_fixed(number)
                || number.as_atom().is_some()
                || number.constant().is_some();
            if !(is_wide && is_whole) {
                return self.opaque(to, number, &Poly::default(), &text);
            }
            let bounds = self.state.facts.iter().filter_map(|fact| match fact {
                super::Fact::NotNegative(bound) if number.atoms().any(|atom| bound.has(atom)) => {
                    Some(bound)
                }
                _ => None,
            });
            for atom in bounds.chain([number]).flat_map(Poly::atoms).filter(|_| to == "usize") {
                self.effects.atoms.change(atom).needs_cast = true;
            }
            number.clone()
        });
        Value { number, text, ..Value::default() }
    }
}

fn fold(operator: &str, left: i64, right: i64) -> Option<i64> {
    Some(match operator {
        "/" => left.checked_div(right)?,
        "%" => left.checked_rem(right)?,
        "&" => left & right,
        "|" => left | right,
        "==" => (left == right).into(),
        "!=" => (left != right).into(),
        // The comparison may be unsigned.
        _ if left < 0 || right < 0 => return None,
        ">>" => left.checked_shr(right.try_into().ok()?)?,
        "<" => (left < right).into(),
        "<=" => (left <= right).into(),
        ">" => (left > right).into(),
        ">=" => (left >= right).into(),
        _ => return None,
    })
}
