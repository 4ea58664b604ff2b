//! Scores one generated picture, whose side is the argument, against another.

mod common;

use ssimulacra2::{LinearRgb, compute_frame_ssimulacra2};

fn main() {
    let side = common::argument(1);
    let picture = |seed| {
        let pixels = common::picture(side, seed).into_iter();
        let pixels = pixels.map(|pixel| pixel.map(|value| f32::from(value) / 255.0)).collect();
        LinearRgb::new(pixels, side, side).expect("a square")
    };
    println!("{:.5}", compute_frame_ssimulacra2(picture(0), picture(7)).expect("equal sizes"));
}
