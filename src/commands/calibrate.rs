//! `advisor calibrate`.

use anyhow::Result;

use crate::options::UnusedCommon;
use crate::output;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    _common: UnusedCommon,
}

pub fn run(_args: Args) -> Result<i32> {
    let (machine, warnings) = advisor_suitability::calibrate()?;
    let file = advisor_suitability::machine_file()?;
    output::write_stream(
        anstream::stdout(),
        advisor_report::suitability::calibration(&machine, &warnings, &file),
    )?;
    Ok(0)
}
