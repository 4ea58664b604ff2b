//! Sites and tasks beginning and ending. The caller gives the time, so all here is pure.

use super::batches::STRIDE_TICKS;
use super::layout::{Entry, Frame, Recording};

/// Each class keeps this many instances before it starts to skip.
const ALWAYS_KEPT: u64 = 8;
/// About how many jobs a runtime splits a loop into when no thread is idle.
const FORKS_OF_A_LOOP: u64 = 8;

impl Recording {
    /// Returns the new depth.
    pub(super) fn begin_instance(
        &mut self,
        site: usize,
        mut flags: u32,
        now: u64,
    ) -> Option<usize> {
        let entries = self.open.len();
        let frame = self.frames.grow()?;
        let open_instances = &mut self.sites[site].open_instances;
        flags |= if *open_instances > 0 { Entry::RECURSIVE } else { 0 };
        *open_instances += 1;
        *frame = Frame {
            site,
            flags,
            start: now,
            piece_start: now,
            outer_countdown: std::mem::take(&mut self.countdown),
            first_entry: entries,
            batch_entry: entries,
            piece_entry: entries,
            ..Frame::default()
        };
        Some(self.frames.len())
    }

    /// Ends the innermost instance. `left` is what its guard, if any, has left of the stride.
    /// Returns whether the instance was kept, which takes a while.
    pub(super) fn end_instance(&mut self, left: Option<u64>, now: u64) -> bool {
        let Some(frame) = self.frames.last() else { return false };
        let stride = frame.stride;
        let begun = |left: u64| (stride + 1).saturating_sub(left);
        match frame.running {
            Frame::GUARDED_STRIDE => self.end_stride(left.map_or(1, begun), now),
            Frame::MARKED_STRIDE => self.end_stride(begun(self.countdown), now),
            running => self.end_piece(u64::from(running == Frame::EXPLICIT_TASK), now),
        }
        let frame = self.frames[self.frames.len() - 1];
        self.frames.truncate(self.frames.len() - 1);
        self.countdown = frame.outer_countdown;
        let ticks = now.saturating_sub(frame.start).max(1);
        let is_kept = self.count_instance(&frame, ticks);
        self.pass_to_parent(&frame, ticks);
        is_kept
    }

    fn count_instance(&mut self, frame: &Frame, ticks: u64) -> bool {
        let site = &mut self.sites[frame.site];
        site.open_instances = site.open_instances.saturating_sub(1);
        let is_short_loop = ticks < STRIDE_TICKS && frame.flags & !Entry::RECURSIVE == 0;
        site.short_loop = if is_short_loop { frame.running } else { Frame::PARENT };
        site.recursive_instances +=
            u64::from(frame.flags & (Entry::RECURSIVE | Entry::IMPLICIT) == Entry::RECURSIVE);
        let class = &mut site.classes[usize::from(frame.flags & Entry::RECURSIVE != 0)]
            [ticks.ilog2() as usize];
        class.instances += 1;
        class.ticks += ticks;
        class.top_level_ticks += if self.frames.is_empty() { ticks } else { 0 };
        if class.instances < class.next_kept {
            return false;
        }
        class.next_kept =
            if class.instances < ALWAYS_KEPT { 0 } else { class.instances * 3 / 2 + 1 };
        let entries = &self.open[frame.first_entry..];
        // The last of the room is for classes that have nothing yet.
        let reserve = if class.instances == 1 { 0 } else { 1 << 17 };
        if self.kept.room() <= entries.len() + reserve {
            self.totals.dropped += u64::from(class.instances == 1);
            return false;
        }
        self.kept.push(Entry {
            kind: Entry::INSTANCE,
            flags: frame.flags,
            id: frame.site as u64,
            ticks,
            extra: class.ticks.saturating_sub(class.ticks_when_kept),
            ..Entry::default()
        });
        class.ticks_when_kept = class.ticks;
        entries.iter().for_each(|&entry| self.kept.push(entry));
        true
    }

    /// Replaces the instance's entries by one, and by its holds, which the parent's tasks also need.
    fn pass_to_parent(&mut self, frame: &Frame, ticks: u64) {
        let Some(parent) = self.frames.last_mut() else { return self.open.truncate(0) };
        let is_loop = frame.flags & Entry::HAS_EXPLICIT_TASKS == 0;
        let forks = frame.recursive_forks
            + if is_loop { frame.tasks.min(FORKS_OF_A_LOOP) } else { frame.tasks };
        parent.recursive_forks += if parent.site == frame.site { forks } else { 0 };
        let entries = frame.first_entry..self.open.len();
        self.open.truncate(frame.first_entry);
        // The instance's first entry is a batch, so new entries never overtake the unread ones.
        for index in entries {
            let holds = self.open.beyond_end(index);
            if holds.kind == Entry::HOLDS {
                self.add_inner(Entry { flags: Entry::IN_NESTED, ..holds }, frame.start);
            }
        }
        let nested = Entry {
            kind: Entry::NESTED,
            id: frame.site as u64,
            count: 1,
            ticks,
            extra: forks,
            ..Entry::default()
        };
        self.add_inner(nested, frame.start);
    }

    /// Ends the instances deeper than `depth`, whose own ends never came.
    pub(super) fn unwind_to(&mut self, depth: usize, now: u64) {
        while self.frames.len() > depth {
            self.totals.unbalanced += u64::from(!self.is_implicit());
            self.end_instance(None, now);
        }
    }

