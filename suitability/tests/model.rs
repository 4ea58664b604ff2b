//! The model, on timings that are made up.

use advisor_results::Language;
use advisor_results::suitability::*;
use advisor_suitability::{default_scenario, forecast};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const MS: u64 = 1_000_000;
const POLICIES: [(Model, Schedule); 5] = [
    (Model::Openmp, Schedule::Static),
    (Model::Openmp, Schedule::Dynamic),
    (Model::Openmp, Schedule::Guided),
    (Model::Rayon, Schedule::Stealing),
    (Model::Tbb, Schedule::Stealing),
];
const STATIC: (Model, Schedule) = POLICIES[0];
const DYNAMIC: (Model, Schedule) = POLICIES[1];
const RAYON: (Model, Schedule) = POLICIES[3];

fn batch(tasks: u64, each_ns: u64) -> Batch {
    Batch { tasks, task_ns: tasks * each_ns, ..Batch::default() }
}

/// Each of the batch's tasks has one such part.
fn with_part(mut batch: Batch, kind: PartKind, each_ns: u64) -> Batch {
    batch.parts.push(Part {
        kind,
        count: batch.tasks,
        ns: batch.tasks * each_ns,
        offset_ns: 0,
        in_parent: false,
    });
    batch
}

fn holds(lock: Option<u64>) -> PartKind {
    PartKind::Holds { lock, inner_ns: 0, in_nested: false }
}

fn site(batches: Vec<Batch>, spawns: bool) -> Site {
    let instance = Instance { share: 1.0, spawns, batches };
    let (serial_s, tasks) =
        (instance.ns() / 1e9, instance.batches.iter().map(|batch| batch.tasks).sum());
    Site {
        serial_s,
        top_level_s: serial_s,
        instances: 1,
        tasks,
        mean_task_s: serial_s / tasks as f64,
        lock: Some(("a.c".into(), 2)),
        samples: vec![instance],
        ..Site::new("site", "a.c", 1, Language::C)
    }
}

/// A program that is nothing but its sites, on a machine with no overheads.
fn program(sites: Vec<Site>) -> Suitability {
    let elapsed_s = sites.iter().map(|site| site.top_level_s).sum();
    let free = Overheads { measured_on_cores: 8, ..Overheads::default() };
    let machine = Machine {
        cores: 8,
        cache_bytes: 1e7,
        core_bytes_per_s: 10e9,
        memory_bytes_per_s: 30e9,
        lock_s: 0.0,
        handover_s: 0.0,
        rayon: free,
        openmp: free,
        tbb: free,
    };
    Suitability {
        elapsed_s,
        cpu_s: elapsed_s,
        peak_bytes: Some(1000),
        slowdown_in_company: None,
        machine,
        sites,
    }
}

fn scenario(found: &Suitability, threads: u32, (model, schedule): (Model, Schedule)) -> Scenario {
    Scenario {
        threads: vec![threads],
        model: Some(model),
        schedule: Some(schedule),
        without_site_overhead: true,
        ..default_scenario(found.machine.clone())
    }
}

fn predict(found: &Suitability, scenario: &Scenario) -> Prediction {
    forecast(found, scenario).sites[0].predictions[0]
}

#[track_caller]
fn check(found: &Suitability, scenario: &Scenario, speedup: f64) -> Prediction {
    let prediction = predict(found, scenario);
    assert!(
        (prediction.site_speedup / speedup - 1.0).abs() < 0.01,
        "not {speedup}: {prediction:?}"
    );
    prediction
}

#[test]
fn even_tasks_take_whole_rounds() {
    for (tasks, threads) in [(3, 2), (3, 8), (10, 3), (100, 7), (1_000_000_000, 48)] {
        let found = program(vec![site(vec![batch(tasks, 1000)], false)]);
        for policy in [STATIC, DYNAMIC] {
            let rounds = tasks.div_ceil(threads.into());
            let prediction =
                check(&found, &scenario(&found, threads, policy), tasks as f64 / rounds as f64);
            assert_eq!(prediction.limit == Limit::TooFewTasks, tasks < threads.into());
        }
    }
}

