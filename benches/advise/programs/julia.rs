//! A Julia set, pushed a pixel at a time.

use std::io::Write;

fn escape(mut re: f64, mut im: f64) -> u32 {
    for step in 0..2000 {
        if re * re + im * im > 4.0 {
            return step;
        }
        (re, im) = (re * re - im * im - 0.4, 2.0 * re * im + 0.58);
    }
    2000
}

fn main() -> std::io::Result<()> {
    let size: u32 = std::env::args().nth(1).map_or(100, |arg| arg.parse().unwrap());
    let mut pixels = Vec::new();
    for y in 0..size { //-
        for x in 0..size { //-
    //+ pixels.par_extend((0..size).into_par_iter().flat_map_iter(|y| (0..size).map(move |x| {
            let steps = escape(3.0 * x as f64 / size as f64 - 1.5, 1.5 * y as f64 / size as f64 - 0.2);
            pixels.push((steps % 256) as u8); //-
        } //-
    } //-
    //+ (steps % 256) as u8 })));
    println!("P5 {size} {size} 255");
    std::io::stdout().write_all(&pixels)
}
