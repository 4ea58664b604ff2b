//! Turns some of a batch's tasks into work, lock holds and nested instances.
//!
//! Where there are more of those than the result can depend on, several are simulated as one that
//! is as many times longer and has as many times the overhead.

use std::ops::Range;

use advisor_results::suitability::{Part, PartKind};

use super::engine::{Engine, WAKE_NS};
use super::steps::{Region, Step};

/// Beyond this many regions, nested instances count as serial work.
const MAX_REGIONS: usize = 50_000;

/// How many of `count` things fall to `part` of `whole`, so that all the parts add up to `count`.
fn portion(count: u64, part: &Range<u64>, whole: u64) -> u64 {
    let before = |end: u64| (u128::from(count) * u128::from(end) / u128::from(whole)) as u64;
    before(part.end) - before(part.start)
}

impl Engine<'_> {
    /// How many tasks from `first` on are in its batch and fit in a quantum. It is at least one.
    pub(super) fn alike_tasks(&self, region: usize, first: u64) -> u64 {
        let Region { shape, scale, .. } = self.regions[region];
        let index = shape.batch_of(first);
        let batch = &shape.instance.batches[index];
        let each = scale * (batch.task_ns as f64 + batch.parent_ns as f64) / batch.tasks as f64;
        ((self.quantum / each) as u64).clamp(1, shape.tasks_of(index).end - first)
    }

    pub(super) fn run_tasks(&mut self, region: usize, tasks: Range<u64>) {
        let Region { shape, scale, .. } = self.regions[region];
        if tasks.is_empty() || !shape.has_parts {
            self.now += scale * shape.task_ns(&tasks).max(0.0);
            return;
        }
        let batch = shape.batch_of(tasks.start);
        let all = shape.tasks_of(batch);
        let end = tasks.end.min(all.end);
        self.push(Step::Tasks { region, tasks: end..tasks.end });
        self.push_slice(region, batch, tasks.start - all.start..end - all.start, false);
    }

    pub(super) fn run_parent(
        &mut self,
        region: usize,
        batch: usize,
        done: u64,
        join: Option<usize>,
    ) {
        let Region { shape, scale, weight, .. } = self.regions[region];
        let batches = &shape.instance.batches;
        let Some(join) = join else {
            for (index, batch) in
                batches.iter().enumerate().rev().filter(|(_, batch)| batch.parent_ns > 0)
            {
                self.push_slice(region, index, 0..batch.tasks.max(1), true);
            }
            return;
        };
        if batch == batches.len() {
            return;
        }
        let (all, costs) = (shape.tasks_of(batch), self.setup.costs);
        if done == batches[batch].tasks {
            self.push(Step::Parent { region, batch: batch + 1, done: 0, join: Some(join) });
            if all.is_empty() {
                self.push_slice(region, batch, 0..1, true);
            }
            return;
        }
        let first = all.start + done;
        let count = self.alike_tasks(region, first);
        // A pair is a `join`. More tasks than that go through a queue that other threads empty.
        let is_pair =
            shape.tasks() <= 2 || self.setup.sites[self.regions[region].site].is_recursive;
        let each = weight * count as f64;
        self.push(Step::Parent { region, batch, done: done + count, join: Some(join) });
        // A parent that goes straight on to wait takes its last task before a woken thread can.
        let after_ns = scale
            * batches.last().filter(|last| last.tasks == 0).map_or(0, |last| last.parent_ns) as f64;
        let tasks = first..first + count;
        self.push(if tasks.end == shape.tasks() && after_ns < WAKE_NS {
            Step::Tasks { region, tasks }
        } else {
            Step::Spawn { region, tasks, join, transfer: each * costs.spawn }
        });
        self.push(Step::Work(each * if is_pair { costs.fork } else { costs.spawn }));
        self.push_slice(region, batch, done..done + count, true);
    }

    /// Pushes the steps of some `tasks` of a batch, or with `in_parent` those of the work before them.
    fn push_slice(&mut self, index: usize, batch: usize, tasks: Range<u64>, in_parent: bool) {
        let region = self.regions[index];
        let batch = &region.shape.instance.batches[batch];
        let whole = batch.tasks.max(1);
        let batch_ns =
            region.scale * if in_parent { batch.parent_ns } else { batch.task_ns } as f64;
        let fraction = (tasks.end - tasks.start) as f64 / whole as f64;
        let parts = || batch.parts.iter().filter(|part| part.in_parent == in_parent);
        if parts().next().is_none() {
            return self.push(Step::Work(batch_ns * fraction));
        }

        // An expanded instance brings its own holds, so only those of the others are taken from here.
        let (mut nested_ns, mut folded_ns, mut fork_ns) = (0.0, 0.0, 0.0);
        for part in parts() {
            let PartKind::Nested { site, forks } = part.kind else { continue };
            nested_ns += part.ns as f64;
            if !self.expands(&region, part) {
                folded_ns += part.ns as f64;
                let is_parallel = self
                    .setup
                    .sites
                    .get(site)
                    .and_then(|shapes| shapes.like(0.0))
                    .is_some_and(|shape| self.runs_in_parallel(site, shape, region.is_in_team));
                let regions = if region.is_in_team {
                    0.0
                } else {
                    part.count as f64 * self.setup.costs.region
                };
                fork_ns += f64::from(is_parallel)
                    * region.weight
                    * (forks as f64 * self.setup.costs.fork + regions);
            }
        }
        let presence = |part: &Part| match part.kind {
            PartKind::Holds { in_nested: true, .. } if nested_ns > 0.0 => folded_ns / nested_ns,
            PartKind::Holds { .. } => 1.0,
            PartKind::Nested { .. } => f64::from(self.expands(&region, part)),
        };
        let parts: Vec<_> = parts()
            .map(|part| (part, presence(part)))
            .filter(|(_, presence)| *presence > 0.0)
            .collect();
        let own_ns = |part: &Part| match part.kind {
            PartKind::Holds { inner_ns, .. } => part.ns.saturating_sub(inner_ns) as f64,
            PartKind::Nested { .. } => part.ns as f64,
        };
        // Sampled holds, and instances under a lock, can add up to more than their batch.
        let parts_ns: f64 =
            parts.iter().map(|(part, presence)| region.scale * own_ns(part) * presence).sum();
        let fit = region.scale * if parts_ns > batch_ns { batch_ns / parts_ns } else { 1.0 };
        let free_ns = ((batch_ns - parts_ns).max(0.0) + fork_ns) * fraction;

        let most =
            parts.iter().map(|(part, _)| portion(part.count, &tasks, whole)).max().unwrap_or(0);
        let has_holds = parts.iter().any(|(part, _)| matches!(part.kind, PartKind::Holds { .. }));
        let round_ns = self.quantum * if has_holds { 1.0 } else { f64::from(self.setup.threads) };
        let rounds = ((batch_ns * fraction / round_ns).ceil() as u64).min(most).max(1);
        let is_exact = whole == 1 && most == 1;
        let mut steps = Vec::new();
        for round in 0..rounds {
            let (mut free_left, mut position) = (free_ns / rounds as f64, 0.0);
            let spacing = free_left / (parts.len() + 1) as f64;
            for &(part, presence) in &parts {
                let count =
                    portion(portion(part.count, &tasks, whole), &(round..round + 1), rounds) as f64;
                let share = presence * count / part.count as f64;
                let before = if is_exact {
                    region.scale * part.offset_ns as f64 - position
                } else {
                    spacing
                };
                let before = before.min(free_left).max(0.0);
                let (ns, own) = (fit * share * part.ns as f64, fit * share * own_ns(part));
                free_left -= before;
                position += before + own;
                steps.push(Step::Work(before));
                steps.extend((count > 0.0).then(|| {
                    self.step_for(&region, part, count * presence * region.weight, ns, own)
                }));
            }
            steps.push(Step::Work(free_left));
        }
        steps.into_iter().rev().for_each(|step| self.push(step));
    }

    /// Whether these nested instances are simulated, or only counted as part of their task.
    fn expands(&self, region: &Region, part: &Part) -> bool {
        let PartKind::Nested { site, .. } = part.kind else { return false };
        let ns = region.scale * part.ns as f64;
        let Some(shape) =
            self.setup.sites.get(site).and_then(|shapes| shapes.like(ns / part.count as f64))
        else {
            return false;
        };
        let may_be_parallel =
            self.runs_in_parallel(site, shape, region.is_in_team) || !region.is_in_team;
        may_be_parallel
            && (ns > self.quantum || !region.is_in_team)
            && self.regions.len() < MAX_REGIONS
    }

    fn step_for(&mut self, region: &Region, part: &Part, count: f64, ns: f64, own: f64) -> Step {
        match part.kind {
            PartKind::Nested { site, .. } => {
                Step::Enter { site, ns, weight: count, is_in_team: region.is_in_team }
            }
            PartKind::Holds { lock, .. } => {
                let scattered = &self.setup.sites[region.site].scattered_locks;
                let lock = lock.or_else(|| *scattered.get(self.random_below(scattered.len()))?);
                Step::Hold { lock, count, held: ns, own }
            }
        }
    }
}
