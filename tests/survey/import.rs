//! Recordings of `perf record`.

use crate::support::warning_codes;
use crate::*;

const RECORD: &str = "perf record --quiet --no-buildid-cache -o perf.data -e cpu-clock -F 2000";

#[test]
fn a_recording_gives_the_same_loops() {
    for stacks in ["--call-graph dwarf", "-g"] {
        let sandbox = built(&format!(
            "gcc -O2 -g -fno-omit-frame-pointer two_loops.c; {RECORD} {stacks} -- ./a.out"
        ));
        let report = sandbox.collect(&["import", "perf.data"]);
        assert_expected_loops(&sandbox, &report, "two_loops.c");
        assert!((report["cpu_s"].as_f64().unwrap() - 0.2).abs() < 0.1);
    }
}

#[test]
fn a_binary_rebuilt_since_the_recording_is_not_read() {
    let sandbox = built(&format!(
        "gcc -O2 -g two_loops.c; {RECORD} --call-graph dwarf -- ./a.out; gcc -O1 -g two_loops.c"
    ));
    let report = sandbox.collect(&["import", "perf.data"]);
    assert!(
        warning_codes(&report).contains(&"unreadable-code") && items(&report["loops"]).is_empty()
    );
}

#[test]
fn what_is_not_a_recording_of_time_is_refused() {
    let sandbox = built(
        "perf record --quiet --no-buildid-cache -o perf.data -e page-faults -- true; head -c 300 perf.data > cut",
    );
    sandbox.advisor(&["import", "perf.data"]).failed_with(125, "do not measure time");
    sandbox.advisor(&["import", "cut"]).failed_with(125, "not a whole recording");
    sandbox.advisor(&["import", "work.h"]).failed_with(125, "not a whole recording");
}
