//! Inputs and checksums for the Rust drivers.
#![allow(dead_code)]

/// The program's argument at `position`, from 1.
pub fn argument(position: usize) -> usize {
    std::env::args().nth(position).and_then(|word| word.parse().ok()).expect("a number as argument")
}

pub struct Random(pub u32);

impl Random {
    /// A number from 0 to 1.
    pub fn fraction(&mut self) -> f32 {
        self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (self.0 >> 8) as f32 / (1 << 24) as f32
    }
}

/// A square of gradients, with a grain that depends on `seed`.
pub fn picture(side: usize, seed: usize) -> Vec<[u8; 3]> {
    let pixel = |at: usize| {
        let (x, y, grain) =
            (at % side, at / side, (at + seed).wrapping_mul(2_654_435_761) >> 13 & 31);
        [(x + grain) as u8, (y + grain / 2) as u8, (x * y / 64) as u8]
    };
    (0..side * side).map(pixel).collect()
}

/// Points that lie around ten centres.
pub fn clusters(count: usize, dimensions: usize) -> Vec<Vec<f32>> {
    let mut random = Random(count as u32);
    let mut coordinate = |point: usize, axis: usize| {
        ((point % 10 + 1) * (axis + 3) % 11) as f32 + 4.0 * random.fraction()
    };
    (0..count).map(|point| (0..dimensions).map(|axis| coordinate(point, axis)).collect()).collect()
}

pub fn distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f32>().sqrt()
}

pub fn checksum<T: Into<u64>>(values: impl IntoIterator<Item = T>) -> u64 {
    values.into_iter().fold(0, |sum: u64, value| sum.wrapping_mul(31).wrapping_add(value.into()))
}
