//! What is compared without being asked for, and what must not drop a right patch.

use crate::checks::{advice, advise, assert_dropped, if_threaded, program};
use crate::support::Sandbox;

const PRINT: &str = r#"printf("%d\n", sum);"#;

/// The text report, on one line.
#[track_caller]
fn assert_patched(after: &str, options: &[&str]) -> String {
    let (sandbox, report) = advice(after, options);
    assert!(report["patch"].is_string(), "{report:#}");
    sandbox.advisor(&["report"]).stdout.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn written_files_are_compared_unless_they_vary() {
    let write = r#"fprintf(fopen("sum.txt", "w"), "%d\n", sum);"#;
    let log = r#"fprintf(fopen("log.txt", "w"), "%d\n", getpid());"#;
    assert_dropped(&advice(&(if_threaded("sum++;") + write), &[]).1, "sum.txt had `781`");
    assert_dropped(&advice(&if_threaded(write), &[]).1, "changed sum.txt");
    let text = assert_patched(&[write, log].concat(), &[]);
    assert!(
        text.contains("exit status and sum.txt") && text.contains("serial runs: log.txt"),
        "{text}"
    );
    assert!(assert_patched(log, &[]).contains("), but its result was not checked"));
}

#[test]
fn the_users_test_sees_the_files_of_the_run_that_it_judges() {
    let write = if_threaded("sum++;") + r#"fprintf(fopen("sum.txt", "w"), "%d\n", sum);"#;
    assert_patched(&write, &["--check=grep -q 78 sum.txt"]);
    assert_dropped(&advice(&write, &["--check=grep -q 780 sum.txt"]).1, "--check command failed");
}

#[test]
fn a_banner_that_the_flag_switches_on_is_no_difference() {
    let banner = if_threaded(
        r#"int omp_get_max_threads(void); printf("Threads: %d\n", omp_get_max_threads());"#,
    );
    assert!(assert_patched(&(banner.clone() + PRINT), &[]).contains("built with `-fopenmp` too"));
    assert_dropped(&advice(&(banner + &if_threaded("sum++;") + PRINT), &[]).1, "in place of `780`");
}

#[test]
fn a_figure_that_follows_the_clock_is_left_out_even_if_serial_runs_agree_on_it() {
    let share = |more: &str| {
        let body = format!(r#"{more} printf("sum %d share %.0f\n", sum, share);"#);
        let clock = "double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + t.tv_nsec / 1e9; } int main";
        // The loop takes all the time, and the flag stands for a machine on which it does not.
        let timer = "double end = now(), share = 100 * (end - start) / (now() - start);";
        let source = program("", &[timer, &if_threaded("share /= 2;"), &body].concat());
        let sandbox = Sandbox::new();
        sandbox.write(
            "prog.c",
            source.replace("int main", clock).replace("int sum", "double start = now(); int sum"),
        );
        advise(&sandbox, &[]).succeeded();
        sandbox.report(&[])
    };
    assert!(share("")["patch"].is_string());
    assert_dropped(&share(&if_threaded("sum++;")), "sum 781");
}

#[test]
fn the_user_may_ignore_lines_and_allow_a_tolerance() {
    let wrong = if_threaded("sum++;") + r#"printf("n %d\nsum %d\n", n, sum);"#;
    assert!(assert_patched(&wrong, &["--ignore-lines=^sum"]).contains("match `^sum`"));
    assert!(assert_patched(&wrong, &["--tolerance=0.002"]).contains("as --tolerance allows"));
    assert_dropped(&advice(&wrong, &["--ignore-lines=^n", "--tolerance=0.001"]).1, "`sum 781`");
    for (option, message) in [
        ("--ignore-lines=(", "unclosed"),
        ("--tolerance=-1", "not negative"),
        ("--also='", "quote"),
    ] {
        advise(&Sandbox::new(), &[option]).failed_with(2, message);
    }
}

#[test]
fn the_result_must_match_on_other_arguments_too() {
    let wrong = if_threaded("sum += n == 7;") + PRINT;
    assert!(assert_patched(&wrong, &["--also=5", "--also=6"]).contains("arguments `5` and `6`"));
    assert_dropped(&advice(&wrong, &["--also=5", "--also=7"]).1, "with the arguments `7`");
    assert_dropped(
        &advice(&wrong, &["--also=7", "--check=grep -q 780"]).1,
        "`22` in place of `21`",
    );
}
