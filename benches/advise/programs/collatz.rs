//! The longest Collatz chain below a limit.

fn main() {
    let limit: u64 = std::env::args().nth(1).map_or(100, |arg| arg.parse().unwrap());
    let mut longest = 0; //-
    let mut winner = 0; //-
    for start in 1..limit { //-
    //+ let (longest, std::cmp::Reverse(winner)) = (1..limit).into_par_iter().map(|start| {
        let (mut n, mut steps) = (start, 0u32);
        while n != 1 {
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
            steps += 1;
        }
        if steps > longest { //-
            longest = steps; //-
            winner = start; //-
        } //-
    } //-
    //+ (steps, std::cmp::Reverse(start)) }).max().unwrap();
    println!("{winner} takes {longest} steps");
}
