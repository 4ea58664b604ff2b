//! The waits that are no problem.

use advisor_results::waits::{Harmless, Kind, Waits};

use super::group::Group;
use super::site::Site;

/// A join is behind a lock if one was contended for this share of it.
const CONTENDED_SHARE: f64 = 0.1;
/// Workers that wait for this share of the run never had work.
const WHOLE_RUN: f64 = 0.9;
/// A loop of no more lines around a condition variable's wait only tests the condition.
const PREDICATE_LOOP_LINES: u32 = 4;
/// The lock that lets workers share a receiver is taken within this many lines of it.
const SAME_STATEMENT_LINES: u32 = 2;

pub struct Judge<'a> {
    pub groups: &'a [Group<'a>],
    pub sites: &'a [Site],
    pub run: &'a Waits,
    pub was_stopped: bool,
}

impl Judge<'_> {
    pub fn reason(&self, group: &Group) -> Option<Harmless> {
        let samples = group.figures.samples;
        let is_idle = match group.kind {
            Kind::Join if samples.contended_s > CONTENDED_SHARE * samples.seen_s => {
                return Some(Harmless::BehindLock);
            }
            Kind::Pool => true,
            Kind::Condvar | Kind::Channel | Kind::Semaphore | Kind::Futex => {
                self.is_idle_pool(group)
            }
            Kind::Mutex => self.beside(group, Kind::Channel).any(|channel| {
                channel.wait_s()
                    * channel.figures.waiters.len().max(group.figures.waiters.len()) as f64
                    > group.wait_s() / 2.0
                    && self.is_idle_pool(channel)
            }),
            _ => false,
        };
        is_idle.then_some(Harmless::IdlePool)
    }

    /// Several threads that wait at one place for their next job, or for a first that never comes.
    fn is_idle_pool(&self, group: &Group) -> bool {
        let mut waiters = group.figures.waiters.clone();
        if group.kind == Kind::Channel {
            self.beside(group, Kind::Mutex).for_each(|lock| waiters.extend(&lock.figures.waiters));
        }
        let site = &self.sites[group.subject.stack];
        if waiters.contains(&None) || site.passes(&["::send", "Sender"]) {
            return false;
        }
        let is_left_behind = !self.was_stopped && group.figures.open_s > group.wait_s() / 2.0;
        let never_worked = group.wait_s()
            >= WHOLE_RUN * self.run.elapsed_s * group.figures.waiters.len() as f64
            && self.run.average_running(1) > 0.5;
        is_left_behind || waiters.len() >= 2 && (never_worked || has_job_loop(site, group.kind))
    }

    /// The objects of a kind that the same statement waits for.
    fn beside(&self, group: &Group, kind: Kind) -> impl Iterator<Item = &Group<'_>> {
        let place = |group: &Group| {
            let call = self.sites[group.subject.stack].own.first()?;
            Some((&call.function, call.line.unwrap_or(0)))
        };
        let here = place(group);
        self.groups.iter().filter(move |other| {
            let is_near = |(a, b): ((_, u32), (_, u32))| {
                a.0 == b.0 && a.1.abs_diff(b.1) <= SAME_STATEMENT_LINES
            };
            other.kind == kind && here.zip(place(other)).is_some_and(is_near)
        })
    }
}

/// Whether the wait is in a loop that runs until it is told to stop.
fn has_job_loop(site: &Site, kind: Kind) -> bool {
    let tests_condition =
        |(_, lines): &&(String, u32)| kind == Kind::Condvar && *lines <= PREDICATE_LOOP_LINES;
    let outer = site.loops.len() - usize::from(site.loops.last().filter(tests_condition).is_some());
    site.loops[..outer].iter().any(|(header, _)| {
        let header: String = header.split_whitespace().collect();
        let is_counted = header.contains("for") && (header.contains("..") || header.contains('<'));
        !is_counted
    })
}
