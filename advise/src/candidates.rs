//! The loops that matter, from a survey.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use advisor_program::{CompiledUnit, LoopChoice};
use advisor_results::advise::{self, Outcome};
use advisor_results::suitability::Policy;
use advisor_results::survey::{ScopeKind, Survey};
use advisor_results::{Language, Warning};
use advisor_source::{Loop, SourceFile, language_of};
use advisor_survey::SamplerChoice;
use anyhow::Result;

use crate::{Stage, Study};

const LEAST_SHARE: f64 = 0.03;
const MOST_LOOPS: usize = 24;
/// Smaller loops count too, if together they have the second share.
const SMALL_SHARE: f64 = 0.004;
const MANY_SMALL_SHARE: f64 = 0.25;
const MOST_SMALL_LOOPS: usize = 60;
/// A loop is shown as inside another if it spends this much of its time there.
const MOSTLY: f64 = 0.8;
/// With fewer samples, shares are too rough to go by.
const FEW_SAMPLES: u64 = 30;

pub(crate) struct Candidate {
    pub stored: advise::Loop,
    /// Absent if its file could not be parsed.
    pub code: Option<Loop>,
    /// The part of its time that is spent inside each of the others, and the other way round.
    pub inside: Vec<f64>,
    /// The part of the program's time that threading it would save: here, and on the machine aimed at.
    pub saving: f64,
    pub wide_saving: f64,
    pub policy: Option<Policy>,
    /// No further trace would tell more.
    pub is_judged: bool,
    /// What its latest trace saw.
    pub evidence: advisor_plan::evidence::Evidence,
    pub guidance: advisor_plan::Guidance,
    /// It is no loop, but two recursive calls.
    pub is_fork: bool,
}

impl Candidate {
    pub fn path(&self) -> &Path {
        Path::new(&self.stored.file)
    }

    pub fn choice(&self) -> LoopChoice {
        let column = self.code.as_ref().map(|code| code.start.column);
        LoopChoice { file: self.path().into(), line: self.stored.line, column }
    }

    pub fn is_open(&self) -> bool {
        self.stored.outcome == Outcome::Undecided && !self.is_fork
    }

    /// Its entry among sites, each given as its name, file and line.
    pub fn find_among<'s>(
        &self,
        sites: impl Iterator<Item = (&'s str, &'s str, u32)>,
    ) -> Option<usize> {
        let here: Vec<_> = sites
            .enumerate()
            .filter(|(_, (_, file, line))| {
                (*file, *line) == (self.stored.file.as_str(), self.stored.line)
            })
            .collect();
        // All but the first loop of a line have their columns in their names.
        let named = here
            .iter()
            .find(|(_, (name, ..))| name.ends_with(&format!(", column {}", self.stored.column)));
        named
            .or_else(|| here.iter().find(|(_, (name, ..))| !name.contains(", column ")))
            .map(|(index, _)| *index)
    }
}

/// One loop of the source, which generic code may have several copies of.
#[derive(Default)]
struct Sampled {
    function: String,
    scopes: BTreeSet<usize>,
    is_threaded: bool,
}

type Place = (PathBuf, u32, u32);

fn source_loops(survey: &Survey) -> BTreeMap<Place, Sampled> {
    let mut loops: BTreeMap<_, Sampled> = BTreeMap::new();
    for (index, scope) in survey.scopes.iter().enumerate() {
        let file = scope.file.as_ref().and_then(|file| Path::new(file).canonicalize().ok());
        if let (Some(file), ScopeKind::SourceLoop | ScopeKind::Chain) = (file, scope.kind) {
            let found = loops.entry((file, scope.line, scope.column)).or_default();
            found.function.clone_from(&scope.function);
            found.scopes.insert(index);
            found.is_threaded |= scope.is_threaded();
        }
    }
    loops
}

/// The part of a loop's time on each of its lines, unless there are too few samples to tell.
fn time_by_line(survey: &Survey, found: &Sampled) -> BTreeMap<u32, f64> {
    let mut samples = BTreeMap::<u32, u64>::new();
    for tally in &survey.tallies {
        let stack = survey.stack(tally.frame);
        if let Some(frame) = stack.iter().find(|frame| found.scopes.contains(&frame.scope.0)) {
            *samples.entry(frame.line).or_default() += tally.cost.samples;
        }
    }
    let all: u64 = samples.values().sum();
    let parts = samples.into_iter().map(|(line, count)| (line, count as f64 / all as f64));
    parts.filter(|_| all >= FEW_SAMPLES).collect()
}

