//! Runs that end early, and runs that cannot start.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::{Sandbox, site, warning_codes};
use crate::{BUILD_SHAPES, counts, shapes};

fn check_partial_report(sandbox: &Sandbox, status: i32) {
    let report = sandbox.report(&[]);
    assert_eq!(report["program_exit"], status);
    assert_eq!(counts(site(&report, "unfinished")), (1, 5));
    assert!(warning_codes(&report).contains(&"unfinished-site"));
}

#[test]
fn an_exit_or_a_kill_in_mid_site_loses_nothing() {
    let sandbox = shapes();
    for (how, status) in [("exit", 7), ("kill", 137)] {
        sandbox
            .advisor(&["suitability", "--", "./shapes", how])
            .failed_with(status, "`unfinished`");
        check_partial_report(&sandbox, status);
    }
}

#[test]
fn a_signal_to_advisor_ends_the_program_and_not_the_report() {
    let sandbox = shapes();
    let mut command = sandbox.advisor_command(&["suitability", "--", "./shapes", "wait"]);
    let mut advisor = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(advisor.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    sandbox.sh(&format!("kill -TERM {}", advisor.id()));
    assert_eq!(advisor.wait().unwrap().code(), Some(143));
    check_partial_report(&sandbox, 143);
}

#[test]
fn each_mistake_is_told_what_to_do() {
    let sandbox = shapes();
    let cases: [(&[&str], i32, &str); 9] = [
        (&["--", "./missing"], 127, "check the path"),
        (&["--", "./shapes.c"], 126, "executable"),
        (&["--", "./shapes", "none"], 0, "--loop"),
        (&["--build", BUILD_SHAPES, "--", "./shapes", "none"], 0, "never ran"),
        (&["--build", "exit 3", "--", "./shapes"], 125, "failed with status 3"),
        (&["--loop", "shapes.c:15", "--", "./shapes"], 125, "add --build"),
        (&["--loop", "shapes.c:15", "--build", "true", "--", "./shapes"], 125, "make -B"),
        (&["--loop", "shapes.c:1", "--build", BUILD_SHAPES, "--", "./shapes"], 2, "shapes.c:15"),
        (&["--threads", "0", "--", "./shapes"], 2, "--threads"),
    ];
    for (args, status, advice) in cases {
        sandbox.advisor(&[&["suitability"], args].concat()).failed_with(status, advice);
    }
}
