//! Loops are found where the source has them, however the file was saved.

use advisor_source::{LoopKind, SourceFile};

fn loops_of(name: &str, text: impl AsRef<[u8]>) -> Vec<(u32, u32, LoopKind, String)> {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join(name);
    std::fs::write(&path, text).unwrap();
    let loops = SourceFile::parse(&path, None).unwrap().loops().into_iter();
    loops.map(|found| (found.start.line, found.start.column, found.kind, found.function)).collect()
}

const RUST: &str = "\
fn walk(v: &[f64]) -> f64 {
    'rows: for x in v { let é = 1; while *x > 0.0 { break 'rows; } }
    let largest = v.first().map(|x| x.max(1.0));
    println!(\"{}\", v.iter().map(|x| x * x).sum::<f64>());
    loop {}
}
macro_rules! spin { ($n:expr) => { for _ in 0..$n {} }; }
";

#[test]
fn rust_statements_chains_and_macros_hold_loops() {
    let expected = [
        (2, 5, LoopKind::For, "walk".to_owned()),
        (2, 36, LoopKind::While, "walk".to_owned()),
        (4, 20, LoopKind::Chain, "walk".to_owned()),
        (5, 5, LoopKind::Loop, "walk".to_owned()),
        (7, 36, LoopKind::For, String::new()),
    ];
    assert_eq!(loops_of("clean.rs", RUST), expected);
    assert_eq!(loops_of("windows.rs", format!("\u{feff}{}", RUST.replace('\n', "\r\n"))), expected);
}

#[test]
fn c_macros_hold_loops_and_a_wrapped_block_is_none() {
    let text = b"\xef\xbb\xbf/* caf\xe9 */\r
#define EACH(i, n) for (int i = 0; i < n; i++)\r
#define ONCE(x) do { x; } while (0)\r
void f(int *a) {\r
  EACH(i, 9) ONCE(a[i]++);\r
  do a++; while (*a);\r
}\r
";
    let expected = [(5, 3, LoopKind::For, "f".to_owned()), (6, 3, LoopKind::While, "f".to_owned())];
    assert_eq!(loops_of("d\u{e9}j\u{e0} vu.c", text), expected);
}

#[test]
fn cpp_templates_lambdas_and_algorithms_hold_loops() {
    let text = "\
#include <numeric>
#include <vector>
template <class T> T total(const std::vector<T> &v) {
  auto twice = [&] { T s{}; for (auto x : v) s += x; return s; };
  return twice() + std::accumulate(v.begin(), v.end(), T{});
}
";
    let expected =
        [(4, 29, LoopKind::For, "total".to_owned()), (5, 20, LoopKind::Chain, "total".to_owned())];
    assert_eq!(loops_of("total.cpp", text), expected);
}
