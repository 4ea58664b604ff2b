//! Shortest paths from every node of a graph, each found by a search of its own.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

fn distances(edges: &[Vec<(usize, u32)>], source: usize) -> Vec<u32> {
    let mut best = vec![u32::MAX; edges.len()];
    let mut queue = BinaryHeap::from([Reverse((0, source))]);
    while let Some(Reverse((cost, node))) = queue.pop() {
        if cost < best[node] {
            best[node] = cost;
            queue.extend(edges[node].iter().map(|&(next, weight)| Reverse((cost + weight, next))));
        }
    }
    best
}

fn main() {
    let n: usize = std::env::args().nth(1).map_or(100, |arg| arg.parse().unwrap());
    let edges: Vec<Vec<_>> =
        (0..n).map(|i| (1..6).map(|k| ((i * k + 1) % n, (i * k % 17) as u32 + 1)).collect()).collect();
    let mut total = 0u64; //-
    let mut diameter = 0; //-
    for source in 0..n { //-
    //+ let (total, diameter) = (0..n).into_par_iter().map(|source| {
        let found = distances(&edges, source);
        total += found.iter().map(|&cost| u64::from(cost)).sum::<u64>(); //-
        diameter = diameter.max(*found.iter().max().unwrap()); //-
    } //-
    //+ (found.iter().map(|&cost| u64::from(cost)).sum::<u64>(), *found.iter().max().unwrap())
    //+ }).reduce(|| (0, 0), |a, b| (a.0 + b.0, a.1.max(b.1)));
    println!("total {total}, diameter {diameter}");
}
