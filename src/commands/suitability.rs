//! `advisor suitability`.

use std::path::PathBuf;
use std::time::Duration;

use advisor_dependencies::{TimeLimit, Traced};
use advisor_html::Section;
use advisor_program::{LoopChoice, Program, Runs};
use advisor_report::suitability::Report;
use advisor_results::suitability::{Model, Scenario, Schedule, Suitability};
use advisor_results::{Findings, Record, Warning};
use advisor_suitability::Repeat;
use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::exit::UsageError;
use crate::options::{Common, Format, Repeats, Target};
use crate::output;

const MAX_THREADS: i64 = 1024;
/// The tasks that are traced in this time stand for the rest.
const TRAFFIC_TIME: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Treat this loop as a site, with no edit to the source (repeatable)
    #[arg(long = "loop", value_name = "FILE:LINE[:COLUMN]")]
    loops: Vec<LoopChoice>,
    /// Also trace the program, to cap the predictions by memory bandwidth
    #[arg(long)]
    memory: bool,
    #[command(flatten)]
    repeats: Repeats,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    target: Target,
}

/// What can be chosen at report time.
#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Suitability what-ifs")]
pub struct ReportOptions {
    /// The thread counts to predict [default: 2,4,8,16,32,64]
    #[arg(long, value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=MAX_THREADS))]
    threads: Vec<u32>,
    /// The runtime to model [default: rayon for Rust, openmp for C and C++]
    #[arg(long, value_parser = model_parser())]
    model: Option<Model>,
    /// OpenMP's schedule [default: all three]
    #[arg(long, value_name = "static|dynamic|guided[,CHUNK]", value_parser = parse_schedule)]
    schedule: Option<(Schedule, Option<u64>)>,
    /// Tasks in a chunk: OpenMP's chunk, rayon's with_min_len or TBB's grain size
    #[arg(long, value_name = "TASKS", value_parser = clap::value_parser!(u64).range(1..))]
    chunk: Option<u64>,
    /// Suppose that these cost nothing
    #[arg(long, value_name = "COSTS", value_delimiter = ',')]
    without: Vec<Cost>,
    /// Suppose that each site has this many times as many tasks
    #[arg(long, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    scale_iterations: u32,
    /// Suppose that each task takes this many times as long
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = parse_factor)]
    scale_duration: f64,
    /// Predict for the machine in this file, such as one that `advisor calibrate` wrote there
    #[arg(long, value_name = "FILE")]
    machine: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Cost {
    LockContention,
    /// The three below
    Overhead,
    SiteOverhead,
    TaskOverhead,
    LockOverhead,
}

fn model_parser() -> impl TypedValueParser<Value = Model> {
    PossibleValuesParser::new(["rayon", "openmp", "tbb"]).map(|name| match name.as_str() {
        "rayon" => Model::Rayon,
        "openmp" => Model::Openmp,
        _ => Model::Tbb,
    })
}

fn parse_schedule(text: &str) -> Result<(Schedule, Option<u64>), &'static str> {
    let (name, chunk) =
        text.split_once(',').map_or((text, None), |(name, chunk)| (name, Some(chunk)));
    let schedule = match name {
        "static" => Schedule::Static,
        "dynamic" => Schedule::Dynamic,
        "guided" => Schedule::Guided,
        _ => return Err("use static, dynamic or guided"),
    };
    let parse = |chunk: &str| {
        chunk
            .trim()
            .parse()
            .ok()
            .filter(|&chunk| chunk > 0)
            .ok_or("the chunk is a number of tasks, at least 1")
    };
    Ok((schedule, chunk.map(parse).transpose()?))
}

fn parse_factor(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|factor| (1e-3..=1e6).contains(factor))
        .ok_or("use a number from 0.001 to 1000000")
}

impl ReportOptions {
    /// Whether the user asked for certain thread counts.
    pub fn names_threads(&self) -> bool {
        !self.threads.is_empty()
    }

