//! Estimates pi by Monte Carlo, with one generator.

struct Generator(u64);

impl Generator {
    fn next(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }
}

fn main() {
    let rounds: u64 = std::env::args().nth(1).map_or(10, |arg| arg.parse().unwrap());
    let mut generator = Generator(1);
    let mut hits = 0u64;
    for _ in 0..rounds {
        for _ in 0..100_000 {
            if generator.next().hypot(generator.next()) < 1.0 {
                hits += 1;
            }
        }
    }
    println!("{:.2}", 4.0 * hits as f64 / (rounds * 100_000) as f64);
}
