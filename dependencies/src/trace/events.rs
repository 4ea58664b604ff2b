//! Reads a thread's events, and feeds its accesses to the sites that are open. The hot loop.

use advisor_runtime::tracing::protocol::event;

use super::contexts::{ContextId, ROOT};
use super::hot_block::{CachedVisit, HotBlock, RECENT_VISITS, SHAPES, Situation};
use super::repeats::{Column, Pass, READS, WRITES};
use super::thread::Thread;
use crate::blocks::{BlockKind, Ending, Operation};
use crate::conflicts::links::Point;

const MAX_PASS_WORDS: usize = 96;

fn recent_slot(block: usize, context: ContextId) -> usize {
    (block + context as usize * 509) % RECENT_VISITS
}

#[inline(always)]
fn return_to(calls: &mut Vec<(u64, ContextId)>, context: &mut ContextId, stack_pointer: u64) {
    while let Some((_, caller)) = calls.pop_if(|(top, _)| *top <= stack_pointer) {
        *context = caller;
    }
}

/// Describes the events up to where the first block comes again, if they make no call.
#[inline(never)]
fn find_pass(
    blocks: &[HotBlock],
    words: &[u64],
    situation: Situation,
    pass: &mut Pass,
) -> Option<()> {
    pass.words = 0;
    pass.blocks.clear();
    pass.columns.clear();
    while pass.words == 0 || *words.get(pass.words)? != words[0] {
        let hot = blocks.get(words[pass.words].wrapping_sub(event::FIRST_BLOCK) as usize)?;
        if !hot.is_ordinary
            || hot.ending != Ending::Jump
            || hot.visit.situation != situation
            || pass.words > MAX_PASS_WORDS
        {
            return None;
        }
        pass.blocks.push(pass.words);
        pass.columns.extend((0..usize::from(hot.accesses)).map(|index| Column {
            offset: pass.words + 1 + index,
            size: u64::from(hot.shapes[index] >> 2) + 1,
            operations: hot.shapes[index] & (READS | WRITES),
            point: Point(hot.visit.first_point.0 + index as u32),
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
            self.hot.push(HotBlock {
                visit: CachedVisit::NEVER,
                runs_until_try: 4,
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
            if hot.visit.situation != situation {
                match self.recent_visits[recent_slot(block, self.context)] {
                    (known, visit) if known == block && visit.situation == situation => {
                        hot.visit = visit
                    }
                    _ => break,
                }
            }
            if hot.visit.is_muted {
                break;
            }
            hot.runs_until_try = hot.runs_until_try.wrapping_sub(1);
            if hot.runs_until_try == 0 {
                let taken =
                    find_pass(&self.hot, words, situation, &mut self.pass).map_or(0, |()| {
                        self.pass.check(
                            words,
                            trackers.each_mut().map(|(quick, tracker)| (*quick, &mut **tracker)),
                        )
                    });
                let hot = &mut self.hot[block];
                hot.backoff = if taken == 0 { hot.backoff.saturating_mul(2) | 1 } else { 0 };
                hot.runs_until_try = hot.backoff.saturating_add(1);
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
                    (u64::from(shape >> 2) + 1, Point(hot.visit.first_point.0 + index as u32));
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
                    .push((stack_pointer, std::mem::replace(&mut self.context, hot.visit.callee))),
                Ending::Return | Ending::IndirectJump => {
                    return_to(&mut self.calls, &mut self.context, stack_pointer)
                }
            }
            words = rest;
        }
        words
    }

    #[inline(never)]
    fn revisit(&mut self, block: usize, mut operands: &[u64]) -> CachedVisit {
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
        CachedVisit {
            situation: Situation(self.context, self.epoch),
            first_point,
            callee,
            is_muted,
        }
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
        if self.recent_visits[slot].0 != block
            || self.recent_visits[slot].1.situation != Situation(self.context, self.epoch)
        {
            self.recent_visits[slot] = (block, self.revisit(block, operands));
        }
        let CachedVisit { first_point, callee, is_muted, .. } = self.recent_visits[slot].1;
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
}
