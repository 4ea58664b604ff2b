//! The headline of every view, and the summary view.

use advisor_results::survey::{Sampler, Survey};
use serde::Serialize;

use super::options::View;
use super::selection::Selection;
use super::{rows, table};
use crate::text::{BOLD, count, counted, paragraph, seconds};

/// How far the result can be trusted.
#[derive(Serialize)]
pub(super) struct Trust {
    sampler: Sampler,
    interval_s: f64,
    lost_samples: u64,
    no_line_percent: f64,
    /// Absent when stacks were not collected.
    incomplete_percent: Option<f64>,
    unoptimised_percent: f64,
}

impl Trust {
    pub fn of(selection: &Selection) -> Self {
        let quality = &selection.survey.quality;
        Self {
            sampler: quality.sampler,
            interval_s: quality.interval_s,
            lost_samples: quality.lost_samples,
            no_line_percent: selection.percent(quality.no_line_s),
            incomplete_percent: quality.has_stacks.then(|| selection.percent(quality.incomplete_s)),
            unoptimised_percent: selection.percent(quality.unoptimised_s),
        }
    }
}

/// Summed over threads. A recording of `perf` does not tell.
pub(super) fn blocked_s(survey: &Survey) -> Option<f64> {
    let is_known = survey.quality.sampler != Sampler::Imported;
    is_known.then(|| survey.threads.iter().fold(0.0, |sum, thread| sum + thread.blocked_s))
}

pub(super) fn headline(selection: &Selection) -> String {
    let survey = selection.survey;
    let blocked = blocked_s(survey).map(|blocked_s| format!(" and {} blocked", seconds(blocked_s)));
    let threads = survey.threads.iter().filter(|thread| thread.pid != 0).count() as u64;
    let over = (threads > 1).then(|| format!(" over {}", counted(threads, "thread")));
    let figures = format!(
        "{} of CPU time{}{} in {} ({})",
        seconds(selection.cpu_s),
        blocked.unwrap_or_default(),
        over.unwrap_or_default(),
        seconds(survey.elapsed_s),
        counted(survey.total().samples, "sample"),
    );
    let mut text = paragraph(&format!("{BOLD}Survey{BOLD:#}: "), &figures);
    if !survey.quality.has_stacks {
        text += "Stacks were not collected, so a row has none of the time of the functions that it calls.\n";
    }
    if selection.is_filtered() {
        let kept =
            selection.percent(selection.paths.iter().fold(0.0, |sum, path| sum + path.cpu_s));
        text += &format!(
            "The filters keep {kept:.1}% of the time. Percentages are of the whole run.\n"
        );
    }
    text
}

pub(super) fn text(selection: &Selection) -> String {
    let (loops, functions): (Vec<_>, Vec<_>) = rows::of_view(selection, View::Summary)
        .into_iter()
        .partition(|row| selection.label(row.item).is_loop());
    let trust = Trust::of(selection);
    let samples = selection.survey.total().samples;
    let sampler = match trust.sampler {
        Sampler::Perf => "perf events",
        Sampler::Ptrace => "ptrace",
        Sampler::PerfAndPtrace => "perf events and ptrace",
        Sampler::Imported => "perf record",
    };
    // Two standard deviations of a binomial share, where it is widest.
    let margin = 100.0 / (samples.max(1) as f64).sqrt();
    let of_time = |percent: f64| format!("{percent:.1}% of the time");
    let facts = [
        (
            "Samples",
            format!("{}, every {}, by {sampler}", count(samples), seconds(trust.interval_s)),
        ),
        ("Sampling error", format!("up to {margin:.1} points in a share, 19 times in 20")),
        ("Lost samples", count(trust.lost_samples)),
        ("No source line", of_time(trust.no_line_percent)),
        (
            "Did not reach the root",
            trust.incomplete_percent.map_or("no stacks were collected".to_owned(), of_time),
        ),
        ("Unoptimised code", of_time(trust.unoptimised_percent)),
    ];
    let facts: String = facts.iter().map(|(name, value)| format!("  {name:24}{value}\n")).collect();
    format!(
        "{}\n{}\n{BOLD}How far to trust this{BOLD:#}\n{facts}",
        table::text(selection, &loops, View::Loops),
        table::text(selection, &functions, View::Functions),
    )
}
