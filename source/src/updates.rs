//! Statements that change a variable in a way that tasks could do apart and combine afterwards.

use crate::Place;
use crate::tree::{Kind, Node, Shape};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Sum,
    Product,
    Min,
    Max,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Combine(Operator),
    /// Sets a constant.
    Flag,
    /// Records something about the element that has just become the best.
    Witness,
    Append,
    /// Adds to a set.
    Insert,
    /// Gives a value that does not depend on the old one.
    Reset,
}

#[derive(Debug, Clone)]
pub struct Update<'a> {
    pub change: Change,
    pub statement: Node<'a>,
    /// The expressions for the variable that belong to the update.
    pub own: Vec<Node<'a>>,
}

const APPENDING: &[&str] = &[
    "append",
    "emplace_back",
    "emplace_front",
    "extend",
    "extend_from_slice",
    "flush",
    "push",
    "push_back",
    "push_front",
    "push_str",
    "put",
    "send",
    "strcat",
    "strncat",
    "write",
    "write_all",
    "write_fmt",
    "writeln",
];
const RESETTING: &[&str] = &["assign", "clear", "clone_from"];

pub fn operator_named(name: &str) -> Option<Operator> {
    use Operator::*;
    let name = name.trim_start_matches("std::").trim_start_matches("wrapping_");
    // The names of atomic operations are built around the same words.
    let words = name.replace("_and_fetch", "").replace("fetch_and_", "");
    let atomic = words
        .split('_')
        .find(|word| ["add", "sub", "or", "and", "xor", "max", "min"].contains(word))
        .filter(|_| name.contains("fetch"));
    Some(match atomic.unwrap_or(name) {
        "+" | "-" | "add" | "sub" => Sum,
        "*" | "mul" => Product,
        "&" | "and" => BitAnd,
        "|" | "or" => BitOr,
        "^" | "xor" => BitXor,
        "&&" => And,
        "||" => Or,
        "min" | "fmin" | "fminf" | "fminl" => Min,
        "max" | "fmax" | "fmaxf" | "fmaxl" => Max,
        _ => return None,
    })
}

impl<'a> Node<'a> {
    /// The expression inside braces that hold nothing else.
    pub fn unbraced(self) -> Self {
        match self.child(0) {
            Some(only) if self.kind() == Kind::Block && self.children().len() == 1 => {
                only.unbraced()
            }
            _ => self,
        }
    }

    /// The place that a `Cell` or an atomic is read from.
    fn unloaded(self) -> Self {
        self.child(0)
            .filter(|_| {
                self.kind() == Kind::MethodCall
                    && self.name() == "get"
                    && self.children().len() == 1
            })
            .unwrap_or(self)
    }

    /// If this compares `target` with something: that, whether it holds when that is the greater,
    /// and the target's expression. The direction is `None` where a macro hides it.
    fn compares(self, target: Self) -> Option<(Self, Option<bool>, Self)> {
        if (self.kind(), self.name()) == (Kind::Binary, "&&") {
            return self.children().find_map(|part| part.compares(target));
        }
        let (left, right) =
            (self.child(0).filter(|_| self.kind() == Kind::Binary)?, self.child(1)?);
        let left_is_greater = match self.name() {
            ">" | ">=" => Some(true),
            "<" | "<=" => Some(false),
            "?" => None,
            _ => return None,
        };
        match (left.is_same_as(target), right.is_same_as(target)) {
            (false, true) => Some((left, left_is_greater, right)),
            (true, false) => Some((right, left_is_greater.map(|greater| !greater), left)),
            _ => None,
        }
    }

