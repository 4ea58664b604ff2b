//! Verdicts within a time budget.
//!
//! A small sample of all the loops rules out most that are serial, and settles those whose source
//! proves the rest. A loop that is chosen and needs more gets a trace of its own. The verdict of a
//! trace that left something out stands only where the source shows that the tasks which were not
//! traced can do nothing new.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use advisor_dependencies::{Recorded, Sampling, SiteSize, TimeLimit, Traced};
use advisor_plan::evidence::Evidence;
use advisor_program::{Running, Runs, Variant, temp_dir};
use advisor_results::Warning;
use advisor_results::advise::{Doubt, DoubtCause, Obstacle, Outcome};
use advisor_results::dependencies::{Cure, Remedy, Site, Verdict};
use advisor_source::SourceFile;
use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::candidates::Candidate;
use crate::choice::is_inside;
use crate::depth::{Depth, is_only_partial, may_yield};
use crate::verify::LONG_RUN_S;
use crate::{Stage, Study};

/// The most of the budget that the first trace gets, and the part that is kept for inner loops.
const FIRST_SHARE: f64 = 0.4;
const RESERVE: f64 = 0.4;
/// The words of events in one window. The first takes about a twentieth of a second to check.
const GLANCE_WINDOW: u64 = 4 << 20;
const SAMPLE_WINDOW: u64 = 48 << 20;
/// For how long a sample waits for its later windows.
const GLANCE_TIME: Duration = Duration::from_millis(1500);
const SAMPLE_TIME: Duration = Duration::from_secs(10);
/// Between windows, a traced build takes up to this many times as long as the user's.
const MARKED_SLOWDOWN: f64 = 4.0;
/// Tracing takes at least this many times as long as the code itself, and usually this many.
const LEAST_SLOWDOWN: f64 = 2.0;
const USUAL_SLOWDOWN: f64 = 12.0;
/// The tracer needs this long to note its limit, before the program is killed.
const LAST_EVENTS: Duration = Duration::from_millis(100);
/// A trace that was cut is made again if it may now last this many times as long.
const MUCH_LONGER: f64 = 1.2;
/// The tasks of a loop must be this long for a sample to skip through the loops inside them.
const LONG_TASK_S: f64 = 0.02;

fn is_promise(verdict: Verdict) -> bool {
    matches!(verdict, Verdict::Independent | Verdict::Fixable)
}

fn make_unknown(site: &mut Site, warning: Warning) {
    site.unobserved.push(warning);
    site.verdict = Verdict::Unknown;
}

#[derive(Serialize, Deserialize)]
struct KeptTrace {
    recorded: Recorded,
    limit: Duration,
    elapsed: Duration,
}

impl KeptTrace {
    /// Whether a new trace with this limit would show little more.
    fn serves(&self, limit: Duration) -> bool {
        self.elapsed < self.limit || limit < self.limit.mul_f64(MUCH_LONGER)
    }
}

fn run_traced(
    traced: &Traced,
    limit: Duration,
    whole_run: Duration,
    runs: &mut Runs,
) -> Result<KeptTrace> {
    runs.begin()?;
    // A program that works on the user's own files is spared being killed, if it can end soon.
    let grace = if runs.contained().is_some() { LAST_EVENTS } else { LAST_EVENTS + whole_run };
    let (start, time_limit) = (Instant::now(), TimeLimit { tracing: limit, grace: Some(grace) });
    let recorded = traced.record(Some(time_limit), &mut |command| runs.connect(command))?;
    runs.end()?;
    Ok(KeptTrace { recorded, limit, elapsed: start.elapsed() })
}

