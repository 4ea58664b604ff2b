//! Where the figures of a machine come from: defaults, a calibration, or the user's file.

use std::fs;
use std::path::{Path, PathBuf};

use advisor_results::suitability::{Machine, Overheads};
use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

/// Typical of a recent x86-64 processor.
pub(crate) fn uncalibrated() -> Machine {
    let overheads = |[start_s, region_s, chunk_s, fork_s, spawn_s]: [f64; 5]| Overheads {
        measured_on_cores: 0,
        start_s,
        region_s,
        chunk_s,
        fork_s,
        spawn_s,
    };
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
    Machine {
        cores,
        cache_bytes: last_level_cache().unwrap_or(8e6),
        core_bytes_per_s: 20e9,
        memory_bytes_per_s: (10e9 * f64::from(cores)).clamp(40e9, 200e9),
        lock_s: 10e-9,
        handover_s: 40e-9,
        rayon: overheads([200e-6, 12e-6, 15e-9, 15e-9, 150e-9]),
        openmp: overheads([200e-6, 1.2e-6, 25e-9, 300e-9, 200e-9]),
        tbb: overheads([500e-6, 2e-6, 25e-9, 60e-9, 250e-9]),
    }
}

fn last_level_cache() -> Option<f64> {
    let size = |level: fs::DirEntry| {
        let kilobytes = fs::read_to_string(level.path().join("size")).ok()?;
        kilobytes.trim().strip_suffix('K')?.parse::<u32>().ok()
    };
    let levels = fs::read_dir("/sys/devices/system/cpu/cpu0/cache").ok()?;
    levels.flatten().filter_map(size).max().map(|kilobytes| f64::from(kilobytes) * 1024.0)
}

/// Where the calibration is kept. Machines that share a home folder each have their own.
pub fn machine_file() -> Result<PathBuf> {
    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    Ok(advisor_program::cache_dir()?.join(format!("machine-{}.json", host.trim())))
}

/// This machine, as calibrated if it has been.
pub fn this_machine() -> Result<Machine> {
    let file = machine_file()?;
    if !file.exists() {
        return Ok(uncalibrated());
    }
    with_machine_file(&uncalibrated(), &file).context("run `advisor calibrate` again")
}

/// `base`, with the figures that `file` gives.
pub fn with_machine_file(base: &Machine, file: &Path) -> Result<Machine> {
    let read = || {
        let mut machine = serde_json::to_value(base)?;
        overlay(&mut machine, serde_json::from_slice(&fs::read(file)?)?, "the file")?;
        let machine: Machine = serde_json::from_value(machine)?;
        let is_usable =
            machine.cores > 0 && machine.core_bytes_per_s > 0.0 && machine.memory_bytes_per_s > 0.0;
        ensure!(is_usable, "cores and bandwidths must be above zero");
        Ok(machine)
    };
    read().with_context(|| format!("cannot use the machine file {}", file.display()))
}

fn overlay(base: &mut Value, given: Value, name: &str) -> Result<()> {
    match (base, given) {
        (Value::Object(fields), Value::Object(given)) => {
            for (name, value) in given {
                let known: Vec<_> = fields.keys().cloned().collect();
                let field = fields.get_mut(&name);
                overlay(
                    field.with_context(|| format!("`{name}` is none of {}", known.join(", ")))?,
                    value,
                    &name,
                )?;
            }
        }
        (base @ Value::Number(_), given) if given.as_f64().is_some_and(|number| number >= 0.0) => {
            *base = given
        }
        (Value::Object(_), _) => bail!("{name} must be a JSON object"),
        _ => bail!("{name} must be a number, and not negative"),
    }
    Ok(())
}
