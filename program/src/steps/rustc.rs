//! Compiling a crate.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use advisor_results::Language;
use anyhow::{Context, Result, ensure};

use super::{CompiledUnit, Logged, Product, Recipe, Replay, Step, dep_info};
use crate::Variant;
use crate::cache::write_once;
use crate::words::{Word, digest, joined, resolve};

#[rustfmt::skip]
const WITH_VALUE: &[&str] = &[
    "-A", "-C", "-D", "-F", "-L", "-W", "-Z", "-l", "-o", "--allow", "--cap-lints", "--cfg",
    "--check-cfg", "--codegen", "--color", "--crate-name", "--crate-type", "--deny",
    "--diagnostic-width", "--edition", "--emit", "--error-format", "--extern", "--forbid",
    "--force-warn", "--json", "--out-dir", "--print", "--remap-path-prefix", "--sysroot",
    "--target", "--warn",
];
/// Options that a replay sets for itself.
#[rustfmt::skip]
const REPLACED: &[&str] = &[
    "-o*", "--out-dir=*", "--emit=*", "--error-format=*", "--json=*", "--cap-lints=*", "-g",
    "-Cincremental=*", "-Cdebuginfo=*", "-Cstrip=*", "-Csplit-debuginfo=*", "-Clink-arg=-s",
];
const LTO: &[&str] = &["-Clto", "-Clto=*", "-Clinker-plugin-lto*"];
const STATIC: &str = "+crt-static";
const SUPPORT_CRATE: &str = "__advisor";

struct Rustc {
    tool: Logged,
    source: OsString,
    /// Each in one word: `-Cname=value`, `--name=value`.
    options: Vec<OsString>,
}

pub(super) fn step(tool: Logged, words: &[OsString]) -> Option<Step> {
    let (mut source, mut options) = (None, Vec::new());
    let mut words = words.iter();
    while let Some(word) = words.next() {
        match word.to_str() {
            Some("--codegen") => options.push(joined("-C", words.next()?)),
            Some(name) if word.is_any(WITH_VALUE) => {
                let separator = if name.starts_with("--") { "=" } else { "" };
                options.push(joined(joined(name, separator), words.next()?));
            }
            _ if word.is_any(&["-*"]) => options.push(word.clone()),
            _ => source = Some(word.clone()),
        }
    }
    let rustc = Rustc { tool, source: source?, options };
    let (product, outputs) = rustc.outputs()?;
    let libraries = rustc.values("-l").filter_map(|library| rustc.native_library(library));
    let inputs = rustc
        .values("--extern=")
        .filter_map(|value| rustc.extern_file(value))
        .chain(libraries)
        .collect();
    Some(Step { inputs, outputs, product, units: Vec::new(), recipe: Some(Box::new(rustc)) })
}

impl Rustc {
    fn values<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a OsStr> {
        self.options.iter().filter_map(move |option| option.after(prefix))
    }

    fn lists(&self, prefix: &str, item: &str) -> bool {
        self.values(prefix).any(|list| list.to_string_lossy().split(',').any(|found| found == item))
    }

    /// The output's name without `lib` and extension.
    fn stem(&self) -> Option<OsString> {
        let file_stem = Path::new(&self.source).file_stem()?.to_string_lossy();
        let is_library = self.values("--crate-type=").any(|kind| kind != "bin");
        let default = if is_library { file_stem.replace('-', "_") } else { file_stem.into() };
        let name = self.values("--crate-name=").next().unwrap_or(default.as_ref());
        Some(joined(name, self.values("-Cextra-filename=").next().unwrap_or_default()))
    }

    fn out_dir(&self) -> PathBuf {
        self.tool.dir.join(self.values("--out-dir=").next().unwrap_or_default())
    }

