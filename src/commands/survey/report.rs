//! The options of a survey's report.

use advisor_html::Section;
use advisor_report::survey::{self as report, Options};
use advisor_results::Record;
use advisor_results::survey::Survey;
use anyhow::{Result, bail};

use crate::exit::UsageError;
use crate::options::Format;

const TEXT_THRESHOLD: f64 = 1.0;

/// What can be chosen at report time.
#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Survey report")]
pub struct ReportOptions {
    /// What to show
    #[arg(long, value_enum, default_value = "top-down")]
    view: View,
    /// Show this many levels of a tree
    #[arg(long, value_name = "LEVELS")]
    depth: Option<usize>,
    /// Leave out rows below this share of the time [default: 1 in text, else 0]
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    threshold: Option<f64>,
    /// List functions or modules until their own times add up to this share
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    cumulative_threshold: Option<f64>,
    /// Keep the thread or process with this id or name
    #[arg(long, value_name = "ID|NAME")]
    thread: Option<String>,
    /// Keep the stacks through an executable or library whose path has this text
    #[arg(long, value_name = "TEXT")]
    module: Option<String>,
    /// Keep the stacks through a function whose name has this text, or a loop at FILE:LINE
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,
    /// Count inlined functions as part of their callers
    #[arg(long)]
    no_inline: bool,
    /// Show every frame of the standard library
    #[arg(long)]
    library_frames: bool,
    /// Add instructions to the source view
    #[arg(long)]
    assembly: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum View {
    /// The tree of functions and loops
    TopDown,
    /// The code that was running, then its callers
    BottomUp,
    /// Each loop once, by total time
    Loops,
    /// Each function once, by its own time
    Functions,
    /// Executables and libraries
    Modules,
    /// Processes and their threads
    Threads,
    /// The lines of the hottest loops
    Source,
    /// The top five, and how far the result can be trusted
    Summary,
}

fn options(chosen: &ReportOptions, format: Format) -> Result<Options> {
    if chosen.cumulative_threshold.is_some()
        && !matches!(chosen.view, View::Functions | View::Modules)
    {
        bail!(UsageError("a cumulative threshold needs --view functions or modules".into()));
    }
    Ok(Options {
        view: match chosen.view {
            View::TopDown => report::View::TopDown,
            View::BottomUp => report::View::BottomUp,
            View::Loops => report::View::Loops,
            View::Functions => report::View::Functions,
            View::Modules => report::View::Modules,
            View::Threads => report::View::Threads,
            View::Source => report::View::Source,
            View::Summary => report::View::Summary,
        },
        depth: chosen.depth,
        threshold: chosen.threshold.unwrap_or(if format == Format::Text {
            TEXT_THRESHOLD
        } else {
            0.0
        }),
        cumulative_threshold: chosen.cumulative_threshold,
        thread: chosen.thread.clone(),
        module: chosen.module.clone(),
        name: chosen.name.clone(),
        hide_inlined: chosen.no_inline,
        show_library: chosen.library_frames,
        assembly: chosen.assembly,
    })
}

pub fn render(
    record: &Record,
    survey: &Survey,
    format: Format,
    chosen: &ReportOptions,
) -> Result<Vec<u8>> {
    let options = options(chosen, format)?;
    let text = match format {
        Format::Text => report::text(record, survey, &options),
        Format::Json => report::json(record, survey, &options),
        Format::Csv => report::csv(survey, &options),
        Format::Html => Ok(section(record, survey, chosen)?.into_page()),
        Format::Folded => report::folded(survey, &options),
        Format::Pprof => return report::pprof(record, survey, &options),
        other => Err(other.unsupported_by("survey")),
    };
    text.map(String::into_bytes)
}

pub fn section(record: &Record, survey: &Survey, chosen: &ReportOptions) -> Result<Section> {
    advisor_html::survey(record, survey, &options(chosen, Format::Html)?)
}

fn parse_percent(text: &str) -> Result<f64, String> {
    let percent =
        text.trim_end_matches('%').parse().ok().filter(|value| (0.0..=100.0).contains(value));
    percent.ok_or_else(|| "give a percentage from 0 to 100".to_owned())
}
