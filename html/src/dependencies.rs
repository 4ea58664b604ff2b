//! Each site's verdict and source, with an arrow from the source of each dependence to its sink.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use advisor_report::dependencies::Options;
use advisor_report::dependencies::words::{self, Finding, Words};
use advisor_report::text::{printable, short_path};
use advisor_results::dependencies::{Access, Dependencies, Problem, ProblemKind};
use advisor_results::{Record, Warning};
use maud::{Markup, html};

use crate::{Section, prose, verdicts};

const HUES: usize = 5;
/// Arrows take turns in this many lanes.
const LANES: usize = 8;
/// Further sites start folded to their headlines.
const MOST_UNFOLDED: usize = 3;
const KINDS: [(ProblemKind, &str, &str); 3] = [
    (ProblemKind::Raw, "raw", "read after write: a task reads what an earlier one wrote"),
    (ProblemKind::War, "war", "write after read: a task overwrites what an earlier one read"),
    (ProblemKind::Waw, "waw", "write after write: a task overwrites what an earlier one wrote"),
];

pub fn dependencies(record: &Record, found: &Dependencies, options: &Options) -> Section {
    let sites = verdicts::WORST_FIRST
        .into_iter()
        .flat_map(|verdict| found.sites.iter().filter(move |site| site.verdict == verdict));
    let body = html! {
        (prose::warnings(record))
        @if found.sites.len() > 1 { (verdicts::filter(&found.sites)) }
        @for (index, site) in sites.enumerate() {
            @let words = Words { invocation: &record.invocation, site, options };
            (self::site(&words, index < MOST_UNFOLDED))
        }
        @if let Some(caveat) = words::caveat(found) { p { (caveat) } }
    };
    Section::new(record, body)
}

pub(crate) fn site(words: &Words, is_open: bool) -> Markup {
    let (site, findings) = (words.site, words.findings());
    html! {
        details.site data-verdict=(verdicts::key(site.verdict)) open[is_open] {
            summary { h2 { (verdicts::name(site.verdict)) ": " (prose::plain(&words.headline())) } }
            @if let Some(statistics) = words.statistics() { p.muted { (statistics) } }
            (listing(words, &findings))
            @for (index, finding) in findings.iter().enumerate() {
                h3 { (badge(index)) " " (prose::plain(&finding.title)) }
                (prose::remarks(&finding.notes, std::slice::from_ref(&finding.help)))
                (stacks(words, finding.problem))
            }
            (legend(&site.problems))
            (gaps(words, words::UNOBSERVED, &site.unobserved))
            (gaps(words, words::NEVER_RAN, &site.never_ran))
            @if let Some(command) = words.inner_loops_command() {
                p { (words::INNER_LOOPS) }
                (prose::block(&command))
            }
        }
    }
}

fn legend(problems: &[Problem]) -> Markup {
    let occurs = |kind| problems.iter().any(|problem| problem.kind == kind);
    html! {
        ul.legend {
            @for (kind, name, meaning) in KINDS {
                @if occurs(kind) { li { strong { (name) } " is " (meaning) } }
            }
        }
    }
}

fn badge(index: usize) -> Markup {
    html! { span class={ "badge hue-" (index % HUES) } { (index + 1) } }
}

/// The site's own file comes first.
type LineKey<'a> = (bool, &'a str, u32);
/// Each with the index of its finding.
type Labels = Vec<(usize, &'static str)>;

fn listing<'a>(words: &Words<'a>, findings: &[Finding<'a>]) -> Markup {
    let site = words.site;
    let key = |access: &'a Access| -> LineKey<'a> {
        (access.place.file != site.file, &access.place.file, access.place.line)
    };
    let own =
        site.lines.iter().map(|(&line, text)| ((false, &*site.file, line), (&**text, Vec::new())));
    let mut lines: BTreeMap<LineKey, (&str, Labels)> = own.collect();
    let mut arrows = Vec::new();
    for (index, finding) in findings.iter().enumerate() {
        for problem in finding.problems {
            let (at_source, at_sink) = words::labels(problem);
            let has_source = !at_source.is_empty();
            let is_apart = has_source && problem.source.place != problem.sink.place;
            let source = is_apart.then_some((&problem.source, at_source));
            for (access, label) in source.into_iter().chain([(&problem.sink, at_sink)]) {
                let (_, labels) = lines.entry(key(access)).or_insert((&access.text, Vec::new()));
                // One label for each variable keeps a line readable.
                if labels.last().is_none_or(|last| last.0 != index) {
                    labels.push((index, label));
                }
            }
            let arrow = (index, key(&problem.source), key(&problem.sink));
            if has_source && !arrows.contains(&arrow) {
                arrows.push(arrow);
            }
        }
    }
    let (mut rows, mut row_of, mut previous) = (Vec::new(), BTreeMap::new(), None);
    for (&(is_other, file, line), (text, labels)) in &lines {
        match previous.replace((file, line)) {
            Some(above) if above == (file, line.wrapping_sub(1)) => {}
            Some((above, _)) if above == file => rows.push(html! { .line { span { "⋮" } } }),
            _ => rows.push(
                html! { .line.muted { span {} (printable(short_path(words.invocation, file))) } },
            ),
        }
        row_of.insert((is_other, file, line), rows.len());
        rows.push(html! {
            .line.marked[!labels.is_empty()] {
                span { (line) }
                div {
                    code { (printable(&text.replace('\t', "    "))) }
                    @for (index, label) in labels { " " em { (badge(*index)) " " (label) } }
                }
            }
        });
    }
    html! {
        @if !rows.is_empty() {
            .drawn style={ "--lanes: " (arrows.len().min(LANES)) } {
                @for (index, row) in rows.iter().enumerate() {
                    div style={ "grid-area: " (index + 1) " / 2" } { (row) }
                }
                @for (lane, (index, source, sink)) in arrows.iter().enumerate() {
                    (arrow(*index, lane % LANES, row_of[source], row_of[sink]))
                }
            }
        }
    }
}

/// It spans rows of the listing's grid, so it keeps to its lines when they are folded.
fn arrow(finding: usize, lane: usize, from_row: usize, to_row: usize) -> Markup {
    let direction = match to_row.cmp(&from_row) {
        Ordering::Less => "up",
        Ordering::Equal => "within",
        Ordering::Greater => "down",
    };
    let (top, bottom) = (from_row.min(to_row) + 1, from_row.max(to_row) + 1);
    html! {
        div class={ "arrow " (direction) " hue-" (finding % HUES) }
            style={ "grid-row: " (top) " / " (bottom) "; --lane: " (lane) } { .head {} }
    }
}

fn stacks(words: &Words, problem: &Problem) -> Markup {
    let ends = [("source", &problem.source.stack), ("sink", &problem.sink.stack)];
    html! {
        @for (end, stack) in ends.into_iter().filter(|(_, stack)| stack.len() > 1) {
            details open[words.options.shows_stacks] {
                summary { "Stack of the " (end) }
                ol {
                    @for call in stack {
                        li {
                            code { (printable(&call.function)) }
                            @if let Some(at) = &call.place { " at " (words.place(&at.file, at.line)) }
                        }
                    }
                }
            }
        }
    }
}

fn gaps(words: &Words, title: &str, entries: &[Warning]) -> Markup {
    let place = |entry: &Warning| {
        words.place(entry.file.as_deref().unwrap_or_default(), entry.line.unwrap_or(0))
    };
    html! {
        @if !entries.is_empty() {
            h3.caution { (title) }
            ul { @for entry in entries { li { code { (place(entry)) } " " (prose::plain(&entry.message)) } } }
        }
    }
}
