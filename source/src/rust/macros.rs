//! Lowers Rust's macro calls, whose arguments may or may not be Rust.

use proc_macro2::{Delimiter, Literal, TokenStream, TokenTree};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;

use super::Lowering;
use crate::tree::{Kind, LoopForm, LoopParts, NodeId};

impl Lowering {
    pub(super) fn macro_call(&mut self, call: &syn::Macro) -> NodeId {
        let name = call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        let arguments = Punctuated::<syn::Expr, syn::Token![,]>::parse_terminated;
        let mut children = if let Ok(arguments) = call.parse_body_with(arguments) {
            self.all(&arguments)
        } else if let Ok(statements) = call.parse_body_with(syn::Block::parse_within) {
            self.scoped(|this| this.statements(&statements))
        } else {
            self.loose_tokens(call.tokens.clone())
        };
        if !["site", "task", "lock"].contains(&name.as_str()) {
            for token in call.tokens.clone() {
                if let TokenTree::Literal(literal) = token {
                    children.extend(self.captured_by_format(&literal));
                }
            }
        }
        let kind = if name == "asm" { Kind::Asm } else { Kind::Macro };
        let end = self.range(call.delimiter.span().close()).end;
        self.tree.add(kind, name, self.range(call.path.span()).start..end, children)
    }

    /// `"{sum:.3}"` is a use of `sum`, and `"{:width$}"` of `width`.
    fn captured_by_format(&mut self, literal: &Literal) -> Vec<NodeId> {
        let text = literal.to_string();
        let names = text.split('{').skip(1).filter_map(|rest| rest.split([':', '}']).next());
        let is_gap = |letter: char| !letter.is_alphanumeric() && letter != '_';
        let formats = text.split('{').skip(1).filter_map(|rest| rest.split('}').next());
        let widths = formats.flat_map(|format| format.rsplit('$').skip(1));
        let widths = widths.filter_map(|start| start.rsplit(is_gap).next());
        names
            .chain(widths.map(|name| name.trim_start_matches('0')))
            .filter(|name| name.starts_with(|first: char| first.is_alphabetic() || first == '_'))
            .map(|name| self.mention(name.to_owned(), literal.span()))
            .collect()
    }

    /// Keeps what can be told without a grammar: which names occur, and where the loops are.
    fn loose_tokens(&mut self, tokens: TokenStream) -> Vec<NodeId> {
        let mut nodes = Vec::new();
        let mut header: Option<(Option<LoopForm>, usize)> = None;
        for token in tokens {
            let span = self.range(token.span());
            match token {
                TokenTree::Ident(word) => match (word.to_string().as_str(), &mut header) {
                    // Only its `in` tells a loop from `impl Trait for Type`.
                    ("for", _) => header = Some((None, span.start)),
                    ("in", Some((form, _))) => *form = Some(LoopForm::Items),
                    ("while", _) => header = Some((Some(LoopForm::While), span.start)),
                    ("loop", _) => header = Some((Some(LoopForm::Endless), span.start)),
                    (name, _) => nodes.push(self.mention(name.to_owned(), word.span())),
                },
                TokenTree::Group(group) => {
                    let inside = self.loose_tokens(group.stream());
                    match header.take_if(|_| group.delimiter() == Delimiter::Brace) {
                        Some((Some(form), start)) => {
                            let kind = Kind::Loop(LoopParts { form, ..LoopParts::default() });
                            nodes.push(self.tree.add(kind, "", start..span.end, inside));
                        }
                        _ => nodes.extend(inside),
                    }
                }
                TokenTree::Punct(_) | TokenTree::Literal(_) => {}
            }
        }
        nodes
    }
}
