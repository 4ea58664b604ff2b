//! Chooses the steps to run again.

use anyhow::{Result, bail};

use super::{Replacements, Variant};
use crate::steps::{Graph, Product};

/// The steps in rounds, each of which needs only those before it.
pub(super) fn rounds(
    variant: &Variant,
    copies: &Replacements,
    graph: &Graph,
    launched: &[Option<usize>],
) -> Result<Vec<Vec<usize>>> {
    let reads =
        |step: usize, file| graph.steps[step].units.iter().any(|unit| unit.files.contains(file));
    let steps = 0..graph.steps.len();
    if let Some(file) = copies.keys().find(|file| !steps.clone().any(|step| reads(step, file))) {
        bail!(
            "the build did not compile {} into the program; give a --build that rebuilds \
             everything, such as `make -B`",
            file.display()
        );
    }

    let (mut has_edit, mut differs) = (Vec::new(), Vec::new());
    for step in steps.clone() {
        let inherits =
            |marks: &[bool]| graph.producers[step].iter().any(|&producer| marks[producer]);
        has_edit.push(inherits(&has_edit) || copies.keys().any(|file| reads(step, file)));
        let has_other_options =
            || graph.steps[step].recipe.iter().any(|recipe| recipe.is_changed_by(variant));
        differs.push(has_edit[step] || inherits(&differs) || has_other_options());
    }

    let mut is_needed = vec![false; graph.steps.len()];
    let is_script = launched.contains(&None);
    for &(_, step) in &graph.products {
        let is_library = graph.steps[step].product != Product::Executable;
        // The program is linked again in any case, since the build may have stripped it.
        is_needed[step] = launched.contains(&Some(step))
            || has_edit[step]
            || (differs[step] && (is_library || (is_script && copies.is_empty())));
    }
    for step in steps.clone().rev() {
        if is_needed[step] {
            for &producer in &graph.producers[step] {
                is_needed[producer] |= differs[producer] || !graph.is_intact(producer);
            }
        }
    }

    let mut rounds: Vec<Vec<usize>> = Vec::new();
    let mut rounds_until_done = vec![0; graph.steps.len()];
    for step in steps.filter(|&step| is_needed[step]) {
        let round = graph.producers[step]
            .iter()
            .map(|&producer| rounds_until_done[producer])
            .max()
            .unwrap_or(0);
        rounds.resize(rounds.len().max(round + 1), Vec::new());
        rounds[round].push(step);
        rounds_until_done[step] = round + 1;
    }
    Ok(rounds)
}
