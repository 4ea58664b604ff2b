//! `advisor advise`.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use advisor_advise::{Options, Stage, UsersWord};
use advisor_program::{LoopChoice, Program};
use advisor_report::advise::Report;
use advisor_report::text::{counted, printable, short_path};
use advisor_results::advise::Advice;
use advisor_results::suitability::{Combined, Scenario};
use advisor_results::{Findings, Invocation, Record};
use anyhow::{Context, Result, bail};

use super::suitability::ReportOptions;
use crate::exit::UsageError;
use crate::options::{Common, Comparing, Format, Repeats, Target, parse_time, split};
use crate::output;

/// Loops and schedules are chosen for at least this many threads, since a patch outlives a machine.
const AIMED_THREADS: u32 = 8;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Consider only this loop (repeatable)
    #[arg(long = "loop", value_name = "FILE:LINE[:COLUMN]")]
    loops: Vec<LoopChoice>,
    /// Vouch for this loop: patch it whatever could not be seen or proven (repeatable)
    #[arg(long, value_name = "FILE:LINE[:COLUMN]")]
    trust: Vec<LoopChoice>,
    /// Vouch that the conflicts on this variable do no harm (repeatable)
    #[arg(long, value_name = "[SITE:]VARIABLE")]
    accept: Vec<String>,
    /// Allow a random stream for each item, which changes the numbers that are drawn
    #[arg(long)]
    split_generator: bool,
    #[command(flatten)]
    comparing: Comparing,
    #[command(flatten)]
    repeats: Repeats,
    /// The program's arguments for the traced runs, to give them a smaller input
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    trace_args: Option<String>,
    /// The time for tracing in all [default: 20 times the program's, from 20 s to 5 minutes]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    time_limit: Option<Duration>,
    /// Make every run anew, even if an earlier command made it on the same program and input
    #[arg(long)]
    fresh: bool,
    /// Apply the verified patch to your files; without a program, that of the latest advice
    #[arg(long)]
    apply: bool,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    common: Common,
    /// Your own build command for C, C++ or plain rustc, run by sh
    #[arg(long, value_name = "CMD", help_heading = "Program")]
    build: Option<String>,
    /// The program and its arguments, or a cargo run, cargo test or cargo bench
    #[arg(
        last = true,
        required_unless_present = "apply",
        value_name = "PROGRAM",
        help_heading = "Program"
    )]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<i32> {
    let (common, report) = (&args.common, &args.report);
    if args.command.is_empty() {
        return apply_stored(common).map(|()| 0);
    }
    output::check_before_collecting(common)?;
    let mut scenario = report.scenario(&advisor_suitability::this_machine()?)?;
    if !report.names_threads() {
        scenario.threads = vec![scenario.machine.cores.max(AIMED_THREADS)];
    }
    let checks = args.comparing.try_into()?;
    let project_dir = common.project().create()?;
    let options = Options {
        loops: args.loops,
        word: UsersWord {
            trusted: args.trust,
            accepted: args.accept,
            splits_generator: args.split_generator,
        },
        checks,
        repeating: args.repeats.into(),
        trace_args: args.trace_args.map(|text| split("--trace-args", &text)).transpose()?,
        trace_limit: args.time_limit,
        scenario,
        search_dirs: common.search_dirs.clone(),
        patches_dir: project_dir.join("patches"),
        cache_dir: project_dir.join("builds/runs"),
        is_fresh: args.fresh,
    };
    let target = Target { build: args.build, command: args.command };
    let invocation = target.invocation();
    let mut program = Program::new(target.command, target.build, project_dir);
    program.ignores_annotations = true;
    let advised = advisor_advise::advise(&program, &options, &|stage, left| {
        announce(&invocation, stage, left)
    })?;
    let found = Advice { options: lasting_options(), ..advised.advice };
    let record = Record {
        invocation,
        program_exit: advised.program_exit,
        warnings: advised.warnings,
        findings: Findings::Advise(found.clone()),
    };
    let status = output::finish_collecting(common, &record, || {
        render(&record, &found, common.format, report)
    })?;
    if advisor_program::interrupted() {
        return Ok(if status == 0 { crate::exit::INTERRUPTED } else { status });
    }
    if args.apply && found.patch.is_some() {
        apply(&found)?;
    }
    Ok(status)
}

