//! Sets up the runs of a program that is run more than once.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};

use advisor_contain::LaterRun;
use anyhow::{Result, ensure};

use super::Running;
use super::files::Files;
use super::inherited::Inherited;
use super::input::Input;
use crate::{NotContained, Program, Scratch};

/// What the user has said about running the program again.
#[derive(Debug, Clone, Default)]
pub struct Repeating {
    /// A shell command to run before each run. It makes up for what cannot be contained.
    pub reset: Option<String>,
    /// Every run acts on the real files, and none is watched.
    pub in_place: bool,
}

/// Every run gets the same standard input and finds the same files. The user sees the output of the
/// first, which is also the only one that changes files.
pub struct Runs {
    input: Input,
    inherited: Inherited,
    files: Files,
    reset: Option<String>,
    begun: usize,
}

impl Runs {
    pub fn new(program: &Program, repeating: Repeating) -> Result<Self> {
        let files =
            if repeating.in_place { Files::InPlace } else { Files::watch(program.scratch()?)? };
        let (input, inherited) = (Input::new()?, Inherited::new());
        Ok(Self { input, inherited, files, reset: repeating.reset, begun: 0 })
    }

    /// No run counts as the first, so none changes a file or shows its output.
    pub fn all_contained(program: &Program, repeating: Repeating) -> Result<Self> {
        Ok(Self { begun: 1, ..Self::new(program, repeating)? })
    }

    /// Fails with [`NotContained`] if another run could do harm. Call it only between runs.
    pub fn ensure_repeatable(&mut self) -> Result<()> {
        if self.begun == 0 {
            return Ok(());
        }
        match self.files.effect() {
            Some(effect) if self.reset.is_none() => return Err(NotContained(effect).into()),
            Some(effect) if !effect.spares_files() => self.files = Files::InPlace,
            _ => {}
        }
        Ok(())
    }

    /// Call this before each run.
    pub fn begin(&mut self) -> Result<()> {
        self.ensure_repeatable()?;
        self.begun += 1;
        if let Files::Contained(contained) = &mut self.files {
            contained.begin(self.reset.is_some())?;
        }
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
            self.inherited.connect_again(command)?;
        }
        self.files.connect(command)
    }

    /// Sets up a run that may overlap with others, unless they would share more than they only read.
    /// What it returns must outlive that run.
    pub(super) fn connect_beside(
        &mut self,
        command: &mut Command,
    ) -> Result<Option<(LaterRun, Scratch)>> {
        let Files::Contained(contained) = &self.files else { return Ok(None) };
        if self.reset.is_some()
            || contained.originals.effect.is_some()
            || !self.inherited.is_empty()
        {
            return Ok(None);
        }
        let (run, copies) = contained.new_run()?;
        command.stdin(self.input.for_run_beside()?);
        run.contain(command)?;
        Ok(Some((run, copies)))
    }

    /// Fails if the process that just ended wanted what only the first run could have.
    pub fn end(&mut self) -> Result<()> {
        if let Some(effect) = self.files.refused() {
            return Err(NotContained(effect).into());
        }
        ensure!(
            !self.input.was_missed(),
            "the program needs what was typed at the terminal; give the input from a file or a pipe"
        );
        Ok(())
    }

    /// Whether runs after the first act on the real files.
    pub fn is_in_place(&self) -> bool {
        matches!(self.files, Files::InPlace)
    }

    /// The latest run, unless that acted on the real files.
    pub fn contained(&self) -> Option<&LaterRun> {
        self.files.later_run()
    }

    /// The files that the later runs have read, each with its state, if that is all they depend on.
    pub fn input_files(&self) -> Option<BTreeMap<advisor_contain::Input, String>> {
        let Files::Contained(contained) = &self.files else { return None };
        contained.originals.inputs.states()
    }

    /// The state of the descriptors that runs read, unless runs depend on more than those, their
    /// files and their environment.
    /// Call it after the first run.
    pub fn input_state(&self) -> Option<String> {
        let is_contained = matches!(self.files, Files::Contained(_)) && self.reset.is_none();
        let states = self.input.state().zip(self.inherited.state());
        states.filter(|_| is_contained).map(|states| format!("{states:?}"))
    }

    /// Shows a command of the user's the files as the latest run left them.
    pub fn connect_check(&self, command: &mut Command) -> Result<()> {
        let (Files::Contained(contained), Some(run)) = (&self.files, self.contained()) else {
            return Ok(());
        };
        // If there is nothing to show, the command is spared the limits of a contained run.
        if contained.originals.paths().next().is_none() && run.changes().is_empty() {
            return Ok(());
        }
        run.allow_effects();
        self.files.connect(command)
    }

    /// Whether one more whole run is needed to leave things as a run of the user's would. If so, the
    /// next run is set up for that. `is_last_odd` says that the latest was no such run.
    pub fn prepare_last_run(&mut self, is_last_odd: bool) -> bool {
        match &self.files {
            Files::Watched { .. } => false,
            Files::InPlace => is_last_odd,
            Files::Contained(_) if self.reset.is_none() => false,
            Files::Contained(contained) if contained.is_undisturbed() => {
                is_last_odd && contained.originals.effect.is_some()
            }
            // The reset has undone what the first run wrote.
            Files::Contained(_) => {
                self.files = Files::InPlace;
                true
            }
        }
    }
}

/// The CPU time of all the runs that have ended.
pub fn children_cpu_s() -> f64 {
    cpu_s(libc::RUSAGE_CHILDREN)
}

/// Advisor's own, which includes answering the system calls of contained runs.
pub fn own_cpu_s() -> f64 {
    cpu_s(libc::RUSAGE_SELF)
}

fn cpu_s(whose: libc::c_int) -> f64 {
    // SAFETY: all zeroes is a valid `rusage`, which the call fills.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(whose, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime]
        .iter()
        .map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6)
        .sum()
}
