//! The verdicts of Dependencies: their order, their colours, and the filter that counts them.

use advisor_report::dependencies::verdict_name;
use advisor_results::dependencies::{Site, Verdict};
use maud::{Markup, html};

use crate::prose;

pub const WORST_FIRST: [Verdict; 5] =
    [Verdict::Serial, Verdict::Unknown, Verdict::Fixable, Verdict::NotRun, Verdict::Independent];

/// Its name in the style sheet and in the page's address.
pub fn key(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Serial => "serial",
        Verdict::Unknown => "unknown",
        Verdict::Fixable => "fixable",
        Verdict::NotRun => "not-run",
        Verdict::Independent => "independent",
    }
}

pub fn name(verdict: Verdict) -> Markup {
    html! { span class={ "verdict " (key(verdict)) } { (prose::flowing(&verdict_name(verdict))) } }
}

pub fn filter(sites: &[Site]) -> Markup {
    html! {
        .toolbar.filter {
            .views role="group" aria-label="Verdict" {
                button value="" aria-pressed="true" { "All " (sites.len()) }
                @for verdict in WORST_FIRST {
                    @let count = sites.iter().filter(|site| site.verdict == verdict).count();
                    @if count > 0 {
                        button value=(key(verdict)) aria-pressed="false" { (count) " " (name(verdict)) }
                    }
                }
            }
            input.scripted type="search" aria-label="Filter sites" placeholder="Site, file or variable";
            output {}
        }
    }
}
