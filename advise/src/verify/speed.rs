//! Whether one program is faster than another by more than the noise.

const LEAST_PAIRS: usize = 3;
const MOST_PAIRS: usize = 7;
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
        let is_faster = pairs >= LEAST_PAIRS && after[pairs / 2] * LEAST_RATIO < best_before;
        let is_slower = best_after > best_before * if pairs < LEAST_PAIRS { 2.5 } else { 1.1 };
        match () {
            () if is_faster => Some(Some(best_before / best_after)),
            () => (is_slower || pairs >= MOST_PAIRS).then_some(None),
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
    }
}
