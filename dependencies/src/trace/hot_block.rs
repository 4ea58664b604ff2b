//! What the hot loop keeps at hand of each translated block.

use super::contexts::{ContextId, ROOT};
use crate::blocks::Ending;
use crate::conflicts::links::Point;

pub const SHAPES: usize = 32;
pub const RECENT_VISITS: usize = 1 << 12;

/// The call stack, and the set of open sites.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Situation(pub ContextId, pub u32);

/// What holds for a block in one situation.
#[derive(Clone, Copy)]
pub struct CachedVisit {
    pub situation: Situation,
    pub first_point: Point,
    pub callee: ContextId,
    pub is_muted: bool,
}

impl CachedVisit {
    pub const NEVER: Self = Self {
        situation: Situation(ContextId::MAX, 0),
        first_point: Point(0),
        callee: ROOT,
        is_muted: false,
    };
}

/// What the hot loop needs of a block, in one cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct HotBlock {
    pub visit: CachedVisit,
    pub is_ordinary: bool,
    pub ending: Ending,
    pub operands: u8,
    pub accesses: u8,
    /// Runs until it is next tried as the start of a loop, and what that was after the last try.
    pub runs_until_try: u8,
    pub backoff: u8,
    /// For each access: its size less one, then the bits `READS` and `WRITES`.
    pub shapes: [u8; SHAPES],
}
