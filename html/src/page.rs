//! The document around one result, or around all of a project's.

use advisor_report::text::{printable, program_command};
use advisor_results::Record;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::prose;

const STYLES: [&str; 3] = [
    include_str!("../assets/page.css"),
    include_str!("../assets/explorer.css"),
    include_str!("../assets/charts.css"),
];
/// Each comes after those that it imports.
const SCRIPTS: [&str; 13] = [
    include_str!("../assets/dom.js"),
    include_str!("../assets/figures.js"),
    include_str!("../assets/tree.js"),
    include_str!("../assets/grid.js"),
    include_str!("../assets/flame.js"),
    include_str!("../assets/listing.js"),
    include_str!("../assets/explorer.js"),
    include_str!("../assets/address.js"),
    include_str!("../assets/folds.js"),
    include_str!("../assets/patch.js"),
    include_str!("../assets/sites.js"),
    include_str!("../assets/what-ifs.js"),
    include_str!("../assets/main.js"),
];
/// Whatever a symbol or a source line holds, the page can fetch and send nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// The report of one result.
pub struct Section {
    kind: &'static str,
    command: String,
    body: Markup,
}

impl Section {
    pub(crate) fn new(record: &Record, body: Markup) -> Self {
        let command = program_command(&record.invocation);
        let body = html! {
            p.command {
                code { (command) }
                @if let Some(status) = record.program_exit.filter(|&status| status != 0) {
                    " " strong.caution { "exit status " (status) }
                }
            }
            (body)
        };
        Self { kind: record.findings.kind(), command, body }
    }

    /// For a report that has nothing to draw. `text` may have ANSI styles.
    pub fn of_text(kind: &'static str, text: &str) -> Self {
        Self { kind, command: String::new(), body: prose::block(text) }
    }

    pub fn into_page(self) -> String {
        let title = format!("Advisor {} {}", self.kind, self.command);
        document(&title, html! { span.kind { (self.kind) } }, html! { section { (self.body) } })
    }
}

/// A tab for each named result, with the last one open.
pub fn project(results: &[(String, Section)]) -> String {
    let is_open = |index: usize| index + 1 == results.len();
    let tabs = html! {
        nav aria-label="Results" {
            @for (index, (name, _)) in results.iter().enumerate() {
                button value=(printable(name)) aria-controls={ "result-" (index) } aria-pressed=(is_open(index)) { (printable(name)) }
            }
        }
    };
    let sections = html! {
        @for (index, (_, section)) in results.iter().enumerate() {
            section id={ "result-" (index) } hidden[!is_open(index)] { (section.body) }
        }
    };
    document("Advisor results", tabs, sections)
}

fn document(title: &str, navigation: Markup, sections: Markup) -> String {
    // As one module, the scripts need no imports.
    let lines = SCRIPTS.iter().flat_map(|script| script.split_inclusive('\n'));
    let script: String = lines.filter(|line| !line.starts_with("import ")).collect();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (title) }
                style { (PreEscaped(STYLES.concat())) }
                noscript { style { "section[hidden] { display: block !important } .scripted { display: none }" } }
            }
            body {
                header { h1 { "Advisor" } (navigation) button #theme .scripted { "Light or dark" } }
                main { (sections) }
                script type="module" { (PreEscaped(script)) }
            }
        }
    };
    page.into_string() + "\n"
}
