//! From addresses to named objects.

mod expression;
mod group;
mod harmless;
mod kinds;
mod names;
mod site;

use std::collections::BTreeMap;

use advisor_results::waits::{Kind, Object, Overhead, Span, Stack, StackShare, Unfinished, Waits};
use advisor_runtime::waits::layout::Hook;
use advisor_stacks::Resolver;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use crate::ledger::{Amount, Seen, StackId};
use crate::watch::Watched;
use group::Group;
use harmless::Judge;
pub use kinds::kind_of;
use site::Site;

const MOST_OBJECTS: usize = 500;
const MOST_STACKS_EACH: usize = 8;

/// The wait time that each kind of doubt applies to.
#[derive(Default)]
pub struct BlindSpots {
    pub no_line_s: f64,
    /// In locks of Rust's whose spinning was not seen.
    pub only_futex_s: f64,
    pub unknown_s: f64,
    /// The objects beyond the most that are stored.
    pub omitted_s: f64,
}

pub fn explain(
    watched: &Watched,
    mut resolver: Resolver,
    was_stopped: bool,
) -> (Waits, BlindSpots) {
    let ledger = &watched.ledger;
    let sites: Vec<_> =
        ledger.stacks.iter().map(|stack| Site::resolve(stack, &mut resolver)).collect();
    let mut groups = group::by_identity(ledger, &sites);
    for group in &mut groups {
        group.name = names::name(group, &sites, &resolver);
    }
    let mut groups = group::merge_namesakes(groups);
    tell_apart(&mut groups, &resolver);
    let omitted = groups.split_off(groups.len().min(MOST_OBJECTS));

    let mut waits = Waits {
        elapsed_s: watched.elapsed_s,
        cores: watched.cores,
        concurrency_s: watched.concurrency_s.clone(),
        timeline: watched.timeline.clone(),
        spans: spans(watched),
        overhead: Overhead { recording_s: ledger.recording_s, watching_s: watched.watching_s },
        ..Waits::default()
    };
    let mut stacks = Stacks { sites: &sites, stored: IndexSet::new() };
    let judge = Judge { groups: &groups, sites: &sites, run: &waits, was_stopped };
    let object =
        |group| Object { harmless: judge.reason(group), ..object(group, &waits, &mut stacks) };
    waits.objects = groups.iter().map(object).collect();
    if was_stopped {
        waits.unfinished = unfinished(watched, &groups, &mut stacks);
    }
    waits.stacks = stacks.stored.into_iter().collect();

    let mut blind_spots =
        BlindSpots { omitted_s: omitted.iter().map(Group::wait_s).sum(), ..BlindSpots::default() };
    for (group, object) in groups.iter().zip(&waits.objects).filter(|(_, it)| it.harmless.is_none())
    {
        let (seen, site) = (group.subject.seen, &sites[group.subject.stack]);
        let time_if = |holds: bool| if holds { group.wait_s() } else { 0.0 };
        let is_rust_lock =
            matches!(group.kind, Kind::Mutex | Kind::Rwlock) && site.passes(&["Mutex", "RwLock"]);
        blind_spots.only_futex_s +=
            time_if(is_rust_lock && matches!(seen, Seen::Timed(Hook::Futex | Hook::Yield)));
        blind_spots.unknown_s += time_if(seen == Seen::Unknown);
        blind_spots.no_line_s +=
            time_if(seen != Seen::Unknown && object.line.is_none() && !object.is_sampled);
    }
    (waits, blind_spots)
}

/// Locks in one global variable get their offsets.
fn tell_apart(groups: &mut [Group], resolver: &Resolver) {
    let mut counts: FxHashMap<String, usize> = FxHashMap::default();
    groups.iter().for_each(|group| *counts.entry(group.name.clone()).or_default() += 1);
    for group in groups.iter_mut().filter(|group| counts[&group.name] > 1 && !group.is_many) {
        if let Some((_, offset @ 1..)) =
            names::variable(group, resolver).filter(|_| group.subject.label.is_none())
        {
            group.name += &format!(" (+{offset:#x})");
        }
    }
}

