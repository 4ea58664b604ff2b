//! What a change must pass, and how a program with side effects is run again.

use serde_json::Value;

use crate::support::{Ran, Sandbox, warning_codes};

pub const BUILD: &str = "gcc -O2 prog.c -o prog";

/// A program whose loop, on line 8, sums `n` tasks. `in_task` and `after` are more code.
pub fn program(in_task: &str, after: &str) -> String {
    format!(
        r#"#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
int main(int count, char **words) {{
    int sum = 0, n = count > 1 ? atoi(words[1]) : 40;
    for (int i = 0; i < n; i++) {{
        usleep(2000);
        sum += i;{in_task}
    }}
    {after}
}}
"#
    )
}

pub fn advise(sandbox: &Sandbox, options: &[&str]) -> Ran {
    let mut advise = sandbox.advisor_command(&["advise", "--loop=prog.c:8", "--build", BUILD]);
    // A thread that spins loses its turn on a busy machine.
    advise.env("OMP_WAIT_POLICY", "passive").args(options).args(["--", "./prog"]);
    advise.output().unwrap().into()
}

pub fn advice(after: &str, options: &[&str]) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    sandbox.write("prog.c", program("", after));
    advise(&sandbox, options).succeeded();
    let report = sandbox.report(&[]);
    (sandbox, report)
}

/// Only the parallel build runs it.
pub fn if_threaded(code: &str) -> String {
    format!("\n#ifdef _OPENMP\n{code}\n#endif\n")
}

#[track_caller]
pub fn assert_dropped(report: &Value, reason: &str) {
    let found = &report["loops"][0];
    assert!(report["patch"].is_null() && found["measured_speedup"].is_null(), "{report:#}");
    assert!(found["reason"].as_str().unwrap().contains(reason), "{report:#}");
}

#[test]
fn another_result_or_status_drops_the_change() {
    let wrong = if_threaded("sum++;") + r#"printf("%d\n", sum);"#;
    assert_dropped(&advice(&wrong, &[]).1, "`781` in place of `780`");
    assert_dropped(&advice(&if_threaded("return 3;"), &[]).1, "status 3");
    assert_dropped(&advice(&if_threaded("usleep(400000);"), &[]).1, "not faster");
}

#[test]
fn output_that_varies_anyway_is_left_out() {
    let (_, report) = advice(r#"printf("%d from process %d\n", sum, getpid());"#, &[]);
    assert!(report["patch"].is_string() && !warning_codes(&report).contains(&"not-checked"));
    let (_, report) = advice(r#"printf("process %d\n", getpid());"#, &[]);
    assert!(warning_codes(&report).contains(&"not-checked"), "{report:#}");
}

#[test]
fn a_stale_file_passes_no_check() {
    let write = r#"fprintf(fopen("sum.txt", "w"), "%d\n", sum);"#;
    let (sandbox, report) = advice(write, &["--check-file=sum.txt"]);
    assert!(report["patch"].is_string(), "{report:#}");
    sandbox.write("prog.c", program("", &(if_threaded("return 0;") + write)));
    advise(&sandbox, &["--check-file=sum.txt"]).succeeded();
    assert_dropped(&sandbox.report(&[]), "did not write sum.txt");
    advise(&sandbox, &["--check-file=other.txt"]).failed_with(125, "did not write other.txt");
}

#[test]
fn the_users_own_test_decides() {
    let print = if_threaded("sum++;") + r#"printf("%d\n", sum);"#;
    assert!(advice(&print, &["--check=grep -q 78"]).1["patch"].is_string());
    assert_dropped(&advice(&print, &["--check=grep -q 780"]).1, "--check command failed");
}

#[test]
fn every_run_gets_the_piped_input_and_a_reset_and_the_user_sees_the_first() {
    let sandbox = Sandbox::new();
    let after = r#"if (scanf("%d", &n) != 1 || !fopen("mark", "wx")) return 9; printf("%d\n", sum + n); return 4;"#;
    sandbox.write("prog.c", program("", after));
    let ran = sandbox.sh(&format!(
        "echo 1000 | OMP_WAIT_POLICY=passive $ADVISOR advise --reset 'rm -f mark' --loop prog.c:8 --build '{BUILD}' -- ./prog || echo $?"
    ));
    assert_eq!(ran.stdout, "1780\n4\n");
    assert!(sandbox.report(&[])["patch"].is_string(), "{}", ran.stderr);
}

#[test]
fn a_smaller_traced_input_must_reach_the_same_lines() {
    let sandbox = Sandbox::new();
    sandbox.write("prog.c", program("\n if (i > 30)\n sum += 2;", r#"printf("%d\n", sum);"#));
    advise(&sandbox, &["--trace-args=10"]).succeeded();
    let report = sandbox.report(&[]);
    assert!(report["loops"][0]["verdict"] == "unknown" && report["patch"].is_null(), "{report:#}");
    advise(&sandbox, &["--trace-args=35"]).succeeded();
    assert!(sandbox.report(&[])["patch"].is_string());
}

#[test]
fn an_interruption_keeps_the_stages_that_are_done() {
    let sandbox = Sandbox::new();
    sandbox.write("prog.c", program("", &if_threaded("kill(getppid(), SIGINT); sleep(5);")));
    advise(&sandbox, &[]).failed_with(130, "interrupted");
    let report = sandbox.report(&[]);
    assert!(report["loops"][0]["verdict"] == "fixable" && report["patch"].is_null(), "{report:#}");
}
