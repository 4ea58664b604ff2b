//! What a loop does besides touching memory: printing, failing, and calling what is not known.

use advisor_results::advise::{AssumptionKind, DoubtCause, Obstacle};
use advisor_source::effects::{Event, EventKind, FrameKind, Root, Situation};
use advisor_source::tree::{Kind, Node};

use crate::lifetimes::MOST_CALLERS;
use crate::{Analysis, Blocked, Plan, Role, blocked, doubt, library_draw};

pub(crate) fn callee(at: &Situation) -> String {
    let name = at.node.name().trim_start_matches("std::");
    if name.starts_with(|first: char| first.is_alphabetic() || first == '_') {
        name.to_owned()
    } else {
        at.node.child(0).map_or_else(|| at.node.text(), Node::text)
    }
}

impl<'a> Analysis<'a> {
    /// Whether an error that this Rust function returns ends the program.
    fn fails_on_error(&self, function: Node<'a>, depth: usize) -> bool {
        let ends = |call: Node<'a>| match call.parent() {
            Some(outer) if ["unwrap", "expect"].contains(&outer.name()) => true,
            Some(outer)
                if outer.kind() == Kind::Try
                    || call.function().last_child() == Some(outer) && !call.entry().discarded =>
            {
                call.callable() == Some(call.function())
                    && self.fails_on_error(call.function(), depth - 1)
            }
            _ => false,
        };
        function.name() == "main" || depth > 0 && self.index.uses(function.name()).all(ends)
    }
}

