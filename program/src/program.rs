//! The program that the user named, and its builds.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use advisor_results::Language;
use advisor_runtime::build::{EDITS, table};
use anyhow::{Context, Result, bail, ensure};

use crate::cache::write_once;
use crate::cargo::Cargo;
use crate::copies::Checkout;
use crate::marked::HEADER;
use crate::record::record;
use crate::scratch::{Scratch, remove_abandoned};
use crate::steps::Graph;
use crate::variant::Replacements;
use crate::words::digest;
use crate::{
    CompiledUnit, Launch, OPENMP_FLAG, Role, Side, Threading, Variant, run, runtime, variant,
};

/// The command after `--`, and how to build it.
pub struct Program {
    command: Vec<OsString>,
    build: Option<String>,
    builds_dir: PathBuf,
    /// Only chosen loops are sites, and annotated locks protect nothing.
    pub ignores_annotations: bool,
    /// The copy of the project that it is built and run in, if not the user's own.
    pub(crate) checkout: Option<Checkout>,
    prepared: OnceLock<Prepared>,
    /// The last build with edited manifests, and the digest of those.
    with_manifests: Mutex<Option<(String, Arc<Prepared>)>>,
}

/// A build that is ready to run, for as long as its [`Program`] lives.
#[derive(Debug, Clone)]
pub struct Built {
    pub launches: Vec<Launch>,
    /// What was compiled into it. Empty for a plain binary and for a build that was up to date.
    pub units: Vec<CompiledUnit>,
    edits: Vec<(PathBuf, Vec<u8>)>,
    replacements: Replacements,
    /// Its variant, without the edits.
    flags: Variant,
    checkout: Option<Checkout>,
}

impl Built {
    /// Tells it from the other builds of the same sources.
    pub fn variant_digest(&self) -> String {
        digest((&self.edits, &self.flags, self.side()))
    }

    pub fn is_same_variant(&self, other: &Self) -> bool {
        (&self.flags.name, &self.edits) == (&other.flags.name, &other.edits)
            && self.added_flags() == other.added_flags()
            && self.side() == other.side()
    }

    fn side(&self) -> Option<Side> {
        self.checkout.as_ref().map(|checkout| checkout.1)
    }

    /// Call this before each run. A build in a copy of the project needs that copy in place.
    pub fn enter(&self) -> Result<()> {
        self.checkout.as_ref().map_or(Ok(()), Checkout::enter)
    }

    /// Counts OpenMP's flag as an added one, if this build has it and `other` does not.
    #[must_use]
    pub fn with_flags_beyond(mut self, other: &Self) -> Self {
        let has_flag = |built: &Self| {
            let mut units = built.units.iter().filter(|unit| unit.language != Language::Rust);
            units.any(|unit| unit.threading() == Threading::Ready)
        };
        if has_flag(&self) && !has_flag(other) && !other.units.is_empty() {
            self.flags.gcc_flags.push(OPENMP_FLAG.into());
            self.flags.clang_flags.push(OPENMP_FLAG.into());
        }
        self
    }

    /// What its C and C++ commands have beyond the user's.
    pub fn added_flags(&self) -> Vec<String> {
        let flags = self.flags.gcc_flags.iter().chain(&self.flags.clang_flags);
        flags.cloned().collect::<BTreeSet<_>>().into_iter().collect()
    }
}

struct Prepared {
    launches: Vec<Launch>,
    graph: Graph,
    /// Holds the variants of a `--build`, which the next run of that build would outdate.
    scratch: Option<Scratch>,
}

impl Program {
    /// `project_dir` is a full path.
    pub fn new(command: Vec<OsString>, build: Option<String>, project_dir: PathBuf) -> Self {
        let (prepared, with_manifests) = Default::default();
        Self {
            command,
            build,
            builds_dir: project_dir.join("builds"),
            ignores_annotations: false,
            checkout: None,
            prepared,
            with_manifests,
        }
    }

