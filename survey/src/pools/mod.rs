//! Puts the work of rayon's, OpenMP's and TBB's threads under the code that handed it out.
//!
//! A worker's stack is cut where its job begins, and joined to a stack of the thread that called
//! the pool. The two are matched by a function that both pass through, which for these pools is
//! compiled anew for each parallel loop; else by where the job's closure is written. Of several
//! matches, the one seen nearest in time is taken.
//!
//! What this misses: when one parallel loop is reached from several callers that alternate faster
//! than samples are taken, their shares are only right on average.

mod origins;
mod shape;

use std::rc::Rc;

use advisor_stacks::{CodeAddress, Ending, Resolver};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::counts::Counts;
use origins::{Graft, Origins};
use shape::{Part, Shape};

/// A stack's time is shared among its origins by this many of the times that it was seen.
const MOST_TIMES_TRIED: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// Not on a pool's thread.
    Outside,
    /// On a worker that has no job.
    Idle,
    /// In a job, below this many frames of other threads.
    Job { borrowed: usize },
    /// In a job whose first origin was never seen.
    Orphan { borrowed: usize },
}

/// A sampled stack, with one of its origins.
pub struct Placed {
    /// Innermost first.
    pub addresses: Vec<CodeAddress>,
    pub ending: Ending,
    pub standing: Standing,
    /// It is in the pool's own waiting, as at a barrier.
    pub is_waiting: bool,
    /// Of the sampled stack's time.
    pub share: f64,
}

/// By stack, the greatest share first. A blocked stack has none unless a pool ran.
pub fn place(counts: &Counts, resolver: &mut Resolver) -> Vec<Vec<Placed>> {
    let shapes = shapes(counts, resolver);
    let timeline = &counts.timeline;
    let mut times_s = vec![Vec::new(); shapes.len()];
    timeline.moments.iter().for_each(|moment| times_s[moment.stack].push(moment.time_s));
    for (times_s, first) in times_s.iter_mut().zip(&timeline.first_seen) {
        times_s.extend(times_s.is_empty().then_some(first.as_secs_f64()));
    }
    let mut origins = Origins::new(&shapes, &times_s, timeline.window_s);
    let placings = |(stack, shape): (usize, &Shape)| {
        let times_s =
            &times_s[stack][..if shape.addresses.is_empty() { 0 } else { times_s[stack].len() }];
        let most = if matches!(shape.part, Part::Job(_)) { MOST_TIMES_TRIED } else { 1 };
        let tried = times_s.iter().step_by(times_s.len().div_ceil(most).max(1));
        let mut grafts: IndexMap<Graft, f64, FxBuildHasher> = IndexMap::default();
        for &time_s in tried.clone() {
            *grafts.entry(origins.graft(stack, time_s)).or_default() += 1.0 / tried.len() as f64;
        }
        grafts.sort_by(|_, a, _, b| b.total_cmp(a));
        let placed = |(Graft { borrowed, start, root }, share): (Graft, f64)| Placed {
            addresses: borrowed.iter().chain(&shape.addresses[start..]).rev().copied().collect(),
            ending: root.map_or(Ending::Root, |root| counts.stacks[root].1),
            standing: match (shape.part, root) {
                (Part::Outside, _) => Standing::Outside,
                (Part::Idle, _) => Standing::Idle,
                (Part::Job(_), Some(_)) => Standing::Job { borrowed: borrowed.len() },
                (Part::Job(_), None) => Standing::Orphan { borrowed: borrowed.len() },
            },
            is_waiting: shape.is_waiting(),
            share,
        };
        grafts.into_iter().map(placed).collect()
    };
    shapes.iter().enumerate().map(placings).collect()
}

/// Blocked stacks are left empty unless a pool ran, which saves parsing their sources.
fn shapes(counts: &Counts, resolver: &mut Resolver) -> Vec<Shape> {
    let mut roles = FxHashMap::default();
    let mut shape = |stack: usize| {
        let outermost_first = counts.stacks[stack].0.iter().enumerate().rev();
        let role = |(depth, &at): (usize, &CodeAddress)| {
            let find = || Rc::new(resolver.role(at, depth == 0));
            (at, Rc::clone(roles.entry((at, depth == 0)).or_insert_with(find)))
        };
        let (addresses, roles) = outermost_first.map(role).unzip();
        Shape::new(addresses, roles)
    };
    let mut shapes: Vec<_> =
        counts.stacks.iter().map(|_| Shape::new(Vec::new(), Vec::new())).collect();
    let mut sampled: Vec<_> = counts.costs.keys().map(|&(_, stack)| stack).collect();
    sampled.sort_unstable();
    sampled.dedup();
    sampled.into_iter().for_each(|stack| shapes[stack] = shape(stack));
    if shapes.iter().any(|shape| matches!(shape.part, Part::Job(_))) {
        counts.blocked_s.keys().for_each(|&stack| shapes[stack] = shape(stack));
    }
    shapes
}
