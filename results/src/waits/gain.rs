//! A prediction beside a run of the threaded program. None of this is stored.
//!
//! Both elapsed times are split the same way: the time of all threads, divided by their number, is
//! work, waiting for locks, other waiting, or having nothing to do.

use super::{Kind, Object, Thread, Waits};
use crate::suitability::{Forecast, Limit, Suitability};
use crate::survey::Survey;

/// A thread is a worker if it ran for this part of the time of the busiest.
const WORKER_SHARE: f64 = 0.1;
/// The first thread works beside the others if it runs for this part of their time meanwhile.
const PARTNER_SHARE: f64 = 0.3;

/// A result of the threaded program.
#[derive(Clone, Copy)]
pub enum Threaded<'a> {
    Waits(&'a Waits),
    Survey(&'a Survey),
}

/// The parts of an elapsed time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Split {
    /// The serial program's time, shared evenly.
    pub even_s: f64,
    /// Work that the serial program did not do. It is negative if there is less work.
    pub extra_work_s: f64,
    pub locks_s: f64,
    pub other_waits_s: f64,
    pub idle_s: f64,
}

impl Split {
    /// What is not in the other parts of `elapsed_s` is idle time.
    fn new(elapsed_s: f64, even_s: f64, [extra_work_s, locks_s, other_waits_s]: [f64; 3]) -> Self {
        let mut left_s = elapsed_s - even_s;
        let [extra_work_s, locks_s, other_waits_s] =
            [extra_work_s, locks_s, other_waits_s].map(|wanted_s| {
                let part_s = wanted_s.min(left_s);
                left_s -= part_s;
                part_s
            });
        Self { even_s, extra_work_s, locks_s, other_waits_s, idle_s: left_s }
    }

    pub fn elapsed_s(&self) -> f64 {
        self.even_s + self.extra_work_s + self.locks_s + self.other_waits_s + self.idle_s
    }

    /// `forecast` is for `threads` alone.
    pub fn predicted(serial: &Suitability, forecast: &Forecast, threads: u32) -> Self {
        let threads = f64::from(threads);
        let sites = serial.sites.iter().zip(&forecast.sites);
        let mut sites: Vec<_> = sites.filter_map(|(site, it)| Some((site, it.best?))).collect();
        // A lone site was surely threaded, even if that was predicted to lose time.
        let speedup = match sites[..] {
            [(_, only)] => only.program_speedup,
            _ => {
                sites.retain(|(_, best)| best.site_speedup > 1.0);
                forecast.combined.first().map_or(1.0, |all| all.program_speedup)
            }
        };
        let lost_s = |limits: &[Limit]| {
            sites.iter().fold(0.0, |sum, (site, best)| {
                let losses = best.losses.iter().filter(|(limit, _)| limits.contains(limit));
                let share = losses.map(|(_, loss)| loss / threads).sum::<f64>();
                let counted = if sites.len() == 1 { 1.0 } else { site.top_level_s / site.serial_s };
                sum + counted * share * serial.elapsed_s / best.program_speedup
            })
        };
        let parts = [lost_s(&[Limit::Overhead, Limit::Memory]), lost_s(&[Limit::Locks]), 0.0];
        Self::new(serial.elapsed_s / speedup, serial.elapsed_s / threads, parts)
    }

    pub fn achieved(serial: &Suitability, run: Threaded, threads: u32) -> Self {
        let serial_blocked_s = (serial.elapsed_s - serial.cpu_s).max(0.0);
        let (elapsed_s, thread_s) = match run {
            Threaded::Survey(survey) => {
                let cpu_s = survey.total().cpu_s - survey.idle_pool_s();
                (survey.elapsed_s, [cpu_s + serial_blocked_s, 0.0, 0.0])
            }
            Threaded::Waits(waits) => {
                let total = |applies: fn(Kind) -> bool, time_s: fn(&Object) -> f64| {
                    let suspects = waits.objects.iter().filter(|it| it.harmless.is_none());
                    suspects.filter(|it| applies(it.kind)).fold(0.0, |sum, it| sum + time_s(it))
                };
                // Sleeps and I/O are work, as far as the serial program had them too.
                let blocked_s = total(is_sleep_or_io, |it| it.wait_s).min(serial_blocked_s);
                let more_blocked_s =
                    (total(is_sleep_or_io, |it| it.lost_core_s) - blocked_s).max(0.0);
                // With more threads than cores, a lock costs time only while it leaves one idle.
                let lost_s = if threads > waits.cores && is_mostly_blocked(serial) {
                    |it: &Object| it.wait_s
                } else {
                    |it: &Object| it.lost_core_s
                };
                let work_s = waits.average_running(threads) * waits.elapsed_s + blocked_s;
                let other_s = total(is_handover, lost_s) + more_blocked_s;
                (waits.elapsed_s, [work_s, total(Kind::is_lock, lost_s), other_s])
            }
        };
        let even_s = serial.elapsed_s / f64::from(threads);
        let [work_s, locks_s, other_s] = thread_s.map(|time_s| time_s / f64::from(threads));
        Self::new(elapsed_s, even_s, [work_s - even_s, locks_s, other_s])
    }
}

