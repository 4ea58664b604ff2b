//! `advisor import`.

use std::path::PathBuf;

use anyhow::Result;

use super::survey::{self, ReportOptions};
use crate::options::{Common, Target};
use crate::output;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A recording, best made with `perf record -e cpu-clock --call-graph dwarf`
    #[arg(value_name = "FILE")]
    recording: PathBuf,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> Result<i32> {
    output::check_before_collecting(&args.common)?;
    let outcome = advisor_survey::import(&args.recording, &args.common.search_dirs)?;
    let invocation = Target { build: None, command: Vec::new() }.invocation();
    survey::deliver(outcome, invocation, &args.common, &args.report)
}
