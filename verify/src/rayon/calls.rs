//! Finds the calls that start parallel work, and the code that their items run.

use advisor_source::Index;
use advisor_source::tree::{Kind, Node};

/// Their closures run at the same time.
const FORKS: &[&str] = &[
    "join",
    "join_context",
    "scope",
    "scope_fifo",
    "in_place_scope",
    "spawn",
    "spawn_fifo",
    "broadcast",
];
/// They take a parallel iterator, and run it.
const TAKERS: &[&str] = &["par_extend", "from_par_iter", "zip", "zip_eq", "chain", "interleave"];
/// After one of these, a chain is no parallel iterator any more.
const CONSUMERS: &[&str] = &[
    "all",
    "any",
    "collect",
    "count",
    "find_",
    "for_each",
    "max",
    "min",
    "partition",
    "position_",
    "product",
    "reduce",
    "sum",
    "try_for_each",
    "try_reduce",
    "unzip",
    "par_sort",
    "par_extend",
];

pub struct ParallelCall<'a> {
    /// Such as `par_iter` or `join`.
    pub start: Node<'a>,
    /// Its chain, up to the consumer.
    pub whole: Node<'a>,
    /// The closures and functions that the chain names, then all that those may call.
    pub code: Vec<Node<'a>>,
    /// How many of `code` the chain names.
    pub named: usize,
    /// It leaves its function before it is consumed.
    pub is_handed_on: bool,
}

fn starts_work(node: Node) -> bool {
    match (node.kind(), node.name()) {
        (Kind::MethodCall | Kind::Macro, name) => {
            name != "par_extend" && (name.starts_with("par_") || name == "into_par_iter")
        }
        (Kind::Call, name) => {
            let (path, text) =
                (&node.resolved().symbol, || node.file.text(0..node.file.bytes.len()));
            FORKS.contains(&name)
                && (path.contains("rayon")
                    || path.is_empty()
                        && text()
                            .lines()
                            .any(|line| line.contains("use rayon") && line.contains(name)))
        }
        _ => false,
    }
}

fn consumes(link: Node) -> bool {
    link.kind() == Kind::Call || CONSUMERS.iter().any(|name| link.name().starts_with(name))
}

/// The calls that the items of `value` pass through, and whether the last of them consumes them.
fn links<'a>(value: Node<'a>, found: &mut Vec<Node<'a>>) -> bool {
    let Some(outer) = value.parent() else { return false };
    let is_receiver = outer.kind() == Kind::MethodCall && outer.child(0) == Some(value);
    if is_receiver
        || matches!(outer.kind(), Kind::MethodCall | Kind::Call) && TAKERS.contains(&outer.name())
    {
        found.push(outer);
        return consumes(outer) || links(outer, found);
    }
    match outer.kind() {
        Kind::Block if outer.last_child() == Some(value) => links(outer, found),
        Kind::If | Kind::Arm | Kind::Match => links(outer, found),
        // A closure of `flat_map` hands its items to the chain around it.
        Kind::Closure { .. } => outer.parent().is_some_and(|call| call.name() == "flat_map"),
        Kind::Declare => {
            let mentions: Vec<_> = outer
                .bindings()
                .flat_map(|binding| outer.function().mentions(binding))
                .filter(|mention| mention.start() >= outer.end())
                .collect();
            mentions.into_iter().filter(|&mention| links(mention, found)).count() > 0
        }
        _ => false,
    }
}

/// The closure or the functions that `node` calls or stands for.
fn callees<'a>(node: Node<'a>, index: &'a Index) -> Vec<Node<'a>> {
    match (node.kind(), node.local()) {
        (Kind::Name, Some(binding)) => binding
            .parent()
            .and_then(Node::initialiser)
            .filter(|value| value.is_callable())
            .into_iter()
            .collect(),
        (Kind::Name | Kind::Call | Kind::MethodCall, _) => {
            let owner = node.resolved().symbol.rsplit("::").next().unwrap_or_default();
            let is_other_type = |function: &Node| {
                node.kind() != Kind::MethodCall
                    && owner.starts_with(char::is_uppercase)
                    && owner.len() > 1
                    && owner != "Self"
                    && *function.resolved().symbol != *owner
            };
            let fits = |function: &Node| {
                node.kind() != Kind::MethodCall || function.resolved().has_receiver
            };
            index
                .functions(node.name())
                .filter(|function| fits(function) && !is_other_type(function))
                .collect()
        }
        _ => Vec::new(),
    }
}

fn parallel_call<'a>(start: Node<'a>, index: &'a Index) -> ParallelCall<'a> {
    let mut chain = vec![start];
    let is_consumed = consumes(start) || links(start, &mut chain);
    let arguments = chain
        .iter()
        .flat_map(|link| link.children().skip(usize::from(link.kind() == Kind::MethodCall)));
    let mut code: Vec<_> = arguments
        .flat_map(|argument| match argument.kind() {
            Kind::Closure { .. } => vec![argument],
            Kind::AddressOf { .. } => {
                argument.children().flat_map(|name| callees(name, index)).collect()
            }
            Kind::Name => callees(argument, index),
            _ => Vec::new(),
        })
        .collect();
    let (named, mut next) = (code.len(), 0);
    while let Some(&caller) = code.get(next) {
        for callee in caller.descendants().flat_map(|node| callees(node, index)) {
            if !code.iter().any(|&known| callee.is_within(known)) {
                code.push(callee);
            }
        }
        next += 1;
    }
    let whole = chain.iter().copied().rfind(|&link| start.is_within(link)).unwrap_or(start);
    ParallelCall { start, whole, code, named, is_handed_on: !is_consumed }
}

pub fn all(index: &Index) -> Vec<ParallelCall<'_>> {
    let starts =
        index.files().iter().flat_map(|file| file.nodes()).filter(|&node| starts_work(node));
    // A function of the program's own may have such a name too.
    let mut calls: Vec<_> = starts
        .filter(|start| {
            start.kind() == Kind::Call || index.functions(start.name()).next().is_none()
        })
        .map(|start| parallel_call(start, index))
        .collect();
    // The two sides of a `zip` are one call.
    let mut seen = std::collections::HashSet::new();
    calls.retain(|call| seen.insert(call.whole));
    calls
}
