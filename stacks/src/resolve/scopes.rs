//! Gives each function and loop one id, however many addresses and processes it appears in.

use std::rc::Rc;

use advisor_results::survey::{Scope, ScopeId, ScopeKind};
use rustc_hash::FxHashMap;

use crate::sources::Source;

#[derive(PartialEq, Eq, Hash)]
struct Key {
    kind: ScopeKind,
    /// Empty for a loop with a place: each instance of a generic function has the same loops.
    name: String,
    /// The file, or for code without one its module.
    home: String,
    line: u32,
    column: u32,
}

#[derive(Default)]
pub(super) struct Scopes {
    pub all: Vec<Scope>,
    /// The source of each scope that has one.
    pub sources: Vec<Option<Rc<Source>>>,
    /// Whether each scope is a thread pool's.
    pub are_pools: Vec<bool>,
    ids: FxHashMap<Key, ScopeId>,
}

impl Scopes {
    pub fn intern(&mut self, scope: Scope, source: Option<&Rc<Source>>) -> ScopeId {
        let has_place = scope.kind.is_loop() && scope.line != 0;
        let key = Key {
            kind: scope.kind,
            name: if has_place { String::new() } else { scope.function.clone() },
            home: scope.file.clone().unwrap_or_else(|| scope.module.clone()),
            line: scope.line,
            column: scope.column,
        };
        *self.ids.entry(key).or_insert_with(|| {
            self.are_pools.push(super::names::is_pool(&scope));
            self.all.push(scope);
            self.sources.push(source.cloned());
            ScopeId(self.all.len() - 1)
        })
    }
}
