//! `cargo run`, `cargo test` and `cargo bench`.
//!
//! The user's own command is run, with another target folder and with a runner that only logs what
//! cargo would have started. So cargo itself chooses targets, arguments, folders and environment.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use advisor_runtime::build::log::Invocation;
use advisor_runtime::build::tool::{LAUNCH_WORD, Tool, recognise};
use anyhow::{Result, ensure};

use crate::cache::write_once;
use crate::record::record;
use crate::words::{Word, resolve};
use crate::{CannotRun, Launch};

pub(crate) struct Cargo<'a> {
    /// Up to the subcommand, with it.
    head: &'a [OsString],
    options: &'a [OsString],
    /// From `--` on.
    tail: &'a [OsString],
    /// Whether the lock file may change, whatever the options say.
    is_unlocked: bool,
}

/// How long cargo's last messages may take to be passed on.
const LAST_WORDS: std::time::Duration = std::time::Duration::from_secs(1);

/// Passes on what cargo says, but for its line about the stand-in that it runs in place of the program.
fn relay(messages: std::io::PipeReader, _until_dropped: std::sync::mpsc::Sender<()>) {
    use std::io::{BufRead, Write};
    for line in std::io::BufReader::new(messages).split(b'\n').map_while(Result::ok) {
        if !String::from_utf8_lossy(&line).contains(LAUNCH_WORD) {
            let _ = std::io::stderr().write_all(&[&line[..], b"\n"].concat());
        }
    }
}

impl<'a> Cargo<'a> {
    pub fn recognise(words: &'a [OsString]) -> Option<Self> {
        if Path::new(words.first()?).file_name()? != "cargo" {
            return None;
        }
        let takes_value = |word: &OsStr| word.is_any(&["--config", "--color", "-Z", "-C"]);
        let subcommand = (1..words.len())
            .find(|&at| !words[at].is_any(&["-*", "+*"]) && !takes_value(&words[at - 1]))?;
        let (head, rest) = words.split_at(subcommand + 1);
        let (options, tail) =
            rest.split_at(rest.iter().position(|word| word == "--").unwrap_or(rest.len()));
        let runs = words[subcommand].is_any(&["run", "r", "test", "t", "bench"]);
        runs.then_some(Self { head, options, tail, is_unlocked: false })
    }

    pub fn unlocked(self) -> Self {
        Self { is_unlocked: true, ..self }
    }

    /// Builds in `target_dir`. Returns what to launch, and the commands of this build and of
    /// earlier ones there, since cargo repeats none whose output is fresh.
    pub fn build(
        &self,
        target_dir: &Path,
        env: &[(&str, PathBuf)],
    ) -> Result<(Vec<Launch>, Vec<Invocation>)> {
        fs::create_dir_all(target_dir)?;
        let lock = File::open(target_dir)?;
        lock.lock()?;
        let mut command = self.command(target_dir)?;
        command.envs(env.iter().cloned());
        let (reader, writer) = std::io::pipe()?;
        command.stderr(writer);
        // It is not joined, since a server that the build starts may keep the pipe open.
        let (relayed, has_relayed) = std::sync::mpsc::channel::<()>();
        std::thread::spawn(move || relay(reader, relayed));
        let (status, logged) = record(command, &target_dir.join("advisor-log"))?;
        let _ = has_relayed.recv_timeout(LAST_WORDS);
        let (launches, commands): (Vec<_>, Vec<_>) = logged
            .into_iter()
            .partition(|logged| matches!(recognise(&logged.words), Some((Tool::Launch, _))));
        let commands = remember(&target_dir.join("advisor-commands"), commands)?;
        ensure!(status == 0, "cargo failed with status {status}; fix what it reports above");
        let launches: Vec<_> = launches.into_iter().filter_map(launch).collect();
        ensure!(
            !launches.is_empty(),
            "this cargo command runs no program; name one with --bin, --example, --test or --bench"
        );
        Ok((launches, commands))
    }

