//! A loop under OpenMP.

mod algorithms;
mod buffers;
mod exceptions;
mod exclusion;
mod exits;
mod reductions;
mod scattered;
mod scratch;
mod stages;
mod streams;
mod tasks;

use crate::layout::{Layout, declaration};
use advisor_plan::Advance;
use advisor_plan::Role;
use advisor_results::advise::Obstacle;
use advisor_results::suitability::Schedule;
use advisor_source::effects::Algorithm;
use std::collections::BTreeMap;
use std::path::PathBuf;

use super::task::{Task, counter_of};
use super::variables::Variable;
use super::{Request, Rewrite, Splices};
use advisor_source::tree::{Kind, LoopForm, Node};

/// A thread takes as many items of a search at a time as last this long.
const SEARCH_RUN_S: f64 = 50e-6;

/// How updates of shared data are kept apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Approach {
    /// Each thread has a copy wherever that can be written.
    Copies,
    /// Likewise, but arrays of sums stay shared.
    Atomics,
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
    shares_arrays: bool,
    /// Each as its text up to the list, such as `reduction(+:`, and the list.
    clauses: Vec<(String, Vec<String>)>,
    before: Vec<String>,
    after: Vec<String>,
    /// What comes after all that, since it may jump.
    last: Vec<String>,
    /// What each iteration does around its body.
    task_start: Vec<String>,
    task_end: Vec<String>,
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
    let variables: Vec<_> =
        task.plan.objects.iter().map(|object| Variable::of(object, task)).collect();
    if let Some(algorithm) = Algorithm::of(node) {
        let region = Region::new(task, request, Approach::Copies);
        return Ok(vec![region.write_algorithm(&algorithm, &variables)]);
    } else if node.loop_body().is_none()
        || !["for", "while", "do"].iter().any(|word| node.starts_with(word))
    {
        return Err(Obstacle::Form);
    }
    let approaches: &[_] = match task.plan.advance {
        _ if task.plan.stages.is_some() => &[Approach::Tasks],
        _ if node.starts_with("do") => return Err(Obstacle::Form),
        Advance::Stepped | Advance::Sequential(_) if task.plan.counted_while().is_none() => {
            &[Approach::Tasks]
        }
        _ => &[Approach::Copies, Approach::Atomics, Approach::Ordered, Approach::Tasks],
    };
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
        let (shares_arrays, approach) = match approach {
            Approach::Atomics => (true, Approach::Copies),
            other => (false, other),
        };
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
            shares_arrays,
            last: Vec::new(),
            task_start: Vec::new(),
            task_end: Vec::new(),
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
        known
            .insert(0, [&self.before[..], &self.thread_start, &self.task_start].concat().join(" "));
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
        if self.approach == Approach::Tasks && plan.stages.is_none() {
            self.walk()?;
        }
        for variable in variables {
            match &variable.role {
                Some(
                    Role::Read | Role::Own | Role::Counter | Role::Synchronised | Role::Generator,
                ) => {}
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
        if let Some(count) = plan.counted_while().filter(|_| self.approach != Approach::Tasks) {
            self.count_up(count).ok_or(Obstacle::Form)?;
        }
        let generator = variables.iter().find(|variable| variable.role == Some(Role::Generator));
        if let Some(name) = generator
            .map(|found| found.name.as_str())
            .or(plan.draws.first().map(|call| call.name()))
        {
            self.split_generators(variables)
                .ok_or_else(|| Obstacle::Remedy { variable: name.into() })?;
        }
        if !plan.exits.is_empty() {
            self.carry_exits().ok_or(Obstacle::Form)?;
        }
        if (self.approach == Approach::Ordered) == self.in_order.is_empty() {
            return Err(Obstacle::Form);
        }
        if plan.carries_exception {
            self.carry_exception().ok_or(Obstacle::Form)?;
        }
        let form = match (self.approach, &plan.stages) {
            (_, Some(stages)) => self.write_stages(stages).ok_or(Obstacle::Form)?,
            (Approach::Tasks, _) => self.write_tasks()?,
            _ => self.write_loop()?,
        };
        Ok(self.finish(form))
    }

    fn finish(mut self, form: String) -> Rewrite {
        let mut rewrite = self.task.rewrite(form, self.splices);
        rewrite.splices.append(&mut self.elsewhere);
        // Tasks only stand in for a `parallel for` that the compiler refuses.
        Rewrite {
            approach: if self.shares_arrays {
                crate::ATOMIC_APPROACH
            } else {
                u8::from(self.approach == Approach::Ordered)
            },
            reordered_bits: self.reordered_bits,
            ..rewrite
        }
    }

    /// Makes a `for` of a `while` that counts.
    fn count_up(&mut self, count: advisor_source::Count<'a>) -> Option<()> {
        let (node, counter, step) = (self.task.node, count.stride.variable, count.stride.statement);
        let (name, test) = (counter.name(), node.loop_condition().filter(Layout::is_spelled)?);
        let start = self.fresh(&format!("{name}_start"));
        self.before.push(format!("{} = {name};", declaration(counter, &start)));
        let end = node.file.text(test.end()..self.task.body.start()).rfind(')')?;
        let header = format!("for ({name} = {start}; {}; {})", test.text(), step.text());
        self.splices.replace(node.start()..test.end() + end + 1, header);
        self.splices.remove(step);
        if node.is_outlived_by(counter, self.task.plan.analysis.index) {
            self.clause("lastprivate(", name);
        }
        self.in_order.iter().all(|part| !part.is_within(step)).then_some(())
    }

    /// Puts an iteration's own lines around the body.
    fn open_body(&mut self) {
        let (body, mut outer) = (self.task.body, Splices::default());
        let lines = std::mem::take(&mut self.task_start);
        match body.child(0).filter(|_| body.kind() == Kind::Block && self.task_end.is_empty()) {
            _ if lines.is_empty() => return,
            Some(first) => outer.above(first, &lines),
            None => {
                let step = body.indent_step();
                let inside = |lines: &[String]| {
                    lines.iter().map(|line| format!("{step}{line}")).collect::<Vec<_>>()
                };
                let head = [vec!["{".into()], inside(&lines)].concat();
                let foot = [inside(&self.task_end), vec!["}".into()]].concat();
                self.nest(&mut outer, [body, body], &head, &foot);
            }
        }
        outer.merge(&self.splices);
        self.splices = outer;
    }

    /// The clause under which the region has one thread only.
    fn condition(&self) -> Option<String> {
        let mut guards = self.task.plan.guards.clone();
        guards.extend(self.has_enough_trips());
        (!guards.is_empty()).then(|| format!("if({})", advisor_plan::conjunction(&guards)))
    }

    /// The test that spares a short run of the loop the cost of threads.
    fn has_enough_trips(&self) -> Option<String> {
        let (Advance::Counted { count, start }, Some(least)) =
            (self.task.plan.advance, self.request.least_trips)
        else {
            return None;
        };
        let is_plain = !count.stride.falls
            && count.stride.amount.is_none()
            && count.bound.constant().is_none()
            && matches!(count.bound.kind(), Kind::Name | Kind::Field | Kind::MethodCall)
            && count.bound.is_spelled();
        (is_plain && start.constant().is_some_and(|start| start < 4))
            .then(|| format!("{} > {least}", count.bound.text()))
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

    fn schedule(&self, may_chunk: bool) -> String {
        let chunk = self.request.chunk.filter(|_| may_chunk);
        let (name, chunk) = match self.request.schedule {
            _ if !self.in_order.is_empty() => return "ordered schedule(dynamic)".into(),
            // Clang 14 gets `linear` wrong under any other schedule.
            _ if self.clauses.iter().any(|(head, _)| head == "linear(") => ("static", None),
            // The early items must come first, for the later ones to be spared.
            _ if !self.task.plan.exits.is_empty() => {
                let run = (SEARCH_RUN_S / self.request.task_s) as u64;
                ("dynamic", run.checked_ilog2().filter(|&bits| bits > 0).map(|bits| 1 << bits))
            }
            Schedule::Dynamic => ("dynamic", chunk),
            Schedule::Guided => ("guided", chunk),
            Schedule::Static | Schedule::Stealing => ("static", chunk),
        };
        // Otherwise LLVM's threads steal from each other, which loses the last values and the order of a search.
        let needs_order = !self.task.plan.exits.is_empty()
            || self.clauses.iter().any(|(head, _)| head == "lastprivate(");
        let order = if needs_order && name != "static" { "monotonic: " } else { "" };
        format!(
            "schedule({order}{name}{})",
            chunk.map(|chunk| format!(", {chunk}")).unwrap_or_default()
        )
    }

    fn write_loop(&mut self) -> Result<String, Obstacle> {
        let mut words = self.clause_list();
        if self.can_collapse() {
            words.insert(0, "collapse(2)".into());
        }
        words.push(self.schedule(!self.can_collapse()));
        self.write_ordered()?;
        self.open_body();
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
        below.append(&mut self.last);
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
        self.splices.indent_own(node.start() + 1..node.end(), inner);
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
