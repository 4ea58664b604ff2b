//! Verdicts within a time budget.
//!
//! A short trace of all the loops rules out most that are serial. Each loop that is then chosen gets
//! a trace of its own. If that is cut too, its verdict stands only where the source shows that the
//! tasks which were not traced can do nothing new.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use advisor_dependencies::{TimeLimit, Traced};
use advisor_plan::evidence::Evidence;
use advisor_program::{Running, Variant, temp_dir};
use advisor_results::Warning;
use advisor_results::advise::{Doubt, DoubtCause, Obstacle, Outcome};
use advisor_results::dependencies::{Cure, Remedy, Site, Verdict};
use advisor_source::SourceFile;
use anyhow::Result;

use crate::choice::is_inside;
use crate::{Stage, Study};

/// The part of the budget that the first trace gets, and of the rest that is kept for inner loops.
const FIRST_SHARE: f64 = 0.12;
const RESERVE: f64 = 0.2;
/// A loop must be seen to finish two tasks.
const LEAST_TASKS: u64 = 3;

fn is_promise(verdict: Verdict) -> bool {
    matches!(verdict, Verdict::Independent | Verdict::Fixable)
}

/// Whether a longer trace could remove it.
fn may_yield(obstacle: &Obstacle) -> bool {
    matches!(
        obstacle,
        Obstacle::Doubt(Doubt { cause: DoubtCause::NeverRan | DoubtCause::DataSubscript, .. })
    )
}

fn make_unknown(site: &mut Site, warning: Warning) {
    site.unobserved.push(warning);
    site.verdict = Verdict::Unknown;
}

