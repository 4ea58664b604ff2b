//! Scores a clustering by its silhouette, with distances computed on demand: `kmedoids POINTS`.

mod common;

struct Points(Vec<Vec<f32>>);

impl kmedoids::ArrayAdapter<f32> for Points {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn is_square(&self) -> bool {
        true
    }

    fn get(&self, a: usize, b: usize) -> f32 {
        common::distance(&self.0[a], &self.0[b])
    }
}

fn main() {
    let points = Points(common::clusters(common::argument(1), 32));
    let labels: Vec<usize> = (0..points.0.len()).map(|point| point % 10).collect();
    let score: f64 = kmedoids::silhouette(&points, &labels, false).0;
    println!("silhouette {score:.9}");
}
