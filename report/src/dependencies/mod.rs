//! Reports of `advisor dependencies`.

mod data;
mod diagnostics;
mod remedies;
mod text;
pub mod words;

use advisor_results::dependencies::{Dependencies, Problem, Site, Verdict};

pub(crate) use data::sites_json;
pub use data::{csv, json};
pub use diagnostics::{sarif, warning_lines};
pub use text::{text, verdict_name};

/// What can be chosen at report time.
#[derive(Debug, Default)]
pub struct Options<'a> {
    /// Known problems, each as `VARIABLE` or `SITE:VARIABLE`.
    pub accepted: &'a [String],
    pub shows_stacks: bool,
}

impl Options<'_> {
    fn accepts(&self, site: &Site, problem: &Problem) -> bool {
        let names = [&problem.variable, &problem.site_variable];
        self.accepted.iter().any(|given| {
            names.iter().any(|&name| given == name || *given == format!("{}:{name}", site.name))
        })
    }

    /// Whether there are sites, all were seen whole, and they have no problem but accepted ones.
    pub fn passes(&self, found: &Dependencies) -> bool {
        let passes = |site: &Site| {
            site.verdict != Verdict::NotRun
                && site.unobserved.is_empty()
                && site.problems.iter().all(|problem| self.accepts(site, problem))
        };
        !found.sites.is_empty() && found.sites.iter().all(passes)
    }
}

/// The name that JSON gives a kind, a verdict or a remedy.
pub(crate) fn name_of(value: impl serde::Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|name| name.as_str().map(str::to_owned))
        .unwrap_or_default()
}
