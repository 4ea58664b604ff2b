//! Tells the atomic location of an `omp atomic` statement from the rest that it touches.
//!
//! In `sum += f(i)` only `sum` is atomic. It is what the statement writes last, so its accesses are
//! held back until it ends.

use advisor_runtime::team::protocol::{ATOMIC_LOCK, atomic};

use super::{Access, Team};
use crate::conflicts::shadow::Shadow;

const MOST_HELD_BACK: usize = 256;

#[derive(Clone, Copy)]
pub(super) enum Target {
    At(u64),
    /// Of `atomic read`, or of a comparison that failed, all that it reads.
    Reads,
}

#[derive(Default)]
pub struct Pending {
    depth: u32,
    accesses: Vec<Access>,
}

impl Pending {
    pub fn is_open(&self) -> bool {
        self.depth > 0
    }

    pub fn open(&mut self) {
        self.depth += 1;
    }
}

impl Team {
    pub(super) fn hold_back(&mut self, shadow: &mut Shadow, access: Access) {
        if self.atomics.accesses.len() == MOST_HELD_BACK {
            let latest = self.atomics.accesses.split_off(MOST_HELD_BACK / 2);
            self.check_held_back(shadow, None);
            self.atomics.accesses.extend(latest);
        }
        self.atomics.accesses.push(access);
    }

    pub(super) fn end_atomic(&mut self, shadow: &mut Shadow, form: u64) {
        self.atomics.depth = self.atomics.depth.saturating_sub(1);
        self.may_have_own_storage |= form == atomic::CAPTURE;
        let accesses = &self.atomics.accesses;
        let is_read = |write: &&Access| {
            accesses.iter().any(|read| !read.is_write && read.address == write.address)
        };
        let writes = || accesses.iter().rev().filter(|access| access.is_write);
        let write = match form {
            atomic::READ => None,
            atomic::CAPTURE => writes().find(is_read).or_else(|| writes().next()),
            _ => writes().next(),
        };
        let target = write.map_or(Target::Reads, |write| Target::At(write.address));
        self.check_held_back(shadow, Some((target, form == atomic::CAPTURE)));
    }

    /// `target` is what is atomic, with whether the thread keeps its value.
    pub(super) fn check_held_back(&mut self, shadow: &mut Shadow, target: Option<(Target, bool)>) {
        let mut accesses = std::mem::take(&mut self.atomics.accesses);
        let is_atomic = |access: &&Access| match target {
            Some((Target::At(address), _)) => access.address == address,
            Some((Target::Reads, _)) => !access.is_write,
            None => false,
        };
        accesses
            .iter()
            .filter(|access| !is_atomic(access))
            .for_each(|&access| self.check(shadow, access));
        if let Some((target, is_captured)) = target {
            self.order.acquire(ATOMIC_LOCK);
            accesses.iter().filter(is_atomic).for_each(|&access| self.check(shadow, access));
            if let (Target::At(address), true) = (target, is_captured) {
                self.order.observes(address);
            }
            self.order.release(ATOMIC_LOCK);
        }
        accesses.clear();
        self.atomics.accesses = accesses;
    }
}
