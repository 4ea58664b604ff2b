//! `advisor annotate`.

use anyhow::{Result, bail};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {}

pub fn run(_args: Args) -> Result<i32> {
    bail!("not built yet")
}
