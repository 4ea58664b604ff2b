//! Sites in programs that are built the way real ones are.

use crate::outcomes;
use crate::support::Sandbox;

const HEADER: &str = "static inline long total(const int *a, int n) {\n\tlong sum = 0;\n\tfor (int i = 0; i < n; i++)\n\t\tsum += a[i];\n\treturn sum;\n}\n";
const LIBRARY: &str =
    "static int state = 1;\nint draw(void) { return state = state * 5 % 1009; }\n";
const MAIN: &str = "#include <total.h>\nint draw(void);\nint a[20];\nint main(void) {\n  for (int i = 0; i < 20; i++) a[i] = draw();\n  return total(a, 20) < 0;\n}\n";
const LOOPS: [&str; 3] = ["dependencies", "--loop=total.h:3", "--loop=main.c:5"];

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    // As an editor on Windows might have saved it.
    sandbox.write(
        "d\u{e9}j\u{e0} vu/total.h",
        [b"\xef\xbb\xbf/* caf\xe9 */ ", HEADER.replace('\n', "\r\n").as_bytes()].concat(),
    );
    sandbox.write("draw.c", LIBRARY);
    sandbox.write("main.c", MAIN);
    sandbox
}

#[test]
fn cmake_with_a_shared_library_and_a_loop_in_a_header() {
    let sandbox = project();
    sandbox.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.13)\nproject(demo C)\nadd_library(draw SHARED draw.c)\nadd_executable(demo main.c)\n\
         target_include_directories(demo PRIVATE \"d\u{e9}j\u{e0} vu\")\ntarget_link_libraries(demo draw)\n",
    );
    sandbox.sh("cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Release");
    let report = sandbox
        .collect(&[&LOOPS[..], &["--build", "cmake --build build", "--", "build/demo"]].concat());
    assert_eq!(outcomes(&report), ["fixable sum:reduction", "serial state:none"]);
}

#[test]
fn a_loop_in_a_cargo_dependency_under_lto_and_a_global_allocator() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "Cargo.toml",
        "[package]\nname = \"demo\"\nedition = \"2024\"\n[dependencies]\nlengths.path = \"lengths\"\n\
         [profile.release]\nlto = true\npanic = \"abort\"\n",
    );
    sandbox.write("lengths/Cargo.toml", "[package]\nname = \"lengths\"\nedition = \"2018\"\n");
    sandbox.write(
        "lengths/src/lib.rs",
        "#![forbid(unsafe_code)]\npub fn total(n: usize) -> usize {\n    let mut sum = 0;\n    for i in 0..n {\n        sum += std::hint::black_box(i.to_string()).len();\n    }\n    sum\n}\n",
    );
    sandbox.write(
        "src/main.rs",
        "use std::alloc::{GlobalAlloc, Layout, System};\nuse std::sync::atomic::{AtomicUsize, Ordering};\n\
         struct Counting(AtomicUsize);\nunsafe impl GlobalAlloc for Counting {\n\
         unsafe fn alloc(&self, layout: Layout) -> *mut u8 { self.0.fetch_add(1, Ordering::Relaxed); unsafe { System.alloc(layout) } }\n\
         unsafe fn dealloc(&self, block: *mut u8, layout: Layout) { unsafe { System.dealloc(block, layout) } }\n}\n\
         #[global_allocator]\nstatic HEAP: Counting = Counting(AtomicUsize::new(0));\n\
         fn main() { println!(\"{}\", lengths::total(30)); }\n",
    );
    let report = sandbox.collect(&[
        "dependencies",
        "--loop=lengths/src/lib.rs:4",
        "--",
        "cargo",
        "run",
        "--release",
    ]);
    assert_eq!(outcomes(&report), ["fixable sum:reduction"]);
    assert!(!sandbox.dir.join("target").exists());
}
