//! Which loops are worth a look, and where tasks might serve instead.

use std::collections::BTreeMap;

use advisor_results::Invocation;
use advisor_results::survey::{Scope, ScopeId, ScopeKind};

use super::rows;
use super::selection::{Item, Label, Selection, file_name};
use super::tree::Tree;
use crate::text::{BOLD, next_command, paragraph, seconds, short_path};

const MOST_NESTS: usize = 5;
const MOST_INNER_LOOPS: usize = 2;
/// An inner loop with this share of its outer loop's time is another way to thread the same work.
const SAME_WORK: f64 = 0.85;
/// The percentage of the time from which a loop, a recursion or each of two calls has much of it.
const MUCH_PERCENT: f64 = 15.0;
const LEAST_OBSERVATIONS: u32 = 30;
/// Instances are called short if they are known to last no longer than this.
const SHORT_INSTANCE_S: f64 = 0.003;

/// A hot loop, and the hot loops that it holds most of.
struct Nest {
    outer: ScopeId,
    total_s: f64,
    /// The loop that most of its time is in, if there is one.
    within: Option<ScopeId>,
    /// How many loops are around it, on average.
    depth: usize,
    alternatives: Vec<ScopeId>,
    too_short: Vec<ScopeId>,
}

struct Adviser<'a> {
    invocation: &'a Invocation,
    selection: &'a Selection<'a>,
    tree: Tree<'a>,
}

pub(super) fn text(invocation: &Invocation, selection: &Selection) -> String {
    let adviser = Adviser { invocation, selection, tree: Tree::top_down(selection) };
    let mut entries: Vec<_> =
        adviser.nests().iter().take(MOST_NESTS).map(|nest| adviser.describe(nest)).collect();
    // Whether calls already run side by side is not known, as it is for loops.
    if !selection.has_threaded_loop {
        entries.extend(adviser.recursion().or_else(|| adviser.sibling_calls()));
    }
    match entries.is_empty() {
        true if selection.paths.is_empty() => String::new(),
        true if selection.has_threaded_loop => {
            let command = next_command(invocation, &["waits"]);
            format!(
                "No serial loop takes much of the time. To see what the threads wait for:\n  {command}\n"
            )
        }
        true => "No loop takes enough of the time to be worth threading.\n".to_owned(),
        false => format!("{BOLD}Worth a look{BOLD:#}\n{}", entries.concat()),
    }
}

