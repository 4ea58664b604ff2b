//! A standard C++ algorithm as a parallel loop that calls its function.

use advisor_plan::Role;
use advisor_results::advise::Obstacle;
use advisor_source::effects::{Algorithm, Gives};

use super::{Region, cannot_cure};
use crate::Rewrite;
use crate::layout::Layout;
use crate::variables::Variable;

impl<'t, 'a> Region<'t, 'a> {
    pub(super) fn write_algorithm(
        mut self,
        algorithm: &Algorithm<'a>,
        variables: &[Variable<'t, 'a>],
    ) -> Result<Rewrite, Obstacle> {
        let (task, node) = (self.task, self.task.node);
        // The function is made before the threads start, so no clause reaches what it captures.
        for variable in variables {
            let is_list = matches!(algorithm.gives, Gives::Appended(list)
                if variable.objects[0].accesses.iter().all(|access| access.at.node == list));
            match variable.role {
                Some(Role::Read | Role::Own | Role::Synchronised) => {}
                Some(Role::Reduced(operator))
                    if variable.updates.iter().all(|update| !update.statement.is_within(node)) =>
                {
                    self.make_atomic(variable, operator).ok_or_else(|| cannot_cure(variable))?
                }
                _ if is_list => {}
                _ => return Err(cannot_cure(variable)),
            }
        }
        if let Some((_, doubt)) = task.plan.in_order.first() {
            return Err(Obstacle::Doubt(doubt.clone()));
        } else if task.plan.carries_exception || !task.plan.draws.is_empty() {
            return Err(Obstacle::Form);
        }
        let [each, count, at, total, out, item] =
            ["each", "count", "at", "total", "out", "item"].map(|wish| self.fresh(wish));
        let firsts: Vec<_> = ["first", "second"]
            .iter()
            .zip(&algorithm.firsts)
            .map(|(wish, _)| self.fresh(wish))
            .collect();
        let mut lines: Vec<_> = (firsts.iter().zip(&algorithm.firsts))
            .map(|(name, first)| format!("auto {name} = {};", first.text()))
            .collect();
        let last = algorithm.last.text();
        let last = if algorithm.last.kind() == advisor_source::tree::Kind::If {
            format!("({last})")
        } else {
            last
        };
        lines.push(format!("long {count} = {last} - {};", firsts[0]));
        lines.push(format!("auto {each} = {};", algorithm.function.text()));
        let elements: Vec<_> = firsts.iter().map(|first| format!("{first}[{at}]")).collect();
        let call = format!("{each}({})", elements.join(", "));
        let mut words = Vec::new();
        let body = match algorithm.gives {
            Gives::Nothing => vec![format!("{call};")],
            Gives::Elements(first) => {
                lines.push(format!("auto {out} = {};", first.text()));
                vec![format!("{out}[{at}] = {call};")]
            }
            Gives::Appended(list) => {
                self.in_order.push(list);
                let push = format!("{}.push_back(std::move({item}));", list.text());
                vec![format!("auto {item} = {call};"), "#pragma omp ordered".into(), push]
            }
            Gives::Count => {
                lines.push(format!("long {total} = 0;"));
                vec![format!("if ({call}) {total}++;")]
            }
            Gives::Sum(start) => {
                self.note_reordering(node, advisor_source::Operator::Sum);
                lines.push(format!("auto {total} = {};", start.text()));
                vec![format!("{total} = {each}({total}, {});", elements[0])]
            }
        };
        let has_value = matches!(algorithm.gives, Gives::Count | Gives::Sum(_));
        words.extend(has_value.then(|| format!("reduction(+:{total})")));
        words.push(self.schedule(true));
        words.extend(self.condition());
        let (form, step) =
            (format!("#pragma omp parallel for {}", words.join(" ")), node.indent_step());
        lines.extend([form.clone(), format!("for (long {at} = 0; {at} < {count}; {at}++) {{")]);
        lines.extend(body.iter().map(|line| format!("{step}{line}")).chain(["}".into()]));
        lines.extend(has_value.then(|| format!("return {total};")));
        let indent = node.line_indent();
        let text: String = lines.iter().map(|line| format!("\n{indent}{step}{line}")).collect();
        match has_value {
            true => self.splices.replace(node.span(), format!("[&] {{{text}\n{indent}}}()")),
            false => self.splices.replace(node.statement_span(), format!("{{{text}\n{indent}}}")),
        }
        Ok(self.finish(form))
    }
}
