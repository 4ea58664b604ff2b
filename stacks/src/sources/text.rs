//! A source file's text, and whether it is still the one that was compiled.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use advisor_source::Position;

pub(crate) struct Text {
    /// Where the file is now.
    pub path: PathBuf,
    pub lines: Vec<String>,
    modified: Option<SystemTime>,
}

impl Text {
    /// Reads the file at `recorded`, or else the longest tail of that path under a search folder.
    pub(super) fn find(recorded: &Path, search_dirs: &[PathBuf]) -> Option<Self> {
        let path = locate(recorded, search_dirs)?;
        let bytes = std::fs::read(&path).ok()?;
        let lines = String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect();
        Some(Self { modified: modified(&path), path, lines })
    }

    pub fn line(&self, line: u32) -> Option<&str> {
        Some(self.lines.get((line as usize).checked_sub(1)?)?)
    }

    pub(super) fn is_newer_than(&self, binary: &Path) -> bool {
        self.modified.zip(modified(binary)).is_some_and(|(source, binary)| source > binary)
    }

    /// Whether code can have been compiled from `position`. Compilers point at the start of a
    /// token or just past its end, so moving lines or editing them soon breaks this.
    pub(super) fn can_hold_code(&self, position: Position) -> bool {
        let Some(line) = self.line(position.line).filter(|line| !line.trim().is_empty()) else {
            return false;
        };
        if position.column == 0 || !line.is_ascii() {
            return true;
        }
        let (before, rest) = match line.split_at_checked(position.column as usize - 1) {
            Some(parts) => parts,
            None => return false,
        };
        let in_word = |character: char| character.is_ascii_alphanumeric() || character == '_';
        let splits_word = before.ends_with(in_word) && rest.starts_with(in_word);
        let in_indent = before.trim().is_empty() && rest.starts_with(char::is_whitespace);
        !splits_word && !in_indent && !line.trim_start().starts_with("//")
    }
}

pub(super) fn locate(recorded: &Path, search_dirs: &[PathBuf]) -> Option<PathBuf> {
    let parts: Vec<_> = recorded.iter().filter(|part| *part != "/").collect();
    let tails = (0..parts.len()).map(|skipped| parts[skipped..].iter().collect::<PathBuf>());
    let moved = tails.flat_map(|tail| search_dirs.iter().map(move |dir| dir.join(&tail)));
    let found = [recorded.to_owned()].into_iter().chain(moved).find(|path| path.is_file())?;
    std::path::absolute(found).ok()
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}
