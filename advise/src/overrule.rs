//! Loops that their verdict alone would rule out: those that a rewrite or the user's word can save.

use std::collections::BTreeSet;
use std::path::PathBuf;

use advisor_plan::Guidance;
use advisor_program::LoopChoice;
use advisor_results::advise::{AssumptionKind, Outcome, WayOn};
use advisor_results::dependencies::{Problem, ProblemKind, Remedy, Site, Verdict};
use anyhow::Result;

use crate::Study;

/// A loop with more variables that carry over than this is not worth the time that a plan takes.
const MOST_CARRIED: usize = 6;
/// The options that would get further are looked for only in the loops that would gain most.
const MOST_EXPLAINED: usize = 3;

/// What the user says that Advisor cannot know.
#[derive(Debug, Clone, Default)]
pub struct UsersWord {
    pub trusted: Vec<LoopChoice>,
    /// Each as `[SITE:]VARIABLE`.
    pub accepted: Vec<String>,
    pub splits_generator: bool,
}

fn hopeless(site: &Site) -> impl Iterator<Item = &Problem> {
    site.problems.iter().filter(|problem| problem.cure.remedy() == Remedy::None)
}

impl Study<'_> {
    /// The places of these loops or forks.
    pub(crate) fn places_of(&self, choices: &[LoopChoice]) -> Result<Vec<(PathBuf, u32, u32)>> {
        let (mut places, mut loops) = (Vec::new(), Vec::new());
        for choice in choices {
            match crate::recursions::chosen_fork(&self.serial.units, choice) {
                Some(place) => places.push(place),
                None => loops.push(choice.clone()),
            }
        }
        places.extend(self.program.find_sites(&loops)?.chosen());
        Ok(places)
    }

    /// A site goes by the name that `dependencies` gives it, by its function, or by its place.
    pub(crate) fn guidance_for(
        &self,
        (file, line, _): &(PathBuf, u32, u32),
        function: &str,
    ) -> Guidance {
        let function = function.rsplit("::").next().unwrap_or(function);
        let is_meant = |site: &str| match site.parse::<LoopChoice>() {
            Ok(place) => place.line == *line && file.ends_with(&place.file),
            Err(_) => {
                site.trim_start_matches("loop in ").split(", column").next() == Some(function)
            }
        };
        let variable = |given: &String| match given.rsplit_once(':') {
            Some((site, name)) if !site.ends_with(':') => is_meant(site).then(|| name.to_owned()),
            _ => Some(given.clone()),
        };
        Guidance {
            accepted: self.options.word.accepted.iter().filter_map(variable).collect(),
            splits_generator: self.options.word.splits_generator,
            ..Guidance::default()
        }
    }

    /// Whether a loop that is serial or unknown should be tried all the same.
    pub(crate) fn may_overcome(&self, index: usize) -> bool {
        let candidate = &self.candidates[index];
        let Some(site) = &candidate.stored.trace else { return false };
        let is_seen = site.tasks > 2 && site.unobserved.iter().all(|gap| gap.code == "limit");
        let carried: BTreeSet<_> = hopeless(site).map(Problem::full_name).collect();
        match site.verdict {
            Verdict::Serial => {
                (candidate.guidance.is_trusted || is_seen && self.is_worthwhile(index))
                    && carried.len() <= MOST_CARRIED + candidate.guidance.accepted.len()
                    && self.rewrites(index).is_ok()
            }
            _ => candidate.guidance.is_trusted,
        }
    }

    /// A patch that needs nobody's word has shown a remedy.
    pub(crate) fn revise_verdicts(&mut self) {
        for stored in self.candidates.iter_mut().map(|candidate| &mut candidate.stored) {
            let is_proven = matches!(stored.outcome, Outcome::Patched { .. })
                && stored.assumptions.iter().all(|assumption| {
                    !matches!(assumption.kind, AssumptionKind::Accepted | AssumptionKind::Trusted)
                });
            let is_search = stored
                .assumptions
                .iter()
                .any(|assumption| assumption.kind == AssumptionKind::RunsPastExit);
            if let Some(site) = stored
                .trace
                .as_mut()
                .filter(|site| is_proven && (site.verdict == Verdict::Serial || is_search))
            {
                site.verdict = Verdict::Fixable;
            }
        }
    }

    /// Finds the options with which the most valuable loops that got no patch would get one.
    pub(crate) fn find_ways_on(&mut self) {
        let mut stuck: Vec<_> = (0..self.candidates.len())
            .filter(|&index| {
                let stored = &self.candidates[index].stored;
                matches!(stored.outcome, Outcome::Unsafe | Outcome::ByHand(_))
                    && !self.candidates[index].is_fork
                    && self.is_worthwhile(index)
                    && self.patched_nest(index).is_none()
            })
            .collect();
        stuck.retain(|&index| {
            let carried = self.candidates[index].stored.trace.iter().flat_map(hopeless);
            carried.map(Problem::full_name).collect::<BTreeSet<_>>().len() <= MOST_CARRIED
        });
        stuck.sort_by(|&a, &b| self.candidates[b].saving.total_cmp(&self.candidates[a].saving));
        for index in stuck.into_iter().take(MOST_EXPLAINED) {
            self.candidates[index].stored.way_on = self.way_on(index);
        }
    }

    fn way_on(&self, index: usize) -> Option<WayOn> {
        let candidate = &self.candidates[index];
        let (site, given) = (candidate.stored.trace.as_ref()?, &candidate.guidance);
        let is_about_data = |problem: &&Problem| problem.kind <= ProblemKind::Waw;
        let carried: BTreeSet<_> = hopeless(site)
            .filter(is_about_data)
            .map(|problem| problem.site_variable.clone())
            .collect();
        let is_unknown = site.tasks < 2 || site.unobserved.iter().any(|gap| gap.code != "limit");
        // What was tried may have failed for a guard that the user's word makes needless.
        let is_unknown = is_unknown || !candidate.stored.attempts.is_empty();
        let with = |splits_generator: bool, is_trusted: bool, accepts: bool| Guidance {
            is_trusted: is_trusted || is_unknown || given.is_trusted,
            splits_generator: splits_generator || given.splits_generator,
            accepted: given
                .accepted
                .iter()
                .chain(carried.iter().filter(|_| accepts))
                .cloned()
                .collect(),
            time_by_line: given.time_by_line.clone(),
        };
        // Those that ask least of the user come first.
        let choices =
            [(true, false, false), (true, true, false), (false, false, true), (false, true, true)]
                .map(|(splits, trusts, accepts)| with(splits, trusts, accepts));
        let (target, request) = (self.target(index)?, self.request(index, &[])?);
        let (at, rewrite) = advisor_rewrite::first_possible(target, request, &choices)?;
        let needs_word =
            rewrite.assumptions.iter().any(|assumption| assumption.kind == AssumptionKind::Trusted);
        (needs_word || candidate.stored.attempts.is_empty()).then_some(())?;
        let way = WayOn {
            splits_generator: rewrite.changes_numbers() && !given.splits_generator,
            trusts: choices[at].is_trusted && !given.is_trusted,
            accepts: choices[at].accepted[given.accepted.len()..].to_vec(),
            assumptions: rewrite.assumptions,
        };
        (way.splits_generator || way.trusts || !way.accepts.is_empty()).then_some(way)
    }

    pub(crate) fn warn_of_unused_word(&mut self) {
        let traces = self.candidates.iter().filter_map(|candidate| candidate.stored.trace.as_ref());
        let problems: Vec<_> = traces.flat_map(|site| &site.problems).collect();
        let is_unused = |given: &&String| {
            let name = given.rsplit(':').next().unwrap_or(given);
            let assumed =
                self.candidates.iter().flat_map(|candidate| &candidate.stored.assumptions);
            !problems.iter().any(|problem| {
                [&problem.variable, &problem.site_variable, &problem.path]
                    .iter()
                    .any(|known| *known == name)
            }) && !assumed.flat_map(|assumption| &assumption.names).any(|known| known == name)
        };
        let unused: Vec<_> = self.options.word.accepted.iter().filter(is_unused).cloned().collect();
        for given in unused {
            self.warn("unused-accept", format!("no loop has a conflict on `{given}`, so --accept did nothing; copy the name from the report"));
        }
    }
}
