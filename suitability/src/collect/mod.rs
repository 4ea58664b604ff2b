//! Builds the program with markers, runs it, and gathers its timings.
//!
//! A marker in a very short task changes the code around it: it stops vectorisation, for one. So if
//! tasks turn out to be that short, a second build that marks only the sites gives their true time,
//! and the first run gives only the shape. Short tasks are also timed in groups, so if long ones turn
//! up among them, a run that reads the clock more often gives the shape.

mod markers;
mod places;
mod run;
mod samples;
mod timings;
mod warnings;

use std::path::{Path, PathBuf};

use advisor_program::{Built, Input, LoopChoice, Marked, Program, Sites, interrupted};
use advisor_results::Warning;
use advisor_results::suitability::{Site, Suitability};
use advisor_runtime::timing::DEFAULT_LONGEST_STRIDE;
use advisor_source::Marks;
use anyhow::{Result, ensure};

use markers::timed_variant;
use run::{Purpose, Run, run};
use timings::{TimedSite, Timings};

/// Tasks shorter than this are distorted by their markers.
const SHORT_TASK_S: f64 = 50e-9;
/// A site with less of the elapsed time is not worth another run.
const NEGLIGIBLE_SHARE: f64 = 0.01;
/// The markers' cost is known only roughly, so a greater share of it leaves the times in doubt.
const TOLERABLE_MARKER_SHARE: f64 = 0.1;

/// Why the program is run again.
#[derive(Debug, Clone, Copy)]
pub enum Repeat {
    ShortTasks,
    HiddenTasks,
}

pub struct Collected {
    pub suitability: Suitability,
    pub warnings: Vec<Warning>,
    pub program_exit: i32,
}

/// Times the program's annotated sites and `loops`. `before_repeat` lets the caller say why the
/// program is silently run again.
pub fn collect(
    program: &Program,
    loops: &[LoopChoice],
    search_dirs: &[PathBuf],
    before_repeat: impl Fn(Repeat),
) -> Result<Collected> {
    let plain = program.prepare()?;
    let machine = crate::this_machine()?;
    // A C program that is annotated by hand can be timed as it is.
    let sites = (!loops.is_empty() || !plain.units.is_empty())
        .then(|| program.find_sites(loops))
        .transpose()?;
    let build = |sites: &Sites, marks| program.build_marked(sites, marks, &timed_variant(marks));
    let marked = sites.as_ref().map(|sites| build(sites, Marks::Tasks)).transpose()?;

    let mut input = Input::new()?;
    let built = marked.as_ref().map_or(&plain, |marked| &marked.built);
    let first = run(built, &mut input, Purpose::Tasks, search_dirs)?;
    let mut warnings = Vec::new();
    let is_complete = first.exit < 128 && !first.timings.was_cut_short;
    let mut repeat = |reason, built: &Built, purpose| {
        before_repeat(reason);
        let again = run(built, &mut input, purpose, search_dirs)?;
        ensure!(did_the_same(&first, &again), "it did other work or ended differently");
        Ok(again)
    };
    let mut usable =
        |run: Result<Run>| run.map_err(|error| warnings.push(warnings::repeat_failed(&error))).ok();
    let finer = stride_to_resolve(&first).filter(|_| is_complete && !interrupted()).and_then(
        |longest_stride| {
            usable(repeat(Repeat::HiddenTasks, built, Purpose::Shape { longest_stride }))
        },
    );
    let is_wanted = is_complete && !interrupted() && is_distorted(&first);
    let unmarked = sites.as_ref().filter(|_| is_wanted).and_then(|sites| {
        let marked = build(sites, Marks::Instances);
        usable(
            marked.and_then(|marked| repeat(Repeat::ShortTasks, &marked.built, Purpose::SiteTimes)),
        )
    });

    let truest = unmarked.as_ref().unwrap_or(&first);
    let mut shapes = finer.map_or_else(|| first.timings.clone(), |finer| finer.timings);
    if let Some(marked) = &marked {
        add_unreached_sites(marked, &mut shapes, &mut warnings);
    }
    warnings.extend(warnings::about_the_run(&shapes, truest, sites.is_some()));
    for timed in &shapes.sites {
        let is_distorted = unmarked.is_none()
            && has_short_tasks(counterpart(&first, timed).unwrap_or(timed), &first);
        warnings.extend(warnings::about_a_site(timed, is_distorted));
    }
    let finish = |timed: TimedSite| {
        let true_s = counterpart(truest, &timed).map(|same| same.site.serial_s);
        let site = timed.finish(true_s);
        Site { chosen_as: choice_of(&site, loops), ..site }
    };
    let sites: Vec<_> = shapes.sites.into_iter().map(finish).collect();
    let in_sites: f64 = sites.iter().map(|site| site.top_level_s / site.concurrency).sum();
    let peak_bytes = first.timings.peak_bytes.filter(|_| first.exit < 128);
    let elapsed_s = truest.elapsed_s.max(in_sites);
    let suitability = Suitability { elapsed_s, cpu_s: truest.cpu_s, peak_bytes, machine, sites };
    Ok(Collected { suitability, warnings, program_exit: first.exit })
}

