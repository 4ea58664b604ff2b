//! Reads a thread's events, and feeds its accesses to the sites that are open. The hot loop.

use advisor_runtime::tracing::protocol::event;

use super::blocks::{BlockKind, Ending, Operation};
use super::contexts::{ContextId, ROOT};
use super::thread::{Thread, site_bit};
use crate::conflicts::links::Point;

/// What the hot loop needs of a block, and what it found when the block last ran.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Hot {
    /// The context and the set of open sites that the next three fields hold for.
    situation: (ContextId, u32),
    first_point: Point,
    callee: ContextId,
    is_muted: bool,
    is_ordinary: bool,
    ending: Ending,
    operands: u8,
    accesses: u8,
    /// For each access: its size less one, then two bits for reading and writing.
    shapes: [u8; 26],
}

const READS: u8 = 1;
const WRITES: u8 = 2;

fn bits(operation: Operation) -> u8 {
    match operation {
        Operation::Read => READS,
        Operation::Write => WRITES,
        Operation::Modify => READS | WRITES,
    }
}

impl Thread<'_> {
    /// Catches up with the blocks that were just translated.
    pub(super) fn add_hot_blocks(&mut self) {
        for block in &self.cache.blocks[self.hot.len()..] {
            let mut shapes = [0; 26];
            for (shape, access) in shapes.iter_mut().zip(&block.code.accesses) {
                *shape = (access.size.wrapping_sub(1) as u8) << 2 | bits(access.operation);
            }
            self.hot.push(Hot {
                situation: (ContextId::MAX, 0),
                first_point: Point(0),
                callee: ROOT,
                is_muted: false,
                is_ordinary: block.kind == BlockKind::Code
                    && block.is_plain
                    && !block.enters_library,
                ending: block.code.ending,
                operands: block.code.operands as u8,
                accesses: block.code.accesses.len() as u8,
                shapes,
            });
        }
    }

    /// Returns `None` at words that are no event.
    pub(super) fn consume(&mut self, mut words: &[u64]) -> Option<()> {
        while let Some((&id, rest)) = words.split_first() {
            if id < event::FIRST_BLOCK {
                let (&[address, length], rest) = rest.split_first_chunk()?;
                self.effect(id, address, length);
                words = rest;
                continue;
            }
            let block = (id - event::FIRST_BLOCK) as usize;
            let hot = self.hot.get(block)?;
            let (operands, rest) = rest.split_at_checked(hot.operands.into())?;
            words = rest;
            if !hot.is_ordinary {
                self.unusual_block(block, operands);
                continue;
            }
            if hot.situation != (self.context, self.epoch) {
                self.revisit(block);
            }
            let hot = &self.hot[block];
            if hot.accesses != 0 && !hot.is_muted {
                for &site in &self.listening {
                    let tracker = &mut self.sites[site].tracker;
                    let accesses = hot.shapes.iter().zip(operands).take(hot.accesses.into());
                    for (point, (&shape, &address)) in (hot.first_point.0..).zip(accesses) {
                        let size = u64::from(shape >> 2) + 1;
                        if shape & READS != 0 {
                            tracker.read(address, size, Point(point));
                        }
                        if shape & WRITES != 0 {
                            tracker.write(address, size, Point(point));
                        }
                    }
                }
            }
            if hot.ending != Ending::Jump {
                self.end_block(block, operands);
            }
        }
        Some(())
    }

    #[inline(never)]
    fn revisit(&mut self, block: usize) {
        let (found, hot) = (&self.cache.blocks[block], &mut self.hot[block]);
        let points = found.code.accesses.len().max(usize::from(found.kind != BlockKind::Code));
        let visit = self.contexts.visit(self.context, block, points);
        visit.sites |= self.open_bits;
        hot.first_point = visit.first_point;
        hot.situation = (self.context, self.epoch);
        hot.is_muted = self.contexts.is_muted(self.context);
        if hot.ending == Ending::Call {
            hot.callee = self.contexts.child(self.context, found.code.end - 1, false);
        }
        if found.is_foreign {
            let closed = self
                .sites
                .iter_mut()
                .enumerate()
                .filter(|(index, _)| self.open_bits & site_bit(*index) == 0);
            closed.for_each(|(_, site)| site.tracker.stop_following());
        }
    }

    #[inline(always)]
    fn end_block(&mut self, block: usize, operands: &[u64]) {
        let (hot, stack_pointer) = (&self.hot[block], operands.last().copied().unwrap_or(0));
        let (ending, callee) = (hot.ending, hot.callee);
        if ending == Ending::Call {
            self.calls.push((stack_pointer, std::mem::replace(&mut self.context, callee)));
        } else {
            self.leave_frames(
                stack_pointer.wrapping_add(if ending == Ending::Return { 8 } else { 0 }),
                ending == Ending::Return,
            );
        }
    }

    #[inline(always)]
    fn leave_frames(&mut self, stack_pointer: u64, by_return: bool) {
        while let Some((_, context)) = self.calls.pop_if(|(top, _)| *top <= stack_pointer) {
            self.context = context;
        }
        if stack_pointer >= self.lowest_frame_top {
            self.unwind_sites(stack_pointer, by_return);
        }
    }

    #[inline(never)]
    fn unusual_block(&mut self, block: usize, operands: &[u64]) {
        let found = &self.cache.blocks[block];
        let kind = found.kind;
        if kind == BlockKind::Mark {
            self.mark(operands);
            return self.leave_frames(operands[operands.len() - 1].wrapping_add(8), true);
        }
        if found.enters_library {
            self.context = self.contexts.child(self.context, found.start, found.mutes);
        }
        if self.hot[block].situation != (self.context, self.epoch) {
            self.revisit(block);
        }
        let Hot { first_point, is_muted, ending, .. } = self.hot[block];
        self.effect_point = (!is_muted).then_some(first_point);
        match kind {
            BlockKind::Summary => self.leave_frames(operands[0].wrapping_add(8), true),
            BlockKind::SystemCall => self.system_call(operands),
            BlockKind::SystemCallResult => self.system_call_result(operands[0]),
            BlockKind::Mark | BlockKind::Code => {
                let mut rest = operands;
                for (point, access) in
                    (first_point.0..).zip(&self.cache.blocks[block].code.accesses)
                {
                    for &site in self.listening.iter().filter(|_| !is_muted) {
                        let tracker = &mut self.sites[site].tracker;
                        access.ranges(rest, |address, size| {
                            tracker.access(address, size, Point(point), access.operation);
                        });
                    }
                    rest = &rest[access.form.operands()..];
                }
                if ending != Ending::Jump {
                    self.end_block(block, operands);
                }
            }
        }
    }

    /// What a summarised function, a system call or an annotation did.
    pub(super) fn effect(&mut self, kind: u64, address: u64, length: u64) {
        match kind {
            event::ONCE_BEGIN => return self.mute(true),
            event::ONCE_END => return self.mute(false),
            event::ENTERED => return self.entered(),
            event::REQUEST => return self.request = Some((address, length)),
            // No allocator hands out so much, so the program has passed a wrong length.
            _ if length >= 1 << 40 => return,
            event::ALLOCATED => {
                // The rest of the last word is the allocator's padding.
                let length =
                    if address.is_multiple_of(16) { length.next_multiple_of(8) } else { length };
                return self
                    .active
                    .iter()
                    .for_each(|&site| self.sites[site].tracker.allocate(address, length));
            }
            _ => {}
        }
        let Some(point) = self.effect_point else { return };
        for &site in &self.listening {
            let tracker = &mut self.sites[site].tracker;
            match kind {
                event::READ => tracker.access(address, length, point, Operation::Read),
                event::WRITE => tracker.access(address, length, point, Operation::Write),
                _ => tracker.free(address, length.max(1), point),
            }
        }
    }
}
