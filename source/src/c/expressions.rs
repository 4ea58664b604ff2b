//! Lowers C and C++ expressions.
//!
//! libclang tells an operator's kind only from version 17, so it is read from the source. One that
//! a macro hides is named `?`.
#![allow(non_upper_case_globals)]

use clang_sys::*;

use super::libclang::Cursor;
use super::{Lowering, skip_trivia};
use crate::tree::{Kind, NodeId, Passing, Resolved, Shape};

/// Longest first, so that the first match is the whole token.
const OPERATORS: &[&str] = &[
    "<<=", ">>=", "++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<", ">>", "<=",
    ">=", "==", "!=", "&&", "||", "+", "-", "*", "/", "%", "&", "|", "^", "<", ">", "=", "!", "~",
];

fn operator_starting(text: &[u8]) -> Option<&'static str> {
    OPERATORS.iter().copied().find(|operator| text.starts_with(operator.as_bytes()))
}

fn operator_ending(text: &[u8]) -> Option<&'static str> {
    let text = text.trim_ascii_end();
    OPERATORS.iter().copied().find(|operator| text.ends_with(operator.as_bytes()))
}

/// The node for `operator` with that many operands, built in or overloaded.
fn operation(operator: &str, operands: usize) -> (Kind, &str) {
    match (operator, operands) {
        ("++" | "--", _) => (Kind::Assign, &operator[1..]),
        ("[]", _) => (Kind::Index, ""),
        ("*" | "->", 1) => (Kind::Deref, ""),
        ("&", 1) => (Kind::AddressOf { mutable: true }, ""),
        (_, 1) => (Kind::Unary, operator),
        ("==" | "!=" | "<=" | ">=", _) => (Kind::Binary, operator),
        _ => operator.strip_suffix('=').map_or((Kind::Binary, operator), |op| (Kind::Assign, op)),
    }
}

/// Looks through the conversions that the compiler adds.
fn written(cursor: Cursor) -> Cursor {
    match cursor.children()[..] {
        [inner] if cursor.kind() == CXCursor_UnexposedExpr => written(inner),
        _ => cursor,
    }
}

/// libclang has no kind of cursor for these.
fn atomic_builtin(cursor: Cursor) -> Option<String> {
    let (_, text) = cursor.spelling_context()?;
    let word = text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').next()?;
    Some(String::from_utf8_lossy(word).into_owned()).filter(|name| name.contains("atomic"))
}

