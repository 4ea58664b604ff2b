//! Runs one step again, unless an earlier variant already has its outputs.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use advisor_runtime::build::{EDITS, EDITS_READ, table};
use anyhow::{Context, Result, bail, ensure};

use super::{Replacements, Variant};
use crate::steps::{Replay, Step};
use crate::words::digest;
use crate::{BuildFailed, Role, run, runtime};

/// Returns the step's outputs, and the files that stand in for them.
pub(super) fn run(
    step: &Step,
    variant: &Variant,
    copies: &Replacements,
    rebuilt: &Replacements,
    dir: &Path,
) -> Result<Replacements> {
    let Some(recipe) = &step.recipe else {
        let source = rebuilt.get(&step.inputs[0]).unwrap_or(&step.inputs[0]);
        return Ok([(step.outputs[0].clone(), source.clone())].into());
    };
    let is_read = |file: &PathBuf| step.units.iter().any(|unit| unit.files.contains(file));
    let edits: Vec<_> = copies.iter().filter(|(file, _)| is_read(file)).collect();
    let options = Variant {
        name: String::new(),
        edits: Vec::new(),
        c_prelude: variant.c_prelude.clone().filter(|_| !edits.is_empty()),
        ..variant.clone()
    };
    // When the user's build changes an input or an option, it also writes the output again.
    let written = fs::metadata(&step.outputs[0]).and_then(|status| status.modified()).ok();
    let units: Vec<_> = step.units.iter().map(|unit| (&unit.main_file, &unit.args)).collect();
    let out_dir =
        dir.join(digest((&step.inputs, &step.outputs, written, units, &edits, rebuilt, options)));

    fs::create_dir_all(&out_dir).with_context(|| format!("cannot write to {}", dir.display()))?;
    let lock = File::open(&out_dir)?;
    lock.lock()?;
    lock.set_modified(SystemTime::now())?;
    let (done, outputs_dir) = (out_dir.join("done"), out_dir.join("out"));
    if !done.exists() {
        // An interrupted run may have left a part.
        let _ = fs::remove_dir_all(&outputs_dir);
        fs::create_dir(&outputs_dir)?;
        let reads_edits = !edits.is_empty();
        let replay =
            Replay { variant, rebuilt, reads_edits, shared_dir: dir, out_dir: &outputs_dir };
        run_with_edits(recipe.command(&replay)?, variant, &edits, &out_dir)?;
        File::create(done)?;
    }
    let stand_in = |output: &PathBuf| Some((output.clone(), outputs_dir.join(output.file_name()?)));
    Ok(step.outputs.iter().filter_map(stand_in).collect())
}

fn run_with_edits(
    mut command: Command,
    variant: &Variant,
    edits: &[(&PathBuf, &PathBuf)],
    dir: &Path,
) -> Result<()> {
    let (table_file, read_file) = (dir.join("edits"), dir.join("edits-read"));
    fs::write(&table_file, table::encode(edits.iter().flat_map(|&(from, to)| [from, to])))?;
    fs::write(&read_file, "")?;
    if !edits.is_empty() {
        run::preload(&mut command, &runtime(Role::Build)?);
        command.env(EDITS, &table_file).env(EDITS_READ, &read_file);
    }
    let tool = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {tool} again"))?;
    if !output.status.success() {
        let printed = [output.stdout, output.stderr].concat();
        bail!(BuildFailed {
            variant: variant.name.clone(),
            command: tool,
            output: String::from_utf8_lossy(&printed).into_owned(),
        });
    }
    let read = fs::read(read_file)?;
    for (file, _) in edits {
        ensure!(
            table::decode(&read).any(|found| found == file.as_os_str()),
            "{tool} did not read Advisor's edited copy of {}; build with a dynamically linked \
             compiler that runs on this machine",
            file.display()
        );
    }
    Ok(())
}
