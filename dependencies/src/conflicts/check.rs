//! Compares one access with what the shadow remembers, and records it.

use super::links::{EXPOSED, LOCKED, LinkKind, Links, Point, Role, Tag, end};
use super::live_out::LiveOut;
use super::shadow::{CONTENDED, Cell, MAX_STAMP, Side};
use super::strands::Strands;
use super::{Tracker, team};

impl Tracker {
    /// Whether an access to the private stack is to a variable that the site announced.
    #[inline(always)]
    pub(super) fn is_shared(&self, address: u64, size: u64) -> bool {
        address + size > self.lowest_share
            && self.shares.iter().rev().any(|share| share.overlaps(address, size))
    }

    #[inline(never)]
    pub fn access(&mut self, address: u64, size: u64, point: Point, is_write: bool) {
        let is_private = address.wrapping_sub(self.stack_floor) < self.private_bytes
            && !self.is_shared(address, size);
        match (self.is_quick(), is_write) {
            _ if is_private || size == 0 => {}
            (true, true) => self.touch::<true>(&self.quick(), address, size, point),
            (true, false) => self.touch::<false>(&self.quick(), address, size, point),
            (false, _) => self.check(address, size, point, is_write),
        }
    }

    #[inline(never)]
    pub(super) fn check(&mut self, address: u64, size: u64, point: Point, is_write: bool) {
        if let Some(cache) = &mut self.cache {
            return cache.access(address, size, is_write, self.strands.current);
        }
        if let Some(team) = &mut self.team {
            return team.access(&mut self.shadow, team::Access { address, size, point, is_write });
        }
        if !self.is_open() {
            return self.follow(address, size, point, is_write);
        }
        let (role, is_locked) = (self.strands.role, !self.locks.held().is_empty());
        let tag = Tag::new(point, role).0 | if is_locked { LOCKED } else { 0 };
        let this = Side { stamp: self.strands.current, tag };
        let known_links = self.links.list.len();
        self.links.accesses += 1;
        // No later task can overtake the parent's accesses, or a read by the loop's header.
        let records = !is_locked && (role == Role::Task || (is_write && role == Role::Advance));
        let mut check = Check {
            strands: &self.strands,
            links: &mut self.links,
            live_out: &mut self.live_out,
            this,
            records,
        };
        match is_write {
            true => self.shadow.visit(address, size, records || is_locked, |cell, at, mask| {
                check.write(cell, at, mask)
            }),
            false => self.shadow.visit(address, size, records || is_locked, |cell, at, mask| {
                check.read(cell, at, mask)
            }),
        }
        if self.locks.is_in_use() {
            self.locks.access(address, size, this, is_write, &self.strands, &mut self.links);
        }
        if self.watched.iter().any(|range| range.start < address + size && address < range.end) {
            *self.watched_points.entry(point).or_default() += 1;
        }
        for link in &mut self.links.list[known_links..] {
            let holder = self.shares.iter().rev().find(|share| share.overlaps(link.address, 1));
            link.variable = holder.map(|share| share.variable.clone());
        }
    }

    /// A block that is freed is written, as far as tasks that still use it are concerned.
    pub fn free(&mut self, address: u64, size: u64, point: Point) {
        if !self.is_open() || self.team.is_some() {
            return self.forget(address, size);
        }
        let Strands { start, current, .. } = self.strands;
        let is_own = |side: Side| side.stamp < start || side.stamp == current;
        let is_unshared =
            self.shadow.all_cells(address, size, |cell, _| is_own(cell.write) && is_own(cell.read));
        if !is_unshared && self.locks.held().is_empty() {
            self.links.accesses += 1;
            let this = Side { stamp: current, tag: Tag::new(point, self.strands.role).0 };
            let mut check = Check {
                strands: &self.strands,
                links: &mut self.links,
                live_out: &mut self.live_out,
                this,
                records: false,
            };
            self.shadow.visit(address, size, false, |cell, at, mask| check.write(cell, at, mask));
        }
        // Its next owner may ask for less, and then free these bytes again as slack.
        self.forget(address, size);
    }
}

