//! Scales a picture to several sizes: `resize SIDE`.

mod common;

use resize::px::RGB;

fn main() -> Result<(), resize::Error> {
    let side = common::argument(1);
    let source: Vec<_> = common::picture(side, 0).into_iter().map(RGB::from).collect();
    for target in (2..10).map(|tenths| side * tenths / 10) {
        let mut scaled = vec![RGB::new(0, 0, 0); target * target];
        let mut resizer =
            resize::new(side, side, target, target, resize::Pixel::RGB8, resize::Type::Lanczos3)?;
        resizer.resize(&source, &mut scaled)?;
        println!(
            "{target}: {:016x}",
            common::checksum(scaled.iter().map(|pixel| pixel.r ^ pixel.g ^ pixel.b))
        );
    }
    Ok(())
}
