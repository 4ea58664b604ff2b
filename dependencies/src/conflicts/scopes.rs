//! The open instances and tasks of a site, and the stack frames that they live in.

use super::Tracker;
use super::links::Shared;
use super::locks::PlaceId;
use super::shadow::MAX_STAMP;
use super::strands::Saved;

/// The stack frame of the function that holds a site or a task.
#[derive(Debug, Clone, Default)]
pub struct Frame {
    pub bottom: u64,
    /// The caller's stack pointer.
    pub top: u64,
    pub shares_all: bool,
    pub variables: Vec<Shared>,
    /// Where its mutable references point.
    pub targets: Vec<u64>,
}

impl Frame {
    fn private_below(&self) -> u64 {
        let is_named = |target| {
            self.variables
                .iter()
                .any(|shared| (shared.addresses.start..=shared.addresses.end).contains(target))
        };
        let has_temporary = self
            .targets
            .iter()
            .any(|target| (self.bottom..self.top).contains(target) && !is_named(target));
        if self.shares_all || has_temporary { self.bottom } else { self.top }
    }
}

/// A misuse of annotations, at the place of the mark that was misused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Incident {
    MissingSiteEnd(PlaceId),
    MissingTaskEnd(PlaceId),
    MissingTaskBegin(PlaceId),
    DanglingLock(PlaceId),
    /// Its function's variables were not announced, or its function returned before it ended.
    UnknownFrame(PlaceId),
}

pub(super) struct Share {
    pub variable: Shared,
    frame_top: u64,
}

impl Share {
    #[inline(always)]
    pub fn overlaps(&self, address: u64, size: u64) -> bool {
        address < self.variable.addresses.end && self.variable.addresses.start < address + size
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// `marks_advance`: its loop marks the end of every iteration that does not leave.
    Instance {
        marks_advance: bool,
        last_task: u32,
    },
    Task {
        is_iteration: bool,
        stamp: u32,
    },
}

pub(super) struct Scope {
    kind: Kind,
    place: PlaceId,
    frame_bottom: u64,
    /// `u64::MAX` once the frame is gone.
    frame_top: u64,
    pub private_below: u64,
    saved: Saved,
    shares: usize,
    lock_floor: usize,
}

impl Scope {
    fn is_instance(&self) -> bool {
        matches!(self.kind, Kind::Instance { .. })
    }
}

impl Tracker {
    #[inline(always)]
    fn push(&mut self, kind: Kind, place: PlaceId, frame: Option<Frame>, saved: Saved) {
        let (frame_bottom, frame_top, private_below) = match (&frame, self.scopes.last()) {
            (Some(frame), _) => (frame.bottom, frame.top, frame.private_below()),
            (None, Some(outer)) => (outer.frame_bottom, outer.frame_top, outer.private_below),
            (None, None) => (0, u64::MAX, 0),
        };
        let (shares, lock_floor) = (self.shares.len(), self.locks.floor);
        self.scopes.push(Scope {
            kind,
            place,
            frame_bottom,
            frame_top,
            private_below,
            saved,
            shares,
            lock_floor,
        });
        if let Some(frame) = frame {
            frame.variables.into_iter().for_each(|variable| self.share(variable, frame_top));
        }
    }

    /// `variable` is announced by the function whose stack frame ends at `frame_top`.
    pub fn share(&mut self, variable: Shared, frame_top: u64) {
        let mut of_frame =
            self.shares.iter().rev().take_while(|share| share.frame_top <= frame_top);
        if !of_frame.any(|share| share.variable.addresses == variable.addresses) {
            if variable.addresses.start >= self.stack_floor {
                self.lowest_share = self.lowest_share.min(variable.addresses.start);
            }
            self.shares.push(Share { variable, frame_top });
        }
    }

