//! What is listed as never run.

use crate::support::Sandbox;

/// Only the lines that end in `// never` may be listed, and each of them must be.
fn check(name: &str, text: &str, compilers: &[&str]) {
    let sandbox = Sandbox::new();
    sandbox.write(name, text);
    let site = format!("--loop={name}:{}", sandbox.line_of(name, "// site"));
    let lines = (1..).zip(text.lines()).filter(|(_, line)| line.ends_with("// never"));
    let expected: Vec<u64> = lines.map(|(number, _)| number).collect();
    for compiler in compilers {
        let build = format!("{compiler} {name} -o demo");
        let report = sandbox.collect(&["dependencies", &site, "--build", &build, "--", "./demo"]);
        let listed = report["sites"][0]["never_ran"].as_array().unwrap();
        let mut lines: Vec<_> =
            listed.iter().map(|found| found["line"].as_u64().unwrap()).collect();
        lines.sort_unstable();
        lines.dedup();
        assert_eq!(lines, expected, "{compiler}: {listed:#?}");
    }
}

#[test]
fn only_what_did_not_run_is_listed_in_cpp() {
    const TEXT: &str = "#include <cassert>
#include <cmath>
#include <cstdio>
#define TRACING 0
#define COUNT_IF(condition) if (condition) rare++
int out[60], rare;
double roots[60];
// Its only call is the one that sets `errno`.
__attribute__((noinline)) double sum_of_roots(double x, int count) {
    double sum = 0;
    for (int j = 0; j < count; j++) { sum += std::sqrt(x + j); }
    return sum;
}
int main(int count, char **) {
    for (int k = 0; k < 60; k++) { // site
        assert(out[k] < count);
        if (TRACING) { std::puts(\"\"); break; }
        if (sizeof(int) == 2) return 1;
        roots[k] = sum_of_roots(k, count);
        try {
            if (k % 7 == 0) throw k;
            out[k] = k;
        } catch (int) { out[k] = -1; }
        if (out[k] > 99 * count) throw 1.0; // never
        if (out[k] == -9 * count) { assert(k); rare++; } // never
        COUNT_IF(roots[k] > 99 * count); // never
        if (roots[k] < -count)
            break; // never
    }
}
";
    check("main.cpp", TEXT, &["g++ -O0", "g++ -O3", "clang++ -O3"]);
}

#[test]
fn only_what_did_not_run_is_listed_in_rust() {
    const TEXT: &str = "const TRACING: bool = false;
// Its only call is the panic of a bounds check.
#[inline(never)]
fn pick(table: &[usize], k: usize) -> usize {
    if k % 3 == 0 { table[k / 3] } else { k }
}
fn main() {
    let count = std::env::args().count();
    let (table, mut out) = (vec![count; 20 * count], vec![0; 60]);
    for k in 0..60 { // site
        assert!(out[k] < count);
        if TRACING { return; }
        if cfg!(windows) { break; }
        out[k] = pick(&table, k);
        if out[k] > 99 * count { out[0] += table[k]; } // never
        if out[k] == 77 * count { break; } // never
    }
    println!(\"{}\", out[7]);
}
";
    check("main.rs", TEXT, &["rustc", "rustc -O"]);
}