impl Study<'_> {
    pub(crate) fn survey_dependences(&mut self) -> Result<()> {
        let all: Vec<_> = (0..self.candidates.len())
            .filter(|&index| self.candidates[index].is_open() && !self.is_short(index))
            .collect();
        let files: Vec<_> = self.candidates.iter().map(|candidate| candidate.path()).collect();
        self.index = advisor_program::index_of(&self.serial.units, &files, true);
        if all.is_empty() {
            return Ok(());
        }
        self.trace(&all, self.trace_time_left.mul_f64(FIRST_SHARE), false)
    }

    /// Gives a loop the longest trace that the budget allows.
    pub(crate) fn judge(&mut self, index: usize) -> Result<()> {
        // A loop that cannot be rewritten is not worth the time.
        let is_known = self.candidates[index]
            .stored
            .trace
            .as_ref()
            .is_some_and(|site| site.tasks >= LEAST_TASKS);
        let has_inner = self
            .choice_without(Some(index))
            .iter()
            .any(|&other| is_inside(&self.candidates, other, index));
        if is_known
            && has_inner
            && let Err(obstacle) = self.rewrites(index)
            && !may_yield(&obstacle)
        {
            self.candidates[index].stored.outcome = Outcome::ByHand(obstacle);
            return Ok(());
        }
        let pending: f64 = self
            .choice()
            .iter()
            .map(|&other| &self.candidates[other])
            .filter(|other| !other.is_judged)
            .map(|other| other.saving)
            .sum();
        let share =
            self.candidates[index].saving / pending * if has_inner { 1.0 - RESERVE } else { 1.0 };
        let mut loops = vec![index];
        // If its tasks are so long that none has been seen, it may well turn out to be serial.
        if !is_known {
            loops.extend(
                self.choice_without(Some(index))
                    .into_iter()
                    .filter(|&other| is_inside(&self.candidates, other, index)),
            );
        }
        loops.extend(self.collapse_partner(index).filter(|partner| !loops.contains(partner)));
        self.trace(&loops, self.trace_time_left.mul_f64(share.min(1.0)), true)
    }

    fn trace(&mut self, indices: &[usize], limit: Duration, is_last: bool) -> Result<()> {
        self.begin(Stage::Tracing { loops: indices.len(), limit })?;
        let choices: Vec<_> =
            indices.iter().map(|&index| self.candidates[index].choice()).collect();
        let sites = self.program.find_sites(&choices)?;
        let mut traced = Traced::build(self.program, &sites)?;
        if let Some(args) = &self.options.trace_args {
            traced.marked.built.launches.iter_mut().for_each(|launch| launch.args.clone_from(args));
        }
        traced.index = Some(&self.index);
        self.runs.begin()?;
        // A program that works on the user's own files is spared being killed, if it can end soon.
        let grace =
            if self.runs.contained().is_some() { 0.0 } else { 1.5 * self.found.advice.serial_s };
        let grace = Duration::from_secs_f64(grace + 0.2);
        let start = Instant::now();
        let checked = traced
            .check(Some(TimeLimit { tracing: limit, grace: Some(grace) }), &mut |command| {
                self.runs.connect(command)
            })?;
        self.runs.end()?;
        self.verifier.outputs_are_stale = true;
        self.trace_time_left = self.trace_time_left.saturating_sub(start.elapsed().min(limit));
        let sites = &checked.dependencies.sites;
        for &index in indices {
            let found = self.candidates[index].find_among(
                sites.iter().map(|site| (site.name.as_str(), site.file.as_str(), site.line)),
            );
            match found {
                Some(found) => self.record(
                    index,
                    sites[found].clone(),
                    checked.evidence[found].clone(),
                    checked.ran_out_of_time,
                    is_last,
                ),
                None => self.candidates[index].stored.outcome = Outcome::NotTimed,
            }
        }
        if self.options.trace_args.is_some() {
            self.probe(indices)?;
        }
        for &index in indices {
            let candidate = &mut self.candidates[index];
            if candidate.is_judged
                && !is_promise(candidate.stored.verdict())
                && candidate.is_open()
                && (candidate.stored.verdict() == Verdict::Serial || candidate.saving > 0.0)
            {
                candidate.stored.outcome = Outcome::Unsafe;
            }
        }
        Ok(())
    }

    fn record(
        &mut self,
        index: usize,
        mut site: Site,
        evidence: Evidence,
        was_cut: bool,
        is_last: bool,
    ) {
        let is_whole = !was_cut
            || (self.options.trace_args.is_none()
                && self.timed(index).is_some_and(|timed| {
                    site.tasks >= timed.tasks
                        && site.instances >= timed.instances
                        && site.tasks > 1000
                }));
        // A cut trace has to presume that scratch space is read later.
        let is_serial = site.problems.iter().any(|problem| {
            problem.cure.remedy() == Remedy::None
                && (is_whole || is_last || problem.cure != Cure::LastWriteIsRead)
        });
        let is_only_cut = site.unobserved.iter().all(|warning| warning.code == "limit");
        let candidate = &mut self.candidates[index];
        candidate.evidence = Evidence { is_whole, ..evidence };
        candidate.is_judged = is_last || is_serial || is_whole;
        let may_stand = was_cut
            && candidate.is_judged
            && is_only_cut
            && site.verdict == Verdict::Unknown
            && site.tasks >= LEAST_TASKS;
        if site.verdict == Verdict::Serial && !is_serial {
            site.verdict = Verdict::Unknown;
        }
        if may_stand {
            match (!is_whole).then(|| self.doubt(index)).flatten() {
                Some(doubt) => {
                    let message = format!(
                        "the tasks that were not traced may depend on each other here: {}",
                        doubt.code
                    );
                    site.unobserved.insert(
                        0,
                        Warning::new("untraced-tasks", message).at(doubt.file, doubt.line),
                    );
                }
                None => {
                    site.unobserved.clear();
                    site.verdict = if site.problems.is_empty() {
                        Verdict::Independent
                    } else {
                        Verdict::Fixable
                    };
                }
            }
        }
        site.truncated = !is_whole || (site.truncated && !was_cut);
        self.candidates[index].stored.trace = Some(site);
    }

    /// What the source shows that the tasks which were not traced could do differently.
    fn doubt(&self, index: usize) -> Option<Doubt> {
        match self.target(index)?.with_plans(|plan| Ok(plan.unproven_subscript().cloned())) {
            Ok(doubts) => doubts.into_iter().flatten().next(),
            // These are reasons against a patch, and no sign of a dependence.
            Err(Obstacle::Doubt(doubt)) => {
                (![DoubtCause::Throws, DoubtCause::ThreadLocal, DoubtCause::Ends]
                    .contains(&doubt.cause))
                .then_some(doubt)
            }
            Err(_) => None,
        }
    }

    /// Finds out whether the full-size run reaches branches that the smaller, traced one did not.
    fn probe(&mut self, indices: &[usize]) -> Result<()> {
        let traces = || {
            indices
                .iter()
                .filter_map(|&index| self.candidates[index].stored.trace.as_ref())
                .filter(|site| is_promise(site.verdict))
        };
        let folder = temp_dir()?;
        let mut probes: BTreeMap<&Path, Vec<(u32, PathBuf)>> = BTreeMap::new();
        for (number, (file, line)) in traces().flat_map(branches).enumerate() {
            probes.entry(file).or_default().push((line, folder.path().join(number.to_string())));
        }
        if probes.is_empty() {
            return Ok(());
        }
        self.begin(Stage::Probing)?;
        let edit = |(file, lines): (&&Path, &Vec<_>)| {
            Some((file.to_path_buf(), self.index.file(file)?.with_probes(lines)))
        };
        let edits: Option<Vec<_>> = probes.iter().map(edit).collect();
        let variant = |edits| Variant {
            name: "probed".into(),
            edits,
            c_prelude: Some(SourceFile::PROBE_PRELUDE.into()),
            ..Variant::default()
        };
        let built = edits.and_then(|edits| self.program.build_variant(&variant(edits)).ok());
        let probes: Vec<_> = probes
            .into_iter()
            .flat_map(|(file, lines)| {
                lines.into_iter().map(move |(line, mark)| (file.to_owned(), line, mark))
            })
            .collect();
        self.runs.begin()?;
        for launch in built.iter().flat_map(|built| &built.launches) {
            let mut command = launch.command();
            self.runs.connect(&mut command)?;
            Running::spawn(command)?.wait()?;
        }
        self.runs.end()?;
        for &index in indices {
            let Some(site) = self.candidates[index]
                .stored
                .trace
                .as_mut()
                .filter(|site| is_promise(site.verdict))
            else {
                continue;
            };
            let is_reached = |(file, line, mark): &&(PathBuf, u32, PathBuf)| {
                (built.is_none() || mark.exists())
                    && branches(site).any(|branch| branch == (file.as_path(), *line))
            };
            if let Some((file, line, _)) = probes.iter().find(is_reached) {
                let message = format!(
                    "the full-size run {} this line, and the traced run did not; give --trace-args an input that does",
                    if built.is_some() { "reaches" } else { "may reach" }
                );
                make_unknown(
                    site,
                    Warning::new("smaller-input", message).at(file.display().to_string(), *line),
                );
            }
        }
        Ok(())
    }
}

/// The places of the branches that never ran.
fn branches(site: &Site) -> impl Iterator<Item = (&Path, u32)> {
    let branches = site.never_ran.iter().filter(|warning| warning.code == "branch-not-taken");
    branches.filter_map(|warning| Some((Path::new(warning.file.as_deref()?), warning.line?)))
}
