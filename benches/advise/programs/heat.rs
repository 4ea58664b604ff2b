//! Heat spreading over a plate, as a vector of rows.

fn main() {
    let n: usize = std::env::args().nth(1).map_or(100, |arg| arg.parse().unwrap());
    let mut plate = vec![vec![1.0f64; n]; n];
    plate[n / 2][n / 2] = 1e6;
    let mut next = plate.clone();
    for _ in 0..1500 {
        for y in 1..n - 1 { //-
        //+ next[1..n - 1].par_iter_mut().zip(1..n - 1).for_each(|(row, y)| {
            for x in 1..n - 1 {
                let around = plate[y - 1][x] + plate[y + 1][x] + plate[y][x - 1] + plate[y][x + 1];
                next[y][x] = plate[y][x] + 0.2 * (around - 4.0 * plate[y][x]); //-
                //+ row[x] = plate[y][x] + 0.2 * (around - 4.0 * plate[y][x]);
            }
        } //-
        //+ });
        std::mem::swap(&mut plate, &mut next);
    }
    println!("centre {}", plate[n / 2][n / 2]);
}
