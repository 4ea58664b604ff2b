//! The command line: arguments in, one analysis run, a report out.

mod commands;
mod exit;
mod options;
mod output;

use anyhow::Result;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};

use options::Format;

/// Finds where threads would speed up a serial program, and whether they would be safe.
#[derive(Parser)]
#[command(name = "advisor", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() {
    let status = run().unwrap_or_else(|error| exit::explain(&error));
    std::process::exit(status);
}

fn run() -> Result<i32> {
    let matches = Cli::command().get_matches();
    check_format(&matches)?;
    Cli::from_arg_matches(&matches)?.command.run()
}

/// Refuses a format that the verb lacks, before the program has run for nothing.
fn check_format(matches: &ArgMatches) -> Result<()> {
    let (kind, options) = match matches.subcommand() {
        None | Some(("report", _)) => return Ok(()),
        Some(("import", options)) => ("survey", options),
        Some(verb) => verb,
    };
    match options.try_get_one::<Format>("format") {
        Ok(Some(format)) if !format.suits(kind) => Err(format.unsupported_by(kind)),
        _ => Ok(()),
    }
}
