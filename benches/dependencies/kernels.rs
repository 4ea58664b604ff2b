//! Usage: kernels NAME SCALE. The same six kinds of kernel as in kernels.c, as Rust would have them.

use std::collections::HashMap;
use std::time::Instant;

fn mix(x: usize) -> usize {
    (x ^ x >> 16).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32
}

/// The bytes that it touches, and a result.
type Outcome = (usize, f64);

fn dense(scale: usize) -> Outcome {
    let (rows, n) = (400 * scale, 400);
    let a: Vec<f64> = (0..rows * n).map(|i| (i % 7) as f64).collect();
    let (b, mut c) = (a[..n * n].to_vec(), vec![0.0; rows * n]);
    // site
    for (row, out) in a.chunks(n).zip(c.chunks_mut(n)) {
        for (j, out) in out.iter_mut().enumerate() {
            *out = row.iter().enumerate().map(|(k, x)| x * b[k * n + j]).sum();
        }
    }
    (8 * (a.len() + b.len() + c.len()), c[n + 1])
}

fn stencil(scale: usize) -> Outcome {
    let (rows, n) = (400 * scale, 1000);
    let (mut from, mut to) = (vec![1.0; rows * n], vec![1.0; rows * n]);
    for _ in 0..60 {
        // site
        for i in 1..rows - 1 {
            for j in i * n + 1..i * n + n - 1 {
                to[j] = (from[j - n] + from[j - 1] + from[j + 1] + from[j + n]) / 4.0;
            }
        }
        std::mem::swap(&mut from, &mut to);
    }
    (16 * rows * n, from[n + 5])
}

fn sparse(scale: usize) -> Outcome {
    let (rows, width) = (50_000 * scale, 16);
    let columns: Vec<u32> = (0..rows * width).map(|i| ((i / width + mix(i) % 5000) % rows) as u32).collect();
    let (values, x, mut y) = (vec![0.5; rows * width], vec![0.5; rows], vec![0.0; rows]);
    for _ in 0..40 {
        // site
        for (out, (values, columns)) in y.iter_mut().zip(values.chunks(width).zip(columns.chunks(width))) {
            *out = values.iter().zip(columns).map(|(value, &column)| value * x[column as usize]).sum();
        }
    }
    (rows * (12 * width + 16), y[3])
}

fn hash(scale: usize) -> Outcome {
    let mut tables = vec![HashMap::<u32, u32>::new(); 500 * scale];
    // site
    for (t, table) in tables.iter_mut().enumerate() {
        for i in 0..10_000 {
            *table.entry((mix(i + t) % 700) as u32).or_default() += 1;
        }
    }
    (tables.len() * 1024 * 9, tables[0].len() as f64)
}

struct Tree(Option<[Box<Tree>; 2]>);

fn grow(depth: usize) -> Box<Tree> {
    Box::new(Tree((depth > 0).then(|| [grow(depth - 1), grow(depth - 1)])))
}

fn size(tree: &Tree) -> u32 {
    1 + tree.0.iter().flatten().map(|child| size(child)).sum::<u32>()
}

fn allocation(scale: usize) -> Outcome {
    let mut sizes = vec![0; 2000 * scale];
    // site
    for (i, out) in sizes.iter_mut().enumerate() {
        *out = size(&grow(9 + i % 2));
    }
    (4 * sizes.len(), sizes[1].into())
}

fn strings(scale: usize) -> Outcome {
    let mut lines = vec![String::new(); 30_000 * scale];
    for _ in 0..4 {
        // site
        for (i, line) in lines.iter_mut().enumerate() {
            let mut text = format!("line {i} of the text:");
            while text.len() < 194 {
                text += if mix(i + text.len()) % 3 == 1 { " words" } else { " some" };
            }
            *line = text.replace('o', "0");
        }
    }
    (lines.len() * 224, lines[1].len() as f64)
}

fn main() {
    let words: Vec<String> = std::env::args().collect();
    let kernels = [dense, stencil, sparse, hash, allocation, strings];
    let names = ["dense", "stencil", "sparse", "hash", "allocation", "strings"];
    let kernel = kernels[names.iter().position(|name| *name == words[1]).expect("a kernel's name")];
    let start = Instant::now();
    let (touched, result) = kernel(words[2].parse().expect("a scale"));
    println!("{} {touched} {result}", start.elapsed().as_secs_f64());
}
