//! The real file system, with some names and files replaced.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use super::FileId;

/// A *path* is what the program calls a file, in full and without symbolic links. Its *source* is
/// where that file really is.
#[derive(Clone, Default)]
pub struct View {
    /// The source of each path that was changed, or `None` if nothing is there. Any other path is
    /// looked up in the source of its folder.
    sources: BTreeMap<PathBuf, Option<PathBuf>>,
    /// The path of each folder that is the source of one.
    folders: HashMap<PathBuf, PathBuf>,
    /// Files for which a copy stands in, under all their names.
    copies: HashMap<FileId, PathBuf>,
}

impl View {
    pub fn is_unchanged(&self) -> bool {
        self.sources.is_empty() && self.copies.is_empty()
    }

    pub fn changed_paths(&self) -> impl ExactSizeIterator<Item = &PathBuf> {
        self.sources.keys()
    }

    /// Whether `path`, or a folder above it, was changed.
    pub fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.sources.contains_key(above))
    }

    pub fn source(&self, path: &Path) -> Option<PathBuf> {
        let changed = path.ancestors().find_map(|above| self.sources.get_key_value(above));
        let Some((above, source)) = changed else { return Some(path.into()) };
        Some(moved(path, above, source.as_ref()?))
    }

    /// The path of a folder that a process has open, or of something in it.
    pub fn path(&self, source: &Path) -> PathBuf {
        let known = source.ancestors().find_map(|above| self.folders.get_key_value(above));
        known.map_or_else(|| source.into(), |(above, path)| moved(source, above, path))
    }

    /// The file that stands for `source`, and its status.
    pub fn contents(&self, source: &Path) -> std::io::Result<(PathBuf, Metadata)> {
        let status = source.symlink_metadata()?;
        match self.copy_of(&status) {
            Some(copy) => self.contents(copy),
            None => Ok((source.into(), status)),
        }
    }

    pub fn at(&self, path: &Path) -> Option<(PathBuf, Metadata)> {
        self.contents(&self.source(path)?).ok()
    }

    pub fn copy_of(&self, status: &Metadata) -> Option<&PathBuf> {
        self.copies.get(&FileId::of(status))
    }

    pub fn substitute(&mut self, status: &Metadata, copy: PathBuf) {
        self.copies.insert(FileId::of(status), copy);
    }

    pub fn put(&mut self, path: &Path, source: Option<PathBuf>) {
        let is_dir = |source: &&PathBuf| source.symlink_metadata().is_ok_and(|it| it.is_dir());
        if let Some(folder) = source.as_ref().filter(is_dir) {
            self.folders.insert(folder.clone(), path.into());
        }
        self.sources.insert(path.into(), source);
    }

    fn below<'a>(&'a self, dir: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
        let after = self.sources.range::<Path, _>((Bound::Excluded(dir), Bound::Unbounded));
        after.map(|(path, _)| path).take_while(move |path| path.starts_with(dir))
    }

    /// Removes `path`, and returns what is needed to [`Self::attach`] it elsewhere.
    pub fn detach(&mut self, path: &Path) -> Subtree {
        let source = self.source(path);
        let below: Vec<_> = self.below(path).cloned().collect();
        let mut sources: Vec<_> =
            below.iter().filter_map(|below| self.sources.remove_entry(below)).collect();
        sources.push((path.into(), source));
        self.sources.insert(path.into(), None);
        Subtree { root: path.into(), sources }
    }

    pub fn attach(&mut self, subtree: Subtree, root: &Path) {
        for (path, source) in subtree.sources {
            self.put(&moved(&path, &subtree.root, root), source);
        }
    }

    pub fn has_changes_below(&self, dir: &Path) -> bool {
        self.below(dir).next().is_some()
    }

    /// The names in a folder: those of its source in their order, then the others.
    pub fn names(&self, dir: &Path) -> Vec<OsString> {
        let entries = self.source(dir).and_then(|source| fs::read_dir(source).ok());
        let mut names: Vec<_> =
            entries.into_iter().flatten().flatten().map(|it| it.file_name()).collect();
        let listed: BTreeSet<_> = names.iter().cloned().collect();
        let changed = self.below(dir).filter(|path| path.parent() == Some(dir));
        let changed = changed.filter_map(|path| path.file_name());
        names.extend(changed.filter(|name| !listed.contains(*name)).map(Into::into));
        names.retain(|name| !matches!(self.sources.get(&dir.join(name)), Some(None)));
        names
    }
}

/// A file or a folder on its way to another name.
pub struct Subtree {
    root: PathBuf,
    sources: Vec<(PathBuf, Option<PathBuf>)>,
}

/// `path`, which is `from` or under it, if `from` were `to`.
fn moved(path: &Path, from: &Path, to: &Path) -> PathBuf {
    to.components().chain(path.components().skip(from.components().count())).collect()
}
