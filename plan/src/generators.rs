//! One random generator that all iterations draw from.
//!
//! ```c
//! for (int i = 0; i < n; i++)
//!     hits += trial(&rng);
//! ```
//!
//! With a stream for each item the iterations are independent, and the numbers are others. So this
//! is planned only if the user asks for it.

use advisor_results::advise::{AssumptionKind, Obstacle};
use advisor_source::effects::{Access, Root, Situation, Step};
use advisor_source::tree::{Kind, Node, Shape};

use crate::evidence::Conflict;
use crate::{Analysis, Blocked, Object, Plan};

/// The C library's generators that a stream can stand in for.
const DRAWS: [&str; 4] = ["rand", "random", "drand48", "lrand48"];
/// Those that keep their state where the caller says.
const REENTRANT_DRAWS: [&str; 4] = ["rand_r", "erand48", "nrand48", "jrand48"];
/// No hash or counter is stirred with less.
const LEAST_MULTIPLIER: u64 = 1000;

/// The C library function that draws a number here.
pub fn library_draw<'a>(at: &Situation<'a>) -> Option<&'a str> {
    Some(at.node.name().trim_start_matches("std::")).filter(|name| DRAWS.contains(name))
}

/// Whether it is of a class from `<random>`.
pub fn is_standard_generator(node: Node) -> bool {
    let class = node.type_name().split('<').next().unwrap_or_default();
    class.starts_with("std::") && (class.ends_with("_engine") || class.ends_with("_distribution"))
}

impl Object<'_> {
    /// A generator's valid states are above 0 and below this: its modulus, or what its type or 31 bits hold.
    pub fn state_count(&self) -> u64 {
        let stores = self.writes().filter_map(|write| write.at.node.assignment());
        let moduli = stores.filter_map(|store| {
            let remainder = [store, store.child(1)?].into_iter().find(|part| part.name() == "%")?;
            remainder.child(1)?.constant().filter(|&modulus| modulus > 2)
        });
        let sizes = self.writes().map(|write| write.at.node.resolved().size);
        let bytes = sizes.filter(|&size| size > 0).fold(4, u32::min);
        moduli.fold((1 << (8 * bytes - 1)) - 1, u64::min)
    }
}

impl<'a> Analysis<'a> {
    /// Whether the value that this stores comes from the old state and from constants alone.
    fn is_stirring(&self, write: &Access<'a>, object: &Object<'a>) -> Option<Node<'a>> {
        let statement = write.at.node.assignment()?;
        // Its words may be fields of one struct, or several globals.
        let is_state = |node: Node<'a>| {
            let mut accesses = self.effects.accesses.iter().filter(|access| access.at.node == node);
            accesses.any(|access| {
                let is_beside = access.path.root == object.path.root
                    || matches!(
                        (access.path.root, object.path.root),
                        (Root::Global(_), Root::Global(_))
                    );
                is_beside
                    && access
                        .path
                        .steps
                        .iter()
                        .filter_map(Step::span)
                        .all(|span| span.first.constant().is_some())
            })
        };
        let mut pending = vec![statement];
        let mut seen = Vec::new();
        while let Some(node) = pending.pop() {
            match (node.kind(), node.local()) {
                _ if is_state(node) || node.constant().is_some() || seen.contains(&node) => {}
                (Kind::Name, Some(binding)) if binding.parameter_index().is_none() => {
                    // A variable from around the loop, or its counter, is no constant.
                    (!self.code.node.is_within(binding.function()) || self.code.owns(binding))
                        .then_some(())?;
                    let assigned =
                        binding.function().mentions(binding).filter_map(Node::assignment);
                    pending.extend(assigned.chain(binding.parent()?.initialiser()));
                }
                (Kind::Name, Some(_)) | (Kind::Range, _) => return None,
                (Kind::Name, None) if node.name().chars().any(char::is_lowercase) => {
                    node.type_name().starts_with("const").then_some(())?
                }
                _ => pending.extend(node.children()),
            }
            seen.push(node);
        }
        Some(statement)
    }

    pub(crate) fn is_generator(&self, object: &Object<'a>, conflicts: &[&Conflict]) -> bool {
        let is_library = |write: &Access<'a>| {
            let call = write.at.node.parent().map_or("", Node::name);
            is_standard_generator(write.at.node) || REENTRANT_DRAWS.contains(&call)
        };
        let is_from_crate = !conflicts.is_empty()
            && conflicts.iter().all(|conflict| {
                conflict.writer().passes_through(&["rand_", "rand::", "fastrand::", "oorandom::"])
            });
        if is_from_crate || object.writes().all(is_library) {
            return true;
        }
        let stirs: Option<Vec<_>> = (object.writes())
            .filter(|write| write.mode.writes())
            .map(|write| {
                self.is_stirring(write, object).filter(|_| write.at.node.shape() != Shape::Float)
            })
            .collect();
        let scrambles = |statement: &Node<'a>| {
            let scope =
                statement.callable().filter(|&function| !self.code.node.is_within(function));
            scope.unwrap_or(*statement).descendants().any(|part| {
                ["^", "*", "wrapping_mul"].contains(&part.name())
                    && (part.name() == "^"
                        || part.children().any(|by| {
                            by.kind() == Kind::Name && by.local().is_none()
                                || by.constant().is_some_and(|by| by >= LEAST_MULTIPLIER)
                        }))
            })
        };
        stirs.is_some_and(|stirs| stirs.iter().any(scrambles))
    }
}

impl<'a> Plan<'a, '_> {
    /// Gives each item its own stream of this generator, or says that this would help.
    pub(crate) fn split_generator(
        &mut self,
        name: String,
        at: &Situation<'a>,
    ) -> Result<(), Blocked<'a>> {
        if !self.guidance.splits_generator {
            let obstacle = Obstacle::Generator { variable: name };
            return Err(Blocked { obstacle, at: vec![at.clone()] });
        }
        self.assume(AssumptionKind::OtherNumbers, [name], at.node);
        Ok(())
    }
}
