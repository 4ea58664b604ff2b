//! Predictions, with a panel ready for every combination of the what-ifs.

use advisor_report::suitability::{
    Advice, Report, SiteWords, limit_name, policy_name, schedule_name, times,
};
use advisor_report::text::printable;
use advisor_results::suitability::{Prediction, Schedule};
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
                (case_controls(reports))
                @for choice in choices {
                    label {
                        (choice.title) " "
                        select.what-if name=(choice.title) { @for option in &choice.options { option { (option) } } }
                    }
                }
            }
            .panel aria-live="polite" { (panel(&reports[0])) }
            @for report in reports { template { (panel(report)) } }
        }
    };
    Section::new(record, body)
}

/// These choose among the predictions of a panel.
fn case_controls(reports: &[Report]) -> Markup {
    let sites = || reports.iter().flat_map(|report| &report.forecast.sites);
    let is_predicted = |schedule: &Schedule| {
        sites().flat_map(|site| &site.predictions).any(|it| it.policy.schedule == *schedule)
    };
    let schedules = [Schedule::Static, Schedule::Dynamic, Schedule::Guided];
    html! {
        label {
            "Threads "
            select name="Threads" {
                option value="" { "recommended" }
                @for threads in &reports[0].scenario.threads { option { (threads) } }
            }
        }
        label title="Only OpenMP has a choice of schedules" {
            "Schedule "
            select name="Schedule" {
                option value="" { "fastest" }
                @for schedule in schedules.into_iter().filter(is_predicted) {
                    option { (schedule_name(schedule)) }
                }
            }
        }
    }
}

fn panel(report: &Report) -> Markup {
    html! {
        @for words in report.site_words() { (site(&words)) }
        @for remark in report.remarks() { p { (prose::flowing(&remark)) } }
        (prose::block(&report.next_command()))
    }
}

/// The script shows the elements of one case, and hides those of the others.
fn site(words: &SiteWords) -> Markup {
    let cases: Vec<&Advice> = [&words.recommended].into_iter().chain(&words.alternatives).collect();
    html! {
        article {
            @for (index, Advice { prediction, is_fastest, answer, .. }) in cases.iter().enumerate() {
                h2 data-case=(index) hidden[index > 0] data-threads=(prediction.threads)
                    data-schedule=(schedule_name(prediction.policy.schedule))
                    data-fastest[*is_fastest] { (prose::flowing(answer)) }
            }
            p.muted { code { (printable(&words.place)) } " " (words.statistics) }
            .beside {
                (scaling::chart(words.predictions, &cases))
                (table(words.predictions))
            }
            @for (index, case) in cases.iter().enumerate() {
                div data-case=(index) hidden[index > 0] {
                    p { (case.losses) }
                    (prose::remarks(&[], &case.help))
                }
            }
            (prose::remarks(&words.notes, &[]))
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
