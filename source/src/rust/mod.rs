//! Lowers Rust to the common tree: items, statements, patterns and scopes.

pub mod chain;
mod expressions;
mod macros;

use std::ops::Range;

use anyhow::{Result, anyhow};
use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::visit::Visit;

use crate::file::byte_order_mark_len;
use crate::tree::{Kind, NodeId, PatternStep, Shape, Storage, Tree};

pub(crate) fn lower(bytes: &[u8]) -> Result<Tree> {
    let file = syn::parse_file(std::str::from_utf8(bytes)?)
        .map_err(|error| anyhow!("line {}: {error}", error.span().start().line))?;
    let skipped = byte_order_mark_len(bytes) + file.shebang.as_ref().map_or(0, String::len);
    let mut lowering =
        Lowering { tree: Tree::default(), skipped, scope: Vec::new(), owner: Default::default() };
    lowering.visit_file(&file);
    Ok(lowering.tree)
}

struct Lowering {
    tree: Tree,
    /// Bytes at the start of the file that syn does not count.
    skipped: usize,
    /// The bindings in scope, oldest first.
    scope: Vec<NodeId>,
    /// The type and the trait of the `impl` at hand.
    owner: (String, String),
}

fn source_text(code: &impl Spanned) -> String {
    code.span().source_text().unwrap_or_default()
}

/// The name of a type or a trait, without its path and its arguments.
fn type_head(written: &str) -> String {
    let path = written.split('<').next().unwrap_or_default().trim();
    path.rsplit([':', ' ', '&']).next().unwrap_or_default().to_owned()
}

impl Visit<'_> for Lowering {
    fn visit_item_fn(&mut self, item: &syn::ItemFn) {
        self.function(&item.attrs, &item.vis, &item.sig, &item.block);
    }

    fn visit_impl_item_fn(&mut self, item: &syn::ImplItemFn) {
        self.function(&item.attrs, &item.vis, &item.sig, &item.block);
    }

    fn visit_trait_item_fn(&mut self, item: &syn::TraitItemFn) {
        if let Some(body) = &item.default {
            self.function(&item.attrs, &syn::Visibility::Inherited, &item.sig, body);
        }
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        let header = item.trait_.as_ref().map(|(path, _)| type_head(&source_text(path)));
        let owner = (type_head(&source_text(&item.self_ty)), header.unwrap_or_default());
        let outer = std::mem::replace(&mut self.owner, owner);
        syn::visit::visit_item_impl(self, item);
        self.owner = outer;
    }

    fn visit_item_trait(&mut self, item: &syn::ItemTrait) {
        let name = item.ident.to_string();
        let outer = std::mem::replace(&mut self.owner, (name.clone(), name));
        syn::visit::visit_item_trait(self, item);
        self.owner = outer;
    }

    fn visit_field(&mut self, field: &syn::Field) {
        if let Some(name) = &field.ident {
            let node =
                self.tree.add(Kind::Field, name.to_string(), self.range(name.span()), Vec::new());
            self.tree.entries[node].type_name = source_text(&field.ty);
        }
    }

    fn visit_item_const(&mut self, item: &syn::ItemConst) {
        self.item(true, &item.ident, &item.ty, &item.expr);
    }

    fn visit_item_macro(&mut self, item: &syn::ItemMacro) {
        let node = self.macro_call(&item.mac);
        let defined = item.ident.as_ref().map(ToString::to_string).unwrap_or_default();
        self.tree.entries[node].resolved.symbol = defined.into();
    }

    fn visit_item_static(&mut self, item: &syn::ItemStatic) {
        let is_kept = item.attrs.iter().any(|attribute| attribute.path().is_ident("used"));
        if matches!(item.mutability, syn::StaticMutability::Mut(_)) && !is_kept {
            let kind = Kind::Binding(Storage::Static);
            self.tree.add(kind, item.ident.to_string(), self.range(item.span()), Vec::new());
        }
        self.item(false, &item.ident, &item.ty, &item.expr);
    }

    fn visit_expr(&mut self, initialiser: &syn::Expr) {
        self.expression(initialiser);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.macro_call(call);
    }
}