impl<'a> Plan<'a, '_> {
    pub(crate) fn account_for_events(&mut self) -> Result<(), Blocked<'a>> {
        let analysis = self.analysis;
        let events: Vec<&Event> =
            analysis.effects.events.iter().filter(|event| self.counts(&event.at)).collect();
        let writes_files =
            events.iter().any(|event| matches!(event.kind, EventKind::Opens { writes: true, .. }));
        let is_caught = analysis
            .index
            .files()
            .iter()
            .flat_map(|file| file.nodes())
            .any(|node| node.kind() == Kind::Catch);
        let tried: Vec<_> = events
            .iter()
            .filter(|event| event.kind == EventKind::Foreign && analysis.has_run(&event.at))
            .map(|event| callee(&event.at))
            .collect();
        let mut failures = Vec::new();
        for &Event { kind, ref at } in events {
            let has_run = analysis.has_run(at);
            let cause = if has_run { DoubtCause::Library } else { DoubtCause::NeverRan };
            match kind {
                EventKind::Leaves => {}
                EventKind::Output | EventKind::HiddenState if !self.is_work(at) => {}
                EventKind::Opens { .. } if !writes_files => {}
                EventKind::Opens { is_fixed: false, .. } if has_run => {
                    self.assume(AssumptionKind::FileNamesDiffer, [callee(at)], at.node)
                }
                // No other stage can meet what the library keeps.
                EventKind::Foreign if !self.is_work(at) && self.has_all_foreign_calls(at) => {}
                EventKind::Foreign if tried.contains(&callee(at)) => {
                    self.assume(AssumptionKind::NoLibraryState, [callee(at)], at.node)
                }
                _ if self.vouches_for_call(kind, at) => {}
                EventKind::HiddenState
                    if has_run && library_draw(at).is_some() && self.stages.is_none() =>
                {
                    self.split_generator(callee(at), at)?;
                    self.draws.push(at.node);
                }
                EventKind::Output
                | EventKind::HiddenState
                | EventKind::Opens { .. }
                | EventKind::Foreign => self.take_turns(at, cause)?,
                EventKind::Fails { is_success: true } => self.take_turns(at, DoubtCause::Ends)?,
                EventKind::Throws if is_caught => self.carry_exception(at)?,
                EventKind::Fails { .. } | EventKind::Throws => failures.push(at),
                EventKind::Recurses => {
                    self.recurses = true;
                    self.assume(AssumptionKind::StackDepth, [callee(at)], at.node);
                }
                EventKind::LongJump => {
                    return Err(Blocked {
                        obstacle: Obstacle::Exit {
                            word: "longjmp".into(),
                            line: at.outermost().line(),
                        },
                        at: vec![at.clone()],
                    });
                }
                EventKind::Unresolved | EventKind::Assembly => {
                    return Err(blocked(DoubtCause::Unresolved, at));
                }
                EventKind::TooLarge => return Err(blocked(DoubtCause::TooLarge, at)),
            }
        }
        // What earlier iterations print must be out before a later one ends the program.
        let prints = self.in_order.iter().any(|(at, _)| !at.is_in(FrameKind::Header));
        for at in failures {
            if prints && !at.node.is_rust() && !at.node.name().contains("assert") {
                self.take_turns(at, DoubtCause::Ends)?;
            } else {
                self.assume(AssumptionKind::NoFailure, [], at.node);
            }
        }
        match self.in_order.first() {
            Some((at, _)) if self.carries_exception => return Err(blocked(DoubtCause::Throws, at)),
            Some((at, _)) if at.node.is_rust() => {
                self.assume(AssumptionKind::NoFailure, [], at.node)
            }
            _ => {}
        }
        let catches_panics = analysis.index.uses("catch_unwind").next().is_some();
        if catches_panics {
            self.assume(AssumptionKind::NoFailure, [], analysis.code.node);
        }
        self.check_errno()?;
        self.check_thread_locals()
    }

    /// Whether the stage of this call makes all the calls of unknown functions.
    fn has_all_foreign_calls(&self, at: &Situation<'a>) -> bool {
        let events = self.analysis.effects.events.iter();
        let mut calls =
            events.filter(|event| event.kind == EventKind::Foreign && self.counts(&event.at));
        self.stages
            .as_ref()
            .is_some_and(|stages| calls.all(|call| stages.of(&call.at) == stages.of(at)))
    }

    /// Rust's `?` and its searches stop at one item, while later ones may have run.
    pub(crate) fn account_for_errors(&mut self) -> Result<(), Blocked<'a>> {
        let code = &self.analysis.code;
        let is_in_header = |part: &Node<'a>| {
            self.stages.is_some()
                && part.kind() == Kind::Try
                && part.callable() == code.node.callable()
        };
        let attempt = code.node.exits().into_iter().find(|exit| exit.kind() == Kind::Try);
        let attempt = attempt.or_else(|| code.node.descendants().find(is_in_header));
        let written: Vec<_> = self
            .objects
            .iter()
            .filter(|object| object.role != Role::Read)
            .map(|object| object.text())
            .collect();
        match (attempt, code.chain_exit()) {
            (None, None) => {}
            (Some(attempt), None) if self.stages.is_some() || !self.in_order.is_empty() => {
                if !self.analysis.fails_on_error(code.node.function(), MOST_CALLERS) {
                    let obstacle = Obstacle::Exit { word: "?".into(), line: attempt.line() };
                    return Err(Blocked { obstacle, at: Vec::new() });
                }
                self.assume(AssumptionKind::NoFailure, [], attempt)
            }
            _ if written.is_empty() && self.in_order.is_empty() => {}
            (_, Some((line, word))) if word != "try_for_each" => {
                return Err(Blocked { obstacle: Obstacle::Exit { word, line }, at: Vec::new() });
            }
            _ if !self.in_order.is_empty() => {
                return Err(Blocked {
                    obstacle: Obstacle::Exit {
                        word: "?".into(),
                        line: attempt.unwrap_or(code.node).line(),
                    },
                    at: Vec::new(),
                });
            }
            _ => {
                self.assume(AssumptionKind::UnusedAfterError, written, attempt.unwrap_or(code.node))
            }
        }
        Ok(())
    }

    fn take_turns(&mut self, at: &Situation<'a>, cause: DoubtCause) -> Result<(), Blocked<'a>> {
        // Rust can put off what the loop's own text prints, and nothing else.
        let is_deferrable = at.node.kind() == Kind::Macro
            && ["print", "println"].contains(&at.node.name())
            && at.outermost() == at.node;
        let is_gathered =
            at.is_in(FrameKind::Header) && matches!(self.advance, crate::Advance::Sequential(_));
        if at.is_in(FrameKind::Implied)
            || !self.is_work(at)
            || (at.node.is_rust() && !is_deferrable && !is_gathered)
        {
            return Err(blocked(cause, at));
        }
        self.in_order.push((at.clone(), doubt(cause, at.node)));
        Ok(())
    }

    /// Later iterations have run by the time that the exception goes on, so nothing may look at what they wrote.
    fn carry_exception(&mut self, at: &Situation<'a>) -> Result<(), Blocked<'a>> {
        if self.stages.is_some() {
            return Err(blocked(DoubtCause::Throws, at));
        }
        let site = self.analysis.code.node;
        let written: Vec<_> =
            self.objects.iter().filter(|object| object.role != Role::Counter).collect();
        let is_written = |name: Node<'a>| {
            written
                .iter()
                .filter_map(|object| object.mention())
                .any(|mention| name.is_same_variable(mention))
        };
        let attempts = self
            .analysis
            .index
            .uses(&site.function().resolved().symbol)
            .chain([site])
            .flat_map(|inner| inner.ancestors().find(|outer| outer.kind() == Kind::Attempt));
        let looks = |attempt: Node<'a>| {
            attempt.children().skip(1).any(|handler| {
                let last = handler.last_child().and_then(Node::last_child);
                let goes_on = !last.is_some_and(|last| {
                    matches!(last.kind(), Kind::Return | Kind::Throw)
                        || last.name().contains("exit")
                        || last.name().contains("abort")
                });
                let later = attempt
                    .function()
                    .descendants()
                    .filter(|part| goes_on && part.start() > attempt.end());
                handler.descendants().chain(later).any(|part| {
                    is_written(part)
                        || (!site.is_within(attempt)
                            && part.kind() == Kind::Name
                            && part.local().is_some_and(|bound| {
                                !bound.is_within(handler)
                                    && attempt
                                        .child(0)
                                        .is_some_and(|block| block.mentions(bound).next().is_some())
                            }))
                })
            })
        };
        if attempts.into_iter().any(looks) {
            return Err(blocked(DoubtCause::Throws, at));
        }
        let names: Vec<_> = written.iter().map(|object| object.text()).collect();
        self.carries_exception = true;
        self.assume(AssumptionKind::UnusedAfterError, names, at.node);
        Ok(())
    }

    /// Each thread has its own `errno`, so only the iteration that clears it may look at it.
    fn check_errno(&self) -> Result<(), Blocked<'a>> {
        let site = self.analysis.code.node;
        let calls = || site.function().descendants().filter(|node| node.kind() == Kind::Call);
        let is_errno = |call: &Node| call.name() == "__errno_location";
        let is_read = |call: &Node| call.parent().and_then(Node::assignment).is_none();
        let is_message = |call: &Node| call.ancestors().any(|outer| outer.name() == "strerror");
        let inside = calls().filter(is_errno).find(|call| call.is_within(site));
        let after = calls()
            .find(|call| {
                call.start() >= site.end()
                    && !call.descendants().skip(1).any(|part| is_errno(&part))
            })
            .filter(is_errno);
        // A branch that leaves, and the tail of a split loop, run on another thread than the work.
        let is_moved = |call: Node<'a>| {
            let tail = self.stages.iter().flat_map(|stages| &stages.tail);
            tail.chain(self.exits.iter().map(|exit| &exit.branch)).any(|&part| call.is_within(part))
        };
        let moved = calls().find(|&call| {
            is_moved(call) && (is_errno(&call) && is_read(&call) || call.name() == "perror")
        });
        let mut reads = [inside, after].into_iter().flatten();
        match moved.or(reads.find(|call| is_read(call) && !is_message(call))) {
            Some(call) => Err(Blocked {
                obstacle: Obstacle::Doubt(doubt(DoubtCause::ThreadLocal, call)),
                at: Vec::new(),
            }),
            None => Ok(()),
        }
    }

    /// Another thread would not see what the program has put in a thread-local.
    fn check_thread_locals(&self) -> Result<(), Blocked<'a>> {
        let analysis = self.analysis;
        for access in analysis.effects.accesses.iter().filter(|access| self.counts(&access.at)) {
            let (Root::Global(symbol), Some(origin)) = (access.path.root, access.path.origin)
            else {
                continue;
            };
            let is_thread_local = origin.resolved().is_thread_local
                || (origin.is_rust() && analysis.index.is_thread_local(symbol));
            let is_outside = |other: Node<'a>| {
                other.name() == origin.name()
                    && other.function().kind() == Kind::Function
                    && !analysis.code.holds(other)
                    && !analysis.effects.callees.contains(&other.function())
            };
            let is_exposed = access.written == advisor_source::effects::Written::No
                && access.mode != advisor_source::effects::Mode::Write;
            if is_thread_local
                && is_exposed
                && analysis
                    .index
                    .uses(symbol)
                    .chain(analysis.index.function_values())
                    .any(is_outside)
            {
                return Err(blocked(DoubtCause::ThreadLocal, &access.at));
            }
        }
        Ok(())
    }
}
