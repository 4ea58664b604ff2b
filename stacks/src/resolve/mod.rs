//! Turns a stack of addresses into functions and loops.
//!
//! Each address is expanded into its inline frames, and each frame is followed by the source loops
//! whose span holds its line and column. Unrolling, vectorising and inlining therefore cannot bend
//! the tree. An instruction with no usable place borrows that of a neighbour in its machine loop.
//! Without source, the loops of the machine code are used instead.
//!
//! What this misses: a caller that left by a tail call, and code that the compiler gave the line of
//! another loop.

mod code;
mod names;
mod place;
mod pools;
mod regions;
mod scopes;

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use advisor_debuginfo::FileAddress;
use advisor_results::survey::{Scope, ScopeId, ScopeKind};
use advisor_results::{Language, Warning};
use advisor_source::language_of;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{CodeAddress, Module, ModuleId, Sources};
use code::Code;
pub use names::is_pool_library;
use place::{Call, Place, Placer};
pub use pools::{Role, Written};
use scopes::Scopes;

/// A function or loop on a stack.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Step {
    pub scope: ScopeId,
    /// The line that the function is at, or 0.
    pub line: u32,
    pub inlined: bool,
}

pub struct Expanded {
    /// Outermost first.
    pub steps: Vec<Step>,
    /// Whether the innermost of the program's own code has a source line.
    pub has_line: bool,
    pub is_unoptimised: bool,
    /// The loop whose own machine code, or the standard library's on its behalf, was running.
    pub running_loop: Option<ScopeId>,
    pub fork: Option<Fork>,
}

/// Where a stack first passes from the program's own code into a pool that may share work out.
#[derive(Debug, Clone, Copy)]
pub struct Fork {
    /// The first of the steps that are shared out.
    pub step: usize,
    /// How many of the outermost addresses lead up to it.
    pub addresses: usize,
}

pub struct Resolver {
    sources: Sources,
    scopes: Scopes,
    /// By module id. An error holds the path of a module that cannot be read.
    modules: Vec<Result<Code, String>>,
    places: FxHashMap<(CodeAddress, bool), Rc<Place>>,
}

impl Resolver {
    pub fn new(sources: Sources) -> Self {
        Self {
            sources,
            scopes: Scopes::default(),
            modules: Vec::new(),
            places: FxHashMap::default(),
        }
    }

    /// Modules must be added in the order of their ids, and before their addresses are used.
    pub fn add_module(&mut self, module: &Module) {
        let code = Code::open(ModuleId(self.modules.len()), module, self.sources.search_dirs());
        self.modules.push(code.ok_or_else(|| module.path.display().to_string()));
    }

    /// Does the reading and parsing that [`Self::expand`] will need for a stack.
    pub fn prepare(&mut self, addresses: &[CodeAddress]) {
        for (depth, &at) in addresses.iter().enumerate() {
            self.place(at, depth == 0);
        }
    }

