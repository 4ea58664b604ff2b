//! Who held a lock while others waited for it, and what the holder did meanwhile.
//!
//! A result has the stacks that waited for a lock and those that released it. The holder is the
//! function that released it. It is taken to have held the lock from the nearest line above at which
//! that function waited for it, so a branch or a lock that another function took can mislead.

use advisor_results::waits::{Call, Object, StackShare};

use super::{Report, with_kind};
use crate::text::{seconds, short_path};

/// A wait under the lock is named from this share of the time for which others waited.
const NOTABLE_SHARE: f64 = 0.05;

/// The lines of one function between taking a lock and releasing it.
struct Hold<'a> {
    first_line: u32,
    release: &'a Call,
}

impl Hold<'_> {
    fn contains(&self, call: &Call) -> bool {
        is_same_function(call, self.release)
            && call.line > Some(self.first_line)
            && call.line < self.release.line
    }
}

fn is_same_function(a: &Call, b: &Call) -> bool {
    (&a.function, &a.file) == (&b.function, &b.file)
}

impl Report<'_> {
    /// Sentences about the holder that kept others waiting longest. Only locks have one.
    pub(super) fn holder(&self, lock: &Object) -> Option<String> {
        let share = lock.released_at.first().filter(|_| lock.kind.is_lock())?;
        let stack = &self.found.stacks[share.stack];
        // A wrapper around the lock may take it in one function and release it in another.
        let hold = stack.iter().find_map(|release| self.hold(lock, release));
        let release = hold.as_ref().map(|hold| hold.release).or(stack.first())?;
        let (function, waited) = (&release.function, seconds(share.wait_s));
        let mut text = format!("`{function}` held it while others waited {waited}.");
        if let (Some(file), Some(line)) = (&release.file, release.line) {
            let file = short_path(&self.record.invocation, file);
            text += &match &hold {
                Some(Hold { first_line, .. }) => {
                    format!(" Meanwhile it ran lines {first_line} to {line} of {file}.")
                }
                None => format!(" Meanwhile it ran the code that leads to {file}:{line}."),
            };
        }
        let inner = hold.and_then(|hold| self.longest_wait_within(lock, &hold));
        if let Some((object, wait_s)) = inner.filter(|it| it.1 >= NOTABLE_SHARE * share.wait_s) {
            text += &format!(" Those lines waited {} for {}.", seconds(wait_s), with_kind(object));
        }
        Some(text)
    }

    fn hold<'c>(&self, lock: &Object, release: &'c Call) -> Option<Hold<'c>> {
        let calls = lock.waited_at.iter().flat_map(|share| &self.found.stacks[share.stack]);
        let above =
            calls.filter(|call| is_same_function(call, release) && call.line < release.line);
        Some(Hold { first_line: above.filter_map(|call| call.line).max()?, release })
    }

    fn longest_wait_within(&self, lock: &Object, hold: &Hold) -> Option<(&Object, f64)> {
        let is_within = |share: &&StackShare| {
            self.found.stacks[share.stack].iter().any(|call| hold.contains(call))
        };
        let others = self.found.objects.iter().filter(|&other| !std::ptr::eq(other, lock));
        let waits = others.map(|other| {
            (other, other.waited_at.iter().filter(is_within).map(|it| it.wait_s).sum::<f64>())
        });
        waits.filter(|(_, wait_s)| *wait_s > 0.0).max_by(|a, b| a.1.total_cmp(&b.1))
    }
}
