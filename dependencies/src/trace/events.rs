//! Reads a thread's events, and feeds its accesses to the sites that are open. The hot loop.

use advisor_runtime::tracing::protocol::event;

use super::blocks::{BlockKind, Ending, Operation};
use super::contexts::{ContextId, ROOT};
use super::repeats::{Column, Pass};
use super::thread::Thread;
use crate::conflicts::links::Point;

pub const READS: u8 = 1;
pub const WRITES: u8 = 2;
const SHAPES: usize = 32;
const MAX_PASS_WORDS: usize = 96;
pub const RECENTLY_SEEN: usize = 1 << 12;

/// The call stack, and the set of open sites.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Situation(ContextId, u32);

/// What holds for a block in one situation.
#[derive(Clone, Copy)]
pub struct Seen {
    situation: Situation,
    first_point: Point,
    callee: ContextId,
    is_muted: bool,
}

impl Seen {
    pub const NEVER: Self = Self {
        situation: Situation(ContextId::MAX, 0),
        first_point: Point(0),
        callee: ROOT,
        is_muted: false,
    };
}

/// What the hot loop needs of a block, in one cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Hot {
    seen: Seen,
    is_ordinary: bool,
    ending: Ending,
    operands: u8,
    accesses: u8,
    /// Runs until it is next tried as the start of a loop, and what that was after the last try.
    patience: u8,
    backoff: u8,
    /// For each access: its size less one, then [`READS`] and [`WRITES`].
    shapes: [u8; SHAPES],
}

fn recent_slot(block: usize, context: ContextId) -> usize {
    (block + context as usize * 509) % RECENTLY_SEEN
}

#[inline(always)]
fn return_to(calls: &mut Vec<(u64, ContextId)>, context: &mut ContextId, stack_pointer: u64) {
    while let Some((_, caller)) = calls.pop_if(|(top, _)| *top <= stack_pointer) {
        *context = caller;
    }
}

