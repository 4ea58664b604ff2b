//! Measures the real runtimes and the memory system.

mod hardware;
mod runtimes;

use std::fs;

use advisor_results::Warning;
use advisor_results::suitability::{Machine, Overheads};
use anyhow::{Context, Result, ensure};

use crate::machine::{machine_file, uncalibrated};

/// Each figure is the median of this many measurements.
const REPEATS: usize = 9;

/// Measures this machine and keeps the figures for later runs. A runtime that cannot be measured
/// keeps its defaults, with a warning.
pub fn calibrate() -> Result<(Machine, Vec<Warning>)> {
    let mut machine = uncalibrated();
    let cores = machine.cores;
    ensure!(
        cores > 1,
        "calibration needs two cores; run it on a larger machine and pass the file that it writes to --machine"
    );
    let mut warnings = Vec::new();
    if hardware::is_busy() {
        let message = "other programs are using the cores, so these figures are too high; calibrate again when they are done";
        warnings.push(Warning::new("busy-machine", message));
    }
    let probes = [
        ("rayon", &mut machine.rayon, runtimes::rayon as fn() -> _),
        ("OpenMP", &mut machine.openmp, runtimes::openmp),
        ("TBB", &mut machine.tbb, runtimes::tbb),
    ];
    for (name, overheads, probe) in probes {
        match probe() {
            Ok([start_s, region_s, chunk_s, fork_s, spawn_s]) => {
                *overheads = Overheads {
                    measured_on_cores: cores,
                    start_s,
                    region_s,
                    chunk_s,
                    fork_s,
                    spawn_s,
                };
            }
            Err(error) => warnings.push(Warning::new(
                "not-calibrated",
                format!("{name} keeps its default figures: {error:#}"),
            )),
        }
    }
    [machine.lock_s, machine.handover_s] = medians(|| Ok(hardware::lock_costs()))?;
    [machine.core_bytes_per_s, machine.memory_bytes_per_s] = hardware::bandwidths(&machine)?;

    let file = machine_file()?;
    let write = || -> Result<()> {
        let draft = tempfile::NamedTempFile::new_in(advisor_program::cache_dir()?)?;
        fs::write(&draft, serde_json::to_string_pretty(&machine)? + "\n")?;
        Ok(draft.persist(&file).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", file.display()))?;
    Ok((machine, warnings))
}

fn medians<const FIGURES: usize>(
    mut measure: impl FnMut() -> Result<[f64; FIGURES]>,
) -> Result<[f64; FIGURES]> {
    let mut rounds = (0..REPEATS).map(|_| measure()).collect::<Result<Vec<_>>>()?;
    Ok(std::array::from_fn(|figure| {
        rounds.sort_by(|a, b| a[figure].total_cmp(&b[figure]));
        rounds[REPEATS / 2][figure].max(0.0)
    }))
}

fn seconds_of(work: impl FnOnce()) -> f64 {
    let start = std::time::Instant::now();
    work();
    start.elapsed().as_secs_f64()
}
