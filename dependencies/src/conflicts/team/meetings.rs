//! The conflicts of a team, with how sure it is that each is a race.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Part;
use crate::conflicts::links::{Link, LinkKind, Links, Shared};
use crate::conflicts::shadow::Side;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// Only tasks of one thread met, on what may be that thread's own.
    MayBeOwn,
    /// A lock or an atomic may order the two, as a flag does.
    MayBeHandedOver,
    Race,
}

#[derive(Debug, Clone, Copy)]
pub struct Meeting {
    /// The earlier access, then the later.
    pub parts: [Part; 2],
    pub certainty: Certainty,
    /// A bit for each thread that it happened within.
    threads: u64,
}

#[derive(Default)]
pub struct Meetings {
    links: Links,
    by_tags: FxHashMap<(u32, u32, u8), Meeting>,
    /// The locals that the current instance shares.
    pub variables: Vec<Shared>,
    /// Room for the earlier accesses to a location, each with whether it wrote, and its address.
    pub candidates: Vec<(Side, bool, u64)>,
}

impl Meetings {
    pub fn ignore(&mut self, addresses: &[Range<u64>]) {
        self.links.ignored = addresses.to_vec();
    }

    pub fn begin_access(&mut self) {
        self.links.accesses += 1;
    }

    pub fn add(
        &mut self,
        kind: LinkKind,
        ends: [(Side, Part); 2],
        address: u64,
        certainty: Certainty,
        thread: usize,
    ) {
        // A link counts two stamps for each task.
        let [source, sink] =
            ends.map(|(side, part)| Side { stamp: (part.index as u32).wrapping_mul(2), ..side });
        let known_links = self.links.list.len();
        self.links.add(kind, source, sink, address);
        if let Some(new) = self.links.list.get_mut(known_links) {
            new.variable =
                self.variables.iter().find(|it| it.addresses.contains(&address)).cloned();
        }
        let this = Meeting { parts: ends.map(|(_, part)| part), certainty, threads: 0 };
        let known = self.by_tags.entry((source.tag, sink.tag, kind as u8)).or_insert(this);
        if certainty > known.certainty {
            *known = this;
        }
        known.threads |= 1 << (thread % 64);
    }

    /// Leaves out what several threads each did on their own, and never with one another: there each
    /// has its own storage.
    pub fn finish(self) -> Vec<(Link, Meeting)> {
        let with_meeting = |mut link: Link| {
            let meeting = *self.by_tags.get(&(link.source.0, link.sink.0, link.kind as u8))?;
            // A team's trace has no gaps.
            link.is_certain = true;
            Some((link, meeting))
        };
        let mut all: Vec<_> = self.links.list.into_iter().filter_map(with_meeting).collect();
        let points = |link: &Link| [link.source.point(), link.sink.point()];
        let mut threads = FxHashMap::default();
        for (link, meeting) in
            all.iter().filter(|(_, meeting)| meeting.certainty == Certainty::MayBeOwn)
        {
            points(link)
                .into_iter()
                .for_each(|point| *threads.entry(point).or_insert(0_u64) |= meeting.threads);
        }
        let own: FxHashSet<_> = threads
            .into_iter()
            .filter(|(_, bits)| bits.count_ones() > 1)
            .map(|(point, _)| point)
            .collect();
        all.retain(|(link, meeting)| {
            meeting.certainty != Certainty::MayBeOwn
                || !points(link).iter().any(|point| own.contains(point))
        });
        all
    }
}
