//! Lowers C and C++ expressions.
//!
//! libclang tells an operator's kind only from version 17, so it is read from the source. One that
//! a macro hides is named `?`.
#![allow(non_upper_case_globals)]

use clang_sys::*;

use super::libclang::Cursor;
use super::{Lowering, skip_trivia};
use crate::tree::{Kind, NodeId, Shape};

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

impl Lowering<'_> {
    pub(super) fn expression(&mut self, cursor: Cursor) -> Option<NodeId> {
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
            (CXCursor_MemberRefExpr, []) => {
                let this = self.tree.add(Kind::Name, "this", span.clone(), Vec::new());
                let node = self.tree.add(Kind::Field, self.member_name(cursor), span, vec![this]);
                return Some(self.typed(node, cursor));
            }
            (CXCursor_MemberRefExpr, _) => (Kind::Field, self.member_name(cursor)),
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
        let node = self.tree.add(kind, name, span, children);
        Some(self.typed(node, cursor))
    }

    fn typed(&mut self, node: NodeId, cursor: Cursor) -> NodeId {
        let entry = &mut self.tree.entries[node];
        entry.shape = cursor.shape();
        if matches!(entry.kind, Kind::Name | Kind::Field | Kind::Index | Kind::Deref)
            || (entry.kind == Kind::Call && matches!(entry.shape, Shape::Integer | Shape::Float))
        {
            entry.type_name = cursor.type_name();
        }
        node
    }

    fn mention(&mut self, cursor: Cursor) -> Option<NodeId> {
        let (span, name) = (self.span(cursor)?, cursor.name());
        let declaration = cursor.referenced();
        if declaration.is_some_and(|found| found.kind() == CXCursor_EnumConstantDecl) {
            let value = cursor.integer().map_or(name, |value| value.to_string());
            return Some(self.tree.add(Kind::Literal, value, span, Vec::new()));
        }
        let place = declaration.map(Cursor::location).filter(|(file, _)| *file == self.file);
        let binding = place.and_then(|(_, at)| self.bindings.get(&(at, name.clone())).copied());
        let node = self.tree.add(Kind::Name, name, span, Vec::new());
        self.tree.entries[node].binding = binding;
        Some(self.typed(node, cursor))
    }

    /// In a template, libclang does not resolve a name that depends on a parameter.
    fn member_name(&self, cursor: Cursor) -> String {
        let resolved = cursor.name();
        if !resolved.is_empty() {
            return resolved;
        }
        let text = String::from_utf8_lossy(&self.bytes[self.span(cursor).unwrap_or_default()]);
        let name = text.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next();
        name.unwrap_or_default().to_owned()
    }

    fn call(&mut self, cursor: Cursor, parts: &[Cursor]) -> Option<NodeId> {
        let span = self.span(cursor)?;
        let declaration = cursor.referenced();
        let callee = parts.first().copied().map(written);
        let (mut name, mut children) = (cursor.name(), Vec::new());
        let is_callee = |part: &Cursor| {
            written(*part).kind() == CXCursor_DeclRefExpr && written(*part).name() == name
        };
        let is_operator = name.starts_with("operator") && parts.iter().any(is_callee);
        let is_constructor = declaration.is_some_and(|found| found.kind() == CXCursor_Constructor);
        let (kind, operands) = match callee {
            // A copy or a conversion that the source does not spell.
            Some(only)
                if is_constructor && parts.len() == 1 && self.span(only) == Some(span.clone()) =>
            {
                return self.node(only);
            }
            Some(method)
                if !is_constructor && !is_operator && method.kind() == CXCursor_MemberRefExpr =>
            {
                let receiver =
                    method.children().into_iter().find(|part| part.is_expression_or_statement());
                name = self.member_name(method);
                if let Some(converted) = receiver.filter(|_| name.starts_with("operator ")) {
                    return self.node(converted);
                }
                if receiver.is_none() {
                    children.push(self.tree.add(
                        Kind::Name,
                        "this",
                        span.start..span.start,
                        Vec::new(),
                    ));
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
            Some(function) if !is_constructor && function.kind() == CXCursor_DeclRefExpr => {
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
            _ => (Kind::Call, parts.to_vec()),
        };
        children.extend(self.all(&operands));
        let node = self.tree.add(kind, name, span, children);
        Some(self.typed(node, cursor))
    }

    fn unary_operator(&self, whole: Cursor, operand: Cursor) -> &'static str {
        let prefix = whole.spelling_context().and_then(|(_, text)| operator_starting(text));
        let first_token = |cursor: Cursor| cursor.spelling_context().map(|(_, text)| text.as_ptr());
        if first_token(whole) != first_token(operand) {
            return prefix.unwrap_or("?");
        }
        let text = &self.bytes[self.span(whole).unwrap_or_default()];
        if text.ends_with(b"--") { "--" } else { "++" }
    }

    fn binary_operator(&self, whole: Cursor, left: Cursor, right: Cursor) -> &'static str {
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
