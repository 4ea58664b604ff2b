//! Everything that one iteration of a loop may do, on any input and in any function that it calls.
//!
//! The loop's body is run once on symbols, with its callees put in place. Numbers are polynomials
//! and pointers are access paths. Where paths through the code meet, or a loop comes round, values
//! are widened until they stand for all of them. What is not understood becomes an event.
//!
//! Subscripts are taken not to wrap around. Rust's types are not known, so there a call may be of
//! any function with its name, and the compiler has the last word on what is changed.

mod algorithms;
mod atoms;
mod c_library;
mod c_names;
mod calls;
mod control;
mod cpp_library;
mod effort;
mod expressions;
mod implied;
mod loops;
mod machine;
mod numbers;
mod path;
mod poly;
mod rust_calls;
mod rust_items;
mod rust_names;
mod rust_summaries;
mod state;
mod value;

use std::rc::Rc;
use std::sync::PoisonError;

use rustc_hash::FxHashSet;

use crate::tree::Node;
use crate::{Index, SiteCode, Stride, Update};
pub use algorithms::{Algorithm, Gives};
pub use atoms::{Atoms, Fact, Limit, Variation};
pub use c_names::is_foreign;
pub use cpp_library::{has_random_access, is_pointer_like};
use machine::Machine;
pub use path::{Borrow, Path, Root, SIZE, Span, Step};
pub use poly::{AtomId, ITERATION, Poly};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
    /// Reads, then writes.
    Modify,
    /// A Rust method that may or may not change its receiver.
    Unsure,
}

/// Whether the same iteration has written a place before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Written {
    /// Some way through the code has not.
    No,
    /// It has written that array, and it could not be proven that this element was among them.
    Likely,
    Surely,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FrameKind {
    Call,
    Branch,
    Loop,
    /// What the site's loop does between two iterations.
    Header,
    /// A function that ran, though no call shows it: a destructor, an operator or a callback.
    Implied,
}

#[derive(Debug)]
pub struct Frame<'a> {
    pub kind: FrameKind,
    pub node: Node<'a>,
    outer: Option<Rc<Frame<'a>>>,
}

/// Where in an iteration something happens.
#[derive(Debug, Clone)]
pub struct Situation<'a> {
    pub node: Node<'a>,
    frame: Option<Rc<Frame<'a>>>,
    pub facts: Rc<Vec<Fact>>,
    /// The program ends before the iteration does.
    pub is_fatal: bool,
}

/// A use of memory that outlives the iteration.
#[derive(Debug, Clone)]
pub struct Access<'a> {
    pub path: Path<'a>,
    pub mode: Mode,
    /// The update that it is a part of.
    pub update: Option<Update<'a>>,
    pub written: Written,
    pub at: Situation<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EventKind {
    Output,
    /// A library function whose result depends on the calls before it, as that of `rand` does.
    HiddenState,
    /// It opens or changes a file by its name.
    Opens {
        writes: bool,
        is_fixed: bool,
    },
    /// It ends the program, or panics.
    Fails {
        is_success: bool,
    },
    /// An exception that may leave the iteration.
    Throws,
    LongJump,
    /// A jump out of the site's loop.
    Leaves,
    Recurses,
    /// A library function about which nothing is known.
    Foreign,
    /// Code that cannot be found or read.
    Unresolved,
    Assembly,
    /// There is too much code to follow.
    TooLarge,
}

#[derive(Debug, Clone)]
pub struct Event<'a> {
    pub kind: EventKind,
    pub at: Situation<'a>,
}

#[derive(Debug, Clone, Default)]
pub struct Effects<'a> {
    pub accesses: Vec<Access<'a>>,
    pub events: Vec<Event<'a>>,
    pub atoms: Atoms<'a>,
    /// The variables that were proven to move by a fixed amount in each iteration.
    pub strides: Vec<Stride<'a>>,
    /// What every iteration writes.
    pub always_written: Vec<Path<'a>>,
    /// The functions and closures that were followed.
    pub callees: FxHashSet<Node<'a>>,
}

/// How closely a site's code is followed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    Full,
    Coarse,
    None,
}

/// What a trace knows about which code runs.
pub struct Hints<'a, 'h> {
    /// Functions and closures.
    pub ran: &'h FxHashSet<Node<'a>>,
}

impl Mode {
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::Modify)
    }
}

impl<'a> Situation<'a> {
    /// Innermost first.
    pub fn frames(&self) -> impl Iterator<Item = &Frame<'a>> {
        std::iter::successors(self.frame.as_deref(), |frame| frame.outer.as_deref())
    }

    pub fn is_in(&self, kind: FrameKind) -> bool {
        self.frames().any(|frame| frame.kind == kind)
    }

    /// The node, and then each call that leads to it.
    pub fn stack(&self) -> impl Iterator<Item = Node<'a>> {
        let calls = self.frames().filter(|frame| frame.kind == FrameKind::Call);
        [self.node].into_iter().chain(calls.map(|frame| frame.node))
    }

    /// The code in the loop's own text that leads to it.
    pub fn outermost(&self) -> Node<'a> {
        self.stack().last().unwrap_or(self.node)
    }
}

impl<'a> Effects<'a> {
    pub fn of(code: &SiteCode<'a>, index: &'a Index, hints: &Hints<'a, '_>) -> Self {
        let key = (code.file().path().to_owned(), code.bytes.clone());
        let known = || index.details.lock().unwrap_or_else(PoisonError::into_inner);
        let mut detail = known().get(&key).copied().unwrap_or(Detail::Full);
        loop {
            let effects = Self::in_detail(code, index, hints, detail);
            detail = match detail {
                _ if !effects.has(EventKind::TooLarge) => return effects,
                Detail::Full if code.node.is_rust() => Detail::Coarse,
                Detail::Full | Detail::Coarse => Detail::None,
                Detail::None => return effects,
            };
            known().insert(key.clone(), detail);
        }
    }

    fn in_detail(
        code: &SiteCode<'a>,
        index: &'a Index,
        hints: &Hints<'a, '_>,
        detail: Detail,
    ) -> Self {
        // A load gives the same in every iteration only if nothing writes there, which the next pass knows.
        let mut written: Vec<Path> = Vec::new();
        effort::restart();
        loop {
            let mut machine = Machine::new(code, index, hints, &written);
            machine.is_coarse = detail == Detail::Coarse;
            if detail == Detail::None {
                machine.give_up();
            }
            let (effects, known) = (machine.run(), written.len());
            for access in effects.accesses.iter().filter(|access| access.mode.writes()) {
                if !written.iter().any(|path| path.has_same_outline(&access.path)) {
                    written.push(access.path.clone());
                }
            }
            if written.len() == known || effects.has(EventKind::TooLarge) {
                return effects;
            }
        }
    }

    pub fn has(&self, kind: EventKind) -> bool {
        self.events.iter().any(|event| event.kind == kind)
    }
}
