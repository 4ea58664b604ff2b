//! The command line: arguments in, one analysis run, a report out.

mod commands;
mod exit;
mod intel;
mod options;
mod output;
mod tree;

use std::ffi::OsString;

use anyhow::Result;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};

use intel::Request;
use options::Format;

/// Finds where threads would speed up a serial program, and whether they would be safe.
#[derive(Parser)]
#[command(name = "advisor", version)]
#[command(after_help = "Intel Advisor's spelling works too: advisor --collect=survey -- PROGRAM")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() {
    spare_address_space();
    let status = run().unwrap_or_else(|error| exit::explain(&error));
    std::process::exit(status);
}

/// glibc reserves 64 MiB for each thread's heap, which under `ulimit -v` leaves none for libclang.
fn spare_address_space() {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: the first call fills `limit`, and the second sets a parameter before any thread starts.
    unsafe {
        libc::getrlimit(libc::RLIMIT_AS, &mut limit);
        if limit.rlim_cur != libc::RLIM_INFINITY {
            libc::mallopt(libc::M_ARENA_MAX, 1);
        }
    }
}

fn run() -> Result<i32> {
    let cli = Cli::command();
    let words = match intel::translate(std::env::args_os().skip(1).collect(), &cli)? {
        Request::Run(words) => words,
        Request::Print(text) => return output::write_stream(std::io::stdout(), text).map(|()| 0),
    };
    let matches = parse(cli, words);
    check_format(&matches)?;
    Cli::from_arg_matches(&matches)?.command.run()
}

fn parse(cli: clap::Command, words: Vec<OsString>) -> ArgMatches {
    let verb = words.first().and_then(|verb| cli.find_subcommand(verb));
    let lacks_dashes = verb.is_some_and(|verb| verb.get_arguments().any(clap::Arg::is_last_set))
        && !words.iter().any(|word| word == "--");
    let parsed = cli.try_get_matches_from(["advisor".into()].into_iter().chain(words));
    parsed.unwrap_or_else(|mut error| {
        if lacks_dashes && error.kind() == ErrorKind::UnknownArgument {
            let tip = vec!["put `--` between Advisor's options and the program".into()];
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(tip));
        }
        error.exit()
    })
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