/// If long tasks hid in long strides, the shortest stride that would not double the run's time.
fn stride_to_resolve(run: &Run) -> Option<u64> {
    let sites = &run.timings.sites;
    let matters = |timed: &&TimedSite| {
        timed.guessed_s > NEGLIGIBLE_SHARE * run.elapsed_s.max(warnings::SHORT_RUN_S)
    };
    sites.iter().filter(matters).find(|timed| timed.has_hidden_tasks())?;
    let tasks: u64 = sites.iter().map(|timed| timed.site.tasks).sum();
    let stride = (tasks as f64 * SHORT_TASK_S / run.elapsed_s).ceil() as u64;
    Some(stride).filter(|&stride| stride < DEFAULT_LONGEST_STRIDE / 4)
}

/// Lists the sites that never ran too, and warns of those that could not be marked.
fn add_unreached_sites(marked: &Marked, timings: &mut Timings, warnings: &mut Vec<Warning>) {
    for (path, file) in &marked.files {
        let path = path.display().to_string();
        for site in &file.sites {
            let ran = timings
                .sites
                .iter()
                .any(|timed| timed.site.file == path && timed.site.line == site.line);
            if let Some(reason) = &site.refusal {
                warnings.push(warnings::not_marked(&site.name, reason).at(&path, site.line));
            }
            if !ran {
                timings.site_index(&site.name, &path, site.line);
            }
        }
    }
}

fn choice_of(site: &Site, loops: &[LoopChoice]) -> Option<String> {
    let file = Path::new(&site.file);
    let is_file = |chosen: &Path| {
        file.ends_with(chosen) || chosen.canonicalize().is_ok_and(|chosen| chosen == file)
    };
    let choice = loops.iter().find(|choice| choice.line == site.line && is_file(&choice.file))?;
    let column = choice.column.map(|column| format!(":{column}")).unwrap_or_default();
    Some(format!("{}:{}{column}", choice.file.display(), choice.line))
}

fn has_short_tasks(timed: &TimedSite, run: &Run) -> bool {
    let site = &timed.site;
    site.tasks > 0
        && site.mean_task_s < SHORT_TASK_S
        && site.serial_s > NEGLIGIBLE_SHARE * run.elapsed_s
}

fn has_costly_markers(run: &Run) -> bool {
    let in_sites: f64 = run.timings.sites.iter().map(|timed| timed.site.top_level_s).sum();
    run.timings.marker_s > TOLERABLE_MARKER_SHARE * in_sites
        && run.timings.marker_s > NEGLIGIBLE_SHARE * run.elapsed_s + 1e-3
}

fn is_distorted(run: &Run) -> bool {
    has_costly_markers(run) || run.timings.sites.iter().any(|timed| has_short_tasks(timed, run))
}

fn counterpart<'a>(run: &'a Run, timed: &TimedSite) -> Option<&'a TimedSite> {
    let site = &timed.site;
    run.timings.find(&site.name, &site.file, site.line).map(|index| &run.timings.sites[index])
}

fn did_the_same(first: &Run, second: &Run) -> bool {
    let ran_as_often = |timed: &TimedSite| {
        counterpart(second, timed).map_or(0, |again| again.outermost_instances)
            == timed.outermost_instances
    };
    first.exit == second.exit && !interrupted() && first.timings.sites.iter().all(ran_as_often)
}
