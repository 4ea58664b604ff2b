//! Rebuilds the program with edits and other flags, leaving the user's files as they are.

mod plan;
mod replay;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use advisor_runtime::build::{REBUILT, table};
use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::cache::write_once;
use crate::steps::{Graph, Product};
use crate::words::{digest, joined, resolve};
use crate::{Launch, Role, runtime};

/// Rebuilt files that no run has used for this long are deleted.
const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);

/// How a build differs from the user's. Every variant has debug info and is not stripped.
#[derive(Debug, Clone, Default, Hash)]
pub struct Variant {
    /// For messages: "timed", "traced".
    pub name: String,
    /// Source files, and what the compiler is to find in them.
    pub edits: Vec<(PathBuf, Vec<u8>)>,
    /// C and C++ units to compile from other text, which needs no preprocessing.
    pub preprocessed: Vec<Preprocessed>,
    /// A header to include first in each C or C++ unit that reads an edited file.
    pub c_prelude: Option<String>,
    /// The source (edition 2021) of a crate that Rust code can name as `__advisor`.
    /// With it, the annotation macros expand to markers.
    pub rust_support: Option<String>,
    /// Added to each of gcc's compile and link commands.
    pub gcc_flags: Vec<String>,
    pub clang_flags: Vec<String>,
    pub rustc_flags: Vec<String>,
    /// Let warnings fail the build where they would fail the user's.
    pub keeps_warnings: bool,
    /// Compile the program's own annotations out.
    pub ignores_annotations: bool,
    pub drop_lto: bool,
    /// Link dynamically, so that a runtime can be preloaded.
    pub drop_static: bool,
}

/// What a unit is to be compiled from. One file may be compiled twice, with different options.
#[derive(Debug, Clone, Hash)]
pub struct Preprocessed {
    pub main_file: PathBuf,
    pub args: Vec<std::ffi::OsString>,
    pub text: std::sync::Arc<[u8]>,
}

/// The user's files, and those that stand in for them.
pub(crate) type Replacements = BTreeMap<PathBuf, PathBuf>;

/// Builds `variant` in `dir`, and returns what to launch in place of `launches`, with every file
/// that it made and the one that it stands for.
pub(crate) fn build(
    variant: &Variant,
    graph: &Graph,
    launches: &[Launch],
    dir: &Path,
) -> Result<(Vec<Launch>, Replacements)> {
    delete_unused(dir);
    let copies = write_copies(&variant.edits, dir)?;
    let launched: Vec<_> =
        launches.iter().map(|launch| graph.linker_of(&launch.executable)).collect();
    let mut made = vec![Replacements::new(); graph.steps.len()];
    for round in plan::rounds(variant, &copies, graph, &launched)? {
        let replay = |&step: &usize| {
            // A crate needs the crates behind those that it names, so each step passes all on.
            let mut rebuilt: Replacements =
                graph.producers[step].iter().flat_map(|&producer| made[producer].clone()).collect();
            let outputs = replay::run(&graph.steps[step], variant, &copies, &rebuilt, dir)?;
            rebuilt.extend(outputs);
            Ok((step, rebuilt))
        };
        for (step, rebuilt) in round.par_iter().map(replay).collect::<Result<Vec<_>>>()? {
            made[step] = rebuilt;
        }
    }

    let rebuilt = |step: usize| made[step].get(&graph.steps[step].outputs[0]);
    let mut indirect = Replacements::new();
    for (file, step) in &graph.products {
        let Some(rebuilt) = rebuilt(*step).filter(|_| !launched.contains(&Some(*step))) else {
            continue;
        };
        indirect.insert(file.clone(), rebuilt.clone());
        if let Product::SharedLibrary { soname } = &graph.steps[*step].product {
            let names = soname.as_deref().into_iter().chain(file.file_name());
            indirect.extend(names.map(|name| (name.into(), rebuilt.clone())));
        }
    }
    let redirection = redirection(&indirect, dir)?;
    let relaunch = |(launch, step): (&Launch, Option<usize>)| Launch {
        executable: step.and_then(rebuilt).unwrap_or(&launch.executable).clone(),
        env: [&launch.env[..], &redirection].concat(),
        ..launch.clone()
    };
    let relaunches: Vec<_> = launches.iter().zip(launched.iter().copied()).map(relaunch).collect();
    let executables =
        launches.iter().zip(&relaunches).filter(|(old, new)| old.executable != new.executable);
    indirect.extend(
        executables
            .map(|(old, new)| (resolve(Path::new(""), &old.executable), new.executable.clone())),
    );
    Ok((relaunches, indirect))
}

/// The environment in which a script or the dynamic linker finds the rebuilt files.
pub(crate) fn redirection(
    replacements: &Replacements,
    dir: &Path,
) -> Result<Vec<std::ffi::OsString>> {
    if replacements.is_empty() {
        return Ok(Vec::new());
    }
    let file = dir.join(digest(replacements)).join("rebuilt");
    write_once(&file, &table::encode(replacements.iter().flat_map(|(from, to)| [from, to])))?;
    Ok(vec![joined("LD_AUDIT=", runtime(Role::Build)?), joined(format!("{REBUILT}="), file)])
}

pub(crate) fn write_copies(edits: &[(PathBuf, Vec<u8>)], dir: &Path) -> Result<Replacements> {
    let write = |edit @ (original, contents): &(PathBuf, Vec<u8>)| {
        let copy =
            dir.join(digest(edit)).join(original.file_name().context("a source has a name")?);
        write_once(&copy, contents)?;
        Ok((resolve(Path::new(""), original), copy))
    };
    edits.iter().map(write).collect()
}

fn delete_unused(dir: &Path) {
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        let age = entry.metadata().ok().and_then(|status| status.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age > KEPT_FOR) {
            // What cannot be deleted only takes room.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
