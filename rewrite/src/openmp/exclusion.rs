//! Keeps apart the updates of data that stays shared: `atomic`, `critical` and `ordered`.

use crate::layout::Layout;
use advisor_results::Language;
use advisor_results::advise::Obstacle;

use super::{Approach, Region, Splices};
use crate::variables::Variable;
use advisor_source::Operator;
use advisor_source::tree::{Kind, Node, Shape};

impl<'t, 'a> Region<'t, 'a> {
    /// Makes each update of a variable atomic, wherever it is.
    pub(super) fn make_atomic(
        &mut self,
        variable: &Variable<'t, 'a>,
        operator: Operator,
    ) -> Option<()> {
        let statements = || variable.updates.iter().map(|update| update.statement);
        let is_simple = |statement: Node| {
            statement.kind() == Kind::Assign
                && !statement.name().is_empty()
                && statement.child(0).is_some_and(|target| {
                    matches!(target.shape(), Shape::Integer | Shape::Float)
                        && !target.resolved().shares_storage
                })
        };
        let is_atomic = statements().all(is_simple);
        // A thread would wait for itself in a second critical section.
        let calls = |statement: Node| {
            statement.descendants().any(|part| {
                matches!(part.kind(), Kind::Call | Kind::MethodCall) && !part.resolved().is_library
            })
        };
        let is_spelled = |statement: Node| {
            statement.entry().discarded
                && statement.child(0).is_some_and(|first| first.is_spelled())
                && !statement.text().starts_with(char::is_uppercase)
                    | statement.text().contains(['=', '+', '-'])
        };
        if !statements().all(is_spelled) || (!is_atomic && statements().any(calls)) {
            return None;
        }
        for update in &variable.updates {
            let mut directive = Splices::default();
            directive.above(
                update.statement,
                &[format!("#pragma omp {}", if is_atomic { "atomic" } else { "critical" })],
            );
            self.splices_at(update.statement).merge(&directive);
            self.note_reordering(update.target(), operator);
        }
        Some(())
    }

    /// An iteration may pass through only one ordered region, so that holds all of `in_order`.
    pub(super) fn write_ordered(&mut self) -> Result<(), Obstacle> {
        let Some(&first) = self.in_order.first() else { return Ok(()) };
        let holds_all = |node: &Node<'a>| {
            node.entry().discarded
                && node.name() != "declarations"
                && self.in_order.iter().all(|part| part.is_within(*node))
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
        let has_work_before = self.hoist_calls(statements[start])
            && self.task.plan.leaves_work(&statements[start + 1..=end], &[]);
        let is_all = around == self.task.body && start == 0 && end == statements.len() - 1;
        let is_in_header = self.in_order.iter().any(|part| !part.is_within(self.task.body));
        let is_most = is_all || !self.task.plan.leaves_work(&statements[start..=end], &[]);
        if (is_most && !has_work_before) || is_in_header {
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
                && !call.resolved().is_library
                && !call.resolved().is_reference
                && !call.resolved().is_constructor
                && call.is_spelled()
                && is_always_run
                && self.task.plan.leaves_work(&[statement], &[*call])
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
