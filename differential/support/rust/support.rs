use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const LARGE: usize = 1;
const TIES: usize = 2;
const ZEROS: usize = 3;
const NEGATIVE: usize = 4;
const INFINITE: usize = 5;
const MINUS_INFINITE: usize = 6;
const NOT_NUMBERS: usize = 7;

pub static DIGEST: AtomicU64 = AtomicU64::new(0);

pub struct Input {
    pub n: usize,
    pub w: usize,
    pub stride: usize,
    pub k: usize,
    pub m: usize,
    pub flag: usize,
    pub values: usize,
    pub repeats: usize,
}

fn value(i: usize, input: &Input) -> i64 {
    let v = ((i * i * 37 + i * 611 + 140) % 997) as i64;
    match input.values {
        LARGE if i % 5 >= 3 => v + 1000,
        TIES => v % 2 * 800,
        ZEROS => 0,
        NEGATIVE => v - 600,
        _ => v,
    }
}

pub fn make_values(count: usize, input: &Input) -> Vec<i64> {
    (0..count).map(|i| value(i, input)).collect()
}

pub fn make_reals(count: usize, input: &Input) -> Vec<f64> {
    let real = |i| match input.values {
        INFINITE => f64::INFINITY,
        MINUS_INFINITE => f64::NEG_INFINITY,
        NOT_NUMBERS if i % 5 == 3 => f64::NAN,
        _ => value(i, input) as f64 / 4.0,
    };
    (0..count).map(real).collect()
}

pub fn make_indices(count: usize, input: &Input) -> Vec<usize> {
    (0..count).map(|i| if input.repeats != 0 { i % 3 } else { (i * 101 + 5) % count }).collect()
}

pub fn observe(v: i64) {
    let digest = DIGEST.load(Relaxed);
    DIGEST.store((digest ^ v as u64 ^ digest >> 29).wrapping_mul(1099511628211), Relaxed);
}

pub fn observe_real(v: f64) {
    observe(if v.is_nan() { 1 } else { v.to_bits() as i64 });
}

pub fn observe_all(all: &[i64]) {
    all.iter().copied().for_each(observe);
}

pub fn observe_reals(all: &[f64]) {
    all.iter().copied().for_each(observe_real);
}
