//! Where a file's loops and functions are.

use std::ops::{Range, RangeInclusive};

use advisor_results::Language;
use advisor_source::{Function, Loop, LoopKind, Position, SourceFile};

use super::Text;

pub(crate) struct Outline {
    language: Language,
    loops: Vec<Loop>,
    functions: Vec<Function>,
    /// The lines of each `macro_rules!`.
    macro_definitions: Vec<RangeInclusive<u32>>,
    pub(super) parse_error: Option<String>,
}

impl Outline {
    pub(super) fn new(file: &SourceFile, text: &Text) -> Self {
        Self {
            language: file.language(),
            loops: file.loops(),
            functions: file.functions(),
            macro_definitions: macro_definitions(text),
            parse_error: file.parse_error().map(str::to_owned),
        }
    }

    /// The loops that hold `position`, outermost first. Column 0 stands for the whole line.
    pub fn loops_at(&self, position: Position) -> impl Iterator<Item = &Loop> {
        self.loops.iter().filter(move |found| holds(&(found.start..found.end), position))
    }

    /// Whether code at `position` is written where it runs, and not in a macro's definition or a
    /// fragment that is included in a function.
    pub fn is_in_place(&self, position: Position) -> bool {
        self.function_at(position).is_some()
            && !self.macro_definitions.iter().any(|lines| lines.contains(&position.line))
    }

    /// The name of the innermost named function on whose lines `position` is.
    pub fn function_at(&self, position: Position) -> Option<&str> {
        let holds_line =
            |found: &&Function| (found.start.line..=found.end.line).contains(&position.line);
        Some(&self.functions.iter().rfind(holds_line)?.name)
    }

    /// Whether `text` starts a C or C++ loop that is not among those of its line.
    pub fn lacks_loop(&self, line: u32, text: &str) -> bool {
        let first_word = text.split('(').next().unwrap_or_default().trim();
        !self.is_rust()
            && ["for", "while"].contains(&first_word)
            && !self.loops.iter().any(|found| found.start.line == line || found.end.line == line)
    }

    pub fn is_rust(&self) -> bool {
        self.language == Language::Rust
    }

    /// Whether a call at `position` may only be making what the loop goes over.
    pub fn may_precede(&self, found: &Loop, position: Position, text: &Text) -> bool {
        let header = || {
            let line = text.line(position.line).filter(|_| position.line == found.start.line)?;
            let before = line
                .get(found.start.column as usize - 1..(position.column as usize).checked_sub(1)?)?;
            // A macro's arguments may well be the body of its loop.
            (before.starts_with('\'') || before.split([' ', '(']).next() == Some("for"))
                .then_some(before)
        };
        match found.kind {
            LoopKind::Chain => true,
            LoopKind::For if self.is_rust() => header().is_some_and(|before| !before.contains('{')),
            LoopKind::For => header().is_some_and(|before| {
                !before.contains(';') && before.matches('(').count() > before.matches(')').count()
            }),
            LoopKind::While | LoopKind::Loop => false,
        }
    }
}

fn holds(span: &Range<Position>, position: Position) -> bool {
    match position.column {
        0 => (span.start.line..=span.end.line).contains(&position.line),
        // rustc places some of a loop's own code just past its closing brace.
        _ => span.start <= position && position <= span.end,
    }
}

fn macro_definitions(text: &Text) -> Vec<RangeInclusive<u32>> {
    let numbered = || (1..).zip(&text.lines);
    let starts = numbered().filter(|(_, line)| line.trim_start().starts_with("macro_rules!"));
    let definition = |(start, _)| {
        let mut depth = 0;
        let (end, _) = numbered().skip(start as usize - 1).find(|(_, line)| {
            depth += line.matches('{').count() as i64 - line.matches('}').count() as i64;
            depth <= 0 && line.contains('}')
        })?;
        Some(start..=end)
    };
    starts.filter_map(definition).collect()
}
