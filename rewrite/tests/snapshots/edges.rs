use std::sync::Mutex;

fn f(i: usize) -> u64 {
    i as u64 * 3
}

fn elements(out: &mut [u64], n: usize) {
    for i in 0..n { // loop
        out[i] = f(i);
    }
}

fn inner_elements(out: &mut [u64], n: usize) {
    for i in 1..n - 1 { // loop
        out[i] = f(i);
    }
}

fn short_output(first: &mut [u64], n: usize) -> u64 {
    let mut total = 0u64;
    for i in 0..n { // loop
        total += f(i);
        if i >= 8000 {
            continue;
        }
        first[i] = f(i);
    }
    total
}

fn zero_width(out: &mut [u64], w: usize, h: usize) {
    for y in 0..h { // loop
        for x in 0..w {
            out[y * w + x] = f(x + y);
        }
    }
}

fn padded_rows(out: &mut [u64], w: usize, h: usize, stride: usize) {
    for y in 0..h { // loop
        for x in 0..w {
            out[y * stride + x] = f(x + y);
        }
    }
}

fn shifted(a: &mut [u64], n: usize) {
    for i in 0..n { // loop
        a[i] = a[i + 1] + f(i);
    }
}

fn tie(n: usize) -> usize {
    let (mut best, mut at) = (0u64, usize::MAX);
    for i in 0..n { // loop
        let score = f(i);
        if score >= best {
            best = score;
            at = i;
        }
    }
    at
}

fn not_associative(n: i64) -> Option<i64> {
    (0..n).map(|i| 3 - i).reduce(|a, b| if b.abs() > a { b.abs() } else { a }) // loop
}

fn depth(n: usize) -> usize {
    if n == 0 { 0 } else { depth(n - 1) + 1 }
}

fn recursion(n: usize) -> usize {
    let total: usize = (0..n).map(|i| depth(i)).sum(); // loop
    total
}

struct Ids(Mutex<u64>);

impl Ids {
    fn fresh(&self) -> u64 {
        let mut next = self.0.lock().unwrap();
        *next += 1;
        *next
    }
}

fn hidden_lock(out: &mut [u64], ids: &Ids, mode: usize) {
    for i in 0..out.len() { // loop
        let mut value = f(i);
        if mode > 0 {
            value ^= ids.fresh(); // never ran
        }
        out[i] = value;
    }
}

fn hidden_lock_by_data(out: &mut [u64], ids: &Ids) {
    for cell in out.iter_mut() { // loop
        if *cell == 0 {
            *cell = ids.fresh(); // never ran
        }
    }
}

fn first_error(words: &[String], out: &mut [u64]) -> Result<(), std::num::ParseIntError> {
    for (word, cell) in words.iter().zip(out) { // loop
        *cell = word.parse()?;
    }
    Ok(())
}

fn collected_errors(words: &[String]) -> Result<Vec<u64>, std::num::ParseIntError> {
    words.iter().map(|word| word.parse()).collect() // loop
}

macro_rules! or_leave {
    ($value:expr) => {
        match $value {
            Some(found) => found,
            None => return,
        }
    };
}

fn exit_in_macro(out: &mut [u64]) {
    for cell in out.iter_mut() { // loop
        *cell = or_leave!(cell.checked_sub(1));
    }
}

fn lock_by_path(list: &Mutex<Vec<usize>>, n: usize) {
    for i in 0..n { // loop
        Mutex::lock(list).unwrap().push(i);
    }
}

struct Tree { near: Option<Box<Tree>>, far: Option<Box<Tree>>, weight: f64 }
static CALLS: std::sync::Mutex<Vec<usize>> = std::sync::Mutex::new(Vec::new());
fn level0(tree: &Tree, best: &mut f64) { for _ in 0..2 { level1(tree, best); level1(tree, best); level1(tree, best); } }
fn level1(tree: &Tree, best: &mut f64) { for _ in 0..2 { level2(tree, best); level2(tree, best); level2(tree, best); } }
fn level2(tree: &Tree, best: &mut f64) { for _ in 0..2 { level3(tree, best); level3(tree, best); level3(tree, best); } }
fn level3(tree: &Tree, best: &mut f64) { for _ in 0..2 { level4(tree, best); level4(tree, best); level4(tree, best); } }
fn level4(tree: &Tree, best: &mut f64) { for _ in 0..2 { level5(tree, best); level5(tree, best); level5(tree, best); } }
fn level5(tree: &Tree, best: &mut f64) { for _ in 0..2 { level6(tree, best); level6(tree, best); level6(tree, best); } }
fn level6(tree: &Tree, best: &mut f64) { for _ in 0..2 { level7(tree, best); level7(tree, best); level7(tree, best); } }
fn level7(tree: &Tree, best: &mut f64) { for _ in 0..2 { level8(tree, best); level8(tree, best); level8(tree, best); } }
fn level8(tree: &Tree, best: &mut f64) { for _ in 0..2 { level9(tree, best); level9(tree, best); level9(tree, best); } }
fn level9(tree: &Tree, best: &mut f64) { *best = *best * 0.5 + tree.weight; }
fn noted(tree: &Tree, best: &mut f64, i: usize) { CALLS.lock().unwrap().push(i); level0(tree, best) }
fn too_much_to_follow(tree: &Tree, out: &mut [f64]) {
    for i in 0..out.len() { // loop
        level0(tree, &mut out[i]);
    }
}
fn too_much_and_shared(tree: &Tree, out: &mut [f64], best: &mut f64) {
    for i in 0..out.len() { // loop
        level0(tree, best);
        out[i] = *best;
    }
}
fn too_much_and_locked(tree: &Tree, out: &mut [f64]) {
    for i in 0..out.len() { // loop
        noted(tree, &mut out[i], i);
    }
}
