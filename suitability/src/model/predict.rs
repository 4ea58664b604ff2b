//! From simulated instances to the speedup of a site and of the program.

use advisor_results::suitability::{
    Basis, Hazard, Limit, Model, Policy, Prediction, Scenario, Site, Suitability,
};

use super::engine::simulate;
use super::memory;
use super::shape::{Shape, Shapes, scaled};
use super::steps::{Costs, Setup};

/// Nested sites are made parallel only if that saves this much of the time.
const NESTING_SAVES: f64 = 0.05;
/// More CPU time than this for each elapsed second means that threads already overlap.
const SERIAL_CPU_RATIO: f64 = 1.1;
/// Who steals from whom changes the outcome, so it is averaged over this many runs.
const STEALING_RUNS: u64 = 4;
/// Each thread of a pool beyond the two that are calibrated.
const THREAD_START_S: f64 = 30e-6;
/// A pool that takes longer to start is spinning on one core until the kernel moves a thread. That
/// is a trait of the calibrated machine, and is not carried over to a larger one.
const UNCROWDED_START_S: f64 = 500e-6;

pub(super) struct Predictor<'a> {
    found: &'a Suitability,
    scenario: &'a Scenario,
    sites: Vec<Shapes>,
    /// Each site's outermost samples after the what-ifs, and how many instances each stands for.
    roots: Vec<Vec<(Shape, f64)>>,
}

impl<'a> Predictor<'a> {
    pub fn new(found: &'a Suitability, scenario: &'a Scenario) -> Self {
        let roots = |site: &Site| {
            let samples =
                site.samples.iter().filter(|sample| sample.share > 0.0 && sample.ns() > 0.0);
            let shares: f64 = samples.clone().map(|sample| sample.share).sum();
            let root = |sample| {
                let changed =
                    scaled(sample, scenario.iterations_factor, scenario.duration_factor, 1.0);
                (Shape::new(changed), sample.share / shares * site.serial_s * 1e9 / sample.ns())
            };
            samples.map(root).filter(|(shape, _)| shape.ns > 0.0).collect()
        };
        Self {
            found,
            scenario,
            sites: found.sites.iter().map(Shapes::of).collect(),
            roots: found.sites.iter().map(roots).collect(),
        }
    }

    /// The sum of `ns` over the site's instances, in seconds.
    fn total_s(&self, site: usize, ns: impl Fn(&Shape) -> f64) -> f64 {
        self.roots[site].iter().map(|(shape, instances)| instances * ns(shape) / 1e9).sum()
    }

    /// After the what-ifs. It is 0 for a site that never ran.
    pub fn serial_s(&self, site: usize) -> f64 {
        self.total_s(site, |shape| shape.ns)
    }

