//! Acts on the marks in a thread's events.

use advisor_debuginfo::Cfa;
use advisor_runtime::mark;
use advisor_runtime::tracing::protocol::{self, event};

use super::thread::{Site, Thread};
use crate::conflicts::links::{Point, Shared};
use crate::conflicts::{Frame, Incident, Tracker};
use crate::x86_64::MARK_OPERANDS;

/// DWARF's number for the stack pointer.
const STACK_POINTER: u16 = 7;

impl Thread<'_> {
    fn innermost(&mut self) -> Option<&mut Tracker> {
        self.open.last().map(|instance| &mut self.sites[instance.site].tracker)
    }

    fn each_open(&mut self, mut act: impl FnMut(&mut Site)) {
        self.sites.iter_mut().filter(|site| site.tracker.is_open()).for_each(&mut act);
    }

    pub(super) fn mark(&mut self, operands: &[u64]) {
        let Ok([kind, a, b, c, frame_pointer, return_address, stack_pointer]) =
            <[u64; MARK_OPERANDS]>::try_from(operands)
        else {
            return;
        };
        let (levels, kind) = (kind as usize >> 8, kind as usize & 0xff);
        self.marks.entries +=
            u64::from(levels == 0 && [mark::SITE_BEGIN, protocol::FRAME].contains(&kind));
        match kind {
            _ if self.marks.stopped_at.is_some() => {}
            mark::DISABLE_PUSH => {
                self.marks.disabled += 1;
                self.mute(true);
            }
            mark::DISABLE_POP if self.marks.disabled > 0 => {
                self.marks.disabled -= 1;
                self.mute(false);
            }
            _ if self.marks.disabled > 0 => {}
            advisor_runtime::team::protocol::MARK => self.team_mark(a, b, c),
            protocol::ADVANCE => self.innermost().into_iter().for_each(Tracker::advance),
            protocol::MAY_LEAVE => self.each_open(|site| site.tracker.may_leave_at(a as u32)),
            protocol::FRAME => {
                let top = self.frame_top(return_address, stack_pointer + 8, frame_pointer);
                self.marks.frame_caller = return_address;
                self.marks.frame = Some(Frame {
                    bottom: stack_pointer + 8,
                    top,
                    shares_all: a != 0,
                    ..Frame::default()
                });
            }
            protocol::SHARE | protocol::RENEW => {
                self.share(a, b, c, levels, kind == protocol::RENEW)
            }
            protocol::ASSIGNED => {
                self.share(a, b, c, levels, false);
                self.effect_point = Some(self.mark_point());
                self.effect(event::WRITE, a, b);
            }
            protocol::POINTER => {
                if let Some(frame) = &mut self.marks.frame {
                    frame.targets.push(a);
                }
            }
            protocol::ITERATOR_TYPE => {
                if let Some(site) = self.open.last().map(|instance| instance.site)
                    && self.marks.described.insert((site, a))
                {
                    let name =
                        String::from_utf8_lossy(&self.process.read(a, (b as usize).min(1 << 16)))
                            .into_owned();
                    self.sites[site].iterator_types.insert(name);
                }
            }
            mark::SITE_BEGIN => self.begin_site(a, b, c, stack_pointer + 8),
            mark::SITE_END => {
                if let Some(instance) = self.open.pop() {
                    self.sites[instance.site].tracker.end_instance(false);
                    self.close_instance(&instance);
                    self.refresh();
                }
            }
            mark::TASK_BEGIN | mark::ITERATION_TASK => {
                let (place, frame) = (
                    if c == 0 { usize::MAX } else { self.place(a, b, c) },
                    self.marks.frame.take(),
                );
                let (has_frame, has_skipped) = (frame.is_some(), self.marks.has_skipped);
                if let Some(instance) = self.open.last_mut() {
                    instance.begin_task(&mut self.sampler);
                }
                match self.innermost() {
                    Some(tracker) => tracker.begin_task(place, frame, kind == mark::ITERATION_TASK),
                    None if has_skipped => {}
                    None => {
                        self.marks.orphan_task =
                            self.marks.orphan_task.or((c != 0).then_some(place))
                    }
                }
                if has_frame {
                    self.watch_frames();
                }
            }
            mark::TASK_END => self.innermost().into_iter().for_each(Tracker::end_explicit_task),
            mark::LOCK_ACQUIRE => {
                let place = self.place(0, b, c);
                self.each_open(|site| site.tracker.acquire(a, place));
            }
            mark::LOCK_RELEASE => self.each_open(|site| site.tracker.release(a)),
            other => self.memory_annotation(other, a, b.min(1 << 40)),
        }
    }

    fn memory_annotation(&mut self, kind: usize, address: u64, size: u64) {
        let addresses = address..address.saturating_add(size);
        match kind {
            mark::ALLOCATION => {
                self.marks.block_sizes.insert(address, size);
                self.each_open(|site| site.tracker.forget(address, size));
            }
            mark::DEALLOCATION => {
                let size = self.marks.block_sizes.remove(&address).unwrap_or(0);
                self.effect(event::ALLOCATED, address, size);
            }
            mark::INDUCTION_USES | mark::REDUCTION_USES => self.each_open(|site| {
                site.vouched = true;
                site.tracker.vouch_for(addresses.clone());
            }),
            mark::OBSERVE_USES => self.each_open(|site| site.tracker.watch(addresses.clone())),
            mark::CLEAR_USES => self.each_open(|site| site.tracker.clear_uses(address)),
            _ => {}
        }
    }

    /// A point for what the current mark does, which stands on its caller's line.
    fn mark_point(&mut self) -> Point {
        // The mark function is the first block.
        self.contexts.visit(self.context, 0, 1).first_point
    }

    fn frame_top(&mut self, return_address: u64, stack_pointer: u64, frame_pointer: u64) -> u64 {
        let (from_stack_pointer, offset) =
            *self.marks.frame_rules.entry(return_address).or_insert_with(|| {
                let module = self.process.module(return_address);
                let rule = module.and_then(|module| {
                    module.binary.unwind_rule(module.address(return_address - 1))
                });
                match rule.map(|rule| rule.cfa) {
                    Some(Cfa::RegisterOffset { register, offset }) => {
                        (register.0 == STACK_POINTER, offset)
                    }
                    // A realigned frame, whose variables all lie below its frame pointer.
                    Some(Cfa::Expression(_)) => (false, 16),
                    None => (true, 8),
                }
            });
        if from_stack_pointer { stack_pointer } else { frame_pointer }.wrapping_add_signed(offset)
    }

    fn share(&mut self, address: u64, size: u64, name: u64, levels: usize, renews: bool) {
        let variable =
            Shared { addresses: address..address.saturating_add(size), name: self.string(name) };
        if let Some(frame) = self.marks.frame.as_mut().filter(|_| levels == 0 && !renews) {
            return frame.variables.push(variable);
        }
        for instance in self.open.iter().rev().take(levels.max(1)) {
            let tracker = &mut self.sites[instance.site].tracker;
            if renews {
                tracker.forget(address, size);
            }
            // The caller's frame ends where that of the call in progress does, or the site's.
            let callers = self.calls.iter().rev().map(|(top, _)| *top);
            let top =
                callers.chain([tracker.frame_top()]).find(|&top| top > address).unwrap_or(u64::MAX);
            tracker.share(variable.clone(), top.min(tracker.frame_top()));
        }
        self.watch_frames();
    }

    fn begin_site(&mut self, name: u64, file: u64, line: u64, stack_pointer: u64) {
        let place = self.place(name, file, line);
        if !self.stack.as_ref().is_some_and(|stack| stack.contains(&stack_pointer)) {
            self.stack = self.process.stack(stack_pointer, self.thread_pointer);
        }
        let index = self.sites.iter().position(|site| site.place == place).unwrap_or_else(|| {
            let stack_floor = self.stack.as_ref().map_or(stack_pointer, |stack| stack.start);
            let tracker = Tracker::new(stack_floor, &self.library_locals, self.plan.cache_bytes);
            let (unobserved, iterator_types, progress) = Default::default();
            self.sites.push(Site {
                place,
                tracker,
                unobserved,
                iterator_types,
                progress,
                vouched: false,
                is_truncated: false,
            });
            self.sites.len() - 1
        });
        let site = &mut self.sites[index];
        let is_spent = self.plan.instance_limit.is_some_and(|most| site.tracker.instances >= most);
        if is_spent && self.open.is_empty() {
            let reason = "the site had more instances than --instance-limit let Advisor trace";
            site.unobserved.insert(("limit", reason.to_owned(), None));
            (site.is_truncated, self.marks.has_skipped, self.marks.frame) = (true, true, None);
            site.tracker.stop_following();
            return self.refresh();
        }
        let frame = self.marks.frame.take().unwrap_or_else(|| {
            site.tracker.incidents.insert(Incident::UnknownFrame(place));
            Frame { bottom: stack_pointer, top: u64::MAX, shares_all: true, ..Frame::default() }
        });
        site.tracker.begin_instance(place, frame, self.plan.marks_advance(&self.places[place]));
        self.open_instance(index, self.marks.frame_caller);
        self.refresh();
        if self.stack.is_none() {
            self.abandon(
                "not-followed",
                "the site runs on a stack that is not its thread's, as coroutines do",
            );
        }
    }
}
