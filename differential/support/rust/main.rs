mod callees;
mod loops;
mod support;
mod work;

use std::sync::atomic::Ordering::Relaxed;

unsafe extern "C" {
    safe fn alarm(seconds: u32) -> u32;
}

/// Arguments: the seconds that a loop may take, the input's fields, and the loops to run.
fn main() {
    let words: Vec<usize> = std::env::args().skip(1).map(|word| word.parse().unwrap()).collect();
    let [seconds, n, w, stride, k, m, flag, values, repeats, _overlaps, ref chosen @ ..] = words[..]
    else {
        std::process::exit(2)
    };
    let input = support::Input { n, w, stride, k, m, flag, values, repeats };
    for &number in chosen {
        alarm(seconds as u32);
        support::DIGEST.store(1, Relaxed);
        loops::LOOPS[number](&input);
        support::observe(callees::TICKETS.swap(0, Relaxed));
        println!("digest {:x}", support::DIGEST.load(Relaxed));
    }
}
