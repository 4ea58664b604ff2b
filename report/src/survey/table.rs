//! Rows as text and as CSV.

use advisor_results::survey::{Parallelism, Scope, ScopeKind, Threading};
use anyhow::Result;
use unicode_width::UnicodeWidthStr;

use super::options::View;
use super::rows::Row;
use super::selection::{Label, Selection, kind_of};
use crate::formats;
use crate::text::{BOLD, GOOD, WIDTH, printable, seconds};

const FIGURES_WIDTH: usize = 31;
const WIDEST_PLACE: usize = 24;
const NARROWEST_NAME: usize = 16;
/// Branches are drawn narrower rather than leave a name less room than this.
const COMFORTABLE_NAME: usize = 28;

pub(super) fn text(selection: &Selection, rows: &[Row], view: View) -> String {
    if rows.is_empty() {
        return "Nothing of this kind took enough time to be shown.\n".to_owned();
    }

    let labels: Vec<_> = rows.iter().map(|row| selection.label(row.item)).collect();
    let places: Vec<_> =
        labels.iter().map(|label| shortened(&label.origin(), WIDEST_PLACE)).collect();
    let has_cores = selection.has_threaded_loop && labels.iter().any(Label::is_loop);
    let cores_column = |text: &str| if has_cores { format!("{text:>6}  ") } else { String::new() };
    let room = WIDTH
        - FIGURES_WIDTH
        - cores_column("").len()
        - 1
        - places.iter().map(|place| place.width()).max().unwrap_or(0);
    let is_cramped = |(row, label): (&Row, &Label)| {
        let least_name = label.name.width().min(COMFORTABLE_NAME);
        branches(&row.continues, false).width()
            + least_name
            + label.scope.map_or(0, |scope| note(scope).width())
            > room
    };
    let is_narrow = rows.iter().zip(&labels).any(is_cramped);
    let names = rows.iter().zip(&labels).map(|(row, label)| {
        let branches =
            branches(&row.continues, is_narrow) + if row.follows_gap { "⋯ " } else { "" };
        let note = label.scope.map(note).unwrap_or_default();
        let room = room.saturating_sub(branches.width() + note.width()).max(NARROWEST_NAME);
        let name = match label.scope.filter(|scope| scope.kind.is_loop()) {
            Some(scope) => {
                format!("loop in {}", shortened(&scope.function, room - "loop in ".len()))
            }
            None => shortened(&label.name, room),
        };
        branches + &name + &note
    });
    let names: Vec<_> = names.collect();
    let (subject, place) = match view {
        View::Loops => ("Loop", "Source"),
        View::Functions => ("Function", "Source"),
        View::Modules => ("Module", ""),
        View::BottomUp => ("Function or loop, then its callers", "Source"),
        _ => ("Function or loop", "Source"),
    };
    let width =
        names.iter().map(|name| name.width()).max().unwrap_or(0).min(room).max(subject.len());
    let header =
        format!(" Total    Self  CPU time  Hot  {}{subject:width$} {place}", cores_column("Cores"));
    let mut text = format!("{BOLD}{}{BOLD:#}\n", header.trim_end());
    for (((row, label), name), place) in rows.iter().zip(&labels).zip(names).zip(places) {
        let is_hot = label.scope.is_some_and(|scope| selection.is_hot(scope, row.total_s));
        let mark = if is_hot { format!("{GOOD}✓{GOOD:#}") } else { " ".to_owned() };
        let (total, own) = (selection.percent(row.total_s), selection.percent(row.self_s));
        let padding = " ".repeat(width.saturating_sub(name.width()));
        let line = format!(
            "{total:5.1}%  {own:5.1}%  {:>8}   {mark}   {}{name}{padding} {place}",
            seconds(row.total_s),
            cores_column(
                &label.scope.and_then(|scope| scope.parallelism).map(cores).unwrap_or_default()
            )
        );
        text += line.trim_end();
        text.push('\n');
    }
    if labels
        .iter()
        .filter_map(|label| label.scope)
        .any(|scope| scope.kind == ScopeKind::MachineLoop)
    {
        text += "* marks a loop that was found in machine code, not in the source.\n";
    }
    let parallelisms = labels.iter().filter_map(|label| label.scope?.parallelism);
    if parallelisms.map(|found| found.threading).any(|it| it == Threading::AroundParallel) {
        text +=
            "Cores in brackets: one thread runs the loop, and starts parallel work within it.\n";
    }
    if rows.iter().any(|row| row.follows_gap) {
        text +=
            "⋯ stands for functions that only pass the time on; --threshold 0 shows every row.\n";
    }
    text
}

