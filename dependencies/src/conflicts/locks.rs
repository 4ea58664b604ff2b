//! Annotated locks: which accesses they protect, and the order in which they are taken.

use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashMap;

use super::links::{LinkKind, Links};
use super::shadow::Side;
use super::strands::Strands;

/// More ways than this of locking one word have shown a conflict already.
const MAX_WAYS: usize = 16;
const MAX_ORDERS: usize = 1 << 20;

/// An index of the places of marks.
pub type PlaceId = usize;

#[derive(Clone, Copy)]
pub struct Held {
    pub id: u64,
    pub place: PlaceId,
}

/// The first access of its kind to an 8-byte word under some set of locks.
struct Guarded {
    side: Side,
    bytes: u8,
    is_write: bool,
    locks: Box<[u64]>,
}

#[derive(Default)]
pub struct Locks {
    pub stack: Vec<Held>,
    /// Those before this were taken outside the current task, and protect nothing in it.
    pub floor: usize,
    words: FxHashMap<u64, Vec<Guarded>>,
    /// From each lock to those taken while it was held, with where that happened.
    order: DiGraphMap<u64, PlaceId>,
}

impl Locks {
    pub fn held(&self) -> &[Held] {
        self.stack.get(self.floor..).unwrap_or_default()
    }

    pub fn is_in_use(&self) -> bool {
        !self.words.is_empty() || !self.held().is_empty()
    }

    pub fn acquire(&mut self, lock: Held) {
        let is_again = self.held().iter().any(|held| held.id == lock.id);
        if !is_again && self.order.edge_count() < MAX_ORDERS {
            for held in self.stack.iter().skip(self.floor) {
                self.order.add_edge(held.id, lock.id, lock.place);
            }
        }
        self.stack.push(lock);
    }

    pub fn release(&mut self, id: u64) {
        if let Some(index) = self.held().iter().rposition(|held| held.id == id) {
            self.stack.remove(self.floor + index);
        }
    }

    /// Two places that take locks in orders that could deadlock.
    pub fn inversion(&self) -> Option<[PlaceId; 2]> {
        let cycle =
            petgraph::algo::kosaraju_scc(&self.order).into_iter().find(|locks| locks.len() > 1)?;
        let within = |&lock: &u64| {
            self.order.edges(lock).find(|(_, to, _)| cycle.contains(to)).map(|edge| *edge.2)
        };
        Some([within(&cycle[0])?, within(&cycle[1])?])
    }

    pub fn end_instance(&mut self) {
        self.words = FxHashMap::default();
    }

    pub fn forget(&mut self, address: u64, size: u64) {
        if self.words.len() as u64 > size / 8 {
            (address / 8..(address + size) / 8).for_each(|word| drop(self.words.remove(&word)));
        } else if !self.words.is_empty() {
            self.words.retain(|word, _| !(address / 8..(address + size) / 8).contains(word));
        }
    }

    /// Compares an access with the earlier ones that were made under locks.
    pub fn access(
        &mut self,
        address: u64,
        size: u64,
        this: Side,
        is_write: bool,
        strands: &Strands,
        links: &mut Links,
    ) {
        let held = self.stack.get(self.floor..).unwrap_or_default();
        for word in address / 8..(address + size).div_ceil(8) {
            let (first, end) = (address.max(word * 8), (address + size).min(word * 8 + 8));
            let bytes = (((1u32 << (end - first)) - 1) << (first % 8)) as u8;
            let mut is_known = held.is_empty();
            for earlier in self
                .words
                .get(&word)
                .into_iter()
                .flatten()
                .filter(|earlier| earlier.bytes & bytes != 0)
            {
                let is_parallel = strands.is_parallel(earlier.side.stamp);
                let is_protected = held.iter().any(|lock| earlier.locks.contains(&lock.id));
                let kind = match (earlier.is_write, is_write) {
                    (true, false) => Some(LinkKind::ReadAfterWrite),
                    (false, true) => Some(LinkKind::WriteAfterRead),
                    (true, true) => Some(LinkKind::WriteAfterWrite),
                    (false, false) => None,
                };
                if let Some(kind) = kind.filter(|_| is_parallel && !is_protected) {
                    links.add(kind, earlier.side, this, first);
                }
                is_known |= (earlier.is_write, earlier.bytes) == (is_write, bytes)
                    && (is_parallel || earlier.side.stamp == this.stamp)
                    && earlier.locks.iter().eq(held.iter().map(|lock| &lock.id));
            }
            if !is_known {
                let ways = self.words.entry(word).or_default();
                ways.truncate(MAX_WAYS - 1);
                ways.push(Guarded {
                    side: this,
                    bytes,
                    is_write,
                    locks: held.iter().map(|lock| lock.id).collect(),
                });
            }
        }
    }
}
