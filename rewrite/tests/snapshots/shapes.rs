use std::io::{BufRead, Write};

fn heavy(x: u64) -> u64 {
    (0..1000).fold(x, |x, _| x * 31 % 1_000_003)
}

fn counting_while(out: &mut [u64], n: usize) {
    let mut i = 0;
    while i < n { // loop
        out[i] = heavy(i as u64);
        i += 1;
    }
}

fn falling_while(n: u64) -> u64 {
    let (mut i, mut sum) = (n, 0);
    while i > 0 { // loop
        sum += heavy(i);
        i -= 1;
    }
    sum + i
}

fn first_match(n: u64) -> Option<(u64, u64)> {
    for i in 0..n { // loop
        let value = heavy(i);
        if value < 7 {
            return Some((i, value));
        }
    }
    None
}

fn sum_or_nothing(items: &[u64]) -> Option<u64> {
    let mut sum = 0_u64;
    for &item in items { // loop
        let value = heavy(item);
        if value == 0 {
            return None; // never ran
        }
        sum += value;
    }
    Some(sum)
}

fn sum_until(items: &[u64]) -> u64 {
    let mut sum = 0_u64;
    for &item in items { // loop
        sum += heavy(item);
        if item == 0 {
            break;
        }
    }
    sum
}

fn seed_feeds_work(out: &mut [u64]) {
    let mut seed = 1_u64;
    for i in 0..out.len() { // loop
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
        out[i] = heavy(seed >> 40);
    }
}

fn hash_of_results(n: u64) -> u64 {
    let mut hash = 0_u64;
    for i in 0..n { // loop
        hash = hash.rotate_left(5) ^ heavy(i);
    }
    hash
}

fn main() -> std::io::Result<()> {
    let mut out = std::io::stdout().lock();
    for line in std::io::stdin().lock().lines() { // loop
        let line = line?;
        let value = heavy(line.len() as u64);
        writeln!(out, "{line} {value}")?;
    }
    Ok(())
}

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0
    }
}

fn trial(random: &mut Random) -> u64 {
    let mut steps = 0;
    while random.next() % 100 != 0 {
        steps += 1;
    }
    steps
}

fn one_generator(n: u64) -> u64 {
    let (mut random, mut steps) = (Random(1), 0_u64);
    for _ in 0..n { // loop
        steps += trial(&mut random);
    }
    steps
}

fn stream_for_each_item(n: u64) -> u64 {
    let mut random = Random(1);
    let mut steps = 0_u64;
    for _ in 0..n { // loop --split-generator
        steps += trial(&mut random);
    }
    steps
}

fn late_temporaries(n: u64) -> u64 {
    let (mut a, mut b): (u64, u64);
    let mut sum = 0_u64;
    for i in 0..n { // loop
        a = heavy(i);
        b = heavy(a);
        sum += a + b;
    }
    sum
}

struct Filter {
    window: Vec<u64>,
}

impl Filter {
    fn member_scratch(&mut self, out: &mut [u64]) {
        for i in 0..out.len() { // loop
            self.window.clear();
            self.window.push(heavy(i as u64));
            out[i] = self.window[0];
        }
    }
}