fn branches(continues: &[bool], is_narrow: bool) -> String {
    let [through, past, fork, end] = if is_narrow {
        ["│", " ", "├ ", "└ "]
    } else {
        ["│  ", "   ", "├─ ", "└─ "]
    };
    let Some((&more, above)) = continues.split_last() else { return String::new() };
    let above = above.iter().map(|&more| if more { through } else { past });
    above.chain([if more { fork } else { end }]).collect()
}

fn cores(Parallelism { threading, cores }: Parallelism) -> String {
    match threading {
        Threading::Serial => "serial".to_owned(),
        Threading::Parallel => format!("{cores:.1}"),
        Threading::AroundParallel => format!("({cores:.1})"),
    }
}

/// As [`note`], for a table that has no column of cores.
pub(super) fn note_with_cores(scope: &Scope) -> String {
    note(scope)
        + &match scope.parallelism {
            Some(Parallelism { threading: Threading::Parallel, cores }) => {
                format!(" (parallel, {cores:.1} cores)")
            }
            Some(Parallelism { threading: Threading::AroundParallel, cores }) => {
                format!(" (around parallel work, {cores:.1} cores)")
            }
            _ => String::new(),
        }
}

/// What is said after a loop's name.
pub(super) fn note(scope: &Scope) -> String {
    let origin = if scope.kind == ScopeKind::MachineLoop { "*" } else { "" };
    match scope.vector_bits {
        None => origin.to_owned(),
        Some(0) => format!("{origin} (scalar)"),
        Some(bits) => format!("{origin} (vector {bits}-bit)"),
    }
}

/// The end of `text`, which is the telling part of a path or a qualified name.
pub(super) fn shortened(text: &str, width: usize) -> String {
    let text = printable(text);
    if text.width() <= width {
        return text;
    }
    let mut unqualified = text.match_indices("::").map(|(at, _)| &text[at + 2..]);
    if let Some(tail) = unqualified.find(|tail| {
        tail.width() <= width && tail.matches('<').count() >= tail.matches('>').count()
    }) {
        return tail.to_owned();
    }
    let mut tails = text.char_indices().map(|(start, _)| &text[start..]);
    format!("…{}", tails.find(|tail| tail.width() < width).unwrap_or_default())
}

pub(super) fn csv(selection: &Selection, rows: &[Row]) -> Result<String> {
    let header = [
        "depth",
        "kind",
        "name",
        "file",
        "line",
        "column",
        "module",
        "self_s",
        "total_s",
        "total_percent",
        "hot",
        "vector_bits",
        "threading",
        "cores",
    ];
    let number = |value: Option<u32>| value.map(|value| value.to_string()).unwrap_or_default();
    let cells = |row: &Row| {
        let label = selection.label(row.item);
        let parallelism = label.scope.and_then(|scope| scope.parallelism);
        vec![
            row.continues.len().to_string(),
            kind_of(row.item, &label).to_owned(),
            label.name.clone(),
            label.file().unwrap_or_default().to_owned(),
            number(Some(label.line).filter(|&line| line != 0)),
            number(label.scope.map(|scope| scope.column).filter(|&column| column != 0)),
            label.scope.map(|scope| scope.module.clone()).unwrap_or_default(),
            format!("{:.6}", row.self_s),
            format!("{:.6}", row.total_s),
            format!("{:.2}", selection.percent(row.total_s)),
            label.scope.is_some_and(|scope| selection.is_hot(scope, row.total_s)).to_string(),
            number(label.scope.and_then(|scope| scope.vector_bits)),
            parallelism
                .and_then(|found| {
                    Some(serde_json::to_value(found.threading).ok()?.as_str()?.to_owned())
                })
                .unwrap_or_default(),
            parallelism.map(|found| format!("{:.2}", found.cores)).unwrap_or_default(),
        ]
    };
    formats::csv(&header, rows.iter().map(cells))
}
