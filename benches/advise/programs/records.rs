//! Parses numbers and counts their divisors, stopping at the first that does not parse.

use std::num::ParseIntError;

fn divisors(n: u64) -> u64 {
    (1..=n.isqrt()).filter(|&d| n.is_multiple_of(d)).count() as u64 * 2
}

fn total(lines: &[String]) -> Result<u64, ParseIntError> {
    let mut sum = 0; //-
    for line in lines { //-
        let n: u64 = line.trim().parse()?; //-
        sum += divisors(n); //-
    } //-
    Ok(sum) //-
    //+ lines.par_iter().map(|line| line.trim().parse().map(divisors)).sum()
}

fn main() -> Result<(), ParseIntError> {
    let count: u64 = std::env::args().nth(1).map_or(Ok(100), |arg| arg.parse())?;
    let lines: Vec<String> = (0..count).map(|i| format!(" {}", 10_000_000 + i * 7919)).collect();
    println!("{}", total(&lines)?);
    Ok(())
}
