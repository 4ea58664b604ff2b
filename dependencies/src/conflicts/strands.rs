//! Which earlier tasks could run at the same time as the current one.
//!
//! Tasks get rising stamps as they start. In a serial run, the tasks that are parallel to the
//! current one are exactly the finished ones of each instance that is still open, and those form a
//! few intervals of stamps.

use std::ops::Range;

use super::links::Role;

#[derive(Debug)]
pub struct Strands {
    /// Accesses with a lower stamp were made before the outermost open instance.
    pub start: u32,
    pub current: u32,
    pub role: Role,
    /// A recorded read from this stamp on conflicts with all that a read by `current` would.
    pub keep_from: u32,
    /// Each task takes two stamps, the second for the loop's advance after it.
    pub next: u32,
    parallel: Vec<Range<u32>>,
    /// The intervals before this one belong to enclosing instances and tasks.
    floor: usize,
}

/// What to go back to when a task or an instance ends.
#[derive(Debug, Clone, Copy)]
pub struct Saved {
    current: u32,
    role: Role,
    intervals: usize,
    floor: usize,
}

impl Default for Strands {
    fn default() -> Self {
        Self {
            start: 2,
            current: 0,
            role: Role::Parent,
            keep_from: 0,
            next: 2,
            parallel: Vec::new(),
            floor: 0,
        }
    }
}

impl Strands {
    #[inline(always)]
    pub fn is_parallel(&self, stamp: u32) -> bool {
        stamp != self.current && stamp >= self.start && {
            let latest = self.parallel.iter().rfind(|interval| interval.start <= stamp);
            latest.is_some_and(|interval| stamp < interval.end)
        }
    }

    pub fn save(&self) -> Saved {
        Saved {
            current: self.current,
            role: self.role,
            intervals: self.parallel.len(),
            floor: self.floor,
        }
    }

    /// A nested instance's own code goes on as the task that reached it.
    pub fn begin_instance(&mut self, is_outermost: bool) {
        if is_outermost {
            self.start = self.next;
            self.next += 2;
            self.switch(self.start, Role::Parent);
        }
        self.floor = self.parallel.len();
    }

    pub fn end_instance(&mut self, saved: Saved) {
        self.parallel.truncate(saved.intervals);
        self.floor = saved.floor;
        self.switch(saved.current, saved.role);
    }

    /// Returns the task's stamp.
    pub fn begin_task(&mut self) -> u32 {
        self.next += 2;
        self.floor = self.parallel.len();
        self.switch(self.next - 2, Role::Task);
        self.current
    }

    pub fn end_task(&mut self, stamp: u32, saved: Saved) {
        self.parallel.truncate(saved.intervals);
        self.floor = saved.floor;
        match self.parallel[self.floor..].last_mut() {
            Some(last) if last.end == stamp => last.end = self.next,
            _ => self.parallel.push(stamp..self.next),
        }
        self.switch(saved.current, saved.role);
    }

    pub fn advance_after(&mut self, stamp: u32) {
        self.switch(stamp + 1, Role::Advance);
    }

    fn switch(&mut self, current: u32, role: Role) {
        (self.current, self.role) = (current, role);
        let before = self.parallel.iter().rfind(|interval| interval.end <= current);
        self.keep_from = before
            .filter(|interval| interval.end == current)
            .map_or(current, |interval| interval.start);
    }
}
