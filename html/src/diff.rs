//! A unified diff in colour. Its buttons give the exact text, which the listing may not show.

use advisor_report::text::{DiffLine, diff_lines};
use maud::{Markup, html};

pub fn listing(diff: &str, file_name: &str) -> Markup {
    let class = |kind| match kind {
        DiffLine::File => Some("file"),
        DiffLine::Hunk => Some("muted"),
        DiffLine::Added => Some("added"),
        DiffLine::Removed => Some("removed"),
        DiffLine::Context => None,
    };
    // As JSON, a carriage return survives the HTML parser.
    let exact = serde_json::Value::from(diff).to_string();
    html! {
        .patch data-json=(exact) data-name=(file_name) {
            .toolbar.scripted {
                button.copy { "Copy" }
                button.download { "Download" }
                output {}
            }
            pre.diff tabindex="0" {
                code { @for (kind, line) in diff_lines(diff) { span class=[class(kind)] { (line) } "\n" } }
            }
        }
    }
}
