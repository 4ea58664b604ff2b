//! One run of a build, with what it wrote.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use advisor_program::{
    Built, Program, Running, Runs, children_cpu_s, interrupted, own_cpu_s, skew_clocks, stamp,
    use_threads,
};
use anyhow::{Context, Result, ensure};

use super::Checks;
use super::outputs::{self, LARGEST_OUTPUT_BYTES, Outputs};
use super::reuse::KeptRuns;
use super::rules::without_ignored;
use super::speed::Timed;

/// File times move in ticks of the kernel's clock, which are at most this long.
const FILE_TIME_TICK: Duration = Duration::from_millis(11);
const GLANCE_AT_LOAD: Duration = Duration::from_millis(100);
const IDLE_TICK_S: f64 = 0.01;
/// With a smaller part of the cores free, a speedup is plainly less than it could be.
const LEAST_FREE: f64 = 0.8;

pub(super) struct Runner<'a> {
    pub program: &'a Program,
    pub checks: &'a Checks,
    pub cores: u32,
    /// The unchanged program may be parallel already, and print its number of threads.
    pub may_have_threads: bool,
    pub kept: KeptRuns,
    /// For each named file, whether it was there before the program first ran.
    existed: Vec<bool>,
}

/// How to run a build.
#[derive(Clone, Copy, Default)]
pub(super) struct Setup<'a> {
    /// In the place of the user's.
    pub args: Option<&'a [OsString]>,
    pub threads: Option<u32>,
    pub time_limit: Option<Duration>,
    /// Skews the program's clocks, with this head start.
    pub skew: Option<Duration>,
    /// The `--check` command does not apply to these arguments.
    pub has_no_test: bool,
    /// Its time is compared with another run's, so an earlier command's will not do.
    pub is_timed: bool,
}

pub(super) struct Ran {
    /// Absent if it had to be killed.
    pub status: Option<i32>,
    pub time: Timed,
    /// Absent if it was over the limit, at which the run is killed.
    pub stdout: Option<Vec<u8>>,
    pub outputs: Outputs,
    /// An earlier command made it.
    pub is_reused: bool,
}

/// The core time so far that was idle, or went to the program or to serving it.
fn free_core_s() -> Option<f64> {
    let idle: f64 =
        fs::read_to_string("/proc/uptime").ok()?.split_whitespace().nth(1)?.parse().ok()?;
    Some(idle + children_cpu_s() + own_cpu_s())
}

fn is_too_large(file: &File) -> bool {
    file.metadata().is_ok_and(|status| status.len() > LARGEST_OUTPUT_BYTES)
}

impl<'a> Runner<'a> {
    pub fn new(program: &'a Program, checks: &'a Checks, cores: u32) -> Self {
        let existed = checks.files.iter().map(|file| file.exists()).collect();
        Self { program, checks, cores, may_have_threads: false, kept: KeptRuns::default(), existed }
    }

    pub fn run(&self, built: &Built, setup: Setup, runs: &mut Runs) -> Result<Ran> {
        let kind = (built.variant_digest(), setup.args, setup.threads, setup.skew.is_some());
        let key = self.kept.next_key(format!("run {kind:?} {:?}", self.checks.files));
        // The user's own test must see the files of a real run.
        let is_keepable = self.checks.command.is_none();
        let mut ran = match (is_keepable && !setup.is_timed).then(|| self.kept.get(&key)).flatten()
        {
            Some(ran) => ran,
            None => self.run_anew(built, setup, runs)?,
        };
        if is_keepable && !ran.is_reused {
            self.kept.put(&key, &ran);
        }
        for bytes in ran.outputs.values_mut().flatten() {
            *bytes = without_ignored(std::mem::take(bytes), &self.checks.ignored_lines);
        }
        Ok(ran)
    }

    /// Whether other programs take a part of the cores at this moment.
    pub fn is_crowded_now(&self) -> bool {
        let (free_before, start) = (free_core_s(), Instant::now());
        std::thread::sleep(GLANCE_AT_LOAD);
        self.was_crowded(free_before, start.elapsed().as_secs_f64())
    }

    fn was_crowded(&self, free_before: Option<f64>, seconds: f64) -> bool {
        let free_s = free_core_s().zip(free_before).map(|(after, before)| after - before);
        free_s.is_some_and(|it| (it + IDLE_TICK_S) / seconds < LEAST_FREE * f64::from(self.cores))
    }

