//! The command line: arguments in, one analysis run, a report out.

mod commands;
mod exit;
mod options;
mod output;

use clap::Parser;

/// Finds where threads would speed up a serial program, and whether they would be safe.
#[derive(Parser)]
#[command(name = "advisor", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() {
    let status = Cli::parse().command.run().unwrap_or_else(|error| exit::explain(&error));
    std::process::exit(status);
}
