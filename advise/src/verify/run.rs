//! One run of a build, with what it wrote.

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use advisor_program::{Built, Program, Running, Runs, children_cpu_s, interrupted, use_threads};
use anyhow::{Context, Result, ensure};

use crate::Options;

/// File times move in ticks of the kernel's clock, which are at most this long.
const FILE_TIME_TICK: Duration = Duration::from_millis(11);
const IDLE_TICK_S: f64 = 0.01;
const LARGEST_OUTPUT_BYTES: u64 = 1 << 30;

pub(super) struct Runner<'a> {
    program: &'a Program,
    options: &'a Options,
    pub cores: u32,
    pub time_limit: Option<Duration>,
    /// For each named file, whether it was there before the program first ran.
    existed: Vec<bool>,
}

pub(super) struct Ran {
    /// Absent if it had to be killed.
    pub status: Option<i32>,
    pub seconds: f64,
    /// How many cores it used or could have used, on average.
    pub free_cores: f64,
    /// Standard output, then each named file, if this run wrote it.
    pub outputs: Vec<Option<Vec<u8>>>,
}

fn last_change(file: &Path) -> Option<(u64, i64, i64)> {
    file.metadata().ok().map(|status| (status.ino(), status.ctime(), status.ctime_nsec()))
}

/// The core time so far that was idle, or went to the program.
fn free_core_s() -> Option<f64> {
    let idle: f64 =
        fs::read_to_string("/proc/uptime").ok()?.split_whitespace().nth(1)?.parse().ok()?;
    Some(idle + children_cpu_s())
}

fn read_output(mut file: File) -> Result<Vec<u8>> {
    ensure!(
        file.metadata()?.len() <= LARGEST_OUTPUT_BYTES,
        "an output is over the limit of 1 GiB; give the program a smaller input"
    );
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl<'a> Runner<'a> {
    pub fn new(program: &'a Program, options: &'a Options, cores: u32) -> Self {
        Self {
            program,
            options,
            cores,
            time_limit: None,
            existed: options.check_files.iter().map(|file| file.exists()).collect(),
        }
    }

    pub fn run(&self, built: &Built, threads: Option<u32>, runs: &mut Runs) -> Result<Ran> {
        let files = &self.options.check_files;
        // A file that was there before may also be an input, so it is only watched.
        for (file, _) in
            files.iter().zip(&self.existed).filter(|(file, existed)| !**existed && file.is_file())
        {
            fs::remove_file(file).with_context(|| format!("cannot remove {}", file.display()))?;
        }
        runs.begin()?;
        let changes: Vec<_> = files.iter().map(|file| last_change(file)).collect();
        if changes.iter().any(Option::is_some) {
            std::thread::sleep(FILE_TIME_TICK);
        }
        let stdout =
            tempfile::tempfile().context("cannot keep the program's output; check TMPDIR")?;
        let free_before = free_core_s();
        let (start, mut status) = (Instant::now(), Some(0));
        for launch in &built.launches {
            let mut command = launch.command();
            runs.connect(&mut command)?;
            command.stdout(stdout.try_clone()?);
            threads.into_iter().for_each(|threads| use_threads(&mut command, threads, self.cores));
            status = Running::spawn(command)?
                .wait_until(|| self.time_limit.is_some_and(|limit| start.elapsed() > limit))?;
            runs.end()?;
            if status != Some(0) {
                break;
            }
        }
        let seconds = start.elapsed().as_secs_f64();
        let free_cores = free_core_s()
            .zip(free_before)
            .map_or(f64::INFINITY, |(after, before)| (after - before + IDLE_TICK_S) / seconds);
        ensure!(!interrupted(), "interrupted");
        let mut outputs = vec![Some(read_output(stdout)?)];
        for (file, before) in files.iter().zip(changes) {
            let written = File::open(file).ok().filter(|_| last_change(file) != before);
            outputs.push(
                written
                    .map(read_output)
                    .transpose()
                    .with_context(|| format!("cannot read {}", file.display()))?,
            );
        }
        Ok(Ran { status, seconds, free_cores, outputs })
    }

    pub fn unwritten(&self, ran: &Ran) -> Option<String> {
        let (file, _) = self
            .options
            .check_files
            .iter()
            .zip(&ran.outputs[1..])
            .find(|(_, output)| output.is_none())?;
        Some(file.display().to_string())
    }

    /// The status of the user's test if it fails. It reads what the run printed.
    pub fn check(&self, built: &Built, threads: Option<u32>, ran: &Ran) -> Result<Option<i32>> {
        let Some(script) = &self.options.check else { return Ok(None) };
        let mut printed = tempfile::tempfile()?;
        printed.write_all(ran.outputs[0].as_deref().unwrap_or_default())?;
        printed.rewind()?;
        let mut shell = self.program.shell_with(script, built)?;
        shell.stdin(printed).stdout(Stdio::null()).stderr(Stdio::null());
        threads.into_iter().for_each(|threads| use_threads(&mut shell, threads, self.cores));
        let status = Running::spawn(shell)?.wait()?;
        ensure!(!interrupted(), "interrupted");
        Ok((status != 0).then_some(status))
    }
}
