//! One timed run of a build.

use std::cell::Cell;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use advisor_program::{Built, Role, Running, Runs, children_cpu_s, interrupted, runtime};
use advisor_results::suitability::Site;
use advisor_runtime::timing::layout::Totals;
use advisor_runtime::timing::{self, Recording, clock};
use anyhow::Result;
use memmap2::MmapOptions;

use super::places::Places;
use super::timings::Timings;

/// When a run that may be stopped is first looked at. Each look comes half as late again as the last.
const FIRST_LOOK: Duration = Duration::from_millis(50);

/// The status that a shell gives after `SIGKILL`.
const KILLED: i32 = 137;

pub type IsPointless<'a> = &'a dyn Fn(&[Site], f64) -> bool;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// The first run.
    Tasks,
    /// A silent run with no longer strides than this, to tell long tasks from their neighbours.
    Shape { longest_stride: u64 },
    /// A silent run, for the sites' times alone.
    SiteTimes,
    /// A silent run with no runtime, for the elapsed time alone.
    Elapsed,
}

pub(super) struct Run {
    pub exit: i32,
    pub was_stopped: bool,
    /// Without the markers' cost, the pauses and the waits for a core.
    pub elapsed_s: f64,
    pub cpu_s: f64,
    pub timings: Timings,
}

/// Runs each launch in turn until one fails, as `cargo test` does.
pub(super) fn run(
    built: &Built,
    runs: &mut Runs,
    purpose: Purpose,
    search_dirs: &[PathBuf],
) -> Result<Run> {
    run_unless(built, runs, purpose, search_dirs, None)
}

pub(super) fn run_unless(
    built: &Built,
    runs: &mut Runs,
    purpose: Purpose,
    search_dirs: &[PathBuf],
    is_pointless: Option<IsPointless>,
) -> Result<Run> {
    let library = runtime(Role::Timing)?;
    let mut run = Run {
        exit: 0,
        was_stopped: false,
        elapsed_s: 0.0,
        cpu_s: 0.0,
        timings: Timings::default(),
    };
    runs.begin()?;
    for launch in &built.launches {
        let dir = advisor_program::temp_dir()?;
        let mut command = if purpose == Purpose::Elapsed {
            launch.command()
        } else {
            launch.preloading(&library)
        };
        advisor_program::collect_itt(&mut command)?;
        runs.connect(command.env(timing::DIR, dir.path()))?;
        match purpose {
            Purpose::Tasks | Purpose::Elapsed => &mut command,
            Purpose::Shape { longest_stride } => {
                command.env(timing::LONGEST_STRIDE, longest_stride.to_string())
            }
            Purpose::SiteTimes => command.env(timing::SKIP_RECURSION, "1"),
        };
        let (cpu_before, start, first_tick) = (children_cpu_s(), Instant::now(), clock::ticks());
        let (running, next_look) = (Running::spawn(command)?, Cell::new(FIRST_LOOK));
        let status = match is_pointless {
            None => Some(running.wait()?),
            Some(is_pointless) => running.wait_until(|| {
                let elapsed = start.elapsed();
                elapsed >= next_look.get() && {
                    next_look.set(elapsed.mul_f64(1.5));
                    let seconds = elapsed.as_secs_f64();
                    let tick_s = seconds / clock::ticks().saturating_sub(first_tick).max(1) as f64;
                    let places = Places::new(built, launch, search_dirs);
                    dir.ensure_room().is_ok()
                        && is_pointless(&sites_so_far(dir.path(), tick_s, places), seconds)
                }
            })?,
        };
        (run.exit, run.was_stopped) = (status.unwrap_or(KILLED), status.is_none());
        let (elapsed_s, last_tick) = (start.elapsed().as_secs_f64(), clock::ticks());
        let tick_s = elapsed_s / last_tick.saturating_sub(first_tick).max(1) as f64;

        dir.ensure_room()?;
        let mut places = Places::new(built, launch, search_dirs);
        let mut threads = Vec::new();
        let mut files: Vec<_> =
            fs::read_dir(dir.path())?.flatten().map(|entry| entry.path()).collect();
        files.sort();
        for file in files {
            // Reading it through a mapping may take room too, and gets SIGBUS if there is none.
            dir.ensure_room()?;
            let read = with_recording(&file, |recording| {
                run.timings.was_cut_short |= recording.finish(last_tick);
                run.timings.add(recording, tick_s, &mut places);
                threads.push(recording.totals);
            });
            run.timings.damaged_recordings += u64::from(read.is_none());
        }
        let longest =
            |ticks: fn(&Totals) -> u64| super::timings::on_the_clock(&threads, ticks) * tick_s;
        let marker_s = longest(|totals| totals.marker_ticks);
        run.timings.marker_s += marker_s;
        run.elapsed_s += elapsed_s - longest(Totals::excluded_ticks);
        run.timings.preempted_s += longest(|totals| totals.preempted_ticks);
        let unwanted_ticks: u64 =
            threads.iter().map(|totals| totals.marker_ticks + totals.paused_ticks).sum();
        run.cpu_s += (children_cpu_s() - cpu_before - unwanted_ticks as f64 * tick_s).max(0.0);
        runs.end()?;
        if run.exit != 0 || interrupted() {
            break;
        }
    }
    Ok(run)
}

/// The totals of the instances that have ended, in the recordings of a program that is running.
fn sites_so_far(dir: &Path, tick_s: f64, mut places: Places) -> Vec<Site> {
    let mut timings = Timings::default();
    for file in fs::read_dir(dir).into_iter().flatten().flatten() {
        with_recording(&file.path(), |recording| {
            timings.add_totals(recording, tick_s, &mut places);
        });
    }
    timings.sites.into_iter().map(|timed| timed.site).collect()
}

/// Calls `read` with a private copy of the recording in `file`, unless that is damaged.
fn with_recording(file: &Path, read: impl FnOnce(&mut Recording)) -> Option<()> {
    // SAFETY: the file is in a private folder, and is never shortened. A process that still writes
    // to it could only change numbers, which are checked or clamped when read.
    let mut bytes = unsafe { MmapOptions::new().map_copy(&File::open(file).ok()?) }.ok()?;
    let pointer =
        (bytes.len() == size_of::<Recording>()).then(|| bytes.as_mut_ptr().cast::<Recording>())?;
    // SAFETY: the mapping has the right size, is aligned to a page, and any bytes are a `Recording`.
    let recording = unsafe { &mut *pointer };
    recording.is_sound().then(|| read(recording))
}
