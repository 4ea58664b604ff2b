//! The words for policies, limits and hazards, and what to do about them.

use advisor_results::Language;
use advisor_results::suitability::{
    Hazard, Limit, Model, Policy, Prediction, Schedule, Site, SiteForecast,
};

use super::Report;
use crate::text::{count, seconds};

/// A cause gets advice when it takes this much of the ideal gain, or of what the site could give.
const NOTABLE_LOSS: f64 = 0.1;
/// An instance shorter than this cannot repay waking the threads.
const SHORT_INSTANCE_S: f64 = 100e-6;

pub fn model_name(model: Model) -> &'static str {
    match model {
        Model::Rayon => "rayon",
        Model::Openmp => "OpenMP",
        Model::Tbb => "TBB",
    }
}

pub fn schedule_name(schedule: Schedule) -> String {
    format!("{schedule:?}").to_lowercase()
}

pub fn policy_name(Policy { model, schedule, chunk }: Policy) -> String {
    let schedule_name = schedule_name(schedule);
    match (model, chunk) {
        (Model::Openmp, None) => format!("OpenMP's schedule({schedule_name})"),
        (Model::Openmp, Some(chunk)) => format!("OpenMP's schedule({schedule_name},{chunk})"),
        (Model::Rayon, Some(chunk)) => format!("rayon's with_min_len({chunk})"),
        (Model::Tbb, Some(chunk)) => format!("TBB and a grain size of {chunk}"),
        (_, None) => model_name(model).to_owned(),
    }
}

pub fn limit_name(limit: Limit) -> &'static str {
    match limit {
        Limit::TooFewTasks => "too few tasks",
        Limit::Imbalance => "imbalance",
        Limit::Locks => "locks",
        Limit::Overhead => "overhead",
        Limit::Memory => "memory",
        Limit::SerialRemainder => "serial remainder",
    }
}

/// The code and message of the warning, for a hazard that `basis` does not already tell of.
pub(super) fn hazard(hazard: &Hazard) -> Option<(&'static str, String)> {
    Some(match hazard {
        Hazard::UnknownTraffic => return None,
        Hazard::FalseSharing { lines_per_task } => (
            "false-sharing",
            format!(
                "a task writes {lines_per_task:.1} cache lines that its neighbours also write, which \
                 the figures leave out; give each thread a long run of tasks, or pad the data"
            ),
        ),
        Hazard::Allocation { per_task } => (
            "allocation-in-tasks",
            format!(
                "a task allocates {per_task:.1} times, and the figures leave out contention in the \
                 allocator; reuse a buffer in each thread"
            ),
        ),
        Hazard::OtherThreads => (
            "already-parallel",
            "the program already runs threads side by side. The program's figures are an upper \
             bound: they suppose that the time saved here is not spent waiting for another thread"
                .to_owned(),
        ),
    })
}

pub(super) fn notes(forecast: &SiteForecast) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(nested) =
        forecast.predictions.iter().find(|prediction| prediction.with_nested_sites)
    {
        notes.push(format!(
            "from {} threads, the figures need the sites inside this one to be parallel too",
            nested.threads
        ));
    }
    if forecast.hazards.contains(&Hazard::UnknownTraffic) && forecast.is_worthwhile {
        notes.push(
            "these are upper bounds: the data may not fit in the cache, and memory traffic was not \
             measured. Add --memory to measure it"
                .to_owned(),
        );
    }
    notes
}

impl Report<'_> {
    /// What to do about each cause that matters, those within the site first.
    pub(super) fn help(
        &self,
        site: &Site,
        forecast: &SiteForecast,
        best: &Prediction,
    ) -> Vec<String> {
        let threads = f64::from(best.threads);
        let site_is_limited = best.site_speedup < (1.0 - NOTABLE_LOSS) * threads;
        let in_site = best.losses.iter().filter(|loss| loss.0 != Limit::SerialRemainder);
        let greatest_in_site = in_site.map(|loss| loss.1).fold(0.0, f64::max);
        let mut losses = best.losses.to_vec();
        losses.retain(|&(_, loss)| {
            loss > NOTABLE_LOSS * threads
                || (site_is_limited && loss == greatest_in_site && loss > 0.02 * threads)
        });
        losses.sort_by(|a, b| b.1.total_cmp(&a.1));
        losses.sort_by_key(|loss| site_is_limited && loss.0 == Limit::SerialRemainder);
        if losses.is_empty() {
            // All is well at the recommended count, so say what stops the site from going further.
            let is_further = |other: &&Prediction| {
                other.policy.schedule == best.policy.schedule && other.threads > best.threads
            };
            let last = forecast.predictions.iter().rfind(is_further);
            losses.extend(last.map(|last| (last.limit, 0.0)));
        }
        losses.into_iter().map(|(limit, _)| self.remedy(limit, site, best)).collect()
    }

    fn remedy(&self, limit: Limit, site: &Site, best: &Prediction) -> String {
        let instance_s = site.serial_s / site.instances.max(1) as f64;
        let has_huge_task = site.longest_task_s > instance_s / f64::from(best.threads);
        match limit {
            Limit::TooFewTasks => format!(
                "an instance has only {} tasks; go down a level, or merge this loop with the next inner one",
                count(site.tasks / site.instances.max(1))
            ),
            Limit::Imbalance if site.is_recursive => {
                "the top levels of the recursion leave threads idle; divide more evenly, or make their own work parallel".into()
            }
            Limit::Imbalance if has_huge_task => {
                format!("the longest task takes {}, and no thread can help with it; split it, or start it first", seconds(site.longest_task_s))
            }
            Limit::Imbalance => match (best.policy.model, best.policy.schedule) {
                (Model::Rayon, _) => "the tasks are uneven; make rayon split further with `with_max_len`",
                (_, Schedule::Static | Schedule::Guided) => "the tasks are uneven; use schedule(dynamic)",
                _ => "the tasks are uneven; use smaller chunks, or start the longest first",
            }
            .into(),
            Limit::Locks => {
                let at = site.lock.as_ref().map(|(file, line)| format!(" at {}", self.place(file, *line)));
                format!(
                    "threads queue for the lock{}; shorten what it guards, use one for each key, or if \
                     it guards a sum or the like, turn that into a reduction",
                    at.unwrap_or_default()
                )
            }
            Limit::Overhead if site.is_recursive => "most tasks are too small; recurse serially below a cut-off size".into(),
            Limit::Overhead if instance_s < SHORT_INSTANCE_S => {
                format!("an instance lasts {}, too short to repay waking threads; go up a level, to a loop around this one", seconds(instance_s))
            }
            Limit::Overhead if site.mean_task_s < 5e-6 => {
                let chunks = if site.language == Language::Rust { "`par_chunks` or `with_min_len`" } else { "a chunk size" };
                format!("the tasks are too small to hand out singly; group them with {chunks} (try --chunk)")
            }
            Limit::Overhead => "starting and joining this many threads takes a notable time; use fewer, or go up a level".into(),
            Limit::Memory => "memory bandwidth runs out; move less data, by blocking, fusing loops or using smaller types".into(),
            Limit::SerialRemainder if site.serial_s > 0.98 * self.found.elapsed_s => {
                "the work outside the tasks stays serial; move more of it into them".into()
            }
            Limit::SerialRemainder => "the work outside these tasks stays serial; `advisor survey` shows what else is worth threading".into(),
        }
    }
}
