//! Predictions, with a panel ready for every combination of the what-ifs.

use advisor_report::suitability::{Report, SiteWords, limit_name, policy_name, times};
use advisor_report::text::printable;
use advisor_results::suitability::Prediction;
use maud::{Markup, html};

use crate::{Section, prose, scaling};

/// A what-if that the reader can change.
pub struct Choice {
    pub title: &'static str,
    /// The first is the one that the page starts with.
    pub options: Vec<String>,
}

/// `reports` has one for each combination of `choices`, with the last choice varying fastest.
pub fn suitability(choices: &[Choice], reports: &[Report]) -> Section {
    let record = reports[0].record;
    let body = html! {
        (prose::warnings(record))
        .what-ifs {
            form.toolbar.scripted autocomplete="off" {
                @for choice in choices {
                    label {
                        (choice.title) " "
                        select { @for option in &choice.options { option { (option) } } }
                    }
                }
            }
            .panel aria-live="polite" { (panel(&reports[0])) }
            @for report in reports { template { (panel(report)) } }
        }
    };
    Section::new(record, body)
}

fn panel(report: &Report) -> Markup {
    html! {
        @for words in report.site_words() { (site(&words)) }
        @for remark in report.remarks() { p { (prose::flowing(&remark)) } }
        (prose::block(&report.next_command()))
    }
}

fn site(words: &SiteWords) -> Markup {
    html! {
        article {
            h2 { (prose::flowing(&words.answer)) }
            p.muted { code { (printable(&words.place)) } " " (words.statistics) }
            .beside {
                (scaling::chart(words.predictions, &words.best))
                (table(words.predictions))
            }
            p { (words.losses) }
            (prose::remarks(&words.notes, &words.help))
        }
    }
}

fn table(predictions: &[Prediction]) -> Markup {
    let rows: Vec<_> = predictions.chunk_by(|a, b| a.threads == b.threads).collect();
    let policies = rows.first().copied().unwrap_or_default();
    html! {
        table.figures {
            tr {
                th rowspan="2" { "Threads" }
                @for first in policies { th.policy colspan="3" { (policy_name(first.policy)) } }
            }
            tr { @for _ in policies { th { "Program" } th { "Site" } th.words { "Limit" } } }
            @for row in &rows {
                tr {
                    th { (row[0].threads) }
                    @for prediction in *row {
                        td { strong { (times(prediction.program_speedup)) } }
                        td { (times(prediction.site_speedup)) }
                        td.words { (limit_name(prediction.limit)) }
                    }
                }
            }
        }
    }
}