/// The options on this command line that say how to advise, as they were typed.
fn lasting_options() -> Vec<String> {
    const WITH_VALUE: [&str; 11] = [
        "--loop",
        "--trust",
        "--accept",
        "--check",
        "--check-file",
        "--ignore-lines",
        "--also",
        "--reset",
        "--trace-args",
        "--threads",
        "--project-dir",
    ];
    let words: Vec<_> = std::env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .take_while(|word| word != "--")
        .collect();
    let is_lasting = |at: &usize| {
        let name = words[*at].split('=').next().unwrap_or_default();
        WITH_VALUE.contains(&name)
            || WITH_VALUE.contains(&words[at - 1].as_str())
            || ["--split-generator", "--in-place"].contains(&name)
    };
    (1..words.len()).filter(is_lasting).map(|at| words[at].clone()).collect()
}

fn announce(invocation: &Invocation, stage: Stage, left: Option<Duration>) {
    let doing = match stage {
        Stage::Survey => {
            "Advisor runs the program about a dozen times, and shows the output of the first. Surveying"
                .into()
        }
        Stage::Reusing => "The program and its input are unchanged, so earlier runs are used again; --fresh repeats them".into(),
        Stage::Baseline => "Running the serial program, to compare with".into(),
        Stage::Timing { loops, is_repeat } => format!(
            "Timing {}{}",
            counted(loops as u64, "loop"),
            if is_repeat { " more closely" } else { "" }
        ),
        Stage::Tracing { loops, limit, is_sample } => format!(
            "Tracing {}{} for at most {:.0} s",
            if is_sample { "a sample of " } else { "" },
            counted(loops as u64, "loop"),
            limit.as_secs_f64().ceil()
        ),
        Stage::Probing => "Checking which lines the full-size run reaches".into(),
        Stage::TryingTogether { loops } => {
            format!("Building, checking and timing {} together", counted(loops as u64, "small loop"))
        }
        Stage::Trying { file, line } => format!(
            "Building, checking and timing {}:{line} in parallel",
            printable(short_path(invocation, file))
        ),
    };
    let left = left
        .map(|left| format!(" (about {:.0} s left, builds aside)", left.as_secs_f64().ceil()))
        .unwrap_or_default();
    anstream::eprintln!("{doing}{left}.");
}

fn apply_stored(common: &Common) -> Result<()> {
    let project = common.project();
    let dir = match &common.result_dir {
        Some(name) => project.find(Some(name))?,
        None => project.latest(Some("advise"))?,
    };
    match advisor_results::load(&dir)?.findings {
        Findings::Advise(found) => apply(&found),
        _ => bail!(UsageError(format!(
            "{} is no result of `advisor advise`; name one that is",
            dir.display()
        ))),
    }
}

fn apply(found: &Advice) -> Result<()> {
    let patch =
        found.patch.as_ref().context("that advice has no patch; `advisor report` says why")?;
    advisor_advise::apply(patch, Path::new("."))?;
    let files: Vec<_> = patch.files.iter().map(|file| printable(&file.path)).collect();
    anstream::eprintln!("Changed {}.", advisor_report::advise::words::list(&files));
    Report::flags_note(patch).into_iter().for_each(|note| anstream::eprintln!("{note}"));
    Ok(())
}

pub fn render(
    record: &Record,
    found: &Advice,
    format: Format,
    options: &ReportOptions,
) -> Result<String> {
    let report = with_what_ifs(record, found, options)?;
    match format {
        Format::Text => Ok(report.text()),
        Format::Json => report.json(),
        Format::Csv => report.csv(),
        Format::Html => Ok(advisor_html::advise(&report).into_page()),
        other => Err(other.unsupported_by("advise")),
    }
}

pub fn with_what_ifs<'a>(
    record: &'a Record,
    found: &'a Advice,
    options: &ReportOptions,
) -> Result<Report<'a>> {
    let mut report = Report::new(record, found)?;
    for (run, timings) in found.timings.iter().enumerate().filter(|_| options.names_threads()) {
        let scenario = Scenario { may_nest: false, ..options.scenario(&timings.machine)? };
        let forecast = advisor_suitability::forecast(timings, &scenario);
        for (found, gains) in found.loops.iter().zip(&mut report.what_ifs) {
            let Some((_, site)) = found.timing.filter(|timing| timing.0 == run) else { continue };
            let best = |&threads: &u32| {
                let site = &forecast.sites[site];
                let at_count = site
                    .predictions
                    .iter()
                    .chain(&site.best)
                    .filter(|prediction| prediction.threads == threads);
                at_count
                    .map(|prediction| prediction.program_speedup)
                    .reduce(f64::max)
                    .map(|program_speedup| Combined { threads, program_speedup })
            };
            *gains = scenario.threads.iter().filter_map(best).collect();
        }
    }
    Ok(report)
}