fn is_sleep_or_io(kind: Kind) -> bool {
    matches!(kind, Kind::Sleep | Kind::Io)
}

/// Barriers and joins are left out: they are how imbalance shows.
fn is_handover(kind: Kind) -> bool {
    matches!(kind, Kind::Condvar | Kind::Semaphore | Kind::Channel | Kind::Futex | Kind::Yield)
}

/// Then more threads than cores can gain.
fn is_mostly_blocked(serial: &Suitability) -> bool {
    serial.cpu_s < serial.elapsed_s / 2.0
}

impl<'a> Threaded<'a> {
    /// How many threads shared the work, as far as there were cores for them.
    pub fn threads(self, serial: &Suitability) -> u32 {
        let (threads, cores) = match self {
            Self::Waits(waits) => (simultaneous_workers(waits, serial), waits.cores),
            Self::Survey(survey) => {
                let mut cpu_s = vec![0.0; survey.threads.len()];
                survey.tallies.iter().for_each(|it| cpu_s[it.thread.0] += it.cost.cpu_s);
                let least_s = WORKER_SHARE * cpu_s.iter().copied().fold(0.0, f64::max);
                (cpu_s.iter().filter(|&&it| it >= least_s).count(), serial.machine.cores)
            }
        };
        (threads as u32).min(if is_mostly_blocked(serial) { u32::MAX } else { cores }).max(1)
    }

    /// The objects behind [`Split::locks_s`], or else behind [`Split::other_waits_s`].
    pub fn costliest(self, among_locks: bool) -> Option<&'a Object> {
        let Self::Waits(waits) = self else { return None };
        let applies = |kind: Kind| match among_locks {
            true => kind.is_lock(),
            false => is_handover(kind) || is_sleep_or_io(kind),
        };
        let objects = waits.objects.iter().filter(|it| it.harmless.is_none() && applies(it.kind));
        objects.max_by(|a, b| a.lost_core_s.total_cmp(&b.lost_core_s))
    }
}

fn simultaneous_workers(waits: &Waits, serial: &Suitability) -> usize {
    let (first, mut others): (Vec<_>, Vec<_>) =
        waits.timeline.threads.iter().partition(|thread| thread.tid == thread.pid);
    let busiest_s = others.iter().map(|thread| thread.running_s).fold(0.0, f64::max);
    let is_blocked = is_mostly_blocked(serial);
    others.retain(|thread| is_blocked || thread.running_s >= WORKER_SHARE * busiest_s);
    let slices = 0..waits.timeline.running.len();
    let at = |thread: &Thread, slice: usize| thread.slices.get(slice).copied().unwrap_or_default();
    // Counted by the parts of a slice in which they existed, so that successors are not added up.
    let alive = |slice| {
        let percents = others.iter().flat_map(|thread| at(thread, slice)).map(usize::from);
        (percents.sum::<usize>() + 50) / 100
    };
    let workers = slices.clone().map(alive).max().unwrap_or(0);

    let (mut first_part, mut others_part) = (0.0, 0.0);
    for slice in slices {
        let running = |threads: &[&Thread]| -> f64 {
            threads.iter().map(|thread| f64::from(at(thread, slice)[0])).sum()
        };
        let mean = running(&others) / workers.max(1) as f64;
        first_part += running(&first).min(mean);
        others_part += mean;
    }
    let takes_part = match is_blocked {
        // Under OpenMP the first thread is one of the team.
        true => waits.objects.iter().any(|it| it.kind == Kind::Barrier),
        false => first_part >= PARTNER_SHARE * others_part,
    };
    workers + usize::from(takes_part)
}
