//! The same checks for a change that someone else made, where no run has gone before.

use advisor_program::{Built, Runs};
use advisor_results::advise::Failure;
use anyhow::Result;

use super::Verifier;
use super::case::Case;

impl Verifier<'_> {
    /// Runs the unchanged program on each input. Returns its status and time for the user's own.
    pub fn learn_from_start(&mut self, before: &Built, runs: &mut Runs) -> Result<(i32, f64)> {
        let others = self.runner.checks.other_args.iter().cloned().map(Some);
        for args in [None].into_iter().chain(others) {
            self.cases.push(Case::learn(&self.runner, before, args, None, runs)?);
        }
        Ok((self.cases[0].status, self.cases[0].time.seconds))
    }

    /// Whether `after` is faster, if it gives the same results.
    pub fn judge(
        &mut self,
        before: &Built,
        after: &Built,
        tolerance: Option<f64>,
        runs: &mut Runs,
    ) -> Result<Result<bool, Failure>> {
        (self.checks_slower, self.runner.may_have_threads) = (true, true);
        Ok(match self.compare(before, true, after, tolerance, runs)? {
            Ok(_) => Ok(true),
            Err(Failure::NotFaster) => Ok(false),
            Err(failure) => Err(failure),
        })
    }
}
