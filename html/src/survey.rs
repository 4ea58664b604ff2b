//! A survey: the flame graph, the tree and the source, which the scripts fill in.

use advisor_report::survey::{self as report, Figures, Options};
use advisor_results::Record;
use advisor_results::survey::Survey;
use anyhow::Result;
use maud::{Markup, PreEscaped, html};

use crate::{Section, prose};

/// Each with the name by which the script sorts it.
const COLUMNS: [(&str, &str); 5] = [
    ("total", "Total"),
    ("own", "Self"),
    ("total", "CPU time"),
    ("name", "Function or loop"),
    ("origin", "Source"),
];

pub fn survey(record: &Record, survey: &Survey, options: &Options) -> Result<Section> {
    let outline = report::outline(&record.invocation, survey, options)?;
    let body = html! {
        p.answer { (prose::flowing(&outline.headline)) }
        (prose::warnings(record))
        (explorer(&outline.figures)?)
        (prose::block(&outline.advice))
        h2 { "Summary" }
        (prose::block(&outline.summary))
        details { summary { "Threads" } (prose::block(&outline.threads)) }
    };
    Ok(Section::new(record, body))
}

fn explorer(figures: &Figures) -> Result<Markup> {
    // Without a `<`, no name can end the script element.
    let data = serde_json::to_string(figures)?.replace('<', "\\u003c");
    Ok(html! {
        .explorer.scripted {
            script type="application/json" { (PreEscaped(data)) }
            .zoom { span aria-live="polite" {} button { "Zoom out" } }
            .flame role="img" aria-label="Flame graph of the top-down tree below" {}
            .toolbar {
                .views role="group" aria-label="View" {
                    @for table in &figures.tables { button { (table.title) } }
                }
                button.next-hot { "Next hot loop" }
                button.unfold { "Unfold all" }
                input type="search" aria-label="Search names and files" placeholder="Search names and files";
                output {}
            }
            .panes {
                .grid role="treegrid" aria-label="Functions and loops" tabindex="0" {
                    .row.heading role="row" {
                        @for (key, title) in COLUMNS {
                            span role="columnheader" { button data-key=(key) { (title) } }
                        }
                    }
                    .rows role="rowgroup" {}
                }
                .listing role="region" aria-label="Source" tabindex="0" {}
            }
            p.hint {
                span.caveat {}
                " Arrows move and fold, " kbd { "h" } " goes to the next hot loop, " kbd { "/" }
                " searches. " kbd { "Enter" } " or a double click zooms the flame graph, and "
                kbd { "Esc" } " zooms out and clears the search."
            }
        }
    })
}
