//! Advice: the ranked loops, the patch, and the evidence for each verdict.

use advisor_report::advise::Report;
use advisor_report::dependencies::Options;
use advisor_report::dependencies::words::Words;
use advisor_report::suitability::times;
use advisor_report::text::printable;
use advisor_results::advise::Loop;
use maud::{Markup, html};

use crate::{Section, dependencies, diff, prose, verdicts};

pub fn advise(report: &Report) -> Section {
    let (record, found) = (report.record, report.found);
    let (word, sentence) = report.headline();
    let tone = if found.patch.is_some() { "good" } else { "caution" };
    let paragraphs =
        |lines: Vec<String>| html! { @for line in lines { p { (prose::plain(&line)) } } };
    let body = html! {
        p.answer { strong class=(tone) { (word) } ": " (prose::plain(&sentence)) }
        (prose::warnings(record))
        @if let Some(lead) = report.lead() {
            article {
                h2 { (prose::plain(&lead.prize)) }
                ul { @for obstacle in &lead.obstacles { li { (prose::plain(obstacle)) } } }
                p { (prose::plain(&lead.next)) ":" }
                @if let Some(command) = &lead.command { p { code { (command) } } }
            }
        }
        @if !found.loops.is_empty() { (table(report)) }
        (paragraphs(report.predictions()))
        @if let Some(patch) = &found.patch {
            article {
                h2 { "The patch" }
                (diff::listing(&patch.diff, "advisor.patch"))
                (paragraphs(report.assurances(patch)))
                (paragraphs(report.how_to_apply(patch)))
            }
        }
        @for found in &found.loops { (steps(report, found)) }
        @for found in &found.loops { (trace(report, found)) }
    };
    Section::new(record, body)
}

fn table(report: &Report) -> Markup {
    let figure = |speedup: Option<f64>| speedup.map(times).unwrap_or_default();
    html! {
        .beside { table.figures.ranking {
            tr {
                th { "Time" } th.words { "Loop" } th.words { "Function" } th.words { "Verdict" }
                th { "Predicted" } th { "Measured" } th.words { "Reason" }
            }
            @for found in &report.found.loops {
                @let percent = format!("{:.0}%", found.total_percent);
                tr {
                    td.share style={ "--share: " (percent) } { (percent) }
                    td.left { code { (printable(&report.place(&found.file, found.line))) } }
                    td.words.folding { (printable(&found.function)) }
                    td.left {
                        @match &found.trace {
                            Some(site) => (verdicts::name(site.verdict)),
                            None => span.muted { "not traced" },
                        }
                    }
                    td { (figure(found.possible_speedup())) }
                    td { strong { (figure(found.measured_speedup)) } }
                    td.left.folding { (prose::plain(&report.reason(found))) }
                }
            }
        } }
    }
}

fn steps<'a>(report: &Report<'a>, found: &'a Loop) -> Markup {
    html! {
        @if let Some(steps) = report.steps(found) {
            article {
                h2 { code { (printable(&report.place(&found.file, found.line))) } ": " (prose::plain(&steps.why)) }
                (prose::remarks(&[], &steps.help))
                @if let Some(draft) = steps.draft {
                    (prose::remarks(&[advisor_report::advise::words::DRAFT.into()], &[]))
                    (diff::listing(draft, "draft.patch"))
                }
            }
        }
    }
}

fn trace(report: &Report, found: &Loop) -> Markup {
    let (invocation, options) = (&report.record.invocation, &Options::default());
    html! {
        @if let Some(site) = &found.trace {
            details {
                summary { "The trace of " code { (printable(&report.place(&found.file, found.line))) } }
                (dependencies::site(&Words { invocation, site, options }, true))
            }
        }
    }
}