    /// If this is `target` combined with other values: how, and the expressions for `target`.
    pub fn combines(self, target: Self) -> Option<(Operator, Vec<Self>)> {
        let this = self.unbraced();
        if this.kind() == Kind::If {
            let (other, is_greater, compared) = this.child(0)?.compares(target)?;
            let (then, otherwise) = (this.child(1)?.unbraced(), this.child(2)?.unbraced());
            let takes_other = then.is_same_as(other);
            let (kept, taken) = if takes_other { (otherwise, then) } else { (then, otherwise) };
            // A macro's name is all that shows of a comparison in it.
            let named = |name: &str| {
                this.text().to_lowercase().split('(').next().is_some_and(|head| head.contains(name))
            };
            let is_max = match is_greater {
                Some(greater) => greater == takes_other,
                None if named("max") != named("min") => named("max"),
                None => return None,
            };
            let is_choice = kept.is_same_as(target)
                && taken.is_same_as(other)
                && (takes_other || this.child(0)?.name() != "&&");
            return is_choice.then(|| {
                (if is_max { Operator::Max } else { Operator::Min }, vec![compared, kept])
            });
        }
        if (this.kind(), this.name()) == (Kind::Binary, "%") {
            let is_constant = |modulus: Self| {
                let is_per_task = modulus.local().is_some_and(|bound| {
                    bound.enclosing_loops().any(|outer| this.is_within(outer))
                });
                modulus.kind() == Kind::Literal
                    || (modulus.kind() == Kind::Name
                        && !is_per_task
                        && modulus.name().chars().all(|c| !c.is_lowercase()))
            };
            // A remainder keeps the sign of a difference, and does not commute with wrapping around.
            let inner = this.child(0)?;
            let is_narrow =
                ["char", "short"].iter().any(|name| target.entry().type_name.contains(name));
            let is_modular =
                inner.name() != "-" && !inner.name().starts_with("wrapping_") && !is_narrow;
            return inner.combines(target).filter(|(operator, _)| {
                matches!(operator, Operator::Sum | Operator::Product)
                    && is_modular
                    && this.child(1).is_some_and(is_constant)
            });
        }
        let is_operation = matches!(this.kind(), Kind::Binary | Kind::Call | Kind::MethodCall)
            && this.children().len() == 2;
        let operator = operator_named(this.name())
            .filter(|_| is_operation && !this.name().contains("fetch"))?;
        let subtracts = this.name() == "-" || this.name().ends_with("sub");
        this.children().take(if subtracts { 1 } else { 2 }).find_map(|operand| {
            match operand.unloaded() {
                same if same.is_same_as(target) => Some((operator, vec![same])),
                _ => operand.combines(target).filter(|(inner, _)| *inner == operator),
            }
        })
    }

    /// The `if` with no `else` in whose body this assignment stands beside nothing but others.
    pub fn record_keeping(self) -> Option<Self> {
        let body = self.parent().filter(|outer| outer.kind() == Kind::Block).unwrap_or(self);
        let choice = body.parent().filter(|outer| {
            outer.kind() == Kind::If && outer.children().len() == 2 && outer.child(1) == Some(body)
        })?;
        let is_plain = |statement: Self| {
            (statement.kind(), statement.name()) == (Kind::Assign, "")
                && statement.child(0).is_some_and(|target| {
                    target.root().is_some_and(|root| !root.place().is_indexed)
                })
        };
        // What goes on from an earlier record, such as their count, depends on the order.
        let reads_record = |statement: Self| {
            let mut read = statement.child(1).into_iter().flat_map(Self::descendants);
            read.any(|part| {
                body.children()
                    .filter_map(|other| other.child(0))
                    .any(|target| part.is_same_as(target))
            })
        };
        (body == self
            || body.children().all(|statement| is_plain(statement) && !reads_record(statement)))
        .then_some(choice)
    }

    /// If this is `t = e` under `if (e > t)` or the like: the operator, and `t` in the condition.
    fn keeps_best(self) -> Option<(Operator, Self)> {
        let (other, is_greater, compared) =
            self.record_keeping()?.child(0)?.compares(self.child(0)?)?;
        other
            .is_same_as(self.child(1)?)
            .then_some((if is_greater? { Operator::Max } else { Operator::Min }, compared))
    }

