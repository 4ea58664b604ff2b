//! Proves, once for each compiler, that a dependence in code that it builds is seen.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::path::Path;

use advisor_program::{CompiledUnit, LoopChoice, Marked, Program, cache_dir};
use advisor_results::Language;
use advisor_results::dependencies::Verdict;
use anyhow::{Context, Result, ensure};

use crate::{Traced, silenced};

/// Where both canaries have their two loops.
const LOOP_LINES: [u32; 2] = [6, 9];

/// Proves the compilers that built a file with a site in it.
pub fn prove_compilers(marked: &Marked) -> Result<()> {
    let units = marked
        .built
        .units
        .iter()
        .filter(|unit| unit.files.iter().any(|file| marked.files.contains_key(file)));
    prove_compilers_of(units)
}

pub fn prove_compilers_of<'a>(units: impl Iterator<Item = &'a CompiledUnit>) -> Result<()> {
    let compilers: BTreeSet<_> =
        units.map(|unit| (&unit.compiler, unit.language == Language::Rust)).collect();
    for (compiler, is_rust) in compilers {
        let changed = |path: &Path| path.metadata().and_then(|status| status.modified()).ok();
        let identity = (
            compiler,
            changed(compiler),
            std::env::current_exe().ok().and_then(|advisor| changed(&advisor)),
        );
        let proof =
            cache_dir()?.join(format!("canary-{:x}", rustc_hash::FxBuildHasher.hash_one(identity)));
        if !proof.exists() {
            prove(compiler, is_rust).with_context(|| {
                format!("Advisor cannot trace what {} builds, so it gives no verdict; try another compiler", compiler.display())
            })?;
            std::fs::write(proof, "")?;
        }
    }
    Ok(())
}

fn prove(compiler: &Path, is_rust: bool) -> Result<()> {
    let folder = advisor_program::temp_dir()?;
    let (name, text, flags) = match is_rust {
        true => ("canary.rs", include_str!("support/canary.rs"), "-O"),
        false => ("canary.c", include_str!("support/canary.c"), "-O2 -x c"),
    };
    let (source, binary) = (folder.path().join(name), folder.path().join("canary"));
    std::fs::write(&source, text)?;
    let quoted =
        |path: &Path| shlex::try_quote(&path.to_string_lossy()).map(std::borrow::Cow::into_owned);
    let build =
        format!("{} {flags} {} -o {}", quoted(compiler)?, quoted(&source)?, quoted(&binary)?);
    let program = Program::new(vec![binary.into()], Some(build), folder.path().to_owned());
    let sites = program.find_sites(&LOOP_LINES.map(|line| LoopChoice {
        file: source.clone(),
        line,
        column: None,
    }))?;
    let checked = Traced::build_unproven(&program, &sites)?.check(None, &mut silenced)?;
    let found: Vec<_> = checked
        .dependencies
        .sites
        .iter()
        .map(|site| (site.verdict, site.unobserved.first().map(|why| &why.message)))
        .collect();
    ensure!(
        found == [(Verdict::Serial, None), (Verdict::Independent, None)],
        "a program with one serial and one independent loop gave {found:?}"
    );
    Ok(())
}
