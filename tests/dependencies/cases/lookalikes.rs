//! Updates that look like reductions, but depend on the order.

#[derive(Clone, Copy, Debug)]
struct Hash(u64);

impl std::ops::Add<u64> for Hash {
    type Output = Self;
    fn add(self, item: u64) -> Self {
        Self(self.0 * 31 % 1009 + item)
    }
}

fn main() {
    let v: Vec<u64> = (0..std::hint::black_box(40)).collect();
    let difference = v.iter().map(|&x| x as i64).reduce(|a, b| a - b); //~ site: serial; problem: raw a none
    let most = v.iter().map(|&x| x * 7 % 11).reduce(|a, b| a.max(b)); //~ site: fixable; problem: raw a reduction
    let mut hash = Hash(1);
    for &x in &v { //~ site: serial
        hash = hash + x; //~ problem: raw hash none
    }
    let mut text = String::new();
    for &x in &v { //~ site: fixable
        let word = ["a", "b"][x as usize % 2];
        text += word; //~ problem: raw text collect
    }
    println!("{difference:?} {most:?} {hash:?} {text}");
}
