//! Finds the stack that handed out a job.

use std::rc::Rc;

use advisor_stacks::{CodeAddress, Written};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::shape::{Clue, Part, Shape};
use crate::timeline::StackId;

/// Beyond this many jobs within jobs, only a thread outside the pool is taken for the origin.
const DEEPEST_NESTING: usize = 6;

/// The outer frames of the stacks that called a pool in one way.
struct Origin<'a> {
    /// One of those stacks, and how many frames they share.
    stack: StackId,
    frames: usize,
    call: &'a Written,
    times_s: Vec<f64>,
}

/// The origins that a job may have, by when they were seen.
#[derive(Clone)]
struct Candidates {
    sightings: Rc<[(f64, usize)]>,
    /// The job's first frame that is kept.
    start: usize,
    reach_s: f64,
}

pub struct Origins<'a> {
    shapes: &'a [Shape],
    origins: IndexMap<&'a [CodeAddress], Origin<'a>, FxBuildHasher>,
    by_clue: FxHashMap<Clue, Vec<usize>>,
    /// How near in time an origin must be if there is no other clue.
    reach_s: f64,
    sightings: FxHashMap<Vec<usize>, Rc<[(f64, usize)]>>,
    candidates: FxHashMap<(StackId, bool), Option<Candidates>>,
}

/// The frames that a job's stack is given in place of its worker's.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Graft {
    /// Outermost first.
    pub borrowed: Vec<CodeAddress>,
    /// The job's first frame that is kept.
    pub start: usize,
    /// The stack whose outermost frames these are. Absent if they begin in a job of unknown origin.
    pub root: Option<StackId>,
}

impl<'a> Origins<'a> {
    /// `times_s` has, for each stack, when it was seen.
    pub fn new(shapes: &'a [Shape], times_s: &[Vec<f64>], reach_s: f64) -> Self {
        let mut origins = IndexMap::default();
        let mut by_clue: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut listed = FxHashSet::default();
        for (stack, shape) in shapes.iter().enumerate() {
            for (clue, frames, call) in shape.clues_given() {
                let entry = origins.entry(&shape.addresses[shape.start()..frames]);
                let index = entry.index();
                let origin = entry.or_insert(Origin { stack, frames, call, times_s: Vec::new() });
                origin.times_s.extend(&times_s[stack]);
                if listed.insert((clue.clone(), index)) {
                    by_clue.entry(clue).or_default().push(index);
                }
            }
        }
        let (sightings, candidates) = Default::default();
        Self { shapes, origins, by_clue, reach_s, sightings, candidates }
    }

    pub fn graft(&mut self, job: StackId, time_s: f64) -> Graft {
        self.graft_within(job, time_s, 0)
    }

    fn graft_within(&mut self, job: StackId, time_s: f64, nesting: usize) -> Graft {
        let shape = &self.shapes[job];
        let unchanged = Graft {
            borrowed: Vec::new(),
            start: shape.start(),
            root: (shape.part == Part::Outside).then_some(job),
        };
        let Some((origin, start)) = self.nearest(job, time_s, nesting < DEEPEST_NESTING) else {
            return unchanged;
        };
        let Origin { stack, frames, .. } = self.origins[origin];
        let mut outer = self.graft_within(stack, time_s, nesting + 1);
        outer.borrowed.extend(self.shapes[stack].addresses[..frames].iter().skip(outer.start));
        Graft { start, ..outer }
    }

    fn nearest(&mut self, job: StackId, time_s: f64, may_nest: bool) -> Option<(usize, usize)> {
        if !self.candidates.contains_key(&(job, may_nest)) {
            let found = self.find_candidates(job, may_nest);
            self.candidates.insert((job, may_nest), found);
        }
        let Candidates { sightings, start, reach_s } =
            self.candidates[&(job, may_nest)].as_ref()?;
        let after = sightings.partition_point(|&(seen_s, _)| seen_s < time_s);
        let near = sightings.iter().skip(after.saturating_sub(1)).take(2);
        let gaps = near.map(|&(seen_s, origin)| ((seen_s - time_s).abs(), origin));
        let (gap_s, origin) = gaps.min_by(|a, b| a.0.total_cmp(&b.0))?;
        (gap_s <= *reach_s).then_some((origin, *start))
    }

    fn find_candidates(&mut self, job: StackId, may_nest: bool) -> Option<Candidates> {
        let shape = Some(&self.shapes[job]).filter(|shape| matches!(shape.part, Part::Job(_)))?;
        let (clue, start, fitting) =
            shape.clues_sought().into_iter().find_map(|(clue, start)| {
                let fitting = self.fitting(shape, &clue, may_nest);
                (!fitting.is_empty()).then_some((clue, start, fitting))
            })?;
        let sightings = self.sightings.entry(fitting).or_insert_with_key(|fitting| {
            let seen =
                |&index: &usize| self.origins[index].times_s.iter().map(move |&it| (it, index));
            let mut sightings: Vec<_> = fitting.iter().flat_map(seen).collect();
            sightings.sort_by(|a, b| a.0.total_cmp(&b.0));
            sightings.into()
        });
        let reach_s = if clue == Clue::Time { self.reach_s } else { f64::INFINITY };
        Some(Candidates { sightings: sightings.clone(), start, reach_s })
    }

    fn fitting(&self, job: &Shape, clue: &Clue, may_nest: bool) -> Vec<usize> {
        let mut fitting = self.by_clue.get(clue).cloned().unwrap_or_default();
        // Another job of the same recursion would lead round in a circle.
        fitting.retain(|&index| {
            let shape = &self.shapes[self.origins[index].stack];
            shape.part == Part::Outside
                || may_nest && shape.clues_sought().iter().all(|(sought, _)| sought != clue)
        });
        if let (Clue::Home(_), Some(body)) = (clue, job.body().filter(|body| body.is_in_body)) {
            // A closure is mostly written just after the call that takes it, in the same loops.
            let call = |index: &usize| self.origins[*index].call;
            fitting.retain(|index| call(index).loops.iter().all(|it| body.loops.contains(it)));
            let lines = fitting.iter().map(|index| call(index).line);
            if let Some(last) = lines.filter(|&line| line <= body.line).max() {
                fitting.retain(|index| call(index).line == last);
            }
        }
        fitting
    }
}
