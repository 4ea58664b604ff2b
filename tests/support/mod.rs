//! What the integration tests share: running `advisor` in a folder of its own.
#![allow(dead_code, reason = "each test binary uses a part")]

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// A temporary working folder.
pub struct Sandbox {
    _temp: TempDir,
    pub dir: PathBuf,
}

/// A finished command.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        let temp = TempDir::new().unwrap();
        Self { dir: temp.path().canonicalize().unwrap(), _temp: temp }
    }

    /// With a copy of the repository's file `path`, or of what is in that folder.
    pub fn with(path: &str) -> Self {
        let sandbox = Self::new();
        sandbox.copy(&Path::new(REPOSITORY).join(path), Path::new(""));
        sandbox
    }

    fn copy(&self, from: &Path, into: &Path) {
        let name = from.file_name().unwrap();
        if name == "Cargo.toml" {
            let manifest = fs::read_to_string(from).unwrap();
            self.write(
                into.join(name),
                manifest.replace("../../annotate", &format!("{REPOSITORY}/annotate")),
            );
        } else if from.is_file() {
            self.write(into.join(name), fs::read(from).unwrap());
        } else {
            for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
                let (name, path) = (entry.file_name(), entry.path());
                if name != "target" && name != ".advisor" {
                    self.copy(&path, &if path.is_dir() { into.join(name) } else { into.into() });
                }
            }
        }
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.dir.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.dir.join(name)).unwrap()
    }

    /// The number of the first line of `file` that holds `text`.
    pub fn line_of(&self, file: &str, text: &str) -> usize {
        let found = self.read(file).lines().position(|line| line.contains(text));
        found.unwrap_or_else(|| panic!("{file} has no {text}")) + 1
    }

    /// `program`, to be run here. It finds `advisor-annotate.h`, and no calibration of the user's.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.dir).stdin(Stdio::null()).env("RUST_BACKTRACE", "0");
        command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        command.env("CPATH", Path::new(REPOSITORY).join("annotate/include"));
        // A shell starts its background jobs with interrupts ignored, and tests send some.
        let heed_interrupts = || {
            // SAFETY: the default action runs no code of ours.
            unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
            Ok(())
        };
        // SAFETY: `signal` may be called between `fork` and `exec`.
        unsafe { command.pre_exec(heed_interrupts) };
        command
    }

    pub fn advisor_command(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_advisor"));
        command.args(args);
        command
    }

    pub fn advisor(&self, args: &[&str]) -> Ran {
        self.advisor_command(args).output().unwrap().into()
    }

    /// Runs a shell script, in which `$ADVISOR` is the binary, and expects it to succeed.
    pub fn sh(&self, script: &str) -> Ran {
        let mut shell = self.command("sh");
        shell.args(["-ec", script]).env("ADVISOR", env!("CARGO_BIN_EXE_advisor"));
        Ran::from(shell.output().unwrap()).succeeded()
    }

    /// Runs a collecting verb that must succeed, and returns its JSON report.
    pub fn collect(&self, args: &[&str]) -> Value {
        self.advisor(args).succeeded();
        self.report(&[])
    }

    /// The JSON report of the latest result.
    pub fn report(&self, options: &[&str]) -> Value {
        let ran = self.advisor(&[&["report", "--format", "json"], options].concat());
        serde_json::from_str(&ran.succeeded().stdout).unwrap()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.status, Some(0), "{}{}", self.stdout, self.stderr);
        self
    }

    /// Expects this exit status, and `text` on standard error.
    #[track_caller]
    pub fn failed_with(self, status: i32, text: &str) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        assert!(self.stderr.contains(text), "no `{text}` in:\n{}", self.stderr);
        self
    }
}

/// The entry of a report's `sites` that has this name.
#[track_caller]
pub fn site<'a>(report: &'a Value, name: &str) -> &'a Value {
    let found = report["sites"].as_array().unwrap().iter().find(|site| site["name"] == name);
    found.unwrap_or_else(|| panic!("no site {name} in {report:#}"))
}

pub fn warning_codes(report: &Value) -> Vec<&str> {
    report["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|warning| warning["code"].as_str().unwrap())
        .collect()
}
