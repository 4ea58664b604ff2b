//! `advisor man`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;

use crate::{Cli, output};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Write advisor.1 and a page for each verb here, instead of printing the first
    dir: Option<PathBuf>,
}

pub fn run(Args { dir }: Args) -> Result<i32> {
    let cli = Cli::command().disable_help_subcommand(true);
    if let Some(dir) = dir {
        std::fs::create_dir_all(&dir)
            .and_then(|()| clap_mangen::generate_to(cli, &dir))
            .with_context(|| format!("cannot write the pages to {}", dir.display()))?;
    } else {
        let mut page = Vec::new();
        clap_mangen::Man::new(cli).render(&mut page)?;
        output::write_stream(std::io::stdout(), page)?;
    }
    Ok(0)
}
