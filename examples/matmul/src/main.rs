//! Multiplies two square matrices. It has no annotations: choose its loops with `--loop`.
//!
//! The lesson: threads pay at the outer loop, whose tasks are whole rows. The inner loop is as hot,
//! but each run of it is over before a second thread could help.

fn multiply(a: &[f64], b: &[f64], n: usize) -> Vec<f64> {
    let mut product = vec![0.0; n * n];
    for row in 0..n {
        for column in 0..n {
            let mut sum = 0.0;
            for k in 0..n {
                sum += a[row * n + k] * b[k * n + column];
            }
            product[row * n + column] = sum;
        }
    }
    product
}

fn main() {
    let n = std::env::args().nth(1).map_or(900, |word| word.parse().expect("a number"));
    let a: Vec<f64> = (0..n * n).map(|index| (index % 7) as f64).collect();
    let b: Vec<f64> = (0..n * n).map(|index| (index % 5) as f64).collect();
    let product = multiply(&a, &b, n);
    println!("the elements add up to {}", product.iter().sum::<f64>());
}
