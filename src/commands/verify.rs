//! `advisor verify`.

use std::path::PathBuf;
use std::time::Duration;

use advisor_program::{Side, interrupted};
use advisor_report::verify::Report;
use advisor_results::verify::{Change, Verdict, Verification};
use advisor_results::{Findings, Record};
use advisor_verify::{Options, Stage};
use anyhow::{Result, bail};

use crate::exit::{INTERRUPTED, PROBLEMS_FOUND, UsageError};
use crate::options::{Common, Comparing, Format, Repeats, Target, parse_time, split};
use crate::output;

#[derive(clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("change").required(true))]
pub struct Args {
    /// Judge this diff for `patch -p1`, which is not yet applied
    #[arg(long, value_name = "FILE", group = "change")]
    patch: Option<PathBuf>,
    /// Judge the working tree against this git revision
    #[arg(long, value_name = "REV", group = "change")]
    since: Option<String>,
    #[command(flatten)]
    comparing: Comparing,
    #[command(flatten)]
    repeats: Repeats,
    /// The program's arguments for the check for races, to give it a smaller input
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    trace_args: Option<String>,
    /// The time for the check for races [default: 200 times the program's, from 1 to 10 minutes]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    time_limit: Option<Duration>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    target: Target,
}

pub fn run(args: Args) -> Result<i32> {
    let (common, target) = (&args.common, &args.target);
    if !common.format.suits("verify") {
        return Err(common.format.unsupported_by("verify"));
    }
    let change = match (args.patch, args.since) {
        (Some(diff), _) if diff.is_file() => {
            Change::Patch(std::path::absolute(diff)?.display().to_string())
        }
        (Some(diff), _) => bail!(UsageError(format!(
            "{} is no file; give --patch a diff for `patch -p1`",
            diff.display()
        ))),
        (None, revision) => Change::Since(revision.unwrap_or_default()),
    };
    output::check_before_collecting(common)?;
    let invocation = target.invocation();
    let options = Options {
        change,
        command: target.command.clone(),
        build: target.build.clone(),
        checks: args.comparing.try_into()?,
        repeating: args.repeats.into(),
        trace_args: args.trace_args.map(|text| split("--trace-args", &text)).transpose()?,
        trace_limit: args.time_limit,
        project_dir: common.project().create()?,
    };
    let verified = match advisor_verify::verify(options, &announce) {
        Err(_) if interrupted() => return Ok(INTERRUPTED),
        other => other?,
    };
    let found = verified.verification;
    let record = Record {
        invocation,
        program_exit: verified.program_exit,
        warnings: verified.warnings,
        findings: Findings::Verify(found.clone().into()),
    };
    output::finish_collecting(common, &record, || render(&record, &found, common.format))?;
    Ok(if found.verdict() == Verdict::Good { 0 } else { PROBLEMS_FOUND })
}

fn announce(stage: Stage) {
    let doing = match stage {
        Stage::Building(Side::Before) => "Building a copy of the project without the change".into(),
        Stage::Building(Side::After) => "Building a copy with it".into(),
        Stage::Comparing => "Comparing and timing the two, with their output hidden".into(),
        Stage::Tracing { limit } => {
            format!("Checking OpenMP for races, for at most {:.0} s", limit.as_secs_f64().ceil())
        }
    };
    anstream::eprintln!("{doing}.");
}

pub fn render(record: &Record, found: &Verification, format: Format) -> Result<String> {
    let report = Report::new(record, found)?;
    match format {
        Format::Text => Ok(report.text()),
        Format::Json => report.json(),
        Format::Csv => report.csv(),
        Format::Html => Ok(advisor_html::verify(&report).into_page()),
        Format::Sarif => report.sarif(),
        Format::Warnings => Ok(report.warning_lines()),
        other => Err(other.unsupported_by("verify")),
    }
}
