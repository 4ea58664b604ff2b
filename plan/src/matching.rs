//! Finds the access in the source that each traced conflict is about.
//!
//! The address tells the variable, if it is in one. The instruction's call stack tells the
//! expression, and so the access path.

use advisor_source::effects::{Access, Mode, Root};
use advisor_source::tree::{Kind, Node, Shape};
use rustc_hash::FxHashMap;

use crate::evidence::{Conflict, End, Frames, Memory};
use crate::{Analysis, Object};

/// An index into the accesses.
pub(crate) type Match = usize;

/// The expression whose instructions make this access.
fn cause(node: Node<'_>) -> Node<'_> {
    let acts = |outer: &Node| {
        matches!(
            outer.kind(),
            Kind::Assign | Kind::Call | Kind::MethodCall | Kind::Macro | Kind::Binary
        )
    };
    let mut around = node.ancestors().take_while(|outer| {
        !matches!(outer.kind(), Kind::Block | Kind::Loop(_) | Kind::Closure { .. })
    });
    around.find(acts).unwrap_or(node)
}

fn statement<'a>(access: &Access<'a>) -> Node<'a> {
    access.update.as_ref().map_or(cause(access.at.node), |update| update.statement)
}

/// For each line of any file, the accesses whose statements touch it. A large loop has as many
/// conflicts as accesses, so a search through all of them would take quadratic time.
pub(crate) fn by_line(accesses: &[Access]) -> FxHashMap<u32, Vec<Match>> {
    let mut lines: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (at, access) in accesses.iter().enumerate() {
        let positions = statement(access).positions();
        for line in positions.start.line..=positions.end.line {
            lines.entry(line).or_default().push(at);
        }
    }
    lines
}

