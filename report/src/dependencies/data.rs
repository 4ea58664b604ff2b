//! Dependences as JSON and as CSV.

use advisor_results::Record;
use advisor_results::dependencies::{Access, Dependencies, Problem, Site};
use anyhow::Result;
use serde_json::{Value, json};

use super::{Options, name_of, remedies};
use crate::formats;

pub fn json(record: &Record, found: &Dependencies, options: &Options) -> Result<String> {
    formats::json(record, json!({ "sites": sites_json(&found.sites, options) }))
}

pub(crate) fn sites_json(sites: &[Site], options: &Options) -> Value {
    let access = |Access { place, stack, .. }: &Access| {
        let mut value = json!({ "file": place.file, "line": place.line });
        if options.shows_stacks {
            let calls = stack.iter().map(|call| {
                let place = call.place.as_ref();
                json!({ "function": call.function, "file": place.map(|at| &at.file), "line": place.map(|at| at.line) })
            });
            value["stack"] = calls.collect();
        }
        value
    };
    let problem = |site: &Site, problem: &Problem| {
        json!({
            "kind": problem.kind,
            "variable": problem.variable,
            "site_variable": problem.site_variable,
            "path": problem.full_name(),
            "remedy": problem.cure.remedy(),
            "help": remedies::help(problem, site.language),
            "source": access(&problem.source),
            "sink": access(&problem.sink),
            "count": problem.count,
            "distance": problem.distance,
            "example": problem.example,
            "allocated_at": problem.allocated_at,
            "accepted": options.accepts(site, problem),
        })
    };
    let site = |site: &Site| {
        json!({
            "name": site.name,
            "file": site.file,
            "line": site.line,
            "directive": site.directive,
            "verdict": site.verdict,
            "instances": site.instances,
            "tasks": site.tasks,
            "problems": site.problems.iter().map(|found| problem(site, found)).collect::<Value>(),
            "unobserved": site.unobserved,
            "never_ran": site.never_ran,
            "truncated": site.truncated,
        })
    };
    sites.iter().map(site).collect()
}

/// One row for each problem, and one for each site that has none.
pub fn csv(found: &Dependencies) -> Result<String> {
    let header = [
        "site",
        "file",
        "line",
        "verdict",
        "kind",
        "variable",
        "remedy",
        "source_file",
        "source_line",
        "sink_file",
        "sink_line",
        "count",
    ];
    let mut rows = Vec::new();
    for site in &found.sites {
        let start =
            [site.name.clone(), site.file.clone(), site.line.to_string(), name_of(site.verdict)];
        let cells = site.problems.iter().map(
            |Problem { kind, variable, cure, source, sink, count, .. }| {
                let (from, to) = (&source.place, &sink.place);
                [
                    name_of(kind),
                    variable.clone(),
                    name_of(cure.remedy()),
                    from.file.clone(),
                    from.line.to_string(),
                    to.file.clone(),
                    to.line.to_string(),
                    count.to_string(),
                ]
            },
        );
        let cells = cells.chain(site.problems.is_empty().then(Default::default));
        rows.extend(cells.map(|cells| [&start[..], &cells].concat()));
    }
    formats::csv(&header, rows)
}
