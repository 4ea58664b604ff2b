//! The small changes of types that rustc asks for: `Send` and `Sync` bounds, and `Arc` for `Rc`.

use std::path::PathBuf;

use advisor_source::{Index, SourceFile, byte_order_mark_len};
use syn::spanned::Spanned;
use syn::visit::Visit;

use crate::Rewrite;
use crate::layout::{Splices, has_word};

/// A type that rustc would not let threads use.
#[derive(Debug, Clone, PartialEq)]
pub struct Unshared {
    pub type_name: String,
    /// `Send` or `Sync`.
    pub needs: &'static str,
    /// In the file as it was before any change.
    pub file: PathBuf,
    pub line: u32,
}

/// A function, an `impl` or a trait.
struct Declared {
    name: String,
    is_public: bool,
    is_trait: bool,
    span: std::ops::Range<usize>,
    /// Where a `where` clause, or more of one, would go.
    clause_at: usize,
    clause: &'static str,
    /// Each type parameter, or the trait itself: its name, its end, and whether it has bounds.
    bounded: Vec<(String, usize, bool)>,
}

#[derive(Default)]
struct Declarations {
    all: Vec<Declared>,
    /// Each `impl Trait` and `dyn Trait`, and whether a `+` after it needs parentheses.
    unnamed: Vec<(std::ops::Range<usize>, bool)>,
}

impl Declarations {
    fn add(
        &mut self,
        name: String,
        is_public: bool,
        whole: &impl Spanned,
        generics: &syn::Generics,
        head_end: usize,
    ) {
        let parameter = |parameter: &syn::TypeParam| {
            let end = parameter.bounds.last().map_or(parameter.ident.span(), Spanned::span);
            (parameter.ident.to_string(), end.byte_range().end, !parameter.bounds.is_empty())
        };
        let (clause_at, clause) =
            match generics.where_clause.as_ref().and_then(|clause| clause.predicates.last()) {
                Some(last) => (last.span().byte_range().end, ", "),
                None => (head_end, " where "),
            };
        let (span, bounded) =
            (whole.span().byte_range(), generics.type_params().map(parameter).collect());
        self.all.push(Declared {
            name,
            is_public,
            is_trait: false,
            span,
            clause_at,
            clause,
            bounded,
        });
    }

    fn add_function(
        &mut self,
        visibility: &syn::Visibility,
        signature: &syn::Signature,
        whole: &impl Spanned,
    ) {
        let end = match &signature.output {
            syn::ReturnType::Type(_, returned) => returned.span(),
            syn::ReturnType::Default => signature.paren_token.span.close(),
        };
        let is_public = matches!(visibility, syn::Visibility::Public(_));
        self.add(
            signature.ident.to_string(),
            is_public,
            whole,
            &signature.generics,
            end.byte_range().end,
        );
    }

    /// With the offsets that the file's bytes have, if its text is valid UTF-8.
    fn of(file: &SourceFile) -> Option<(Self, usize)> {
        let parsed = syn::parse_file(std::str::from_utf8(&file.bytes).ok()?).ok()?;
        let mut found = Self::default();
        found.visit_file(&parsed);
        Some((
            found,
            byte_order_mark_len(&file.bytes) + parsed.shebang.map_or(0, |line| line.len()),
        ))
    }
}

impl Visit<'_> for Declarations {
    fn visit_item_fn(&mut self, item: &syn::ItemFn) {
        self.add_function(&item.vis, &item.sig, item);
        syn::visit::visit_item_fn(self, item);
    }

    fn visit_impl_item_fn(&mut self, item: &syn::ImplItemFn) {
        self.add_function(&item.vis, &item.sig, item);
        syn::visit::visit_impl_item_fn(self, item);
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        let name = format!("impl {}", item.self_ty.span().source_text().unwrap_or_default());
        self.add(name, true, item, &item.generics, item.self_ty.span().byte_range().end);
        syn::visit::visit_item_impl(self, item);
    }

    fn visit_item_trait(&mut self, item: &syn::ItemTrait) {
        let head = item.generics.gt_token.map_or(item.ident.span(), |token| token.span());
        let end = item.supertraits.last().map_or(head, Spanned::span).byte_range().end;
        self.all.push(Declared {
            name: item.ident.to_string(),
            is_public: matches!(item.vis, syn::Visibility::Public(_)),
            is_trait: true,
            span: item.span().byte_range(),
            clause_at: end,
            clause: " where ",
            bounded: vec![("Self".into(), end, !item.supertraits.is_empty())],
        });
        syn::visit::visit_item_trait(self, item);
    }

    fn visit_type(&mut self, written: &syn::Type) {
        let is_unnamed = |written: &syn::Type| {
            matches!(written, syn::Type::ImplTrait(_) | syn::Type::TraitObject(_))
        };
        match written {
            syn::Type::Reference(reference) if is_unnamed(&reference.elem) => {
                return self.unnamed.push((reference.elem.span().byte_range(), true));
            }
            _ if is_unnamed(written) => self.unnamed.push((written.span().byte_range(), false)),
            _ => {}
        }
        syn::visit::visit_type(self, written);
    }
}

