//! `advisor include-dir`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::options::UnusedCommon;
use crate::output;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    _common: UnusedCommon,
}

pub fn run(_args: Args) -> Result<i32> {
    output::write_stream(std::io::stdout(), format!("{}\n", folder()?.display()))?;
    Ok(0)
}

pub fn folder() -> Result<PathBuf> {
    let header =
        advisor_program::unpack("advisor-annotate.h", advisor_annotate::C_HEADER.as_bytes())?;
    Ok(header.parent().context("the header is in no folder")?.to_owned())
}
