//! `advisor completions`.

use anyhow::Result;
use clap::CommandFactory;

use crate::{Cli, output};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The shell that is to read the script
    shell: clap_complete::Shell,
}

pub fn run(Args { shell }: Args) -> Result<i32> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "advisor", &mut script);
    output::write_stream(std::io::stdout(), script)?;
    Ok(0)
}
