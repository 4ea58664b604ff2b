//! Runs loops of every kind in turn, and prints each one's line and its share of the CPU time.

use std::collections::{BTreeMap, HashMap};
use std::hint::black_box;
use std::io::Read;

extern "C" {
    fn clock_gettime(clock: i32, time: *mut [i64; 2]) -> i32;
}

fn cpu_time() -> f64 {
    const CLOCK_PROCESS_CPUTIME_ID: i32 = 2;
    let mut time = [0; 2];
    // SAFETY: `time` has the layout of a `timespec`.
    unsafe { clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time[0] as f64 + time[1] as f64 * 1e-9
}

fn collatz(mut n: u64) -> u64 {
    let mut steps = 0;
    while n != 1 {
        n = if n % 2 == 1 { 3 * n + 1 } else { n / 2 };
        steps += 1;
    }
    steps
}

fn main() {
    let seconds = std::env::args().nth(1).map_or(6.0, |text| text.parse().unwrap());
    let (x, mut y) = (vec![1.0f32; 4096], vec![0.0f32; 4096]);
    let mut zero = std::fs::File::open("/dev/zero").unwrap();
    let mut block = vec![0; 1 << 18];
    let mut spent = BTreeMap::new();
    let mut lap_start = cpu_time();
    // Charges the time since the last lap to the loop that starts on `line`.
    let mut lap = |line: u32| {
        let now = cpu_time();
        *spent.entry(line).or_insert(0.0) += now - std::mem::replace(&mut lap_start, now);
    };
    while cpu_time() < seconds {
        for _ in 0..3000 {
            y.iter_mut().zip(black_box(&x)).for_each(|(y, x)| *y += 0.5 * x);
        }
        lap(line!() - 3);
        black_box((1..black_box(12_000)).map(collatz).sum::<u64>());
        lap(line!() - 1);
        black_box((0..100_000).map(|i| f64::from(i).sin()).collect::<Vec<_>>());
        lap(line!() - 1);
        let mut counts = HashMap::new();
        for i in 0..20_000 {
            *counts.entry((i % 500).to_string()).or_insert(0) += 1;
        }
        lap(line!() - 3);
        let mut fresh = vec![0u8; 64 << 20];
        lap(0);
        for page in 0..800 {
            black_box(&mut fresh)[page * 4096] = 1;
        }
        lap(line!() - 3);
        drop(fresh);
        lap(0);
        for _ in 0..300 {
            zero.read_exact(&mut block).unwrap();
        }
        lap(line!() - 3);
    }
    black_box(y);
    let total = cpu_time();
    for (line, time) in spent.range(1..) {
        println!("{line} {:.2}", 100.0 * time / total);
    }
}
