//! The edit that a user would make to annotate a loop.

use std::ops::Range;

use anyhow::{Result, bail};

use super::c::annotation as c_annotation;
use super::rust::annotation as rust_annotation;
use crate::tree::{Kind, Node};
use crate::{Loop, SourceFile};

const HEADER: &str = "advisor-annotate.h";

type Insertions = Vec<(usize, String)>;

impl SourceFile {
    /// The file's contents with `chosen` annotated as a site, in the file's own layout.
    pub fn with_annotation(&self, chosen: &Loop) -> Result<Vec<u8>> {
        let node = self.node(chosen.node);
        let word: String =
            chosen.function.chars().filter(|&c| c.is_ascii_alphanumeric() || c == '_').collect();
        let name = format!("{word}_{}", chosen.start.line);
        let mut insertions =
            if node.is_rust() { annotate_rust(node, &name) } else { self.annotate_c(node, &name) }?;
        insertions.sort_by_key(|(at, _)| *at);
        let is_crlf = self.bytes[self.line_span(1)].ends_with(b"\r\n");
        let mut bytes = self.bytes.clone();
        for (at, text) in insertions.into_iter().rev() {
            bytes.splice(
                at..at,
                if is_crlf { text.replace('\n', "\r\n") } else { text }.into_bytes(),
            );
        }
        Ok(bytes)
    }

    fn line_around(&self, offset: usize) -> Range<usize> {
        self.line_span(self.position(offset).line)
    }

    fn indentation(&self, offset: usize) -> String {
        let line = self.text(self.line_around(offset));
        line.chars().take_while(|&c| c == ' ' || c == '\t').collect()
    }

    /// The end of the line if only a comment follows `offset`, so that the comment stays in place.
    fn after_trailing_comment(&self, offset: usize) -> usize {
        let line_end = self.line_around(offset).end;
        let rest = self.bytes[offset..line_end].trim_ascii_end();
        let comment = rest.trim_ascii_start();
        let is_comment =
            comment.starts_with(b"//") || (comment.starts_with(b"/*") && comment.ends_with(b"*/"));
        if is_comment { offset + rest.len() } else { offset }
    }

    fn annotate_c(&self, node: Node, name: &str) -> Result<Insertions> {
        let Some(body) = node.loop_body().filter(|body| body.start() > node.start()) else {
            bail!(
                "this loop is written in a macro or a library; give it to --loop, or write it out first"
            );
        };
        if body
            .descendants()
            .any(|call| c_annotation(call).is_some() && call.enclosing_loops().next() == Some(node))
        {
            bail!("this loop is annotated already");
        }
        let outer = self.indentation(node.start());
        let first = if body.kind() == Kind::Block { body.child(0) } else { Some(body) };
        let inner = first.filter(|first| first.line() > node.line());
        let inner = inner.map_or(format!("{outer}    "), |first| self.indentation(first.start()));
        let task = format!("ANNOTATE_ITERATION_TASK({name});");
        let (open, close) = match node.parent().map(Node::kind) {
            Some(Kind::Block) => (String::new(), String::new()),
            _ => ("{ ".to_owned(), " }".to_owned()),
        };
        let mut insertions =
            vec![(node.start(), format!("{open}ANNOTATE_SITE_BEGIN({name});\n{outer}"))];
        if body.kind() == Kind::Block && body.starts_with("{") {
            insertions
                .push((self.after_trailing_comment(body.start() + 1), format!("\n{inner}{task}")));
        } else {
            insertions.push((body.start(), format!("{{ {task} ")));
            insertions.push((body.statement_span().end, " }".to_owned()));
        }
        for exit in node
            .exits()
            .into_iter()
            .filter(|exit| exit.starts_with("return") || exit.starts_with("goto"))
        {
            insertions.push((exit.start(), "{ ANNOTATE_SITE_END(); ".to_owned()));
            insertions.push((exit.statement_span().end, " }".to_owned()));
        }
        let end = self.after_trailing_comment(node.statement_span().end);
        insertions.push((end, format!("\n{outer}ANNOTATE_SITE_END();{close}")));
        if !self.text(0..node.start()).contains(HEADER) {
            insertions
                .push((self.place_for_include(node.line()), format!("#include \"{HEADER}\"\n")));
        }
        Ok(insertions)
    }

    /// After the first run of `#include` lines that no `#if` guards, or else at the top.
    fn place_for_include(&self, before_line: u32) -> usize {
        let (mut depth, mut place) = (0, None);
        for line in 1..before_line {
            let text = self.line(line);
            match text.trim_start().strip_prefix('#').map(str::trim_start) {
                Some(directive) if directive.starts_with("if") => depth += 1,
                Some(directive) if directive.starts_with("endif") => depth -= 1,
                Some(directive) if directive.starts_with("include") && depth == 0 => {
                    place = Some(self.line_span(line).end)
                }
                None if place.is_some() && !text.trim().is_empty() => break,
                _ => {}
            }
        }
        place.unwrap_or(self.line_span(1).start)
    }
}

fn annotate_rust(node: Node, name: &str) -> Result<Insertions> {
    if node.parent().and_then(rust_annotation).is_some_and(|(kind, ..)| kind == "site") {
        bail!("this loop is annotated already");
    }
    let is_statement = node
        .parent()
        .is_some_and(|parent| parent.kind() == Kind::Block && parent.last_child() != Some(node));
    let close = if is_statement && !node.entry().discarded { ");" } else { ")" };
    Ok(vec![
        (node.start(), format!("advisor_annotate::site!(\"{name}\", ")),
        (node.end(), close.to_owned()),
    ])
}
