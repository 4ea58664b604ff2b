//! What a frame has to do with a thread pool.

use advisor_results::survey::{ScopeId, ScopeKind};
use advisor_source::Position;

use super::Resolver;
use super::names::is_pool_library;
use super::place::Call;
use crate::CodeAddress;

/// These move work to a pool's thread, and do not share it out.
const HANDOVERS: &[&str] = &["::install", "task_arena"];
/// Parts of the names that compilers give to the bodies of closures and parallel regions.
const BODIES: &[&str] = &["{closure", "{lambda", "operator()", "._omp_fn", ".omp_"];

/// Of one address, with all that is inlined there.
#[derive(Debug, Clone)]
pub struct Role {
    /// The start of the function as it was linked, which differs for each instance of a generic one.
    pub function: CodeAddress,
    /// That function is a pool's.
    pub is_pools: bool,
    /// It is in the shared library of OpenMP or TBB.
    pub is_pool_library: bool,
    /// A function of a pool comes after the last of the program's own, if there is one.
    pub ends_in_pool: bool,
    /// It is where rayon starts a job.
    pub starts_job: bool,
    /// It is rayon's search for a job.
    pub seeks_job: bool,
    /// The outermost and the innermost of the program's own functions.
    pub own: Option<[Written; 2]>,
}

/// Where a call is in the source.
#[derive(Debug, Clone)]
pub struct Written {
    /// The file, and the function with a name that holds it.
    pub home: (String, String),
    /// It is in a closure or a parallel region of that function.
    pub is_in_body: bool,
    pub line: u32,
    pub loops: Vec<ScopeId>,
}

impl Resolver {
    pub fn role(&mut self, at: CodeAddress, is_innermost: bool) -> Role {
        let calls = &self.place(at, is_innermost).calls;
        let code = self.modules[at.module.0].as_ref().ok();
        let address = code.map_or(at.address, |code| code.function(at.address).addresses.start);
        let name = |call: &Call| self.scope(call.function).function.as_str();
        let starts_job =
            |name: &str| name.starts_with("rayon_core::job::") && name.ends_with("execute");
        let mut own = calls.iter().filter(|call| self.is_own(call));
        let (outermost, innermost) = (own.clone().next(), own.next_back());
        let mut after_own = calls.iter().rev().take_while(|call| !self.is_own(call));
        Role {
            function: CodeAddress { address, ..at },
            is_pools: self.is_pool(&calls[0]),
            is_pool_library: code.is_some_and(|code| is_pool_library(code.path.as_ref())),
            ends_in_pool: after_own.any(|call| self.is_pool(call)),
            starts_job: starts_job(name(&calls[0])),
            seeks_job: calls.iter().any(|call| name(call).ends_with("::wait_until_cold")),
            own: outermost.zip(innermost).map(|(a, b)| [self.written(a), self.written(b)]),
        }
    }

    fn written(&self, call: &Call) -> Written {
        let scope = self.scope(call.function);
        let body = BODIES.iter().filter_map(|part| scope.function.find(part)).min();
        let outline =
            self.scopes.sources[call.function.0].as_ref().and_then(|it| it.outline.as_ref());
        let parsed = outline.and_then(|it| it.function_at(Position { line: call.line, column: 0 }));
        let named = scope.function[..body.unwrap_or(scope.function.len())].trim_end_matches(':');
        Written {
            home: (scope.file.clone().unwrap_or_default(), parsed.unwrap_or(named).to_owned()),
            is_in_body: body.is_some(),
            line: call.line,
            loops: [&call.around[..], &call.loops].concat(),
        }
    }

    pub(super) fn is_own(&self, call: &Call) -> bool {
        self.scope(call.function).kind == ScopeKind::Function
    }

    pub(super) fn is_pool(&self, call: &Call) -> bool {
        self.scopes.are_pools[call.function.0]
    }

    /// Whether the calls between two of the program's own may share work out among threads.
    pub(super) fn shares_out<'a>(&self, between: impl Iterator<Item = &'a Call> + Clone) -> bool {
        let mut pools = between.filter(|call| self.is_pool(call));
        let is_handover = |call: &Call| {
            HANDOVERS.iter().any(|part| self.scope(call.function).function.contains(part))
        };
        pools.clone().next().is_some() && !pools.any(is_handover)
    }
}