impl<'unit> Lowering<'_, 'unit> {
    pub(super) fn expression(&mut self, cursor: Cursor<'unit>) -> Option<NodeId> {
        if !cursor.is_expression_or_statement() {
            return None;
        }
        if cursor.kind() == CXCursor_LambdaExpr {
            return self.function(cursor, Kind::Closure { moves: false });
        }
        let span = self.span(cursor)?;
        let mut parts = cursor.children();
        parts.retain(|part| part.is_expression_or_statement());
        let (kind, name) = match (cursor.kind(), parts.as_slice()) {
            (CXCursor_UnexposedExpr | CXCursor_UnexposedStmt, &[inner]) => {
                let node = self.node(inner)?;
                self.tree.entries[node].is_converted = true;
                return Some(node);
            }
            (CXCursor_ParenExpr, &[inner]) => {
                let node = self.node(inner)?;
                self.tree.entries[node].span = span;
                return Some(node);
            }
            (CXCursor_UnexposedExpr, _) if let Some(name) = atomic_builtin(cursor) => {
                (Kind::Call, name)
            }
            (CXCursor_CallExpr, _) => return self.call(cursor, &parts),
            (CXCursor_DeclRefExpr, _) => return self.mention(cursor),
            (CXCursor_CXXThisExpr, _) => (Kind::Name, "this".into()),
            (CXCursor_MemberRefExpr, _) => {
                let member = cursor.referenced();
                if member.is_some_and(|member| member.kind() == CXCursor_VarDecl) {
                    return self.mention(cursor);
                }
                let owner = parts.first().and_then(|&owner| self.node(owner));
                let owner = owner.unwrap_or_else(|| self.this(span.start));
                let node = self.tree.add(Kind::Field, self.member_name(cursor), span, vec![owner]);
                member.into_iter().for_each(|member| self.describe_member(node, member));
                return Some(self.typed(node, cursor));
            }
            (CXCursor_IntegerLiteral..=CXCursor_CharacterLiteral, _)
            | (
                CXCursor_CXXBoolLiteralExpr | CXCursor_CXXNullPtrLiteralExpr | CXCursor_UnaryExpr,
                _,
            ) => {
                parts.clear();
                let value = match cursor.kind() {
                    CXCursor_StringLiteral => Some(cursor.name()),
                    _ => cursor.integer().map(|value| value.to_string()),
                };
                (Kind::Literal, value.unwrap_or_default())
            }
            (CXCursor_ArraySubscriptExpr, _) => (Kind::Index, String::new()),
            (CXCursor_UnaryOperator, &[operand]) => {
                let (kind, name) = operation(self.unary_operator(cursor, operand), 1);
                (kind, name.into())
            }
            (CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator, &[left, right]) => {
                let (kind, name) = operation(self.binary_operator(cursor, left, right), 2);
                (kind, name.into())
            }
            (CXCursor_ConditionalOperator, _) => (Kind::If, String::new()),
            (
                CXCursor_CStyleCastExpr
                | CXCursor_CXXStaticCastExpr..=CXCursor_CXXFunctionalCastExpr,
                _,
            ) => (Kind::Cast, cursor.type_name()),
            (CXCursor_InitListExpr, _) => (Kind::Aggregate, String::new()),
            (CXCursor_CompoundLiteralExpr, _) => (Kind::UnnamedStorage, String::new()),
            (CXCursor_CXXThrowExpr, _) => (Kind::Throw, String::new()),
            (CXCursor_CXXNewExpr, _) => (Kind::Call, "new".into()),
            (CXCursor_CXXDeleteExpr, _) => (Kind::Call, "delete".into()),
            (CXCursor_StmtExpr, _) => (Kind::Other, "statement-expression".into()),
            _ => (Kind::Other, String::new()),
        };
        let children = self.all(&parts);
        if kind == Kind::Aggregate && children.len() == parts.len() {
            self.name_members(cursor.fields(), &parts, &children);
        }
        let node = self.tree.add(kind, name, span, children);
        Some(self.typed(node, cursor))
    }

    /// Tells the values in a struct's braces which fields they are for, as long as that is plain.
    fn name_members(
        &mut self,
        fields: Vec<Cursor<'unit>>,
        values: &[Cursor<'unit>],
        nodes: &[NodeId],
    ) {
        let mut next = 0;
        for (value, &node) in values.iter().zip(nodes) {
            let mut designators = value.children();
            designators.retain(|part| part.kind() == CXCursor_MemberRef);
            let at = match designators[..] {
                [] => Some(next),
                [only] => fields.iter().position(|field| field.name() == only.name()),
                _ => None,
            };
            let is_braced = matches!(self.tree.entries[node].shape, Shape::Array | Shape::Record);
            let fits = |at: &usize| {
                fields.get(*at).is_some_and(|field| {
                    is_braced
                        || !matches!(field.shape(), Shape::Array | Shape::Record | Shape::Reference)
                })
            };
            let Some(at) = at.filter(fits) else { return };
            (self.tree.entries[node].resolved.member, next) = (fields[at].name().into(), at + 1);
        }
    }

    /// A `this` that the source does not spell.
    pub(super) fn this(&mut self, at: usize) -> NodeId {
        let node = self.tree.add(Kind::Name, "this", at..at, Vec::new());
        self.tree.entries[node].shape = Shape::Pointer;
        node
    }

    pub(super) fn describe_member(&mut self, field: NodeId, member: Cursor) {
        let resolved = &mut self.tree.entries[field].resolved;
        resolved.is_reference = member.shape() == Shape::Reference;
        resolved.shares_storage = member.is_bit_field()
            || member.owner().is_some_and(|owner| owner.kind() == CXCursor_UnionDecl);
    }

    pub(super) fn typed(&mut self, node: NodeId, cursor: Cursor) -> NodeId {
        let entry = &mut self.tree.entries[node];
        (entry.shape, entry.resolved.size) = (cursor.shape(), cursor.size());
        if entry.kind != Kind::Literal {
            entry.type_name = cursor.type_name();
        }
        // libclang gives a parameter such as `int a[]` the type that it was declared with, also in `a + 1`.
        let is_decayed = || match entry.kind {
            Kind::Name => cursor.referenced().is_some_and(|declaration| {
                declaration.kind() == CXCursor_ParmDecl && declaration.shape() == Shape::Array
            }),
            kind => matches!(kind, Kind::Binary | Kind::Assign | Kind::If),
        };
        if entry.shape == Shape::Array && is_decayed() {
            (entry.shape, entry.type_name) = (Shape::Pointer, decayed(&entry.type_name));
        }
        node
    }

    /// The symbol of a function that the code names, whose body is then wanted too.
    fn callee(&mut self, function: Cursor<'unit>) -> Box<str> {
        self.callees.extend(function.definition().filter(|body| !body.is_in_system_header()));
        function.symbol()
    }

    /// `node`, which the compiler passes through `function` with nothing to show for it.
    fn converted(
        &mut self,
        node: Cursor<'unit>,
        function: Option<Cursor<'unit>>,
    ) -> Option<NodeId> {
        let node = self.node(node)?;
        let function = function.filter(|function| !function.is_in_system_header());
        let symbol = function.map(|function| self.callee(function));
        self.tree.entries[node].resolved.related.extend(symbol);
        Some(node)
    }

    fn mention(&mut self, cursor: Cursor<'unit>) -> Option<NodeId> {
        let (span, name) = (self.span(cursor)?, cursor.name());
        let declaration = cursor.referenced();
        if declaration.is_some_and(|found| found.kind() == CXCursor_EnumConstantDecl) {
            let value = cursor.integer().map_or(name, |value| value.to_string());
            return Some(self.tree.add(Kind::Literal, value, span, Vec::new()));
        }
        let is_constant = declaration.is_some_and(|found| {
            found.has_static_storage() && found.type_name().starts_with("const ")
        });
        let value = (is_constant && cursor.shape() == Shape::Integer).then(|| cursor.integer());
        let place = declaration.map(Cursor::location).filter(|(file, _)| *file == self.file);
        let binding = place.and_then(|(_, at)| self.bindings.get(&(at, name.clone())).copied());
        let node = self.tree.add(Kind::Name, name, span, Vec::new());
        self.tree.entries[node].binding = binding;
        if let Some(declaration) = declaration {
            let is_function = declaration.is_function();
            let symbol = match is_function {
                true => self.callee(declaration),
                false if declaration.has_static_storage() => declaration.symbol(),
                false => Box::default(),
            };
            self.tree.entries[node].resolved = Resolved {
                is_function,
                is_reference: declaration.shape() == Shape::Reference,
                is_thread_local: !symbol.is_empty() && declaration.is_thread_local(),
                is_library: !symbol.is_empty() && declaration.is_in_system_header(),
                symbol,
                value: value.flatten(),
                ..Resolved::default()
            };
        }
        Some(self.typed(node, cursor))
    }

    /// In a template, libclang does not resolve a name that depends on a parameter.
    fn member_name(&self, cursor: Cursor<'unit>) -> String {
        let resolved = cursor.name();
        if !resolved.is_empty() {
            return resolved;
        }
        let text = String::from_utf8_lossy(&self.bytes[self.span(cursor).unwrap_or_default()]);
        let name = text.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next();
        name.unwrap_or_default().to_owned()
    }

    fn call(&mut self, cursor: Cursor<'unit>, parts: &[Cursor<'unit>]) -> Option<NodeId> {
        let span = self.span(cursor)?;
        let declaration = cursor.referenced();
        let callee = parts.first().copied().map(written);
        let (mut name, mut children) = (cursor.name(), Vec::new());
        let is_callee = |part: &Cursor| {
            written(*part).kind() == CXCursor_DeclRefExpr && written(*part).name() == name
        };
        let is_operator = name.starts_with("operator") && parts.iter().any(is_callee);
        let is_constructor = declaration.is_some_and(|found| found.kind() == CXCursor_Constructor);
        let is_indirect = declaration.is_some_and(|found| {
            [CXCursor_VarDecl, CXCursor_ParmDecl, CXCursor_FieldDecl].contains(&found.kind())
        });
        let declaration = declaration.filter(|found| found.is_function());
        let (kind, operands) = match callee {
            // A copy or a conversion that the source does not spell.
            Some(only)
                if is_constructor && parts.len() == 1 && self.span(only) == Some(span.clone()) =>
            {
                return self.converted(parts[0], declaration);
            }
            Some(method)
                if !is_constructor
                    && !is_operator
                    && method.kind() == CXCursor_MemberRefExpr
                    && !is_indirect =>
            {
                let receiver =
                    method.children().into_iter().find(|part| part.is_expression_or_statement());
                name = self.member_name(method);
                if receiver.is_none() {
                    children.push(self.this(span.start));
                }
                (Kind::MethodCall, receiver.into_iter().chain(parts[1..].iter().copied()).collect())
            }
            Some(_) if is_operator => {
                let operands: Vec<_> =
                    parts.iter().copied().filter(|part| !is_callee(part)).collect();
                let (kind, operator) = match &name["operator".len()..] {
                    "()" => (Kind::MethodCall, "()"),
                    operator => operation(operator, operands.len()),
                };
                name = operator.to_owned();
                (kind, operands)
            }
            Some(function)
                if !is_constructor && !is_indirect && function.kind() == CXCursor_DeclRefExpr =>
            {
                name = self.member_name(function);
                let is_standard =
                    |found: Cursor| found.is_in_system_header() && found.is_specialisation();
                if name.ends_with("alloca") {
                    (Kind::UnnamedStorage, parts[1..].to_vec())
                } else {
                    if self.bytes[span.clone()].starts_with(b"std::")
                        || declaration.is_some_and(is_standard)
                    {
                        name.insert_str(0, "std::");
                    }
                    (Kind::Call, parts[1..].to_vec())
                }
            }
            _ => {
                if !is_constructor {
                    name.clear();
                }
                (Kind::Call, parts.to_vec())
            }
        };
        children.extend(self.all(&operands));
        let node = self.tree.add(kind, name, span, children.clone());
        if let Some(function) = declaration {
            let has_receiver =
                kind == Kind::MethodCall || (function.is_method() && !is_constructor);
            for (index, &argument) in children.iter().enumerate() {
                self.tree.entries[argument].resolved.passing =
                    match index.checked_sub(has_receiver.into()) {
                        Some(parameter) => function.passing(parameter),
                        None if function.is_constant_method() => Passing::Constant,
                        None => Passing::MutableReference,
                    };
            }
            self.tree.entries[node].resolved = Resolved {
                symbol: self.callee(function),
                has_receiver,
                is_constructor,
                is_virtual: cursor.is_virtual_call(),
                is_reference: function.returns_reference(),
                is_library: function.is_in_system_header(),
                ..Resolved::default()
            };
        }
        Some(self.typed(node, cursor))
    }

    fn unary_operator(&self, whole: Cursor<'unit>, operand: Cursor<'unit>) -> &'static str {
        let prefix = whole.spelling_context().and_then(|(_, text)| operator_starting(text));
        let first_token = |cursor: Cursor| cursor.spelling_context().map(|(_, text)| text.as_ptr());
        if first_token(whole) != first_token(operand) {
            return prefix.unwrap_or("?");
        }
        let text = &self.bytes[self.span(whole).unwrap_or_default()];
        if text.ends_with(b"--") { "--" } else { "++" }
    }

    fn binary_operator(
        &self,
        whole: Cursor<'unit>,
        left: Cursor<'unit>,
        right: Cursor<'unit>,
    ) -> &'static str {
        if let (Some(before), Some(after)) = (self.span(left), self.span(right)) {
            let at = skip_trivia(self.bytes, before.end);
            let between = self.bytes.get(at..after.start).unwrap_or_default();
            if let Some(operator) = operator_starting(between) {
                return operator;
            }
            // A comma also separates a macro's arguments, but those seldom assign.
            let assigns = self.bytes[before].iter().any(|byte| b"=+-".contains(byte));
            if between.starts_with(b",")
                && assigns
                && !is_place(left)
                && left.kind() != CXCursor_ParenExpr
            {
                return ",";
            }
        }
        let in_macro = right.spelling_context().and_then(|(before, _)| operator_ending(before));
        in_macro.unwrap_or(match whole.kind() {
            CXCursor_CompoundAssignOperator => "?=",
            _ if is_place(left) => "=",
            _ => "?",
        })
    }
}

/// An operand that is read stands under a conversion, so a bare place is being assigned to.
fn is_place(operand: Cursor) -> bool {
    match operand.kind() {
        CXCursor_ParenExpr => operand.children().into_iter().any(is_place),
        CXCursor_DeclRefExpr => {
            operand.referenced().is_none_or(|found| found.kind() != CXCursor_EnumConstantDecl)
        }
        CXCursor_MemberRefExpr | CXCursor_ArraySubscriptExpr => true,
        CXCursor_UnaryOperator => {
            operand.spelling_context().is_some_and(|(_, text)| text.starts_with(b"*"))
        }
        _ => false,
    }
}

/// The pointer that an array becomes: `int (*)[4]` for `int[3][4]`.
fn decayed(array: &str) -> String {
    let (element, rest) = array.split_once('[').unwrap_or((array, "]"));
    match rest.find("][").map(|end| &rest[end + 1..]) {
        Some(inner) => format!("{} (*){inner}", element.trim_end()),
        None => format!("{} *", element.trim_end()),
    }
}
