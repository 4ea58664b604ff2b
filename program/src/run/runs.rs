//! Sets up the runs of a program that is run more than once.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use super::Running;
use super::input::Input;

/// Every run gets the same standard input, and the user sees the output of the first.
pub struct Runs {
    input: Input,
    reset: Option<String>,
    begun: usize,
}

impl Runs {
    /// `reset` is a shell command to run before each.
    pub fn new(reset: Option<String>) -> Result<Self> {
        Ok(Self { input: Input::new()?, reset, begun: 0 })
    }

    /// Call this before each run.
    pub fn begin(&mut self) -> Result<()> {
        self.begun += 1;
        let Some(reset) = &self.reset else { return Ok(()) };
        let mut shell = Command::new("sh");
        shell.args(["-c", reset]).stdin(Stdio::null()).stdout(std::io::stderr());
        let status = Running::spawn(shell)?.wait()?;
        ensure!(
            status == 0,
            "--reset `{reset}` failed with status {status}; make it succeed before the first run too"
        );
        Ok(())
    }

    /// Call this for each process of a run.
    pub fn connect(&mut self, command: &mut Command) -> Result<()> {
        command.stdin(self.input.for_run()?);
        if self.begun > 1 {
            command.stdout(Stdio::null()).stderr(Stdio::null());
        }
        Ok(())
    }

    /// Fails if the process that just ended wanted input that only the first run had.
    pub fn end(&mut self) -> Result<()> {
        ensure!(
            !self.input.was_missed(),
            "the program needs what was typed at the terminal; give the input from a file or a pipe"
        );
        Ok(())
    }
}

/// The CPU time of all the runs that have ended.
pub fn children_cpu_s() -> f64 {
    // SAFETY: all zeroes is a valid `rusage`, which the call fills.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime]
        .iter()
        .map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6)
        .sum()
}
