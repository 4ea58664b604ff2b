//! The text report's words as markup.

use advisor_report::text::{self, BAD, CAUTION, GOOD, printable};
use advisor_results::Record;
use anstream::adapter::WinconBytes;
use anstyle::Style;
use maud::{Markup, html};

/// Text with no styles, in which backticks mark code.
pub fn plain(text: &str) -> Markup {
    html! {
        @for (index, part) in printable(text).split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

/// A sentence with ANSI styles, to be folded afresh by the browser.
pub fn flowing(text: &str) -> Markup {
    styled(text, |part| plain(&part.replace('\n', " ")))
}

/// Lines with ANSI styles, as a terminal would show them.
pub fn block(text: &str) -> Markup {
    html! { @if !text.is_empty() { pre tabindex="0" { (styled(text, |part| html! { (part) })) } } }
}

/// A whole text report, with `picture` after its first paragraph.
pub fn illustrated(report: &str, picture: Markup) -> Markup {
    let (headline, rest) = report.split_once("\n\n").unwrap_or((report, ""));
    let (figures, answer) = headline.split_once('\n').unwrap_or((headline, ""));
    html! { .answer { p { (flowing(figures)) } p { (flowing(answer)) } } (picture) (block(rest)) }
}

fn styled(text: &str, inside: impl Fn(&str) -> Markup) -> Markup {
    let tone = |style: Style| {
        let tones = [(GOOD, "good"), (CAUTION, "caution"), (BAD, "bad")];
        tones.into_iter().find(|(known, _)| *known == style).map(|(_, name)| name)
    };
    html! {
        @for (style, part) in WinconBytes::new().extract_next(text.as_bytes()) {
            @if style.is_plain() { (inside(&part)) } @else { strong class=[tone(style)] { (inside(&part)) } }
        }
    }
}

/// What limits a result, which goes above its figures.
pub fn warnings(record: &Record) -> Markup {
    html! {
        @for warning in &record.warnings {
            p.warning { (flowing(&text::warnings(&record.invocation, std::slice::from_ref(warning)))) }
        }
    }
}

pub fn remarks(notes: &[String], help: &[String]) -> Markup {
    html! {
        @for note in notes { p.remark { span { "note" } span { (plain(note)) } } }
        @for help in help { p.remark { span.good { "help" } span { (plain(help)) } } }
    }
}