impl<'a> Analysis<'a> {
    /// How well an access fits an instruction's stack: by the calls that agree, and then by column.
    pub(crate) fn fit(
        &self,
        access: &Access<'a>,
        frames: &Frames,
    ) -> Option<(usize, bool, bool, std::cmp::Reverse<usize>)> {
        let is_on_line =
            |node: Node<'a>, (file, position): &(std::path::PathBuf, advisor_source::Position)| {
                let lines = node.positions();
                node.file.path() == file
                    && (lines.start.line..=lines.end.line).contains(&position.line)
            };
        let (node, innermost) = (access.at.node, frames.first()?);
        let statement = statement(access);
        // Rust's operators and macros are not followed into, so their use stands for them.
        let depth = frames
            .iter()
            .position(|frame| is_on_line(statement, frame))
            .filter(|&depth| depth == 0 || node.is_rust() || node.shape() == Shape::Record)?;
        let callers = access
            .at
            .stack()
            .skip(1)
            .filter(|&call| frames[depth + 1..].iter().any(|frame| is_on_line(call, frame)))
            .count();
        let strays = access.at.stack().count() - 1 - callers;
        let holds = |node: Node| node.positions().contains(&innermost.1);
        Some((
            usize::from(depth == 0) * 64 + 32_usize.saturating_sub(strays),
            holds(statement),
            holds(node),
            std::cmp::Reverse(statement.span().len()),
        ))
    }

    fn best(&self, end: &End, is_eligible: impl Fn(&Access<'a>) -> bool) -> Option<Match> {
        let near = end.frames.iter().filter_map(|(_, position)| self.by_line.get(&position.line));
        let near = near.flatten().map(|&at| (at, &self.effects.accesses[at]));
        let candidates = near.filter(|(_, access)| is_eligible(access));
        let fits = candidates.filter_map(|(at, access)| {
            Some((self.fit(access, &end.frames)?, access.mode.writes(), std::cmp::Reverse(at)))
        });
        fits.max_by_key(|&((calls, in_statement, in_node, length), is_sure, at)| {
            (calls, is_sure, in_statement, length, in_node, at)
        })
        .map(|(.., at)| at.0)
    }

    pub(crate) fn matching(&self, conflict: &Conflict) -> Option<Match> {
        let accesses = &self.effects.accesses;
        let name = match &conflict.memory {
            Memory::Variable(name) => {
                name.split('.').next().and_then(|path| path.rsplit("::").next())
            }
            Memory::Frame if self.is_tasks_own(conflict) => return None,
            Memory::Other | Memory::OpenFile(_) | Memory::Frame => None,
            Memory::Output(_) | Memory::LibraryState(_) => return None,
        };
        let is_direct = |access: &Access| {
            access.path.block().is_empty()
                && matches!(access.path.root, Root::Variable(_) | Root::Global(_))
        };
        // Clang names a function's `static` after the function.
        let is_static = |access: &Access| matches!((&conflict.memory, access.path.root), (Memory::Variable(name), Root::Global(_)) if name.split('.').nth(1) == Some(access.path.variable()));
        let is_named = |access: &Access| {
            (Some(access.path.variable()) == name || is_static(access)) && is_direct(access)
        };
        // A number that has a variable to itself is not on the heap, or in another variable.
        let is_elsewhere = |access: &Access| {
            let is_plain = access.path.origin.is_some_and(|origin| {
                matches!(
                    origin.shape(),
                    Shape::Integer | Shape::Float | Shape::Pointer | Shape::Array
                )
            });
            is_direct(access)
                && is_plain
                && !is_named(access)
                && conflict.memory != Memory::Frame
                && (name.is_some()
                    || access.path.origin.is_none_or(|origin| origin.local().is_some()))
        };
        let writes = |access: &Access| access.mode != Mode::Read;
        let [source, sink] = conflict.ends();
        let by_ends = |wanted: bool, is_eligible: &dyn Fn(&Access<'a>) -> bool| {
            [sink, source]
                .into_iter()
                .filter(|(_, writes)| *writes == wanted)
                .find_map(|(end, _)| self.best(end, is_eligible))
        };
        let is_written = |access: &Access<'a>| {
            accesses.iter().any(|other| writes(other) && other.path.meets(&access.path))
        };
        by_ends(true, &|access| writes(access) && is_named(access))
            .or_else(|| accesses.iter().position(|access| writes(access) && is_named(access)))
            .or_else(|| {
                by_ends(true, &|access| {
                    writes(access) && !is_elsewhere(access) && !self.is_item(access)
                })
            })
            .or_else(|| {
                by_ends(false, &|access| {
                    writes(access) && !is_elsewhere(access) && !self.is_item(access)
                })
            })
            .or_else(|| by_ends(true, &|access| writes(access) && !is_elsewhere(access)))
            .or_else(|| by_ends(false, &|access| is_written(access) && !is_elsewhere(access)))
    }

    /// Whether a conflict is only about the stack slot of a variable that each task declares.
    pub(crate) fn is_tasks_own(&self, conflict: &Conflict) -> bool {
        let written = |(file, position): &(std::path::PathBuf, advisor_source::Position)| {
            let near = self.index.file(file)?.nodes_near(*position);
            let target = near
                .into_iter()
                .find(|node| matches!(node.kind(), Kind::Assign | Kind::Declare))?
                .child(0)?;
            let binding = if target.kind() == Kind::Name { target.local()? } else { target };
            Some(
                matches!(binding.kind(), Kind::Binding(_))
                    && binding.shape() != Shape::Reference
                    && self.code.owns(binding),
            )
        };
        conflict.memory == Memory::Frame
            && conflict.writer().library.is_empty()
            && self
                .best(conflict.writer(), |access| {
                    access.mode != Mode::Read && !access.path.steps.is_empty()
                })
                .is_none()
            && conflict.writer().frames.first().and_then(written) == Some(true)
    }

    /// The traced conflicts that are about an object.
    pub(crate) fn conflicts_on(&self, object: &Object<'a>) -> Vec<&'a Conflict> {
        let is_ours = |found: &Option<Match>| found.is_some_and(|at| self.is_about(at, object));
        self.evidence
            .conflicts
            .iter()
            .zip(&self.matches)
            .filter(|(conflict, found)| is_ours(found) && !self.is_settled(conflict))
            .map(|(conflict, _)| conflict)
            .collect()
    }

    pub(crate) fn is_about(&self, found: Match, object: &Object<'a>) -> bool {
        let access = &self.effects.accesses[found];
        object.path.meets(&access.path)
            && (access.mode == Mode::Read
                || object.path.leads_to(&access.path)
                || object
                    .writes()
                    .any(|write| write.mode.writes() && write.path.has_same_outline(&access.path)))
    }

    pub(crate) fn unmatched_name(&self, conflict: &Conflict) -> String {
        let written = || {
            let (file, position) = conflict.writer().frames.first()?;
            let near = self.index.file(file)?.nodes_near(*position);
            let statement = near.into_iter().find(|node| {
                matches!(node.kind(), Kind::Assign | Kind::Call | Kind::MethodCall | Kind::Macro)
            })?;
            Some(
                statement
                    .children()
                    .find_map(Node::root)
                    .map_or_else(|| statement.name().to_owned(), Node::variable_name),
            )
        };
        match &conflict.memory {
            Memory::Variable(name)
            | Memory::Output(name)
            | Memory::LibraryState(name)
            | Memory::OpenFile(name) => name.rsplit("::").next().unwrap_or(name).to_owned(),
            Memory::Other if self.library_remedy(conflict).is_some() => {
                conflict.writer().library.last().cloned().unwrap_or_default()
            }
            Memory::Other | Memory::Frame => {
                written().filter(|name| !name.is_empty()).unwrap_or_else(|| "(unnamed)".into())
            }
        }
    }
}
