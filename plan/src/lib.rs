//! What is safe to do with a loop. Internal to Advisor, with no stable interface.
//!
//! From what the source shows that an iteration may do, and what a trace saw it do, come two
//! answers. The *findings* name the variable of each observed conflict, and its remedy: they hold
//! for the input that ran. The *plan* gives every effect a role for any input. Each is proven,
//! guarded at run time, or assumed from a short list, and one that is none of these is an obstacle.

mod advance;
mod chains;
mod events;
pub mod evidence;
mod exits;
mod findings;
mod forks;
mod generators;
mod guards;
mod guidance;
mod lifetimes;
mod lines;
mod matching;
mod objects;
mod origins;
mod overlap;
mod remedies;
mod roles;
mod rows;
mod sizes;
mod stages;
mod subscripts;
mod updates;

use advisor_results::advise::{Assumption, AssumptionKind, Doubt, DoubtCause, Obstacle};
use advisor_source::effects::{Effects, Hints, Situation};
use advisor_source::tree::Node;
use advisor_source::{Index, SiteCode};

pub use advance::Advance;
pub use chains::Accumulator;
use evidence::Evidence;
pub use exits::Exit;
pub use findings::{Finding, MOST_STACK_ELEMENTS, dimensions, fits_on_stack};
pub use forks::Fork;
pub use generators::{is_standard_generator, library_draw};
pub use guards::conjunction;
pub use guidance::Guidance;
pub use lines::LineBuffer;
use matching::Match;
pub use objects::Object;
pub use roles::Role;
pub use rows::{Column, Rows};
pub use sizes::Size;
pub use stages::Stages;

/// A loop of a program, with what its trace saw.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub index: &'a Index,
    pub file: &'a std::path::Path,
    pub code: &'a advisor_source::Loop,
    pub evidence: &'a Evidence,
    pub guidance: &'a Guidance,
}

impl Target<'_> {
    /// Gives `take` the loop's analysis: in a template, that of each of its uses.
    pub fn with_analyses<T: Send>(
        self,
        take: impl Fn(&Analysis) -> Result<T, Obstacle> + Sync,
    ) -> Result<Vec<T>, Obstacle> {
        let analyse =
            |node| take(&Analysis::new(SiteCode::of_loop(node), self.index, self.evidence));
        let loops = || self.index.loops_at(self.file, self.code.start, self.code.end);
        advisor_source::on_parser_stack(|| Ok(loops().into_iter().map(analyse).collect()))
            .unwrap_or(Err(Obstacle::Form))
    }

    pub fn with_plans<T: Send>(
        self,
        take: impl Fn(&Plan) -> Result<T, Obstacle> + Sync,
    ) -> Result<Vec<T>, Obstacle> {
        self.with_analyses(|analysis| take(&analysis.plan(self.guidance)?))
    }

    /// Whether the loop directly inside needs nothing that this one's plan does not give it.
    pub fn covers(self, inner: Target) -> bool {
        let needs = |target: Target| {
            let needs = target.with_plans(|plan| {
                let is_plain = plan.guards.is_empty()
                    && plan.in_order.is_empty()
                    && plan.exits.is_empty()
                    && plan.draws.is_empty()
                    && matches!(plan.advance, Advance::Counted { .. });
                let objects = plan
                    .objects
                    .iter()
                    .filter(|object| !matches!(object.role, Role::Own | Role::Counter));
                let roles: Vec<_> =
                    objects.map(|object| (object.text(), object.role.clone())).collect();
                is_plain
                    .then(|| {
                        (
                            roles,
                            plan.assumptions
                                .iter()
                                .map(|assumption| assumption.kind)
                                .collect::<Vec<_>>(),
                        )
                    })
                    .ok_or(Obstacle::Form)
            });
            needs.ok()?.pop()
        };
        needs(self).zip(needs(inner)).is_some_and(|((roles, assumed), (wanted, assumptions))| {
            wanted.iter().all(|role| roles.contains(role))
                && assumptions.iter().all(|kind| assumed.contains(kind))
        })
    }
}

