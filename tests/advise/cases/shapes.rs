//! Loops that need more than a parallel iterator. The first argument picks one.

use std::io::{BufRead, Write};
use std::rc::Rc;

fn heavy(x: u64) -> u64 {
    (0..10_000).fold(x, |x, k| (x * 31 + k) % 1_000_003)
}

trait Shape {
    fn area(&self, scale: u64) -> u64;
}

struct Square(Rc<u64>);

impl Shape for Square {
    fn area(&self, scale: u64) -> u64 {
        heavy(*self.0 + scale)
    }
}

fn bounds<F: Fn(u64) -> u64>(weigh: F, shapes: &[Box<dyn Shape>]) -> u64 {
    let mut total = 0_u64;
    /* bounds */ for scale in 0..4000 {
        total += weigh(shapes[0].area(scale));
    }
    total
}

fn pipeline() -> std::io::Result<u64> {
    let (mut out, mut hash) = (std::io::stdout().lock(), 0_u64);
    let file = std::io::BufReader::new(std::fs::File::open("numbers.txt")?);
    /* pipeline */ for line in file.lines() {
        let line = line?;
        let value = heavy(line.parse().unwrap());
        hash = hash.rotate_left(5) ^ value;
        writeln!(out, "{line} {value}")?;
    }
    Ok(hash)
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

fn walk(random: &mut Random) -> u64 {
    let mut steps = 0;
    while random.next() % 65536 != 0 {
        steps += 1;
    }
    steps
}

fn walks() -> u64 {
    let mut random = Random(1);
    let mut steps = 0_u64;
    /* walks */ for _ in 0..2000 {
        steps += walk(&mut random);
    }
    steps
}

fn fill(all: &mut [u64]) {
    if let [only] = all {
        *only = heavy(*only);
        return;
    }
    let half = all.len() / 2;
    fill(&mut all[..half]); /* recursion */
    fill(&mut all[half..]);
    all[0] ^= all[half];
}

fn main() {
    let result = match std::env::args().nth(1).unwrap().as_str() {
        "0" => bounds(|area| area % 7, &[Box::new(Square(Rc::new(3)))]),
        "1" => pipeline().unwrap(),
        "2" => walks(),
        _ => {
            let mut all: Vec<_> = (0..4096).collect();
            fill(&mut all);
            all[0]
        }
    };
    println!("{result}");
}
