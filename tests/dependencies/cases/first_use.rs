use std::sync::{LazyLock, OnceLock};

static SQUARES: LazyLock<Vec<usize>> = LazyLock::new(|| (0..50).map(|i| i * i).collect());

fn main() {
    let mut out = vec![0; 50];
    for (k, item) in out.iter_mut().enumerate() { //~ site: independent
        *item = SQUARES[k];
    }
    let cubes = OnceLock::new();
    for (k, item) in out.iter_mut().enumerate() { //~ site: independent
        *item += cubes.get_or_init(|| (0..50).map(|i| i * i * i).collect::<Vec<usize>>())[k];
    }
    // The standard library finds out on first use which system calls there are.
    let names = ["first_use.rs"; 3];
    for (name, item) in names.iter().zip(&mut out) { //~ site: independent
        *item += std::fs::read_to_string(name).unwrap().len();
    }
    // Likewise which instructions there are.
    for item in &mut out { //~ site: independent
        *item = (*item as f32).mul_add(1.5, 2.0) as usize;
    }
    println!("{}", out[1]);
}
