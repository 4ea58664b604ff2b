//! What a declaration's text tells of a type, and how values of it are combined.

use crate::layout::has_word;
use advisor_source::Operator;
use advisor_source::tree::{Kind, Node};

const FLOATS: [&str; 2] = ["f32", "f64"];
const INTEGERS: [&str; 12] =
    ["usize", "isize", "u128", "i128", "u64", "i64", "u32", "i32", "u16", "i16", "u8", "i8"];

/// The first number type that `text` names, also as a literal's suffix.
pub(super) fn number_type(text: &str) -> Option<&'static str> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    words.into_iter().find_map(|word| {
        let is_named = |name: &&str| {
            word == *name || (word.starts_with(char::is_numeric) && word.ends_with(name))
        };
        FLOATS.into_iter().chain(INTEGERS).find(is_named)
    })
}

/// Whether a declaration is of floating-point numbers, if it shows.
pub(super) fn is_float(declaration: &str) -> Option<bool> {
    let value = declaration
        .split(['=', '[', '('])
        .find(|part| part.trim_start().starts_with(char::is_numeric))
        .and_then(|part| part.split([';', ',']).next());
    number_type(declaration)
        .map(|name| FLOATS.contains(&name))
        .or(value.map(|number| number.contains('.')))
}

/// The width of the floating-point type that a sum declared like this may have.
pub(super) fn float_bits(declaration: &str, near: Node) -> Option<u32> {
    let is_single = number_type(declaration).map_or_else(
        || has_word(&near.ancestors().last().unwrap_or(near).text(), "f32"),
        |name| name == "f32",
    );
    (is_float(declaration) != Some(false)).then_some(if is_single { 32 } else { 64 })
}

/// Whether combining a value with itself changes nothing.
pub(super) fn is_idempotent(operator: Operator) -> bool {
    !matches!(operator, Operator::Sum | Operator::Product | Operator::BitXor)
}

/// Whether `value` makes something empty, or full of numbers that `operator` ignores.
pub(super) fn is_identity(value: Node, operator: Operator) -> bool {
    let all = || value.children().all(|part| is_identity(part, operator));
    match (value.kind(), value.name()) {
        (Kind::Literal, _) => {
            let digits: String =
                value.text().chars().take_while(|c| c.is_numeric() || *c == '.').collect();
            !value.starts_with("0x")
                && digits.parse() == Ok(if operator == Operator::Product { 1.0 } else { 0.0 })
        }
        (Kind::Macro, "vec") if value.text().contains(';') => {
            value.child(0).is_some_and(|element| is_identity(element, operator))
        }
        (Kind::Aggregate, _) | (Kind::Macro, "vec") => all(),
        (Kind::Call, "new" | "default" | "zero") => operator != Operator::Product && all(),
        (Kind::Name, name) => name == "ZERO" && operator != Operator::Product,
        _ => false,
    }
}

fn symbol(operator: Operator) -> &'static str {
    match operator {
        Operator::Sum => "+",
        Operator::Product => "*",
        Operator::BitAnd | Operator::And => "&",
        Operator::BitOr | Operator::Or => "|",
        Operator::BitXor => "^",
        Operator::Min => "<",
        Operator::Max => ">",
    }
}

/// An expression for the two values combined.
pub(super) fn combined(operator: Operator, left: &str, right: &str, wraps: bool) -> String {
    match operator {
        Operator::Min | Operator::Max => {
            format!("if {right} {} {left} {{ {right} }} else {{ {left} }}", symbol(operator))
        }
        Operator::Sum if wraps => format!("{left}.wrapping_add({right})"),
        Operator::Product if wraps => format!("{left}.wrapping_mul({right})"),
        _ => format!("{left} {} {right}", symbol(operator)),
    }
}

/// A statement that combines `part` into `total`.
pub(super) fn merged(operator: Operator, total: &str, part: &str, wraps: bool) -> String {
    match operator {
        Operator::Min | Operator::Max => {
            format!("if {part} {} {total} {{ {total} = {part}; }}", symbol(operator))
        }
        _ if wraps => {
            format!("{total} = {};", combined(operator, total.trim_start_matches('*'), part, wraps))
        }
        _ => format!("{total} {}= {part};", symbol(operator)),
    }
}
