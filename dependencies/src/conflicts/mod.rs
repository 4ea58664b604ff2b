//! Finds the accesses of one site's tasks that could race.
//!
//! The method is that of SP-bags: in a serial run, one remembered write and one remembered read for
//! each location are enough to find a race on it if there is one. Each site has its own shadow, so
//! that nested sites are judged apart. The stack below a site's frame, and the frame itself but for
//! the variables that were announced, are private to a task and not looked at.
//!
//! It can miss a second race on a location behind the first, but never the location.

mod check;
pub mod links;
mod live_out;
pub mod locks;
mod quick;
mod scopes;
mod shadow;
mod strands;
pub mod team;
mod traffic;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::FxHashMap;

use links::{Links, Point, Role};
use live_out::LiveOut;
use locks::{Held, Locks, PlaceId};
pub use quick::Quick;
pub use scopes::{Frame, Incident};
use scopes::{Scope, Share};
use shadow::{CONTENDED, MAX_STAMP, Shadow};
use strands::Strands;
use traffic::CacheModel;
pub use traffic::Traffic;

#[derive(Default)]
pub struct Tracker {
    shadow: Shadow,
    strands: Strands,
    /// A task is running, and holds no lock.
    is_plain: bool,
    stack_floor: u64,
    /// The length of the private stack, from `stack_floor` up.
    private_bytes: u64,
    shares: Vec<Share>,
    lowest_share: u64,
    scopes: Vec<Scope>,
    pub links: Links,
    locks: Locks,
    live_out: LiveOut,
    /// Takes the shadow's place in a run that measures traffic.
    cache: Option<CacheModel>,
    /// Judges the accesses of an OpenMP region, in the place of tasks and annotated locks.
    team: Option<Box<team::Team>>,
    /// The frame of the last instance, for as long as its function runs.
    left_frame: Option<Range<u64>>,
    watched: Vec<Range<u64>>,
    library_locals: usize,
    pub watched_points: FxHashMap<Point, u64>,
    pub instances: u64,
    pub tasks: u64,
    pub most_tasks: u64,
    pub incidents: BTreeSet<Incident>,
    /// How often a loop was left early, by the line of the exit, or 0 where that is not known.
    pub early_exits: BTreeMap<u32, u64>,
    exit_line: u32,
}

impl Tracker {
    /// The thread's stack starts at `stack_floor`, and `library_locals` never conflict.
    pub fn new(stack_floor: u64, library_locals: &[Range<u64>], cache_bytes: Option<u64>) -> Self {
        let cache = cache_bytes.map(CacheModel::new);
        let mut tracker =
            Self { stack_floor, library_locals: library_locals.len(), cache, ..Self::default() };
        tracker.links.ignored = library_locals.to_vec();
        tracker
    }

    pub fn is_open(&self) -> bool {
        !self.scopes.is_empty()
    }

    pub fn has_stamps_left(&self) -> bool {
        self.strands.next < MAX_STAMP - (1 << 16)
    }

    pub fn shadow_bytes(&self) -> usize {
        self.shadow.bytes_used() + self.team.as_ref().map_or(0, |team| team.bytes_used())
    }

    pub fn traffic(&self) -> Traffic {
        self.cache.as_ref().map(|cache| cache.traffic).unwrap_or_default()
    }

    pub fn allocate(&mut self, address: u64, size: u64) {
        self.team_allocates(address, size);
        match &mut self.cache {
            Some(cache) => cache.traffic.allocations += 1,
            None => self.forget(address, size),
        }
    }

    pub fn forget(&mut self, address: u64, size: u64) {
        self.shadow.forget(address, size);
        self.locks.forget(address, size);
    }

    pub fn acquire(&mut self, id: u64, place: PlaceId) {
        self.locks.acquire(Held { id, place });
        self.is_plain = false;
    }

    pub fn release(&mut self, id: u64) {
        self.locks.release(id);
        self.update_mode();
    }

    pub fn lock_inversion(&self) -> Option<[PlaceId; 2]> {
        self.locks.inversion()
    }

    /// For each write whose value outlived the site, whether the last task made it, and its reader.
    pub fn live_outs(&self) -> impl Iterator<Item = (Point, bool, Option<Point>)> {
        self.live_out.seen.iter().map(|(&(write, is_last), &reader)| (write, is_last, reader))
    }

    /// An annotation says that conflicts on these bytes will be dealt with.
    pub fn vouch_for(&mut self, addresses: Range<u64>) {
        if !self.links.ignored.contains(&addresses) {
            self.links.ignored.push(addresses);
        }
    }

    pub fn watch(&mut self, addresses: Range<u64>) {
        self.shadow.visit(addresses.start, addresses.end - addresses.start, true, |cell, _, _| {
            cell.write.stamp |= CONTENDED;
            true
        });
        if !self.watched.contains(&addresses) {
            self.watched.push(addresses);
        }
    }

    pub fn clear_uses(&mut self, address: u64) {
        let vouched = self.links.ignored.split_off(self.library_locals);
        self.links.ignored.extend(vouched.into_iter().filter(|range| !range.contains(&address)));
        self.watched.retain(|range| !range.contains(&address));
    }

    /// The thread goes on unseen for a while.
    pub fn miss_part_of_task(&mut self) {
        self.links.gap = self.strands.current;
    }

    pub fn may_leave_at(&mut self, line: u32) {
        self.exit_line = line;
    }

    fn update_mode(&mut self) {
        self.is_plain =
            self.is_open() && self.strands.role == Role::Task && self.locks.held().is_empty();
        self.private_bytes = self
            .scopes
            .last()
            .map_or(0, |scope| scope.private_below.saturating_sub(self.stack_floor));
    }
}
