//! Checks an inner loop's events one instruction at a time, instead of one pass at a time.
//!
//! An instruction that walks along an array then costs one sweep over its cells, and one that stays
//! in place costs one check. This changes the order of accesses, so it is only done where no two
//! instructions can meet on a location that one of them writes, but in the same pass.

use crate::conflicts::links::Point;
use crate::conflicts::{Quick, Tracker};

pub const READS: u8 = 1;
pub const WRITES: u8 = 2;
const MIN_PASSES: usize = 6;

/// One access of each pass.
#[derive(Clone, Copy)]
pub struct Column {
    /// Its word in the pass.
    pub offset: usize,
    pub size: u64,
    pub operations: u8,
    pub point: Point,
}

#[derive(Clone, Copy)]
struct Walk {
    first: u64,
    /// Absent if it is not the same in every pass.
    stride: Option<i64>,
    low: u64,
    high: u64,
}

/// The events of one pass through a loop.
#[derive(Default)]
pub struct Pass {
    pub words: usize,
    /// The words that name its blocks.
    pub blocks: Vec<usize>,
    pub columns: Vec<Column>,
    walks: Vec<Walk>,
}

impl Walk {
    fn of(events: &[u64], words: usize, column: &Column) -> Self {
        let addresses = || events.chunks_exact(words).map(|pass| pass[column.offset]);
        let (first, last) = (events[column.offset], events[events.len() - words + column.offset]);
        let stride = events[words + column.offset].wrapping_sub(first);
        let mut expected = first.wrapping_sub(stride);
        // A stride that could wrap around is no walk along an array.
        let is_regular = (stride as i64).unsigned_abs() < 1 << 32
            && addresses().all(|address| {
                expected = expected.wrapping_add(stride);
                address == expected
            });
        let (low, high) = match is_regular {
            true => (first.min(last), first.max(last)),
            false => addresses()
                .fold((first, first), |(low, high), address| (low.min(address), high.max(address))),
        };
        Self {
            first,
            stride: is_regular.then_some(stride as i64),
            low,
            high: high.saturating_add(column.size),
        }
    }
}

impl Pass {
    /// Checks the passes that `events` starts with, and returns how many words they take. Returns 0
    /// if they are too few, or must be checked in order.
    pub fn check<const SITES: usize>(
        &mut self,
        events: &[u64],
        trackers: [(Quick, &mut Tracker); SITES],
    ) -> usize {
        let is_same =
            |pass: &&[u64]| self.blocks.iter().all(|&offset| pass[offset] == events[offset]);
        let passes = events.chunks_exact(self.words).take_while(is_same).count();
        if passes < MIN_PASSES {
            return 0;
        }
        let events = &events[..passes * self.words];
        self.walks.clear();
        self.walks.extend(self.columns.iter().map(|column| Walk::of(events, self.words, column)));
        if !self.can_reorder() {
            return 0;
        }
        for (quick, tracker) in trackers {
            for (column, walk) in self.columns.iter().zip(&self.walks) {
                if column.operations & READS != 0 {
                    self.check_column::<false>(events, column, walk, tracker, &quick);
                }
                if column.operations & WRITES != 0 {
                    self.check_column::<true>(events, column, walk, tracker, &quick);
                }
            }
        }
        events.len()
    }

    fn can_reorder(&self) -> bool {
        let all = || self.columns.iter().zip(&self.walks);
        all().filter(|(column, _)| column.operations & WRITES != 0).all(|(written, walk)| {
            all().all(|(column, other)| {
                let is_apart = other.high <= walk.low || walk.high <= other.low;
                // With one stride, each pass has a slice of its own, as in an unrolled loop.
                let is_in_step = walk.stride.is_some_and(|stride| {
                    let span = (walk.first + written.size).max(other.first + column.size)
                        - walk.first.min(other.first);
                    other.stride == Some(stride) && (stride == 0 || span <= stride.unsigned_abs())
                });
                is_apart || is_in_step || column.offset == written.offset
            })
        })
    }

    fn check_column<const WRITES: bool>(
        &self,
        events: &[u64],
        column: &Column,
        walk: &Walk,
        tracker: &mut Tracker,
        quick: &Quick,
    ) {
        let Column { offset, size, point, .. } = *column;
        match walk.stride.map(i64::unsigned_abs) {
            Some(0) => tracker.touch::<WRITES>(quick, walk.first, size, point),
            Some(stride) => {
                tracker.sweep::<WRITES>(*quick, walk.low..walk.high, stride, size, point)
            }
            _ => events
                .chunks_exact(self.words)
                .for_each(|pass| tracker.touch::<WRITES>(quick, pass[offset], size, point)),
        }
    }
}
