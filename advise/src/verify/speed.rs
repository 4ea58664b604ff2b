//! Whether one program is faster than another by more than the noise.

const LEAST_PAIRS: usize = 3;
/// Two programs that are alike get this many wins in a row once in 32 times.
const CONVINCING_LEAD: usize = 5;
const MOST_PAIRS: usize = 7;
/// Short runs are noisier, and more of them can be afforded.
const MOST_SHORT_PAIRS: usize = 21;
const SHORT_RACE_S: f64 = 8.0;
/// A smaller gain does not count, however steady.
const LEAST_RATIO: f64 = 1.03;

/// The times of two programs that take turns.
#[derive(Default)]
pub(super) struct Race {
    pub before: Vec<f64>,
    pub after: Vec<f64>,
}

fn sorted(times: &[f64]) -> Vec<f64> {
    let mut sorted = times.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
}

impl Race {
    /// `None` until it is decided; then the ratio of the best times, if the second is faster.
    pub fn result(&self) -> Option<Option<f64>> {
        let (before, after, pairs) = (sorted(&self.before), sorted(&self.after), self.after.len());
        let (&best_before, &best_after) = before.first().zip(after.first())?;
        // Noise only ever adds time, so the second must usually beat the first at its best.
        let beats_best = pairs >= LEAST_PAIRS && after[pairs / 2] * LEAST_RATIO < best_before;
        // Or, where the load comes and goes, the run next to it.
        let wins = self
            .before
            .iter()
            .zip(&self.after)
            .filter(|&(before, after)| after * LEAST_RATIO < *before)
            .count();
        let leads =
            wins >= 2 * (pairs - wins) + CONVINCING_LEAD && best_after * LEAST_RATIO < best_before;
        let is_slower =
            wins == 0 && best_after > best_before * if pairs < LEAST_PAIRS { 2.5 } else { 1.1 };
        let is_short = before.iter().chain(&after).sum::<f64>() < SHORT_RACE_S && 2 * wins > pairs;
        let most_pairs = if is_short { MOST_SHORT_PAIRS } else { MOST_PAIRS };
        match () {
            () if beats_best || leads => Some(Some(best_before / best_after)),
            () => (is_slower || pairs >= most_pairs).then_some(None),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Race;

    #[test]
    fn one_lucky_run_decides_nothing() {
        let result = |before: &[f64], after: &[f64]| {
            Race { before: before.into(), after: after.into() }.result()
        };
        assert_eq!(result(&[1.0, 1.2, 1.1], &[0.5, 0.9, 0.6]), Some(Some(2.0)));
        assert_eq!(result(&[1.0, 1.3, 1.3], &[0.9, 1.1, 1.0]), None);
        assert_eq!(result(&[1.0; 7], &[0.99; 7]), Some(None));
        assert_eq!(result(&[1.0], &[3.0]), Some(None));
        assert_eq!(result(&[1.0, 2.0, 2.0, 2.0, 2.0], &[0.5, 1.5, 1.5, 1.5, 1.5]), Some(Some(2.0)));
    }
}