impl Adviser<'_> {
    fn scope(&self, id: ScopeId) -> &Scope {
        self.selection.survey.scope(id)
    }

    fn loop_id(&self, item: Item) -> Option<ScopeId> {
        let Item::Scope(id) = item else { return None };
        self.scope(id).kind.is_loop().then_some(id)
    }

    /// Those with much time first, and among them the outermost.
    fn nests(&self) -> Vec<Nest> {
        let hot = rows::loops(self.selection).into_iter().filter_map(|row| {
            let id = self.loop_id(row.item)?;
            let scope = self.scope(id);
            (self.selection.is_hot(scope, row.total_s) && !scope.is_threaded())
                .then(|| self.nest_of_one(id, row.total_s))
        });
        let mut hot: Vec<_> = hot.collect();
        hot.sort_by_key(|nest| nest.depth);
        let mut nests: Vec<Nest> = Vec::new();
        let mut nest_of: BTreeMap<ScopeId, usize> = BTreeMap::new();
        for nest in hot {
            let id = nest.outer;
            let around = nest.within.and_then(|within| nest_of.get(&within).copied());
            let is_same_work = |index: usize| {
                (SAME_WORK..1.0 / SAME_WORK).contains(&(nest.total_s / nests[index].total_s))
            };
            let index = match around {
                Some(index) if self.short_instance_s(id).is_some() => {
                    nests[index].too_short.push(id);
                    index
                }
                Some(index) if is_same_work(index) => {
                    nests[index].alternatives.push(id);
                    index
                }
                _ => {
                    nests.push(nest);
                    nests.len() - 1
                }
            };
            nest_of.insert(id, index);
        }
        let is_in_serial_loop = |nest: &Nest| {
            nest.depth > 0 && !nest.within.is_some_and(|within| self.scope(within).is_threaded())
        };
        nests
            .retain(|nest| !is_in_serial_loop(nest) || self.short_instance_s(nest.outer).is_none());
        nests.sort_by_key(|nest| self.selection.serial_percent(nest.total_s) < MUCH_PERCENT);
        nests
    }

    fn nest_of_one(&self, id: ScopeId, total_s: f64) -> Nest {
        let mut time_within: BTreeMap<ScopeId, f64> = BTreeMap::new();
        let mut depth = 0.0;
        for (index, node) in
            self.tree.0.iter().enumerate().filter(|(_, node)| node.item == Item::Scope(id))
        {
            let above: Vec<_> =
                self.tree.ancestors(index).filter_map(|above| self.loop_id(above.item)).collect();
            if let Some(&around) = above.first().filter(|_| !above.contains(&id)) {
                *time_within.entry(around).or_default() += node.total_s;
                depth += above.len() as f64 * node.total_s / total_s;
            }
        }
        let within =
            time_within.into_iter().find(|&(_, cpu_s)| cpu_s > total_s / 2.0).map(|(id, _)| id);
        Nest {
            outer: id,
            total_s,
            within,
            depth: depth.round() as usize,
            alternatives: Vec::new(),
            too_short: Vec::new(),
        }
    }

    /// The most that a loop's instances can last on average, if that is short. Each time the next
    /// sample was outside the loop, an instance had ended; many more may have ended unseen.
    fn short_instance_s(&self, id: ScopeId) -> Option<f64> {
        let exits = self.scope(id).exits;
        let longest_s = self.selection.survey.quality.interval_s * f64::from(exits.observed)
            / f64::from(exits.left);
        (exits.observed >= LEAST_OBSERVATIONS && longest_s <= SHORT_INSTANCE_S).then_some(longest_s)
    }

    /// For a sentence: by the file's name alone, unless another file has the same.
    fn place(&self, id: ScopeId) -> String {
        let scope = self.scope(id);
        let Some(file) = scope.file.as_deref() else {
            return format!("the {}", Label::of(scope).name);
        };
        let mut files =
            self.selection.survey.scopes.iter().filter_map(|scope| scope.file.as_deref());
        let is_shared = files.any(|other| other != file && file_name(other) == file_name(file));
        self.loop_argument(
            scope,
            if is_shared { short_path(self.invocation, file) } else { file_name(file) },
        )
    }

    /// As `--loop` takes it, with a column only if an outer loop starts on the same line.
    fn loop_argument(&self, scope: &Scope, file: &str) -> String {
        let is_before = |other: &Scope| {
            other.kind.is_loop()
                && (&other.file, other.line) == (&scope.file, scope.line)
                && other.column < scope.column
        };
        match (scope.line, scope.column) {
            (0, _) => file.to_owned(),
            (line, column) if self.selection.survey.scopes.iter().any(is_before) => {
                format!("{file}:{line}:{column}")
            }
            (line, _) => format!("{file}:{line}"),
        }
    }

    fn entry(&self, total_s: f64, sentence: &str) -> String {
        paragraph(&format!("{:5.1}%  ", self.selection.percent(total_s)), sentence)
    }

    fn describe(&self, nest: &Nest) -> String {
        const INDENT: &str = "        ";
        let scope = self.scope(nest.outer);
        let places = |ids: &[ScopeId]| -> Vec<_> {
            ids.iter().take(MOST_INNER_LOOPS).map(|&id| self.place(id)).collect()
        };
        let within =
            nest.within.map(|id| format!(", within {}", self.place(id))).unwrap_or_default();
        let label = Label::of(scope);
        let place = match scope.file {
            Some(_) => format!("at {}", self.place(nest.outer)),
            None => format!("in {}", label.origin()),
        };
        let mut text = self.entry(nest.total_s, &format!("{} {place}{within}", label.name));
        if self.selection.has_threaded_loop {
            let percent = (100.0 * nest.total_s / self.selection.survey.elapsed_s).min(100.0);
            text += &format!(
                "{INDENT}It is still serial, and takes {percent:.0}% of the elapsed time.\n"
            );
        }
        if let Some(longest_s) = self.short_instance_s(nest.outer) {
            let sentence = format!(
                "It runs for at most {} at a time, which may be too short for threads.",
                seconds(longest_s)
            );
            text += &paragraph(INDENT, &sentence);
        }
        if !nest.alternatives.is_empty() {
            let inner = places(&nest.alternatives).join(", then ");
            text += &paragraph(
                INDENT,
                &format!("If its iterations depend on each other, try {inner}."),
            );
        }
        let instances = nest
            .too_short
            .iter()
            .take(MOST_INNER_LOOPS)
            .filter_map(|&id| self.short_instance_s(id));
        if let Some(longest_s) = instances.reduce(f64::max) {
            let inner = places(&nest.too_short).join(" and ");
            let sentence = format!(
                "Prefer it to {inner} inside it, whose instances are short: {} or less.",
                seconds(longest_s)
            );
            text += &paragraph(INDENT, &sentence);
        }
        if let Some(file) = scope.file.as_ref().filter(|_| scope.kind != ScopeKind::MachineLoop) {
            let place = self.loop_argument(scope, short_path(self.invocation, file));
            text += &format!("{INDENT}{}\n", self.command(&place));
        }
        text
    }

    fn command(&self, place: &str) -> String {
        let mut invocation = self.invocation.clone();
        let is_cargo = invocation
            .command
            .first()
            .is_some_and(|program| program.rsplit('/').next() == Some("cargo"));
        if !is_cargo {
            invocation.build.get_or_insert_with(|| "BUILD_COMMAND".to_owned());
        }
        if invocation.command.is_empty() {
            invocation.command.push("PROGRAM".to_owned());
        }
        next_command(&invocation, &["suitability", "--loop", place])
    }

    /// The hottest function that calls itself with no loop around or between the calls.
    fn recursion(&self) -> Option<String> {
        let mut times: BTreeMap<ScopeId, f64> = BTreeMap::new();
        for path in &self.selection.paths {
            let scopes = path.frames.iter().map(|frame| frame.scope);
            let calls: Vec<_> = scopes.take_while(|&id| !self.scope(id).kind.is_loop()).collect();
            let recurs = |&(index, id): &(usize, &ScopeId)| {
                self.scope(*id).kind == ScopeKind::Function && calls[index + 1..].contains(id)
            };
            if let Some((_, &id)) = calls.iter().enumerate().find(recurs) {
                *times.entry(id).or_default() += path.cpu_s;
            }
        }
        let (id, total_s) = times.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let sentence = format!(
            "recursion in {} at {}, with no loop around it. If it calls itself more than once, mark \
             each call as a task of one site, and run `advisor suitability`.",
            self.scope(id).function,
            self.place(id)
        );
        (self.selection.percent(total_s) >= MUCH_PERCENT).then(|| self.entry(total_s, &sentence))
    }

    /// The outermost function that makes several long calls with no loop around them.
    fn sibling_calls(&self) -> Option<String> {
        let function = |item| match item {
            Item::Scope(id) if self.scope(id).kind == ScopeKind::Function => Some(id),
            _ => None,
        };
        self.tree.0.iter().enumerate().find_map(|(index, node)| {
            let caller = function(node.item)?;
            let children = node.children.iter().map(|&child| &self.tree.0[child]);
            let long = children.filter(|child| self.selection.percent(child.total_s) >= MUCH_PERCENT);
            let calls: Vec<_> = long.filter_map(|child| Some((function(child.item)?, child.total_s))).collect();
            if calls.len() < 2 || self.tree.ancestors(index).any(|above| self.loop_id(above.item).is_some()) {
                return None;
            }
            let names: Vec<_> = calls.iter().map(|&(id, _)| self.scope(id).function.as_str()).collect();
            let sentence = format!(
                "{} at {} calls {} one after the other. If they are independent, mark each call as a \
                 task of one site, and run `advisor suitability`.",
                self.scope(caller).function,
                self.place(caller),
                names.join(" and ")
            );
            Some(self.entry(calls.iter().map(|(_, total_s)| total_s).sum(), &sentence))
        })
    }
}
