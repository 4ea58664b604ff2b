//! `advisor compare`.

use std::path::{Path, PathBuf};

use advisor_report::survey::Comparison;
use advisor_results::survey::Survey;
use advisor_results::{Findings, Record};
use anyhow::{Result, bail};

use crate::exit::UsageError;
use crate::options::{Common, Format};
use crate::output;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The earlier survey's folder, name or number (r000)
    #[arg(conflicts_with = "result_dir")]
    before: PathBuf,
    /// The later survey
    after: PathBuf,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> Result<i32> {
    let load = |name| advisor_results::load(&args.common.project().find(Some(name))?);
    let (before, after) = (load(&args.before)?, load(&args.after)?);
    let comparison =
        Comparison::new(with_survey(&before, &args.before)?, with_survey(&after, &args.after)?)?;
    let report = match args.common.format {
        Format::Text => comparison.text(),
        Format::Json => comparison.json()?,
        Format::Csv => comparison.csv()?,
        Format::Html => advisor_html::Section::of_text("compare", &comparison.text()).into_page(),
        other => return Err(other.unsupported_by("compare")),
    };
    output::print(&args.common, &report)?;
    Ok(0)
}

fn with_survey<'a>(record: &'a Record, name: &Path) -> Result<(&'a Record, &'a Survey)> {
    match &record.findings {
        Findings::Survey(survey) => Ok((record, survey)),
        other => bail!(UsageError(format!(
            "{} is a {} result; name two surveys",
            name.display(),
            other.kind()
        ))),
    }
}
