//! Counts the work of an analysis, so that it gives up after about the same time on any code, and
//! at the same point on any machine.

use std::cell::Cell;

/// In units of about a tenth of a microsecond.
const MOST: usize = 15_000_000;

thread_local!(static SPENT: Cell<usize> = const { Cell::new(0) });

pub(super) fn restart() {
    SPENT.set(0);
}

pub(super) fn spend(units: usize) {
    SPENT.set(SPENT.get().saturating_add(units));
}

pub(super) fn is_used_up() -> bool {
    SPENT.get() > MOST
}
