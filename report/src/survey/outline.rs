//! A whole survey at once, for a report that the reader explores.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use advisor_results::Invocation;
use advisor_results::survey::{Frame, ScopeKind, Survey};
use anyhow::Result;
use serde::Serialize;

use super::options::{Options, View};
use super::selection::{Item, Selection};
use super::{advice, rows, summary, table, threads};
use crate::text::{printable, seconds, short_path};

/// A bottom-up tree can have a row for every frame of every stack. A larger one is thinned.
const MOST_BOTTOM_UP_ROWS: usize = 50_000;
const THINNED_PERCENT: f64 = 0.05;
/// A qualified name loses its outer parts beyond this width.
const SHORT_NAME: usize = 34;

/// The texts have ANSI styles.
pub struct Outline {
    pub headline: String,
    pub advice: String,
    pub threads: String,
    pub summary: String,
    pub figures: Figures,
}

/// `html/assets/figures.js` describes the same shape to the page.
#[derive(Serialize)]
pub struct Figures {
    entries: Vec<Entry>,
    pub tables: Vec<Table>,
    files: Vec<File>,
}

/// A function, a loop or whatever else has rows.
#[derive(Serialize)]
struct Entry {
    name: String,
    short_name: String,
    note: String,
    origin: String,
    kind: &'static str,
    /// An index into the files.
    file: Option<usize>,
    line: u32,
    end_line: u32,
}

#[derive(Serialize)]
pub struct Table {
    pub title: &'static str,
    /// What the table leaves out.
    caveat: String,
    /// Parents before their children.
    rows: Vec<Row>,
}

/// Depth, entry, total and own percentage, total time, and whether it is hot.
#[derive(Serialize)]
struct Row(usize, usize, f32, f32, String, bool);

#[derive(Serialize)]
struct File {
    name: String,
    lines: Vec<Line>,
}

/// Number, text, and total and own percentage.
#[derive(Serialize)]
struct Line(u32, Option<String>, f32, f32);

pub fn outline(invocation: &Invocation, survey: &Survey, options: &Options) -> Result<Outline> {
    let selection = Selection::new(survey, options)?;
    Ok(Outline {
        headline: summary::headline(&selection),
        advice: advice::text(invocation, &selection),
        threads: threads::text(&selection),
        summary: summary::text(&selection),
        figures: figures(invocation, &selection),
    })
}

fn figures(invocation: &Invocation, selection: &Selection) -> Figures {
    let views = [
        (View::TopDown, "Top-down"),
        (View::BottomUp, "Bottom-up"),
        (View::Loops, "Loops"),
        (View::Functions, "Functions"),
        (View::Modules, "Modules"),
    ];
    let percent = |cpu_s| selection.percent(cpu_s) as f32;
    let (mut items, mut indices) = (Vec::new(), HashMap::new());
    let tables = views.map(|(view, title)| {
        let (mut rows, mut caveat) = (rows::of_view(selection, view), String::new());
        if view == View::BottomUp && rows.len() > MOST_BOTTOM_UP_ROWS {
            rows.retain(|row| {
                row.continues.len() <= 1 || selection.percent(row.total_s) >= THINNED_PERCENT
            });
            caveat = format!("Callers with under {THINNED_PERCENT}% of the time are left out.");
        }
        let rows = rows.iter().map(|row| {
            let entry = *indices.entry(row.item).or_insert_with(|| {
                items.push(row.item);
                items.len() - 1
            });
            let scope = selection.label(row.item).scope;
            let is_hot = scope.is_some_and(|scope| selection.is_hot(scope, row.total_s));
            let (total, own) = (percent(row.total_s), percent(row.self_s));
            Row(row.continues.len(), entry, total, own, seconds(row.total_s), is_hot)
        });
        Table { title, caveat, rows: rows.collect() }
    });
    let paths: Vec<_> = selection.survey.sources.keys().map(String::as_str).collect();
    let entries = items.into_iter().map(|item| entry(selection, item, &paths)).collect();
    let times = line_times(selection);
    let file = |(path, stored): (&String, &BTreeMap<u32, String>)| {
        let timed = times.range((path.as_str(), 0)..=(path.as_str(), u32::MAX));
        let numbers: BTreeSet<_> =
            timed.map(|(place, _)| place.1).chain(stored.keys().copied()).collect();
        let line = |number| {
            let [total_s, self_s] =
                times.get(&(path.as_str(), number)).copied().unwrap_or_default();
            let text = stored.get(&number).map(|text| printable(&text.replace('\t', "    ")));
            Line(number, text, percent(total_s), percent(self_s))
        };
        File {
            name: printable(short_path(invocation, path)),
            lines: numbers.into_iter().map(line).collect(),
        }
    };
    Figures {
        entries,
        tables: tables.into(),
        files: selection.survey.sources.iter().map(file).collect(),
    }
}

/// `paths` are in order.
fn entry(selection: &Selection, item: Item, paths: &[&str]) -> Entry {
    let label = selection.label(item);
    Entry {
        name: printable(&label.name),
        short_name: match label.scope {
            Some(scope) if scope.function.contains("::") && !label.is_loop() => {
                table::shortened(&label.name, SHORT_NAME)
            }
            _ => printable(&label.name),
        },
        note: label.scope.map(table::note_with_cores).unwrap_or_default(),
        origin: printable(&label.origin()),
        kind: match label.scope.map(|scope| scope.kind) {
            Some(ScopeKind::MachineLoop) => "machine-loop",
            Some(kind) if kind.is_loop() => "loop",
            Some(ScopeKind::Function) => "function",
            _ => "other",
        },
        file: label.file().and_then(|file| paths.binary_search(&file).ok()),
        line: label.line,
        end_line: label.scope.map_or(0, |scope| scope.end_line).max(label.line),
    }
}

/// The total and own time of each line. Recursion counts once.
fn line_times<'a>(selection: &Selection<'a>) -> BTreeMap<(&'a str, u32), [f64; 2]> {
    let place = |frame: &Frame| {
        let file = selection.survey.scope(frame.scope).file.as_deref()?;
        (frame.line != 0).then_some((file, frame.line))
    };
    let mut times: BTreeMap<_, [f64; 2]> = BTreeMap::new();
    for path in &selection.paths {
        for line in path.frames.iter().filter_map(place).collect::<BTreeSet<_>>() {
            times.entry(line).or_default()[0] += path.cpu_s;
        }
        if let Some(running) = path.frames.last().and_then(place) {
            times.entry(running).or_default()[1] += path.cpu_s;
        }
    }
    times
}
