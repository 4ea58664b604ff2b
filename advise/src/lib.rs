//! From an untouched program to a parallel patch that was built, checked and timed.
//! Internal to Advisor, with no stable interface.
//!
//! A survey gives the loops that matter, and a timed run what each would gain. Then, greatest gain
//! first, a loop is traced, rewritten, and run against the program as patched so far. One that fails
//! at any step makes way for the loops inside it.
//!
//! A patch holds on any input for which the assumptions of its plans do.

mod apply;
mod attempts;
mod cache;
mod candidates;
mod choice;
mod depth;
mod diff;
mod estimate;
mod features;
mod mending;
mod overrule;
mod patch;
mod recursions;
mod timing;
mod together;
mod tracing;
mod trial;
mod verify;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use advisor_program::{
    Built, Forwarding, LoopChoice, NoRoom, NotContained, Program, Repeating, Runs, Sites,
    interrupted,
};
use advisor_results::Warning;
use advisor_results::advise::{Advice, Outcome};
use advisor_results::suitability::Scenario;
use anyhow::{Result, ensure};

pub use apply::apply;
use cache::Cache;
use candidates::Candidate;
pub use overrule::UsersWord;
use patch::Draft;
pub use verify::{Checks, IgnoredLines, Verifier, tolerance_for_reordered};

/// Tracing may take this many times as long as the program, within the two bounds.
const TRACE_FACTOR: f64 = 20.0;
const TRACE_BOUNDS_S: (f64, f64) = (20.0, 300.0);

pub struct Options {
    /// The only loops to consider, if any are given.
    pub loops: Vec<LoopChoice>,
    pub word: UsersWord,
    pub checks: Checks,
    pub repeating: Repeating,
    pub trace_args: Option<Vec<OsString>>,
    pub trace_limit: Option<Duration>,
    /// The machine to choose loops and schedules for. Its largest thread count is the aim.
    pub scenario: Scenario,
    pub search_dirs: Vec<PathBuf>,
    /// Where to write the patch.
    pub patches_dir: PathBuf,
    /// Where to keep the runs for a retry, and whether to ignore those that are there.
    pub cache_dir: PathBuf,
    pub is_fresh: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum Stage<'a> {
    Survey,
    /// An earlier command's runs still hold.
    Reusing,
    Baseline,
    Timing {
        loops: usize,
        is_repeat: bool,
    },
    Tracing {
        loops: usize,
        limit: Duration,
        is_sample: bool,
    },
    Probing,
    TryingTogether {
        loops: usize,
    },
    Trying {
        file: &'a str,
        line: u32,
    },
}

/// Is told of each stage as it begins, with an estimate of the time left, builds aside.
pub type Progress<'a> = &'a dyn Fn(Stage, Option<Duration>);

pub struct Advised {
    pub advice: Advice,
    pub warnings: Vec<Warning>,
    pub program_exit: Option<i32>,
}

struct Study<'a> {
    program: &'a Program,
    options: &'a Options,
    progress: Progress<'a>,
    serial: Built,
    runs: Runs,
    cache: Rc<Cache>,
    verifier: Verifier<'a>,
    /// The parsed files of all the candidates.
    sites: Option<Sites>,
    /// All the functions that they may call.
    index: advisor_source::Index,
    candidates: Vec<Candidate>,
    trace_time_left: Duration,
    /// For each candidate that has been traced and is not yet judged, the trace that it needs.
    wanted_depths: BTreeMap<usize, depth::Depth>,
    /// The patch so far.
    draft: Draft,
    found: Advised,
}

pub fn advise(program: &Program, options: &Options, progress: Progress) -> Result<Advised> {
    // File times lag behind the clock.
    let build_start = SystemTime::now() - Duration::from_millis(20);
    program.ensure_rebuildable()?;
    // A wrong choice of loop is better found now than after the first run.
    let units = program.prepare()?.units;
    let named = options.loops.iter().chain(&options.word.trusted);
    let loops: Vec<_> =
        named.filter(|choice| recursions::chosen_fork(&units, choice).is_none()).cloned().collect();
    program.find_sites(&loops)?;
    let _signals = Forwarding::start();
    let threads = std::thread::available_parallelism().map_or(2, |cores| cores.get().max(2) as u32);
    let mut study = Study {
        program,
        options,
        progress,
        serial: program.prepare()?,
        runs: Runs::new(program, options.repeating.clone())?,
        verifier: Verifier::new(program, &options.checks, threads),
        sites: None,
        index: Default::default(),
        cache: Rc::default(),
        candidates: Vec::new(),
        trace_time_left: Duration::ZERO,
        wanted_depths: BTreeMap::new(),
        draft: Draft::default(),
        found: Advised {
            advice: Advice { threads, ..Advice::default() },
            warnings: Vec::new(),
            program_exit: None,
        },
    };
    let ran = study.run();
    if ran.is_ok() && !interrupted() {
        study.cache.save(&study.runs, build_start).ok();
    }
    match ran {
        _ if interrupted() => {
            let files = if study.runs.is_in_place() {
                "; files that the program writes may be from a trial run"
            } else {
                ""
            };
            study.warn(
                "interrupted",
                format!(
                    "Advisor was interrupted, so this covers only the stages that were done{files}"
                ),
            );
        }
        Err(error) if error.is::<NotContained>() => study.warn("not-contained", error.to_string()),
        Err(error) if error.is::<NoRoom>() => return Err(error),
        Err(error)
            if study.found.program_exit.is_none()
                || study.candidates.is_empty()
                || error.is::<verify::Unverifiable>() =>
        {
            return Err(error);
        }
        Err(error) => study.warn("stopped", format!("Advisor could not go on: {error:#}")),
        Ok(()) => {}
    }
    study.finish()
}