/// The scopes of the loops that were found without their source, by file.
fn machine_loops(survey: &Survey) -> BTreeMap<PathBuf, BTreeSet<usize>> {
    let mut loops: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (index, scope) in survey.scopes.iter().enumerate() {
        let file = scope.file.as_ref().and_then(|file| Path::new(file).canonicalize().ok());
        if let (Some(file), ScopeKind::MachineLoop) = (file, scope.kind) {
            loops.entry(file).or_default().insert(index);
        }
    }
    loops
}

impl Study<'_> {
    pub(crate) fn unit_of(&self, file: &Path) -> Option<&CompiledUnit> {
        self.serial.units.iter().find(|unit| unit.files.iter().any(|read| read == file))
    }

    pub(crate) fn source(&self, index: usize) -> Option<(&SourceFile, &Loop)> {
        let candidate = &self.candidates[index];
        self.sites.as_ref()?.source(candidate.path()).zip(candidate.code.as_ref())
    }

    pub(crate) fn target(&self, index: usize) -> Option<advisor_plan::Target<'_>> {
        let candidate = &self.candidates[index];
        Some(advisor_plan::Target {
            index: &self.index,
            file: candidate.path(),
            code: candidate.code.as_ref()?,
            evidence: &candidate.evidence,
            guidance: &candidate.guidance,
        })
    }

    /// Runs the program as the user sees it, and finds the candidates.
    pub(crate) fn survey(&mut self) -> Result<()> {
        self.begin(Stage::Survey)?;
        let options = advisor_survey::Options {
            sampler: SamplerChoice::Auto,
            interval: Duration::from_millis(1),
            stacks: true,
            start_paused: false,
            resume_after: None,
            duration: None,
            search_dirs: self.options.search_dirs.clone(),
        };
        // The user's own build may have no debug info.
        let built = self.program.build_variant(&advisor_program::Variant {
            name: "surveyed".into(),
            ..Default::default()
        })?;
        self.runs.begin()?;
        let outcome =
            advisor_survey::run(&built, &options, &mut |command| self.runs.connect(command))?;
        (self.found.program_exit, self.found.advice.serial_s) =
            (outcome.program_exit, outcome.survey.elapsed_s);
        let warnings = outcome.warnings.into_iter();
        self.found.warnings.extend(warnings.filter(|warning| warning.code != "few-samples"));
        if outcome.survey.total().samples < FEW_SAMPLES {
            self.warn("short-run", "the program ended too soon to be measured well; give it an input that takes a second or more");
        }
        self.find_candidates(&outcome.survey)
    }

    fn find_candidates(&mut self, survey: &Survey) -> Result<()> {
        let stacks: Vec<(BTreeSet<_>, f64)> = (survey.tallies.iter())
            .map(|tally| {
                (
                    survey.stack(tally.frame).iter().map(|frame| frame.scope.0).collect(),
                    tally.cost.cpu_s,
                )
            })
            .collect();
        let time_in = |loops: &[&Sampled]| -> f64 {
            stacks
                .iter()
                .filter(|(scopes, _)| loops.iter().all(|found| !found.scopes.is_disjoint(scopes)))
                .fold(0.0, |total, (_, time)| total + time)
        };
        let total_s = survey.total().cpu_s.max(f64::MIN_POSITIVE);
        let chosen = self.places_of(&self.options.loops)?;
        let (mut sampled, forks) = (source_loops(survey), self.hot_forks(survey));
        for (place, (function, scopes)) in forks.clone() {
            sampled.insert(place, Sampled { function, scopes, is_threaded: false });
        }
        let trusted = self.places_of(&self.options.word.trusted)?;
        for place in chosen.iter().chain(&trusted) {
            sampled.entry(place.clone()).or_default();
        }
        let mut loops: Vec<_> = sampled
            .iter()
            .map(|(place, found)| (place, found, time_in(&[found]) / total_s))
            .collect();
        let small = loops.iter().filter(|(place, _, share)| {
            (SMALL_SHARE..LEAST_SHARE).contains(share) && self.unit_of(&place.0).is_some()
        });
        let small: BTreeSet<_> =
            small.flat_map(|(_, found, _)| found.scopes.iter().copied()).collect();
        let has_many = time_in(&[&Sampled { scopes: small, ..Sampled::default() }]) / total_s
            >= MANY_SMALL_SHARE;
        let (least, most) =
            if has_many { (SMALL_SHARE, MOST_SMALL_LOOPS) } else { (LEAST_SHARE, MOST_LOOPS) };
        loops.retain(|&(place, _, share)| {
            if trusted.contains(place) {
                true
            } else if chosen.is_empty() {
                share >= least && self.unit_of(&place.0).is_some()
            } else {
                chosen.contains(place)
            }
        });
        let depth = |found: &Sampled| {
            survey.frames.iter().position(|frame| found.scopes.contains(&frame.scope.0))
        };
        loops.sort_by(|a, b| b.2.total_cmp(&a.2).then_with(|| depth(a.1).cmp(&depth(b.1))));
        let mut count = 0;
        loops.retain(|&(place, ..)| {
            count += 1;
            count <= most.max(chosen.len()) || trusted.contains(place)
        });

        for &(place @ (file, line, column), found, share) in &loops {
            // Of two that always run together, the one that is entered first is the outer.
            let is_outer = |other: &Sampled, other_share: f64| {
                other_share > share || (other_share == share && depth(other) < depth(found))
            };
            let inside = loops.iter().map(|&(_, other, other_share)| {
                if is_outer(other, other_share) {
                    time_in(&[found, other]) / (share * total_s).max(f64::MIN_POSITIVE)
                } else {
                    0.0
                }
            });
            let inside: Vec<_> = inside.collect();
            let guidance = advisor_plan::Guidance {
                is_trusted: trusted.contains(place),
                time_by_line: time_by_line(survey, found),
                ..self.guidance_for(place, &found.function)
            };
            let language = self
                .unit_of(file)
                .map(|unit| unit.language)
                .or(language_of(file))
                .unwrap_or(Language::C);
            let stored = advise::Loop {
                function: found.function.clone(),
                file: file.display().to_string(),
                line: *line,
                column: *column,
                language,
                total_percent: share * 100.0,
                timing: None,
                predicted_speedup: None,
                measured_speedup: None,
                trace: None,
                attempts: Vec::new(),
                assumptions: Vec::new(),
                guards: Vec::new(),
                interface_changes: Vec::new(),
                within: inside.iter().rposition(|&part| part > MOSTLY),
                way_on: None,
                outcome: if found.is_threaded {
                    Outcome::AlreadyParallel
                } else {
                    Outcome::Undecided
                },
            };
            self.candidates.push(Candidate {
                stored,
                code: None,
                inside,
                saving: 0.0,
                wide_saving: 0.0,
                policy: None,
                is_judged: false,
                evidence: Default::default(),
                guidance,
                is_fork: forks.contains_key(place),
            });
        }
        if self.candidates.is_empty() {
            let is_hot = |scopes| {
                time_in(&[&Sampled { scopes, ..Sampled::default() }]) / total_s >= LEAST_SHARE
            };
            for (file, scopes) in machine_loops(survey) {
                // A parser that fails here must not pass for a program with nothing to thread.
                if let Some(unit) = self.unit_of(&file).filter(|_| is_hot(scopes)) {
                    unit.parse(&[file])?;
                }
            }
        }
        if self.candidates.is_empty() && survey.total().samples >= FEW_SAMPLES {
            self.warn("no-loops", "no loop that this build compiles holds 3% of the time; `advisor survey` shows where it goes, and whether recursion would suit tasks");
        }
        self.parse_candidates();
        Ok(())
    }

    fn parse_candidates(&mut self) {
        let exact = |candidate: &Candidate| LoopChoice {
            column: Some(candidate.stored.column),
            ..candidate.choice()
        };
        let loops = || self.candidates.iter().filter(|candidate| !candidate.is_fork);
        let mut choices: Vec<_> = loops().map(exact).collect();
        let mut sites = self.program.find_sites(&choices);
        if sites.is_err() {
            for (candidate, choice) in loops().zip(std::mem::take(&mut choices)) {
                match self.program.find_sites(std::slice::from_ref(&choice)) {
                    Ok(_) => choices.push(choice),
                    Err(error) => self.found.warnings.push(
                        Warning::new("not-parsed", format!("{error:#}"))
                            .at(&candidate.stored.file, candidate.stored.line),
                    ),
                }
            }
            sites = self.program.find_sites(&choices);
        }
        self.sites = sites.ok();
        for candidate in self.candidates.iter_mut().filter(|candidate| !candidate.is_fork) {
            let source = self.sites.as_ref().and_then(|sites| sites.source(candidate.path()));
            candidate.code = source.and_then(|source| exact(candidate).loop_in(source).ok());
            match &candidate.code {
                Some(code) if candidate.stored.function.is_empty() => {
                    candidate.stored.function.clone_from(&code.function)
                }
                None => candidate.stored.outcome = Outcome::NotTimed,
                _ => {}
            }
        }
    }
}
