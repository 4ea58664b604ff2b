//! Merges the pieces of the innermost open instance into batches.

use super::clock::TICKS_PER_MICROSECOND;
use super::layout::{Entry, Frame, KEY_SAMPLES, Recording, SCATTERED};

const BATCHES_PER_E_FOLD: u64 = 512;
const SHORTEST_BATCH: u64 = 6 * TICKS_PER_MICROSECOND;
pub(super) const STRIDE_TICKS: u64 = 4 * TICKS_PER_MICROSECOND;
/// A stride this many times longer than foreseen is taken to hold one long task.
const SURPRISE: u64 = 16;
const LOCKS_PER_BATCH: usize = 8;

impl Recording {
    /// Ends the running piece, which holds `tasks` tasks, and starts the next.
    pub(super) fn end_piece(&mut self, tasks: u64, now: u64) {
        let Some(frame) = self.frames.last_mut() else { return };
        let ticks = now.saturating_sub(frame.piece_start);
        let grain = SHORTEST_BATCH.max(now.saturating_sub(frame.start) / BATCHES_PER_E_FOLD);
        let gap = std::mem::take(&mut frame.gap);
        frame.piece_start = now;
        frame.tasks += tasks;
        let batch =
            Entry { kind: Entry::BATCH, count: tasks, ticks, extra: gap, ..Entry::default() };
        if tasks == 0 {
            return self.add_batch(Entry { ticks: 0, extra: ticks, ..batch }, 0);
        }

        let site = &mut self.sites[frame.site];
        site.tasks += tasks;
        site.task_ticks += ticks;
        if tasks > 1 && ticks > SURPRISE * STRIDE_TICKS && ticks > grain {
            let usual = STRIDE_TICKS.min(ticks);
            site.guessed_ticks += ticks;
            site.longest_task = site.longest_task.max(ticks - usual);
            self.add_batch(Entry { count: 1, ticks: ticks - usual, ..batch }, 0);
            self.add_batch(Entry { count: tasks - 1, ticks: usual, ..batch }, grain);
        } else {
            if ticks > site.longest_task.saturating_mul(tasks) {
                site.longest_task = ticks / tasks;
            }
            self.add_batch(batch, grain);
        }
    }

    /// Ends a stride in which `tasks` tasks began, and chooses the site's next.
    pub(super) fn end_stride(&mut self, tasks: u64, now: u64) {
        let Some(&Frame { site, stride, piece_start, .. }) = self.frames.last() else { return };
        self.end_piece(tasks, now);
        let ticks = now.saturating_sub(piece_start).max(1);
        if tasks < stride && ticks < STRIDE_TICKS {
            return;
        }
        let site = &mut self.sites[site];
        // The long run counts too, so that rare long tasks among short ones are timed singly.
        let by_history = STRIDE_TICKS.saturating_mul(site.tasks) / site.task_ticks.max(1);
        let by_latest = STRIDE_TICKS.saturating_mul(tasks) / ticks;
        site.stride = by_history.min(by_latest).min(site.tasks / 32).min(self.longest_stride);
    }

    /// Merges `piece` into the open batch if both are shorter than `grain`.
    fn add_batch(&mut self, piece: Entry, grain: u64) {
        let Some(frame) = self.frames.last_mut() else { return };
        let (batch_entry, piece_entry) = (frame.batch_entry, frame.piece_entry);
        let is_short = |batch: &Entry| batch.count > 0 && batch.ticks + batch.extra < grain;
        let has_batch = batch_entry < piece_entry;
        if has_batch
            && (is_short(&piece) && is_short(&self.open[batch_entry]) || self.open.room() == 0)
        {
            self.open[batch_entry].absorb(&piece);
            let mut length = piece_entry;
            for index in piece_entry..self.open.len() {
                let inner = self.open[index];
                if let Some(left) = self.absorb_into(batch_entry + 1..length, inner) {
                    self.open[length] = left;
                    length += 1;
                }
            }
            self.open.truncate(length);
        } else if self.open.room() > 0 {
            frame.batch_entry = piece_entry;
            self.open.push(piece);
            if self.open.len() > piece_entry + 1 {
                self.open[piece_entry..].rotate_right(1);
            }
        }
        if let Some(frame) = self.frames.last_mut() {
            frame.piece_entry = self.open.len();
        }
    }

    /// Adds holds or a nested instance, which began at `start`, to the running piece.
    pub(super) fn add_inner(&mut self, mut inner: Entry, start: u64) {
        let Some(frame) = self.frames.last() else { return };
        inner.flags |= if frame.running == Frame::PARENT { Entry::IN_PARENT } else { 0 };
        if inner.id != SCATTERED {
            inner.offset = start.saturating_sub(frame.piece_start);
        }
        if let Some(left) = self.absorb_into(frame.piece_entry..self.open.len(), inner) {
            self.open.push(left);
        }
    }

    /// Adds `inner` to its like in `range`, or else returns the entry to append.
    fn absorb_into(&mut self, range: std::ops::Range<usize>, mut inner: Entry) -> Option<Entry> {
        if let Some(like) = self.open[range.clone()].iter_mut().find(|entry| entry.is_like(&inner))
        {
            like.absorb(&inner);
            if inner.id == SCATTERED && inner.flags & Entry::IN_NESTED != 0 {
                like.offset = inner.offset;
                self.sample_key(inner.offset);
            }
            return None;
        }
        let is_listed = inner.kind == Entry::HOLDS && inner.id != SCATTERED;
        let locks = || self.open[range.clone()].iter().filter(|entry| entry.kind == Entry::HOLDS);
        if is_listed && locks().count() >= LOCKS_PER_BATCH {
            self.sample_key(inner.id);
            // Scattered holds have no offset, so it carries a key to the enclosing site's sample.
            (inner.offset, inner.id) = (inner.id, SCATTERED);
            return self.absorb_into(range, inner);
        }
        Some(inner)
    }

    /// Reservoir sampling.
    fn sample_key(&mut self, key: u64) {
        let Some(site) = self.frames.last().map(|frame| frame.site) else { return };
        self.sites[site].keys_seen += 1;
        let place = self.random_below(self.sites[site].keys_seen) as usize;
        match &mut self.sites[site].keys {
            keys if keys.len() < KEY_SAMPLES => keys.push(key),
            keys if place < KEY_SAMPLES => keys[place] = key,
            _ => {}
        }
    }
}

impl Entry {
    fn absorb(&mut self, other: &Self) {
        self.count += other.count;
        self.ticks += other.ticks;
        self.extra += other.extra;
    }

    /// Nested instances are alike if their lengths are within a factor of two.
    fn is_like(&self, other: &Self) -> bool {
        let (own, others) =
            (self.ticks.saturating_mul(other.count), other.ticks.saturating_mul(self.count));
        (self.kind, self.flags, self.id) == (other.kind, other.flags, other.id)
            && (self.kind == Self::HOLDS
                || own.max(others) / 2 <= own.min(others)
                || own.max(others)
                    < SHORTEST_BATCH.saturating_mul(self.count).saturating_mul(other.count))
    }
}
