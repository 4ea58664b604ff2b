//! The stacks that a report is about, as it shows them.

use std::collections::BTreeMap;

use advisor_results::survey::{
    FoldedPath, Frame, Scope, ScopeId, ScopeKind, Survey, Thread, ThreadId,
};
use anyhow::{Result, ensure};

use super::options::Options;

/// With more processes than this, those that run the same program share a row.
const MOST_PROCESS_ROWS: usize = 16;
const OTHER_PROCESSES_PERCENT: f64 = 2.0;
/// A loop with this percentage of the time is hot.
const HOT_PERCENT: f64 = 5.0;

pub(super) struct Path {
    pub thread: ThreadId,
    /// Outermost first, and never empty.
    pub frames: Vec<Frame>,
    /// The innermost scope, even if it is folded away.
    pub innermost: ScopeId,
    pub cpu_s: f64,
}

/// What a row stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Item<'a> {
    Root,
    Process {
        program: &'a str,
        pid: Option<i32>,
    },
    Module(&'a str),
    Scope(ScopeId),
    /// A function, by the line from which it called.
    Caller(ScopeId, u32),
}

pub(super) struct Label<'a> {
    pub name: String,
    pub scope: Option<&'a Scope>,
    pub line: u32,
}

pub(super) struct Selection<'a> {
    pub survey: &'a Survey,
    pub options: &'a Options,
    pub paths: Vec<Path>,
    /// Of the whole run, which every percentage refers to.
    pub cpu_s: f64,
    pub has_threaded_loop: bool,
    serial_weight: f64,
    processes: usize,
}

impl<'a> Selection<'a> {
    pub fn new(survey: &'a Survey, options: &'a Options) -> Result<Self> {
        ensure!(survey.is_consistent(), "the result is damaged; collect it again");
        let mut selection = Self {
            survey,
            options,
            paths: Vec::new(),
            cpu_s: survey.total().cpu_s,
            has_threaded_loop: survey.has_threaded_loop(),
            serial_weight: survey.serial_weight(),
            processes: 0,
        };
        let mut processes: BTreeMap<_, f64> = BTreeMap::new();
        for tally in &survey.tallies {
            let thread = &survey.threads[tally.thread.0];
            let stack = survey.stack(tally.frame);
            let passes = |test: fn(&Self, &Scope) -> bool| {
                stack.iter().any(|frame| test(&selection, survey.scope(frame.scope)))
            };
            if selection.has_thread(thread) && passes(Self::has_name) && passes(Self::has_module) {
                if tally.cost.samples > 0 {
                    *processes.entry((thread.pid, &thread.program)).or_default() +=
                        tally.cost.cpu_s;
                }
                let innermost = survey.frames[tally.frame.0].scope;
                let frames = selection.visible(&stack);
                selection.paths.push(Path {
                    thread: tally.thread,
                    frames,
                    innermost,
                    cpu_s: tally.cost.cpu_s,
                });
            }
        }
        // A shell that only starts the program does not earn each of them a row.
        let others_s =
            processes.values().sum::<f64>() - processes.values().copied().fold(0.0, f64::max);
        selection.processes =
            if selection.percent(others_s) < OTHER_PROCESSES_PERCENT { 1 } else { processes.len() };
        Ok(selection)
    }

    pub fn is_filtered(&self) -> bool {
        self.paths.len() < self.survey.tallies.len()
    }

    pub fn has_thread(&self, thread: &Thread) -> bool {
        self.options.thread.as_ref().is_none_or(|wanted| match wanted.parse::<i32>() {
            Ok(id) => id == thread.tid || id == thread.pid,
            Err(_) => *wanted == thread.name || *wanted == thread.program,
        })
    }

    pub fn has_name(&self, scope: &Scope) -> bool {
        self.options.name.as_ref().is_none_or(|wanted| {
            let is_at =
                |file| wanted.contains(':') && format!("{file}:{}", scope.line).ends_with(wanted);
            scope.function.contains(wanted) || scope.file.as_ref().is_some_and(is_at)
        })
    }

    pub fn has_module(&self, scope: &Scope) -> bool {
        self.options.module.as_ref().is_none_or(|wanted| scope.module.contains(wanted))
    }

    pub fn percent(&self, cpu_s: f64) -> f64 {
        if self.cpu_s > 0.0 { (100.0 * cpu_s / self.cpu_s).min(100.0) } else { 0.0 }
    }

    /// Of the elapsed time, for what runs on one thread.
    pub fn serial_percent(&self, cpu_s: f64) -> f64 {
        self.percent(cpu_s * self.serial_weight)
    }

    /// The percentage by which a row matters: a serial loop holds up all the cores.
    pub fn importance(&self, scope: Option<&Scope>, total_s: f64) -> f64 {
        let is_serial_loop =
            scope.is_some_and(|scope| scope.kind.is_loop() && !scope.is_threaded());
        if is_serial_loop { self.serial_percent(total_s) } else { self.percent(total_s) }
    }

    pub fn is_hot(&self, scope: &Scope, total_s: f64) -> bool {
        scope.kind.is_loop() && self.importance(Some(scope), total_s) >= HOT_PERCENT
    }

