//! Byte edits that keep every line on its number.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::{Position, SourceFile};

/// The order of edits at one offset: wrappers close from the inside, and open from the outside.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Order {
    Close { length: usize, latest_first: isize },
    Between(usize),
    Open { longest_first: isize, earliest_first: usize },
    Replace,
}

#[derive(Default)]
pub(crate) struct Edits {
    /// The bytes to remove, and the text to put in their place.
    list: Vec<(Range<usize>, Order, String)>,
}

/// Maps columns in an edited file back to the original.
#[derive(Debug, Default, Clone)]
pub struct ColumnMap {
    /// For each edited line, the original column of each of its columns.
    lines: BTreeMap<u32, Vec<u32>>,
}

impl ColumnMap {
    pub fn original(&self, position: Position) -> Position {
        let columns = self.lines.get(&position.line);
        let column = columns.and_then(|line| line.get(position.column.checked_sub(1)? as usize));
        Position { column: column.copied().unwrap_or(position.column), ..position }
    }
}

impl Edits {
    pub fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.list.push((at..at, Order::Between(self.list.len()), text.into()));
    }

    pub fn wrap(&mut self, span: Range<usize>, open: impl Into<String>, close: impl Into<String>) {
        self.wrap_as(span.len(), span, open.into(), close.into());
    }

    /// Goes around the other wrappers of the same span, whenever they were added.
    pub fn wrap_outermost(&mut self, span: Range<usize>, open: String, close: &str) {
        self.wrap_as(span.len() + 1, span, open, close.into());
    }

    fn wrap_as(&mut self, length: usize, span: Range<usize>, open: String, close: String) {
        let index = self.list.len();
        let opening = Order::Open { longest_first: -(length as isize), earliest_first: index };
        let closing = Order::Close { length, latest_first: -(index as isize) };
        self.list.push((span.start..span.start, opening, open));
        self.list.push((span.end..span.end, closing, close));
    }

    /// The line breaks in `span` stay.
    pub fn remove(&mut self, span: Range<usize>) {
        self.list.push((span, Order::Replace, String::new()));
    }

    pub fn apply(mut self, file: &SourceFile) -> (Vec<u8>, ColumnMap) {
        self.list.sort_by(|a, b| (a.0.start, &a.1).cmp(&(b.0.start, &b.1)));
        // Each byte of the result, with the offset that it stands for.
        let mut edited: Vec<(u8, usize)> = Vec::with_capacity(file.bytes.len());
        let original = |span: Range<usize>| span.map(|offset| (file.bytes[offset], offset));
        let mut copied = 0;
        for (removed, _, text) in &self.list {
            edited.extend(original(copied..removed.start));
            edited.extend(text.bytes().map(|byte| (byte, removed.start)));
            let removed = removed.start.max(copied)..removed.end.max(copied);
            copied = removed.end;
            edited.extend(original(removed).filter(|(byte, _)| b"\r\n".contains(byte)));
        }
        edited.extend(original(copied..file.bytes.len()));

        let mut map = ColumnMap::default();
        for (number, line) in (1..).zip(edited.split_inclusive(|(byte, _)| *byte == b'\n')) {
            if line.iter().map(|(byte, _)| byte).ne(&file.bytes[file.line_span(number)]) {
                let columns = line.iter().filter(|(byte, _)| file.starts_column(*byte));
                map.lines
                    .insert(number, columns.map(|&(_, at)| file.position(at).column).collect());
            }
        }
        (edited.into_iter().map(|(byte, _)| byte).collect(), map)
    }
}
