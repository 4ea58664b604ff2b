//! Intel's names, each with Advisor's.

pub const ACTIONS: &[&str] =
    &["collect", "c", "report", "R", "finalize", "collect-list", "report-list", "knob-list"];
pub const WITHOUT_VALUE: &[&str] = &["finalize", "collect-list", "report-list", "knob-list"];

/// Options whose values are spelled differently.
const CONVERTED: &[&str] = &["select", "group-by", "threading-model", "knob", "k"];

/// Options that only have another name. Those with the same name need no entry.
pub const RENAMED: &[(&str, &str)] = &[
    ("user-data-dir", "project-dir"),
    ("r", "result-dir"),
    ("report-output", "output"),
    ("o", "output"),
    ("cumulative-threshold-percent", "cumulative-threshold"),
    ("loop-call-count-limit", "instance-limit"),
    ("target-pid", "pid"),
];

pub const ANALYSES: &[(&str, &str)] = &[
    ("survey", "survey"),
    ("hotspots", "survey"),
    ("suitability", "suitability"),
    ("dependencies", "dependencies"),
    ("correctness", "dependencies"),
    ("concurrency", "waits"),
    ("lockswaits", "waits"),
    ("locksandwaits", "waits"),
];

pub const REPORTS: &[(&str, &str)] = &[
    ("survey", "report --kind=survey"),
    ("top-down", "report --kind=survey --view=top-down"),
    ("hotspots", "report --kind=survey --view=functions"),
    ("summary", "report --kind=survey --view=summary"),
    ("suitability", "report --kind=suitability"),
    ("dependencies", "report --kind=dependencies"),
    ("correctness", "report --kind=dependencies"),
    ("annotations", "report --annotations"),
];

pub const GROUPS: &[(&str, &str)] =
    &[("function", "functions"), ("module", "modules"), ("thread", "threads")];
pub const MODELS: &[(&str, &str)] = &[("openmp", "openmp"), ("tbb", "tbb"), ("rayon", "rayon")];
pub const KNOBS: &str = "sampling-interval=MS  advisor survey --interval=MS\n";

pub fn is_intels(option: &str) -> bool {
    ACTIONS.contains(&option)
        || CONVERTED.contains(&option)
        || RENAMED.iter().any(|(name, _)| *name == option)
}

pub fn listing(table: &[(&str, &str)]) -> String {
    table.iter().map(|(name, command)| format!("{name:15}advisor {command}\n")).collect()
}
