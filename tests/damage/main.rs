//! Damaged results, runtime records and ELF files, and input beyond the limits: no panic, no hang.
//!
//! The cases are seeded. `DAMAGE_ROUNDS=50 cargo test --test damage` tries fifty times as many.

mod elf;
mod limits;
mod records;
mod results;
#[path = "../support/mod.rs"]
mod support;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

/// Starts a script. A runaway process is killed by these, which shows in its status.
const CAPS: &str = "ulimit -t 30; ulimit -v 3000000; export RAYON_NUM_THREADS=2 MALLOC_ARENA_MAX=2";

/// Runs `test` on the same cases every time.
#[track_caller]
fn for_cases<S: Strategy>(count: u32, cases: S, test: impl Fn(S::Value)) {
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    let config = Config {
        cases: count * rounds,
        max_shrink_iters: 8,
        failure_persistence: None,
        ..Config::default()
    };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let outcome = runner.run(&cases, |case| {
        test(case);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

/// Places, each with the bytes to write there.
fn scribbles() -> impl Strategy<Value = Vec<(Index, Vec<u8>)>> {
    let extreme = (prop::sample::select(&[0u8, 0x7f, 0x80, 0xff][..]), 1..=8usize);
    let bytes = prop_oneof![
        extreme.prop_map(|(byte, count)| vec![byte; count]),
        any::<[u8; 1]>().prop_map(Vec::from)
    ];
    prop::collection::vec((any::<Index>(), bytes), 1..12)
}

fn scribble(target: &mut [u8], scribbles: &[(Index, Vec<u8>)]) {
    for (place, bytes) in scribbles {
        let start = place.index(target.len());
        target[start..].iter_mut().zip(bytes).for_each(|(old, new)| *old = *new);
    }
}