fn squeezed(text: &str) -> String {
    text.replace(" + 'static", "").replace([' ', '(', ')'], "")
}

impl Rewrite {
    fn edit(&mut self, file: &SourceFile, make: impl FnOnce(&mut Splices)) {
        let mut splices = Splices::default();
        make(&mut splices);
        if !splices.is_empty() {
            for all in [&mut self.splices, &mut self.type_edits] {
                all.entry(file.path().to_owned()).or_default().merge(&splices);
            }
        }
    }

    fn note_interface(&mut self, declared: &Declared, file: &SourceFile) {
        let is_library = file.path().ancestors().any(|folder| folder.join("lib.rs").is_file())
            && !file.path().ends_with("main.rs");
        if declared.is_public && is_library && !self.interface_changes.contains(&declared.name) {
            self.interface_changes.push(declared.name.clone());
        }
    }

    /// Every `Rc` goes, since one cannot be given where an `Arc` is expected.
    fn share_counts(&mut self, files: &[&SourceFile]) {
        for &file in files {
            let Some((declarations, skipped)) = Declarations::of(file) else { continue };
            let text = file.text(0..file.bytes.len());
            let is_word = |at: usize, length: usize| {
                let is_letter = |c: char| c.is_alphanumeric() || c == '_';
                let line = text[..at].rsplit('\n').next().unwrap_or_default();
                !text[..at].ends_with(is_letter)
                    && !text[at + length..].starts_with(is_letter)
                    && line.matches('"').count() % 2 == 0
            };
            let is_module = |at: usize| {
                text[at..].starts_with("rc::") && text[..at].trim_end().ends_with([':', '{', ','])
            };
            let start = file.bytes.len() - text.len();
            for (old, new) in [("Rc", "Arc"), ("rc", "sync")] {
                for (at, _) in text
                    .match_indices(old)
                    .filter(|(at, _)| is_word(*at, 2) && (old == "Rc" || is_module(*at)))
                {
                    self.edit(file, |splices| splices.replace(start + at..start + at + 2, new));
                    let holders = declarations.all.iter().filter(|declared| {
                        (declared.span.start..declared.clause_at)
                            .contains(&(start + at).saturating_sub(skipped))
                    });
                    holders.for_each(|declared| self.note_interface(declared, file));
                }
            }
        }
    }

    fn bound_trait_objects(&mut self, unshared: &Unshared, files: &[&SourceFile]) {
        let wanted = squeezed(&unshared.type_name);
        for &file in files {
            let Some((declarations, skipped)) = Declarations::of(file) else { continue };
            for declared in declarations.all.iter().filter(|declared| declared.is_trait) {
                let named =
                    wanted.trim_start_matches("dyn").split(['<', '+']).next().unwrap_or_default();
                if named.rsplit("::").next() == Some(&declared.name) {
                    let (_, end, has_bounds) = declared.bounded[0];
                    self.edit(file, |splices| {
                        splices.insert(
                            end + skipped,
                            if has_bounds { " + Send + Sync" } else { ": Send + Sync" },
                        )
                    });
                    return self.note_interface(declared, file);
                }
            }
        }
        files.iter().for_each(|file| self.bound_unnamed(unshared, file, 0..usize::MAX));
    }

