//! Acts on the marks of the team runtime, and puts what they showed into terms of the source.

use advisor_runtime::team::protocol::event;
use iced_x86::{Decoder, DecoderOptions, Mnemonic};

use super::thread::Thread;
use crate::conflicts::Tracker;
use crate::conflicts::links::{Point, Shared};
use crate::conflicts::team::{Event, Work};
use crate::observation::{Pairing, TeamTrace};

const LONGEST_INSTRUCTION_BYTES: u64 = 15;

impl Thread<'_> {
    pub(super) fn team_mark(&mut self, word: u64, b: u64, c: u64) {
        let (kind, detail) = (word & 0xff, word >> 8);
        let event = match kind {
            event::BEGIN => {
                self.marks.parked.clear();
                Event::Begin { threads: b.min(u16::MAX.into()) as usize }
            }
            event::LOCALS => Event::Locals(b..b.saturating_add(c)),
            event::LEAVE => {
                self.marks.parked.insert(b, (std::mem::take(&mut self.calls), self.context));
                Event::Leave
            }
            event::ENTER => {
                (self.calls, self.context) = self.marks.parked.remove(&b).unwrap_or_default();
                Event::Enter { thread: b as usize, stack: c }
            }
            event::BARRIER => Event::Barrier,
            event::SHARE => Event::Share(Work {
                place: (c != 0).then(|| self.place(0, b, c)),
                division: Some(detail / 2).filter(|&division| division != 0),
                is_nowait: detail % 2 == 1,
            }),
            event::TASK => Event::Task { share: b as usize, index: c },
            event::TASK_END => Event::TaskEnd,
            event::ACQUIRE => Event::Acquire(b),
            event::RELEASE => Event::Release(b),
            event::ATOMIC_BEGIN => Event::AtomicBegin,
            event::ATOMIC_END => Event::AtomicEnd(b),
            event::ORDERED_BEGIN | event::ORDERED_END => {
                Event::Ordered { is_over: kind == event::ORDERED_END }
            }
            event::VARIABLE => Event::Variable(Shared {
                addresses: b..b.saturating_add(detail),
                name: self.string(c),
            }),
            event::NUMBERED => Event::Numbered,
            event::REACHED => Event::Reached(self.place(0, b, c)),
            event::SECTIONS_JOINED => Event::SectionsJoined,
            _ => return,
        };
        if let Some(instance) = self.open.last() {
            self.sites[instance.site].tracker.team_event(event);
        }
    }

    /// The mnemonic of the instruction at `point`, if that is atomic.
    fn atomic_at(&mut self, point: Point) -> Option<Mnemonic> {
        let (visit, index) = self.contexts.locate(point);
        let address = self.cache.blocks[visit.block].code.accesses.get(index)?.address;
        let module = self.process.module(address)?;
        let span = module.address(address)..module.address(address + LONGEST_INSTRUCTION_BYTES);
        let instruction =
            Decoder::new(64, module.binary.image().bytes_at(span)?, DecoderOptions::NONE).decode();
        Some(instruction.mnemonic())
            .filter(|&name| instruction.has_lock_prefix() || name == Mnemonic::Xchg)
    }

    pub(super) fn team_trace(&mut self, tracker: &mut Tracker) -> Option<TeamTrace> {
        let (summary, meetings) = tracker.finish_team()?;
        let mut pairings = Vec::new();
        for (link, meeting) in tracker.links.list.iter().zip(meetings) {
            let [earlier, later] = meeting.parts;
            let atomics = [link.source, link.sink].map(|tag| self.atomic_at(tag.point()));
            pairings.push(Pairing {
                certainty: meeting.certainty,
                in_loop: later.place.or(earlier.place).map(|place| self.places[place].clone()),
                is_within_part: earlier.share == later.share,
                is_on_stack: self.stack.as_ref().is_some_and(|stack| stack.contains(&link.address)),
                is_atomic: atomics.map(|name| name.is_some()),
                exchanges: atomics.iter().zip([link.source, link.sink]).any(|(name, tag)| {
                    !tag.is_locked()
                        && matches!(name, Some(Mnemonic::Xchg | Mnemonic::Cmpxchg | Mnemonic::Bts))
                }),
            });
        }
        let place = |id: usize| self.places[id].clone();
        Some(TeamTrace {
            region: summary.region,
            loops: summary.loops.into_iter().map(|(id, counts)| (place(id), counts)).collect(),
            reached: summary.reached.into_iter().map(place).collect(),
            has_joined_sections: summary.has_joined_sections,
            pairings,
        })
    }
}
