//! What a Rust iterator carries from one item to the next, where no trace can see it.

use advisor_results::dependencies::Cure;
use advisor_source::tree::{Kind, Node};
use advisor_source::{Chain, Change, Operator, operator_named, redefines};

use crate::Analysis;
use crate::remedies::combination;

/// Iterators that rayon can split, by the start of their full names.
const SPLITTABLE: &[&str] = &[
    "core::ops::range::",
    "core::range::",
    "core::slice::iter::Iter",
    "core::slice::iter::Chunks",
    "core::slice::iter::RChunks",
    "core::slice::iter::Windows",
    "core::array::iter::",
    "core::option::",
    "core::str::iter::Bytes",
    "core::str::iter::Char",
    "core::iter::sources::once::",
    "core::iter::sources::repeat::",
    "core::iter::sources::repeat_n::",
    "alloc::vec::into_iter::",
    "alloc::vec::drain::",
    "alloc::collections::vec_deque::",
    "alloc::collections::btree::",
    "std::collections::hash::",
    "hashbrown::",
    "indexmap::",
    "ndarray::iterators::",
];
/// Adaptors that treat each item by itself, and of them those that change the number of items.
const ITEMWISE: &[&str] = &[
    "Map",
    "Cloned",
    "Copied",
    "Inspect",
    "Rev",
    "Fuse",
    "Chain",
    "Filter",
    "FilterMap",
    "FlatMap",
    "Flatten",
];
const UNEVEN: &[&str] = &["::Filter<", "::FilterMap<", "::FlatMap<", "::Flatten<"];
/// Adaptors that go by an item's number.
const NUMBERING: &[&str] = &["Enumerate", "Zip", "Take", "Skip", "StepBy"];

/// The state that `fold`, `reduce` or `scan` hands from each item to the next.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Accumulator {
    pub variable: String,
    pub line: u32,
    /// How parts of it could be combined; `None` if they could not.
    pub operator: Option<Operator>,
}

/// A type's name and its generic arguments.
fn generics(name: &str) -> (&str, Vec<&str>) {
    let Some((head, rest)) = name.split_once('<') else { return (name, Vec::new()) };
    let mut depth = 0;
    let arguments = rest.split(|c| {
        depth += i32::from(matches!(c, '<' | '(' | '[')) - i32::from(matches!(c, '>' | ')' | ']'));
        (c == ',' && depth == 0) || depth < 0
    });
    (head, arguments.map(str::trim).collect())
}

pub(crate) fn is_splittable(type_name: &str) -> bool {
    let (head, arguments) = generics(type_name.trim_start_matches("&mut "));
    let Some((_, adaptor)) =
        head.strip_prefix("core::iter::adapters::").and_then(|name| name.rsplit_once("::"))
    else {
        return head == "__advisor::Tasks"
            || SPLITTABLE.iter().any(|start| head.starts_with(start));
    };
    let inner =
        &arguments[..arguments.len().min(if ["Zip", "Chain"].contains(&adaptor) { 2 } else { 1 })];
    let is_even = |inner: &&str| !UNEVEN.iter().any(|uneven| inner.contains(uneven));
    // After the tasks begin, these are judged from the source instead.
    let is_in_task = type_name.contains("__advisor::Tasks")
        && ["Scan", "TakeWhile", "MapWhile"].contains(&adaptor);
    inner.iter().copied().all(is_splittable)
        && (is_in_task
            || ITEMWISE.contains(&adaptor)
            || (NUMBERING.contains(&adaptor) && inner.iter().all(is_even)))
}

