//! `cargo advisor VERB`: Advisor on a target of the current package, chosen as cargo chooses it.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use clap::{Arg, ArgMatches};

const COLLECTING_VERBS: [&str; 6] =
    ["survey", "suitability", "dependencies", "advise", "waits", "verify"];

/// Runs `advisor VERB OPTIONS -- cargo run --release -- ARGUMENTS`. `advisor VERB --help` lists the
/// verb's own options.
#[derive(clap::Parser)]
#[command(bin_name = "cargo advisor", version)]
#[command(override_usage = "cargo advisor VERB [OPTIONS] [-- ARGUMENTS]")]
struct Choice {
    /// Study this binary
    #[arg(long, value_name = "NAME", group = "chosen")]
    bin: Option<String>,
    /// Study this example
    #[arg(long, value_name = "NAME", group = "chosen")]
    example: Option<String>,
    /// Study this integration test
    #[arg(long, value_name = "NAME", group = "chosen")]
    test: Option<String>,
    /// Study this benchmark
    #[arg(long, value_name = "NAME", group = "chosen")]
    bench: Option<String>,
    /// Study the library's unit tests
    #[arg(long, group = "chosen")]
    lib: bool,
    /// The package that has the target
    #[arg(long, short, value_name = "NAME")]
    package: Option<String>,
    /// Features to turn on
    #[arg(long, short = 'F')]
    features: Vec<String>,
    /// Turn on every feature
    #[arg(long)]
    all_features: bool,
    /// Turn off the default features
    #[arg(long)]
    no_default_features: bool,
    /// The path of Cargo.toml
    #[arg(long, value_name = "FILE")]
    manifest_path: Option<OsString>,
    /// Build for this target triple
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// Build with this profile [default: release, or bench for a benchmark]
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Build with the release profile, as is the default
    #[arg(long, conflicts_with = "profile")]
    release: bool,
    /// Leave Cargo.lock as it is
    #[arg(long)]
    locked: bool,
    /// Do not use the network
    #[arg(long)]
    offline: bool,
}

/// Cargo's options, and the rest.
fn partition(words: &[OsString], cli: &clap::Command) -> (Vec<OsString>, Vec<OsString>) {
    let (mut cargo, mut others) = (Vec::new(), Vec::new());
    let mut words = words.iter().cloned();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy().into_owned();
        let name = text.split('=').next().unwrap_or_default();
        let is_named = |option: &&Arg| {
            option.get_long().is_some_and(|long| name.strip_prefix("--") == Some(long))
                || option.get_short().is_some_and(|short| name == format!("-{short}"))
        };
        match cli.get_arguments().find(is_named) {
            Some(option) => {
                let has_more = option.get_action().takes_values() && name == text;
                cargo.extend([word].into_iter().chain(words.by_ref().take(has_more.into())));
            }
            None => others.push(word),
        }
    }
    (cargo, others)
}

fn cargo_command(chosen: &ArgMatches, options: Vec<OsString>) -> Vec<OsString> {
    let verb = match () {
        () if chosen.contains_id("bench") => "bench",
        () if chosen.contains_id("test") || chosen.get_flag("lib") => "test",
        () => "run",
    };
    let is_optimised_already = verb == "bench" || chosen.contains_id("profile");
    let head = ["cargo", verb].into_iter().chain((!is_optimised_already).then_some("--release"));
    head.map(OsString::from).chain(options.into_iter().filter(|word| word != "--release")).collect()
}

fn main() -> ExitCode {
    // Cargo passes the subcommand's name first.
    let mut words: Vec<_> = std::env::args_os().skip(1).collect();
    words.drain(..usize::from(words.first().is_some_and(|first| first == "advisor")));
    let mut cli =
        <Choice as clap::CommandFactory>::command().arg_required_else_help(words.is_empty());
    cli.build();
    let is_collecting =
        words.first().is_some_and(|verb| COLLECTING_VERBS.iter().any(|known| verb == known));
    let has_verb = words.first().is_some_and(|first| !first.to_string_lossy().starts_with('-'));
    if is_collecting || !has_verb {
        let tail =
            words.split_off(words.iter().position(|word| word == "--").unwrap_or(words.len()));
        let (options, others) = partition(&words, &cli);
        let chosen = cli.clone().get_matches_from([&OsString::new()].into_iter().chain(&options));
        if !has_verb {
            cli.error(
                clap::error::ErrorKind::MissingSubcommand,
                "put a verb first, such as survey",
            )
            .exit();
        }
        words = [others, vec!["--".into()], cargo_command(&chosen, options), tail].concat();
    }
    let advisor = std::env::current_exe().unwrap_or_default().with_file_name("advisor");
    let error = Command::new(&advisor).args(words).exec();
    eprintln!("error: cannot run {}: {error}; install Advisor again", advisor.display());
    ExitCode::from(125)
}
