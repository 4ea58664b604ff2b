//! Loops that OpenMP cannot divide, such as list walks: one thread walks, and the others work.

use advisor_plan::Role;
use advisor_results::advise::Obstacle;

use super::Region;
use advisor_source::tree::{Kind, LoopForm, Node, Shape};

impl<'t, 'a> Region<'t, 'a> {
    fn header(&self) -> impl Iterator<Item = Node<'a>> + use<'t, 'a> {
        let (node, body) = (self.task.node, self.task.body);
        node.children().filter(move |&part| part != body).flat_map(Node::descendants)
    }

    /// The statements at the end of the body that only move on to the next item.
    fn steps(&self) -> Vec<Node<'a>> {
        let is_tested = |target: Node<'a>| self.header().any(|part| part.names(target));
        let is_step = |statement: &Node<'a>| {
            statement.kind() == Kind::Assign
                && statement
                    .child(0)
                    .is_some_and(|target| target.kind() == Kind::Name && is_tested(target))
        };
        let body = self.task.body;
        body.children().rev().filter(|_| body.kind() == Kind::Block).take_while(is_step).collect()
    }

    /// The variables that take the loop from item to item. Each task gets their values.
    pub(super) fn walk(&mut self) -> Result<(), Obstacle> {
        let (task, steps) = (self.task, self.steps());
        let moves =
            self.header().filter(|part| part.kind() == Kind::Assign).chain(steps.iter().copied());
        let mut walked: Vec<Node> = Vec::new();
        for target in moves.filter_map(|assignment| assignment.child(0)) {
            if target.kind() != Kind::Name
                || !task
                    .plan
                    .objects_at(target)
                    .all(|object| !object.is_variable() || object.role == Role::Counter)
            {
                return Err(Obstacle::Form);
            }
            if !walked.iter().any(|&known| target.names(known)) {
                walked.push(target);
            }
        }
        let is_moved_in_task = |&node: &Node<'a>| {
            node.assignment().is_some_and(|assignment| !steps.contains(&assignment))
                && walked.iter().any(|&name| node.names(name))
        };
        // A call in the header may fill a buffer that the tasks still read, and a task's copy of a
        // reference would be a copy of what it refers to.
        let is_unclear = |part: Node| {
            part.kind() == Kind::Call
                && !part.name().starts_with("std::")
                && part.children().any(|argument| {
                    argument.shape() == Shape::Array
                        || matches!(argument.kind(), Kind::AddressOf { .. })
                })
                || matches!(part.kind(), Kind::Binding(_)) && part.shape() == Shape::Reference
        };
        let is_over_items =
            task.node.loop_parts().is_some_and(|parts| parts.form == LoopForm::Items);
        let is_read_in = task.has_sequential_items()
            && self.header().any(|part| {
                part.kind() == Kind::Call
                    && !["begin", "end"].contains(&part.name())
                    && part.children().any(|argument| {
                        argument.may_refer() && !walked.iter().any(|&name| argument.names(name))
                    })
            });
        let is_left_out = |object: &advisor_plan::Object<'a>| {
            let is_used =
                object.accesses.iter().any(|access| access.at.outermost().is_within(task.body));
            object.role == Role::Counter
                && is_used
                && !walked
                    .iter()
                    .any(|&name| object.mention().is_some_and(|mention| mention.names(name)))
        };
        if task.plan.objects.iter().any(is_left_out)
            || (walked.is_empty() && !is_over_items)
            || is_read_in
            || !task.skips().is_empty()
            || self.header().any(is_unclear)
            || task.body.descendants().any(|node| is_moved_in_task(&node))
        {
            return Err(Obstacle::Form);
        }
        walked.iter().for_each(|name| self.clause("firstprivate(", name.name()));
        Ok(())
    }

    pub(super) fn write_tasks(&mut self) -> Result<String, Obstacle> {
        let (body, steps) = (self.task.body, self.steps().len());
        let directive =
            [vec!["#pragma omp task".to_owned()], self.clause_list()].concat().join(" ");
        let mut work: Vec<_> =
            if body.kind() == Kind::Block { body.children().collect() } else { vec![body] };
        work.truncate(work.len() - steps);
        let is_needed_by_step =
            |node: Node<'a>| node.local().is_some_and(|bound| bound.is_within(body));
        if work.is_empty()
            || self.steps().into_iter().flat_map(Node::descendants).any(is_needed_by_step)
        {
            return Err(Obstacle::Form);
        }
        self.enclose(&work, directive.clone());
        self.surround(vec![self.parallel(), "#pragma omp single".into()], Vec::new(), "");
        Ok(directive)
    }
}
