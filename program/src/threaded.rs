//! What a build needs for its sources to use rayon or OpenMP, and how a run of it gets its threads.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use advisor_results::Language;

use crate::words::Word;
use crate::{CompiledUnit, manifests};

pub const OPENMP_FLAG: &str = "-fopenmp";

/// What must be added to the build of one unit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Threading {
    Ready,
    Flag(&'static str),
    /// A `Cargo.toml`, and its new contents.
    Manifest(PathBuf, Vec<u8>),
    /// Cargo does not build it.
    Unavailable,
}

/// A new feature that puts a library's use of rayon in its users' hands.
pub struct RayonFeature {
    pub package: String,
    pub name: &'static str,
    is_default: bool,
    /// The library's `Cargo.toml`, and its new contents.
    pub manifest: (PathBuf, Vec<u8>),
}

impl RayonFeature {
    /// The manifest of a package that uses the library, if it must change to get the feature.
    pub fn asked_for_in(&self, manifest: &[u8]) -> Option<Vec<u8>> {
        let manifest = str::from_utf8(manifest).ok()?;
        manifests::asking_for(manifest, &self.package, self.name, self.is_default)
            .map(String::into_bytes)
    }
}

fn read(path: &Path) -> Option<String> {
    std::fs::read_to_string(path).ok()
}

fn manifests_above(file: &Path) -> impl Iterator<Item = PathBuf> {
    file.ancestors().map(|dir| dir.join("Cargo.toml")).filter(|path| path.is_file())
}

/// A package's `rust-version`, or else that of its workspace.
fn oldest_rust(manifest: &Path) -> Option<u32> {
    manifests_above(manifest).find_map(|path| manifests::oldest_rust(&read(&path)?))
}

/// Makes rayon and OpenMP use this many threads.
pub fn use_threads(command: &mut Command, threads: u32, cores: u32) {
    command
        .env("RAYON_NUM_THREADS", threads.to_string())
        .env("OMP_NUM_THREADS", threads.to_string());
    if threads > cores {
        // Threads that spin would keep those that they wait for off the cores.
        command.env("OMP_WAIT_POLICY", "passive");
    }
}

/// The same build, which runs on one thread.
pub fn on_one_thread(built: &crate::Built) -> crate::Built {
    let mut alone = built.clone();
    for launch in &mut alone.launches {
        launch.env.extend(["RAYON_NUM_THREADS=1", "OMP_NUM_THREADS=1"].map(OsString::from));
    }
    alone
}

impl CompiledUnit {
    pub fn threading(&self) -> Threading {
        if self.language != Language::Rust {
            let is_ready = self.args.iter().any(|arg| arg.is_any(&[OPENMP_FLAG, "-fopenmp=*"]));
            return if is_ready { Threading::Ready } else { Threading::Flag(OPENMP_FLAG) };
        }
        let edit = |path: PathBuf| match manifests::with_rayon(&read(&path)?, oldest_rust(&path))? {
            Some(text) => Some(Threading::Manifest(path, text.into_bytes())),
            None => Some(Threading::Ready),
        };
        self.manifest().and_then(edit).unwrap_or(Threading::Unavailable)
    }

    /// The `Cargo.toml` of a crate that cargo builds.
    pub fn manifest(&self) -> Option<PathBuf> {
        let is_from_cargo = self.args.iter().any(|arg| arg.to_string_lossy().contains("metadata="));
        manifests_above(&self.main_file).next().filter(|_| is_from_cargo)
    }

    pub fn is_library(&self) -> bool {
        self.args.iter().any(|arg| arg.is_any(&["--crate-type=*"]) && arg != "--crate-type=bin")
    }

    pub fn has_feature(&self, name: &str) -> bool {
        self.args.iter().any(|arg| *arg == *format!("--cfg=feature=\"{name}\""))
    }

    /// Whether its root must declare each crate that it uses, as in edition 2015.
    pub fn declares_crates(&self) -> bool {
        let mut editions = self.args.iter().filter_map(|arg| arg.after("--edition="));
        self.language == Language::Rust && editions.all(|edition| edition == "2015")
    }

    /// Its package, and a feature of that which uses rayon, if none such is on.
    pub fn unused_rayon_feature(&self) -> Option<(String, String)> {
        let manifest = read(&self.manifest()?)?;
        let features = manifests::rayon_features(&manifest)?;
        let feature =
            features.first().filter(|_| !features.iter().any(|it| self.has_feature(it)))?;
        Some((manifests::package_with_default(&manifest, feature)?.0, feature.clone()))
    }

    pub fn rayon_feature(&self) -> Option<RayonFeature> {
        let (path, root) = (self.manifest()?, read(&self.main_file)?);
        let is_no_std = root.lines().any(|line| line.starts_with("#![") && line.contains("no_std"));
        let (text, name) =
            manifests::with_rayon_feature(&read(&path)?, oldest_rust(&path), is_no_std)?;
        let (package, is_default) = manifests::package_with_default(&text, name)?;
        Some(RayonFeature { package, name, is_default, manifest: (path, text.into_bytes()) })
    }

    /// A C or C++ unit as its compiler reads it with OpenMP on, with macros and headers expanded.
    pub fn expanded_for_openmp(&self) -> anyhow::Result<Vec<u8>> {
        let mut compiler = Command::new(&self.compiler);
        compiler.current_dir(&self.dir).env("CCACHE_DISABLE", "1").args(&self.args);
        compiler.args((self.threading() != Threading::Ready).then_some(OPENMP_FLAG));
        let language = if self.language == Language::Cpp { "-xc++" } else { "-xc" };
        let output = compiler.args(["-w", "-E", language]).arg(&self.main_file).output()?;
        anyhow::ensure!(
            output.status.success(),
            "{} cannot preprocess {} with {OPENMP_FLAG}; fix what it reports:\n{}",
            self.compiler.display(),
            self.main_file.display(),
            String::from_utf8_lossy(&output.stderr).trim_end()
        );
        Ok(output.stdout)
    }

    /// `contents` as rustfmt would have them in place of `file`, unless it cannot tell.
    pub fn formatted(&self, file: &Path, contents: &[u8]) -> Option<Vec<u8>> {
        let edition: Vec<&OsString> =
            self.args.iter().filter(|arg| arg.after("--edition=").is_some()).collect();
        let mut rustfmt = Command::new("rustfmt");
        rustfmt
            .args(edition)
            .current_dir(file.parent()?)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = rustfmt.stderr(Stdio::null()).spawn().ok()?;
        // It reads all of its input before it writes.
        let written = child.stdin.take()?.write_all(contents);
        let output = child.wait_with_output().ok()?;
        (written.is_ok() && output.status.success()).then_some(output.stdout)
    }
}
