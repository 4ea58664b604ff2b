//! Builds generated programs, and tells which loops a failed build complains of.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::Language;
use crate::project::{self, Files};

/// The name of the executable in a build's folder.
pub const PROGRAM: &str = "program";

/// Advisor finds a crate's modules in the dep-info file that bears the crate's name.
const RUST_FLAGS: &[&str] = &[
    "--edition=2024",
    "-Awarnings",
    "--error-format=short",
    "--crate-name=program",
    "--emit=link,dep-info",
];

pub struct Compiler {
    pub name: &'static str,
    language: Language,
    /// What a patched program needs beyond the serial one.
    threading: Vec<String>,
}

pub struct Rejection {
    pub output: String,
    /// The first error in each loop that has one.
    pub errors: BTreeMap<usize, String>,
}

impl Compiler {
    /// `cache` keeps rayon's build between runs.
    pub fn all_for(language: Language, cache: &Path) -> Result<Vec<Self>> {
        // Unoptimised code builds sooner, and keeps a shared variable in memory, where a race shows.
        let openmp = vec!["-fopenmp".into(), "-O0".into()];
        let (names, threading): (&[_], _) = match language {
            Language::Rust => (&["rustc"], rayon_flags(cache)?),
            Language::C => (&["gcc", "clang"], openmp),
            Language::Cpp => (&["g++", "clang++"], openmp),
        };
        Ok(names.iter().map(|name| Self { name, language, threading: threading.clone() }).collect())
    }

    /// The command that builds the serial program, within its folder.
    pub fn command(&self) -> Vec<String> {
        let (flags, stems): (&[_], &[_]) = match self.language {
            Language::Rust => (RUST_FLAGS, &["main"]),
            _ => (&["-O1", "-w"], &["main", "loops", "callees", "work"]),
        };
        let files = stems.iter().map(|stem| self.language.file(stem).display().to_string());
        let words = [&[self.name], flags, &["-o", PROGRAM]].concat();
        let libraries = (self.language == Language::C).then(|| "-lm".to_owned());
        words.into_iter().map(String::from).chain(files).chain(libraries).collect()
    }

    pub fn build_patched(
        &self,
        files: &Files,
        folder: &Path,
    ) -> Result<Result<PathBuf, Rejection>> {
        project::write(files, folder)?;
        let mut flags = self.threading.clone();
        flags.extend(self.name.starts_with("clang").then(|| "-ferror-limit=0".into()));
        let Some(output) = self.run(folder, &flags)? else { return Ok(Ok(folder.join(PROGRAM))) };
        let errors = output.lines().rev().filter_map(|line| error_in_loop(line, files)).collect();
        Ok(Err(Rejection { output, errors }))
    }

    /// The compiler's complaints, if it fails.
    fn run(&self, folder: &Path, flags: &[String]) -> Result<Option<String>> {
        let output = (Command::new(self.name).args(&self.command()[1..]).args(flags))
            .current_dir(folder)
            .env("LC_ALL", "C")
            .output()
            .with_context(|| format!("cannot run {}; install it", self.name))?;
        Ok((!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned()))
    }
}

/// Reads `FILE:LINE:COLUMN: error: MESSAGE`.
fn error_in_loop(line: &str, files: &Files) -> Option<(usize, String)> {
    let (place, rest) = line.split_once(": error")?;
    let mut place = place.split(':');
    let number =
        project::loop_at(files.get(Path::new(place.next()?))?, place.next()?.parse().ok()?)?;
    Some((number, rest.split_once(": ")?.1.to_owned()))
}

fn rayon_flags(cache: &Path) -> Result<Vec<String>> {
    let manifest = "[package]\nname = \"uses-rayon\"\nedition = \"2024\"\n\n\
                    [dependencies]\nrayon = \"1\"\n\n[profile.dev]\ndebug = false\n\n[workspace]\n";
    let files = [("Cargo.toml".into(), manifest.into()), ("src/lib.rs".into(), String::new())];
    project::write(&files.into(), cache)?;
    let build = |flags: &[&str]| {
        (Command::new("cargo").args(["build", "-p", "rayon", "--target-dir", "target"]).args(flags))
            .current_dir(cache)
            .output()
            .context("cannot run cargo; install it")
    };
    if !build(&["--offline"])?.status.success() {
        let output = build(&[])?;
        let complaints = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "cannot build rayon: {complaints}");
    }
    let built = cache.canonicalize()?.join("target/debug");
    Ok(vec![
        format!("--extern=rayon={}", built.join("librayon.rlib").display()),
        format!("-Ldependency={}", built.join("deps").display()),
    ])
}
