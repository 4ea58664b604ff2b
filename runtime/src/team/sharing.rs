//! Hands out the tasks of loops, sections and `single`. A loop's task is one chunk of its schedule.

use std::ops::Range;

use super::directives::{self, Directive};
use super::protocol::{event, request};
use super::turns::{Team, local_bytes, tell};

/// With more thread-local storage than this, a turn costs too much to have one for each iteration.
const MOST_EXCHANGED_BYTES: usize = 4096;
/// How long a thread waits for the rest of a loop, which it need not do.
const COURTESY_ROUNDS: u32 = 64;

/// The values of a loop's counter. All arithmetic wraps, so it serves for every integer type.
#[derive(Clone, Copy, Default)]
pub(super) struct Iterations {
    pub first: u64,
    pub step: u64,
    pub count: u64,
}

impl Iterations {
    pub fn at(&self, index: u64) -> u64 {
        self.first.wrapping_add(self.step.wrapping_mul(index))
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Division {
    /// As a static schedule without a chunk size.
    #[default]
    Blocks,
    /// As a static schedule with one.
    Cyclic,
    /// So that tasks at any fixed distance are on different threads somewhere.
    Scattered,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Share {
    /// The first task that is not done.
    next: u64,
}

/// Where a thread is in the work that it shares.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    iterations: Iterations,
    chunk: u64,
    division: Division,
    /// Tasks run in their serial order. Sections may wait for later ones, so theirs do not.
    is_in_order: bool,
    share: usize,
    /// The first task that this thread has not looked at.
    task: u64,
    is_in_task: bool,
}

impl Position {
    fn tasks(&self) -> u64 {
        self.iterations.count.div_ceil(self.chunk.max(1))
    }

    fn next_task_of(&self, thread: u64, threads: u64) -> Option<u64> {
        let tasks = self.tasks();
        // Odd borders part the iterations that share a word, or an element `i / 2`.
        let border = |thread: u64| match (u128::from(tasks) * u128::from(thread))
            .div_ceil(threads.into()) as u64
        {
            border if thread == 0 || thread == threads || tasks < 4 * threads => border,
            border => border | 1,
        };
        let digit_sum = |task: u64| {
            std::iter::successors(Some(task), |rest| Some(rest / threads).filter(|&rest| rest > 0))
                .sum::<u64>()
        };
        let mut rest = self.task..tasks;
        match self.division {
            Division::Blocks => {
                Some(self.task.max(border(thread))).filter(|&task| task < border(thread + 1))
            }
            Division::Cyclic => rest.find(|task| task % threads == thread),
            Division::Scattered => {
                rest.find(|&task| (digit_sum(task) + self.share as u64) % threads == thread)
            }
        }
    }
}

impl Team<'_> {
    /// The number of the thread's next shared work, and whether it is the first to come to it.
    fn meet_share(&self, directive: Option<&Directive>, detail: u64) -> (usize, bool) {
        let number = self.member().shares_met.replace(self.member().shares_met.get() + 1);
        let is_first = self.shares.borrow().len() == number;
        if is_first {
            self.shares.borrow_mut().push(Share::default());
            let (file, line) =
                directive.map_or((0, 0), |directive| (directive.file, directive.line));
            tell(event::SHARE | detail << 8, file, line);
        }
        (number, is_first)
    }

    /// `chunk` is what the compiled code gave as the chunk size, which names the directive.
    pub fn begin_loop(&self, iterations: Iterations, chunk: u64) {
        let mut position = Position { iterations, chunk: iterations.count, ..Position::default() };
        if !self.is_alone() {
            let directive = directives::numbered(chunk);
            let (flags, given) =
                directive.map_or((0, 0), |directive| (directive.request, directive.argument));
            let is_static = flags & request::IS_STATIC != 0;
            position.chunk = if flags & request::IS_ORDERED != 0 { 1 } else { given.max(1) };
            position.division = match given {
                0 if is_static => Division::Blocks,
                _ if is_static => Division::Cyclic,
                _ if local_bytes() > MOST_EXCHANGED_BYTES => Division::Blocks,
                _ => Division::Scattered,
            };
            let shape = iterations.count.wrapping_mul(0x9e37_79b9).wrapping_add(given) << 16 >> 16;
            let shape = if is_static { 2 * shape + 1 } else { 0 };
            position.share = self
                .meet_share(
                    directive.as_ref(),
                    2 * shape + u64::from(flags & request::IS_NOWAIT != 0),
                )
                .0;
            position.is_in_order = true;
        }
        self.member().position.set(position);
    }

    pub fn begin_sections(&self, count: u64) {
        let iterations = Iterations { first: 1, step: 1, count };
        let share = if self.is_alone() { 0 } else { self.meet_share(None, 1).0 };
        self.member().position.set(Position {
            iterations,
            chunk: 1,
            division: Division::Cyclic,
            share,
            ..Position::default()
        });
    }

    /// The indices of the iterations that the thread is to run next.
    pub fn next_task(&self) -> Option<(Iterations, Range<u64>)> {
        let mut position = self.member().position.get();
        let first_undone =
            || self.shares.borrow().get(position.share).map_or(u64::MAX, |share| share.next);
        if position.is_in_order && position.is_in_task {
            self.shares.borrow_mut()[position.share].next = position.task;
            self.advance();
        }
        let Some(task) = position.next_task_of(self.number(), self.size()) else {
            self.member().position.take();
            self.end_task();
            // Then a wrong `nowait` is reported, and still leaves the serial result.
            let mut idle_rounds = 0;
            while position.is_in_order
                && first_undone() < position.tasks()
                && idle_rounds < COURTESY_ROUNDS
            {
                let before = first_undone();
                self.pass();
                idle_rounds = if first_undone() == before { idle_rounds + 1 } else { 0 };
            }
            return None;
        };
        if position.is_in_order {
            self.wait_until(|| first_undone() >= task);
        }
        self.begin_task(position.share, task);
        (position.task, position.is_in_task) = (task + 1, true);
        self.member().position.set(position);
        let first = task * position.chunk;
        Some((
            position.iterations,
            first..first.saturating_add(position.chunk).min(position.iterations.count),
        ))
    }

    /// The thread's part of work that the compiled code goes through without asking again.
    pub fn only_task(&self, count: u64) -> Range<u64> {
        let border = |thread: u64| (count * thread).div_ceil(self.size());
        if !self.is_alone() {
            if count > self.size() {
                tell(event::SECTIONS_JOINED, 0, 0);
            }
            self.begin_task(self.meet_share(None, 1).0, self.number());
        }
        border(self.number())..border(self.number() + 1)
    }

    /// Whether this thread is the one to run it.
    pub fn begin_single(&self) -> bool {
        if self.is_alone() {
            return true;
        }
        let (share, is_first) = self.meet_share(None, 1);
        if is_first {
            self.begin_task(share, 0);
        }
        is_first
    }

    fn begin_task(&self, share: usize, task: u64) {
        if !self.is_alone() {
            self.member().locks_taken.set(0);
            tell(event::TASK, share as u64, task);
        }
    }

    pub fn end_task(&self) {
        if !self.is_alone() {
            tell(event::TASK_END, 0, 0);
        }
    }

    /// Iterations run in their order anyway, so there is nothing to wait for.
    pub fn ordered(&self, event: u64) {
        if !self.is_alone() {
            tell(event, 0, 0);
        }
    }
}