    fn is_text(self) -> bool {
        let is_borrowed = self.is_rust()
            && (self.starts_with("\"") || self.kind() == Kind::AddressOf { mutable: false });
        is_borrowed || self.entry().type_name.contains("basic_string")
    }
}

impl<'a> Update<'a> {
    pub fn target(&self) -> Node<'a> {
        self.own[0]
    }

    /// Whether it is an `if` that keeps the best value, which passes over a NaN.
    pub fn is_choice(&self) -> bool {
        self.statement.kind() == Kind::If
    }

    /// Whether it keeps a signed best of unsigned values, among which no start value is neutral.
    pub fn mixes_signs(&self) -> bool {
        let is_unsigned =
            |node: Node| node.type_name().contains("unsigned") && node.resolved().size >= 4;
        let compares = |part: Node<'a>| {
            part.kind() == Kind::Binary
                && part.children().any(|side| self.own.contains(&side))
                && part.children().any(is_unsigned)
        };
        matches!(self.change, Change::Combine(Operator::Min | Operator::Max))
            && !is_unsigned(self.target())
            && self.statement.descendants().any(compares)
    }

    /// The `M` of `sum = (sum + x) % M`.
    pub fn modulus(&self) -> Option<Node<'a>> {
        let is_plain = (self.statement.kind(), self.statement.name()) == (Kind::Assign, "");
        let value = self.statement.child(1).filter(|_| is_plain)?;
        value.child(1).filter(|_| (value.kind(), value.name()) == (Kind::Binary, "%"))
    }
}

/// The operator that `function` defines for a type of the user's.
fn defined_operator(function: Node) -> Option<Operator> {
    let name = match function.name().strip_prefix("operator") {
        _ if function.kind() != Kind::Function => return None,
        Some(symbol) => symbol.trim_end_matches('='),
        None if function.is_rust() && !function.type_name().is_empty() => {
            function.name().trim_start_matches("bit").trim_end_matches("_assign")
        }
        None => return None,
    };
    operator_named(name)
}

/// Whether `function` defines `operator` as more than that operation on the parts of its type.
pub fn redefines(function: Node, operator: Operator) -> bool {
    let is_other = |node: Node| match node.kind() {
        Kind::Binary | Kind::Assign => {
            !node.name().is_empty()
                && operator_named(node.name()) != Some(operator)
                && !node
                    .enclosing_loops()
                    .any(|outer| outer.loop_body().is_some_and(|body| !node.is_within(body)))
        }
        Kind::MethodCall => {
            operator_named(node.name()) != Some(operator)
                && !["iter", "iter_mut", "zip", "len", "size", "clone"].contains(&node.name())
        }
        Kind::Call => {
            !(node.resolved().is_constructor
                || node.name() == "new"
                || node.name().starts_with(char::is_uppercase))
        }
        kind => matches!(kind, Kind::If | Kind::Match | Kind::Unary),
    };
    defined_operator(function) == Some(operator) && function.descendants().any(is_other)
}

impl<'a> Place<'a> {
    /// The update whose target this is.
    pub fn update(&self) -> Option<Update<'a>> {
        self.whole.update(self.is_entry)
    }
}

