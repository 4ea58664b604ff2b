//! Whether each loop already runs in parallel, and on how many cores.
//!
//! A parallel region lasts as long as the thread that began it stays in it, running or blocked. Its
//! work over that time is its width, however short each instance is. Other threads have no such
//! owner, so for them the samples within a window of time are taken to be simultaneous.

use std::collections::{BTreeMap, BTreeSet};

use advisor_results::survey::{Parallelism, Sampler, ScopeId, Survey, ThreadId, Threading};
use advisor_stacks::CodeAddress;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::pools::Standing;
use crate::sampled::Sampled;
use crate::timeline::{Moment, Timeline};

/// A loop in a region is serial, as in `omp single`, if one thread ran it for this many samples
/// while the others had no work.
const TELLING_SAMPLES: f64 = 20.0;
/// A thread counts as running a loop from this part of an even share of its time.
const LEAST_OF_EVEN_SHARE: f64 = 0.1;

#[derive(Default)]
struct Region {
    work_s: f64,
    elapsed_s: f64,
    threads: FxHashSet<ThreadId>,
    has_worker: bool,
}

/// Of one loop. Waiting in a pool is in none of these times.
#[derive(Default)]
struct Times {
    /// In a region, and in regions that it begins.
    inside_s: f64,
    around_s: f64,
    regions_elapsed_s: f64,
    inside_threads: FxHashSet<ThreadId>,
    /// Of the timeline's time in it, that in which no other thread worked, less the rest.
    lonely_s: f64,
    /// Outside regions.
    by_thread_s: FxHashMap<ThreadId, f64>,
    /// Of the part of that which the timeline has: all, with other threads at once, and elapsed.
    seen_s: f64,
    overlapped_s: f64,
    seen_elapsed_s: f64,
}

/// `leading` has, for each sampled stack, the index in `stacks` of its likeliest placing.
pub fn describe(
    survey: &mut Survey,
    stacks: &[Sampled],
    leading: &[Option<usize>],
    timeline: &Timeline,
) {
    let mut moments: Vec<_> =
        timeline.moments.iter().filter(|it| it.cpu_s > 0.0).copied().collect();
    moments.sort_by(|a, b| a.time_s.total_cmp(&b.time_s));
    let most_cores = most_cores(survey, &moments, timeline);
    let widths = widths(stacks, most_cores);
    let loops: Vec<_> = stacks.iter().map(|stack| loops_of(stack, survey)).collect();

    let mut times: BTreeMap<ScopeId, Times> = BTreeMap::new();
    for ((stack, width), loops) in stacks.iter().zip(&widths).zip(&loops) {
        for (&scope, &step) in loops.iter().filter(|_| stack.cpu_s > 0.0) {
            times.entry(scope).or_default().add(stack, step, *width);
        }
    }
    moments.retain_mut(|moment| {
        let index = leading[moment.stack];
        moment.stack = index.unwrap_or_default();
        index.is_some_and(|index| stacks[index].is_work())
    });
    add_loneliness(&mut times, &moments, &loops, timeline);
    moments.retain(|moment| widths[moment.stack].is_none());
    add_overlaps(&mut times, &moments, &loops, timeline, most_cores);
    let telling_s = TELLING_SAMPLES * survey.quality.interval_s;
    for (scope, times) in times {
        survey.scopes[scope.0].parallelism = Some(times.judge(telling_s));
    }
}

fn windows<'a>(moments: &'a [Moment], timeline: &Timeline) -> impl Iterator<Item = &'a [Moment]> {
    moments.chunk_by(|a, b| timeline.window_of(a) == timeline.window_of(b))
}

/// The most that the program ever had.
fn most_cores(survey: &Survey, moments: &[Moment], timeline: &Timeline) -> f64 {
    let cpu_s = windows(moments, timeline).map(|window| window.iter().map(|it| it.cpu_s).sum());
    let seen = cpu_s.fold(0.0, f64::max) / timeline.window_s;
    let here = std::thread::available_parallelism().map_or(f64::MAX, |cores| cores.get() as f64);
    if survey.quality.sampler == Sampler::Imported { seen } else { seen.min(here) }.max(1.0)
}

/// Each loop once, with its first step.
fn loops_of(stack: &Sampled, survey: &Survey) -> BTreeMap<ScopeId, usize> {
    let steps = stack.expanded.steps.iter().enumerate().rev();
    let loops = steps.filter(|(_, step)| survey.scope(step.scope).kind.is_loop());
    loops.map(|(index, step)| (step.scope, index)).collect()
}

/// For each stack that is in a region with several threads, how many cores that kept busy.
fn widths(stacks: &[Sampled], most_cores: f64) -> Vec<Option<f64>> {
    fn way_in(stack: &Sampled) -> Option<&[CodeAddress]> {
        let addresses = &stack.placed.addresses;
        Some(&addresses[addresses.len() - stack.expanded.fork?.addresses..])
    }
    let mut regions: FxHashMap<_, Region> = FxHashMap::default();
    for stack in stacks {
        let Some(way_in) = way_in(stack) else { continue };
        let region = regions.entry(way_in).or_default();
        let borrowed = match stack.placed.standing {
            Standing::Job { borrowed } | Standing::Orphan { borrowed } => borrowed,
            Standing::Outside | Standing::Idle => 0,
        };
        if borrowed < way_in.len() {
            region.elapsed_s += stack.cpu_s + stack.blocked_s;
        }
        if stack.is_work() {
            region.work_s += stack.cpu_s;
            region.threads.extend(stack.costs.iter().map(|&(thread, _)| thread));
            region.has_worker |= borrowed >= way_in.len();
        }
    }
    let width = |stack| {
        let region = &regions[way_in(stack)?];
        let most = most_cores.min(region.threads.len() as f64);
        let is_shared = region.has_worker && region.threads.len() > 1 && region.elapsed_s > 0.0;
        is_shared.then(|| (region.work_s / region.elapsed_s).clamp(1.0, most))
    };
    stacks.iter().map(width).collect()
}

