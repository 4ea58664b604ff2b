//! What a trace saw, in terms of the source, before any judgement.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use advisor_results::Warning;
use advisor_source::Position;
use serde::{Deserialize, Serialize};

use crate::conflicts::Traffic;
use crate::conflicts::links::{LinkKind, Role};
use crate::conflicts::team::{Certainty, Counts};
use crate::x86_64::Reach;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MarkPlace {
    pub name: String,
    pub file: String,
    pub line: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Position")]
struct StoredPosition {
    line: u32,
    column: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Origin {
    /// Compiled by the user's build.
    User,
    /// A language's standard library, or in a stack a fetched package other than the site's.
    System,
    /// Neither: a library that the build did not compile.
    Foreign,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    pub file: Arc<Path>,
    #[serde(with = "StoredPosition")]
    pub position: Position,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StackFrame {
    pub function: String,
    pub place: Option<Place>,
    pub origin: Origin,
}

/// Innermost first, and at least as far out as the site's function.
pub type Stack = Arc<[StackFrame]>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct End {
    pub stack: Stack,
    pub role: Role,
    /// A read of a value from before the site.
    pub is_exposed: bool,
    pub is_locked: bool,
    /// What this instruction touched when it first ran under this call stack. Absent if its mask
    /// was empty then.
    pub first_address: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Memory {
    /// A local that the site announced.
    Variable(String),
    Static(String),
    /// The static data of a standard library.
    Library,
    /// An open file.
    Kernel,
    /// A file that is opened by its name.
    Path,
    Other,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Conflict {
    pub kind: LinkKind,
    pub source: End,
    pub sink: End,
    pub count: u64,
    pub distance: u32,
    pub example: [u32; 2],
    /// No gap in the trace can explain it away.
    pub is_certain: bool,
    pub memory: Memory,
    /// The library whose private state this is about, if Advisor does not know its workings.
    pub unknown_library: Option<String>,
}

/// A value that a task wrote, and that was read after the site or may have been.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LiveOut {
    pub write: Stack,
    pub by_last_task: bool,
    pub read: Option<Stack>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Misuse {
    MissingSiteEnd(MarkPlace),
    MissingTaskEnd(MarkPlace),
    MissingTaskBegin(MarkPlace),
    DanglingLock(MarkPlace),
    LockOrder([MarkPlace; 2]),
    UnknownFrame(MarkPlace),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Instruction {
    pub place: Place,
    /// Where a function with a site calls it, if it was inlined there.
    pub inlined_at: Option<Place>,
    pub reach: Reach,
    pub has_run: bool,
    /// If it did not run: a test that did, and whose other outcome leads straight to it.
    pub guard: Option<Guard>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Guard {
    /// In the same function as the instruction that it guards.
    #[serde(with = "StoredPosition")]
    pub position: Position,
    /// The test is in a function that was inlined at `position`.
    pub is_in_callee: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct SiteTrace {
    pub place: MarkPlace,
    pub instances: u64,
    pub tasks: u64,
    /// In any one instance.
    pub most_tasks: u64,
    pub conflicts: Vec<Conflict>,
    pub live_outs: Vec<LiveOut>,
    /// The accesses to memory under an observe annotation, with their counts.
    pub watched: Vec<(Stack, u64)>,
    pub misuses: Vec<Misuse>,
    pub early_exits: BTreeMap<u32, u64>,
    pub iterator_types: BTreeSet<String>,
    pub unobserved: Vec<Warning>,
    pub instructions: Vec<Instruction>,
    /// The user's lines that threw a C++ exception.
    pub throws: BTreeSet<Place>,
    pub is_vouched_for: bool,
    pub is_truncated: bool,
    /// A sample skipped some of its tasks or instances, or parts of them.
    pub has_gaps: bool,
    pub traffic: Traffic,
    /// Present for an OpenMP region, whose traces are never stored.
    #[serde(skip)]
    pub team: Option<TeamTrace>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Observation {
    pub sites: Vec<SiteTrace>,
    /// A task that began while no site was open.
    pub orphan_task: Option<MarkPlace>,
    /// The limit after which nothing was traced.
    pub stopped_at: Option<String>,
    /// The trace is a sample, and has left something out.
    pub has_gaps: bool,
    /// Why threads could not be traced.
    pub failures: Vec<String>,
}

impl End {
    /// The frames from the instruction up to the user's code.
    pub fn library_frames(&self) -> &[StackFrame] {
        &self.stack[..self.stack.iter().take_while(|frame| frame.origin != Origin::User).count()]
    }
}

impl Conflict {
    pub fn writer(&self) -> &End {
        if self.kind.sink_writes() { &self.sink } else { &self.source }
    }

    /// Each end, with whether it writes.
    pub fn ends(&self) -> [(&End, bool); 2] {
        [
            (&self.source, self.kind != LinkKind::WriteAfterRead),
            (&self.sink, self.kind.sink_writes()),
        ]
    }

    pub fn is_race(&self) -> bool {
        self.kind <= LinkKind::WriteAfterWrite
    }
}

impl Observation {
    /// Adds what another thread or process saw.
    pub fn merge(&mut self, other: Self) {
        self.orphan_task = self.orphan_task.take().or(other.orphan_task);
        self.stopped_at = self.stopped_at.take().or(other.stopped_at);
        self.has_gaps |= other.has_gaps;
        for more in other.sites {
            let Some(site) = self.sites.iter_mut().find(|site| site.place == more.place) else {
                self.sites.push(more);
                continue;
            };
            site.instances += more.instances;
            site.tasks += more.tasks;
            site.most_tasks = site.most_tasks.max(more.most_tasks);
            site.conflicts.extend(more.conflicts);
            site.live_outs.extend(more.live_outs);
            site.watched.extend(more.watched);
            site.misuses.extend(more.misuses);
            more.early_exits
                .into_iter()
                .for_each(|(line, count)| *site.early_exits.entry(line).or_default() += count);
            site.iterator_types.extend(more.iterator_types);
            site.unobserved.extend(more.unobserved);
            site.instructions.extend(more.instructions);
            site.instructions.sort();
            site.instructions.dedup();
            site.throws.extend(more.throws);
            site.is_vouched_for |= more.is_vouched_for;
            site.is_truncated |= more.is_truncated;
            site.has_gaps |= more.has_gaps;
            site.traffic += more.traffic;
            more.team.into_iter().for_each(|team| site.team.get_or_insert_default().merge(team));
        }
    }
}

/// What is known of an OpenMP region beyond any site.
#[derive(Debug, Default)]
pub struct TeamTrace {
    pub region: Counts,
    pub loops: Vec<(MarkPlace, Counts)>,
    /// The directives that the program came to in it.
    pub reached: Vec<MarkPlace>,
    pub has_joined_sections: bool,
    /// One for each of the site's conflicts.
    pub pairings: Vec<Pairing>,
}

#[derive(Debug)]
pub struct Pairing {
    pub certainty: Certainty,
    /// The loop of the later access, or else of the earlier.
    pub in_loop: Option<MarkPlace>,
    /// Both are in one loop or one `sections`, or both in the code that every thread runs.
    pub is_within_part: bool,
    pub is_on_stack: bool,
    /// For each end, whether its instruction is atomic.
    pub is_atomic: [bool; 2],
    /// One of them exchanges values as a lock does, and is no `omp atomic`.
    pub exchanges: bool,
}

impl TeamTrace {
    pub fn merge(&mut self, other: Self) {
        self.region.instances += other.region.instances;
        self.region.tasks += other.region.tasks;
        self.region.most_tasks = self.region.most_tasks.max(other.region.most_tasks);
        self.loops.extend(other.loops);
        self.reached.extend(other.reached);
        self.has_joined_sections |= other.has_joined_sections;
        self.pairings.extend(other.pairings);
    }
}
