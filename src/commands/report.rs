//! `advisor report`.

use std::path::PathBuf;

use advisor_results::Findings;
use anyhow::Result;

use super::{dependencies, suitability, survey};
use crate::options::Common;
use crate::output;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The result's folder, name or number (r000) [default: the latest]
    #[arg(conflicts_with = "result_dir")]
    result: Option<PathBuf>,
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
    let name = args.result.as_deref().or(args.common.result_dir.as_deref());
    let record = advisor_results::load(&args.common.project().find(name)?)?;
    let format = args.common.format;
    let report = match &record.findings {
        Findings::Survey(found) => survey::render(&record, found, format, &args.survey)?,
        Findings::Suitability(found) => {
            suitability::render(&record, found, format, &args.suitability)?.into()
        }
        Findings::Dependencies(found) => {
            dependencies::render(&record, found, format, &args.dependencies)?.into()
        }
    };
    output::print(&args.common, &report)?;
    Ok(0)
}