    /// Learns each stack's time, so that C and C++ files with next to none need not be parsed.
    pub fn weigh<'a>(&mut self, stacks: impl Iterator<Item = (&'a [CodeAddress], f64)>) {
        const COLD_SHARE: f64 = 0.005;
        let mut times: FxHashMap<_, f64> = FxHashMap::default();
        let mut total = 0.0;
        for (addresses, time) in stacks {
            let mut files = FxHashSet::default();
            for at in addresses {
                let Ok(code) = &self.modules[at.module.0] else { continue };
                files.extend(
                    code.frames(at.address)
                        .iter()
                        .filter_map(|frame| Some(frame.location.as_ref()?.file.clone())),
                );
            }
            files.into_iter().for_each(|file| *times.entry(file).or_default() += time);
            total += time;
        }
        times.retain(|file, time| {
            *time < COLD_SHARE * total && language_of(file) != Some(Language::Rust)
        });
        self.sources.cold_files = times.into_keys().collect();
    }

    /// `addresses` are innermost first.
    pub fn expand(&mut self, addresses: &[CodeAddress]) -> Expanded {
        let outermost_first = addresses.iter().enumerate().rev();
        let places: Vec<_> =
            outermost_first.map(|(depth, &at)| self.place(at, depth == 0)).collect();
        let calls = places.iter().zip(1..).flat_map(|(place, depth)| {
            place.calls.iter().enumerate().map(move |(level, call)| (call, level, depth))
        });
        let calls: Vec<_> = calls.collect();
        let (mut steps, mut fork, mut is_from_pool) = (Vec::new(), None, false);
        let mut holders: FxHashMap<ScopeId, Option<ScopeId>> = FxHashMap::default();
        for (index, &(call, level, depth)) in calls.iter().enumerate() {
            // A task runs apart from the loop that spawned it.
            for &scope in call.around.iter().filter(|_| is_from_pool) {
                if let Entry::Vacant(unseen) = holders.entry(scope) {
                    unseen.insert(None);
                    steps.push(Step { scope, line: call.line, inlined: false });
                }
            }
            is_from_pool = self.is_pool(call) || is_from_pool && !self.is_own(call);
            steps.push(Step { scope: call.function, line: call.line, inlined: level > 0 });
            // `for row in load()` and `load().iter().sum()` call `load` before they loop.
            let runs_once = calls.get(index + 1).is_some_and(|(callee, ..)| !callee.may_iterate);
            let entered = call.loops.len() - if runs_once { call.headers } else { 0 };
            for &scope in &call.loops[..entered] {
                // A closure is within the span of the loop that calls it.
                if *holders.entry(scope).or_insert(Some(call.function)) == Some(call.function) {
                    steps.push(Step { scope, line: call.line, inlined: false });
                }
            }
            let callees = calls[index + 1..].iter().map(|&(callee, ..)| callee);
            if fork.is_none()
                && self.is_own(call)
                && self.shares_out(callees.take_while(|callee| !self.is_own(callee)))
            {
                let is_chain = self.scope(steps[steps.len() - 1].scope).kind == ScopeKind::Chain;
                fork = Some(Fork { step: steps.len() - usize::from(is_chain), addresses: depth });
            }
        }
        let is_own = |call: &Call| self.scope(call.function).kind != ScopeKind::LibraryFunction;
        let innermost_own = places.iter().rfind(|place| place.calls.iter().any(is_own));
        Expanded {
            has_line: innermost_own.is_none_or(|place| place.has_line),
            is_unoptimised: innermost_own.is_some_and(|place| place.is_unoptimised),
            running_loop: self.running_loop(&steps),
            fork,
            steps,
        }
    }

    fn running_loop(&self, steps: &[Step]) -> Option<ScopeId> {
        let index = steps.iter().rposition(|step| self.scope(step.scope).kind.is_loop())?;
        let found = self.scope(steps[index].scope);
        let runs_the_loop = |step: &Step| {
            let callee = self.scope(step.scope);
            let is_plumbing =
                callee.kind == ScopeKind::LibraryFunction && callee.module == found.module;
            step.inlined || is_plumbing && found.kind == ScopeKind::Chain
        };
        steps[index + 1..].iter().all(runs_the_loop).then_some(steps[index].scope)
    }

    fn place(&mut self, at: CodeAddress, is_innermost: bool) -> Rc<Place> {
        let Self { sources, scopes, modules, places } = self;
        let mut find = || match &modules[at.module.0] {
            Ok(code) => {
                let function = &code.function(at.address);
                Placer { code, function, address: at.address, sources, scopes }.place(is_innermost)
            }
            Err(path) => {
                let name = format!(
                    "[{}]",
                    path.rsplit('/').next().unwrap_or_default().trim_matches(['[', ']'])
                );
                let function = scopes.intern(Scope::new(ScopeKind::Placeholder, &name, path), None);
                Place { calls: vec![Call::bare(function)], has_line: false, is_unoptimised: false }
            }
        };
        places.entry((at, is_innermost)).or_insert_with(|| Rc::new(find())).clone()
    }

    pub fn scope(&self, id: ScopeId) -> &Scope {
        &self.scopes.all[id.0]
    }

    /// The global variable that holds `at`, and how far into it that is.
    pub fn variable(&self, at: CodeAddress) -> Option<(String, u64)> {
        let symbol = self.modules[at.module.0].as_ref().ok()?.binary.data_symbol(at.address)?;
        Some((symbol.name, at.address.0 - symbol.addresses.start.0))
    }

    /// Every scope so far, by id.
    pub fn scopes(&self) -> &[Scope] {
        &self.scopes.all
    }

    pub fn placeholder(&mut self, name: &str) -> ScopeId {
        self.scopes.intern(Scope::new(ScopeKind::Placeholder, name, ""), None)
    }

    /// The text of a line in the file of `scope`, if the file is as it was compiled.
    pub fn source_line(&self, scope: ScopeId, line: u32) -> Option<&str> {
        self.scopes.sources[scope.0].as_ref()?.text.as_ref()?.line(line)
    }

    /// What was wrong with the file of `scope`.
    pub fn source_warning(&self, scope: ScopeId) -> Option<&Warning> {
        self.scopes.sources[scope.0].as_ref()?.warning.get()
    }

    /// The modules for which a `.dwo` or `.dwp` file was needed and not found.
    pub fn missing_split_files(&self) -> impl Iterator<Item = &str> {
        self.modules
            .iter()
            .flatten()
            .filter(|code| code.binary.missed_split_file())
            .map(|code| &*code.path)
    }

    /// The vector width of the machine loop at `at`; 0 if it is scalar or in no loop.
    pub fn vector_bits(&self, at: CodeAddress) -> Option<u32> {
        let function = self.modules[at.module.0].as_ref().ok()?.function(at.address);
        let machine = function.machine.as_ref()?;
        Some(machine.loops_at(at.address).next().map_or(0, |index| machine.vector_bits(index)))
    }

    /// Adds to `listing` the instruction at `at`, with the rest of its machine loop if that is short.
    pub fn disassemble(&self, at: CodeAddress, listing: &mut BTreeMap<CodeAddress, String>) {
        const LONGEST_LOOP: usize = 500;
        let Ok(code) = &self.modules[at.module.0] else { return };
        let function = code.function(at.address);
        let Some(machine) = function.machine.as_ref().filter(|_| !listing.contains_key(&at)) else {
            return;
        };
        let innermost = machine.loops_at(at.address).take(1);
        let mut addresses: Vec<FileAddress> =
            innermost.flat_map(|index| machine.body(index)).map(|found| found.address).collect();
        if !(1..=LONGEST_LOOP).contains(&addresses.len()) {
            addresses = vec![at.address];
        }
        listing.extend(
            addresses
                .into_iter()
                .map(|address| (CodeAddress { address, ..at }, machine.assembly(address))),
        );
    }
}
