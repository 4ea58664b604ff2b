//! The waits of all processes, by addresses that have no names yet.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

use advisor_runtime::waits::layout::{Hook, Key};
use advisor_stacks::CodeAddress;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

/// Beyond this many rows, new objects are told apart by their stacks alone.
const MOST_ROWS: usize = 100_000;
/// Enough to tell a pool from a single thread.
const MOST_WAITERS: usize = 4096;

/// An index into [`Ledger::stacks`].
pub type StackId = usize;
/// An index into [`Ledger::rows`].
pub type RowId = usize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Seen {
    Timed(Hook),
    /// Found blocked in this system call, or in none if it is negative.
    Sampled(i64),
    /// Found blocked, with no leave to ask where.
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Address {
    pub pid: i32,
    pub address: u64,
    /// Where to look for a global variable that holds it.
    pub in_module: Option<CodeAddress>,
}

impl Address {
    pub const MANY: Self = Self { pid: 0, address: Key::MANY, in_module: None };
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Subject {
    pub seen: Seen,
    pub address: Option<Address>,
    pub stack: StackId,
    /// The stack that made the object.
    pub origin: Option<StackId>,
    /// What the program called the object, or the file that the call was about.
    pub label: Option<String>,
}

/// Of the time in which a wait was seen to be going on, the parts in which each of these held.
#[derive(Debug, Clone, Copy, Default)]
pub struct Samples {
    pub seen_s: f64,
    pub idle_core_s: f64,
    pub lost_core_s: f64,
    /// Some thread was waiting for a lock.
    pub contended_s: f64,
    /// The runtime did not know the thread to be asleep.
    pub awake_s: f64,
    /// Nor did the kernel.
    pub on_core_s: f64,
}

impl AddAssign for Samples {
    fn add_assign(&mut self, other: Self) {
        self.seen_s += other.seen_s;
        self.idle_core_s += other.idle_core_s;
        self.lost_core_s += other.lost_core_s;
        self.contended_s += other.contended_s;
        self.awake_s += other.awake_s;
        self.on_core_s += other.on_core_s;
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Amount {
    pub waits: u64,
    pub wait_s: f64,
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.waits = self.waits.saturating_add(other.waits);
        self.wait_s += other.wait_s;
    }
}

#[derive(Debug, Clone, Default)]
pub struct Figures {
    pub amount: Amount,
    /// The part of the time that may have been spent spinning.
    pub awake_s: f64,
    /// The part in waits that never ended.
    pub open_s: f64,
    pub samples: Samples,
    /// Numbers that tell the waiting threads apart, with none for a process's first thread.
    pub waiters: BTreeSet<Option<(i32, i32)>>,
    pub releases: BTreeMap<StackId, Amount>,
}

impl AddAssign<&Self> for Figures {
    fn add_assign(&mut self, other: &Self) {
        self.amount += other.amount;
        self.awake_s += other.awake_s;
        self.open_s += other.open_s;
        self.samples += other.samples;
        self.waiters
            .extend(other.waiters.iter().take(MOST_WAITERS.saturating_sub(self.waiters.len())));
        for (&stack, &amount) in &other.releases {
            *self.releases.entry(stack).or_default() += amount;
        }
    }
}

/// A wait that was going on when its process ended.
#[derive(Debug, Clone, Copy)]
pub struct OpenWait {
    pub tid: i32,
    pub row: RowId,
    pub wait_s: f64,
    pub holder: Option<i32>,
}

#[derive(Default)]
pub struct Ledger {
    /// Innermost address first.
    pub stacks: IndexSet<Box<[CodeAddress]>, FxBuildHasher>,
    pub rows: IndexMap<Subject, Figures, FxBuildHasher>,
    pub open: Vec<OpenWait>,
    /// By domain and task name; with the longest.
    pub spans: BTreeMap<(String, Option<String>), (Amount, f64)>,
    pub recording_s: f64,
    pub dropped: u64,
}

impl Ledger {
    pub fn stack(&mut self, addresses: impl IntoIterator<Item = CodeAddress>) -> StackId {
        self.stacks.insert_full(addresses.into_iter().collect()).0
    }

    pub fn add(&mut self, mut subject: Subject, figures: &Figures) -> RowId {
        if self.rows.len() >= MOST_ROWS && !self.rows.contains_key(&subject) {
            subject.address = subject.address.map(|_| Address::MANY);
            subject.label = None;
        }
        let entry = self.rows.entry(subject);
        let row = entry.index();
        *entry.or_default() += figures;
        row
    }
}
