//! `advisor suitability`.

use advisor_results::{Record, suitability::Suitability};
use anyhow::{Result, bail};

use crate::options::Format;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {}

/// What can be chosen at report time.
#[derive(clap::Args)]
#[group(skip)]
pub struct ReportOptions {}

pub fn run(_args: Args) -> Result<i32> {
    bail!("not built yet")
}

pub fn render(_: &Record, _: &Suitability, _: Format, _: &ReportOptions) -> Result<String> {
    bail!("not built yet")
}
