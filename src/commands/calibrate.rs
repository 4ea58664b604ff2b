//! `advisor calibrate`.

use anyhow::Result;

use crate::output;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {}

pub fn run(_args: Args) -> Result<i32> {
    let (machine, warnings) = advisor_suitability::calibrate()?;
    let file = advisor_suitability::machine_file()?;
    output::write_stream(
        anstream::stdout(),
        advisor_report::suitability::calibration(&machine, &warnings, &file),
    )?;
    Ok(0)
}