/// Describes the events up to where the first block comes again, if they make no call.
#[inline(never)]
fn find_pass(blocks: &[Hot], words: &[u64], situation: Situation, pass: &mut Pass) -> Option<()> {
    pass.words = 0;
    pass.blocks.clear();
    pass.columns.clear();
    while pass.words == 0 || *words.get(pass.words)? != words[0] {
        let hot = blocks.get(words[pass.words].wrapping_sub(event::FIRST_BLOCK) as usize)?;
        if !hot.is_ordinary
            || hot.ending != Ending::Jump
            || hot.seen.situation != situation
            || pass.words > MAX_PASS_WORDS
        {
            return None;
        }
        pass.blocks.push(pass.words);
        pass.columns.extend((0..usize::from(hot.accesses)).map(|index| Column {
            offset: pass.words + 1 + index,
            size: u64::from(hot.shapes[index] >> 2) + 1,
            operations: hot.shapes[index] & (READS | WRITES),
            point: Point(hot.seen.first_point.0 + index as u32),
        }));
        pass.words += 1 + usize::from(hot.operands);
    }
    Some(())
}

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
            let mut shapes = [0; SHAPES];
            for (shape, access) in shapes.iter_mut().zip(&block.code.accesses) {
                *shape = (access.size.wrapping_sub(1) as u8) << 2 | bits(access.operation);
            }
            self.hot.push(Hot {
                seen: Seen::NEVER,
                patience: 4,
                backoff: 0,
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
        loop {
            words = self.consume_quickly(words);
            let Some((&id, rest)) = words.split_first() else { return Some(()) };
            if id < event::FIRST_BLOCK {
                let (&[address, length], rest) = rest.split_first_chunk()?;
                self.effect(id, address, length);
                words = rest;
            } else {
                let block = (id - event::FIRST_BLOCK) as usize;
                let (operands, rest) =
                    rest.split_at_checked(self.hot.get(block)?.operands.into())?;
                self.any_block(block, operands);
                words = rest;
            }
        }
    }

    /// Takes ordinary blocks for as long as a task runs in each site that listens. Returns the
    /// words that are left.
    #[inline(always)]
    fn consume_quickly<'w>(&mut self, words: &'w [u64]) -> &'w [u64] {
        match self.listening[..] {
            _ if self.long_jump_depth.is_some() => words,
            [a] => self.consume_for([a], words),
            [a, b] => self.consume_for([a, b], words),
            [a, b, c] => self.consume_for([a, b, c], words),
            [a, b, c, d] => self.consume_for([a, b, c, d], words),
            _ => words,
        }
    }

    /// The number of sites is a constant, so that a single one pays for no loop over them.
    #[inline(always)]
    fn consume_for<'w, const SITES: usize>(
        &mut self,
        sites: [usize; SITES],
        mut words: &'w [u64],
    ) -> &'w [u64] {
        let Ok(sites) = self.sites.get_disjoint_mut(sites) else { return words };
        if !sites.iter().all(|site| site.tracker.is_quick()) {
            return words;
        }
        let mut trackers = sites.map(|site| (site.tracker.quick(), &mut site.tracker));
        while let [id, rest @ ..] = words {
            let block = id.wrapping_sub(event::FIRST_BLOCK) as usize;
            let Some(hot) = self.hot.get_mut(block).filter(|hot| hot.is_ordinary) else { break };
            let Some((operands, rest)) = rest.split_at_checked(hot.operands.into()) else { break };
            let situation = Situation(self.context, self.epoch);
            if hot.seen.situation != situation {
                match self.recently_seen[recent_slot(block, self.context)] {
                    (known, seen) if known == block && seen.situation == situation => {
                        hot.seen = seen
                    }
                    _ => break,
                }
            }
            if hot.seen.is_muted {
                break;
            }
            hot.patience = hot.patience.wrapping_sub(1);
            if hot.patience == 0 {
                let taken =
                    find_pass(&self.hot, words, situation, &mut self.pass).map_or(0, |()| {
                        self.pass.check(
                            words,
                            trackers.each_mut().map(|(quick, tracker)| (*quick, &mut **tracker)),
                        )
                    });
                let hot = &mut self.hot[block];
                hot.backoff = if taken == 0 { hot.backoff.saturating_mul(2) | 1 } else { 0 };
                hot.patience = hot.backoff.saturating_add(1);
                words = &words[taken..];
                continue;
            }
            let stack_pointer =
                operands.last().map_or(0, |&last| hot.ending.lowest_live_address(last));
            if hot.ending > Ending::Call && stack_pointer >= self.lowest_frame_top {
                break;
            }
            for (index, &address) in
                operands[..usize::from(hot.accesses).min(operands.len())].iter().enumerate()
            {
                let shape = hot.shapes[index % SHAPES];
                let (size, point) =
                    (u64::from(shape >> 2) + 1, Point(hot.seen.first_point.0 + index as u32));
                for (quick, tracker) in &mut trackers {
                    if shape & READS != 0 {
                        tracker.touch::<false>(quick, address, size, point);
                    }
                    if shape & WRITES != 0 {
                        tracker.touch::<true>(quick, address, size, point);
                    }
                }
            }
            match hot.ending {
                Ending::Jump => {}
                Ending::Call => self
                    .calls
                    .push((stack_pointer, std::mem::replace(&mut self.context, hot.seen.callee))),
                Ending::Return | Ending::IndirectJump => {
                    return_to(&mut self.calls, &mut self.context, stack_pointer)
                }
            }
            words = rest;
        }
        words
    }

    #[inline(never)]
    fn revisit(&mut self, block: usize, mut operands: &[u64]) -> Seen {
        let found = &self.cache.blocks[block];
        let has_effects = found.kind != BlockKind::Code || found.code.has_unknown_operand;
        let points = found.code.accesses.len().max(usize::from(has_effects));
        let visit = self.contexts.visit(self.context, block, points);
        visit.add_sites(&self.observed);
        let first_point = visit.first_point;
        for (point, access) in (first_point.0..).zip(&found.code.accesses) {
            access.ranges(operands, |address, _| {
                self.contexts.note_address(Point(point), false, address);
                self.contexts.note_address(Point(point), true, address);
            });
            operands = &operands[access.form.operands()..];
        }
        let callee = match found.code.ending {
            Ending::Call => self.contexts.child(self.context, found.code.end - 1, false),
            _ => ROOT,
        };
        let is_muted = self.contexts.is_muted(self.context);
        Seen { situation: Situation(self.context, self.epoch), first_point, callee, is_muted }
    }

    #[inline(always)]
    fn leave_frames(&mut self, stack_pointer: u64, by_return: bool) {
        return_to(&mut self.calls, &mut self.context, stack_pointer);
        if stack_pointer >= self.lowest_frame_top {
            self.unwind_sites(stack_pointer, by_return);
        }
    }

    #[inline(always)]
    fn any_block(&mut self, block: usize, operands: &[u64]) {
        if self.long_jump_depth.take_if(|depth| self.calls.len() < *depth).is_some() {
            self.land_long_jump(block);
        }
        let found = &self.cache.blocks[block];
        let has_unknown_operand = found.code.has_unknown_operand;
        let (kind, ending) = (found.kind, found.code.ending);
        let stack_pointer = operands.last().copied().unwrap_or(0);
        if kind == BlockKind::Mark {
            self.mark(operands);
            return self.leave_frames(Ending::Return.lowest_live_address(stack_pointer), true);
        }
        if found.enters_library {
            self.context = self.contexts.child(self.context, found.start, found.mutes);
            if found.starts_long_jump {
                self.long_jump_depth.get_or_insert(self.calls.len());
            }
        }
        let slot = recent_slot(block, self.context);
        if self.recently_seen[slot].0 != block
            || self.recently_seen[slot].1.situation != Situation(self.context, self.epoch)
        {
            self.recently_seen[slot] = (block, self.revisit(block, operands));
        }
        let Seen { first_point, callee, is_muted, .. } = self.recently_seen[slot].1;
        self.effect_point = (!is_muted).then_some(first_point);
        match kind {
            BlockKind::Summary => {
                return self.leave_frames(Ending::Return.lowest_live_address(stack_pointer), true);
            }
            BlockKind::SystemCall => return self.system_call(operands),
            BlockKind::SystemCallResult => return self.system_call_result(operands[0]),
            BlockKind::Mark | BlockKind::Code => {}
        }
        if has_unknown_operand {
            let what = "runs an instruction whose memory operand is not understood";
            self.cannot_see("unknown-operand", what.into());
        }
        let mut rest = operands;
        for (point, access) in (first_point.0..).zip(&self.cache.blocks[block].code.accesses) {
            for &site in self.listening.iter().filter(|_| !is_muted) {
                let tracker = &mut self.sites[site].tracker;
                access.ranges(rest, |address, size| {
                    if access.operation != Operation::Write {
                        tracker.access(address, size, Point(point), false);
                    }
                    if access.operation != Operation::Read {
                        tracker.access(address, size, Point(point), true);
                    }
                });
            }
            rest = &rest[access.form.operands()..];
        }
        match ending {
            Ending::Jump => {}
            Ending::Call => {
                self.calls.push((stack_pointer, std::mem::replace(&mut self.context, callee)))
            }
            _ => self
                .leave_frames(ending.lowest_live_address(stack_pointer), ending == Ending::Return),
        }
    }

    /// What a summarised function, a system call or an annotation did.
    pub(super) fn effect(&mut self, kind: u64, address: u64, length: u64) {
        match kind {
            event::ONCE_BEGIN => return self.mute(true),
            event::ONCE_END => return self.mute(false),
            event::ENTERED if self.sampler.is_skipping => return self.resume(address),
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
        self.contexts.note_address(point, kind != event::READ, address);
        for &site in &self.listening {
            let tracker = &mut self.sites[site].tracker;
            match kind {
                event::READ | event::WRITE => {
                    tracker.access(address, length, point, kind == event::WRITE)
                }
                _ => tracker.free(address, length.max(1), point),
            }
        }
    }
}
