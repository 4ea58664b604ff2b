//! Loops with random subscripts, against their true dependences found by brute force.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::support::Sandbox;

const LOOPS: usize = 60;
const LENGTH: usize = 4096;
/// Element types, in C and in Rust.
const TYPES: [(&str, &str); 4] = [
    ("unsigned char", "u8"),
    ("unsigned short", "u16"),
    ("unsigned", "u32"),
    ("unsigned long", "u64"),
];

/// `for i { for j { a[write] = a[read] + 1 } }`, where a subscript is `x * i + y * j + z`.
#[derive(Debug)]
struct Nest {
    element: usize,
    tasks: usize,
    width: usize,
    write: [usize; 3],
    read: [usize; 3],
}

fn nests() -> Vec<Nest> {
    let subscript = || {
        (prop::sample::select(vec![0, 1, 2, 40, 41, 80]), 0..3usize, 0..45usize)
            .prop_map(<[usize; 3]>::from)
    };
    let nest = (
        0..TYPES.len(),
        2..12usize,
        prop::sample::select(vec![1, 3, 20, 40]),
        subscript(),
        subscript(),
        any::<bool>(),
    );
    let nest = nest.prop_map(|(element, tasks, width, write, read, is_alike)| {
        // Near misses are the hard cases, and would be rare by chance.
        let read = if is_alike { [write[0], write[1], write[2] + read[2] % 3] } else { read };
        Nest { element, tasks, width, write, read }
    });
    prop::collection::vec(nest, LOOPS).new_tree(&mut TestRunner::deterministic()).unwrap().current()
}

impl Nest {
    /// Whether any two tasks conflict, and whether a value flows from one to another.
    fn truth(&self) -> (bool, bool) {
        let (mut writers, mut readers) = (vec![None; LENGTH], vec![BTreeSet::new(); LENGTH]);
        let (mut conflicts, mut flows) = (false, false);
        for (i, j) in (0..self.tasks).flat_map(|i| (0..self.width).map(move |j| (i, j))) {
            let [write, read] = [self.write, self.read].map(|[x, y, z]| x * i + y * j + z);
            flows |= writers[read].is_some_and(|writer| writer != i);
            readers[read].insert(i);
            conflicts |= writers[write].is_some_and(|writer| writer != i)
                || readers[write].iter().any(|&reader| reader != i);
            writers[write] = Some(i);
        }
        (conflicts || flows, flows)
    }

    /// On one line. `one` keeps the bounds from the optimiser.
    fn source(&self, index: usize, is_rust: bool) -> String {
        let [write, read] =
            [self.write, self.read].map(|[x, y, z]| format!("a[{x} * i + {y} * j + {z}]"));
        let (Self { tasks, width, .. }, (c, rust)) = (self, TYPES[self.element]);
        match is_rust {
            true => format!(
                "fn f{index}(one: usize) {{ let mut a = vec![0{rust}; {LENGTH}]; for i in 0..{tasks} * one {{ for j in 0..{width} * one {{ {write} = {read}.wrapping_add(1); }} }} std::hint::black_box(a); }}\n"
            ),
            false => format!(
                "{c} a{index}[{LENGTH}]; void f{index}(int one) {{ {c} *a = a{index}; for (int i = 0; i < {tasks} * one; i++) for (int j = 0; j < {width} * one; j++) {write} = {read} + 1; }}\n"
            ),
        }
    }
}

fn agrees_with_brute_force(compiler: &str, file: &str) {
    let (sandbox, nests, is_rust) = (Sandbox::new(), nests(), file.ends_with(".rs"));
    let functions: String =
        nests.iter().enumerate().map(|(index, nest)| nest.source(index, is_rust)).collect();
    let calls: String = (0..LOOPS).map(|index| format!("f{index}(one);")).collect();
    let main = if is_rust {
        "fn main() { let one = std::env::args().count();"
    } else {
        "int main(int one, char **words) {"
    };
    sandbox.write(file, format!("{functions}{main} {calls} }}\n"));
    let (loops, build): (Vec<_>, _) = (
        (1..=LOOPS).map(|line| format!("--loop={file}:{line}")).collect(),
        format!("{compiler} {file} -o nests"),
    );
    let mut args = vec!["dependencies"];
    args.extend(loops.iter().map(String::as_str).chain(["--build", &build, "--", "./nests"]));
    let report = sandbox.collect(&args);

    let mut kinds = BTreeSet::new();
    assert_eq!(report["sites"].as_array().unwrap().len(), LOOPS);
    for (nest, site) in nests.iter().zip(report["sites"].as_array().unwrap()) {
        let flows =
            site["problems"].as_array().unwrap().iter().any(|problem| problem["kind"] == "raw");
        assert_eq!((site["verdict"] != "independent", flows), nest.truth(), "{nest:?}: {site:#}");
        kinds.insert(nest.truth());
    }
    assert_eq!(kinds.len(), 3, "the loops should be of every kind");
}

#[test]
fn gcc() {
    agrees_with_brute_force("gcc -O3 -march=native", "nests.c");
}

#[test]
fn clang() {
    agrees_with_brute_force("clang -O2", "nests.c");
}

#[test]
fn rustc() {
    agrees_with_brute_force("rustc -O -Ctarget-cpu=native", "nests.rs");
}
