//! Functions that call themselves twice. They are judged by their source alone, after the loops.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use advisor_plan::{Fork, Guidance};
use advisor_program::{CompiledUnit, LoopChoice};
use advisor_results::advise::{Outcome, WayOn};
use advisor_results::survey::{ScopeKind, Survey};
use advisor_source::tree::Kind;
use anyhow::Result;

use crate::Study;

const LEAST_SHARE: f64 = 0.1;
/// The top of a recursion, which divides the work and joins it, has fewer threads.
const EFFICIENCY: f64 = 0.9;

/// The first line of each function with a fork, its last, and the line and column of the fork.
fn forks_in(units: &[CompiledUnit], file: &Path) -> Vec<[u32; 4]> {
    let unit = units.iter().find(|unit| unit.files.iter().any(|read| read == file));
    let sources = unit.and_then(|unit| unit.parse(&[file.to_owned()]).ok()).unwrap_or_default();
    let functions = sources
        .iter()
        .flat_map(|source| source.nodes())
        .filter(|node| node.kind() == Kind::Function);
    let lines = |fork: Fork| {
        let (whole, call) = (fork.function.positions(), fork.calls[0].positions().start);
        [whole.start.line, whole.end.line, call.line, call.column]
    };
    functions.filter_map(Fork::of).map(lines).collect()
}

/// The place of the fork that the user has named in place of a loop.
pub(crate) fn chosen_fork(
    units: &[CompiledUnit],
    choice: &LoopChoice,
) -> Option<(PathBuf, u32, u32)> {
    let named = choice.file.canonicalize().unwrap_or_else(|_| choice.file.clone());
    let file = units.iter().flat_map(|unit| &unit.files).find(|file| file.ends_with(&named))?;
    let [.., line, column] =
        forks_in(units, file).into_iter().find(|fork| fork[2] == choice.line)?;
    Some((file.clone(), line, column))
}

impl Study<'_> {
    /// The place of each fork that matters, with its function's name and scopes.
    pub(crate) fn hot_forks(
        &self,
        survey: &Survey,
    ) -> BTreeMap<(PathBuf, u32, u32), (String, BTreeSet<usize>)> {
        let mut times = BTreeMap::<usize, f64>::new();
        for tally in &survey.tallies {
            let mut scopes: Vec<_> =
                survey.stack(tally.frame).iter().map(|frame| frame.scope.0).collect();
            scopes.sort_unstable();
            for same in scopes.chunk_by(|a, b| a == b).filter(|same| same.len() > 1) {
                *times.entry(same[0]).or_default() += tally.cost.cpu_s;
            }
        }
        let mut found = BTreeMap::<_, (String, BTreeSet<_>)>::new();
        for (index, _) in
            times.into_iter().filter(|(_, time)| *time >= LEAST_SHARE * survey.total().cpu_s)
        {
            let scope = &survey.scopes[index];
            let file = scope.file.as_ref().and_then(|file| Path::new(file).canonicalize().ok());
            let Some(file) = file.filter(|_| scope.kind == ScopeKind::Function) else { continue };
            for [_, _, line, column] in forks_in(&self.serial.units, &file)
                .into_iter()
                .filter(|fork| (fork[0]..=fork[1]).contains(&scope.line))
            {
                let (function, scopes) = found.entry((file.clone(), line, column)).or_default();
                function.clone_from(&scope.function);
                scopes.insert(index);
            }
        }
        found
    }

    pub(crate) fn try_forks(&mut self) -> Result<()> {
        for index in 0..self.candidates.len() {
            let candidate = &self.candidates[index];
            if !candidate.is_fork || candidate.stored.outcome != Outcome::Undecided {
                continue;
            }
            let rewrites = |guidance: &Guidance| {
                advisor_rewrite::fork_rewrites(
                    &self.index,
                    candidate.path(),
                    candidate.stored.line,
                    guidance,
                )
            };
            let saving = EFFICIENCY * candidate.stored.total_percent / 100.0
                * (1.0 - 1.0 / f64::from(self.found.advice.threads));
            let (mut way_on, nest) = (None, self.patched_nest(index));
            let outcome = match nest.ok_or_else(|| rewrites(&candidate.guidance)) {
                Ok(nest) => nest,
                Err(Ok(rewrites)) => self.try_rewrites(index, rewrites)?,
                Err(Err(obstacle)) => {
                    let trusted =
                        rewrites(&Guidance { is_trusted: true, ..candidate.guidance.clone() });
                    way_on = trusted.ok().map(|mut all| WayOn {
                        splits_generator: false,
                        trusts: true,
                        accepts: Vec::new(),
                        assumptions: all.remove(0).assumptions,
                    });
                    Outcome::ByHand(obstacle)
                }
            };
            let stored = &mut self.candidates[index].stored;
            (stored.outcome, stored.way_on, stored.predicted_speedup) =
                (outcome, way_on, Some(1.0 / (1.0 - saving)));
        }
        Ok(())
    }
}
