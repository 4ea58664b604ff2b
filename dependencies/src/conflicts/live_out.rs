//! Whether what tasks left in a reused location is read after the site.
//!
//! Each task can have its own copy of scratch space only if nothing is read from it afterwards, or
//! only what the last task wrote. So after a site with such space, the trace goes on.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Tracker;
use super::links::{Link, LinkKind, Point, Role, Tag};
use super::shadow::{CONTENDED, Cell, MAX_STAMP, PAGE_BYTES};

#[derive(Default)]
pub struct LiveOut {
    pub is_watching: bool,
    /// The stamp of each watched instance's last task.
    pub last_tasks: Vec<u32>,
    /// For each write, and whether the last task made it: the read that saw its value, or `None`
    /// if the value was still there when the trace ended.
    pub seen: FxHashMap<(Point, bool), Option<Point>>,
    /// Addresses in scratch space, each with whether it is a whole variable.
    reused: Vec<(u64, bool)>,
    /// How many findings `reused` was worked out from.
    reused_of: usize,
    /// Those whose fate after the site is still open.
    pub pending: Vec<u64>,
}

impl LiveOut {
    /// `cell` holds a write of an instance that has ended.
    pub fn read(&mut self, cell: &mut Cell, reader: Point) {
        self.note(cell, Some(reader));
    }

    fn note(&mut self, cell: &mut Cell, reader: Option<Point>) {
        let (stamp, tag) = (cell.write.stamp & MAX_STAMP, Tag(cell.write.tag));
        if self.is_watching && stamp != 0 && tag.role() == Role::Task {
            let is_last = self.last_tasks.binary_search(&stamp).is_ok();
            self.seen.entry((tag.point(), is_last)).or_insert(reader);
        }
        cell.write.stamp &= CONTENDED;
    }

    /// Finds the overwrites that a private copy might cure.
    fn find_reuse(&mut self, links: &[Link]) {
        if self.reused_of == links.len() + self.seen.len() {
            return;
        }
        self.reused_of = links.len() + self.seen.len();
        let carrier = |link: &Link| match link.kind {
            LinkKind::ReadAfterWrite => Some(link.source.point()),
            LinkKind::WriteAfterRead if link.source.is_exposed() => Some(link.sink.point()),
            _ => None,
        };
        let carriers: FxHashSet<_> = links.iter().filter_map(carrier).collect();
        let reuses = links.iter().filter(|link| {
            let write = link.source.point();
            link.kind == LinkKind::WriteAfterWrite
                && link.source.role() == Role::Task
                && !carriers.contains(&write)
                && !self.seen.contains_key(&(write, false))
        });
        let is_scalar = |link: &Link| {
            link.variable
                .as_ref()
                .is_some_and(|shared| shared.addresses.end - shared.addresses.start <= 8)
        };
        self.reused = reuses.map(|link| (link.address, is_scalar(link))).collect();
        self.reused.sort_unstable();
        self.reused.dedup();
    }
}

impl Tracker {
    /// Decides, as an instance ends, whether what comes after it must be traced.
    pub(super) fn watch_after(&mut self, last_task: u32) {
        let live_out = &mut self.live_out;
        live_out.find_reuse(&self.links.list);
        live_out.pending.clear();
        for &(address, is_scalar) in &live_out.reused {
            let mut writer = 0;
            self.shadow.visit(address & !7, 8, false, |cell, at, _| {
                writer = if at <= address { cell.write.stamp & MAX_STAMP } else { writer };
                true
            });
            if !is_scalar || (writer != last_task && writer != 0) {
                live_out.pending.push(address);
            }
        }
        live_out.is_watching = !live_out.reused.is_empty();
        if live_out.is_watching {
            live_out.last_tasks.push(last_task);
        }
    }

    pub fn is_following(&self) -> bool {
        !self.live_out.pending.is_empty()
    }

    /// An access while no instance is open.
    pub(super) fn follow(&mut self, address: u64, size: u64, point: Point, is_write: bool) {
        let known = self.live_out.seen.len();
        self.shadow.visit(address, size, false, |cell, _, mask| {
            match is_write {
                _ if cell.write.tag & mask == 0 => {}
                true => cell.write.tag &= !mask,
                false => self.live_out.read(cell, point),
            }
            true
        });
        if self.live_out.seen.len() > known {
            self.live_out.find_reuse(&self.links.list);
            if self.live_out.reused.is_empty() {
                self.drop_pending();
            }
        }
    }

    /// Counts what tasks left in a range as read, because the trace will not see whether it is.
    pub(super) fn presume_read(&mut self, addresses: Range<u64>) {
        if !self.live_out.pending.iter().any(|address| addresses.contains(address)) {
            return;
        }
        self.live_out.pending.retain(|address| !addresses.contains(address));
        for page in self.shadow.page_addresses() {
            let (start, end) =
                (page.max(addresses.start), page.saturating_add(PAGE_BYTES).min(addresses.end));
            self.shadow.visit(start, end.saturating_sub(start), false, |cell, _, _| {
                if cell.write.mask() != 0 {
                    self.live_out.note(cell, None);
                }
                true
            });
        }
    }

    pub fn stop_following(&mut self) {
        self.presume_read(0..u64::MAX);
    }

    /// Nothing will read the scratch space any more.
    pub fn drop_pending(&mut self) {
        self.live_out.pending.clear();
    }
}
