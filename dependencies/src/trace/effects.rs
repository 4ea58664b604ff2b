//! Acts on the events that are no translated block.

use advisor_runtime::tracing::protocol::event;

use super::thread::Thread;

impl Thread<'_> {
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
