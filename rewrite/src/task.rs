//! A loop that is to be rewritten.

use advisor_plan::{Advance, Plan};
use advisor_source::SourceFile;
use advisor_source::tree::{Kind, LoopForm, Node, Storage};

use crate::layout::has_word;
use crate::{Request, Rewrite, Splices};

pub(super) struct Task<'t, 'a> {
    pub plan: &'t Plan<'a, 't>,
    pub node: Node<'a>,
    /// What runs for each item. For a chain or an algorithm, the whole call.
    pub body: Node<'a>,
    /// A mention or the binding of the variable that counts the iterations.
    pub counter: Option<Node<'a>>,
}

/// The binding or mention of a loop's counter, where its header shows one.
pub(super) fn counter_of(node: Node<'_>) -> Option<Node<'_>> {
    let (parts, for_each) = (node.loop_parts(), node.name() == "for_each");
    let first = match parts {
        Some(parts) => node.file.node(parts.init?),
        None => node.last_child().filter(|_| for_each)?.parameters().next()?,
    };
    if parts.is_some_and(|parts| parts.form == LoopForm::Clauses) {
        let declare = if first.name() == "declarations" { first.child(0)? } else { first };
        return declare
            .child(0)
            .filter(|named| matches!(named.kind(), Kind::Name | Kind::Binding(_)));
    }
    let items = if parts.is_some() { first.initialiser()? } else { node.child(0)? };
    let counts = items.name() == "enumerate"
        || items
            .descendants()
            .any(|part| part.kind() == Kind::Range && part.start() <= items.start() + 1);
    let is_ignored = first.text().trim_start_matches('(').starts_with("_,");
    first.bindings().next().filter(|_| counts && !is_ignored)
}

impl<'t, 'a> Task<'t, 'a> {
    pub fn new(plan: &'t Plan<'a, 't>) -> Self {
        let code = &plan.analysis.code;
        Self {
            plan,
            node: code.node,
            body: code.body().unwrap_or(code.node),
            counter: counter_of(code.node)
                .or(plan.counted_while().map(|count| count.stride.variable)),
        }
    }

    pub fn file(&self) -> &'a SourceFile {
        self.node.file
    }

    /// Whether `mention` is of a variable that each iteration has for itself.
    pub fn owns(&self, mention: Node<'a>) -> bool {
        mention.local().is_some_and(|binding| binding.is_within(self.node))
            || self.counter.is_some_and(|counter| mention.names(counter))
            || self
                .plan
                .stages
                .iter()
                .flat_map(|stages| &stages.handed)
                .any(|&name| mention.names(name))
    }

    pub fn has_sequential_items(&self) -> bool {
        matches!(self.plan.advance, Advance::Sequential(_))
    }

    /// The statements that end an iteration early.
    pub fn skips(&self) -> Vec<Node<'a>> {
        let returns =
            |node: &Node<'a>| node.kind() == Kind::Return && node.callable() == self.body.parent();
        let all = if self.node.loop_parts().is_some() {
            self.node.skips()
        } else {
            self.body.descendants().filter(returns).collect()
        };
        all.into_iter().filter(|skip| !self.is_excluded(*skip)).collect()
    }

    /// Whether this code of a Rust loop is no part of its tasks: it runs in order, or a guard rules it out.
    pub fn is_excluded(&self, node: Node<'a>) -> bool {
        let branches = self.plan.exits.iter().map(|exit| &exit.branch).chain(&self.plan.excluded);
        self.node.is_rust()
            && (branches.into_iter().any(|&branch| node.is_within(branch))
                || self.plan.stages.as_ref().is_some_and(|stages| !stages.works(node)))
    }

    /// A rewrite of the loop's own file, with what the plan rests on.
    pub fn rewrite(&self, form: String, splices: Splices) -> Rewrite {
        let (guards, assumptions) = (self.plan.guards.clone(), self.plan.assumptions.clone());
        let splices = [(self.file().path().to_owned(), splices)].into();
        Rewrite {
            form,
            approach: 0,
            reordered_bits: None,
            guards,
            assumptions,
            interface_changes: Vec::new(),
            type_edits: Default::default(),
            splices,
        }
    }

    /// A name like `wish` that nothing near the loop has.
    pub fn fresh(&self, wish: &str, request: Request, own: &Splices) -> String {
        let is_declared = |name: &str| {
            self.node.function().descendants().any(|node| {
                matches!(
                    node.kind(),
                    Kind::Name | Kind::Call | Kind::Binding(Storage::Local { .. })
                ) && node.name() == name
                    && node.text() == name
            }) || (has_word(&self.node.text(), name)
                && self
                    .node
                    .descendants()
                    .any(|node| node.kind() == Kind::Call && node.name() == name))
        };
        let is_taken = |name: &String| {
            is_declared(name)
                || own.mentions(name)
                || (!self.node.is_rust()
                    && request
                        .beside
                        .iter()
                        .any(|other| other.splices.values().any(|splices| splices.mentions(name))))
        };
        let numbered = (2..).map(|number| format!("{wish}{number}"));
        [wish.to_owned()]
            .into_iter()
            .chain(numbered)
            .find(|name| !is_taken(name))
            .unwrap_or_default()
    }
}
