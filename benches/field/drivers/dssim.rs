//! Compares a picture with three that have another grain: `dssim SIDE`.

mod common;

fn main() {
    let side = common::argument(1);
    let context = dssim_core::new();
    let load = |seed| {
        let pixels: Vec<_> = common::picture(side, seed).into_iter().map(Into::into).collect();
        context.create_image_rgb(&pixels, side, side).expect("a picture")
    };
    let original = load(0);
    let compare = |seed| println!("{:.6}", f64::from(context.compare(&original, load(seed)).0));
    compare(1);
    compare(2);
    compare(3);
}
