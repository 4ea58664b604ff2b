//! Runs the program as the user would have.

mod company;
mod files;
mod inherited;
mod input;
mod runs;
mod signals;

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result};

pub use company::Alone;
pub use files::{Stamp, stamp};
pub use runs::{Repeating, Runs, children_cpu_s, own_cpu_s};
pub use signals::{Forwarding, interrupted};

use crate::CannotRun;
use crate::words::Word;

const POLL: Duration = Duration::from_millis(1);

/// Sets up the standard streams of each process that is launched.
pub type Streams<'a> = &'a mut dyn FnMut(&mut Command) -> Result<()>;

/// One process to start. `cargo test` has one for each test binary.
#[derive(Debug, Clone)]
pub struct Launch {
    /// A full path.
    pub executable: PathBuf,
    /// What the program sees as its own name.
    pub name: OsString,
    pub args: Vec<OsString>,
    /// Changes to Advisor's own environment: `NAME=VALUE`, or `NAME` to remove one.
    pub(crate) env: Vec<OsString>,
    pub dir: PathBuf,
}

impl Launch {
    /// Finds the first of `words` as a shell would.
    pub(crate) fn of(words: &[OsString]) -> Result<Self> {
        let (name, args) = words.split_first().context("name a program to run after --")?;
        let dir = std::env::current_dir().context("the working folder is gone")?;
        let executable = match name.split_at_first(b'/') {
            Some(_) => dir.join(name).metadata().and_then(|_| std::path::absolute(name)),
            None => which::which(name).map_err(|_| ErrorKind::NotFound.into()),
        };
        let executable = executable.map_err(|cause| CannotRun { program: name.into(), cause })?;
        Ok(Self { executable, name: name.clone(), args: args.to_vec(), env: Vec::new(), dir })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.executable);
        command.arg0(&self.name).args(&self.args).current_dir(&self.dir);
        change_env(&mut command, &self.env);
        command
    }

    /// The command with `library`, a path from [`crate::runtime`], preloaded.
    pub fn preloading(&self, library: &Path) -> Command {
        let mut command = self.command();
        preload(&mut command, library);
        command
    }
}

/// Makes Advisor the collector of a program that was built with Intel's headers.
pub fn collect_itt(command: &mut Command) -> Result<()> {
    command.env(advisor_runtime::itt::LIBRARY, crate::runtime(crate::Role::Itt)?);
    Ok(())
}

/// Makes the program's clocks run slowly and in jerks, after this head start.
pub fn skew_clocks(command: &mut Command, head_start: Duration) -> Result<()> {
    preload(command, &crate::runtime(crate::Role::Skew)?);
    command.env(advisor_runtime::skew::HEAD_START, head_start.as_nanos().to_string());
    Ok(())
}

/// Makes the program's OpenMP threads take turns on one thread.
pub fn take_turns(command: &mut Command) -> Result<()> {
    preload(command, &crate::runtime(crate::Role::Team)?);
    command.env("OMP_NUM_THREADS", advisor_runtime::team::protocol::THREADS.to_string());
    Ok(())
}

pub(crate) fn change_env(command: &mut Command, changes: &[OsString]) {
    for change in changes {
        match change.split_at_first(b'=') {
            Some((name, value)) => command.env(name, value),
            None => command.env_remove(change),
        };
    }
}

/// Puts `library` before any that the user preloads.
pub(crate) fn preload(command: &mut Command, library: &Path) {
    const NAME: &str = "LD_PRELOAD";
    let existing = match command.get_envs().find(|(name, _)| *name == NAME) {
        Some((_, value)) => value.map(OsStr::to_owned),
        None => std::env::var_os(NAME),
    };
    let libraries: Vec<OsString> = [library.into()].into_iter().chain(existing).collect();
    command.env(NAME, libraries.join(OsStr::new(":")));
}

/// A started program. While this lives, the signals that would end Advisor go to the program.
pub struct Running {
    child: Child,
    _signals: Forwarding,
}

impl Running {
    /// Fails with [`CannotRun`]. The program is killed if the calling thread ends before it, as
    /// when Advisor itself is killed.
    pub fn spawn(mut command: Command) -> Result<Self> {
        let die_with_advisor = || {
            // SAFETY: this `prctl` only sets a flag of the calling process.
            unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) };
            Ok(())
        };
        // SAFETY: the closure makes one system call, which is allowed between fork and exec.
        unsafe { command.pre_exec(die_with_advisor) };
        let signals = Forwarding::start();
        let child = command
            .spawn()
            .map_err(|cause| CannotRun { program: command.get_program().into(), cause })?;
        signals.to(child.id());
        Ok(Self { child, _signals: signals })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// The [`exit_code`], once the program has ended.
    pub fn wait(mut self) -> Result<i32> {
        while !self.has_ended(0) {
            std::thread::sleep(POLL);
        }
        Ok(exit_code(self.child.wait().context("cannot wait for the program")?))
    }

    /// As [`Self::wait`], but kills the program and its children and gives `None` once `is_overdue`.
    pub fn wait_until(self, is_overdue: impl Fn() -> bool) -> Result<Option<i32>> {
        if self.await_end(is_overdue) {
            return self.wait().map(Some);
        }
        kill_family(self.id().cast_signed());
        self.wait().map(|_| None)
    }

    /// Returns whether the program ended before it was overdue. Its status is left to be collected.
    pub fn await_end(&self, is_overdue: impl Fn() -> bool) -> bool {
        while !self.has_ended(libc::WNOHANG) {
            if is_overdue() {
                return false;
            }
            std::thread::sleep(POLL);
        }
        true
    }

    /// How long its first thread has waited for a core, where the kernel tells.
    pub fn queued_s(&self) -> f64 {
        let counts = std::fs::read_to_string(format!("/proc/{}/schedstat", self.id()));
        let nanoseconds = counts.ok().and_then(|it| it.split(' ').nth(1)?.parse::<f64>().ok());
        nanoseconds.unwrap_or_default() / 1e9
    }

    /// Leaves the status to be collected. A plain wait would also return for a stop by ptrace,
    /// which a contained run may have.
    fn has_ended(&self, more_flags: libc::c_int) -> bool {
        let flags = libc::WEXITED | libc::WNOWAIT | more_flags;
        // SAFETY: all zeroes is a valid `siginfo_t`, which the call fills.
        unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            if libc::waitid(libc::P_PID, self.id(), &mut info, flags) != 0 {
                return std::io::Error::last_os_error().kind() != ErrorKind::Interrupted;
            }
            matches!(info.si_code, libc::CLD_EXITED | libc::CLD_KILLED | libc::CLD_DUMPED)
        }
    }
}

fn kill_family(process: i32) {
    // While it is stopped it starts no child and collects none, so their ids stay theirs.
    signals::send(process, libc::SIGSTOP);
    for thread in std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten()
    {
        let children = std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        children.split_whitespace().filter_map(|child| child.parse().ok()).for_each(kill_family);
    }
    signals::send(process, libc::SIGKILL);
}

/// The status as a shell gives it: 128+N after signal N.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}
