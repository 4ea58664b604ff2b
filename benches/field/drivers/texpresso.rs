//! Compresses a generated texture, whose side is the argument, and prints a checksum.

use texpresso::{Format, Params};

fn main() {
    let side = std::env::args().nth(1).and_then(|word| word.parse().ok()).unwrap_or(256);
    let pixel = |at: usize| {
        let (x, y, grain) = (at % side, at / side, at.wrapping_mul(2_654_435_761) >> 13 & 31);
        [(x + grain) as u8, (y + grain / 2) as u8, (x * y / 64) as u8, 255]
    };
    let rgba: Vec<u8> = (0..side * side).flat_map(pixel).collect();
    let mut blocks = vec![0; Format::Bc1.compressed_size(side, side)];
    Format::Bc1.compress(&rgba, side, side, Params::default(), &mut blocks);
    let mix = |sum: u64, &byte: &u8| sum.wrapping_mul(31).wrapping_add(byte.into());
    println!("{:016x}", blocks.iter().fold(0, mix));
}
