//! What a thread's marks have said so far.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::contexts::ContextId;
use crate::conflicts::Frame;

/// The calls in progress of each OpenMP thread that has no turn, and its call stack.
pub type Parked = FxHashMap<u64, (Vec<(u64, ContextId)>, ContextId)>;

#[derive(Default)]
pub struct Marks {
    /// Counts the same marks as the control block's `entries`.
    pub entries: u64,
    pub stopped_at: Option<&'static str>,
    /// The trace is a sample, and has left something out.
    pub has_gaps: bool,
    pub orphan_task: Option<usize>,
    /// An instance was left untraced, so a task outside a site may be one of its own.
    pub has_skipped: bool,
    pub frame: Option<Frame>,
    /// The address that the latest frame mark returned to.
    pub frame_caller: u64,
    /// How deep annotations have disabled observation.
    pub disabled: u32,
    pub strings: FxHashMap<u64, Arc<str>>,
    pub place_ids: FxHashMap<[u64; 3], usize>,
    /// For each return address of a frame mark: whether its top counts from the stack pointer, and how far.
    pub frame_rules: FxHashMap<u64, (bool, i64)>,
    /// The iterator types that are known, by site and address.
    pub described: FxHashSet<(usize, u64)>,
    pub block_sizes: FxHashMap<u64, u64>,
    pub parked: Parked,
}

impl Marks {
    pub fn has_pending_frame(&self) -> bool {
        self.frame.is_some()
    }

    pub fn abandon(&mut self) {
        self.frame = None;
    }
}
