//! `advisor survey`.

mod report;

use std::ffi::OsString;
use std::time::Duration;

use advisor_program::Program;
use advisor_results::{Findings, Invocation, Record};
use advisor_survey::{Options, Outcome, SamplerChoice};
use anyhow::Result;

use crate::options::{Common, Target, parse_time};
use crate::output;

pub use report::{ReportOptions, render, section};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Your own build command for C, C++ or plain rustc, run by sh
    #[arg(long, value_name = "CMD", conflicts_with = "pid", help_heading = "Program")]
    build: Option<String>,
    /// Sample a running process and its children, until it ends or you press Ctrl-C
    #[arg(long, conflicts_with = "command", value_parser = clap::value_parser!(i32).range(1..), help_heading = "Program")]
    pid: Option<i32>,
    /// The program and its arguments, or a cargo run, cargo test or cargo bench
    #[arg(
        last = true,
        required_unless_present = "pid",
        value_name = "PROGRAM",
        help_heading = "Program"
    )]
    command: Vec<OsString>,
    #[command(flatten)]
    sampling: Sampling,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sampling")]
struct Sampling {
    /// How samples are taken
    #[arg(long, value_enum, default_value = "auto")]
    sampler: Sampler,
    /// CPU time between samples, in milliseconds
    #[arg(long, value_name = "MS", default_value = "2", value_parser = parse_interval)]
    interval: Duration,
    /// Stop collecting after this long (seconds, or 500ms); the program runs on
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    duration: Option<Duration>,
    /// Collect nothing until --resume-after, or until Advisor gets SIGUSR1
    #[arg(long)]
    start_paused: bool,
    /// Start collecting after this long (seconds, or 500ms)
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    resume_after: Option<Duration>,
    /// Record only the running function and its loops, not its callers
    #[arg(long)]
    no_stacks: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Sampler {
    /// perf, or ptrace where perf is denied
    Auto,
    /// The kernel's perf events
    Perf,
    /// Stop the program for each sample
    Ptrace,
}

pub fn run(args: Args) -> Result<i32> {
    let Args { build, pid, command, sampling, report, common } = args;
    output::check_before_collecting(&common)?;
    let options = Options {
        sampler: match sampling.sampler {
            Sampler::Auto => SamplerChoice::Auto,
            Sampler::Perf => SamplerChoice::Perf,
            Sampler::Ptrace => SamplerChoice::Ptrace,
        },
        interval: sampling.interval,
        stacks: !sampling.no_stacks,
        start_paused: sampling.start_paused,
        resume_after: sampling.resume_after,
        duration: sampling.duration,
        search_dirs: common.search_dirs.clone(),
    };
    let target = Target { build, command };
    let invocation = target.invocation();
    let outcome = match pid {
        Some(pid) => {
            announce_pause(&options);
            advisor_survey::attach(pid, &options)?
        }
        None => {
            let program = Program::new(target.command, target.build, common.project().create()?);
            let built = program.prepare()?;
            announce_pause(&options);
            advisor_survey::run(&built, &options, &mut |_| Ok(()))?
        }
    };
    deliver(outcome, invocation, &common, &report)
}

/// Stores a new survey and reports it.
pub fn deliver(
    outcome: Outcome,
    mut invocation: Invocation,
    common: &Common,
    options: &ReportOptions,
) -> Result<i32> {
    let Outcome { survey, warnings, program_exit, command } = outcome;
    invocation.command.extend(command);
    let record = Record { invocation, program_exit, warnings, findings: Findings::Survey(survey) };
    let Findings::Survey(survey) = &record.findings else { unreachable!("it was just put there") };
    output::finish_collecting(common, &record, || render(&record, survey, common.format, options))
}

fn announce_pause(options: &Options) {
    if options.start_paused && options.resume_after.is_none() {
        anstream::eprintln!(
            "Collection is paused; `kill -USR1 {}` resumes and pauses it.",
            std::process::id()
        );
    }
}

fn parse_interval(text: &str) -> Result<Duration, String> {
    let milliseconds = text.parse().ok().filter(|value| (0.05..=10_000.0).contains(value));
    milliseconds
        .map(|value: f64| Duration::from_secs_f64(value / 1e3))
        .ok_or_else(|| "give milliseconds, from 0.05 to 10000".to_owned())
}
