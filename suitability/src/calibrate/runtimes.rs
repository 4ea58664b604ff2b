//! Each runtime's start, region, chunk, fork and spawn costs, with two threads.

use std::fs;
use std::hint::black_box;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use rayon::prelude::*;

use super::{medians, seconds_of};

/// The same measurements as `probes/overheads.h`.
pub(super) fn rayon() -> Result<[f64; 5]> {
    const TASK: Duration = Duration::from_micros(20);
    const REGIONS: u32 = 200;
    const CHUNKS: u32 = 100_000;
    const DEPTH: u32 = 14;
    const SPAWNS: u32 = 20_000;
    fn spin(time: Duration) {
        let start = Instant::now();
        while start.elapsed() < time {}
    }
    fn tree(depth: u32) {
        if depth > 0 {
            rayon::join(|| tree(depth - 1), || tree(depth - 1));
        }
    }
    medians(|| {
        let start = Instant::now();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build()?;
        let pair = |each| pool.install(|| (0..2).into_par_iter().for_each(|_| spin(each)));
        pair(TASK);
        let start_s = (start.elapsed() - TASK).as_secs_f64();
        pair(Duration::from_millis(10));
        let regions_s = seconds_of(|| (0..REGIONS).for_each(|_| pair(TASK)));
        let chunks =
            || (0..CHUNKS).into_par_iter().with_max_len(1).for_each(|index| _ = black_box(index));
        let spawns =
            || pool.scope(|scope| (0..SPAWNS).for_each(|_| scope.spawn(|_| black_box(()))));
        Ok([
            start_s,
            regions_s / f64::from(REGIONS) - TASK.as_secs_f64(),
            seconds_of(|| pool.install(chunks)) / f64::from(CHUNKS),
            seconds_of(|| pool.install(|| tree(DEPTH))) / f64::from(1 << DEPTH),
            seconds_of(spawns) / f64::from(SPAWNS),
        ])
    })
}

pub(super) fn openmp() -> Result<[f64; 5]> {
    let build = "${CC:-cc} -O2 -fopenmp -xc source -o probe";
    probe(include_str!("../../probes/openmp.c"), build)
        .context("install gcc, or libomp-dev for clang")
}

pub(super) fn tbb() -> Result<[f64; 5]> {
    let build = "${CXX:-c++} -O2 -xc++ source -o probe -ltbb";
    probe(include_str!("../../probes/tbb.cpp"), build).context("install g++ and libtbb-dev")
}

fn probe(source: &str, build: &str) -> Result<[f64; 5]> {
    let dir = tempfile::tempdir_in(advisor_program::cache_dir()?)?;
    fs::write(dir.path().join("overheads.h"), include_str!("../../probes/overheads.h"))?;
    fs::write(dir.path().join("source"), source)?;
    let built = Command::new("sh").args(["-c", build]).current_dir(&dir).output()?;
    let errors = String::from_utf8_lossy(&built.stderr);
    ensure!(built.status.success(), "{}", errors.lines().next().unwrap_or_default());
    medians(|| {
        let printed = Command::new(dir.path().join("probe")).output()?.stdout;
        let figures: Vec<f64> = String::from_utf8(printed)?
            .split_whitespace()
            .map(str::parse)
            .collect::<Result<_, _>>()?;
        figures.try_into().map_err(|_| anyhow!("the measuring program failed"))
    })
}
