//! Surveys of programs that are partly parallel.

use crate::*;

/// Checks each comment `// KERNEL THREADING`: the kernel's time is under that loop and `main`.
#[track_caller]
fn assert_placed(sandbox: &Sandbox, file: &str, program: &str) {
    for sampler in ["auto", "ptrace"] {
        let survey = format!("survey --sampler {sampler} --interval 1 -- {program}");
        let (ran, report) = collect(sandbox, &survey);
        let (source, paths) = (sandbox.read(file), paths(&report["tree"]));
        let comments = source.lines().zip(1..).filter_map(|(text, line)| {
            let (kernel, threading) = text.split_once("// in_")?.1.split_once(' ')?;
            Some((line, format!("in_{kernel}"), threading))
        });
        let comments: Vec<_> = comments.collect();
        assert!(comments.len() >= 3);
        let ends = |node: &Value, name: &str| {
            node["kind"] == "function" && node["name"].as_str().unwrap().ends_with(name)
        };
        for (line, kernel, threading) in comments {
            let is_loop = |node: &Value| node["kind"] == "loop" && node["line"] == line;
            let (mut all_s, mut placed_s) = (0.0, 0.0);
            for path in &paths {
                let (last, above) = path.split_last().unwrap();
                let time_s = if ends(last, &kernel) { number(&last["total_s"]) } else { 0.0 };
                all_s += time_s;
                if above.iter().any(|it| is_loop(it)) && above.iter().any(|it| ends(it, "main")) {
                    placed_s += time_s;
                }
            }
            assert!(placed_s > (1.0 - MARGIN) * all_s, "{kernel} by {sampler}:\n{}", ran.stderr);
            let found = items(&report["loops"]).iter().find(|it| is_loop(it)).unwrap();
            assert_eq!(found["threading"], threading, "{kernel} by {sampler}:\n{}", ran.stderr);
            assert!((1.0..=2.0).contains(&number(&found["cores"])), "{found}");
        }
    }
}

#[test]
fn rayon() {
    let sandbox = Sandbox::with("tests/waits/fixtures/rust/src/bin/pools.rs");
    let program = format!("env RAYON_NUM_THREADS=2 '{}'", rust_fixture("pools"));
    assert_placed(&sandbox, "pools.rs", &program);
}

#[test]
fn libgomp() {
    let sandbox = built("gcc -O2 -g -fopenmp pools.c");
    assert_placed(&sandbox, "pools.c", "env OMP_NUM_THREADS=2 ./a.out");
}

#[test]
fn libomp() {
    let sandbox = built("clang -O2 -g -fopenmp pools.c");
    assert_placed(&sandbox, "pools.c", "env OMP_NUM_THREADS=2 ./a.out");
}

#[test]
fn tbb() {
    assert_placed(&built("g++ -O2 -g tbb.cpp -ltbb"), "tbb.cpp", "./a.out");
}

#[test]
fn survey_and_advise_pick_the_loop_that_is_still_serial() {
    let sandbox = Sandbox::with("tests/waits/fixtures/half_parallel.c");
    let line = |text| sandbox.line_of("half_parallel.c", text);
    let program = "--build 'gcc -O2 -g -fopenmp half_parallel.c -lm' -- ./a.out";
    let text = sandbox.sh(&format!("$ADVISOR survey {program}")).stderr;
    let suggests =
        |text_of_loop| text.contains(&format!("half_parallel.c:{} --b", line(text_of_loop)));
    assert!(suggests("// serial") && !suggests("// parallel") && !suggests("// inner"), "{text}");

    let (ran, report) = collect(&sandbox, &format!("advise {program}"));
    let timed = items(&report["loops"]).iter().filter(|it| !it["predicted_speedup"].is_null());
    let lines: Vec<_> = timed.map(|found| &found["line"]).collect();
    assert_eq!(lines, [line("// serial")], "{}", ran.stderr);
}
