//! The edit distance of two long strings.

fn main() {
    let n: usize = std::env::args().nth(1).map_or(100, |arg| arg.parse().unwrap());
    let a: Vec<usize> = (0..n).map(|i| i * i % 101 % 4).collect();
    let b: Vec<usize> = (0..n).map(|i| i * i % 103 % 4).collect();
    let mut above: Vec<usize> = (0..=n).collect();
    let mut row = vec![0; n + 1];
    for i in 1..=n {
        row[0] = i;
        for j in 1..=n {
            let change = above[j - 1] + usize::from(a[i - 1] != b[j - 1]);
            row[j] = change.min(above[j] + 1).min(row[j - 1] + 1);
        }
        std::mem::swap(&mut above, &mut row);
    }
    println!("{}", above[n]);
}
