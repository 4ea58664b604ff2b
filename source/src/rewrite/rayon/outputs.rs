//! Divides a slice among the tasks, an element or a row to each.

use advisor_results::advise::Obstacle;

use super::super::variables::{Use, Variable};
use super::Pipeline;
use super::subscripts::{Sum, definition};
use crate::meaning::calls::definitions;
use crate::tree::{Kind, Node, Storage};

/// One subscript of the slice.
struct Access<'a> {
    /// The whole `slice[…]`.
    node: Node<'a>,
    start: Sum,
    /// Of a range; the inner `None` is an open end.
    end: Option<Option<Sum>>,
    is_write: bool,
}

impl<'a> Pipeline<'_, 'a> {
    /// `sums[i].step()` may change its element, though its value is used.
    pub(super) fn is_changed_by_method(&self, variable: &Variable<'a>) -> bool {
        let is_mutable = |binding: Node| {
            binding.kind() == Kind::Binding(Storage::Local { mutable: true })
                || binding.parent().is_some_and(|declare| declare.text().contains(": &mut"))
        };
        let takes_mut_self = |call: Node| {
            definitions(call).iter().any(|function| {
                function.text().split('{').next().is_some_and(|head| head.contains("&mut self"))
            })
        };
        variable.mention().local().is_some_and(is_mutable)
            && variable
                .uses
                .iter()
                .any(|used| used.place.is_indexed && used.method().is_some_and(takes_mut_self))
    }

    fn access(&self, used: &Use<'a>) -> Option<Access<'a>> {
        let node = used
            .base
            .parent()
            .filter(|outer| outer.kind() == Kind::Index && outer.child(0) == Some(used.base))?;
        let (index, sum) = (node.child(1)?, |value| Sum::of(value, self.task, false));
        let (start, end) = match (index.kind(), index.name()) {
            (Kind::Range, "..") if !index.starts_with("..") => (
                sum(index.child(0)?)?,
                Some(index.child(1).map(sum).map_or(Some(None), |end| end.map(Some))?),
            ),
            (Kind::Range, _) => return None,
            _ => (sum(index)?, None),
        };
        Some(Access { node, start, end, is_write: used.is_changed() })
    }

    /// The first value of the counter, if it goes up by one.
    fn first_count(&self) -> Option<Sum> {
        self.task.counter?;
        match (self.items.kind(), self.items.name()) {
            (Kind::Range, _) if self.items.children().len() == 2 => {
                let is_cast = self.task.body.descendants().any(|node| {
                    node.kind() == Kind::Cast
                        && node.name() == "usize"
                        && node.descendants().any(|part| self.task.is_counter(part))
                });
                Sum::of(self.items.child(0)?, self.task, is_cast)
            }
            (_, "enumerate") => Some(Sum::default()),
            _ => None,
        }
    }

    /// Whether a store is under `if i < m`, so that the slice may be shorter than the loop, which
    /// `zip` would then cut short.
    fn may_be_past_end(&self, store: Node<'a>) -> bool {
        let is_bound = |test: Node<'a>| {
            let (count, bound) = match test.name() {
                "<" | "<=" => (test.child(0), test.child(1)),
                ">" | ">=" => (test.child(1), test.child(0)),
                _ => return false,
            };
            count.is_some_and(|count| self.task.is_counter(count))
                && bound.is_some_and(|bound| !self.task.is_in_header(bound))
        };
        let around = store.ancestors().take_while(|&outer| outer != self.task.node);
        let tests =
            around.filter(|outer| outer.kind() == Kind::If).filter_map(|choice| choice.child(0));
        tests.flat_map(Node::descendants).any(is_bound)
    }

    pub(super) fn divide(&mut self, variable: &Variable<'a>) -> Result<(), Obstacle> {
        self.try_divide(variable)
            .ok_or_else(|| Obstacle::Subscript { variable: variable.name.clone() })
    }

    fn try_divide(&mut self, variable: &Variable<'a>) -> Option<()> {
        let accesses: Vec<_> = variable.uses.iter().map(|used| self.access(used)).collect();
        let has_writes = variable.uses.iter().any(Use::is_changed);
        let writes = variable.uses.iter().zip(&accesses).filter(|(used, _)| {
            used.is_changed() || (!has_writes && used.method().is_some() && !used.is_sizing())
        });
        let writes: Vec<_> = writes.map(|(_, access)| access.as_ref()).collect::<Option<_>>()?;
        let stride = writes.first()?.start.stride();
        let is_element = stride.text() == "1";
        let is_common = |term: &_| writes.iter().all(|write| write.start.0.contains(term));
        let offset = writes[0].start.filtered(|term| {
            !term.has_counter
                && !term.varies
                && (is_element || !term.is_literal())
                && is_common(term)
        });
        let column = |sum: &Sum| sum.filtered(|term| !term.has_counter).plus(&offset.negated());
        let is_own = |access: &Access| {
            let column = column(&access.start);
            let is_next_row =
                column.contains(&stride) && column.0.iter().all(|term| !term.is_negative);
            let is_in_row = if is_element {
                column.0.is_empty() && access.end.is_none()
            } else {
                !is_next_row && !column.contains(&stride.negated())
            };
            access.start.stride() == stride
                && is_in_row
                && access.end.iter().flatten().all(|end| end.stride() == stride)
        };
        if stride.0.is_empty()
            || stride.0.iter().any(|term| term.varies)
            || stride.0.iter().all(|term| term.is_negative)
            || !writes.iter().copied().all(is_own)
            || writes.iter().any(|write| self.may_be_past_end(write.node))
        {
            return None;
        }
        let start = self.first_count()?.times(&stride)?.plus(&offset);
        let slice = variable.base().text()
            + &if start.0.is_empty() { String::new() } else { format!("[{}..]", start.text()) };
        let counter = self.task.counter?.name();
        let name = self.fresh(&if is_element {
            format!("{}_{counter}", variable.stem())
        } else {
            format!("{}_row", variable.stem())
        });
        let chunks = if is_element {
            format!("{slice}.par_iter_mut()")
        } else {
            format!("{slice}.par_chunks_mut({})", stride.text())
        };
        self.zipped.push((chunks, name.clone()));
        self.indexes |= !self
            .task
            .body
            .descendants()
            .any(|node| node.kind() == Kind::Cast && node.name() == "usize");

        let mut others = Vec::new();
        for (used, access) in variable.uses.iter().zip(&accesses) {
            match access {
                Some(access) if is_own(access) => {
                    let is_receiver = access.node.parent().is_some_and(|outer| {
                        matches!(outer.kind(), Kind::Field | Kind::Index | Kind::MethodCall)
                            && outer.child(0) == Some(access.node)
                    });
                    let from = column(&access.start).text();
                    let text = match access.end.as_ref().map(|end| end.as_ref().map(column)) {
                        _ if is_element => format!("{}{name}", if is_receiver { "" } else { "*" }),
                        None => format!("{name}[{from}]"),
                        Some(end) => {
                            let to = end
                                .filter(|end| *end != stride)
                                .map(|end| end.text())
                                .unwrap_or_default();
                            format!("{name}[{}..{to}]", if from == "0" { "" } else { &from })
                        }
                    };
                    self.splices.replace(access.node.span(), text);
                    self.drop_unused_definitions(access.node.child(1)?);
                }
                Some(access) if access.is_write => return None,
                _ if used.is_sizing() && used.method()?.name() == "len" => {
                    self.hoist_length(variable, used.method()?)
                }
                _ => others.push((used, access.as_ref())),
            }
        }
        self.snapshot(variable, &others, &stride)
    }

    /// Removes the `let`s that only went into subscripts that are now replaced.
    fn drop_unused_definitions(&mut self, index: Node<'a>) {
        for mention in index.descendants() {
            let Some((value, declare)) =
                definition(mention, self.task).zip(mention.local().and_then(Node::parent))
            else {
                continue;
            };
            let is_used = self
                .task
                .body
                .descendants()
                .any(|other| other.is_same_variable(mention) && !self.splices.covers(other));
            if !is_used && !self.splices.mentions(mention.name()) && !self.splices.covers(declare) {
                self.splices.remove(declare);
                self.drop_unused_definitions(value);
            }
        }
    }

    fn hoist_length(&mut self, variable: &Variable<'a>, call: Node<'a>) {
        let value = format!(" = {};", call.text());
        let known = self
            .before
            .iter()
            .find_map(|line| line.strip_suffix(&value)?.strip_prefix("let "))
            .map(str::to_owned);
        let name = known.unwrap_or_else(|| {
            let name = self.fresh(&format!("{}_len", variable.stem()));
            self.before.push(format!("let {name}{value}"));
            name
        });
        self.splices.replace(call.span(), name);
    }

    /// Reads of other tasks' elements see the values from before the loop, so a copy serves them.
    fn snapshot(
        &mut self,
        variable: &Variable<'a>,
        reads: &[(&Use<'a>, Option<&Access<'a>>)],
        stride: &Sum,
    ) -> Option<()> {
        let Some((first, _)) = reads.first() else { return Some(()) };
        let (name, base) = (self.fresh(&format!("{}_before", variable.stem())), first.base.text());
        let accesses: Option<Vec<_>> = reads
            .iter()
            .map(|(_, access)| {
                access.filter(|access| access.end.is_none() && access.start.stride().0.is_empty())
            })
            .collect();
        // Often they are all in one row, such as the pivot's.
        if let Some(accesses) = accesses {
            let is_row = |term: &super::subscripts::Term| matches!(&stride.0[..], [only] if term.factors.len() == only.factors.len() + 1 && only.factors.iter().all(|factor| term.factors.contains(factor)));
            let row = accesses[0]
                .start
                .filtered(|term| !term.varies && (stride.text() == "1" || is_row(term)));
            if stride.text() == "1" && accesses.iter().all(|access| access.start == row) {
                self.before.push(format!("let {name} = {}.clone();", accesses[0].node.text()));
                accesses.iter().for_each(|access| self.splices.replace(access.node.span(), &name));
                return Some(());
            }
            if stride.text() != "1"
                && row.0.len() == 1
                && accesses.iter().all(|access| access.start.contains(&row))
            {
                self.before.push(format!(
                    "let {name} = {base}[{}..][..{}].to_vec();",
                    row.text(),
                    stride.text()
                ));
                let column = |access: &Access| access.start.clone().plus(&row.negated()).text();
                accesses.iter().for_each(|access| {
                    self.splices.replace(access.node.span(), format!("{name}[{}]", column(access)))
                });
                return Some(());
            }
        }
        self.before.push(format!("let {name} = {base}.to_vec();"));
        for (used, _) in reads {
            let is_passed = used.base.parent().is_some_and(|call| {
                call.kind() == Kind::Call
                    || (call.kind() == Kind::MethodCall && call.child(0) != Some(used.base))
            });
            self.splices
                .replace(used.base.span(), format!("{}{name}", if is_passed { "&" } else { "" }));
        }
        Some(())
    }
}
