//! A loop under rayon.

mod chains;
mod closure;
mod deferred;
mod import;
mod items;
mod outputs;
mod parts;
mod subscripts;
mod types;

use advisor_results::advise::Obstacle;
use advisor_results::dependencies::Cure;

use super::task::Task;
use super::variables::{Role, Use, Variable};
use super::{Request, Rewrite, Splices};
use crate::tree::{Kind, LoopForm, Node};
use parts::Part;

/// The choices that only the compiler can settle.
#[derive(Clone, Copy)]
struct Guess {
    /// Tasks hand back their changes, which are then made in order.
    defers: bool,
    /// The items are first collected serially.
    gathers: bool,
    min_len: Option<u64>,
}

/// The parallel form of one loop, while it is being put together.
struct Pipeline<'t, 'a> {
    task: &'t Task<'a>,
    request: Request<'t>,
    guess: Guess,
    items: Node<'a>,
    /// Statements before the loop, and at the start of each task.
    before: Vec<String>,
    task_start: Vec<String>,
    /// The iterators that go along with the items, each with the name of its item.
    zipped: Vec<(String, String)>,
    parts: Vec<Part<'a>>,
    splices: Splices,
    /// The counter was a `usize` only because it indexed.
    indexes: bool,
    reordered_bits: Option<u32>,
}

pub(super) fn rewrites<'a>(task: &Task<'a>, request: Request) -> Result<Vec<Rewrite>, Obstacle> {
    let node = task.node;
    let items = match node.loop_parts() {
        Some(parts) if parts.form == LoopForm::Items => {
            parts.init.and_then(|init| node.file.node(init).initialiser())
        }
        Some(_) => return Err(Obstacle::Form),
        None => node.child(0),
    };
    let items = items.filter(|_| node.callable().is_some()).ok_or(Obstacle::Form)?;
    task.check_exits(Some(Kind::Try))?;
    let mut attempts = Vec::new();
    for defers in [false, true] {
        let mut variables = task.variables();
        for variable in &mut variables {
            if !defers && may_be_only_read(task, variable) {
                variable.role = Role::Read;
            }
        }
        let is_stateless = variables.iter().all(|variable| variable.role == Role::Read);
        let is_chain = node.loop_parts().is_none() && (task.body == node || is_stateless);
        for (gathers, min_len) in [(false, request.chunk), (false, None), (true, request.chunk)] {
            let guess = Guess { defers, gathers: gathers || task.has_sequential_items(), min_len };
            let (before, task_start, zipped, parts, splices) = Default::default();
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
                indexes: false,
                reordered_bits: None,
            };
            attempts.push(if is_chain {
                pipeline.write_chain()
            } else {
                pipeline.write_loop(&variables)
            });
        }
    }
    if attempts.iter().all(Result::is_err) {
        return attempts.swap_remove(0).map(|only| vec![only]);
    }
    Ok(attempts.into_iter().flatten().collect())
}

/// `scene.draw(row);` looks like a change to `scene`. If tasks made the call with no conflict, the
/// compiler can settle that. A call under a condition may not have run, and could hide a lock.
fn may_be_only_read<'a>(task: &Task<'a>, variable: &Variable<'a>) -> bool {
    let is_plain_call = |used: &Use<'a>| {
        let mut around = used.base.ancestors().take_while(|&outer| outer != task.body);
        used.method().is_some()
            && !around.any(|outer| matches!(outer.kind(), Kind::If | Kind::Match))
    };
    variable.role == Role::Unknown
        && task.skips().is_empty()
        && task.cures_of(&variable.name).next().is_none()
        && variable.uses.iter().filter(|used| used.is_changed()).all(is_plain_call)
}

fn cannot_cure(variable: &Variable) -> Obstacle {
    Obstacle::Remedy { variable: variable.name.clone() }
}

impl<'a> Pipeline<'_, 'a> {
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

    fn write_loop(mut self, variables: &[Variable<'a>]) -> Result<Rewrite, Obstacle> {
        for variable in variables {
            if self.guess.defers
                && !matches!(variable.role, Role::Read | Role::Scratch)
                && self.defer(variable).is_some()
            {
                continue;
            }
            match &variable.role {
                Role::Read if self.is_changed_by_method(variable) => self.divide(variable)?,
                Role::Read => {}
                Role::Output => self.divide(variable)?,
                Role::Scratch => self.add_scratch(variable).ok_or_else(|| cannot_cure(variable))?,
                _ => self.add_part(variable, variables).ok_or_else(|| cannot_cure(variable))?,
            }
        }
        let hidden = self.task.hidden_problems(variables);
        let prints = hidden.iter().any(|problem| problem.cure == Cure::CollectOutput);
        let is_cured = |cure: &Cure| *cure == Cure::CollectOutput;
        if let Some(problem) = hidden
            .iter()
            .find(|problem| !is_cured(&problem.cure))
            .or(hidden.first().filter(|_| prints && self.defer_printing().is_none()))
        {
            return Err(Obstacle::Remedy { variable: problem.site_variable.clone() });
        }
        let form = self.write_closure()?;
        Ok(self.finish(form))
    }

    fn finish(mut self, code: String) -> Rewrite {
        import::add_prelude(self.task.node, &mut self.splices);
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
        Rewrite {
            form: methods.join(", "),
            approach: u8::from(self.guess.defers),
            reordered_bits: self.reordered_bits,
            splices: self.splices,
        }
    }
}
