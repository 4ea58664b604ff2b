//! A loop under rayon.

mod bounds;
mod chains;
mod closure;
mod deferred;
mod gate;
mod import;
mod items;
mod outputs;
mod parts;
mod stages;
mod streams;
mod types;

use crate::layout::Layout;
use advisor_plan::Role;
use advisor_results::advise::Obstacle;

use super::task::Task;
use super::variables::Variable;
use super::{Request, Rewrite, Splices};
use advisor_source::tree::{Kind, LoopForm, Node};
pub use bounds::Unshared;
pub use gate::{behind_feature, with_extern_crate};
use parts::Part;

/// The choices that only the compiler can settle.
#[derive(Clone, Copy)]
struct Guess {
    /// Tasks hand back their changes, which are then made in order.
    defers: bool,
    /// The items are first collected serially.
    gathers: bool,
    min_len: Option<u64>,
    /// A method that may change an element does.
    divides: bool,
}

/// The parallel form of one loop, while it is being put together.
struct Pipeline<'t, 'a> {
    task: &'t Task<'t, 'a>,
    request: Request<'t>,
    guess: Guess,
    items: Node<'a>,
    /// Statements before the loop, and at the start of each task.
    before: Vec<String>,
    task_start: Vec<String>,
    after: Vec<String>,
    /// In a loop over batches: the statements before the first, and the variable that ends it.
    ahead: Vec<String>,
    last_batch: Option<String>,
    /// The name for an item's number, if tasks need that.
    numbered: Option<String>,
    /// The iterators that go along with the items, each with the name of its item.
    zipped: Vec<(String, String)>,
    parts: Vec<Part<'a>>,
    splices: Splices,
    /// The counter was a `usize` only because it indexed.
    indexes: bool,
    reordered_bits: Option<u32>,
    guards: Vec<String>,
    assumptions: Vec<advisor_results::advise::Assumption>,
}

pub(super) fn rewrites<'t>(
    task: &'t Task<'t, '_>,
    request: Request<'t>,
) -> Result<Vec<Result<Rewrite, Obstacle>>, Obstacle> {
    let node = task.node;
    let items = match node.loop_parts() {
        Some(parts) if parts.form == LoopForm::Items => {
            parts.init.and_then(|init| node.file.node(init).initialiser())
        }
        Some(_) if task.plan.stages.is_some() || task.plan.counted_while().is_some() => Some(node),
        Some(_) => return Err(Obstacle::Form),
        None => node.child(0),
    };
    let items = items.filter(|_| node.callable().is_some()).ok_or(Obstacle::Form)?;
    let (variables, plan) = (Variable::all(task), task.plan);
    let needs_nothing =
        |role: &Role| matches!(role, Role::Read | Role::Own | Role::Synchronised | Role::Counter);
    let is_named = |object: &&advisor_plan::Object| {
        !object.is_named_elsewhere(&plan.analysis.code)
            && variables.iter().any(|variable| {
                variable.objects.iter().any(|known| {
                    std::ptr::from_ref(*known).cast::<()>() == std::ptr::from_ref(*object).cast()
                })
            })
    };
    let is_stateless = variables.iter().all(|variable| variable.role == Some(Role::Read))
        && plan.in_order.is_empty();
    let is_chain = node.loop_parts().is_none() && (task.body == node || is_stateless);
    if let Some(object) = plan
        .objects
        .iter()
        .find(|object| !needs_nothing(&object.role) && (is_chain || !is_named(object)))
    {
        return Err(if let Role::InOrder(doubt) = &object.role {
            Obstacle::Doubt(doubt.clone())
        } else {
            Obstacle::Remedy { variable: object.text() }
        });
    }
    let mut attempts = Vec::new();
    for (defers, divides) in [(false, false), (false, true), (true, false), (true, true)] {
        for (gathers, min_len) in [(false, request.chunk), (false, None), (true, request.chunk)] {
            let guess =
                Guess { defers, gathers: gathers || task.has_sequential_items(), min_len, divides };
            let (before, task_start, zipped, parts, splices, assumptions) = Default::default();
            let guards = plan.guards.clone();
            let pipeline = Pipeline {
                task,
                request,
                guess,
                items,
                before,
                task_start,
                zipped,
                parts,
                splices,
                after: Vec::new(),
                ahead: Vec::new(),
                last_batch: None,
                numbered: None,
                indexes: false,
                reordered_bits: None,
                guards,
                assumptions,
            };
            attempts.push(if is_chain {
                pipeline.write_chain()
            } else {
                pipeline.write_loop(&variables)
            });
        }
    }
    Ok(attempts)
}

fn cannot_cure(variable: &Variable<'_, '_>) -> Obstacle {
    match variable
        .objects
        .iter()
        .find_map(|object| if let Role::InOrder(doubt) = &object.role { Some(doubt) } else { None })
    {
        Some(doubt) => Obstacle::Doubt(doubt.clone()),
        None => Obstacle::Remedy { variable: variable.name.clone() },
    }
}

impl<'t, 'a> Pipeline<'t, 'a> {
    fn fresh(&self, wish: &str) -> String {
        let mut known = Splices::default();
        let names = self
            .zipped
            .iter()
            .map(|(_, name)| name)
            .chain(self.parts.iter().map(|part| &part.name));
        names.for_each(|name| known.insert(0, name));
        self.before
            .iter()
            .for_each(|line| known.insert(0, line.split('=').next().unwrap_or_default()));
        self.task.fresh(wish, self.request, &known)
    }

