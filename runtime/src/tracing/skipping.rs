//! Counts the marks that a thread passes natively, between the windows of a sampled trace.

use std::cell::Cell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::protocol::{ADVANCE, Control, FRAME, Skip};
use crate::mark::{ITERATION_TASK, SITE_BEGIN, SITE_END};

/// How many threads need to see the marks of iterations. Without one, those return at once.
pub(super) static COUNTING_THREADS: AtomicU32 = AtomicU32::new(0);

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Tracing,
    /// In an instance that was left midway. `depth` instances have begun inside it and not ended.
    Tasks {
        left: u64,
        depth: u32,
    },
    /// In an instance that is not traced at all, which `depth` includes once it has begun.
    Instance {
        depth: u32,
    },
}

thread_local! {
    static STATE: Cell<State> = const { Cell::new(State::Tracing) };
}

pub(super) enum Step {
    /// The mark is none of the trace's business.
    Pass,
    /// The trace goes on from this mark.
    Resume,
    /// Nothing is being skipped.
    Ordinary,
}

impl State {
    fn counts_tasks(self) -> bool {
        matches!(self, Self::Tasks { left, depth: 0 } if left != Skip::TO_THE_END)
    }

    fn after(self, kind: usize) -> (Self, Step) {
        let next = match (self, kind) {
            (Self::Tracing, _) => return (self, Step::Ordinary),
            (Self::Tasks { depth: 0, .. }, SITE_END)
            | (Self::Tasks { left: 0, depth: 0 }, ADVANCE | ITERATION_TASK) => {
                return (Self::Tracing, Step::Resume);
            }
            (Self::Tasks { left, depth }, SITE_BEGIN) => Self::Tasks { left, depth: depth + 1 },
            (Self::Tasks { left, depth }, SITE_END) => Self::Tasks { left, depth: depth - 1 },
            (Self::Tasks { left, depth }, ITERATION_TASK) if self.counts_tasks() => {
                Self::Tasks { left: left - 1, depth }
            }
            (Self::Instance { depth }, SITE_BEGIN) => Self::Instance { depth: depth + 1 },
            (Self::Instance { depth: 0 | 1 }, SITE_END) => Self::Tracing,
            (Self::Instance { depth }, SITE_END) => Self::Instance { depth: depth - 1 },
            _ => self,
        };
        (next, Step::Pass)
    }
}

/// Takes in a mark that was reached natively from `caller`.
pub(super) fn step(control: &Control, kind: usize, caller: u64) -> Step {
    let mut state = STATE.get();
    // The state is the thread's own from here on, so that a forked child cannot disturb it.
    let mut was_counted = state.counts_tasks();
    if control.skip.is_asked.load(Relaxed) != 0 && control.is_translating.load(SeqCst) == 0 {
        control.skip.is_asked.store(0, Relaxed);
        let (left, depth) = (control.skip.tasks.load(Relaxed), control.skip.depth.load(Relaxed));
        state = State::Tasks { left, depth };
        was_counted = true;
    }
    if state == State::Tracing && kind == FRAME && control.skip.passes_instance(caller) {
        state = State::Instance { depth: 0 };
    }
    let (next, step) = state.after(kind);
    STATE.set(next);
    match (was_counted, next.counts_tasks()) {
        (false, true) => drop(COUNTING_THREADS.fetch_add(1, Relaxed)),
        (true, false) => drop(COUNTING_THREADS.fetch_sub(1, Relaxed)),
        _ => {}
    }
    step
}
