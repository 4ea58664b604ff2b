//! The source view: a loop's lines with their times, and its instructions.

use std::collections::{BTreeMap, BTreeSet};

use advisor_results::Invocation;
use advisor_results::survey::{Frame, Scope, ScopeId, ScopeKind};
use anyhow::Result;
use serde::Serialize;

use super::rows;
use super::selection::{Item, Label, Selection};
use super::table::note;
use crate::formats;
use crate::text::{BOLD, printable, short_path};

const MOST_LISTINGS: usize = 5;
/// In a long listing, lines with no time are shown only this near to one with some.
const CONTEXT_LINES: u32 = 2;
const LONGEST_WHOLE_LISTING: usize = 60;

/// A line of source, or an instruction.
#[derive(Serialize)]
pub(super) struct Line<'a> {
    file: Option<&'a str>,
    line: Option<u32>,
    address: Option<u64>,
    text: Option<&'a str>,
    self_s: f64,
    total_s: f64,
}

struct Listing<'a> {
    scope: &'a Scope,
    total_s: f64,
    lines: Vec<Line<'a>>,
    /// For the loop and those inside it.
    assembly: Vec<(&'a Scope, Vec<Line<'a>>)>,
}

/// The hottest loops, each with the loops written inside it; or without loops, functions.
fn listings<'a>(selection: &Selection<'a>) -> Vec<Listing<'a>> {
    let survey = selection.survey;
    let mut rows = rows::loops(selection);
    if rows.is_empty() {
        rows = rows::functions(selection);
    }
    let mut listings: Vec<Listing> = Vec::new();
    for row in rows {
        let Item::Scope(id) = row.item else { continue };
        let scope = survey.scope(id);
        let holds = |outer: &Scope| {
            scope.file.is_some()
                && outer.file == scope.file
                && (outer.line..=outer.end_line).contains(&scope.line)
        };
        let is_own = !matches!(scope.kind, ScopeKind::LibraryFunction | ScopeKind::Placeholder);
        let mut holder = listings.iter().position(|listing| holds(listing.scope));
        if holder.is_none() && is_own && listings.len() < MOST_LISTINGS {
            holder = Some(listings.len());
            listings.push(Listing {
                scope,
                total_s: row.total_s,
                lines: source_lines(selection, id),
                assembly: Vec::new(),
            });
        }
        if let Some(holder) =
            holder.filter(|_| selection.options.assembly && !scope.instructions.is_empty())
        {
            let lines = scope.instructions.iter().map(|instruction| Line {
                file: scope.file.as_deref(),
                line: None,
                address: Some(instruction.address),
                text: Some(&instruction.text),
                self_s: instruction.self_s,
                total_s: instruction.self_s,
            });
            listings[holder].assembly.push((scope, lines.collect()));
        }
    }
    listings
}

fn source_lines<'a>(selection: &Selection<'a>, id: ScopeId) -> Vec<Line<'a>> {
    let survey = selection.survey;
    let scope = survey.scope(id);
    let Some(file) = scope.file.as_deref() else { return Vec::new() };
    // The lines of a closure or an inner loop count as well.
    let is_inside = |frame: &&Frame| {
        let is_in_span = (scope.line..=scope.end_line).contains(&frame.line)
            && survey.scope(frame.scope).file == scope.file;
        frame.line != 0 && (frame.scope == id || is_in_span)
    };
    let mut times: BTreeMap<u32, (f64, f64)> = BTreeMap::new();
    for path in
        selection.paths.iter().filter(|path| path.frames.iter().any(|frame| frame.scope == id))
    {
        let from_scope = path.frames.iter().skip_while(|frame| frame.scope != id);
        for line in from_scope.filter(is_inside).map(|frame| frame.line).collect::<BTreeSet<_>>() {
            times.entry(line).or_default().1 += path.cpu_s;
        }
        if let Some(innermost) = path.frames.last().filter(is_inside) {
            times.entry(innermost.line).or_default().0 += path.cpu_s;
        }
    }
    let stored = survey
        .sources
        .get(file)
        .into_iter()
        .flat_map(|lines| lines.range(scope.line..=scope.end_line.max(scope.line)));
    let numbers: BTreeSet<u32> =
        stored.map(|(&line, _)| line).chain(times.keys().copied()).collect();
    let line = |number| {
        let (self_s, total_s) = times.get(&number).copied().unwrap_or_default();
        Line {
            file: Some(file),
            line: Some(number),
            address: None,
            text: survey.source_line(scope, number),
            self_s,
            total_s,
        }
    };
    numbers.into_iter().map(line).collect()
}

