//! How much CPU time each of a thread's samples stands for.

use std::time::Duration;

use advisor_stacks::live::procfs::Scheduling;

/// A difference between the ticks and the thread's CPU clock is spread over about this many samples.
const SPREAD: f64 = 16.0;
/// In intervals: the largest difference that is left to later samples. Deep stacks make ticks far
/// longer than the interval, and several of those would move time from one phase to the next.
const MOST_DEFERRED: u32 = 6;
/// A sample stands for at most this many times the CPU time since the one before.
const MOST_STRETCH: f64 = 3.0;

pub struct Account {
    /// The length of the ticks that the next sample covers.
    owed: Duration,
    /// CPU time, in seconds, that samples have yet to stand for. Negative if they are ahead.
    debt_s: f64,
    at_last_sample: Option<Scheduling>,
    has_slept: bool,
}

pub struct Settlement {
    pub weight: Duration,
    /// How long the thread waited for a CPU since its last sample.
    pub waited: Duration,
}

impl Account {
    pub fn open(now: Option<Scheduling>) -> Self {
        Self { owed: Duration::ZERO, debt_s: 0.0, at_last_sample: now, has_slept: false }
    }

    pub fn add_tick(&mut self, length: Duration) {
        self.owed += length;
    }

    pub fn note_sleep(&mut self) {
        self.has_slept = true;
    }

    /// Weighs the sample just taken. Ticks decide, because the time since the last stop would favour
    /// long system calls and the code after a sleep. The thread's clock corrects their sum, and
    /// discounts a thread that is found again where it waits for a CPU.
    pub fn settle(&mut self, now: Option<Scheduling>, interval: Duration) -> Settlement {
        let owed = std::mem::take(&mut self.owed);
        let has_slept = std::mem::take(&mut self.has_slept);
        let Some((before, now)) = std::mem::replace(&mut self.at_last_sample, now).zip(now) else {
            return Settlement { weight: owed, waited: Duration::ZERO };
        };
        let used_s = now.cpu_time.saturating_sub(before.cpu_time).as_secs_f64();
        let limit_s = if has_slept { f64::MAX } else { used_s * MOST_STRETCH };
        let owed_s = owed.as_secs_f64().min(limit_s);
        self.debt_s += used_s - owed_s;
        let most_s = (interval * MOST_DEFERRED).as_secs_f64();
        let deferred_s = (self.debt_s * (1.0 - 1.0 / SPREAD)).clamp(-most_s, most_s);
        let weight_s = (owed_s + self.debt_s - deferred_s).clamp(0.0, limit_s);
        self.debt_s -= weight_s - owed_s;
        Settlement {
            weight: Duration::from_secs_f64(weight_s),
            waited: now.waiting_time.saturating_sub(before.waiting_time),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TICK: Duration = Duration::from_millis(1);

    /// The weights of samples taken a tick apart, with the thread's clock at these times.
    fn weights(clock: impl Iterator<Item = Duration>) -> Vec<Duration> {
        let at = |cpu_time| Some(Scheduling { cpu_time, waiting_time: Duration::ZERO, runs: 1 });
        let mut account = Account::open(at(Duration::ZERO));
        let sample = |cpu_time| {
            account.add_tick(TICK);
            account.settle(at(cpu_time), TICK).weight
        };
        clock.map(sample).collect()
    }

    #[test]
    fn weights_add_up_to_the_cpu_clock_whatever_the_ticks_say() {
        for per_tick in [TICK / 4, TICK, TICK * 7] {
            let total: Duration = weights((1..=500).map(|ticks| per_tick * ticks)).iter().sum();
            assert!(total.abs_diff(per_tick * 500) <= TICK * (MOST_DEFERRED + 1), "{total:?}");
        }
    }

    #[test]
    fn long_ticks_on_a_busy_machine_do_not_run_ahead_of_the_cpu_clock() {
        let at = |cpu_time| Some(Scheduling { cpu_time, waiting_time: Duration::ZERO, runs: 1 });
        let mut account = Account::open(at(Duration::ZERO));
        let sample = |samples| {
            account.add_tick(TICK * 40);
            account.settle(at(TICK * 20 * samples), TICK).weight
        };
        let total: Duration = (1..=25).map(sample).sum();
        assert!(total.abs_diff(TICK * 500) <= TICK * (MOST_DEFERRED + 1), "{total:?}");
    }

    #[test]
    fn a_thread_that_has_not_run_weighs_nothing() {
        assert_eq!(weights([TICK, TICK, TICK].into_iter()), [TICK, Duration::ZERO, Duration::ZERO]);
    }
}
