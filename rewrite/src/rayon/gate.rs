//! Puts a library's parallel code behind a Cargo feature, and keeps the serial code for builds without it.
//!
//! ```text
//! #[cfg(feature = "parallel")]
//! rows.par_iter_mut().for_each(|row| fill(row));
//! #[cfg(not(feature = "parallel"))]
//! for row in rows { fill(row) }
//! ```

use std::ops::Range;

use advisor_source::byte_order_mark_len;
use similar::{Algorithm, DiffTag};
use syn::spanned::Spanned;
use syn::visit::Visit;

use super::import::PRELUDE;
use crate::layout::has_word;

/// One version of a file.
struct Version<'t> {
    text: &'t str,
    /// The parser does not count a byte order mark or a shebang.
    skipped: usize,
    parsed: syn::File,
}

/// The outermost blocks of what it visits.
#[derive(Default)]
struct Blocks<'s>(Vec<&'s syn::Block>);

impl<'s> Visit<'s> for Blocks<'s> {
    fn visit_block(&mut self, block: &'s syn::Block) {
        self.0.push(block);
    }
}

#[derive(Default)]
struct Imports<'s>(Vec<&'s syn::ItemUse>);

impl<'s> Visit<'s> for Imports<'s> {
    fn visit_item_use(&mut self, import: &'s syn::ItemUse) {
        self.0.push(import);
    }

    fn visit_block(&mut self, _: &'s syn::Block) {}
}

#[derive(Default)]
struct Names(Vec<String>);

impl Visit<'_> for Names {
    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.0.push(pattern.ident.to_string());
    }
}

impl<'t> Version<'t> {
    fn new(bytes: &'t [u8]) -> Option<Self> {
        let text = str::from_utf8(bytes).ok()?;
        let parsed = syn::parse_file(text).ok()?;
        let skipped = byte_order_mark_len(bytes) + parsed.shebang.as_ref().map_or(0, String::len);
        Some(Self { text, skipped, parsed })
    }

    fn span(&self, code: &impl Spanned) -> Range<usize> {
        let span = code.span().byte_range();
        span.start + self.skipped..span.end + self.skipped
    }

    fn text_of(&self, code: &impl Spanned) -> &'t str {
        &self.text[self.span(code)]
    }

    fn span_of_all(&self, statements: &[syn::Stmt]) -> Option<Range<usize>> {
        Some(self.span(statements.first()?).start..self.span(statements.last()?).end)
    }

    /// A line break, and the indentation of the line that holds `offset`.
    fn break_at(&self, offset: usize) -> String {
        let line = &self.text[self.text[..offset].rfind('\n').map_or(0, |end| end + 1)..];
        let indent = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
        format!("{}{indent}", if self.text.contains("\r\n") { "\r\n" } else { "\n" })
    }

    fn bodies(&self) -> Vec<&syn::Block> {
        let mut blocks = Blocks::default();
        blocks.visit_file(&self.parsed);
        blocks.0
    }

    fn preludes(&self) -> Vec<&syn::ItemUse> {
        let mut imports = Imports::default();
        imports.visit_file(&self.parsed);
        imports.0.retain(|import| self.text_of(import).ends_with(PRELUDE));
        imports.0
    }

    /// A statement's blocks, and the text around them.
    fn parts<'s>(&self, statement: &'s syn::Stmt) -> (Vec<&'s syn::Block>, Vec<&'t str>) {
        let (mut blocks, whole) = (Blocks::default(), self.span(statement));
        blocks.visit_stmt(statement);
        let (mut around, mut start) = (Vec::new(), whole.start);
        for span in blocks.0.iter().map(|block| self.span(block)) {
            around.extend(self.text.get(start..span.start));
            start = span.end;
        }
        around.push(&self.text[start..whole.end]);
        (blocks.0, around)
    }

    /// The statements with an attribute, each or as a block. `rest` is the code that follows them.
    fn conditional(&self, statements: &[syn::Stmt], rest: &str, condition: &str) -> String {
        let Some(whole) = self.span_of_all(statements) else { return String::new() };
        let (gap, attribute) = (self.break_at(whole.start), format!("#[cfg({condition})]"));
        let step = if gap.ends_with('\t') { "\t" } else { "    " };
        let in_block = |code: &str| {
            // A string may span lines, and must stay as it is.
            let is_movable = code.lines().all(|line| line.matches('"').count() % 2 == 0);
            let code =
                if is_movable { code.replace(&gap, &format!("{gap}{step}")) } else { code.into() };
            format!("{attribute}{gap}{{{gap}{step}{code}{gap}}}")
        };
        if statements.len() > 1 && !statements.iter().any(|it| declares_for(it, rest)) {
            return in_block(&self.text[whole]);
        }
        let (mut text, mut copied) = (String::new(), whole.start);
        for statement in statements {
            let (span, code) = (self.span(statement), self.text_of(statement));
            text += &self.text[copied..span.start];
            text += &if takes_attribute(statement) {
                format!("{attribute}{gap}{code}")
            } else {
                in_block(code)
            };
            copied = span.end;
        }
        text
    }
}