    /// Absent for what is no part of the program: queries, checks and procedural macros.
    fn outputs(&self) -> Option<(Product, Vec<PathBuf>)> {
        let is_type = |name| self.lists("--crate-type=", name);
        let links = self.values("--emit=").next().is_none() || self.lists("--emit=", "link");
        if !links || is_type("proc-macro") || self.values("--print").next().is_some() {
            return None;
        }
        let stem = self.stem()?;
        let library = |ending| joined(joined("lib", &stem), ending);
        let mut names = Vec::new();
        if is_type("lib") || is_type("rlib") {
            names.push(library(".rlib"));
            names.extend(self.lists("--emit=", "metadata").then(|| library(".rmeta")));
        }
        names.extend(is_type("staticlib").then(|| library(".a")));
        let product = if is_type("cdylib") || is_type("dylib") {
            names.insert(0, library(".so"));
            Product::SharedLibrary { soname: None }
        } else if names.is_empty() {
            names.push(stem.clone());
            Product::Executable
        } else {
            Product::Intermediate
        };
        let outputs = match self.values("-o").next() {
            Some(output) => vec![resolve(&self.tool.dir, output)],
            None => names.iter().map(|name| resolve(&self.out_dir(), name)).collect(),
        };
        Some((product, outputs))
    }

    /// The first of `names` in the `-L` folders.
    fn search(&self, names: &[OsString]) -> Option<PathBuf> {
        let dirs =
            self.values("-L").map(|dir| dir.split_at_first(b'=').map_or(dir, |(_, dir)| dir));
        dirs.flat_map(|dir| names.iter().map(move |name| resolve(&self.tool.dir.join(dir), name)))
            .find(|path| path.exists())
    }

    fn extern_file(&self, value: &OsStr) -> Option<PathBuf> {
        match value.split_at_first(b'=') {
            Some((_, path)) => Some(resolve(&self.tool.dir, path)),
            None => self.search(&[joined(joined("lib", value), ".rlib")]),
        }
    }

    /// The file of `-l [KIND=]NAME`.
    fn native_library(&self, value: &OsStr) -> Option<PathBuf> {
        let name = value.split_at_first(b'=').map_or(value, |(_, name)| name);
        let endings: &[&str] = if value.is_any(&["static*"]) { &[".a"] } else { &[".so", ".a"] };
        self.search(
            &endings.iter().map(|ending| joined(joined("lib", name), ending)).collect::<Vec<_>>(),
        )
    }

    fn kept_options(&self) -> impl Iterator<Item = &OsString> {
        self.options.iter().filter(|option| !option.is_any(REPLACED))
    }

    fn dependency_rules(&self) -> Option<Vec<u8>> {
        if self.lists("--emit=", "dep-info") {
            return fs::read(self.out_dir().join(joined(self.stem()?, ".d"))).ok();
        }
        let mut command = self.tool.command();
        command.arg(&self.source).args(self.kept_options()).arg("--emit=dep-info=-");
        Some(command.output().ok()?.stdout)
    }

    /// Compiles the variant's support crate with this crate's compiler, and returns its folder.
    fn support_crate(&self, source: &str, shared_dir: &Path) -> Result<PathBuf> {
        let platform: Vec<_> = self
            .options
            .iter()
            .filter(|option| option.is_any(&["--target=*", "--sysroot=*"]))
            .collect();
        let version = self.tool.command().arg("-vV").output()?.stdout;
        let dir = shared_dir.join(digest((source, &platform, version)));
        write_once(&dir.join("advisor-support.rs"), source.as_bytes())?;
        let lock = fs::File::open(&dir)?;
        lock.lock()?;
        lock.set_modified(std::time::SystemTime::now())?;
        if !dir.join(format!("lib{SUPPORT_CRATE}.rlib")).exists() {
            let mut command = self.tool.command();
            command.arg(dir.join("advisor-support.rs")).args(platform).arg("--out-dir").arg(&dir);
            command.args(["--crate-name", SUPPORT_CRATE, "--crate-type=rlib", "--edition=2021"]);
            let output = command.args(["-Copt-level=3", "-g", "--cap-lints=allow"]).output()?;
            let errors = String::from_utf8_lossy(&output.stderr);
            ensure!(
                output.status.success(),
                "this rustc cannot compile Advisor's markers; try a newer one:\n{errors}"
            );
        }
        Ok(dir)
    }

