//! Changes that keep to a file's own indentation and line endings.

use std::ops::Range;

use advisor_source::SourceFile;
use advisor_source::tree::{Kind, Node};

/// Ranges and what replaces them. Insertions at one place stay in order, before a replacement there.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Splices(Vec<(Range<usize>, String)>);

impl Splices {
    pub fn replace(&mut self, span: Range<usize>, text: impl Into<String>) {
        self.0.push((span, text.into()));
    }

    pub fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.replace(at..at, text);
    }

    /// Two loops may both need one import, or one change to a callee.
    pub fn merge(&mut self, other: &Self) {
        let new: Vec<_> =
            other.0.iter().filter(|splice| !self.0.contains(splice)).cloned().collect();
        self.0.extend(new);
    }

    pub fn inserts(&self, at: usize, start: &str) -> bool {
        self.0.iter().any(|(span, text)| *span == (at..at) && text.starts_with(start))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn covers(&self, node: Node) -> bool {
        self.0.iter().any(|(span, _)| span.start <= node.start() && node.end() <= span.end)
    }

    pub fn begins_at(&self, node: Node) -> bool {
        self.0.iter().any(|(span, _)| *span == (node.start()..node.start()))
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.0.iter().any(|(_, text)| has_word(text, word))
    }

    /// Puts `lines` above a statement, first moving it to a line of its own if need be.
    pub fn above(&mut self, statement: Node, lines: &[String]) {
        let indent = statement.own_indent();
        if !statement.starts_line() && !lines.is_empty() {
            let spaces = statement.file.bytes[..statement.start()]
                .iter()
                .rev()
                .take_while(|byte| b" \t".contains(byte));
            let start = statement.start() - spaces.count();
            self.replace(start..statement.start(), format!("\n{indent}"));
        }
        self.insert(
            statement.start(),
            lines.iter().map(|line| format!("{line}\n{indent}")).collect::<String>(),
        );
    }

    /// Puts `lines` below a statement, and below a comment that ends its line.
    pub fn below(&mut self, statement: Node, indent: &str, lines: &[String]) {
        let (file, end) = (statement.file, statement.full_span().end);
        let rest = file.text(end..file.line_span(file.position(end).line).end);
        let code = rest.trim();
        let is_last = code.is_empty()
            || code.starts_with("//")
            || (code.starts_with("/*") && code.ends_with("*/"));
        let at = if is_last { line_end(file, end) } else { end };
        self.insert(at, lines.iter().map(|line| format!("\n{indent}{line}")).collect::<String>());
    }

    /// Indents the lines that begin inside `span`.
    pub fn indent(&mut self, file: &SourceFile, span: Range<usize>, by: &str) {
        for line in file.position(span.start).line + 1..=file.position(span.end).line {
            let (text, continues) = (file.line(line), file.line(line - 1).ends_with('\\'));
            if !text.trim().is_empty() && !text.starts_with('#') && !continues {
                self.insert(file.line_span(line).start, by);
            }
        }
    }

    /// Indents the new lines of the changes inside `span`.
    pub fn indent_own(&mut self, span: Range<usize>, by: &str) {
        for (_, text) in self.0.iter_mut().filter(|(part, _)| span.contains(&part.start)) {
            *text = text.replace('\n', &format!("\n{by}"));
        }
    }

    /// Removes a statement, with its lines if it has them to itself.
    pub fn remove(&mut self, statement: Node) {
        let (file, span) = (statement.file, statement.full_span());
        let lines = file.line_span(statement.line()).start
            ..file.line_span(file.position(span.end).line).end;
        let is_alone = file.text(lines.clone()).trim() == file.text(span.clone());
        self.replace(if is_alone { lines } else { span }, "");
    }

    /// The text of `span` with the changes inside it, which are then dropped.
    pub fn take_within(&mut self, file: &SourceFile, span: Range<usize>) -> Option<String> {
        let inside =
            self.0.extract_if(.., |(part, _)| span.start <= part.start && part.end <= span.end);
        String::from_utf8(Self(inside.collect()).apply_to(file, span.clone())?).ok()
    }

    pub fn apply(self, file: &SourceFile) -> Option<Vec<u8>> {
        self.apply_to(file, 0..file.bytes.len())
    }

    fn apply_to(mut self, file: &SourceFile, whole: Range<usize>) -> Option<Vec<u8>> {
        self.0.sort_by_key(|(span, _)| (span.start, span.end));
        let ends_with_return = file.bytes[file.line_span(1)].ends_with(b"\r\n");
        let (mut bytes, mut copied) = (Vec::new(), whole.start);
        for (span, text) in &self.0 {
            bytes.extend(file.bytes.get(copied..span.start)?);
            let text = text.replace("\r\n", "\n");
            bytes.extend(if ends_with_return { text.replace('\n', "\r\n") } else { text }.bytes());
            copied = span.end;
        }
        bytes.extend(&file.bytes[copied..whole.end]);
        Some(bytes)
    }
}

