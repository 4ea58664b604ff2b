//! However often the program is run, and whenever that is cut off, it changes files only once.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::Stdio;
use std::time::Duration;

use crate::checks::{BUILD, advise, program};
use crate::support::{REPOSITORY, Sandbox, warning_codes};

/// The loop is on line 8. While it runs, the notes are only in memory.
const MEDDLER: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(void) {
    char notes[99] = ""; int sum = 0;
    if (!fgets(notes, sizeof notes, fopen("notes", "r"))) return 9;
    FILE *rewritten = fopen("notes", "w"), *ledger = fopen("ledger", "a");
    for (int i = 0; i < 40; i++) {
        usleep(2000);
        sum += i;
    }
    fprintf(ledger, "%d\n", sum), fputs(notes, rewritten);
    if (rename("new", "old")) return 8;
    return system("rm queue/$(ls queue | head -1); echo child >> children") != 0;
}
"#;
const STATE: &str = "cat notes ledger children old; ls queue; test ! -e new";
const AFTER_ONE_RUN: &str = "only copy\nstart\n780\nchild\nfresh\n2\n3\n";

fn with_meddler() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("prog.c", MEDDLER);
    sandbox.sh("echo only copy > notes; echo start > ledger; echo fresh > new; mkdir queue tmp; cd queue; touch 1 2 3");
    sandbox
}

#[test]
fn only_the_first_run_changes_files_however_the_program_is_linked() {
    for build in [BUILD, &format!("{BUILD} -static")] {
        let sandbox = with_meddler();
        let report =
            sandbox.collect(&["advise", "--loop=prog.c:8", "--build", build, "--", "./prog"]);
        assert_eq!(sandbox.sh(STATE).stdout, AFTER_ONE_RUN);
        assert_eq!(report["compared_files"][0], "ledger", "{report:#}");
    }
}

#[test]
fn stopping_advisor_after_the_first_run_loses_nothing_and_leaves_nothing() {
    let mut random = fastrand::Rng::with_seed(12);
    for (stage, signal) in (0..8).zip([libc::SIGKILL, libc::SIGINT].into_iter().cycle()) {
        let sandbox = with_meddler();
        let mut command = sandbox.advisor_command(&[
            "advise",
            "--loop=prog.c:8",
            "--build",
            BUILD,
            "--",
            "./prog",
        ]);
        let mut advisor =
            command.env("TMPDIR", sandbox.dir.join("tmp")).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(advisor.stderr.take().unwrap()).lines().map(Result::unwrap);
        let start = ["Running", "Timing", "Tracing", "Building"][stage / 2];
        assert!(lines.any(|line| line.starts_with(start)), "no stage {start}");
        // This only picks a moment. All that follows holds for any.
        std::thread::sleep(Duration::from_millis(random.u64(..400)));
        // SAFETY: the process is our child, and has not been waited for.
        unsafe { libc::kill(advisor.id().cast_signed(), signal) };
        lines.for_each(drop);
        advisor.wait().unwrap();
        assert_eq!(sandbox.sh(STATE).stdout, AFTER_ONE_RUN, "in stage {start}");
        let left = sandbox.sh("TMPDIR=$PWD/tmp $ADVISOR survey --build true -- true; find tmp .advisor -name 'advisor-*'");
        assert_eq!(left.stdout, "");
    }
}

#[test]
fn suitability_repeats_without_harm_too() {
    let sandbox = with_meddler();
    let short_tasks = MEDDLER
        .replace("i < 40", "i < 40000000")
        .replace("usleep(2000);", "__asm__ volatile(\"\");");
    sandbox.write("prog.c", short_tasks.replace("sum += i", "sum += i < 780"));
    let ran = sandbox.advisor(&[
        "suitability",
        "--memory",
        "--loop=prog.c:8",
        "--build",
        BUILD,
        "--",
        "./prog",
    ]);
    assert!(ran.succeeded().stderr.contains("running again"));
    let report = sandbox.report(&[]);
    assert!(
        !warning_codes(&report).iter().any(|code| ["repeat-failed", "no-traffic"].contains(code)),
        "{report:#}"
    );
    assert_eq!(sandbox.sh(STATE).stdout, AFTER_ONE_RUN);
}

#[test]
fn a_socket_stops_it_after_one_run_unless_there_is_a_reset() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let port = server.local_addr().unwrap().port();
    let sandbox = Sandbox::new();
    let send = format!(
        r#"struct sockaddr_in to = {{AF_INET, htons({port}), {{htonl(INADDR_LOOPBACK)}}}};
           fprintf(fopen("ledger", "a"), "%d\n", sum);
           return connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&to, sizeof to);"#
    );
    sandbox.write("prog.c", program("", &send).replace("signal.h", "netinet/in.h"));
    let ran = advise(&sandbox, &[]).succeeded();
    assert!(
        ran.stderr.contains(&format!("127.0.0.1:{port}")) && ran.stderr.contains("--reset"),
        "{}",
        ran.stderr
    );
    assert!(warning_codes(&sandbox.report(&[])).contains(&"not-contained"));
    assert_eq!(server.incoming().map_while(Result::ok).count(), 1);

    advise(&sandbox, &["--reset=true"]).succeeded();
    assert!(sandbox.report(&[])["patch"].is_string());
    assert_eq!(sandbox.read("ledger"), "780\n780\n");
}

