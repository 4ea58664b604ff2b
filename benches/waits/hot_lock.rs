//! As `hot_lock.c`, with a first argument that is `std` or `parking_lot`.

use std::hint::black_box;
use std::sync::Mutex;
use std::time::{Duration, Instant};

#[repr(align(128))]
#[derive(Default)]
struct Padded<T>(T);

fn compute(steps: u64) {
    let mix = |state: u64, step: u64| (state ^ step).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    black_box((0..black_box(steps)).fold(1, mix));
}

/// Runs the two threads. `lock` and `try_lock` give guards.
fn run<'a, L: Sync, G>(
    locks: &'a [Padded<L>; 2],
    lock: impl Fn(&'a L) -> G + Sync,
    try_lock: impl Fn(&'a L) -> Option<G> + Sync,
    arguments: &[String],
) {
    let (is_apart, is_timed) = (arguments[0] == "apart", arguments[0] == "timed");
    let [rounds, inside, outside] = [1, 2, 3].map(|at| arguments[at].parse::<u64>().unwrap());
    let rare = Padded(Mutex::new(()));
    // Each timing includes one reading of the clock.
    let reading = (0..1000).map(|_| Instant::now().elapsed()).min().unwrap();
    let body = |id: usize| {
        let (hot, mut waited) = (&locks[if is_apart { id } else { 0 }].0, Duration::ZERO);
        for round in 0..rounds {
            let guard = match is_timed {
                false => lock(hot),
                true => try_lock(hot).unwrap_or_else(|| {
                    let start = Instant::now();
                    let guard = lock(hot);
                    waited += start.elapsed().saturating_sub(reading);
                    guard
                }),
            };
            compute(inside);
            drop(guard);
            compute(outside);
            if round % 100 == 0 {
                let _guard = rare.0.lock();
                compute(inside);
            }
        }
        waited
    };
    let start = Instant::now();
    let waited: Duration = std::thread::scope(|threads| {
        let handles = [0, 1].map(|id| threads.spawn(move || body(id)));
        handles.into_iter().map(|handle| handle.join().unwrap()).sum()
    });
    let (name, time) = if is_timed { ("hot", waited) } else { ("elapsed", start.elapsed()) };
    println!("{name} {:.6}", time.as_secs_f64());
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if arguments[0] == "std" {
        let locks: [Padded<Mutex<()>>; 2] = Default::default();
        run(&locks, |hot| hot.lock().unwrap(), |hot| hot.try_lock().ok(), &arguments[1..]);
    } else {
        let locks: [Padded<parking_lot::Mutex<()>>; 2] = Default::default();
        run(&locks, |hot| hot.lock(), |hot| hot.try_lock(), &arguments[1..]);
    }
}
