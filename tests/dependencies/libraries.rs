//! Sites that call code which is not the user's: prebuilt libraries, packages and allocators.

use serde_json::Value;

use crate::outcomes;
use crate::support::Sandbox;

/// Checks each loop of `file` whose line ends in a comment with its outcome.
fn check(sandbox: &Sandbox, file: &str, command: &[&str]) -> Value {
    let text = sandbox.read(file);
    let (loops, expected): (Vec<_>, Vec<_>) = (1..)
        .zip(text.lines())
        .filter_map(|(line, text)| {
            Some((format!("--loop={file}:{line}"), text.split_once("//~ ")?.1))
        })
        .unzip();
    let loops: Vec<_> = loops.iter().map(String::as_str).collect();
    let report = sandbox.collect(&[&["dependencies"], &loops[..], command].concat());
    assert_eq!(outcomes(&report), expected, "{command:?}: {report:#}");
    report
}

fn assert_blames(site: &Value, function: &str, line: usize) {
    let warning = &site["unobserved"][0];
    assert_eq!((&warning["code"], &warning["line"]), (&"unseen-call".into(), &line.into()));
    assert!(warning["message"].as_str().unwrap().contains(function), "{warning}");
}

#[test]
fn a_prebuilt_library_is_traced() {
    const LIBRARY: &str = "#include <stdlib.h>
static int *state;
int triple(int x) { return 3 * x; }
void add(int *to, const int *from) { *to += *from; }
int draw(void) { if (!state) state = calloc(1, 4); return ++*state; }
";
    const MAIN: &str = "int triple(int), draw(void);
void add(int *, const int *);
int a[20], b[20];
int main(void) {
    for (int i = 0; i < 20; i++) a[i] = triple(i); //~ independent
    for (int i = 0; i < 20; i++) add(&b[i], &a[i]); //~ independent
    for (int i = 0; i < 20; i++) //~ unknown
        b[i] = draw();
    for (int i = 1; i < 20; i++) { //~ serial a:none
        int last = a[i - 1];
        add(&a[i], &last);
    }
}
";
    for prebuild in [
        "gcc -O2 -s -shared -fPIC some.c -o libsome.so",
        "gcc -O2 -g -c some.c && ar rcs libsome.a some.o",
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("some.c", LIBRARY);
        sandbox.write("main.c", MAIN);
        sandbox.sh(prebuild);
        let build = "gcc -O2 main.c -L. -lsome -Wl,-rpath,$PWD -o demo";
        let report = check(&sandbox, "main.c", &["--build", build, "--", "./demo"]);
        assert_blames(&report["sites"][2], "`draw`", sandbox.line_of("main.c", "= draw()"));
    }
}

#[test]
fn a_replaced_allocator_is_no_dependence() {
    const MAIN: &str = "#include <cstdlib>
#include <new>
#include <vector>
struct alignas(128) Wide { long value; };
long out[100];
void *volatile kept[100];
int main(int count, char **) {
    for (int k = 0; k < 100; k++) { //~ independent
        std::vector<long> grown;
        for (int j = 0; j <= k; j++) grown.push_back(j);
        std::vector<Wide> aligned(k + 1);
        kept[k] = new char[k + 1]();
        delete[] static_cast<char *>(kept[k]);
        kept[k] = std::realloc(std::calloc(k + 1, 1), 300);
        std::free(kept[k]);
        out[k] = grown.back() + aligned[k].value;
    }
    for (int k = 0; k < 4; k++) { //~ independent
        try { kept[k] = new char[(1UL << 60) * count]; } catch (std::bad_alloc &) { out[k] = -1; }
    }
    return out[3] != -1 || out[9] != 9;
}
";
    let sandbox = Sandbox::new();
    sandbox.write("main.cpp", MAIN);
    for allocator in ["-ljemalloc", "-l:libjemalloc_pic.a", "-l:libtcmalloc_minimal.so.4"] {
        let build = format!("g++ -std=c++17 -O2 main.cpp -o demo {allocator} -pthread -ldl");
        check(&sandbox, "main.cpp", &["--build", &build, "--", "./demo"]);
    }
}

#[test]
fn the_state_of_fetched_packages() {
    const MANIFEST: &str = r#"[package]
name = "demo"
edition = "2021"
[dependencies]
fastrand = "2"
lazy_static = "1"
once_cell = "1"
rand = "0.8"
smallvec = "1"
"#;
    const MAIN: &str = "use rand::{Rng, RngCore, SeedableRng};
lazy_static::lazy_static! { static ref SQUARES: Vec<u64> = (0..200).map(|i| i * i).collect(); }
static CUBES: once_cell::sync::Lazy<Vec<u64>> =
    once_cell::sync::Lazy::new(|| (0..200).map(|i| i * i * i).collect());
fn main() {
    let mut out = vec![0u64; 200];
    for (k, item) in out.iter_mut().enumerate() { //~ independent
        *item = SQUARES[k] + CUBES[k];
    }
    for item in out.iter_mut() { //~ independent
        *item += (0..100).map(|_| rand::thread_rng().gen_range(0..9)).sum::<u64>();
        let mut own = [0; 40];
        rand::thread_rng().fill_bytes(&mut own);
        *item += u64::from(own[7]);
    }
    let mut seeded = rand::rngs::StdRng::seed_from_u64(1);
    for item in out.iter_mut() { //~ serial seeded:none
        *item += seeded.gen_range(0..9);
    }
    for item in out.iter_mut() { //~ unknown
        *item += fastrand::u64(0..9);
    }
    let mut list = smallvec::SmallVec::<[u64; 4]>::new();
    for item in out.iter() { //~ fixable list:collect
        list.push(*item);
    }
    let mut bytes = vec![0; 40];
    for _ in 0..9 { //~ serial bytes:none
        rand::thread_rng().fill_bytes(&mut bytes[..8]);
        bytes[9] ^= bytes[0].wrapping_mul(bytes[9]);
    }
    println!(\"{} {}\", list[7], bytes[9]);
}
";
    let sandbox = Sandbox::new();
    sandbox.write("Cargo.toml", MANIFEST);
    sandbox.write("src/main.rs", MAIN);
    let report = check(&sandbox, "src/main.rs", &["--", "cargo", "run", "--release"]);
    assert_blames(&report["sites"][3], "fastrand", sandbox.line_of("src/main.rs", "fastrand::"));
}