    fn run_anew(&self, built: &Built, setup: Setup, runs: &mut Runs) -> Result<Ran> {
        built.enter()?;
        runs.ensure_repeatable()?;
        if runs.is_in_place() {
            self.remove_named_files()?;
        }
        runs.begin()?;
        let stamps: Vec<_> = self.checks.files.iter().map(|file| stamp(file)).collect();
        if runs.is_in_place() && stamps.iter().any(Option::is_some) {
            std::thread::sleep(FILE_TIME_TICK);
        }
        let scratch = self.program.scratch()?;
        let mut printed =
            tempfile::tempfile_in(scratch.path()).context("cannot keep the program's output")?;
        let (free_before, cpu_before, mut queued_s) = (free_core_s(), children_cpu_s(), 0.0);
        let (start, mut status) = (Instant::now(), Some(0));
        for launch in &built.launches {
            let mut launch = launch.clone();
            setup.args.into_iter().for_each(|args| launch.args = args.to_vec());
            let mut command = launch.command();
            runs.connect(&mut command)?;
            command.stdout(printed.try_clone()?);
            setup
                .threads
                .into_iter()
                .for_each(|threads| use_threads(&mut command, threads, self.cores));
            setup.skew.map(|head_start| skew_clocks(&mut command, head_start)).transpose()?;
            let running = Running::spawn(command)?;
            running.await_end(|| {
                setup.time_limit.is_some_and(|limit| start.elapsed() > limit)
                    || is_too_large(&printed)
            });
            queued_s += running.queued_s();
            status = running.wait_until(|| true)?;
            runs.end()?;
            if status != Some(0) {
                break;
            }
        }
        let seconds = start.elapsed().as_secs_f64();
        let is_crowded = self.was_crowded(free_before, seconds);
        let time = Timed { seconds, cpu_s: children_cpu_s() - cpu_before, queued_s, is_crowded };
        ensure!(!interrupted(), "interrupted");
        if is_too_large(&printed) {
            return Ok(Ran {
                status: None,
                time,
                stdout: None,
                outputs: Outputs::new(),
                is_reused: false,
            });
        }
        scratch.ensure_room()?;
        let mut stdout = Vec::new();
        printed.rewind()?;
        printed.take(LARGEST_OUTPUT_BYTES).read_to_end(&mut stdout)?;
        let mut outputs = Outputs::new();
        let named = outputs::add_named(&mut outputs, self.checks, runs, &stamps)?;
        // The user's own test decides in the place of all that they did not name.
        if self.checks.command.is_none() || setup.has_no_test {
            outputs::add_others(&mut outputs, runs, &stdout, &named);
        }
        Ok(Ran { status, time, stdout: Some(stdout), outputs, is_reused: false })
    }

    /// A file that was there before may also be an input, so it stays.
    fn remove_named_files(&self) -> Result<()> {
        let named = self.checks.files.iter().zip(&self.existed);
        for (file, _) in named.filter(|(file, existed)| !**existed && file.is_file()) {
            fs::remove_file(file).with_context(|| format!("cannot remove {}", file.display()))?;
        }
        Ok(())
    }

    /// The status of the user's test if it fails. It reads what the latest run printed and wrote.
    pub fn check(
        &self,
        built: &Built,
        threads: Option<u32>,
        stdout: &[u8],
        runs: &mut Runs,
    ) -> Result<Option<i32>> {
        let Some(script) = &self.checks.command else { return Ok(None) };
        let scratch = self.program.scratch()?;
        let mut printed = tempfile::tempfile_in(scratch.path())?;
        printed.write_all(stdout).context("cannot keep the program's output")?;
        printed.rewind()?;
        let mut shell = self.program.shell_with(script, built)?;
        shell.stdin(printed).stdout(Stdio::null()).stderr(Stdio::null());
        threads.into_iter().for_each(|threads| use_threads(&mut shell, threads, self.cores));
        runs.connect_check(&mut shell)?;
        let status = Running::spawn(shell)?.wait()?;
        runs.end()?;
        ensure!(!interrupted(), "interrupted");
        Ok((status != 0).then_some(status))
    }
}
