//! Keeps apart the updates of data that stays shared: `atomic`, `critical` and `ordered`.

use advisor_results::Language;
use advisor_results::advise::Obstacle;
use advisor_results::dependencies::{Cure, Problem};

use super::super::variables::{Variable, operator_of};
use super::{Approach, Region, Splices};
use crate::Operator;
use crate::meaning::calls::{callees_of, definitions, is_pure};
use crate::meaning::updates::Change;
use crate::tree::{Kind, Node, Shape};

impl<'a> Region<'_, 'a> {
    pub(super) fn make_atomic(
        &mut self,
        variable: &Variable<'a>,
        operator: Operator,
    ) -> Option<()> {
        let own = variable.uses.iter().map(|used| used.place.mention);
        let callees =
            self.task.callees().into_iter().filter(|callee| !callee.is_within(self.task.node));
        let (mention, field) = (variable.mention(), variable.base());
        // A callee that is given the whole struct may update the field under another name.
        let is_alias = |node: &Node<'a>| {
            field != mention && node.kind() == Kind::Field && node.name() == field.name()
        };
        let in_callees = callees.flat_map(Node::descendants).filter_map(|node| {
            if is_alias(&node) {
                node.root()
            } else {
                Some(node).filter(|node| field == mention && node.names(mention))
            }
        });
        self.guard_updates(own.chain(in_callees).collect(), operator)
    }

    /// Makes each of these mentions' statements atomic, if all are updates with `operator`.
    fn guard_updates(&mut self, mentions: Vec<Node<'a>>, operator: Operator) -> Option<()> {
        let updates: Vec<_> =
            mentions.iter().filter_map(|mention| mention.place().update()).collect();
        let is_guarded = |mention: &Node<'a>| {
            updates.iter().any(|update| update.own.contains(&mention.place().whole))
        };
        let is_simple = |statement: Node| {
            statement.kind() == Kind::Assign
                && !statement.name().is_empty()
                && statement
                    .child(0)
                    .is_some_and(|target| matches!(target.shape(), Shape::Integer | Shape::Float))
        };
        let is_sound = |update: &crate::meaning::updates::Update| {
            update.change == Change::Combine(operator)
                && update.statement.entry().discarded
                && update.own[0].is_spelled()
        };
        if updates.is_empty() || !mentions.iter().all(is_guarded) || !updates.iter().all(is_sound) {
            return None;
        }
        let directive = if updates.iter().all(|update| is_simple(update.statement)) {
            "#pragma omp atomic"
        } else {
            "#pragma omp critical"
        };
        for update in &updates {
            self.splices.above(update.statement, &[directive.into()]);
            self.note_reordering(update.own[0], operator);
        }
        Some(())
    }

    /// Cures a problem with something that only the loop's callees name.
    pub(super) fn guard_hidden(&mut self, problem: &Problem) -> Result<(), Obstacle> {
        let failed = || Obstacle::Remedy { variable: problem.site_variable.clone() };
        let first = self.task.problems.iter().find(|other| {
            other.site_variable == problem.site_variable && other.cure == problem.cure
        });
        if first.is_some_and(|first| !std::ptr::eq(first, problem)) {
            return Ok(());
        }
        match problem.cure {
            Cure::Reduction(combination) => {
                let callees = self.task.callees();
                let is_global = |node: &Node| {
                    node.kind() == Kind::Name
                        && node.name() == problem.variable
                        && node.local().is_none()
                };
                let mentions: Vec<_> = callees
                    .iter()
                    .flat_map(|callee| callee.descendants())
                    .filter(is_global)
                    .collect();
                let is_private_to_file = mentions
                    .first()
                    .and_then(|first| first.binding()?.parent())
                    .is_some_and(|declare| declare.starts_with("static"));
                let calls_out = [self.task.body]
                    .iter()
                    .chain(&callees)
                    .flat_map(|code| code.descendants())
                    .any(|call| {
                        call.kind() == Kind::Call && !is_pure(call) && definitions(call).is_empty()
                    });
                let operator = operator_of(combination)
                    .filter(|_| is_private_to_file || !calls_out)
                    .ok_or_else(failed)?;
                self.guard_updates(mentions, operator).ok_or_else(failed)
            }
            Cure::CollectOutput if self.approach == Approach::Ordered => {
                let is_output = |node: Node| match node.kind() {
                    Kind::Call => !is_pure(node) && definitions(node).is_empty(),
                    _ => {
                        node.kind() == Kind::Name && ["cout", "cerr", "clog"].contains(&node.name())
                    }
                };
                let leads_to_output = |node: &Node<'a>| {
                    is_output(*node)
                        || definitions(*node)
                            .into_iter()
                            .flat_map(|callee| [callee].into_iter().chain(callees_of(callee)))
                            .flat_map(Node::descendants)
                            .any(is_output)
                };
                self.in_order.extend(self.task.body.descendants().filter(leads_to_output));
                Ok(())
            }
            _ => Err(failed()),
        }
    }

    /// An iteration may pass through only one ordered region, so that holds all of `in_order`.
    pub(super) fn write_ordered(&mut self) -> Result<(), Obstacle> {
        let Some(&first) = self.in_order.first() else { return Ok(()) };
        let holds_all = |node: &Node<'a>| {
            node.entry().discarded && self.in_order.iter().all(|part| part.is_within(*node))
        };
        let around =
            [first].into_iter().chain(first.ancestors()).find(holds_all).ok_or(Obstacle::Form)?;
        let around = around
            .enclosing_loops()
            .take_while(|&outer| outer != self.task.node)
            .last()
            .unwrap_or(around);
        let statements: Vec<_> =
            if around.kind() == Kind::Block { around.children().collect() } else { vec![around] };
        let is_needed =
            |statement: &Node<'a>| self.in_order.iter().any(|part| part.is_within(*statement));
        let start = statements.iter().position(is_needed).ok_or(Obstacle::Form)?;
        let mut end = statements.iter().rposition(is_needed).ok_or(Obstacle::Form)?;
        if statements[start..=end].iter().any(|statement| statement.name() == "declarations") {
            end = statements.len() - 1;
        }
        let has_work_before = start == end && self.hoist_calls(statements[start]);
        let is_all = around == self.task.body && start == 0 && end == statements.len() - 1;
        if is_all && !has_work_before {
            return Err(Obstacle::Form);
        }
        self.enclose(&statements[start..=end], "#pragma omp ordered".into());
        Ok(())
    }

    /// Takes the work out of a statement such as `out.push_back(work(i))`, so that only the rest waits
    /// for its turn. Says whether there was any.
    fn hoist_calls(&mut self, statement: Node<'a>) -> bool {
        let is_work = |call: &Node<'a>| {
            let is_always_run =
                call.ancestors().take_while(|outer| outer.is_within(statement)).all(|outer| {
                    matches!(
                        outer.kind(),
                        Kind::Call
                            | Kind::MethodCall
                            | Kind::Assign
                            | Kind::Binary
                            | Kind::Aggregate
                    ) && !["&&", "||", ","].contains(&outer.name())
                });
            *call != statement
                && matches!(call.kind(), Kind::Call | Kind::MethodCall)
                && !is_pure(*call)
                && call.is_spelled()
                && is_always_run
                && !self.in_order.iter().any(|part| part.is_within(*call))
        };
        let Some(call) = statement.descendants().find(is_work) else { return false };
        let (name, is_c) = (self.fresh("item"), call.file.language() == Language::C);
        let type_name = if is_c { call.entry().type_name.as_str() } else { "auto" };
        let has_braces = statement.parent().is_some_and(|outer| outer.kind() == Kind::Block);
        if type_name.is_empty()
            || !has_braces
            || !statement.starts_line()
            || self.splices.covers(call)
        {
            return false;
        }
        self.splices.above(statement, &[format!("{type_name} {name} = {};", call.text())]);
        self.splices.replace(call.span(), name);
        true
    }

    /// Puts neighbouring statements under one directive.
    pub(super) fn enclose(&mut self, statements: &[Node<'a>], directive: String) {
        let (first, last) = (statements[0], statements[statements.len() - 1]);
        if self.approach == Approach::Tasks && self.splices.begins_at(first) {
            // A directive is there already, and this one goes around it.
            let mut outer = Splices::default();
            outer.above(first, &[directive, "{".into()]);
            outer.merge(&self.splices);
            self.splices = outer;
            return self.splices.below(last, &first.own_indent(), &["}".into()]);
        }
        if first == last && first.name() != "declarations" {
            return self.splices.above(first, &[directive]);
        }
        let step = first.indent_step();
        self.splices.above(first, &[directive, "{".into()]);
        self.splices.insert(first.start(), &step);
        self.splices.indent(first.file, first.start()..last.end(), &step);
        self.splices.below(last, &first.own_indent(), &["}".into()]);
    }
}
