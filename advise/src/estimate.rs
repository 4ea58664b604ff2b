//! How long the stages that are left will take, if each loop that is now chosen gets its patch.

use std::time::Duration;

use crate::verify::time_to_verify;
use crate::{Stage, Study};

/// Markers make a timed run about this many times as long as a plain one.
const TIMED_RUN: f64 = 1.3;

impl Study<'_> {
    /// Builds aside. Nothing is known before the first run.
    pub(crate) fn time_left(&self, stage: Stage) -> Option<Duration> {
        let serial_s = self.found.advice.serial_s;
        let inputs = 1 + self.options.checks.other_args.len();
        let traces = |seconds: f64| seconds.min(self.trace_time_left.as_secs_f64());
        // Until the loops are timed, one change is taken to thread all of the program.
        let best_case = serial_s / f64::from(self.found.advice.threads);
        let after_timing = traces(self.trace_s(None)) + time_to_verify(serial_s, best_case, inputs);
        let seconds = match stage {
            Stage::Survey | Stage::Reusing => return None,
            // Which of its runs an earlier command has made shows only once it is built.
            Stage::TryingTogether { .. } => return None,
            Stage::Trying { .. } if self.verifier.is_reusing() => return None,
            Stage::Baseline => (inputs as f64 + TIMED_RUN) * serial_s + after_timing,
            Stage::Timing { .. } => TIMED_RUN * serial_s + after_timing,
            Stage::Tracing { .. } | Stage::Probing | Stage::Trying { .. } => {
                let (mut before_s, mut checks_s) = (serial_s / self.draft.speedup(), 0.0);
                let mut chosen = self.choice();
                for &index in &chosen {
                    let after_s =
                        (before_s - self.candidates[index].saving * serial_s).max(best_case);
                    checks_s += time_to_verify(before_s, after_s, inputs);
                    before_s = after_s;
                }
                chosen.retain(|&index| !self.candidates[index].is_judged);
                let is_glance = self.candidates.iter().all(|it| it.stored.trace.is_none());
                let own_traces = chosen.iter().map(|&index| self.trace_s(Some(index))).sum();
                checks_s + traces(if is_glance { self.trace_s(None) } else { own_traces })
            }
        };
        Duration::try_from_secs_f64(seconds).ok()
    }
}