#[test]
fn a_ramp_is_uneven_unless_it_is_dealt_in_turn() {
    let found =
        program(vec![site((0..1000).map(|index| batch(100, 2 * index + 1)).collect(), false)]);
    let blocks = scenario(&found, 4, STATIC);
    assert_eq!(check(&found, &blocks, 16.0 / 7.0).limit, Limit::Imbalance);
    check(&found, &Scenario { chunk: Some(3), ..blocks }, 4.0);
    check(&found, &scenario(&found, 4, DYNAMIC), 4.0);
}

#[test]
fn one_lock_caps_the_gain_and_many_do_not() {
    let locked = |lock| {
        program(vec![site(vec![with_part(batch(1_000_000, 1000), holds(lock), 250)], false)])
    };
    let found = locked(Some(1));
    let sixteen = scenario(&found, 16, DYNAMIC);
    assert_eq!(check(&found, &sixteen, 4.0).limit, Limit::Locks);
    check(&found, &Scenario { without_contention: true, ..sixteen.clone() }, 16.0);
    check(&locked(None), &sixteen, 16.0);
}

#[test]
fn a_parent_that_spawns_sets_the_pace() {
    let found =
        program(vec![site(vec![Batch { parent_ns: 1000 * MS, ..batch(1000, 3 * MS) }], true)]);
    assert_eq!(check(&found, &scenario(&found, 16, RAYON), 4.0).limit, Limit::SerialRemainder);
}

#[test]
fn recursion_is_bound_by_its_critical_path() {
    // Each level works for a tenth of its time and then splits in two.
    let halves = with_part(batch(2, 450 * MS), PartKind::Nested { site: 0, forks: 0 }, 450 * MS);
    let tree = site(vec![Batch { parent_ns: 100 * MS, ..Batch::default() }, halves], true);
    let found = program(vec![Site { is_recursive: true, ..tree }]);
    check(&found, &scenario(&found, 256, RAYON), 0.55 / 0.1);
}

#[test]
fn nested_time_counts_once() {
    let outer = site(
        vec![with_part(batch(2, 64 * MS), PartKind::Nested { site: 1, forks: 0 }, 64 * MS)],
        false,
    );
    let inner =
        Site { serial_s: outer.serial_s, top_level_s: 0.0, ..site(vec![batch(64, MS)], false) };
    let mut found = program(vec![outer, inner]);
    found.elapsed_s *= 2.0;
    assert!(!check(&found, &scenario(&found, 8, DYNAMIC), 2.0).with_nested_sites);
    assert!(predict(&found, &scenario(&found, 8, RAYON)).with_nested_sites);
    let together = forecast(&found, &scenario(&found, 8, DYNAMIC)).combined[0].program_speedup;
    assert!((together - 16.0 / 9.0).abs() < 0.01, "{together}");
}

#[test]
fn overheads_and_the_what_ifs_that_answer_them() {
    let mut found = program(vec![site(vec![batch(10_000_000, 10)], false)]);
    found.machine.openmp.chunk_s = 50e-9;
    let singly = scenario(&found, 4, DYNAMIC);
    assert_eq!(check(&found, &singly, 0.2).limit, Limit::Overhead);
    assert!(forecast(&found, &singly).sites[0].best.unwrap().policy.chunk > Some(100));
    check(&found, &Scenario { chunk: Some(10_000), ..singly.clone() }, 4.0);
    check(&found, &Scenario { duration_factor: 1e4, ..singly.clone() }, 4.0);
    check(&found, &Scenario { without_task_overhead: true, ..singly }, 4.0);
    let few = program(vec![site(vec![batch(2, MS)], false)]);
    check(&few, &Scenario { iterations_factor: 4, ..scenario(&few, 8, STATIC) }, 8.0);
}

#[test]
fn memory_caps_the_gain_and_the_basis_says_what_is_known() {
    let mut found = program(vec![site(vec![batch(1_000_000, 100)], false)]);
    let eight = scenario(&found, 8, STATIC);
    assert_eq!(check(&found, &eight, 8.0).basis, Basis::Measured);
    assert_eq!(predict(&found, &scenario(&found, 9, STATIC)).basis, Basis::Extrapolated);
    found.peak_bytes = Some(1 << 30);
    assert_eq!(check(&found, &eight, 8.0).basis, Basis::UpperBound);
    found.sites[0].traffic =
        Some(Traffic { memory_bytes: 1000.0, shared_lines: 1.0, ..Traffic::default() });
    let capped = check(&found, &eight, 3.0);
    assert_eq!((capped.limit, capped.basis), (Limit::Memory, Basis::Measured));
    assert_eq!(
        forecast(&found, &eight).sites[0].hazards,
        [Hazard::FalseSharing { lines_per_task: 1.0 }]
    );
}