    fn bound_unnamed(
        &mut self,
        unshared: &Unshared,
        file: &SourceFile,
        within: std::ops::Range<usize>,
    ) {
        let Some((declarations, skipped)) = Declarations::of(file) else { return };
        for (span, is_referred) in &declarations.unnamed {
            let (start, end) = (span.start + skipped, span.end + skipped);
            if within.contains(&start)
                && squeezed(&unshared.type_name).replace("+Sync", "").replace("+Send", "")
                    == squeezed(&file.text(start..end))
            {
                let bounds = if unshared.type_name.contains("dyn ") {
                    "Send + Sync"
                } else {
                    unshared.needs
                };
                self.edit(file, |splices| match is_referred {
                    true => splices
                        .replace(start..end, format!("({} + {bounds})", file.text(start..end))),
                    false => splices.insert(end, format!(" + {bounds}")),
                });
                let holders = declarations.all.iter().filter(|declared| {
                    (declared.span.start..declared.clause_at).contains(&span.start)
                });
                holders.for_each(|declared| self.note_interface(declared, file));
            }
        }
    }

    fn bound_parameter(&mut self, unshared: &Unshared, file: &SourceFile) -> Option<()> {
        let (declarations, skipped) = Declarations::of(file)?;
        let (line, name) = (file.line_span(unshared.line), unshared.type_name.as_str());
        let around = declarations.all.iter().rev().filter(|declared| {
            declared.span.start + skipped < line.end && line.start < declared.span.end + skipped
        });
        let declared = around.into_iter().find(|declared| {
            name.starts_with("impl ")
                || declared.bounded.iter().any(|(parameter, ..)| has_word(name, parameter))
        })?;
        if name.starts_with("impl ") {
            self.bound_unnamed(
                unshared,
                file,
                declared.span.start + skipped..declared.clause_at + skipped,
            );
            return Some(());
        }
        // A collection or a struct can cross threads if its parameters can.
        if !name.contains("::") && declared.bounded.iter().all(|(parameter, ..)| parameter != name)
        {
            for (parameter, ..) in
                declared.bounded.iter().filter(|(parameter, ..)| has_word(name, parameter))
            {
                self.bound_parameter(
                    &Unshared { type_name: parameter.clone(), ..unshared.clone() },
                    file,
                );
            }
            return Some(());
        }
        let needs = unshared.needs;
        let (at, text) = match declared.bounded.iter().find(|(parameter, ..)| parameter == name) {
            Some(&(_, end, true)) => (end, format!(" + {needs}")),
            Some(&(_, end, false)) => (end, format!(": {needs}")),
            None => (declared.clause_at, format!("{}{name}: {needs}", declared.clause)),
        };
        // An earlier round may have begun the list.
        let is_begun = |start: &str| {
            self.splices.get(file.path()).is_some_and(|known| known.inserts(at + skipped, start))
        };
        let text = match () {
            () if self
                .splices
                .get(file.path())
                .is_some_and(|known| known.inserts(at + skipped, &text)) =>
            {
                return None;
            }
            () if text.starts_with(':') && is_begun(":") => format!(" + {needs}"),
            () if text.starts_with(" where ") && is_begun(" where ") => {
                format!(", {name}: {needs}")
            }
            () => text,
        };
        self.edit(file, |splices| splices.insert(at + skipped, text));
        self.note_interface(declared, file);
        Some(())
    }

    /// This rewrite with what rustc asked for, if that changes anything. `is_ours` says which files may change.
    pub fn mended(
        &self,
        index: &Index,
        asked: &[Unshared],
        is_ours: impl Fn(&SourceFile) -> bool,
    ) -> Option<Self> {
        let is_rust = |file: &&SourceFile| file.language() == advisor_results::Language::Rust;
        let files: Vec<_> =
            index.files().iter().filter(is_rust).filter(|file| is_ours(file)).collect();
        let mut mended = self.clone();
        for unshared in asked {
            let name = unshared.type_name.trim_start_matches('(');
            if name.trim_start_matches("std::rc::").starts_with("Rc<") {
                mended.share_counts(&files);
            } else if name.starts_with("dyn ") {
                mended.bound_trait_objects(unshared, &files);
            } else if let Some(file) = files.iter().find(|file| file.path() == unshared.file) {
                mended.bound_parameter(unshared, file);
            }
        }
        (!mended.is_same_as(self)).then_some(mended)
    }
}