    fn write_loop(mut self, variables: &[Variable<'t, 'a>]) -> Result<Rewrite, Obstacle> {
        // Rows may add guards, on which it depends whether a declaration can move.
        let (scratch, rest): (Vec<_>, Vec<_>) = variables
            .iter()
            .partition(|variable| matches!(variable.role, Some(Role::Scratch { .. })));
        for variable in rest.into_iter().chain(scratch) {
            let may_change = self.guess.divides
                && variable.objects.iter().any(|object| object.role == Role::Read);
            let is_divided = variable.objects.iter().all(|object| object.is_unchecked());
            match &variable.role {
                Some(Role::Read) if !may_change => {}
                Some(Role::Own) if is_divided => {}
                Some(Role::Generator) => {
                    self.split_generator(variable).ok_or_else(|| cannot_cure(variable))?
                }
                Some(Role::Scratch { needs_first, keeps_last: false }) => {
                    self.add_scratch(variable, *needs_first).ok_or_else(|| cannot_cure(variable))?
                }
                _ if self.guess.defers && self.defer(variable).is_some() => {}
                Some(Role::Read) => drop(self.divide(variable)),
                Some(Role::Own | Role::Shifted) => self
                    .divide(variable)
                    .ok_or_else(|| Obstacle::Subscript { variable: variable.name.clone() })?,
                _ => self.add_part(variable, variables).ok_or_else(|| cannot_cure(variable))?,
            }
        }
        self.defer_printing()?;
        if let Some(stages) = &self.task.plan.stages {
            self.add_tail(stages).ok_or(Obstacle::Form)?;
        }
        let form = self.write_closure()?;
        self.repeat_batches().ok_or(Obstacle::Form)?;
        self.finish(form)
    }

    /// Code that stands for the loop, one level further in.
    fn nested(&self, code: String) -> String {
        let (node, step) = (self.task.node, self.task.node.indent_step());
        // A string may span lines, and must stay as it is.
        if node.descendants().any(|part| part.kind() == Kind::Literal && part.text().contains('\n'))
        {
            return code;
        }
        code.replace('\n', &format!("\n{step}")).replace(&format!("\n{step}\n"), "\n\n")
    }

    /// Keeps the loop as it was for when a guard does not hold.
    fn guard(&mut self) -> Result<(), Obstacle> {
        let (node, file) = (self.task.node, self.task.file());
        let is_statement = node.parent().is_some_and(|outer| outer.kind() == Kind::Block)
            && (node.entry().discarded || node.loop_parts().is_some());
        let span = if is_statement { node.full_span() } else { node.span() };
        let is_operand = !is_statement
            && node.parent().is_some_and(|outer| {
                !matches!(outer.kind(), Kind::Declare | Kind::Block | Kind::Assign)
            });
        let (indent, step) = (node.line_indent(), node.indent_step());
        for &branch in &self.task.plan.excluded {
            if !self.splices.covers(branch) {
                self.splices.replace(branch.span(), "{ unreachable!() }");
            }
        }
        let Some(parallel) = self.splices.take_within(file, span.clone()) else {
            return Err(Obstacle::Form);
        };
        let [parallel, serial] = [parallel, file.text(span.clone())].map(|code| self.nested(code));
        let condition = advisor_plan::conjunction(&self.guards);
        let choice = format!(
            "if {condition} {{\n{indent}{step}{parallel}\n{indent}}} else {{\n{indent}{step}{serial}\n{indent}}}"
        );
        self.splices.replace(span, if is_operand { format!("({choice})") } else { choice });
        Ok(())
    }

    fn finish(mut self, code: String) -> Result<Rewrite, Obstacle> {
        let node = self.task.node;
        if !self.guards.is_empty() {
            self.guard()?;
        }
        if self.task.plan.recurses {
            let statement = [node]
                .into_iter()
                .chain(node.ancestors())
                .find(|inner| inner.parent().is_some_and(|outer| outer.kind() == Kind::Block))
                .unwrap_or(node);
            let mut first = Splices::default();
            first.above(
                statement,
                &[
                    "// The tasks recurse, so give them as much stack as the main thread has."
                        .into(),
                    "let _ = rayon::ThreadPoolBuilder::new().stack_size(16 << 20).build_global();"
                        .into(),
                ],
            );
            first.merge(&self.splices);
            self.splices = first;
        }
        import::add_prelude(node, &mut self.splices);
        let code = self.before.concat().replace(".collect(", "") + &code;
        let is_rayon = |word: &&str| {
            word.contains("par_")
                || word.contains("for_each")
                || [
                    "fold",
                    "try_fold",
                    "sum",
                    "product",
                    "reduce",
                    "reduce_with",
                    "collect",
                    "with_min_len",
                    "find_map_first",
                ]
                .contains(word)
        };
        let mut methods: Vec<_> = code
            .split('.')
            .skip(1)
            .filter_map(|call| call.split(['(', ':']).next())
            .filter(is_rayon)
            .collect();
        methods.dedup();
        let mut rewrite = self.task.rewrite(methods.join(", "), self.splices);
        rewrite.assumptions.append(&mut self.assumptions);
        Ok(Rewrite {
            approach: u8::from(self.guess.defers),
            reordered_bits: self.reordered_bits,
            guards: self.guards,
            ..rewrite
        })
    }
}