impl<'a> Node<'a> {
    /// The update whose target this is. `is_entry` says that it is a map's value for a key.
    pub fn update(self, is_entry: bool) -> Option<Update<'a>> {
        let (target, mut statement) = (self, self.parent()?);
        let (name, operands) = (statement.name(), statement.children().len());
        let mut own = vec![target];
        let returns_nothing = statement.is_rust() && APPENDING.contains(&name) && name != "write";
        let is_unused = returns_nothing || statement.is_statement();
        let change = match statement.kind() {
            _ if statement.child(0) != Some(target) || !is_unused => return None,
            Kind::Assign | Kind::MethodCall
                if name.is_empty() || (name == "set" && operands == 2) =>
            {
                let value = statement.child(1)?;
                if let Some((operator, mentions)) = value.combines(target) {
                    own.extend(mentions);
                    self.combination(operator, value)?
                } else if let Some((operator, compared)) = statement.keeps_best() {
                    own.push(compared);
                    statement = statement.record_keeping()?;
                    self.combination(operator, value)?
                } else if statement.record_keeping().is_some_and(|choice| {
                    choice.child(1).is_some_and(|body| {
                        body.children().any(|other| other.keeps_best().is_some())
                    })
                }) {
                    Change::Witness
                } else if value.kind() == Kind::Literal && !is_entry {
                    Change::Flag
                } else if is_entry {
                    Change::Append
                } else {
                    Change::Reset
                }
            }
            Kind::Assign
                if name == "+"
                    && (target.is_text() || statement.child(1).is_some_and(Node::is_text)) =>
            {
                Change::Append
            }
            Kind::Assign => {
                self.combination(operator_named(name)?, statement.child(1).unwrap_or(target))?
            }
            Kind::Call | Kind::MethodCall if name.contains("fetch") && name != "fetch_update" => {
                Change::Combine(operator_named(name)?)
            }
            Kind::Binary
                if name == "<<" && target.shape() != Shape::Integer && !target.is_rust() =>
            {
                Change::Append
            }
            Kind::MethodCall if name == "insert" || name == "emplace" => {
                let is_end = |at: Node| {
                    at.name() == "end" && at.child(0).is_some_and(|of| of.is_same_as(target))
                };
                own.extend(statement.child(1).filter(|&at| is_end(at)).and_then(|at| at.child(0)));
                let is_set = operands == 2
                    && (target.is_rust()
                        || (target.type_name().contains("set<")
                            && statement.child(1).is_some_and(|item| {
                                item.shape() != Shape::Record || item.is_text()
                            })));
                if is_set { Change::Insert } else { Change::Append }
            }
            Kind::MethodCall if self.clears_flags() => return None,
            Kind::MethodCall
                if RESETTING.contains(&name)
                    || (["truncate", "str"].contains(&name)
                        && statement
                            .child(1)
                            .is_some_and(|to| ["0", "\"\""].contains(&to.text().as_str()))) =>
            {
                Change::Reset
            }
            Kind::Call | Kind::MethodCall | Kind::Macro if APPENDING.contains(&name) => {
                Change::Append
            }
            _ => return None,
        };
        Some(Update { change, statement, own })
    }

    /// Whether this is `clear()` on a C++ stream, which keeps its contents.
    pub fn clears_flags(self) -> bool {
        self.parent().is_some_and(|call| call.name() == "clear")
            && self.entry().type_name.contains("stream<")
    }

    fn combination(self, operator: Operator, value: Node) -> Option<Change> {
        // What is stored is then not what was compared.
        let is_rounded = self.shape() == Shape::Float || self.resolved().size < 4;
        let is_narrowed = self.resolved().shares_storage && operator != Operator::Sum
            || matches!(operator, Operator::Min | Operator::Max)
                && is_rounded
                && value.kind() != Kind::If
                && value.resolved().size > self.resolved().size
                && (self.shape() != Shape::Float
                    || self
                        .parent()
                        .and_then(Node::record_keeping)
                        .and_then(|choice| choice.child(1))
                        .is_some_and(|body| {
                            body.kind() == Kind::Block && body.children().len() > 1
                        }));
        let is_truth = self.type_name().to_lowercase().contains("bool")
            && matches!(operator, Operator::Sum | Operator::Product | Operator::BitXor);
        let truncates = (self.shape() == Shape::Integer && value.shape() == Shape::Float)
            || is_narrowed
            || is_truth;
        // The product of matrices depends on their order.
        let is_ordered = operator == Operator::Product && self.shape() == Shape::Record;
        match self.is_text() {
            true => (operator == Operator::Sum
                && value.child(0).is_some_and(|first| {
                    first.root().zip(self.root()).is_some_and(|(a, b)| a.is_same_as(b))
                        || first.is_same_as(self)
                }))
            .then_some(Change::Append),
            false => (!truncates && !is_ordered).then_some(Change::Combine(operator)),
        }
    }
}
