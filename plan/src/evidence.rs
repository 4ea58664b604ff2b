//! What a trace saw of one site, in terms of the source.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;

use advisor_source::tree::Node;
use advisor_source::{Index, Position};
use rustc_hash::FxHashSet;

#[derive(Debug, Clone, Default)]
pub struct Evidence {
    pub conflicts: Vec<Conflict>,
    pub live_outs: Vec<LiveOut>,
    pub coverage: Coverage,
    /// The full names of the Rust iterators that the site went through.
    pub iterator_types: BTreeSet<String>,
    /// Every task of every instance was traced.
    pub is_whole: bool,
}

/// Places in the user's code, innermost first.
pub type Frames = Vec<(PathBuf, Position)>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    ReadAfterWrite,
    WriteAfterRead,
    WriteAfterWrite,
    /// No conflict, but a use of a location that has one.
    AlsoRead,
    AlsoWritten,
}

/// Which part of a site made an access.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Actor {
    Task,
    /// A loop's header, between two iterations.
    Header,
    /// The site's own code, around its tasks.
    Parent,
}

#[derive(Debug, Clone)]
pub struct End {
    pub frames: Frames,
    /// The library functions between the user's code and the instruction, innermost first.
    pub library: Vec<String>,
    pub actor: Actor,
    /// A read of a value from before the site.
    pub is_exposed: bool,
    pub is_locked: bool,
    /// What the instruction touched when it first ran.
    pub first_address: Option<u64>,
}

/// What the address of a conflict is in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Memory {
    /// A local or a global of this name.
    Variable(String),
    /// Perhaps the frame of the site's function, all of which had to be watched.
    Frame,
    /// The buffer that this function prints to.
    Output(String),
    /// What this function of a library or of the kernel keeps from call to call.
    LibraryState(String),
    /// The position of a file that this function uses.
    OpenFile(String),
    Other,
}

#[derive(Debug, Clone)]
pub struct Conflict {
    pub link: Link,
    pub source: End,
    pub sink: End,
    pub memory: Memory,
}

/// A value that a task wrote, and that was read after the site or may have been.
#[derive(Debug, Clone)]
pub struct LiveOut {
    pub write: Frames,
    pub by_last_task: bool,
    pub was_read: bool,
}

/// An instruction of a function that ran.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instruction {
    pub position: Position,
    /// It stores or calls, so the optimiser cannot run it ahead of its condition.
    pub acts: bool,
    pub has_run: bool,
    /// It is of a call outside the site, which the optimiser may have begun early.
    pub is_beside_site: bool,
}

/// The instructions of each file, in order.
#[derive(Debug, Clone, Default)]
pub struct Coverage(pub BTreeMap<PathBuf, Vec<Instruction>>);

impl Conflict {
    /// Each end, with whether it writes.
    pub fn ends(&self) -> [(&End, bool); 2] {
        let sink_writes = !matches!(self.link, Link::ReadAfterWrite | Link::AlsoRead);
        [(&self.source, self.link != Link::WriteAfterRead), (&self.sink, sink_writes)]
    }

    pub fn writer(&self) -> &End {
        if self.ends()[1].1 { &self.sink } else { &self.source }
    }

    pub fn is_race(&self) -> bool {
        self.link <= Link::WriteAfterWrite
    }
}

impl End {
    pub fn passes_through(&self, parts: &[&str]) -> bool {
        self.library.iter().any(|function| parts.iter().any(|part| function.contains(part)))
    }
}

impl Coverage {
    fn within(&self, node: Node) -> &[Instruction] {
        let Some(all) = self.0.get(node.file.path()) else { return &[] };
        let Range { start, end } = node.positions();
        let from = |position| all.partition_point(|instruction| instruction.position < position);
        &all[from(start)..from(end).max(from(start))]
    }

    /// Whether this code is in a statement or a branch whose instructions show that it did not run.
    pub fn skipped(&self, node: Node) -> bool {
        let is_part = |part: &Node| part.entry().discarded || part.branch_line().is_some();
        let mut parts = [node].into_iter().chain(node.ancestors()).filter(is_part);
        let verdict = parts.find_map(|part| {
            let all = self.within(part);
            let acting = all
                .iter()
                .filter(|instruction| instruction.acts)
                .map(|instruction| instruction.has_run)
                .max();
            let is_idle = !all.is_empty() && all.iter().all(|instruction| !instruction.has_run);
            match acting {
                _ if is_idle => Some(false),
                // The optimiser may run a branch's arithmetic and reads ahead of its test.
                Some(false) if part.branch_line().is_none() => None,
                acting => acting,
            }
        });
        verdict == Some(false)
    }

    /// The functions and closures that ran.
    pub fn functions<'a>(&self, index: &'a Index) -> FxHashSet<Node<'a>> {
        let nodes = self.0.keys().filter_map(|path| index.file(path)).flat_map(|file| file.nodes());
        nodes
            .filter(|node| {
                node.is_callable()
                    && self.within(*node).iter().any(|found| found.has_run && !found.is_beside_site)
            })
            .collect()
    }
}
