//! Makes the stored survey from the counted stacks.

use std::collections::BTreeMap;

use advisor_results::Warning;
use advisor_results::survey::{
    Cost, Frame, FrameId, IDLE_POOL, Instruction, ScopeId, ScopeKind, Survey, Tally, Thread,
    ThreadId,
};
use advisor_stacks::{CodeAddress, Ending, Expanded, Resolver, Step};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::counts::Counts;
use crate::pools::{self, Placed, Standing};
use crate::sampled::Sampled;
use crate::{doubts, parallelism};

/// Loops with a smaller share of the time are stored without their source and instructions.
const DETAILED_SHARE: f64 = 0.002;
const LONGEST_STORED_LOOP: u32 = 2000;

type Frames = IndexSet<Frame, FxBuildHasher>;

pub fn assemble(counts: Counts, mut resolver: Resolver) -> (Survey, Vec<Warning>) {
    resolver.weigh(
        counts.costs.iter().map(|(&(_, stack), cost)| (&*counts.stacks[stack].0, cost.cpu_s)),
    );
    let (mut stacks, leading) = expand_all(&counts, &mut resolver);
    let mut frames = Frames::default();
    let mut costs: BTreeMap<(ThreadId, FrameId), Cost> = BTreeMap::new();
    for stack in &stacks {
        for &(thread, cost) in &stack.costs {
            *costs.entry((thread, intern(&mut frames, &stack.expanded.steps))).or_default() += cost;
        }
    }
    let mut threads = counts.threads;
    let sampled_s: f64 = stacks.iter().map(|stack| stack.cpu_s).sum();
    let unsampled_s =
        counts.measured_cpu.map_or(0.0, |measured| measured.as_secs_f64() - sampled_s);
    // Some is always missing, since sampling starts after `exec` and ends before the memory is freed.
    let is_much_unsampled = unsampled_s > (0.02 * sampled_s).max(20.0 * counts.quality.interval_s);
    if is_much_unsampled {
        let frame = intern(&mut frames, &[placeholder(&mut resolver, "[not sampled]")]);
        costs.insert((ThreadId(threads.len()), frame), Cost { samples: 0, cpu_s: unsampled_s });
        threads.push(Thread { program: "[not sampled]".to_owned(), ..Thread::default() });
    }

    let mut survey = Survey {
        elapsed_s: counts.elapsed.as_secs_f64(),
        quality: counts.quality,
        threads,
        scopes: resolver.scopes().to_vec(),
        frames: frames.into_iter().collect(),
        tallies: costs
            .into_iter()
            .map(|((thread, frame), cost)| Tally { thread, frame, cost })
            .collect(),
        sources: BTreeMap::new(),
    };
    let time_where = |applies: fn(&Sampled) -> bool| {
        stacks.iter().filter(|stack| applies(stack)).fold(0.0, |sum, stack| sum + stack.cpu_s)
    };
    survey.quality.no_line_s = time_where(|stack| !stack.expanded.has_line);
    survey.quality.incomplete_s = time_where(|stack| is_incomplete(stack.placed.ending));
    survey.quality.unoptimised_s = time_where(|stack| stack.expanded.is_unoptimised);
    let successions =
        counts.successions.iter().filter_map(|&(from, to)| leading[from].zip(leading[to]));
    count_exits(&mut survey, &stacks, successions);
    parallelism::describe(&mut survey, &stacks, &leading, &counts.timeline);
    stacks.retain(|stack| !stack.costs.is_empty());
    describe_machine_code(&mut survey, &stacks, &resolver);
    store_sources(&mut survey, &resolver);
    let warnings =
        doubts::warnings(&survey, &stacks, &resolver, is_much_unsampled.then_some(unsampled_s));
    (survey, warnings)
}

/// Also gives, for each counted stack, the index of its likeliest placing.
fn expand_all(counts: &Counts, resolver: &mut Resolver) -> (Vec<Sampled>, Vec<Option<usize>>) {
    let mut costs = vec![Vec::new(); counts.stacks.len()];
    counts.costs.iter().for_each(|(&(thread, stack), &cost)| costs[stack].push((thread, cost)));
    let (mut stacks, mut leading) = (Vec::new(), Vec::new());
    for (id, placings) in pools::place(counts, resolver).into_iter().enumerate() {
        leading.push((!placings.is_empty()).then_some(stacks.len()));
        let mut taken = 0.0;
        for placed in placings {
            let (from, to) = (taken, taken + placed.share);
            taken = to;
            let part = |&(thread, whole): &(ThreadId, Cost)| {
                let up_to = |share: f64| (whole.samples as f64 * share).round() as u64;
                (
                    thread,
                    Cost { samples: up_to(to) - up_to(from), cpu_s: whole.cpu_s * placed.share },
                )
            };
            let costs: Vec<_> = costs[id].iter().map(part).collect();
            stacks.push(Sampled {
                expanded: expand(&placed, resolver),
                cpu_s: costs.iter().fold(0.0, |sum, (_, cost)| sum + cost.cpu_s),
                blocked_s: counts.blocked_s.get(&id).map_or(0.0, |whole| whole * placed.share),
                costs,
                placed,
            });
        }
    }
    (stacks, leading)
}

fn expand(placed: &Placed, resolver: &mut Resolver) -> Expanded {
    let mut expanded = resolver.expand(&placed.addresses);
    let length = expanded.steps.len();
    drop_start_up(&mut expanded.steps, resolver);
    let root = match placed.standing {
        Standing::Idle => {
            expanded.steps.clear();
            Some(IDLE_POOL)
        }
        Standing::Orphan { .. } => Some("[thread pool]"),
        _ => is_incomplete(placed.ending).then_some("[callers unknown]"),
    };
    expanded.steps.splice(..0, root.map(|name| placeholder(resolver, name)));
    if let Some(fork) = &mut expanded.fork {
        fork.step = (fork.step + expanded.steps.len()).saturating_sub(length);
    }
    expanded
}

