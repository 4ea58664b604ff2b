//! Judges each use of a lock, an atomic, a channel or standard output by the items of a parallel call.

use advisor_results::dependencies::Cure;
use advisor_source::tree::{Kind, Node};
use advisor_source::{Change, Operator};

use super::calls::ParallelCall;

const ORDERINGS: &[&str] = &["Relaxed", "Acquire", "Release", "AcqRel", "SeqCst"];
const READERS: &[&str] =
    &["len", "get", "contains", "contains_key", "is_empty", "iter", "clone", "first", "last"];
/// What is done with all the items afterwards, where their order does not matter to it.
const BLIND_TO_ORDER: &[&str] = &[
    "sum",
    "product",
    "len",
    "count",
    "max",
    "min",
    "HashSet",
    "HashMap",
    "BTreeSet",
    "BTreeMap",
    "BinaryHeap",
];
const UNSAFE_WRITES: &[&str] = &["write", "copy", "swap", "replace", "set", "_mut", "store"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sureness {
    /// Every item does what depends on the order.
    Always,
    /// Those that take some branch do.
    Sometimes,
    NotUnderstood,
}

pub struct Finding<'a> {
    pub node: Node<'a>,
    pub variable: String,
    pub cure: Cure,
    pub sureness: Sureness,
}

/// What one use does to what items share.
enum Effect {
    Reads,
    Commutes(Option<Operator>),
    /// It sets the item's own element.
    Own,
    Ordered(Cure),
    Unclear,
}

struct Use<'a> {
    node: Node<'a>,
    /// The mention of the lock, the atomic or the channel.
    shared: Option<Node<'a>>,
    effect: Effect,
}

impl Use<'_> {
    fn variable(&self) -> String {
        self.shared.map_or_else(|| self.node.name().to_owned(), Node::variable_name)
    }
}

fn is_atomic(call: Node) -> bool {
    call.last_child()
        .is_some_and(|order| order.kind() == Kind::Name && ORDERINGS.contains(&order.name()))
}

fn locks(call: Node) -> bool {
    ["lock", "try_lock", "write", "read"].contains(&call.name()) && call.children().len() == 1
}

/// Whether the last subscript on the way to `place` is a parameter of a closure that the chain names.
fn is_items_own(place: Node, call: &ParallelCall) -> bool {
    let subscript = place
        .descendants()
        .find(|part| part.kind() == Kind::Index)
        .and_then(|element| element.child(1));
    let binding = subscript
        .and_then(|subscript| {
            if subscript.kind() == Kind::Cast { subscript.last_child() } else { Some(subscript) }
        })
        .and_then(Node::local);
    let is_direct = call.whole.descendants().all(|link| {
        link.name() != "map" || link.kind() != Kind::MethodCall || !call.start.is_within(link)
    });
    binding.is_some_and(|binding| {
        let owner = binding.callable().filter(|_| binding.parameter_index().is_some());
        let is_counter = call.start.child(0).is_some_and(|items| items.kind() == Kind::Range)
            || call.whole.descendants().any(|link| link.name() == "enumerate");
        is_direct
            && is_counter
            && owner.is_some_and(|owner| call.code[..call.named].contains(&owner))
    })
}

/// Of `mention`, which leads through a lock to what it guards.
fn guarded_effect(mention: Node, call: &ParallelCall) -> Effect {
    let place = mention.place();
    let user = place.whole.parent();
    match place.update().map(|update| (update.change, update.statement.name())) {
        Some((Change::Combine(operator), _)) => Effect::Commutes(Some(operator)),
        Some((Change::Flag | Change::Insert | Change::Witness, _)) => Effect::Commutes(None),
        Some((_, "insert"))
            if user
                .and_then(|insert| insert.child(1))
                .and_then(Node::local)
                .is_some_and(|key| key.parameter_index().is_some()) =>
        {
            Effect::Own
        }
        Some((_, "insert" | "flush")) => Effect::Unclear,
        Some((Change::Append, _)) => Effect::Ordered(Cure::CollectAppends),
        _ if place.is_indexed && is_items_own(place.whole, call) => Effect::Own,
        _ if place.whole.assignment().is_some() && place.is_indexed => Effect::Unclear,
        _ if place.whole.assignment().is_some() => Effect::Ordered(Cure::Recurrence),
        _ if user.is_some_and(|user| user.name() == "drop") => Effect::Own,
        _ if user.is_some_and(|user| {
            user.kind() == Kind::MethodCall
                && ["push", "push_str", "write_all"].contains(&user.name())
        }) =>
        {
            Effect::Ordered(Cure::CollectAppends)
        }
        _ if user
            .is_some_and(|user| user.kind() == Kind::Macro && user.name().starts_with("write")) =>
        {
            Effect::Ordered(Cure::CollectOutput)
        }
        _ if user.is_some_and(|user| {
            matches!(user.kind(), Kind::MethodCall | Kind::Call) && !READERS.contains(&user.name())
        }) =>
        {
            Effect::Unclear
        }
        _ => Effect::Reads,
    }
}

