//! The checks for accesses that conflict with nothing, which is nearly all of them.
//!
//! Each returns false where it cannot tell. What it has recorded by then is what the full check
//! would have, so that one can simply take over.

use std::ops::Range;

use super::Tracker;
use super::links::{EXPOSED, Point, Role, Tag};
use super::shadow::{Cell, PAGE_BYTES, Side, WHOLE};

/// What the quick checks need to know of the current task, small enough to stay in registers.
#[derive(Clone, Copy)]
pub struct Quick {
    start: u32,
    current: u32,
    keep_from: u32,
    /// Writes with a lower stamp are of no interest.
    settled: u32,
    stack_floor: u64,
    private_bytes: u64,
}

impl Quick {
    #[inline(always)]
    fn read(&self, Cell { write, read }: &mut Cell, tag: u32, mask: u32) -> bool {
        if write.stamp >= self.settled {
            write.stamp == self.current && write.tag & mask == mask
        } else if read.stamp < self.start {
            *read = Side { stamp: self.current, tag: tag | EXPOSED | mask };
            true
        } else if read.tag & mask == mask {
            read.stamp >= self.keep_from
        } else {
            read.tag |= if read.stamp == self.current { mask } else { 0 };
            read.stamp == self.current
        }
    }

    #[inline(always)]
    fn write(&self, Cell { write, read }: &mut Cell, tag: u32, mask: u32) -> bool {
        let is_own = write.stamp == self.current;
        let is_free = (is_own || write.stamp < self.start)
            && (read.stamp < self.start || read.stamp == self.current);
        if is_free {
            *write = Side {
                stamp: self.current,
                tag: tag | mask | if is_own { write.mask() } else { 0 },
            };
        }
        is_free
    }

    #[inline(always)]
    fn check<const WRITES: bool>(&self, cell: &mut Cell, point: Point, mask: u32) -> bool {
        let tag = Tag::new(point, Role::Task).0;
        if WRITES { self.write(cell, tag, mask) } else { self.read(cell, tag, mask) }
    }
}

impl Tracker {
    /// Whether the quick checks apply: a task is running that holds no lock.
    #[inline(always)]
    pub fn is_quick(&self) -> bool {
        self.is_plain
    }

    /// Valid if [`Self::is_quick`], until the next mark.
    #[inline(always)]
    pub fn quick(&self) -> Quick {
        let strands = &self.strands;
        Quick {
            start: strands.start,
            current: strands.current,
            keep_from: strands.keep_from,
            // A value that an earlier instance wrote may be one to watch.
            settled: if self.live_out.is_watching { 1 } else { strands.start },
            stack_floor: self.stack_floor,
            private_bytes: self.private_bytes,
        }
    }

    #[inline(always)]
    pub fn touch<const WRITES: bool>(
        &mut self,
        quick: &Quick,
        address: u64,
        size: u64,
        point: Point,
    ) {
        if address.wrapping_sub(quick.stack_floor) < quick.private_bytes
            && !self.is_shared(address, size)
        {
            return;
        }
        let is_done = match self.shadow.one_cell(address, size) {
            Some((cell, mask)) => quick.check::<WRITES>(cell, point, mask),
            None => self.touch_cells::<WRITES>(*quick, address, size, point),
        };
        if !is_done {
            self.check(address, size, point, WRITES);
        }
    }

    #[inline(never)]
    fn touch_cells<const WRITES: bool>(
        &mut self,
        quick: Quick,
        address: u64,
        size: u64,
        point: Point,
    ) -> bool {
        self.shadow.all_cells(address, size, |cell, mask| quick.check::<WRITES>(cell, point, mask))
    }

    /// Accesses of `size` bytes each, `stride` apart, from `address` up to `end`.
    #[inline(never)]
    pub fn sweep<const WRITES: bool>(
        &mut self,
        quick: Quick,
        Range { start: mut address, end }: Range<u64>,
        stride: u64,
        size: u64,
        point: Point,
    ) {
        let is_on_stack = address.wrapping_sub(quick.stack_floor) < quick.private_bytes;
        while address + size <= end {
            let page_end = end.min((address | (PAGE_BYTES - 1)) + 1);
            if address + stride + size <= page_end && !is_on_stack {
                address = self.sweep_page::<WRITES>(quick, address..page_end, stride, size, point);
            }
            if address + size <= end {
                self.touch::<WRITES>(&quick, address, size, point);
                address += stride;
            }
        }
    }

    /// Returns the address of the first access that is left.
    #[inline(always)]
    fn sweep_page<const WRITES: bool>(
        &mut self,
        quick: Quick,
        Range { start, end }: Range<u64>,
        stride: u64,
        size: u64,
        point: Point,
    ) -> u64 {
        let Some((cells, shift)) = self.shadow.recent_page(start) else { return start };
        let index = |address: u64| ((address % PAGE_BYTES) >> shift) as usize;
        let (mut address, granule) = (start, 1 << shift);
        if (start | stride | size) & (granule - 1) == 0 {
            let count = (size >> shift) as usize;
            let check = |cell: &mut Cell| quick.check::<WRITES>(cell, point, WHOLE);
            if count == 1 {
                while address + size <= end && check(&mut cells[index(address)]) {
                    address += stride;
                }
            } else {
                while address + size <= end
                    && cells[index(address)..][..count].iter_mut().all(check)
                {
                    address += stride;
                }
            }
        } else if stride == size && start % 4 == 0 && 4 % size == 0 && shift == 2 {
            while address + 4 <= end
                && quick.check::<WRITES>(&mut cells[index(address)], point, WHOLE)
            {
                address += 4;
            }
        }
        address
    }
}