/// Runs `advise` on the meddler under one of the restrictions of `restrict.c`.
fn advise_restricted(sandbox: &Sandbox, restriction: &str, options: &str) -> String {
    let build = format!("gcc {REPOSITORY}/tests/survey/fixtures/restrict.c -o restrict");
    let advise = format!("$ADVISOR advise {options} --loop prog.c:8 --build '{BUILD}' -- ./prog");
    sandbox
        .sh(&format!("{build}; OMP_WAIT_POLICY=passive ./restrict {restriction} {advise}"))
        .stderr
}

#[test]
fn containment_needs_neither_privileges_nor_perf() {
    for restriction in ["no-privilege", "no-perf"] {
        let sandbox = with_meddler();
        let printed = advise_restricted(&sandbox, restriction, "");
        assert!(sandbox.report(&[])["patch"].is_string(), "{printed}");
        assert_eq!(sandbox.sh(STATE).stdout, AFTER_ONE_RUN);
    }
}

#[test]
fn without_seccomp_it_stops_after_one_run_unless_told_to_go_on() {
    let sandbox = with_meddler();
    let printed = advise_restricted(&sandbox, "no-seccomp", "");
    assert!(printed.contains("seccomp") && printed.contains("--in-place"), "{printed}");
    assert_eq!(sandbox.sh(STATE).stdout, AFTER_ONE_RUN);

    sandbox.write("prog.c", program("", r#"printf("%d\n", sum);"#));
    for options in ["--in-place", "--reset true"] {
        let printed = advise_restricted(&sandbox, "no-seccomp", options);
        assert!(sandbox.report(&[])["patch"].is_string(), "{printed}");
    }
}

/// A limit on the size of files stands in for the full disk.
#[test]
fn with_no_room_for_piped_input_the_first_run_still_gets_all_of_it() {
    let sandbox = Sandbox::new();
    let count = r#"for (n = 0; getchar() != EOF;) n++; printf("%d\n", n);"#;
    sandbox.write("prog.c", program("", count));
    let advise = format!("$ADVISOR advise --loop prog.c:8 --build '{BUILD}' -- ./prog");
    let ran = sandbox.sh(&format!(
        "trap '' XFSZ; ulimit -f 32768; head -c 20000000 /dev/zero | {advise} || echo $?"
    ));
    assert_eq!(ran.stdout, "20000000\n125\n");
    assert!(ran.stderr.contains("no room for a copy of standard input"), "{}", ran.stderr);
}

#[test]
fn a_timed_run_is_not_started_in_a_full_temporary_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("prog.c", program("", r#"puts("ran");"#));
    let script = "trap '' XFSZ; ulimit -f 8; $ADVISOR suitability -- ./prog || echo $?";
    let ran = sandbox.sh(&format!("{BUILD}; $ADVISOR suitability -- true; {script}"));
    assert!(ran.stdout == "125\n" && ran.stderr.contains("set TMPDIR"), "{ran:?}");
}

#[test]
fn what_a_reset_removes_is_written_again_at_the_end() {
    let sandbox = Sandbox::new();
    sandbox.write("prog.c", program("", r#"fprintf(fopen("out", "a"), "%d\n", sum);"#));
    advise(&sandbox, &["--reset=rm -f out"]).succeeded();
    assert_eq!(sandbox.read("out"), "780\n");
    advise(&sandbox, &["--in-place"]).succeeded();
    assert!(sandbox.read("out").lines().count() > 5);
}

#[test]
fn descriptors_from_the_shell_are_written_once_and_a_pipe_is_not_read_twice() {
    let sandbox = Sandbox::new();
    let after =
        r#"dprintf(3, "%d\n", sum); return count > 2 && fgetc(fopen(words[2], "r")) != 'x';"#;
    sandbox.write("prog.c", program("", after));
    let advise = format!("$ADVISOR advise --loop prog.c:8 --build '{BUILD}' -- ./prog 40");
    sandbox.sh(&format!("{advise} 3>> log"));
    assert_eq!(sandbox.read("log"), "780\n");
    let ran = sandbox.sh(&format!("echo x | {advise} /dev/fd/4 4<&0 < /dev/null"));
    assert!(ran.stderr.contains("uses the pipe /dev/fd/4"), "{}", ran.stderr);
}

#[test]
fn an_interrupted_survey_claims_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("prog.c", "#include <signal.h>\n#include <unistd.h>\nint main() { kill(getppid(), SIGINT); pause(); }");
    sandbox
        .advisor(&["advise", "--build", BUILD, "--", "./prog"])
        .failed_with(130, "stopped before it had one");
}

#[test]
fn too_little_address_space_for_the_parser_is_an_error_and_no_verdict() {
    let sandbox = Sandbox::new();
    sandbox.write("prog.c", "int main() {\n for (volatile int i = 0; i < 200000000; i++) {}\n}");
    let ran = sandbox
        .sh(&format!("ulimit -v 400000; $ADVISOR advise --build '{BUILD}' -- ./prog || echo $?"));
    assert!(ran.stdout == "125\n" && ran.stderr.contains("ulimit -v"), "{ran:?}");
}

#[test]
fn a_program_that_prints_without_end_is_stopped_at_the_limit() {
    let sandbox = Sandbox::new();
    // Only a later run has a file as its output. The hole takes no room.
    let flood = r#"if (lseek(1, 1L << 30, SEEK_SET) > 0 && write(1, "x", 1) == 1) pause();"#;
    sandbox.write("prog.c", program("", flood));
    advise(&sandbox, &[]).failed_with(125, "over the limit of 1 GiB");
    assert_eq!(fs::read_dir(sandbox.dir.join(".advisor/builds")).unwrap().count(), 0);
}