fn lock_uses<'a>(lock: Node<'a>, call: &ParallelCall) -> Vec<Use<'a>> {
    let shared = lock.root();
    let Some(mention) = shared.filter(|mention| lock.is_within(mention.place().whole)) else {
        let effect = match lock.name() {
            "read" => Effect::Reads,
            _ if lock.text().contains("stderr") => Effect::Own,
            _ if lock.text().contains("stdout") => Effect::Ordered(Cure::CollectOutput),
            _ => Effect::Unclear,
        };
        return vec![Use { node: lock, shared, effect }];
    };
    let guard = mention.place().whole.parent().filter(|outer| {
        outer.kind() == Kind::Declare && mention.place().whole.kind() == Kind::MethodCall
    });
    let mentions: Vec<_> = match guard {
        Some(guard) => {
            guard.bindings().flat_map(|binding| guard.function().mentions(binding)).collect()
        }
        None => vec![mention],
    };
    let updates: Vec<_> = mentions.iter().filter_map(|mention| mention.place().update()).collect();
    let is_part = |mention: &Node| {
        updates.iter().any(|update| update.own[1..].contains(&mention.place().whole))
    };
    let judged = mentions.iter().filter(|mention| !is_part(mention)).map(|&node| Use {
        node,
        shared,
        effect: guarded_effect(node, call),
    });
    judged.collect()
}

/// Whether the value only decides what goes to standard error, as a count of progress does.
fn only_reports(value: Node) -> bool {
    let is_report = |node: Node| node.kind() == Kind::Macro && node.name().starts_with("eprint");
    let decides_report = |choice: Node| {
        choice.kind() == Kind::If
            && choice.children().len() == 2
            && choice.child(1).is_some_and(|body| body.children().all(is_report))
    };
    let is_reported = |node: Node| {
        node.ancestors()
            .take_while(|outer| outer.kind() != Kind::Block)
            .any(|outer| is_report(outer) || decides_report(outer))
    };
    let declaration = value
        .ancestors()
        .take_while(|outer| outer.kind() != Kind::Block)
        .find(|outer| outer.kind() == Kind::Declare);
    is_reported(value)
        || declaration.is_some_and(|declare| {
            declare
                .bindings()
                .flat_map(|binding| declare.function().mentions(binding))
                .all(is_reported)
        })
}

fn atomic_effect(operation: Node, call: &ParallelCall) -> Effect {
    let operator = advisor_source::operator_named(operation.name());
    let is_own = operation.child(0).is_some_and(|place| is_items_own(place, call));
    match operation.name() {
        _ if is_own => Effect::Own,
        "load" if only_reports(operation) => Effect::Own,
        "load" => Effect::Reads,
        "store" if operation.child(1).is_some_and(|value| value.kind() == Kind::Literal) => {
            Effect::Commutes(None)
        }
        "store" if operation.child(0).is_some_and(|place| place.kind() == Kind::Index) => {
            Effect::Unclear
        }
        "store" => Effect::Ordered(Cure::Recurrence),
        _ if operator.is_some() && (operation.is_statement() || only_reports(operation)) => {
            Effect::Commutes(operator)
        }
        _ if operator.is_some()
            && !operation
                .ancestors()
                .take_while(|outer| outer.kind() != Kind::Block)
                .any(|outer| outer.kind() == Kind::If) =>
        {
            Effect::Ordered(Cure::Recurrence)
        }
        _ => Effect::Unclear,
    }
}

fn uses_at<'a>(node: Node<'a>, call: &ParallelCall) -> Vec<Use<'a>> {
    let one = |shared, effect| vec![Use { node, shared, effect }];
    match (node.kind(), node.name()) {
        (Kind::Macro, "print" | "println") => one(None, Effect::Ordered(Cure::CollectOutput)),
        (Kind::Call, "stdout") => one(None, Effect::Ordered(Cure::CollectOutput)),
        (Kind::MethodCall, "find_any" | "position_any" | "find_map_any") => {
            one(None, Effect::Unclear)
        }
        (Kind::MethodCall, "send" | "try_send") => {
            one(node.root(), Effect::Ordered(Cure::CollectAppends))
        }
        (Kind::MethodCall, _) if is_atomic(node) => one(node.root(), atomic_effect(node, call)),
        (Kind::MethodCall, _) if locks(node) => lock_uses(node, call),
        _ => Vec::new(),
    }
}

