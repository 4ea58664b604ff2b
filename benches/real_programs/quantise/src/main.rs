//! Quantises and dithers a generated photo-like image: `quantise [SIDE]`.

use imagequant::RGBA;

/// Smooth gradients with some grain.
fn photo(side: usize) -> Vec<RGBA> {
    let mut random = 1_u32;
    let pixel = |index: usize| {
        let (x, y) = ((index % side) as f32 / side as f32, (index / side) as f32 / side as f32);
        let mut channel = |across: f32, down: f32| {
            random = random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (120.0 + 105.0 * (across * x).sin() * (down * y).cos()) as u8 + (random >> 28) as u8
        };
        RGBA::new(channel(7.0, 3.0), channel(4.0, 9.0), channel(11.0, 5.0), 255)
    };
    (0..side * side).map(pixel).collect()
}

fn main() -> Result<(), imagequant::Error> {
    let side = std::env::args().nth(1).map_or(1600, |word| word.parse().expect("a number"));
    let attributes = imagequant::new();
    let mut image = attributes.new_image(photo(side), side, side, 0.0)?;
    let mut result = attributes.quantize(&mut image)?;
    result.set_dithering_level(1.0)?;
    let (palette, pixels) = result.remapped(&mut image)?;
    let checksum: u64 = pixels.iter().map(|&index| u64::from(index)).sum();
    println!("{} colours, checksum {checksum}", palette.len());
    Ok(())
}
