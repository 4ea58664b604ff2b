//! Lloyd's algorithm, which assigns points and sums the clusters in one loop.

const DIMS: usize = 8;
const K: usize = 64;

fn nearest(point: &[f64; DIMS], centres: &[[f64; DIMS]]) -> usize {
    let distance = |c: &[f64; DIMS]| c.iter().zip(point).map(|(a, b)| (a - b) * (a - b)).sum::<f64>();
    let mut best = (0, f64::MAX);
    for (k, centre) in centres.iter().enumerate() {
        if distance(centre) < best.1 {
            best = (k, distance(centre));
        }
    }
    best.0
}

fn main() {
    let n: usize = std::env::args().nth(1).map_or(1000, |arg| arg.parse().unwrap());
    let coordinate = |i: usize| (i.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(i as u32 % 9) >> 54) as f64;
    let points: Vec<[f64; DIMS]> = (0..n).map(|i| std::array::from_fn(|d| coordinate(i * DIMS + d))).collect();
    let mut centres = points[..K].to_vec();
    for _ in 0..30 {
        let mut sums = vec![[0.0; DIMS]; K];
        let mut counts = vec![0usize; K];
        for point in &points { //-
            let k = nearest(point, &centres); //-
        //+ let labels: Vec<_> = points.par_iter().map(|point| nearest(point, &centres)).collect();
        //+ for (point, k) in points.iter().zip(labels) {
            counts[k] += 1;
            for d in 0..DIMS {
                sums[k][d] += point[d];
            }
        }
        for k in 0..K {
            centres[k] = sums[k].map(|sum| sum / counts[k].max(1) as f64);
        }
    }
    println!("{:.4?}", centres[0]);
}
