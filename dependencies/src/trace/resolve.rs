//! Puts what a thread's trace found into terms of functions and source lines.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use advisor_program::fetched_package;

use advisor_results::Warning;
use rustc_hash::{FxHashMap, FxHashSet};

use super::kernel::{KERNEL_STATE, PATHS};
use super::ownership::{Whereabouts, mark_private_state};
use super::process::Module;
use super::thread::{Site, Thread};
use crate::blocks::BlockKind;
use crate::conflicts::Incident;
use crate::conflicts::links::{Link, LinkKind, Point, Tag};
use crate::observation::{
    Conflict, End, Guard, Instruction, LiveOut, Memory, Misuse, Observation, Origin, Place,
    SiteTrace, Stack, StackFrame,
};
use crate::x86_64::{Step, reaching_instructions};

struct Resolver<'a> {
    thread: Thread<'a>,
    frames: FxHashMap<u64, Vec<StackFrame>>,
    stacks: FxHashMap<Point, Stack>,
    /// Of the site at hand, to which the dependencies that it is not in are libraries.
    site_file: PathBuf,
    /// Those with code that the build compiled, as far as stacks have shown.
    users_modules: Vec<Rc<Module>>,
}

impl Thread<'_> {
    pub(super) fn into_observation(mut self) -> Observation {
        let sites = std::mem::take(&mut self.sites);
        let orphan_task = self.marks.orphan_task.map(|place| self.places[place].clone());
        let (stopped_at, has_gaps) =
            (self.marks.stopped_at.map(str::to_owned), self.marks.has_gaps);
        let mut resolver = Resolver {
            thread: self,
            frames: FxHashMap::default(),
            stacks: FxHashMap::default(),
            site_file: PathBuf::new(),
            users_modules: Vec::new(),
        };
        let sites =
            sites.into_iter().enumerate().map(|(index, site)| resolver.site(site, index)).collect();
        Observation { sites, orphan_task, stopped_at, has_gaps, failures: Vec::new() }
    }
}

