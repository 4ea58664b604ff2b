//! Times lock holds. Where they come too fast to time each, one stands for several.

use super::clock::TICKS_PER_MICROSECOND;
use super::layout::{Entry, Recording};

const TIMED_EVERY: u64 = 6 * TICKS_PER_MICROSECOND;
const LONGEST_SKIP: u64 = 256;
const SAMPLERS: usize = 64;
const MOST_HELD: usize = 64;

pub(super) struct Locks {
    held: Vec<Hold>,
    /// By source line, so that a rare lock is not drowned by a frequent one.
    samplers: [Sampler; SAMPLERS],
}

#[derive(Clone, Copy, Default)]
struct Sampler {
    seen: u64,
    seen_when_timed: u64,
    next_timed: u64,
    last_timed: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Hold {
    lock: u64,
    /// How many holds this one stands for; 0 if it is not timed.
    weight: u64,
    start: u64,
    /// When the previous timed hold began, which bounds the time of those since.
    since: u64,
    inner_ticks: u64,
    pub file: usize,
    pub line: usize,
}

impl Locks {
    pub fn new() -> Self {
        Self { held: Vec::new(), samplers: [Sampler::default(); SAMPLERS] }
    }

    /// Returns whether to time this hold, by calling [`Self::start`].
    pub fn acquire(&mut self, lock: u64, file: usize, line: usize) -> bool {
        let is_recursive = self.held.iter().any(|hold| hold.lock == lock);
        self.held.push(Hold { lock, file, line, ..Hold::default() });

        let sampler = &mut self.samplers[line % SAMPLERS];
        sampler.seen += u64::from(!is_recursive);
        // An annotation that is never released must not take all memory.
        if self.held.len() > MOST_HELD {
            self.held.remove(0);
        }
        !is_recursive && sampler.seen >= sampler.next_timed
    }

    pub fn start(&mut self, recording: &mut Recording, now: u64) {
        let Some(hold) = self.held.last_mut() else { return };
        let sampler = &mut self.samplers[hold.line % SAMPLERS];
        (hold.weight, hold.start, hold.since) =
            (sampler.seen - sampler.seen_when_timed, now, sampler.last_timed);
        let affordable = TIMED_EVERY * hold.weight / now.saturating_sub(hold.since).max(1);
        let skip = affordable.min(sampler.seen / 32).min(LONGEST_SKIP);
        // A fixed skip could fall in step with the keys.
        sampler.next_timed = sampler.seen + 1 + recording.random_below(2 * skip + 1);
        (sampler.seen_when_timed, sampler.last_timed) = (sampler.seen, now);
    }

    pub fn release(&mut self, lock: u64) -> Option<Hold> {
        let index = self.held.iter().rposition(|hold| hold.lock == lock)?;
        if index + 1 == self.held.len() { self.held.pop() } else { Some(self.held.remove(index)) }
    }

    /// Records a timed hold, and returns the time of all that it stands for.
    pub fn record(&mut self, hold: &Hold, recording: &mut Recording, now: u64) -> u64 {
        let ticks =
            (now.saturating_sub(hold.start) * hold.weight).min(now.saturating_sub(hold.since));
        let own = ticks.saturating_sub(hold.inner_ticks * hold.weight);
        if let Some(outer) = self.held.last_mut() {
            outer.inner_ticks += now.saturating_sub(hold.start);
        }
        let entry = Entry {
            kind: Entry::HOLDS,
            id: hold.lock,
            count: hold.weight,
            ticks,
            extra: own,
            ..Entry::default()
        };
        recording.add_inner(entry, hold.start);
        ticks
    }
}

impl Hold {
    pub fn is_timed(&self) -> bool {
        self.weight > 0
    }
}
