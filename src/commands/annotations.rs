//! `advisor report --annotations`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use advisor_report::annotations::Report;
use advisor_results::Warning;
use anyhow::{Context, Result};

use crate::options::{Common, Format, Target};

/// The annotations under the search folders, or else under the working folder.
pub fn render(common: &Common) -> Result<String> {
    let here = [PathBuf::from(".")];
    let given = if common.search_dirs.is_empty() { &here } else { &common.search_dirs[..] };
    let full_path = |dir: &PathBuf| {
        dir.canonicalize().with_context(|| format!("cannot read {}", dir.display()))
    };
    let roots: BTreeSet<_> = given.iter().map(full_path).collect::<Result<_>>()?;
    let outermost =
        roots.iter().filter(|root| !root.ancestors().skip(1).any(|above| roots.contains(above)));
    let (mut annotations, mut warnings) = (Vec::new(), Vec::new());
    for entry in outermost.flat_map(|root| crate::tree::entries(root)) {
        let found = match entry {
            Ok(entry) if !entry.path().is_file() => continue,
            Ok(entry) => advisor_source::annotations_in(entry.path())
                .with_context(|| entry.path().display().to_string()),
            Err(error) => Err(error.into()),
        };
        match found {
            Ok(found) => annotations.extend(found),
            Err(error) => {
                warnings.push(Warning::new("not-searched", format!("not searched: {error:#}")))
            }
        }
    }
    let invocation = Target { build: None, command: Vec::new() }.invocation();
    let report = Report { invocation: &invocation, annotations: &annotations, warnings: &warnings };
    match common.format {
        Format::Text => Ok(report.text()),
        Format::Json => report.json(),
        Format::Csv => report.csv(),
        Format::Html => {
            Ok(advisor_html::Section::of_text("annotations", &report.text()).into_page())
        }
        other => Err(other.unsupported_by("annotations")),
    }
}
