//! The sources of a build, as one index of their functions.

use std::path::{Path, PathBuf};

use advisor_results::Language;
use advisor_source::{Index, Inputs};

use crate::{CompiledUnit, fetched_package};

/// Of a program with more translation units than this, only those that are wanted are parsed.
const MOST_IDLE_UNITS: usize = 48;

/// `wanted` are the files that are known to matter: those with the loops, or with code that ran.
pub fn index_of(units: &[CompiledUnit], wanted: &[&Path], takes_all: bool) -> Index {
    let is_small =
        units.iter().filter(|unit| unit.language != Language::Rust).count() <= MOST_IDLE_UNITS;
    let mut inputs = Inputs::default();
    let mut missing = wanted.to_vec();
    let (main, others): (Vec<_>, Vec<_>) =
        units.iter().partition(|unit| wanted.contains(&unit.main_file.as_path()));
    for unit in main.into_iter().chain(others) {
        // A header is read through a unit that has to be parsed anyway, if there is one.
        let is_wanted =
            missing.extract_if(.., |file| unit.files.iter().any(|read| read == file)).count() > 0
                || wanted.contains(&unit.main_file.as_path());
        let sources = || {
            unit.files
                .iter()
                .filter(|file| file.extension().is_some_and(|ending| ending == "rs"))
                .cloned()
        };
        match (unit.language, fetched_package(&unit.main_file)) {
            (Language::Rust, Some(package)) if !is_wanted => {
                let name = package.file_name().unwrap_or_default().to_string_lossy().into_owned();
                inputs.packages.entry(name).or_default().extend(sources());
            }
            (Language::Rust, _) => inputs.rust_files.extend(sources()),
            _ if is_wanted || (takes_all && is_small) => inputs.units.push(unit.for_parser()),
            _ => {}
        }
    }
    inputs.rust_files = inputs
        .rust_files
        .into_iter()
        .collect::<std::collections::BTreeSet<PathBuf>>()
        .into_iter()
        .collect();
    Index::new(&inputs)
}
