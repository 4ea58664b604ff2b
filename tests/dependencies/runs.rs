//! What the program and the user see: streams, statuses, broken runs and stored results.

use crate::outcomes;
use crate::support::{Ran, Sandbox, warning_codes};

/// The loop is on line 9, and does what its argument says in its sixth iteration.
const PROGRAM: &str = r#"#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
static void *idle(void *nothing) { return nothing; }
int main(int count, char **words) {
    int sum = 0, step = 1, *volatile nowhere = 0; pthread_t thread;
    if (words[1][0] == 'r' && scanf("%d", &step) != 1) return 9;
    for (int i = 0; i < 10; i++) {
        sum += step;
        if (i == 5 && words[1][0] == 'c') *nowhere = 1;
        if (i == 5 && words[1][0] == 'e') exit(7);
        if (i == 5 && words[1][0] == 'i') raise(SIGINT);
        if (i == 5 && words[1][0] == 't') { pthread_create(&thread, 0, idle, 0); pthread_join(thread, 0); }
    }
    printf("%d\n", sum);
    return words[1][0] == 'r' ? 3 : 0;
}
"#;
const BUILD: &str = "gcc -O2 sum.c -o sum -pthread";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("sum.c", PROGRAM);
    sandbox
}

fn check(sandbox: &Sandbox, options: &[&str], action: &str) -> Ran {
    sandbox
        .advisor(&[&["dependencies", "--build", BUILD], options, &["--", "./sum", action]].concat())
}

#[test]
fn the_program_keeps_its_input_output_and_status() {
    let sandbox = sandbox();
    let ran = sandbox.sh(&format!(
        "echo 4 | $ADVISOR dependencies --loop sum.c:9 --build '{BUILD}' -- ./sum read || echo $?"
    ));
    assert_eq!(ran.stdout, "40\n3\n");
    assert!(ran.stderr.contains("reduction(+:sum)"), "{}", ran.stderr);
    assert_eq!(sandbox.read("sum.c"), PROGRAM);
}

#[test]
fn a_run_that_ends_in_mid_site_keeps_what_was_found() {
    let sandbox = sandbox();
    for (action, status, outcome) in [
        ("crash", 139, "unknown sum:reduction"),
        ("interrupt", 130, "unknown sum:reduction"),
        ("exit", 7, "serial exit:none sum:reduction"),
        ("thread", 0, "unknown sum:reduction"),
    ] {
        assert_eq!(check(&sandbox, &["--loop=sum.c:9"], action).status, Some(status), "{action}");
        let report = sandbox.report(&[]);
        assert_eq!(outcomes(&report), [outcome], "{action}");
        assert_eq!(report["sites"][0]["truncated"], true);
    }
}

#[test]
fn a_time_limit_is_reported_and_the_program_runs_on() {
    let sandbox = sandbox();
    assert_eq!(
        check(&sandbox, &["--loop=sum.c:9", "--time-limit=0"], "plain").succeeded().stdout,
        "10\n"
    );
    let site = &sandbox.report(&[])["sites"][0];
    assert_eq!(
        (&site["verdict"], &site["unobserved"][0]["code"]),
        (&"unknown".into(), &"limit".into())
    );
}

#[test]
fn ci_fails_until_each_problem_is_accepted() {
    let sandbox = sandbox();
    let status = |options: &[&str]| {
        check(&sandbox, &[&["--fail-on-problems"], options].concat(), "plain").status
    };
    assert_eq!(status(&["--loop=sum.c:9"]), Some(123));
    assert_eq!(status(&["--loop=sum.c:9", "--accept=other site:sum"]), Some(123));
    assert_eq!(status(&["--loop=sum.c:9", "--accept=loop in main:sum"]), Some(0));
    assert_eq!(status(&[]), Some(123));
    assert_eq!(warning_codes(&sandbox.report(&[])), ["no-sites"]);
}

#[test]
fn mistakes_say_what_to_do() {
    let sandbox = sandbox();
    check(&sandbox, &["--loop=sum.c:7"], "plain").failed_with(2, "sum.c:9:5  for (int i");
    check(&sandbox, &["--loop=other.c:7"], "plain")
        .failed_with(2, "compiled no file named other.c");
    sandbox.advisor(&["dependencies", "--", "./sum"]).failed_with(125, "--build");
}

#[test]
fn a_result_of_format_1_opens_with_its_sources_gone() {
    let sandbox = Sandbox::with("tests/dependencies/stored");
    let text = sandbox.advisor(&["report", "format-1", "--call-stacks"]).succeeded().stdout;
    assert!(text.contains("sum += step;") && text.contains("main at sum.c:10"), "{text}");
    assert_eq!(outcomes(&sandbox.report(&["format-1"])), ["fixable sum:reduction"]);
    let table = sandbox.advisor(&["report", "format-1", "--format=csv"]).succeeded().stdout;
    assert!(table.contains(",fixable,raw,sum,reduction,"), "{table}");
}

#[test]
fn each_of_many_sites_has_its_own_coverage() {
    const SITES: usize = 66;
    let mut source = String::from(
        "int out[4], rare[4];
        __attribute__((noinline)) void step(int i, int is_rare) { out[i]++; if (is_rare) rare[i]++; }
        int main(int count, char **words) {\n",
    );
    let mut args = vec!["dependencies".to_owned()];
    for site in 1..=SITES {
        let is_rare = usize::from(site != SITES);
        source += &format!("for (int i = 0; i < 4; i++) step(i, count * {is_rare});\n");
        args.push(format!("--loop=many.c:{}", 3 + site));
    }
    let sandbox = Sandbox::new();
    sandbox.write("many.c", source + "}\n");
    args.extend(["--build", "gcc many.c -o many", "--", "./many"].map(String::from));
    let report = sandbox.collect(&args.iter().map(String::as_str).collect::<Vec<_>>());
    let missed = |site: usize| report["sites"][site - 1]["never_ran"].as_array().unwrap().len();
    assert_eq!((missed(SITES - 1), missed(SITES)), (0, 1), "{report:#}");
}
