//! Splits a loop whose cheap serial parts stand around a heavy independent one.
//!
//! ```c
//! while (fgets(line, sizeof line, in)) {
//!     seed = next(seed);            // the feed runs ahead, in order
//!     long r = solve(line, seed);   // the work runs on threads
//!     hash = hash * 31 + r;         // the tail follows, in order
//! }
//! ```
//!
//! The stages may share only the variables that are handed on by value, and memory of which each
//! iteration has its own part.

use advisor_results::advise::AssumptionKind;
use advisor_source::effects::{Access, EventKind, FrameKind, Mode, Root, Situation};
use advisor_source::tree::{Kind, Node, Shape};

use crate::exits::distinct_variables;
use crate::objects::objects;
use crate::{Advance, Analysis, LineBuffer, Object, Plan, Role, fits_on_stack};

/// How the names of the calls begin that take input in Rust and C++.
const INPUT_CALLS: [&str; 7] = ["read", "lines", "getline", "recv", "records", "deserialize", ">>"];

#[derive(Debug, Clone, Default)]
pub struct Stages<'a> {
    /// The first statements of the body, which run ahead with the loop's header.
    pub feed: Vec<Node<'a>>,
    /// A call among the work's arguments that runs with them.
    pub drawn: Option<Node<'a>>,
    /// Later statements that run ahead too, once the item has been handed on.
    pub steps: Vec<Node<'a>>,
    pub work: Vec<Node<'a>>,
    /// A call in the tail's first statement that belongs to the work.
    pub hoisted: Option<Node<'a>>,
    pub tail: Vec<Node<'a>>,
    /// A mention of each variable that goes from the feed to the work, and from the work to the tail.
    pub handed: Vec<Node<'a>>,
    pub results: Vec<Node<'a>>,
    /// It reads or writes as it goes, so only some items may be in memory at a time.
    pub streams: bool,
    pub line: Option<LineBuffer<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Feed,
    Work,
    Tail,
}

impl<'a> Stages<'a> {
    pub(crate) fn feeds(&self, node: Node<'a>) -> bool {
        self.feed.iter().chain(&self.steps).chain(&self.drawn).any(|&part| node.is_within(part))
    }

    /// Whether a `break` here ends the loop without cutting an item's work or tail in two.
    pub(crate) fn may_end_at(&self, jump: Node<'a>) -> bool {
        let is_last = self.work.iter().chain(&self.tail).all(|part| part.end() <= jump.start());
        self.feed.iter().any(|&part| jump.is_within(part))
            || self.feeds(jump) && is_last && !jump.is_rust()
    }

    /// Whether this code of the loop's body runs on threads.
    pub fn works(&self, node: Node<'a>) -> bool {
        !self.feeds(node) && self.work.iter().chain(&self.hoisted).any(|&part| node.is_within(part))
    }

    fn of_code(&self, node: Node<'a>) -> Stage {
        match () {
            () if self.works(node) => Stage::Work,
            () if !self.feeds(node) && self.tail.iter().any(|&part| node.is_within(part)) => {
                Stage::Tail
            }
            () => Stage::Feed,
        }
    }

    /// Whether a step, by running ahead, would pass an earlier use of an iteration's own element.
    fn overtakes(&self, object: &Object<'a>) -> bool {
        let mut steps = object
            .accesses
            .iter()
            .filter(|access| self.steps.iter().any(|&step| access.at.outermost().is_within(step)));
        matches!(object.role, Role::Own | Role::Read)
            && steps.any(|step| {
                object.accesses.iter().any(|other| {
                    self.of(&other.at) != Stage::Feed
                        && other.at.outermost().start() < step.at.outermost().start()
                        && (other.mode != Mode::Read || step.mode != Mode::Read)
                })
            })
    }

    pub(crate) fn of(&self, at: &Situation<'a>) -> Stage {
        if at.is_in(FrameKind::Implied) { Stage::Work } else { self.of_code(at.outermost()) }
    }
}

/// Things that must happen in the loop's order, each with whether it changes anything.
type Sequence<'s, 'a> = Vec<(&'s Situation<'a>, bool)>;

fn is_call(node: Node) -> bool {
    matches!(node.kind(), Kind::Call | Kind::MethodCall)
}

