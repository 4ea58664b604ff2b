//! What a call leads to, as far as its own file shows.

use crate::tree::{Kind, Node, Shape};

/// C functions that touch nothing but their arguments, without a final `f` or `l`.
#[rustfmt::skip]
const PURE: &[&str] = &[
    "abs", "acos", "asin", "atan", "atan2", "atof", "atoi", "calloc", "cbrt", "ceil", "copysign", "cos", "cosh",
    "delete", "erf", "erfc", "exp", "exp2", "expm1", "fabs", "floor", "fma", "fmax", "fmin", "fmod", "free",
    "hypot", "labs", "ldexp", "llabs", "log", "log10", "log1p", "log2", "lrint", "lround", "malloc", "memchr",
    "memcmp", "memcpy", "memmove", "memset", "new", "pow", "realloc", "rint", "round", "sin", "sinh", "snprintf",
    "sqrt", "strchr", "strcmp", "strcpy", "strlen", "strncmp", "tan", "tanh", "tolower", "toupper", "trunc",
    "__ctype_b_loc", "advisor_annotate_mark", "usleep", "nanosleep",
];
/// What has an effect in order, even where Rust allows it to be shared.
pub(crate) const ORDERED: &[&str] = &[
    "print",
    "println",
    "eprint",
    "eprintln",
    "lock",
    "send",
    "store",
    "swap",
    "std::printf",
    "std::rand",
    "std::puts",
];

pub(crate) fn is_pure(call: Node) -> bool {
    let name = call.name();
    let is_library = name.starts_with("std::")
        || name.starts_with("__builtin_")
        || call.shape() == Shape::Record && name.starts_with(char::is_uppercase);
    !ORDERED.contains(&name)
        && (is_library
            || PURE.contains(&name)
            || name.strip_suffix(['f', 'l']).is_some_and(|stem| PURE.contains(&stem)))
}

pub(crate) fn definitions(call: Node<'_>) -> Vec<Node<'_>> {
    let is_call = matches!(call.kind(), Kind::Call | Kind::MethodCall);
    let lambda = call
        .child(0)
        .filter(|_| is_call)
        .and_then(Node::local)
        .and_then(Node::parent)
        .and_then(Node::initialiser)
        .filter(|value| value.is_callable());
    let named = call
        .file
        .nodes()
        .take_while(|_| is_call)
        .filter(|node| node.kind() == Kind::Function && node.name() == call.name());
    named.chain(lambda).collect()
}

pub(crate) fn callees_of(code: Node<'_>) -> Vec<Node<'_>> {
    let (mut found, mut next) = (vec![code], 0);
    while let Some(&caller) = found.get(next) {
        for callee in caller.descendants().flat_map(definitions) {
            if !found.contains(&callee) {
                found.push(callee);
            }
        }
        next += 1;
    }
    found.split_off(1)
}

/// Whether running this expression may do more than give a value.
pub(crate) fn has_effect(code: Node<'_>) -> bool {
    let is_local = |store: Node, function: Node| {
        store.child(0).and_then(Node::root).is_some_and(|root| {
            root.local().is_some_and(|bound| {
                let is_borrowed = matches!(bound.shape(), Shape::Pointer | Shape::Reference)
                    || root.is_rust() && root.parameter_index().is_some();
                bound.is_within(function)
                    && (!is_borrowed
                        || store.child(0) == Some(root) && bound.shape() != Shape::Reference)
            })
        })
    };
    [code].into_iter().chain(callees_of(code)).any(|part| {
        part.descendants().any(|node| match node.kind() {
            Kind::Assign => !is_local(node, part),
            Kind::AddressOf { mutable: true } if node.is_rust() => part == code,
            Kind::Call if !node.is_rust() => !is_pure(node) && definitions(node).is_empty(),
            Kind::MethodCall | Kind::Macro => {
                ORDERED.contains(&node.name()) || node.is_statement() && !is_local(node, part)
            }
            _ => false,
        })
    })
}
