//! A unified diff in colour. Its text can be copied as it stands.

use advisor_report::text::{DiffLine, diff_lines};
use maud::{Markup, html};

pub fn listing(diff: &str) -> Markup {
    let class = |kind| match kind {
        DiffLine::File => Some("file"),
        DiffLine::Hunk => Some("muted"),
        DiffLine::Added => Some("added"),
        DiffLine::Removed => Some("removed"),
        DiffLine::Context => None,
    };
    html! {
        pre.diff tabindex="0" { @for (kind, line) in diff_lines(diff) { span class=[class(kind)] { (line) "\n" } } }
    }
}
