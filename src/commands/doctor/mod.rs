//! `advisor doctor`.

mod trials;

use advisor_report::doctor::{self, Outcome};
use anyhow::Result;

use crate::exit::ADVISOR_FAILED;
use crate::options::UnusedCommon;
use crate::output::write_stream;
use trials::Bench;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    _common: UnusedCommon,
}

/// Fails only if nothing can be sampled, since nobody needs every compiler.
pub fn run(_args: Args) -> Result<i32> {
    let bench = Bench::new()?;
    let mut outcomes = Vec::new();
    for trial in trials::all() {
        let outcome = bench.run(trial, &outcomes);
        write_stream(anstream::stdout(), doctor::entry(&outcome))?;
        outcomes.push(outcome);
    }
    write_stream(anstream::stdout(), doctor::conclusion(&outcomes))?;
    Ok(if outcomes.iter().any(Outcome::is_working_sampler) { 0 } else { ADVISOR_FAILED })
}
