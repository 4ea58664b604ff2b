use std::collections::{BTreeMap, HashMap, HashSet};

fn owned_keys(words: &[&str]) {
    let mut counts = HashMap::new();
    for word in words { //~ site: fixable
        *counts.entry(word.trim().to_lowercase()).or_insert(0) += 1; //~ problem: raw counts lock
    }
    let mut sorted: BTreeMap<String, u32> = BTreeMap::new();
    for word in words { //~ site: fixable
        let key = word.to_string();
        *sorted.entry(key).or_default() += 1; //~ problem: raw sorted lock
    }
    let mut seen = HashSet::new();
    for word in words { //~ site: fixable
        seen.insert(format!("{word}!")); //~ problem: raw seen lock
    }
    let mut letters = HashSet::new();
    for word in words { //~ site: fixable
        let key: String = word.chars().filter(|c| c.is_alphabetic()).collect();
        letters.insert(key); //~ problem: raw letters lock
    }
    let mut stems = HashSet::new();
    for word in words { //~ site: fixable
        let mut stem = String::new();
        stem.push_str(&word[..2]);
        stems.insert(stem); //~ problem: raw stems lock
    }
    println!("{counts:?} {sorted:?} {seen:?} {letters:?} {stems:?}");
}

fn keys_from_other_tasks(words: &[&str]) {
    let (mut prefixes, mut prefix) = (HashSet::new(), String::with_capacity(999));
    for word in words { //~ site: serial
        prefix.push_str(word); //~ problem: raw prefix none
        prefixes.insert(prefix.clone()); //~ problem: raw prefixes lock
    }
    let mut names: Vec<_> = words.iter().map(|word| word.to_string()).collect();
    let mut loud = HashSet::new();
    for i in 1..names.len() { //~ site: serial
        names[i].make_ascii_uppercase(); //~ problem: raw names none
        loud.insert(names[i - 1].to_lowercase()); //~ problem: raw loud lock
    }
    println!("{prefixes:?} {loud:?}");
}

fn counts_that_are_used(words: &[&str]) {
    let (mut counts, mut ranks) = (HashMap::new(), [0; 16]);
    for (i, word) in words.iter().enumerate() { //~ site: serial
        ranks[i] = counts.get(*word).copied().unwrap_or(0);
        *counts.entry(word.to_string()).or_insert(0) += 1; //~ problem: raw counts none
    }
    let (mut tallies, mut places) = (HashMap::new(), [0; 16]);
    for (i, word) in words.iter().enumerate() { //~ site: serial
        let tally = tallies.entry(word.to_lowercase()).or_insert(0); //~ problem: raw tallies none
        *tally += 1;
        places[i] = *tally;
    }
    println!("{ranks:?} {places:?}");
}

fn main() {
    let words: Vec<_> = "the Cat and the dog and THE cat saw the bird".split(' ').collect();
    owned_keys(&words);
    keys_from_other_tasks(&words);
    counts_that_are_used(&words);
}
