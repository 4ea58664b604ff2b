//! `advisor dependencies`.

use std::time::Duration;

use advisor_dependencies::{TimeLimit, Traced, TracedRegions};
use advisor_html::Section;
use advisor_program::{LoopChoice, Program};
use advisor_report::dependencies as report;
use advisor_results::dependencies::Dependencies;
use advisor_results::{Findings, Record};
use anyhow::Result;

use crate::exit::PROBLEMS_FOUND;
use crate::options::{Common, Format, Target, parse_time};
use crate::output;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Treat this loop as a site, with no edit to the source (repeatable)
    #[arg(long = "loop", value_name = "FILE:LINE[:COLUMN]")]
    loops: Vec<LoopChoice>,
    /// Check the program's own OpenMP loops as they are written, for races under any schedule
    #[arg(long, conflicts_with_all = ["loops", "instance_limit"])]
    openmp: bool,
    /// Stop tracing this long after the first site began, and let the program run on at full speed
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    time_limit: Option<Duration>,
    /// Trace only this many instances of each outermost site
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    instance_limit: Option<u64>,
    /// Exit 123 unless every site was seen whole and has no problem but accepted ones
    #[arg(long)]
    fail_on_problems: bool,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    target: Target,
}

/// What can be chosen at report time.
#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Dependencies report")]
pub struct ReportOptions {
    /// Accept the problems of a variable, in every site or in the named one (repeatable)
    #[arg(long, value_name = "[SITE:]VARIABLE")]
    accept: Vec<String>,
    /// Show the call stacks of each problem's two accesses
    #[arg(long)]
    call_stacks: bool,
}

impl ReportOptions {
    fn for_report(&self) -> report::Options<'_> {
        report::Options { accepted: &self.accept, shows_stacks: self.call_stacks }
    }
}

pub fn run(
    Args { loops, openmp, time_limit, instance_limit, fail_on_problems, report, common, target }: Args,
) -> Result<i32> {
    output::check_before_collecting(&common)?;
    let program =
        Program::new(target.command.clone(), target.build.clone(), common.project().create()?);
    let time_limit = time_limit.map(|tracing| TimeLimit { tracing, grace: None });
    let checked = if openmp {
        TracedRegions::build(&program)?.check(time_limit, &mut |_| Ok(()))?
    } else {
        let mut traced = Traced::build(&program, &program.find_sites(&loops)?)?;
        traced.instance_limit = instance_limit;
        traced.check(time_limit, &mut |_| Ok(()))?
    };
    let found = checked.dependencies;
    let record = Record {
        invocation: target.invocation(),
        program_exit: Some(checked.exit_code),
        warnings: checked.warnings,
        findings: Findings::Dependencies(found.clone()),
    };
    let status = output::finish_collecting(&common, &record, || {
        render(&record, &found, common.format, &report)
    })?;
    Ok(if fail_on_problems && !report.for_report().passes(&found) {
        PROBLEMS_FOUND
    } else {
        status
    })
}

pub fn render(
    record: &Record,
    found: &Dependencies,
    format: Format,
    options: &ReportOptions,
) -> Result<String> {
    match format {
        Format::Text => Ok(report::text(record, found, &options.for_report())),
        Format::Json => report::json(record, found, &options.for_report()),
        Format::Csv => report::csv(found),
        Format::Html => Ok(section(record, found, options).into_page()),
        Format::Sarif => report::sarif(record, found, &options.for_report()),
        Format::Warnings => Ok(report::warning_lines(record, found, &options.for_report())),
        other => Err(other.unsupported_by("dependencies")),
    }
}

pub fn section(record: &Record, found: &Dependencies, options: &ReportOptions) -> Section {
    advisor_html::dependencies(record, found, &options.for_report())
}