#[test]
fn threads_that_already_share_the_cores_gain_nothing() {
    let mut found = program(vec![Site { concurrency: 4.0, ..site(vec![batch(4000, MS)], false) }]);
    found.elapsed_s /= 4.0;
    assert!((check(&found, &scenario(&found, 4, STATIC), 1.0).program_speedup - 1.0).abs() < 0.01);
    assert!((check(&found, &scenario(&found, 8, STATIC), 2.0).program_speedup - 2.0).abs() < 0.01);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_schedule_beats_the_bounds_and_each_repeats_itself(
        shapes in prop::collection::vec((1..50_u64, 1..MS, 0..3_u64), 1..20),
        threads in 1..70_u32,
        policy in prop::sample::select(&POLICIES[..]),
        chunk in prop::option::of(1..20_u64),
        spawns: bool,
    ) {
        let locked = |&(tasks, ns, quarters): &(u64, u64, u64)| match quarters {
            0 => batch(tasks, ns),
            _ => with_part(batch(tasks, ns), holds(Some(1)), ns * quarters / 4),
        };
        let found = program(vec![site(shapes.iter().map(locked).collect(), spawns)]);
        let scenario = Scenario { chunk, ..scenario(&found, threads, policy) };
        let prediction = predict(&found, &scenario);
        let work_ns = found.elapsed_s * 1e9;
        let parallel_ns = work_ns / prediction.site_speedup * (1.0 + 1e-9);
        prop_assert!(parallel_ns >= work_ns / f64::from(threads));
        prop_assert!(shapes.iter().all(|&(_, ns, _)| parallel_ns >= ns as f64));
        let held_ns: u64 = shapes.iter().map(|(tasks, ns, quarters)| tasks * (ns * quarters / 4)).sum();
        prop_assert!(parallel_ns >= held_ns as f64);
        prop_assert!(prediction.site_speedup >= 1.0 - 1e-9);
        let lost: f64 = prediction.losses.iter().map(|(_, loss)| loss).sum();
        prop_assert!((lost + prediction.program_speedup - f64::from(threads)).abs() < 1e-6);
        prop_assert_eq!(prediction.site_speedup, predict(&found, &scenario).site_speedup);
    }
}

#[test]
fn waiving_overheads_never_lowers_a_speedup() {
    for spread in 1..8 {
        let batches = (0..64).map(|task| batch(1, MS + task * spread % 11 * MS / 20)).collect();
        let mut found = program(vec![site(batches, false)]);
        let costly = Overheads { chunk_s: 1e-7, fork_s: 1e-7, spawn_s: 1e-6, ..found.machine.tbb };
        (found.machine.tbb, found.machine.rayon, found.machine.openmp) = (costly, costly, costly);
        for (policy, threads) in POLICIES.into_iter().flat_map(|it| [4, 8, 16].map(|n| (it, n))) {
            let counted =
                Scenario { without_site_overhead: false, ..scenario(&found, threads, policy) };
            let waived = Scenario { without_task_overhead: true, ..counted.clone() };
            let [counted, waived] = [counted, waived].map(|it| predict(&found, &it).site_speedup);
            assert!(waived >= counted, "{policy:?} on {threads}: {counted} fell to {waived}");
        }
    }
}

#[test]
fn tasks_slow_each_other_down_as_far_as_they_fill_the_cores() {
    let mut found = program(vec![site(vec![batch(8000, 1000)], false)]);
    found.slowdown_in_company = Some(1.7);
    for (threads, speedup) in [(2, 2.0 / 1.1), (8, 8.0 / 1.7), (64, 64.0 / 1.7)] {
        check(&found, &scenario(&found, threads, STATIC), speedup);
    }
}