/// Whether the code that follows a statement may need what that declares.
fn declares_for(statement: &syn::Stmt, rest: &str) -> bool {
    let syn::Stmt::Local(local) = statement else { return matches!(statement, syn::Stmt::Item(_)) };
    let mut names = Names::default();
    names.visit_pat(&local.pat);
    names.0.iter().any(|name| has_word(rest, name))
}

/// Before an assignment or a block's value, an attribute would belong to an expression, which Rust forbids.
fn takes_attribute(statement: &syn::Stmt) -> bool {
    use syn::Expr::{Block, Call, ForLoop, If, Loop, MethodCall, While};
    match statement {
        syn::Stmt::Expr(ForLoop(_) | While(_) | Loop(_) | If(_) | Block(_), _) => true,
        syn::Stmt::Expr(Call(_) | MethodCall(_), end) => end.is_some(),
        syn::Stmt::Expr(..) => false,
        syn::Stmt::Macro(call) => call.semi_token.is_some(),
        syn::Stmt::Local(_) | syn::Stmt::Item(_) => true,
    }
}

struct Gate<'v, 't> {
    serial: &'v Version<'t>,
    parallel: &'v Version<'t>,
    condition: String,
    /// Of the parallel text.
    edits: Vec<(Range<usize>, String)>,
}

impl Gate<'_, '_> {
    fn block(&mut self, old: &syn::Block, new: &syn::Block) {
        let (old_blocks, before): (Vec<_>, Vec<_>) =
            old.stmts.iter().map(|it| self.serial.parts(it)).unzip();
        let (new_blocks, after): (Vec<_>, Vec<_>) =
            new.stmts.iter().map(|it| self.parallel.parts(it)).unzip();
        for step in similar::capture_diff_slices(Algorithm::Myers, &before, &after) {
            let (was, is) = (step.old_range(), step.new_range());
            if step.tag() == DiffTag::Equal {
                let pairs = old_blocks[was].iter().flatten().zip(new_blocks[is].iter().flatten());
                pairs.for_each(|(old, new)| self.block(old, new));
            } else {
                self.statements(old, was, new, is);
            }
        }
    }

    fn statements(
        &mut self,
        old: &syn::Block,
        was: Range<usize>,
        new: &syn::Block,
        is: Range<usize>,
    ) {
        let form = |version: &Version, block: &syn::Block, run: Range<usize>, condition: &str| {
            let rest = version.span_of_all(&block.stmts[run.end..]).unwrap_or_default();
            version.conditional(&block.stmts[run], &version.text[rest], condition)
        };
        let serial = form(self.serial, old, was, &format!("not({})", self.condition));
        let parallel = form(self.parallel, new, is.clone(), &self.condition);
        let next = new.stmts.get(is.start).map(|next| self.parallel.span(next).start);
        let at = next.unwrap_or(self.parallel.span(new).end - 1);
        let gap = self.parallel.break_at(at);
        self.edits.push(match self.parallel.span_of_all(&new.stmts[is]) {
            Some(span) if serial.is_empty() => (span, parallel),
            Some(span) => (span, format!("{parallel}{gap}{serial}")),
            None => (at..at, format!("{serial}{gap}")),
        });
    }

    /// An import that the library had behind a feature of its own now serves both.
    fn imports(&mut self) {
        let known = self.serial.preludes();
        if known.iter().any(|import| import.attrs.is_empty()) {
            return;
        }
        let lists = known
            .iter()
            .flat_map(|import| &import.attrs)
            .filter_map(|it| it.meta.require_list().ok());
        let theirs = lists
            .filter(|list| list.path.is_ident("cfg"))
            .map(|list| self.serial.text_of(&list.tokens));
        let all: Vec<_> = theirs.chain([self.condition.as_str()]).collect();
        let condition =
            if all.len() > 1 { format!("any({})", all.join(", ")) } else { all.concat() };
        for import in self.parallel.preludes().into_iter().filter(|import| import.attrs.is_empty())
        {
            let at = self.parallel.span(import).start;
            self.edits.push((at..at, format!("#[cfg({condition})]{}", self.parallel.break_at(at))));
        }
    }
}