    pub fn begin_instance(&mut self, place: PlaceId, frame: Frame, marks_advance: bool) {
        let is_outermost = !self.is_open();
        if is_outermost && self.strands.next > MAX_STAMP / 2 {
            self.stop_following();
            (self.shadow, self.strands, self.live_out.last_tasks, self.links.gap) =
                Default::default();
        }
        let saved = self.strands.save();
        self.strands.begin_instance(is_outermost);
        if is_outermost {
            self.lowest_share = u64::MAX;
            self.links.first_stamp = self.strands.next;
        }
        self.instances += 1;
        self.push(Kind::Instance { marks_advance, last_task: 0 }, place, Some(frame), saved);
        self.update_mode();
    }

    pub fn begin_task(&mut self, place: PlaceId, frame: Option<Frame>, is_iteration: bool) {
        if is_iteration
            && self
                .scopes
                .last()
                .is_some_and(|scope| matches!(scope.kind, Kind::Task { is_iteration: true, .. }))
        {
            self.end_task();
        }
        let saved = self.strands.save();
        let stamp = self.strands.begin_task();
        if let Some(Scope { kind: Kind::Instance { last_task, .. }, .. }) = self.scopes.last_mut() {
            *last_task = stamp;
        }
        self.tasks += 1;
        self.most_tasks =
            self.most_tasks.max(u64::from(self.strands.next - self.links.first_stamp) / 2);
        self.exit_line = 0;
        self.push(Kind::Task { is_iteration, stamp }, place, frame, saved);
        self.locks.floor = self.locks.stack.len();
        self.update_mode();
    }

    fn release_dangling_locks(&mut self, from: usize) {
        while self.locks.stack.len() > from {
            self.incidents
                .extend(self.locks.stack.pop().map(|lock| Incident::DanglingLock(lock.place)));
        }
    }

    /// Returns the stamp of the task that was open, if one was.
    fn end_task(&mut self) -> Option<u32> {
        let Kind::Task { stamp, .. } = self.scopes.last()?.kind else { return None };
        let scope = self.scopes.pop()?;
        self.release_dangling_locks(self.locks.floor);
        self.locks.floor = scope.lock_floor;
        self.strands.end_task(stamp, scope.saved);
        self.update_mode();
        Some(stamp)
    }

    pub fn end_explicit_task(&mut self) {
        if self.end_task().is_none() {
            self.incidents
                .extend(self.scopes.last().map(|site| Incident::MissingTaskBegin(site.place)));
        }
    }

    /// Ends the explicit tasks that are still open, which is a fault unless the stack `unwinds`.
    fn end_open_tasks(&mut self, unwinds: bool) {
        while let Some(&Scope { kind: Kind::Task { is_iteration: false, .. }, place, .. }) =
            self.scopes.last()
        {
            if unwinds {
                *self.early_exits.entry(0).or_default() += 1;
            } else {
                self.incidents.insert(Incident::MissingTaskEnd(place));
            }
            self.end_task();
        }
    }

    pub fn advance(&mut self) {
        self.end_open_tasks(false);
        if let Some(stamp) = self.end_task() {
            self.strands.advance_after(stamp);
            self.update_mode();
        }
    }

    pub fn end_instance(&mut self, unwinds: bool) {
        let mut was_in_iteration = false;
        while self.scopes.last().is_some_and(|scope| !scope.is_instance()) {
            self.end_open_tasks(unwinds);
            was_in_iteration |= self.end_task().is_some();
        }
        let Some(scope @ Scope { kind: Kind::Instance { marks_advance, last_task }, .. }) =
            self.scopes.pop()
        else {
            return;
        };
        if was_in_iteration && (marks_advance || unwinds) {
            *self.early_exits.entry(self.exit_line).or_default() += 1;
        }
        self.strands.end_instance(scope.saved);
        self.shares.truncate(scope.shares);
        match self.scopes.last() {
            Some(outer) => self.forget_unshared(scope.frame_bottom, outer.private_below),
            None => {
                self.release_dangling_locks(0);
                self.locks.end_instance();
                self.links.ignored.truncate(self.library_locals);
                self.watched.clear();
                self.watch_after(last_task);
                self.left_frame =
                    Some(scope.frame_bottom..scope.frame_top).filter(|frame| frame.end != u64::MAX);
            }
        }
        self.update_mode();
    }

