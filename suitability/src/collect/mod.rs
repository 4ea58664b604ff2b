//! Builds the program with markers, runs it, and gathers its timings.

mod markers;
mod places;
mod repeats;
mod run;
mod samples;
mod timings;
mod warnings;

use std::path::{Path, PathBuf};

use advisor_program::{LoopChoice, Marked, Program, Runs, Sites};
use advisor_results::Warning;
use advisor_results::suitability::{Site, Suitability};
use advisor_source::Marks;
use anyhow::Result;

use markers::timed_variant;
pub use repeats::Repeat;
use repeats::{Repeater, counterpart, has_short_tasks};
use run::{IsPointless, Purpose, run_unless};
pub use timings::scale_site;
use timings::{TimedSite, Timings};

pub struct Collected {
    pub suitability: Suitability,
    pub warnings: Vec<Warning>,
    pub program_exit: i32,
    /// The run was killed, so the timings are of its beginning alone.
    pub was_stopped: bool,
}

/// Times the program's annotated sites and `loops`. `may_repeat` is asked before each further run.
pub fn collect(
    program: &Program,
    loops: &[LoopChoice],
    search_dirs: &[PathBuf],
    runs: &mut Runs,
    may_repeat: impl Fn(Repeat) -> bool,
) -> Result<Collected> {
    collect_unless(program, loops, search_dirs, runs, may_repeat, None)
}

/// As [`collect`]. Now and then `is_pointless` is given the first run's sites and seconds so far,
/// and may stop it.
pub fn collect_unless(
    program: &Program,
    loops: &[LoopChoice],
    search_dirs: &[PathBuf],
    runs: &mut Runs,
    may_repeat: impl Fn(Repeat) -> bool,
    is_pointless: Option<IsPointless>,
) -> Result<Collected> {
    let plain = program.prepare()?;
    let machine = crate::this_machine()?;
    // A C program that is annotated by hand can be timed as it is.
    let sites = (!loops.is_empty() || !plain.units.is_empty())
        .then(|| program.find_sites(loops))
        .transpose()?;
    let build = |sites: &Sites, marks| program.build_marked(sites, marks, &timed_variant(marks));
    let marked = sites.as_ref().map(|sites| build(sites, Marks::Tasks)).transpose()?;

    let built = marked.as_ref().map_or(&plain, |marked| &marked.built);
    let first = run_unless(built, runs, Purpose::Tasks, search_dirs, is_pointless)?;
    let mut warnings = Vec::new();
    let mut repeater = Repeater {
        first: &first,
        runs,
        search_dirs,
        may_repeat: &may_repeat,
        warnings: &mut warnings,
    };
    let finer = repeater.for_shape(built);
    let unmarked = sites
        .as_ref()
        .and_then(|sites| repeater.for_site_times(&plain, || build(sites, Marks::Instances)));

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
    let suitability = Suitability {
        elapsed_s,
        cpu_s: truest.cpu_s,
        peak_bytes,
        slowdown_in_company: None,
        machine,
        sites,
    };
    Ok(Collected {
        suitability,
        warnings,
        program_exit: first.exit,
        was_stopped: first.was_stopped,
    })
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
