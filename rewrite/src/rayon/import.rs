//! Brings rayon's traits into scope.

use crate::layout::line_end;
use syn::spanned::Spanned;

use super::Splices;
use advisor_source::byte_order_mark_len;
use advisor_source::tree::Node;

pub(super) const PRELUDE: &str = "use rayon::prelude::*;";

/// Adds the import to the module that holds `code`, unless it is there.
pub(super) fn add_prelude(code: Node, splices: &mut Splices) {
    let file = code.file;
    let Ok(parsed) = syn::parse_file(&file.text(0..file.bytes.len())) else { return };
    let skipped = byte_order_mark_len(&file.bytes) + parsed.shebang.as_ref().map_or(0, String::len);
    let span = |item: &syn::Item| {
        item.span().byte_range().start + skipped..item.span().byte_range().end + skipped
    };
    let mut items = &parsed.items;
    while let Some(syn::Item::Mod(syn::ItemMod { content: Some((_, inner)), .. })) =
        items.iter().find(|item| span(item).contains(&code.start()))
    {
        items = inner;
    }
    let imports: Vec<_> =
        items.iter().filter(|item| matches!(item, syn::Item::Use(_))).map(span).collect();
    if let Some(known) = imports.iter().find(|&import| file.text(import.clone()).ends_with(PRELUDE))
    {
        // It may be behind a feature.
        return splices.replace(known.start..known.end - PRELUDE.len(), "");
    }
    let indent_at = |offset| file.text(file.line_span(file.position(offset).line).start..offset);
    // It goes where rustfmt would sort it, in the first group of imports.
    let sorts_later =
        |import: &&std::ops::Range<usize>| file.text((*import).clone()).as_str() > PRELUDE;
    let group = imports
        .chunk_by(|a, b| file.position(b.start).line <= file.position(a.end).line + 1)
        .next()
        .unwrap_or_default();
    match (group.iter().find(sorts_later), group.last(), items.first()) {
        (Some(next), ..) => {
            splices.insert(next.start, format!("{PRELUDE}\n{}", indent_at(next.start)))
        }
        (_, Some(last), _) => splices
            .insert(line_end(file, last.end), format!("\n{}{PRELUDE}", indent_at(last.start))),
        (.., Some(first)) => {
            // A comment directly above the item belongs to it, unless it opens the file.
            let line = file.position(span(first).start).line;
            let is_comment = |line: &u32| {
                file.line(*line)
                    .trim_start()
                    .strip_prefix("//")
                    .is_some_and(|rest| !rest.starts_with('!'))
            };
            let top = (1..line)
                .rev()
                .take_while(is_comment)
                .last()
                .filter(|&top| top > 1)
                .unwrap_or(line);
            splices.insert(
                file.line_span(top).start,
                format!("{}{PRELUDE}\n\n", indent_at(span(first).start)),
            );
        }
        _ => {}
    }
}
