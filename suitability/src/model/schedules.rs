//! How each runtime shares out the tasks of an instance. A new threading model goes here.

use std::ops::Range;

use advisor_results::suitability::{Model, Schedule};

use super::engine::Engine;
use super::shape::Shape;
use super::steps::{Region, Step};

/// TBB's automatic partitioner starts with this many pieces for each thread, and runs each in parts
/// so that it can give the rest away on demand.
const TBB_PIECES_PER_THREAD: u32 = 4;
const TBB_PARTS_PER_PIECE: u64 = 32;

impl<'a> Engine<'a> {
    /// Starts an instance on this thread.
    pub(super) fn enter(
        &mut self,
        site: usize,
        shape: &'a Shape,
        scale: f64,
        weight: f64,
        was_in_team: bool,
    ) {
        let is_parallel = self.runs_in_parallel(site, shape, was_in_team);
        let is_in_team = was_in_team || is_parallel;
        let region = self.regions.len();
        self.regions.push(Region {
            site,
            shape,
            scale,
            weight,
            is_in_team,
            next_task: 0,
            counter_free_at: 0.0,
        });
        if is_parallel && !was_in_team {
            self.now += weight * self.setup.costs.region;
        }
        let join = if !is_parallel {
            self.push(Step::Tasks { region, tasks: 0..shape.tasks() });
            None
        } else if self.spawns(site, shape) {
            Some(self.push_join(self.setup.policy.model == Model::Openmp))
        } else {
            self.push(Step::Loop { region, is_outermost: !was_in_team });
            None
        };
        self.push(Step::Parent { region, batch: 0, done: 0, join });
    }

    /// OpenMP has only tasks for recursion.
    fn spawns(&self, site: usize, shape: &Shape) -> bool {
        shape.instance.spawns
            || (self.setup.policy.model == Model::Openmp && self.setup.sites[site].is_recursive)
    }

    /// By default OpenMP gives a parallel loop within another only one thread.
    pub(super) fn runs_in_parallel(&self, site: usize, shape: &Shape, is_in_team: bool) -> bool {
        let is_nested_loop =
            is_in_team && self.setup.policy.model == Model::Openmp && !self.spawns(site, shape);
        self.setup.parallel[site] && !is_nested_loop
    }

    fn chunk(&self) -> u64 {
        self.setup.policy.chunk.unwrap_or(1).max(1)
    }

    pub(super) fn share_out(&mut self, region: usize, is_outermost: bool) {
        let (threads, policy) = (self.setup.threads, self.setup.policy);
        let count = self.regions[region].shape.tasks();
        if policy.model == Model::Rayon {
            // A call from outside the pool is injected into it, and both halves count as stolen.
            return self.halve(region, 0..count, threads / 2, is_outermost);
        }
        let join = self.push_join(false);
        if policy.model == Model::Tbb {
            let pieces = TBB_PIECES_PER_THREAD * threads;
            let grain = self.chunk().max(count / u64::from(pieces) / TBB_PARTS_PER_PIECE);
            return self.push(Step::TbbSplit { region, tasks: 0..count, pieces, grain, join });
        }
        let (each, extra) = (count / u64::from(threads), count % u64::from(threads));
        let start = |thread: u64| thread * each + thread.min(extra);
        for thread in 0..u64::from(threads) {
            let step = match (policy.schedule, policy.chunk) {
                (Schedule::Static, None) => {
                    Step::Tasks { region, tasks: start(thread)..start(thread + 1) }
                }
                (Schedule::Static, Some(_)) => Step::RoundRobin {
                    region,
                    first: thread.saturating_mul(self.chunk()),
                    chunk: self.chunk(),
                },
                _ => Step::Claim { region },
            };
            if thread == 0 { self.push(step) } else { self.fork(step, join, 0.0) }
        }
    }

