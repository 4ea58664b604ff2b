//! Lowers Rust's expressions.

use syn::spanned::Spanned;
use syn::{BinOp, Expr, UnOp};

use super::Lowering;
use crate::tree::{Kind, LoopForm, LoopParts, NodeId};

/// A node without its span: kind, name and children.
type Lowered = (Kind, String, Vec<NodeId>);

fn last_segment(path: &syn::Path) -> String {
    path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

fn label_name(label: Option<&syn::Lifetime>) -> String {
    label.map(ToString::to_string).unwrap_or_default()
}

impl Lowering {
    pub(super) fn expression(&mut self, expression: &Expr) -> NodeId {
        let unnamed = |kind, children| (kind, String::new(), children);
        let (kind, name, children) = match expression {
            Expr::Group(group) => return self.expression(&group.expr),
            Expr::Paren(paren) => {
                // The parentheses belong to the node, so that an edit around it stays balanced.
                let inner = self.expression(&paren.expr);
                if !matches!(self.tree.entries[inner].kind, Kind::Loop(_) | Kind::Macro) {
                    self.tree.entries[inner].span = self.range(paren.paren_token.span.join());
                }
                return inner;
            }
            Expr::Macro(call) => return self.macro_call(&call.mac),
            Expr::Path(path) => {
                let node = self.mention(last_segment(&path.path), path.span());
                let before = path.path.segments.iter().rev().skip(1).rev();
                let before: Vec<_> = before.map(|segment| segment.ident.to_string()).collect();
                if !before.is_empty() {
                    let entry = &mut self.tree.entries[node];
                    (entry.binding, entry.resolved.symbol) = (None, before.join("::").into());
                }
                return node;
            }
            Expr::Block(block) => {
                let node = self.block(&block.block);
                self.tree.entries[node].name = label_name(block.label.as_ref().map(|l| &l.name));
                return node;
            }
            Expr::Unsafe(block) => (Kind::Block, "unsafe".into(), vec![self.block(&block.block)]),
            Expr::Let(test) => {
                let value = self.expression(&test.expr);
                return self.declare(&test.pat, Some(value), test.span());
            }
            Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) => {
                return self.scoped(|this| this.repeat(expression));
            }
            Expr::Async(block) => {
                let kind = Kind::Closure { moves: block.capture.is_some() };
                (kind, "async".into(), vec![self.block(&block.block)])
            }
            Expr::Closure(closure) => self.scoped(|this| {
                let parameters = closure.inputs.iter();
                let mut children: Vec<_> =
                    parameters.map(|input| this.declare(input, None, input.span())).collect();
                children.push(this.expression(&closure.body));
                unnamed(Kind::Closure { moves: closure.capture.is_some() }, children)
            }),
            Expr::If(choice) => {
                let mut children = self.scoped(|this| {
                    vec![this.expression(&choice.cond), this.block(&choice.then_branch)]
                });
                children.extend(choice.else_branch.iter().map(|(_, other)| self.expression(other)));
                unnamed(Kind::If, children)
            }
            Expr::Match(choice) => {
                let mut children = vec![self.expression(&choice.expr)];
                children.extend(choice.arms.iter().map(|arm| self.scoped(|this| this.arm(arm))));
                unnamed(Kind::Match, children)
            }
            Expr::Call(call) => {
                let callee = self.expression(&call.func);
                let entry = &self.tree.entries[callee];
                let is_function = entry.kind == Kind::Name && entry.binding.is_none();
                let (name, resolved) = (entry.name.clone(), entry.resolved.clone());
                let mut children = if is_function { Vec::new() } else { vec![callee] };
                children.extend(self.all(&call.args));
                let node = self.tree.add(Kind::Call, name, self.range(expression.span()), children);
                self.tree.entries[node].resolved = resolved;
                self.tree.entries[node].resolved.is_function = is_function;
                self.tree.entries[callee].resolved.is_function = is_function;
                return node;
            }
            Expr::MethodCall(call) => {
                let children = self.all([&*call.receiver].into_iter().chain(&call.args));
                (Kind::MethodCall, call.method.to_string(), children)
            }
            Expr::Break(exit) => {
                (Kind::Break, label_name(exit.label.as_ref()), self.all(exit.expr.as_deref()))
            }
            Expr::Continue(skip) => (Kind::Continue, label_name(skip.label.as_ref()), Vec::new()),
            Expr::Return(exit) => unnamed(Kind::Return, self.all(exit.expr.as_deref())),
            Expr::Try(attempt) => unnamed(Kind::Try, self.all([&*attempt.expr])),
            other => self.operation(other),
        };
        let node = self.tree.add(kind, name, self.range(expression.span()), children);
        match expression {
            Expr::Struct(value) => {
                self.tree.entries[node].type_name = last_segment(&value.path);
                for (field, part) in
                    value.fields.iter().zip(self.tree.entries[node].children.clone())
                {
                    self.tree.entries[part].resolved.member =
                        super::source_text(&field.member).into();
                }
            }
            Expr::Repeat(array) => {
                self.tree.entries[node].type_name = super::source_text(&array.len)
            }
            _ => {}
        }
        node
    }

    /// Expressions that bind nothing and do not change the flow of control.
    fn operation(&mut self, expression: &Expr) -> Lowered {
        let (kind, name, operands): (_, String, Vec<&Expr>) = match expression {
            Expr::Lit(literal) => {
                let value = match &literal.lit {
                    syn::Lit::Int(number) if !number.suffix().starts_with('f') => {
                        number.base10_digits().to_owned()
                    }
                    syn::Lit::Bool(truth) => u8::from(truth.value).to_string(),
                    _ => String::new(),
                };
                (Kind::Literal, value, Vec::new())
            }
            Expr::Assign(assign) => {
                (Kind::Assign, String::new(), vec![&assign.left, &assign.right])
            }
            Expr::Binary(binary) => {
                let operator = binary.op.span().source_text().unwrap_or_default();
                let compares =
                    matches!(binary.op, BinOp::Eq(_) | BinOp::Ne(_) | BinOp::Le(_) | BinOp::Ge(_));
                let operands = vec![&*binary.left, &binary.right];
                match operator.strip_suffix('=').filter(|_| !compares) {
                    Some(applied) => (Kind::Assign, applied.into(), operands),
                    None => (Kind::Binary, operator, operands),
                }
            }
            Expr::Unary(unary) => match unary.op {
                UnOp::Deref(_) => (Kind::Deref, String::new(), vec![&unary.expr]),
                UnOp::Neg(_) => (Kind::Unary, "-".into(), vec![&unary.expr]),
                _ => (Kind::Unary, "!".into(), vec![&unary.expr]),
            },
            Expr::Field(field) => {
                let name = field.member.span().source_text().unwrap_or_default();
                (Kind::Field, name, vec![&field.base])
            }
            Expr::Index(index) => (Kind::Index, String::new(), vec![&index.expr, &index.index]),
            Expr::Reference(borrow) => {
                let mutable = borrow.mutability.is_some();
                (Kind::AddressOf { mutable }, String::new(), vec![&borrow.expr])
            }
            Expr::RawAddr(raw) => {
                (Kind::AddressOf { mutable: true }, String::new(), vec![&raw.expr])
            }
            Expr::Cast(cast) => {
                (Kind::Cast, cast.ty.span().source_text().unwrap_or_default(), vec![&cast.expr])
            }
            Expr::Range(range) => {
                let ends = [&range.start, &range.end].into_iter().filter_map(Option::as_deref);
                (Kind::Range, range.limits.span().source_text().unwrap_or_default(), ends.collect())
            }
            Expr::Array(array) => (Kind::Aggregate, "array".into(), array.elems.iter().collect()),
            Expr::Repeat(array) => (Kind::Aggregate, "array".into(), vec![&array.expr]),
            Expr::Tuple(tuple) => (Kind::Aggregate, "tuple".into(), tuple.elems.iter().collect()),
            Expr::Struct(value) => {
                let fields = value.fields.iter().map(|field| &field.expr);
                (Kind::Aggregate, "struct".into(), fields.chain(value.rest.as_deref()).collect())
            }
            Expr::Await(wait) => (Kind::Other, "await".into(), vec![&wait.base]),
            _ => (Kind::Other, String::new(), Vec::new()),
        };
        (kind, name, self.all(operands))
    }

    pub(super) fn all<'e>(&mut self, list: impl IntoIterator<Item = &'e Expr>) -> Vec<NodeId> {
        list.into_iter().map(|expression| self.expression(expression)).collect()
    }

    fn arm(&mut self, arm: &syn::Arm) -> NodeId {
        let (pattern, guard) = match &arm.pat {
            syn::Pat::Guard(guarded) => (&*guarded.pat, Some(&*guarded.guard)),
            pattern => (pattern, None),
        };
        let declare = self.declare(pattern, None, pattern.span());
        let mut children = vec![declare];
        children.extend(self.all(guard));
        let body = self.expression(&arm.body);
        children.push(body);
        self.tree.add(Kind::Arm, "", self.span_of(declare).start..self.span_of(body).end, children)
    }

    fn repeat(&mut self, expression: &Expr) -> NodeId {
        let mut parts = LoopParts::default();
        let (label, keyword, body) = match expression {
            Expr::ForLoop(each) => {
                let items = self.expression(&each.expr);
                let declare = self.declare(&each.pat, Some(items), each.pat.span());
                self.tree.entries[declare].span.end = self.span_of(items).end;
                (parts.form, parts.init) = (LoopForm::Items, Some(declare));
                (&each.label, each.for_token.span, &each.body)
            }
            Expr::While(repeat) => {
                parts.condition = Some(self.expression(&repeat.cond));
                (&repeat.label, repeat.while_token.span, &repeat.body)
            }
            Expr::Loop(repeat) => {
                parts.form = LoopForm::Endless;
                (&repeat.label, repeat.loop_token.span, &repeat.body)
            }
            _ => unreachable!("called with loops only"),
        };
        let body = self.block(body);
        parts.body = Some(body);
        let label = label.as_ref().map(|label| &label.name);
        let start = self.range(label.map_or(keyword, |label| label.apostrophe)).start;
        let children = [parts.init, parts.condition, parts.body].into_iter().flatten().collect();
        self.tree.add(Kind::Loop(parts), label_name(label), start..self.span_of(body).end, children)
    }
}
