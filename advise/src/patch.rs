//! The changes that have been accepted, as a build and as a patch.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use advisor_program::{Built, Threading, Variant};
use advisor_results::advise::Patch;
use advisor_results::{Language, Warning};
use advisor_rewrite::Rewrite;
use anyhow::{Context, Result};

use crate::features::Gated;
use crate::{Study, diff};

/// How far a speedup may pass the thread count before it is doubted.
const PLAUSIBLE_EXCESS: f64 = 1.05;

#[derive(Clone)]
pub(crate) struct Change {
    /// Of the candidate.
    pub index: usize,
    pub file: PathBuf,
    pub rewrite: Rewrite,
    pub threading: Threading,
    /// How much faster it made the program than the changes before it had.
    pub ratio: f64,
}

#[derive(Clone, Default)]
pub(crate) struct Draft {
    pub changes: Vec<Change>,
    pub built: Option<Built>,
}

impl Draft {
    pub fn loops(&self) -> impl Iterator<Item = usize> {
        self.changes.iter().map(|change| change.index)
    }

    pub fn speedup(&self) -> f64 {
        self.changes.iter().map(|change| change.ratio).product()
    }

    pub fn rewrites(&self) -> Vec<&Rewrite> {
        self.changes.iter().map(|change| &change.rewrite).collect()
    }

    pub fn tolerance(&self) -> Option<f64> {
        let bits = self.changes.iter().filter_map(|change| change.rewrite.reordered_bits).min()?;
        Some(crate::tolerance_for_reordered(bits))
    }