/// A site, with all that is known about it.
pub struct Analysis<'a> {
    pub code: SiteCode<'a>,
    pub index: &'a Index,
    pub effects: Effects<'a>,
    evidence: &'a Evidence,
    /// For each conflict, the access that it is about.
    matches: Vec<Option<Match>>,
    by_line: rustc_hash::FxHashMap<u32, Vec<Match>>,
}

/// How a loop can run in parallel on any input.
pub struct Plan<'a, 's> {
    pub analysis: &'s Analysis<'a>,
    guidance: &'s Guidance,
    pub advance: Advance<'a>,
    /// If it is split, the rest of the plan is about its work.
    pub stages: Option<Stages<'a>>,
    pub exits: Vec<Exit<'a>>,
    /// The calls of the C library's generator, for which each item gets a stream.
    pub draws: Vec<Node<'a>>,
    pub objects: Vec<Object<'a>>,
    /// The calls that must be made in the loop's order, each with the reason.
    pub in_order: Vec<(Situation<'a>, Doubt)>,
    /// Conditions that must all hold before the loop, or else it runs serially.
    pub guards: Vec<String>,
    /// Those of them that say a number is not negative, each with that number.
    bounds: Vec<(advisor_source::effects::Poly, String)>,
    /// The branches of the loop's own text that cannot run while they hold.
    pub excluded: Vec<Node<'a>>,
    pub assumptions: Vec<Assumption>,
    /// An exception must be carried out of the loop.
    pub carries_exception: bool,
    pub recurses: bool,
    /// Its conditions that never held in the trace, each with the value that is ruled out.
    ruled_out: Vec<advisor_source::effects::Fact>,
}

impl<'a> Analysis<'a> {
    pub fn new(code: SiteCode<'a>, index: &'a Index, evidence: &'a Evidence) -> Self {
        let ran = evidence.coverage.functions(index);
        let effects = Effects::of(&code, index, &Hints { ran: &ran });
        let by_line = matching::by_line(&effects.accesses);
        let mut analysis = Self { code, index, effects, evidence, matches: Vec::new(), by_line };
        analysis.matches =
            evidence.conflicts.iter().map(|conflict| analysis.matching(conflict)).collect();
        analysis
    }

    /// Whether some of the site's code was not followed.
    pub fn is_incomplete(&self) -> bool {
        self.effects.has(advisor_source::effects::EventKind::TooLarge)
    }

    /// Whether the trace reached this, as far as it shows.
    fn has_run(&self, at: &Situation<'a>) -> bool {
        !at.stack().any(|node| self.evidence.coverage.skipped(node))
    }

    /// The plan that keeps the loop's body in one piece.
    pub fn plan<'s>(&'s self, guidance: &'s Guidance) -> Result<Plan<'a, 's>, Obstacle> {
        self.guarded_plan(guidance, None)
    }

    /// The plan that splits it, if it has serial parts that can be split off.
    pub fn staged_plan<'s>(&'s self, guidance: &'s Guidance) -> Option<Plan<'a, 's>> {
        let stages = Plan::new(self, guidance, Vec::new()).find_stages()?;
        self.guarded_plan(guidance, Some(stages)).ok()
    }

    fn guarded_plan<'s>(
        &'s self,
        guidance: &'s Guidance,
        stages: Option<Stages<'a>>,
    ) -> Result<Plan<'a, 's>, Obstacle> {
        let (mut ruled_out, mut unguarded) = (Vec::new(), None);
        loop {
            let mut plan =
                Plan { stages: stages.clone(), ..Plan::new(self, guidance, ruled_out.clone()) };
            // What would block the loop or slow it down may lie behind a flag that was off.
            let (obstacle, culprits) = match plan.account() {
                Ok(()) => (None, plan.serial_parts()),
                Err(Blocked { obstacle, at }) => (Some(obstacle), at),
            };
            let condition = culprits
                .iter()
                .find_map(|at| self.idle_condition(at))
                .filter(|condition| !ruled_out.contains(condition));
            match (condition, obstacle) {
                (Some(condition), obstacle) => {
                    ruled_out.push(condition);
                    unguarded = obstacle.is_none().then_some(plan).or(unguarded);
                }
                (None, Some(obstacle)) => return unguarded.ok_or(obstacle),
                (None, None) => return Ok(plan),
            }
        }
    }
}

