use std::collections::{HashMap, HashSet};

#[derive(PartialEq, Eq, Hash)]
struct Key(u64);

fn main() {
    let v: Vec<u64> = (0..std::hint::black_box(70)).collect();
    let squares: Vec<u64> = v.iter().map(|x| x * x).collect(); //~ site: independent
    let sum: u64 = squares.iter().filter(|x| *x % 2 == 0).sum(); //~ site: independent
    let folded = v.iter().fold(0, |total, x| total + x * 2); //~ site: fixable; problem: raw total reduction
    let hashed = v.iter().fold(7u64, |hash, x| hash.wrapping_mul(31) ^ x); //~ site: serial; problem: raw hash none
    let even: Vec<u64> = v.iter().map(|x| x * 3).filter(|x| x % 2 == 0).collect(); //~ site: independent
    let text: String = v.iter().map(|x| x.to_string()).collect(); //~ site: independent
    let by_name: HashMap<_, _> = v.iter().filter_map(|x| Some((format!("{}", x % 9), x.checked_sub(3)?))).collect(); //~ site: independent
    let keys: HashSet<Key> = v.iter().flat_map(|&x| [Key(x), Key(x / 2)]).collect(); //~ site: independent
    let halves: (Vec<u64>, Vec<u64>) = v.iter().map(|x| x * 5).partition(|x| x % 3 == 0); //~ site: independent
    let pairs: (Vec<u64>, Vec<u64>) = v.iter().filter(|x| **x > 2).map(|x| (x * 5, x + 1)).unzip(); //~ site: independent
    let sorted: std::collections::BTreeMap<_, _> = v.iter().map(|x| (x * 7 % 11, x)).collect(); //~ site: independent
    println!("{sorted:?}");
    let mut seen: Vec<u64> = Vec::new();
    let sizes: Vec<_> = v.iter().map(|x| { seen.extend([x; 2]); seen.len() }).collect(); //~ site: serial; problem: raw seen none
    println!("{even:?} {text} {} {} {halves:?} {pairs:?} {sizes:?}", by_name.len(), keys.len());
    let mut count = 0;
    v.iter().for_each(|x| count += x % 2); //~ site: fixable; problem: raw count reduction
    let mut owned = 1u64;
    let moved: u64 = v.iter().map(move |x| { owned = owned * 3 % 17; owned + x }).sum(); //~ site: serial; problem: raw owned none
    let has_large = v.iter().any(|&x| x > 9); //~ site: serial; problem: early-exit any none
    let mut seed = 1u64;
    let mut out = vec![0; 20];
    let generator = (0..20).map(|i| { seed = seed * 5 % 1009; (i, seed) });
    for (i, value) in generator { //~ site: fixable; problem: sequential-iterator seed collect
        out[i] = value;
    }
    let mut lengths = 0;
    for line in "a\nbb\nccc".lines() { //~ site: fixable; problem: sequential-iterator lines collect
        lengths += line.len(); //~ problem: raw lengths reduction
    }
    let mut stack = vec![4u32];
    while let Some(top) = stack.pop() { //~ site: serial; problem: sequential-iterator stack none
        if top > 0 {
            stack.extend([top - 1; 2]);
        }
    }
    println!("{sum} {folded} {hashed} {count} {moved} {has_large} {out:?} {lengths}");
}