pub(super) fn lines<'a>(selection: &Selection<'a>) -> Vec<Line<'a>> {
    let all = |listing: Listing<'a>| {
        listing.lines.into_iter().chain(listing.assembly.into_iter().flat_map(|(_, lines)| lines))
    };
    listings(selection).into_iter().flat_map(all).collect()
}

pub(super) fn text(invocation: &Invocation, selection: &Selection) -> String {
    let percent = |cpu_s: f64| {
        if cpu_s > 0.0 { format!("{:.1}%", selection.percent(cpu_s)) } else { String::new() }
    };
    let title = |scope: &Scope| printable(&(Label::of(scope).name + &note(scope)));
    let mut parts = Vec::new();
    for Listing { scope, total_s, lines, assembly } in listings(selection) {
        let mut text =
            format!("{BOLD}{}{BOLD:#}: {} of the time\n", title(scope), percent(total_s));
        match &scope.file {
            Some(file) => {
                text += &format!(
                    "  --> {}:{}\n Total    Self\n",
                    printable(short_path(invocation, file)),
                    scope.line
                )
            }
            None => text += "It has no source lines. --assembly shows its instructions.\n",
        }
        let timed: BTreeSet<_> = lines
            .iter()
            .filter(|line| line.total_s > 0.0)
            .filter_map(|line| line.line)
            .chain([scope.line])
            .collect();
        let mut previous = None;
        for (number, line) in lines.iter().filter_map(|line| Some((line.line?, line))) {
            let nearby =
                number.saturating_sub(CONTEXT_LINES)..=number.saturating_add(CONTEXT_LINES);
            if lines.len() <= LONGEST_WHOLE_LISTING || timed.range(nearby).next().is_some() {
                if previous.replace(number).is_some_and(|previous| previous + 1 != number) {
                    text += &format!("{:>21}\n", "...");
                }
                let code =
                    printable(&line.text.unwrap_or("(source not available)").replace('\t', "    "));
                text += format!(
                    "{:>6}  {:>6}  {number:>5} | {code}",
                    percent(line.total_s),
                    percent(line.self_s)
                )
                .trim_end();
                text.push('\n');
            }
        }
        for (scope, lines) in assembly {
            text += &format!("\n{} at {}\n", title(scope), printable(&Label::of(scope).origin()));
            for Line { address, text: code, self_s, .. } in lines {
                text += &format!(
                    "{:>14}  {:>8x}  {}\n",
                    percent(self_s),
                    address.unwrap_or(0),
                    printable(code.unwrap_or_default())
                );
            }
        }
        parts.push(text);
    }
    parts.join("\n")
}

pub(super) fn csv(selection: &Selection) -> Result<String> {
    let cells = |line: Line| {
        vec![
            line.file.unwrap_or_default().to_owned(),
            line.line.map(|number| number.to_string()).unwrap_or_default(),
            line.address.map(|address| format!("{address:#x}")).unwrap_or_default(),
            line.text.unwrap_or_default().to_owned(),
            format!("{:.6}", line.self_s),
            format!("{:.6}", line.total_s),
        ]
    };
    formats::csv(
        &["file", "line", "address", "text", "self_s", "total_s"],
        lines(selection).into_iter().map(cells),
    )
}
