//! The races that the parallel version of a site would have, and the remedy for each.
//! Internal to Advisor, with no stable interface.
//!
//! The program is rebuilt with markers, and runs natively up to a site. From there its machine code
//! is translated so that it records every address that it touches, and Advisor checks those against
//! shadow memory on another core. So the tracer sees what the processor does, also in the standard
//! libraries, in vector and atomic instructions, and in system calls. The `plan` crate then tells
//! which variable a conflict is about and whether it has a remedy.
//!
//! A verdict holds for the input that ran. What signal handlers and other threads do is not seen.

mod blocks;
mod canary;
mod conflicts;
mod diagnose;
mod observation;
mod openmp;
mod trace;
mod x86_64;

use std::collections::BTreeMap;
use std::process::Stdio;

use advisor_plan::evidence::Evidence;
use advisor_program::{Marked, Program, Role, Sites, Streams, Variant, runtime};
use advisor_results::Warning;
use advisor_results::dependencies::Dependencies;
use advisor_results::suitability::Traffic;
use advisor_source::{Index, Marks};
use anyhow::{Result, ensure};

use observation::Observation;
pub use openmp::TracedRegions;
use trace::Plan;
pub use trace::{LEAST_TASKS, Sampling, SiteSize, TimeLimit};

pub struct Checked {
    pub dependencies: Dependencies,
    /// For each site, what a plan needs of its trace.
    pub evidence: Vec<Evidence>,
    pub warnings: Vec<Warning>,
    pub exit_code: i32,
    /// It was a sample that left something out, or it ran out of time.
    pub is_partial: bool,
}

/// What one run showed, in terms of the source.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Recorded {
    exit_code: i32,
    observation: Observation,
}

impl Recorded {
    /// Whether the tracer itself failed, which it may not do again.
    pub fn has_failed(&self) -> bool {
        !self.observation.failures.is_empty()
    }
}

/// A traced build, ready to run.
pub struct Traced<'a> {
    /// Without one, the sources of the code that ran are read after the trace.
    pub index: Option<&'a Index>,
    pub marked: Marked,
    /// Later instances of an outermost site run unchecked.
    pub instance_limit: Option<u64>,
    pub sampling: Option<Sampling>,
}

impl<'a> Traced<'a> {
    /// Builds the program for tracing, once each of its compilers has passed the canary.
    pub fn build(program: &Program, sites: &Sites) -> Result<Self> {
        ensure!(
            cfg!(target_arch = "x86_64"),
            "Advisor can only trace x86-64 programs; run this on such a machine"
        );
        let traced = Self::build_unproven(program, sites)?;
        canary::prove_compilers(&traced.marked)?;
        Ok(traced)
    }

    fn build_unproven(program: &Program, sites: &Sites) -> Result<Self> {
        let variant = Variant {
            c_prelude: Some(include_str!("support/traced.h").to_owned()),
            rust_support: Some(include_str!("support/traced.rs").to_owned()),
            ..Variant::faithful("traced")
        };
        let marked = program.build_marked(sites, Marks::Traced, &variant)?;
        Ok(Self { index: None, marked, instance_limit: None, sampling: None })
    }

    /// Runs the program, and judges each site.
    pub fn check(&self, time_limit: Option<TimeLimit>, streams: Streams) -> Result<Checked> {
        self.judge(&self.record(time_limit, streams)?)
    }

    /// Runs the program.
    pub fn record(&self, time_limit: Option<TimeLimit>, streams: Streams) -> Result<Recorded> {
        let mut plan = Plan::new(&self.marked, time_limit, None);
        plan.instance_limit = self.instance_limit;
        plan.sampling.clone_from(&self.sampling);
        let (exit_code, observation) = Self::observe(&self.marked, &plan, streams)?;
        Ok(Recorded { exit_code, observation })
    }

    /// Judges each site by a run of this build, or of one just like it.
    pub fn judge(&self, Recorded { exit_code, observation }: &Recorded) -> Result<Checked> {
        let plan = Plan::new(&self.marked, None, None);
        let (dependencies, evidence, warnings) = advisor_source::on_parser_stack(|| {
            Ok(diagnose::diagnose(observation, &plan, &self.marked, self.index))
        })?;
        let stopped_at = observation.stopped_at.as_deref();
        let is_partial = stopped_at.map_or(observation.has_gaps, |it| it == trace::TIME_LIMIT);
        Ok(Checked { dependencies, evidence, warnings, exit_code: *exit_code, is_partial })
    }

    /// Runs the program through a model of a cache of this size. Returns the traffic of each
    /// site's average task, by the site's file and line.
    pub fn traffic(
        &self,
        cache_bytes: u64,
        time_limit: TimeLimit,
        streams: Streams,
    ) -> Result<BTreeMap<(String, u32), Traffic>> {
        let plan = Plan::new(&self.marked, Some(time_limit), Some(cache_bytes));
        let (_, observation) = Self::observe(&self.marked, &plan, streams)?;
        let sites = observation.sites.into_iter().filter(|site| site.tasks > 0);
        Ok(sites
            .map(|site| ((site.place.file, site.place.line), site.traffic.per_task(site.tasks)))
            .collect())
    }

    fn observe(marked: &Marked, plan: &Plan, streams: Streams) -> Result<(i32, Observation)> {
        let (mut exit_code, mut observation) = (0, Observation::default());
        for launch in &marked.built.launches {
            let mut command = launch.preloading(&runtime(Role::Tracing)?);
            advisor_program::collect_itt(&mut command)?;
            streams(&mut command)?;
            let threads;
            (exit_code, threads) = trace::run(command, plan)?;
            for thread in threads {
                match thread {
                    Ok(seen) => observation.merge(seen),
                    Err(error) => observation.failures.push(format!("{error:#}")),
                }
            }
            if exit_code != 0 && !plan.goes_on_after_failure {
                break;
            }
        }
        Ok((exit_code, observation))
    }
}

/// Streams for a run whose output nobody is to see.
fn silenced(command: &mut std::process::Command) -> Result<()> {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    Ok(())
}