struct Stacks<'a> {
    sites: &'a [Site],
    stored: IndexSet<Stack>,
}

impl Stacks<'_> {
    fn store(&mut self, stack: StackId) -> usize {
        self.stored.insert_full(self.sites[stack].calls()).0
    }

    /// Stacks that differ only within libraries become one.
    fn shares(&mut self, amounts: &BTreeMap<StackId, Amount>) -> Vec<StackShare> {
        let mut merged: IndexMap<Stack, (StackId, Amount)> = IndexMap::new();
        for (&stack, &amount) in amounts {
            merged.entry(self.sites[stack].calls()).or_insert((stack, Amount::default())).1 +=
                amount;
        }
        merged.sort_by(|_, a, _, b| b.1.wait_s.total_cmp(&a.1.wait_s));
        let share = |(stack, Amount { waits, wait_s })| StackShare {
            stack: self.store(stack),
            wait_s,
            waits,
        };
        merged.into_values().take(MOST_STACKS_EACH).map(share).collect()
    }
}

/// The exact time is split as its samples were. With none, it is taken to be like the whole run.
fn object(group: &Group, run: &Waits, stacks: &mut Stacks) -> Object {
    let (figures, samples) = (&group.figures, group.figures.samples);
    let share = |part_s: f64, whole_s: f64, otherwise| {
        if whole_s > 0.0 { part_s / whole_s } else { otherwise }
    };
    let with_idle_core_s = run.concurrency_s.iter().take(run.cores as usize).sum();
    let usually_idle = share(with_idle_core_s, run.concurrency_s.iter().sum(), 0.0);
    let home = names::home(group, stacks.sites).own.first();
    Object {
        name: group.name.clone(),
        kind: group.kind,
        file: home.and_then(|call| call.file.clone()),
        line: home.and_then(|call| call.line),
        is_group: group.is_many,
        wait_s: group.wait_s(),
        waits: figures.amount.waits,
        spin_s: figures.awake_s * share(samples.on_core_s, samples.awake_s, 1.0),
        idle_core_s: group.wait_s() * share(samples.idle_core_s, samples.seen_s, usually_idle),
        lost_core_s: group.wait_s() * share(samples.lost_core_s, samples.seen_s, 0.0),
        is_sampled: group.sampled_s > group.wait_s() / 2.0,
        harmless: None,
        waited_at: stacks.shares(&group.stacks),
        released_at: stacks.shares(&figures.releases),
    }
}

/// Locks first, and among them the longest waits.
fn unfinished(watched: &Watched, groups: &[Group], stacks: &mut Stacks) -> Vec<Unfinished> {
    let rows = groups
        .iter()
        .enumerate()
        .flat_map(|(index, it)| it.rows.iter().map(move |&row| (row, index)));
    let object_of: FxHashMap<_, _> = rows.collect();
    let open = watched.ledger.open.iter().filter_map(|wait| {
        let thread = watched.timeline.threads.iter().rfind(|thread| thread.tid == wait.tid);
        Some(Unfinished {
            tid: wait.tid,
            thread: thread.map(|thread| thread.name.clone()).unwrap_or_default(),
            object: *object_of.get(&wait.row)?,
            stack: stacks.store(watched.ledger.rows.get_index(wait.row)?.0.stack),
            wait_s: wait.wait_s,
            holder: wait.holder,
        })
    });
    let mut open: Vec<_> = open.collect();
    open.sort_by(|a, b| {
        groups[a.object].kind.cmp(&groups[b.object].kind).then(b.wait_s.total_cmp(&a.wait_s))
    });
    open
}

fn spans(watched: &Watched) -> Vec<Span> {
    let spans = watched.ledger.spans.iter().map(|((domain, task), &(amount, longest_s))| Span {
        domain: domain.clone(),
        task: task.clone(),
        count: amount.waits,
        total_s: amount.wait_s,
        longest_s,
    });
    let mut spans: Vec<_> = spans.collect();
    spans.sort_by(|a, b| b.total_s.total_cmp(&a.total_s));
    spans
}