    /// Builds the program as the user would, once, however often this is called.
    pub fn prepare(&self) -> Result<Built> {
        let prepared = self.prepared()?;
        let (edits, replacements, flags) = Default::default();
        Ok(Built {
            launches: prepared.launches.clone(),
            units: prepared.graph.units(),
            edits,
            replacements,
            flags,
            checkout: self.checkout.clone(),
        })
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

    /// The user's Makefile or `CMakeLists.txt` with OpenMP turned on, where that change is plain.
    pub fn build_file_with_openmp(
        &self,
        languages: &[advisor_results::Language],
    ) -> Option<(PathBuf, Vec<u8>)> {
        crate::build_files::with_openmp(self.build.as_deref()?, languages)
    }

    /// Rebuilds what `variant` affects. Fails with [`crate::BuildFailed`] if a tool rejects it.
    pub fn build_variant(&self, variant: &Variant) -> Result<Built> {
        self.ensure_rebuildable()?;
        let (manifests, sources) =
            variant.edits.iter().cloned().partition(|(path, _)| path.ends_with("Cargo.toml"));
        let patched = self.with_manifests(manifests)?;
        let base = patched.as_deref().map_or_else(|| self.prepared(), Ok)?;
        let kept = self.builds_dir.join("variants");
        let dir = base.scratch.as_ref().map_or(kept.as_path(), Scratch::path);
        let (units, edits) = (base.graph.units(), variant.edits.clone());
        let flags = Variant { edits: Vec::new(), ..variant.clone() };
        let mut variant = Variant {
            edits: sources,
            ignores_annotations: self.ignores_annotations,
            ..variant.clone()
        };
        if self.ignores_annotations
            && units.iter().flat_map(|unit| &unit.files).any(|file| file.ends_with(HEADER))
        {
            for flags in [&mut variant.gcc_flags, &mut variant.clang_flags] {
                flags.push("-DANNOTATE_EXPAND_NULL".into());
            }
        }
        let (launches, replacements) = variant::build(&variant, &base.graph, &base.launches, dir)?;
        Ok(Built { launches, units, edits, replacements, flags, checkout: self.checkout.clone() })
    }

    /// The unedited program, built as `built` was.
    pub fn build_with_flags_of(&self, built: &Built) -> Result<Built> {
        self.build_variant(&Variant { name: "unpatched".into(), ..built.flags.clone() })
    }

    /// A shell command of the user's, in which their program, its libraries and cargo's builds of
    /// it are those of `built`.
    pub fn shell_with(&self, script: &str, built: &Built) -> Result<Command> {
        let mut shell = Command::new("sh");
        shell.args(["-c", script]);
        let dir = self.builds_dir.join("variants").join(digest(&built.edits));
        let mut replacements = built.replacements.clone();
        if let Some(cargo) = Cargo::recognise(&self.command) {
            let lock_file = cargo.lock_file()?;
            // The script may also name what the user's own cargo built.
            for (ours, rebuilt) in &built.replacements {
                let within: PathBuf = ours
                    .strip_prefix(&self.builds_dir)
                    .into_iter()
                    .flat_map(|path| path.components().skip(1))
                    .collect();
                replacements
                    .insert(lock_file.with_file_name("target").join(within), rebuilt.clone());
            }
            let edits =
                [built.edits.clone(), vec![(lock_file.clone(), fs::read(lock_file)?)]].concat();
            shell
                .env(EDITS, write_table(&edits, &dir)?)
                .env("CARGO_TARGET_DIR", dir.join("target"));
            run::preload(&mut shell, &runtime(Role::Build)?);
        }
        run::change_env(&mut shell, &variant::redirection(&replacements, &dir)?);
        Ok(shell)
    }

    fn prepared(&self) -> Result<&Prepared> {
        self.checkout.iter().try_for_each(Checkout::enter)?;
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

    /// A temporary folder beside the builds, which is on the user's disk where `TMPDIR` may be in memory.
    pub fn scratch(&self) -> Result<Scratch> {
        remove_abandoned(&self.builds_dir);
        fs::create_dir_all(&self.builds_dir)
            .and_then(|()| Scratch::new_in(&self.builds_dir))
            .with_context(|| format!("cannot write to {}", self.builds_dir.display()))
    }

    fn run_build(&self, build: &str) -> Result<(Graph, Scratch)> {
        let scratch = self.scratch()?;
        let mut shell = Command::new("sh");
        // Standard output belongs to the program.
        shell.arg("-c").arg(build).stdout(std::io::stderr());
        let recorded = |shell| record(shell, &scratch.path().join("log"));
        let (status, commands) = match &self.checkout {
            Some(Checkout(copies, _)) => copies.guarded(shell, &scratch, recorded)?,
            None => recorded(shell)?,
        };
        ensure!(
            status == 0,
            "the build `{build}` failed with status {status}; fix what it reports above"
        );
        Ok((Graph::new(&commands, None), scratch))
    }

    /// A build by cargo that reads edited manifests, and keeps its lock file to itself.
    fn with_manifests(&self, mut edits: Vec<(PathBuf, Vec<u8>)>) -> Result<Option<Arc<Prepared>>> {
        if edits.is_empty() {
            return Ok(None);
        }
        let mut last = self.with_manifests.lock().unwrap_or_else(PoisonError::into_inner);
        let key = digest(&edits);
        if last.as_ref().is_none_or(|(known, _)| *known != key) {
            let cargo = Cargo::recognise(&self.command)
                .context("Cargo.toml can only be changed for a `cargo run`, `test` or `bench`")?;
            let lock_file = cargo.lock_file()?;
            edits.push((lock_file.clone(), fs::read(lock_file)?));
            let dir = self.builds_dir.join("cargo-patched");
            let table = write_table(&edits, &dir.join("manifests"))?;
            *last = Some((key, Arc::new(with_cargo(&cargo.unlocked(), &dir, &[(EDITS, table)])?)));
        }
        Ok(last.as_ref().map(|(_, prepared)| Arc::clone(prepared)))
    }
}

/// Writes the edited copies, and returns the file that tells the build runtime of them.
fn write_table(edits: &[(PathBuf, Vec<u8>)], dir: &Path) -> Result<PathBuf> {
    let (copies, file) = (variant::write_copies(edits, dir)?, dir.join("table"));
    write_once(&file, &table::encode(copies.iter().flat_map(|(from, to)| [from, to])))?;
    Ok(file)
}

fn with_cargo(cargo: &Cargo, target_dir: &Path, env: &[(&str, PathBuf)]) -> Result<Prepared> {
    let (launches, commands) = cargo.build(target_dir, env)?;
    let executables: Vec<_> = launches.iter().map(|launch| launch.executable.clone()).collect();
    Ok(Prepared { graph: Graph::new(&commands, Some(&executables)), launches, scratch: None })
}
