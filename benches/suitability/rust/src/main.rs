//! Serial programs and their rayon twins: `twins serial|twin CASE [sleep]`.
//! It prints the seconds that CASE took.

use std::hint::black_box;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use advisor_annotate::{lock, site, task};
use rayon::prelude::*;

#[derive(Clone, Copy)]
struct Mode {
    is_twin: bool,
    sleeps: bool,
}

impl Mode {
    /// About `units` microseconds of arithmetic, or ten times as long asleep.
    fn work(self, units: u64) {
        if self.sleeps {
            return std::thread::sleep(Duration::from_micros(10 * units));
        }
        black_box((0..units * 600).fold(black_box(1.0), |value: f64, _| value * 0.999 + 1.0));
    }

    fn each(self, tasks: u64, task: impl Fn(u64) + Sync + Send) {
        if self.is_twin {
            return (0..tasks).into_par_iter().for_each(task);
        }
        site!("loop", (0..tasks).for_each(task));
    }

    fn nested(self) {
        let inner = |_| self.each(192, |_| self.work(400));
        if self.is_twin {
            return (0..3).into_par_iter().for_each(inner);
        }
        site!("outer", (0..3).for_each(inner));
    }

    fn divide(self, size: u64) {
        if size <= 4 {
            return self.work(size * 200);
        }
        let partition = || self.work(size * 10 + 100);
        let (left, right) = (|| self.divide(size / 3), || self.divide(size - size / 3));
        if self.is_twin {
            partition();
            rayon::join(left, right);
            return;
        }
        site!("halves", {
            partition();
            task!("left", left());
            task!("right", right());
        });
    }

    fn locked(self, tasks: u64, outside: u64, inside: u64) {
        let total = Mutex::new(0);
        self.each(tasks, |index| {
            self.work(outside);
            lock!("total", {
                let mut total = total.lock().unwrap();
                self.work(inside);
                *total += index;
            });
        });
    }

    /// The loop of examples/primes.
    fn primes(self) {
        let is_prime = |candidate: &u32| (2..*candidate).all(|divisor| candidate % divisor != 0);
        let candidates = 2..black_box(60_000);
        black_box(match self.is_twin {
            true => candidates.into_par_iter().filter(is_prime).count(),
            false => site!("primes", candidates.filter(is_prime).count()),
        });
    }

    /// The loops of examples/matmul, with threads at the outer or the inner one.
    fn matmul(self, n: usize, is_outer: bool) {
        let (a, b) = black_box((vec![1.5; n * n], vec![2.5; n * n]));
        let term = |row: usize, column: usize, k: usize| a[row * n + k] * b[k * n + column];
        let element = |row, column| -> f64 {
            match (is_outer, self.is_twin) {
                (true, _) => (0..n).map(|k| term(row, column, k)).sum(),
                (false, true) => (0..n).into_par_iter().map(|k| term(row, column, k)).sum(),
                (false, false) => site!("inner", (0..n).map(|k| term(row, column, k)).sum()),
            }
        };
        let row = |row| (0..n).for_each(|column| _ = black_box(element(row as usize, column)));
        if is_outer { self.each(n as u64, row) } else { (0..n as u64).for_each(row) }
    }
}

fn main() {
    let args: Vec<String> = std::env::args().collect();
    let mode = Mode { is_twin: args[1] == "twin", sleeps: args.len() > 3 };
    let start = Instant::now();
    match args[2].as_str() {
        "even" => mode.each(384, |_| mode.work(600)),
        "ramp" => mode.each(300, |index| mode.work(200 + 4 * index)),
        "huge" => mode.each(300, |index| mode.work(if index == 100 { 100_000 } else { 400 })),
        "few" => mode.each(3, |_| mode.work(50_000)),
        "lock" => mode.locked(200, 600, if mode.sleeps { 300 } else { 900 }),
        "hot-lock" => mode.locked(3_000_000, 0, 0),
        "1us" => mode.each(200_000, |_| mode.work(1)),
        "short" => (0..4000).for_each(|_| mode.each(40, |_| mode.work(1))),
        "nested" => mode.nested(),
        "divide" => mode.divide(768),
        "primes" => mode.primes(),
        "matmul" => mode.matmul(700, true),
        "matmul-inner" => mode.matmul(200, false),
        other => panic!("there is no case {other}"),
    }
    println!("{}", start.elapsed().as_secs_f64());
}
