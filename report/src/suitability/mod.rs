//! Reports of `advisor suitability` and `advisor calibrate`.

mod advice;
mod calibration;
mod data;
mod site;
mod summary;

use advisor_results::Record;
use advisor_results::suitability::{Forecast, Scenario, Site, SiteForecast, Suitability};

pub use advice::{limit_name, model_name, policy_name, schedule_name};
pub use calibration::calibration;
pub use site::{Advice, SiteWords};

/// Stored timings, and what the model made of them under the user's what-ifs.
pub struct Report<'a> {
    pub record: &'a Record,
    pub found: &'a Suitability,
    pub scenario: &'a Scenario,
    pub forecast: &'a Forecast,
}

impl Report<'_> {
    fn sites(&self) -> impl Iterator<Item = (&Site, &SiteForecast)> {
        self.found.sites.iter().zip(&self.forecast.sites)
    }

    fn place(&self, file: &str, line: u32) -> String {
        format!("{}:{line}", crate::text::short_path(&self.record.invocation, file))
    }
}

/// A speedup, to three figures.
pub fn times(speedup: f64) -> String {
    match speedup {
        ..0.005 => "<0.01×".into(),
        ..9.995 => format!("{speedup:.2}×"),
        _ => format!("{speedup:.1}×"),
    }
}
