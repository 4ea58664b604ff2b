//! A verification: the verdict, the change, and the evidence.

use advisor_report::verify::{Report, UNCHECKED, WHY_NOT_FASTER};
use advisor_results::verify::Verdict;
use maud::html;

use crate::{Section, dependencies, diff, prose};

pub fn verify(report: &Report) -> Section {
    let (record, found) = (report.record, report.found);
    let tone = match found.verdict() {
        Verdict::Racy | Verdict::Different => "bad",
        Verdict::Unknown | Verdict::Slower => "caution",
        Verdict::Good => "good",
    };
    let body = html! {
        p.answer { strong class=(tone) { (report.verdict_name()) } ": " (prose::plain(&report.headline())) }
        (prose::warnings(record))
        @if !found.unchecked.is_empty() {
            h3.caution { (UNCHECKED) }
            ul {
                @for gap in &found.unchecked {
                    li {
                        @if let Some(file) = &gap.file { code { (report.place(file, gap.line.unwrap_or(1))) } " " }
                        (prose::plain(&gap.message))
                    }
                }
            }
        }
        @for fact in report.facts().iter().chain(&report.advice()) { p { (prose::plain(fact)) } }
        @for site in &found.sites { (dependencies::site(&report.words(site), !site.problems.is_empty())) }
        @if let Some((summary, _)) = report.waits() {
            article { h2 { (WHY_NOT_FASTER) } (prose::block(&summary)) }
        }
        @if !found.diff.is_empty() {
            article { h2 { "The change" } (diff::listing(&found.diff, "change.patch")) }
        }
    };
    Section::new(record, body)
}
