//! Divides a slice among the tasks, an element or a row to each.
//!
//! `zip` stops at the shorter side, so each form here gives exactly one part for each iteration, and
//! panics where the serial loop would.

use advisor_plan::{Column, Rows};
use advisor_source::tree::{Kind, Node, Storage};

use super::Pipeline;
use super::items::receiver;
use crate::variables::{Use, Variable};

/// The whole `slice[…]`.
fn subscripted<'a>(used: &Use<'a>) -> Option<Node<'a>> {
    used.base
        .parent()
        .filter(|outer| outer.kind() == Kind::Index && outer.child(0) == Some(used.base))
}

impl<'t, 'a> Pipeline<'t, 'a> {
    /// The number of iterations. Rayon cannot count an inclusive range of `usize`.
    fn count(&self) -> Option<String> {
        let items = self.items;
        let is_repeatable = items.descendants().all(|part| {
            part.kind() != Kind::Call && part.kind() != Kind::Macro && !part.is_callable()
        });
        let is_fed_evenly = self.fed().is_none_or(|stages| {
            !stages.streams
                && self.task.node.skips().is_empty()
                && self.task.node.exits().is_empty()
        });
        match (items.kind(), items.child(0), items.child(1)) {
            _ if let Some(range) = self.counted_range() => Some(format!("{range}.len()")),
            _ if !is_repeatable || self.guess.gathers || !is_fed_evenly => None,
            (Kind::Range, Some(start), Some(end)) => Some(format!(
                "({}..{}{}).len()",
                start.text(),
                end.text(),
                if items.name() == "..=" { " + 1" } else { "" }
            )),
            (Kind::MethodCall, ..) => Some(format!("{}.len()", receiver(items))),
            _ => None,
        }
    }

