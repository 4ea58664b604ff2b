//! `advisor include-dir`.

use anyhow::{Context, Result};

use crate::output;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {}

pub fn run(_args: Args) -> Result<i32> {
    let header =
        advisor_program::unpack("advisor-annotate.h", advisor_annotate::C_HEADER.as_bytes())?;
    let dir = header.parent().context("the header is in no folder")?;
    output::write_stream(std::io::stdout(), &format!("{}\n", dir.display()))?;
    Ok(0)
}
