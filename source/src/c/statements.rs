//! Lowers C and C++ declarations and statements.
#![allow(non_upper_case_globals)]

use std::ops::Range;

use clang_sys::*;

use super::libclang::Cursor;
use super::{Lowering, skip_trivia};
use crate::tree::{Kind, LoopForm, LoopParts, NodeId, Resolved, Shape, Storage};

impl<'unit> Lowering<'_, 'unit> {
    /// Lowers what `scope` declares in this file.
    pub(super) fn declarations(&mut self, scope: Cursor<'unit>) {
        for declaration in scope.children() {
            let is_here = declaration.location().0 == self.file;
            match declaration.kind() {
                CXCursor_FunctionDecl
                | CXCursor_CXXMethod
                | CXCursor_Constructor
                | CXCursor_Destructor
                | CXCursor_ConversionFunction
                | CXCursor_FunctionTemplate
                    if is_here =>
                {
                    self.function(declaration, Kind::Function);
                }
                CXCursor_VarDecl if is_here => {
                    self.variable(declaration);
                }
                // An `#include` may stand inside any of these.
                CXCursor_Namespace
                | CXCursor_LinkageSpec
                | CXCursor_UnexposedDecl
                | CXCursor_StructDecl
                | CXCursor_UnionDecl
                | CXCursor_ClassDecl
                | CXCursor_ClassTemplate
                | CXCursor_ClassTemplatePartialSpecialization
                | CXCursor_FriendDecl
                    if is_here || !declaration.is_in_system_header() =>
                {
                    self.declarations(declaration);
                }
                _ => {}
            }
        }
    }

    pub(super) fn span(&self, cursor: Cursor<'unit>) -> Option<Range<usize>> {
        let (file, span) = cursor.span();
        (file == self.file && span.end <= self.bytes.len()).then_some(span)
    }

    pub(super) fn function(&mut self, function: Cursor<'unit>, kind: Kind) -> Option<NodeId> {
        let parts = function.children();
        let is_body =
            |part: &&Cursor| matches!(part.kind(), CXCursor_CompoundStmt | CXCursor_CXXTryStmt);
        let body = *parts.iter().rfind(is_body)?;
        let parameters = parts.iter().filter(|part| part.kind() == CXCursor_ParmDecl);
        let mut children: Vec<_> = parameters.filter_map(|&part| self.variable(part)).collect();
        if function.kind() == CXCursor_Constructor {
            children.extend(self.member_initialisers(&parts));
        }
        children.extend(self.node(body));
        let node = self.tree.add(kind, function.name(), self.span(function)?, children);
        let templates = [
            CXCursor_FunctionTemplate,
            CXCursor_ClassTemplate,
            CXCursor_ClassTemplatePartialSpecialization,
        ];
        let entry = &mut self.tree.entries[node];
        if kind == Kind::Function {
            let mut owners = std::iter::successors(Some(function), |inner| inner.owner());
            entry.type_name = function.type_name();
            entry.resolved = Resolved {
                symbol: function.symbol(),
                related: function.overridden(),
                has_receiver: function.is_method(),
                is_constructor: function.kind() == CXCursor_Constructor,
                is_reference: function.returns_reference(),
                is_generic: owners.any(|owner| templates.contains(&owner.kind())),
                ..Resolved::default()
            };
        }
        Some(node)
    }

    /// The default value of a member.
    pub(super) fn member_default(&mut self, field: Cursor<'unit>) -> Option<NodeId> {
        let value = field.children().into_iter().rfind(|part| part.is_expression())?;
        let value = self.node(value)?;
        Some(self.tree.add(Kind::Item { is_constant: false }, "", self.span(field)?, vec![value]))
    }

    /// Each as an assignment to the member, or for a base class to the whole object.
    fn member_initialisers(&mut self, parts: &[Cursor<'unit>]) -> Vec<NodeId> {
        let mut assignments = Vec::new();
        for pair in parts.windows(2).filter(|pair| pair[1].kind() != CXCursor_CompoundStmt) {
            let value = Some(pair[1]).filter(|value| value.is_expression_or_statement());
            let Some(value) = value.and_then(|value| self.node(value)) else { continue };
            let span = self.tree.entries[value].span.clone();
            let this = self.this(span.start);
            let target = match pair[0].referenced().filter(|_| pair[0].kind() == CXCursor_MemberRef)
            {
                Some(member) => {
                    let field = self.tree.add(Kind::Field, member.name(), span.clone(), vec![this]);
                    self.describe_member(field, member);
                    self.typed(field, member)
                }
                None => self.tree.add(Kind::Deref, "", span.clone(), vec![this]),
            };
            let assignment = self.tree.add(Kind::Assign, "", span, vec![target, value]);
            self.tree.entries[assignment].resolved.initialises = true;
            assignments.push(assignment);
        }
        assignments
    }

    pub(super) fn variable(&mut self, declaration: Cursor<'unit>) -> Option<NodeId> {
        let span = self.span(declaration)?;
        let parts = declaration.children();
        let mut children = Vec::new();
        let value = if declaration.kind() == CXCursor_UnexposedDecl {
            // A structured binding.
            let names = parts.iter().filter(|part| part.kind() == CXCursor_UnexposedDecl);
            children.extend(names.map(|&name| self.binding(name)));
            parts.iter().copied().find(|part| part.is_expression_or_statement())
        } else {
            children.push(self.binding(declaration));
            declaration.initialiser()
        };
        children.extend(value.and_then(|value| self.node(value)));
        Some(self.tree.add(Kind::Declare, "", span, children))
    }

    fn binding(&mut self, declaration: Cursor<'unit>) -> NodeId {
        let (name, type_name) = (declaration.name(), declaration.type_name());
        let shape = match (declaration.kind(), declaration.shape()) {
            (CXCursor_ParmDecl, Shape::Array) => Shape::Pointer,
            (CXCursor_UnexposedDecl, _) => Shape::Reference,
            (_, shape) => shape,
        };
        let storage = if declaration.has_static_storage() {
            Storage::Static
        } else {
            Storage::Local { mutable: true }
        };
        let at = declaration.location().1;
        let node = self.tree.add(Kind::Binding(storage), &name, at..at + name.len(), Vec::new());
        self.tree.entries[node].shape = shape;
        self.tree.entries[node].type_name = type_name;
        self.tree.entries[node].resolved.size = declaration.size();
        self.tree.entries[node].resolved.is_flat = shape == Shape::Record && declaration.is_flat();
        if storage == Storage::Static {
            self.tree.entries[node].resolved.symbol = declaration.symbol();
        }
        self.bindings.insert((at, name), node);
        node
    }

    pub(super) fn all(&mut self, cursors: &[Cursor<'unit>]) -> Vec<NodeId> {
        cursors.iter().filter_map(|&cursor| self.node(cursor)).collect()
    }

    pub(super) fn node(&mut self, cursor: Cursor<'unit>) -> Option<NodeId> {
        let file = cursor.span().0;
        if cursor.is_expression_or_statement() && !file.is_absent() && file != self.file {
            // The numbers of a table are often included, and do nothing.
            let acts = !cursor.is_expression()
                || [CXCursor_CallExpr, CXCursor_BinaryOperator, CXCursor_CompoundAssignOperator]
                    .contains(&cursor.kind());
            return acts.then(|| self.tree.add(Kind::Included, "", 0..0, Vec::new()));
        }
        let (kind, statements_from) = match cursor.kind() {
            CXCursor_VarDecl | CXCursor_UnexposedDecl => return self.variable(cursor),
            CXCursor_StructDecl | CXCursor_ClassDecl => {
                self.declarations(cursor);
                return None;
            }
            CXCursor_ForStmt | CXCursor_WhileStmt | CXCursor_DoStmt | CXCursor_CXXForRangeStmt => {
                return self.repeat(cursor);
            }
            CXCursor_CompoundStmt => (Kind::Block, 0),
            CXCursor_IfStmt => (Kind::If, 1),
            CXCursor_SwitchStmt => (Kind::Match, 1),
            CXCursor_CaseStmt => (Kind::Arm, 1),
            CXCursor_DefaultStmt => (Kind::Arm, 0),
            CXCursor_LabelStmt => (Kind::Label, 0),
            CXCursor_BreakStmt => (Kind::Break, 0),
            CXCursor_ContinueStmt => (Kind::Continue, 0),
            CXCursor_GotoStmt | CXCursor_IndirectGotoStmt => (Kind::Goto, usize::MAX),
            CXCursor_ReturnStmt => (Kind::Return, usize::MAX),
            CXCursor_AsmStmt => (Kind::Asm, usize::MAX),
            CXCursor_CXXTryStmt => (Kind::Attempt, usize::MAX),
            CXCursor_CXXCatchStmt => (Kind::Catch, usize::MAX),
            CXCursor_DeclStmt | CXCursor_NullStmt => (Kind::Other, usize::MAX),
            _ => return self.expression(cursor),
        };
        let parts = cursor.children();
        let name = match cursor.kind() {
            CXCursor_GotoStmt => parts.first().map(|label| label.name()).unwrap_or_default(),
            CXCursor_LabelStmt => cursor.name(),
            CXCursor_DeclStmt => "declarations".into(),
            CXCursor_AsmStmt if is_empty_assembly(cursor) => "empty".into(),
            _ => String::new(),
        };
        let children = self.all(&parts);
        // A condition may declare a variable, which is one more child before the statements.
        let declares = children.first().is_some_and(|&first| {
            let first = &self.tree.entries[first];
            kind == Kind::If && (first.kind == Kind::Declare || first.name == "declarations")
        });
        for &statement in children.iter().skip(statements_from.saturating_add(declares.into())) {
            self.tree.entries[statement].discarded = true;
        }
        Some(self.tree.add(kind, name, self.span(cursor)?, children))
    }

    fn repeat(&mut self, cursor: Cursor<'unit>) -> Option<NodeId> {
        let span = self.span(cursor)?;
        let cursors = cursor.children();
        let mut parts = LoopParts::default();
        let children = match (cursor.kind(), cursors.as_slice()) {
            (CXCursor_DoStmt, &[body, condition]) => {
                if condition.integer() == Some(0) {
                    // `do … while (0)` is how a macro spells a block.
                    let body = self.all(&[body]);
                    return Some(self.tree.add(Kind::Match, "", span, body));
                }
                (parts.body, parts.condition) = (self.node(body), self.node(condition));
                [parts.body, parts.condition].into_iter().flatten().collect()
            }
            (CXCursor_CXXForRangeStmt, &[.., item, items, body]) => {
                let type_name = items.type_name();
                let items = self.node(items);
                items
                    .into_iter()
                    .for_each(|id| self.tree.entries[id].type_name = type_name.clone());
                let declared = self.variable(item)?;
                let entries = &self.tree.entries;
                let is_binding = |id: &NodeId| matches!(entries[*id].kind, Kind::Binding(_));
                let bindings = entries[declared].children.iter().copied().filter(is_binding);
                let children: Vec<_> = bindings.chain(items).collect();
                let header = entries[declared].span.start..entries[*children.last()?].span.end;
                parts.form = LoopForm::Items;
                parts.init = Some(self.tree.add(Kind::Declare, "", header, children));
                parts.body = self.node(body);
                [parts.init, parts.body].into_iter().flatten().collect()
            }
            (kind, &[ref header @ .., body]) => {
                let mut children = self.all(header);
                if kind == CXCursor_ForStmt {
                    parts = self.clauses(span.start, &children);
                } else {
                    parts.condition = children.first().copied();
                }
                parts.body = self.node(body);
                children.extend(parts.body);
                children
            }
            _ => return None,
        };
        for statement in [parts.body, parts.step].into_iter().flatten() {
            self.tree.entries[statement].discarded = true;
        }
        Some(self.tree.add(Kind::Loop(parts), "", span, children))
    }

    /// libclang leaves out the clauses that are empty, so the semicolons tell which is which.
    fn clauses(&self, start: usize, present: &[NodeId]) -> LoopParts {
        let mut clauses = [None; 3];
        let (mut offset, mut index) = (start, 0);
        for &clause in present {
            let span = &self.tree.entries[clause].span;
            while offset < span.start {
                index += usize::from(self.bytes[offset] == b';');
                offset = skip_trivia(self.bytes, offset + 1);
            }
            clauses[index.min(2)] = Some(clause);
            // A declaration holds its own semicolon.
            offset = span.end.saturating_sub(1).max(offset);
        }
        let is_from_macro = !self.bytes[start..].starts_with(b"for") || index + 1 < present.len();
        let [init, condition, step] = match *present {
            [init, condition, step] => [Some(init), Some(condition), Some(step)],
            _ if is_from_macro => [None; 3],
            _ => clauses,
        };
        LoopParts { form: LoopForm::Clauses, init, condition, step, body: None }
    }
}

/// A compiler barrier, which holds no instruction.
fn is_empty_assembly(statement: Cursor) -> bool {
    statement.spelling_context().is_some_and(|(_, text)| {
        let template = text.iter().position(|&byte| byte == b'"').map_or(&[][..], |at| &text[at..]);
        template.starts_with(b"\"\"") && template.get(skip_trivia(template, 2)) != Some(&b'"')
    })
}
