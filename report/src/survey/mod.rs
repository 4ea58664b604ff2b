//! The reports of a survey.

mod advice;
mod comparison;
mod json;
mod options;
mod outline;
mod pprof;
mod rows;
mod selection;
mod source;
mod summary;
mod table;
mod threads;
mod tree;

use std::collections::BTreeMap;

use advisor_results::Record;
use advisor_results::survey::Survey;
use anyhow::Result;

use crate::text::{printable, warnings};
use selection::Selection;

pub use comparison::Comparison;
pub use options::{Options, View};
pub use outline::{Figures, outline};
pub use pprof::pprof;

pub fn text(record: &Record, survey: &Survey, options: &Options) -> Result<String> {
    let selection = Selection::new(survey, options)?;
    let invocation = &record.invocation;
    let body = match options.view {
        _ if selection.paths.is_empty() && options.view != View::Threads => String::new(),
        View::Threads => threads::text(&selection),
        View::Source => source::text(invocation, &selection),
        View::Summary => summary::text(&selection),
        view => table::text(&selection, &rows::for_reading(&selection, view), view),
    };
    let has_advice = matches!(options.view, View::TopDown | View::Loops | View::Summary);
    let advice = if has_advice { advice::text(invocation, &selection) } else { String::new() };
    let parts =
        [summary::headline(&selection), body, advice, warnings(invocation, &record.warnings)];
    Ok(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n"))
}

pub fn json(record: &Record, survey: &Survey, options: &Options) -> Result<String> {
    json::report(record, &Selection::new(survey, options)?)
}

pub fn csv(survey: &Survey, options: &Options) -> Result<String> {
    let selection = Selection::new(survey, options)?;
    match options.view {
        View::Threads => threads::csv(&selection),
        View::Source => source::csv(&selection),
        view => table::csv(&selection, &rows::of_view(&selection, view)),
    }
}

/// One line for each stack, with its CPU time in sampling intervals.
pub fn folded(survey: &Survey, options: &Options) -> Result<String> {
    let selection = Selection::new(survey, options)?;
    let mut stacks: BTreeMap<String, f64> = BTreeMap::new();
    for path in &selection.paths {
        let items =
            selection.top_down_items(path).into_iter().take(options.depth.unwrap_or(usize::MAX));
        let names =
            items.map(|item| printable(&selection.label(item).distinct_name()).replace(';', ","));
        *stacks.entry(names.collect::<Vec<_>>().join(";")).or_default() += path.cpu_s;
    }
    let line = |(stack, cpu_s): (String, f64)| {
        format!("{stack} {}\n", (cpu_s / survey.quality.interval_s).round().max(1.0))
    };
    Ok(stacks.into_iter().map(line).collect())
}
