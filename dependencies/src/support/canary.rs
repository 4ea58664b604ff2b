// The first loop carries a value in a register, and the second has nothing but its own locals.
use std::hint::black_box;
fn main() {
    let mut carried = black_box(1.0);
    let mut results = [0.0; 8];
    for i in 0..8 {
        carried = carried * 0.5 + f64::from(i);
    }
    for result in &mut results {
        *result = black_box([carried; 4])[1];
    }
    black_box(results);
}
