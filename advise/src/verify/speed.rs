//! Whether one program is faster than another by more than the noise.
//!
//! The two take turns until a rank test (Mann and Whitney) decides, so a clear case takes three
//! pairs of runs and a noisy one up to 31. Runs beside other work never count against a change,
//! since a parallel program loses most from a missing core. A long run on an idle machine averages
//! out its own noise, so there one pair may be enough.

use serde::{Deserialize, Serialize};

pub(super) const LEAST_PAIRS: usize = 3;
/// A race goes on to the first number of pairs whatever it costs, and to the second if that is quick.
const MOST_PAIRS: (usize, usize) = (7, 31);
const QUICK_RACE_S: f64 = 45.0;
/// A gain below this ratio is worth only this much time.
const SMALL_GAIN: (f64, f64) = (1.08, 12.0);
/// A smaller gain does not count, however steady.
const LEAST_RATIO: f64 = 1.03;
/// If every run of one is this much faster than every run of the other, three pairs are enough.
const WIDE_RATIO: f64 = 1.2;
pub(crate) const LONG_RUN_S: f64 = 10.0;
/// Two long runs that happen to agree are still taken to vary by this ratio.
const LEAST_NOISE: f64 = 1.02;
const HOPELESS_RATIO: f64 = 2.5;
/// In standard deviations. The first is high because the test is made after every pair.
const CONVINCING: f64 = 2.4;
const LIKELY: f64 = 1.9;
/// Two programs that are alike get this many wins in a row once in 128 times.
const CONVINCING_LEAD: usize = 7;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Timed {
    pub seconds: f64,
    pub cpu_s: f64,
    /// How long its first thread waited for a core.
    pub queued_s: f64,
    /// Other programs took a part of the cores meanwhile.
    pub is_crowded: bool,
}

/// One run of each program.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Pair {
    pub before: Timed,
    pub after: Timed,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    /// By this ratio of the best times.
    Faster(f64),
    NotFaster,
    /// The noise was greater than any difference.
    Unclear,
}

#[derive(Default)]
pub(super) struct Race(pub Vec<Pair>);

/// By how many standard deviations the second program, slowed by `handicap`, beats the first.
fn advantage(pairs: &[Pair], handicap: f64) -> f64 {
    let beaten_by = |second: &Pair| {
        pairs.iter().filter(|first| second.after.seconds * handicap < first.before.seconds).count()
    };
    let (wins, count) = (pairs.iter().map(beaten_by).sum::<usize>() as f64, pairs.len() as f64);
    (wins - count * count / 2.0) / (count * count * (2.0 * count + 1.0) / 12.0).sqrt()
}

impl Race {
    pub fn was_always_crowded(&self) -> bool {
        self.0.iter().all(|pair| pair.after.is_crowded)
    }

    /// `None` until it is decided.
    pub fn verdict(&self) -> Option<Verdict> {
        self.verdict_of_long_runs().or_else(|| self.verdict_by_rank())
    }

    fn verdict_of_long_runs(&self) -> Option<Verdict> {
        let range = |time: fn(&Pair) -> f64| {
            let times = || self.0.iter().map(time);
            times().reduce(f64::min).zip(times().reduce(f64::max))
        };
        let (before, after) =
            range(|pair| pair.before.seconds).zip(range(|pair| pair.after.seconds))?;
        let is_disturbed =
            self.0.iter().any(|pair| pair.before.is_crowded || pair.after.is_crowded);
        let spread = (before.1 / before.0).max(after.1 / after.0);
        // So few runs show only a part of the noise.
        let noise = if self.0.len() == 1 { WIDE_RATIO } else { spread.powi(2).max(LEAST_NOISE) };
        match before.0 / after.0 {
            _ if is_disturbed || before.0 < LONG_RUN_S => None,
            ratio if ratio > LEAST_RATIO * noise => Some(Verdict::Faster(ratio)),
            ratio => (ratio * noise < LEAST_RATIO).then_some(Verdict::NotFaster),
        }
    }

