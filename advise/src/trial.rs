//! Rewrites one loop, and keeps the change if it builds, gives the same result and is faster.

use advisor_program::{BuildFailed, Threading, fetched_package};
use advisor_results::advise::{Obstacle, Outcome, Rejection};
use advisor_results::dependencies::Verdict;
use advisor_results::suitability::{Model, Scenario};
use advisor_rewrite::{Request, Rewrite};
use anyhow::{Context, Result};

use crate::patch::Change;
use crate::{Stage, Study, diff};

/// A loop with fewer tasks than this for each thread is collapsed with the one inside it.
const TASKS_FOR_EACH_THREAD: u64 = 4;
/// Rayon's splitting shows in tasks shorter than this; runs of them should last the second.
const SHORT_TASK_S: f64 = 50e-9;
const GOOD_RUN_S: f64 = 10e-6;

/// The compiler's first complaint, in one line.
fn complaint(failed: &BuildFailed) -> String {
    let lines = || failed.output.lines().map(str::trim);
    let line = lines().find(|line| line.contains("error")).or(lines().next()).unwrap_or_default();
    line.split_once("error")
        .and_then(|(_, rest)| rest.split_once(": "))
        .map_or(line, |(_, message)| message)
        .to_owned()
}

impl Study<'_> {
    fn aimed_threads(&self) -> u64 {
        self.options
            .scenario
            .threads
            .last()
            .copied()
            .unwrap_or(1)
            .max(self.found.advice.threads)
            .into()
    }

    pub(crate) fn has_few_tasks(&self, index: usize) -> bool {
        let enough = TASKS_FOR_EACH_THREAD * self.aimed_threads();
        self.timed(index).is_some_and(|timed| timed.tasks < timed.instances * enough)
    }

    /// The loop inside this one, if this has too few tasks and OpenMP could take both as one.
    pub(crate) fn collapse_partner(&self, index: usize) -> Option<usize> {
        let (source, code) = self.source(index).filter(|_| self.has_few_tasks(index))?;
        let outer = *self.index.loops_at(source.path(), code.start, code.end).first()?;
        let inner = advisor_rewrite::collapsible(outer)?.positions();
        self.candidates.iter().position(|other| {
            other.path() == source.path()
                && other.code.as_ref().is_some_and(|code| inner == (code.start..code.end))
        })
    }

    /// The partner, if its trace allows that too.
    fn collapses_with(&self, index: usize) -> Option<usize> {
        self.collapse_partner(index).filter(|&inner| {
            let candidate = &self.candidates[inner];
            candidate.is_judged
                && matches!(candidate.stored.verdict(), Verdict::Independent | Verdict::Fixable)
                && self
                    .target(index)
                    .zip(self.target(inner))
                    .is_some_and(|(outer, inner)| outer.covers(inner))
        })
    }

    pub(crate) fn rewrites(&self, index: usize) -> Result<Vec<Rewrite>, Obstacle> {
        let candidate = &self.candidates[index];
        let (Some(target), Some(policy), Some(timed)) =
            (self.target(index), candidate.policy, self.timed(index))
        else {
            return Err(Obstacle::Form);
        };
        let most =
            timed.tasks / timed.instances.max(1) / (TASKS_FOR_EACH_THREAD * self.aimed_threads());
        let min_len = ((GOOD_RUN_S / timed.mean_task_s) as u64)
            .min(most)
            .checked_ilog2()
            .map(|bits| 1 << bits);
        let min_len = min_len.filter(|&length| {
            policy.model == Model::Rayon && timed.mean_task_s < SHORT_TASK_S && length >= 16
        });
        let request = Request {
            schedule: policy.schedule,
            chunk: policy.chunk.or(min_len),
            collapses: self.collapses_with(index).is_some(),
            beside: &self.draft.rewrites(),
        };
        advisor_rewrite::rewrites(target, request)
    }

    pub(crate) fn try_loop(&mut self, index: usize) -> Result<()> {
        self.candidates[index].stored.outcome = match self.rewrites(index) {
            Ok(rewrites) => self.try_rewrites(index, rewrites)?,
            Err(obstacle) => Outcome::ByHand(obstacle),
        };
        Ok(())
    }

    fn try_rewrites(&mut self, index: usize, rewrites: Vec<Rewrite>) -> Result<Outcome> {
        let candidate = &self.candidates[index];
        let (file, line) = (candidate.path().to_owned(), candidate.stored.line);
        let threading =
            self.unit_of(&file).context("the build no longer compiles the loop")?.threading();
        let is_ours = |path: &std::path::Path| {
            diff::relative(path).is_some() && fetched_package(path).is_none()
        };
        let is_patchable = rewrites.iter().flat_map(Rewrite::files).all(is_ours)
            && !matches!(&threading, Threading::Manifest(path, _) if !is_ours(path));
        let change = |rewrite: Rewrite| Change {
            index,
            file: file.clone(),
            rewrite,
            threading: threading.clone(),
            ratio: 1.0,
        };
        if !is_patchable || threading == Threading::Unavailable {
            let draft = self.sketch(&change(rewrites[0].clone()));
            return Ok(Outcome::ByHand(if is_patchable {
                Obstacle::Manifest { draft }
            } else {
                Obstacle::Elsewhere { draft }
            }));
        }
        self.begin(Stage::Trying { file: &candidate.stored.file, line })?;
        let (mut outcome, mut built_approaches) = (None, Vec::new());
        for rewrite in rewrites.into_iter() {
            if built_approaches.contains(&rewrite.approach) {
                continue;
            }
            let mut draft = self.draft.clone();
            draft.changes.push(change(rewrite.clone()));
            let Some(variant) = self.variant(&draft) else { continue };
            let built = match self
                .program
                .build_variant(&variant)
                .map_err(anyhow::Error::downcast::<BuildFailed>)
            {
                Ok(built) => built,
                Err(failed) => {
                    let failed = failed?;
                    outcome.get_or_insert(Outcome::ByHand(Obstacle::Rejected {
                        message: complaint(&failed),
                    }));
                    self.keep_attempt(index, &variant, Rejection::Build { output: failed.output })?;
                    continue;
                }
            };
            built_approaches.push(rewrite.approach);
            let before = self.draft.built.as_ref().unwrap_or(&self.serial);
            match self.verifier.compare(
                before,
                self.draft.built.is_none(),
                &built,
                draft.tolerance(),
                &mut self.runs,
            )? {
                Ok(ratio) => {
                    // What it saves is taken as a part of the serial time.
                    let saving = (1.0 - 1.0 / ratio) / self.draft.speedup();
                    self.candidates[index].stored.measured_speedup = Some(1.0 / (1.0 - saving));
                    if rewrite.form.contains("collapse") {
                        self.predict_collapsed(index);
                    }
                    draft.changes.last_mut().into_iter().for_each(|last| last.ratio = ratio);
                    self.draft = crate::patch::Draft { built: Some(built), ..draft };
                    let stored = &mut self.candidates[index].stored;
                    (stored.assumptions, stored.guards) = (rewrite.assumptions, rewrite.guards);
                    return Ok(Outcome::Patched { form: rewrite.form });
                }
                Err(failure) => {
                    self.keep_attempt(index, &variant, Rejection::Verification(failure.clone()))?;
                    if !matches!(outcome, Some(Outcome::Dropped(_))) {
                        outcome = Some(Outcome::Dropped(failure))
                    }
                }
            }
        }
        Ok(outcome.unwrap_or(Outcome::ByHand(Obstacle::Form)))
    }

    fn predict_collapsed(&mut self, index: usize) {
        let Some((run, site)) = self.candidates[index].stored.timing else { return };
        let found = &self.found.advice.timings[run];
        let scenario = Scenario {
            threads: vec![self.found.advice.threads],
            ..advisor_suitability::default_scenario(found.machine.clone())
        };
        let nested = advisor_suitability::forecast(found, &scenario).sites[site]
            .best
            .map(|best| best.program_speedup);
        let predicted = &mut self.candidates[index].stored.predicted_speedup;
        *predicted = predicted.zip(nested).map(|(alone, nested)| alone.max(nested));
    }
}
