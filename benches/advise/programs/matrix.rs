//! A product of matrices that are stored flat.

struct Matrix {
    size: usize,
    data: Vec<f64>,
}

impl Matrix {
    fn multiply(&self, other: &Matrix) -> Matrix {
        let n = self.size;
        let mut data = vec![0.0; n * n];
        for i in 0..n { //-
        //+ data.par_chunks_mut(n).enumerate().for_each(|(i, row)| {
            for j in 0..n {
                let mut sum = 0.0;
                for k in 0..n {
                    sum += self.data[i * n + k] * other.data[k * n + j];
                }
                data[i * n + j] = sum; //-
                //+ row[j] = sum;
            }
        } //-
        //+ });
        Matrix { size: n, data }
    }
}

fn main() {
    let size = std::env::args().nth(1).map_or(100, |arg| arg.parse().unwrap());
    let a = Matrix { size, data: (0..size * size).map(|i| (i % 7) as f64 / 7.0).collect() };
    let start = std::time::Instant::now();
    let cube = a.multiply(&a).multiply(&a);
    eprintln!("took {:?}", start.elapsed());
    println!("trace {}", (0..size).map(|i| cube.data[i * size + i]).sum::<f64>());
}