    /// A folder like `dir`, but with the rebuilt crates: rustc refuses to choose between two.
    fn dependency_dir(&self, dir: &OsStr, replay: &Replay) -> Result<PathBuf> {
        let dir = resolve(&self.tool.dir, dir);
        let links = replay.out_dir.join(digest(&dir));
        if fs::create_dir(&links).is_ok() {
            for entry in fs::read_dir(&dir).into_iter().flatten().flatten() {
                let path = entry.path();
                if entry.file_name().is_any(&["lib*"]) {
                    let target = replay.rebuilt.get(&path).unwrap_or(&path);
                    std::os::unix::fs::symlink(target, links.join(entry.file_name()))?;
                }
            }
        }
        Ok(links)
    }

    fn replayed(&self, option: &OsStr, replay: &Replay) -> Result<OsString> {
        if let Some(dir) = option.after("-Ldependency=") {
            return Ok(joined("-Ldependency=", self.dependency_dir(dir, replay)?));
        }
        let rebuilt = option.after("--extern=").and_then(|value| {
            let name = value.split_at_first(b'=').map_or(value, |(name, _)| name);
            let file = replay.rebuilt.get(&self.extern_file(value)?)?;
            Some(joined(joined("--extern=", name), joined("=", file)))
        });
        Ok(rebuilt.unwrap_or_else(|| option.to_owned()))
    }
}

impl Recipe for Rustc {
    fn units(&self) -> Vec<CompiledUnit> {
        let main_file = resolve(&self.tool.dir, &self.source);
        let rules = self.dependency_rules().unwrap_or_default();
        vec![CompiledUnit {
            language: Language::Rust,
            files: dep_info::files(&rules, &self.tool.dir, &main_file),
            main_file,
            dir: self.tool.dir.clone(),
            compiler: self.tool.program.clone().into(),
            args: self.kept_options().cloned().collect(),
        }]
    }

    fn is_changed_by(&self, variant: &Variant) -> bool {
        let has = |patterns| self.options.iter().any(|option| option.is_any(patterns));
        let is_annotated = self
            .values("--extern=")
            .any(|value| value.to_string_lossy().contains("advisor_annotate"));
        !has(&["-g", "-Cdebuginfo=2", "-Cdebuginfo=full"])
            || has(&["-Cstrip=symbols", "-Cstrip=debuginfo", "-Clink-arg=-s"])
            || !variant.rustc_flags.is_empty()
            || (variant.drop_lto && has(LTO))
            || (variant.drop_static && self.lists("-Ctarget-feature=", STATIC))
            || (variant.rust_support.is_some() && is_annotated)
    }

    fn command(&self, replay: &Replay) -> Result<Command> {
        let variant = replay.variant;
        let mut command = self.tool.command();
        command.arg(&self.source);
        let libraries = self.values("-l").filter_map(|library| self.native_library(library));
        for rebuilt in libraries.filter_map(|library| replay.rebuilt.get(&library)?.parent()) {
            command.arg(joined("-Lnative=", rebuilt));
        }
        for option in self.kept_options().filter(|option| !(variant.drop_lto && option.is_any(LTO)))
        {
            command.arg(self.replayed(option, replay)?);
        }
        if variant.drop_static && self.lists("-Ctarget-feature=", STATIC) {
            command.arg("-Ctarget-feature=-crt-static");
        }
        if let Some(source) = &variant.rust_support {
            let dir = self.support_crate(source, replay.shared_dir)?;
            let library = dir.join(format!("lib{SUPPORT_CRATE}.rlib"));
            command.arg(joined(format!("--extern={SUPPORT_CRATE}="), library));
            command.arg(joined("-Ldependency=", dir));
            command.envs((!variant.ignores_annotations).then_some(("ADVISOR_MARKERS", "1")));
        }
        command.arg("-g").args((!variant.keeps_warnings).then_some("--cap-lints=allow"));
        command.args(&variant.rustc_flags);
        command.args(self.lists("--emit=", "metadata").then_some("--emit=metadata,link"));
        match self.values("-o").next() {
            Some(output) => {
                let name = Path::new(output).file_name().context("an output has a name")?;
                command.arg("-o").arg(replay.out_dir.join(name))
            }
            None => command.arg("--out-dir").arg(replay.out_dir),
        };
        Ok(command)
    }
}
