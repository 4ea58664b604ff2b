//! Keeps the changes that were tried and not accepted, for the user to read or take up.

use std::fs;

use advisor_program::Variant;
use advisor_results::advise::{Attempt, Rejection};
use anyhow::{Context, Result};

use crate::{Study, diff};

impl Study<'_> {
    /// Call it right after `variant` failed to build, or to pass the verifier.
    pub(crate) fn keep_attempt(
        &mut self,
        candidate: usize,
        variant: &Variant,
        rejection: Rejection,
    ) -> Result<()> {
        let mut text = Vec::new();
        for (file, after) in &variant.edits {
            let before =
                fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
            let name = diff::relative(file).context("the working folder is gone")?;
            text.extend(diff::unified(&name, &before, after));
        }
        let dir = self.options.patches_dir.join("rejected");
        let path = dir.join(format!("{}.patch", &diff::sha256(&text)[..8]));
        fs::create_dir_all(&dir)
            .and_then(|()| fs::write(&path, &text))
            .with_context(|| format!("cannot write {}", path.display()))?;
        let (without_s, with_s) = match rejection {
            Rejection::Build { .. } => Default::default(),
            Rejection::Verification(_) => self.verifier.latest_times(),
        };
        let attempt = Attempt { path: path.display().to_string(), rejection, without_s, with_s };
        self.candidates[candidate].stored.attempts.push(attempt);
        Ok(())
    }
}
