//! `advisor compare`.

use std::path::PathBuf;

use advisor_report::survey::Comparison;
use advisor_report::waits::Gain;
use advisor_results::suitability::{Scenario, Suitability};
use advisor_results::waits::gain::Threaded;
use advisor_results::{Findings, Record};
use anyhow::{Result, bail, ensure};

use super::suitability::ReportOptions;
use crate::exit::UsageError;
use crate::options::{Common, Format};
use crate::output;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The folder, name or number (r000) of a survey, or of a Suitability result
    #[arg(conflicts_with = "result_dir")]
    before: PathBuf,
    /// A later survey; after a Suitability result, the waits or a survey of the threaded program
    after: PathBuf,
    #[command(flatten)]
    what_ifs: ReportOptions,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> Result<i32> {
    let load = |name| advisor_results::load(&args.common.project().find(Some(name))?);
    let (mut before, mut after) = (load(&args.before)?, load(&args.after)?);
    if matches!(after.findings, Findings::Suitability(_)) {
        std::mem::swap(&mut before, &mut after);
    }
    let records = [&before, &after];
    let report = match (&before.findings, &after.findings) {
        (Findings::Survey(old), Findings::Survey(new)) => {
            let it = Comparison::new((&before, old), (&after, new))?;
            render(args.common.format, it.text(), || it.json(), || it.csv())
        }
        (Findings::Suitability(serial), Findings::Waits(waits)) => {
            gain(&args, records, serial, Threaded::Waits(waits))
        }
        (Findings::Suitability(serial), Findings::Survey(survey)) => {
            ensure!(survey.is_consistent(), "the survey is damaged; collect it again");
            gain(&args, records, serial, Threaded::Survey(survey))
        }
        (one, other) => bail!(UsageError(format!(
            "a {} result cannot be compared with a {} result; name two surveys, or a suitability \
             result and the waits or a survey of the threaded program",
            one.kind(),
            other.kind()
        ))),
    };
    output::print(&args.common, &report?)?;
    Ok(0)
}

fn gain(args: &Args, records: [&Record; 2], serial: &Suitability, run: Threaded) -> Result<String> {
    let given = args.what_ifs.scenario(&serial.machine)?;
    let threads = match given.threads[..] {
        _ if !args.what_ifs.names_threads() => run.threads(serial),
        [threads] => threads,
        _ => bail!(UsageError("give --threads the one number that the program ran with".into())),
    };
    ensure!(
        given.iterations_factor == 1 && given.duration_factor == 1.0,
        UsageError("compare cannot scale the work; run both programs on the same input".into())
    );
    let forecast =
        &advisor_suitability::forecast(serial, &Scenario { threads: vec![threads], ..given });
    ensure!(
        forecast.sites.iter().any(|site| site.best.is_some()),
        UsageError("no site ran in the suitability result, so it predicts nothing; collect it again with --loop FILE:LINE".into())
    );
    let it = Gain { records, serial, run, forecast, threads };
    render(args.common.format, it.text(), || it.json(), || it.csv())
}

fn render(
    format: Format,
    text: String,
    json: impl FnOnce() -> Result<String>,
    csv: impl FnOnce() -> Result<String>,
) -> Result<String> {
    match format {
        Format::Text => Ok(text),
        Format::Json => json(),
        Format::Csv => csv(),
        Format::Html => Ok(advisor_html::Section::of_text("compare", &text).into_page()),
        other => Err(other.unsupported_by("compare")),
    }
}
