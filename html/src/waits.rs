//! Waits: the text report, with a timeline of the threads after its headline.

use advisor_report::text::{counted, printable, seconds};
use advisor_report::waits::Report;
use advisor_results::Record;
use advisor_results::waits::{Thread, Timeline, Waits};
use anyhow::Result;
use maud::{Markup, html};

use crate::{Section, prose};

const TICKS: u8 = 4;

pub fn waits(record: &Record, found: &Waits) -> Result<Section> {
    let text = Report::new(record, found)?.text();
    let timeline = html! { @if !found.timeline.running.is_empty() { (timeline(&found.timeline, found.cores)) } };
    Ok(Section::new(record, prose::illustrated(&text, timeline)))
}

fn timeline(timeline: &Timeline, cores: u32) -> Markup {
    let slices = timeline.running.len();
    let most = timeline.running.iter().copied().fold(cores.max(1) as f32, f32::max).ceil();
    let running = timeline.running.iter().map(|threads| (100.0 * threads / most).round() as u8);
    let view = format!("0 0 {slices} 100");
    html! {
        figure.timeline {
            span { "Threads running, of " (most) }
            svg.overall viewBox=(view) preserveAspectRatio="none" aria-hidden="true" {
                path.running d=(area(running)) {}
            }
            span.muted { (counted(cores.into(), "core")) }
            @for thread in &timeline.threads { (lane(thread, &view)) }
            .ticks.muted {
                @for tick in 0..=TICKS {
                    span { (seconds(timeline.slice_s * slices as f64 * f64::from(tick) / f64::from(TICKS))) }
                }
            }
            figcaption {
                span { span.running { "■" } " running" }
                span { span.waiting { "■" } " waiting" }
                span { "Each column is " (seconds(timeline.slice_s)) "." }
                @if timeline.omitted_threads > 0 {
                    strong.caution { "Not drawn: " (counted(timeline.omitted_threads, "more thread")) "." }
                }
            }
        }
    }
}

fn lane(thread: &Thread, view: &str) -> Markup {
    let slices = thread.slices.iter();
    let alive = slices.clone().map(|[running, waiting]| running.saturating_add(*waiting));
    html! {
        span { (printable(&thread.name)) " " span.muted { (thread.tid) } }
        svg viewBox=(view) preserveAspectRatio="none" aria-hidden="true" {
            path.waiting d=(area(alive)) {}
            path.running d=(area(slices.map(|slice| slice[0]))) {}
        }
        span.muted { "ran " (seconds(thread.running_s)) ", waited " (seconds(thread.waiting_s)) }
    }
}

/// The outline of columns that are each one unit wide and so many percent high.
fn area(percentages: impl Iterator<Item = u8>) -> String {
    let heights: Vec<_> = percentages.collect();
    let steps = heights.chunk_by(|a, b| a == b);
    let steps = steps.map(|same| format!("V{}h{}", 100 - same[0].min(100), same.len()));
    format!("M0 100{}V100Z", steps.collect::<String>())
}
