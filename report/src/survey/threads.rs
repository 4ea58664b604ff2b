//! The threads view.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::selection::Selection;
use super::summary::blocked_s;
use crate::formats;
use crate::text::{BOLD, printable, seconds};

#[derive(Serialize)]
pub(super) struct Row<'a> {
    pid: i32,
    tid: i32,
    program: &'a str,
    name: &'a str,
    total_s: f64,
    total_percent: f64,
    blocked_s: Option<f64>,
}

/// The busiest process first, and within each its busiest thread.
pub(super) fn rows<'a>(selection: &Selection<'a>) -> Vec<Row<'a>> {
    let survey = selection.survey;
    let mut totals = vec![0.0; survey.threads.len()];
    selection.paths.iter().for_each(|path| totals[path.thread.0] += path.cpu_s);
    let knows_blocked = blocked_s(survey).is_some();
    let mut processes: BTreeMap<_, f64> = BTreeMap::new();
    let mut rows = Vec::new();
    for (thread, total_s) in survey.threads.iter().zip(totals) {
        *processes.entry((thread.pid, thread.program.as_str())).or_default() += total_s;
        let was_seen = total_s > 0.0 || thread.blocked_s >= survey.quality.interval_s;
        let is_notable =
            selection.percent(total_s.max(thread.blocked_s)) >= selection.options.threshold;
        if selection.has_thread(thread) && was_seen && is_notable {
            rows.push(Row {
                pid: thread.pid,
                tid: thread.tid,
                program: &thread.program,
                name: &thread.name,
                total_s,
                total_percent: selection.percent(total_s),
                blocked_s: knows_blocked.then_some(thread.blocked_s),
            });
        }
    }
    rows.sort_by(|a, b| {
        let (first, second) = ((a.pid, a.program), (b.pid, b.program));
        processes[&second]
            .total_cmp(&processes[&first])
            .then(first.cmp(&second))
            .then(b.total_s.total_cmp(&a.total_s))
    });
    rows
}

pub(super) fn text(selection: &Selection) -> String {
    let mut text = format!("{BOLD} Total  CPU time   Blocked  Process and thread{BOLD:#}\n");
    for process in rows(selection).chunk_by(|a, b| (a.pid, a.program) == (b.pid, b.program)) {
        let line = |rows: &[Row], name: String| {
            let total_s = rows.iter().map(|row| row.total_s).sum();
            let blocked = rows
                .iter()
                .map(|row| row.blocked_s)
                .sum::<Option<f64>>()
                .map_or("?".to_owned(), seconds);
            format!(
                "{:5.1}%  {:>8}  {blocked:>8}  {}\n",
                selection.percent(total_s),
                seconds(total_s),
                printable(&name)
            )
        };
        let Row { program, pid, .. } = process[0];
        if pid == 0 {
            text += &line(process, program.to_owned());
            continue;
        }
        text += &line(process, format!("process {program} ({pid})"));
        for (index, row) in process.iter().enumerate() {
            let branch = if index + 1 == process.len() { "└─" } else { "├─" };
            text +=
                &line(std::slice::from_ref(row), format!("{branch} {} ({})", row.name, row.tid));
        }
    }
    text
}

pub(super) fn csv(selection: &Selection) -> Result<String> {
    let header = ["pid", "tid", "program", "name", "total_s", "total_percent", "blocked_s"];
    let cells = |row: Row| {
        vec![
            row.pid.to_string(),
            row.tid.to_string(),
            row.program.to_owned(),
            row.name.to_owned(),
            format!("{:.6}", row.total_s),
            format!("{:.2}", row.total_percent),
            row.blocked_s.map(|blocked_s| format!("{blocked_s:.6}")).unwrap_or_default(),
        ]
    };
    formats::csv(&header, rows(selection).into_iter().map(cells))
}