fn is_incomplete(ending: Ending) -> bool {
    matches!(ending, Ending::Lost | Ending::OutOfMemory)
}

fn placeholder(resolver: &mut Resolver, name: &str) -> Step {
    Step { scope: resolver.placeholder(name), line: 0, inlined: false }
}

fn intern(frames: &mut Frames, steps: &[Step]) -> FrameId {
    let mut parent = None;
    for &Step { scope, line, inlined } in steps {
        parent = Some(FrameId(frames.insert_full(Frame { parent, scope, line, inlined }).0));
    }
    parent.expect("every address expands to a step")
}

/// Removes the runtime's frames above `main` or a thread's first function.
fn drop_start_up(steps: &mut Vec<Step>, resolver: &Resolver) {
    const STARTERS: &[&str] = &["__libc_start", "lang_start", "__rust_begin_short_backtrace"];
    let scope = |step: &Step| resolver.scope(step.scope);
    let is_starter = |step: &Step| {
        scope(step).kind == ScopeKind::LibraryFunction
            && STARTERS.iter().any(|name| scope(step).function.contains(name))
    };
    let starter = steps.iter().rposition(is_starter).unwrap_or(0);
    let first_own =
        steps[starter..].iter().position(|step| scope(step).kind != ScopeKind::LibraryFunction);
    steps.drain(..starter + first_own.unwrap_or(0));
    steps[0].inlined = false;
}

fn count_exits(
    survey: &mut Survey,
    stacks: &[Sampled],
    successions: impl Iterator<Item = (usize, usize)>,
) {
    let loops_of = |stack: &Sampled| {
        let scopes = stack.expanded.steps.iter().map(|step| step.scope);
        scopes
            .filter(|&scope| survey.scope(scope).kind.is_loop())
            .collect::<IndexSet<_, FxBuildHasher>>()
    };
    // A worker leaves the loops above its job whenever that ends.
    let pairs: Vec<_> = successions
        .filter(|&(from, _)| {
            !matches!(stacks[from].placed.standing, Standing::Job { borrowed: 1.. })
        })
        .map(|(from, to)| (loops_of(&stacks[from]), loops_of(&stacks[to])))
        .collect();
    for (before, after) in pairs {
        for scope in before {
            let exits = &mut survey.scopes[scope.0].exits;
            exits.observed += 1;
            exits.left += u32::from(!after.contains(&scope));
        }
    }
}

/// Gives each loop its vector width and, if it is warm, its instructions.
fn describe_machine_code(survey: &mut Survey, stacks: &[Sampled], resolver: &Resolver) {
    let mut times: BTreeMap<ScopeId, BTreeMap<CodeAddress, f64>> = BTreeMap::new();
    for stack in stacks {
        if let Some(scope) = stack.expanded.running_loop {
            *times.entry(scope).or_default().entry(stack.placed.addresses[0]).or_default() +=
                stack.cpu_s;
        }
    }
    let least_s = survey.total().cpu_s * DETAILED_SHARE;
    for (scope, times) in times {
        let is_detailed = times.values().sum::<f64>() >= least_s;
        let mut widths: BTreeMap<u32, f64> = BTreeMap::new();
        let mut listing = BTreeMap::new();
        for (&at, &cpu_s) in &times {
            if let Some(bits) = resolver.vector_bits(at) {
                *widths.entry(bits).or_default() += cpu_s;
            }
            if is_detailed {
                resolver.disassemble(at, &mut listing);
            }
        }
        let scope = &mut survey.scopes[scope.0];
        scope.vector_bits =
            widths.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(bits, _)| bits);
        scope.instructions = listing
            .into_iter()
            .map(|(at, text)| Instruction {
                address: at.address.0,
                text,
                self_s: times.get(&at).copied().unwrap_or(0.0),
            })
            .collect();
    }
}

/// Keeps every line that was sampled, and all the lines of the warm loops.
fn store_sources(survey: &mut Survey, resolver: &Resolver) {
    // A machine loop has no span, so it ends at the last line that was seen in it.
    for frame in &survey.frames {
        let scope = &mut survey.scopes[frame.scope.0];
        if scope.kind == ScopeKind::MachineLoop && scope.line != 0 {
            scope.end_line = scope.end_line.max(frame.line);
        }
    }
    let mut wanted: Vec<_> =
        survey.frames.iter().map(|frame| (frame.scope, frame.line..=frame.line)).collect();
    let least_s = survey.total().cpu_s * DETAILED_SHARE;
    for (index, (scope, total)) in survey.scopes.iter().zip(survey.scope_totals()).enumerate() {
        let is_detailed = scope.kind.is_loop() && total.cpu_s >= least_s;
        let last = if is_detailed {
            scope.end_line.min(scope.line.saturating_add(LONGEST_STORED_LOOP))
        } else {
            scope.line
        };
        wanted.push((ScopeId(index), scope.line..=last));
    }
    for (scope, lines) in wanted {
        for (line, text) in
            lines.filter_map(|line| Some((line, resolver.source_line(scope, line)?)))
        {
            let file = survey.scopes[scope.0].file.clone().unwrap_or_default();
            survey.sources.entry(file).or_default().entry(line).or_insert_with(|| text.to_owned());
        }
    }
}