    fn setup<'s>(
        &'s self,
        site: usize,
        threads: u32,
        policy: Policy,
        parallel: &'s [bool],
    ) -> Setup<'s> {
        // Threads that are in the site at once already share the cores.
        let threads = ((f64::from(threads) / self.found.sites[site].concurrency).round() as u32)
            .clamp(1, threads);
        let Scenario {
            without_site_overhead, without_task_overhead, without_lock_overhead, ..
        } = *self.scenario;
        let mut costs = self.full_costs(threads, policy.model);
        if without_site_overhead {
            costs.region = 0.0;
        }
        if without_task_overhead {
            (costs.chunk, costs.fork, costs.spawn) = (0.0, 0.0, 0.0);
        }
        if without_lock_overhead {
            (costs.lock, costs.handover) = (0.0, 0.0);
        }
        Setup {
            sites: &self.sites,
            parallel,
            threads,
            policy,
            costs,
            has_contention: !self.scenario.without_contention,
        }
    }

    /// With no overhead waived.
    fn full_costs(&self, threads: u32, model: Model) -> Costs {
        let machine = &self.scenario.machine;
        let overheads = machine.overheads(model);
        Costs {
            // Threads are woken and joined along a tree.
            region: overheads.region_s * f64::from(threads.max(2)).log2() * 1e9,
            chunk: overheads.chunk_s * 1e9,
            fork: overheads.fork_s * 1e9,
            spawn: overheads.spawn_s * 1e9,
            lock: machine.lock_s * 1e9,
            handover: machine.handover_s * 1e9,
        }
    }

    /// Waiving an overhead changes who takes which task, and by chance that can end later. The
    /// order that was found with the overhead is still possible without it, so it is a bound.
    fn simulated_s(&self, site: usize, setup: Setup) -> f64 {
        let Scenario {
            without_site_overhead, without_task_overhead, without_lock_overhead, ..
        } = *self.scenario;
        let mean_s = self.mean_s(site, setup);
        if !(without_site_overhead || without_task_overhead || without_lock_overhead) {
            return mean_s;
        }
        let costs = self.full_costs(setup.threads, setup.policy.model);
        mean_s.min(self.mean_s(site, Setup { costs, ..setup }))
    }

    fn mean_s(&self, site: usize, setup: Setup) -> f64 {
        let is_chancy = setup.policy.model == Model::Rayon
            && setup.threads > 2
            && self.roots[site].len() < STEALING_RUNS as usize;
        let runs = if is_chancy { STEALING_RUNS } else { 1 };
        self.total_s(site, |shape| {
            (0..runs).map(|seed| simulate(setup, site, shape, seed)).sum::<f64>() / runs as f64
        })
    }

    /// The site's time with the sites in `parallel` threaded, before the pool's start is added.
    pub fn parallel_s(&self, site: usize, threads: u32, policy: Policy, parallel: &[bool]) -> f64 {
        let simulated_s = self.simulated_s(site, self.setup(site, threads, policy, parallel));
        self.in_company_s(site, simulated_s).max(self.memory_s(site, threads))
    }

    /// Tasks slow each other down as far as they keep the cores busy at the same time.
    fn in_company_s(&self, site: usize, simulated_s: f64) -> f64 {
        let Some(slowdown) = self.found.slowdown_in_company else { return simulated_s };
        let other_cores = f64::from(self.found.machine.cores.max(2) - 1);
        let busy = ((self.serial_s(site) / simulated_s - 1.0) / other_cores).clamp(0.0, 1.0);
        simulated_s * (1.0 + (slowdown - 1.0) * busy)
    }

    fn memory_s(&self, site: usize, threads: u32) -> f64 {
        self.serial_s(site)
            * memory::least_fraction(&self.found.sites[site], &self.scenario.machine, threads)
    }

    pub fn start_s(&self, threads: u32, model: Model) -> f64 {
        let machine = &self.scenario.machine;
        let limit_s = if threads > machine.cores { UNCROWDED_START_S } else { f64::INFINITY };
        let pair_s = machine.overheads(model).start_s.min(limit_s);
        if self.scenario.without_site_overhead {
            0.0
        } else {
            pair_s + THREAD_START_S * f64::from(threads.saturating_sub(2))
        }
    }

    pub fn hazards(&self, site: usize) -> Vec<Hazard> {
        let site = &self.found.sites[site];
        let mut hazards = memory::hazards(self.found, site, &self.scenario.machine);
        let is_threaded = self.found.cpu_s > SERIAL_CPU_RATIO * self.found.elapsed_s + 0.01
            || site.concurrency > SERIAL_CPU_RATIO;
        hazards.extend(is_threaded.then_some(Hazard::OtherThreads));
        hazards
    }

    /// The program's elapsed time before and after threading, if each site in `changes` takes the
    /// given time and the given part of it counts.
    pub fn program_s(&self, threads: u32, changes: &[(usize, f64, f64)]) -> (f64, f64) {
        let (mut before, mut after) = (self.found.elapsed_s, self.found.elapsed_s);
        for &(index, parallel_s, part) in changes {
            let site = &self.found.sites[index];
            before += (self.serial_s(index) - site.serial_s) * part / site.concurrency;
            after += (parallel_s - site.serial_s) * part / site.concurrency;
        }
        // Threads that are busy elsewhere need cores too.
        let busy = (self.found.cpu_s / self.found.elapsed_s).max(1.0);
        let busy = if busy > SERIAL_CPU_RATIO { busy.min(threads.into()) } else { 1.0 };
        (before, after.max(before * busy / f64::from(threads)))
    }

    pub fn predict(&self, index: usize, threads: u32, policy: Policy) -> Prediction {
        let site = &self.found.sites[index];
        let serial_s = self.serial_s(index);
        let alone: Vec<_> = (0..self.sites.len()).map(|other| other == index).collect();
        let all = vec![true; self.sites.len()];
        let mut setup = self.setup(index, threads, policy, &alone);
        let mut simulated_s = self.simulated_s(index, setup);
        let ideal_s = serial_s / f64::from(setup.threads);
        let mut with_nested_sites = false;
        if self.scenario.may_nest
            && self.sites.len() > 1
            && simulated_s * (1.0 - NESTING_SAVES) > ideal_s
            && self.roots[index].iter().any(|(shape, _)| shape.has_parts)
        {
            let nested = Setup { parallel: &all, ..setup };
            let nested_s = self.simulated_s(index, nested);
            with_nested_sites = nested_s < simulated_s * (1.0 - NESTING_SAVES);
            if with_nested_sites {
                (setup, simulated_s) = (nested, nested_s);
            }
        }
        let start_s = self.start_s(threads, policy.model);
        let parallel_s =
            self.in_company_s(index, simulated_s).max(self.memory_s(index, threads)) + start_s;
        let (before_s, after_s) = self.program_s(threads, &[(index, parallel_s, 1.0)]);

        // Each cause is charged with the time that it adds to those before it.
        let Costs { lock, handover, .. } = setup.costs;
        let locked = Setup { costs: Costs { lock, handover, ..Costs::default() }, ..setup };
        let locked_s = self.simulated_s(index, locked).min(simulated_s);
        let free = Setup { costs: Costs::default(), has_contention: false, ..setup };
        let free_s = if site.lock.is_some() || setup.sites.len() > 1 {
            self.simulated_s(index, free).min(locked_s)
        } else {
            locked_s
        };
        let uneven_s = (free_s - ideal_s).max(0.0);
        let parent_s =
            self.total_s(index, |shape| shape.parent_ns()) * (1.0 - 1.0 / f64::from(setup.threads));
        let starved_s = self
            .total_s(index, |shape| f64::from(shape.tasks() < u64::from(setup.threads)) * shape.ns);
        let is_starved = starved_s > serial_s / 2.0 && !site.is_recursive;
        let mut losses = [
            (
                if is_starved { Limit::TooFewTasks } else { Limit::Imbalance },
                uneven_s - parent_s.min(uneven_s),
            ),
            (Limit::Locks, locked_s - free_s),
            (Limit::Overhead, simulated_s - locked_s + start_s),
            (Limit::Memory, parallel_s - start_s - simulated_s),
            (Limit::SerialRemainder, 0.0),
        ]
        .map(|(limit, seconds)| (limit, seconds.max(0.0) / site.concurrency));
        let in_site_s: f64 = losses.iter().map(|(_, seconds)| seconds).sum();
        losses[4].1 = (after_s - before_s / f64::from(threads) - in_site_s).max(0.0);

        let hazards = self.hazards(index);
        let basis = if hazards.contains(&Hazard::UnknownTraffic)
            || hazards.contains(&Hazard::OtherThreads)
        {
            Basis::UpperBound
        } else if threads <= self.scenario.machine.overheads(policy.model).measured_on_cores {
            Basis::Measured
        } else {
            Basis::Extrapolated
        };
        Prediction {
            threads,
            policy,
            site_speedup: serial_s / parallel_s,
            program_speedup: before_s / after_s,
            limit: losses
                .iter()
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .map_or(Limit::SerialRemainder, |loss| loss.0),
            basis,
            with_nested_sites,
            losses: losses.map(|(limit, seconds)| (limit, seconds * f64::from(threads) / after_s)),
        }
    }
}
