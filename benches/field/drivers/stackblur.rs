//! Blurs a generated picture: `stackblur SIDE ROUNDS`.

mod common;

use stackblur_iter::imgref::ImgRefMut;

fn main() {
    let side = common::argument(1);
    let pack = |[red, green, blue]: [u8; 3]| u32::from_be_bytes([255, red, green, blue]);
    let mut pixels: Vec<_> = common::picture(side, 0).into_iter().map(pack).collect();
    for _ in 0..common::argument(2) {
        stackblur_iter::blur_argb(&mut ImgRefMut::new(&mut pixels, side, side), 9);
    }
    println!("{:016x}", common::checksum(pixels));
}