/// A file that is `parallel` with the feature, and `serial` without it.
pub fn behind_feature(serial: &[u8], parallel: &[u8], feature: &str) -> Option<Vec<u8>> {
    let (serial, parallel) = (&Version::new(serial)?, &Version::new(parallel)?);
    let (old, new) = (serial.bodies(), parallel.bodies());
    if old.len() != new.len() {
        return None;
    }
    let mut gate =
        Gate { serial, parallel, condition: format!("feature = \"{feature}\""), edits: Vec::new() };
    old.into_iter().zip(new).for_each(|(old, new)| gate.block(old, new));
    gate.imports();
    gate.edits.sort_by_key(|(span, _)| (span.start, span.end));
    let mut text = parallel.text.to_owned();
    gate.edits.into_iter().rev().for_each(|(span, code)| text.replace_range(span, &code));
    Some(text.into_bytes())
}

/// A crate's root with `extern crate NAME;`, which edition 2015 and `no_std` call for.
pub fn with_extern_crate(root: &[u8], name: &str, feature: Option<&str>) -> Option<Vec<u8>> {
    let version = Version::new(root)?;
    let known = version.parsed.items.iter().find_map(|item| match item {
        syn::Item::ExternCrate(known) if known.ident == name => Some(known),
        _ => None,
    });
    let ours = feature.map(|feature| format!("feature = \"{feature}\""));
    let mut text = version.text.to_owned();
    match known.map(|known| known.attrs.iter().find(|attribute| attribute.path().is_ident("cfg"))) {
        Some(None) => {}
        Some(Some(attribute)) => {
            let theirs = version.text_of(&attribute.meta.require_list().ok()?.tokens);
            let both = ours.map(|ours| format!("#[cfg(any({theirs}, {ours}))]"));
            text.replace_range(version.span(attribute), &both.unwrap_or_default());
        }
        None => {
            let first = version.span(version.parsed.items.first()?).start;
            let gap = version.break_at(first);
            let attribute = ours.map(|ours| format!("#[cfg({ours})]{gap}")).unwrap_or_default();
            text.insert_str(first, &format!("{attribute}extern crate {name};{gap}{gap}"));
        }
    }
    Some(text.into_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gated(serial: &str, parallel: &str) -> String {
        let text = behind_feature(serial.as_bytes(), parallel.as_bytes(), "p").unwrap();
        String::from_utf8(text).unwrap().replace("feature = \"p\"", "p")
    }

    #[test]
    fn only_the_changed_statements_stand_twice() {
        let serial = "fn f() -> u8 {\n    let mut t;\n    loop {\n        for x in a { n += x; }\n    }\n    a.sum()\n}\n";
        let parallel = "use rayon::prelude::*;\nfn f() -> u8 {\n    loop {\n        n += a.par();\n    }\n    a.par_sum()\n}\n";
        let text = gated(serial, parallel);
        assert!(text.starts_with("#[cfg(p)]\nuse rayon::prelude::*;\n"), "{text}");
        assert!(text.contains("    #[cfg(not(p))]\n    let mut t;\n"), "{text}");
        let inner = "        #[cfg(p)]\n        {\n            n += a.par();\n        }\n        #[cfg(not(p))]\n        for x in a";
        assert!(text.contains(inner), "{text}");
        assert!(text.ends_with("    #[cfg(not(p))]\n    {\n        a.sum()\n    }\n}\n"), "{text}");
        assert_eq!(text.matches("loop {").count(), 1);
    }

    #[test]
    fn a_name_that_later_code_uses_stays_in_scope() {
        let text = gated(
            "fn f() {\n    let a = x();\n    g(a)\n}",
            "fn f() {\n    let b = y();\n    let a = z(b);\n    g(a)\n}",
        );
        assert!(
            text.contains("#[cfg(p)]\n    let b = y();\n    #[cfg(p)]\n    let a = z(b);\n"),
            "{text}"
        );
    }

    #[test]
    fn what_was_behind_another_feature_serves_both() {
        let text = gated("#[cfg(q)]\nuse rayon::prelude::*;\n", "use rayon::prelude::*;\n");
        assert_eq!(text, "#[cfg(any(q, p))]\nuse rayon::prelude::*;\n");
        let root =
            with_extern_crate(b"#[cfg(q)]\nextern crate rayon;\n", "rayon", Some("p")).unwrap();
        assert_eq!(root, b"#[cfg(any(q, feature = \"p\"))]\nextern crate rayon;\n");
    }
}
