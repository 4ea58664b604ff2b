//! A loop under OpenMP.

mod guards;
mod reductions;
mod scratch;
mod tasks;

use advisor_results::advise::Obstacle;
use advisor_results::dependencies::{Cure, Problem, ProblemKind};
use advisor_results::suitability::Schedule;

use super::task::Task;
use super::variables::{Role, Variable};
use super::{Request, Rewrite, Splices};
use crate::tree::{Kind, LoopForm, Node};

/// How updates of shared data are kept apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Approach {
    /// Each thread has a copy wherever that can be written.
    Copies,
    /// They stay where they are, and run in the loop's order.
    Ordered,
    /// One thread goes through the loop, and starts a task for each item.
    Tasks,
}

/// The parallel form of one loop, while it is being put together.
struct Region<'t, 'a> {
    task: &'t Task<'a>,
    request: Request<'t>,
    approach: Approach,
    /// Each as its text up to the list, such as `reduction(+:`, and the list.
    clauses: Vec<(String, Vec<String>)>,
    before: Vec<String>,
    after: Vec<String>,
    /// What each thread does around its share of the loop.
    thread_start: Vec<String>,
    thread_end: Vec<String>,
    /// Code that must run in the loop's order.
    in_order: Vec<Node<'a>>,
    splices: Splices,
    reordered_bits: Option<u32>,
}

pub(super) fn rewrites<'a>(task: &Task<'a>, request: Request) -> Result<Vec<Rewrite>, Obstacle> {
    let node = task.node;
    // The directive may be under an `#ifdef`.
    let above = (1..node.line()).rev().map(|line| task.file().line(line));
    let mut directives = above.take_while(|line| line.trim_start().starts_with('#'));
    if directives.any(|line| first_directive(line.as_bytes()).is_some()) {
        return Err(Obstacle::DormantDirective);
    }
    if node.loop_body().is_none() || !(node.starts_with("for") || node.starts_with("while")) {
        return Err(Obstacle::Form);
    }
    task.check_exits(None)?;
    let is_canonical = node.starts_with("for") && !task.has_sequential_items();
    let approaches: &[_] = if is_canonical {
        &[Approach::Copies, Approach::Ordered, Approach::Tasks]
    } else {
        &[Approach::Tasks]
    };
    let variables = task.variables();
    let mut attempts: Vec<_> = approaches
        .iter()
        .map(|&approach| Region::new(task, request, approach).write(&variables))
        .collect();
    if attempts.iter().all(Result::is_err) {
        return attempts.swap_remove(0).map(|only| vec![only]);
    }
    Ok(attempts.into_iter().flatten().collect())
}

/// The line of the first OpenMP directive in a file that starts threads or divides work.
pub fn first_directive(contents: &[u8]) -> Option<u32> {
    let is_directive = |line: &str| {
        let mut words =
            line.split(|c: char| c.is_whitespace() || c == '#').filter(|word| !word.is_empty());
        (words.next(), words.next()) == (Some("pragma"), Some("omp"))
            && words.next() != Some("simd")
    };
    String::from_utf8_lossy(contents).lines().position(is_directive).map(|index| index as u32 + 1)
}

