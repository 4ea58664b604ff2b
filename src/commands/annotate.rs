//! `advisor annotate`.

use advisor_program::LoopChoice;
use advisor_report::text::paragraph;
use advisor_results::Language;
use advisor_source::{SourceFile, Unit, language_of};
use anyhow::{Context, Result};

use crate::output::write_stream;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The loop to mark as a site
    #[arg(value_name = "FILE:LINE[:COLUMN]")]
    place: LoopChoice,
    /// Change the file, instead of only showing the edit
    #[arg(long)]
    write: bool,
}

pub fn run(Args { place, write }: Args) -> Result<i32> {
    let path = &place.file;
    path.metadata().with_context(|| {
        format!("cannot read {}; give the file's path from this folder", path.display())
    })?;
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
