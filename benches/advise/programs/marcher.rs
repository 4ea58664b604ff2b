//! Renders shapes by marching rays, with one iterator chain over the pixels.

type Point = (f32, f32, f32);

enum Shape {
    Ball(Point, f32),
    Floor(f32),
}

impl Shape {
    fn distance(&self, p: Point) -> f32 {
        match *self {
            Shape::Ball(c, radius) => {
                ((p.0 - c.0).powi(2) + (p.1 - c.1).powi(2) + (p.2 - c.2).powi(2)).sqrt() - radius
            }
            Shape::Floor(height) => p.1 - height,
        }
    }
}

fn shade(shapes: &[Shape], u: f32, v: f32) -> u8 {
    let (mut travelled, mut steps) = (0.0, 0);
    while steps < 200 && travelled < 50.0 {
        let point = (u * travelled, v * travelled, travelled);
        let gap = shapes.iter().map(|shape| shape.distance(point)).fold(f32::MAX, f32::min);
        if gap < 1e-3 {
            break;
        }
        travelled += 0.7 * gap;
        steps += 1;
    }
    steps
}

fn main() {
    let size: usize = std::env::args().nth(1).map_or(100, |arg| arg.parse().unwrap());
    let mut shapes = vec![Shape::Floor(-1.0)];
    shapes.extend((0..20).map(|i| Shape::Ball((i as f32 - 10.0, 0.0, 6.0 + (i % 4) as f32), 0.6)));
    let image: Vec<u8> = (0..size * size)
        //+ .into_par_iter()
        .map(|i| {
            let (x, y) = ((i % size) as f32, (i / size) as f32);
            shade(&shapes, x / size as f32 - 0.5, 0.5 - y / size as f32)
        })
        .collect();
    let hash = image.iter().fold(0u64, |hash, &pixel| hash.wrapping_mul(31).wrapping_add(pixel.into()));
    println!("{hash:x}");
}
