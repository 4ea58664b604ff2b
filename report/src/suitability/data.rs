//! JSON and CSV.

use advisor_results::Warning;
use advisor_results::suitability::{Combined, Prediction};
use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::Report;
use crate::formats;

#[derive(Serialize)]
struct Body<'a> {
    elapsed_s: f64,
    sites: Vec<SiteBody<'a>>,
    combined: &'a [Combined],
}

#[derive(Serialize)]
struct SiteBody<'a> {
    name: &'a str,
    file: &'a str,
    line: u32,
    serial_s: f64,
    instances: u64,
    tasks: u64,
    predictions: &'a [Prediction],
    recommended: Option<Prediction>,
}

const SITE_COLUMNS: [&str; 6] = ["name", "file", "line", "serial_s", "instances", "tasks"];
const PREDICTION_COLUMNS: [&str; 8] =
    ["threads", "model", "schedule", "chunk", "site_speedup", "program_speedup", "limit", "basis"];

impl Report<'_> {
    fn site_bodies(&self) -> impl Iterator<Item = SiteBody<'_>> {
        self.sites().map(|(site, forecast)| SiteBody {
            name: &site.name,
            file: &site.file,
            line: site.line,
            serial_s: site.serial_s,
            instances: site.instances,
            tasks: site.tasks,
            predictions: &forecast.predictions,
            recommended: forecast.best.filter(|_| forecast.is_worthwhile),
        })
    }

    pub fn json(&self) -> Result<String> {
        let hazards = self.sites().flat_map(|(site, forecast)| {
            let warn = |hazard| {
                let (code, message) = super::advice::hazard(hazard)?;
                Some(Warning::new(code, message).at(&site.file, site.line))
            };
            forecast.hazards.iter().filter_map(warn)
        });
        let mut record = self.record.clone();
        record.warnings.extend(hazards);
        let sites = self.site_bodies().collect();
        formats::json(
            &record,
            Body { elapsed_s: self.found.elapsed_s, sites, combined: &self.forecast.combined },
        )
    }

    /// A row for each prediction, and one for a site that has none.
    pub fn csv(&self) -> Result<String> {
        let cells = |object: &Value, columns: &[&str]| -> Vec<String> {
            let cell = |&column: &&str| match &object[column] {
                Value::Null => String::new(),
                Value::String(text) => text.clone(),
                number => number.to_string(),
            };
            columns.iter().map(cell).collect()
        };
        let mut rows = Vec::new();
        for site in self.site_bodies() {
            let count = site.predictions.len().max(1);
            let site = serde_json::to_value(site)?;
            let row = |index| {
                [
                    cells(&site, &SITE_COLUMNS),
                    cells(&site["predictions"][index], &PREDICTION_COLUMNS),
                ]
                .concat()
            };
            rows.extend((0..count).map(row));
        }
        formats::csv(&[&SITE_COLUMNS[..], &PREDICTION_COLUMNS].concat(), rows)
    }
}