    /// rayon halves a range while it has splits left, and a steal gives it as many as there are
    /// threads. What is not split further runs to its end, however uneven it is.
    pub(super) fn split_as_rayon(
        &mut self,
        region: usize,
        tasks: Range<u64>,
        splits: u32,
        is_stolen: bool,
    ) {
        match splits {
            _ if is_stolen => self.halve(region, tasks, self.setup.threads.max(splits / 2), false),
            0 => self.push(Step::Tasks { region, tasks }),
            _ => self.halve(region, tasks, splits / 2, false),
        }
    }

    fn halve(&mut self, region: usize, tasks: Range<u64>, splits: u32, is_stolen: bool) {
        let Region { shape, scale, weight, .. } = self.regions[region];
        let half = (tasks.end - tasks.start) / 2;
        // With free steals, the last sliver would be split down to single tasks, to no effect.
        let is_sliver = shape.task_ns(&tasks) * scale < self.quantum / 4.0;
        if half < self.chunk() || is_sliver {
            return self.push(Step::Tasks { region, tasks });
        }
        let middle = tasks.start + half;
        self.now += weight * self.setup.costs.fork;
        let join = self.push_join(false);
        let right = Step::RayonSplit { region, tasks: middle..tasks.end, splits, is_stolen };
        self.fork(right, join, weight * self.setup.costs.spawn);
        self.push(Step::RayonSplit { region, tasks: tasks.start..middle, splits, is_stolen });
    }

    pub(super) fn split_as_tbb(
        &mut self,
        region: usize,
        tasks: Range<u64>,
        pieces: u32,
        grain: u64,
        join: usize,
    ) {
        let (costs, weight) = (self.setup.costs, self.regions[region].weight);
        let length = tasks.end - tasks.start;
        if length <= grain {
            return self.push(Step::Tasks { region, tasks });
        }
        let part = |tasks, pieces| Step::TbbSplit { region, tasks, pieces, grain, join };
        if pieces > 1 || self.has_idle_threads() {
            let middle = tasks.start + length / 2;
            self.now += weight * costs.fork;
            self.fork(part(middle..tasks.end, pieces / 2), join, weight * costs.spawn);
            self.push(part(tasks.start..middle, pieces - pieces / 2));
        } else {
            self.push(part(tasks.start + grain..tasks.end, 1));
            self.push(Step::Tasks { region, tasks: tasks.start..tasks.start + grain });
        }
    }

    /// `dynamic` and `guided`. One thread at a time can advance the counter.
    pub(super) fn claim(&mut self, index: usize) {
        let region = self.regions[index];
        let (first, left) = (region.next_task, region.shape.tasks() - region.next_task);
        if left == 0 {
            return;
        }
        let (chunks, chunk) = match self.setup.policy.schedule {
            Schedule::Guided => (1, left.div_ceil(self.setup.threads.into()).max(self.chunk())),
            _ => ((self.alike_tasks(index, first) / self.chunk()).max(1), self.chunk()),
        };
        let end = first + (chunks * chunk).min(left);
        self.now = self.now.max(region.counter_free_at)
            + chunks as f64 * region.weight * self.setup.costs.chunk;
        self.regions[index] = Region { next_task: end, counter_free_at: self.now, ..region };
        self.push(Step::Claim { region: index });
        self.push(Step::Tasks { region: index, tasks: first..end });
    }

    /// `static` with a chunk. Rounds that lie within one batch are alike, and run as one.
    pub(super) fn round_robin(&mut self, region: usize, first: u64, chunk: u64) {
        let shape = self.regions[region].shape;
        if first >= shape.tasks() {
            return;
        }
        let round = chunk.saturating_mul(self.setup.threads.into());
        let rounds = ((shape.tasks_of(shape.batch_of(first)).end - first) / round).max(1);
        self.push(Step::RoundRobin { region, first: first.saturating_add(rounds * round), chunk });
        let end = first.saturating_add(rounds * chunk).min(shape.tasks());
        self.push(Step::Tasks { region, tasks: first..end });
    }
}
