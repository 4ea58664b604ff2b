//! A loop under OpenMP.

mod exceptions;
mod exclusion;
mod reductions;
mod scratch;
mod tasks;

use crate::layout::Layout;
use advisor_plan::Advance;
use advisor_plan::Role;
use advisor_results::advise::Obstacle;
use advisor_results::suitability::Schedule;
use std::collections::BTreeMap;
use std::path::PathBuf;

use super::task::{Task, counter_of};
use super::variables::Variable;
use super::{Request, Rewrite, Splices};
use advisor_source::tree::{Kind, LoopForm, Node};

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
    task: &'t Task<'t, 'a>,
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
    /// The changes to callees in other files.
    elsewhere: BTreeMap<PathBuf, Splices>,
    reordered_bits: Option<u32>,
}

pub(super) fn rewrites<'t>(
    task: &'t Task<'t, '_>,
    request: Request<'t>,
) -> Result<Vec<Result<Rewrite, Obstacle>>, Obstacle> {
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
    let approaches: &[_] = match task.plan.advance {
        Advance::Counted { .. } | Advance::Items => {
            &[Approach::Copies, Approach::Ordered, Approach::Tasks]
        }
        Advance::Stepped | Advance::Sequential(_) => &[Approach::Tasks],
    };
    let variables: Vec<_> =
        task.plan.objects.iter().map(|object| Variable::of(object, task)).collect();
    Ok(approaches
        .iter()
        .map(|&approach| Region::new(task, request, approach).write(&variables))
        .collect())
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
pub fn collapsible(outer: Node<'_>) -> Option<Node<'_>> {
    let inner = outer.loop_body()?.unbraced();
    let counts = |node: Node| {
        node.loop_parts().is_some_and(|parts| parts.form == LoopForm::Clauses)
            && node.starts_with("for")
    };
    let counter = counter_of(outer).filter(|_| {
        counts(outer) && counts(inner) && counter_of(inner).is_some() && inner.exits().is_empty()
    })?;
    let mut header = inner
        .children()
        .filter(|&part| Some(part) != inner.loop_body())
        .flat_map(Node::descendants);
    (!header.any(|part| part.names(counter))).then_some(inner)
}

fn cannot_cure(variable: &Variable<'_, '_>) -> Obstacle {
    match &variable.role {
        Some(Role::InOrder(doubt)) => Obstacle::Doubt(doubt.clone()),
        _ => Obstacle::Remedy { variable: variable.name.clone() },
    }
}

impl<'t, 'a> Region<'t, 'a> {
    fn new(task: &'t Task<'t, 'a>, request: Request<'t>, approach: Approach) -> Self {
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
            elsewhere: BTreeMap::new(),
            reordered_bits: None,
        }
    }

    fn clause(&mut self, head: &str, item: impl Into<String>) {
        match self.clauses.iter_mut().find(|(known, _)| known == head && head != "linear(") {
            Some((_, items)) => {
                let item = item.into();
                items.extend((!items.contains(&item)).then_some(item));
            }
            None => self.clauses.push((head.to_owned(), vec![item.into()])),
        }
    }

    fn fresh(&self, wish: &str) -> String {
        let mut known = self.splices.clone();
        known.insert(0, [&self.before[..], &self.thread_start].concat().join(" "));
        self.task.fresh(wish, self.request, &known)
    }

    /// The changes to the file that holds this node.
    fn splices_at(&mut self, node: Node) -> &mut Splices {
        if std::ptr::eq(node.file, self.task.file()) {
            &mut self.splices
        } else {
            self.elsewhere.entry(node.file.path().to_owned()).or_default()
        }
    }

    fn write(mut self, variables: &[Variable<'t, 'a>]) -> Result<Rewrite, Obstacle> {
        let (task, plan) = (self.task, self.task.plan);
        if self.approach == Approach::Tasks {
            self.walk()?;
        }
        for variable in variables {
            match &variable.role {
                Some(Role::Read | Role::Own | Role::Counter | Role::Synchronised) => {}
                Some(Role::Scratch { needs_first, keeps_last }) => {
                    self.privatise(variable, *needs_first, *keeps_last)?
                }
                Some(Role::Induction(step))
                    if self.approach == Approach::Copies
                        && variable.is_replaceable(task)
                        && variable.mention().local().is_some() =>
                {
                    self.clause("linear(", format!("{}:{step}", variable.name));
                }
                Some(Role::Shifted) | None => return Err(cannot_cure(variable)),
                Some(_) => self.combine(variable, variables)?,
            }
        }
        match plan.in_order.first() {
            Some((_, doubt)) if self.approach != Approach::Ordered => {
                return Err(Obstacle::Doubt(doubt.clone()));
            }
            _ => self.in_order.extend(plan.in_order.iter().map(|(at, _)| at.outermost())),
        }
        if let (Advance::Counted { count, start }, false) =
            (plan.advance, self.approach == Approach::Tasks)
        {
            let counter = count.stride.variable;
            if !counter.local().is_some_and(|binding| binding.is_within(task.node))
                && task.node.is_outlived_by(counter, plan.analysis.index)
            {
                // With no iterations, `lastprivate` leaves it as it was.
                self.before.push(format!(
                    "{} = {};",
                    counter.name(),
                    Some(start)
                        .filter(|start| start.is_spelled()
                            && start
                                .descendants()
                                .all(|part| !matches!(part.kind(), Kind::Call | Kind::Assign)
                                    && !part.names(counter)))
                        .ok_or(Obstacle::Form)?
                        .text()
                ));
                self.clause("lastprivate(", counter.name());
            }
        }
        if (self.approach == Approach::Ordered) == self.in_order.is_empty() {
            return Err(Obstacle::Form);
        }
        if plan.carries_exception {
            self.carry_exception().ok_or(Obstacle::Form)?;
        }
        let form = match self.approach {
            Approach::Tasks => self.write_tasks()?,
            _ => self.write_loop()?,
        };
        let mut rewrite = task.rewrite(form, self.splices);
        rewrite.splices.append(&mut self.elsewhere);
        // Tasks only stand in for a `parallel for` that the compiler refuses.
        Ok(Rewrite {
            approach: u8::from(self.approach == Approach::Ordered),
            reordered_bits: self.reordered_bits,
            ..rewrite
        })
    }

    /// The clause under which the region has one thread only.
    fn condition(&self) -> Option<String> {
        let guards = &self.task.plan.guards;
        (!guards.is_empty()).then(|| format!("if({})", advisor_plan::conjunction(guards)))
    }

    fn parallel(&self) -> String {
        ["#pragma omp parallel".to_owned()]
            .into_iter()
            .chain(self.condition())
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn clause_list(&self) -> Vec<String> {
        self.clauses.iter().map(|(head, items)| format!("{head}{})", items.join(", "))).collect()
    }

    /// Whether the inner loop needs nothing that the outer one's clauses do not give it.
    fn can_collapse(&self) -> bool {
        let is_plain = self.before.is_empty()
            && self.in_order.is_empty()
            && self.thread_start.is_empty()
            && self
                .clauses
                .iter()
                .all(|(head, _)| head == "private(" || head.starts_with("reduction("));
        is_plain && self.request.collapses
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
            // Clang 14 gets `linear` wrong under any other schedule.
            _ if self.clauses.iter().any(|(head, _)| head == "linear(") => {
                "schedule(static)".into()
            }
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
        words.extend(self.condition().filter(|_| !has_block));
        let directive = format!("#pragma omp {}", if has_block { "for" } else { "parallel for" });
        let form = format!("{directive} {}", words.join(" "));
        let mut above = std::mem::take(&mut self.before);
        let mut below = Vec::new();
        let (node, step) = (self.task.node, self.task.node.indent_step());
        let inner = if has_block { step.as_str() } else { "" };
        if has_block {
            above.extend([self.parallel(), "{".into()]);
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
        let is_one_statement =
            above.first().is_some_and(|line| line.starts_with('#') && !line.contains("declare"))
                && below.last().is_none_or(|line| line == "}");
        if !is_one_statement
            && node.parent().is_some_and(|outer| {
                outer.kind() != Kind::Block
                    || outer.parent().is_some_and(|owner| owner.kind() == Kind::Match)
            })
        {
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