/// The counted loop that is the whole body of `outer`, if its bounds do not depend on that.
pub(super) fn collapsible(outer: Node<'_>) -> Option<Node<'_>> {
    let inner = outer.loop_body()?.unbraced();
    let counts = |node: Node| {
        node.loop_parts().is_some_and(|parts| parts.form == LoopForm::Clauses)
            && node.starts_with("for")
    };
    let counter = outer.counter().filter(|_| {
        counts(outer) && counts(inner) && inner.counter().is_some() && inner.exits().is_empty()
    })?;
    let mut header = inner
        .children()
        .filter(|&part| Some(part) != inner.loop_body())
        .flat_map(Node::descendants);
    (!header.any(|part| part.names(counter))).then_some(inner)
}

fn cannot_cure(variable: &Variable) -> Obstacle {
    Obstacle::Remedy { variable: variable.name.clone() }
}

impl<'t, 'a> Region<'t, 'a> {
    fn new(task: &'t Task<'a>, request: Request<'t>, approach: Approach) -> Self {
        let (clauses, before, after, thread_start, thread_end, in_order, splices) =
            Default::default();
        Self {
            task,
            request,
            approach,
            clauses,
            before,
            after,
            thread_start,
            thread_end,
            in_order,
            splices,
            reordered_bits: None,
        }
    }

    fn clause(&mut self, head: &str, item: impl Into<String>) {
        match self.clauses.iter_mut().find(|(known, _)| known == head && head != "linear(") {
            Some((_, items)) => items.push(item.into()),
            None => self.clauses.push((head.to_owned(), vec![item.into()])),
        }
    }

    fn fresh(&self, wish: &str) -> String {
        let mut known = self.splices.clone();
        known.insert(0, [&self.before[..], &self.thread_start].concat().join(" "));
        self.task.fresh(wish, self.request, &known)
    }

    fn write(mut self, variables: &[Variable<'a>]) -> Result<Rewrite, Obstacle> {
        let task = self.task;
        let walked = if self.approach == Approach::Tasks { self.walk()? } else { Vec::new() };
        let is_about_walked =
            |problem: &Problem| walked.iter().any(|name| name.name() == problem.site_variable);
        // A task's own copy of the pointer does not keep it from what other tasks reach too.
        if let Some(shared) = task
            .problems
            .iter()
            .find(|problem| problem.kind <= ProblemKind::Waw && is_about_walked(problem))
        {
            return Err(Obstacle::Remedy { variable: shared.variable.clone() });
        }
        for variable in variables
            .iter()
            .filter(|variable| !walked.iter().any(|&name| variable.mention().names(name)))
        {
            match &variable.role {
                Role::Read | Role::Output
                    if task.cures_of(&variable.name).all(|cure| *cure != Cure::Copy) => {}
                Role::Scratch => self.privatise(variable)?,
                Role::Induction(step)
                    if self.approach != Approach::Tasks
                        && variable.mention().local().is_some()
                        && variable.base() == variable.mention() =>
                {
                    self.clause("linear(", format!("{}:{step}", variable.name));
                }
                Role::Reduced(_)
                | Role::Flag(_)
                | Role::Witness
                | Role::Keyed(_)
                | Role::Appended => self.combine(variable, variables)?,
                _ => return Err(cannot_cure(variable)),
            }
        }
        for problem in
            task.hidden_problems(variables).into_iter().filter(|problem| !is_about_walked(problem))
        {
            self.guard_hidden(problem)?;
        }
        if let Some(counter) = task
            .counter
            .filter(|&counter| counter.kind() == Kind::Name && self.approach != Approach::Tasks)
        {
            if self.is_reached_by_callees(counter) {
                return Err(Obstacle::Remedy { variable: counter.name().to_owned() });
            }
            if task.outlives(counter) {
                self.clause("lastprivate(", counter.name());
            }
        }
        if self.approach == Approach::Ordered && self.in_order.is_empty() {
            return Err(Obstacle::Form);
        }
        let form = match self.approach {
            Approach::Tasks => self.write_tasks()?,
            _ => self.write_loop()?,
        };
        // Tasks only stand in for a `parallel for` that the compiler refuses.
        let approach = u8::from(self.approach == Approach::Ordered);
        Ok(Rewrite { form, approach, reordered_bits: self.reordered_bits, splices: self.splices })
    }

    fn clause_list(&self) -> Vec<String> {
        self.clauses.iter().map(|(head, items)| format!("{head}{})", items.join(", "))).collect()
    }

    /// Whether the inner loop needs nothing that the outer one's clauses do not give it.
    fn can_collapse(&self) -> bool {
        let is_covered = |inner: &Problem| {
            inner.kind <= ProblemKind::Waw
                && matches!(inner.cure, Cure::Reduction(_) | Cure::Private { keeps_last: false })
                && self.task.cures_of(&inner.site_variable).any(|cure| *cure == inner.cure)
                && !inner.is_element
        };
        let is_plain = self.before.is_empty()
            && self.in_order.is_empty()
            && self.clauses.iter().all(|(head, _)| head != "linear(");
        is_plain && self.request.collapse.is_some_and(|problems| problems.iter().all(is_covered))
    }

    fn write_loop(&mut self) -> Result<String, Obstacle> {
        let mut words = self.clause_list();
        if self.can_collapse() {
            words.insert(0, "collapse(2)".into());
        }
        let chunk =
            self.request.chunk.filter(|_| words.first().is_none_or(|first| first != "collapse(2)"));
        words.push(match (self.request.schedule, chunk) {
            _ if !self.in_order.is_empty() => "ordered schedule(dynamic)".into(),
            (schedule, chunk) => {
                let name = match schedule {
                    Schedule::Dynamic => "dynamic",
                    Schedule::Guided => "guided",
                    Schedule::Static | Schedule::Stealing => "static",
                };
                format!(
                    "schedule({name}{})",
                    chunk.map(|chunk| format!(", {chunk}")).unwrap_or_default()
                )
            }
        });
        self.write_ordered()?;
        let has_block = !(self.thread_start.is_empty() && self.thread_end.is_empty());
        let directive = format!("#pragma omp {}", if has_block { "for" } else { "parallel for" });
        let form = format!("{directive} {}", words.join(" "));
        let mut above = std::mem::take(&mut self.before);
        let mut below = Vec::new();
        let (node, step) = (self.task.node, self.task.node.indent_step());
        let inner = if has_block { step.as_str() } else { "" };
        if has_block {
            above.extend(["#pragma omp parallel".into(), "{".into()]);
            above.extend(self.thread_start.iter().map(|line| format!("{step}{line}")));
            below.extend(
                self.thread_end.iter().map(|line| format!("{step}{line}")).chain(["}".into()]),
            );
        }
        above.extend(
            fold(&directive, &words, &(node.own_indent() + inner), &step)
                .into_iter()
                .map(|line| format!("{inner}{line}")),
        );
        below.append(&mut self.after);
        self.surround(above, below, inner);
        Ok(form)
    }

    /// Puts lines around the loop, which moves in by `inner`.
    fn surround(&mut self, mut above: Vec<String>, mut below: Vec<String>, inner: &str) {
        let node = self.task.node;
        let is_one_statement = above.first().is_some_and(|line| line.starts_with('#'))
            && below.last().is_none_or(|line| line == "}");
        if !is_one_statement && node.parent().is_some_and(|outer| outer.kind() != Kind::Block) {
            above.insert(0, "{".into());
            below.push("}".into());
        }
        self.splices.above(node, &above);
        if !inner.is_empty() {
            self.splices.insert(node.start(), inner);
            self.splices.indent(node.file, node.span(), inner);
        }
        self.splices.below(node, &node.own_indent(), &below);
    }
}

/// A directive, continued on further lines where it is long.
fn fold(directive: &str, words: &[String], indent: &str, step: &str) -> Vec<String> {
    const WIDTH: usize = 98;
    let mut lines = vec![directive.to_owned()];
    for word in words {
        let last = lines.len() - 1;
        if indent.len() + lines[last].len() + word.len() < WIDTH {
            lines[last] += &format!(" {word}");
        } else {
            lines[last] += " \\";
            lines.push(format!("{step}{word}"));
        }
    }
    lines
}
