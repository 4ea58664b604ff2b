//! What limits how far the timings can be trusted.

use advisor_results::Warning;

use super::repeats::has_costly_markers;
use super::run::Run;
use super::timings::{TimedSite, Timings};

/// The share of the elapsed time that the program may wait for a core.
const TOLERABLE_WAIT: f64 = 0.1;
/// A shorter run is mostly the noise of starting a process.
pub(super) const SHORT_RUN_S: f64 = 0.01;

pub(super) fn not_marked(name: &str, reason: &str) -> Warning {
    Warning::new("not-marked", format!("`{name}` was not timed: {reason}"))
}

pub(super) fn not_contained(error: &anyhow::Error) -> Warning {
    Warning::new("not-contained", format!("a second run would give truer times, but {error}"))
}

pub(super) fn repeat_failed(error: &anyhow::Error) -> Warning {
    Warning::new("repeat-failed", format!("the repeated run was of no use: {error:#}"))
}

/// `run` is the one that gave the sites' times.
pub(super) fn about_the_run(timings: &Timings, run: &Run, was_rebuilt: bool) -> Vec<Warning> {
    let no_sites = if was_rebuilt {
        "the program has no sites; choose a loop with --loop FILE:LINE (`advisor survey` finds the \
         hot ones), or mark one with `advisor annotate FILE:LINE`"
    } else {
        "no site ran. A C or C++ binary needs the annotations of advisor-annotate.h and dynamic \
         linking. For Rust, or to choose a loop with --loop FILE:LINE, Advisor must rebuild the \
         program: put `cargo run` after --, or give a --build that rebuilds it, such as `make -B`"
    };
    let whole_run = [
        (timings.sites.is_empty() && timings.damaged_recordings == 0, "no-sites", no_sites),
        (
            timings.was_cut_short,
            "unfinished-site",
            "the program ended inside a site, so the figures cover only the part that ran",
        ),
        (
            timings.unbalanced > 0,
            "unbalanced-annotations",
            "a site, task or lock began without ending, or ended without beginning, so times may \
             be in the wrong place; check each way out of the annotated code",
        ),
        (
            timings.stray_tasks > 0,
            "task-outside-site",
            "tasks began while their thread was in no site, and were ignored; put a site around them",
        ),
        (
            timings.dropped > 0,
            "limit-reached",
            "a thread met over 1,024 sites, or they nested over 4,096 deep or held too much to record; \
             the rest count as serial work",
        ),
        (
            timings.damaged_recordings > 0,
            "damaged-recording",
            "the timings of some threads are missing; check the program for stray writes, and the \
             temporary folder for room",
        ),
        (
            has_costly_markers(run),
            "marker-overhead",
            "sites, tasks or locks came so fast that marking them took over a tenth of the time. \
             That cost was taken off, but the times are rough; mark only the outer loop for exact ones",
        ),
        (
            run.timings.preempted_s > TOLERABLE_WAIT * run.elapsed_s,
            "busy-machine",
            "the program often had to wait for a core. Those waits were taken off, but the times \
             are rough; run it again on a quiet machine",
        ),
        (
            run.elapsed_s < SHORT_RUN_S && !timings.sites.is_empty(),
            "short-run",
            "the run was too short to time well; give the program a realistic input",
        ),
    ];
    whole_run
        .into_iter()
        .filter(|case| case.0)
        .map(|(_, code, message)| Warning::new(code, message))
        .collect()
}

pub(super) fn about_a_site(timed: &TimedSite, is_distorted: bool) -> Vec<Warning> {
    let site = &timed.site;
    let cases = [
        (
            site.instances == 0,
            "site-not-run",
            "never ran; give the program an input that reaches it",
        ),
        (
            site.instances > 0 && site.tasks == 0,
            "no-tasks",
            "ran no task, so it cannot gain; mark its tasks, or give it an input with work to do",
        ),
        (
            is_distorted,
            "markers-distort",
            "has tasks so short that their markers slow it down, so its time and its gain are \
             too high; with --build, Advisor can time a complete run again without them",
        ),
        (
            timed.has_hidden_tasks(),
            "unresolved-tasks",
            "has long tasks hidden among very short ones, which are timed in groups. Each slow \
             group counts as one long task, so the gain may be greater than predicted",
        ),
    ];
    let warn = |(_, code, message)| {
        Warning::new(code, format!("`{}` {message}", site.name)).at(&site.file, site.line)
    };
    cases.into_iter().filter(|case| case.0).map(warn).collect()
}