/// The calls that run exactly once whenever this statement does, outermost first.
fn certain_calls(statement: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let is_plain = matches!(
        statement.kind(),
        Kind::Assign | Kind::Declare | Kind::Call | Kind::MethodCall | Kind::Macro | Kind::Binary
    ) || statement.kind() == Kind::Try
        || statement.name() == "declarations";
    statement.descendants().filter(move |&call| {
        let is_fit = call.is_rust()
            || !(call.resolved().is_reference || call.resolved().is_constructor)
                && call.type_name() != "void";
        is_plain
            && call != statement
            && is_call(call)
            && is_fit
            && !call.is_conditional_in(statement)
    })
}

impl<'a> Analysis<'a> {
    /// Whether this code has a loop, or calls a function of the program.
    pub(crate) fn may_take_long(&self, code: Node<'a>) -> bool {
        let repeats = |node: Node<'a>| node.as_loop().is_some();
        code.descendants().any(|part| {
            let key = if part.is_rust() { part.name() } else { &part.resolved().symbol };
            let is_long = |function: Node<'a>| {
                function.descendants().any(|inner| repeats(inner) || is_call(inner))
            };
            repeats(part)
                || is_call(part)
                    && (self.index.functions(key).any(is_long)
                        || self.index.packages_with(key).next().is_some()
                        || !part.is_rust()
                            && part.resolved().is_library
                            && part.kind() == Kind::Call
                            && advisor_source::effects::is_foreign(part.name())
                        || part.child(0).is_some_and(|callee| callee.name() == part.name()))
        })
    }
}

