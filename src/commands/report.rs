//! `advisor report`.

use std::path::PathBuf;

use advisor_results::Findings;
use anyhow::{Result, bail};

use super::{annotations, dependencies, suitability, survey, waits};
use crate::exit::UsageError;
use crate::options::Common;
use crate::output;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The result's folder, name or number (r000) [default: the latest]
    #[arg(conflicts_with = "result_dir")]
    result: Option<PathBuf>,
    /// Take the latest result of this kind
    #[arg(long, value_parser = ["survey", "suitability", "dependencies", "advise", "waits"])]
    kind: Option<String>,
    /// List the annotations in the sources under --search-dir, or under this folder
    #[arg(long, conflicts_with_all = ["result", "kind"])]
    annotations: bool,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    survey: survey::ReportOptions,
    #[command(flatten)]
    suitability: suitability::ReportOptions,
    #[command(flatten)]
    dependencies: dependencies::ReportOptions,
}

pub fn run(args: Args) -> Result<i32> {
    if args.annotations {
        return output::print(&args.common, annotations::render(&args.common)?).map(|()| 0);
    }
    let project = args.common.project();
    let dir = match args.result.as_deref().or(args.common.result_dir.as_deref()) {
        Some(name) => project.find(Some(name))?,
        None => project.latest(args.kind.as_deref())?,
    };
    let record = advisor_results::load(&dir)?;
    if let Some(kind) = args.kind.as_ref().filter(|&kind| kind != record.findings.kind()) {
        bail!(UsageError(format!("{} is no {kind} result; name another", dir.display())));
    }
    let format = args.common.format;
    let report = match &record.findings {
        Findings::Survey(found) => survey::render(&record, found, format, &args.survey)?,
        Findings::Suitability(found) => {
            suitability::render(&record, found, format, &args.suitability)?.into()
        }
        Findings::Waits(found) => waits::render(&record, found, format)?.into(),
        Findings::Dependencies(found) => {
            dependencies::render(&record, found, format, &args.dependencies)?.into()
        }
    };
    output::print(&args.common, &report)?;
    Ok(0)
}
