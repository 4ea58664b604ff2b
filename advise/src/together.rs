//! Loops that each gain too little to measure, and are tried in one build.

use advisor_program::Threading;
use advisor_results::advise::{Outcome, Rejection};
use advisor_results::dependencies::Verdict;
use advisor_rewrite::Rewrite;
use anyhow::Result;

use crate::patch::{Change, Draft};
use crate::{Stage, Study, diff};

impl Study<'_> {
    pub(crate) fn try_small_loops(&mut self) -> Result<()> {
        let mut unjudged = self.small_choice();
        unjudged.retain(|&index| !self.candidates[index].is_judged);
        if !unjudged.is_empty() {
            self.judge_together(&unjudged)?;
        }
        let mut draft = self.draft.clone();
        for index in self.small_choice() {
            draft.changes.extend(self.small_change(index, &draft));
        }
        let first = self.draft.changes.len();
        let added: Vec<_> = draft.loops().skip(first).collect();
        if !self.are_worthwhile(&added) {
            return Ok(());
        }
        self.begin(Stage::TryingTogether { loops: added.len() })?;
        let changes = draft.changes.split_off(first);
        self.add_those_that_build(&mut draft, &changes)?;
        let Some(built) = draft.built.clone().filter(|_| draft.changes.len() > first) else {
            return Ok(());
        };
        let result = self.verify(&built, draft.tolerance(), false)?;
        for change in &draft.changes[first..] {
            match &result {
                Ok(_) => {
                    self.candidates[change.index].stored.outcome =
                        self.note_patched(change.index, change.rewrite.clone())
                }
                Err(failure) => {
                    self.candidates[change.index].stored.outcome = Outcome::Dropped(failure.clone())
                }
            }
        }
        match (result, self.variant(&draft)) {
            (Ok(ratio), _) => {
                draft.changes[first].ratio = ratio;
                self.draft = draft;
            }
            (Err(failure), Some(variant)) => self.keep_attempt(
                draft.changes[first].index,
                &variant,
                Rejection::Verification(failure),
            )?,
            _ => {}
        }
        Ok(())
    }

    fn small_change(&self, index: usize, draft: &Draft) -> Option<Change> {
        let (candidate, beside) = (&self.candidates[index], draft.rewrites());
        let is_safe = matches!(candidate.stored.verdict(), Verdict::Independent | Verdict::Fixable);
        let (target, request) =
            (self.target(index).filter(|_| is_safe)?, self.request(index, &beside)?);
        let rewrite = advisor_rewrite::rewrites(target, request).ok()?.into_iter().next()?;
        let threading = self.unit_of(candidate.path())?.threading();
        let is_ours = match &threading {
            Threading::Manifest(path, _) => diff::is_patchable(path),
            other => *other != Threading::Unavailable,
        };
        // Nothing would show that one of them is slower for running partly in order.
        let is_plain = rewrite.approach == 0 && !rewrite.changes_numbers();
        (is_ours && is_plain && Rewrite::files(&rewrite).all(diff::is_patchable)).then(|| Change {
            index,
            file: candidate.path().to_owned(),
            rewrite,
            threading,
            ratio: 1.0,
        })
    }

    /// Finds those that the compiler rejects by halving.
    fn add_those_that_build(&self, draft: &mut Draft, changes: &[Change]) -> Result<()> {
        let mut larger = Draft { changes: [&draft.changes, changes].concat(), built: None };
        match self.build_mended(&mut larger)? {
            Some((_, Ok(built))) => *draft = Draft { built: Some(built), ..larger },
            _ if changes.len() > 1 => {
                let (front, back) = changes.split_at(changes.len() / 2);
                self.add_those_that_build(draft, front)?;
                self.add_those_that_build(draft, back)?;
            }
            _ => {}
        }
        Ok(())
    }
}
