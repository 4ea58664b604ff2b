//! Instances, indexed for the simulator.

use std::ops::Range;

use advisor_results::suitability::{Batch, Instance, Part, PartKind, Site};

pub(super) struct Shape {
    pub instance: Instance,
    pub ns: f64,
    pub has_parts: bool,
    /// Before each batch, and at the end.
    tasks_before: Vec<u64>,
    task_ns_before: Vec<f64>,
}

impl Shape {
    pub fn new(mut instance: Instance) -> Self {
        let (mut tasks_before, mut task_ns_before) = (vec![0_u64], vec![0.0]);
        for (index, batch) in instance.batches.iter_mut().enumerate() {
            batch.parts.retain(|part| part.count > 0);
            batch.parts.sort_by_key(|part| part.offset_ns);
            tasks_before.push(tasks_before[index].saturating_add(batch.tasks));
            task_ns_before.push(task_ns_before[index] + batch.task_ns as f64);
        }
        let has_parts = instance.batches.iter().any(|batch| !batch.parts.is_empty());
        Self { ns: instance.ns(), instance, has_parts, tasks_before, task_ns_before }
    }

    pub fn tasks(&self) -> u64 {
        self.tasks_before[self.instance.batches.len()]
    }

    pub fn parent_ns(&self) -> f64 {
        self.ns - self.task_ns_before[self.instance.batches.len()]
    }

    /// The tasks of the batch at `index`.
    pub fn tasks_of(&self, index: usize) -> Range<u64> {
        self.tasks_before[index]..self.tasks_before[index + 1]
    }

    /// The index of the batch that holds `task`, which must exist.
    pub fn batch_of(&self, task: u64) -> usize {
        self.tasks_before.partition_point(|&before| before <= task) - 1
    }

    pub fn task_ns(&self, tasks: &Range<u64>) -> f64 {
        let before = |task: u64| {
            let index = self.batch_of(task);
            let within = self.instance.batches.get(index).map_or(0.0, |batch| {
                batch.task_ns as f64 * (task - self.tasks_before[index]) as f64 / batch.tasks as f64
            });
            self.task_ns_before[index] + within
        };
        before(tasks.end) - before(tasks.start)
    }
}

/// A site's samples, shortest first.
pub(super) struct Shapes {
    pub shapes: Vec<Shape>,
    pub is_recursive: bool,
    /// The sampled locks, with `None` for each that is so rare that threads never meet at it.
    pub scattered_locks: Vec<Option<u64>>,
}

impl Shapes {
    pub fn of(site: &Site) -> Self {
        let mut shapes: Vec<_> =
            site.samples.iter().cloned().map(Shape::new).filter(|shape| shape.ns > 0.0).collect();
        shapes.sort_by(|a, b| a.ns.total_cmp(&b.ns));
        let locks = &site.scattered_locks;
        let repeats = |lock: &u64| locks.iter().filter(|other| *other == lock).count() > 1;
        let scattered_locks = locks.iter().map(|lock| repeats(lock).then_some(*lock)).collect();
        Self { shapes, is_recursive: site.is_recursive, scattered_locks }
    }

    /// The sample whose length is nearest to `ns`.
    pub fn like(&self, ns: f64) -> Option<&Shape> {
        let longer = self.shapes.partition_point(|shape| shape.ns < ns);
        let near = &self.shapes[longer.saturating_sub(1)..self.shapes.len().min(longer + 1)];
        near.iter().min_by(|a, b| (a.ns - ns).abs().total_cmp(&(b.ns - ns).abs()))
    }
}

/// `instance` with `repeats` tasks for each of its own, and with its tasks' and its parent's times
/// multiplied.
pub(crate) fn scaled(
    instance: &Instance,
    repeats: u32,
    task_factor: f64,
    parent_factor: f64,
) -> Instance {
    let batch = |batch: &Batch| {
        // Work before and after all tasks is not repeated.
        let repeats = if batch.tasks > 0 { u64::from(repeats) } else { 1 };
        let sum = |ns: u64, factor: f64| (ns as f64 * factor * repeats as f64).round() as u64;
        let part = |part: &Part| {
            let factor = if part.in_parent { parent_factor } else { task_factor };
            let kind = match part.kind {
                PartKind::Holds { lock, inner_ns, in_nested } => {
                    PartKind::Holds { lock, inner_ns: sum(inner_ns, factor), in_nested }
                }
                PartKind::Nested { site, forks } => {
                    PartKind::Nested { site, forks: forks.saturating_mul(repeats) }
                }
            };
            Part {
                kind,
                count: part.count.saturating_mul(repeats),
                ns: sum(part.ns, factor),
                offset_ns: (part.offset_ns as f64 * factor) as u64,
                ..*part
            }
        };
        Batch {
            tasks: batch.tasks.saturating_mul(repeats),
            task_ns: sum(batch.task_ns, task_factor),
            parent_ns: sum(batch.parent_ns, parent_factor),
            parts: batch.parts.iter().map(part).collect(),
        }
    };
    Instance { batches: instance.batches.iter().map(batch).collect(), ..*instance }
}