/// The names that a pattern binds, each with the way to it.
#[derive(Default)]
struct Bound<'a> {
    names: Vec<(&'a syn::PatIdent, Vec<PatternStep>)>,
    steps: Vec<PatternStep>,
}

impl<'a> Visit<'a> for Bound<'a> {
    fn visit_pat(&mut self, pattern: &'a syn::Pat) {
        let depth = self.steps.len();
        match pattern {
            syn::Pat::Tuple(tuple)
                if !tuple.elems.iter().any(|part| matches!(part, syn::Pat::Rest(_))) =>
            {
                for (index, part) in tuple.elems.iter().enumerate() {
                    self.steps.push(PatternStep::Tuple(index));
                    self.visit_pat(part);
                    self.steps.pop();
                }
                return;
            }
            syn::Pat::Struct(fields) => {
                for field in &fields.fields {
                    self.steps.push(PatternStep::Field(source_text(&field.member)));
                    self.visit_pat(&field.pat);
                    self.steps.pop();
                }
                return;
            }
            syn::Pat::TupleStruct(variant)
                if variant.path.is_ident("Some") || variant.path.is_ident("Ok") =>
            {
                self.steps.push(PatternStep::Wrapped);
            }
            // `None` and constants parse as bindings too.
            syn::Pat::Ident(name) => {
                let is_constant = name.ident.to_string().starts_with(char::is_uppercase)
                    && name.mutability.is_none();
                if !is_constant && self.names.iter().all(|(seen, _)| seen.ident != name.ident) {
                    self.names.push((name, self.steps.clone()));
                }
            }
            syn::Pat::Type(_) | syn::Pat::Paren(_) => {}
            syn::Pat::Reference(_) => self.steps.push(PatternStep::Copied),
            _ => self.steps.push(PatternStep::Other),
        }
        syn::visit::visit_pat(self, pattern);
        self.steps.truncate(depth);
    }
}

impl Lowering {
    fn range(&self, span: Span) -> Range<usize> {
        let range = span.byte_range();
        range.start + self.skipped..range.end + self.skipped
    }

    fn span_of(&self, node: NodeId) -> Range<usize> {
        self.tree.entries[node].span.clone()
    }

    fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.len();
        let lowered = lower(self);
        self.scope.truncate(outer);
        lowered
    }

    fn item(&mut self, is_constant: bool, name: &syn::Ident, of: &syn::Type, value: &syn::Expr) {
        let value = self.expression(value);
        let span = self.range(name.span()).start..self.span_of(value).end;
        let node = self.tree.add(Kind::Item { is_constant }, name.to_string(), span, vec![value]);
        self.tree.entries[node].type_name = source_text(of);
    }

    fn set_type(&mut self, binding: NodeId, written: String) {
        let entry = &mut self.tree.entries[binding];
        entry.shape = if written.starts_with('&') { Shape::Reference } else { Shape::Unknown };
        entry.type_name = written;
    }

    /// The function starts after its attributes. Its `inline` attributes become `Other` children.
    fn function(
        &mut self,
        attributes: &[syn::Attribute],
        visibility: &syn::Visibility,
        signature: &syn::Signature,
        body: &syn::Block,
    ) {
        let outer_scope = std::mem::take(&mut self.scope);
        let owner = std::mem::take(&mut self.owner);
        let mut children = Vec::new();
        for inline in attributes.iter().filter(|attribute| attribute.path().is_ident("inline")) {
            children.push(self.tree.add(
                Kind::Other,
                "inline",
                self.range(inline.span()),
                Vec::new(),
            ));
        }
        for input in &signature.inputs {
            children.push(match input {
                syn::FnArg::Typed(typed) => {
                    let declare = self.declare(&typed.pat, None, typed.span());
                    if let [only] = self.tree.entries[declare].children[..] {
                        self.set_type(only, source_text(&typed.ty));
                    }
                    declare
                }
                syn::FnArg::Receiver(receiver) => {
                    let span = receiver.self_token.span;
                    let binding = self.bind("self".into(), receiver.mutability.is_some(), span);
                    self.set_type(binding, source_text(receiver).replace("self", &owner.0));
                    self.tree.add(Kind::Declare, "", self.range(span), vec![binding])
                }
            });
        }
        children.push(self.block(body));
        let start = match visibility {
            syn::Visibility::Inherited => signature.span(),
            written => written.span(),
        };
        let span = self.range(start).start..self.range(body.brace_token.span.close()).end;
        let node = self.tree.add(Kind::Function, signature.ident.to_string(), span, children);
        let entry = &mut self.tree.entries[node];
        (entry.resolved.symbol, entry.type_name) = (owner.0.as_str().into(), owner.1.clone());
        entry.resolved.has_receiver = signature.receiver().is_some();
        self.owner = owner;
        self.scope = outer_scope;
    }

    fn block(&mut self, block: &syn::Block) -> NodeId {
        let statements = self.scoped(|this| this.statements(&block.stmts));
        self.tree.add(Kind::Block, "", self.range(block.brace_token.span.join()), statements)
    }

    fn statements(&mut self, statements: &[syn::Stmt]) -> Vec<NodeId> {
        statements.iter().filter_map(|statement| self.statement(statement)).collect()
    }

    fn statement(&mut self, statement: &syn::Stmt) -> Option<NodeId> {
        let (node, semicolon) = match statement {
            syn::Stmt::Local(local) => return Some(self.local(local)),
            syn::Stmt::Item(item) => {
                self.visit_item(item);
                return None;
            }
            syn::Stmt::Expr(expression, semicolon) => (self.expression(expression), semicolon),
            syn::Stmt::Macro(call) => (self.macro_call(&call.mac), &call.semi_token),
        };
        self.tree.entries[node].discarded = semicolon.is_some();
        Some(node)
    }

    fn local(&mut self, local: &syn::Local) -> NodeId {
        let value = local.init.as_ref().map(|init| self.expression(&init.expr));
        let diverge = local.init.as_ref().and_then(|init| init.diverge.as_ref());
        let otherwise = diverge.map(|(_, block)| self.expression(block));
        let mut children = self.bindings(&local.pat);
        children.extend(value.into_iter().chain(otherwise));
        let span = self.range(local.let_token.span).start..self.range(local.semi_token.span).end;
        let conditions: String = local
            .attrs
            .iter()
            .filter(|attribute| attribute.path().is_ident("cfg"))
            .filter_map(|attribute| attribute.meta.require_list().ok())
            .map(|list| format!("#[cfg({})] ", list.tokens))
            .collect();
        let name = if conditions.is_empty() { "let" } else { "cfg" };
        let node = self.tree.add(Kind::Declare, name, span, children);
        self.tree.entries[node].conditions = conditions.into();
        node
    }

    fn declare(&mut self, pattern: &syn::Pat, value: Option<NodeId>, span: Span) -> NodeId {
        let mut children = self.bindings(pattern);
        children.extend(value);
        self.tree.add(Kind::Declare, "", self.range(span), children)
    }

    fn bindings(&mut self, pattern: &syn::Pat) -> Vec<NodeId> {
        let mut bound = Bound::default();
        bound.visit_pat(pattern);
        let bind = |(name, steps): (&syn::PatIdent, Vec<PatternStep>)| {
            let mutable = name.mutability.is_some() && name.by_ref.is_none();
            let binding = self.bind(name.ident.to_string(), mutable, name.ident.span());
            if let (syn::Pat::Type(typed), true) = (pattern, steps.is_empty()) {
                self.set_type(binding, source_text(&typed.ty));
            }
            self.tree.entries[binding].resolved.pattern = steps;
            binding
        };
        bound.names.into_iter().map(bind).collect()
    }

    fn bind(&mut self, name: String, mutable: bool, span: Span) -> NodeId {
        let kind = Kind::Binding(Storage::Local { mutable });
        let binding = self.tree.add(kind, name, self.range(span), Vec::new());
        self.scope.push(binding);
        binding
    }

    fn mention(&mut self, name: String, span: Span) -> NodeId {
        let binding =
            self.scope.iter().rev().copied().find(|&id| self.tree.entries[id].name == name);
        let node = self.tree.add(Kind::Name, name, self.range(span), Vec::new());
        self.tree.entries[node].binding = binding;
        node
    }
}
