//! Applies a stored patch to the user's files.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt, fchown};
use std::path::{Component, Path, PathBuf};

use advisor_program::Forwarding;
use advisor_results::advise::{ChangedFile, Patch};
use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use crate::diff::sha256;

const DAMAGED: &str = "the result is damaged; run `advisor advise` again";

struct Edit {
    path: PathBuf,
    file: File,
    before: Vec<u8>,
    after: Vec<u8>,
}

/// Changes the files under `dir`, all or none. Each keeps its owner, mode and hard links.
pub fn apply(patch: &Patch, dir: &Path) -> Result<()> {
    let edits =
        patch.files.iter().map(|file| Edit::prepare(file, dir)).collect::<Result<Vec<_>>>()?;
    // Ctrl-C must not stop it half way.
    let _signals = Forwarding::start();
    for (index, edit) in edits.iter().enumerate() {
        if let Err(cause) = edit.write(&edit.after) {
            let undone = edits[..=index].iter().filter(|edit| edit.write(&edit.before).is_ok());
            let state = match undone.count() > index {
                true => "so nothing was applied",
                false => "and the patch may be applied in part",
            };
            return Err(cause).context(format!("cannot write {}, {state}", edit.path.display()));
        }
    }
    Ok(())
}

impl Edit {
    fn prepare(changed: &ChangedFile, dir: &Path) -> Result<Self> {
        let name = &changed.path;
        ensure!(
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_))),
            DAMAGED
        );
        let path = dir.join(name).canonicalize().with_context(|| {
            format!("cannot read {name}; run this in the folder where the patch was made")
        })?;
        let refusal =
            || format!("{name} may not be written, so nothing was applied; make it writable");
        let mut file = File::options().read(true).write(true).open(&path).with_context(refusal)?;
        // Root can open any file, but a read-only one is meant to stay as it is.
        ensure!(!file.metadata()?.permissions().readonly(), refusal());
        let mut before = Vec::new();
        file.read_to_end(&mut before).with_context(|| format!("cannot read {name}"))?;
        ensure!(
            sha256(&before) == changed.sha256,
            "{name} has changed since the patch was made, so nothing was applied; run `advisor advise` again"
        );
        let (mut after, mut copied) = (Vec::new(), 0);
        for splice in &changed.splices {
            after.extend(before.get(copied..splice.start).context(DAMAGED)?);
            after.extend(&splice.bytes);
            copied = splice.end.min(before.len());
        }
        after.extend(&before[copied..]);
        Ok(Self { path, file, before, after })
    }

    fn write(&self, contents: &[u8]) -> io::Result<()> {
        if fs::read(&self.path)? == contents {
            return Ok(());
        }
        if let Some(twin) = self.twin() {
            twin.as_file().write_all_at(contents, 0)?;
            twin.as_file().sync_all()?;
            return twin.persist(&self.path).map(drop).map_err(|failed| failed.error);
        }
        // The end goes first, so that a full disk shows before anything is overwritten.
        let (head, tail) =
            contents.split_at(contents.len().min(self.file.metadata()?.len() as usize));
        self.file.write_all_at(tail, head.len() as u64)?;
        self.file.write_all_at(head, 0)?;
        self.file.set_len(contents.len() as u64)
    }

    /// An empty file that can replace this one in one step, if that would lose nothing.
    fn twin(&self) -> Option<NamedTempFile> {
        let status = self.file.metadata().ok()?;
        // Access lists are among these.
        if status.nlink() > 1
            || xattr::list(&self.path).is_ok_and(|mut names| names.next().is_some())
        {
            return None;
        }
        let twin = NamedTempFile::new_in(self.path.parent()?).ok()?;
        fchown(twin.as_file(), Some(status.uid()), Some(status.gid())).ok()?;
        twin.as_file().set_permissions(status.permissions()).ok()?;
        Some(twin)
    }
}
