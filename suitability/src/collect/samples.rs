//! Turns the runtime's kept instances into the stored ones.

use advisor_results::Language;
use advisor_results::suitability::{Batch, Instance, Part, PartKind};
use advisor_runtime::timing::layout::{Entry, SCATTERED};

const SAMPLES_PER_CLASS: usize = 8;
/// Batches and parts in the samples of a class that holds all of its site's time.
const ENTRIES_PER_SITE: f64 = 24_000.0;
const ENTRIES_PER_RECURSIVE_CLASS: f64 = 1000.0;
/// Less work than this between two tasks is only the loop around them.
const LOOP_CONTROL_NS: f64 = 50.0;
/// A lock is hot if the unlisted ones together are held less than this many times as long.
const HOT_LOCK_RATIO: u64 = 4;

/// `entries` are an instance and its batches. `sites` gives the stored index of each recorded site.
/// The instance's `share` is only a weight until it is [`thinned`].
pub(super) fn instance(
    entries: &[Entry],
    tick_s: f64,
    sites: &[usize],
    language: Language,
) -> Instance {
    let ns = |ticks: u64| (ticks as f64 * tick_s * 1e9).round() as u64;
    let part = |entry: &Entry| {
        let is_scattered = entry.id == SCATTERED;
        let kind = match entry.kind {
            Entry::HOLDS => PartKind::Holds {
                lock: (!is_scattered).then_some(entry.id),
                inner_ns: ns(entry.ticks.saturating_sub(entry.extra)),
                in_nested: entry.flags & Entry::IN_NESTED != 0,
            },
            _ => PartKind::Nested { site: *sites.get(entry.id as usize)?, forks: entry.extra },
        };
        Some(Part {
            kind,
            count: entry.count,
            ns: ns(entry.ticks),
            offset_ns: if is_scattered { 0 } else { ns(entry.offset) },
            in_parent: entry.flags & Entry::IN_PARENT != 0,
        })
    };
    let batch = |entries: &[Entry]| Batch {
        tasks: entries[0].count,
        task_ns: ns(entries[0].ticks),
        parent_ns: ns(entries[0].extra),
        parts: with_cold_locks_scattered(entries[1..].iter().filter_map(part).collect()),
    };
    let flags = entries[0].flags;
    let mut instance = Instance {
        share: entries[0].extra as f64,
        spawns: flags & Entry::HAS_EXPLICIT_TASKS != 0,
        batches: entries[1..].chunk_by(|_, next| next.kind != Entry::BATCH).map(batch).collect(),
    };
    // In C it is usual to mark a loop's body with TASK_BEGIN and TASK_END.
    if language != Language::Rust && flags & Entry::HAS_UNLIKE_TASKS == 0 {
        make_loop_if_it_is_one(&mut instance);
    }
    instance
}

/// Where there are many locks, the few that are listed are only the first, unless they are hot.
fn with_cold_locks_scattered(mut parts: Vec<Part>) -> Vec<Part> {
    let is_scattered = |part: &Part| matches!(part.kind, PartKind::Holds { lock: None, .. });
    let Some(index) = parts.iter().position(is_scattered) else { return parts };
    let mut scattered = parts.swap_remove(index);
    let cold_ns = scattered.ns / HOT_LOCK_RATIO;
    parts.retain(|part| {
        let (
            PartKind::Holds { lock: Some(_), inner_ns: 0, in_nested },
            PartKind::Holds { in_nested: same, .. },
        ) = (part.kind, scattered.kind)
        else {
            return true;
        };
        let is_cold =
            part.ns < cold_ns && in_nested == same && part.in_parent == scattered.in_parent;
        if is_cold {
            scattered.count += part.count;
            scattered.ns += part.ns;
        }
        !is_cold
    });
    parts.push(scattered);
    parts
}

fn make_loop_if_it_is_one(instance: &mut Instance) {
    let sum = |field: fn(&Batch) -> u64| -> f64 {
        instance
            .batches
            .iter()
            .filter(|batch| batch.tasks > 0)
            .map(|batch| field(batch) as f64)
            .sum()
    };
    let between = sum(|batch| batch.parent_ns);
    let after =
        instance.batches.last().filter(|batch| batch.tasks == 0).map_or(0, |batch| batch.parent_ns);
    let negligible =
        (LOOP_CONTROL_NS * sum(|batch| batch.tasks)).max(sum(|batch| batch.task_ns) / 200.0);
    // Work after the last task runs beside the tasks, and would not beside a loop.
    if instance.spawns && between + after as f64 <= negligible {
        instance.spawns = false;
        for batch in instance.batches.iter_mut().filter(|batch| batch.tasks > 0) {
            batch.task_ns += std::mem::take(&mut batch.parent_ns);
            batch.parts.iter_mut().for_each(|part| part.in_parent = false);
        }
    }
}

/// A few of a class's instances, whose shares add up to `share`.
pub(super) fn thinned(mut samples: Vec<Instance>, share: f64, is_recursive: bool) -> Vec<Instance> {
    let entries: usize =
        samples.iter().flat_map(|sample| &sample.batches).map(|batch| 1 + batch.parts.len()).sum();
    let budget = if is_recursive { ENTRIES_PER_RECURSIVE_CLASS } else { ENTRIES_PER_SITE * share };
    let wanted =
        ((budget / entries as f64 * samples.len() as f64) as usize).clamp(1, SAMPLES_PER_CLASS);
    if samples.len() > wanted && !is_recursive {
        samples = by_weight(samples, wanted);
    }
    // The first instances of a recursive class include the top of the tree.
    samples.truncate(wanted);
    let total: f64 = samples.iter().map(|sample| sample.share).sum();
    samples.iter_mut().for_each(|sample| sample.share *= share / total.max(1.0));
    samples
}

/// Systematic sampling: each of `wanted` evenly spaced points picks the sample that it falls in.
fn by_weight(samples: Vec<Instance>, wanted: usize) -> Vec<Instance> {
    let step = samples.iter().map(|sample| sample.share).sum::<f64>() / wanted as f64;
    let mut reached = 0.0;
    let pick = |sample: Instance| {
        let points_before = (reached / step).round();
        reached += sample.share;
        let points = (reached / step).round() - points_before;
        (points > 0.0).then_some(Instance { share: points * step, ..sample })
    };
    samples.into_iter().filter_map(pick).collect()
}
