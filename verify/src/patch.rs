//! Applies a diff to a copy, with the `patch` program.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Output};

use anyhow::{Context, Result, bail};

fn patch(diff: &Path, dir: &Path, options: &[&str]) -> Result<Output> {
    let file =
        File::open(diff).with_context(|| format!("cannot read the diff {}", diff.display()))?;
    let mut patch = Command::new("patch");
    patch.args(["-p1", "--force", "--no-backup-if-mismatch", "--reject-file=-"]).args(options);
    patch.current_dir(dir).stdin(file).output().context("cannot run `patch`; install it")
}

pub fn apply(diff: &Path, dir: &Path) -> Result<()> {
    // `patch` drops the carriage returns of a diff whose header has them too, unless it is told not to.
    for options in [&[][..], &["--binary"]] {
        if patch(diff, dir, &[options, &["--dry-run"]].concat())?.status.success()
            && patch(diff, dir, options)?.status.success()
        {
            return Ok(());
        }
    }
    let name = diff.display();
    if patch(diff, dir, &["--reverse", "--dry-run"])?.status.success() {
        bail!(
            "{name} is applied already; undo it with `patch -p1 -R`, or judge the working tree with --since REV"
        );
    }
    let output = patch(diff, dir, &["--dry-run"])?;
    bail!(
        "{name} does not apply with `patch -p1` in this folder; run `verify` where it does, or make the diff anew:\n{}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim_end()
    )
}