    fn verdict_by_rank(&self) -> Option<Verdict> {
        let (pairs, count) = (&self.0[..], self.0.len());
        let best = |time: fn(&Pair) -> f64| pairs.iter().map(time).reduce(f64::min);
        // Noise only ever adds time.
        let (best_before, best_after) =
            best(|pair| pair.before.seconds).zip(best(|pair| pair.after.seconds))?;
        let ratio = best_before / best_after;
        let calm: Vec<_> = pairs.iter().copied().filter(|pair| !pair.after.is_crowded).collect();

        let is_wide = count >= LEAST_PAIRS
            && pairs.iter().all(|pair| pair.after.seconds * WIDE_RATIO < best_before);
        // Where the load comes and goes, only the run next to it is a fair match.
        let wins = pairs
            .iter()
            .filter(|pair| pair.after.seconds * LEAST_RATIO < pair.before.seconds)
            .count();
        let leads = wins >= 2 * (count - wins) + CONVINCING_LEAD;
        let is_hopeless =
            ratio * HOPELESS_RATIO < 1.0 && (!calm.is_empty() || count >= LEAST_PAIRS);
        let is_beaten = calm.len() >= LEAST_PAIRS
            && ratio < LEAST_RATIO
            && advantage(&calm, LEAST_RATIO) < -LIKELY;
        let spent_s: f64 = pairs.iter().map(|pair| pair.before.seconds + pair.after.seconds).sum();
        let allowed_s = if ratio < SMALL_GAIN.0 { SMALL_GAIN.1 } else { QUICK_RACE_S };
        let is_over = count >= if spent_s < allowed_s { MOST_PAIRS.1 } else { MOST_PAIRS.0 };
        let needed = if is_over { LIKELY } else { CONVINCING };
        let is_ahead = advantage(pairs, LEAST_RATIO) > needed
            || !calm.is_empty() && advantage(&calm, LEAST_RATIO) > CONVINCING;
        match () {
            () if ratio > LEAST_RATIO && (is_wide || leads || is_ahead) => {
                Some(Verdict::Faster(ratio))
            }
            () if is_hopeless || is_beaten => Some(Verdict::NotFaster),
            () => is_over.then_some(Verdict::Unclear),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Pair, Race, Timed, Verdict};

    fn pair(before: f64, after: f64, is_crowded: bool) -> Pair {
        let [before, after] = [before, after].map(|seconds| Timed {
            seconds,
            cpu_s: seconds,
            queued_s: 0.0,
            is_crowded,
        });
        Pair { before, after }
    }

    fn verdict(before: &[f64], after: &[f64]) -> Option<Verdict> {
        Race(before.iter().zip(after).map(|(&before, &after)| pair(before, after, false)).collect())
            .verdict()
    }

    #[test]
    fn one_lucky_run_decides_nothing() {
        assert_eq!(verdict(&[1.0, 1.2, 1.1], &[0.5, 0.8, 0.6]), Some(Verdict::Faster(2.0)));
        assert_eq!(verdict(&[1.0, 1.3, 1.3], &[0.9, 0.95, 1.2]), None);
        assert_eq!(verdict(&[1.0; 3], &[0.99; 3]), Some(Verdict::NotFaster));
        assert_eq!(verdict(&[1.0], &[3.0]), Some(Verdict::NotFaster));
    }

    #[test]
    fn long_runs_decide_sooner_unless_the_machine_is_busy() {
        assert_eq!(verdict(&[30.0], &[20.0]), Some(Verdict::Faster(1.5)));
        assert_eq!(verdict(&[30.0], &[40.0]), Some(Verdict::NotFaster));
        assert_eq!(verdict(&[33.0], &[30.0]), None);
        assert_eq!(verdict(&[33.0, 33.2], &[30.0, 30.3]), Some(Verdict::Faster(1.1)));
        assert_eq!(verdict(&[33.0, 36.0], &[30.0, 30.3]), None);
        assert_eq!(Race(vec![pair(30.0, 20.0, true)]).verdict(), None);
    }

    /// Of 1,000 races in which a run takes up to half as long again, and other work takes a core
    /// from a third of the parallel runs.
    fn times_found_faster(true_ratio: f64) -> usize {
        let mut random = fastrand::Rng::with_seed(1);
        let mut is_found_faster = || {
            let mut race = Race::default();
            while race.verdict().is_none() {
                let is_crowded = random.u8(..3) == 0;
                let mut noisy = |seconds: f64| seconds * (1.0 + random.f64().powi(2) / 2.0);
                let after = if is_crowded { 1.05 } else { 1.0 / true_ratio };
                race.0.push(pair(noisy(1.0), noisy(after), is_crowded));
            }
            matches!(race.verdict(), Some(Verdict::Faster(_)))
        };
        (0..1000).filter(|_| is_found_faster()).count()
    }

    #[test]
    fn noise_seldom_drops_a_gain_or_invents_one() {
        assert!(times_found_faster(1.33) >= 950, "{}", times_found_faster(1.33));
        assert!(times_found_faster(1.0) <= 20, "{}", times_found_faster(1.0));
    }
}
