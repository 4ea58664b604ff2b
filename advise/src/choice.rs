//! Which level of each nest to thread.

use advisor_results::advise::Outcome;
use advisor_results::dependencies::Verdict;

use crate::Study;
use crate::candidates::Candidate;

/// The least part of the remaining time that a change must be predicted to save.
const LEAST_SAVING: f64 = 0.04;
const LEAST_SAVING_TOGETHER: f64 = 0.06;
/// Inner loops are taken instead of an outer one only if they save this much more. An outer loop
/// with few tasks falls short for certain, where another may only seem to through noisy times.
const MORE_THAN_FEW_TASKS: f64 = 1.06;
const MORE_THAN_NOISE: f64 = 1.25;
/// Two loops nest if this much of one's time is inside the other.
const NESTED_SHARE: f64 = 0.2;
const TRUSTED_VALUE: f64 = 100.0;

pub(crate) fn is_inside(candidates: &[Candidate], inner: usize, outer: usize) -> bool {
    candidates[inner].inside[outer] > NESTED_SHARE
}

fn value(candidate: &Candidate) -> f64 {
    // The user's choice comes before any other level of its nest.
    candidate.saving
        + candidate.wide_saving
        + if candidate.guidance.is_trusted { TRUSTED_VALUE } else { 0.0 }
}

/// The loops among `open` that save most together, of which none is inside another.
fn best_levels(
    candidates: &[Candidate],
    open: &[usize],
    margin: &dyn Fn(usize) -> f64,
) -> Vec<usize> {
    let mut chosen = Vec::new();
    for &outer in
        open.iter().filter(|&&index| !open.iter().any(|&other| is_inside(candidates, index, other)))
    {
        let within: Vec<_> =
            open.iter().copied().filter(|&inner| is_inside(candidates, inner, outer)).collect();
        let inner = best_levels(candidates, &within, margin);
        let inner_value: f64 = inner
            .iter()
            .map(|&index| value(&candidates[index]) * candidates[index].inside[outer])
            .sum();
        chosen.extend(if inner_value > margin(outer) * value(&candidates[outer]) {
            inner
        } else {
            vec![outer]
        });
    }
    chosen
        .sort_by(|&a, &b| value(&candidates[b]).total_cmp(&value(&candidates[a])).then(a.cmp(&b)));
    chosen.dedup();
    chosen
}

impl Study<'_> {
    pub(crate) fn patched_nest(&self, index: usize) -> Option<Outcome> {
        self.draft.loops().find_map(|patched| match () {
            () if is_inside(&self.candidates, index, patched) => Some(Outcome::Inside(patched)),
            () => is_inside(&self.candidates, patched, index).then_some(Outcome::Around(patched)),
        })
    }

    pub(crate) fn is_worthwhile(&self, index: usize) -> bool {
        let candidate = &self.candidates[index];
        candidate.guidance.is_trusted || candidate.saving * self.draft.speedup() >= LEAST_SAVING
    }

    /// The loops still to try, greatest gain first.
    pub(crate) fn choice(&self) -> Vec<usize> {
        self.choice_without(None)
    }

    pub(crate) fn choice_without(&self, left_out: Option<usize>) -> Vec<usize> {
        self.best_among(|index| Some(index) != left_out && self.is_worthwhile(index))
    }

    /// The loops that are worth trying only together, if they are.
    pub(crate) fn small_choice(&self) -> Vec<usize> {
        let small =
            self.best_among(|index| self.candidates[index].saving > 0.0 && !self.is_short(index));
        if self.are_worthwhile(&small) { small } else { Vec::new() }
    }

    pub(crate) fn are_worthwhile(&self, loops: &[usize]) -> bool {
        let saving: f64 = loops.iter().map(|&index| self.candidates[index].saving).sum();
        saving * self.draft.speedup() >= LEAST_SAVING_TOGETHER
    }

    fn best_among(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<usize> {
        let is_eligible = |&index: &usize| {
            self.candidates[index].is_open()
                && is_wanted(index)
                && self.patched_nest(index).is_none()
        };
        best_levels(
            &self.candidates,
            &(0..self.candidates.len()).filter(is_eligible).collect::<Vec<_>>(),
            &|outer| if self.has_few_tasks(outer) { MORE_THAN_FEW_TASKS } else { MORE_THAN_NOISE },
        )
    }

    /// Gives a reason to each loop that was never tried.
    pub(crate) fn settle_outcomes(&mut self, was_cut_short: bool) {
        for index in 0..self.candidates.len() {
            let candidate = &self.candidates[index];
            let is_timed = candidate.stored.predicted_speedup.is_some();
            let outcome = match self.patched_nest(index) {
                _ if !candidate.is_open() => continue,
                Some(nest) => nest,
                None if candidate.stored.verdict() == Verdict::Serial => Outcome::Unsafe,
                None if is_timed
                    && !(was_cut_short && self.is_worthwhile(index))
                    && !self.is_worthwhile(index) =>
                {
                    Outcome::TooLittleGain
                }
                None => continue,
            };
            self.candidates[index].stored.outcome = outcome;
        }
    }
}
