//! Sorts a region's conflicts into races, doubts, and those that are safe.

use advisor_plan::evidence::Memory;
use advisor_results::Warning;

use crate::conflicts::team::Certainty;
use crate::diagnose::Case;
use crate::diagnose::libraries::{is_no_problem, unknown_library_calls};
use crate::observation::{Conflict, End, MarkPlace, Pairing, TeamTrace};
use crate::openmp::Found;

/// Parts of the names of the compilers' and the libraries' atomic operations and types.
const ATOMIC_WORDS: &[&str] =
    &["atomic_load", "atomic_store", "atomic_flag_", "atomic<", "_Atomic", "__sync_"];

pub type Race<'a> = (&'a Conflict, &'a Pairing);

#[derive(Default)]
pub struct Sorted<'a> {
    pub races: Vec<Race<'a>>,
    /// Each with the loop that it is about.
    pub doubts: Vec<(Option<MarkPlace>, Warning)>,
    /// About the whole region.
    pub blind_spots: Vec<Warning>,
    pub warnings: Vec<Warning>,
}

impl<'a> Case<'a> {
    /// An atomic load or store is an ordinary instruction, which only its source tells apart.
    fn is_spelled_atomic(&self, end: &End) -> bool {
        let has_word = |text: &str| ATOMIC_WORDS.iter().any(|word| text.contains(word));
        end.library_frames().iter().any(|frame| frame.function.contains("atomic"))
            || self.frames(&end.stack).first().is_some_and(|(file, position)| {
                let near = file.nodes_near(*position);
                let is_atomic = |node: &advisor_source::tree::Node| has_word(node.type_name());
                has_word(&file.line(position.line))
                    || near.iter().filter(|node| node.line() == position.line).any(is_atomic)
            })
    }

    fn about(&self, conflict: &Conflict, code: &str, message: String) -> Warning {
        let at = self.access(&conflict.sink.stack).place;
        Warning::new(code, message).at(at.file, at.line)
    }

    /// `unchecked` are the directives in the region whose meaning the trace does not have.
    pub(super) fn sort(&self, team: &'a TeamTrace, unchecked: Vec<&Found>) -> Sorted<'a> {
        let mut sorted = Sorted {
            blind_spots: [self.trace.unobserved.clone(), self.assembly()].concat(),
            ..Sorted::default()
        };
        if !unchecked.is_empty() {
            sorted.blind_spots.extend(unchecked.into_iter().map(|found| {
                let message =
                    format!("the region runs `omp {}`, which Advisor does not check", found.name);
                Warning::new("openmp-construct", message)
                    .at(found.file.display().to_string(), found.line)
            }));
            return sorted;
        }
        if team.has_joined_sections {
            sorted.blind_spots.push(Warning::new("openmp-construct", "there are more sections than threads, and clang's code runs those of one thread as one"));
        }
        let all = || self.trace.conflicts.iter().zip(&team.pairings);
        let has_own_lock = all().any(|(conflict, pairing)| {
            pairing.exchanges && !is_no_problem(conflict) && self.is_by_hand(conflict)
        });
        for (conflict, pairing) in all() {
            let name = || self.written_name(conflict);
            let mut doubt = |code, message| {
                sorted.doubts.push((pairing.in_loop.clone(), self.about(conflict, code, message)))
            };
            if is_no_problem(conflict) || self.is_in_assembly(conflict) {
                let calls = unknown_library_calls(std::slice::from_ref(conflict));
                sorted.doubts.extend(calls.into_iter().map(|call| (pairing.in_loop.clone(), call)));
                continue;
            }
            let is_atomic = [0, 1]
                .map(|at| pairing.is_atomic[at] || self.is_spelled_atomic(conflict.ends()[at].0));
            match (self.memory(conflict), pairing.certainty) {
                (Memory::Output(_), _) => sorted.warnings.push(self.about(conflict, "output-order", "threads print here, which is safe, but in an order that varies; `#pragma omp ordered` keeps the order".into())),
                (Memory::OpenFile(function), _) => doubt("shared-file", format!("threads call `{function}` on one open file, which may or may not depend on their order")),
                _ if is_atomic == [true; 2] => {}
                (_, Certainty::MayBeOwn) => doubt("own-storage", format!("only tasks of one thread met on `{}`, which may be that thread's own; give a larger input", name())),
                (_, Certainty::MayBeHandedOver) => doubt("hand-over", format!("threads share `{}` with no common lock; a flag may hand it over, which Advisor does not check", name())),
                _ if has_own_lock => doubt("hand-over", format!("threads share `{}`, perhaps under a lock made of atomic operations, which Advisor does not check", name())),
                _ => sorted.races.push((conflict, pairing)),
            }
        }
        sorted
    }

    /// Whether the program's own code, or an atomic type that it uses, makes the access.
    fn is_by_hand(&self, conflict: &Conflict) -> bool {
        conflict
            .writer()
            .library_frames()
            .last()
            .is_none_or(|frame| frame.function.contains("atomic"))
    }
}
