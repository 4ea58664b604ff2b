//! A stack, split where the program's own code ends and the libraries that wait for it begin.

use advisor_results::survey::{Scope, ScopeKind};
use advisor_results::waits::Call;
use advisor_stacks::{CodeAddress, Resolver, Step};

/// Libraries of locks and channels, by their namespace or their source folder.
const LOCK_LIBRARIES: &[&str] = &[
    "parking_lot",
    "lock_api",
    "crossbeam_channel",
    "crossbeam-channel",
    "crossbeam_utils",
    "crossbeam-utils",
    "flume",
    "once_cell",
    "ittapi",
    "ittnotify",
];
const MOST_CALLS: usize = 16;
/// A chain of method calls may begin this many lines above its last.
const CHAIN_LINES: u32 = 3;

#[derive(Default)]
pub struct Site {
    /// Innermost first.
    pub own: Vec<Call>,
    /// The libraries' functions below the innermost own call, outermost first, each with its module.
    pub below: Vec<(String, String)>,
    /// The innermost own line, with the lines before it if it continues them.
    pub statement: String,
    /// The first line of each source loop around the wait, and its number of lines. Outermost first.
    pub loops: Vec<(String, u32)>,
}

impl Site {
    pub fn resolve(addresses: &[CodeAddress], resolver: &mut Resolver) -> Self {
        let steps = resolver.expand(addresses).steps;
        let scope = |step: &Step| resolver.scope(step.scope);
        let (loops, functions): (Vec<Step>, Vec<_>) =
            steps.into_iter().partition(|step| scope(step).kind.is_loop());
        let innermost_own = functions.iter().rposition(|step| is_own(scope(step)));
        let below = functions[innermost_own.map_or(0, |index| index + 1)..].iter().map(scope);
        let below = below.filter(|scope| !scope.module.contains("libadvisor_"));
        let call = |step: &Step| Call {
            function: scope(step).function.clone(),
            file: scope(step).file.clone(),
            line: (step.line != 0).then_some(step.line),
            source: None,
        };
        let own = functions.iter().rev().filter(|step| is_own(scope(step)));
        let own_loops = loops
            .iter()
            .filter(|step| scope(step).kind == ScopeKind::SourceLoop && is_users(scope(step)));
        let describe = |step: &Step| {
            let Scope { line, end_line, .. } = *scope(step);
            let text = resolver.source_line(step.scope, line).unwrap_or_default();
            (text.to_owned(), end_line.saturating_sub(line) + 1)
        };
        let mut site = Self {
            own: own.take(MOST_CALLS).map(call).collect(),
            below: below.map(|scope| (scope.function.clone(), scope.module.clone())).collect(),
            statement: String::new(),
            loops: own_loops.map(describe).collect(),
        };
        // rustc adds a C `main` around the program's own.
        if matches!(&site.own[..], [.., own, Call { file: None, .. }] if own.function.ends_with("::main"))
        {
            site.own.pop();
        }
        if let Some(Step { scope, line, .. }) = innermost_own.map(|index| functions[index]) {
            site.own[0].source = resolver.source_line(scope, line).map(str::to_owned);
            for line in (line.saturating_sub(CHAIN_LINES)..=line).rev() {
                let Some(text) = resolver.source_line(scope, line) else { break };
                site.statement.insert_str(0, text.trim());
                if !site.statement.starts_with('.') {
                    break;
                }
            }
        }
        site
    }

    /// What a report shows of it.
    pub fn calls(&self) -> Vec<Call> {
        let bare = |(function, _): &(String, _)| Call {
            function: function.clone(),
            file: None,
            line: None,
            source: None,
        };
        match self.own.is_empty() {
            true => self.below.iter().rev().take(MOST_CALLS).map(bare).collect(),
            false => self.own.clone(),
        }
    }

    /// The library function that the program called.
    pub fn called(&self) -> Option<&str> {
        let function = &self.below.first().filter(|_| !self.own.is_empty())?.0;
        // A function with no symbol is named by its address.
        (!function.contains("+0x")).then_some(function.trim_start_matches('_'))
    }

    pub fn passes(&self, parts: &[&str]) -> bool {
        self.below.iter().any(|(function, _)| parts.iter().any(|part| function.contains(part)))
    }

    /// `at FILE:LINE`, or `in FUNCTION`.
    pub fn place(&self) -> Option<String> {
        Some(match self.calls().into_iter().next()? {
            Call { file: Some(file), line: Some(line), .. } => {
                format!("at {}:{line}", file.rsplit('/').next().unwrap_or(&file))
            }
            call => format!("in {}", call.function),
        })
    }
}

fn is_own(scope: &Scope) -> bool {
    scope.kind == ScopeKind::Function && scope.function != "_start" && is_users(scope)
}

fn is_users(scope: &Scope) -> bool {
    !LOCK_LIBRARIES.iter().any(|library| match &scope.file {
        Some(file) => file.contains("/registry/") && file.contains(&format!("/{library}")),
        None => scope.function.starts_with(library) && scope.function.contains("::"),
    })
}
