//! Pairs of accesses that met on one location, counted for each pair of instructions.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::shadow::{MAX_STAMP, Side, WHOLE};

/// One memory operand of one instruction, under one call stack.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Point(pub u32);

pub const MAX_POINTS: u32 = 1 << 25;
/// In a read's tag: no task had written the value.
pub const EXPOSED: u32 = 1 << 6;
/// In place of the mask, in the tags that make a link's key.
pub const LOCKED: u32 = 1;

/// Which part of a site made an access.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Role {
    Task,
    /// A loop's header, between two iterations.
    Advance,
    /// The site's own code, around its tasks.
    Parent,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub enum LinkKind {
    ReadAfterWrite,
    WriteAfterRead,
    WriteAfterWrite,
    /// No conflict, but a use of a location that has one.
    AlsoRead,
    AlsoWritten,
}

impl LinkKind {
    pub fn sink_writes(self) -> bool {
        !matches!(self, Self::ReadAfterWrite | Self::AlsoRead)
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Tag(pub u32);

impl Tag {
    #[inline(always)]
    pub fn new(point: Point, role: Role) -> Self {
        Self(point.0 << 7 | (role as u32) << 4)
    }

    pub fn point(self) -> Point {
        Point(self.0 >> 7)
    }

    pub fn role(self) -> Role {
        [Role::Task, Role::Advance, Role::Parent, Role::Parent][self.0 as usize >> 4 & 3]
    }

    pub fn is_exposed(self) -> bool {
        self.0 & EXPOSED != 0
    }

    pub fn is_locked(self) -> bool {
        self.0 & LOCKED != 0
    }
}

#[derive(Debug, Clone)]
pub struct Link {
    pub kind: LinkKind,
    pub source: Tag,
    pub sink: Tag,
    pub count: u64,
    /// So that an access to several cells counts once.
    last_access: u64,
    /// The least, in tasks.
    pub distance: u32,
    /// The first two tasks, counted from 0 in their instance.
    pub example: [u32; 2],
    pub address: u64,
    /// False if only seen where a gap in the trace may have hidden a write or an allocation.
    pub is_certain: bool,
    /// The variable at `address`, if the site announced one there.
    pub variable: Option<Shared>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Shared {
    pub addresses: Range<u64>,
    pub name: std::sync::Arc<str>,
}

type Key = (u32, u32);

pub struct Links {
    pub list: Vec<Link>,
    index: FxHashMap<Key, u32>,
    recent: Box<[(Key, u32); 256]>,
    /// Where a conflict is none: the library's thread-locals, and what annotations vouch for.
    pub ignored: Vec<Range<u64>>,
    /// The first stamp of the current instance's tasks.
    pub first_stamp: u32,
    pub accesses: u64,
    /// The stamp of the latest task in which the trace has a gap, or 0.
    pub gap: u32,
}

impl Default for Links {
    fn default() -> Self {
        let recent = Box::new([((u32::MAX, u32::MAX), 0); 256]);
        Self {
            list: Vec::new(),
            index: FxHashMap::default(),
            recent,
            ignored: Vec::new(),
            first_stamp: 0,
            accesses: 0,
            gap: 0,
        }
    }
}

impl Links {
    /// The low four bits of each tag are clear, but for [`LOCKED`].
    #[inline]
    pub fn add(&mut self, kind: LinkKind, source: Side, sink: Side, address: u64) {
        if self.ignored.iter().any(|range| range.contains(&address)) {
            return;
        }
        let key = (source.tag, sink.tag | (kind as u32) << 1);
        let slot = (key.0.wrapping_mul(31) ^ key.1).wrapping_mul(0x9e37_79b9) as usize >> 24;
        if self.recent[slot].0 != key {
            self.recent[slot] = (key, self.find(key, kind, [source, sink], address));
        }
        let link = &mut self.list[self.recent[slot].1 as usize];
        link.count +=
            u64::from(std::mem::replace(&mut link.last_access, self.accesses) != self.accesses);
        // A task that is seen from its start reads what others wrote, even if not that very one.
        link.is_certain |=
            sink.stamp > self.gap && (source.stamp > self.gap || kind == LinkKind::ReadAfterWrite);
        link.distance = link.distance.min((sink.stamp / 2).abs_diff(source.stamp / 2));
    }

    #[cold]
    fn find(&mut self, key: Key, kind: LinkKind, ends: [Side; 2], address: u64) -> u32 {
        *self.index.entry(key).or_insert_with(|| {
            self.list.push(Link {
                kind,
                source: Tag(ends[0].tag),
                sink: Tag(ends[1].tag),
                count: 0,
                last_access: u64::MAX,
                distance: u32::MAX,
                example: ends.map(|end| end.stamp.saturating_sub(self.first_stamp) / 2),
                address,
                is_certain: false,
                variable: None,
            });
            self.list.len() as u32 - 1
        })
    }
}

/// `side` as an end of a link.
pub fn end(side: Side) -> Side {
    Side { stamp: side.stamp & MAX_STAMP, tag: side.tag & !WHOLE }
}
