//! The potential energy of a cloud of bodies, summed by several threads under a home-made lock.
//!
//! The lesson: a thread that spins looks busy. Built with `--features itt`, the lock describes
//! itself, and appears by name with its waits. The cure is a sum for each thread.

mod spin_lock;

use spin_lock::SpinLock;

struct Body {
    position: [f64; 3],
    mass: f64,
}

fn energy_with(body: &Body, others: &[Body]) -> f64 {
    let pair = |other: &Body| {
        let squares = body.position.iter().zip(other.position).map(|(a, b)| (a - b).powi(2));
        -body.mass * other.mass / squares.sum::<f64>().sqrt()
    };
    others.iter().map(pair).sum()
}

fn potential_energy(bodies: &[Body], threads: usize) -> f64 {
    let energy = SpinLock::new(c"energy lock", 0.0);
    std::thread::scope(|scope| {
        for first in 0..threads {
            let energy = &energy;
            scope.spawn(move || {
                for index in (first..bodies.len()).step_by(threads) {
                    energy.with(|sum| *sum += energy_with(&bodies[index], &bodies[index + 1..]));
                }
            });
        }
    });
    energy.with(|sum| *sum)
}

fn main() {
    let count: u32 = std::env::args().nth(1).map_or(25_000, |text| text.parse().expect("a count"));
    let body = |index: u32| {
        let (index, count) = (f64::from(index), f64::from(count));
        Body { position: [index.sin(), (3.0 * index).cos(), index / count], mass: 1.0 / count }
    };
    let bodies: Vec<_> = (0..count).map(body).collect();
    let threads = std::thread::available_parallelism().map_or(2, |cores| cores.get().max(2));
    println!("potential energy {:.6}", potential_energy(&bodies, threads));
}
