//! Counts primes by trial division.
//!
//! The lesson: tasks grow along the range, so an even split leaves threads idle, and they all
//! update one counter, which has to become a reduction.

use advisor_annotate::site;

fn is_prime(candidate: u32) -> bool {
    (2..candidate).all(|divisor| candidate % divisor != 0)
}

fn main() {
    let limit = std::env::args().nth(1).map_or(100_000, |word| word.parse().expect("a number"));
    let mut count = 0;
    site!(
        "candidates",
        for candidate in 2..=limit {
            if is_prime(candidate) {
                count += 1;
            }
        }
    );
    println!("{count} primes up to {limit}");
}