/// An obstacle, with the effects whose absence would remove it.
struct Blocked<'a> {
    obstacle: Obstacle,
    at: Vec<Situation<'a>>,
}

fn doubt(cause: DoubtCause, node: Node) -> Doubt {
    let (file, line) = (node.file.path().display().to_string(), node.line());
    Doubt { cause, file, line, code: node.file.line(line).trim().to_owned() }
}

fn blocked<'a>(cause: DoubtCause, at: &Situation<'a>) -> Blocked<'a> {
    Blocked { obstacle: Obstacle::Doubt(doubt(cause, at.node)), at: vec![at.clone()] }
}

impl<'a, 's> Plan<'a, 's> {
    fn new(
        analysis: &'s Analysis<'a>,
        guidance: &'s Guidance,
        ruled_out: Vec<advisor_source::effects::Fact>,
    ) -> Self {
        let (objects, in_order, guards, excluded, assumptions) = Default::default();
        let advance = analysis.advance();
        Self {
            analysis,
            guidance,
            advance,
            stages: None,
            exits: Vec::new(),
            draws: Vec::new(),
            objects,
            in_order,
            guards,
            bounds: Vec::new(),
            excluded,
            assumptions,
            carries_exception: false,
            recurses: false,
            ruled_out,
        }
    }

    fn account(&mut self) -> Result<(), Blocked<'a>> {
        self.find_exits()?;
        self.assign_roles()?;
        self.account_for_events()?;
        self.check_header()?;
        self.account_for_errors()?;
        self.account_for_exits()?;
        self.assume_of_stages();
        self.separate_pointers()?;
        // Each item's line is a new block.
        if let Some(line) = self.stages.as_ref().and_then(|stages| stages.line) {
            let is_line =
                |name: &String| [line.pointer.name(), line.size.name()].contains(&name.as_str());
            self.assumptions
                .retain(|it| it.kind != AssumptionKind::NoOverlap || !it.names.iter().all(is_line));
        }
        self.guard_conditions()
    }

    /// Whether this can happen while the guards hold, in an iteration that comes to its end.
    fn counts(&self, at: &Situation<'a>) -> bool {
        !at.is_fatal && self.is_possible(at) && !self.is_leaving(at)
    }

    fn is_possible(&self, at: &Situation<'a>) -> bool {
        !at.facts.iter().any(|fact| self.ruled_out.contains(fact))
    }

    /// An access that the iterations take turns at only because two might pick the same element.
    pub fn unproven_subscript(&self) -> Option<&Doubt> {
        self.objects.iter().find_map(|object| match &object.role {
            Role::InOrder(doubt)
                if self.analysis.conflicts_on(object).is_empty()
                    && doubt.cause != DoubtCause::NeverRan =>
            {
                Some(doubt)
            }
            _ => None,
        })
    }

    fn serial_parts(&self) -> Vec<Situation<'a>> {
        let ordered = self
            .objects
            .iter()
            .filter(|object| matches!(object.role, Role::InOrder(_) | Role::Appended));
        let accesses = ordered.flat_map(|object| &object.accesses).map(|access| access.at.clone());
        self.in_order.iter().map(|(at, _)| at.clone()).chain(accesses).collect()
    }

    fn assume(
        &mut self,
        kind: AssumptionKind,
        names: impl IntoIterator<Item = String>,
        node: Node,
    ) {
        let mut names = names.into_iter();
        let first = names.next();
        let is_listed_once = matches!(
            kind,
            AssumptionKind::NoFailure
                | AssumptionKind::StackDepth
                | AssumptionKind::NoLibraryState
                | AssumptionKind::OtherNumbers
        );
        let is_same = |known: &Assumption| {
            known.kind == kind && (is_listed_once || known.names.first() == first.as_ref())
        };
        let at = self.assumptions.iter().position(is_same).unwrap_or_else(|| {
            let file = node.file.path().display().to_string();
            self.assumptions.push(Assumption { kind, names: Vec::new(), file, line: node.line() });
            self.assumptions.len() - 1
        });
        for name in first.into_iter().chain(names) {
            if !self.assumptions[at].names.contains(&name) {
                self.assumptions[at].names.push(name);
            }
        }
    }
}