    /// A nested instance could see the frames above its own, which are private again now.
    fn forget_unshared(&mut self, mut from: u64, to: u64) {
        let of_frames = self.shares.iter().rev().take_while(|share| share.frame_top <= to);
        let mut kept: Vec<_> = of_frames.map(|share| share.variable.addresses.clone()).collect();
        kept.push(to..to);
        kept.sort_unstable_by_key(|addresses| addresses.start);
        for shared in kept {
            self.forget(from, shared.start.min(to).saturating_sub(from));
            from = from.max(shared.end);
        }
    }

    /// The lowest stack pointer at which [`Self::unwind`] has something to do.
    pub fn lowest_frame_top(&self) -> u64 {
        let left = self.left_frame.as_ref().filter(|_| !self.is_open()).map(|frame| frame.end);
        let tops = [
            self.scopes.last().map(|scope| scope.frame_top),
            self.shares.last().map(|share| share.frame_top),
            left,
        ];
        tops.into_iter().flatten().min().unwrap_or(u64::MAX)
    }

    /// The frames below `stack_pointer` are gone. Returns whether the innermost instance's was
    /// among them, and is still to be ended.
    pub fn unwind(&mut self, stack_pointer: u64, stack_top: u64, by_return: bool) -> bool {
        if !self.is_open()
            && let Some(frame) = self.left_frame.take_if(|frame| frame.end <= stack_pointer)
        {
            self.forget(frame.start, frame.end - frame.start);
            self.live_out.pending.retain(|address| !frame.contains(address));
            // The callers reach their own variables through the stack pointer, which is not traced.
            self.presume_read(frame.end..stack_top);
        }
        let is_gone = |scope: &Scope| scope.frame_top <= stack_pointer;
        if !by_return
            && self.scopes.iter().rev().take_while(|scope| is_gone(scope)).any(Scope::is_instance)
        {
            return true;
        }
        while !by_return && self.scopes.last().is_some_and(is_gone) {
            *self.early_exits.entry(0).or_default() += 1;
            self.end_task();
        }
        for scope in self.scopes.iter_mut().rev().take_while(|scope| is_gone(scope)) {
            scope.frame_top = u64::MAX;
            self.incidents.insert(Incident::UnknownFrame(scope.place));
        }
        while let Some(share) = self.shares.pop_if(|share| share.frame_top <= stack_pointer) {
            let addresses = share.variable.addresses;
            if (self.stack_floor..share.frame_top).contains(&addresses.start) {
                self.forget(addresses.start, addresses.end - addresses.start);
            }
        }
        false
    }

    /// The program has ended normally. Instances whose functions have returned were never closed.
    pub fn note_unclosed(&mut self) -> bool {
        let unclosed =
            self.scopes.iter().filter(|scope| scope.frame_top == u64::MAX && scope.is_instance());
        let places: Vec<_> = unclosed.map(|scope| scope.place).collect();
        self.incidents.extend(places.iter().copied().map(Incident::MissingSiteEnd));
        !places.is_empty()
    }

    /// The trace ends here, through no fault of the annotations.
    pub fn abandon(&mut self) {
        if let Some(outermost) = self.scopes.first() {
            self.strands.end_instance(outermost.saved);
        }
        self.scopes.clear();
        self.shares.clear();
        self.locks = Default::default();
        self.update_mode();
    }

    pub fn is_in_task(&self) -> bool {
        self.scopes.iter().any(|scope| !scope.is_instance())
    }

    pub fn frame_top(&self) -> u64 {
        self.scopes.last().map_or(u64::MAX, |scope| scope.frame_top)
    }
}
