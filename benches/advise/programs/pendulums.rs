//! A few coupled pendulums. Their forces are independent, and far too quick to share out.

fn main() {
    let steps: usize = std::env::args().nth(1).map_or(100, |arg| arg.parse().unwrap());
    let mut angles: Vec<f64> = (0..12).map(|i| f64::from(i) / 10.0).collect();
    let mut speeds = vec![0.0; angles.len()];
    for _ in 0..steps {
        for i in 0..angles.len() {
            speeds[i] += 0.001 * ((angles[(i + 1) % angles.len()] - angles[i]).sin() - angles[i].sin());
        }
        for (angle, speed) in angles.iter_mut().zip(&speeds) {
            *angle += 0.001 * speed;
        }
    }
    println!("{angles:.6?}");
}