pub(super) fn has_word(text: &str, word: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|found| found == word)
}

/// The end of the line that holds `offset`, before its line break.
pub(super) fn line_end(file: &SourceFile, offset: usize) -> usize {
    let line = file.line_span(file.position(offset).line);
    line.end - file.bytes[line].iter().rev().take_while(|byte| b"\r\n".contains(byte)).count()
}

/// The lines of some code, without the indentation that it had.
pub(super) fn relative_lines<'t>(text: &'t str, indent: &'t str) -> impl Iterator<Item = String> {
    text.trim_start().lines().map(move |line| line.strip_prefix(indent).unwrap_or(line).to_owned())
}

/// The lines of a branch's statements, but for its last if that is given.
pub(super) fn lines_without(branch: Node, last: Option<Node>) -> Vec<String> {
    let all: Vec<_> =
        if branch.kind() == Kind::Block { branch.children().collect() } else { vec![branch] };
    let kept = all.into_iter().filter(|&statement| Some(statement) != last);
    let lines = |statement: Node| {
        let mut text = statement.file.text(statement.full_span());
        text.extend((!text.ends_with([';', '}'])).then_some(';'));
        relative_lines(&text, &statement.line_indent()).collect::<Vec<_>>()
    };
    kept.flat_map(lines).collect()
}

/// The C or C++ declaration of a variable that can be assigned, and has this node's type.
pub(super) fn declaration(like: Node, name: &str) -> String {
    let written = like.type_name().replace("std::basic_string<char>", "std::string");
    let written =
        written.trim_end_matches("restrict").trim_end_matches("const").trim_end_matches("__");
    let written =
        if written.contains('*') { written } else { written.trim_start_matches("const ") };
    let at =
        written.find(")[").or(written.find(")(")).or(written.find('[')).unwrap_or(written.len());
    let (start, rest) = written.split_at(at);
    format!("{start}{}{name}{rest}", if start.ends_with('*') { "" } else { " " })
}

/// Where a C or C++ definition can go that this node needs: after the `#include`s that always count.
pub(super) fn file_top(node: Node) -> usize {
    let (file, mut depth) = (node.file, 0_usize);
    let mut best = (usize::MAX, advisor_source::byte_order_mark_len(&file.bytes));
    for line in 1..node.function().line() {
        let text = file.line(line).replace([' ', '\t'], "");
        depth += usize::from(text.starts_with("#if"));
        depth -= usize::from(text.starts_with("#endif")).min(depth);
        let is_include =
            text.starts_with("#include") || text.starts_with("#endif") && best.0 != usize::MAX;
        if is_include && depth <= best.0 && (text.starts_with("#include") || depth < best.0) {
            best = (depth, file.line_span(line).end);
        }
    }
    best.1
}

/// Includes a header of the C library, unless this node's file does.
pub(super) fn include(node: Node, header: &str, splices: &mut Splices) {
    let text = node.file.text(0..node.function().start());
    if !text.contains(&format!("<{header}>")) {
        let mut line = Splices::default();
        line.insert(file_top(node), format!("#include <{header}>\n"));
        splices.merge(&line);
    }
}

/// How a node is laid out in its file.
pub(super) trait Layout {
    fn starts_line(self) -> bool;
    fn line_indent(self) -> String;
    /// The indentation that it has, or would have on a line of its own.
    fn own_indent(self) -> String;
    /// What the function that holds it adds for each level.
    fn indent_step(self) -> String;
    /// Whether it is spelled out in the file, and does not come from a macro.
    fn is_spelled(&self) -> bool;
}

impl Layout for Node<'_> {
    fn starts_line(self) -> bool {
        self.file.text(self.file.line_span(self.line()).start..self.start()).trim().is_empty()
    }

    fn line_indent(self) -> String {
        self.file.line(self.line()).chars().take_while(|c| matches!(c, ' ' | '\t')).collect()
    }

    fn own_indent(self) -> String {
        let is_nested = !self.starts_line()
            && self
                .parent()
                .is_some_and(|outer| outer.kind() != Kind::Block || outer.line() == self.line());
        self.line_indent() + &if is_nested { self.indent_step() } else { String::new() }
    }

    fn indent_step(self) -> String {
        let function = self.ancestors().last().unwrap_or(self);
        let step = |block: Self| {
            let first = block
                .child(0)
                .filter(|first| block.kind() == Kind::Block && first.starts_line())?;
            first
                .line_indent()
                .strip_prefix(&block.line_indent())
                .filter(|step| !step.is_empty())
                .map(str::to_owned)
        };
        function.descendants().find_map(step).unwrap_or_else(|| "    ".into())
    }

    fn is_spelled(&self) -> bool {
        let text = self.text();
        self.descendants()
            .filter(|part| matches!(part.kind(), Kind::Name | Kind::Field) && part.name() != "this")
            .all(|part| has_word(&text, part.name()))
            && self.parent().is_none_or(|outer| outer.span() != self.span())
    }
}
