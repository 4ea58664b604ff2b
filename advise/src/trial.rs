//! Rewrites one loop, and keeps the change if it builds, gives the same result and is faster.

use advisor_program::{BuildFailed, Built, Threading};
use advisor_results::advise::{Failure, Obstacle, Outcome, Rejection};
use advisor_results::dependencies::Verdict;
use advisor_results::suitability::{Model, Scenario};
use advisor_rewrite::{ATOMIC_APPROACH, Request, Rewrite};
use anyhow::{Context, Result};

use crate::patch::Change;
use crate::verify::Verifier;
use crate::{Stage, Study, diff};

/// A loop with fewer tasks than this for each thread is collapsed with the one inside it.
const TASKS_FOR_EACH_THREAD: u64 = 4;
/// Rayon's splitting shows in tasks shorter than this; runs of them should last the second.
const SHORT_TASK_S: f64 = 50e-9;
const GOOD_RUN_S: f64 = 10e-6;
/// A loop that runs this often would lose much on an input that makes it short.
const MANY_RUNS: u64 = 1000;
/// A change that saves less of what was predicted is timed against its rival.
const AS_PREDICTED: f64 = 0.8;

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
        let beside = self.draft.rewrites();
        let (target, request) =
            self.target(index).zip(self.request(index, &beside)).ok_or(Obstacle::Form)?;
        advisor_rewrite::rewrites(target, request)
    }

    pub(crate) fn request<'r>(
        &self,
        index: usize,
        beside: &'r [&'r Rewrite],
    ) -> Option<Request<'r>> {
        let (policy, timed) = (self.candidates[index].policy?, self.timed(index)?);
        let most =
            timed.tasks / timed.instances.max(1) / (TASKS_FOR_EACH_THREAD * self.aimed_threads());
        let min_len = ((GOOD_RUN_S / timed.mean_task_s) as u64)
            .min(most)
            .checked_ilog2()
            .map(|bits| 1 << bits);
        let min_len = min_len.filter(|&length| {
            policy.model == Model::Rayon && timed.mean_task_s < SHORT_TASK_S && length >= 16
        });
        Some(Request {
            schedule: policy.schedule,
            chunk: policy.chunk.or(min_len),
            least_trips: ((GOOD_RUN_S / timed.mean_task_s) as u64)
                .min(most)
                .checked_ilog2()
                .map(|bits| 1 << bits)
                .filter(|&trips| trips >= 16 && timed.instances >= MANY_RUNS),
            task_s: timed.mean_task_s,
            collapses: self.collapses_with(index).is_some(),
            beside,
        })
    }

    pub(crate) fn try_loop(&mut self, index: usize) -> Result<()> {
        self.candidates[index].stored.outcome = match self.rewrites(index) {
            Ok(rewrites) => self.try_rewrites(index, rewrites)?,
            Err(obstacle) => Outcome::ByHand(obstacle),
        };
        Ok(())
    }

    pub(crate) fn try_rewrites(&mut self, index: usize, rewrites: Vec<Rewrite>) -> Result<Outcome> {
        let candidate = &self.candidates[index];
        let (file, line) = (candidate.path().to_owned(), candidate.stored.line);
        let threading =
            self.unit_of(&file).context("the build no longer compiles the loop")?.threading();
        let is_patchable = rewrites.iter().flat_map(Rewrite::files).all(diff::is_patchable)
            && !matches!(&threading, Threading::Manifest(path, _) if !diff::is_patchable(path));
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
        let earlier = self.draft.clone();
        for rewrite in rewrites {
            let is_patched = matches!(outcome, Some(Outcome::Patched { .. }));
            if built_approaches.contains(&rewrite.approach)
                || is_patched && rewrite.approach != ATOMIC_APPROACH
            {
                continue;
            }
            let mut draft = earlier.clone();
            draft.changes.push(change(rewrite.clone()));
            let Some((variant, built)) = self.build_mended(&mut draft)? else { continue };
            let rewrite = draft.changes.last().map_or(rewrite, |last| last.rewrite.clone());
            let built = match built {
                Ok(built) => built,
                Err(failed) => {
                    outcome.get_or_insert(Outcome::ByHand(Obstacle::Rejected {
                        message: complaint(&failed),
                    }));
                    self.keep_attempt(index, &variant, Rejection::Build { output: failed.output })?;
                    continue;
                }
            };
            built_approaches.push(rewrite.approach);
            match self.verify(&built, draft.tolerance(), rewrite.changes_numbers())? {
                Ok(ratio) => {
                    // A rival is timed against the change that it replaces.
                    let ratio = ratio * self.draft.speedup() / earlier.speedup();
                    // What it saves is taken as a part of the serial time.
                    let saving = (1.0 - 1.0 / ratio) / earlier.speedup();
                    self.candidates[index].stored.measured_speedup = Some(1.0 / (1.0 - saving));
                    draft.changes.last_mut().into_iter().for_each(|last| last.ratio = ratio);
                    self.draft = crate::patch::Draft { built: Some(built), ..draft };
                    outcome = Some(self.note_patched(index, rewrite));
                    if saving >= AS_PREDICTED * self.candidates[index].saving {
                        break;
                    }
                }
                Err(failure) => {
                    self.keep_attempt(index, &variant, Rejection::Verification(failure.clone()))?;
                    if !matches!(outcome, Some(Outcome::Dropped(_) | Outcome::Patched { .. })) {
                        outcome = Some(Outcome::Dropped(failure))
                    }
                }
            }
        }
        Ok(outcome.unwrap_or(Outcome::ByHand(Obstacle::Form)))
    }

    pub(crate) fn note_patched(&mut self, index: usize, rewrite: Rewrite) -> Outcome {
        if rewrite.form.contains("collapse") {
            self.predict_collapsed(index);
        }
        let stored = &mut self.candidates[index].stored;
        (stored.assumptions, stored.guards) = (rewrite.assumptions, rewrite.guards);
        stored.interface_changes = rewrite.interface_changes;
        Outcome::Patched { form: rewrite.form }
    }

    /// A program that draws new random numbers can only be compared with itself, on one thread.
    pub(crate) fn verify(
        &mut self,
        built: &Built,
        tolerance: Option<f64>,
        has_new_numbers: bool,
    ) -> Result<Result<f64, Failure>> {
        let before = self.draft.built.as_ref().unwrap_or(&self.serial);
        if !has_new_numbers {
            return self.verifier.compare(
                before,
                self.draft.built.is_none(),
                built,
                tolerance,
                &mut self.runs,
            );
        }
        let mut verifier =
            Verifier::new(self.program, &self.options.checks, self.found.advice.threads);
        let status = self.found.program_exit.unwrap_or(0);
        verifier.learn(&advisor_program::on_one_thread(built), &mut self.runs, status)?;
        let result = verifier.compare(before, false, built, tolerance, &mut self.runs)?;
        if result.is_ok() {
            self.verifier = verifier;
        }
        Ok(result)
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