/// Here and in the next, each moment's `stack` is an index into `loops`.
fn add_loneliness(
    times: &mut BTreeMap<ScopeId, Times>,
    moments: &[Moment],
    loops: &[BTreeMap<ScopeId, usize>],
    timeline: &Timeline,
) {
    for window in windows(moments, timeline) {
        let is_alone = window.iter().all(|moment| moment.thread == window[0].thread);
        for moment in window {
            for &scope in loops[moment.stack].keys() {
                times.entry(scope).and_modify(|times| {
                    times.lonely_s += if is_alone { moment.cpu_s } else { -moment.cpu_s }
                });
            }
        }
    }
}
fn add_overlaps(
    times: &mut BTreeMap<ScopeId, Times>,
    moments: &[Moment],
    loops: &[BTreeMap<ScopeId, usize>],
    timeline: &Timeline,
    most_cores: f64,
) {
    let mut lives = FxHashMap::default();
    for moment in moments {
        lives.entry(moment.thread).or_insert([moment.time_s; 2])[1] = moment.time_s;
    }
    let runners: FxHashMap<_, _> = times.iter().map(|(&scope, it)| (scope, it.runners())).collect();
    for window in windows(moments, timeline) {
        let mut busy_s: FxHashMap<ThreadId, f64> = FxHashMap::default();
        window.iter().for_each(|moment| *busy_s.entry(moment.thread).or_default() += moment.cpu_s);
        for moment in window {
            // Threads that follow one another may share a window.
            let is_beside = |other: &ThreadId| {
                let [first_s, last_s] = lives[other];
                *other == moment.thread || (first_s..=last_s).contains(&moment.time_s)
            };
            for scope in loops[moment.stack].keys() {
                let (Some(times), Some(runners)) = (times.get_mut(scope), runners.get(scope))
                else {
                    continue;
                };
                let beside = busy_s.iter().filter(|(it, _)| runners.contains(it) && is_beside(it));
                let (threads, cpu_s) = beside.fold((0, 0.0), |(n, sum), (_, it)| (n + 1, sum + it));
                let most = most_cores.min(f64::from(threads.max(1)));
                times.seen_s += moment.cpu_s;
                times.overlapped_s += if threads > 1 { moment.cpu_s } else { 0.0 };
                times.seen_elapsed_s += moment.cpu_s / (cpu_s / timeline.window_s).clamp(1.0, most);
            }
        }
    }
}

impl Times {
    fn add(&mut self, stack: &Sampled, step: usize, width: Option<f64>) {
        match width.zip(stack.expanded.fork) {
            _ if !stack.is_work() => {}
            Some((width, fork)) => {
                self.regions_elapsed_s += stack.cpu_s / width;
                if step >= fork.step {
                    self.inside_s += stack.cpu_s;
                    self.inside_threads.extend(stack.costs.iter().map(|&(thread, _)| thread));
                } else {
                    self.around_s += stack.cpu_s;
                }
            }
            None => {
                for &(thread, cost) in &stack.costs {
                    *self.by_thread_s.entry(thread).or_default() += cost.cpu_s;
                }
            }
        }
    }

    fn outside_s(&self) -> f64 {
        self.by_thread_s.values().sum()
    }

    fn runners(&self) -> BTreeSet<ThreadId> {
        let least_s = LEAST_OF_EVEN_SHARE * self.outside_s() / self.by_thread_s.len() as f64;
        self.by_thread_s.iter().filter(|&(_, &it)| it >= least_s).map(|(&it, _)| it).collect()
    }

    fn judge(&self, telling_s: f64) -> Parallelism {
        let outside_s = self.outside_s();
        let work_s = self.inside_s + self.around_s + outside_s;
        let scaled = |part_s: f64| (self.seen_s > 0.0).then(|| outside_s * part_s / self.seen_s);
        let is_single =
            self.inside_threads.len() == 1 && self.inside_s >= telling_s && self.lonely_s > 0.0;
        let parallel_s =
            if is_single { 0.0 } else { self.inside_s } + scaled(self.overlapped_s).unwrap_or(0.0);
        let threading = if parallel_s > work_s / 2.0 {
            Threading::Parallel
        } else if parallel_s + self.around_s > work_s / 2.0 {
            Threading::AroundParallel
        } else {
            Threading::Serial
        };
        let elapsed_s = self.regions_elapsed_s + scaled(self.seen_elapsed_s).unwrap_or(outside_s);
        Parallelism {
            threading,
            cores: if is_single || elapsed_s <= 0.0 { 1.0 } else { (work_s / elapsed_s).max(1.0) },
        }
    }
}