impl Resolver<'_> {
    fn frames_at(&mut self, address: u64) -> &[StackFrame] {
        self.frames.entry(address).or_insert_with(|| {
            let mut frames = self.thread.process.frames(address, self.thread.plan);
            if frames.iter().any(|frame| frame.origin == Origin::User)
                && let Some(module) = self.thread.process.module(address)
                && !self.users_modules.iter().any(|known| Rc::ptr_eq(known, &module))
            {
                self.users_modules.push(module);
            }
            for frame in &mut frames {
                let package = frame.place.as_ref().and_then(|place| fetched_package(&place.file));
                if package.is_some_and(|package| !self.site_file.starts_with(package)) {
                    frame.origin = Origin::System;
                }
            }
            frames
        })
    }

    fn stack_at(&mut self, address: u64, context: u32) -> Stack {
        let addresses: Vec<_> =
            [address].into_iter().chain(self.thread.contexts.addresses(context)).collect();
        let mut frames: Vec<_> =
            addresses.into_iter().flat_map(|address| self.frames_at(address).to_vec()).collect();
        frames.dedup_by(|outer, inner| outer.place.is_none() && outer == inner);
        frames.into()
    }

    fn stack(&mut self, point: Point) -> Stack {
        if let Some(stack) = self.stacks.get(&point) {
            return stack.clone();
        }
        let (visit, index) = self.thread.contexts.locate(point);
        let block = &self.thread.cache.blocks[visit.block];
        let stack = self.stack_at(
            block.code.accesses.get(index).map_or(block.start, |access| access.address),
            visit.context,
        );
        self.stacks.insert(point, stack.clone());
        stack
    }

    fn end(&mut self, tag: Tag, writes: bool) -> End {
        End {
            stack: self.stack(tag.point()),
            role: tag.role(),
            is_exposed: tag.is_exposed(),
            is_locked: tag.is_locked(),
            first_address: self.thread.contexts.first_address(tag.point(), writes),
        }
    }

    fn conflict(&mut self, link: &Link) -> Conflict {
        let memory = match (&link.variable, self.thread.process.owner(link.address)) {
            (Some(variable), _) => Memory::Variable(variable.name.to_string()),
            _ if link.address >= PATHS => Memory::Path,
            _ if link.address >= KERNEL_STATE => Memory::Kernel,
            (_, Some(module)) if module.is_system => Memory::Library,
            (_, Some(module)) => module
                .binary
                .data_symbol(module.address(link.address))
                .map_or(Memory::Other, |symbol| Memory::Static(symbol.name)),
            _ => Memory::Other,
        };
        let &Link { kind, count, distance, example, is_certain, .. } = link;
        Conflict {
            kind,
            source: self.end(link.source, kind != LinkKind::WriteAfterRead),
            sink: self.end(link.sink, kind.sink_writes()),
            count,
            distance,
            example,
            is_certain,
            memory,
            unknown_library: None,
        }
    }

    fn whereabouts(&mut self, link: &Link) -> Whereabouts {
        let Thread { process, contexts, cache, plan, stack, .. } = &mut self.thread;
        let writer = if link.kind.sink_writes() { link.sink } else { link.source };
        let visit = contexts.locate(writer.point()).0;
        let calls =
            [cache.blocks[visit.block].start].into_iter().chain(contexts.addresses(visit.context));
        let code = calls.filter_map(|address| {
            let module = process.module(address)?;
            Some((module.origin(address, plan), module))
        });
        let foreign = code
            .take_while(|(origin, _)| *origin != Origin::User)
            .filter(|(origin, _)| *origin == Origin::Foreign)
            .last()
            .map(|(_, module)| module);
        let is_on_stack = stack.as_ref().is_some_and(|stack| stack.contains(&link.address));
        let has_users_code =
            |module: &Module| self.users_modules.iter().any(|users| std::ptr::eq(&**users, module));
        Whereabouts {
            is_local: link.variable.is_some() || is_on_stack,
            is_foreign_data: foreign.is_some()
                && process
                    .owner(link.address)
                    .is_some_and(|owner| !owner.is_system && !has_users_code(owner)),
            foreign_file: foreign.map(|module| match has_users_code(&module) {
                true => "a static library".to_owned(),
                false => module.name(),
            }),
        }
    }

    fn site(&mut self, mut site: Site, index: usize) -> SiteTrace {
        let team = self.thread.team_trace(&mut site.tracker);
        let Site { place, tracker, .. } = &site;
        let file = PathBuf::from(&self.thread.places[*place].file);
        if fetched_package(&file) != fetched_package(&self.site_file) {
            (self.frames, self.stacks) = Default::default();
        }
        self.site_file = file;
        let at =
            |id: usize| self.thread.places.get(id).unwrap_or(&self.thread.places[*place]).clone();
        let incidents = tracker.incidents.iter().map(|&incident| match incident {
            Incident::MissingSiteEnd(id) => Misuse::MissingSiteEnd(at(id)),
            Incident::MissingTaskEnd(id) => Misuse::MissingTaskEnd(at(id)),
            Incident::MissingTaskBegin(id) => Misuse::MissingTaskBegin(at(id)),
            Incident::DanglingLock(id) => Misuse::DanglingLock(at(id)),
            Incident::UnknownFrame(id) => Misuse::UnknownFrame(at(id)),
        });
        let mut trace = SiteTrace {
            place: at(*place),
            instances: tracker.instances,
            tasks: tracker.tasks,
            most_tasks: tracker.most_tasks,
            misuses: incidents
                .chain(tracker.lock_inversion().map(|ids| Misuse::LockOrder(ids.map(at))))
                .collect(),
            early_exits: tracker.early_exits.clone(),
            iterator_types: site.iterator_types.clone(),
            is_vouched_for: site.vouched,
            is_truncated: site.is_truncated,
            has_gaps: site.progress.has_gaps,
            traffic: tracker.traffic(),
            team,
            ..SiteTrace::default()
        };
        trace.conflicts = tracker.links.list.iter().map(|link| self.conflict(link)).collect();
        let whereabouts = tracker.links.list.iter().map(|link| self.whereabouts(link)).collect();
        mark_private_state(&mut trace.conflicts, whereabouts);
        for (write, by_last_task, read) in tracker.live_outs() {
            trace.live_outs.push(LiveOut {
                write: self.stack(write),
                by_last_task,
                read: read.map(|read| self.stack(read)),
            });
        }
        trace.watched = tracker
            .watched_points
            .iter()
            .map(|(&point, &count)| (self.stack(point), count))
            .collect();
        for (code, message, point) in &site.unobserved {
            let stack = point.map(|point| self.stack(point)).unwrap_or_default();
            trace.unobserved.push(at_user_line(Warning::new(code, message), &stack));
        }
        let visits =
            self.thread.contexts.visits.iter().filter(|visit| visit.sites.contains(&index));
        let visits: Vec<_> = visits.map(|visit| (visit.context, visit.block)).collect();
        trace.throws =
            visits.iter().filter_map(|&(context, block)| self.thrower(context, block)).collect();
        trace.instructions = self.coverage(visits.iter().map(|&(_, block)| block).collect());
        trace
    }

    /// The user's line that calls this block, if it is the start of throwing an exception.
    fn thrower(&mut self, context: u32, block: usize) -> Option<Place> {
        let block = &self.thread.cache.blocks[block];
        let start = block.enters_library.then_some(block.start)?;
        let function = self.frames_at(start).first()?.function.as_str();
        if !["__cxa_throw", "__cxa_rethrow"].contains(&function) {
            return None;
        }
        self.stack_at(start, context)
            .iter()
            .find(|frame| frame.origin == Origin::User)?
            .place
            .clone()
    }

    /// The user's places at an instruction, outermost first, each with whether a callee is inlined there.
    fn user_places(&mut self, address: u64) -> Vec<(Place, bool)> {
        let frames = self.frames_at(address).iter().enumerate().rev();
        let users = frames.filter(|(_, frame)| frame.origin == Origin::User);
        users.filter_map(|(depth, frame)| Some((frame.place.clone()?, depth > 0))).collect()
    }

    /// The instructions of the user's functions that ran in the site, and whether each of them did.
    fn coverage(&mut self, blocks: FxHashSet<usize>) -> Vec<Instruction> {
        let code = blocks
            .into_iter()
            .map(|block| &self.thread.cache.blocks[block])
            .filter(|block| block.kind == BlockKind::Code);
        let mut ran: Vec<_> = code.map(|block| block.start..block.code.end).collect();
        ran.sort_by_key(|block| block.start);
        // Blocks that overlap end at the same jump, unless one was cut short.
        let has_run = |address: u64| {
            ran[..ran.partition_point(|block| block.start <= address)]
                .iter()
                .rev()
                .take(8)
                .any(|block| block.contains(&address))
        };
        let (mut functions, mut instructions) = (FxHashSet::default(), Vec::new());
        for block in &ran {
            let Some(module) = self.thread.process.module(block.start) else { continue };
            let function = module
                .function(block.start)
                .filter(|_| module.origin(block.start, self.thread.plan) == Origin::User);
            let Some(function) = function.map(|symbol| symbol.addresses) else { continue };
            let start = module.bias.runtime_address(function.start);
            if !functions.insert(start) {
                continue;
            }
            let counts_stack =
                self.thread.plan.shares_frame(&module.binary, function.start, function.start);
            let bytes = module.binary.image().bytes_at(function).unwrap_or_default();
            let steps = reaching_instructions(bytes, start, counts_stack);
            let guards = guards(&steps, has_run);
            for Step { address, reach, .. } in steps {
                let (plan, has_run, mut inlined_at) = (self.thread.plan, has_run(address), None);
                let tests = guards.get(&address).map(|&test| self.user_places(test));
                let mut tests = tests.into_iter().flatten();
                for (place, _) in self.user_places(address) {
                    let test = tests.next().filter(|(test, _)| test.file == place.file);
                    instructions.push(Instruction {
                        place: place.clone(),
                        inlined_at: inlined_at.clone(),
                        reach,
                        has_run,
                        guard: test.map(|(test, is_in_callee)| Guard {
                            position: test.position,
                            is_in_callee,
                        }),
                    });
                    if plan.is_in_sharing_function(&place.file, place.position.line) {
                        inlined_at = Some(place);
                    }
                }
            }
        }
        instructions.sort();
        instructions.dedup();
        instructions
    }
}

/// For the instructions that did not run, right after a test that did: the test's address.
fn guards(steps: &[Step], has_run: impl Fn(u64) -> bool) -> FxHashMap<u64, u64> {
    let mut guards = FxHashMap::default();
    for test in steps.iter().filter(|step| has_run(step.address)) {
        for outcome in test.outcomes.into_iter().flatten() {
            let Ok(first) = steps.binary_search_by_key(&outcome, |step| step.address) else {
                continue;
            };
            for step in steps[first..].iter().take_while(|step| !has_run(step.address)) {
                guards.insert(step.address, test.address);
                if !step.goes_on {
                    break;
                }
            }
        }
    }
    guards
}

fn at_user_line(warning: Warning, stack: &Arc<[StackFrame]>) -> Warning {
    match stack
        .iter()
        .filter(|frame| frame.origin == Origin::User)
        .find_map(|frame| frame.place.as_ref())
    {
        Some(place) => warning.at(place.file.display().to_string(), place.position.line),
        None => warning,
    }
}
