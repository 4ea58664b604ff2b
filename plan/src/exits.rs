//! Loops that can be left early, as a search is at its first match.
//!
//! ```c
//! for (int i = 0; i < n; i++)
//!     if (matches(i)) { found = i; break; }
//! ```
//!
//! The threads only note the first iteration that would leave. The code that leaves runs once, after
//! the loop. Later iterations have run by then, so nothing may look at what they wrote.

use advisor_results::Language;
use advisor_results::advise::{AssumptionKind, Obstacle};
use advisor_source::effects::{EventKind, Root, Situation};
use advisor_source::tree::{Kind, Node, Shape};

use crate::{Advance, Blocked, Object, Plan, Role};

#[derive(Debug, Clone)]
pub struct Exit<'a> {
    /// The branch that ends in the jump.
    pub branch: Node<'a>,
    pub jump: Node<'a>,
    /// A mention of each of the iteration's variables that the branch uses, but for a counter of C's.
    pub kept: Vec<Node<'a>>,
}

/// One mention of each variable.
pub(crate) fn distinct_variables<'a>(mentions: impl Iterator<Item = Node<'a>>) -> Vec<Node<'a>> {
    mentions.fold(Vec::new(), |mut all: Vec<Node>, mention| {
        if !all.iter().any(|known| known.is_same_variable(mention)) {
            all.push(mention);
        }
        all
    })
}

fn refusal<'a>(jump: Node) -> Blocked<'a> {
    let word = jump.text().split([' ', ';', '(']).next().unwrap_or_default().into();
    Blocked { obstacle: Obstacle::Exit { word, line: jump.line() }, at: Vec::new() }
}

/// The `if`'s branch that can only end in this jump.
fn branch_of<'a>(jump: Node<'a>, site: Node<'a>) -> Option<Node<'a>> {
    let branch = jump
        .parent()
        .filter(|block| block.kind() == Kind::Block && block.last_child() == Some(jump))
        .unwrap_or(jump);
    let jumps = |node: Node| {
        node != jump
            && (site.exits().contains(&node)
                || matches!(node.kind(), Kind::Break | Kind::Continue | Kind::Label)
                    && node.enclosing_loops().next().is_none_or(|inner| !inner.is_within(branch)))
    };
    let is_spelled = ["break", "return", "goto"].iter().any(|word| jump.starts_with(word));
    (is_spelled && branch.parent()?.kind() == Kind::If && !branch.descendants().any(jumps))
        .then_some(branch)
}