impl Study<'_> {
    fn warn(&mut self, code: &str, message: impl Into<String>) {
        self.found.warnings.push(Warning::new(code, message));
    }

    /// Announces a stage, unless the user has asked to stop.
    fn begin(&self, stage: Stage) -> Result<()> {
        ensure!(!interrupted(), "interrupted");
        (self.progress)(stage, self.time_left(stage));
        Ok(())
    }

    fn set_trace_budget(&mut self) {
        let usual =
            (TRACE_FACTOR * self.found.advice.serial_s).clamp(TRACE_BOUNDS_S.0, TRACE_BOUNDS_S.1);
        self.trace_time_left =
            self.options.trace_limit.unwrap_or(Duration::from_secs_f64(usual.round()));
        self.found.advice.trace_limit_s = self.trace_time_left.as_secs_f64();
    }

    fn run(&mut self) -> Result<()> {
        let (options, cores) = (self.options, self.found.advice.threads);
        let mut cache = Cache::open(&options.cache_dir, &self.serial, cores, options.is_fresh);
        self.survey()?;
        self.note_unused_features();
        let status = self.found.program_exit.unwrap_or(0);
        if status >= 128 && !interrupted() {
            self.warn(
                "crashed",
                "the program was ended by a signal, so there is no result to keep; fix that first",
            );
        }
        if status >= 128
            || !self.candidates.iter().any(|candidate| candidate.is_open() || candidate.is_fork)
        {
            return Ok(());
        }
        self.set_trace_budget();
        self.runs.ensure_repeatable()?;
        let is_retry = cache.confirm(&self.runs, status);
        self.cache = Rc::new(cache);
        self.verifier.use_cache(Rc::clone(&self.cache));
        self.begin(if is_retry { Stage::Reusing } else { Stage::Baseline })?;
        self.found.advice.serial_s = self.verifier.learn(&self.serial, &mut self.runs, status)?;
        self.set_trace_budget();
        if self.candidates.iter().any(Candidate::is_open) {
            self.time()?;
        }
        self.survey_dependences()?;
        while let Some(&next) = self.choice().first() {
            if self.candidates[next].is_judged {
                self.try_loop(next)?;
            } else {
                self.judge(next)?;
            }
        }
        self.try_forks()?;
        self.try_small_loops()?;
        // The last run may have had other arguments, been cut short, or been wrong.
        self.verifier.restore_outputs(&self.serial, &mut self.runs)
    }

    fn finish(mut self) -> Result<Advised> {
        self.found.advice.was_interrupted = interrupted();
        self.settle_outcomes(interrupted());
        self.revise_verdicts();
        if !interrupted() {
            self.find_ways_on();
            self.warn_of_unused_word();
        }
        if self.verifier.was_crowded {
            self.found.warnings.retain(|warning| warning.code != "busy-machine");
            self.warn("busy-machine", "other programs kept cores busy while a change was timed, so it may gain more than was measured; run again on an idle machine");
        }
        if self.verifier.was_unclear {
            self.warn("noisy-timing", "a change was left out because its times varied by more than it gained; run again on an idle machine, or with a longer input");
        }
        if self
            .candidates
            .iter()
            .any(|candidate| matches!(candidate.stored.outcome, Outcome::Patched { .. }))
        {
            let patch = self.write_patch()?;
            if !patch.evidence.checks_result() {
                self.warn("not-checked", "the result was not checked: the program shows nothing to compare; name an output with --check-file, or a test with --check");
            }
            self.found.advice.patch = Some(patch);
        }
        self.found.advice.loops =
            self.candidates.into_iter().map(|candidate| candidate.stored).collect();
        Ok(self.found)
    }
}
