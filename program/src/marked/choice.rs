//! A loop as the user names it: `FILE:LINE[:COLUMN]`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::str::FromStr;

use advisor_source::{Loop, SourceFile};

use crate::CompiledUnit;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LoopChoice {
    pub file: PathBuf,
    pub line: u32,
    pub column: Option<u32>,
}

/// The user named a loop that is not there.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NoSuchLoop(String);

impl FromStr for LoopChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        fn last_number(text: &str) -> Option<(&str, u32)> {
            let (before, number) = text.rsplit_once(':')?;
            Some((before, number.parse().ok().filter(|&number| number > 0 && !before.is_empty())?))
        }
        let (before, last) =
            last_number(text).ok_or("name a loop as FILE:LINE or FILE:LINE:COLUMN")?;
        Ok(match last_number(before) {
            Some((file, line)) => Self { file: file.into(), line, column: Some(last) },
            None => Self { file: before.into(), line: last, column: None },
        })
    }
}

impl LoopChoice {
    /// The compiled file that is at this path, or else the only one whose path ends with it.
    pub(super) fn file_among(&self, units: &[CompiledUnit]) -> Result<PathBuf, NoSuchLoop> {
        let compiled: BTreeSet<_> = units.iter().flat_map(|unit| &unit.files).collect();
        if let Some(file) = self.file.canonicalize().ok().filter(|file| compiled.contains(file)) {
            return Ok(file);
        }
        let name = self.file.display();
        match compiled.into_iter().filter(|file| file.ends_with(&self.file)).collect::<Vec<_>>()[..]
        {
            [only] => Ok(only.clone()),
            [] => Err(NoSuchLoop(format!(
                "the build compiled no file named {name}; copy the place from a survey, and check \
                 that the build recompiles that file"
            ))),
            ref several => {
                let list: Vec<_> =
                    several.iter().map(|file| format!("\n  {}", file.display())).collect();
                Err(NoSuchLoop(format!(
                    "{name} is ambiguous; give more of the path of one of:{}",
                    list.concat()
                )))
            }
        }
    }

    /// The outermost loop that starts at this place.
    pub fn loop_in(&self, source: &SourceFile) -> Result<Loop, NoSuchLoop> {
        let mut loops = source.loops();
        let starts_here = |found: &&Loop| {
            found.start.line == self.line
                && self.column.is_none_or(|column| column == found.start.column)
        };
        if let Some(found) = loops.iter().find(starts_here) {
            return Ok(found.clone());
        }
        let name = self.file.display();
        let column = self.column.map(|column| format!(":{column}")).unwrap_or_default();
        let mut message = format!("no loop starts at {name}:{}{column}; ", self.line);
        message += if loops.is_empty() {
            "the file has none, so take one from a survey"
        } else {
            "the nearest are:"
        };
        loops.sort_by_key(|found| found.start.line.abs_diff(self.line));
        for Loop { start, .. } in loops.iter().take(3) {
            let text: String = source.line(start.line).trim().chars().take(60).collect();
            message += &format!("\n  {name}:{}:{}  {text}", start.line, start.column);
        }
        if let Some(error) = source.parse_error() {
            message += &format!("\nlibclang could not read all of the file: {error}");
        }
        Err(NoSuchLoop(message))
    }
}