/// Whether `result` treats the parameters of `closure` alike. Both become partial results in a
/// parallel `reduce`, so `a - b` and `a + b * b` will not do.
fn is_symmetric<'a>(closure: Node<'a>, result: Node<'a>) -> bool {
    let result = if result.name() == "%" { result.child(0).unwrap_or(result) } else { result };
    let is_parameter = |node: Node<'a>| {
        node.kind() == Kind::Name && node.local().and_then(Node::callable) == Some(closure)
    };
    let operands: Vec<_> = match (result.kind(), result.child(0)) {
        (Kind::If, Some(test)) => {
            test.children().chain(result.children().skip(1).map(Node::unbraced)).collect()
        }
        _ => result.children().collect(),
    };
    result.name() != "-"
        && !result.name().ends_with("sub")
        && operands.into_iter().all(is_parameter)
}

/// How the closure of a `fold` combines `state`, if it does nothing else with it.
fn folding_operator<'a>(closure: Node<'a>, state: Node<'a>, index: usize) -> Option<Operator> {
    let mut result = closure.last_child()?;
    while result.kind() == Kind::Block {
        result = result.last_child()?;
    }
    let result = if result.name() == "tuple" { result.child(index)? } else { result };
    if closure.parent().is_some_and(|call| call.name() == "reduce")
        && !is_symmetric(closure, result)
    {
        return None;
    }
    let mentions: Vec<_> = closure.mentions(state).collect();
    let mut parts: Vec<_> = mentions
        .iter()
        .filter_map(|mention| mention.place().update())
        .map(|update| (update.change, update.own))
        .collect();
    let returned = mentions.iter().find_map(|&mention| result.combines(mention));
    parts.extend(returned.map(|(operator, own)| (Change::Combine(operator), own)));
    let is_explained = |mention: &Node<'a>| {
        *mention == result || parts.iter().any(|(_, own)| own.contains(&mention.place().whole))
    };
    match parts.first()?.0 {
        first @ Change::Combine(operator)
            if parts.iter().all(|(change, _)| *change == first)
                && mentions.iter().all(is_explained)
                && !closure.file.nodes().any(|function| redefines(function, operator)) =>
        {
            Some(operator)
        }
        _ => None,
    }
}

impl Accumulator {
    pub fn cure(&self) -> Cure {
        self.operator.map_or(Cure::Recurrence, |operator| Cure::Reduction(combination(operator)))
    }
}

impl Analysis<'_> {
    pub fn accumulators(&self) -> Vec<Accumulator> {
        let Some(chain) = Chain::ending_at(self.code.node) else { return Vec::new() };
        let carries =
            |call: &Node| ["fold", "rfold", "try_fold", "reduce", "scan"].contains(&call.name());
        let mut found = Vec::new();
        for call in chain.adaptors().chain([chain.consumer]).filter(carries) {
            let Some(function) = call.last_child() else { continue };
            let state = function.parameters().next().into_iter().flat_map(Node::bindings);
            found.extend(state.enumerate().map(|(index, state)| Accumulator {
                variable: state.name().to_owned(),
                line: state.line(),
                operator:
                    folding_operator(function, state, index).filter(|_| call.name() != "scan"),
            }));
            if function.kind() == Kind::Name {
                let operator = operator_named(function.name())
                    .filter(|_| function.local().is_none() && function.name() != "sub");
                found.push(Accumulator {
                    variable: call.name().to_owned(),
                    line: function.line(),
                    operator,
                });
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::is_splittable;

    #[test]
    fn an_iterator_splits_when_all_its_parts_do() {
        let slice = "core::slice::iter::Iter<'_, (u8, demo::Lines)>";
        let filter =
            format!("core::iter::adapters::filter::Filter<{slice}, demo::main::{{{{closure}}}}>");
        assert!(is_splittable(&format!(
            "core::iter::adapters::zip::Zip<{slice}, core::ops::range::Range<usize>>"
        )));
        assert!(is_splittable(&filter));
        assert!(!is_splittable(&format!("core::iter::adapters::enumerate::Enumerate<{filter}>")));
        assert!(!is_splittable(&format!(
            "core::iter::adapters::zip::Zip<{slice}, std::io::Lines<std::io::StdinLock<'_>>>"
        )));
    }
}