    fn flags(&self) -> Vec<String> {
        let flag = |change: &Change| {
            if let Threading::Flag(flag) = change.threading { Some(flag.to_owned()) } else { None }
        };
        self.changes.iter().filter_map(flag).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

type BeforeAndAfter = (Vec<u8>, Vec<u8>);
/// The contents of each changed file.
pub(crate) type Files = BTreeMap<PathBuf, BeforeAndAfter>;

impl Study<'_> {
    /// `None` if two of the changes overlap.
    fn files(&self, draft: &Draft) -> Option<Files> {
        self.files_with(draft, &[])
    }

    /// The new contents of the source files, before rustfmt.
    fn sources(&self, draft: &Draft, libraries: &[Gated]) -> Option<BTreeMap<PathBuf, Vec<u8>>> {
        let mut sources = advisor_rewrite::rewritten(&self.index, &draft.rewrites())?;
        let types: Vec<_> =
            draft.changes.iter().map(|change| change.rewrite.types_only()).collect();
        let serial = advisor_rewrite::rewritten(&self.index, &types.iter().collect::<Vec<_>>())?;
        let feature_of = |path: &Path| {
            let root = &self.unit_of(path)?.main_file;
            libraries.iter().find(|library| library.unit.main_file == *root).map(|it| &it.feature)
        };
        for (path, text) in &mut sources {
            if let Some(feature) = feature_of(path) {
                let serial = serial.get(path).unwrap_or(&self.index.file(path)?.bytes);
                *text = advisor_rewrite::behind_feature(serial, text, feature.name)?;
            }
        }
        let units = draft.changes.iter().filter_map(|change| self.unit_of(&change.file));
        let roots: BTreeMap<_, _> = units.map(|unit| (&unit.main_file, unit)).collect();
        for (path, _) in roots.into_iter().filter(|(_, unit)| unit.declares_crates()) {
            let root = sources.remove(path).or_else(|| fs::read(path).ok())?;
            let feature = feature_of(path).map(|feature| feature.name);
            sources
                .insert(path.clone(), advisor_rewrite::with_extern_crate(&root, "rayon", feature)?);
        }
        Some(sources)
    }

    /// With the threads of these libraries behind their features.
    pub(crate) fn files_with(&self, draft: &Draft, libraries: &[Gated]) -> Option<Files> {
        let mut files = Files::new();
        for (path, rewritten) in self.sources(draft, libraries)? {
            let (source, unit) = (self.index.file(&path)?, self.unit_of(&path)?);
            // Rustfmt's layout is taken for the new code, if the code that it replaces had that.
            let format = |contents: &[u8]| unit.formatted(&path, contents);
            let formatted = (source.language() == Language::Rust).then(|| {
                diffy::merge_bytes(&format(&source.bytes)?, &source.bytes, &format(&rewritten)?)
                    .ok()
            });
            files.insert(path, (source.bytes.clone(), formatted.flatten().unwrap_or(rewritten)));
        }
        let required = draft.changes.iter().filter_map(|change| match &change.threading {
            Threading::Manifest(path, contents) => Some((path.clone(), contents.clone())),
            _ => None,
        });
        for (path, contents) in
            required.chain(libraries.iter().map(|it| it.feature.manifest.clone()))
        {
            files.insert(path.clone(), (fs::read(path).ok()?, contents));
        }
        files.retain(|_, (before, after)| before != after);
        Some(files)
    }

    pub(crate) fn variant(&self, draft: &Draft) -> Option<Variant> {
        let edits =
            self.files(draft)?.into_iter().map(|(path, (_, after))| (path, after)).collect();
        Some(Variant {
            name: "patched".into(),
            edits,
            gcc_flags: draft.flags(),
            clang_flags: draft.flags(),
            keeps_warnings: true,
            ..Variant::default()
        })
    }

    /// The diff of a change that cannot be built here.
    pub(crate) fn sketch(&self, change: &Change) -> String {
        let files =
            self.files(&Draft { changes: vec![change.clone()], built: None }).unwrap_or_default();
        let root = advisor_program::fetched_package(&change.file);
        let show = |(path, (before, after)): (&PathBuf, &(Vec<u8>, Vec<u8>))| {
            let name = root
                .and_then(|root| path.strip_prefix(root).ok())
                .map(Path::to_owned)
                .or_else(|| diff::relative(path));
            diff::unified(
                name.as_deref().unwrap_or(path.strip_prefix("/").unwrap_or(path)),
                before,
                after,
            )
        };
        String::from_utf8_lossy(&files.iter().flat_map(show).collect::<Vec<_>>()).into_owned()
    }

    pub(crate) fn write_patch(&mut self) -> Result<Patch> {
        let (mut text, mut files) = (Vec::new(), Vec::new());
        let plain = || Some((self.files(&self.draft)?, Vec::new()));
        let (mut changed, cargo_options) =
            self.gated_files(&self.draft).or_else(plain).context("a file of the patch is gone")?;
        changed.extend(self.build_file());
        for (path, (before, after)) in changed {
            let name = diff::relative(&path).context("the working folder is gone")?;
            text.extend(diff::unified(&name, &before, &after));
            files.push(diff::changed_file(&name, &before, &after));
        }
        let path = self.options.patches_dir.join(format!("{}.patch", &diff::sha256(&text)[..8]));
        fs::create_dir_all(&self.options.patches_dir)
            .and_then(|()| fs::write(&path, &text))
            .with_context(|| format!("cannot write {}", path.display()))?;
        let build_flags = self.draft.flags();
        if !build_flags.is_empty() {
            self.warn_of_dormant_directives();
        }
        if self.draft.speedup() > f64::from(self.found.advice.threads) * PLAUSIBLE_EXCESS {
            let message = "the measured speedup is above the thread count, which may be the machine's noise; time the patch again on an idle machine";
            self.warn("speedup-above-threads", message);
        }
        let predicted =
            self.draft.loops().filter_map(|index| self.candidates[index].stored.predicted_speedup);
        let remaining = 1.0 - predicted.map(|speedup| 1.0 - 1.0 / speedup).sum::<f64>();
        Ok(Patch {
            path: path.display().to_string(),
            diff: String::from_utf8_lossy(&text).into_owned(),
            files,
            build_flags: [build_flags, cargo_options].concat(),
            predicted_speedup: 1.0 / remaining.max(1.0 / f64::from(self.found.advice.threads)),
            measured_speedup: self.draft.speedup(),
            evidence: self.verifier.evidence(self.draft.tolerance()),
        })
    }

    fn build_file(&self) -> Option<(PathBuf, BeforeAndAfter)> {
        let languages: Vec<_> =
            self.draft.loops().map(|index| self.candidates[index].stored.language).collect();
        let (path, after) = self
            .program
            .build_file_with_openmp(&languages)
            .filter(|(path, _)| !self.draft.flags().is_empty() && diff::is_patchable(path))?;
        let before = fs::read(&path).ok()?;
        Some((path, (before, after)))
    }

    fn warn_of_dormant_directives(&mut self) {
        let files: BTreeSet<_> = self.serial.units.iter().flat_map(|unit| &unit.files).collect();
        let directive = |file: &PathBuf| {
            Some((
                file.display().to_string(),
                advisor_rewrite::first_directive(&fs::read(file).ok()?)?,
            ))
        };
        if let Some((file, line)) = files.into_iter().find_map(directive) {
            let message = "the new flag also turns on OpenMP directives that were already there; they were not traced, and their gain is part of what was measured";
            self.found.warnings.push(Warning::new("other-directives", message).at(file, line));
        }
    }
}
