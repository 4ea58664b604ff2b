//! Predictions, as a pure function of the timings and the what-ifs.

mod engine;
mod memory;
mod predict;
mod schedules;
mod shape;
mod slices;
mod steps;

use advisor_results::Language;
use advisor_results::suitability::{
    Combined, Forecast, Machine, Model, Policy, Prediction, Scenario, Schedule, Site, SiteForecast,
    Suitability, fastest,
};
use rayon::prelude::*;

use predict::Predictor;
pub(crate) use shape::scaled;

/// The recommended thread count is the least that gives this much of the greatest gain.
const ENOUGH_OF_THE_GAIN: f64 = 0.85;
/// A chunk this long hides the cost of claiming it.
const GOOD_CHUNK_S: f64 = 20e-6;

/// No what-ifs, and 2 to 64 threads.
pub fn default_scenario(machine: Machine) -> Scenario {
    Scenario {
        machine,
        threads: vec![2, 4, 8, 16, 32, 64],
        model: None,
        schedule: None,
        chunk: None,
        may_nest: true,
        without_contention: false,
        without_site_overhead: false,
        without_task_overhead: false,
        without_lock_overhead: false,
        iterations_factor: 1,
        duration_factor: 1.0,
    }
}

/// `scenario.threads` must be in rising order, and above 0.
pub fn forecast(found: &Suitability, scenario: &Scenario) -> Forecast {
    let predictor = Predictor::new(found, scenario);
    let site_forecast = |(index, site)| forecast_site(&predictor, scenario, index, site);
    let sites: Vec<_> = found.sites.par_iter().enumerate().map(site_forecast).collect();
    let combine = |&threads: &u32| Combined {
        threads,
        program_speedup: combined(&predictor, found, &sites, threads),
    };
    Forecast { combined: scenario.threads.par_iter().map(combine).collect(), sites }
}

/// Simplest first.
fn policies(scenario: &Scenario, site: &Site) -> Vec<Policy> {
    let is_rust = site.language == Language::Rust && scenario.schedule.is_none();
    let model = scenario.model.unwrap_or(if is_rust { Model::Rayon } else { Model::Openmp });
    let schedules = match (model, scenario.schedule) {
        (Model::Openmp, Some(schedule)) => vec![schedule],
        (Model::Openmp, None) => vec![Schedule::Static, Schedule::Dynamic, Schedule::Guided],
        _ => vec![Schedule::Stealing],
    };
    schedules
        .into_iter()
        .map(|schedule| Policy { model, schedule, chunk: scenario.chunk })
        .collect()
}

fn forecast_site(
    predictor: &Predictor,
    scenario: &Scenario,
    index: usize,
    site: &Site,
) -> SiteForecast {
    if predictor.serial_s(index) <= 0.0 {
        return SiteForecast::default();
    }
    let asked = policies(scenario, site);
    let chunk =
        (GOOD_CHUNK_S / (site.mean_task_s * scenario.duration_factor)).clamp(1.0, 1e6) as u64;
    let chunked = asked.iter().filter(|policy| {
        policy.schedule == Schedule::Dynamic && policy.chunk.is_none() && chunk > 1
    });
    let chunked =
        chunked.map(|&policy| Policy { chunk: Some(chunk.next_power_of_two()), ..policy });
    let tried: Vec<_> = asked.iter().copied().chain(chunked).collect();
    let cases: Vec<_> = scenario
        .threads
        .iter()
        .flat_map(|&threads| tried.iter().map(move |&policy| (threads, policy)))
        .collect();
    let mut predictions: Vec<_> = cases
        .into_par_iter()
        .map(|(threads, policy)| predictor.predict(index, threads, policy))
        .collect();

    let by_threads: Vec<_> =
        predictions.chunks(tried.len()).filter_map(|same| fastest(same.iter().copied())).collect();
    let greatest = by_threads.iter().map(|best| best.program_speedup).fold(0.0, f64::max);
    let enough = greatest.min(1.0 + ENOUGH_OF_THE_GAIN * (greatest - 1.0));
    predictions.retain(|prediction| asked.contains(&prediction.policy));
    SiteForecast {
        predictions,
        best: by_threads.iter().copied().find(|best| best.program_speedup >= enough),
        is_worthwhile: by_threads.iter().any(Prediction::is_worthwhile),
        hazards: predictor.hazards(index),
    }
}

/// Only time in no other site is added up, so nested time counts once.
fn combined(
    predictor: &Predictor,
    found: &Suitability,
    sites: &[SiteForecast],
    threads: u32,
) -> f64 {
    let best_of = |site: &SiteForecast| {
        fastest(
            site.predictions
                .iter()
                .chain(&site.best)
                .copied()
                .filter(|found| found.threads == threads),
        )
    };
    let best: Vec<_> = sites.iter().map(best_of).collect();
    let gains: Vec<_> =
        best.iter().map(|best| best.is_some_and(|best| best.site_speedup > 1.0)).collect();
    let (mut changes, mut start_s) = (Vec::new(), 0.0_f64);
    for (index, site) in found.sites.iter().enumerate().filter(|(_, site)| site.top_level_s > 0.0) {
        let Some(own) = best[index] else { continue };
        let serial_s = predictor.serial_s(index);
        let own_start_s = predictor.start_s(threads, own.policy.model);
        let own_s = serial_s / own.site_speedup - own_start_s;
        // It may be better to leave this site serial, and thread those inside it.
        let mut inner = gains.clone();
        inner[index] = false;
        let inner_s = if inner.contains(&true) {
            predictor.parallel_s(index, threads, own.policy, &inner)
        } else {
            serial_s
        };
        let parallel_s = own_s.min(inner_s).min(serial_s);
        start_s = start_s.max(if parallel_s < serial_s { own_start_s } else { 0.0 });
        changes.push((index, parallel_s, site.top_level_s / site.serial_s));
    }
    let (before_s, after_s) = predictor.program_s(threads, &changes);
    let singly = best.iter().flatten().map(|best| best.program_speedup);
    singly.fold(before_s / (after_s + start_s), f64::max).max(1.0)
}
