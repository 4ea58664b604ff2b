//! `advisor waits`.

use advisor_report::waits::Report;
use advisor_results::Record;
use advisor_results::waits::Waits;
use anyhow::Result;

use crate::options::Format;

pub fn render(record: &Record, found: &Waits, format: Format) -> Result<String> {
    let report = Report::new(record, found)?;
    match format {
        Format::Text => Ok(report.text()),
        Format::Json => report.json(),
        Format::Csv => report.csv(),
        Format::Html => Ok(advisor_html::waits(record, found)?.into_page()),
        other => Err(other.unsupported_by("waits")),
    }
}
