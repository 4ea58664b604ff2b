use std::rc::Rc;

#[derive(Clone, Copy, Default)]
struct V(f64, f64);

impl std::ops::SubAssign for V {
    fn sub_assign(&mut self, other: V) { self.0 -= other.0; self.1 -= other.1; } //~ problem: raw push reduction
}

#[inline(never)]
fn another(shared: &Rc<f64>) -> Rc<f64> {
    Rc::clone(shared) //~ problem: raw Rc lock
}

fn main() {
    let n = std::hint::black_box(40);
    let mut push = vec![V::default(); n];
    for a in 0..n { //~ site: fixable
        for b in a + 1..n {
            push[b] -= V(a as f64, 1.0);
        }
    }
    let mut sum: f64;
    sum = 0.0;
    for k in 1..n { //~ site: fixable
        sum = sum + (k as f64).sin(); //~ problem: raw sum reduction
    }
    let (shared, mut out) = (Rc::new(0.5), vec![0.0; n]);
    for cell in out.iter_mut() { //~ site: fixable
        *cell = *another(std::hint::black_box(&shared));
    }
    println!("{} {sum} {}", push[3].0 + push[4].1, out[1]);
}
