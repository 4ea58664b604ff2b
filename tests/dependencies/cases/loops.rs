use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

struct Stats {
    total: f64,
    bins: Vec<u32>,
}

impl Stats {
    fn add(&mut self, x: f64) {
        self.total += x; //~ problem: raw self.total reduction
        self.bins[x as usize % 4] += 1; //~ problem: raw self.bins reduction
    }
}

fn smooth(level: &mut f64, values: &[f64]) {
    for x in values { //~ site: serial
        *level = *level * 0.5 + x; //~ problem: raw level none
    }
}

fn parse_all(words: &[&str]) -> Result<i32, std::num::ParseIntError> {
    let mut sum = 0;
    for word in words { //~ site: serial
        sum += word.parse::<i32>()?; //~ problem: early-exit ? none; problem: raw sum reduction
    }
    Ok(sum)
}

fn main() {
    static TABLE: OnceLock<Vec<u32>> = OnceLock::new();
    let n = std::hint::black_box(80);
    let mut a = vec![0.0; n];
    let shared = Arc::new(3);
    for (i, x) in a.iter_mut().enumerate() { //~ site: independent
        let mut own = HashMap::new();
        own.insert(format!("{i:>5} {}", i as f64 / 3.0), *Arc::clone(&shared));
        let mut sorted = [i, 7, 3, 9];
        sorted.sort_unstable();
        *x = (own.len() + sorted[3]) as f64 + f64::from(TABLE.get_or_init(|| vec![1, 2])[i % 2]);
    }
    let (mut stats, mut level) = (Stats { total: 0.0, bins: vec![0; 4] }, 0.0);
    let (mut high, mut low) = (0.0f64, f64::MAX);
    let (hits, guarded) = (AtomicUsize::new(0), Mutex::new(0));
    for &x in &a { //~ site: fixable
        stats.add(x);
        high = high.max(x); //~ problem: raw high reduction
        if x < low {
            low = x; //~ problem: raw low reduction
        }
        hits.fetch_add(1, Ordering::Relaxed); //~ problem: raw hits reduction
        *guarded.lock().unwrap() += 2; //~ problem: raw guarded reduction
    }
    smooth(&mut level, &a);
    let (mut kept, mut text, mut counts, mut seen) = (Vec::new(), String::new(), HashMap::new(), HashSet::new());
    let mut scratch = Vec::new();
    for i in 0..n { //~ site: fixable
        scratch.clear();
        scratch.extend(0..i % 9 + 1); //~ problem: raw scratch private
        if i % 3 == 0 {
            kept.push(scratch.len()); //~ problem: raw kept collect
        }
        text.push_str("ab"); //~ problem: raw text collect
        *counts.entry(i % 5).or_insert(0) += 1; //~ problem: raw counts lock
        seen.insert(i % 7); //~ problem: raw seen lock
    }
    for i in 1..n { //~ site: serial
        a[i] += a[i - 1]; //~ problem: raw a none
    }
    let (mut i, mut temporary);
    i = 0;
    while i < n { //~ site: fixable
        temporary = a[i] * 2.0; //~ problem: waw temporary private
        a[i] = temporary;
        i += 1;
    }
    let mut running = 0;
    for i in 0..3 { //~ site: serial
        running += i; //~ problem: raw running none
        println!("{running}"); //~ problem: raw println collect
    }
    let borrowed = &mut [0u64; 2];
    for i in 0..n { //~ site: serial
        borrowed[0] = borrowed[0] * 3 % 1001 + i as u64; //~ problem: raw borrowed none
    }
    let mut grid = vec![[0usize; 8]; 8];
    grid.iter_mut().for_each(|row| {
        let mut carry = 1;
        for cell in row.iter_mut() { //~ site: serial
            carry = carry * 3 % 7; //~ problem: raw carry none
            *cell = carry;
        }
    });
    println!("{level} {high} {low} {} {kept:?} {text} {borrowed:?} {grid:?} {:?}", stats.total, parse_all(&["1", "2", "x"]));
}
