//! Cargo features: those for threads that a library has already, and the one that a patch gives it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use advisor_program::{CompiledUnit, Threading, Variant};
use advisor_results::Warning;

use crate::patch::{Draft, Files};
use crate::{Study, diff};

/// A package is pointed out only if one of its loops takes this much of the time.
const LEAST_PERCENT: f64 = 20.0;

/// A library whose parallel code goes behind a feature.
pub(crate) struct Gated<'u> {
    pub unit: &'u CompiledUnit,
    pub feature: advisor_program::RayonFeature,
}

impl Study<'_> {
    /// Its authors' threads are likely to beat a patch.
    pub(crate) fn note_unused_features(&mut self) {
        let mut known = BTreeSet::new();
        for candidate in
            self.candidates.iter().filter(|it| it.stored.total_percent >= LEAST_PERCENT)
        {
            let unused =
                self.unit_of(candidate.path()).and_then(CompiledUnit::unused_rayon_feature);
            let Some((package, feature)) = unused.filter(|found| known.insert(found.clone()))
            else {
                continue;
            };
            let message = format!(
                "`{package}` has threads of its own behind its feature `{feature}`, which is off; try that first, with `cargo run --features {package}/{feature}` or in Cargo.toml"
            );
            self.found
                .warnings
                .push(Warning::new(advisor_results::advise::HAS_THREAD_FEATURE, message));
        }
    }

    /// The libraries that the patch brings rayon to, unless a binary of their package needs it too.
    fn libraries(&self) -> Vec<Gated<'_>> {
        let units = self.draft.changes.iter().filter_map(|change| match &change.threading {
            Threading::Manifest(path, _) => Some((path, self.unit_of(&change.file)?)),
            _ => None,
        });
        let mut units: Vec<_> = units.collect();
        let needed: Vec<_> =
            units.iter().filter(|(_, unit)| !unit.is_library()).map(|it| it.0).collect();
        units.retain(|(manifest, _)| !needed.contains(manifest));
        units.sort_by_key(|(manifest, _)| *manifest);
        units.dedup_by_key(|(manifest, _)| *manifest);
        units
            .into_iter()
            .filter_map(|(_, unit)| Some(Gated { unit, feature: unit.rayon_feature()? }))
            .collect()
    }

    /// The draft's files with each library's threads behind a feature, and the options that cargo then
    /// needs. `None` if there is no library, or that form does not build.
    pub(crate) fn gated_files(&self, draft: &Draft) -> Option<(Files, Vec<String>)> {
        let libraries = Some(self.libraries()).filter(|all| !all.is_empty())?;
        let mut files = self.files_with(draft, &libraries)?;
        let manifests: BTreeSet<PathBuf> =
            self.serial.units.iter().filter_map(CompiledUnit::manifest).collect();
        for path in manifests.into_iter().filter(|path| diff::is_patchable(path)) {
            let before = std::fs::read(&path).ok()?;
            for Gated { feature, .. } in &libraries {
                if let Some(after) =
                    feature.asked_for_in(files.get(&path).map_or(&before, |(_, after)| after))
                {
                    files.insert(path.clone(), (before.clone(), after));
                }
            }
        }
        let edits = files.iter().map(|(path, (_, after))| (path.clone(), after.clone())).collect();
        let built = self.program.build_variant(&Variant { edits, ..self.variant(draft)? }).ok()?;
        let is_off = |Gated { unit, feature }: &&Gated| {
            !built
                .units
                .iter()
                .any(|new| new.main_file == unit.main_file && new.has_feature(feature.name))
        };
        let option = |Gated { feature, .. }: &Gated| {
            format!("--features={}/{}", feature.package, feature.name)
        };
        Some((files, libraries.iter().filter(is_off).map(option).collect()))
    }
}
