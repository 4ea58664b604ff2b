//! Matches the functions and loops of two surveys, without relying on line numbers.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Cost, Scope, ScopeId, ScopeKind, Survey};

/// A difference of fewer standard deviations than this is put down to sampling.
const NOISE_DEVIATIONS: f64 = 3.0;

/// A function or loop, in the surveys that sampled it.
#[derive(Debug, Clone, Copy)]
pub struct Change<'a> {
    pub before: Option<Side<'a>>,
    pub after: Option<Side<'a>>,
    /// The largest difference that sampling alone would explain.
    pub noise_s: f64,
}

#[derive(Debug, Clone, Copy)]
pub struct Side<'a> {
    pub scope: &'a Scope,
    pub total: Cost,
    survey: &'a Survey,
}

impl Change<'_> {
    pub fn before_s(&self) -> f64 {
        self.before.map_or(0.0, |side| side.total.cpu_s)
    }

    pub fn after_s(&self) -> f64 {
        self.after.map_or(0.0, |side| side.total.cpu_s)
    }

    pub fn difference_s(&self) -> f64 {
        self.after_s() - self.before_s()
    }

    pub fn is_within_noise(&self) -> bool {
        self.difference_s().abs() <= self.noise_s
    }
}

/// Every function and loop of the program itself, the largest difference first.
pub fn compare<'a>(before: &'a Survey, after: &'a Survey) -> Vec<Change<'a>> {
    let mut unmatched = [sides(before), sides(after)];
    let mut pairs = Vec::new();
    // From the surest likeness to the weakest.
    let likenesses: [fn(&Side) -> Option<String>; 5] = [
        |side| side.text(side.scope.end_line),
        |side| side.text(side.scope.line),
        |side| Some(Path::new(side.scope.file.as_ref()?).file_name()?.display().to_string()),
        |side| Some(side.scope.line.to_string()),
        |_| Some(String::new()),
    ];
    for likeness in likenesses {
        let mut groups: BTreeMap<_, [Vec<Side>; 2]> = BTreeMap::new();
        for (which, sides) in unmatched.iter_mut().enumerate() {
            for side in sides.extract_if(.., |side| likeness(side).is_some()) {
                let key = (side.scope.kind.is_loop(), &side.scope.function, likeness(&side));
                groups.entry(key).or_default()[which].push(side);
            }
        }
        for [mut old, mut new] in groups.into_values() {
            // With as many on each side, the order in the file tells which is which.
            if old.len() == new.len() {
                for group in [&mut old, &mut new] {
                    group
                        .sort_by_key(|side| (&side.scope.file, side.scope.line, side.scope.column));
                }
                pairs.extend(old.into_iter().zip(new).map(|(old, new)| (Some(old), Some(new))));
            } else {
                unmatched[0].extend(old);
                unmatched[1].extend(new);
            }
        }
    }
    let [gone, new] = unmatched;
    pairs.extend(gone.into_iter().map(|side| (Some(side), None)));
    pairs.extend(new.into_iter().map(|side| (None, Some(side))));

    let mut changes: Vec<_> = pairs
        .into_iter()
        .map(|(old, new)| {
            let variance = variance(old, before) + variance(new, after);
            Change { before: old, after: new, noise_s: NOISE_DEVIATIONS * variance.sqrt() }
        })
        .collect();
    changes.sort_by(|a, b| b.difference_s().abs().total_cmp(&a.difference_s().abs()));
    changes
}

/// Counts of samples are taken as Poisson. Seeing none is as uncertain as seeing one.
fn variance(side: Option<Side>, survey: &Survey) -> f64 {
    match side.map(|side| side.total) {
        Some(Cost { samples: samples @ 1.., cpu_s }) => cpu_s * cpu_s / samples as f64,
        _ => survey.quality.interval_s.powi(2),
    }
}

fn sides(survey: &Survey) -> Vec<Side<'_>> {
    let totals = survey.scope_totals().into_iter().enumerate();
    totals
        .map(|(index, total)| Side { scope: survey.scope(ScopeId(index)), total, survey })
        .filter(|side| side.total.cpu_s > 0.0 && side.scope.kind != ScopeKind::LibraryFunction)
        .collect()
}

impl Side<'_> {
    /// The scope's source up to `last_line`, without white space.
    fn text(&self, last_line: u32) -> Option<String> {
        self.survey.source_line(self.scope, last_line)?;
        let lines =
            (self.scope.line..=last_line).map(|line| self.survey.source_line(self.scope, line));
        Some(lines.collect::<Option<String>>()?.split_whitespace().collect())
    }
}