    /// Ends what a crash or an exit left open, at the clock reading `end`. Returns whether any was.
    pub fn finish(&mut self, end: u64) -> bool {
        let totals = &mut self.totals;
        if totals.paused_since != 0 {
            totals.paused_ticks += end.saturating_sub(std::mem::take(&mut totals.paused_since));
        }
        let now = end.saturating_sub(totals.excluded_ticks());
        let was_open = !self.frames.is_empty();
        if was_open {
            totals.last = end;
        }
        while !self.frames.is_empty() {
            self.end_instance(None, now);
        }
        was_open
    }

    pub(super) fn is_implicit(&self) -> bool {
        self.frames.last().is_some_and(|frame| frame.flags & Entry::IMPLICIT != 0)
    }

    /// Where instances are short, the first stride starts with the instance, which saves a reading of
    /// the clock. Returns its length if a guard is to count it, or else 0.
    pub(super) fn begin_first_stride_early(&mut self) -> u64 {
        let Some(frame) = self.frames.last_mut() else { return 0 };
        let site = &self.sites[frame.site];
        (frame.running, frame.stride) = (site.short_loop, site.stride.max(1));
        self.countdown = if frame.running == Frame::MARKED_STRIDE { frame.stride + 1 } else { 0 };
        if frame.running == Frame::GUARDED_STRIDE { frame.stride } else { 0 }
    }

    /// Starts a stride of the innermost instance, and returns its length.
    pub(super) fn begin_stride(&mut self, kind: u32, now: u64) -> u64 {
        match self.frames.last().map(|frame| (frame.running, frame.stride)) {
            Some((Frame::PARENT, _)) | None => self.end_piece(0, now),
            Some((Frame::EXPLICIT_TASK, _)) => self.end_piece(1, now),
            Some((_, stride)) => self.end_stride(stride, now),
        }
        let Some(frame) = self.frames.last_mut() else { return 1 };
        frame.running = kind;
        frame.stride = self.sites[frame.site].stride.max(1);
        frame.stride
    }

    /// An iteration marker with no guard, when [`Self::countdown`] has run out.
    pub(super) fn mark_iteration(&mut self, now: u64) {
        // The tasks that the previous iteration began are over.
        if self.is_implicit()
            && self.frames.last().is_some_and(|frame| frame.running == Frame::PARENT)
            && self
                .frames
                .iter()
                .rev()
                .nth(1)
                .is_some_and(|outer| outer.running == Frame::MARKED_STRIDE)
        {
            self.end_instance(None, now);
            if self.countdown > 1 {
                self.countdown -= 1;
                return;
            }
        }
        if self.make_room_for_task(&[Frame::PARENT, Frame::MARKED_STRIDE], now) {
            self.countdown = self.begin_stride(Frame::MARKED_STRIDE, now);
        }
    }

    /// Unless one of `allowed` is running, a task is beginning a task, which needs an instance.
    fn make_room_for_task(&mut self, allowed: &[u32], now: u64) -> bool {
        match self.frames.last() {
            None => {
                self.totals.stray_tasks += 1;
                false
            }
            Some(frame) if frame.skipped > 0 => false,
            Some(frame) if allowed.contains(&frame.running) => true,
            Some(frame) => self.begin_instance(frame.site, Entry::IMPLICIT, now).is_some(),
        }
    }

    pub(super) fn begin_task(&mut self, place: u64, now: u64) {
        if !self.make_room_for_task(&[Frame::PARENT], now) {
            return self.skip();
        }
        let depth = self.frames.len();
        if self.frames[depth - 1].flags & Entry::HAS_EXPLICIT_TASKS == 0 {
            self.end_piece(0, now);
            self.frames[depth - 1].task_place = place;
        }
        let frame = &mut self.frames[depth - 1];
        frame.flags |= Entry::HAS_EXPLICIT_TASKS;
        frame.flags |= if frame.task_place == place { 0 } else { Entry::HAS_UNLIKE_TASKS };
        frame.gap = now.saturating_sub(frame.piece_start);
        frame.piece_start = now;
        frame.running = Frame::EXPLICIT_TASK;
    }

    pub(super) fn end_task(&mut self, now: u64) {
        let running = |recording: &Self| recording.frames.last().map(|frame| frame.running);
        if self.is_implicit() && running(self) != Some(Frame::EXPLICIT_TASK) {
            self.end_instance(None, now);
        }
        match running(self) {
            Some(Frame::EXPLICIT_TASK) => {
                self.end_piece(1, now);
                let depth = self.frames.len();
                self.frames[depth - 1].running = Frame::PARENT;
            }
            Some(_) => self.totals.unbalanced += 1,
            None => {}
        }
    }

    /// Notes a site or task that is not timed, so that its end is passed over too.
    pub(super) fn skip(&mut self) {
        if let Some(frame) = self.frames.last_mut() {
            frame.skipped += 1;
        }
    }

    /// Whether this end belongs to a skipped beginning.
    pub(super) fn ends_skipped(&mut self) -> bool {
        let frame = self.frames.last_mut().filter(|frame| frame.skipped > 0);
        frame.map(|frame| frame.skipped -= 1).is_some()
    }
}
