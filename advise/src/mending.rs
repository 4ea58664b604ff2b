//! Builds a change, and makes the small edits of types that rustc asks for on the way.

use std::path::Path;

use advisor_program::{BuildFailed, Built, Variant};
use advisor_rewrite::Unshared;
use anyhow::Result;

use crate::patch::Draft;
use crate::{Study, diff};

/// A bound may have to be passed on through this many callers.
const MOST_ROUNDS: usize = 8;

/// The line that a changed file's line had, or that of the change which it is in.
fn original_line(before: &[u8], after: &[u8], line: u32) -> u32 {
    let (diff, line) = (similar::TextDiff::from_lines(before, after), line as usize - 1);
    let step = diff.ops().iter().find(|step| step.new_range().contains(&line));
    step.map_or(line, |step| {
        let offset = (line - step.new_range().start).min(step.old_range().len().saturating_sub(1));
        step.old_range().start + offset
    }) as u32
        + 1
}

impl Study<'_> {
    fn unshared(&self, failed: &BuildFailed, variant: &Variant) -> Vec<Unshared> {
        let place = |(type_name, needs, path, line): (String, &'static str, &Path, u32)| {
            let file = self.index.files().iter().find(|file| file.path().ends_with(path))?;
            let edit = variant.edits.iter().find(|(edited, _)| edited == file.path());
            let line = edit.map_or(line, |(_, after)| original_line(&file.bytes, after, line));
            Some(Unshared { type_name, needs, file: file.path().to_owned(), line })
        };
        failed.unshared_types().into_iter().filter_map(place).collect()
    }

    /// Builds a draft, whose last change it may mend. `None` if two changes overlap.
    pub(crate) fn build_mended(
        &self,
        draft: &mut Draft,
    ) -> Result<Option<(Variant, Result<Built, BuildFailed>)>> {
        let mut latest = None;
        for _ in 0..MOST_ROUNDS {
            let Some(variant) = self.variant(draft) else { break };
            let failed = match self.program.build_variant(&variant) {
                Ok(built) => return Ok(Some((variant, Ok(built)))),
                Err(error) => error.downcast::<BuildFailed>()?,
            };
            let asked = self.unshared(&failed, &variant);
            latest = Some((variant, Err(failed)));
            let Some(change) = draft.changes.last_mut() else { break };
            match change.rewrite.mended(&self.index, &asked, |file| diff::is_patchable(file.path()))
            {
                Some(mended) => change.rewrite = mended,
                None => break,
            }
        }
        Ok(latest)
    }
}
