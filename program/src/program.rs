//! The program that the user named, and its builds.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use advisor_runtime::build::{EDITS, table};
use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use crate::cache::{temp_dir_in, write_once};
use crate::cargo::Cargo;
use crate::record::record;
use crate::steps::Graph;
use crate::{CompiledUnit, Launch, Variant, variant};

/// The command after `--`, and how to build it.
pub struct Program {
    command: Vec<OsString>,
    build: Option<String>,
    builds_dir: PathBuf,
    prepared: OnceLock<Prepared>,
}

/// A build that is ready to run, for as long as its [`Program`] lives.
#[derive(Debug, Clone)]
pub struct Built {
    pub launches: Vec<Launch>,
    /// What was compiled into it. Empty for a plain binary and for a build that was up to date.
    pub units: Vec<CompiledUnit>,
}

struct Prepared {
    launches: Vec<Launch>,
    graph: Graph,
    /// Holds the variants of a `--build`, which the next run of that build would outdate.
    scratch: Option<TempDir>,
}

impl Program {
    /// `project_dir` is a full path.
    pub fn new(command: Vec<OsString>, build: Option<String>, project_dir: PathBuf) -> Self {
        Self { command, build, builds_dir: project_dir.join("builds"), prepared: OnceLock::new() }
    }

    /// Builds the program as the user would, once, however often this is called.
    pub fn prepare(&self) -> Result<Built> {
        let prepared = self.prepared()?;
        Ok(Built { launches: prepared.launches.clone(), units: prepared.graph.units() })
    }

    /// Fails, saying what to do, unless Advisor saw the program being compiled.
    pub fn ensure_rebuildable(&self) -> Result<()> {
        match &self.build {
            _ if !self.prepared()?.graph.units().is_empty() => Ok(()),
            Some(build) => bail!(
                "`{build}` compiled and linked nothing that Advisor could see, probably because it \
                 was up to date; give a --build that rebuilds everything, such as `make -B` or \
                 `cmake --build build --clean-first`"
            ),
            None => bail!(
                "Advisor must rebuild the program for this: add --build with your build command \
                 (such as --build 'make -B'), or put a `cargo run` after --"
            ),
        }
    }

    /// Rebuilds what `variant` affects. Fails with [`crate::BuildFailed`] if a tool rejects it.
    pub fn build_variant(&self, variant: &Variant) -> Result<Built> {
        self.ensure_rebuildable()?;
        let (manifests, sources) =
            variant.edits.iter().cloned().partition(|(path, _)| path.ends_with("Cargo.toml"));
        let patched = self.with_manifests(manifests)?;
        let base = patched.as_ref().map_or_else(|| self.prepared(), Ok)?;
        let kept = self.builds_dir.join("variants");
        let dir = base.scratch.as_ref().map_or(kept.as_path(), TempDir::path);
        let variant = Variant { edits: sources, ..variant.clone() };
        let launches = variant::build(&variant, &base.graph, &base.launches, dir)?;
        Ok(Built { launches, units: base.graph.units() })
    }

    fn prepared(&self) -> Result<&Prepared> {
        if let Some(prepared) = self.prepared.get() {
            return Ok(prepared);
        }
        let built = self.build.as_deref().map(|build| self.run_build(build)).transpose()?;
        let prepared = match (Cargo::recognise(&self.command), built) {
            (Some(cargo), _) => with_cargo(&cargo, &self.builds_dir.join("cargo"), &[])?,
            (None, Some((graph, scratch))) => Prepared {
                launches: vec![Launch::of(&self.command)?],
                graph,
                scratch: Some(scratch),
            },
            (None, None) => Prepared {
                launches: vec![Launch::of(&self.command)?],
                graph: Graph::default(),
                scratch: None,
            },
        };
        Ok(self.prepared.get_or_init(|| prepared))
    }

    fn run_build(&self, build: &str) -> Result<(Graph, TempDir)> {
        let scratch = fs::create_dir_all(&self.builds_dir)
            .and_then(|()| temp_dir_in(&self.builds_dir))
            .with_context(|| format!("cannot write to {}", self.builds_dir.display()))?;
        let mut shell = Command::new("sh");
        // Standard output belongs to the program.
        shell.arg("-c").arg(build).stdout(std::io::stderr());
        let (status, commands) = record(shell, &scratch.path().join("log"))?;
        ensure!(
            status == 0,
            "the build `{build}` failed with status {status}; fix what it reports above"
        );
        Ok((Graph::new(&commands, None), scratch))
    }

    /// A build by cargo that reads edited manifests, and keeps its lock file to itself.
    fn with_manifests(&self, mut edits: Vec<(PathBuf, Vec<u8>)>) -> Result<Option<Prepared>> {
        if edits.is_empty() {
            return Ok(None);
        }
        let cargo = Cargo::recognise(&self.command)
            .context("Cargo.toml can only be changed for a `cargo run`, `test` or `bench`")?;
        let lock_file = cargo.lock_file()?;
        edits.push((lock_file.clone(), fs::read(lock_file)?));
        let dir = self.builds_dir.join("cargo-patched");
        let copies = variant::write_copies(&edits, &dir.join("manifests"))?;
        let table_file = dir.join("manifests/table");
        write_once(&table_file, &table::encode(copies.iter().flat_map(|(from, to)| [from, to])))?;
        with_cargo(&cargo, &dir, &[(EDITS, table_file)]).map(Some)
    }
}

fn with_cargo(cargo: &Cargo, target_dir: &Path, env: &[(&str, PathBuf)]) -> Result<Prepared> {
    let (launches, commands) = cargo.build(target_dir, env)?;
    let executables: Vec<_> = launches.iter().map(|launch| launch.executable.clone()).collect();
    Ok(Prepared { graph: Graph::new(&commands, Some(&executables)), launches, scratch: None })
}