    fn command(&self, target_dir: &Path) -> Result<Command> {
        let mut command = Command::new(&self.head[0]);
        command.args(&self.head[1..]);
        let mut options = self.options.iter();
        while let Some(option) = options.next() {
            if option == "--target-dir" {
                options.next();
            } else if self.is_unlocked && option == "--frozen" {
                command.arg("--offline");
            } else if option.after("--target-dir=").is_none()
                && !(self.is_unlocked && option == "--locked")
            {
                command.arg(option);
            }
        }
        command.args(self.tail).stdout(Stdio::null());
        command.env("CARGO_TARGET_DIR", target_dir).env("CARGO_BUILD_BUILD_DIR", target_dir);
        let variable = |name: &str| name.to_uppercase().replace(['-', '.'], "_");
        let profile = variable(&self.profile());
        for (key, value) in [("DEBUG", "2"), ("STRIP", "none"), ("SPLIT_DEBUGINFO", "off")] {
            command.env(format!("CARGO_PROFILE_{profile}_{key}"), value);
        }
        for target in self.targets()? {
            let name = format!("CARGO_TARGET_{}_RUNNER", variable(&target));
            command.env(name, format!("true {LAUNCH_WORD}"));
        }
        // Doctests are compiled and run inside rustdoc, out of Advisor's reach.
        command.env("RUSTDOC", "true");
        Ok(command)
    }

    fn option(&self, name: &str) -> Option<&OsStr> {
        self.options.iter().enumerate().find_map(|(at, word)| match word.after(name)? {
            rest if rest.is_empty() => self.options.get(at + 1).map(OsString::as_os_str),
            rest => rest.after("="),
        })
    }

    fn profile(&self) -> String {
        let is_release = |word: &OsString| {
            let letters = word.after("-").map(OsStr::as_bytes).unwrap_or_default();
            word == "--release"
                || letters.iter().find(|letter| !b"qv".contains(letter)) == Some(&b'r')
        };
        let default = match self.head.last().and_then(|word| word.to_str()) {
            _ if self.options.iter().any(is_release) => "release",
            Some("bench") => "bench",
            Some("test" | "t") => "test",
            _ => "dev",
        };
        self.option("--profile").map_or(default.into(), |name| name.to_string_lossy().into())
    }

    /// The targets whose programs this machine may run: a configuration file can choose any.
    fn targets(&self) -> Result<Vec<String>> {
        let toolchain = self.head.iter().filter(|word| word.after("+").is_some());
        let version = Command::new(&self.head[0]).args(toolchain).arg("-vV").output();
        let version = version.map_err(|cause| CannotRun { program: "cargo".into(), cause })?;
        let version = String::from_utf8_lossy(&version.stdout);
        let host = version.lines().find_map(|line| line.strip_prefix("host: ")).unwrap_or_default();
        let chosen = self.option("--target").map(|target| target.to_string_lossy().into_owned());
        Ok([host.to_owned(), host.replace("-gnu", "-musl")].into_iter().chain(chosen).collect())
    }

    /// The workspace's lock file, which need not exist.
    pub fn lock_file(&self) -> Result<PathBuf> {
        let mut command = Command::new(&self.head[0]);
        command.args(["locate-project", "--workspace", "--message-format=plain"]);
        command.args(
            self.option("--manifest-path")
                .iter()
                .flat_map(|path| ["--manifest-path".as_ref(), *path]),
        );
        let manifest = command.output()?.stdout;
        Ok(Path::new(OsStr::from_bytes(manifest.trim_ascii_end())).with_file_name("Cargo.lock"))
    }
}

fn launch(logged: Invocation) -> Option<Launch> {
    let [_, _, name, args @ ..] = &logged.words[..] else { return None };
    Some(Launch {
        executable: resolve(&logged.dir, name),
        name: name.clone(),
        args: args.to_vec(),
        env: logged.env,
        dir: logged.dir,
    })
}

/// Adds `new` to the commands in `file`, and returns them all, each at its latest place.
fn remember(file: &Path, new: Vec<Invocation>) -> Result<Vec<Invocation>> {
    let mut commands = Invocation::decode_all(&fs::read(file).unwrap_or_default());
    let repeated: HashSet<_> = new.iter().map(|command| (&command.dir, &command.words)).collect();
    commands.retain(|command| !repeated.contains(&(&command.dir, &command.words)));
    commands.extend(new);
    write_once(file, &commands.iter().flat_map(Invocation::encode).collect::<Vec<_>>())?;
    Ok(commands)
}
