//! Counts the words of many documents.

use std::collections::HashMap;

fn main() {
    let count: usize = std::env::args().nth(1).map_or(10, |arg| arg.parse().unwrap());
    let source: String = (0..100_000u64).map(|i| b"aBcd  E"[(i * i * i % 1009 % 7) as usize] as char).collect();
    let documents: Vec<&str> = (0..count).map(|i| &source[i * 37 % 90_000..][..10_000]).collect();

    let mut counts: HashMap<String, usize> = HashMap::new();
    for document in &documents { //-
    //+ let parts: Vec<_> = documents.par_iter().fold(HashMap::new, |mut counts: HashMap<String, usize>, document| {
        for word in document.split_whitespace() {
            *counts.entry(word.to_lowercase()).or_insert(0) += 1;
        }
    } //-
    //+ counts }).collect();
    //+ parts.into_iter().flatten().for_each(|(word, n)| *counts.entry(word).or_insert(0) += n);

    let mut ranked: Vec<_> = counts.into_iter().collect();
    ranked.sort_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(&b.0)));
    println!("{:?}", &ranked[..10]);
}