impl Study<'_> {
    pub(crate) fn survey_dependences(&mut self) -> Result<()> {
        let all: Vec<_> = (0..self.candidates.len())
            .filter(|&index| self.candidates[index].is_open() && !self.is_short(index))
            .collect();
        // A package that is read whole makes every name of its functions a possible callee.
        let is_needed = |&(index, candidate): &(usize, &Candidate)| {
            all.contains(&index) || advisor_program::fetched_package(candidate.path()).is_none()
        };
        let needed = self.candidates.iter().enumerate().filter(is_needed);
        let files: Vec<_> = needed.map(|(_, candidate)| candidate.path()).collect();
        self.index = advisor_program::index_of(&self.serial.units, &files, true);
        if all.is_empty() {
            return Ok(());
        }
        self.trace(&all, Depth::Glance, self.trace_time_left.mul_f64(FIRST_SHARE))
    }

    /// Gives a loop the trace that it still needs, as far as the budget allows.
    pub(crate) fn judge(&mut self, index: usize) -> Result<()> {
        let is_known = self.candidates[index]
            .stored
            .trace
            .as_ref()
            .is_some_and(|site| self.has_enough_tasks(index, site));
        let mut inner = self.choice_without(Some(index));
        inner.retain(|&other| is_inside(&self.candidates, other, index));
        // A gap can hide an allocation, and so make a conflict appear that is none.
        let gaps = self.candidates[index].stored.trace.iter().flat_map(|site| &site.unobserved);
        let is_doubtful = gaps.into_iter().any(|gap| gap.code == "untraced-tasks");
        // A loop that cannot be rewritten is not worth the time.
        if is_known
            && !is_doubtful
            && !inner.is_empty()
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
        // A loop that the user has vouched for may be predicted to save nothing.
        let saving = self.candidates[index].saving;
        let share = if saving > 0.0 { saving / pending.max(saving) } else { 1.0 };
        let share = share.min(1.0) * if inner.is_empty() { 1.0 } else { 1.0 - RESERVE };
        let limit = self.trace_time_left.mul_f64(share);
        let (loop_s, task_s) =
            self.timed(index).map_or((0.0, 0.0), |it| (it.serial_s, it.mean_task_s));
        let depth = self.wanted_depth(index);
        if depth == Depth::Whole
            && self.options.trace_args.is_none()
            && is_known
            && LEAST_SLOWDOWN * loop_s > limit.as_secs_f64()
        {
            self.let_verdict_stand(index);
            self.rule_out_if_unsafe(index);
            return Ok(());
        }
        let mut loops = vec![index];
        if depth == Depth::Sample && task_s > LONG_TASK_S {
            let is_within = |&other: &usize| {
                is_inside(&self.candidates, other, index)
                    && self.timed(other).is_some()
                    && !self.is_short(other)
            };
            loops.extend((0..self.candidates.len()).filter(is_within));
        }
        let partner = self.collapse_partner(index);
        loops.extend(partner.filter(|it| !loops.contains(it) && !self.candidates[*it].is_judged));
        self.trace(&loops, depth, limit)
    }

    /// One trace for many small loops, which takes turns at them as the program does.
    pub(crate) fn judge_together(&mut self, indices: &[usize]) -> Result<()> {
        let limit = Duration::from_secs_f64(USUAL_SLOWDOWN * self.found.advice.serial_s);
        self.trace(indices, Depth::Whole, limit.min(self.trace_time_left))
    }

    fn wanted_depth(&self, index: usize) -> Depth {
        self.wanted_depths.get(&index).copied().unwrap_or(Depth::Sample)
    }

    /// About how long a trace of this depth takes, but for its limit.
    pub(crate) fn trace_s(&self, index: Option<usize>) -> f64 {
        let serial_s = self.found.advice.serial_s;
        match index.map(|index| (self.wanted_depth(index), self.timed(index))) {
            None => GLANCE_TIME.as_secs_f64().min(USUAL_SLOWDOWN * serial_s),
            Some((Depth::Whole, Some(timed))) => serial_s + USUAL_SLOWDOWN * timed.serial_s,
            Some(_) => SAMPLE_TIME.as_secs_f64().min(USUAL_SLOWDOWN * serial_s),
        }
    }

    /// Those that are chosen now and, if waiting for them is cheap, those around them.
    fn likely_choices(&self, indices: &[usize]) -> Vec<usize> {
        let chosen = self.choice();
        let is_fallback = |index| {
            self.found.advice.serial_s < LONG_RUN_S
                && self.is_worthwhile(index)
                && chosen.iter().any(|&inner| is_inside(&self.candidates, inner, index))
        };
        indices.iter().copied().filter(|&it| chosen.contains(&it) || is_fallback(it)).collect()
    }

    fn sampling(&self, indices: &[usize], depth: Depth) -> Option<Sampling> {
        let place = |index: usize| {
            let stored = &self.candidates[index].stored;
            (stored.file.clone(), stored.line)
        };
        let (window, enough, awaited) = match depth {
            _ if self.options.trace_args.is_some() => return None,
            Depth::Glance => (GLANCE_WINDOW, GLANCE_TIME, self.likely_choices(indices)),
            // Its windows go to the loops inside its long tasks.
            Depth::Sample if indices.len() > 1 => {
                (2 * GLANCE_WINDOW, SAMPLE_TIME, vec![indices[0]])
            }
            Depth::Sample => (SAMPLE_WINDOW, SAMPLE_TIME, vec![indices[0]]),
            Depth::Whole => return None,
        };
        let size = |&index: &usize| {
            let timed = self.timed(index)?;
            Some((place(index), SiteSize { instances: timed.instances, tasks: timed.tasks }))
        };
        let sizes = indices.iter().filter_map(size).collect();
        Some(Sampling { window, enough, awaited: awaited.into_iter().map(place).collect(), sizes })
    }

    fn trace(&mut self, indices: &[usize], depth: Depth, limit: Duration) -> Result<()> {
        let sampling = self.sampling(indices, depth);
        let whole_run = Duration::from_secs_f64(MARKED_SLOWDOWN * self.found.advice.serial_s);
        let limit = sampling.as_ref().map_or(limit, |it| limit.min(whole_run + 2 * it.enough));
        let is_sample = sampling.is_some();
        let choices: Vec<_> =
            indices.iter().map(|&index| self.candidates[index].choice()).collect();
        // The survey may list the loops in another order.
        let places: BTreeSet<_> = choices.iter().map(|it| (&it.file, it.line, it.column)).collect();
        let key = ("trace", places, depth, &self.options.trace_args);
        let kept = self.cache.get(&key).filter(|kept: &KeptTrace| kept.serves(limit));
        if kept.is_none() {
            self.begin(Stage::Tracing { loops: indices.len(), limit, is_sample })?;
        }
        let sites = self.program.find_sites(&choices)?;
        let mut traced = Traced::build(self.program, &sites)?;
        if let Some(args) = &self.options.trace_args {
            traced.marked.built.launches.iter_mut().for_each(|launch| launch.args.clone_from(args));
        }
        (traced.index, traced.sampling) = (Some(&self.index), sampling);
        let trace = match kept {
            Some(kept) => kept,
            None => {
                let trace = run_traced(&traced, limit, whole_run, &mut self.runs)?;
                self.verifier.outputs_are_stale = true;
                if !trace.recorded.has_failed() {
                    self.cache.put(&key, &trace);
                }
                trace
            }
        };
        self.trace_time_left = self.trace_time_left.saturating_sub(trace.elapsed.min(limit));
        let checked = traced.judge(&trace.recorded)?;
        let sites = &checked.dependencies.sites;
        for &index in indices {
            let found = self.candidates[index].find_among(
                sites.iter().map(|site| (site.name.as_str(), site.file.as_str(), site.line)),
            );
            match found {
                // A loop that only helps to skip through another keeps what is known of it.
                Some(_) if depth != Depth::Glance && self.candidates[index].is_judged => {}
                Some(found) => {
                    let (site, evidence) = (sites[found].clone(), checked.evidence[found].clone());
                    let depth =
                        if index == indices[0] || !is_sample { depth } else { Depth::Glance };
                    self.record(index, site, evidence, checked.is_partial, depth);
                }
                None => self.candidates[index].stored.outcome = Outcome::NotTimed,
            }
        }
        if self.options.trace_args.is_some() {
            self.probe(indices)?;
        }
        indices.iter().for_each(|&index| self.rule_out_if_unsafe(index));
        Ok(())
    }

    fn rule_out_if_unsafe(&mut self, index: usize) {
        let candidate = &self.candidates[index];
        if candidate.is_judged
            && !is_promise(candidate.stored.verdict())
            && candidate.is_open()
            && (candidate.stored.verdict() == Verdict::Serial || candidate.saving > 0.0)
            && !self.may_overcome(index)
        {
            self.candidates[index].stored.outcome = Outcome::Unsafe;
        }
    }

    fn record(
        &mut self,
        index: usize,
        mut site: Site,
        evidence: Evidence,
        is_partial: bool,
        depth: Depth,
    ) {
        let has_all_tasks = self.timed(index).is_some_and(|timed| {
            site.tasks >= timed.tasks && site.instances >= timed.instances && site.tasks > 1000
        });
        let is_whole =
            !is_partial || (has_all_tasks && !site.is_sample && self.options.trace_args.is_none());
        // A trace that ends early has to presume that scratch space is read later.
        let is_serial = site.problems.iter().any(|problem| {
            problem.cure.remedy() == Remedy::None
                && (!is_partial || depth == Depth::Whole || problem.cure != Cure::LastWriteIsRead)
        });
        if site.verdict == Verdict::Serial && !is_serial {
            site.verdict = Verdict::Unknown;
        }
        site.truncated = !is_whole || (site.truncated && !is_partial);
        site.is_sample = !is_whole && depth != Depth::Whole && self.options.trace_args.is_none();
        self.candidates[index].evidence = Evidence { is_whole, ..evidence };
        let is_settled = is_serial || !is_partial || is_whole && is_only_partial(&site);
        let next = (!is_settled).then(|| self.next_depth(index, &site, depth)).flatten();
        self.candidates[index].stored.trace = Some(site);
        match next {
            Some(next) => drop(self.wanted_depths.insert(index, next)),
            None => self.let_verdict_stand(index),
        }
    }

    /// Takes the latest trace as the last, and extends its verdict to the tasks that it left out
    /// where the source allows that.
    fn let_verdict_stand(&mut self, index: usize) {
        self.candidates[index].is_judged = true;
        let candidate = &self.candidates[index];
        let may_stand = |site: &&Site| {
            site.verdict == Verdict::Unknown
                && self.has_enough_tasks(index, site)
                && is_only_partial(site)
        };
        let Some(mut site) = candidate.stored.trace.as_ref().filter(may_stand).cloned() else {
            return;
        };
        match (!candidate.evidence.is_whole).then(|| self.doubt(index)).flatten() {
            Some(doubt) => {
                let message = format!(
                    "the tasks that were not traced may depend on each other here: {}",
                    doubt.code
                );
                let warning = Warning::new("untraced-tasks", message).at(doubt.file, doubt.line);
                site.unobserved.insert(0, warning);
            }
            None => {
                site.unobserved.clear();
                site.verdict =
                    if site.problems.is_empty() { Verdict::Independent } else { Verdict::Fixable };
            }
        }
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
