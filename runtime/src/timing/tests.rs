//! The recording, driven by a made-up clock.

use super::Recording;
use super::layout::{Entry, Frame, SCATTERED};

fn with_one_site() -> Box<Recording> {
    // SAFETY: zeroes are the empty recording.
    let mut recording = unsafe { Box::<Recording>::new_zeroed().assume_init() };
    recording.sites.grow();
    recording.longest_stride = super::DEFAULT_LONGEST_STRIDE;
    recording
}

/// Runs a guarded loop in which the first `n` tasks end at `end_of(n)`.
fn run_loop(recording: &mut Recording, tasks: u64, end_of: impl Fn(u64) -> u64) {
    recording.begin_instance(0, 0, end_of(0));
    let mut done = 0;
    while done < tasks {
        done += recording.begin_stride(Frame::GUARDED_STRIDE, end_of(done));
    }
    recording.end_instance(Some(done - tasks + 1), end_of(tasks));
}

fn of_kind(recording: &Recording, kind: u32) -> Vec<Entry> {
    recording.kept.iter().copied().filter(|entry| entry.kind == kind).collect()
}

#[test]
fn a_billion_tasks_keep_their_count_their_time_and_their_ramp() {
    const TASKS: u64 = 1_000_000_000;
    let end_of = |n: u64| 2 * n + n * n / (TASKS / 4);
    let mut recording = with_one_site();
    run_loop(&mut recording, TASKS, end_of);
    let batches = of_kind(&recording, Entry::BATCH);
    assert!(batches.len() < 6000);
    let (mut tasks, mut ticks) = (0, 0);
    for batch in batches {
        (tasks, ticks) = (tasks + batch.count, ticks + batch.ticks);
        assert_eq!(ticks, end_of(tasks));
        assert!(batch.ticks < end_of(TASKS) / 200);
    }
    assert_eq!(tasks, TASKS);
}

#[test]
fn one_huge_task_among_tiny_ones_stands_alone() {
    const HUGE: u64 = 1 << 30;
    let mut recording = with_one_site();
    run_loop(&mut recording, 1_000_000, |n| 10 * n + if n > 600_000 { HUGE } else { 0 });
    let longest =
        of_kind(&recording, Entry::BATCH).into_iter().max_by_key(|batch| batch.ticks).unwrap();
    assert_eq!(longest.count, 1);
    assert!(longest.ticks.abs_diff(HUGE) < HUGE / 1000);
}

#[test]
fn many_instances_are_all_counted_and_few_are_kept() {
    let mut recording = with_one_site();
    for instance in 0..100_000 {
        run_loop(&mut recording, 7, |n| 1000 * instance + 100 * n);
    }
    let class = recording.sites[0].classes[0][700_u64.ilog2() as usize];
    assert_eq!(
        (class.instances, class.ticks, recording.sites[0].tasks),
        (100_000, 70_000_000, 700_000)
    );
    assert!(of_kind(&recording, Entry::INSTANCE).len() < 40);
}

#[test]
fn a_task_within_a_task_gets_an_instance_of_its_own() {
    let mut recording = with_one_site();
    recording.begin_instance(0, 0, 0);
    recording.begin_task(1, 0);
    recording.begin_task(2, 100);
    recording.end_task(300);
    recording.end_task(400);
    assert!(recording.finish(500));
    let nested = of_kind(&recording, Entry::NESTED);
    assert_eq!((nested[0].ticks, nested[0].offset), (300, 100));
    assert_eq!((recording.sites[0].tasks, recording.totals.unbalanced), (2, 0));
}

#[test]
fn holds_of_many_locks_keep_their_total() {
    let mut recording = with_one_site();
    recording.begin_instance(0, 0, 0);
    recording.begin_task(1, 0);
    for id in 0..1000 {
        recording.add_inner(
            Entry { kind: Entry::HOLDS, id, count: 1, ticks: 5, ..Entry::default() },
            10 * id,
        );
    }
    recording.finish(10_000);
    let holds = of_kind(&recording, Entry::HOLDS);
    assert_eq!(holds.iter().map(|holds| holds.ticks).sum::<u64>(), 5000);
    assert_eq!((holds.len(), holds[8].id), (9, SCATTERED));
}

#[test]
fn a_stray_write_is_noticed() {
    let mut recording = with_one_site();
    recording.begin_instance(0, 0, 0);
    assert!(recording.is_sound());
    recording.frames[0].piece_entry = 77;
    assert!(!recording.is_sound());
}