struct Check<'a> {
    strands: &'a Strands,
    links: &'a mut Links,
    live_out: &'a mut LiveOut,
    this: Side,
    records: bool,
}

impl Check<'_> {
    /// `side` with this access added, if one side can stand for both.
    fn merged(&self, side: Side, mask: u32, flags: u32) -> Option<Side> {
        let stamp = side.stamp & MAX_STAMP;
        let kept = if stamp < self.strands.start { 0 } else { side.mask() & !mask };
        let this = Side { stamp: self.this.stamp, tag: self.this.tag | flags | mask | kept };
        // Bytes with a conflict must each be blamed on their own instruction.
        let is_alike =
            side.stamp & CONTENDED == 0 || Tag(side.tag).point() == Tag(this.tag).point();
        (kept == 0 || (stamp == self.this.stamp && is_alike)).then_some(this)
    }

    /// Whether `earlier` conflicts with this access. A header hands its item to the next task.
    fn conflicts(&self, earlier: Side, mask: u32) -> bool {
        let stamp = earlier.stamp & MAX_STAMP;
        let is_handed_over =
            Tag(earlier.tag).role() == Role::Advance && stamp + 1 == self.this.stamp;
        earlier.tag & mask != 0 && self.strands.is_parallel(stamp) && !is_handed_over
    }

    fn contention(&self, cell: &Cell, conflicts: bool) -> u32 {
        cell.write.stamp & CONTENDED
            | if conflicts || Tag(self.this.tag).is_locked() { CONTENDED } else { 0 }
    }

    #[inline(always)]
    fn read(&mut self, cell: &mut Cell, address: u64, mask: u32) -> bool {
        let Cell { write, read } = *cell;
        let written_by = write.stamp & MAX_STAMP;
        let is_written = written_by >= self.strands.start && write.tag & mask != 0;
        let is_contended = write.stamp & CONTENDED != 0;
        let is_kept = read.stamp >= self.strands.keep_from || self.strands.is_parallel(read.stamp);
        let is_own = written_by == self.this.stamp && write.tag & mask == mask;
        if self.records && !(is_kept && read.tag & mask == mask) && (is_contended || !is_own) {
            let flags = if !is_written || write.tag & mask != mask { EXPOSED } else { 0 };
            let is_other = is_kept && read.stamp != self.this.stamp && read.mask() != 0;
            let Some(merged) = self.merged(read, mask, flags).filter(|_| !is_other) else {
                return false;
            };
            cell.read = merged;
        }
        let conflicts = self.conflicts(write, mask);
        if conflicts {
            self.links.add(LinkKind::ReadAfterWrite, end(write), self.this, address);
        } else if is_contended && is_written {
            self.links.add(LinkKind::AlsoRead, end(write), self.this, address);
        } else if written_by < self.strands.start && write.tag & mask != 0 {
            self.live_out.read(cell, Tag(self.this.tag).point());
        }
        cell.write.stamp |= self.contention(cell, conflicts);
        true
    }

    #[inline(always)]
    fn write(&mut self, cell: &mut Cell, address: u64, mask: u32) -> bool {
        let Cell { write, read } = *cell;
        let (after_write, after_read) = (self.conflicts(write, mask), self.conflicts(read, mask));
        let contention = self.contention(cell, after_write || after_read);
        if self.records {
            let Some(merged) = self.merged(write, mask, 0) else { return false };
            cell.write = merged;
        }
        cell.write.stamp |= contention;
        if after_write {
            self.links.add(LinkKind::WriteAfterWrite, end(write), self.this, address);
        } else if write.stamp & CONTENDED != 0
            && write.stamp & MAX_STAMP >= self.strands.start
            && write.tag & mask != 0
        {
            self.links.add(LinkKind::AlsoWritten, end(write), self.this, address);
        }
        if after_read {
            self.links.add(LinkKind::WriteAfterRead, end(read), self.this, address);
        }
        true
    }
}
