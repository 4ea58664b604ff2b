//! The cost of locks, and the bandwidth of memory.

use std::hint::black_box;
use std::sync::Mutex;
use std::thread;

use advisor_results::suitability::Machine;
use anyhow::Result;

use super::{medians, seconds_of};

/// Whether two threads take clearly longer over the same work each than one does.
pub(super) fn is_busy() -> bool {
    let work = || _ = (0..20_000_000).fold(1.0_f64, |value, _| black_box(value * 0.5 + 1.0));
    let together = || {
        thread::scope(|scope| {
            scope.spawn(work);
            work();
        });
    };
    seconds_of(together) > 1.3 * seconds_of(work)
}

/// The cost of a free lock, and what is added when two threads take it in turn.
pub(super) fn lock_costs() -> [f64; 2] {
    const HOLDS: u32 = 200_000;
    let lock = Mutex::new(0_u32);
    let repeat =
        || (0..HOLDS).for_each(|_| lock.lock().into_iter().for_each(|mut count| *count += 1));
    let free_s = seconds_of(repeat);
    let shared_s = seconds_of(|| {
        thread::scope(|scope| {
            scope.spawn(repeat);
            scope.spawn(repeat);
        });
    });
    [free_s, shared_s / 2.0 - free_s].map(|seconds| seconds / f64::from(HOLDS))
}

/// Bytes a second for one thread and for all, copying arrays far larger than the cache.
pub(super) fn bandwidths(machine: &Machine) -> Result<[f64; 2]> {
    /// Below the size from which `memcpy` bypasses the cache, as a compiled loop would not.
    const BLOCK: usize = 1024;
    /// A byte that is written is first read into the cache.
    const MOVES_PER_BYTE: f64 = 3.0;
    let length = (4.0 * machine.cache_bytes).clamp(64e6, 512e6) as usize;
    let (source, mut target) = (vec![1_u8; length], vec![2_u8; length]);
    let mut copy = |threads: u32| {
        let part = length.div_ceil(threads as usize);
        let seconds = seconds_of(|| {
            thread::scope(|scope| {
                for (target, source) in target.chunks_mut(part).zip(source.chunks(part)) {
                    let blocks = target.chunks_mut(BLOCK).zip(source.chunks(BLOCK));
                    scope.spawn(|| {
                        blocks
                            .for_each(|(target, source)| black_box(target).copy_from_slice(source))
                    });
                }
            });
        });
        MOVES_PER_BYTE * length as f64 / seconds
    };
    let [one, all] = medians(|| Ok([copy(1), copy(machine.cores)]))?;
    Ok([one, all.max(one)])
}
