//! The parallel iterator that gives the same items as a serial one.

use advisor_source::tree::{Kind, Node};

/// Methods that start an iterator, and that rayon has with `par_` before their names.
#[rustfmt::skip]
const SOURCES: &[&str] = &[
    "iter", "iter_mut", "chunks", "chunks_mut", "chunks_exact", "chunks_exact_mut", "rchunks", "rchunks_mut",
    "windows", "lines", "chars", "char_indices", "bytes", "split", "split_whitespace", "split_ascii_whitespace",
];
#[rustfmt::skip]
const SAME_ADAPTORS: &[&str] = &[
    "chain", "cloned", "copied", "enumerate", "filter", "filter_map", "inspect", "map", "rev", "skip", "step_by",
    "take", "zip",
];

/// `node` as the receiver of a method.
pub(super) fn receiver(node: Node) -> String {
    let is_tight = matches!(
        node.kind(),
        Kind::Name
            | Kind::Field
            | Kind::Index
            | Kind::Call
            | Kind::MethodCall
            | Kind::Macro
            | Kind::Aggregate
            | Kind::Literal
            | Kind::Try
    );
    let is_enclosed =
        node.starts_with("(") && node.child(0).is_some_and(|first| first.start() > node.start());
    if is_tight || is_enclosed { node.text() } else { format!("({})", node.text()) }
}

/// `node` as an operand of `+` or `..`.
pub(super) fn operand(node: Node) -> String {
    let is_arithmetic = node.kind() == Kind::Binary && ["+", "-", "*", "/"].contains(&node.name());
    if is_arithmetic { node.text() } else { receiver(node) }
}

/// The text of a method call after its receiver, with another name for the method.
pub(super) fn renamed_call(call: Node, name: &str) -> Option<String> {
    Some(call.file.text(call.child(0)?.end()..call.end()).replacen(call.name(), name, 1))
}

pub(super) fn gathered(items: Node) -> String {
    let is_iterator = matches!(items.kind(), Kind::MethodCall | Kind::Range);
    format!(
        "{}{}.collect::<Vec<_>>().into_par_iter()",
        receiver(items),
        if is_iterator { "" } else { ".into_iter()" }
    )
}

/// The iterator that `items` starts from, if a `let` names that for this use alone.
pub(super) fn named_source(items: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    let mention = items.root()?;
    let binding = mention.local()?;
    let declare = binding.parent().filter(|declare| {
        ["let", "cfg"].contains(&declare.name())
            && declare.file.text(binding.end()..declare.end()).trim_start().starts_with('=')
    })?;
    let value = declare.initialiser().filter(|value| {
        value.kind() == Kind::MethodCall
            && [SOURCES, SAME_ADAPTORS].concat().contains(&value.name())
    })?;
    (binding.callable()?.mentions(binding).count() == 1).then_some((mention, value))
}

/// `finish` may add to, or replace, the text of any iterator on the way.
pub(super) fn parallel<'a>(
    items: Node<'a>,
    finish: &dyn Fn(Node<'a>, Option<String>) -> Option<String>,
) -> Option<String> {
    let convert = || match (items.kind(), items.name()) {
        (Kind::AddressOf { mutable }, _) => Some(
            receiver(items.child(0)?) + if mutable { ".par_iter_mut()" } else { ".par_iter()" },
        ),
        (Kind::MethodCall, _)
            if items.starts_with("(") && items.child(0)?.start() > items.start() =>
        {
            None
        }
        (Kind::MethodCall, "into_iter") => {
            Some(items.child(0)?.text() + &renamed_call(items, "into_par_iter")?)
        }
        (Kind::MethodCall, name) if SOURCES.contains(&name) => {
            Some(items.child(0)?.text() + &renamed_call(items, &format!("par_{name}"))?)
        }
        (Kind::MethodCall, name @ ("zip" | "chain")) => {
            let (other, call) = (items.child(1)?, renamed_call(items, name)?);
            let is_collection = other.kind() != Kind::MethodCall;
            let argument =
                if is_collection { other.text() } else { parallel(other, &|_, text| text)? };
            Some(parallel(items.child(0)?, finish)? + &call.replacen(&other.text(), &argument, 1))
        }
        (Kind::MethodCall, name @ ("flat_map" | "flatten")) => Some(
            parallel(items.child(0)?, finish)? + &renamed_call(items, &format!("{name}_iter"))?,
        ),
        (Kind::MethodCall, name) if SAME_ADAPTORS.contains(&name) => {
            Some(parallel(items.child(0)?, finish)? + &renamed_call(items, name)?)
        }
        (Kind::MethodCall, "keys" | "values" | "values_mut" | "drain") => Some(gathered(items)),
        _ => Some(receiver(items) + ".into_par_iter()"),
    };
    finish(items, convert())
}
