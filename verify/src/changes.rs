//! The lines in which the two sides differ.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use advisor_program::{Copies, Side};
use similar::{DiffTag, TextDiff};

const MOST_DIFF_BYTES: usize = 256 << 10;

#[derive(Default)]
pub struct Changes {
    /// By the path that the build with the change knows.
    files: BTreeMap<PathBuf, ChangedFile>,
    pub diff: String,
}

#[derive(Default)]
pub struct ChangedFile {
    /// With the change. Empty for binary data, and for a file that it deletes.
    pub text: String,
    /// The numbers of its new lines, and of those that follow lines that are gone.
    pub lines: BTreeSet<u32>,
}

impl Changes {
    pub fn between(copies: &Copies, working_dir: &Path) -> Self {
        let mut changes = Self::default();
        for path in copies.differences() {
            let [before, after] = [Side::Before, Side::After].map(|side| {
                let bytes =
                    fs::read(copies.path(side, &path)).ok().filter(|bytes| !bytes.contains(&0));
                String::from_utf8_lossy(&bytes.unwrap_or_default()).replace("\r\n", "\n")
            });
            let diff = TextDiff::from_lines(&before, &after);
            let changed = diff
                .ops()
                .iter()
                .filter(|change| change.tag() != DiffTag::Equal)
                .map(|change| change.new_range());
            let lines = changed
                .flat_map(|lines| lines.start..lines.end.max(lines.start + 1))
                .map(|index| index as u32 + 1)
                .collect();
            let name = path.strip_prefix(working_dir).unwrap_or(&path).display();
            let text =
                diff.unified_diff().header(&format!("a/{name}"), &format!("b/{name}")).to_string();
            if changes.diff.len() + text.len() <= MOST_DIFF_BYTES {
                changes.diff += &text;
            }
            let in_build = copies.prefix().join(path.strip_prefix("/").unwrap_or(&path));
            changes.files.insert(in_build, ChangedFile { text: after, lines });
        }
        changes
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn files(&self) -> impl Iterator<Item = (&Path, &ChangedFile)> {
        self.files.iter().map(|(path, file)| (path.as_path(), file))
    }

    pub fn first_lines(&self) -> Vec<(String, u32)> {
        self.files()
            .map(|(path, file)| {
                (path.display().to_string(), file.lines.first().copied().unwrap_or(1))
            })
            .collect()
    }

    pub fn touches(&self, file: &Path, lines: std::ops::RangeInclusive<u32>) -> bool {
        !lines.is_empty()
            && self.files.get(file).is_some_and(|file| file.lines.range(lines).next().is_some())
    }
}

impl ChangedFile {
    pub fn new_lines(&self) -> impl Iterator<Item = (u32, &str)> {
        (1..).zip(self.text.lines()).filter(|(number, _)| self.lines.contains(number))
    }
}
