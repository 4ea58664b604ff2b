//! Chooses the functions that run natively, with a summary of their effects.

use std::sync::atomic::Ordering::Relaxed;

use advisor_debuginfo::Symbol;
use advisor_runtime::tracing::protocol::Hello;
use advisor_runtime::tracing::summaries::{self, NOTHROW, Summary, THROW_BAD_ALLOC};
use rustc_hash::FxHashMap;

use super::process::Module;
use crate::observation::Origin;

#[derive(Clone, Copy)]
pub struct NativeCall {
    pub summary: Summary,
    pub function: u64,
    pub wrapper: u64,
    /// The function in which the thread goes on if the result is null.
    pub on_null: Option<u64>,
}

pub struct NativeFunctions {
    /// Each with the address under which it is exported, or 0.
    by_name: FxHashMap<&'static str, NativeCall>,
    names: FxHashMap<u64, &'static str>,
}

impl NativeFunctions {
    pub fn new(hello: &Hello) -> Self {
        let (mut by_name, mut names) = (FxHashMap::default(), FxHashMap::default());
        for ((name, summary), [function, wrapper]) in summaries::functions().zip(&hello.functions) {
            let (function, wrapper) = (function.load(Relaxed), wrapper.load(Relaxed));
            by_name.insert(name, NativeCall { summary, function, wrapper, on_null: None });
            names.entry(function).or_insert(name);
        }
        names.remove(&0);
        Self { by_name, names }
    }

    /// How to run the code at `address`, where `symbol` starts, unless it is to be translated.
    /// A function of the user's that happens to have a library function's name is translated.
    pub fn at(
        &self,
        address: u64,
        module: &Module,
        symbol: Option<&Symbol>,
        origin: Origin,
    ) -> Option<NativeCall> {
        use Summary::*;
        let linked_statically = || {
            let name = symbol.filter(|_| !module.is_system)?.name.as_str();
            self.by_name.get_key_value(name).map(|(name, _)| name)
        };
        let name = *self.names.get(&address).or_else(linked_statically)?;
        let like = |name| Some(NativeCall { function: address, ..*self.by_name.get(name)? });
        match (self.by_name[name].summary, origin) {
            (ThrowBadAlloc, _) => None,
            // The user's own operators may keep state that is not safe for threads.
            (New | NothrowNew | Delete, _) if module.is_system || origin == Origin::User => None,
            (New, _) => {
                let throw = self.exported(THROW_BAD_ALLOC)?.function;
                let nothrow = self.exported(&format!("{name}{NOTHROW}"))?;
                Some(NativeCall { on_null: Some(throw), ..nothrow })
            }
            (_, Origin::System) => like(name),
            // The C library's `malloc_usable_size` may not be the one that goes with these.
            (Free, _) => like("mi_free"),
            (Reallocate, _) => like("mi_realloc"),
            (
                AllocateFirst | AllocateSecond | AllocateProduct | PosixMemalign | ForeignFree
                | ForeignReallocate | RustFree | RustReallocate | NothrowNew | Delete,
                _,
            ) => like(name),
            _ => None,
        }
    }

    fn exported(&self, name: &str) -> Option<NativeCall> {
        self.by_name.get(name).copied().filter(|call| call.function != 0)
    }
}