    /// One element for each iteration, if a shorter slice would make the serial loop panic too. A check may go before it.
    fn exact_elements(
        &self,
        variable: &Variable<'t, 'a>,
        rows: &Rows<'a>,
    ) -> Option<(String, Option<String>)> {
        let is_own = |used: &&Use<'a>| {
            rows.columns
                .iter()
                .any(|(mention, column)| *mention == used.place.mention && column.is_some())
        };
        let is_certain = |used: &Use<'a>| {
            !used.base.is_conditional_in(self.task.body)
                && self
                    .task
                    .skips()
                    .iter()
                    .chain(&self.task.node.exits())
                    .all(|skip| skip.start() > used.base.start())
        };
        let (base, count) = (variable.base().text(), self.count().filter(|_| rows.width == "1")?);
        let is_cast = variable
            .uses
            .iter()
            .filter_map(subscripted)
            .any(|element| element.child(1).is_some_and(|index| index.kind() == Kind::Cast));
        let end = count
            .strip_prefix("(0..")
            .and_then(|rest| rest.strip_suffix(").len()"))
            .filter(|_| rows.start == "0" && !is_cast);
        Some(match (end, rows.start.as_str()) {
            (Some(end), _) if end == format!("{base}.len()") => {
                (format!("{base}.par_iter_mut()"), None)
            }
            _ if !variable.uses.iter().filter(is_own).any(is_certain)
                || !self.task.node.exits().is_empty() =>
            {
                return None;
            }
            (Some(end), _) => (format!("{base}[..{end}].par_iter_mut()"), None),
            (None, "0") => (
                format!("{base}.par_iter_mut()"),
                Some(format!("assert!({count} <= {base}.len());")),
            ),
            (None, start) => (
                format!("{base}.par_iter_mut().skip({start})"),
                Some(format!("assert!({count} <= {base}.len().saturating_sub({start}));")),
            ),
        })
    }

    pub(super) fn divide(&mut self, variable: &Variable<'t, 'a>) -> Option<()> {
        let uses: Vec<_> = variable.uses.iter().filter(|used| !used.is_sizing()).collect();
        let rows =
            self.task.plan.rows(&uses.iter().map(|used| used.place.mention).collect::<Vec<_>>())?;
        let is_subscripted = uses
            .iter()
            .zip(&rows.columns)
            .all(|(used, (_, column))| column.is_none() || subscripted(used).is_some());
        let is_alone = variable
            .objects
            .iter()
            .flat_map(|object| object.writes())
            .all(|write| uses.iter().any(|used| write.path.origin == Some(used.place.mention)));
        let (base, stem, count) = (
            variable.base().text(),
            variable.stem(),
            self.count().filter(|_| is_subscripted && is_alone)?,
        );
        let elements = self.exact_elements(variable, &rows).filter(|_| {
            rows.columns.iter().all(|(_, column)| !matches!(column, Some(Column::Range(..))))
        });
        let others: Vec<_> = uses
            .iter()
            .zip(&rows.columns)
            .filter(|(_, (_, column))| column.is_none())
            .map(|(used, _)| *used)
            .collect();
        self.snapshot(variable, &others, &rows);
        for call in variable.uses.iter().filter(|used| used.is_sizing()).filter_map(Use::method) {
            let name = self.hoisted(&format!("{stem}_{}", call.name()), call.text());
            self.splices.replace(call.span(), name);
        }
        let name = self.fresh(&match (&elements, self.task.counter) {
            (Some(_), Some(counter)) => format!("{stem}_{}", counter.name()),
            _ => format!("{stem}_row"),
        });
        self.before.extend(elements.as_ref().and_then(|(_, check)| check.clone()));
        let parts = elements.as_ref().map(|(items, _)| items.clone()).unwrap_or_else(|| {
            let list = self.fresh(&format!("{stem}_rows"));
            let slice = if rows.start == "0" {
                base
            } else {
                format!("{base}.get_mut({}..).unwrap_or_default()", rows.start)
            };
            let width = if rows.width.parse::<u64>().is_ok() {
                rows.width.clone()
            } else {
                format!("usize::max({}, 1)", rows.width)
            };
            self.before.push(format!(
                "let mut {list}: Vec<_> = {slice}.par_chunks_mut({width}).collect();"
            ));
            self.before.push(format!("{list}.resize_with({count}, Default::default);"));
            list
        });
        self.zipped.push((parts, name.clone()));
        self.indexes |= !self
            .task
            .body
            .descendants()
            .any(|node| node.kind() == Kind::Cast && node.name() == "usize");
        for (used, (_, column)) in uses.iter().zip(&rows.columns) {
            let Some((element, column)) = subscripted(used).zip(column.as_ref()) else { continue };
            let is_receiver = element.parent().is_some_and(|outer| {
                matches!(outer.kind(), Kind::Field | Kind::Index | Kind::MethodCall)
                    && outer.child(0) == Some(element)
            });
            let text = match column {
                _ if elements.is_some() => format!("{}{name}", if is_receiver { "" } else { "*" }),
                column => in_row(&name, column),
            };
            self.splices.replace(element.span(), text);
        }
        uses.iter()
            .filter_map(|used| subscripted(used)?.child(1))
            .for_each(|index| self.drop_unused_definitions(index));
        self.guards.extend(
            rows.guards
                .into_iter()
                .filter(|guard| !self.guards.contains(guard))
                .collect::<Vec<_>>(),
        );
        self.assumptions.extend(rows.assumption);
        Some(())
    }

    /// Removes the `let`s of plain arithmetic that only went into subscripts that are now replaced.
    fn drop_unused_definitions(&mut self, index: Node<'a>) {
        for binding in index.descendants().filter_map(Node::local) {
            let is_plain = |value: &Node| {
                value.descendants().all(|part| {
                    matches!(
                        part.kind(),
                        Kind::Name | Kind::Literal | Kind::Binary | Kind::Cast | Kind::Field
                    )
                })
            };
            let is_inner = binding.kind() == Kind::Binding(Storage::Local { mutable: false })
                && binding.is_within(self.task.body);
            let declare = binding.parent().filter(|declare| {
                is_inner && declare.name() == "let" && !self.splices.covers(*declare)
            });
            let Some((declare, value)) = declare.zip(binding.only_value().filter(is_plain)) else {
                continue;
            };
            if self.task.body.mentions(binding).all(|mention| self.splices.covers(mention))
                && !self.splices.mentions(binding.name())
                && !value.descendants().any(|part| self.splices.covers(part))
            {
                self.splices.remove(declare);
                self.drop_unused_definitions(value);
            }
        }
    }

    /// The name of a `let` before the loop that has this value.
    fn hoisted(&mut self, wish: &str, value: String) -> String {
        let value = format!(" = {value};");
        let known = self
            .before
            .iter()
            .find_map(|line| line.strip_suffix(&value)?.strip_prefix("let "))
            .map(str::to_owned);
        known.unwrap_or_else(|| {
            let name = self.fresh(wish);
            self.before.push(format!("let {name}{value}"));
            name
        })
    }

    /// Reads of other tasks' elements see the values from before the loop, so a copy serves them.
    fn snapshot(&mut self, variable: &Variable<'t, 'a>, reads: &[&Use<'a>], rows: &Rows<'a>) {
        let (wish, base) = (format!("{}_before", variable.stem()), variable.base().text());
        match (
            &rows.other_row,
            reads.iter().map(|used| subscripted(used)).collect::<Option<Vec<_>>>(),
        ) {
            _ if reads.is_empty() => {}
            (Some((start, columns)), Some(elements)) => {
                let name = self.hoisted(
                    &wish,
                    format!(
                        "{base}.iter().skip({start}).take({}).cloned().collect::<Vec<_>>()",
                        rows.width
                    ),
                );
                elements.iter().zip(columns).for_each(|(element, column)| {
                    self.splices.replace(element.span(), in_row(&name, column))
                });
            }
            _ => {
                let name = self.hoisted(&wish, format!("{base}.to_vec()"));
                for used in reads {
                    let is_passed = used.base.parent().is_some_and(|call| {
                        call.kind() == Kind::Call
                            || (call.kind() == Kind::MethodCall && call.child(0) != Some(used.base))
                    });
                    self.splices.replace(
                        used.base.span(),
                        format!("{}{name}", if is_passed { "&" } else { "" }),
                    );
                }
            }
        }
    }
}

fn in_row(row: &str, column: &Column) -> String {
    match column {
        Column::Element(at) => format!("{row}[{at}]"),
        Column::Range(from, to) => format!("{row}[{}..{to}]", if from == "0" { "" } else { from }),
    }
}