    pub fn scenario(&self, machine: &advisor_results::suitability::Machine) -> Result<Scenario> {
        let machine = match &self.machine {
            Some(file) => advisor_suitability::with_machine_file(machine, file)
                .map_err(|error| UsageError(format!("{error:#}")))?,
            None => machine.clone(),
        };
        let default = advisor_suitability::default_scenario(machine);
        let mut threads =
            if self.threads.is_empty() { default.threads.clone() } else { self.threads.clone() };
        threads.sort_unstable();
        threads.dedup();
        let without = |cost| self.without.contains(&cost) || self.without.contains(&Cost::Overhead);
        Ok(Scenario {
            threads,
            model: self.model,
            schedule: self.schedule.map(|(schedule, _)| schedule),
            chunk: self.schedule.and_then(|(_, chunk)| chunk).or(self.chunk),
            without_contention: self.without.contains(&Cost::LockContention),
            without_site_overhead: without(Cost::SiteOverhead),
            without_task_overhead: without(Cost::TaskOverhead),
            without_lock_overhead: without(Cost::LockOverhead),
            iterations_factor: self.scale_iterations,
            duration_factor: self.scale_duration,
            ..default
        })
    }
}

pub fn run(Args { loops, memory, repeats, report, common, target }: Args) -> Result<i32> {
    output::check_before_collecting(&common)?;
    // A bad machine file is better found now than after the run.
    report.scenario(&advisor_suitability::this_machine()?)?;
    let invocation = target.invocation();
    let program = Program::new(target.command, target.build, common.project().create()?);
    let mut runs = Runs::new(&program, repeats.into())?;
    let mut collected =
        advisor_suitability::collect(&program, &loops, &common.search_dirs, &mut runs, announce)?;
    if memory
        && !advisor_program::interrupted()
        && let Err(error) = add_traffic(&program, &loops, &mut runs, &mut collected.suitability)
    {
        let message = format!("memory traffic could not be estimated: {error:#}");
        collected.warnings.push(Warning::new("no-traffic", message));
    }
    let record = Record {
        invocation,
        program_exit: Some(collected.program_exit),
        warnings: collected.warnings,
        findings: Findings::Suitability(collected.suitability.clone()),
    };
    output::finish_collecting(&common, &record, || {
        render(&record, &collected.suitability, common.format, &report)
    })
}

fn add_traffic(
    program: &Program,
    loops: &[LoopChoice],
    runs: &mut Runs,
    found: &mut Suitability,
) -> Result<()> {
    runs.ensure_repeatable()?;
    anstream::eprintln!("\nTracing the program, silently, to estimate its memory traffic.");
    let sites = program.find_sites(loops)?;
    let traced = Traced::build(program, &sites)?;
    runs.begin()?;
    let limit = TimeLimit { tracing: TRAFFIC_TIME, grace: None };
    let mut traffic = traced
        .traffic(found.machine.cache_bytes as u64, limit, &mut |command| runs.connect(command))?;
    runs.end()?;
    for site in &mut found.sites {
        site.traffic = traffic.remove(&(site.file.clone(), site.line));
    }
    Ok(())
}

fn announce(repeat: Repeat) -> bool {
    let (cause, aim) = match repeat {
        Repeat::ShortTasks => ("The tasks are very short", "time the sites without task markers"),
        Repeat::ShortInstances => ("The sites are very short too", "time it with no markers"),
        Repeat::HiddenTasks => ("Long tasks hide among short ones", "time them apart"),
    };
    anstream::eprintln!("\n{cause}: running again, silently, to {aim}.");
    true
}

pub fn render(
    record: &Record,
    found: &Suitability,
    format: Format,
    options: &ReportOptions,
) -> Result<String> {
    if format == Format::Html {
        return Ok(section(record, found, options)?.into_page());
    }
    let scenario = options.scenario(&found.machine)?;
    let forecast = advisor_suitability::forecast(found, &scenario);
    let report = Report { record, found, scenario: &scenario, forecast: &forecast };
    match format {
        Format::Text => Ok(report.text()),
        Format::Json => report.json(),
        Format::Csv => report.csv(),
        other => Err(other.unsupported_by("suitability")),
    }
}

pub fn section(record: &Record, found: &Suitability, options: &ReportOptions) -> Result<Section> {
    Ok(super::what_ifs::section(record, found, options.scenario(&found.machine)?))
}