impl<'a> Plan<'a, '_> {
    /// Whether this happens in a branch that leaves the loop.
    pub(crate) fn is_leaving(&self, at: &Situation<'a>) -> bool {
        !self.exits.is_empty()
            && self.exits.iter().any(|exit| at.outermost().is_within(exit.branch))
    }

    pub(crate) fn find_exits(&mut self) -> Result<(), Blocked<'a>> {
        let site = self.analysis.code.node;
        // A `throw` is an event, and Rust's `?` can be carried out of the loop.
        for jump in site.exits() {
            let ends_feed = jump.kind() == Kind::Break
                && (jump.name().is_empty() || jump.name() == site.name())
                && self.stages.as_ref().is_some_and(|stages| stages.may_end_at(jump));
            if matches!(jump.kind(), Kind::Try | Kind::Throw) || ends_feed {
                continue;
            }
            let is_divided = matches!(self.advance, Advance::Counted { .. })
                || (site.is_rust() && matches!(self.advance, Advance::Items));
            let branch = branch_of(jump, site)
                .filter(|_| is_divided && self.stages.is_none())
                .ok_or_else(|| refusal(jump))?;
            let is_iterations = |name: &Node<'a>| {
                name.local().is_some_and(|binding| {
                    self.analysis.code.owns(binding) && !binding.is_within(branch)
                })
            };
            let kept = distinct_variables(branch.descendants().filter(is_iterations));
            self.exits.push(Exit { branch, jump, kept });
        }
        Ok(())
    }

    pub(crate) fn account_for_exits(&mut self) -> Result<(), Blocked<'a>> {
        let analysis = self.analysis;
        for at in 0..self.exits.len() {
            let Exit { branch, jump, .. } = self.exits[at];
            let is_in_branch = |at: &Situation<'a>| at.outermost().is_within(branch);
            let used: Vec<_> =
                analysis.effects.accesses.iter().filter(|used| is_in_branch(&used.at)).collect();
            // A temporary from outside the loop is kept like one of the iteration's own.
            let temporaries = self.objects.iter().filter(|object| {
                matches!(object.role, Role::Scratch { keeps_last: false, .. })
                    && object.is_variable()
                    && used.iter().any(|used| used.path.meets(&object.path))
            });
            let temporaries: Vec<_> = temporaries.filter_map(Object::mention).collect();
            let is_kept =
                |name: &Node<'a>| temporaries.iter().any(|known| known.is_same_variable(*name));
            let is_seen = |object: &&Object<'a>| match object.role {
                Role::Read | Role::Counter => false,
                Role::Scratch { keeps_last: false, .. } => used.iter().any(|used| {
                    used.path.meets(&object.path)
                        && !(object.is_variable()
                            && !used.mode.writes()
                            && used.path.origin.is_some_and(|name| name.is_within(branch)))
                }),
                _ => {
                    jump.kind() != Kind::Return
                        || !ends_with_function(object)
                        || used.iter().any(|used| used.path.root == object.path.root)
                }
            };
            let seen: Vec<_> = self.objects.iter().filter(is_seen).map(Object::text).collect();
            // A second counter would end as if every iteration had run, also on one thread.
            let mut visible = self.objects.iter().filter(is_seen);
            let counts_on = visible.any(|object| matches!(object.role, Role::Induction(_)));
            let kept = distinct_variables(branch.descendants().filter(is_kept));
            self.exits[at].kept.extend(kept);
            let is_number = |name: &Node| {
                name.is_rust()
                    || matches!(name.shape(), Shape::Integer | Shape::Float)
                        && name.local().is_none_or(|binding| binding.shape() != Shape::Reference)
            };
            let is_ordered = !self.in_order.is_empty()
                || self.carries_exception
                || self.objects.iter().any(|object| matches!(object.role, Role::InOrder(_)));
            if is_ordered || counts_on || !self.exits[at].kept.iter().all(is_number) {
                return Err(refusal(jump));
            }
            let ways: Vec<_> = (analysis.effects.events.iter())
                .filter(|event| event.kind == EventKind::Leaves && event.at.node == jump)
                .map(|event| event.at.clone())
                .filter(|way| self.is_possible(way))
                .collect();
            // Under a guard that fails, one thread runs the loop, and stops in time.
            if ways.is_empty() {
                continue;
            }
            // A test before the work says where the data ends, and the work would go past that.
            let bounds_work = analysis.code.nodes().any(|later| {
                later.start() >= branch.end()
                    && !self.exits.iter().any(|exit| later.is_within(exit.branch))
                    && (later.as_loop().is_some()
                        || matches!(later.kind(), Kind::Call | Kind::MethodCall))
            });
            if (!seen.is_empty() || bounds_work) && !self.trusts(jump.text(), jump) {
                return Err(Blocked { at: ways, ..refusal(jump) });
            }
            self.assume(AssumptionKind::RunsPastExit, [], jump);
        }
        Ok(())
    }
}

/// Whether it is a local that nothing can see once the function has returned.
fn ends_with_function(object: &Object) -> bool {
    let Root::Variable(binding) = object.path.root else { return false };
    let start = binding.parent().and_then(Node::initialiser);
    let lends = |part: Node| {
        let declared = part.local().and_then(Node::parent).map(Node::text).unwrap_or_default();
        part.text().contains("mut") || declared.contains("&mut") || declared.contains("_mut(")
    };
    let is_made_here = start.is_some_and(|start| {
        matches!(start.kind(), Kind::Literal | Kind::Macro | Kind::Aggregate)
            || start.kind() == Kind::Call && !start.children().any(lends)
    });
    // A pointer to it, or its destructor, could show it.
    let is_shown = !binding.is_rust()
        && (binding.function().mentions(binding).any(|mention| {
            let whole = mention.place().whole;
            matches!(whole.kind(), Kind::AddressOf { .. })
                && whole.parent().is_some_and(|outer| outer.kind() != Kind::Call)
        }) || binding.shape() == Shape::Record
            && binding.file.language() == Language::Cpp
            && !binding.type_name().starts_with("std::"));
    object.path.block().is_empty()
        && binding.parameter_index().is_none()
        && binding.callable() == object.first_write().at.outermost().callable()
        && (is_made_here || !binding.is_rust())
        && !is_shown
        && !object.is_unchecked()
}
