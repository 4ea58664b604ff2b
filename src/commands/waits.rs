//! `advisor waits`.

use advisor_program::Program;
use advisor_report::waits::Report;
use advisor_results::waits::Waits;
use advisor_results::{Findings, Record};
use anyhow::Result;

use crate::options::{Common, Format, Target};
use crate::output;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    target: Target,
}

pub fn run(Args { common, target }: Args) -> Result<i32> {
    output::check_before_collecting(&common)?;
    let invocation = target.invocation();
    let program = Program::new(target.command, target.build, common.project().create()?);
    let collected =
        advisor_waits::collect(&program.prepare()?, &common.search_dirs, &mut |_| Ok(()))?;
    let record = Record {
        invocation,
        program_exit: Some(collected.program_exit),
        warnings: collected.warnings,
        findings: Findings::Waits(collected.waits.clone()),
    };
    output::finish_collecting(&common, &record, || render(&record, &collected.waits, common.format))
}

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
