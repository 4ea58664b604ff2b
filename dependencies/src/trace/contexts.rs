//! Call stacks as numbers, and a number for each access under each of them.

use rustc_hash::FxHashMap;

use crate::conflicts::links::Point;

pub type ContextId = u32;
pub const ROOT: ContextId = 0;

struct Context {
    parent: ContextId,
    /// An address in the call instruction, or the start of a library function.
    address: u64,
    is_muted: bool,
}

/// One block under one call stack.
pub struct Visit {
    pub context: ContextId,
    pub block: usize,
    pub first_point: Point,
    /// Those that it ran in.
    pub sites: Vec<usize>,
}

impl Visit {
    pub fn add_sites(&mut self, sites: &[usize]) {
        for site in sites {
            if !self.sites.contains(site) {
                self.sites.push(*site);
            }
        }
    }
}

pub struct Contexts {
    contexts: Vec<Context>,
    children: FxHashMap<(ContextId, u64), ContextId>,
    pub visits: Vec<Visit>,
    visit_index: FxHashMap<(ContextId, usize), usize>,
    pub points: u32,
    /// For each point, the first address that it read and the first that it wrote, or 0.
    first_addresses: Vec<[u64; 2]>,
}

impl Default for Contexts {
    fn default() -> Self {
        let contexts = vec![Context { parent: ROOT, address: 0, is_muted: false }];
        Self {
            contexts,
            children: FxHashMap::default(),
            visits: Vec::new(),
            visit_index: FxHashMap::default(),
            points: 0,
            first_addresses: Vec::new(),
        }
    }
}

impl Contexts {
    fn ancestry(&self, context: ContextId) -> impl Iterator<Item = ContextId> {
        let parent = |&id: &ContextId| Some(self.contexts[id as usize].parent);
        std::iter::successors(Some(context), parent).take_while(|&id| id != ROOT)
    }

    /// A recursive call goes back to the context of the first, so that their number stays bounded.
    pub fn child(&mut self, parent: ContextId, address: u64, mutes: bool) -> ContextId {
        if let Some(&child) = self.children.get(&(parent, address)) {
            return child;
        }
        let is_muted = mutes || self.is_muted(parent);
        let is_same = |&id: &ContextId| {
            self.contexts[id as usize].address == address && self.is_muted(id) == is_muted
        };
        let first = self.ancestry(parent).find(is_same);
        let child = first.unwrap_or_else(|| {
            self.contexts.push(Context { parent, address, is_muted });
            self.contexts.len() as ContextId - 1
        });
        self.children.insert((parent, address), child);
        child
    }

    pub fn is_muted(&self, context: ContextId) -> bool {
        self.contexts[context as usize].is_muted
    }

    /// Innermost first.
    pub fn addresses(&self, context: ContextId) -> impl Iterator<Item = u64> {
        self.ancestry(context).map(|id| self.contexts[id as usize].address)
    }

    pub fn visit(&mut self, context: ContextId, block: usize, points: usize) -> &mut Visit {
        let index = *self.visit_index.entry((context, block)).or_insert_with(|| {
            let first_point = Point(self.points);
            self.visits.push(Visit { context, block, first_point, sites: Vec::new() });
            self.points += points as u32;
            self.first_addresses.resize(self.points as usize, [0; 2]);
            self.visits.len() - 1
        });
        &mut self.visits[index]
    }

    /// The sites in which this block has run under this call stack.
    pub fn sites_of(&self, context: ContextId, block: usize) -> &[usize] {
        self.visit_index.get(&(context, block)).map_or(&[], |&index| &self.visits[index].sites)
    }

    pub fn note_address(&mut self, point: Point, writes: bool, address: u64) {
        let first = &mut self.first_addresses[point.0 as usize][usize::from(writes)];
        if *first == 0 {
            *first = address;
        }
    }

    pub fn first_address(&self, point: Point, writes: bool) -> Option<u64> {
        Some(self.first_addresses[point.0 as usize][usize::from(writes)])
            .filter(|&first| first != 0)
    }

    /// The visit that `point` belongs to, and which of its accesses that is.
    pub fn locate(&self, point: Point) -> (&Visit, usize) {
        let visit =
            &self.visits[self.visits.partition_point(|visit| visit.first_point <= point) - 1];
        (visit, (point.0 - visit.first_point.0) as usize)
    }
}
