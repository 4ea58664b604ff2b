//! Lowers all the functions of a C or C++ program, with each template once for each of its uses.
#![allow(non_upper_case_globals)]

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use advisor_results::Language;
use anyhow::Result;
use clang_sys::*;

use super::libclang::{Cursor, File};
use super::{Lowering, Unit};
use crate::SourceFile;
use crate::file::read;
use crate::tree::{Kind, Tree};

struct Partial {
    language: Language,
    bytes: Vec<u8>,
    tree: Tree,
    errors: Vec<(usize, String)>,
}

#[derive(Default)]
pub(crate) struct Program {
    files: BTreeMap<PathBuf, Partial>,
    /// A header's functions come again in every unit that includes it.
    lowered: HashSet<(Box<str>, PathBuf, usize)>,
}

/// The functions and variables that `scope` declares outside system headers.
fn declarations<'unit>(scope: Cursor<'unit>, found: &mut Vec<Cursor<'unit>>) {
    for declaration in scope.children().into_iter().filter(|found| !found.is_in_system_header()) {
        match declaration.kind() {
            CXCursor_FunctionTemplate | CXCursor_VarDecl | CXCursor_FieldDecl => {
                found.push(declaration)
            }
            _ if declaration.is_function() => found.push(declaration),
            _ if !declaration.is_expression_or_statement() => declarations(declaration, found),
            _ => {}
        }
    }
}

impl Program {
    pub fn add(&mut self, unit: &Unit) -> Result<()> {
        let parsed = unit.parse()?;
        let mut paths: Vec<(File, Option<PathBuf>)> = Vec::new();
        let mut pending = Vec::new();
        declarations(parsed.cursor(), &mut pending);
        pending.reverse();
        while let Some(declaration) = pending.pop() {
            let (file, offset) = declaration.location();
            let known = paths.iter().position(|(known, _)| *known == file).unwrap_or_else(|| {
                paths.push((file, file.path().and_then(|path| path.canonicalize().ok())));
                paths.len() - 1
            });
            let Some(path) = &paths[known].1 else { continue };
            // A lambda is lowered where it stands, with the variables that it captures.
            let is_lambda = declaration.name() == "operator()"
                && declaration
                    .owner()
                    .is_some_and(|class| class.type_name().contains("(lambda at"));
            if is_lambda || !self.lowered.insert((declaration.symbol(), path.clone(), offset)) {
                continue;
            }
            if !self.files.contains_key(path) {
                let (bytes, errors) = (read(path)?, parsed.errors(file));
                let partial =
                    Partial { language: unit.language(), bytes, tree: Tree::default(), errors };
                self.files.insert(path.clone(), partial);
            }
            let Some(Partial { bytes, tree, .. }) = self.files.get_mut(path) else { continue };
            let mut lowering = Lowering::new(file, bytes, std::mem::take(tree));
            match declaration.kind() {
                CXCursor_VarDecl => lowering.variable(declaration),
                CXCursor_FieldDecl => lowering.member_default(declaration),
                _ => lowering.function(declaration, Kind::Function),
            };
            pending.extend(lowering.callees);
            *tree = lowering.tree;
        }
        Ok(())
    }

    pub fn into_files(self) -> impl Iterator<Item = SourceFile> {
        self.files.into_iter().map(|(path, partial)| {
            let mut file = SourceFile::new(&path, partial.language, partial.bytes, partial.tree);
            file.parse_errors = partial.errors;
            file
        })
    }
}
