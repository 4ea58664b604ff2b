//! A loop that can be left: the threads note the first iteration that would, and it leaves afterwards.

use advisor_plan::{Advance, Exit};
use advisor_source::tree::{Kind, Node};

use super::{Approach, Region};
use crate::layout::{Layout, declaration, lines_without};

impl<'a> Region<'_, 'a> {
    pub(super) fn carry_exits(&mut self) -> Option<()> {
        let (task, plan) = (self.task, self.task.plan);
        let (Advance::Counted { count, .. }, Approach::Copies) = (plan.advance, self.approach)
        else {
            return None;
        };
        let (counter, step) = (count.stride.variable, task.body.indent_step());
        let [left, at, seen, next] =
            ["left", "left_at", "limit", "next"].map(|wish| self.fresh(wish));
        let (index, (earlier, later)) =
            (counter.name(), if count.stride.falls { (">", "<") } else { ("<", ">") });
        count.bound.is_spelled().then_some(())?;
        self.before.extend([
            format!("int {left} = 0;"),
            format!("{} = {};", declaration(counter, &at), count.bound.text()),
        ]);
        self.task_start.extend([
            format!("{};", declaration(counter, &seen)),
            "#pragma omp atomic read".into(),
            format!("{seen} = {at};"),
            format!("if ({index} {later} {seen}) continue;"),
        ]);
        for (number, Exit { branch, jump, kept }) in (1..).zip(&plan.exits) {
            let copies: Vec<_> = kept.iter().map(|&name| self.copy_of(name)).collect();
            let is_nested = jump.enclosing_loops().next() != Some(task.node);
            if is_nested && self.task_end.is_empty() {
                self.task_end.push(format!("{next}:;"));
            }
            let keeps =
                kept.iter().zip(&copies).map(|(name, copy)| format!("{copy} = {};", name.name()));
            let record = [format!("{left} = {number};")]
                .into_iter()
                .chain(keeps)
                .chain(["#pragma omp atomic write".into(), format!("{at} = {index};")]);
            let lines = [
                "#pragma omp critical".into(),
                format!("if (!{left} || {index} {earlier} {at}) {{"),
            ]
            .into_iter()
            .chain(record.map(|line| format!("{step}{line}")))
            .chain([
                "}".into(),
                if is_nested { format!("goto {next};") } else { "continue;".into() },
            ]);
            let indent = if branch.starts_line() {
                branch.line_indent()
            } else {
                branch.parent()?.own_indent()
            };
            let text: String = lines.map(|line| format!("\n{indent}{step}{line}")).collect();
            self.splices.replace(branch.full_span(), format!("{{{text}\n{indent}}}"));

            let restore = |(name, copy): (&Node<'a>, &String)| match name.local() {
                Some(binding) if binding.is_within(task.node) => {
                    format!("{} = {copy};", declaration(*name, name.name()))
                }
                _ => format!("{} = {copy};", name.name()),
            };
            let is_needed = branch.descendants().any(|name| name.names(counter))
                || counter.local().is_none_or(|binding| !binding.is_within(task.node));
            let restored =
                is_needed.then_some((&counter, &at)).into_iter().chain(kept.iter().zip(&copies));
            let lines = restored.map(restore).chain(lines_without(
                *branch,
                Some(*jump).filter(|jump| jump.kind() == Kind::Break),
            ));
            let test =
                if plan.exits.len() > 1 { format!("{left} == {number}") } else { left.clone() };
            self.last.push(format!("if ({test}) {{"));
            self.last.extend(lines.map(|line| format!("{step}{line}")));
            self.last.push("}".into());
        }
        Some(())
    }

    /// A variable from before the loop, to keep this one's value in.
    fn copy_of(&mut self, name: Node<'a>) -> String {
        let copy = self.fresh(&format!("{}_left", name.name()));
        self.before.push(format!("{} = 0;", declaration(name, &copy)));
        copy
    }
}
