//! `advisor report`.

use std::path::PathBuf;

use advisor_html::Section;
use advisor_report::text::{CAUTION, paragraph};
use advisor_results::{Findings, Project, Record};
use anyhow::{Result, bail};

use super::{advise, annotations, dependencies, suitability, survey, verify, waits};
use crate::exit::UsageError;
use crate::options::{Common, Format};
use crate::output;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The result's folder, name or number (r000), or a whole project folder [default: the latest]
    #[arg(conflicts_with = "result_dir")]
    result: Option<PathBuf>,
    /// Take the latest result of this kind
    #[arg(long, value_parser = ["survey", "suitability", "dependencies", "advise", "waits", "verify"])]
    kind: Option<String>,
    /// Put every result of the project folder in one HTML file
    #[arg(long, conflicts_with_all = ["result", "result_dir", "kind", "annotations"])]
    all: bool,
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
    let named =
        args.result.as_deref().map(Project::new).filter(|named| !named.results().is_empty());
    if args.all || named.is_some() {
        return output::print(&args.common, whole(&named.unwrap_or(project), &args)?).map(|()| 0);
    }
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
        Findings::Advise(found) => {
            advise::render(&record, found, format, &args.suitability)?.into()
        }
        Findings::Verify(found) => verify::render(&record, found, format)?.into(),
        Findings::Waits(found) => waits::render(&record, found, format)?.into(),
        Findings::Dependencies(found) => {
            dependencies::render(&record, found, format, &args.dependencies)?.into()
        }
    };
    output::print(&args.common, &report)?;
    Ok(0)
}

/// A result that cannot be shown does not keep the others from it.
fn whole(project: &Project, args: &Args) -> Result<String> {
    if args.common.format != Format::Html {
        bail!(UsageError("a whole project needs --format html; or name one result".into()));
    }
    project.latest(None)?;
    let entry = |dir: PathBuf| {
        let section = advisor_results::load(&dir).and_then(|record| section(&record, args));
        let section = section.unwrap_or_else(|error| {
            let message =
                paragraph(&format!("{CAUTION}not shown{CAUTION:#}: "), &format!("{error:#}"));
            anstream::eprint!("{message}");
            Section::of_text("result", &message)
        });
        (dir.file_name().unwrap_or_default().display().to_string(), section)
    };
    Ok(advisor_html::project(&project.results().into_iter().map(entry).collect::<Vec<_>>()))
}

fn section(record: &Record, args: &Args) -> Result<Section> {
    match &record.findings {
        Findings::Verify(found) => {
            Ok(advisor_html::verify(&advisor_report::verify::Report::new(record, found)?))
        }
        Findings::Waits(found) => advisor_html::waits(record, found),
        Findings::Advise(found) => {
            Ok(advisor_html::advise(&advise::with_what_ifs(record, found, &args.suitability)?))
        }
        Findings::Survey(found) => survey::section(record, found, &args.survey),
        Findings::Suitability(found) => suitability::section(record, found, &args.suitability),
        Findings::Dependencies(found) => {
            Ok(dependencies::section(record, found, &args.dependencies))
        }
    }
}