/// The text of the statements after the call that name `shared`, or what they take from it.
fn afterwards(shared: Node, call: &ParallelCall) -> String {
    let (mut names, mut text) = (vec![shared.name()], String::new());
    let later = call.whole.function().descendants().filter(|node| {
        node.start() >= call.whole.end()
            && node.parent().is_some_and(|outer| outer.kind() == Kind::Block)
    });
    for statement in later {
        if statement
            .descendants()
            .any(|part| part.kind() == Kind::Name && names.contains(&part.name()))
        {
            names.extend(statement.bindings().map(Node::name));
            text += &statement.text();
        }
    }
    text
}

fn runs_for_every_item(node: Node, call: &ParallelCall) -> bool {
    let is_filtered = call.whole.descendants().any(|link| {
        link.kind() == Kind::MethodCall
            && link.name().starts_with("filter")
            && call.start.is_within(link)
    });
    let may_leave_before = |code: Node| {
        code.descendants().any(|exit| {
            matches!(exit.kind(), Kind::Return | Kind::Try) && exit.end() <= node.start()
        })
    };
    // The closure of a scope runs once, and only what it spawns is parallel.
    call.start.kind() != Kind::Call
        && !is_filtered
        && call.code[..call.named].iter().any(|&code| {
            node.is_within(code) && !node.is_conditional_in(code) && !may_leave_before(code)
        })
}

/// The surest come first.
pub fn findings<'a>(call: &ParallelCall<'a>) -> Vec<Finding<'a>> {
    let picks_any = Some(call.whole).filter(|link| link.name().ends_with("_any"));
    let nodes = call.code.iter().flat_map(|code| code.descendants()).chain(picks_any);
    let uses: Vec<_> = nodes.flat_map(|node| uses_at(node, call)).collect();
    let judge = |used: &Use<'a>| {
        let variable = used.variable();
        let mut others = uses.iter().filter(|other| other.variable() == variable);
        // What an item declares, or is given, may be its own.
        let is_local = used.shared.and_then(Node::local).is_some_and(|binding| {
            call.code[..call.named].iter().any(|&code| binding.is_within(code))
        });
        let later = used.shared.map(|shared| afterwards(shared, call)).unwrap_or_default();
        let mentions = |names: &[&str]| {
            later.split(|letter: char| !letter.is_alphanumeric()).any(|word| names.contains(&word))
        };
        let (cure, sureness) = match &used.effect {
            Effect::Own => return None,
            Effect::Reads if others.all(|other| !matches!(other.effect, Effect::Commutes(_))) => return None,
            Effect::Commutes(own) if others.all(|other| !matches!(other.effect, Effect::Commutes(theirs) if own.zip(theirs).is_some_and(|(own, theirs)| own != theirs))) => return None,
            Effect::Ordered(Cure::CollectAppends) if mentions(&["sort"]) => return None,
            Effect::Ordered(Cure::CollectAppends) if mentions(BLIND_TO_ORDER) || used.node.name().ends_with("send") => (Cure::CollectAppends, Sureness::Sometimes),
            Effect::Ordered(cure) if !is_local && runs_for_every_item(used.node, call) => (cure.clone(), Sureness::Always),
            Effect::Ordered(cure) => (cure.clone(), Sureness::Sometimes),
            Effect::Reads | Effect::Commutes(_) => (Cure::Recurrence, Sureness::Sometimes),
            Effect::Unclear => (Cure::Recurrence, Sureness::NotUnderstood),
        };
        Some(Finding { node: used.node, variable, cure, sureness })
    };
    let mut findings: Vec<_> = uses.iter().filter_map(judge).collect();
    findings.sort_by_key(|finding| finding.sureness);
    findings
}

pub fn unsafe_writes<'a>(call: &ParallelCall<'a>) -> impl Iterator<Item = Node<'a>> {
    let writes = |part: Node| match part.kind() {
        Kind::Assign => part.child(0).and_then(Node::local).is_none(),
        Kind::AddressOf { mutable } => mutable,
        Kind::Call | Kind::MethodCall => {
            part.kind() == Kind::Call && part.is_statement()
                || UNSAFE_WRITES.iter().any(|word| part.name().contains(word))
        }
        _ => false,
    };
    let blocks = call
        .code
        .iter()
        .flat_map(|code| code.descendants())
        .filter(|node| (node.kind(), node.name()) == (Kind::Block, "unsafe"));
    blocks.filter(move |block| block.descendants().any(writes))
}
