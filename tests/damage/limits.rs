//! Input beyond each limit in docs/reference.md, under caps on memory and time.

use serde_json::Value;

use crate::CAPS;
use crate::support::{Sandbox, site, warning_codes};

const BUILD: &str = "gcc -O0 -g excess.c -o excess";

/// The report of `advisor ARGUMENTS`, which must let the program finish.
fn report_of(arguments: &str) -> Value {
    let sandbox = Sandbox::with("tests/product/fixtures");
    let ran = sandbox.sh(&format!("{BUILD}; {CAPS}; ulimit -s 100000; $ADVISOR {arguments}"));
    assert_eq!(ran.stdout, "done\n");
    sandbox.report(&["--threads", "2"])
}

#[test]
fn a_stack_that_is_too_deep_loses_its_callers() {
    let report = report_of("survey --interval 100 -- ./excess stack 1100000");
    assert!(warning_codes(&report).contains(&"stacks-cut-short"), "{report:#}");
}

#[test]
fn sites_that_nest_too_deeply_count_as_serial_work() {
    let report = report_of("suitability --threads 2 -- ./excess nesting 10000");
    assert_eq!(site(&report, "nested")["instances"], 4096);
    assert!(warning_codes(&report).contains(&"limit-reached"));
}

#[test]
fn sites_beyond_the_limit_count_as_serial_work() {
    let sandbox = Sandbox::new();
    let sites = "ANNOTATE_SITE_BEGIN(s) ANNOTATE_ITERATION_TASK(t) ANNOTATE_SITE_END()\n";
    let sites = sites.repeat(1100);
    sandbox.write("a.c", format!("#include <advisor-annotate.h>\nint main() {{\n{sites}}}"));
    sandbox.sh(&format!("gcc a.c; {CAPS}; $ADVISOR suitability --threads 2 -- ./a.out"));
    let report = sandbox.report(&["--threads", "2"]);
    assert_eq!(report["sites"].as_array().unwrap().len(), 1024);
    assert!(warning_codes(&report).contains(&"limit-reached"));
}

#[test]
fn a_trace_stops_before_its_shadow_fills_memory() {
    let report = report_of(&format!("dependencies --build '{BUILD}' -- ./excess memory 1500"));
    let site = site(&report, "pages");
    assert_eq!((&site["verdict"], &site["truncated"]), (&"unknown".into(), &true.into()));
    assert!(site["unobserved"].to_string().contains("shadow memory"), "{site:#}");
}

#[test]
fn a_source_or_a_result_that_is_too_large_is_not_read() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir huge; truncate -s 5G huge/result.json huge.rs huge.c");
    for arguments in ["report huge", "annotate huge.rs:1", "annotate huge.c:1"] {
        let ran = sandbox.sh(&format!("{CAPS}; $ADVISOR {arguments} || echo $?"));
        assert!(ran.stdout == "125\n" && ran.stderr.contains("over the limit"), "{ran:?}");
    }
}

#[test]
fn a_c_source_with_lone_carriage_returns_gets_no_verdict() {
    let sandbox = Sandbox::new();
    sandbox.write("a.c", "int main() {\rint n = 0;\rfor (int i = 0; i < 9; i++)\rn += i;\r}\r");
    let ran =
        sandbox.sh("$ADVISOR dependencies --loop a.c:1 --build 'cc a.c' -- ./a.out || echo $?");
    assert!(ran.stdout == "125\n" && ran.stderr.contains("a.c:1 has a carriage return"), "{ran:?}");
}