impl<'a, 's> Plan<'a, 's> {
    /// Uses up a plan that has nothing in it yet.
    pub(crate) fn find_stages(mut self) -> Option<Stages<'a>> {
        let (analysis, site) = (self.analysis, self.analysis.code.node);
        let body = site.loop_body()?;
        let statements: Vec<_> =
            if body.kind() == Kind::Block { body.children().collect() } else { vec![body] };
        let accesses = analysis.effects.accesses.iter().filter(|access| self.counts(&access.at));
        let mut objects = objects(&accesses.collect::<Vec<_>>());
        for object in &mut objects {
            object.role = self.role(object).ok()?;
        }
        analysis.settle_witnesses(&mut objects, |_| Role::Counter);
        let events = self.ordered_events();
        let is_ordered = |object: &&Object| {
            matches!(
                object.role,
                Role::InOrder(_) | Role::Counter | Role::Induction(_) | Role::Appended
            ) || !site.is_rust()
                && matches!(object.role, Role::Keyed(_) | Role::Witness | Role::Flag)
        };
        let mut sequences: Vec<Sequence> = events.to_vec();
        for object in objects.iter().filter(is_ordered) {
            let uses = object.accesses.iter().map(|access| (&access.at, access.mode != Mode::Read));
            sequences.push(uses.collect());
        }
        let mut stages = self.divide_body(&statements, &sequences)?;
        let is_together = |sequence: &Sequence<'_, 'a>| {
            sequence.windows(2).all(|pair| stages.of(pair[0].0) == stages.of(pair[1].0))
        };
        if !events.iter().all(is_together) || shares_file(&events) {
            return None;
        }
        stages.line = LineBuffer::of(site, &stages);
        objects.retain(|object| !stages.line.is_some_and(|line| line.holds(object)));
        self.hand_on(&mut stages, &objects)?;
        for list in [&mut stages.handed, &mut stages.results] {
            list.extend(stages.line.map(|line| line.pointer));
        }
        let is_read =
            |part: Node| ["lines", "records", "deserialize", "split"].contains(&part.name());
        let reads_in = matches!(self.advance, Advance::Sequential(_))
            && site.loop_items().is_none_or(|items| items.descendants().any(is_read));
        let writes_out = stages.tail.iter().flat_map(|part| part.descendants()).any(|part| {
            is_call(part) && part.name().contains("write") || part.kind() == Kind::Macro
        }) || events.iter().flatten().any(|(at, _)| stages.of(at) != Stage::Feed);
        stages.streams = reads_in || writes_out;
        Some(stages)
    }

    /// The calls that print, and those of libraries that keep other state.
    fn ordered_events(&self) -> [Sequence<'s, 'a>; 2] {
        let analysis = self.analysis;
        [true, false].map(|prints| {
            let events = analysis.effects.events.iter().filter(|event| self.counts(&event.at));
            let chosen = events.filter(|event| match event.kind {
                EventKind::Output => prints,
                EventKind::HiddenState => !prints,
                _ => false,
            });
            chosen.map(|event| (&event.at, true)).collect()
        })
    }

    fn divide_body(
        &self,
        statements: &[Node<'a>],
        sequences: &[Sequence<'_, 'a>],
    ) -> Option<Stages<'a>> {
        let (analysis, site) = (self.analysis, self.analysis.code.node);
        let number = |node: Node<'a>| statements.iter().position(|&part| node.is_within(part));
        let weight = |at: &usize| {
            let share = self.guidance.share_of(&statements[*at..=*at]);
            ((share * 20.0) as u32, analysis.may_take_long(statements[*at]))
        };
        let heavy = (0..statements.len()).max_by_key(weight)?;
        let (mut stages, mut feed_end, mut tail_start) = (Stages::default(), 0, statements.len());
        for sequence in sequences.iter().filter(|sequence| !sequence.is_empty()) {
            let places: Vec<_> = sequence.iter().map(|(at, _)| at.outermost()).collect();
            let first = places.iter().map(|&place| number(place)).min()?;
            let is_free = |call: &Node<'a>| !places.iter().any(|place| place.is_within(*call));
            let changes = places.iter().zip(sequence).filter(|(_, (_, changes))| *changes);
            let changes: Vec<_> = changes.map(|(place, _)| *place).collect();
            let in_heavy: Vec<_> =
                changes.iter().copied().filter(|&place| number(place) == Some(heavy)).collect();
            let around = certain_calls(statements[heavy]).filter(|&call| {
                in_heavy.iter().all(|place| place.is_within(call))
                    && call.ancestors().any(|outer| {
                        outer.is_within(statements[heavy])
                            && is_call(outer)
                            && analysis.may_take_long(outer)
                    })
            });
            let free_call = certain_calls(statements[heavy])
                .filter(|&call| analysis.may_take_long(call))
                .find(is_free);
            match (first, around.last(), free_call) {
                (Some(first), ..) if first > heavy => tail_start = tail_start.min(first),
                (_, Some(call), _) if !in_heavy.is_empty() && stages.drawn.is_none() => {
                    (stages.drawn, feed_end) = (Some(call), heavy);
                    stages.steps.extend(
                        changes
                            .iter()
                            .filter_map(|&place| number(place))
                            .filter(|&at| at > heavy)
                            .map(|at| statements[at]),
                    );
                }
                (Some(first), _, Some(call)) if first == heavy && !in_heavy.is_empty() => {
                    (stages.hoisted, tail_start) = (stages.hoisted.or(Some(call)), heavy);
                }
                _ if !in_heavy.is_empty() => {}
                _ => {
                    for at in changes.iter().filter_map(|&place| number(place)) {
                        if at < heavy {
                            feed_end = feed_end.max(at + 1);
                        } else {
                            stages.steps.push(statements[at]);
                        }
                    }
                }
            }
        }
        let ends = site.exits().into_iter().filter(|jump| jump.kind() == Kind::Break);
        let skips =
            site.skips().into_iter().filter(|_| !site.is_rust() || !stages.steps.is_empty());
        let early = ends.chain(skips).filter_map(number).filter(|&at| at < heavy);
        feed_end = early.map(|at| at + 1).fold(feed_end, usize::max);
        let steps = std::mem::take(&mut stages.steps);
        for (at, &statement) in statements.iter().enumerate() {
            match at {
                _ if at < feed_end => stages.feed.push(statement),
                _ if steps.contains(&statement) => stages.steps.push(statement),
                _ if at < tail_start => stages.work.push(statement),
                _ => stages.tail.push(statement),
            }
        }
        let is_skipped = site.skips().into_iter().any(|skip| {
            !stages.feed.iter().any(|&part| skip.is_within(part))
                && (!site.is_rust() || !stages.steps.is_empty())
        });
        let serial = [&stages.feed[..], &stages.steps, &stages.tail].concat();
        let taken_out: Vec<_> = stages.hoisted.into_iter().collect();
        let is_heavy = weight(&heavy).1 || self.guidance.share_of(&statements[heavy..=heavy]) > 0.5;
        (!is_skipped && is_heavy && self.leaves_work(&serial, &taken_out)).then_some(stages)
    }

    /// Finds the variables that go from stage to stage, unless the stages share anything else.
    fn hand_on(&self, stages: &mut Stages<'a>, objects: &[Object<'a>]) -> Option<()> {
        let (site, body) = (self.analysis.code.node, self.analysis.code.node.loop_body()?);
        if objects.iter().any(|object| stages.overtakes(object)) {
            return None;
        }
        let (mut fed, mut temporaries) = (Vec::new(), Vec::new());
        for object in objects.iter().filter(|object| !matches!(object.role, Role::Own | Role::Read))
        {
            let stage = |access: &Access<'a>| stages.of(&access.at);
            if object.accesses.iter().all(|access| stage(access) == stage(&object.accesses[0])) {
                continue;
            }
            let is_temporary = matches!(object.role, Role::Scratch { keeps_last: false, .. });
            let is_by_name = |access: &Access<'a>| {
                stage(access) == Stage::Feed
                    || access.path.origin.is_some_and(|origin| {
                        origin.is_within(body) && stages.of_code(origin) == stage(access)
                    })
            };
            let mention = object.mention().filter(|mention| fits_on_stack(mention.type_name()))?;
            // The work must see the value that the feed had when it handed the item on.
            let first_step = stages.steps.first().map_or(usize::MAX, |step| step.start());
            let drawn = stages
                .drawn
                .filter(|&call| object.writes().any(|write| write.at.outermost().is_within(call)));
            let is_fed = |access: &Access<'a>| {
                stage(access) == Stage::Feed
                    || access.mode != Mode::Write
                        && access.mode != Mode::Modify
                        && access.at.outermost().start() < first_step
                        && drawn.is_none_or(|call| access.at.outermost().start() > call.start())
            };
            let is_value = matches!(object.path.root, Root::Variable(_) | Root::Global(_))
                && object.path.block().is_empty()
                && mention.name() != "self"
                && (!site.is_rust() || mention.local().is_some() && !object.is_unchecked());
            let is_all = objects.iter().all(|other| {
                other.path.root != object.path.root
                    || !other.path.block().is_empty()
                    || other.role == Role::Read
                    || std::ptr::eq(other, object)
                    || other.writes().all(|write| stage(write) == Stage::Feed)
            });
            let is_handed = is_value && is_all && object.accesses.iter().all(is_by_name);
            if !is_handed || !is_temporary && !object.accesses.iter().all(is_fed) {
                return None;
            } else if object.accesses.iter().any(|access| stage(access) == Stage::Feed) {
                // A step could not read what the work has written.
                let is_read_late = object.accesses.iter().any(|access| {
                    stage(access) == Stage::Feed
                        && stages.steps.iter().any(|&step| access.at.outermost().is_within(step))
                });
                (!(is_temporary && is_read_late)).then_some(())?;
                fed.push(mention);
            }
            temporaries.push(mention);
        }
        let names = |stage: Stage| {
            let all = body.descendants().filter(|name| name.kind() == Kind::Name);
            all.filter(|&name| stages.of_code(name) == stage).collect::<Vec<_>>()
        };
        let bound_in = |name: &Node<'a>| {
            name.local()
                .filter(|binding| binding.is_within(site))
                .map(|binding| stages.of_code(binding))
        };
        let is_among = |list: &[Node<'a>], name: &Node<'a>| {
            list.iter().any(|known| known.is_same_variable(*name))
        };
        let later = [names(Stage::Work), names(Stage::Tail)].concat().into_iter();
        let handed = distinct_variables(
            later.filter(|name| bound_in(name) == Some(Stage::Feed) || is_among(&fed, name)),
        );
        let results = distinct_variables(names(Stage::Tail).into_iter().filter(|name| {
            bound_in(name).is_some_and(|stage| stage != Stage::Tail) || is_among(&temporaries, name)
        }));
        // A step runs before the work, so it cannot use or change what the iteration has for itself.
        let is_early =
            stages.steps.iter().chain(&stages.drawn).flat_map(|step| step.descendants()).any(
                |name| {
                    bound_in(&name).is_some_and(|stage| stage != Stage::Feed)
                        || name.local().is_some_and(|binding| binding.is_within(body))
                            && is_among(&handed, &name)
                            && (name.may_change()
                                || names(Stage::Work).iter().any(|other| {
                                    other.is_same_variable(name)
                                        && other.place().whole.assignment().is_some()
                                            | other.may_change()
                                }))
                },
            );
        let has_own_memory = body.descendants().any(|node| {
            matches!(node.kind(), Kind::Binding(_))
                && (matches!(node.shape(), Shape::Array | Shape::Record)
                    || body
                        .mentions(node)
                        .any(|name| name.may_change() && name.assignment().is_none()))
        });
        let may_dangle = |name: &Node<'a>| {
            let is_plain = matches!(name.shape(), Shape::Integer | Shape::Float)
                || ["std::basic_string<", "std::vector<"]
                    .iter()
                    .any(|class| name.type_name().contains(class))
                || name.shape() == Shape::Array
                || name.local().is_some_and(|binding| binding.resolved().is_flat);
            name.local().is_some_and(|binding| binding.shape() == Shape::Reference)
                || !fits_on_stack(name.type_name())
                || has_own_memory && (!is_plain || name.type_name().contains('*'))
                // `getline(&line, …)` points it at a buffer that the next item fills again.
                || name.type_name().contains('*')
                    && site.descendants().any(|other| {
                        other.is_same_variable(*name) && other.may_change() && other.assignment().is_none()
                    })
        };
        if is_early || !site.is_rust() && handed.iter().chain(&results).any(may_dangle) {
            return None;
        }
        (stages.handed, stages.results) = (handed, results);
        Some(())
    }

    /// Whether this runs on threads.
    pub(crate) fn is_work(&self, at: &Situation<'a>) -> bool {
        self.stages.as_ref().is_none_or(|stages| stages.of(at) == Stage::Work)
    }

    /// Whether the work has its own copy of this.
    pub(crate) fn is_handed(&self, object: &Object<'a>) -> bool {
        let handed = self.stages.iter().flat_map(|stages| &stages.handed);
        let line = self.stages.as_ref().and_then(|stages| stages.line);
        (object.path.block().is_empty() || line.is_some_and(|line| line.holds(object)))
            && object.mention().is_some_and(|mention| {
                handed.into_iter().any(|known| known.is_same_variable(mention))
            })
    }

    pub(crate) fn assume_of_stages(&mut self) {
        let [prints, reads] = self.ordered_events();
        let is_fed = |(at, _): &&(&Situation<'a>, bool)| {
            self.stages.as_ref().is_some_and(|stages| stages.of(at) == Stage::Feed)
        };
        let is_input = |(at, _): &&(&Situation<'a>, bool)| !at.node.name().contains("rand");
        let from_library =
            reads.iter().filter(is_input).find(is_fed).filter(|_| !prints.is_empty());
        let by_name =
            self.stages.as_ref().filter(|stages| !stages.tail.is_empty()).and_then(|stages| {
                let site = self.analysis.code.node;
                site.descendants().find(|&part| {
                    (is_call(part)
                        || part.name() == ">>" && part.shape() != Shape::Integer && !part.is_rust())
                        && stages.of_code(part) == Stage::Feed
                        && INPUT_CALLS
                            .iter()
                            .any(|word| part.name().trim_start_matches("std::").starts_with(word))
                })
            });
        if let Some(node) = from_library.map(|(at, _)| at.node).or(by_name) {
            self.assume(AssumptionKind::ReadsAhead, [], node);
        }
    }
}

/// Whether the loop writes to an open file that it also reads.
fn shares_file([prints, reads]: &[Sequence; 2]) -> bool {
    let files = |calls: &Sequence| -> Vec<String> {
        let arguments = calls.iter().flat_map(|(at, _)| at.node.children());
        arguments.filter(|file| file.type_name().contains("_IO_FILE")).map(Node::text).collect()
    };
    files(prints).iter().any(|file| files(reads).contains(file))
}
