//! Reports of `advisor verify`.

mod data;
mod text;

use advisor_results::dependencies::{Dependencies, Site};
use advisor_results::verify::{Change, Verdict, Verification};
use advisor_results::{Record, Warning};
use anstyle::Style;
use anyhow::{Result, ensure};

use crate::advise::patch::{comparisons, failed};
use crate::dependencies::words::Words;
use crate::dependencies::{Options, name_of};
use crate::suitability::times;
use crate::text::{BAD, CAUTION, GOOD, counted, next_command, printable, seconds, short_path};

pub const UNCHECKED: &str = "Not checked:";
pub const WHY_NOT_FASTER: &str = "Where the time goes with the change";

pub struct Report<'a> {
    pub record: &'a Record,
    pub found: &'a Verification,
    pub options: Options<'a>,
}

impl<'a> Report<'a> {
    pub fn new(record: &'a Record, found: &'a Verification) -> Result<Self> {
        ensure!(
            found.waits.as_ref().is_none_or(|waits| waits.is_consistent()),
            "the result is damaged; collect it again"
        );
        Ok(Self { record, found, options: Options::default() })
    }

    pub fn verdict_name(&self) -> String {
        name_of(self.found.verdict())
    }

    pub fn style(&self) -> Style {
        match self.found.verdict() {
            Verdict::Racy | Verdict::Different => BAD,
            Verdict::Unknown | Verdict::Slower => CAUTION,
            Verdict::Good => GOOD,
        }
    }

    pub fn words(&self, site: &'a Site) -> Words<'_> {
        Words { invocation: &self.record.invocation, site, options: &self.options }
    }

    pub fn place(&self, file: &str, line: u32) -> String {
        printable(&format!("{}:{line}", short_path(&self.record.invocation, file)))
    }

    fn gain(&self) -> Option<String> {
        Some(format!(
            "{} as fast on {}",
            times(self.found.measured_speedup()?),
            counted(self.found.threads.into(), "thread")
        ))
    }

    /// What follows the verdict's name.
    pub fn headline(&self) -> String {
        let (found, gain) = (self.found, self.gain().unwrap_or_default());
        match (found.verdict(), &found.failure) {
            (Verdict::Racy, _) => {
                let mut racy = self.racy_sites();
                let first = racy.next().map(|site| self.words(site).headline()).unwrap_or_default();
                let others = match racy.count() as u64 {
                    0 => String::new(),
                    count => format!(", and there is a race at {}", counted(count, "more site")),
                };
                first + &others
            }
            (_, Some(failure)) => format!("the change alters the result: {}", failed(failure)),
            (Verdict::Unknown, _) if found.evidence.is_none() => {
                "the two sides could not be compared".into()
            }
            (Verdict::Unknown, _) => {
                "no run showed a fault, but not all of the change could be checked".into()
            }
            (Verdict::Slower, _) => format!(
                "the result is the same, but the program is not faster by more than the noise: {gain}"
            ),
            _ => format!("the result is the same, no race was found, and the program is {gain}"),
        }
    }

    pub fn racy_sites(&self) -> impl Iterator<Item = &'a Site> + use<'a> {
        self.found.sites.iter().filter(|site| !site.problems.is_empty())
    }

    /// What was judged, compared and timed.
    pub fn facts(&self) -> Vec<String> {
        let (found, invocation) = (self.found, &self.record.invocation);
        let files = counted(found.changed_files.len() as u64, "file");
        let mut facts = vec![match &found.change {
            Change::Patch(diff) => format!("{} changes {files}.", short_path(invocation, diff)),
            Change::Since(revision) => {
                format!("The working tree differs from `{revision}` in {files}.")
            }
        }];
        let is_racy = found.verdict() == Verdict::Racy;
        facts.extend(
            found
                .failure
                .iter()
                .filter(|_| is_racy)
                .map(|failure| format!("The result differs too: {}.", failed(failure))),
        );
        facts.extend(found.evidence.iter().flat_map(|evidence| comparisons(evidence, false)));
        facts.extend(found.best_times().zip(self.gain()).map(|((before, after), gain)| {
            let pairs = counted(found.after_s.len() as u64, "pair");
            format!(
                "In {pairs} of runs, the best took {} with the change and {} without: {gain}.",
                seconds(after),
                seconds(before)
            )
        }));
        facts.extend(self.race_check());
        facts
    }

    fn race_check(&self) -> Option<String> {
        use advisor_results::dependencies::Verdict::{Independent, NotRun};
        let count =
            |verdict| self.found.sites.iter().filter(|site| site.verdict == verdict).count() as u64;
        let never_ran = match count(NotRun) {
            0 => String::new(),
            idle => format!(" {} never ran.", counted(idle, "other site")),
        };
        let has_skipped = self
            .found
            .sites
            .iter()
            .any(|site| site.verdict == Independent && !site.never_ran.is_empty());
        let skipped = if has_skipped {
            " Some of their branches never ran, which --format json lists."
        } else {
            ""
        };
        (count(Independent) > 0).then(|| {
            format!(
                "No race was found in {}.{skipped}{never_ran}",
                counted(count(Independent), "parallel site")
            )
        })
    }

    pub fn advice(&self) -> Option<String> {
        match self.found.verdict() {
            Verdict::Good => {
                Some("This holds for the inputs that ran: add others with --also.".into())
            }
            Verdict::Different => Some(
                "If the difference does not matter, allow it with --tolerance or --ignore-lines."
                    .into(),
            ),
            _ => None,
        }
    }

    /// The text of the waits that explain a small gain, and the command for all of them.
    pub fn waits(&self) -> Option<(String, String)> {
        let waits = self.found.waits.as_ref().filter(|_| self.found.verdict() != Verdict::Racy)?;
        let summary = crate::waits::Report::new(self.record, waits).ok()?.summary();
        Some((summary, next_command(&self.record.invocation, &["waits"])))
    }

    fn dependencies(&self) -> Dependencies {
        Dependencies { sites: self.found.sites.clone() }
    }

    /// The record with the verdict as one more warning, for the formats that hold only findings.
    fn with_verdict(&self) -> Record {
        let (mut record, found) = (self.record.clone(), self.found);
        let is_of_site =
            |gap: &&Warning| found.sites.iter().any(|site| site.unobserved.contains(gap));
        record.warnings.extend(found.unchecked.iter().filter(|gap| !is_of_site(gap)).cloned());
        if found.verdict() != Verdict::Good {
            record
                .warnings
                .push(Warning::new(&format!("verify-{}", self.verdict_name()), self.headline()));
        }
        // Code review tools show only what has a place.
        for warning in record.warnings.iter_mut().filter(|warning| warning.file.is_none()) {
            (warning.file, warning.line) = found.changed_files.first().cloned().unzip();
        }
        record
    }
}