    fn visible(&self, stack: &[Frame]) -> Vec<Frame> {
        let is_library =
            |frame: &Frame| self.survey.scope(frame.scope).kind == ScopeKind::LibraryFunction;
        let mut shown: Vec<Frame> = Vec::new();
        let mut runs = stack.chunk_by(|a, b| is_library(a) == is_library(b)).peekable();
        while let Some(run) = runs.next() {
            if is_library(&run[0]) && !self.options.show_library {
                shown.extend(self.fold_library(shown.last(), run, runs.peek().is_none()));
            } else {
                shown.extend(run);
            }
        }
        if self.options.hide_inlined {
            shown.retain(|frame| !frame.inlined);
        }
        if shown.is_empty() { stack[..1].to_vec() } else { shown }
    }

    /// Of a run of the standard library's frames, keeps the function that the program called and
    /// the one that was running. Inlined plumbing, and the workings of an iterator chain, count as
    /// the caller's own time.
    fn fold_library(
        &self,
        caller: Option<&Frame>,
        run: &[Frame],
        is_innermost: bool,
    ) -> Vec<Frame> {
        let chain = caller
            .map(|frame| self.survey.scope(frame.scope))
            .filter(|scope| scope.kind == ScopeKind::Chain);
        let is_plumbing = |frame: &&Frame| {
            chain.is_some_and(|chain| self.survey.scope(frame.scope).module == chain.module)
        };
        let run = &run[run.iter().take_while(is_plumbing).count()..];
        let Some(last_called) = run.iter().rfind(|frame| !frame.inlined) else { return Vec::new() };
        let first = Frame { inlined: false, ..run[0] };
        let running = (is_innermost && last_called.scope != first.scope).then_some(*last_called);
        [first].into_iter().chain(running).collect()
    }

    /// The rows from below the root to the path's end.
    pub fn top_down_items(&self, path: &Path) -> Vec<Item<'a>> {
        let thread = &self.survey.threads[path.thread.0];
        let pid = (self.processes <= MOST_PROCESS_ROWS).then_some(thread.pid);
        let process = (self.processes > 1 && thread.pid != 0)
            .then_some(Item::Process { program: &thread.program, pid });
        let scopes = path.frames.iter().map(|frame| Item::Scope(frame.scope));
        process.into_iter().chain(scopes).collect::<FoldedPath<_>>().into_vec()
    }

    /// The rows from the path's end out to its start.
    pub fn bottom_up_items(&self, path: &Path) -> Vec<Item<'a>> {
        let is_function =
            |frame: &Frame| self.survey.scope(frame.scope).kind == ScopeKind::Function;
        let mut items: Vec<_> =
            path.frames.iter().rev().map(|frame| Item::Scope(frame.scope)).collect();
        let first_function = path
            .frames
            .iter()
            .rev()
            .position(|frame| !self.survey.scope(frame.scope).kind.is_loop());
        for (index, frame) in path.frames.iter().rev().enumerate() {
            if is_function(frame) && Some(index) != first_function {
                items[index] = Item::Caller(frame.scope, frame.line);
            }
        }
        items.into_iter().collect::<FoldedPath<_>>().into_vec()
    }

    pub fn label(&self, item: Item) -> Label<'a> {
        let plain = |name| Label { name, scope: None, line: 0 };
        match item {
            Item::Root => plain("Total".to_owned()),
            Item::Process { program, pid: Some(pid) } => {
                plain(format!("process {program} ({pid})"))
            }
            Item::Process { program, pid: None } => plain(format!("processes {program}")),
            Item::Module(path) => plain(if path.is_empty() { "[none]" } else { path }.to_owned()),
            Item::Scope(id) => Label::of(self.survey.scope(id)),
            Item::Caller(id, line) => Label { line, ..Label::of(self.survey.scope(id)) },
        }
    }
}

impl<'a> Label<'a> {
    pub fn of(scope: &'a Scope) -> Self {
        let prefix = if scope.kind.is_loop() { "loop in " } else { "" };
        Self { name: format!("{prefix}{}", scope.function), scope: Some(scope), line: scope.line }
    }

    pub fn is_loop(&self) -> bool {
        self.scope.is_some_and(|scope| scope.kind.is_loop())
    }

    pub fn file(&self) -> Option<&'a str> {
        self.scope?.file.as_deref()
    }

    /// The file's name and the line.
    pub fn place(&self) -> Option<String> {
        let name = file_name(self.file()?);
        Some(if self.line == 0 { name.to_owned() } else { format!("{name}:{}", self.line) })
    }

    /// With a loop's place, for tools that tell frames apart by name alone.
    pub fn distinct_name(&self) -> String {
        match self.place().filter(|_| self.is_loop()) {
            Some(place) => format!("{} at {place}", self.name),
            None => self.name.clone(),
        }
    }

    /// The place in the user's code, or else where the code came from.
    pub fn origin(&self) -> String {
        if self.file().is_some()
            && self.scope.is_some_and(|scope| scope.kind == ScopeKind::LibraryFunction)
        {
            return "standard library".to_owned();
        }
        self.place().or_else(|| Some(file_name(&self.scope?.module).to_owned())).unwrap_or_default()
    }
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// As JSON and CSV name it.
pub(super) fn kind_of(item: Item, label: &Label) -> &'static str {
    match item {
        Item::Root | Item::Process { .. } => "root",
        Item::Module(_) => "module",
        _ if label.is_loop() => "loop",
        _ => "function",
    }
}
