//! Builds of the program in which loops and annotations call a runtime.

mod choice;
mod faithful;
mod intel_header;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use advisor_results::Language;
use advisor_source::{Loop, MarkedFile, MarkedSite, Marks, SourceFile, Unit, parse_unit};
use anyhow::Result;

use crate::{BuildFailed, Built, CompiledUnit, Program, Variant};
pub use choice::{LoopChoice, NoSuchLoop};

pub(crate) const HEADER: &str = "advisor-annotate.h";

/// The source files that hold sites.
pub struct Sites {
    files: BTreeMap<PathBuf, SiteFile>,
}

struct SiteFile {
    source: SourceFile,
    loops: Vec<Loop>,
    is_annotated: bool,
}

/// One of a file's chosen loops, or with `None` all its annotations.
type Part<'a> = (&'a Path, Option<&'a Loop>);

pub struct Marked {
    pub built: Built,
    /// A site that could not be marked is here too, with the reason.
    pub files: BTreeMap<PathBuf, MarkedFile>,
}

impl CompiledUnit {
    /// What the parser needs to know of a C or C++ unit.
    pub fn for_parser(&self) -> Unit {
        let language = (self.language == Language::Cpp).then(|| "-xc++".to_owned());
        let args = self.args.iter().map(|arg| arg.to_string_lossy().into_owned()).chain(language);
        let args = args.chain(intel_header::parser_args(self).into_iter().flatten());
        Unit { main_file: self.main_file.clone(), dir: self.dir.clone(), args: args.collect() }
    }

    /// The files that may hold an annotation.
    fn annotated_files(&self) -> Vec<PathBuf> {
        let holds = |file: &Path, words: &[&str]| {
            let text = std::fs::read_to_string(file).unwrap_or_default();
            words.iter().any(|word| text.contains(word))
        };
        let mut files = self.files.clone();
        if self.language == Language::Rust {
            let is_user = files.iter().any(|file| holds(file, &["advisor_annotate"]));
            let is_source = |file: &Path| file.extension().is_some_and(|ending| ending == "rs");
            files.retain(|file| {
                is_user && is_source(file) && holds(file, &["site!", "task!", "lock!"])
            });
        } else {
            let is_user = files.iter().any(|file| file.ends_with(HEADER));
            files.retain(|file| is_user && !file.ends_with(HEADER));
        }
        files
    }

    /// Parses some of the files that it read.
    pub fn parse(&self, files: &[PathBuf]) -> Result<Vec<SourceFile>> {
        match self.language {
            _ if files.is_empty() => Ok(Vec::new()),
            Language::Rust => files.iter().map(|file| SourceFile::parse(file, None)).collect(),
            Language::C | Language::Cpp => parse_unit(&self.for_parser(), files),
        }
    }
}

impl Sites {
    pub fn source(&self, file: &Path) -> Option<&SourceFile> {
        self.files.get(file).map(|found| &found.source)
    }

    /// The file, line and column of each chosen loop.
    pub fn chosen(&self) -> Vec<(PathBuf, u32, u32)> {
        let loops = self.parts().into_iter().filter_map(|(file, found)| Some((file, found?.start)));
        loops.map(|(file, start)| (file.to_owned(), start.line, start.column)).collect()
    }

    fn parts(&self) -> Vec<Part<'_>> {
        let mut parts = Vec::new();
        for (path, file) in &self.files {
            let choices = file.loops.iter().map(Some).chain(file.is_annotated.then_some(None));
            parts.extend(choices.map(|choice| (path.as_path(), choice)));
        }
        parts
    }

    fn mark(&self, parts: &[Part], marks: Marks) -> BTreeMap<PathBuf, MarkedFile> {
        let paths: BTreeSet<_> = parts.iter().map(|(path, _)| *path).collect();
        let mark = |path: &Path| {
            let here = parts.iter().filter(|part| part.0 == path);
            let loops: Vec<_> = here.filter_map(|part| part.1.cloned()).collect();
            let marked = self.files[path].source.mark(&loops, parts.contains(&(path, None)), marks);
            (path.to_owned(), marked)
        };
        paths.into_iter().map(mark).collect()
    }
}

impl Program {
    /// Finds the chosen loops, and the annotations. Fails with [`NoSuchLoop`] for a wrong choice.
    pub fn find_sites(&self, choices: &[LoopChoice]) -> Result<Sites> {
        self.ensure_rebuildable()?;
        let units = self.prepare()?.units;
        let chosen = choices.iter().map(|choice| Ok((choice.file_among(&units)?, choice)));
        let chosen = chosen.collect::<Result<Vec<_>>>()?;
        let mut files = BTreeMap::new();
        for unit in &units {
            let annotated =
                if self.ignores_annotations { Vec::new() } else { unit.annotated_files() };
            let mut wanted = unit.files.clone();
            wanted.retain(|file| {
                let holds_site =
                    annotated.contains(file) || chosen.iter().any(|(path, _)| path == file);
                holds_site && !files.contains_key(file)
            });
            for source in unit.parse(&wanted)? {
                let path = source.path().to_owned();
                let here = chosen.iter().filter(|(file, _)| *file == path);
                let mut loops = here
                    .map(|(_, choice)| choice.loop_in(&source))
                    .collect::<Result<Vec<_>, _>>()?;
                loops.sort_by_key(|found| found.start);
                loops.dedup();
                let is_annotated = annotated.contains(&path) && source.has_annotations();
                files.insert(path, SiteFile { source, loops, is_annotated });
            }
        }
        Ok(Sites { files })
    }

    /// Builds `variant` with `sites` marked. One whose markers do not compile is left out.
    pub fn build_marked(&self, sites: &Sites, marks: Marks, variant: &Variant) -> Result<Marked> {
        let headers = intel_header::stand_ins(&self.prepare()?.units);
        let build = |parts: &[Part]| {
            let files = sites.mark(parts, marks);
            let marked = files.iter().map(|(path, file)| (path.clone(), file.bytes.clone()));
            let edits = marked.chain(headers.iter().cloned()).collect();
            self.build_variant(&Variant { edits, ..variant.clone() })
                .map(|built| Marked { built, files })
        };
        let parts = sites.parts();
        match build(&parts) {
            Err(error) if error.is::<BuildFailed>() => {}
            other => return other,
        }
        let mut marked = build(&[])?;
        let (mut accepted, mut refused) = (Vec::new(), Vec::new());
        for part in parts {
            match build(&[&accepted[..], &[part]].concat()) {
                Ok(better) => {
                    marked = better;
                    accepted.push(part);
                }
                Err(error) => refused.push((part, error.downcast::<BuildFailed>()?.output)),
            }
        }
        for (part, output) in refused {
            let error = output.lines().find(|line| line.contains("error")).unwrap_or_default();
            let refusal = Some(format!("the compiler rejects its markers ({})", error.trim()));
            for (path, file) in sites.mark(&[part], marks) {
                let refuse = |mut site: MarkedSite| {
                    site.refusal.clone_from(&refusal);
                    site
                };
                marked
                    .files
                    .entry(path)
                    .or_default()
                    .sites
                    .extend(file.sites.into_iter().map(refuse));
            }
        }
        Ok(marked)
    }
}
