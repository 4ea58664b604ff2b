//! `advisor annotate`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use advisor_program::LoopChoice;
use advisor_report::text::paragraph;
use advisor_results::Language;
use advisor_source::{SourceFile, Unit, language_of};
use anyhow::{Context, Result, bail};

use crate::exit::UsageError;
use crate::options::UnusedCommon;
use crate::output::write_stream;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The loop to mark as a site; FILE may be any unambiguous end of a path under this folder
    #[arg(value_name = "FILE:LINE[:COLUMN]")]
    place: LoopChoice,
    /// Change the file, instead of only showing the edit
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    common: UnusedCommon,
}

pub fn run(Args { place, write, common }: Args) -> Result<i32> {
    let path = &locate(&place.file, &common.search_dirs)?;
    // With the header in reach, the annotations that the file already has are understood.
    let args = vec![format!("-I{}", super::include_dir::folder()?.display())];
    let unit = Unit { main_file: path.clone(), dir: std::env::current_dir()?, args };
    let source = SourceFile::parse(path, language_of(path).and(Some(&unit)))?;
    let before = std::fs::read(path)?;
    let after = source.with_annotation(&place.loop_in(&source)?)?;

    let name = path.display().to_string();
    let mut diff = Vec::new();
    let lines = similar::TextDiff::from_lines(&before[..], &after[..]);
    lines.unified_diff().header(&name, &name).to_writer(&mut diff)?;
    write_stream(std::io::stdout(), diff)?;
    if write {
        std::fs::write(path, after).with_context(|| format!("cannot write {name}"))?;
    }
    let state = if write { "The file is changed." } else { "Add --write to make this edit." };
    let needs = match source.language() {
        Language::Rust => "The package needs the dependency advisor-annotate.",
        Language::C | Language::Cpp => "Compile with -I\"$(advisor include-dir)\".",
    };
    write_stream(anstream::stderr(), paragraph("", &format!("{state} {needs}")))?;
    Ok(0)
}

/// The file at `name`, or else the only one whose path ends with it, as a survey shortens paths.
fn locate(name: &Path, search_dirs: &[PathBuf]) -> Result<PathBuf> {
    if name.exists() {
        return Ok(name.to_owned());
    }
    let here = std::env::current_dir()?;
    let roots = search_dirs.iter().chain([&here]).filter_map(|root| root.canonicalize().ok());
    let found: BTreeSet<_> = roots
        .flat_map(|root| crate::tree::entries(&root).flatten())
        .filter(|entry| entry.path().ends_with(name) && entry.path().is_file())
        .map(|entry| entry.path().strip_prefix(&here).unwrap_or(entry.path()).to_owned())
        .collect();
    let name = name.display();
    match &Vec::from_iter(found)[..] {
        [only] => Ok(only.clone()),
        [] => bail!(UsageError(format!("there is no {name} under this folder; give its path"))),
        several => {
            let list: String =
                several.iter().map(|file| format!("\n  {}", file.display())).collect();
            bail!(UsageError(format!(
                "{name} is ambiguous; give more of the path of one of:{list}"
            )))
        }
    }
}
